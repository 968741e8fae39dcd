"""One score's sorted values by class: the summary from which every threshold and curve follows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from cmx_report.metrics import Counts
from cmx_report.stats.arrays import Array, blocks, distinct, merged, remaining_total, running_total

# Runs of the first length that are too wide are tried again at the next.
_RUN_LENGTHS = (512, 16)
# A run is condensed if it spans at most this share of its distance from 0 and from 1.
_WIDEST = 1e-3
_FEWEST_TO_CONDENSE = 100_000


class ScoreKey(NamedTuple):
    """A model's score for one class. In a binary task that is class 1."""

    model: str
    of_class: int = 1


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

    @cached_property
    def _nodes(self) -> tuple[Array, Array | None]:
        return condensed(self.scores, self.weights) if self.means is None else (self.means, self.weights)

    @cached_property
    def _nodes_of_moments(self) -> tuple[tuple[Array, Array | None], ...]:
        """Those for the squares of the cases' weighted influences, and those for their cubes."""
        if self.weights is None or self.squares is None or self.squares is self.weights:
            return (self._nodes,) * 2
        by_power = (self.squares, self.squares**2 / self.weights)
        return tuple(condensed(self.scores, own) if self.means is None else (self.means, own) for own in by_power)

    def summed(self, terms: Callable[[Array], Sequence[Array]], are_smooth: bool = True) -> Array:
        """The weighted sum of each of `terms(scores)`. Smooth terms of probabilities are summed far faster."""
        scores, weights = self._nodes if are_smooth or self.means is not None else (self.scores, self.weights)
        return _summed(terms, scores, weights)

    def moments(self, influence: Callable[[Array], Array]) -> tuple[float, float]:
        """The sums of the squares and of the cubes of the cases' weighted influences, which are smooth."""

        def powers(scores: Array) -> list[Array]:
            values = influence(scores)
            return [squares := values * values, squares * values]

        of_squares, of_cubes = self._nodes_of_moments
        second, third = _summed(powers, *of_squares)
        return float(second), float(third if of_cubes is of_squares else _summed(powers, *of_cubes)[1])

    def between(self, thresholds: Array, values: Array | None) -> Array:
        """Sums of `values` below the first rising threshold, between neighbours, and from the last one up."""
        return self.between_places(self.scores.searchsorted(thresholds), values)

    def between_places(self, places: Array, values: Array | None) -> Array:
        """The same, given how many scores lie below each threshold."""
        edges = np.concatenate(([0], places, [len(self.scores)]))
        sizes = edges[1:] - edges[:-1]
        if values is None:
            return np.asarray(sizes, np.float64)
        sums = np.zeros(len(sizes))
        if len(values):
            sums[sizes > 0] = np.add.reduceat(values, edges[:-1][sizes > 0], dtype=np.float64)
        return sums


