"""Reads CSV and other delimited text, and sniffs its separator, its header and its way of escaping quotes.

The `csv` module defines what a file means. Polars, which is faster, reads the blocks on which both agree.
"""

import csv
import itertools
import re
from collections.abc import Iterator
from typing import TextIO

import numpy as np
import polars as pl

from cmx_report.config.schema import ReaderOptions
from cmx_report.data.chunks import HEADER_SEARCH_ROWS, ColumnSelection, RawChunk, numbered_places, text_frame
from cmx_report.data.formats.escaped_quotes import LONGEST_FIELD, QuoteRewriter
from cmx_report.data.formats.text_headers import SEPARATORS, find_header, split_lines
from cmx_report.support.errors import Error
from cmx_report.support.text import counted

_BLOCK_CHARACTERS = 1 << 25
_HEAD_LINES = HEADER_SEARCH_ROWS + 50


def read_delimited(
    stream: TextIO, source: str, selection: ColumnSelection, options: ReaderOptions
) -> Iterator[RawChunk]:
    """Reads delimited text, finding its separator and header unless the options give them."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_FIELD))
    skipped = sum(1 for _ in itertools.islice(stream, options.skip_rows or 0))
    quotes = QuoteRewriter(stream, "".join(SEPARATORS) + (options.separator or ""), source)
    block = quotes.rewrite("".join(itertools.islice(stream, _HEAD_LINES)) + _next_block(stream), skipped)
    head = [found[0] for found in itertools.islice(re.finditer(r".*\n|.+", block), _HEAD_LINES)]
    header = find_header(head, skipped, source, selection, options)
    names = header.names
    positions = selection.positions(names, f"{source}, line {skipped + header.lines}")
    line, block = skipped + header.lines, block[sum(map(len, head[: header.lines])) :]
    while block := block or quotes.rewrite(_next_block(stream), line):
        if header.may_have_footer and not (block := _without_footer(block)):
            break
        if (frame := _read_regular(block, header.separator, len(names), positions)) is not None:
            yield RawChunk(frame, numbered_places(source, "line", range(line + 1, line + 1 + frame.height)))
            line += frame.height
        else:
            lines = [text + "\n" for text in block.removesuffix("\n").split("\n")]
            rows, numbers, line = _read_any(lines, stream, line, header.separator, names, source)
            yield RawChunk(text_frame(rows, positions, str), numbered_places(source, "line", numbers))
        block = ""


def _next_block(stream: TextIO) -> str:
    return stream.read(_BLOCK_CHARACTERS) + stream.readline()


def _without_footer(block: str) -> str:
    """Removes the comment lines that NumPy's `savetxt` writes after the rows."""
    end = len(block.rstrip("\n"))
    while block.startswith("# ", start := block.rfind("\n", 0, end) + 1, end):
        block, end = block[:start], max(0, start - 1)
    return block


def _read_regular(block: str, separator: str, width: int, positions: dict[str, int]) -> pl.DataFrame | None:
    """Reads the block with Polars if each line has every field, none is blank, and quotes only wrap simple fields."""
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
    blank = frame
    for name in frame.columns:
        if (blank := blank.filter(blank[name].str.strip_chars().fill_null("") == "")).is_empty():
            return frame
    return None


def _read_any(
    lines: list[str], rest: TextIO, before: int, separator: str, names: list[str], source: str
) -> tuple[list[list[str]], list[int], int]:
    """Parses a block with the `csv` module. Returns the rows, their line numbers and the number of the last line read.

    A quoted line break can carry the last row on into `rest`. `before` is the number of lines before the block.
    """
    reader = split_lines(itertools.chain(lines, rest), separator, strict=True)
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
            hint = "Is it cut short?"
            if len(row) > named:
                hint = "Quote values that hold the separator, such as decimal commas. From R, set row.names = FALSE."
            elif row[0].startswith("```"):
                hint = "Remove the lines of ``` that Markdown puts around code."
            raise Error(f"{source}, line {line}: {counted(len(row), 'field')}, where the header has {named}. {hint}")
        rows.append(row)
        numbers.append(line)
    return rows, numbers, before + reader.line_num
