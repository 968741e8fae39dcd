"""Finds a sheet's header of several rows, as pandas writes a MultiIndex or as people merge one by hand."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from cmx_report.config.labels import folded
from cmx_report.data.chunks import cell_text
from cmx_report.data.formats.merged_cells import Merge, Sheet

_MOST_LEVELS = 5


@dataclass(frozen=True)
class SheetHeader:
    """This is a sheet's header. The data starts at the row `end`, counted from 0."""

    end: int
    # A name for each column.
    names: list[str]
    # Further names, each with the index of its column.
    aliases: tuple[tuple[str, int], ...] = ()

    @property
    def all_names(self) -> list[str]:
        return [*self.names, *(alias for alias, _ in self.aliases)]

    def column(self, position: int) -> int:
        """Returns the index of the column that has the name at this position of `all_names`."""
        return position if position < len(self.names) else self.aliases[position - len(self.names)][1]


def row_texts(row: list[Any]) -> list[str]:
    return [(cell_text(value) or "").strip() for value in row]


def stacked_headers(sheet: Sheet, tops: list[int]) -> Iterator[SheetHeader]:
    """Yields each header of several rows, such as a pandas MultiIndex, that starts in one of the rows `tops`.

    The first is the likeliest.
    """
    nearby = [merge for merge in sheet.merges or () if merge.rows[0] < max(tops, default=0) + _MOST_LEVELS]
    for top in tops:
        rows = sheet.cells[top : top + _MOST_LEVELS + 2]
        merges = [
            Merge(range(merge.rows[0] - top, merge.rows.stop - top), merge.columns)
            for merge in nearby
            if 0 <= merge.rows[0] - top < len(rows)
        ]
        if found := _of_pandas(rows, merges):
            depth, index_width = found
            paths = _paths(rows[:depth], merges)
            paths[:index_width] = [[name] if name else [] for name in row_texts(rows[depth][:index_width])]
            yield _named(top + depth + 1, paths)
        elif (depth := _merged_depth(rows, merges)) > 1:
            yield _named(top + depth, _paths(rows[:depth], merges))


def _of_pandas(rows: list[list[Any]], merges: list[Merge]) -> tuple[int, int] | None:
    """Returns the number of levels and of index columns, if the rows are a MultiIndex header as pandas writes it."""
    texts = list(map(row_texts, rows))
    is_merged = any(merge.rows[0] == 0 and len(merge.columns) > 1 for merge in merges)
    margin = next(column for column, text in enumerate(texts[0]) if text)
    for depth in range(2, len(rows)):
        index_width = max(1, margin, *(column + 1 for column, text in enumerate(texts[depth]) if text))
        # Above the last index column stand the levels' own names, which without a merge could be any table's cells.
        corner = index_width - 1 if is_merged else index_width
        is_corner_empty = not any(any(row[:corner]) for row in texts[:depth])
        has_index = any(any(row[:index_width]) for row in texts[depth + 1 : depth + 2])
        if is_corner_empty and has_index and any(texts[0][index_width : index_width + 1]):
            return (depth, index_width) if _are_levels(rows[:depth], merges) else None
    return None


def _merged_depth(rows: list[list[Any]], merges: list[Merge]) -> int:
    """Counts a merged header's rows: those that a merge spans, and the row below a merge that spans columns."""
    depth = 1
    for merge in sorted(merges, key=lambda merge: merge.rows[0]):
        if merge.rows[0] < depth and rows[merge.rows[0]][merge.columns[0]] != "":
            below = rows[merge.rows.stop][merge.columns[0] : merge.columns.stop] if merge.rows.stop < len(rows) else []
            depth = max(depth, merge.rows.stop + (len(below) - below.count("") > 1))
    return depth if depth < len(rows) and _are_levels(rows[:depth], merges) else 1


def _are_levels(rows: list[list[Any]], merges: list[Merge]) -> bool:
    """Tells whether rows are header levels. Their only numbers may be integers below a merge, such as classes."""
    spanned = {column for merge in merges if len(merge.columns) > 1 for column in merge.columns}
    return all(
        isinstance(value, str) or (column in spanned and (cell_text(value) or "").isdecimal())
        for row in rows[1:]
        for column, value in enumerate(row)
    )


def _paths(rows: list[list[Any]], merges: list[Merge]) -> list[list[str]]:
    """Returns the names above each column, from the top down."""
    texts = list(map(row_texts, rows))
    for merge in (merge for merge in merges if merge.rows[0] < len(rows)):
        row = texts[merge.rows[0]]
        row[merge.columns[0] : merge.columns.stop] = [row[merge.columns[0]]] * len(merge.columns)
    return [list(filter(None, column)) for column in zip(*texts, strict=True)]


def _named(end: int, paths: list[list[str]]) -> SheetHeader:
    """Names each column by its levels, joined with dots. Its lower levels alone are an alias, if that is unique."""
    # What stands above every column is a title.
    is_title = len({path[0] for path in paths if path}) == 1 and all(len(path) != 1 for path in paths)
    names = [".".join(path[1:] if is_title else path) for path in paths]
    others = [
        (name, column)
        for column, path in enumerate(paths)
        for start in range(len(path))
        if (name := ".".join(path[start:])) != names[column]
    ]
    uses = Counter(folded(name) for name in (*names, *(name for name, _ in others)))
    return SheetHeader(end, names, tuple(other for other in others if uses[folded(other[0])] == 1))
