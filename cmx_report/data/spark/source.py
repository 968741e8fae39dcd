"""A Spark table under neutral column names, with what can be said of where it came from."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import DataType

from cmx_report.config.schema import Dataset
from cmx_report.data.locate import is_remote
from cmx_report.data.piece import Origin, Wanted
from cmx_report.errors import Error, quoted, without_credentials


@dataclass(frozen=True)
class Field:
    source: str
    name: str
    column: Column
    kind: DataType

    def __str__(self) -> str:
        return f"{self.source}, column {quoted(self.name)}"


class Source:
    def __init__(self, frame: DataFrame, name: str, prefix: str) -> None:
        """Columns are renamed, so that dots, repeats and a join with another source are all harmless."""
        self.name, self.header, self._prefix = without_credentials(name), frame.columns, prefix
        self.frame = frame.toDF(*(f"{prefix}{index}" for index in range(len(self.header))))
        self._kinds = [each.dataType for each in frame.schema.fields]

    def has(self, name: str) -> bool:
        return Wanted((name,)).score(self.header) > 0

    def field(self, name: str) -> Field:
        index = Wanted((name,)).positions(self.header, self.name)[name]
        return Field(self.name, name, sql.col(f"{self._prefix}{index}"), self._kinds[index])

    def origin(self, names: Sequence[str]) -> Origin:
        """A table has no bytes or row order, so its fingerprint is a sum of hashes of its rows' used values."""
        columns = [self.field(name).column for name in sorted(set(names))]
        # Spark's hash passes over nulls, so which values are null is hashed too.
        of_row = sql.xxhash64(*columns, *(each.isNull() for each in columns)).cast("decimal(28, 0)")
        rows, total = self.frame.agg(sql.count("*"), sql.sum(of_row)).collect()[0]
        if not rows:
            raise Error(f"{self.name}: there are no rows.")
        return Origin(self.name, "table", hashlib.sha256(f"{rows} {total}".encode()).hexdigest(), rows)


class Sources:
    def __init__(self, folder: Path, frames: Mapping[str, Any]) -> None:
        for name, frame in frames.items():
            if not isinstance(frame, DataFrame):
                raise Error(f"data[{quoted(name)}]: `engine: spark` takes a Spark DataFrame.")
        self._folder, self._frames, self._opened = folder, frames, dict[object, Source]()
        given = next((frame.sparkSession for frame in frames.values()), None)
        self._session = given or SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()

    def of_dataset(self, name: str, dataset: Dataset) -> Source:
        """Datasets that draw on one table share one Source, which is how their overlap is seen."""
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
        def literal(path: str) -> str:
            return re.sub(r"([\\*?\[\]{}])", r"\\\1", path)

        if (location, prefix) not in self._opened:
            path = location if is_pattern else literal(location)
            if not is_remote(location) and not location.startswith(("dbfs:", "file:")):
                path = os.path.join(literal(str(self._folder.absolute())), os.path.expanduser(path))
            self._opened[location, prefix] = Source(self._session.read.parquet(path), location, prefix)
        return self._opened[location, prefix]
