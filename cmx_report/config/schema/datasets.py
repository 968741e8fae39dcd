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
    """Keep rows at or after this number or ISO date."""
    before: Name | None = None
    """Keep rows strictly before this number or ISO date."""


def _to_condition(given: Any) -> Any:
    return Between.model_validate(given) if isinstance(given, dict) else one_or_many(given)


Condition = Annotated[
    list[str] | Between, BeforeValidator(_to_condition, json_schema_input_type=Scalar | list[Scalar] | Between)
]


class ReaderOptions(ConfigSection):
    """How a file is read, where that cannot be seen from the file."""

    format: FileFormat | None = None
    """The kind of file, if its name does not say."""
    separator: Separator | None = None
    """The character between fields. Left out, the header shows it."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Needed only where the numbers could be read either way."""
    encoding: Encoding | None = None
    """The text encoding, if it is not UTF-8."""
    skip_rows: Annotated[int, Field(ge=0, le=limits.LARGEST_NUMBER)] | None = None
    """Lines above the header. Left out, the header is found by the column names."""
    column_names: Annotated[list[Name], Field(min_length=1)] | None = None
    """The name of each column, in order, for a file that has no header."""
    sheet: Name | None = None
    """The worksheet. Needed only where several hold the columns."""
    records: Name | None = None
    """The path of the list of rows inside a JSON file, such as `results.results`."""


class DatasetConfig(ReaderOptions):
    """Where the rows of one dataset come from. A plain string stands for `path`."""

    path: Text | None = None
    """A file, a partitioned folder or a URL. It is literal, and relative to the config file."""
    glob: Text | None = None
    """A pattern whose matches are read as one table."""
    sql: Text | None = None
    """A query, run on `connection`."""
    connection: SecretStr | None = None
    """An SQLAlchemy database URL. It reaches no output."""
    table: Text | None = None
    """A table or view in the catalog, for `engine: spark`."""
    where: dict[Text, Condition] = {}
    """Keep the rows whose columns equal a value, are in a list, or lie in a range."""
    date_format: Text | None = None
    """How dates are written, such as `%d/%m/%Y`."""
    label: Columns | None = None
    """Overrides the top-level `label`."""
    id: Name | None = None
    """Overrides the top-level `id`."""
    count: Name | None = None
    """Overrides the top-level `count`."""
    weight: Name | None = None
    """Overrides the top-level `weight`."""
    cluster: Name | None = None
    """Overrides the top-level `cluster`."""
    planned_cases: PlannedCases | None = None
    """Overrides the top-level `planned_cases`."""