def condensed(scores: Array, weights: Array | None) -> tuple[Array, Array | None]:
    """Nodes and their weights, with None for ones.

    A narrow run of scores becomes two nodes that have its weight, mean and variance. Only its skew is lost, so the
    error is of the order of its relative width cubed, which keeps a sum within 1e-10 of its size.
    """
    if len(scores) < _FEWEST_TO_CONDENSE:
        return scores, weights
    nodes, shares = [], []
    for length in _RUN_LENGTHS:
        whole = len(scores) // length * length
        runs = scores[:whole].reshape(-1, length)
        of_runs = None if weights is None else weights[:whole].reshape(-1, length)
        low, high = runs[:, 0].astype(np.float64), runs[:, -1].astype(np.float64)
        is_narrow = high - low <= _WIDEST * np.minimum(low, 1 - high)
        for block in blocks(len(runs), (1 << 16) // length):
            if is_narrow[block].any():
                moments = _moments(runs[block], None if of_runs is None else of_runs[block])
                total, mean, spread = moments[:, is_narrow[block]]
                nodes += [mean - spread, mean + spread]
                shares += [total / 2] * 2
        scores = np.r_[runs[~is_narrow].ravel(), scores[whole:]]
        weights = None if weights is None or of_runs is None else np.r_[of_runs[~is_narrow].ravel(), weights[whole:]]
    shares.append(np.ones(len(scores)) if weights is None else weights)
    return np.concatenate([*nodes, scores]), np.concatenate(shares)


def _moments(runs: Array, weights: Array | None) -> Array:
    """Each run's weight, mean and standard deviation. They are taken about its first score, so as to lose no digits."""
    first = runs[:, :1].astype(np.float64)
    gaps = runs - first
    weighted = gaps if weights is None else gaps * weights
    total = np.full(len(runs), float(runs.shape[1])) if weights is None else weights.sum(axis=1)
    mean, square = (sums / total.clip(1e-300) for sums in (weighted.sum(axis=1), np.einsum("ij,ij->i", weighted, gaps)))
    return np.array([total, first[:, 0] + mean, np.sqrt((square - mean**2).clip(0))])


def _summed(terms: Callable[[Array], Sequence[Array]], scores: Array, weights: Array | None) -> Array:
    total = np.zeros(len(terms(np.empty(0))))
    for block in blocks(len(scores)):
        values = terms(scores[block].astype(np.float64, copy=False))
        total += [(term if weights is None else term * weights[block]).sum() for term in values]
    return total


@dataclass(frozen=True)
class ThresholdSweep:
    """Exact totals at each of some rising thresholds."""

    thresholds: Array
    counts: Counts
    # For each varying cost, its total in each cell.
    amounts: Mapping[str, Counts]
    # Each repeat's own totals, where these are their mean and a metric that is not linear in them is wanted.
    repeats: tuple["ThresholdSweep", ...] = ()
    # Under review bands, the negatives and the positives that are reviewed. `counts` has them as decided rightly.
    reviewed: tuple[Array, Array] | None = None

    def take(self, chosen: Array) -> "ThresholdSweep":
        def part(counts: Counts) -> Counts:
            return Counts(*(cell[chosen] for cell in counts))

        return ThresholdSweep(
            self.thresholds[chosen],
            part(self.counts),
            {name: part(sums) for name, sums in self.amounts.items()},
            tuple(sweep.take(chosen) for sweep in self.repeats),
            self.reviewed and (self.reviewed[0][chosen], self.reviewed[1][chosen]),
        )

    def of_resample(self, index: int) -> "ThresholdSweep":
        """One of the sweeps in a sweep whose counts are [resample, threshold]."""
        amounts = {name: Counts(*(cell[index] for cell in sums)) for name, sums in self.amounts.items()}
        return ThresholdSweep(self.thresholds, Counts(*(cell[index] for cell in self.counts)), amounts)


class Grid(NamedTuple):
    """The least and the greatest score in each bin, of both classes together."""

    lows: Array
    highs: Array

    def high_of(self, lows: Array) -> Array:
        return self.highs[np.searchsorted(self.lows, lows)]


@dataclass(frozen=True)
class SortedScores:
    """One score's values in rising order, for the cases of its class and for all the others."""

    negatives: ClassScores
    positives: ClassScores
    # The lowest and highest oriented score. A grid's edges would not show them.
    extremes: tuple[float, float]
    grid: Grid | None = None

    @property
    def classes(self) -> tuple[ClassScores, ClassScores]:
        return self.negatives, self.positives

    @property
    def total(self) -> float:
        return self.negatives.total + self.positives.total

    def summed(self, terms: Callable[[bool, Array], Sequence[Array]], are_smooth: bool = True) -> Array:
        """The weighted sum over both classes of each of `terms(is_positive, scores)`."""
        negative, positive = (own.summed(partial(terms, bool(at)), are_smooth) for at, own in enumerate(self.classes))
        return np.asarray(negative + positive)

    @property
    def has_both_classes(self) -> bool:
        return self.negatives.total > 0 and self.positives.total > 0

    def typed(self, thresholds: Array | list[float]) -> Array:
        """Cuts in the scores' own type, so that a search does not convert every score."""
        return np.asarray(thresholds, self.positives.scores.dtype)

    def thresholds(self, every: bool = False) -> Array:
        """The thresholds worth trying. Any other flags the same positives as one of these, and more negatives."""
        scores = merged(self.negatives.scores, self.positives.scores) if every else self.positives.scores
        return np.append(distinct(scores), self.typed([np.inf]))

    def sweep(self, thresholds: Array) -> ThresholdSweep:
        """On a grid, it is exact only at thresholds that lie in no bin's interior."""

        def split(of_negatives: Array | None, of_positives: Array | None) -> Counts:
            negative = self.negatives.between(thresholds, of_negatives)
            positive = self.positives.between(thresholds, of_positives)
            both = np.stack([positive, negative])
            flagged, left = remaining_total(both), running_total(both)
            return Counts(tp=flagged[0, 1:-1], fp=flagged[1, 1:-1], fn=left[0, 1:-1], tn=left[1, 1:-1])

        amounts = {name: split(self.negatives.amounts[name], sums) for name, sums in self.positives.amounts.items()}
        return ThresholdSweep(thresholds, split(self.negatives.weights, self.positives.weights), amounts)

    def gap(self, threshold: float) -> tuple[float, float]:
        """The highest score below a threshold and the lowest at or above it."""
        below, above, typed = -np.inf, np.inf, self.typed([threshold])[0]
        for side in self.classes:
            index = int(side.scores.searchsorted(typed))
            below = max(below, float(side.scores[index - 1])) if index else below
            above = min(above, float(side.scores[index])) if index < len(side.scores) else above
        if self.grid and np.isfinite(below):
            below = float(self.grid.high_of(self.typed([below]))[0])
        return below, above

    def ties(self, share: float, fewest: int) -> list[tuple[float, float]]:
        """The scores that hold this share of the weight, with an effective size of at least `fewest`.

        Each is given as its least and greatest value, which differ only on a grid.
        """
        lows = self.quantiles(np.arange(share / 4, 1, share / 2))
        edges = np.column_stack([lows, np.nextafter(lows, np.inf)]).ravel()
        weights = sum(side.between(edges, side.weights)[1::2] for side in self.classes)
        squares = sum(side.between(edges, side.squares)[1::2] for side in self.classes)
        lows = lows[(weights >= share * self.total * (1 - 1e-9)) & (weights**2 >= fewest * squares * (1 - 1e-9))]
        return list(zip(lows.tolist(), (self.grid.high_of(lows) if self.grid else lows).tolist(), strict=True))

    def quantiles(self, shares_below: Array, of_class: int | None = None) -> Array:
        """Scores with about these shares of the weight below them, in one class or without regard to class."""
        pooled = self.classes if of_class is None else [self.classes[of_class]]
        # A thinned pool is enough: callers need thresholds that are spread out, and count at them exactly.
        stride = max(1, sum(len(side.scores) for side in pooled) // 100_000)
        pool = distinct(merged(*(side.scores[::stride] for side in pooled)))
        if not len(pool):
            return pool
        if all(side.weights is None for side in pooled):
            return distinct(pool[np.sort(_last_within(pool, pooled, np.asarray(shares_below)))])
        below = running_total(np.sum([side.between(pool, side.weights) for side in pooled], axis=0))
        found = np.searchsorted(below[1:-1], np.asarray(shares_below) * below[-1], "right") - 1
        return distinct(pool[np.sort(found.clip(0))])


def _last_within(pool: Array, classes: Sequence[ClassScores], shares: Array) -> Array:
    """For each share, the index of the pool's last score that has at most that share of the cases below it.

    Bisecting is far faster than counting below every score of the pool.
    """
    most, found = shares * sum(side.total for side in classes), np.zeros(len(shares), np.intp)
    for bit in reversed(range(len(pool).bit_length())):
        tried = np.minimum(found + (1 << bit), len(pool) - 1)
        found = np.where(sum(side.scores.searchsorted(pool[tried]) for side in classes) <= most, tried, found)
    return found
