"""Parses the checks of `require` and `gates`: a metric, a comparison, and a number or a reference."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, cast

from cmx_report import metrics
from cmx_report.config.labels import Names, loose
from cmx_report.support import limits
from cmx_report.support.errors import quoted, suggestion

Reference = Literal["baseline", "previous", "reference"]

_NUMBER = r"[-+]?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})(?:e[-+]?\d{1,3})?(?:[ ]?%)?"
_CHECK = re.compile(
    rf"""(?P<metric>\w+)\ ?(?:\[(?P<of_class>.+)\])?\ ?(?P<comparison>>=|<=|>|<)\ ?
    (?:(?P<limit>{_NUMBER})
      |(?P<reference>baseline|previous|reference)(?:\ ?(?P<operator>[-+*])\ ?(?P<operand>{_NUMBER}))?)""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_TYPOGRAPHY = str.maketrans({"≥": ">=", "≤": "<=", "−": "-", "×": "*"})
# Sums of weights can land a few units in the last place away from a limit that they meet.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Check:
    """The condition `metric comparison reference * factor + offset`. With no reference, its limit is `offset`."""

    text: str
    metric: str
    of_class: str | None
    comparison: str
    reference: Reference | None
    factor: float
    offset: float

    @property
    def is_floor(self) -> bool:
        """Tells whether the limit is a minimum."""
        return self.comparison.startswith(">")

    def key(self, classes: Sequence[str]) -> str:
        """Gives the metric as results name it, with its class spelt as in `classes`."""
        if self.of_class is None:
            return self.metric
        if metrics.is_of_measure(self.metric):
            return metrics.class_key(self.metric, self.of_class)
        return metrics.class_key(self.metric, classes[Names(classes).find(self.of_class) or 0])

    def is_alike(self, other: "Check") -> bool:
        """Tells whether both checks limit the same metric and class, in the same direction."""
        own, theirs = ((check.metric, loose(check.of_class or ""), check.is_floor) for check in (self, other))
        return own == theirs

    def implies(self, other: "Check") -> bool:
        """Tells whether a value that meets this check must meet the other, given that references are never negative."""
        if not self.is_alike(other) or self.reference != other.reference:
            return False
        side = 1 if self.is_floor else -1
        margins = (side * (self.factor - other.factor), side * (self.offset - other.offset))
        return min(margins) >= 0 and (max(margins) > 0 or len(self.comparison) <= len(other.comparison))

    def met_by(self, value: Any, limit: float) -> Any:
        """Tells whether a value, or each of an array of values, meets the limit. An undefined value meets nothing."""
        margin = value - limit if self.is_floor else limit - value
        slack = _ROUNDING * abs(limit)
        return margin >= -slack if self.comparison.endswith("=") else margin > slack


def metric_name(typed: str) -> str:
    """Gives the registered name of a metric that was typed in any case, or by an alias."""
    name = metrics.ALIASES.get(typed.lower(), typed.lower())
    if name in metrics.ALL:
        return name
    if name.startswith(("mean[", "p95[")):
        raise ValueError(f"{quoted(typed)} can be used in a gate, and nowhere else. The report always shows it.")
    # A report shows titles, and the name that looks most like one can be that of another metric.
    by_title = {re.sub(r"\W+", "_", metric.title.lower().replace("’", "")): key for key, metric in metrics.ALL.items()}
    advice = suggestion(typed, [*metrics.ALL, *metrics.ALIASES], by_title)
    raise ValueError(f"{quoted(typed)} is not a metric. {advice}")


def parse_check(typed: object) -> Check:
    """Parses a check such as 'recall >= 0.9', or raises a ValueError that says how to write it."""
    text = " ".join(typed.split()) if isinstance(typed, str) else ""
    found = _CHECK.fullmatch(text.translate(_TYPOGRAPHY)) if len(text) <= 500 else None
    if not found:
        raise ValueError(
            f"{quoted(typed)} cannot be read. Write a metric, one of >= > <= <, and a limit, "
            "as in 'recall >= 0.9' or 'cost <= baseline * 1.05'."
        )
    name = metric_name(found["metric"])
    operator, operand = found["operator"], parse_number(found["limit"] or found["operand"] or "0")
    if found["limit"]:
        low, high = metrics.ALL[name].range
        if found["limit"].endswith("%") and name in ("mean", "p95"):
            raise ValueError(
                f"in {quoted(text)}, the limit is in the measure's own unit. For a share, use `baseline * 0.5`."
            )
        if not low <= operand <= high:
            raise ValueError(
                f"in {quoted(text)}, {name} lies between {low:g} and {high:g}, so {found['limit']} cannot be "
                "its limit. For a percentage, add the % sign."
            )
    elif operator == "*" and operand <= 0:
        raise ValueError(f"in {quoted(text)}, the factor must be above 0.")
    elif operator in ("+", "-"):
        _check_margin(text, metrics.ALL[name], found["operand"], operand)
    return Check(
        text=text,
        metric=name,
        of_class=found["of_class"] and found["of_class"].strip(),
        comparison=found["comparison"],
        reference=cast(Reference, found["reference"].lower()) if found["reference"] else None,
        factor=operand if operator == "*" else 1.0,
        offset={"*": 0.0, "-": -operand}.get(operator, operand),
    )


def _check_margin(text: str, metric: metrics.Metric, typed: str, margin: float) -> None:
    if typed.endswith("%"):
        raise ValueError(
            f"in {quoted(text)}, {typed} could mean points or a proportion. "
            f"Write {margin:g} for a fixed margin, or use * with a factor, as in 'baseline * 1.05'."
        )
    if abs(margin) >= metric.range[1] - metric.range[0]:
        raise ValueError(f"in {quoted(text)}, the margin spans all of {metric.name}. Two points are written 0.02.")


def parse_number(typed: str) -> float:
    """Parses a number or a percentage, or raises a ValueError."""
    if not re.fullmatch(_NUMBER, typed, re.IGNORECASE | re.ASCII):
        raise ValueError(f"{quoted(typed)} is not a number. Write it with a decimal point, as in 0.85, or as 85%.")
    value = float(Decimal(typed.rstrip("% ")).scaleb(-2 if typed.endswith("%") else 0))
    if abs(value) > limits.LARGEST_NUMBER:
        raise ValueError(f"{quoted(typed)} is too large for a limit.")
    return value
