"""AUROC, the Gini coefficient and average precision, which depend only on the ranks of the scores."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

from cmx_report.metrics import undefined
from cmx_report.stats.arrays import Array, distinct, merged, remaining_total, running_total
from cmx_report.stats.estimators.score_column import ScoreColumn, Steps
from cmx_report.stats.intervals.statistic import Bounds, Undefined
from cmx_report.stats.summaries.influence import InfluenceStatistic, PairedDifference, StepFunction, Term
from cmx_report.stats.summaries.sorted_scores import SortedScores

# An interval needs no guard once the smaller class's size, times the distance from 0 or 1, is this large.
_ENOUGH_FOR_PRECISION = 2
_ENOUGH_FOR_DELONG = 2
# Negatives that weigh this many times what positives do were sampled, and the top of the ranking may lack them.
_HEAVY_NEGATIVES = 1.5


@dataclass(frozen=True, kw_only=True)
class RankStatistic(InfluenceStatistic):
    """A Wald interval on the logit scale, widened to a Wilson-type score bound where it would rest on few cases."""

    # The effective sample sizes (Kish) of the positives and of the negatives.
    sizes: tuple[float, float]
    # The score bound's variance function, of the true value and those two sizes.
    variance_at: Callable[[float, float, float], float]
    # The score bound also applies until the smaller size, times the distance from 0 or 1, reaches this.
    enough: float = 0
    # The estimated upward bias. The lower bound is extended by twice this, on the logit scale.
    bias: float = 0

    depends_on_order_alone = True

    def interval(self, z: float, error: float, unit: float) -> Bounds:
        value, sizes = self.value, (self.sizes[0] / unit, self.sizes[1] / unit)
        low = high = value
        if 0 < value < 1:
            margin = z * error / (value * (1 - value))
            low, high = (float(special.expit(special.logit(value) + side * margin)) for side in (-1, 1))

        def score_bound(end: float) -> float:
            def excess(truth: float) -> float:
                return (truth - value) ** 2 - z**2 * self.variance_at(truth, *sizes)

            start = min(1 - 1e-15, max(1e-15, value))
            return (
                optimize.brentq(excess, start, end, xtol=1e-15, maxiter=500)
                if excess(start) < 0 < excess(end)
                else value
            )

        # Near 0 or 1, or with heavy ties, the variance can be so small that one more case would outweigh it.
        step = 1 / (min(sizes) + 1)
        if min(sizes) * (1 - value) < self.enough or error < value * step:
            low = min(low, score_bound(0))
        if min(sizes) * value < self.enough or error < (1 - value) * step:
            high = max(high, score_bound(1))
        if self.bias > 0 and 0 < value < 1:
            low = float(special.expit(special.logit(low) - 2 * self.bias * min(1, unit) / (value * (1 - value))))
        return low, high


def newcombe_variance(auroc: float, positives: float, negatives: float) -> float:
    """Returns Hanley and McNeil's variance of an AUROC, in the symmetric form of Newcombe's (2006) method 5."""
    pairs = max(0.0, (positives + negatives) / 2 - 1) * ((1 - auroc) / (2 - auroc) + auroc / (1 + auroc))
    return auroc * (1 - auroc) * (1 + pairs) / (positives * negatives)


def _binomial_variance(share: float, positives: float, negatives: float) -> float:
    return share * (1 - share) / positives


def _influence_of_score(steps: Steps, influence: Array, is_linear: bool = False) -> StepFunction:
    """Turns influences as [class, step] into a `Term.at`. `is_linear` says that the negatives' are evenly spaced."""
    if steps.has_ties:
        is_linear = False
    else:
        influence = np.array([influence[0, ::2], np.append(0, influence[1, 1::2])])
    of_negatives = influence[0]
    slope = (of_negatives[-1] - of_negatives[0]) / max(1, len(of_negatives) - 1)

    def at_steps(is_positive: bool, indexes: Array) -> Array:
        if is_positive or not is_linear:
            return np.asarray(influence[int(is_positive)].take(indexes))
        values: Array = indexes * slope
        values += of_negatives[0]
        return values

    return StepFunction(steps.ranker, at_steps)


