"""The contingency table of true class by rules' actions, from which every metric at a fixed rule is estimated."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cmx_report.metrics import Counts
from cmx_report.stats.arrays import Array, remaining_total, running_total
from cmx_report.stats.summaries.sorted_scores import SortedScores, ThresholdSweep


class Sums(NamedTuple):
    """Σwx, Σw²x and Σw²x² as [cell], for case weights w and a per-case quantity x. For the weights alone, x is 1."""

    total: Array
    cross: Array
    squares: Array
    # With clusters, a dense or sparse F as [any, cell] with F'F = G'G, where G holds Σwx as [cluster, cell].
    by_cluster: Any = None


@dataclass(frozen=True)
class ContingencyTable:
    """A sparse table of cases by true class and by each rule's action. Only the non-empty cells are stored."""

    n_classes: int
    # How many actions each rule has.
    n_actions: tuple[int, ...]
    # The true class as [cell], the actions as [rule, cell], and the unweighted number of cases as [cell].
    actual: Array
    actions: Array
    cases: Array
    weight: Sums
    amounts: Mapping[str, Sums] = field(default_factory=dict)
    # Set if the weights are post-stratified by the first rule's decision, and so vary with that and not the class.
    is_weighted_by_decision: bool = False
    # If the models have repeats, this table is the mean of these, of which `independent_repeats` share no repeat.
    repeats: tuple["ContingencyTable", ...] = ()
    independent_repeats: int = 1

    @cached_property
    def is_plain(self) -> bool:
        """Whether the cases are unweighted and unclustered, so that exact methods apply."""
        weights = self.weight.total, self.weight.squares
        return self.weight.by_cluster is None and all(own is self.cases or (own == self.cases).all() for own in weights)

    @property
    def has_review(self) -> bool:
        """In a table of decision rules, whether any of them can send a case to review."""
        return any(actions > self.n_classes for actions in self.n_actions)

    @cached_property
    def decided(self) -> "ContingencyTable":
        """For decision rules, the table after review, in which each reviewed case counts as decided correctly."""
        if not self.has_review:
            return self
        return replace(
            self,
            n_actions=(self.n_classes,) * len(self.n_actions),
            actions=np.where(self.actions == self.n_classes, self.actual, self.actions),
            repeats=tuple(table.decided for table in self.repeats),
        )

    def reviewed(self) -> Array:
        """Returns the weight that the first rule sends to review, as [class]."""
        return self.by_class(self.weight.total * (self.actions[0] == self.n_classes))

    def by_class(self, values: Array) -> Array:
        """Sums [cell] values into [class]."""
        return np.bincount(self.actual, values, self.n_classes).astype(np.float64)

    def typical_weights(self) -> Array:
        """Returns the size-biased mean weight Σw² / Σw as [class]. An absent class gets that of all the cases."""
        totals, squares = self.by_class(self.weight.total), self.by_class(self.weight.squares)
        overall = squares.sum() / totals.sum() if totals.any() else 1.0
        return np.asarray(np.divide(squares, totals, out=np.full(self.n_classes, overall), where=totals > 0))

    @cached_property
    def unseen_weights(self) -> Array:
        """The weight of an unseen case: [class, first rule's action] if `is_weighted_by_decision`, else [class, 1]."""
        if not self.is_weighted_by_decision:
            return self.typical_weights()[:, np.newaxis]
        totals, squares = self.matrix(), self.matrix(self.weight.squares)
        by_cell, by_decision = squares / totals.clip(1e-300), squares.sum(axis=0) / totals.sum(axis=0).clip(1e-300)
        return np.asarray(np.maximum(by_cell, np.where(by_decision > 0, by_decision, by_decision.max())))

    def matrix(self, totals: Array | None = None, rule: int = 0) -> Array:
        """Returns a rule's confusion matrix as [class, action], of the weights or of other [cell] totals."""
        shape = (self.n_classes, self.n_actions[rule])
        cells = np.ravel_multi_index((self.actual, self.actions[rule]), shape)
        return np.bincount(cells, self.weight.total if totals is None else totals, shape[0] * shape[1]).reshape(shape)

    def counts(self, totals: Array | None = None) -> Counts:
        (tn, fp), (fn, tp) = self.decided.matrix(totals)
        return Counts(tp, fp, fn, tn)

    def sweep(self, thresholds: Array, weights: Array, amounts: Mapping[str, Array]) -> ThresholdSweep:
        """For a table of `ThresholdBins`, returns the confusion counts at each of its thresholds.

        Weights and amounts that are [cell] give [threshold], and those that are [resample, cell] give
        [resample, threshold].
        """

        def counts(totals: Array) -> Counts:
            size, rows = 2 * (len(thresholds) + 1), math.prod(totals.shape[:-1])
            places = size * np.arange(rows)[:, np.newaxis] + (size // 2 * self.actual + self.actions[0])
            by_bin = np.bincount(places.ravel(), totals.ravel(), rows * size).reshape(*totals.shape[:-1], 2, -1)
            (fp, tp), (tn, fn) = (sums(by_bin)[..., 1:-1].swapaxes(0, -2) for sums in (remaining_total, running_total))
            return Counts(tp, fp, fn, tn)

        return ThresholdSweep(thresholds, counts(weights), {name: counts(totals) for name, totals in amounts.items()})

    def at_threshold(self, index: int) -> "ContingencyTable":
        """Collapses a table of `ThresholdBins` to the 2 × 2 table at one of its thresholds."""
        cells = self.actual * 2 + (self.actions[0] > index)
        codes = np.flatnonzero(np.bincount(cells))
        merge = np.eye(4)[:, codes].take(cells, axis=0)

        def merged(sums: Sums) -> Sums:
            by_cluster = None if sums.by_cluster is None else sums.by_cluster @ merge
            return Sums(sums.total @ merge, sums.cross @ merge, sums.squares @ merge, by_cluster)

        return replace(
            self,
            actual=codes // 2,
            n_actions=(2,),
            actions=(codes % 2)[np.newaxis],
            cases=self.cases @ merge,
            weight=merged(self.weight),
            amounts={name: merged(sums) for name, sums in self.amounts.items()},
            repeats=tuple(table.at_threshold(index) for table in self.repeats),
        )


def table_of_thresholds(scores: SortedScores, oriented: list[float]) -> ContingencyTable | None:
    """Counts unweighted scores into a table of `ThresholdBins`. Returns None if a threshold splits a grid's bin."""
    thresholds = scores.typed(oriented)
    if scores.grid and np.any(scores.grid.lows.searchsorted(thresholds) != scores.grid.highs.searchsorted(thresholds)):
        return None
    counts = np.array([own.between(thresholds, own.weights) for own in scores.classes])
    actual, actions = np.nonzero(counts)
    cases = counts[actual, actions]
    return ContingencyTable(2, (len(oriented) + 1,), actual, actions[np.newaxis], cases, Sums(cases, cases, cases))


def weighted_table_of_thresholds(scores: SortedScores, oriented: list[float]) -> ContingencyTable:
    """Sums weighted scores into a table of `ThresholdBins`. Each score must be one case's, as on a grid it is not."""
    thresholds = scores.typed(oriented)
    cases, total, squares = np.stack(
        [[own.between(thresholds, values) for values in (None, own.weights, own.squares)] for own in scores.classes], 1
    )
    actual, actions = cells = np.nonzero(cases)
    weight = Sums(total[cells], squares[cells], squares[cells])
    return ContingencyTable(2, (len(oriented) + 1,), actual, actions[np.newaxis], cases[cells], weight)


def compact_factors(gram: Array, parts: int) -> list[Array]:
    """Factors the Gram matrix G'G of cluster totals into `Sums.by_cluster`, whose size then ignores the clusters.

    Each axis of `gram` runs over quantity and then cell. Returns [any, cell] for each of the `parts` quantities.
    """
    # Weights and amounts can differ by many orders of magnitude, so decompose the correlations.
    scale = np.sqrt(np.diag(gram))
    scale[scale == 0] = 1
    values, vectors = np.linalg.eigh(gram / np.outer(scale, scale))
    return np.split((vectors * np.sqrt(values.clip(0))).T * scale, parts, axis=1)
