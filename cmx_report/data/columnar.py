"""Typed tables: Parquet, Arrow, and the frames that the Python API takes."""

from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np
import polars as pl

from cmx_report.data.piece import Piece, Wanted, cell_text, numbered
from cmx_report.errors import Error

_UNREADABLE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def read_parquet(stream: IO[bytes], source: str, wanted: Wanted) -> Iterator[Piece]:
    return _guarded(lambda: pl.scan_parquet(stream), source, wanted, "Parquet")


def read_arrow(stream: IO[bytes], source: str, wanted: Wanted) -> Iterator[Piece]:
    is_file = stream.read(6) == b"ARROW1"
    stream.seek(0)
    return _guarded(
        lambda: pl.scan_ipc(stream) if is_file else pl.read_ipc_stream(stream.read()).lazy(), source, wanted, "Arrow"
    )


def read_frame(frame: Any, source: str, wanted: Wanted) -> Iterator[Piece]:
    if isinstance(frame, pl.LazyFrame):
        # Collected once, since a query need not give its rows in the same order twice.
        names = frame.collect_schema().names()
        frame = frame.select(pl.nth(sorted(set(wanted.positions(names, source).values())))).collect()
    elif type(frame).__module__.startswith("pandas") and hasattr(frame, "columns"):
        frame = _from_pandas(frame, source, wanted)
    elif not hasattr(frame, "__arrow_c_stream__"):
        raise Error(f"{source}: a {type(frame).__name__} is not a pandas, Polars or Arrow table.")
    return _guarded(lambda: pl.DataFrame(frame).lazy(), source, wanted, "a table")


def _guarded(scan: Callable[[], pl.LazyFrame], source: str, wanted: Wanted, kind: str) -> Iterator[Piece]:
    try:
        table = scan()
        positions = wanted.positions(table.collect_schema().names(), source)
        rows = table.select(pl.len()).collect().item()
        table = table.select(pl.nth(index).alias(name) for name, index in positions.items())
        for start in range(0, rows, wanted.piece_rows()):
            frame = table.slice(start, wanted.piece_rows()).collect()
            yield Piece(frame, numbered(source, "row", range(start + 1, start + 1 + frame.height)))
    except _UNREADABLE as error:
        raise Error(f"{source}: cannot be read as {kind} ({str(error).splitlines()[0]}). Is it whole?") from None


def _from_pandas(frame: Any, source: str, wanted: Wanted) -> pl.DataFrame:
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(level=levels) if levels else frame
    columns = []
    for name, index in wanted.positions([str(name) for name in frame.columns], source).items():
        column = frame.iloc[:, index]
        plain = getattr(column.dtype, "numpy_dtype", column.dtype)
        if isinstance(plain, np.dtype) and plain.kind == "f":
            columns.append(pl.Series(name, column.to_numpy(plain, na_value=np.nan)))
        elif isinstance(column.dtype, np.dtype) and plain.kind in "iub":
            columns.append(pl.Series(name, column.to_numpy()))
        else:
            cells = [None if absent else cell_text(value) for value, absent in zip(column, column.isna(), strict=True)]
            columns.append(pl.Series(name, cells, pl.String))
    return pl.DataFrame(columns)
