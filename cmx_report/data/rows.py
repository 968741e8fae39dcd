"""Checked rows as batches of arrays: in memory while they fit, and after that in a temporary file."""

import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import IO, NamedTuple

import numpy as np

from cmx_report import limits
from cmx_report.stats.arrays import Array

# A role, and then the model, class, column or cost that it belongs to.
Key = tuple[str | int, ...]
LABEL: Key = ("label",)
COUNT: Key = ("count",)
WEIGHT: Key = ("weight",)
CLUSTER: Key = ("cluster",)


class _Spilled(NamedTuple):
    offset: int
    length: int
    dtype: np.dtype[np.generic]


class Store:
    def __init__(self) -> None:
        self._held = 0
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def put(self, values: Array) -> Array | _Spilled:
        if self._held + values.nbytes <= limits.ROW_MEMORY:
            self._held += values.nbytes
            return values
        with self._lock:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the store)
                weakref.finalize(self, self._file.close)
            offset = self._file.seek(0, 2)
            self._file.write(np.ascontiguousarray(values).data)
        return _Spilled(offset, len(values), values.dtype)

    def get(self, stored: Array | _Spilled) -> Array:
        if not isinstance(stored, _Spilled):
            return stored
        assert self._file
        with self._lock:
            self._file.seek(stored.offset)
            return np.frombuffer(self._file.read(stored.length * stored.dtype.itemsize), stored.dtype)

    def release(self, stored: Array | _Spilled | None) -> None:
        self._held -= stored.nbytes if isinstance(stored, np.ndarray) else 0


class Batch:
    def __init__(self, store: Store, columns: Mapping[Key, Array]) -> None:
        self._store, self.size = store, len(columns[LABEL])
        self._columns = {key: store.put(values) for key, values in columns.items()}

    def __getitem__(self, key: Key) -> Array:
        return self._store.get(self._columns[key])

    def __setitem__(self, key: Key, values: Array) -> None:
        self._store.release(self._columns.get(key))
        self._columns[key] = self._store.put(values)

    def __delitem__(self, key: Key) -> None:
        self._store.release(self._columns.pop(key))

    def __iter__(self) -> Iterator[Key]:
        return iter(list(self._columns))

    def __contains__(self, key: Key) -> bool:
        return key in self._columns

    def dtype(self, key: Key) -> np.dtype[np.generic]:
        return self._columns[key].dtype

    def get(self, key: Key) -> Array | None:
        return self[key] if key in self._columns else None

    def keep(self, rows: Array) -> None:
        for key in self:
            self[key] = self[key][rows]
        self.size = len(rows)

    def with_cases_apart(self, most: int) -> "Batch":
        """Few rows that each count many cases, as up to `most` rows each, so that resampling can part them."""
        counts = self[COUNT]
        copies = np.minimum(counts, max(1, min(most, 1_000_000 // self.size))).astype(np.intp)
        rows = np.repeat(np.arange(self.size), copies)
        return Batch(Store(), {key: self[key][rows] for key in self} | {COUNT: (counts / copies)[rows]})


def selected(batches: list[Batch], rows_of: Callable[[Batch], Array], wanted: Callable[[Key], bool]) -> list[Batch]:
    """A copy of some rows, gathered into batches that are not needlessly small."""
    store, copies = Store(), []
    waiting: list[dict[Key, Array]] = []
    for batch in batches:
        rows = rows_of(batch)
        waiting.append({key: batch[key][rows] for key in batch if wanted(key)})
        if batch is batches[-1] or sum(len(each[LABEL]) for each in waiting) >= 250_000:
            copies.append(Batch(store, {key: np.concatenate([each[key] for each in waiting]) for key in waiting[0]}))
            waiting = []
    return [batch for batch in copies if batch.size]
