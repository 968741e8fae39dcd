"""A dataset's `where`."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

from cmx_report.config.labels import value_key
from cmx_report.config.schema import Between, Dataset
from cmx_report.data.cells import as_numbers, as_times, coded
from cmx_report.data.piece import Piece
from cmx_report.errors import Error, examples, quoted
from cmx_report.stats.arrays import Array


class Filter:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._matched: set[tuple[str, str]] = set()
        self._seen: dict[str, list[str]] = {}

    def keeps(self, piece: Piece) -> Array:
        kept = np.ones(piece.frame.height, bool)
        # Ranges come last, so that rows which a value rules out need not hold a date.
        for name, condition in sorted(self._dataset.where.items(), key=lambda item: isinstance(item[1], Between)):
            if isinstance(condition, Between):
                rows = np.flatnonzero(kept)
                kept[rows] = self._inside(piece.take(rows), name, condition)
            else:
                kept &= self._among(piece, name, condition)
        return kept

    def _among(self, piece: Piece, name: str, values: list[str]) -> Array:
        codes, spellings = coded(piece.frame[name])
        keys, asked = [value_key(each or "") for each in spellings], set(map(value_key, values))
        self._matched |= {(name, key) for key in asked.intersection(keys)}
        self._seen.setdefault(name, [each or "" for each in spellings.head(50)])
        return np.array([key in asked for key in keys], bool)[codes]

    def _inside(self, piece: Piece, name: str, limits: Between) -> Array:
        given = [each for each in (limits.start, limits.before) if each is not None]
        is_dated = piece.frame[name].dtype.is_temporal() or not all(map(is_number, given))
        if is_dated:
            column = as_times(piece, name, self._dataset.date_format)
        else:
            column = pl.Series(as_numbers(piece, [name], self._dataset.decimal)[name], nan_to_null=True)
        inside = column.is_not_null()
        if limits.start is not None:
            inside &= column >= (parse_time(name, limits.start) if is_dated else float(limits.start))
        if limits.before is not None:
            inside &= column < (parse_time(name, limits.before) if is_dated else float(limits.before))
        return inside.fill_null(False).to_numpy()

    def unmatched(self) -> list[str]:
        """A sentence for each value that no row holds, since it may be misspelt."""
        return [
            f"No row has {quoted(value)} in {quoted(name)}, which holds {examples(self._seen[name])}."
            for name, condition in self._dataset.where.items()
            if name in self._seen and not isinstance(condition, Between)
            for value in condition
            if (name, value_key(value)) not in self._matched
        ]


def is_number(typed: str) -> bool:
    return pl.Series([typed.strip()]).cast(pl.Float64, strict=False).is_finite().item() is True


def parse_time(name: str, typed: str) -> datetime:
    try:
        time = datetime.fromisoformat(typed.strip())
    except ValueError:
        raise Error(f"where.{name}: {quoted(typed)} is neither a number nor a date such as 2025-03-31.") from None
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
