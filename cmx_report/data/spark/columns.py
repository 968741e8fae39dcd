"""Reads a Spark column as its role asks. Names are settled on the driver, by the local engine's own rules."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import polars as pl
from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as sql

from cmx_report import limits
from cmx_report.config.schema import Between, Dataset, Slice
from cmx_report.data.cells import as_text
from cmx_report.data.piece import Piece
from cmx_report.data.slicing import bin_names, slice_codes
from cmx_report.data.spark.source import Field
from cmx_report.data.where import Filter, is_number, parse_time
from cmx_report.errors import Error

_EPOCH = datetime(1970, 1, 1)


class Distinct:
    """A column's distinct values, as a piece that the local readers' rules can be applied to."""

    def __init__(self, frame: DataFrame, field: Field) -> None:
        counted = frame.groupBy(field.column.alias("value")).count().limit(limits.SPARK_NAMES + 1)
        found = pl.DataFrame(counted.toArrow())
        if found.height > limits.SPARK_NAMES:
            raise Error(f"{field}: over the limit of {limits.SPARK_NAMES:,} different values. Is it the right column?")
        self.field, self.rows, self._values = field, found["count"].to_list(), found["value"].to_list()
        self.piece = Piece(pl.DataFrame({field.name: found["value"]}), lambda row: field.source)
        self.spellings: list[str | None] = as_text(found["value"]).to_list()

    def mapped(self, codes: Iterable[int], of_null: int) -> Column:
        """Takes a code for each distinct value."""
        by_code: dict[int, list[Any]] = {}
        for value, code in zip(self._values, codes, strict=True):
            if value is not None:
                by_code.setdefault(int(code), []).append(value)
        column = sql.when(self.field.column.isNull(), of_null)
        for code, values in by_code.items():
            column = column.when(self.field.column.isin(values), code)
        return column.otherwise(of_null)


def is_float32(field: Field) -> bool:
    return isinstance(field.kind, types.FloatType)


def as_number(field: Field) -> Column:
    """A double, with null for NaN, which Spark would rank above every score."""
    if not isinstance(field.kind, types.NumericType | types.BooleanType):
        raise Error(f"{field}: holds {field.kind.simpleString()}, and Spark needs numbers here. Cast it first.")
    number = field.column.cast("double")
    return sql.when(~sql.isnan(number), number)


def as_key(field: Field) -> Column:
    """An id or a cluster as trimmed text, with null for an empty cell."""
    if isinstance(field.kind, types.FloatType | types.DoubleType):
        number = as_number(field)
        return sql.when((sql.abs(number) < 1e16) & (number % 1 == 0), number.cast("long").cast("string")).otherwise(
            number.cast("string")
        )
    return sql.nullif(sql.regexp_replace(field.column.cast("string"), r"(?U)^\s+|\s+$", ""), sql.lit(""))


def reached(value: Column, cuts: Sequence[float], then: Callable[[Column], Column] | None = None) -> Column:
    """How many of the rising cuts a value reaches. The binary search is a loop, since nested conditions for a few
    scores already pass the size of method that Java can compile. `then` is given the count, and can use it
    several times for one search."""
    strides = sql.lit([1 << bit for bit in range(max(1, len(cuts).bit_length()) - 1, -1, -1)])
    rising = sql.lit([float(each) for each in cuts]).cast("array<double>")

    def advance(count: Column, stride: Column) -> Column:
        # Past the last cut, `get` gives null, which no value reaches.
        return sql.when(value >= sql.get(rising, count + stride - 1), count + stride).otherwise(count)

    return sql.aggregate(strides, sql.lit(0), advance, then)


def _in_own_precision(field: Field, numbers: Sequence[float]) -> list[float]:
    return list(map(float, np.array(numbers, np.float32 if is_float32(field) else np.float64)))


def _is_time(field: Field) -> bool:
    return isinstance(field.kind, types.TimestampType | types.TimestampNTZType)


def kept_by(frame: DataFrame, field: Field, dataset: Dataset) -> tuple[Column, list[str]]:
    """One condition of `where`, and the values that it asks for in vain."""
    condition = dataset.where[field.name]
    if isinstance(condition, Between):
        given = {side: typed for side, typed in (("__ge__", condition.start), ("__lt__", condition.before)) if typed}
        if _is_time(field):
            value, ends = (
                _microseconds(field),
                [(parse_time(field.name, each) - _EPOCH) / timedelta(microseconds=1) for each in given.values()],
            )
            return _within(value, dict(zip(given, map(round, ends), strict=True))), []
        if isinstance(field.kind, types.NumericType) and all(map(is_number, given.values())):
            ends = _in_own_precision(field, list(map(float, given.values())))
            return _within(as_number(field), dict(zip(given, ends, strict=True))), []
    distinct, row_filter = Distinct(frame, field), Filter(dataset.model_copy(update={"where": {field.name: condition}}))
    return distinct.mapped(row_filter.keeps(distinct.piece), 0) == 1, row_filter.unmatched()


def _within(value: Column, ends: dict[str, float]) -> Column:
    inside = value.isNotNull()
    for comparison, end in ends.items():
        inside &= getattr(value, comparison)(end)
    return inside


def _microseconds(field: Field) -> Column:
    """Since 1970, in UTC whatever the session's zone."""
    if isinstance(field.kind, types.TimestampType):
        return sql.unix_micros(field.column)
    return sql.timestamp_diff("MICROSECOND", sql.expr("TIMESTAMP_NTZ '1970-01-01 00:00:00'"), field.column)


class Sliced:
    """One slice column of one dataset."""

    def __init__(self, frame: DataFrame, field: Field, spec: Slice, dataset: Dataset) -> None:
        if spec.bins:
            number = as_number(field)
            column = sql.when(number.isNotNull(), reached(number, _in_own_precision(field, spec.bins)))
            field = Field(field.source, field.name, column, types.IntegerType())
        elif spec.by and _is_time(field):
            day = sql.date_from_unix_date(sql.floor(_microseconds(field) / 86_400_000_000).cast("int"))
            field = Field(field.source, field.name, day, types.DateType())
        self.distinct = Distinct(frame, field)
        if spec.bins:
            self.spellings = [each and bin_names(spec.bins)[int(each)] for each in self.distinct.spellings]
        else:
            codes, names = slice_codes(self.distinct.piece, spec, dataset)
            self.spellings = names[codes.astype(np.int64)].to_list()
