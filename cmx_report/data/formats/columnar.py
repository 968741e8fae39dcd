"""Reads typed tables: Parquet and Arrow files, and the data frames that the Python API takes."""

from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any

import numpy as np
import polars as pl

from cmx_report.config.schema import ReaderOptions
from cmx_report.data.chunks import REPEAT_MARK, ColumnSelection, RawChunk, cell_text, numbered_places
from cmx_report.data.formats.arrays import ArrayReader, array_column, is_pandas
from cmx_report.data.formats.arrow_types import any_time_zone, from_extension, with_known_zones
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
    if is_pandas(frame) and hasattr(frame, "columns"):
        return _from_pandas(frame, source, selection).lazy()
    if type(frame).__module__.startswith("pyarrow") and hasattr(frame, "column_names"):
        return _from_pyarrow(frame, source, selection).lazy()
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
            frame = None if has_rows else _read_with_pyarrow(stream, source, selection)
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


def _from_mapping(arrays: Mapping[Any, Any], source: str, selection: ColumnSelection) -> pl.DataFrame:
    keys, reader = list(arrays), ArrayReader()
    columns = []
    for name, index in selection.positions(list(map(str, keys)), source).items():
        values, what = arrays[keys[index]], f"{source}, column {quoted(name)}"
        is_plain = selection.is_selected_whole(name.partition(REPEAT_MARK)[0])
        columns.append((reader.column(values, what) if is_plain else reader.nested(values, what)).alias(name))
    return pl.DataFrame(columns)


def _from_pyarrow(table: Any, source: str, selection: ColumnSelection) -> pl.DataFrame:
    positions = selection.positions(table.column_names, source)
    return pl.DataFrame(
        [
            _pyarrow_column(table.column(index), table.field(index).metadata or {}, name)
            for name, index in positions.items()
        ]
    )


def _pyarrow_column(values: Any, metadata: dict[bytes, bytes], name: str) -> pl.Series:
    import pyarrow

    values = values.combine_chunks() if isinstance(values, pyarrow.ChunkedArray) else values
    # An extension that nothing has registered is named only in its field's metadata.
    extension = metadata.get(b"ARROW:extension:name", b"").decode()
    settings = metadata.get(b"ARROW:extension:metadata")
    if isinstance(values.type, pyarrow.BaseExtensionType):
        extension, settings = values.type.extension_name, getattr(values.type, "__arrow_ext_serialize__", bytes)()
        values = values.storage
    if pyarrow.types.is_decimal256(values.type):
        written = pl.Series(name, values.cast(pyarrow.string()))
        return written.str.replace(r"^0E-\d+$", "0").str.replace(r"^(-?\d+)(?:\.0*|(\.\d*?)0*)$", "${1}${2}")
    return from_extension(pl.Series(name, values), extension, settings)


def _read_with_pyarrow(stream: IO[bytes], source: str, selection: ColumnSelection) -> pl.DataFrame | None:
    """Reads what Polars cannot: repeated names, 256-bit decimals and some extension types. The file is read whole.

    Returns None if PyArrow fails too, or is not installed. It is no dependency, but is usually there with such files.
    """
    try:
        import pyarrow.ipc
        import pyarrow.parquet
    except ImportError:
        return None
    stream.seek(0)
    content = stream.read()
    try:
        if content.startswith(b"PAR1"):
            file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
            names = file.schema_arrow.names
            used = {names[index] for index in selection.positions(names, source).values()}
            table = file.read(sorted(used) if len(set(names)) == len(names) else None)
        else:
            opened = pyarrow.ipc.open_file if content.startswith(b"ARROW1") else pyarrow.ipc.open_stream
            table = opened(content).read_all()
        return _from_pyarrow(table, source, selection)
    except (pyarrow.ArrowException, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
