"""Pairs a model's own file with a dataset's rows."""

import bisect
import itertools

import numpy as np
import polars as pl

from cmx_report.config import Config
from cmx_report.data.cells import as_text, first
from cmx_report.data.inputs import Inputs
from cmx_report.data.piece import Origin, Piece, Place, Wanted
from cmx_report.data.roles import Roles, model_roles
from cmx_report.errors import Error, examples, quoted
from cmx_report.stats.arrays import Array


class OwnFile:
    """One file may serve several datasets, so its extra ids are known only once all are read."""

    def __init__(self, config: Config, model: str, dataset: str, inputs: Inputs) -> None:
        self.options = config.models[model]
        self.path = own_path(config, model, dataset)
        self.origins: list[Origin] = []
        self._id = config.column(dataset, "id") if self.options.match == "id" else None
        roles, label = model_roles(config, model), config.column(dataset, "label") or ""
        wanted = Wanted(tuple(dict.fromkeys(filter(None, [self._id, *roles.columns]))), (label,))
        self._rows = joined(list(inputs.of_files(self.path, False, self.options, wanted, self.origins)), self.path)
        has_labels = label in self._rows.frame.columns and label not in roles.columns
        self.roles = roles | Roles(names={("own label", model): label}) if has_labels else roles
        self._is_claimed = np.zeros(self._rows.frame.height, bool)
        if self._id:
            ids = as_text(self._rows.frame[self._id])
            if ids.has_nulls():
                raise Error(f"{self._rows.place(first(ids.is_null().to_numpy()) or 0)}: the id is missing.")
            refuse_repeats(ids, self._rows.place)
            self._index = pl.DataFrame({"id": ids}).with_row_index("row")

    def paired(self, pieces: list[Piece], kept: list[Array]) -> list[Piece]:
        """For each piece, this file's rows for those that `where` kept."""
        rows = self._by_id(pieces, kept) if self._id else self._by_position(kept)
        return [self._rows.take(each) for each in rows]

    def _by_position(self, kept: list[Array]) -> list[Array]:
        everything, height = np.concatenate(kept), self._rows.frame.height
        if height not in (len(everything), everything.sum()):
            raise Error(f"{self.path}: {height:,} rows cannot be matched by position with {everything.sum():,}.")
        self._is_claimed[:] = True
        rows = np.flatnonzero(everything) if height == len(everything) else np.arange(height)
        return np.split(rows, np.cumsum([each.sum() for each in kept])[:-1])

    def _by_id(self, pieces: list[Piece], kept: list[Array]) -> list[Array]:
        ids = pl.concat([as_text(piece.frame[self._id or ""]) for piece in pieces]).alias("id")
        rows = ids.to_frame().join(self._index, on="id", how="left", maintain_order="left")["row"]
        self._is_claimed[rows.drop_nulls().to_numpy()] = True
        is_kept = pl.Series(np.concatenate(kept))
        absent = ids.filter(is_kept & rows.is_null() & ids.is_not_null())
        if len(absent):
            raise Error(
                f"{self.path}: there is no row for {len(absent):,} of the dataset's ids, such as "
                f"{examples(absent.head(3))}. Its own look like {examples(self._index['id'].head(3))}. "
                "Ids are compared as text. Score those cases, or leave them out with `where`."
            )
        # A row with no id gets any partner, since it is dropped or refused as missing.
        return np.split(rows.filter(is_kept).fill_null(0).to_numpy(), np.cumsum([each.sum() for each in kept])[:-1])

    def refuse_extras(self) -> None:
        if (row := first(~self._is_claimed)) is not None:
            extra = self._index["id"].filter(pl.Series(~self._is_claimed))
            raise Error(
                f"{self._rows.place(row)}: {len(extra):,} of this file's ids are in no dataset, such as "
                f"{examples(extra.head(3))}. Check that it scores the same cases."
            )


def own_path(config: Config, model: str, dataset: str) -> str:
    return (config.models[model].path or "").replace("{dataset}", dataset)


def refuse_repeats(ids: pl.Series, place: Place) -> None:
    if ids.drop_nulls().n_unique() < len(ids) - ids.null_count():
        is_repeat = ~ids.is_first_distinct() & ids.is_not_null()
        row = int(is_repeat.arg_max() or 0)
        raise Error(
            f"{place(row)}: the id {quoted(ids[row])} was already used "
            f"({place(int((ids == ids[row]).arg_max() or 0))}). "
            f"The repeated ids are {examples(ids.filter(is_repeat).unique(maintain_order=True), 3)}. "
            "Keep one row a case; for several cases of one subject, name that column as `cluster` instead."
        )


def chained(places: list[Place], sizes: list[int]) -> Place:
    starts = [0, *itertools.accumulate(sizes)]

    def place(row: int) -> str:
        index = bisect.bisect_right(starts, row) - 1
        return places[index](row - starts[index])

    return place


def joined(pieces: list[Piece], path: str) -> Piece:
    if not pieces:
        raise Error(f"{path}: there are no rows.")
    frames = [piece.frame for piece in pieces]
    if any(frame.schema != frames[0].schema for frame in frames):
        frames = [pl.DataFrame([as_text(column) for column in frame]) for frame in frames]
    place = chained([piece.place for piece in pieces], [frame.height for frame in frames])
    return Piece(pl.concat(frames, how="diagonal"), place)
