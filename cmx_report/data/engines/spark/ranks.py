"""Finds a value's place among rising thresholds, in forms that Spark can evaluate fast."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from pyspark.sql import Column
from pyspark.sql import functions as sql

# Up to this many thresholds are compared one by one.
_FEW = 12
_BUCKETS = 4096
# With more thresholds than this in a bucket, the code for comparing with each grows too long for Java to optimise.
_MOST_IN_A_BUCKET = 5
# A threshold this near the edge of a bucket counts as in both, in case Spark rounds otherwise than NumPy does.
_EDGE = 1e-6


def _array(values: Iterable[object], kind: str) -> Column:
    """Builds an array literal from text, which Spark parses once. `lit` would call Java for each value."""
    return sql.split(sql.lit(",".join(map(repr, values))), ",").cast(f"array<{kind}>")


def doubles(values: Iterable[float]) -> Column:
    """An array of one or more numbers."""
    return _array(map(float, values), "double")


def integers(values: Iterable[int]) -> Column:
    """An array of one or more whole numbers."""
    return _array(values, "int")


def count_reached(value: Column, thresholds: Sequence[float], then: Callable[[Column], Column] | None = None) -> Column:
    """Returns how many of the rising thresholds a value reaches, or what `then` makes of that count."""
    if len(thresholds) <= _FEW:
        count = reduce(add, ((value >= float(threshold)).cast("int") for threshold in thresholds), sql.lit(0))
    elif (found := _by_buckets(value, thresholds)) is not None:
        count = found
    else:
        return _by_binary_search(value, thresholds, then)
    return then(count) if then else count


def _position(value: Any, low: float, high: float, sqrt: Callable[[Any], Any]) -> Any:
    """Rises from 0 to `_BUCKETS` over a range, and fastest near its ends, where probabilities crowd."""
    return (sqrt(sqrt(value - low)) - sqrt(sqrt(high - value))) * (_BUCKETS / 2 / (high - low) ** 0.25) + _BUCKETS / 2


def _by_buckets(value: Column, thresholds: Sequence[float]) -> Column | None:
    """Looks up how many thresholds lie below the value's bucket, and compares it with the few inside.

    Spark compiles this, and it is ten times faster than the search. It is None if the thresholds are too crowded.
    """
    rising = np.array(thresholds, np.float64)
    finite = rising[np.abs(rising) < 1e300]
    if not len(finite) or (low := float(finite[0])) == (high := float(finite[-1])):
        return None
    positions, edges = _position(rising.clip(low, high), low, high, np.sqrt), np.arange(1, _BUCKETS)
    below = np.r_[0, np.searchsorted(positions, edges - _EDGE)]
    most = int((np.r_[np.searchsorted(positions, edges + _EDGE), len(rising)] - below).max())
    if most > _MOST_IN_A_BUCKET:
        return None
    position = _position(sql.least(sql.greatest(value, sql.lit(low)), sql.lit(high)), low, high, sql.sqrt)
    first = sql.get(integers(below.tolist()), sql.least(position.cast("int"), sql.lit(_BUCKETS - 1)))
    # Spark takes NaN to be above every number.
    padded = [*thresholds, *[np.nan] * most]
    return reduce(add, ((value >= sql.get(doubles(padded[at:]), first)).cast("int") for at in range(most)), first)


def _by_binary_search(value: Column, thresholds: Sequence[float], then: Callable[[Column], Column] | None) -> Column:
    """Searches in a loop, which Spark interprets. Nested conditions would exceed Java's limit on a method's size."""
    strides = sql.lit([1 << bit for bit in range(len(thresholds).bit_length() - 1, -1, -1)])
    rising = doubles(thresholds)

    def advance(count: Column, stride: Column) -> Column:
        # Past the last threshold, `get` gives null, which no value reaches.
        return sql.when(value >= sql.get(rising, count + stride - 1), count + stride).otherwise(count)

    return sql.aggregate(strides, sql.lit(0), advance, then)
