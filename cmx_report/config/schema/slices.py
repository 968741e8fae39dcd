"""The columns that results are broken down by."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from cmx_report.config.values import (
    ConfigSection,
    Name,
    Number,
    Scalar,
    one_or_many,
    shorthand_for,
)
from cmx_report.support import limits

PoolBelow = Annotated[int, Field(ge=2, le=limits.LARGEST_NUMBER)]


class SliceConfig(ConfigSection):
    """A column to break the results down by. A string stands for `column`."""

    column: Name
    """The column. On its own, each value is a slice."""
    bins: Annotated[list[Number], Field(min_length=1, max_length=limits.SLICE_VALUES - 2)] | None = None
    """Rising edges between numeric slices. An edge belongs to the slice above it."""
    by: Literal["day", "week", "month", "quarter", "year"] | None = None
    """The calendar period of a date column."""
    reference: Name | None = None
    """The slice that the others are compared with."""
    pool_below: PoolBelow | None = None
    """Slices with fewer cases become one, named "(other)", and no output names them."""

    @model_validator(mode="after")
    def _one_way_to_cut(self) -> Self:
        if self.bins and self.by:
            raise ValueError("give `bins` or `by`, not both.")
        if self.bins and self.bins != sorted(set(self.bins)):
            raise ValueError("`bins` must rise, with no edge repeated.")
        return self

    @property
    def columns(self) -> list["SliceConfig"]:
        return [self]

    @property
    def is_plain(self) -> bool:
        """Whether it only names its column."""
        return self.model_fields_set == {"column"}


class CrossedSliceConfig(ConfigSection):
    """Several columns, each combination of whose values is a slice."""

    columns: Annotated[
        list[
            Annotated[SliceConfig, BeforeValidator(shorthand_for("column"), json_schema_input_type=str | SliceConfig)]
        ],
        Field(min_length=2, max_length=limits.CROSSED_COLUMNS),
    ]
    """Single slices, as in `[device, {column: amount, bins: [100]}]`."""
    pool_below: PoolBelow | None = None
    """Combinations with fewer cases become one, named "(other)"."""


def _to_slice(given: Any) -> Any:
    if isinstance(given, list):
        raise ValueError("to cross several columns, write {columns: [a, b]}.")
    if not (isinstance(given, dict) and "columns" in given):
        return SliceConfig.model_validate(shorthand_for("column")(given))
    if key := next((key for key in ("bins", "by", "reference") if key in given), None):
        raise ValueError(f"`{key}` belongs to one of the columns. Write that one as {{column: NAME, {key}: ...}}.")
    return CrossedSliceConfig.model_validate(given)


AnySlice = Annotated[
    SliceConfig | CrossedSliceConfig,
    BeforeValidator(_to_slice, json_schema_input_type=str | SliceConfig | CrossedSliceConfig),
]


class CaseListConfig(ConfigSection):
    """The cases to list in cases.csv and cases.html. A number stands for `top`."""

    top: Annotated[int, Field(ge=1, le=limits.LISTED_CASES)] = 50
    """The most cases of each kind."""
    columns: Annotated[list[Name], BeforeValidator(one_or_many, json_schema_input_type=list[Scalar] | Scalar)] = []
    """Other columns to show."""
