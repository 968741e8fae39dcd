"""The summaries of checked rows, as aggregations. The size of each answer is bounded, whatever the rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add

import numpy as np
import pyarrow
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from cmx_report import limits
from cmx_report.data.counting import amount_names
from cmx_report.data.local import SUM_TOLERANCE
from cmx_report.data.rows import CLUSTER, COUNT, LABEL, WEIGHT, Key
from cmx_report.data.spark.columns import reached
from cmx_report.errors import Error
from cmx_report.stats.arrays import Array
from cmx_report.stats.grid import tally_of_bins
from cmx_report.stats.influence import Spread, Term
from cmx_report.stats.rules import Cheapest, Given, Ladder, Rule, Scale, ScoreKey
from cmx_report.stats.table import Sums, Table, compact_factors
from cmx_report.stats.tally import Tally

# A grid has this many quantiles of each class as knots, and even steps between them.
_KNOTS = 64


def _collected(frame: DataFrame) -> list[Array]:
    return [column.to_numpy() for column in frame.toArrow().columns]


@dataclass(frozen=True)
class _Binned:
    tally: Tally
    # Each row's bin, and then every bin with its mean score.
    column: Column
    bins: Array
    scores: Array


@dataclass
class SparkSample:
    frame: DataFrame
    names: Mapping[Key, str]
    rows: int
    classes: int
    scales: Mapping[str, Scale]
    slice_names: Mapping[str, list[str]]
    seed: int
    _binned: dict[ScoreKey, _Binned] = field(default_factory=dict, init=False)
    _sums_to_one: dict[str, bool] = field(default_factory=dict, init=False)

    def _column(self, *key: str | int) -> Column:
        return sql.col(self.names[key])

    def _weights(self) -> tuple[Column, Column, Column]:
        """Each row's cases, sum of weights and sum of squared weights."""
        count, weight = (self._column(*key) if key in self.names else sql.lit(1.0) for key in (COUNT, WEIGHT))
        return count, weight * count, weight * count * weight

    def _require_all(self, rows: Array) -> None:
        if rows.sum() != self.rows:
            raise Error("Spark: the table changed during the review. Review a snapshot of it.")

    def cluster_count(self) -> int | None:
        return self.frame.select(self.names[CLUSTER]).distinct().count() if CLUSTER in self.names else None

    def scale(self, model: str) -> Scale:
        return self.scales[model]

    def _oriented(self, key: ScoreKey) -> Column:
        return self._column("score", *key) * self.scales[key.model].sign + 0.0

    def _class_scores(self, model: str) -> list[Column]:
        return [self._column("score", model, index) for index in range(self.classes)]

    def sums_to_one(self, model: str) -> bool:
        if model not in self._sums_to_one:
            scores = sql.array(*self._class_scores(model))
            gap = sql.abs(sql.aggregate(scores, sql.lit(0.0), lambda total, each: total + each) - 1)
            is_odd = (sql.array_min(scores) < 0) | (sql.array_max(scores) > 1) | (gap > SUM_TOLERANCE + 1e-9)
            self._sums_to_one[model] = self.frame.where(is_odd).isEmpty()
        return self._sums_to_one[model]

    def tally(self, key: ScoreKey) -> Tally:
        if key not in self._binned:
            self._binned[key] = self._tallied(key)
        return self._binned[key].tally

    def _tallied(self, key: ScoreKey) -> _Binned:
        score, is_positive = self._oriented(key), self._column(*LABEL) == key.of_class
        (_, total, squares), amounts, place = self._weights(), amount_names(self.names), self._bin(score, is_positive)
        quantities = [total, squares, score * total, *(self._column("amount", name) * total for name in amounts)]
        grouped = self.frame.groupBy(place.alias("bin"), is_positive.cast("int").alias("side"))
        found, side, rows, low, high, *sums = _collected(
            grouped.agg(
                sql.count("*"),
                sql.min(score),
                sql.max(score),
                *(sql.sum(each).alias(f"s{index}") for index, each in enumerate(quantities)),
            )
        )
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
        return _Binned(tally_of_bins(lows.astype(kind), highs.astype(kind), by_bin, amounts), place, bins, means)

    def _bin(self, score: Column, is_positive: Column) -> Column:
        """The score itself where it has few enough values, and otherwise a number that rises with it."""
        if self.rows <= limits.SPARK_EXACT_SCORES:
            return score
        shares = np.linspace(0, 1, _KNOTS + 1).tolist()
        quantiles = (
            sql.percentile_approx(sql.when(side, score), shares, 10_000) for side in (is_positive, ~is_positive)
        )
        values, *by_class = self.frame.agg(sql.approx_count_distinct(score, 0.02), *quantiles).collect()[0]
        knots = sorted({knot for each in by_class for knot in each or ()})
        if values <= limits.SPARK_EXACT_SCORES or len(knots) < 2:
            return score
        steps = max(1, limits.GRID_BINS // len(knots))

        def place(stretch: Column) -> Column:
            start, width = (sql.get(sql.lit(each), stretch) for each in (knots[:-1], np.diff(knots).tolist()))
            step = sql.least(sql.greatest((score - start) / width * steps, sql.lit(0.0)), sql.lit(steps - 1.0))
            return stretch * steps + sql.floor(step)

        return reached(score, knots[1:-1], place)

    def _decide(self, rule: Rule) -> Column:
        match rule:
            case Ladder(model, cuts):
                return reached(self._oriented(ScoreKey(model)), cuts)
            case Given(model):
                return self._column("decision", model)
            case Cheapest(model, None):
                scores = sql.array(*self._class_scores(model))
                return sql.array_position(scores, sql.array_max(scores)) - 1
        assert isinstance(rule, Cheapest) and rule.costs
        scores = sql.array(*self._class_scores(rule.model))

        def expected_cost(costs: Column) -> Column:
            return sql.aggregate(sql.zip_with(scores, costs, lambda a, b: a * b), sql.lit(0.0), lambda a, b: a + b)

        expected = sql.transform(sql.lit(np.array(rule.costs).T.tolist()), expected_cost)
        least = sql.array_min(expected) * (1 + 1e-12)
        return sql.array_position(sql.transform(expected, lambda each: each <= least), True) - 1

    def table(self, rules: Sequence[Rule], groups: int | None = None) -> Table:
        shape = [self.classes, *(len(rule.cuts) + 1 if isinstance(rule, Ladder) else self.classes for rule in rules)]
        code = self._column(*LABEL).cast("long")
        for levels, rule in zip(shape[1:], rules, strict=True):
            code = code * levels + self._decide(rule)
        (count, total, squares), names = self._weights(), amount_names(self.names)
        quantities = [count, total, squares, squares]
        for amount in (self._column("amount", name) for name in names):
            quantities += [amount * total, amount * squares, amount * squares * amount]
        sums = [sql.sum(each).alias(f"s{index}") for index, each in enumerate(quantities)]
        grouped = self.frame.groupBy(code.alias("cell"), self._group(groups or 1).alias("part"))
        found, group, rows, *by_group = _collected(grouped.agg(sql.count("*"), *sums))
        self._require_all(rows)
        codes, cell = np.unique(found, return_inverse=True)
        cases, *totals = (np.bincount(cell, each) for each in by_group)
        if groups:
            place, size = group * len(codes) + cell, groups * len(codes)
            factors: Sequence[Array | None] = [
                np.bincount(place, each, size).reshape(groups, -1) for each in by_group[1::3]
            ]
        else:
            factors = self._factors(code, codes, quantities[1::3])
        weight, *amounts = (
            Sums._make([*totals[3 * index : 3 * index + 3], each]) for index, each in enumerate(factors)
        )
        actual, *decided = np.unravel_index(codes.astype(np.intp), tuple(shape))
        by_rule = np.array(decided, np.intp).reshape(len(rules), len(codes))
        return Table(self.classes, actual, by_rule, cases, weight, dict(zip(names, amounts, strict=True)))

    def _group(self, groups: int) -> Column:
        if CLUSTER in self.names:
            return sql.pmod(sql.xxhash64(self._column(*CLUSTER), sql.lit(self.seed)), sql.lit(groups))
        return sql.floor(sql.rand(self.seed) * groups)

    def _factors(self, code: Column, codes: Array, quantities: list[Column]) -> Sequence[Array | None]:
        """From the sum, over the clusters, of the product of each pair of a cluster's cell totals."""
        if CLUSTER not in self.names:
            return [None] * len(quantities)
        size = len(quantities) * len(codes)
        if size > limits.SPARK_CELLS:
            raise Error(
                f"Spark: with `cluster`, the limit is {limits.SPARK_CELLS:,} cells. Use fewer classes or thresholds."
            )
        by_cell = self.frame.groupBy(self._column(*CLUSTER).alias("cluster"), code.alias("cell"))
        totals = by_cell.agg(sql.array(*map(sql.sum, quantities)).alias("totals"))
        entries = totals.select("cluster", "cell", sql.posexplode("totals").alias("quantity", "total"))
        pairs = entries.join(entries.toDF("cluster", "cell2", "quantity2", "total2"), "cluster")
        products = pairs.groupBy("cell", "quantity", "cell2", "quantity2").agg(
            sql.sum(sql.col("total") * sql.col("total2"))
        )
        cell, quantity, other_cell, other_quantity, product = _collected(products)
        gram = np.zeros((size, size))
        row, column = (
            quantity * len(codes) + codes.searchsorted(cell),
            other_quantity * len(codes) + codes.searchsorted(other_cell),
        )
        gram[row, column] = product
        return compact_factors(gram, len(quantities))

    def spread(self, figures: Sequence[Sequence[Term]]) -> Spread:
        """Each score's terms are worked out on the driver at its tally's bins, and broadcast as a look-up table."""
        frame, influences = self.frame, [list[Column]() for _ in figures]
        for number, key in enumerate(dict.fromkeys(term.key for terms in figures for term in terms)):
            self.tally(key)
            binned, lookup = self._binned[key], {}
            for index, terms in enumerate(figures):
                if own := [term for term in terms if term.key == key]:
                    names = [f"t{number}_{index}_{side}" for side in (0, 1)]
                    for side, name in enumerate(names):
                        lookup[name] = sum(term.factor * term.at(bool(side), binned.scores) for term in own)
                    is_positive = self._column(*LABEL) == key.of_class
                    influences[index].append(sql.when(is_positive, sql.col(names[1])).otherwise(sql.col(names[0])))
            table = frame.sparkSession.createDataFrame(pyarrow.table({f"b{number}": binned.bins, **lookup}))
            frame = frame.join(sql.broadcast(table), binned.column == sql.col(f"b{number}"))
        (_, total, squares), summed = self._weights(), [reduce(add, each) for each in influences]
        by_rows = [sql.sum(each * each * squares).alias(f"r{index}") for index, each in enumerate(summed)]
        if CLUSTER not in self.names:
            return Spread(np.array(frame.agg(*by_rows).collect()[0]), None)
        totals = [(sql.sum(each * total) ** 2).alias(f"c{index}") for index, each in enumerate(summed)]
        by_cluster = frame.groupBy(self.names[CLUSTER]).agg(*by_rows, *totals).drop(self.names[CLUSTER])
        return Spread(*np.split(np.array(by_cluster.groupBy().sum().collect()[0]), 2))

    def _slice_rows(self, column: str) -> list[tuple[int, int]]:
        return sorted((row[0], row[1]) for row in self.frame.groupBy(self._column("slice", column)).count().collect())

    def slice_values(self, column: str) -> list[str]:
        return [self.slice_names[column][code] for code, _ in self._slice_rows(column)]

    def slices(self, column: str) -> Iterator["SparkSample"]:
        for code, rows in self._slice_rows(column):
            yield replace(self, frame=self.frame.where(self._column("slice", column) == code), rows=rows)
