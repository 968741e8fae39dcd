"""Joint counts of the label and some decisions: the summary behind every figure at a fixed rule."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from cmx_report.metrics import Counts
from cmx_report.stats.arrays import Array, remaining_total, running_total
from cmx_report.stats.tally import Sweep


class Sums(NamedTuple):
    """Per cell, for weights w and a quantity x: the sums of w x, of w² x, and of w² x²."""

    total: Array
    cross: Array
    squares: Array
    # A sparse matrix F, a column a cell, whose F'F equals that of the totals by cluster.
    by_cluster: Any = None


@dataclass(frozen=True)
class Table:
    """Only occupied cells are held, so that many classes or several rules stay small."""

    classes: int
    actual: Array
    # One row for each rule.
    decided: Array
    cases: Array
    weight: Sums
    amounts: Mapping[str, Sums] = field(default_factory=dict)

    @property
    def is_plain(self) -> bool:
        """Whether the cells are counts of independent cases, so that exact methods apply."""
        is_unweighted = np.array_equal(self.cases, self.weight.total) and np.array_equal(
            self.cases, self.weight.squares
        )
        return is_unweighted and self.weight.by_cluster is None

    def by_class(self, values: Array) -> Array:
        return np.bincount(self.actual, values, self.classes).astype(np.float64)

    def typical_weights(self) -> Array:
        """What one more case of each class would weigh. A class that is absent borrows from the others."""
        totals, squares = self.by_class(self.weight.total), self.by_class(self.weight.squares)
        overall = squares.sum() / totals.sum() if totals.any() else 1.0
        return np.asarray(np.divide(squares, totals, out=np.full(self.classes, overall), where=totals > 0))

    def matrix(self, totals: Array | None = None) -> Array:
        """The first rule's confusion matrix, of the weights unless other totals are given."""
        cells, totals = self.actual * self.classes + self.decided[0], self.weight.total if totals is None else totals
        return np.bincount(cells, totals, self.classes**2).reshape(self.classes, self.classes)

    def counts(self, totals: Array | None = None) -> Counts:
        (tn, fp), (fn, tp) = self.matrix(totals)
        return Counts(tp, fp, fn, tn)

    def sweep(self, cuts: Array, weights: Array, amounts: Mapping[str, Array]) -> Sweep:
        """From a table of one ladder, these totals of its cells at each of its cuts."""

        def counts(totals: Array) -> Counts:
            by_level = np.zeros((2, len(cuts) + 1))
            by_level[self.actual, self.decided[0]] = totals
            (fp, tp), (tn, fn) = remaining_total(by_level)[:, 1:-1], running_total(by_level)[:, 1:-1]
            return Counts(tp, fp, fn, tn)

        return Sweep(cuts, counts(weights), {name: counts(totals) for name, totals in amounts.items()})

    def rung(self, index: int) -> "Table":
        """From a table of one ladder, the binary table of one of its cuts."""
        codes, cell = np.unique(self.actual * 2 + (self.decided[0] > index), return_inverse=True)
        merge = np.eye(len(codes))[cell]

        def merged(sums: Sums) -> Sums:
            by_cluster = None if sums.by_cluster is None else sums.by_cluster @ merge
            return Sums(sums.total @ merge, sums.cross @ merge, sums.squares @ merge, by_cluster)

        return replace(
            self,
            actual=codes // 2,
            decided=(codes % 2)[np.newaxis],
            cases=self.cases @ merge,
            weight=merged(self.weight),
            amounts={name: merged(sums) for name, sums in self.amounts.items()},
        )


def compact_factors(gram: Array, parts: int) -> list[Array]:
    """A square root of the clusters' Gram matrix, split by quantity. Its size ignores the number of clusters."""
    # Weights and amounts can differ by many orders of magnitude, so decompose the correlations.
    scale = np.sqrt(np.diag(gram))
    scale[scale == 0] = 1
    values, vectors = np.linalg.eigh(gram / np.outer(scale, scale))
    return np.split((vectors * np.sqrt(values.clip(0))).T * scale, parts, axis=1)
