"""Opens a file, hashes it, and hands it to the reader for its format."""

import gzip
import hashlib
import io
import os
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import IO, Any

import polars as pl

from cmx_report.config.schema import ReaderOptions
from cmx_report.data.chunks import ColumnSelection, Origin, RawChunk
from cmx_report.data.formats import FORMATS, format_for_ending, headers, signatures
from cmx_report.data.formats.json_files import AbsentFieldError
from cmx_report.data.nested.follow import selected_columns
from cmx_report.data.sources.locate import File
from cmx_report.support.errors import Error


class Parts:
    """This reads the files that make one table.

    Spark leaves a null out of a JSON record, so a whole part may lack a field. It is then looked for in the others.
    """

    def __init__(self, files: list[File], selection: ColumnSelection, options: ReaderOptions) -> None:
        self._selection, self._options = selection, options
        self._unsearched = (
            chunk.frame.columns
            for file in files
            for chunk in _read_file(file, Origin(file.name), ColumnSelection(), options)
        )

    def read(self, file: File, origin: Origin) -> Iterator[RawChunk]:
        """Yields one file's chunks, with the partition columns of its path, and records its hash in `origin`."""
        try:
            yield from _read_file(file, origin, self._selection, self._options)
        except AbsentFieldError as error:
            self._search_for(ColumnSelection(error.absent))
            yield from _read_file(file, origin, self._selection, self._options)

    def _search_for(self, wanted: ColumnSelection) -> None:
        """Notes the fields of further chunks, until the wanted ones are among them or no chunk is left."""
        fields = dict.fromkeys(self._selection.omissible)
        while wanted.absent(list(fields)) and (more := next(self._unsearched, None)) is not None:
            fields |= dict.fromkeys(more)
        self._selection = replace(self._selection, omissible=tuple(fields))


def _read_file(file: File, origin: Origin, selection: ColumnSelection, options: ReaderOptions) -> Iterator[RawChunk]:
    folded = {key.casefold(): value for key, value in file.partition.items()}
    from_path = {name: folded[name.casefold()] for name in selection.required if name.casefold() in folded}
    if not selection.required:
        from_path = file.partition
    inner = replace(
        selection.noting_names_in(origin),
        required=tuple(name for name in selection.required if name not in from_path),
        optional=(*selection.optional, *from_path),
    )
    try:
        with file.open() as opened:
            stream: Any = opened if opened.seekable() else io.BytesIO(opened.read())
            before = _size_and_mtime(stream)
            origin.sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
            stream.seek(0)
            for chunk in selected_columns(_parse(stream, origin, inner, options), inner):
                absent = {name: value for name, value in from_path.items() if name not in chunk.frame.columns}
                added = (pl.lit(value, pl.String).alias(name) for name, value in absent.items())
                yield RawChunk(chunk.frame.with_columns(added), chunk.place)
            if _size_and_mtime(stream) != before:
                raise Error(f"{file.name}: the file changed while it was being read. Run again once it is written.")
    except UnicodeError:
        raise Error(
            f"{file.name}: the text is not {options.encoding or 'UTF-8'}. Set `encoding` (for init, --encoding): "
            "cp1252 is usual from Excel on Windows, and utf-16 for its Unicode text."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise Error(f"{file.name}: cannot be read ({getattr(error, 'strerror', None) or error}).") from None


def _size_and_mtime(stream: IO[bytes]) -> tuple[int, int] | None:
    if isinstance(stream, io.BytesIO):
        return None
    status = os.fstat(stream.fileno())
    return status.st_size, status.st_mtime_ns


def _parse(stream: Any, origin: Origin, selection: ColumnSelection, options: ReaderOptions) -> Iterator[RawChunk]:
    name = origin.name
    path = (name.partition("?")[0] if "://" in name else name).lower()
    ending = PurePosixPath(path.removesuffix(".gz")).suffix
    if signatures.peek(stream, 2) == signatures.GZIP:
        stream = gzip.GzipFile(fileobj=stream)
    # Spark and Hadoop write such a part for a task that had no rows. Any other empty file may be a feed that failed.
    if PurePosixPath(path).name.startswith("part-") and not signatures.peek(stream, 1):
        return
    shown = signatures.binary_format(stream, name, "" if options.format else ending)
    if shown and options.format not in (None, shown):
        raise Error(
            f"{name}: `format` is {options.format}, but this looks like a binary {shown} file. Remove `format`."
        )
    stated = options.format or shown
    file_format = FORMATS[stated] if stated else format_for_ending(ending)
    origin.has_types = file_format.has_types
    if options.column_names and not file_format.may_lack_names:
        raise headers.has_own_names(name)
    if not file_format.is_text:
        unpacked = io.BytesIO(stream.read()) if isinstance(stream, gzip.GzipFile) else stream
        yield from file_format.read(unpacked, name, selection, options)
        return
    if not (options.encoding or "").lower().replace("_", "-").startswith(("utf-16", "utf-32")):
        signatures.require_text(stream, name)
    text = io.TextIOWrapper(stream, "utf-8-sig" if options.encoding in (None, "utf-8") else options.encoding)
    yield from file_format.read(text, name, selection, options)
    # The wrapper would close the stream under its owner.
    text.detach()
