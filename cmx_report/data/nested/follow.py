"""Follows a path through every row of a chunk: vectorised for typed columns, and cell by cell for printed text."""

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import polars as pl

from cmx_report.data.cells import first_true
from cmx_report.data.chunks import RawChunk, cell_text
from cmx_report.data.nested import printed, typed, values
from cmx_report.data.nested.paths import Step, splits
from cmx_report.data.nested.values import DeadEndError
from cmx_report.data.stored_types import plain
from cmx_report.support.errors import Error, quoted

# A column part of the way along a path. It is a list of Python values once text has had to be parsed cell by cell.
_Cells = pl.Series | list[Any]


class NowhereError(Error):
    """A path fits no row of a chunk."""


class PathReader:
    """This reads paths from the columns of one chunk. The steps that several paths share are taken once."""

    def __init__(self, chunk: RawChunk) -> None:
        self._chunk = chunk
        self._columns = set(chunk.frame.columns)
        self._opened: dict[tuple[str, tuple[Step, ...]], _Cells] = {}

    def split(self, path: str) -> tuple[str, tuple[Step, ...]] | None:
        """Returns the chunk's column at which a path starts, and the steps from there, if there is one."""
        return next((split for split in splits(path) if split[0] in self._columns), None)

    def column(self, path: str) -> pl.Series:
        """Returns the values at a path. They keep their type, and are text if they were printed."""
        cells = self._reach(path, *self._start(path))
        return cells.alias(path) if isinstance(cells, pl.Series) else pl.Series(path, map(cell_text, cells), pl.String)

    def require_length(self, path: str, length: int) -> None:
        """Refuses the chunk unless each list at a path has exactly this many elements."""
        root, steps = self._start(path)
        cells, check = self._open(path, root, steps), partial(values.require_length, length=length)
        if isinstance(cells, pl.Series) and (sizes := typed.lengths(cells)) is not None:
            if (row := first_true((sizes != length).fill_null(False).to_numpy())) is not None:
                self._refuse(path, path, cells, row, check)
        else:
            self._each(path, path, cells if isinstance(cells, list) else cells.to_list(), check)

    def _start(self, path: str) -> tuple[str, tuple[Step, ...]]:
        if (split := self.split(path)) is None:
            raise NowhereError(f"there is no column {quoted(path)}.")
        return split

    def _reach(self, path: str, root: str, steps: tuple[Step, ...]) -> _Cells:
        if not steps:
            return self._chunk.frame[root]
        cells, so_far = self._open(path, root, steps[:-1]), _spelled(root, steps[:-1])
        take = partial(values.take, step=steps[-1])
        if isinstance(cells, list):
            return self._each(path, so_far, cells, take)
        found, is_dead_end = typed.take(cells, steps[-1])
        if (row := first_true(is_dead_end)) is not None:
            self._refuse(path, so_far, cells, row, take, is_everywhere=is_dead_end.sum() == cells.count())
        return plain(found)

    def _open(self, path: str, root: str, steps: tuple[Step, ...]) -> _Cells:
        """Returns the cells that some steps reach, with their text parsed so that another step can follow."""
        if (root, steps) not in self._opened:
            cells = self._reach(path, root, steps)
            if isinstance(cells, pl.Series) and isinstance(cells.dtype, pl.String | pl.Categorical | pl.Enum):
                text = cells.cast(pl.String)
                is_absent = text.str.strip_chars().str.to_lowercase().is_in(values.ABSENT_CELLS).fill_null(False)
                lists = printed.flat_lists(text.set(is_absent, None))
                cells = text.to_list() if lists is None else lists
            elif isinstance(cells, pl.Series) and cells.dtype == pl.Object:
                cells = list(map(cell_text, cells))
            if isinstance(cells, list):
                cells = self._each(path, _spelled(root, steps), cells, values.opened)
            self._opened[root, steps] = cells
        return self._opened[root, steps]

    def _each(self, path: str, so_far: str, cells: list[Any], action: Callable[[Any], Any]) -> list[Any]:
        found: list[Any] = []
        try:
            for cell in cells:
                found.append(action(cell))
        except DeadEndError as problem:
            is_everywhere = not any(cell is not None and _succeeds(action, cell) for cell in cells)
            raise self._error(path, so_far, len(found), problem, is_everywhere) from None
        return found

    def _refuse(
        self,
        path: str,
        so_far: str,
        cells: pl.Series,
        row: int,
        action: Callable[[Any], Any],
        is_everywhere: bool = False,
    ) -> NoReturn:
        """Raises the error for one row of a typed column, by applying `action` to that cell's Python value."""
        try:
            action(values.opened(cells.slice(row, 1).to_list()[0]))
            raise DeadEndError(f"holds {cells.dtype}, which the rest of the path does not fit")
        except DeadEndError as problem:
            raise self._error(path, so_far, row, problem, is_everywhere) from None

    def _error(self, path: str, so_far: str, row: int, problem: DeadEndError, is_everywhere: bool) -> Error:
        kind = NowhereError if is_everywhere else Error
        return kind(f"{self._chunk.cell(path, row)}: {quoted(so_far)} {problem}.")


def _spelled(root: str, steps: tuple[Step, ...]) -> str:
    return root + "".join(map(str, steps))


def _succeeds(action: Callable[[Any], Any], cell: Any) -> bool:
    try:
        action(cell)
    except DeadEndError:
        return False
    return True
