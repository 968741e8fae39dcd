"""One model's scores, sorted within each class, from which every threshold's counts and every curve follow.

Scores are oriented: negated if need be, so that a case is flagged when its score is at or above the threshold.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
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
# A multiple of each length, so that no run spans two blocks.
_CONDENSED_TOGETHER = 1 << 16


class ScoreKey(NamedTuple):
    """A model's score for one class. In a binary task that is class 1."""

    model: str
    of_class: int = 1


@dataclass(frozen=True)
class ClassScores:
    """One class's rising scores, with Σw and Σw² at each. All arrays are [score], and None stands for ones."""

    scores: Array
    weights: Array | None = None
    squares: Array | None = None
    # Σw × amount, for each cost that varies by case.
    amounts: Mapping[str, Array] = field(default_factory=dict)
    # On a grid, `scores` holds each bin's least score, and this holds the class's mean score in the bin.
    means: Array | None = None

    @cached_property
    def total(self) -> float:
        return float(len(self.scores) if self.weights is None else self.weights.sum())

    @cached_property
    def total_squares(self) -> float:
        return float(len(self.scores) if self.squares is None else self.squares.sum())

    @property
    def typical_weight(self) -> float:
        """The size-biased mean weight, Σw² / Σw. `total` over this is the effective sample size (Kish)."""
        return self.total_squares / self.total if self.total else 0.0

    def weighted_scores(self) -> Array:
        scores = self.scores if self.means is None else self.means
        return scores if self.weights is None else scores * self.weights

    @cached_property
    def _nodes(self) -> tuple[Array, Array | None]:
        return condensed(self.scores, self.weights) if self.means is None else (self.means, self.weights)

    @cached_property
    def _nodes_of_moments(self) -> tuple[tuple[Array, Array | None], ...]:
        """The quadrature nodes with their weights, for sums in w² and for sums in w³."""
        if self.weights is None or self.squares is None or self.squares is self.weights:
            return (self._nodes,) * 2
        weights, squares = self.weights, self.squares

        def cubes(part: slice) -> Array:
            return np.asarray(squares[part] ** 2 / weights[part])

        if self.means is not None:
            return (self.means, squares), (self.means, cubes(slice(None)))
        return condensed(self.scores, squares), _condensed(self.scores, cubes)

    def summed(self, terms: Callable[[Array], Sequence[Array]], are_smooth: bool = True) -> Array:
        """Returns Σw × term as [term], where `terms` maps [score] to [term, score]. Smooth terms use `condensed`."""
        scores, weights = self._nodes if are_smooth or self.means is not None else (self.scores, self.weights)
        return _summed(terms, scores, weights)

    def moments(self, influence: Callable[[Array], Array]) -> tuple[float, float]:
        """Returns Σ (w × influence)² and Σ (w × influence)³, for an influence that is smooth in the score."""

        def powers(scores: Array) -> list[Array]:
            values = influence(scores)
            return [squares := values * values, squares * values]

        of_squares, of_cubes = self._nodes_of_moments
        second, third = _summed(powers, *of_squares)
        return float(second), float(third if of_cubes is of_squares else _summed(powers, *of_cubes)[1])

    def between(self, thresholds: Array, values: Array | None) -> Array:
        """Sums [score] values into the [threshold + 1] bins that rising thresholds form. None counts the scores."""
        return self.between_places(self.scores.searchsorted(thresholds), values)

    def between_places(self, places: Array, values: Array | None) -> Array:
        """Like `between`, but takes the number of scores below each threshold."""
        edges = np.concatenate(([0], places, [len(self.scores)]))
        sizes = edges[1:] - edges[:-1]
        if values is None:
            return np.asarray(sizes, np.float64)
        sums = np.zeros(len(sizes))
        if len(values):
            sums[sizes > 0] = np.add.reduceat(values, edges[:-1][sizes > 0], dtype=np.float64)
        return sums


def condensed(scores: Array, weights: Array | None) -> tuple[Array, Array | None]:
    """Compresses sorted probabilities to quadrature nodes and weights, both [node], for sums of smooth functions.

    A narrow run of scores becomes two nodes with its weight, mean and variance. The error is of the order of its
    relative width cubed, which keeps a sum's relative error within 1e-10. Weights of None stand for ones.
    """
    return _condensed(scores, lambda part: None if weights is None else weights[part])


