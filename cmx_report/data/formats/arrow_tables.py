"""Reads tables through PyArrow, where Polars cannot: repeated names, 256-bit decimals and some extension types.

PyArrow is no dependency, but it is usually there wherever such files are written.
"""

from typing import IO, Any

import polars as pl

from cmx_report.data.chunks import ColumnSelection
from cmx_report.data.stored_types import from_extension


def from_pyarrow(table: Any, source: str, selection: ColumnSelection) -> pl.DataFrame:
    positions = selection.positions(table.column_names, source)
    return pl.DataFrame(
        [_column(table.column(index), table.field(index).metadata or {}, name) for name, index in positions.items()]
    )


def _column(values: Any, metadata: dict[bytes, bytes], name: str) -> pl.Series:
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


def read_with_pyarrow(stream: IO[bytes], source: str, selection: ColumnSelection) -> pl.DataFrame | None:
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
        return from_pyarrow(table, source, selection)
    except (pyarrow.ArrowException, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
