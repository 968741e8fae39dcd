"""Counts the rows of a Spark table by class and by some rules' actions, in as few passes as it can."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from cmx_report.data.engines.spark.cases import SparkCases
from cmx_report.data.keys import CLUSTER, COUNT, LABEL, WEIGHT, amount_names
from cmx_report.rules import Grouping, ScoreScale, SliceValues, oriented_thresholds
from cmx_report.stats.arrays import Array
from cmx_report.stats.summaries.contingency import ContingencyTable, Sums, compact_factors
from cmx_report.support import limits
from cmx_report.support.errors import Error

# One pass serves a column's slices up to this many, with at most this many cells in each.
_SHARED_SLICES, _SHARED_CELLS = 50, 10_000

Whole = TypeVar("Whole")


def _collected(frame: DataFrame) -> list[Array]:
    return [column.to_numpy() for column in frame.toArrow().columns]


@dataclass(frozen=True)
class OccupiedCells:
    """A sparse contingency table from one pass over the rows. Any coarser table follows from it without another."""

    # Each occupied cell's class, and its action under each grouping, of shape (cells,).
    actual: Array
    actions: Mapping[Grouping, Array]
    # Of shape (quantities, cells). The first quantity is the number of rows.
    sums: Array

    def where(self, grouping: Grouping, action: int) -> "OccupiedCells":
        is_own = self.actions[grouping] == action
        actions = {own: values[is_own] for own, values in self.actions.items()}
        return OccupiedCells(self.actual[is_own], actions, self.sums[:, is_own])

    def under(self, groupings: Sequence[Grouping], scales: Mapping[str, ScoreScale]) -> "OccupiedCells | None":
        """The same cells with these groupings' actions, or None if some grouping would divide a cell."""
        actions = {}
        for grouping in groupings:
            if (found := self._actions_of(grouping, scales)) is None:
                return None
            actions[grouping] = found
        return OccupiedCells(self.actual, actions, self.sums)

    def _actions_of(self, wanted: Grouping, scales: Mapping[str, ScoreScale]) -> Array | None:
        if wanted in self.actions:
            return self.actions[wanted]
        for own in (own for own in self.actions if own.models == wanted.models):
            coarse, fine = (oriented_thresholds(grouping, scales.__getitem__) for grouping in (wanted, own))
            if coarse is not None and fine is not None and set(coarse) <= set(fine):
                return np.asarray(np.r_[0, np.searchsorted(coarse, fine, "right")][self.actions[own]])
        return None


class SliceOf(NamedTuple, Generic[Whole]):
    """Identifies a slice: the rows of `whole` whose slice `column` has this `code`."""

    whole: Whole
    column: str
    code: int


