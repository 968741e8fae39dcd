"""Reads NumPy's .npy and .npz files, and the arrays, lists and series that the Python API takes.

A saved array of Python objects is a pickle, and is never loaded.
"""

import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from typing import IO, Any

import numpy as np
import polars as pl

from cmx_report.config.schema import ReaderOptions
from cmx_report.data.chunks import ColumnSelection, RawChunk, cell_text, numbered_places
from cmx_report.data.formats import headers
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


class ArrayReader:
    """This converts arrays, lists and series to typed columns, and refuses any whose length or pandas index differs.

    Each method takes `what`, which names the values in a message.
    """

    def __init__(self) -> None:
        self._first_length: tuple[str, int] | None = None
        self._first_index: tuple[str, Any] | None = None

    def column(self, values: Any, what: str) -> pl.Series:
        """Reads values of shape (cases,) or (cases, 1)."""
        columns = self.columns(values, what)
        if len(columns) != 1:
            raise Error(f"{what}: this has {len(columns):,} columns. Give one value for each case.")
        return columns[0]

    def nested(self, values: Any, what: str) -> pl.Series:
        """Reads a column that a nested path selects from. Values of shape (cases, n) give each case a list of n."""
        if isinstance(values, pl.Series):
            column = values
        elif len(getattr(values, "shape", ())) == 2:
            return pl.select(pl.concat_list(self.columns(values, what))).to_series()
        elif isinstance(values, Iterable) and not isinstance(values, str | Mapping):
            column = pl.Series([cell_text(cell) for cell in values], dtype=pl.String)
        else:
            return self.column(values, what)
        self._check_cases(values, len(column), what)
        return column

    def columns(self, values: Any, what: str) -> list[pl.Series]:
        """Reads values of shape (cases,) or (cases, columns). Only a data frame's columns get names."""
        columns = _columns(values, what)
        self._check_cases(values, len(columns[0]) if columns else 0, what)
        return columns

    def _check_cases(self, values: Any, rows: int, what: str) -> None:
        if not rows:
            raise Error(f"{what}: there are no values. Give one for each case.")
        first, wanted = self._first_length = self._first_length or (what, rows)
        if rows != wanted:
            raise Error(f"{what}: this has {rows:,} rows, but {first} has {wanted:,}. Give one row for each case.")
        if is_pandas(values) and hasattr(values, "index"):
            first, index = self._first_index = self._first_index or (what, values.index)
            if not (index.equals(values.index) or index.tolist() == values.index.tolist()):
                raise Error(
                    f"{what}: its index differs from that of {first}, so the rows may be other cases. "
                    "Align them with `.reindex`, or pass `.to_numpy()` to pair them by position."
                )


def _columns(values: Any, what: str) -> list[pl.Series]:
    if is_pandas(values) and hasattr(values, "columns"):
        return [_columns(column, what)[0].alias(str(name)) for name, column in values.items()]
    if isinstance(values, pl.LazyFrame):
        raise Error(f"{what}: a LazyFrame's rows have no fixed order. Collect it first.")
    if isinstance(values, pl.DataFrame) or hasattr(values, "column_names"):
        return [_plain(column, what) for column in pl.DataFrame(values)]
    if isinstance(values, pl.Series) and not values.dtype.is_nested():
        return [_plain(values, what).alias("")]
    array = _as_array(values.to_list() if isinstance(values, pl.Series) else values, what)
    return [_from_numpy(column, what) for column in ([array] if array.ndim == 1 else array.T)]


def _plain(column: pl.Series, what: str) -> pl.Series:
    if column.dtype == pl.Object:
        return _from_objects(column.to_list(), what).alias(column.name)
    if isinstance(column.dtype, pl.Categorical | pl.Enum):
        return column.cast(pl.String)
    return column.cast(pl.Float64) if column.dtype.is_decimal() else column