def auroc(score: ScoreColumn) -> RankStatistic | Undefined:
    """Estimates AUROC as the Mann-Whitney statistic, with the variance of DeLong and others (1988).

    The interval of an AUROC A is logit(A) ± z × standard error / (A (1 − A)), turned back into a probability. Qin and
    Hotilovac (2008, Statistical Methods in Medical Research 17, 207) compare such intervals. The method "pepe" in R's
    auRoc also uses the logit scale, but with another variance.
    """
    key, sorted_scores, steps = score.key, score.sorted_scores, score.steps
    if not sorted_scores.has_both_classes:
        return Undefined(undefined.ONE_CLASS)
    negative, positive = steps.weights
    totals = np.array([of_class.total for of_class in sorted_scores.classes])
    # The [class, step] influences start as DeLong's placement values. They are large, so they are changed in place.
    influence = steps.weights[::-1] / 2
    influence[0] += remaining_total(positive)[1:]
    influence[1] += running_total(negative)[:-1]
    value = min(1.0, float(positive @ influence[1]) / float(totals.prod()))
    sizes = totals / [of_class.typical_weight for of_class in sorted_scores.classes]
    # DeLong's variances divide by n - 1.
    correction = np.sqrt(sizes / np.maximum(sizes - 1, 0.5))
    influence /= totals[::-1, np.newaxis]
    influence -= value
    influence *= (correction / totals)[:, np.newaxis]
    return RankStatistic(
        value=value,
        terms=[Term(key, _influence_of_score(steps, influence, is_linear=bool(np.all(positive[1::2] == positive[1]))))],
        variance=steps.variance(influence),
        jump=max(value, 1 - value) / (float(sizes.min()) + 1),
        limits=(0, 1),
        method=score.method("DeLong, logit"),
        sizes=(float(sizes[1]), float(sizes[0])),
        variance_at=newcombe_variance,
        grid_error=float(positive[steps.is_coarse] @ negative[steps.is_coarse] / totals.prod() / 2),
    )


def expected_auroc(value: float, positives: float, negatives: float) -> RankStatistic:
    """Returns an AUROC that no sample has shown yet, with Newcombe's variance."""
    return RankStatistic(
        value=value,
        terms=[],
        variance=newcombe_variance(value, positives, negatives),
        jump=0,
        limits=(0, 1),
        method="Newcombe, logit",
        sizes=(positives, negatives),
        variance_at=newcombe_variance,
    )


@dataclass(frozen=True, kw_only=True)
class Gini(InfluenceStatistic):
    """Twice the AUROC minus 1, with AUROC's interval."""

    auroc: RankStatistic

    depends_on_order_alone = True

    def interval(self, z: float, error: float, unit: float) -> Bounds:
        low, high = self.auroc.interval(z, error / 2, unit)
        return 2 * low - 1, 2 * high - 1


def gini(score: ScoreColumn) -> Gini | Undefined:
    if isinstance(area := score.once(auroc), Undefined):
        return area
    return Gini(
        value=2 * area.value - 1,
        terms=[term._replace(factor=2) for term in area.terms],
        variance=4 * (area.variance or 0),
        jump=2 * area.jump,
        limits=(-1, 1),
        method=area.method,
        grid_error=2 * area.grid_error,
        auroc=area,
    )


class DeLongDifference(PairedDifference):
    """A difference in AUROC or Gini, with the interval of DeLong and others (1988).

    Near 1, that interval rests on a handful of misranked cases, so it is widened to MOVER's.
    """

    @property
    def method(self) -> str:
        guard = "" if self.is_same or not self._needs_guard(1) else ", widened to MOVER"
        return self.own.method.replace(", logit", guard)

    def _needs_guard(self, growth: float) -> bool:
        for side in (self.own, self.other):
            area = side.auroc if isinstance(side, Gini) else side
            assert isinstance(area, RankStatistic)
            size, error = min(area.sizes) * growth / side.design.unit, area.standard_error / math.sqrt(growth)
            # Heavy ties can put the highest value that a model can reach well below 1.
            if size * min(area.value, 1 - area.value) < _ENOUGH_FOR_DELONG or error < area.value / (2 * size + 2):
                return True
        return False

    def bounds(self, alpha: float, growth: float = 1) -> Bounds:
        if self.is_same:
            return super().bounds(alpha, growth)
        low, high = self.wald(alpha, growth)
        low, high = low - self.grid_error, high + self.grid_error
        if self._needs_guard(growth) or self.own.design.alpha(alpha, growth) <= 0:
            mover_low, mover_high = super().bounds(alpha, growth)
            low, high = min(low, mover_low), max(high, mover_high)
        least, most = self.own.limits
        return max(low, least - self.factor * most), min(high, most - self.factor * least)


