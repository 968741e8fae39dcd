"""Reads typed tables: Parquet and Arrow files, and the data frames that the Python API takes."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from typing import IO, Any

import numpy as np
import polars as pl

from cmx_report.config.schema import ReaderOptions
from cmx_report.data.chunks import REPEAT_MARK, ColumnSelection, RawChunk, cell_text, numbered_places
from cmx_report.data.formats.arrow_tables import from_pyarrow, read_with_pyarrow
from cmx_report.data.stored_types import any_time_zone, with_known_zones
from cmx_report.support.errors import Error, quoted

_UNREADABLE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def read_parquet(
    stream: IO[bytes], source: str, selection: ColumnSelection, options: ReaderOptions
) -> Iterator[RawChunk]:
    return _file_chunks(lambda: pl.scan_parquet(stream), stream, source, selection, "Parquet")


def read_arrow(
    stream: IO[bytes], source: str, selection: ColumnSelection, options: ReaderOptions
) -> Iterator[RawChunk]:
    """Reads Arrow IPC, in either its file or its stream layout."""
    is_file = stream.read(6) == b"ARROW1"
    stream.seek(0)

    def scan() -> pl.LazyFrame:
        return pl.scan_ipc(stream) if is_file else pl.read_ipc_stream(stream.read()).lazy()

    return _file_chunks(scan, stream, source, selection, "Arrow")


def read_frame(frame: Any, source: str, selection: ColumnSelection) -> Iterator[RawChunk]:
    """Reads a pandas, Polars or Arrow table, or a mapping of arrays, that is already in memory."""
    if isinstance(frame, pl.LazyFrame):
        # Collected once, since a query need not give its rows in the same order twice.
        names = frame.collect_schema().names()
        frame = frame.select(pl.nth(sorted(set(selection.positions(names, source).values())))).collect()
    return _table_chunks(lambda: _from_frame(frame, source, selection), source, selection)


def _from_frame(frame: Any, source: str, selection: ColumnSelection) -> pl.LazyFrame:
    """Converts only the selected columns of a table, so that the types of the others do not matter."""
    if _is_pandas(frame) and hasattr(frame, "columns"):
        return _from_pandas(frame, source, selection).lazy()
    if type(frame).__module__.startswith("pyarrow") and hasattr(frame, "column_names"):
        return from_pyarrow(frame, source, selection).lazy()
    if isinstance(frame, Mapping):
        return _from_mapping(frame, source, selection).lazy()
    if hasattr(frame, "__arrow_c_stream__"):
        return _selected(pl.DataFrame(frame).lazy(), source, selection)
    raise Error(f"{source}: a {type(frame).__name__} is not a pandas, Polars or Arrow table, or a mapping of arrays.")


def _selected(table: pl.LazyFrame, source: str, selection: ColumnSelection) -> pl.LazyFrame:
    positions = selection.positions(table.collect_schema().names(), source)
    return table.select(pl.nth(index).alias(name) for name, index in positions.items())


def _table_chunks(scan: Callable[[], pl.LazyFrame], source: str, selection: ColumnSelection) -> Iterator[RawChunk]:
    try:
        yield from _scan_chunks(scan, source, selection)
    except _UNREADABLE as error:
        raise Error(f"{source}: cannot be read as a table ({str(error).splitlines()[0]}).") from None


def _file_chunks(
    scan: Callable[[], pl.LazyFrame], stream: IO[bytes], source: str, selection: ColumnSelection, kind: str
) -> Iterator[RawChunk]:
    has_rows = False
    try:
        for chunk in _scan_chunks(lambda: _selected(scan(), source, selection), source, selection):
            has_rows = True
            yield chunk
    except _UNREADABLE as error:
        with any_time_zone():
            frame = None if has_rows else read_with_pyarrow(stream, source, selection)
        if frame is None:
            cause = str(error).splitlines()[0]
            is_unsupported = any(words in cause for words in ("support", "precision", "more than one occurrence"))
            hint = "With pyarrow installed, more kinds of column can be read." if is_unsupported else "Is it whole?"
            raise Error(f"{source}: cannot be read as {kind} ({cause}). {hint}") from None
        yield from _table_chunks(frame.lazy, source, selection)


def _scan_chunks(scan: Callable[[], pl.LazyFrame], source: str, selection: ColumnSelection) -> Iterator[RawChunk]:
    with any_time_zone():
        table = scan()
        rows = table.select(pl.len()).collect().item()
    for start in range(0, rows, selection.chunk_rows()):
        with any_time_zone():
            frame = with_known_zones(table.slice(start, selection.chunk_rows()).collect())
        yield RawChunk(frame, numbered_places(source, "row", range(start + 1, start + 1 + frame.height)))


def _from_pandas(frame: Any, source: str, selection: ColumnSelection) -> pl.DataFrame:
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(level=levels) if levels else frame
    columns = []
    for name, index in selection.positions([str(name) for name in frame.columns], source).items():
        column = frame.iloc[:, index]
        plain = getattr(column.dtype, "numpy_dtype", column.dtype)
        if isinstance(plain, np.dtype) and plain.kind == "f":
            columns.append(pl.Series(name, column.to_numpy(plain, na_value=np.nan)))
        elif isinstance(column.dtype, np.dtype) and plain.kind in "iub":
            columns.append(pl.Series(name, column.to_numpy()))
        elif (lists := _typed_lists(column)) is not None:
            columns.append(lists.alias(name))
        else:
            cells = [None if absent else cell_text(value) for value, absent in zip(column, column.isna(), strict=True)]
            columns.append(pl.Series(name, cells, pl.String))
    return pl.DataFrame(columns)


def _typed_lists(column: Any) -> pl.Series | None:
    """Returns a pandas column of nested Arrow values or of NumPy vectors in its own type, and any other as None."""
    if getattr(getattr(column.dtype, "pyarrow_dtype", None), "num_fields", 0):
        return pl.Series(column.array.__arrow_array__())
    present = column.dropna().tolist() if column.dtype == object else []
    if not present or not all(isinstance(cell, np.ndarray) and cell.dtype.kind in "fiub" for cell in present):
        return None
    if len({(cell.shape, cell.dtype) for cell in present}) > 1 or not present[0].size or not present[0].ndim:
        return None
    is_present = column.notna().to_numpy()
    rows = pl.Series(np.cumsum(is_present) - 1).set(pl.Series(~is_present), None)
    return array_column(np.stack(present), "").gather(rows)


def array_column(array: Any, what: str) -> pl.Series:
    """Converts an array of shape (rows, ...) to one column. With further dimensions, each cell is a list."""
    flat = _from_numpy(array.reshape(-1), what)
    return flat.reshape(array.shape) if array.ndim > 1 else flat


def _is_pandas(value: Any) -> bool:
    return any(kind.__module__.partition(".")[0] == "pandas" for kind in type(value).__mro__)


def _from_mapping(arrays: Mapping[Any, Any], source: str, selection: ColumnSelection) -> pl.DataFrame:
    keys, reader = list(arrays), ArrayReader()
    columns = []
    for name, index in selection.positions(list(map(str, keys)), source).items():
        values, what = arrays[keys[index]], f"{source}, column {quoted(name)}"
        is_plain = selection.is_selected_whole(name.partition(REPEAT_MARK)[0])
        columns.append((reader.column(values, what) if is_plain else reader.nested(values, what)).alias(name))
    return pl.DataFrame(columns)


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
        if _is_pandas(values) and hasattr(values, "index"):
            first, index = self._first_index = self._first_index or (what, values.index)
            if not (index.equals(values.index) or index.tolist() == values.index.tolist()):
                raise Error(
                    f"{what}: its index differs from that of {first}, so the rows may be other cases. "
                    "Align them with `.reindex`, or pass `.to_numpy()` to pair them by position."
                )


def _columns(values: Any, what: str) -> list[pl.Series]:
    if _is_pandas(values) and hasattr(values, "columns"):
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
    if _is_pandas(values) and not isinstance(getattr(values, "dtype", None), np.dtype):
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
