"""JSON Lines and JSON records. Numbers stay as written until their column's role is known."""

import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

import polars as pl

from cmx_report.data.piece import Piece, Wanted, cell_text, numbered
from cmx_report.errors import Error

_DECODER = json.JSONDecoder(parse_float=str, parse_int=str)


def read_json_lines(stream: TextIO, source: str, wanted: Wanted) -> Iterator[Piece]:
    def records() -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(stream, 1):
            if line.strip():
                yield number, _decoded(line.strip(), source, number)

    return _pieces(records(), source, "line", wanted)


def read_json(stream: TextIO, source: str, wanted: Wanted) -> Iterator[Piece]:
    tree = _decoded(stream.read(), source, 1)
    if not isinstance(tree, list):
        raise Error(f"{source}: not a list of records. From pandas, write it with to_json(orient='records').")
    return _pieces(enumerate(tree, 1), source, "record", wanted)


def _decoded(content: str, source: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(content)
    except json.JSONDecodeError as error:
        hint = " For one record a line, set `format: jsonl`." if error.msg == "Extra data" and error.lineno > 1 else ""
        raise Error(f"{source}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg}).{hint}") from None
    except RecursionError:
        raise Error(f"{source}, line {first_line}: the JSON is nested too deeply.") from None


def _pieces(records: Iterable[tuple[int, Any]], source: str, unit: str, wanted: Wanted) -> Iterator[Piece]:
    remaining = iter(records)
    keys: dict[str, None] = {}
    while batch := list(itertools.islice(remaining, wanted.piece_rows() // 4)):
        for number, record in batch:
            if not isinstance(record, dict):
                raise Error(f'{source}, {unit} {number}: not a record such as {{"label": 1, "score": 0.9}}.')
            keys.update(dict.fromkeys(record))
        header = list(keys)
        columns = [
            pl.Series(name, [cell_text(record.get(header[index])) for _, record in batch], pl.String)
            for name, index in wanted.positions(header, source).items()
        ]
        yield Piece(pl.DataFrame(columns), numbered(source, unit, [number for number, _ in batch]))