def average_precision(score: ScoreColumn) -> RankStatistic | Undefined:
    """Estimates the mean precision at the positives' scores, uninterpolated, with jackknife variance and bias.

    The interval is on the logit scale, as in Boyd and others (2013). The jackknife's squares are taken about the value
    itself and not about their mean, which is slightly conservative.
    """
    key, sorted_scores, steps = score.key, score.sorted_scores, score.steps
    total = sorted_scores.positives.total
    if total <= 0:
        return Undefined(undefined.NO_POSITIVES)
    value, influence, grid_error = _mean_precision(steps, sorted_scores)
    of_negative, of_positive = (of_class.typical_weight for of_class in sorted_scores.classes)
    is_sampled = of_negative > _HEAVY_NEGATIVES * of_positive
    size = total / (math.sqrt(of_negative * of_positive) if is_sampled else of_positive)
    return RankStatistic(
        value=value,
        terms=[Term(key, _influence_of_score(steps, influence))],
        variance=steps.variance(influence),
        jump=max(value, 1 - value) / (size + 1),
        limits=(0, 1),
        method=score.method("jackknife, logit"),
        sizes=(size, math.inf),
        variance_at=_binomial_variance,
        enough=math.inf if is_sampled else _ENOUGH_FOR_PRECISION,
        bias=-float(np.vdot(steps.weights, influence)),
        grid_error=grid_error,
    )


def _mean_precision(steps: Steps, sorted_scores: SortedScores) -> tuple[float, Array, float]:
    """Returns average precision, its jackknife influences as [class, step], and the bound on a grid's error."""
    # Only the odd steps hold positives, so precision is needed only there.
    total, positive = sorted_scores.positives.total, steps.weights[1, 1::2]
    fp, tp = (remaining_total(of_class)[1:-1:2].copy() for of_class in steps.weights)
    flagged = np.where(tp + fp > 0, tp + fp, 1)
    precision = tp / flagged
    value, grid_error = min(1.0, float(positive @ precision) / total), 0.0
    if sorted_scores.grid:
        negative, is_coarse = steps.weights[0, 1::2], steps.is_coarse[1::2]
        best = tp / np.where(tp + fp - negative > 0, tp + fp - negative, 1)
        worst = (tp - positive) / np.where(flagged > positive, flagged - positive, 1)
        grid_error = float((positive * is_coarse) @ np.maximum(best - precision, precision - worst)) / total
    # The jackknife. Leaving a case out also changes the precision of every positive that it outranks.
    of_negative, of_positive = (of_class.typical_weight for of_class in sorted_scores.classes)
    lowers = precision / np.maximum(flagged - of_negative, tp).clip(1e-300)
    raises = fp / flagged / np.maximum(flagged - of_positive, fp).clip(1e-300)
    # A large review's memory is at its peak here.
    del fp, tp, flagged
    own = precision - value + np.cumsum(positive * raises) - np.minimum(positive, of_positive) * raises
    del precision, raises
    influence = np.zeros(steps.weights.shape)
    influence[0, 1::2] = influence[0, 2::2] = np.cumsum(positive * lowers) / -total
    influence[1, 1::2] = own / max(total - of_positive, total / 2)
    return value, influence, grid_error


def mean_of_classes(parts: Sequence[RankStatistic], shares: Sequence[float], reason: str | None) -> RankStatistic:
    """Returns a weighted mean of one-vs-rest statistics. Its variance is None, since it needs a pass over the rows."""
    pairs = list(zip(parts, shares, strict=True))
    positives, negatives = (1 / sum(share**2 / part.sizes[side] for part, share in pairs) for side in (0, 1))
    return replace(
        parts[0],
        value=min(1.0, math.fsum(part.value * share for part, share in pairs) / math.fsum(shares)),
        terms=[term._replace(factor=term.factor * share) for part, share in pairs for term in part.terms],
        variance=None,
        jump=max(part.jump * share for part, share in pairs),
        reason=reason,
        grid_error=sum(part.grid_error * share for part, share in pairs),
        sizes=(positives, negatives),
    )


def rank_term(score: ScoreColumn) -> Term:
    """Returns a term that gives each case's dense rank, to test whether two models rank every case alike."""
    values = distinct(merged(*(of_class.scores for of_class in score.sorted_scores.classes)))
    return Term(score.key, lambda is_positive, scores: np.searchsorted(values, scores, "right").astype(np.float64))
