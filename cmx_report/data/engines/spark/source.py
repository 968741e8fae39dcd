"""Opens Spark tables under neutral column names, and records where each came from."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import DataType

from cmx_report.config.schema import DatasetConfig
from cmx_report.data.chunks import ColumnSelection, Origin
from cmx_report.data.engines.spark.nested import NESTED_TYPES, PathFollower, PathValues, remedy
from cmx_report.data.nested.follow import NowhereError
from cmx_report.data.nested.paths import splits
from cmx_report.data.sources.databricks_commits import COMMIT_MARKERS, require_committed
from cmx_report.data.sources.locate import is_remote, local_path
from cmx_report.data.sources.managed_tables import output_folders, refuse_managed_tables
from cmx_report.support.addresses import public_location
from cmx_report.support.errors import Error, quoted

_PYTHON_TYPES: dict[str, type] = {
    "boolean": bool, "byte": int, "short": int, "integer": int, "long": int, "float": float, "double": float,
    "decimal": float,
}  # fmt: skip


@dataclass(frozen=True)
class Field:
    """One column of a source, with the name that messages give it."""

    source: str
    name: str
    column: Column
    kind: DataType

    def __str__(self) -> str:
        return f"{self.source}, column {quoted(self.name)}"


class Source:
    """A DataFrame whose columns are looked up by the names in the config."""

    def __init__(self, frame: DataFrame, name: str, prefix: str) -> None:
        """Renames the columns, so that dots, repeats and a join with another source are all harmless."""
        self.name, self.header, self._prefix = public_location(name), frame.columns, prefix
        self.frame = frame.toDF(*(f"{prefix}{index}" for index in range(len(self.header))))
        self._kinds = [field.dataType for field in frame.schema.fields]
        self._paths, self._found = PathFollower(self.frame), dict[str, PathValues]()
        self._header_names = set[str]()

    def has(self, name: str) -> bool:
        try:
            return ColumnSelection((name,)).count_present(self.header) > 0 and bool(self._cells(name))
        except NowhereError:
            return False

    def field(self, name: str) -> Field:
        """Returns the plain values of a column, or those that a path leads to."""
        cells = self._cells(name)
        field = Field(self.name, name, cells.column, cells.kind)
        if isinstance(cells.kind, NESTED_TYPES):
            raise Error(f"{field}: {remedy(cells)}")
        return field

    def require_lengths(self, lengths: Mapping[str, int]) -> None:
        """Refuses the source unless every list of each column or path has exactly its number of elements."""
        for name, length in lengths.items():
            # The elements may also be columns of their own, with names such as `proba[0]`.
            ColumnSelection((f"{name}[0]",), lengths={name: length}).positions(self.header, self.name)
            if ColumnSelection((name,)).count_present(self.header):
                self._paths.require_length(self._cells(name), length, f"{self.name}, column {quoted(name)}")

    def _cells(self, name: str) -> PathValues:
        if name not in self._found:
            selection = ColumnSelection((name,), header_names=self._header_names)
            (root, index), *copies = selection.positions(self.header, self.name).items()
            cells = PathValues(root, sql.col(f"{self._prefix}{index}"), self._kinds[index])
            for _, copy in copies:
                is_same = cells.column.eqNullSafe(sql.col(f"{self._prefix}{copy}"))
                if self._kinds[copy] != cells.kind or not self.frame.where(~is_same).isEmpty():
                    count = len(copies) + 1
                    raise Error(
                        f"{self.name}: {count} columns are named {quoted(root)}, and they differ. Rename all but one."
                    )
            for step in dict(splits(name))[root]:
                cells = self._paths.take(cells, step, f"{self.name}, column {quoted(name)}")
            self._found[name] = cells
        return self._found[name]

    def origin(self, names: Sequence[str]) -> Origin:
        """Returns the provenance. A table has no bytes or row order, so this sums a hash of each row's used values."""
        columns = [self.field(name).column for name in sorted(set(names))]
        # Spark's hash passes over nulls, so which values are null is hashed too.
        hashes = self.frame.select(sql.xxhash64(*columns, *(column.isNull() for column in columns)).alias("hash"))
        # It is summed in three parts, none of which can overflow. A sum of decimals takes twice as long.
        parts = {0: "hash & 4194303", 22: "shiftright(hash, 22) & 4194303", 44: "shiftright(hash, 44)"}
        rows, *sums = hashes.agg(sql.count("*"), *(sql.sum(sql.expr(part)) for part in parts.values())).collect()[0]
        if not rows:
            raise Error(f"{self.name}: there are no rows.")
        total = sum(part << shift for part, shift in zip(sums, parts, strict=True))
        sha256 = hashlib.sha256(f"{rows} {total}".encode()).hexdigest()
        plain = {name: _PYTHON_TYPES.get(self.field(name).kind.typeName(), str) for name in names}
        return Origin(self.name, "table", sha256, rows, column_names=self._header_names, column_types=plain)


