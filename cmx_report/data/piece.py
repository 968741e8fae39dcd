"""What every reader yields: some rows of the wanted columns, which can say where each came from."""

import datetime
import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from cmx_report.config.labels import tidy
from cmx_report.errors import Error, examples, quoted, suggestion
from cmx_report.stats.arrays import Array

# Rows are read, checked and summarised about this many values at a time.
_PIECE_VALUES = 4_000_000
# How far down a file a title may push the header.
HEADER_SEARCH_ROWS = 100

# From a row's index to words such as "scores.csv, line 12".
Place = Callable[[int], str]


@dataclass(frozen=True)
class Piece:
    frame: pl.DataFrame
    place: Place

    def take(self, rows: Array) -> "Piece":
        place = self.place
        return Piece(self.frame[rows], lambda row: place(int(rows[row])))


@dataclass
class Origin:
    """One input's provenance. A reader fills it in as it goes."""

    name: str
    kind: Literal["file", "query", "frame", "table"] = "file"
    sha256: str = ""
    rows: int = 0
    source: str | None = None


@dataclass(frozen=True)
class Wanted:
    """The columns that the config names. With none required, every column is wanted."""

    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()

    def piece_rows(self) -> int:
        return max(10_000, _PIECE_VALUES // max(4, len(self.required)))

    def score(self, header: Sequence[str]) -> int:
        folded = {tidy(name).casefold() for name in header}
        return sum(tidy(name).casefold() in folded for name in self.required)

    def positions(self, header: Sequence[str], source: str) -> dict[str, int]:
        names = [tidy(name) for name in header]
        if not self.required:
            return {name: index for index, name in enumerate(names) if name and names.count(name) == 1}
        found = {}
        for wanted in (*self.required, *self.optional):
            matches = [index for index, name in enumerate(names) if name == tidy(wanted)]
            matches = matches or [i for i, name in enumerate(names) if name.casefold() == tidy(wanted).casefold()]
            if len(matches) > 1:
                raise Error(f"{source}: {len(matches)} columns are named {quoted(wanted)}. Rename all but one.")
            if matches:
                found[wanted] = matches[0]
            elif wanted in self.required:
                present = [name for name in names if name]
                hint = suggestion(wanted, present) if present else ""
                hint = f"{hint} The columns are {examples(present, 20)}." if hint.endswith("?") else hint
                raise Error(f"{source}: there is no column {quoted(wanted)}. {hint}".strip())
        return found


def numbered(source: str, unit: str, numbers: Sequence[int]) -> Place:
    return lambda row: f"{source}, {unit} {numbers[row]}"


def cell_text(value: Any) -> str | None:
    """A spreadsheet's, database's or record's value as a text file would hold it, with no digit lost."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        return (
            None
            if value != value
            else str(int(value))
            if value.is_integer() and abs(value) < 1e16
            else repr(float(value))
        )
    if isinstance(value, datetime.date):
        return value.isoformat()
    return str(value).lower() if isinstance(value, bool) else str(value)


def text_frame(
    rows: Sequence[Sequence[Any]], positions: dict[str, int], convert: Callable[[Any], Any] = cell_text
) -> pl.DataFrame:
    return pl.DataFrame(
        [pl.Series(name, [convert(row[index]) for row in rows], pl.String) for name, index in positions.items()]
    )


def digested(pieces: Iterable[Piece], origin: Origin) -> Iterable[Piece]:
    """For rows that are not a file, hashes the values that were read."""
    digest = hashlib.sha256()
    for piece in pieces:
        for column in sorted(piece.frame, key=lambda each: each.name):
            if column.dtype.is_float() or column.dtype.is_integer():
                digest.update(column.to_numpy().tobytes())
            elif not column.dtype.is_nested() and column.dtype not in (pl.Object, pl.Binary, pl.Duration):
                digest.update(column.cast(pl.String).fill_null("\0").str.join("\x1f").item().encode())
        yield piece
    origin.sha256 = digest.hexdigest()
