"""Takes steps into a whole column of typed lists, arrays and structs, with no loop over its rows."""

import numpy as np
import polars as pl

from cmx_report.config.labels import value_key
from cmx_report.data.cells import factorize
from cmx_report.data.nested.paths import Element, Entry, MemberStep, Step
from cmx_report.data.nested.values import VECTOR_FIELDS, field_named
from cmx_report.stats.arrays import Array


def _fields(dtype: object) -> list[str]:
    return [field.name for field in dtype.fields] if isinstance(dtype, pl.Struct) else []


def _is_vector(column: pl.Series) -> bool:
    return set(_fields(column.dtype)) == VECTOR_FIELDS


def lengths(column: pl.Series) -> pl.Series | None:
    """Returns the length of each list or vector, or None if the column holds something else."""
    if _is_vector(column):
        stored = column.struct.unnest()
        size = pl.when(pl.col("type") == 0).then(pl.col("size")).otherwise(pl.col("values").list.len())
        return stored.select(size).to_series()
    column = _as_list(column)
    return column.list.len() if isinstance(column.dtype, pl.List) else None


def _as_list(column: pl.Series) -> pl.Series:
    # Older versions of Polars have no type for a map, and read one as a list of keys and values.
    if type(column.dtype).__name__ == "Map":
        return column.to_physical()
    return column.arr.to_list() if isinstance(column.dtype, pl.Array) else column


def take(column: pl.Series, step: Step) -> tuple[pl.Series, Array]:
    """Applies a step to a typed column. Returns the values, and a mask of shape (rows,) of where the step fails."""
    column = _as_list(column)
    inner = _fields(column.dtype.inner) if isinstance(column.dtype, pl.List) else []
    if isinstance(step, Element) and (sizes := lengths(column)) is not None:
        is_short = (sizes <= step.index).fill_null(False).to_numpy()
        if _is_vector(column):
            return _of_vector(column, step.index), is_short
        return column.list.get(step.index, null_on_oob=True), is_short
    if isinstance(step, Entry):
        if (field := field_named(step.field, inner)) is not None:
            return _entry(column, field, step.value)
    elif isinstance(step, MemberStep) and inner == ["key", "value"]:
        entries, is_dead_end = _entry(column, "key", step.name)
        return entries.struct.field("value"), is_dead_end
    else:
        name = step.name if isinstance(step, MemberStep) else str(step.index)
        if (field := field_named(name, _fields(column.dtype))) is not None:
            return column.struct.field(field), np.zeros(len(column), bool)
    is_missing = column.is_null() | column.is_nan().fill_null(True) if column.dtype.is_float() else column.is_null()
    return pl.Series([None], dtype=pl.String).new_from_index(0, len(column)), ~is_missing.to_numpy()


def _flattened(lists: pl.Series) -> tuple[pl.Series, Array, Array]:
    """Explodes the lists. Returns their elements, and the row and the index in its list of each, as (elements,)."""
    sizes = lists.list.len().fill_null(0).to_numpy().astype(np.int64)
    rows = np.repeat(np.arange(len(lists)), sizes)
    return (
        lists.filter(pl.Series(sizes > 0)).explode().head(len(rows)),
        rows,
        np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[rows],
    )


def _at(lists: pl.Series, rows: Array, indices: Array) -> pl.Series:
    """Takes an element at these indices from the lists at these rows, and null from every other list."""
    chosen = np.full(len(lists), np.iinfo(np.int32).max, np.int64)
    chosen[rows] = indices
    return lists.list.get(pl.Series(chosen), null_on_oob=True)


def _of_vector(column: pl.Series, index: int) -> pl.Series:
    """Returns one element of each Spark ML vector, whether it is dense or sparse."""
    values, kind = column.struct.field("values"), column.struct.field("type")
    stored, rows, places = _flattened(column.struct.field("indices").cast(pl.List(pl.Int64)))
    is_wanted = (stored == index).fill_null(False).to_numpy()
    sparse = _at(values, rows[is_wanted], places[is_wanted]).fill_null(0)
    return sparse.zip_with((kind == 0).fill_null(False), values.list.get(index, null_on_oob=True))


def _entry(column: pl.Series, field: str, value: str) -> tuple[pl.Series, Array]:
    records, rows, places = _flattened(column)
    codes, spellings = factorize(records.struct.field(field))
    is_match = np.array([key is not None and value_key(key) == value_key(value) for key in spellings], bool)[codes]
    matches = np.bincount(rows[is_match], minlength=len(column))
    return _at(column, rows[is_match], places[is_match]), (matches != 1) & column.is_not_null().to_numpy()
