"""The gates, their exceptions and the accepted doubts."""

from datetime import date
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter

from cmx_report.config.periods import with_month_number
from cmx_report.config.schema.priorities import Evidence
from cmx_report.config.values import (
    CheckText,
    ConfigSection,
    Name,
    Scalar,
    Text,
)
from cmx_report.support import limits
from cmx_report.support.errors import quoted, suggestion


def _to_columns(given: Any) -> Any:
    several = Annotated[list[Name], Field(min_length=1, max_length=limits.CROSSED_COLUMNS)]
    return TypeAdapter(several if isinstance(given, list) else Name).validate_python(given)


SliceColumns = Annotated[str | list[str], BeforeValidator(_to_columns, json_schema_input_type=Scalar | list[Scalar])]


def _to_date(typed: Any) -> Any:
    try:
        return date.fromisoformat(with_month_number(typed.strip())) if isinstance(typed, str) else typed
    except ValueError:
        raise ValueError(f"{quoted(typed)} is not a date. Write the year first, as in 2027-03-31.") from None


DoubtCode = Literal[
    "class-left-out", "confidence-not-score", "dominant-weights", "exploratory", "few-clusters", "heavy-tailed-cost",
    "inverted-scores", "mostly-reviewed", "plan-exceeded", "repeated-data", "reversed-gate", "rows-dropped",
    "selective-labels", "slice-vanished", "suspiciously-perfect", "thresholds-outside-scores", "tune-test-overlap",
    "where-unmatched",
]  # fmt: skip
DOUBT_CODES: tuple[str, ...] = get_args(DoubtCode)


def _to_doubt_code(typed: Any) -> Any:
    code = str(typed).strip().lower().replace("_", "-")
    if code not in DOUBT_CODES:
        raise ValueError(f"{quoted(typed)} is not the code of a doubt. {suggestion(code, DOUBT_CODES)}")
    return code


def _no_flag(reason: str) -> str:
    if reason.strip().lower() in ("true", "false", "yes", "no", "on", "off", "0", "1"):
        raise ValueError(
            "give the reason why the doubt is accepted, which the report prints. To keep it, remove the line."
        )
    return reason


Reason = Annotated[Text, Field(max_length=limits.STATEMENT_CHARACTERS)]
AcceptedDoubts = dict[
    Annotated[DoubtCode, BeforeValidator(_to_doubt_code)], Annotated[Reason, AfterValidator(_no_flag)]
]


class ExceptionConfig(ConfigSection):
    """An accepted breach. It lets a failed or inconclusive gate through, for a time and down to a milder limit."""

    check: CheckText
    """A milder limit on the same metric, which has to pass."""
    approved_by: Annotated[Name, Field(max_length=200)]
    """Who accepted the breach."""
    reason: Reason
    """Why it is accepted."""
    expires: Annotated[date, BeforeValidator(_to_date)]
    """Its last day in UTC, such as 2027-03-31."""


class GateConfig(ConfigSection):
    """One gate. A string stands for `check`."""

    check: CheckText
    """What has to hold, such as `recall >= 0.9`."""
    in_each: SliceColumns | None = None
    """Judge it in every slice of this column, or of these columns crossed."""
    min_cases: Annotated[int, Field(ge=0)] = 0
    """Slices with fewer cases, of all classes together, are skipped."""
    evidence: Evidence = "bound"
    """Whether the confidence bound decides, or the value alone."""
    needs_previous: bool = True
    """With no previous run to compare with, the gate is inconclusive. With `false` it is skipped."""
    advisory: bool = False
    """With `true`, the gate is shown and does not change the verdict."""
    exception: ExceptionConfig | None = None
    """Lets a failed or inconclusive gate through, for a time."""

    @property
    def milder(self) -> "GateConfig | None":
        """A copy of the gate with its exception's milder check, or None if it has no exception."""
        return self.model_copy(update={"check": self.exception.check, "exception": None}) if self.exception else None

    @property
    def slice_columns(self) -> tuple[str, ...]:
        """The columns whose slices it judges. There are none if it judges whole datasets."""
        return (self.in_each,) if isinstance(self.in_each, str) else tuple(self.in_each or ())
