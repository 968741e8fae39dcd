"""Streams through a file and keeps a bounded number of its rows, from which the rest of the package guesses."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from cmx_report.config.schema import ReaderOptions
from cmx_report.data.cells import as_text
from cmx_report.data.chunks import ColumnSelection, RawChunk, has_plain_values
from cmx_report.data.formats import headers
from cmx_report.data.inputs import Inputs
from cmx_report.data.nested.follow import PathReader
from cmx_report.data.nested.values import leaf_paths
from cmx_report.starter import names
from cmx_report.starter.columns import Column
from cmx_report.stats.arrays import Array
from cmx_report.support import limits
from cmx_report.support.addresses import public_location
from cmx_report.support.errors import Error

# The column that numbers the file's rows from 0. No column that a config can name has a control character.
ROW = "\x00row"
_RANDOM_KEY = "\x00key"
_MOST_ROWS = 50_000
_MOST_CELLS = 2_000_000
_FEWEST_ROWS = 2_000


@dataclass(frozen=True)
class _ByPosition(ColumnSelection):
    """This selection takes every column under its position, and notes the row that the reader took for a header."""

    seen: list[tuple[list[str], str]] = field(default_factory=list)

    def positions(self, header: Sequence[str], source: str) -> dict[str, int]:
        self.seen.append((list(header), source))
        return {str(index): index for index in range(len(header))}


class Table:
    """A table is a random sample of a file's rows, in their order, with counts of the values in the whole file.

    The sample also has the first row of each value that could be a class, and of each kind of missing value.
    """

    def __init__(self, path: str, options: ReaderOptions) -> None:
        self.source = public_location(path)
        self._path = path
        self.options, header = _settled_options(path, options)
        # The columns that cannot be used at all, with the reason for each.
        self.unusable: dict[str, str] = {}
        self._leaves: dict[str, list[str]] | None = None
        self._counts: dict[str, Counter[str] | None] = defaultdict(Counter)
        self._gaps_seen: set[tuple[str, int]] = set()
        self.rows = 0
        self.sample = self._sampled()
        kept = [name for name in self.sample.columns if name != ROW and name not in self.unusable]
        nested = set[str]().union(*(self._leaves or {}).values())
        for name, copies in Counter(header).items():
            if name and copies > 1 and name not in kept and not self.options.column_names:
                self.unusable[name] = "the name of several columns"
        is_nameless = bool(self.options.column_names) or kept == list(map(str, range(len(kept))))
        chunk = RawChunk(self.sample, lambda row: self.source)
        self.columns = [
            Column(
                name, "" if is_nameless else names.words(name), index, chunk, self._counts[name] or {}, name in nested
            )
            for index, name in enumerate(kept)
        ]

    @property
    def is_whole(self) -> bool:
        """Whether the sample has every row."""
        return self.sample.height == self.rows

    def gather(
        self, columns: Sequence[str], where: Mapping[str, list[str]], reduce: Callable[[pl.DataFrame], pl.DataFrame]
    ) -> pl.DataFrame:
        """Reads the whole file again, and returns as text the rows that match `where` and that `reduce` keeps.

        `reduce` is called for each chunk, with the rows kept so far followed by that chunk's.
        """
        wanted = list(dict.fromkeys([*columns, *where]))
        kept = pl.DataFrame([self.sample[name] for name in (ROW, *wanted)]).clear()
        for frame in [self.sample] if self.is_whole else self._frames():
            present = [as_text(frame[name]) for name in wanted if name in frame.columns]
            rows = pl.concat([kept, pl.DataFrame([frame[ROW], *present])], how="diagonal")
            kept = reduce(within(rows, where))
        return kept

    def _frames(self) -> Iterator[pl.DataFrame]:
        start = 0
        for chunk in _read(self._path, self.options, ColumnSelection()):
            numbers = pl.int_range(start, start + chunk.frame.height, eager=True).alias(ROW)
            start += chunk.frame.height
            yield pl.DataFrame([numbers, *self._plain_columns(chunk)])

    def _plain_columns(self, chunk: RawChunk) -> Iterator[pl.Series]:
        """Yields the columns of single values, with each column of lists or records replaced by the paths into it."""
        if self._leaves is None:
            self._leaves = leaf_paths(chunk.frame)
        reader, real = PathReader(chunk), set(chunk.frame.columns)
        for column in chunk.frame:
            paths = self._leaves.get(column.name)
            if re.search(r"[\x00-\x08\x0b-\x1f]", column.name):
                self.unusable[column.name] = "named with a control character, which a config cannot hold"
            elif paths and names.INPUT.search(names.words(column.name)):
                self.unusable[column.name] = "named as a model's input"
            elif paths:
                for path in (path for path in paths if path not in real and path not in self.unusable):
                    try:
                        yield from self._if_plain(reader.column(path))
                    except Error:
                        self.unusable[path] = "not found in every row"
            elif paths is None:
                yield from self._if_plain(column)
            else:
                self.unusable[column.name] = "lists that are too long, or that differ from row to row"

    def _if_plain(self, column: pl.Series) -> Iterator[pl.Series]:
        if has_plain_values(column):
            yield column
        else:
            self.unusable[column.name] = "neither numbers nor text"

    def _sampled(self) -> pl.DataFrame:
        """Draws a reservoir sample, by giving each row a random key and keeping those with the lowest."""
        random, kept = np.random.default_rng(0), pl.DataFrame()
        for frame in self._frames():
            self.rows += frame.height
            keys = random.random(frame.height)
            for column in frame.drop(ROW):
                keys[self._telling_rows(column)] = -1
            most = min(_MOST_ROWS, max(_FEWEST_ROWS, _MOST_CELLS // frame.width))
            drawn = _drawn(frame.with_columns(pl.Series(_RANDOM_KEY, keys)), most)
            texts = [column if column.name in (ROW, _RANDOM_KEY) else as_text(column) for column in drawn]
            kept = _drawn(pl.concat([kept, pl.DataFrame(texts)], how="diagonal"), most)
        if kept.is_empty():
            raise Error(f"{self.source}: there are no rows.")
        return kept.drop(_RANDOM_KEY)

    def _telling_rows(self, column: pl.Series) -> Array:
        """Counts a column's values. Returns the indices of the rows with a new value or a new kind of missing one."""
        rows: list[int] = []
        counts = self._counts[column.name]
        if counts is not None and column.head(2 * limits.CLASSES).n_unique() <= limits.CLASSES + 1:
            found = column.rename("value").to_frame().with_row_index("row").group_by("value")
            distinct = found.agg(pl.col("row").min(), pl.len()).sort("row").head(limits.CLASSES + 2)
            for value, row, size in zip(as_text(distinct["value"]), distinct["row"], distinct["len"], strict=True):
                if value is not None:
                    if value not in counts:
                        rows.append(row)
                    counts[value] += size
        else:
            counts = None
        if counts is None or len(counts) > limits.CLASSES:
            self._counts[column.name], rows = None, []
        gaps = [column.is_null()]
        if column.dtype == pl.String or column.dtype.is_float():
            numbers = column.cast(pl.Float64, strict=False)
            gaps += [numbers.is_null() & column.is_not_null(), numbers.is_nan(), numbers.is_infinite()]
        for kind, is_gap in enumerate(gaps):
            if (column.name, kind) not in self._gaps_seen and is_gap.any():
                self._gaps_seen.add((column.name, kind))
                rows.append(is_gap.arg_true()[0])
        return np.array(rows, np.int64)