class Sources:
    """Opens tables, frames and Parquet files in the Spark session, each only once."""

    def __init__(self, folder: Path, frames: Mapping[str, Any]) -> None:
        for name, frame in frames.items():
            if not isinstance(frame, DataFrame):
                raise Error(f"data[{quoted(name)}]: `engine: spark` takes a Spark DataFrame.")
        self._folder, self._frames, self._opened = folder, frames, dict[object, Source]()
        given = next((frame.sparkSession for frame in frames.values()), None)
        self._session = given or SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()

    def of_dataset(self, name: str, dataset: DatasetConfig) -> Source:
        """Returns a dataset's source. Datasets that draw on one table share one, which shows their overlap."""
        if dataset.path or dataset.glob:
            return self.parquet(dataset.path or dataset.glob or "", is_pattern=not dataset.path)
        key = dataset.table or id(self._frames[name])
        if key not in self._opened:
            frame = self._session.table(dataset.table) if dataset.table else self._frames[name]
            self._opened[key] = Source(
                frame, f"the {'table' if dataset.table else 'frame'} {quoted(dataset.table or name)}", "c"
            )
        return self._opened[key]

    def parquet(self, location: str, is_pattern: bool = False, prefix: str = "c") -> Source:
        """Opens a Parquet file, folder or pattern, with `prefix` starting its columns' neutral names."""
        if (location, prefix) not in self._opened:
            # Hadoop takes a percent sign as it stands.
            decoded = f"file://{local_path(location, is_pattern)}" if location.startswith("file://") else location
            path = decoded if is_pattern else _literal(decoded)
            if not is_remote(location) and not location.startswith(("dbfs:", "file:")):
                path = os.path.join(_literal(str(self._folder.absolute())), os.path.expanduser(path))
            self._check_folders(decoded, is_pattern, list(self._binary_files(path).inputFiles()))
            self._opened[location, prefix] = Source(self._session.read.parquet(path), location, prefix)
        return self._opened[location, prefix]

    def _binary_files(self, pattern: str, **options: str) -> DataFrame:
        # Given a single path, Spark follows a stream's log, and prints a stack trace when it finds nothing.
        reader = self._session.read.format("binaryFile").options(**options)
        return reader.load([pattern, pattern], recursiveFileLookup=True)

    def _check_folders(self, location: str, is_pattern: bool, addresses: list[str]) -> None:
        """Refuses a managed table's files and uncommitted ones. Spark lists the markers, as only it may have access."""
        files = list(map(_path_of, addresses))
        if not files or (not is_pattern and [file.name for file in files] == [PurePosixPath(location).name]):
            return
        first, shown = urlsplit(addresses[0]), public_location(location)

        def within(folders: Sequence[PurePosixPath], patterns: Sequence[str]) -> str:
            paths = ",".join(
                "/".join([*map(_literal, folder.parts[1:]), pattern]) for folder in folders for pattern in patterns
            )
            return f"{first.scheme}://{first.netloc}/{{{paths}}}"

        def probe(folders: Sequence[PurePosixPath], patterns: Sequence[str]) -> bool:
            try:
                self._binary_files(within(folders, patterns)).inputFiles()
            except AnalysisException as error:
                if error.getCondition() == "PATH_NOT_FOUND":
                    return False
                raise
            return True

        refuse_managed_tables(shown, files, probe)
        folders = sorted({file.parent for file in files})
        if probe(outputs := sorted(output_folders(folders)), COMMIT_MARKERS):
            markers = self._commit_markers(within(outputs, COMMIT_MARKERS), shown)
            beside = map(_path_of, self._binary_files(within(folders, ["*"])).inputFiles())
            require_committed(shown, files, [*markers, *beside], markers.__getitem__)

    def _commit_markers(self, pattern: str, location: str) -> dict[PurePosixPath, bytes]:
        """Returns the content of each marker. Before 4.3, Spark hides every file whose name starts with _."""
        found = self._binary_files(pattern, ignoredPathSegmentRegex=r"^\.")
        # An empty file is listed, and gives no row.
        markers = dict.fromkeys(map(_path_of, found.inputFiles()), b"")
        if not markers:
            raise Error(
                f"{location} is in a table with commit markers (_committed_*), which need Spark 4.3 to be checked. "
                "Use the local engine, or on Databricks read it with Spark and pass the DataFrame."
            )
        rows = found.select(sql.input_file_name(), "content").collect()
        return markers | {_path_of(address): bytes(content) for address, content in rows}


def _path_of(address: str) -> PurePosixPath:
    return PurePosixPath(unquote(urlsplit(address).path))


def _literal(path: str) -> str:
    """Escapes the characters of Hadoop's glob patterns in a path."""
    return re.sub(r"([\\*?\[\]{},])", r"\\\1", path)
