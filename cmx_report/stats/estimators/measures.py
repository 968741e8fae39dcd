"""The mean, the 95th percentile and the share of a number that a model has for each case, such as a latency."""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np
from scipy import special

from cmx_report.stats.arrays import Array
from cmx_report.stats.estimators.score_column import ScoreColumn
from cmx_report.stats.estimators.varying_costs import gamma_reach
from cmx_report.stats.intervals.proportions import Proportion
from cmx_report.stats.intervals.statistic import Bounds
from cmx_report.stats.summaries.influence import InfluenceStatistic, PairedDifference, Term
from cmx_report.stats.summaries.sorted_scores import SortedScores

_LEVEL = 0.95
# Fewer effective cases say too little of how large a value can be, so their mean has no bounds.
_FEWEST_FOR_A_MEAN = 20
# Sums of weights land a few units in the last place away from the share that they make up.
_ROUNDING = 1e-12


def _squares(values: SortedScores) -> float:
    return sum(side.total_squares for side in values.classes)


def _step(values: SortedScores) -> float:
    """Returns one case's share of the weight, which is 1 over the effective sample size (Kish)."""
    return _squares(values) / values.total**2


@dataclass(frozen=True, kw_only=True)
class Mean(InfluenceStatistic):
    """A mean with the gamma interval of a varying cost, which adds an unseen case (Fay and Feuer, 1997)."""

    # The third cumulant over the variance.
    skew: float
    # How far one unseen case would lower and raise the value.
    unseen: Bounds
    effective_cases: float

    def interval(self, z: float, error: float, unit: float) -> Bounds:
        if self.effective_cases / unit < _FEWEST_FOR_A_MEAN * (1 - _ROUNDING):
            return self.limits
        skew, alpha = self.skew * error**2 / self.variance if self.variance else 0.0, float(special.ndtr(-z))
        down, up = (
            gamma_reach(error**2, side * skew, jump * unit, alpha)
            for side, jump in zip((-1, 1), self.unseen, strict=True)
        )
        return self.value - down, self.value + up


def mean(column: ScoreColumn) -> Mean:
    """The unseen case is the least or the greatest value that was seen. A flat price thus has no margin."""
    values, (least, most) = column.sorted_scores, column.sorted_scores.extremes
    total = float(values.summed(lambda _, own: [own], are_smooth=False)[0])
    value, step = min(max(total / values.total, least), most), _step(values)

    def influence(own: Array) -> Array:
        return np.asarray((own.astype(float) - value) / values.total)

    variance, cumulant = np.sum([side.moments(influence) for side in values.classes], axis=0).tolist()
    return Mean(
        value=value,
        terms=[Term(column.key, lambda _, own: influence(own))],
        variance=variance,
        jump=(most - value) * step,
        limits=(0, math.inf),
        method=column.method("gamma"),
        skew=cumulant / variance if variance else 0.0,
        unseen=((value - least) * step, (most - value) * step),
        effective_cases=1 / step,
    )


class DifferenceOfMeans(PairedDifference):
    """MOVER, and no narrower than the paired Wald interval. Where two means move as one, MOVER's margins can cancel."""

    def bounds(self, alpha: float, growth: float = 1) -> Bounds:
        (low, high), (wald_low, wald_high) = super().bounds(alpha, growth), self.wald(alpha, growth)
        return min(low, wald_low), max(high, wald_high)


def _share_above(column: ScoreColumn, threshold: float) -> tuple[float, float, Term]:
    """Returns the share of the weight above a value, with its variance and its influence function."""
    values, edge = column.sorted_scores, np.nextafter([threshold], np.inf)
    weights = sum(side.between(edge, side.weights) for side in values.classes)
    squares = sum(side.between(edge, side.squares) for side in values.classes)
    share = float(cast(Array, weights)[1] / values.total)
    variance = float(squares @ (np.array([share, 1 - share]) / values.total) ** 2)
    return share, variance, Term(column.key, lambda _, own: ((own > threshold) - share) / values.total)


@dataclass(frozen=True, kw_only=True)
class Share(InfluenceStatistic):
    """The mean of a column of 0 and 1, with the Clopper-Pearson interval. `jump` is one case's share of the weight."""

    def bounds(self, alpha: float, growth: float = 1) -> Bounds:
        share = Proportion(self.value, self.variance or 0.0, (self.jump, self.jump), self.design, self.method)
        return share.bounds(alpha, growth)


def share(column: ScoreColumn) -> Share:
    value, variance, term = _share_above(column, 0.5)
    step, method = _step(column.sorted_scores), column.method("Clopper-Pearson")
    return Share(value=value, terms=[term], variance=variance, jump=step, limits=(0, 1), method=method)


@dataclass(frozen=True)
class Distribution:
    """The quantile function of a weighted sample, by the inverse of its distribution function."""

    # Rising values as [value], each as the least and the greatest of its bin, and the share of the weight up to it.
    lows: Array
    highs: Array
    shares: Array

    @classmethod
    def of(cls, values: SortedScores) -> "Distribution":
        lows = np.concatenate([side.scores for side in values.classes])
        weights = [np.ones(len(side.scores)) if side.weights is None else side.weights for side in values.classes]
        order = np.argsort(lows, kind="stable")
        highs = values.grid.high_of(lows[order]) if values.grid else None
        shares = np.concatenate(weights)[order].cumsum() / values.total
        return cls(lows := lows[order], lows if highs is None else highs, shares)

    def at(self, level: float) -> Bounds:
        """Returns the ends of the first bin that brings the share to `level`. They are equal unless on a grid."""
        index = min(int(self.shares.searchsorted(level - _ROUNDING)), len(self.shares) - 1)
        return float(self.lows[index]), float(self.highs[index])


@dataclass(frozen=True, kw_only=True)
class Percentile(InfluenceStatistic):
    """A percentile whose bounds are order statistics, from the binomial law of the cases below it.

    With weights or clusters, that law takes the effective sample size, as in Woodruff's (1952) interval.
    """

    distribution: Distribution
    effective_cases: float

    def interval(self, z: float, error: float, unit: float) -> Bounds:
        cases, alpha = self.effective_cases / unit, float(special.ndtr(-z))

        def rank(level: float) -> float:
            """The least k for which k or more cases lie in a tail of this share with a chance of at most alpha."""
            if level**cases > alpha:
                return math.inf
            return float(special.bdtrik(1 - alpha, cases, level)) + 1

        upper, from_top = rank(_LEVEL), rank(1 - _LEVEL)
        low = self.distribution.at((math.floor(cases + 1 - from_top + 1e-9)) / cases)[0] if from_top < cases else 0.0
        return low, self.distribution.at(upper / cases)[1] if upper <= cases + 1e-9 else math.inf


def p95(column: ScoreColumn) -> Percentile:
    values, distribution = column.sorted_scores, Distribution.of(column.sorted_scores)
    value, step = distribution.at(_LEVEL)[1], _step(values)
    above, variance, term = _share_above(column, value)
    # The slope of the quantile function turns the share's influence into the percentile's.
    reach = 2 * math.sqrt(_LEVEL * (1 - _LEVEL) * step)
    slope = (distribution.at(_LEVEL + reach)[1] - distribution.at(_LEVEL - reach)[0]) / (2 * reach)
    return Percentile(
        value=value,
        terms=[term._replace(factor=slope)],
        variance=variance * slope**2,
        jump=step * slope,
        limits=(0, math.inf),
        method=column.method("order statistics"),
        distribution=distribution,
        effective_cases=min(1 / step, above * (1 - above) / variance) if variance else 1 / step,
    )
