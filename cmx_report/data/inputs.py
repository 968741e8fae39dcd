"""Where a run's rows come from, and the record of what was read."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cmx_report.config.schema import Dataset, ReaderOptions
from cmx_report.data.columnar import read_frame
from cmx_report.data.database import read_query
from cmx_report.data.files import read_file
from cmx_report.data.locate import File, find_files
from cmx_report.data.piece import Origin, Piece, Wanted, digested
from cmx_report.errors import quoted, without_credentials

# Takes what is being done, and the share of it that is finished if that is known.
Progress = Callable[[str, float | None], None]


@dataclass(frozen=True)
class Inputs:
    folder: Path
    frames: Mapping[str, Any] = field(default_factory=dict)
    progress: Progress = lambda step, done: None
    find: Callable[[str, bool, Path], list[File]] = find_files

    def of_dataset(self, name: str, dataset: Dataset, wanted: Wanted, origins: list[Origin]) -> Iterator[Piece]:
        """Appends to `origins` as it goes, so the last one is where the latest piece came from."""
        if dataset.path or dataset.glob:
            yield from self.of_files(dataset.path or dataset.glob or "", not dataset.path, dataset, wanted, origins)
            return
        if name in self.frames:
            origin = Origin(f"the frame {quoted(name)}", "frame")
            pieces = read_frame(self.frames[name], origin.name, wanted)
        else:
            assert dataset.sql and dataset.connection
            origin = Origin(f"the query of {quoted(name)}", "query")
            pieces = read_query(dataset.sql, dataset.connection.get_secret_value(), self.folder, origin.name, wanted)
        origins.append(origin)
        for piece in digested(pieces, origin):
            origin.rows += piece.frame.height
            self.progress(f"Reading {name}: {origin.rows:,} rows", None)
            yield piece

    def of_files(
        self, location: str, is_pattern: bool, options: ReaderOptions, wanted: Wanted, origins: list[Origin]
    ) -> Iterator[Piece]:
        files, rows = self.find(location, is_pattern, self.folder), 0
        for index, file in enumerate(files):
            origins.append(origin := Origin(file.name, source=without_credentials(location)))
            for piece in read_file(file, origin, wanted, options):
                origin.rows += piece.frame.height
                rows += piece.frame.height
                self.progress(f"Reading: {rows:,} rows", index / len(files) if len(files) > 1 else None)
                if piece.frame.height:
                    yield piece
