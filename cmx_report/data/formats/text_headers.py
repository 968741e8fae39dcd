"""Finds the separator and the header of delimited text, from its first lines."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from cmx_report.config.schema import ReaderOptions
from cmx_report.data.chunks import HEADER_SEARCH_ROWS, ColumnSelection
from cmx_report.data.formats import headers
from cmx_report.support.errors import Error

SEPARATORS = ("\t", ";", "|", ",", " ")


@dataclass(frozen=True)
class Header:
    """This is a file's separator and the names of its columns, or one guess at them."""

    separator: str
    names: list[str]
    # Lines up to and including the header.
    lines: int
    # Whether lines at the end that start with # are comments, as NumPy writes its footer.
    may_have_footer: bool = False


def split_lines(lines: Iterable[str], separator: str, strict: bool = False) -> "csv.Reader":  # type: ignore[name-defined]
    if separator == " ":
        lines = (line.strip(" \n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def find_header(
    head: list[str], skipped: int, source: str, selection: ColumnSelection, options: ReaderOptions
) -> Header:
    """Returns the header of a file that starts with these lines, once `skipped` others have been passed over."""
    starts = [index for index, line in enumerate(head[:HEADER_SEARCH_ROWS]) if line.strip(' \t\n,;"')]
    if not starts:
        raise Error(f"{source}: the file is empty.")
    if "\0" in head[starts[0]]:
        raise Error(f"{source}: this is not UTF-8 text. Set `encoding`, as in utf-16, or `format` if it is not text.")
    separators = [options.separator] if options.separator else SEPARATORS
    place = f"{source}, line {skipped + starts[0] + 1}"
    if names := options.column_names:
        separator = _even_separator(head[starts[0] :], separators, len(names))
        first, *rows = sample = _sample(head[starts[0] :], separator)
        if options.skip_rows != 0:
            headers.check_no_header(names, first, rows, place)
        # A separator at the end of every line makes no column.
        is_trailing = len(first) > len(names) and not any(row[-1].strip() for row in sample)
        headers.check_width(names, len(first) - 1 if is_trailing else len(first), place)
        return Header(separator, list(names), starts[0])
    header = _named_line(head, starts if options.skip_rows is None else starts[:1], separators, selection)
    if commented := _commented(head, starts[0], separators, selection, header):
        return commented
    if selection.absent(header.names):
        first, *rows = _sample(head[starts[0] :], header.separator)
        headers.check_has_header(selection, first, rows, place)
    if _has_row_names(header, head[header.lines :]):
        return replace(header, names=["", *header.names])
    return header


def _sample(lines: list[str], separator: str) -> list[list[str]]:
    """Returns the first rows that are not blank, and at least one."""
    rows = (row for row in split_lines(lines, separator) if "".join(row).strip())
    return list(itertools.islice(rows, headers.SAMPLE_ROWS)) or [[""]]


def _even_separator(lines: list[str], separators: Sequence[str], width: int | None = None) -> str:
    """Returns the separator of rows that have no header: the first that gives most rows the same number of fields."""

    def fitness(separator: str) -> tuple[bool, bool, bool]:
        widths = [len(row) for row in _sample(lines, separator)]
        is_even = widths[0] > 1 and widths.count(widths[0]) > len(widths) / 2
        # Only a tab or a semicolon outranks the number of names, since commas beside it may be decimal marks.
        return is_even and separator in "\t;", widths[0] == width or is_even, widths[0] == width

    return max(separators, key=fitness)


def _commented(
    head: list[str], start: int, separators: Sequence[str], selection: ColumnSelection, plain: Header
) -> Header | None:
    """Returns the header that NumPy's `savetxt` writes as a comment, whose separator need not be that of the rows."""
    end = next((index for index in range(start, len(head)) if not head[index].startswith("#")), len(head))
    if end == start or (plain.lines > end and selection.count_present(plain.names)):
        return None
    lines = [line for line in head[end:] if not line.startswith("# ")]
    separator = _even_separator(lines, separators)
    first, *rows = _sample(lines, separator)
    if headers.looks_like_header(first, rows) or not any(map(headers.is_number, first)):
        return None
    splits = (
        next(split_lines([comment.removeprefix("#").strip()], mark))
        for comment in reversed(head[start:end])
        for mark in SEPARATORS
    )
    fitting = [names for names in splits if len(names) == len(first) and all(map(str.strip, names))]
    if not fitting:
        return None
    names = max(fitting, key=selection.count_present)
    # A name such as "# of visits" is no comment.
    if len(plain.names) == len(first) and selection.count_present(names) < selection.count_present(plain.names):
        return None
    return Header(separator, names, end, headers.is_number(first[0]))


def _named_line(head: list[str], starts: list[int], separators: Sequence[str], selection: ColumnSelection) -> Header:
    """Returns the first line that holds the selected columns under some separator, or else the likeliest header."""
    candidates = []
    for separator in separators:
        for start in starts:
            reader = split_lines(head[start:], separator)
            candidates.append(Header(separator, next(reader), start + reader.line_num))
            if selection.required and not selection.absent(candidates[-1].names):
                return candidates[-1]
    best = max(candidates, key=lambda candidate: selection.count_present(candidate.names))
    # With no name to go by, the most regular table still shows what the columns are called.
    return best if selection.count_present(best.names) else _most_regular(candidates, head)


def _most_regular(candidates: list[Header], head: list[str]) -> Header:
    """Returns the first nearly full row under the separator that gives most rows the same number of fields."""
    shapes = {}
    for separator in dict.fromkeys(candidate.separator for candidate in candidates):
        widths = Counter(len(row) for row in split_lines(head, separator) if any(row))
        width, rows = max(widths.items(), key=lambda item: (item[1], item[0]), default=(0, 0))
        shapes[separator] = width, (width > 1 and rows / widths.total() >= 0.5)
    separator = max(shapes, key=lambda separator: shapes[separator][1])
    width, guesses = shapes[separator][0], [candidate for candidate in candidates if candidate.separator == separator]
    full = (
        candidate
        for candidate in guesses
        if sum(map(bool, candidate.names)) >= max(2, width / 2) and len(candidate.names) >= width - 1
    )
    return next(full, guesses[0])


def _has_row_names(header: Header, body: list[str]) -> bool:
    """Detects R's row names, which have no header. With commas, the extra field may come from a decimal comma."""
    lines = [line for line in body if line.strip()]
    rows = list(split_lines(lines[:20], header.separator))
    is_wider = (
        bool(rows) and all(len(row) == len(header.names) + 1 for row in rows) and any(row[-1].strip() for row in rows)
    )
    if not is_wider or len({row[0] for row in rows}) != len(rows):
        return False
    if header.separator != "," or all(line.startswith('"') for line in lines[:20]):
        return True
    # R puts no space after a separator, while text that holds a comma does.
    is_prose = all(", " in line for line in lines[:20])
    columns = list(zip(*split_lines(lines, ","), strict=False))
    return len(rows) > 2 and not is_prose and not _may_hold_split_numbers(columns)


def _may_hold_split_numbers(columns: Sequence[Sequence[str]]) -> bool:
    """Tells whether two neighbouring columns could be one number, with a decimal comma or a thousands mark."""
    has_points = any(re.fullmatch(r"-?\d+\.\d+", cell) for column in columns for cell in column)
    after = r"\d{3}(\.\d+)?" if has_points else r"\d+([eE][-+]?\d+)?%?"
    return any(
        all(re.fullmatch(r"[-+]?\W?\d+", cell) for cell in left)
        and all(re.fullmatch(after, cell) for cell in right)
        # Classes beside classes, or beside the numbers of the rows, are no fractions.
        and not set(right) <= {*left, "0", "1"}
        for left, right in itertools.pairwise(columns)
    )
