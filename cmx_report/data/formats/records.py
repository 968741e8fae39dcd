"""Reads JSON Lines and JSON documents. Numbers stay as written until their column's role is known."""

import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

import polars as pl

from cmx_report.config.schema import ReaderOptions
from cmx_report.data.chunks import ColumnSelection, RawChunk, cell_text, numbered_places
from cmx_report.data.formats import headers
from cmx_report.data.formats.json_layouts import find_table
from cmx_report.support.errors import Error

_DECODER = json.JSONDecoder(parse_float=str, parse_int=str)


class AbsentFieldError(Error):
    """A required field is in none of a file's first records. No chunk of that file has been yielded."""

    def __init__(self, message: str, absent: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.absent = tuple(absent)


def read_json_lines(
    stream: Iterable[str], source: str, selection: ColumnSelection, options: ReaderOptions
) -> Iterator[RawChunk]:
    def records() -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(stream, 1):
            if line.strip():
                yield number, _decoded(line.strip(), source, number)

    return _chunks(records(), source, "line", selection)


def read_json(stream: TextIO, source: str, selection: ColumnSelection, options: ReaderOptions) -> Iterator[RawChunk]:
    """Reads one JSON document, or JSON Lines, which Spark, BigQuery and Hugging Face also name .json."""
    head: list[str] = []
    filled: list[str] = []
    while len(filled) < 2 and (line := stream.readline()):
        head.append(line)
        if line.strip():
            filled.append(line)
    if not filled or (len(filled) == 2 and _is_whole(filled[0])):
        if options.column_names:
            raise headers.has_own_names(source)
        return read_json_lines(itertools.chain(head, stream), source, selection, options)
    table = find_table(_decoded("".join(head) + stream.read(), source, 1), source, selection, options.column_names)
    if isinstance(table, list):
        return _chunks(enumerate(table, 1), source, "record", selection)
    columns = [
        pl.Series(name, list(map(cell_text, table.column(index))), pl.String)
        for name, index in selection.positions(table.header, source).items()
    ]
    if len(set(map(len, columns))) > 1:
        raise Error(f"{source}: its index and its data differ in length.")
    frame = pl.DataFrame(columns)
    return iter([RawChunk(frame, numbered_places(source, "record", range(1, frame.height + 1)))])


def _is_whole(line: str) -> bool:
    try:
        _DECODER.decode(line)
    except (json.JSONDecodeError, RecursionError):
        return False
    return True


def _decoded(content: str, source: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(content)
    except json.JSONDecodeError as error:
        raise Error(f"{source}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg}).") from None
    except RecursionError:
        raise Error(f"{source}, line {first_line}: the JSON is nested too deeply.") from None


def _chunks(
    records: Iterable[tuple[int, Any]], source: str, unit: str, selection: ColumnSelection
) -> Iterator[RawChunk]:
    """Yields chunks of records, each of which comes with its number. `unit` is the word for that number."""
    remaining = iter(records)
    keys: dict[str, None] = {}
    while batch := list(itertools.islice(remaining, selection.chunk_rows() // 4)):
        for number, record in batch:
            if not isinstance(record, dict):
                raise Error(f'{source}, {unit} {number}: not a record such as {{"label": 1, "score": 0.9}}.')
            keys.update(dict.fromkeys(record))
        header = list(keys)
        absent = ColumnSelection(tuple(selection.absent(header)))
        header += filter(lambda name: absent.count_present([name]), selection.omissible)
        try:
            positions = selection.positions(header, source)
        except Error as error:
            if lacking := selection.absent(header):
                raise AbsentFieldError(str(error), lacking) from None
            raise
        columns = [
            pl.Series(name, [cell_text(record.get(header[index])) for _, record in batch], pl.String)
            for name, index in positions.items()
        ]
        yield RawChunk(pl.DataFrame(columns), numbered_places(source, unit, [number for number, _ in batch]))
