"""Applies a dataset's `where` to its rows."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

from cmx_report.config.labels import value_key
from cmx_report.config.periods import with_month_number
from cmx_report.config.schema import Between, Config, DatasetConfig
from cmx_report.data.cells import as_numbers, as_times, factorize
from cmx_report.data.chunks import RawChunk
from cmx_report.data.slicing import pool_limit
from cmx_report.stats.arrays import Array
from cmx_report.support.errors import Error, examples, quoted


class RowFilter:
    """A row filter applies `where` chunk by chunk, and remembers which of the requested values it has seen."""

    def __init__(self, config: Config, dataset: DatasetConfig) -> None:
        self._config, self._dataset = config, dataset
        self._matched: set[tuple[str, str]] = set()
        self._seen: dict[str, list[str]] = {}

    def keeps(self, chunk: RawChunk) -> Array:
        """Returns a mask, of shape (rows,), of the rows that meet every condition."""
        kept = np.ones(chunk.frame.height, bool)
        # Ranges come last, so that rows which a value rules out need not hold a date.
        for name, condition in sorted(self._dataset.where.items(), key=lambda item: isinstance(item[1], Between)):
            if isinstance(condition, Between):
                rows = np.flatnonzero(kept)
                kept[rows] = self._inside(chunk.take(rows), name, condition)
            else:
                kept &= self._among(chunk, name, condition)
        return kept

    def _among(self, chunk: RawChunk, name: str, values: list[str]) -> Array:
        codes, spellings = factorize(chunk.frame[name])
        keys, asked = [value_key(spelling or "") for spelling in spellings], set(map(value_key, values))
        self._matched |= {(name, key) for key in asked.intersection(keys)}
        self._seen.setdefault(name, [spelling or "" for spelling in spellings.head(50)])
        return np.array([key in asked for key in keys], bool)[codes]

    def _inside(self, chunk: RawChunk, name: str, limits: Between) -> Array:
        given = [end for end in (limits.start, limits.before) if end is not None]
        is_dated = chunk.frame[name].dtype.is_temporal() or not all(map(is_number, given))
        if is_dated:
            column = as_times(chunk, name, self._dataset.date_format)
        else:
            column = pl.Series(as_numbers(chunk, [name], self._dataset.decimal)[name], nan_to_null=True)
        inside = column.is_not_null()
        if limits.start is not None:
            inside &= column >= (parse_time(name, limits.start) if is_dated else float(limits.start))
        if limits.before is not None:
            inside &= column < (parse_time(name, limits.before) if is_dated else float(limits.before))
        return inside.fill_null(False).to_numpy()

    def unmatched(self) -> list[str]:
        """Returns a sentence for each requested value that no row holds, since it may be misspelt."""
        return [
            f"No row has {quoted(value)} in {quoted(name)}"
            + ("." if pool_limit(self._config, name) else f", which holds {examples(self._seen[name])}.")
            for name, condition in self._dataset.where.items()
            if name in self._seen and not isinstance(condition, Between)
            for value in condition
            if (name, value_key(value)) not in self._matched
        ]


def is_number(typed: str) -> bool:
    return pl.Series([typed.strip()]).cast(pl.Float64, strict=False).is_finite().item() is True


def parse_time(name: str, typed: str) -> datetime:
    """Parses one end of a range on the column `name`. A time that has a zone is converted to UTC."""
    try:
        time = datetime.fromisoformat(with_month_number(typed.strip()))
    except ValueError:
        raise Error(f"where.{name}: {quoted(typed)} is neither a number nor a date such as 2025-03-31.") from None
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
