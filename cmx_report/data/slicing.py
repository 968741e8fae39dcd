"""Names each row's slice, and puts the names in order."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from cmx_report import limits, text
from cmx_report.config.labels import value_key
from cmx_report.config.schema import Dataset, Slice
from cmx_report.data.cells import as_numbers, as_times, coded
from cmx_report.data.piece import Piece
from cmx_report.errors import Error, quoted
from cmx_report.stats.arrays import Array

EMPTY = "(empty)"
_PERIODS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "quarter": "%Y-Q%q", "year": "%Y"}


def bin_names(edges: list[float]) -> list[str]:
    shown = [text.exact(edge) for edge in edges]
    inner = [f"{low} to under {high}" for low, high in zip(shown, shown[1:], strict=False)]  # noqa: RUF007
    return [f"under {shown[0]}", *inner, f"{shown[-1]} and over"]


def slice_codes(piece: Piece, spec: Slice, dataset: Dataset) -> tuple[Array, pl.Series]:
    if spec.bins:
        values = as_numbers(piece, [spec.column], dataset.decimal)[spec.column]
        codes = np.searchsorted(np.array(spec.bins, values.dtype), values, "right").astype(np.int16)
        codes[np.isnan(values)] = len(spec.bins) + 1
        return codes, pl.Series([*bin_names(spec.bins), None], dtype=pl.String)
    if spec.by:
        days = as_times(piece, spec.column, dataset.date_format).dt.date()
        distinct = days.unique()
        codes, names = coded(
            days.replace_strict(distinct, distinct.dt.strftime(_PERIODS[spec.by]), return_dtype=pl.String)
        )
    else:
        codes, names = coded(piece.frame[spec.column])
    if len(names) > 10 * limits.SLICE_VALUES:
        raise _too_many(spec)
    return codes, names


def slice_order(spec: Slice, spellings: Iterable[str | None]) -> tuple[list[str], dict[str | None, int]]:
    """The slices' names in order, and each spelling's place among them. The commonest spelling comes first."""
    by_key: dict[str, str] = {}
    spellings = list(spellings)
    for spelling in spellings:
        by_key.setdefault(value_key(spelling or EMPTY), spelling or EMPTY)
    if len(by_key) > limits.SLICE_VALUES:
        raise _too_many(spec)
    order = [*bin_names(spec.bins), EMPTY].index if spec.bins else _natural
    names = sorted(by_key.values(), key=order)
    return names, {spelling: names.index(by_key[value_key(spelling or EMPTY)]) for spelling in spellings}


def _natural(name: str) -> tuple[bool, float, list[str]]:
    """So that 9 comes before 10, and week 9 before week 10."""
    number = float(name) if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", name) else np.inf
    return (
        name == EMPTY,
        number,
        [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name.casefold())],
    )


def _too_many(spec: Slice) -> Error:
    return Error(
        f"the slice {quoted(spec.column)} is over the limit of {limits.SLICE_VALUES} values. "
        "Is it an id? Group numbers with `bins`, and dates with `by`."
    )
