"""Computes the summaries of validated rows as aggregations, whose size is bounded whatever the rows.

A score with too many distinct values is put on a grid of bins, whose knots are quantiles of each class.
"""

import math
import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
import pyarrow
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from cmx_report.data.engines.spark.counting import SliceOf, SparkCounts
from cmx_report.data.engines.spark.incomplete import with_imputed
from cmx_report.data.engines.spark.ranks import count_reached, doubles, integers
from cmx_report.data.keys import CLUSTER, LABEL, LABELLED_KEY, WEIGHT, Key, amount_names, fingerprint_keys, sketch_keys
from cmx_report.data.validation import PROBABILITY_SUM_TOLERANCE
from cmx_report.rules import Grouping, ScoreScale, oriented_thresholds
from cmx_report.stats.arrays import Array
from cmx_report.stats.summaries.contingency import ContingencyTable, table_of_thresholds
from cmx_report.stats.summaries.influence import ActionTerm, Term, Variances
from cmx_report.stats.summaries.row_sketch import RowSketch
from cmx_report.stats.summaries.sample import HAS_LABEL, LABELLED, ImputedValues, Regrouping, Sample
from cmx_report.stats.summaries.sorted_scores import ScoreKey, SortedScores, scores_of_bins
from cmx_report.support import limits

# One pass finds the knots of this many scores.
_SCORES_TOGETHER = 8
# Up to so many combinations of slices are regrouped by looking each one up.
_KEYS_IN_AN_ARRAY = 10_000
# A grid has this many quantiles of each class as knots, and even steps between them.
_KNOTS = 64
# The quantiles are those of about this many rows of each class. Rough ones only make the bins a little uneven.
_SAMPLED_ROWS = 50_000
# Distinct values are counted among a share of the values that leaves about this many at the limit.
_SAMPLED_VALUES = 8_000
# That count is off by some 2%, and a score that is within the limit must not be put on a grid.
_MARGIN = 1.1


class _ScoreOfClass(NamedTuple):
    """An oriented score, whether a row is of its class, and the numbers of (negative, positive) rows."""

    score: Column
    is_positive: Column
    rows: tuple[int, int]


@dataclass(frozen=True)
class _Binned:
    """One score's summary by bins, with the expression that puts a row in its bin."""

    sorted_scores: SortedScores
    knots: list[float]
    # Each row's bin, and then every bin with its mean score.
    column: Column
    bins: Array
    scores: Array


