"""Defines the chunks of rows that every reader yields, and the helpers that readers share."""

import datetime
import functools
import hashlib
import json
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, Literal

import numpy as np
import polars as pl

from cmx_report.config.labels import folded, tidy
from cmx_report.data.nested.paths import splits
from cmx_report.stats.arrays import Array
from cmx_report.support.errors import SHORT_LIST, Error, examples, quoted, suggestion

# Rows are read, checked and summarised about this many values at a time.
_CHUNK_VALUES = 4_000_000
# How far down a file a title may push the header.
HEADER_SEARCH_ROWS = 100
# Sets the number of a repeated column's copy apart from its name.
REPEAT_MARK = "\x1f"

# From a row's index to words such as "scores.csv, line 12".
Place = Callable[[int], str]


@dataclass(frozen=True)
class RawChunk:
    """A chunk holds some unparsed rows of the selected columns, and can name the file and line of each."""

    frame: pl.DataFrame
    place: Place

    def cell(self, column: str | None, row: int) -> str:
        """Names the file, line and column of one value."""
        return f"{self.place(row)}, column {quoted(column)}"

    def take(self, rows: Array) -> "RawChunk":
        """Returns the rows at these indices. Each still names its original file and line."""
        place = self.place
        return RawChunk(self.frame[rows], lambda row: place(int(rows[row])))


@dataclass
class Origin:
    """An origin records the provenance of one input. A reader fills it in as it goes."""

    name: str
    kind: Literal["file", "query", "frame", "table"] = "file"
    sha256: str = ""
    rows: int = 0
    source: str | None = None
    # The kind of database that answered a query, as SQLAlchemy names it.
    database: str | None = None
    # The input's own names of the columns that the config writes in another letter case.
    column_names: set[str] = field(default_factory=set)
    # Whether its columns come with types of their own, so that digits in a column of text are meant as text.
    has_types: bool = False
    # If so, the Python type of the values in each column that was read.
    column_types: dict[str, type] = field(default_factory=dict)

    def add(self, chunk: RawChunk) -> None:
        """Counts a chunk's rows, and notes its types."""
        self.rows += chunk.frame.height
        if self.has_types:
            self.column_types |= chunk.frame.schema.to_python()


