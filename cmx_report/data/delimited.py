"""CSV and its relatives. The `csv` module defines what a file means; Polars reads the blocks where both agree."""

import csv
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TextIO

import numpy as np
import polars as pl

from cmx_report.config.schema import ReaderOptions
from cmx_report.data.piece import HEADER_SEARCH_ROWS, Piece, Wanted, numbered, text_frame
from cmx_report.errors import Error
from cmx_report.text import counted

_SEPARATORS = ("\t", ";", "|", ",", " ")
_BLOCK_CHARACTERS = 1 << 25
_LONGEST_FIELD = 1 << 24


@dataclass(frozen=True)
class _Header:
    separator: str
    names: list[str]
    # Lines up to and including the header.
    lines: int


def read_delimited(stream: TextIO, source: str, wanted: Wanted, options: ReaderOptions) -> Iterator[Piece]:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_FIELD))
    skipped = sum(1 for _ in itertools.islice(stream, options.skip_rows or 0))
    head = list(itertools.islice(stream, HEADER_SEARCH_ROWS + 50))
    header = _find_header(head, source, wanted, options)
    body = head[header.lines :]
    names = [""] * _has_row_names(header, body) + header.names
    positions = wanted.positions(names, f"{source}, line {skipped + header.lines}")
    line, block = skipped + header.lines, "".join(body)
    while block := block + stream.read(_BLOCK_CHARACTERS) + stream.readline():
        if (frame := _read_regular(block, header.separator, len(names), positions)) is not None:
            yield Piece(frame, numbered(source, "line", range(line + 1, line + 1 + frame.height)))
            line += frame.height
        else:
            lines = [each + "\n" for each in block.removesuffix("\n").split("\n")]
            rows, numbers, line = _read_any(lines, stream, line, header.separator, names, source)
            yield Piece(text_frame(rows, positions, str), numbered(source, "line", numbers))
        block = ""


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> "csv.Reader":  # type: ignore[name-defined]
    if separator == " ":
        lines = (line.strip(" \n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_header(head: list[str], source: str, wanted: Wanted, options: ReaderOptions) -> _Header:
    starts = [index for index, line in enumerate(head[:HEADER_SEARCH_ROWS]) if line.strip(' \t\n,;"')]
    if not starts:
        raise Error(f"{source}: the file is empty.")
    if "\0" in head[starts[0]]:
        raise Error(f"{source}: this is not UTF-8 text. Set `encoding`, as in utf-16, or `format` if it is not text.")
    candidates = []
    for separator in [options.separator] if options.separator else _SEPARATORS:
        for start in starts if options.skip_rows is None else starts[:1]:
            reader = _reader(head[start:], separator)
            candidates.append(_Header(separator, next(reader), start + reader.line_num))
    best = max(candidates, key=lambda each: wanted.score(each.names))
    # With no name to go by, the most regular table still shows what the columns are called.
    return best if wanted.score(best.names) else _most_regular(candidates, head)


def _most_regular(candidates: list[_Header], head: list[str]) -> _Header:
    shapes = {}
    for separator in dict.fromkeys(each.separator for each in candidates):
        widths = Counter(len(row) for row in _reader(head, separator) if any(row))
        width, rows = max(widths.items(), key=lambda item: (item[1], item[0]), default=(0, 0))
        shapes[separator] = width, (width > 1 and rows / widths.total() >= 0.5)
    separator = max(shapes, key=lambda each: shapes[each][1])
    width, own = shapes[separator][0], [each for each in candidates if each.separator == separator]
    full = (each for each in own if sum(map(bool, each.names)) >= max(2, width / 2) and len(each.names) >= width - 1)
    return next(full, own[0])


def _has_row_names(header: _Header, body: list[str]) -> bool:
    """R writes a name before each row and none above them. Among commas, an extra field may be half a number."""
    lines = [line for line in body if line.strip()][:20]
    rows = list(_reader(lines, header.separator))
    is_wider = (
        bool(rows) and all(len(row) == len(header.names) + 1 for row in rows) and any(row[-1].strip() for row in rows)
    )
    is_named = header.separator != "," or all(line.startswith('"') for line in lines)
    return is_wider and is_named and len({row[0] for row in rows}) == len(rows)


def _read_regular(block: str, separator: str, width: int, positions: dict[str, int]) -> pl.DataFrame | None:
    """The block, if each line has every field, none is blank, and quotes only wrap simple fields."""
    if separator == " " or width < 2 or block.startswith("\ufeff"):
        return None
    content = block.encode() if block.endswith("\n") else (block + "\n").encode()
    codes = np.frombuffer(content, np.uint8)
    ends = np.flatnonzero((codes == ord(separator)) | (codes == ord("\n")))
    is_line_end = codes[ends] == ord("\n")
    if len(ends) != width * is_line_end.sum() or not is_line_end[width - 1 :: width].all():
        return None
    if '"' in block:
        starts = np.r_[0, ends[:-1] + 1]
        is_wrapped = (ends - starts >= 2) & (codes[starts] == ord('"')) & (codes[ends - 1] == ord('"'))
        if 2 * is_wrapped.sum() != block.count('"'):
            return None
    used = sorted(set(positions.values()))
    frame = pl.read_csv(content, has_header=False, separator=separator, infer_schema=False, columns=used)
    frame = pl.DataFrame([frame.to_series(used.index(index)).alias(name) for name, index in positions.items()])
    is_blank = pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == "")
    return None if frame.select(is_blank.any()).item() else frame


def _read_any(
    lines: list[str], rest: TextIO, before: int, separator: str, names: list[str], source: str
) -> tuple[list[list[str]], list[int], int]:
    """The rows, their lines, and the last line read, which a quoted line break can put past the block."""
    reader = _reader(itertools.chain(lines, rest), separator, strict=True)
    named = max(index for index, name in enumerate(names) if name.strip()) + 1
    rows, numbers = [], []
    while reader.line_num < len(lines):
        line = before + reader.line_num + 1
        try:
            row = next(reader)
        except csv.Error as error:
            raise Error(f"{source}, line {line}: a quote here is not closed, or has text after it ({error}).") from None
        if not "".join(row).strip(" \t\xa0\x1a"):
            continue
        if len(row) < named or "".join(row[len(names) :]).strip():
            hint = (
                "Quote values that hold the separator, such as decimal commas."
                if len(row) > named
                else "Is it cut short?"
            )
            raise Error(f"{source}, line {line}: {counted(len(row), 'field')}, where the header has {named}. {hint}")
        rows.append(row)
        numbers.append(line)
    return rows, numbers, before + reader.line_num
