"""The Brier score, log loss and observed-to-expected ratio, which read scores as probabilities."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from cmx_report import metrics
from cmx_report.stats.arrays import Array
from cmx_report.stats.estimators.score_column import ScoreColumn
from cmx_report.stats.intervals.skewed import SkewedStatistic
from cmx_report.stats.intervals.statistic import Bounds, Undefined
from cmx_report.stats.summaries.influence import Term
from cmx_report.stats.summaries.sorted_scores import SortedScores

# Probabilities are kept this far from 0 and 1 before a logarithm is taken, as scikit-learn does.
EPSILON = float(np.finfo(np.float64).eps)

# Maps whether some cases are positive, and their scores as [case], to a value as [case].
PerCase = Callable[[bool, Array], Array]


def skewed_statistic(
    name: str, value: float, influences: Sequence[tuple[ScoreColumn, PerCase]], unseen: Bounds
) -> SkewedStatistic:
    """Builds Hall's interval from an influence function. Each case may have influence under only one of the scores."""
    variance = cumulant = 0.0
    for score, influence in influences:
        for is_positive, of_class in zip((False, True), score.sorted_scores.classes, strict=True):
            second, third = of_class.moments(partial(influence, is_positive))
            variance, cumulant = variance + second, cumulant + third
    return SkewedStatistic(
        value=value,
        terms=[Term(score.key, _in_float64(influence)) for score, influence in influences],
        variance=variance,
        jump=max(unseen),
        limits=metrics.ALL[name].range,
        method=influences[0][0].method("Hall"),
        skew=cumulant / variance if variance else 0.0,
        unseen=unseen,
    )


def _in_float64(influence: PerCase) -> PerCase:
    return lambda is_positive, scores: influence(is_positive, scores.astype(np.float64, copy=False))


def _unseen_share(scores: SortedScores) -> float:
    """Returns the share of the total weight that an unseen case would have. Without weights it is 1 / (n + 1)."""
    heaviest = max(of_class.typical_weight for of_class in scores.classes)
    return heaviest / (scores.total + heaviest)


def _mean_loss(name: str, score: ScoreColumn, loss: PerCase, large_loss: float) -> SkewedStatistic:
    scores, step = score.sorted_scores, _unseen_share(score.sorted_scores)
    value = float(scores.summed(lambda is_positive, values: [loss(is_positive, values)])[0]) / scores.total

    def influence(is_positive: bool, values: Array) -> Array:
        return (loss(is_positive, values) - value) / scores.total

    return skewed_statistic(name, value, [(score, influence)], (value * step, max(large_loss - value, 0) * step))


def _log_losses(is_positive: bool, scores: Array) -> Array:
    return np.asarray(-np.log((scores if is_positive else 1 - scores).clip(EPSILON, 1 - EPSILON)))


def brier(score: ScoreColumn) -> SkewedStatistic:
    return _mean_loss("brier", score, lambda is_positive, scores: (scores - is_positive) ** 2, 1)


def log_loss(score: ScoreColumn) -> SkewedStatistic:
    """The loss is unbounded, so the unseen case is an event of probability 1 / (n + 1), too rare for this sample."""
    return _mean_loss("log_loss", score, _log_losses, -math.log(_unseen_share(score.sorted_scores)))


def multiclass_log_loss(scores: Sequence[ScoreColumn]) -> SkewedStatistic:
    """Returns the cross-entropy, from one score for each class. A case's loss uses the score of its true class."""
    total, step = scores[0].sorted_scores.total, max(_unseen_share(score.sorted_scores) for score in scores)
    losses = (score.sorted_scores.positives.summed(lambda values: [_log_losses(True, values)])[0] for score in scores)
    value = float(sum(losses)) / total

    def influence(is_positive: bool, values: Array) -> Array:
        return (_log_losses(True, values) - value) / total if is_positive else np.zeros(len(values))

    unseen = (value * step, max(-math.log(step) - value, 0) * step)
    return skewed_statistic("log_loss", value, [(score, influence) for score in scores], unseen)


def observed_expected(score: ScoreColumn) -> SkewedStatistic | Undefined:
    scores = score.sorted_scores
    expected = float(scores.summed(lambda _, values: [values])[0])
    if expected < 1e-100:
        return Undefined(metrics.ALL["observed_expected"].undefined_when)
    value = scores.positives.total / expected
    negative, positive = (own.typical_weight or _unseen_share(scores) * scores.total for own in scores.classes)

    def influence(is_positive: bool, values: Array) -> Array:
        return (is_positive - value * values) / expected

    drop = value * negative * scores.extremes[1] / (expected + 4 * negative * scores.extremes[1])
    return skewed_statistic("observed_expected", value, [(score, influence)], (drop, positive / expected))