@dataclass(frozen=True)
class ColumnSelection:
    """A selection names the columns to read, or paths into them. If none is required, every column is read."""

    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    # How many elements each list must have, by its column or path. `required` names the elements themselves.
    lengths: Mapping[str, int] = field(default_factory=dict)
    # The columns or paths whose lists are wanted whole. Typed ones are written as JSON.
    lists: tuple[str, ...] = ()
    # Fields that JSON records may omit, since other records of the same table have them.
    omissible: tuple[str, ...] = ()
    # Before version 4 of the methods, a workbook's merged cells were empty, and its header was one row.
    reads_merges: bool = True
    # Where `positions` notes the header's name for a column that it found in another letter case.
    header_names: set[str] = field(default_factory=set, compare=False)

    def noting_names_in(self, origin: Origin) -> "ColumnSelection":
        """Returns a selection that records in `origin` each column that it finds in another letter case."""
        return replace(self, header_names=origin.column_names)

    def chunk_rows(self) -> int:
        """Returns how many rows a chunk should hold, which is fewer when there are many columns."""
        return max(10_000, _CHUNK_VALUES // max(4, len(self.required)))

    def is_selected_whole(self, column: str) -> bool:
        """Tells whether a column's own values are wanted, and not only values that a path finds inside them."""
        return not self.required or folded(column) in map(str.casefold, (*self.required, *self.optional))

    def absent(self, header: Sequence[str]) -> list[str]:
        """Returns the required names that are neither a column of a header, in any letter case, nor a path into one."""
        present = set(map(folded, header))
        return [name for name in self.required if present.isdisjoint(_folded_roots(name))]

    def check_blank_row(self, header: Sequence[str], place: str) -> None:
        """Refuses a row of empty cells in a table of nothing but lists of labels, since it could be a case."""
        if self.lists and set(map(folded, header)) <= {"", *map(folded, self.lists)}:
            raise Error(
                f"{place}: this could be a blank row, or a case that has no label and is given none. "
                "Add a column that every case fills, such as an id."
            )

    def count_present(self, header: Sequence[str]) -> int:
        """Counts the required names that a header holds."""
        return len(self.required) - len(self.absent(header))

    def positions(self, header: Sequence[str], source: str) -> dict[str, int]:
        """Returns the index in the header of each column to read, and refuses an absent one.

        A nested path selects the column at which it starts. Further copies of a repeated column get `REPEAT_MARK` and a
        number after their name. `selected_columns` later follows the paths and drops the copies.
        """
        names = [tidy(name) for name in header]
        exact: dict[str, list[int]] = {}
        any_case: dict[str, list[int]] = {}
        for index, name in enumerate(names):
            exact.setdefault(name, []).append(index)
            any_case.setdefault(name.casefold(), []).append(index)
        found = {} if self.required else {name: matches for name, matches in exact.items() if name}
        for column in (*self.required, *self.optional):
            for root, _ in splits(column):
                if matches := exact.get(tidy(root)) or any_case.get(folded(root)):
                    found[root] = matches
                    if tidy(root) not in exact:
                        self.header_names.add(names[matches[0]])
                    break
            else:
                if column in self.required:
                    present = [name for name in names if name]
                    hint = suggestion(column, present) if present else ""
                    if hint.endswith("?") and len(present) <= SHORT_LIST:
                        hint += f" The columns are {examples(present, SHORT_LIST)}."
                    raise Error(f"{source}: there is no column {quoted(column)}. {hint}".strip())
        for path, length in self.lengths.items():
            if (extra := f"{path}[{length}]").casefold() in any_case:
                raise Error(f"{source}: the column {quoted(extra)} is one more score than the {length} classes need.")
        return {
            f"{name}{REPEAT_MARK}{copy}" if copy else name: index
            for name, matches in found.items()
            for copy, index in enumerate(matches)
        }


@functools.lru_cache(maxsize=1 << 14)
def _folded_roots(name: str) -> tuple[str, ...]:
    return tuple(folded(root) for root, _ in splits(name))


def numbered_places(source: str, unit: str, numbers: Sequence[int]) -> Place:
    """Returns a `Place` that names row `i` by `numbers[i]`, in a unit such as "line"."""
    return lambda row: f"{source}, {unit} {numbers[row]}"


def cell_text(value: Any) -> str | None:
    """Returns a spreadsheet's, database's or record's value as a text file would hold it, with no digit lost."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        if value != value:
            return None
        return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(float(value))
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, Decimal):
        if value.is_nan():
            return None
        written = format(value, "f")
        return written.rstrip("0").rstrip(".") if "." in written else written
    if isinstance(value, bytes | memoryview):
        return _bytes_text(bytes(value))
    if isinstance(value, list | tuple | dict | np.ndarray):
        return json.dumps(value, ensure_ascii=False, default=_json_value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _bytes_text(value: bytes) -> str:
    is_uuid = len(value) == 16 and not all(0x20 <= byte < 0x80 for byte in value)
    return str(uuid.UUID(bytes=value)) if is_uuid else value.decode(errors="backslashreplace")


def _json_value(value: Any) -> Any:
    """Converts a value that `json` cannot write. Arrays go element by element, since printing one would round it."""
    if isinstance(value, np.ndarray):
        return list(value) if value.ndim else value[()]
    return cell_text(value)


def text_frame(
    rows: Sequence[Sequence[Any]], positions: dict[str, int], convert: Callable[[Any], Any] = cell_text
) -> pl.DataFrame:
    """Builds a frame of text columns from the values at these positions of each row."""
    return pl.DataFrame(
        [pl.Series(name, [convert(row[index]) for row in rows], pl.String) for name, index in positions.items()]
    )


def has_plain_values(column: pl.Series) -> bool:
    """Tells whether a column has one value a row that can be written as text."""
    return not column.dtype.is_nested() and column.dtype not in (pl.Object, pl.Binary, pl.Duration)


def hash_chunks(chunks: Iterable[RawChunk], origin: Origin) -> Iterable[RawChunk]:
    """Passes on chunks that are not from a file, and records the hash of their values in `origin`."""
    digest = hashlib.sha256()
    for chunk in chunks:
        for column in sorted(chunk.frame, key=lambda column: column.name):
            if column.dtype.is_float() or column.dtype.is_integer():
                digest.update(column.to_numpy().tobytes())
            elif has_plain_values(column):
                digest.update(column.cast(pl.String).fill_null("\0").str.join("\x1f").item().encode())
        yield chunk
    origin.sha256 = digest.hexdigest()
