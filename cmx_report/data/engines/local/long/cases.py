"""Numbers the cases of a long table, and checks that each case's rows agree about it."""

from collections.abc import Callable, Collection, Mapping

import numpy as np
import polars as pl

from cmx_report.data.cells import as_text, factorize
from cmx_report.data.chunks import Place, RawChunk
from cmx_report.data.concat import concat_chunks
from cmx_report.data.engines.local.joins import positions_of
from cmx_report.stats.arrays import Array
from cmx_report.support.errors import Error, quoted

# A normaliser maps a cell's text, or None for an empty one, to a form that is equal for every spelling of a value.
Meaning = Callable[[str | None], object]


class CaseRegister:
    """This numbers a long table's cases in the order in which they occur, and keeps the first row of each."""

    def __init__(self, id_column: str, meanings: Mapping[str, Meaning], pooled: Collection[str] = ()) -> None:
        """`meanings` has a normaliser for each column that must be constant within an id. The table may lack some.

        No message quotes a value of the `pooled` columns.
        """
        self._id, self._meanings, self._pooled = id_column, meanings, pooled
        self.ids = pl.Series("id", [], pl.String)
        self._firsts: list[RawChunk] = []
        self._frame = pl.DataFrame()

    @property
    def rows(self) -> RawChunk:
        """This has the first row of each case."""
        return concat_chunks(self._firsts, "")

    def own_columns(self, chunk: RawChunk) -> RawChunk:
        """Returns the id and the columns that are constant within an id."""
        names = [name for name in chunk.frame.columns if name == self._id or name in self._meanings]
        return RawChunk(chunk.frame[names], chunk.place)

    def number(self, chunk: RawChunk) -> Array:
        """Registers any new ids. Returns each row's case number, or -1 if it has no id, with the shape (rows,)."""
        codes, spellings = factorize(chunk.frame[self._id])
        known = positions_of(spellings, self.ids)
        if len(new := spellings.filter(known < 0).drop_nulls().unique(maintain_order=True)):
            before, self.ids = len(self.ids), pl.concat([self.ids, new.alias("id")])
            cases = positions_of(spellings, self.ids)[codes]
            rows = np.flatnonzero(cases >= before)
            self._add(self.own_columns(chunk).take(rows[np.unique(cases[rows], return_index=True)[1]]))
        else:
            cases = known[codes]
        return np.asarray(cases)

    def _add(self, firsts: RawChunk) -> None:
        # Text that is merely taken from a chunk would keep all of the chunk's text in memory.
        copied = [_copied(column) if column.dtype == pl.String else column for column in firsts.frame]
        self._firsts.append(RawChunk(pl.DataFrame(copied), firsts.place))
        self._frame = self.rows.frame.rechunk()

    def refuse_disagreement(self, chunk: RawChunk, cases: Array) -> None:
        """Refuses a row that differs from its case's first row in a column that must be constant within an id."""
        for name in (name for name in self._meanings if name in chunk.frame.columns and name in self._frame.columns):
            here, first = chunk.frame[name], self._frame[name].gather(cases)
            if here.dtype != first.dtype:
                here, first = as_text(here), as_text(first)
            rows = here.ne_missing(first).arg_true()
            pairs = pl.DataFrame({"row": rows, "here": as_text(here[rows]), "first": as_text(first[rows])})
            meaning = self._meanings[name]
            for row, one, other in pairs.unique(["here", "first"], keep="first", maintain_order=True).iter_rows():
                if meaning(one) != meaning(other):
                    raise self._disagreement(name, chunk.place, row, int(cases[row]), (one, other))

    def _disagreement(self, name: str, place: Place, row: int, case: int, values: tuple[str, str]) -> Error:
        here, first = (quoted(value) if value else "empty" for value in values)
        if name in self._pooled:
            here, first = "one value", "another"
        return Error(
            f"{place(row)}, column {quoted(name)}: the rows of the id {quoted(self.ids[case])} disagree. It is {here} "
            f"here, but {first} at {self.rows.place(case)}. This column belongs to the case, so it must be the same "
            "for every model and repeat. Correct it, or check that `id` tells the cases apart."
        )


def _copied(text: pl.Series) -> pl.Series:
    return text + ""