def _as_array(values: Any, what: str) -> Any:
    """Returns an array of shape (cases,) or (cases, columns), in which masked and missing values are preserved."""
    if is_pandas(values) and not isinstance(getattr(values, "dtype", None), np.dtype):
        plain = getattr(getattr(values, "dtype", None), "numpy_dtype", np.dtype(object))
        # Left to pandas, whole numbers beside a missing value would become floats.
        values = values.to_numpy(plain, na_value=np.nan) if plain.kind == "f" else values.astype(object)
    try:
        array = values if isinstance(values, np.ma.MaskedArray) else np.asarray(values)
        if isinstance(values, list | tuple) and array.dtype.kind in "US":
            # Beside text, NumPy would write a NaN as a word.
            array = np.array(values, object)
    except (TypeError, ValueError, RuntimeError) as error:
        raise Error(f"{what}: this cannot be read as an array ({str(error).partition('. ')[0]}).") from None
    if array.ndim == 0:
        kind = type(values).__name__
        raise Error(f"{what}: a {kind} is not an array, a list or a series. Give one value for each case.")
    if array.ndim > 2:
        raise Error(f"{what}: this has {array.ndim} dimensions. Give one row for each case.")
    return array


def _from_numpy(array: Any, what: str) -> pl.Series:
    if isinstance(array, np.ma.MaskedArray):
        is_masked = np.ma.getmaskarray(array).ravel()
        return _from_numpy(np.asarray(array.data).ravel(), what).set(pl.Series(is_masked), None)
    kind = array.dtype.kind
    if kind == "f":
        return pl.Series(array.astype(np.float32 if array.itemsize <= 4 else np.float64, copy=False))
    if kind in "biu":
        return pl.Series(array.astype(array.dtype.newbyteorder("="), copy=False))
    if kind == "M":
        return pl.Series(array.astype("datetime64[us]"))
    if kind in "OUST":
        return _from_objects(array.tolist(), what)
    raise Error(f"{what}: this holds {array.dtype}. Give numbers, text or dates.")


def _from_objects(objects: list[Any], what: str) -> pl.Series:
    """Returns booleans, integers or floats if every value is of that kind, and otherwise text."""
    cells: list[Any] = [cell if type(cell) is str else _plain_value(cell, what) for cell in objects]
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {bool}:
        return pl.Series(cells, dtype=pl.Boolean)
    if kinds == {int} and all(-(2**63) <= cell < 2**63 for cell in cells if cell is not None):
        return pl.Series(cells, dtype=pl.Int64)
    if float in kinds and kinds <= {int, float}:
        return pl.Series(cells, dtype=pl.Float64, strict=False)
    return pl.Series(list(map(cell_text, cells)), dtype=pl.String)


def _plain_value(cell: Any, what: str) -> Any:
    if type(cell).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return None
    if isinstance(cell, np.ndarray | list | tuple | dict | set):
        raise Error(f"{what}: each row holds a {type(cell).__name__}. Give plain values, or one matrix by `np.stack`.")
    if isinstance(cell, np.datetime64):
        cell = cell.astype("datetime64[us]")
    if isinstance(cell, np.generic):
        cell = cell.item()
    elif isinstance(cell, Decimal):
        cell = float(cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return None if isinstance(cell, float) and cell != cell else cell


def array_column(array: Any, what: str) -> pl.Series:
    """Converts an array of shape (rows, ...) to one column. With further dimensions, each cell is a list."""
    flat = _from_numpy(array.reshape(-1), what)
    return flat.reshape(array.shape) if array.ndim > 1 else flat


def column_names(table: Any) -> list[str]:
    """Returns the keys of a mapping, or the names of a frame's columns. Anything else has none."""
    if isinstance(table, pl.LazyFrame):
        return table.collect_schema().names()
    names = table if isinstance(table, Mapping) else getattr(table, "column_names", getattr(table, "columns", ()))
    return list(map(str, names))


def is_pandas(value: Any) -> bool:
    return any(kind.__module__.partition(".")[0] == "pandas" for kind in type(value).__mro__)