def _condensed(scores: Array, weights_of: Callable[[slice], Array | None]) -> tuple[Array, Array | None]:
    """Asks for the weights a block at a time, so that derived ones are never held whole."""
    if len(scores) < _FEWEST_TO_CONDENSE:
        return scores, weights_of(slice(None))
    parts = (
        part
        for block in blocks(len(scores), _CONDENSED_TOGETHER)
        for part in _condensed_parts(scores[block], weights_of(block))
    )
    nodes, shares = zip(*parts, strict=True)
    return np.concatenate(nodes), np.concatenate(shares)


def _condensed_parts(scores: Array, weights: Array | None) -> Iterator[tuple[Array, Array]]:
    """Yields nodes with their weights: those of the narrow runs of each length, and then the scores that are left."""
    for length in _RUN_LENGTHS:
        whole = len(scores) // length * length
        runs = scores[:whole].reshape(-1, length)
        of_runs = None if weights is None else weights[:whole].reshape(-1, length)
        low, high = runs[:, 0].astype(np.float64), runs[:, -1].astype(np.float64)
        is_narrow = high - low <= _WIDEST * np.minimum(low, 1 - high)
        if not is_narrow.any():
            continue
        total, mean, spread = _moments(runs, of_runs)[:, is_narrow]
        yield from ((node, total / 2) for node in (mean - spread, mean + spread))
        scores = np.append(runs[~is_narrow], scores[whole:])
        weights = None if weights is None or of_runs is None else np.append(of_runs[~is_narrow], weights[whole:])
    yield scores, np.ones(len(scores)) if weights is None else weights


def _moments(runs: Array, weights: Array | None) -> Array:
    """From [run, score] arrays, returns each run's weight, mean and standard deviation as [3, run]."""
    # Moments are taken about the run's first score, to avoid cancellation.
    first = runs[:, :1].astype(np.float64)
    gaps = runs - first
    weighted = gaps if weights is None else gaps * weights
    # Along short rows, `einsum` is several times as fast as `sum`.
    total = np.full(len(runs), float(runs.shape[1])) if weights is None else np.einsum("ij->i", weights)
    mean, square = np.array([np.einsum("ij->i", weighted), np.einsum("ij,ij->i", weighted, gaps)]) / total.clip(1e-300)
    return np.array([total, first[:, 0] + mean, np.sqrt((square - mean**2).clip(0))])


def _summed(terms: Callable[[Array], Sequence[Array]], scores: Array, weights: Array | None) -> Array:
    total = np.zeros(len(terms(np.empty(0))))
    for block in blocks(len(scores)):
        values = terms(scores[block].astype(np.float64, copy=False))
        total += [(term if weights is None else term * weights[block]).sum() for term in values]
    return total


@dataclass(frozen=True)
class ThresholdSweep:
    """The weighted confusion counts at rising thresholds. Each count is [threshold] or [resample, threshold]."""

    thresholds: Array
    counts: Counts
    # For each varying cost, its total in each cell.
    amounts: Mapping[str, Counts]
    # If the counts are a mean over repeats, each repeat's own sweep, for metrics that are not linear in the counts.
    repeats: tuple["ThresholdSweep", ...] = ()
    # If cases can go to review, the reviewed negatives and positives. `counts` has them as decided correctly.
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
        """Selects one resample from a sweep whose counts are [resample, threshold]."""
        amounts = {name: Counts(*(cell[index] for cell in sums)) for name, sums in self.amounts.items()}
        return ThresholdSweep(self.thresholds, Counts(*(cell[index] for cell in self.counts)), amounts)


class Grid(NamedTuple):
    """The least and the greatest score in each bin of a histogram of both classes, as [bin]."""

    lows: Array
    highs: Array

    def high_of(self, lows: Array) -> Array:
        return self.highs[np.searchsorted(self.lows, lows)]


