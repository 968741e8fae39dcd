"""Where rows come from, and how they are read."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SecretStr

from cmx_report.config.values import (
    Columns,
    ConfigSection,
    Encoding,
    Name,
    Scalar,
    Separator,
    Text,
    one_or_many,
)
from cmx_report.support import limits

FileFormat = Literal["csv", "parquet", "arrow", "jsonl", "json", "xlsx", "npy", "npz"]
PlannedCases = Annotated[int, Field(ge=1, le=limits.LARGEST_NUMBER)]


class Between(ConfigSection):
    """A range of numbers or dates in `where`."""

    start: Name | None = Field(None, alias="from")
    """The first number or ISO date to keep."""
    before: Name | None = None
    """Keep the rows strictly before this."""


def _to_condition(given: Any) -> Any:
    return Between.model_validate(given) if isinstance(given, dict) else one_or_many(given)


Condition = Annotated[
    list[str] | Between, BeforeValidator(_to_condition, json_schema_input_type=Scalar | list[Scalar] | Between)
]


class ReaderOptions(ConfigSection):
    """How a file is read. Most files need none of these."""

    format: FileFormat | None = None
    """The kind of file."""
    separator: Separator | None = None
    """The character between fields."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    encoding: Encoding | None = None
    """The text encoding, if it is not UTF-8."""
    skip_rows: Annotated[int, Field(ge=0, le=limits.LARGEST_NUMBER)] | None = None
    """The number of lines above the header."""
    column_names: Annotated[list[Name], Field(min_length=1)] | None = None
    """The columns' names, in order, for a file with no header."""
    sheet: Name | None = None
    """The worksheet, if several hold the columns."""
    records: Name | None = None
    """Where a JSON file holds its rows, such as `results.results`."""


class DatasetConfig(ReaderOptions):
    """Where a dataset's rows come from. A string stands for `path`."""

    path: Text | None = None
    """A file, a partitioned folder or a URL, with no wildcards."""
    glob: Text | None = None
    """A pattern whose matches are read as one table."""
    sql: Text | None = None
    """A query, run on `connection`."""
    connection: SecretStr | None = None
    """An SQLAlchemy database URL."""
    table: Text | None = None
    """A table or view in the catalog, for `engine: spark`."""
    where: dict[Text, Condition] = {}
    """Keep the rows whose columns equal a value, are in a list, or lie in a range."""
    date_format: Text | None = None
    """How dates are written, such as `%d/%m/%Y`."""
    label: Columns | None = None
    """Overrides the top-level key."""
    id: Name | None = None
    """Overrides the top-level key."""
    count: Name | None = None
    """Overrides the top-level key."""
    weight: Name | None = None
    """Overrides the top-level key."""
    cluster: Name | None = None
    """Overrides the top-level key."""
    planned_cases: PlannedCases | None = None
    """Overrides the top-level key."""
