"""Holds rows as batches of arrays, in memory while they fit and after that in a temporary file."""

import os
import tempfile
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from typing import IO, NamedTuple

import numpy as np

from cmx_report.data.keys import COUNT, LABEL, Key
from cmx_report.stats.arrays import Array
from cmx_report.stats.threads import streamed_in_threads
from cmx_report.support import limits


class _Spilled(NamedTuple):
    """This says where an array lies in the temporary file."""

    offset: int
    length: int
    dtype: np.dtype[np.generic]


Stored = Array | _Spilled


class Store:
    """A store keeps arrays in memory up to `limits.ROW_MEMORY`, and spills the rest to a temporary file."""

    def __init__(self) -> None:
        self._held, self._lacks_room = 0, False
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def put(self, values: Array) -> Stored:
        """Stores an array, and returns the handle that `get` takes."""
        if self._held + values.nbytes > limits.ROW_MEMORY and not self._lacks_room:
            try:
                return self._spilled(values)
            except OSError as error:
                self._lacks_room = True
                warnings.warn(
                    f"the rows stay in memory, since the temporary folder cannot take them ({error}). "
                    "To use less memory, set TMPDIR to a folder with room.",
                    stacklevel=1,
                )
        self._held += values.nbytes
        return values

    def _spilled(self, values: Array) -> _Spilled:
        with self._lock:
            if self._file is None:
                # Unbuffered, so that a write that fails leaves nothing behind to fail again.
                self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (it lives as long as the store)
                weakref.finalize(self, self._file.close)
            offset, unwritten = self._file.seek(0, 2), np.ascontiguousarray(values).view(np.uint8).data
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
        return _Spilled(offset, len(values), values.dtype)

    def get(self, stored: Stored) -> Array:
        if not isinstance(stored, _Spilled):
            return stored
        assert self._file
        size = stored.length * stored.dtype.itemsize
        # Threads can then read at the same time. Windows lacks it.
        if hasattr(os, "pread"):
            return np.frombuffer(os.pread(self._file.fileno(), size, stored.offset), stored.dtype, stored.length)
        with self._lock:
            self._file.seek(stored.offset)
            return np.frombuffer(self._file.read(size), stored.dtype)

    def mapped(self, stored: Stored) -> Array:
        """Like `get`, but a spilled array is read only where it is used, which suits one that is searched."""
        if not isinstance(stored, _Spilled) or not stored.length:
            return self.get(stored)
        assert self._file
        with self._lock:
            return np.asarray(np.memmap(self._file, stored.dtype, "r", stored.offset, stored.length))

    def release(self, stored: Stored | None) -> None:
        """Stops counting an array against the memory limit."""
        self._held -= stored.nbytes if isinstance(stored, np.ndarray) else 0


class Batch:
    """A batch holds some rows of a dataset, as an array of shape (size,) for each column key."""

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

    def renamed(self, keys: Mapping[Key, Key]) -> "Batch":
        """Returns a batch that shares some of this one's arrays. `keys` gives the old key of each new one."""
        view = copy(self)
        view._columns = {new: self._columns[old] for new, old in keys.items()}
        return view

    def with_column(self, key: Key, values: Array) -> "Batch":
        """Returns a batch that shares this one's arrays, with the column under `key` added or replaced."""
        view = copy(self)
        view._columns = self._columns | {key: self._store.put(values)}
        return view

    def part(self, start: int, stop: int) -> "Batch":
        """Returns a view of the rows from `start` to before `stop`, without reading or copying them."""
        view = copy(self)
        view.size = min(stop, self.size) - start
        view._columns = {
            key: stored._replace(offset=stored.offset + start * stored.dtype.itemsize, length=view.size)
            if isinstance(stored, _Spilled)
            else stored[start:stop]
            for key, stored in self._columns.items()
        }
        return view

    def take(self, rows: Array) -> dict[Key, Array]:
        """Returns a copy of every column at these row indices."""
        return {key: self[key].take(rows) for key in self}

    def keep(self, rows: Array) -> None:
        """Drops every row but those at these indices."""
        for key in self:
            self[key] = self[key][rows]
        self.size = len(rows)

    def expand_counts(self, most: int) -> "Batch":
        """Spreads each row's count over up to `most` rows, so that resampling can separate its cases."""
        counts = self[COUNT]
        copies = np.minimum(counts, max(1, min(most, 1_000_000 // self.size))).astype(np.intp)
        rows = np.repeat(np.arange(self.size), copies)
        return Batch(Store(), self.take(rows) | {COUNT: (counts / copies)[rows]})


def select_rows(batches: list[Batch], rows_of: Callable[[Batch], Array]) -> list[Batch]:
    """Copies the rows whose indices `rows_of` returns into new batches, merging those that would be small."""

    def selected(batch: Batch) -> dict[Key, Array]:
        return batch.take(rows_of(batch))

    store, copies, size = Store(), [], sum(batch.size for batch in batches)
    pending: list[dict[Key, Array]] = []
    for batch, columns in zip(batches, streamed_in_threads(selected, batches, size), strict=True):
        pending.append(columns)
        if batch is batches[-1] or sum(len(own[LABEL]) for own in pending) >= 200_000:
            merged = (
                {key: np.concatenate([own[key] for own in pending]) for key in batch} if pending[1:] else pending[0]
            )
            copies.append(Batch(store, merged))
            pending = []
    return [batch for batch in copies if batch.size]
