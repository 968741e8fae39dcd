"""Reads a dataset's chunks from its files, frame or query, and records what was read."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cmx_report.config.schema import DatasetConfig, ReaderOptions
from cmx_report.data.chunks import ColumnSelection, Origin, RawChunk, hash_chunks
from cmx_report.data.formats.columnar import read_frame
from cmx_report.data.nested.follow import selected_columns
from cmx_report.data.sources.deadline import DEFAULT_TIMEOUT
from cmx_report.data.sources.files import Parts
from cmx_report.data.sources.locate import File, find_files
from cmx_report.data.sources.mlflow_search import RunSearch, no_server
from cmx_report.data.sources.sql import read_query
from cmx_report.support.addresses import public_location
from cmx_report.support.errors import quoted
from cmx_report.support.methods import METHODS

# Takes what is being done, and the share of it that is finished if that is known.
Progress = Callable[[str, float | None], None]


@dataclass(frozen=True)
class Inputs:
    """This holds what a run reads besides its config: the base folder, given frames, and how to find files and runs."""

    folder: Path
    frames: Mapping[str, Any] = field(default_factory=dict)
    progress: Progress = lambda step, done: None
    find: Callable[[str, bool, Path], list[File]] = find_files
    search_runs: RunSearch = no_server
    # An earlier version of the methods is asked for only to check a report that it made.
    methods: int = METHODS
    # The seconds that a database may take to accept a connection.
    timeout: float = DEFAULT_TIMEOUT
    # Keeps what names each row, though the config has no `case_list`.
    lists_cases: bool = False

    def of_dataset(
        self, name: str, dataset: DatasetConfig, selection: ColumnSelection, origins: list[Origin]
    ) -> Iterator[RawChunk]:
        """Yields a dataset's chunks. It appends to `origins` as it goes, so the last is the latest chunk's."""
        if dataset.path or dataset.glob:
            yield from self.of_files(dataset.path or dataset.glob or "", not dataset.path, dataset, selection, origins)
            return
        if name in self.frames:
            origin = Origin(f"the frame {quoted(name)}", "frame", has_types=True)
            chunks = read_frame(self.frames[name], origin.name, selection.noting_names_in(origin))
        else:
            assert dataset.sql and dataset.connection
            origin = Origin(f"the query of {quoted(name)}", "query")
            connection = dataset.connection.get_secret_value()
            chunks = read_query(
                dataset.sql, connection, self.folder, origin, selection.noting_names_in(origin), self.timeout
            )
        origins.append(origin)
        for chunk in hash_chunks(selected_columns(chunks, selection), origin):
            origin.add(chunk)
            self.progress(f"Reading {name}: {origin.rows:,} rows", None)
            yield chunk

    def of_files(
        self, location: str, is_pattern: bool, options: ReaderOptions, selection: ColumnSelection, origins: list[Origin]
    ) -> Iterator[RawChunk]:
        """Yields the chunks of every file at a path or a pattern, and appends an `Origin` for each file."""
        yield from self.of_found(self.find(location, is_pattern, self.folder), location, options, selection, origins)

    def of_found(
        self,
        files: list[File],
        location: str,
        options: ReaderOptions,
        selection: ColumnSelection,
        origins: list[Origin],
    ) -> Iterator[RawChunk]:
        """Yields the chunks of the files that were found at `location`, and appends an `Origin` for each file."""
        rows, parts = 0, Parts(files, replace(selection, reads_merges=self.methods >= 4), options)
        for index, file in enumerate(files):
            origins.append(origin := Origin(file.name, source=public_location(location)))
            for chunk in parts.read(file, origin):
                origin.add(chunk)
                rows += chunk.frame.height
                self.progress(f"Reading: {rows:,} rows", index / len(files) if len(files) > 1 else None)
                if chunk.frame.height:
                    yield chunk