@dataclass(frozen=True)
class SortedScores:
    """One score's sorted values, for the cases of its class (the positives) and for all the others."""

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
        """Returns Σw × term over both classes as [term], where `terms` takes whether the cases are positive."""
        negative, positive = (own.summed(partial(terms, bool(at)), are_smooth) for at, own in enumerate(self.classes))
        return np.asarray(negative + positive)

    @property
    def has_both_classes(self) -> bool:
        return self.negatives.total > 0 and self.positives.total > 0

    def typed(self, thresholds: Array | list[float]) -> Array:
        """Casts thresholds to the scores' dtype, so that a search does not convert every score."""
        return np.asarray(thresholds, self.positives.scores.dtype)

    def thresholds(self, every: bool = False) -> Array:
        """Returns the distinct scores of the positives, or of `every` case, and then infinity, which flags nothing.

        The positives' scores dominate: any other threshold flags the same positives as one of them, and more negatives.
        """
        scores = merged(self.negatives.scores, self.positives.scores) if every else self.positives.scores
        return np.append(distinct(scores), self.typed([np.inf]))

    def sweep(self, thresholds: Array) -> ThresholdSweep:
        """Returns the counts at rising thresholds. On a grid, they are exact only at thresholds that split no bin."""

        def split(of_negatives: Array | None, of_positives: Array | None) -> Counts:
            negative = self.negatives.between(thresholds, of_negatives)
            positive = self.positives.between(thresholds, of_positives)
            both = np.stack([positive, negative])
            flagged, left = remaining_total(both), running_total(both)
            return Counts(tp=flagged[0, 1:-1], fp=flagged[1, 1:-1], fn=left[0, 1:-1], tn=left[1, 1:-1])

        amounts = {name: split(self.negatives.amounts[name], sums) for name, sums in self.positives.amounts.items()}
        return ThresholdSweep(thresholds, split(self.negatives.weights, self.positives.weights), amounts)

    def gap(self, threshold: float) -> tuple[float, float]:
        """Returns the highest score below a threshold and the lowest at or above it, or ±infinity if there is none."""
        below, above, typed = -np.inf, np.inf, self.typed([threshold])[0]
        for side in self.classes:
            index = int(side.scores.searchsorted(typed))
            below = max(below, float(side.scores[index - 1])) if index else below
            above = min(above, float(side.scores[index])) if index < len(side.scores) else above
        if self.grid and np.isfinite(below):
            below = float(self.grid.high_of(self.typed([below]))[0])
        return below, above

    def ties(self, share: float, fewest: int) -> list[tuple[float, float]]:
        """Returns the point masses: scores with at least `share` of the weight and `fewest` effective cases.

        Each is given as its least and greatest value, which differ only on a grid.
        """
        lows = self.quantiles(np.arange(share / 4, 1, share / 2))
        edges = np.column_stack([lows, np.nextafter(lows, np.inf)]).ravel()
        weights = sum(side.between(edges, side.weights)[1::2] for side in self.classes)
        squares = sum(side.between(edges, side.squares)[1::2] for side in self.classes)
        lows = lows[(weights >= share * self.total * (1 - 1e-9)) & (weights**2 >= fewest * squares * (1 - 1e-9))]
        return list(zip(lows.tolist(), (self.grid.high_of(lows) if self.grid else lows).tolist(), strict=True))

    def quantiles(self, shares_below: Array, of_class: int | None = None) -> Array:
        """Returns approximate weighted quantiles, rising and without duplicates, of one class or of both."""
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
    """Returns, as [share], the index of the pool's last score that has at most that share of the cases below it.

    Bisection is about four times as fast as counting the cases below every score of the pool.
    """
    most, found = shares * sum(side.total for side in classes), np.zeros(len(shares), np.intp)
    for bit in reversed(range(len(pool).bit_length())):
        tried = np.minimum(found + (1 << bit), len(pool) - 1)
        found = np.where(sum(side.scores.searchsorted(pool[tried]) for side in classes) <= most, tried, found)
    return found


def scores_of_bins(lows: Array, highs: Array, sums: Array, amounts: Sequence[str]) -> SortedScores:
    """`lows` and `highs` are the least and greatest score of each rising [bin]. If they are equal, nothing is lost.

    `sums` is [quantity, class, bin]. The quantities are Σw, Σw², Σw × score, and then Σw × amount for each amount.
    """
    is_exact = np.array_equal(lows, highs)

    def of_class(index: int) -> ClassScores:
        is_used = sums[0, index] > 0
        weights, squares, scores, *costs = sums[:, index, is_used]
        means = None if is_exact else (scores / weights).clip(lows[is_used], highs[is_used])
        return ClassScores(lows[is_used], weights, squares, dict(zip(amounts, costs, strict=True)), means)

    return SortedScores(
        of_class(0), of_class(1), (float(lows[0]), float(highs[-1])), None if is_exact else Grid(lows, highs)
    )