@dataclass
class SparkSample(SparkCounts):
    """The Spark engine's `Sample`."""

    _knots_found: dict[ScoreKey, list[float]] = field(default_factory=dict, init=False)
    _finding_knots: threading.Lock = field(default_factory=threading.Lock, init=False)
    _bins_by_slice: dict[tuple[str, ScoreKey], list[Array]] = field(default_factory=dict, init=False)
    _binned: dict[ScoreKey, _Binned] = field(default_factory=dict, init=False)
    _sums_to_one: dict[str, bool] = field(default_factory=dict, init=False)

    def cluster_count(self) -> int | None:
        return self.frame.select(self.names[CLUSTER]).distinct().count() if CLUSTER in self.names else None

    def sums_to_one(self, model: str) -> bool:
        if model not in self._sums_to_one:
            scores = sql.array(*self._class_scores(model))
            gap = sql.abs(sql.aggregate(scores, sql.lit(0.0), lambda total, score: total + score) - 1)
            is_odd = (
                (sql.array_min(scores) < 0) | (sql.array_max(scores) > 1) | (gap > PROBABILITY_SUM_TOLERANCE + 1e-9)
            )
            self._sums_to_one[model] = self.frame.where(is_odd).isEmpty()
        return self._sums_to_one[model]

    def sorted_scores(self, key: ScoreKey) -> SortedScores:
        if key not in self._binned:
            self._binned[key] = self._counted_by_bin(key)
        return self._binned[key].sorted_scores

    def _counted_by_bin(self, key: ScoreKey) -> _Binned:
        score, is_positive = self._oriented(key), self._column(*LABEL) == key.of_class
        (_, total, squares), amounts, knots = self._weights(), amount_names(self.names), self._knots(key)
        place = _bin_of(score, knots, limits.GRID_BINS if self.slice_of is None else limits.SPARK_SLICE_BINS)
        quantities = [total, squares, score * total, *(self._column("amount", name) * total for name in amounts)]
        side_of_row, ends = is_positive.cast("int"), (sql.min(score), sql.max(score))
        if knots:
            # Spark groups by one number a quarter faster than by two.
            codes, rows, *sums, low, high = self._summed_by_code(key, 2 * place + side_of_row, quantities, *ends)
            found, side = np.divmod(codes, 2)
        else:
            found, side, rows, *sums, low, high = self._summed([place, side_of_row], quantities, *ends)
        self._require_all(rows)
        bins, index = np.unique(found, return_inverse=True)
        kind = np.float32 if self.scales[key.model].is_float32 and self.classes == 2 else np.float64
        lows, highs, by_bin = (
            np.full(len(bins), np.inf),
            np.full(len(bins), -np.inf),
            np.zeros((len(sums), 2, len(bins))),
        )
        np.minimum.at(lows, index, low)
        np.maximum.at(highs, index, high)
        by_bin[:, side, index] = sums
        means = (by_bin[2].sum(axis=0) / by_bin[0].sum(axis=0)).clip(lows, highs).astype(kind)
        return _Binned(
            scores_of_bins(lows.astype(kind), highs.astype(kind), by_bin, amounts), knots, place, bins, means
        )

    def _summed_by_code(self, key: ScoreKey, code: Column, quantities: list[Column], *more: Column) -> list[Array]:
        """Returns `_summed` by the bins of a score's grid. Slices that have the same knots share one pass."""
        if not (shared := self._shares_passes) or key not in shared.whole._binned:
            return self._summed([code], quantities, *more)
        (whole, column, own), size = shared, len(self.slice_names[shared.column])
        if (column, key) not in whole._bins_by_slice:
            whole._bins_by_slice[column, key] = whole._summed(
                [code * size + self.slice_index(column)], quantities, *more
            )
        codes, *found = whole._bins_by_slice[column, key]
        return [values[codes % size == own] for values in (codes // size, *found)]

    def _knots(self, key: ScoreKey) -> list[float]:
        if self.rows <= limits.SPARK_EXACT_SCORES:
            return []
        if self.slice_of and key in self.slice_of.whole._binned:
            return self.slice_of.whole._binned[key].knots
        with self._finding_knots:
            if key not in self._knots_found:
                others = (ScoreKey(str(own[1]), int(own[2])) for own in self.names if own[0] == "score")
                keys = [own for own in dict.fromkeys([key, *others]) if own not in self._knots_found][:_SCORES_TOGETHER]
                found = _find_knots(self.frame, list(map(self._score_of_class, keys)), self.seed)
                self._knots_found |= dict(zip(keys, found, strict=True))
        return self._knots_found[key]

    def _score_of_class(self, key: ScoreKey) -> _ScoreOfClass:
        positives = int(self.rows_by_class()[key.of_class])
        is_positive = self._column(*LABEL) == key.of_class
        return _ScoreOfClass(self._oriented(key), is_positive, (self.rows - positives, positives))

    def _from_bins(self, rules: Sequence[Grouping]) -> ContingencyTable | None:
        """Counts one score's thresholds without a pass over the rows, if its bins show all that the table needs."""
        if len(rules) != 1 or WEIGHT in self.names or CLUSTER in self.names or amount_names(self.names):
            return None
        oriented = oriented_thresholds(rules[0], self.scale)
        if oriented is None or (binned := self._binned.get(ScoreKey(rules[0].models[0]))) is None:
            return None
        return table_of_thresholds(binned.sorted_scores, oriented)

    def table(self, rules: Sequence[Grouping], groups: int | None = None) -> ContingencyTable:
        from_bins = self._from_bins(rules) if (groups or 1) == 1 else None
        return from_bins or super().table(rules, groups)

    def _of_actions(self, term: ActionTerm) -> Column:
        cell = (self._column(*LABEL) * term.slopes.shape[1] + term.rule.decide(self)).cast("int")

        def at_cell(slopes: Array) -> Column:
            return sql.get(sql.lit(slopes.ravel().tolist()), cell)

        by_amount = (at_cell(slopes) * self._column("amount", name) for name, slopes in term.by_amount.items())
        return reduce(add, by_amount, at_cell(term.slopes))

    def _influences(self, given: Sequence[Sequence[Term | ActionTerm]]) -> tuple[DataFrame, list[Column]]:
        """Evaluates each score's terms on the driver at its bins, and broadcasts them as a look-up table."""
        frame, statistics = self.frame, [[term for term in terms if isinstance(term, Term)] for terms in given]
        influences = [[self._of_actions(term) for term in terms if isinstance(term, ActionTerm)] for terms in given]
        for number, key in enumerate(dict.fromkeys(term.key for terms in statistics for term in terms)):
            self.sorted_scores(key)
            binned, lookup = self._binned[key], {}
            for index, terms in enumerate(statistics):
                if score_terms := [term for term in terms if term.key == key]:
                    names = [f"t{number}_{index}_{side}" for side in (0, 1)]
                    for side, name in enumerate(names):
                        lookup[name] = sum(term.factor * term.at(bool(side), binned.scores) for term in score_terms)
                    is_positive = self._column(*LABEL) == key.of_class
                    influences[index].append(sql.when(is_positive, sql.col(names[1])).otherwise(sql.col(names[0])))
            table = frame.sparkSession.createDataFrame(pyarrow.table({f"b{number}": binned.bins, **lookup}))
            # Spark would otherwise work the bin out once more, to leave out the rows for which it is null.
            frame = frame.withColumn(f"b{number}", sql.coalesce(binned.column, sql.lit(0)))
            frame = frame.join(sql.broadcast(table), f"b{number}")
        return frame, [reduce(add, terms) for terms in influences]

    def variances(self, statistics: Sequence[Sequence[Term]]) -> Variances:
        return self._products(statistics, [(index, index) for index in range(len(statistics))])

    def covariances(self, statistics: Sequence[Sequence[Term | ActionTerm]]) -> Variances:
        upper = np.triu_indices(len(statistics))
        by_rows, by_clusters = self._products(statistics, list(zip(*upper, strict=True)))

        def symmetric(values: Array) -> Array:
            matrix = np.zeros((len(statistics),) * 2)
            matrix[upper] = matrix.T[upper] = values
            return matrix

        return Variances(symmetric(by_rows), None if by_clusters is None else symmetric(by_clusters))

    def _products(self, statistics: Sequence[Sequence[Term | ActionTerm]], pairs: list[tuple[int, int]]) -> Variances:
        """Sums the product of each pair's influence functions, by rows and by clusters, each of shape (pairs,)."""
        (_, total, squares), (frame, summed) = self._weights(), self._influences(statistics)
        by_rows = [sql.sum(summed[i] * summed[j] * squares).alias(f"r{i}_{j}") for i, j in pairs]
        if CLUSTER not in self.names:
            return Variances(np.array(frame.agg(*by_rows).collect()[0]), None)
        totals = [(sql.sum(summed[i] * total) * sql.sum(summed[j] * total)).alias(f"c{i}_{j}") for i, j in pairs]
        by_cluster = frame.groupBy(self.names[CLUSTER]).agg(*by_rows, *totals).drop(self.names[CLUSTER])
        return Variances(*np.split(np.array(by_cluster.groupBy().sum().collect()[0]), 2))

    def regrouped(self, regrouping: Regrouping) -> "SparkSample":
        sizes, key = [len(self.slice_names[column]) for column in regrouping.sources], sql.lit(0).cast("long")
        for size, column in zip(sizes, regrouping.sources, strict=True):
            key = key * size + self._column("slice", column)
        (edges, groups), name = regrouping.lookup(sizes), f"g{len(self.frame.columns)}"
        # Spark copies the key for each comparison, and every further regrouping multiplies the copies.
        if math.prod(sizes) <= _KEYS_IN_AN_ARRAY:
            groups = groups[edges.searchsorted(np.arange(math.prod(sizes)), "right")]
        else:
            key = count_reached(key, edges.tolist())
        return replace(
            self,
            frame=self.frame.withColumn(name, sql.get(integers(groups.tolist()), key.cast("int"))),
            names={**self.names, ("slice", regrouping.column): name},
            slice_names={**self.slice_names, regrouping.column: regrouping.names},
        )

    def scored_by(self, key: Key, model: str) -> "SparkSample | None":
        if key not in self.names:
            return None
        names = {**self.names, ("score", model, 1): self.names[key]}
        return replace(self, names=names, scales={**self.scales, model: ScoreScale()})

    def where(self, column: str, value: str) -> "SparkSample":
        code = self.slice_names[column].index(value)
        rows = int(self._rows_by_slice(column)[code])
        sample = replace(self, frame=self.frame.where(self._column("slice", column) == code), rows=rows)
        sample.slice_of = SliceOf(self, column, code)
        return sample

    def in_folds(self, folds: Collection[str]) -> "SparkSample":
        raise NotImplementedError("config.combinations refuses folds on Spark")

    def reweighted(self, rules: Sequence[Grouping], factors: Array) -> "SparkSample":
        cell = sql.lit(0)
        for size, rule in zip(factors.shape, rules, strict=True):
            cell = cell * size + rule.decide(self)
        weight = sql.get(doubles(factors.ravel()), cell.cast("int"))
        weight = weight * self._column(*WEIGHT) if WEIGHT in self.names else weight
        return replace(
            self, frame=self.frame.withColumn("reweighted", weight), names={**self.names, WEIGHT: "reweighted"}
        )

    def with_rows(self, incomplete: Sample, imputed: ImputedValues) -> "SparkSample":
        assert isinstance(incomplete, SparkSample)
        theirs = {key: incomplete.names[key] for key in self.names}
        filled = with_imputed(incomplete.frame, theirs, imputed).select(*theirs.values())
        frame = self.frame.select(*self.names.values()).union(filled)
        return replace(self, frame=frame, rows=self.rows + incomplete.rows)

    def with_pending(self, unlabelled: Sample) -> "SparkSample":
        assert isinstance(unlabelled, SparkSample)
        labelled, pending = (
            rows.frame.select(*(rows.names[key] for key in self.names), sql.lit(int(rows is self)).alias("labelled"))
            for rows in (self, unlabelled)
        )
        return replace(
            self,
            frame=labelled.union(pending),
            rows=self.rows + unlabelled.rows,
            names={**self.names, LABELLED_KEY: "labelled"},
            slice_names={**self.slice_names, LABELLED: list(HAS_LABEL)},
        )

    def _row_hash(self, keys: list[Key]) -> Column:
        return sql.xxhash64(*(self._column(*key).cast("float") for key in keys))

    def sketch(self, model: str, size: int) -> RowSketch:
        # Spark's hashes are signed, so the negative ones are the highest.
        of_row = self._row_hash(sketch_keys(self.names, model))
        by_hash = self.frame.groupBy(of_row.alias("hash")).agg(sql.sum(self._weights()[0]))
        hashes, cases = by_hash.orderBy(sql.col("hash") < 0, "hash").limit(size).toArrow().columns
        return RowSketch(hashes.to_numpy().view(np.uint64), cases.to_numpy())

    def fingerprint(self, model: str) -> int:
        of_row = self._row_hash(fingerprint_keys(self.names, model))
        cases = self._weights()[0].cast("decimal(16, 0)")
        return int(self.frame.agg(sql.sum(of_row.cast("decimal(20, 0)") * cases)).collect()[0][0]) % 2**64


def _find_knots(frame: DataFrame, scores: Sequence[_ScoreOfClass], seed: int) -> list[list[float]]:
    """Returns each score's rising knots, from one pass. A score with few enough distinct values gets none."""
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


def _bin_of(score: Column, knots: Sequence[float], bins: int) -> Column:
    """Returns each row's bin number, among about `bins` that rise with the score. Without knots, returns the score."""
    if not knots:
        return score
    steps = max(1, bins // len(knots))

    def place(interval: Column) -> Column:
        start, width = (sql.get(doubles(values), interval) for values in (knots[:-1], np.diff(knots).tolist()))
        step = sql.least(sql.greatest((score - start) / width * steps, sql.lit(0.0)), sql.lit(steps - 1.0))
        return interval * steps + sql.floor(step)

    # Probabilities of exactly 0 and 1 get bins of their own, since a wrong one has a loss unlike its neighbours'.
    return 3 * count_reached(score, knots[1:-1], place) + (score > 0).cast("int") + (score >= 1).cast("int")