def within(frame: pl.DataFrame, where: Mapping[str, list[str]]) -> pl.DataFrame:
    """Returns the rows whose text in each column is among the values listed for it."""
    for name, values in where.items():
        frame = frame.filter(frame[name].is_in(values))
    return frame


def _drawn(frame: pl.DataFrame, most: int) -> pl.DataFrame:
    """Returns the `most` rows with the lowest random keys, and every row whose key is negative."""
    keys = frame[_RANDOM_KEY].to_numpy()
    if len(keys) <= most:
        return frame
    return frame.filter(pl.Series((keys < 0) | (keys < np.partition(np.where(keys < 0, 1, keys), most)[most])))


def _read(path: str, options: ReaderOptions, selection: ColumnSelection) -> Iterator[RawChunk]:
    return Inputs(Path()).of_files(path, False, options, selection, [])


def _settled_options(path: str, options: ReaderOptions) -> tuple[ReaderOptions, list[str]]:
    """Returns the options with which a run can read the file, and the row that a reader takes for its header."""
    selection = _ByPosition()
    chunk = next(_read(path, options, selection), None)
    if chunk is None or not selection.seen:
        return options, []
    header, place = selection.seen[-1]
    # A run refuses to choose among sheets, so the config has to name the one that was read.
    if named := re.fullmatch(r".*, sheet ['\"](.*)['\"], row \d+", chunk.place(0)):
        options = options.model_copy(update={"sheet": options.sheet or named[1]})
    head = chunk.frame.head(headers.SAMPLE_ROWS)[:, : len(header)]
    if all(dtype == pl.String for dtype in head.dtypes):
        rows = [[cell or "" for cell in row] for row in head.rows()]
        if headers.looks_like_data(header, rows) and not _names_a_column(header, rows):
            line = re.search(r", line (\d+)$", place)
            column_names = [f"column_{index + 1}" for index in range(len(header))]
            for skip_rows in (None, int(line[1]) - 1) if line else (None,):
                renamed = options.model_copy(update={"column_names": column_names, "skip_rows": skip_rows})
                # A format that names its own columns refuses these names, and so does a title above the rows.
                with suppress(Error):
                    next(_read(path, renamed, ColumnSelection()), None)
                    return renamed, header
    return options, header


def _names_a_column(header: list[str], rows: list[list[str]]) -> bool:
    """Tells a header such as `species,0,1,2` from a row of data, though it has numbers above numbers."""
    below = [{row[index] for row in rows} for index in range(len(header))]
    words = [
        cell
        for cell, cells in zip(header, below, strict=True)
        if cell.strip() and not headers.is_number(cell) and cell not in cells
    ]
    numbers = [cell.strip() for cell in header if headers.is_number(cell)]
    is_counting = len(numbers) > 1 and numbers == [str(number) for number in range(len(numbers))]
    is_telling = any(
        pattern.fullmatch(names.words(word)) for word in words for pattern in (names.LABEL, names.TRUTH, names.ID)
    )
    return is_telling or (bool(words) and is_counting and not any(all(map(str.isdecimal, cells)) for cells in below))
