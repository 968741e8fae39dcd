"""Turns the columns that a reader found into those that the config names, by following nested paths."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import polars as pl

from cmx_report.config.labels import value_key
from cmx_report.data.cells import as_text, first_true
from cmx_report.data.chunks import REPEAT_MARK, ColumnSelection, RawChunk
from cmx_report.data.formats.arrow_types import plain
from cmx_report.data.nested.follow import NowhereError, PathReader
from cmx_report.data.nested.values import remedy
from cmx_report.support.errors import Error, quoted


def selected_columns(chunks: Iterable[RawChunk], selection: ColumnSelection) -> Iterator[RawChunk]:
    """Yields each chunk with one copy of each repeated column, and with the values that its paths lead to."""
    for chunk in chunks:
        chunk = _without_repeats(RawChunk(pl.DataFrame(list(map(plain, chunk.frame))), chunk.place), selection)
        yield _with_paths(chunk, selection) if selection.required else chunk


def _without_repeats(chunk: RawChunk, selection: ColumnSelection) -> RawChunk:
    """Keeps one copy of a repeated column. Copies that differ are refused, or dropped if no column is required."""
    copies = [name for name in chunk.frame.columns if REPEAT_MARK in name]
    unwanted = set(copies)
    for copy in copies:
        name = copy.partition(REPEAT_MARK)[0]
        if (row := _first_difference(chunk.frame[name], chunk.frame[copy])) is None:
            continue
        if selection.required:
            count = 1 + sum(other.startswith(name + REPEAT_MARK) for other in copies)
            raise Error(
                f"{chunk.place(row)}: {count} columns are named {quoted(name)}, and they differ here. "
                "Rename all but one."
            )
        unwanted.add(name)
    return RawChunk(chunk.frame.drop(unwanted), chunk.place) if unwanted else chunk


def _first_difference(first: pl.Series, second: pl.Series) -> int | None:
    if first.dtype.is_nested() or second.dtype.is_nested():
        return int(first.ne_missing(second).arg_max() or 0) if not first.equals(second) else None
    first, second = as_text(first), as_text(second)
    for row in first.ne_missing(second).arg_true():
        if value_key(first[row] or "") != value_key(second[row] or ""):
            return int(row)
    return None


def _with_paths(chunk: RawChunk, selection: ColumnSelection) -> RawChunk:
    reader, columns = PathReader(chunk), {}
    for path, length in selection.lengths.items():
        if reader.split(path):
            reader.require_length(path, length)
    for name in selection.required:
        columns[name] = reader.column(name)
    for name in selection.optional:
        with suppress(NowhereError):
            columns[name] = reader.column(name)
    for name, column in columns.items():
        if column.dtype.is_nested():
            columns[name] = _refused_unless_empty(chunk, column)
    return RawChunk(pl.DataFrame(list(columns.values())), chunk.place)


def _refused_unless_empty(chunk: RawChunk, column: pl.Series) -> pl.Series:
    """Refuses a column of lists or records, since every role needs one plain value a row. An all-null one is kept."""
    if (row := first_true(column.is_not_null().to_numpy())) is not None:
        problem = remedy(column.name, column.slice(row, 1).to_list()[0]) or f"holds {column.dtype}."
        raise Error(f"{chunk.cell(column.name, row)}: this {problem}")
    return pl.Series(column.name, [None] * len(column), pl.String)
