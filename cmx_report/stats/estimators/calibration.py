"""The calibration slope and intercept: logistic regressions of the labels on the scores' logit (Cox, 1958)."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from cmx_report import metrics
from cmx_report.metrics import undefined
from cmx_report.stats.arrays import Array
from cmx_report.stats.estimators.probability import EPSILON, skewed_statistic
from cmx_report.stats.estimators.score_column import ScoreColumn
from cmx_report.stats.intervals.skewed import SkewedStatistic
from cmx_report.stats.intervals.statistic import Undefined
from cmx_report.stats.summaries.sorted_scores import SortedScores


def slope(score: ScoreColumn) -> SkewedStatistic | Undefined:
    return _fit(score, fits_slope=True)


def intercept(score: ScoreColumn) -> SkewedStatistic | Undefined:
    return _fit(score, fits_slope=False)


def _odds(scores: Array) -> Array:
    odds: Array = scores.clip(EPSILON, 1 - EPSILON)
    odds /= 1 - odds
    return odds


def _logit(scores: Array) -> Array:
    """Returns the logit of clipped scores. This is about five times as fast as `scipy.special.logit`."""
    return np.asarray(np.log(_odds(scores)))


def _fitted(scores: Array, at: Array, fits_slope: bool) -> tuple[Array, Array]:
    """Returns the fitted probabilities at (intercept, slope) as [score], and the logits if the slope is fitted."""
    with np.errstate(over="ignore"):
        logit = _logit(scores) if fits_slope else scores[:0]
        against = np.exp(logit * -at[1] - at[0]) if fits_slope else np.exp(-at[0]) / _odds(scores)
    against += 1
    return np.reciprocal(against, out=against), logit


def _fit(score: ScoreColumn, fits_slope: bool) -> SkewedStatistic | Undefined:
    """Estimates the slope, or the intercept with the slope fixed at 1, with the sandwich variance (White, 1982)."""
    sorted_scores = score.sorted_scores
    if not sorted_scores.has_both_classes:
        return Undefined(undefined.ONE_CLASS)
    name = "calibration_slope" if fits_slope else "calibration_intercept"
    negative, positive = (_logit(of_class.scores[[0, -1]].astype(float)) for of_class in sorted_scores.classes)
    if fits_slope and (negative[1] <= positive[0] or positive[1] <= negative[0]):
        return Undefined(metrics.ALL[name].undefined_when)
    start = [special.logit(sorted_scores.positives.total / sorted_scores.total), 0.0] if fits_slope else [0.0, 1.0]
    fit = _newton(sorted_scores, fits_slope, np.array(start))
    if fit is None:
        return Undefined(undefined.NO_CONVERGENCE)
    point, inverse = fit

    def influence(is_positive: bool, scores: Array) -> Array:
        fitted, logit = _fitted(scores, point, fits_slope)
        return np.asarray(
            (is_positive - fitted) * (inverse[1, 0] + inverse[1, 1] * logit if fits_slope else inverse[0, 0])
        )

    # The unseen case copies the most influential one at the ends of the scores, in case the variance is too small.
    ends = [
        influence(bool(index), of_class.scores[[0, -1]].astype(float)) * of_class.typical_weight
        for index, of_class in enumerate(sorted_scores.classes)
    ]
    drop, rise = max(0.0, -float(np.min(ends))), max(0.0, float(np.max(ends)))
    statistic = skewed_statistic(name, float(point[int(fits_slope)]), [(score, influence)], (drop, rise))
    # In a small sample the sandwich variance is often too small, so the model-based variance is a floor.
    by_model = float(inverse[-1, -1]) * min(of_class.typical_weight for of_class in sorted_scores.classes)
    widening = math.sqrt(max(1.0, by_model / statistic.variance)) if statistic.variance else 1.0
    if not fits_slope:
        return replace(statistic, widening=widening)
    # The influence function misjudges the slope's skewness, so the slope gets no Hall correction.
    return replace(statistic, method=score.method("sandwich"), skew=0.0, widening=widening)


def _newton(sorted_scores: SortedScores, fits_slope: bool, point: Array) -> tuple[Array, Array] | None:
    """Fits by damped Newton-Raphson. Returns (intercept, slope) and the inverse Fisher information, or None on failure.

    The information is 2 × 2, or 1 × 1 if the slope is fixed.
    """
    free = 2 if fits_slope else 1

    def derivatives(at: Array) -> tuple[Array, Array]:
        def terms(is_positive: bool, scores: Array) -> list[Array]:
            fitted, logit = _fitted(scores, at, fits_slope)
            residual, curvature = is_positive - fitted, fitted * (1 - fitted)
            if not fits_slope:
                return [residual, curvature]
            cross = curvature * logit
            return [residual, residual * logit, curvature, cross, cross * logit]

        sums = sorted_scores.summed(terms)
        return sums[:free], sums[[[2, 3], [3, 4]]] if fits_slope else sums[[[1]]]

    gradient, information = derivatives(point)
    for _ in range(200):
        # Scores that differ only by rounding leave the information all but singular.
        if not np.linalg.det(information / sorted_scores.total) > 1e-200 or np.linalg.cond(information) > 1e14:
            return None
        inverse = np.linalg.inv(information)
        move = np.zeros(2)
        move[:free] = inverse @ gradient
        # Convergence is quadratic, so a move this small leaves an error near 1e-10.
        if np.all(np.abs(move) <= 1e-5 * (1 + np.abs(point))):
            return point + move, inverse
        move /= max(1.0, np.abs(move).max() / (2 + np.abs(point).max()))
        ascent = float(gradient @ move[:free])
        for _ in range(60):
            gradient, information = derivatives(point + move)
            if gradient @ move[:free] >= -0.5 * ascent:
                break
            move, ascent = move / 2, ascent / 2
        point = point + move
    return None
