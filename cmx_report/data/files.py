"""Opens a file, hashes it, and hands it to the reader for its format."""

import gzip
import hashlib
import io
import os
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO, Any

import polars as pl

from cmx_report.config.schema import ReaderOptions
from cmx_report.data.columnar import read_arrow, read_parquet
from cmx_report.data.delimited import read_delimited
from cmx_report.data.locate import File
from cmx_report.data.piece import Origin, Piece, Wanted
from cmx_report.data.records import read_json, read_json_lines
from cmx_report.data.workbook import read_workbook
from cmx_report.errors import Error

_FORMATS = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), "parquet"),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), "arrow"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "xlsx"),
    ".json": "json",
}


def read_file(file: File, origin: Origin, wanted: Wanted, options: ReaderOptions) -> Iterator[Piece]:
    folded = {key.casefold(): value for key, value in file.partition.items()}
    from_path = {name: folded[name.casefold()] for name in wanted.required if name.casefold() in folded}
    if not wanted.required:
        from_path = file.partition
    inner = Wanted(tuple(name for name in wanted.required if name not in from_path), (*wanted.optional, *from_path))
    try:
        with file.open() as opened:
            stream: Any = opened if opened.seekable() else io.BytesIO(opened.read())
            before = _stamp(stream)
            origin.sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
            stream.seek(0)
            for piece in _parse(stream, file.name, inner, options):
                absent = {name: value for name, value in from_path.items() if name not in piece.frame.columns}
                added = (pl.lit(value, pl.String).alias(name) for name, value in absent.items())
                yield Piece(piece.frame.with_columns(added), piece.place)
            if _stamp(stream) != before:
                raise Error(f"{file.name}: the file changed while it was being read. Run again once it is written.")
    except UnicodeError:
        raise Error(
            f"{file.name}: the text is not {options.encoding or 'UTF-8'}. Set `encoding` (for init, --encoding): "
            "cp1252 is usual from Excel on Windows, and utf-16 for its Unicode text."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise Error(f"{file.name}: cannot be read ({getattr(error, 'strerror', None) or error}).") from None


def _stamp(stream: IO[bytes]) -> tuple[int, int] | None:
    if isinstance(stream, io.BytesIO):
        return None
    status = os.fstat(stream.fileno())
    return status.st_size, status.st_mtime_ns


def _parse(stream: Any, name: str, wanted: Wanted, options: ReaderOptions) -> Iterator[Piece]:
    plain = (name.partition("?")[0] if "://" in name else name).lower()
    kind = options.format or _FORMATS.get(PurePosixPath(plain.removesuffix(".gz")).suffix, "csv")
    if kind == "xlsx":
        yield from read_workbook(stream, name, wanted, options)
    elif kind in ("parquet", "arrow"):
        yield from (read_parquet if kind == "parquet" else read_arrow)(stream, name, wanted)
    else:
        encoding = "utf-8-sig" if options.encoding in (None, "utf-8") else options.encoding
        text = io.TextIOWrapper(gzip.GzipFile(fileobj=stream) if plain.endswith(".gz") else stream, encoding)
        if kind == "csv":
            yield from read_delimited(text, name, wanted, options)
        else:
            yield from (read_json if kind == "json" else read_json_lines)(text, name, wanted)
        # The wrapper would close the stream under its owner.
        text.detach()