@dataclass
class SparkCounts(SparkCases):
    """Validated rows, with the methods of `Sample` that count them."""

    frame: DataFrame
    rows: int
    seed: int
    # It is no argument, since rows that are reweighted or filtered again are no longer that slice.
    slice_of: SliceOf[Self] | None = field(default=None, init=False)
    _counted: list[OccupiedCells] = field(default_factory=list, init=False)

    def _weights(self) -> tuple[Column, Column, Column]:
        """Returns each row's cases, sum of weights and sum of squared weights."""
        count, weight = (self._column(*key) if key in self.names else sql.lit(1.0) for key in (COUNT, WEIGHT))
        return count, weight * count, weight * count * weight

    def _summed(self, keys: Sequence[Column], quantities: Sequence[Column], *more: Column) -> list[Array]:
        """Groups by `keys`. Returns an array of shape (groups,) for each key, the row count, each sum and `more`."""
        sums = (sql.sum(quantity).alias(f"s{index}") for index, quantity in enumerate(quantities))
        named = (key.alias(f"k{index}") for index, key in enumerate(keys))
        return _collected(self.frame.groupBy(*named).agg(sql.count("*"), *sums, *more))

    @property
    def _shares_passes(self) -> SliceOf[Self] | None:
        """`slice_of`, if the column has so few slices that one pass over the whole can count them all."""
        return (
            self.slice_of if self.slice_of and len(self.slice_names[self.slice_of.column]) <= _SHARED_SLICES else None
        )

    def _require_all(self, rows: Array) -> None:
        if rows.sum() != self.rows:
            raise Error("Spark: the table changed during the review. Review a snapshot of it.")

    def _by_slice(self, column: str) -> SliceValues:
        return SliceValues(column, len(self.slice_names[column]))

    def _shape(self, rules: Sequence[Grouping]) -> tuple[int, ...]:
        return self.classes, *(rule.n_actions(self.classes) for rule in rules)

    def _cell(self, rules: Sequence[Grouping]) -> Column:
        """Returns the raveled index of each row's class and actions."""
        code = self._column(*LABEL).cast("long")
        for rule in rules:
            code = code * rule.n_actions(self.classes) + rule.decide(self)
        return code

    def _quantities(self) -> list[Column]:
        """Returns the cases, then the three sums of a `Sums` for the weights and for each amount."""
        count, total, squares = self._weights()
        quantities = [count, total, squares, squares]
        for amount in (self._column("amount", name) for name in amount_names(self.names)):
            quantities += [amount * total, amount * squares, amount * squares * amount]
        return quantities

    def _cells(self, rules: Sequence[Grouping]) -> OccupiedCells:
        """Counts by these rules, unless an earlier pass has counted at least as finely."""
        is_small = math.prod(self._shape(rules)) <= _SHARED_CELLS
        if is_small and (shared := self._shares_passes):
            by_slice = self._by_slice(shared.column)
            return shared.whole._cells([by_slice, *rules]).where(by_slice, shared.code)
        for counted in list(self._counted):
            if found := counted.under(rules, self.scales):
                return found
        groupings = list(dict.fromkeys(rules))
        # The slices will be asked the same later, and counting by them too costs next to nothing.
        for by_slice in (self._by_slice(column) for column in self.slice_names if ("slice", column) in self.names):
            if by_slice not in groupings and math.prod(self._shape([*groupings, by_slice])) <= _SHARED_CELLS:
                groupings.append(by_slice)
        codes, *sums = self._summed([self._cell(groupings)], self._quantities())
        self._require_all(sums[0])
        actual, *actions = np.unravel_index(codes, self._shape(groupings))
        self._counted.append(
            cells := OccupiedCells(actual, dict(zip(groupings, actions, strict=True)), np.array(sums, float))
        )
        return cells

    def table(self, rules: Sequence[Grouping], groups: int | None = None) -> ContingencyTable:
        shape, quantities = self._shape(rules), self._quantities()
        if groups and groups > 1:
            found, group, rows, *by_group = self._summed([self._cell(rules), self._group(groups)], quantities)
        else:
            cells = self._cells(rules)
            found = np.ravel_multi_index((cells.actual, *(cells.actions[rule] for rule in rules)), shape)
            group, (rows, *by_group) = np.zeros(len(found), np.intp), cells.sums
        self._require_all(rows)
        codes, cell = np.unique(found, return_inverse=True)
        cases, *totals = (np.bincount(cell, values) for values in by_group)
        if groups:
            place, size = group * len(codes) + cell, groups * len(codes)
            factors: Sequence[Array | None] = [
                np.bincount(place, values, size).reshape(groups, -1) for values in by_group[1::3]
            ]
        else:
            factors = self._factors(rules, codes, quantities[1::3])
        weight, *amounts = (
            Sums._make([*totals[3 * index : 3 * index + 3], factor]) for index, factor in enumerate(factors)
        )
        actual, *decided = np.unravel_index(codes.astype(np.intp), shape)
        by_rule, names = np.array(decided, np.intp).reshape(len(rules), len(codes)), amount_names(self.names)
        return ContingencyTable(
            self.classes, shape[1:], actual, by_rule, cases, weight, dict(zip(names, amounts, strict=True))
        )

    def _group(self, groups: int) -> Column:
        if CLUSTER in self.names:
            return sql.pmod(sql.xxhash64(self._column(*CLUSTER), sql.lit(self.seed)), sql.lit(groups))
        return sql.floor(sql.rand(self.seed) * groups)

    def _factors(self, rules: Sequence[Grouping], codes: Array, quantities: list[Column]) -> Sequence[Array | None]:
        """Returns each quantity's cluster factor, from the Gram matrix of the clusters' cell totals."""
        if CLUSTER not in self.names:
            return [None] * len(quantities)
        size = len(quantities) * len(codes)
        if size > limits.SPARK_CELLS:
            raise Error(
                f"Spark: with `cluster`, the limit is {limits.SPARK_CELLS:,} cells. Use fewer classes or thresholds."
            )
        by_cell = self.frame.groupBy(self._column(*CLUSTER).alias("cluster"), self._cell(rules).alias("cell"))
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

    def rows_by_class(self) -> Array:
        cells = self._cells([])
        return np.bincount(cells.actual, cells.sums[0], self.classes)

    def _rows_by_slice(self, column: str) -> Array:
        cells = self._cells([by_slice := self._by_slice(column)])
        return np.bincount(cells.actions[by_slice], cells.sums[0], by_slice.size)

    def slice_values(self, column: str) -> list[str]:
        return [self.slice_names[column][code] for code in np.flatnonzero(self._rows_by_slice(column))]
