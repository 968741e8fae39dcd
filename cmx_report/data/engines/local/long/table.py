"""Pivots a long table's rows, chunk by chunk, into an array of outputs for each variant (a model and a repeat)."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from cmx_report.config import Config
from cmx_report.config.sweeps import layout_columns, repeat_column
from cmx_report.data.cells import as_text, factorize, first_true
from cmx_report.data.chunks import Place, RawChunk
from cmx_report.data.engines.local.joins import concat_chunks, concat_places, positions_of
from cmx_report.data.engines.local.parse import ParsedColumns, parse_columns, widened
from cmx_report.data.keys import Key
from cmx_report.data.roles import ColumnRoles
from cmx_report.data.sweeps.members import Member, Variant, refuse_too_many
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


class _Part(NamedTuple):
    """A part holds each row's case number, variant number and outputs for one chunk, all of shape (rows,)."""

    cases: Array
    variants: Array
    arrays: dict[Key, Array]
    # The number of its first row, among all that were added.
    start: int


class LongTable:
    """This pivots the chunks that are given to `add`. After `finish`, `columns` returns each variant's outputs."""

    def __init__(
        self, config: Config, whole: Member, roles: ColumnRoles, cases: CaseRegister, decimal: str | None
    ) -> None:
        """`roles` has the columns that differ from one model or repeat to the next."""
        self._config, self._whole, self._roles, self._decimal = config, whole, roles, decimal
        self._spec, self.cases = config.models[whole.entry], cases
        self._numbers: dict[Variant, int] = {}
        self._codes: dict[Key, dict[str | None, int]] = {key: {None: 0} for key in roles.categorical}
        self._parts: list[_Part] = []
        self._places: list[Place] = []
        self._sizes: list[int] = []

    @property
    def variants(self) -> list[Variant]:
        return sorted(self._numbers, key=Variant.order)

    def described(self, variant: Variant) -> str:
        return variant.described(self._whole.model, self._spec.repeats)

    def add(self, chunk: RawChunk, cases: Array) -> None:
        """Adds a chunk. `cases` has each row's case number, with the shape (rows,) and no -1."""
        variants = self._variants(chunk)
        self.cases.refuse_disagreement(chunk, cases)
        parsed = parse_columns(self._config, chunk, self._roles, self._decimal)
        for key, spellings in parsed.spellings.items():
            codes = [self._codes[key].setdefault(spelling, len(self._codes[key])) for spelling in spellings]
            parsed.arrays[key] = np.array(codes, np.min_scalar_type(max(codes)))[parsed.arrays[key]]
        self._parts.append(_Part(cases, variants, parsed.arrays, sum(self._sizes)))
        self._places.append(chunk.place)
        self._sizes.append(len(cases))

    def _variants(self, chunk: RawChunk) -> Array:
        """Returns each row's variant number, with the shape (rows,)."""
        at, columns = f"models.{self._whole.entry}", layout_columns(self._spec)
        remedy = "Check that `one_for_each` and `repeats` name the right columns, or keep fewer with `where`."
        # Each row's index into the distinct sets of values in the columns so far.
        indices, distinct = np.zeros(chunk.frame.height, np.int64), list[tuple[str | None, ...]]([()])
        for count, column in enumerate(columns, 1):
            codes, spellings = factorize(chunk.frame[column])
            names_models = count <= len(self._spec.naming_columns)
            refuse_too_many(at, spellings.n_unique() if names_models else 0, spellings.n_unique(), remedy)
            pairs = indices * len(spellings) + codes
            numbers = np.bincount(pairs)
            present = np.flatnonzero(numbers)
            refuse_too_many(at, 0, len(present), remedy)
            numbers[present] = np.arange(len(present))
            parts = (divmod(int(pair), len(spellings)) for pair in present)
            indices, distinct = numbers[pairs], [(*distinct[index], spellings[code]) for index, code in parts]
        found = []
        for index, values in enumerate(distinct):
            if (variant := Variant.in_table(self._spec, values)) is None:
                raise Error(
                    f"{chunk.cell(columns[0], first_true(indices == index) or 0)}: the model's name is missing. "
                    "Fill it in, or leave the row out with `where`."
                )
            found.append(self._numbers.setdefault(variant, len(self._numbers)))
        refuse_too_many(at, len({variant.model for variant in self._numbers}), len(self._numbers), remedy)
        return np.asarray(np.array(found, np.int16)[indices])

    def finish(self) -> None:
        """Pivots the cases that every variant has. Others get no column, since the variants may share no ids at all."""
        self._place = concat_places(self._places, self._sizes)
        n_variants, n_cases = len(self._numbers), len(self.cases.ids)
        rows_of_case = np.zeros(n_cases, np.int64)
        for part in self._parts:
            rows_of_case += np.bincount(part.cases, minlength=n_cases)
        self.is_complete: Array = rows_of_case == n_variants
        # The incomplete cases share one more column, whose values are missing. So does the case -1.
        width = int(np.count_nonzero(self.is_complete)) + 1
        self._columns = np.append(np.where(self.is_complete, np.cumsum(self.is_complete) - 1, width - 1), width - 1)
        self._rows = np.full((n_variants, width), -1, np.int32 if sum(self._sizes) < 2**31 else np.int64)
        for part in self._parts:
            self._rows[part.variants, self._columns[part.cases]] = np.arange(part.start, part.start + len(part.cases))
        self._rows[:, -1] = 0
        self._refuse_repeats(np.flatnonzero(self.is_complete)[(self._rows[:, :-1] < 0).any(axis=0)])
        self._partial = self._refuse_repeats(np.flatnonzero(~self.is_complete))
        self._values = {key: self._laid_out(key) for key in (*self._roles.numeric, *self._roles.categorical)}
        self._spellings = {key: pl.Series(list(codes), dtype=pl.String) for key, codes in self._codes.items()}
        self._parts = []

    def _refuse_repeats(self, cases: Array) -> Array:
        """Refuses a variant that has two rows for one of these cases. Returns the sorted `_pairs` of their rows."""
        if not len(cases):
            return np.zeros(0, np.int64)
        is_chosen = np.zeros(len(self.is_complete), bool)
        is_chosen[cases] = True
        pairs = np.concatenate([self._pairs(part)[is_chosen[part.cases]] for part in self._parts])
        pairs.sort()
        if (index := first_true(pairs[1:] == pairs[:-1])) is None:
            return pairs
        case, number = divmod(int(pairs[index]), len(self._numbers))
        rows = np.concatenate([part.start + np.flatnonzero(self._pairs(part) == pairs[index]) for part in self._parts])
        hint = "set `repeats` to the column, such as a seed, that tells them apart"
        if repeat_column(self._spec):
            hint = "set `one_for_each` to the column that names the models"
        if repeat_column(self._spec) and (self._spec.one_for_each or self._whole.variant.model):
            hint = "check that `id` tells the cases apart"
        raise Error(
            f"{self._place(int(rows[1]))}: the id {quoted(self.cases.ids[case])} is repeated for "
            f"{self.described(list(self._numbers)[number])}. It was already used ({self._place(int(rows[0]))}). "
            f"Keep one of the rows, or {hint}."
        )

    def _pairs(self, part: _Part) -> Array:
        """Encodes each row's case and variant as case * variants + variant."""
        return part.cases.astype(np.int64) * len(self._numbers) + part.variants

    def _laid_out(self, key: Key) -> Array:
        """Moves one column from the parts into an array of shape (variants, complete cases + 1).

        The last column holds missing values, for the incomplete cases.
        """
        kinds = {part.arrays[key].dtype for part in self._parts}
        values = np.empty(self._rows.shape, np.result_type(*kinds))
        for part in self._parts:
            own = part.arrays.pop(key)
            is_narrow = own.dtype == np.float32 and len(kinds) > 1
            values[part.variants, self._columns[part.cases]] = widened(own) if is_narrow else own
        values[:, -1] = 0 if key in self._codes else np.nan
        return values

    def most_lacking(self, cases: Array) -> tuple[Variant, Array]:
        """Returns the variant that lacks most of these incomplete cases, and a mask over `cases` of those it lacks."""
        of_rows, variants = np.divmod(self._partial, len(self._numbers))
        rows = np.bincount(variants[np.isin(of_rows, cases)], minlength=len(self._numbers))
        variant = min(self.variants, key=lambda variant: int(rows[self._numbers[variant]]))
        return variant, ~np.isin(cases, of_rows[variants == self._numbers[variant]])

    def columns(self, cases: Array, keys: Mapping[Variant, Mapping[Key, Key]]) -> ParsedColumns:
        """Returns the variants' columns for these case numbers. `keys` maps each new key to the table's own."""
        parsed, columns = ParsedColumns(), self._columns[cases]
        is_whole = np.array_equal(columns, np.arange(self._rows.shape[1] - 1))
        names = self._roles.numeric | self._roles.categorical
        for variant, renamed in keys.items():
            number = self._numbers[variant]
            for new, key in renamed.items():
                values = self._values[key][number]
                parsed.arrays[new] = values[:-1] if is_whole else values[columns]
                parsed.columns[new] = _places_of(self._place, self._rows[number], columns), names[key]
                if key in self._spellings:
                    parsed.spellings[new] = self._spellings[key]
        return parsed


def _places_of(place: Place, rows: Array, columns: Array) -> Place:
    return lambda row: place(int(rows[columns[row]]))
