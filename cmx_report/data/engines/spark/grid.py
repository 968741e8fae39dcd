"""Divides a score that has too many values into bins, whose edges follow the quantiles of each class."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from cmx_report.data.engines.spark.ranks import count_reached, doubles
from cmx_report.support import limits

# A grid has this many quantiles of each class as knots, and even steps between them.
_KNOTS = 64
# The quantiles are those of about this many rows of each class. Rough ones only make the bins a little uneven.
_SAMPLED_ROWS = 50_000
# Distinct values are counted among a share of the values that leaves about this many at the limit.
_SAMPLED_VALUES = 8_000
# That count is off by some 2%, and a score that is within the limit must not be put on a grid.
_MARGIN = 1.1


class ScoreOfClass(NamedTuple):
    """This is an oriented score, with whether a row is of its class and how many rows are not and are."""

    score: Column
    is_positive: Column
    rows: tuple[int, int]


def find_knots(frame: DataFrame, scores: Sequence[ScoreOfClass], seed: int) -> list[list[float]]:
    """Returns each score's knots, from one pass. A score that has few enough values gets none."""
    one_in, shares = max(1, limits.SPARK_EXACT_SCORES // _SAMPLED_VALUES), doubles(np.linspace(0, 1, _KNOTS + 1))
    frame, sampled, summaries = frame.withColumn("draw", sql.rand(seed)), {}, []
    for index, (score, is_positive, rows) in enumerate(scores):
        negative, positive = (sql.col("draw") < _SAMPLED_ROWS / max(1, own) for own in rows)
        counted, *drawn = names = [f"{role}{index}" for role in ("counted", "negative", "positive")]
        is_counted = sql.pmod(sql.xxhash64(score), sql.lit(one_in)) == 0
        for name, is_taken in zip(names, (is_counted, negative & ~is_positive, positive & is_positive), strict=True):
            sampled[name] = sql.when(is_taken, score)
        summaries += [
            sql.approx_count_distinct(counted, 0.02),
            *(sql.percentile(name, shares) for name in drawn),
        ]
    sample = frame.withColumns(sampled).where(sql.coalesce(*sampled).isNotNull())
    found = sample.agg(*summaries).collect()[0]

    def knots_of(values: int, *by_class: list[float] | None) -> list[float]:
        knots = sorted({knot for class_knots in by_class for knot in class_knots or ()})
        return knots if values * one_in > _MARGIN * limits.SPARK_EXACT_SCORES and len(knots) > 1 else []

    return [knots_of(*found[start : start + 3]) for start in range(0, len(found), 3)]


def bin_of(score: Column, knots: Sequence[float], bins: int) -> Column:
    """Returns a number that rises with the score, and has about so many values. Without knots, it is the score."""
    if not knots:
        return score
    steps = max(1, bins // len(knots))

    def place(interval: Column) -> Column:
        start, width = (sql.get(doubles(values), interval) for values in (knots[:-1], np.diff(knots).tolist()))
        step = sql.least(sql.greatest((score - start) / width * steps, sql.lit(0.0)), sql.lit(steps - 1.0))
        return interval * steps + sql.floor(step)

    # Probabilities of exactly 0 and 1 get bins of their own, since a wrong one has a loss unlike its neighbours'.
    return 3 * count_reached(score, knots[1:-1], place) + (score > 0).cast("int") + (score >= 1).cast("int")
