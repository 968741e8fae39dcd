"""Reads one dataset into arrays. Names are still spellings: the classes are known only once all are read."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from cmx_report import limits
from cmx_report.config import Config
from cmx_report.data.cells import as_numbers, as_text, coded, first, refusal
from cmx_report.data.inputs import Inputs
from cmx_report.data.joins import OwnFile
from cmx_report.data.piece import Origin, Piece, Place, Wanted
from cmx_report.data.roles import Roles, dataset_roles
from cmx_report.data.rows import CLUSTER, COUNT, Batch, Key, Store
from cmx_report.data.slicing import slice_codes
from cmx_report.data.where import Filter
from cmx_report.errors import Error, quoted
from cmx_report.stats.arrays import Array

ID: Key = ("id",)


@dataclass
class Chunk:
    batch: Batch
    # What the codes of each column of names stand for.
    spellings: dict[Key, pl.Series]
    columns: dict[Key, tuple[Place, str]]
    ids: pl.Series | None

    def cell(self, key: Key, row: int) -> str:
        place, column = self.columns[key]
        return f"{place(row)}, column {quoted(column)}"

    def first_cell(self, key: Key, code: int) -> str:
        return self.cell(key, first(self.batch[key] == code) or 0)


@dataclass
class Gathered:
    name: str
    sheet: str | None
    chunks: list[Chunk] = field(default_factory=list)
    origins: list[Origin] = field(default_factory=list)
    rows_read: int = 0
    # For each piece of each input, which rows `where` kept, as bits.
    footprint: list[tuple[Origin, int, Array]] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)


def gather(config: Config, name: str, inputs: Inputs, own_files: list[OwnFile], store: Store) -> Gathered:
    dataset, roles, id_column = config.datasets[name], dataset_roles(config, name), config.column(name, "id")
    others = [id_column, *dataset.where, *(each.column for each in config.all_slices)]
    wanted = Wanted(tuple(dict.fromkeys(filter(None, [*roles.columns, *others]))))
    gathered, row_filter = Gathered(name, dataset.sheet), Filter(dataset)

    def filtered() -> Iterable[tuple[Piece, Array]]:
        for piece in inputs.of_dataset(name, dataset, wanted, gathered.origins):
            kept, origin = row_filter.keeps(piece), gathered.origins[-1]
            gathered.rows_read += len(kept)
            gathered.footprint.append((origin, origin.rows, np.packbits(kept)))
            yield piece, kept

    pieces, partners = filtered(), []
    if own_files and (pieces := list(pieces)):
        partners = [own.paired([piece for piece, _ in pieces], [kept for _, kept in pieces]) for own in own_files]
    for index, (whole, kept) in enumerate(pieces):
        if not kept.any():
            continue
        piece = whole if kept.all() else whole.take(np.flatnonzero(kept))
        draft = _Draft()
        draft.add(piece, roles, dataset.decimal)
        for own, paired in zip(own_files, partners, strict=True):
            draft.add(paired[index], own.roles, own.options.decimal)
        for spec in config.all_slices:
            draft.arrays["slice", spec.column], draft.spellings["slice", spec.column] = slice_codes(
                piece, spec, dataset
            )
        ids = piece.frame[id_column] if id_column else None
        if ids is not None:
            draft.columns[ID] = piece.place, ids.name
            ids = ids if ids.dtype.is_integer() else as_text(ids)
        gathered.chunks.append(Chunk(Batch(store, draft.arrays), draft.spellings, draft.columns, ids))
    gathered.unmatched = row_filter.unmatched()
    if not gathered.rows_read:
        raise Error(f"{gathered.origins[0].name}: there are no rows.")
    if not gathered.chunks:
        raise Error(
            f"datasets.{name}: `where` keeps none of the {gathered.rows_read:,} rows. {' '.join(gathered.unmatched)}"
        )
    gathered.origins += [origin for own in own_files for origin in own.origins]
    return gathered


@dataclass
class _Draft:
    arrays: dict[Key, Array] = field(default_factory=dict)
    spellings: dict[Key, pl.Series] = field(default_factory=dict)
    columns: dict[Key, tuple[Place, str]] = field(default_factory=dict)

    def add(self, piece: Piece, roles: Roles, decimal: str | None) -> None:
        numbers = as_numbers(piece, list(roles.numbers.values()), decimal)
        for key, column in roles.numbers.items():
            self.arrays[key] = _checked(piece, key, column, numbers[column])
        for key, column in roles.names.items():
            self.arrays[key], self.spellings[key] = coded(piece.frame[column])
            if key != CLUSTER and len(self.spellings[key]) > 10 * limits.CLASSES:
                problem = (
                    f"is among more values than the limit of {limits.CLASSES:,} classes. Is this the right column?"
                )
                raise refusal(piece, column, 0, problem)
        self.columns |= {key: (piece.place, column) for key, column in (roles.numbers | roles.names).items()}


def _checked(piece: Piece, key: Key, column: str, values: Array) -> Array:
    if key[0] == "score":
        # The largest float leaves no number above it to be a threshold.
        if (row := first(np.abs(values) >= np.finfo(values.dtype).max)) is not None:
            raise refusal(piece, column, row, "is not a finite score. Replace it with a large number.")
        return values
    values = values.astype(np.float64, copy=False)
    if key[0] != "amount" and (row := first((values < 0) | (values > limits.LARGEST_NUMBER))) is not None:
        raise refusal(piece, column, row, f"cannot be a {key[0]}, which lies between 0 and {limits.LARGEST_NUMBER:g}.")
    if key == COUNT and (row := first(values > np.floor(values))) is not None:
        raise refusal(piece, column, row, "is not a whole number of cases. For sampling weights, use `weight`.")
    return values


def spellings_of(datasets: Iterable[Gathered], wanted: Callable[[Key], bool]) -> dict[str, Callable[[], str]]:
    """Every spelling in these columns, commonest first, with a way to say where it first occurs."""
    places: dict[str, Callable[[], str]] = {}
    uses: Counter[str] = Counter()
    for chunk in (chunk for dataset in datasets for chunk in dataset.chunks):
        for key in filter(wanted, chunk.spellings):
            counts = np.bincount(chunk.batch[key], minlength=len(chunk.spellings[key]))
            for code, spelling in enumerate(chunk.spellings[key]):
                if spelling is not None and counts[code]:
                    uses[spelling] += int(counts[code])
                    places.setdefault(spelling, partial(chunk.first_cell, key, code))
    return {spelling: places[spelling] for spelling in sorted(uses, key=lambda each: (-uses[each], each))}
