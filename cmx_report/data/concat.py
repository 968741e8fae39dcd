"""Concatenates chunks, so that each row can still say where it came from."""

import bisect
import itertools

import polars as pl

from cmx_report.data.cells import as_text
from cmx_report.data.chunks import Place, RawChunk
from cmx_report.support.errors import Error


def concat_places(places: list[Place], sizes: list[int]) -> Place:
    """Returns the `Place` for the concatenation of chunks of these sizes."""
    starts = [0, *itertools.accumulate(sizes)]

    def place(row: int) -> str:
        index = bisect.bisect_right(starts, row) - 1
        return places[index](row - starts[index])

    return place


def concat_columns(columns: list[pl.Series]) -> pl.Series:
    """Stacks the parts of one column. If their types differ, it becomes text."""
    return pl.concat(columns if len({column.dtype for column in columns}) == 1 else list(map(as_text, columns)))


def concat_chunks(chunks: list[RawChunk], path: str) -> RawChunk:
    """Stacks the chunks read from `path` into one. If their types differ, every column becomes text."""
    if not chunks:
        raise Error(f"{path}: there are no rows.")
    frames = [chunk.frame for chunk in chunks]
    if any(frame.schema != frames[0].schema for frame in frames):
        frames = [pl.DataFrame([as_text(column) for column in frame]) for frame in frames]
    place = concat_places([chunk.place for chunk in chunks], [frame.height for frame in frames])
    return RawChunk(pl.concat(frames, how="diagonal"), place)
