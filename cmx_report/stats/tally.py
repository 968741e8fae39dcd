"""One score's sorted values by class: the summary from which every threshold and curve follows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cmx_report.metrics import Counts
from cmx_report.stats.arrays import Array, blocks, distinct, places_of, remaining_total, running_total


@dataclass(frozen=True)
class ClassScores:
    """Rising oriented scores, each with its sums of weights and of squared weights. None stands for ones."""

    scores: Array
    weights: Array | None = None
    squares: Array | None = None
    # Weighted sums of each cost that varies by case.
    amounts: Mapping[str, Array] = field(default_factory=dict)
    # On a grid, `scores` are the bins' lower edges, and these are the mean scores inside them.
    means: Array | None = None

    @cached_property
    def total(self) -> float:
        return float(len(self.scores) if self.weights is None else self.weights.sum())

    @cached_property
    def total_squares(self) -> float:
        return float(len(self.scores) if self.squares is None else self.squares.sum())

    @property
    def typical_weight(self) -> float:
        """The weight of the case that a random unit of weight belongs to."""
        return self.total_squares / self.total if self.total else 0.0

    def weighted_scores(self) -> Array:
        scores = self.scores if self.means is None else self.means
        return scores if self.weights is None else scores * self.weights

    def summed(self, terms: Callable[[Array], Sequence[Array]], squared: bool = False) -> Array:
        """The weighted sum of each of `terms(scores)`."""
        scores = self.scores if self.means is None else self.means
        weights = self.squares if squared else self.weights
        total = np.zeros(len(terms(np.empty(0))))
        for block in blocks(len(scores)):
            values = terms(scores[block].astype(np.float64, copy=False))
            total += [(each if weights is None else each * weights[block]).sum() for each in values]
        return total

    def between(self, cuts: Array, values: Array | None) -> Array:
        """Sums of `values` below the first rising cut, between neighbours, and from the last one up."""
        edges = np.r_[0, places_of(cuts, self.scores), len(self.scores)]
        sizes = np.diff(edges)
        if values is None:
            return np.asarray(sizes, np.float64)
        sums = np.zeros(len(sizes))
        if len(values):
            sums[sizes > 0] = np.add.reduceat(values, edges[:-1][sizes > 0], dtype=np.float64)
        return sums


@dataclass(frozen=True)
class Sweep:
    """Exact totals at each of some rising cuts."""

    cuts: Array
    counts: Counts
    # For each varying cost, its total in each cell.
    amounts: Mapping[str, Counts]

    def take(self, chosen: Array) -> "Sweep":
        def part(counts: Counts) -> Counts:
            return Counts(*(cell[chosen] for cell in counts))

        return Sweep(self.cuts[chosen], part(self.counts), {name: part(sums) for name, sums in self.amounts.items()})


class Grid(NamedTuple):
    """The least and the greatest score in each bin, of both classes together."""

    lows: Array
    highs: Array

    def high_of(self, lows: Array) -> Array:
        return self.highs[np.searchsorted(self.lows, lows)]


@dataclass(frozen=True)
class Tally:
    negatives: ClassScores
    positives: ClassScores
    # The lowest and highest oriented score. A grid's edges would not show them.
    extremes: tuple[float, float]
    grid: Grid | None = None

    @property
    def classes(self) -> tuple[ClassScores, ClassScores]:
        return self.negatives, self.positives

    @property
    def has_both_classes(self) -> bool:
        return self.negatives.total > 0 and self.positives.total > 0

    def typed(self, cuts: Array | list[float]) -> Array:
        """Cuts in the scores' own type, so that a search does not convert every score."""
        return np.asarray(cuts, self.positives.scores.dtype)

    def cuts(self, every: bool = False) -> Array:
        """The cuts worth trying. Any other flags the same positives as one of these, and more negatives."""
        scores = np.sort(np.r_[self.negatives.scores, self.positives.scores]) if every else self.positives.scores
        return np.append(distinct(scores), self.typed([np.inf]))

    def sweep(self, cuts: Array) -> Sweep:
        """On a grid, it is exact only at cuts that lie in no bin's interior."""

        def split(of_negatives: Array | None, of_positives: Array | None) -> Counts:
            negative, positive = self.negatives.between(cuts, of_negatives), self.positives.between(cuts, of_positives)
            flagged, left = (
                remaining_total(np.stack([positive, negative])),
                running_total(np.stack([positive, negative])),
            )
            return Counts(tp=flagged[0, 1:-1], fp=flagged[1, 1:-1], fn=left[0, 1:-1], tn=left[1, 1:-1])

        amounts = {name: split(self.negatives.amounts[name], sums) for name, sums in self.positives.amounts.items()}
        return Sweep(cuts, split(self.negatives.weights, self.positives.weights), amounts)

    def gap(self, cut: float) -> tuple[float, float]:
        """The highest score below a cut and the lowest at or above it."""
        below, above = -np.inf, np.inf
        for each in self.classes:
            index = int(np.searchsorted(each.scores, self.typed([cut]))[0])
            below = max(below, float(each.scores[index - 1])) if index else below
            above = min(above, float(each.scores[index])) if index < len(each.scores) else above
        if self.grid and np.isfinite(below):
            below = float(self.grid.high_of(self.typed([below]))[0])
        return below, above

    def quantile_cuts(self, shares_below: Array, of_class: int | None = None) -> Array:
        """Scores with about these shares of the weight below them, in one class or without regard to class."""
        pooled = self.classes if of_class is None else [self.classes[of_class]]
        # A thinned pool is enough: callers need cuts that are spread out, and count at them exactly.
        stride = max(1, sum(len(each.scores) for each in pooled) // 100_000)
        pool = distinct(np.sort(np.concatenate([each.scores[::stride] for each in pooled])))
        if not len(pool):
            return pool
        below = running_total(np.sum([each.between(pool, each.weights) for each in pooled], axis=0))
        found = np.searchsorted(below[1:-1], np.asarray(shares_below) * below[-1], "right") - 1
        return distinct(pool[np.sort(found.clip(0))])
