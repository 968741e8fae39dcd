"""Reads NumPy's .npy and .npz files. An array of Python objects is a pickle, and is never loaded."""

import re
import zipfile
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np
import polars as pl

from cmx_report.config.schema import ReaderOptions
from cmx_report.data.chunks import ColumnSelection, RawChunk, numbered_places
from cmx_report.data.formats import headers
from cmx_report.data.formats.columnar import array_column
from cmx_report.support.errors import Error, quoted
from cmx_report.support.text import counted


def read_npy(stream: IO[bytes], source: str, selection: ColumnSelection, options: ReaderOptions) -> Iterator[RawChunk]:
    """Reads one array, whose fields or columns are the table's."""
    array = _loaded(lambda: np.lib.format.read_array(stream, allow_pickle=False), source)
    if stream.read(6) == np.lib.format.MAGIC_PREFIX:
        raise Error(f"{source}: several arrays were saved into this file in turn. Save them with `np.savez`.")
    return _chunks(_of_array(array, source, selection, options.column_names), source, selection)


def read_npz(stream: IO[bytes], source: str, selection: ColumnSelection, options: ReaderOptions) -> Iterator[RawChunk]:
    """Reads an archive in which each array is a column. One array that is a table by itself is read as in .npy."""
    with _loaded(lambda: np.lib.npyio.NpzFile(stream, allow_pickle=False), source) as archive:

        def load(key: str) -> Any:
            return _loaded(lambda: np.asarray(archive[key]), f"{source}, array {quoted(key)}")

        keys, names = archive.files, options.column_names
        are_unnamed = all(re.fullmatch(r"arr_\d+", key) for key in keys)
        if len(keys) == 1 and (names or not selection.count_present(keys)):
            only = load(keys[0])
            if names or only.dtype.names or are_unnamed:
                return _chunks(_of_array(only, source, selection, names), source, selection)
        if names:
            if not are_unnamed:
                raise headers.has_own_names(source)
            headers.check_width(names, len(keys), source)
        arrays = {}
        for name, index in selection.positions(names or keys, source).items():
            try:
                arrays[name] = load(keys[index])
            except Error:
                if selection.required:
                    raise
    if not selection.required:
        # An archive may also hold other things, such as the names of the classes.
        rows = max((len(array) for array in arrays.values() if array.ndim), default=0)
        arrays = {name: array for name, array in arrays.items() if array.shape[:1] == (rows,)}
    return _chunks(arrays, source, selection)


def _loaded(load: Callable[[], Any], source: str) -> Any:
    try:
        return load()
    except (ValueError, MemoryError, zipfile.BadZipFile) as error:
        if "allow_pickle" in str(error):
            raise Error(
                f"{source}: this holds Python objects as a pickle, which is never opened since it can run code. "
                "Save arrays of numbers or text, as from `.astype(float)` or `.astype(str)`."
            ) from None
        raise Error(f"{source}: cannot be read as NumPy data ({str(error).splitlines()[0]}). Is it whole?") from None


def _of_array(array: Any, source: str, selection: ColumnSelection, names: list[str] | None) -> dict[str, Any]:
    """Returns the selected columns of a structured array, or of one of shape (cases,) or (cases, columns).

    Without `names`, the columns are numbered from 0, as in pandas.
    """
    if fields := array.dtype.names:
        if names:
            raise headers.has_own_names(source)
        return {name: array[fields[index]] for name, index in selection.positions(fields, source).items()}
    if names and len(names) == 1 and array.ndim > 1 and not selection.is_selected_whole(names[0]):
        return dict.fromkeys(selection.positions(names, source), array)
    if array.ndim not in (1, 2):
        raise Error(f"{source}: the array has the shape {array.shape}. Save one with a row for each case.")
    matrix = array if array.ndim == 2 else array[:, None]
    header = headers.of_unnamed(names, matrix.shape[1], selection, source)
    return {name: matrix[:, index] for name, index in selection.positions(header, source).items()}


def _chunks(arrays: dict[str, Any], source: str, selection: ColumnSelection) -> Iterator[RawChunk]:
    first, rows = "", 0
    for name, array in arrays.items():
        if not array.ndim or (len(array) and not array.size):
            raise Error(f"{source}: {quoted(name)} has the shape {array.shape}, and not a row for each case.")
        if not first:
            first, rows = name, len(array)
        if len(array) != rows:
            raise Error(f"{source}: {quoted(name)} has {counted(len(array), 'row')}, but {quoted(first)} has {rows:,}.")
    for start in range(0, rows, selection.chunk_rows()):
        columns = []
        for name, array in arrays.items():
            part = array[start : start + selection.chunk_rows()]
            # Keras gives a binary model's scores as a matrix of one column.
            is_plain = part.shape[1:] == (1,) and selection.is_selected_whole(name)
            columns.append(array_column(part[:, 0] if is_plain else part, f"{source}, {quoted(name)}").alias(name))
        yield RawChunk(pl.DataFrame(columns), numbered_places(source, "row", range(start + 1, rows + 1)))
