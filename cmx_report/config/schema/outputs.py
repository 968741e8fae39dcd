"""How a model's answers are read, and the numbers that it has beside them."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_core import SchemaError, SchemaValidator, core_schema

from cmx_report.config.values import Amount, ConfigSection, Name, Text, shorthand_for
from cmx_report.support import limits
from cmx_report.support.errors import quoted

_ESCAPE_OR_SET = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]")
_GROUP = re.compile(r"\((?!\?)|\(\?P?<\w")


def _pattern(typed: str) -> str:
    """Checks a pattern with Rust's engine, which both pydantic and Polars use, and which runs in linear time."""
    try:
        SchemaValidator(core_schema.str_schema(pattern=typed, regex_engine="rust-regex"))
    except SchemaError as error:
        cause = str(error).splitlines()[-1].strip().removeprefix("error: ").removeprefix("SchemaError: ").rstrip(".")
        raise ValueError(f"{quoted(typed)} cannot be used as a pattern: {cause}.") from None
    if not _GROUP.search(_ESCAPE_OR_SET.sub("", typed)):
        raise ValueError(f"{quoted(typed)} has no group. Put the answer in round brackets, as in 'Verdict: (\\w+)'.")
    return typed


Pattern = Annotated[Text, Field(max_length=limits.PATTERN_CHARACTERS), AfterValidator(_pattern)]


class TreatAs(ConfigSection):
    """What production does with an answer that it cannot read."""

    treat_as: Name
    """The class that production gives such a case."""


def _to_unreadable(given: Any) -> Any:
    if isinstance(given, dict):
        return TreatAs.model_validate(given)
    if given != "wrong":
        raise ValueError("write `wrong` to count such an answer as an error, or {treat_as: CLASS} to give it a class.")
    return given


Unreadable = Annotated[
    Literal["wrong"] | TreatAs, BeforeValidator(_to_unreadable, json_schema_input_type=Literal["wrong"] | TreatAs)
]


class MeasureConfig(ConfigSection):
    """A number that a model has for each case, such as a price. A string stands for `column`."""

    column: Name
    """The column, with no negative number."""
    unit: Annotated[Text, Field(max_length=30)] | None = None
    """Printed with its name, such as ms."""
    if_empty: Amount | None = None
    """What an empty cell counts as. Left out, it is refused, even under `missing: drop`."""


def _measure_name(typed: str) -> str:
    if typed != " ".join(typed.split()) or re.search(r"[\[\]]", typed):
        raise ValueError(f"{quoted(typed)} could not be written in a gate. Use no brackets and no extra spaces.")
    return typed


Measures = Annotated[
    dict[
        Annotated[Name, Field(max_length=60), AfterValidator(_measure_name)],
        Annotated[MeasureConfig, BeforeValidator(shorthand_for("column"), json_schema_input_type=str | MeasureConfig)],
    ],
    Field(max_length=limits.MEASURES),
]
