"""Figures that read scores as probabilities: losses and calibration."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from cmx_report import metrics
from cmx_report.stats.arrays import Array
from cmx_report.stats.figure import Undefined
from cmx_report.stats.influence import Influenced, Term
from cmx_report.stats.rules import ScoreKey
from cmx_report.stats.tally import ClassScores, Tally

_EPSILON = float(np.finfo(np.float64).eps)
_METHOD = "influence function, guarded"

PerCase = Callable[[bool, Array], Array]


def _summed(tally: Tally, per_case: PerCase, squared: bool = False) -> float:
    return float(_sums(tally, lambda is_positive, scores: [per_case(is_positive, scores)], squared)[0])


def _sums(tally: Tally, per_case: Callable[[bool, Array], Sequence[Array]], squared: bool = False) -> Array:
    negatives = tally.negatives.summed(lambda scores: per_case(False, scores), squared)
    return np.asarray(negatives + tally.positives.summed(lambda scores: per_case(True, scores), squared))


def _figure(
    key: ScoreKey, tally: Tally, value: float, influence: PerCase, drop: float, rise: float, name: str
) -> Influenced:
    variance = _summed(tally, lambda is_positive, scores: influence(is_positive, scores) ** 2, squared=True)
    term = Term(key, lambda is_positive, scores: influence(is_positive, scores.astype(np.float64, copy=False)))
    is_weighted = any(not math.isclose(each.typical_weight, 1) for each in tally.classes if each.total)
    method = f"{_METHOD}, approximate" if is_weighted else _METHOD
    return Influenced(value, [term], variance, drop, rise, metrics.ALL[name].range, method)


def _total(tally: Tally) -> float:
    return tally.negatives.total + tally.positives.total


def _step(tally: Tally) -> float:
    heaviest = max(each.typical_weight for each in tally.classes)
    return heaviest / (_total(tally) + heaviest)


def _mean_loss(key: ScoreKey, tally: Tally, loss: PerCase, worst: float, name: str) -> Influenced:
    total, step = _total(tally), _step(tally)
    value = _summed(tally, loss) / total

    def influence(is_positive: bool, scores: Array) -> Array:
        return (loss(is_positive, scores) - value) / total

    return _figure(key, tally, value, influence, value * step, max(worst - value, 0) * step, name)


def _surprise(is_positive: bool, scores: Array) -> Array:
    return np.asarray(-np.log((scores if is_positive else 1 - scores).clip(_EPSILON, 1 - _EPSILON)))


def _worst_surprise(classes: list[tuple[bool, ClassScores]], step: float) -> float:
    """The largest loss seen, and no less than that of an event too rare for this sample to show."""
    seen = (
        _surprise(is_positive, each.scores[[0, -1]].astype(float)).max() for is_positive, each in classes if each.total
    )
    return float(max(-math.log(step), *seen))


def brier(key: ScoreKey, tally: Tally) -> Influenced:
    return _mean_loss(key, tally, lambda is_positive, scores: (scores - is_positive) ** 2, 1, "brier")


def log_loss(key: ScoreKey, tally: Tally) -> Influenced:
    worst = _worst_surprise([(False, tally.negatives), (True, tally.positives)], _step(tally))
    return _mean_loss(key, tally, _surprise, worst, "log_loss")


def multiclass_log_loss(tallies: Mapping[ScoreKey, Tally]) -> Influenced:
    """Each case counts once, in the tally of its own class."""
    first = next(iter(tallies.values()))
    total, step = _total(first), max(map(_step, tallies.values()))
    value = (
        sum(float(each.positives.summed(lambda scores: [_surprise(True, scores)])[0]) for each in tallies.values())
        / total
    )
    worst = _worst_surprise([(True, each.positives) for each in tallies.values()], step)

    def influence(is_positive: bool, scores: Array) -> Array:
        return (_surprise(True, scores.astype(np.float64)) - value) / total if is_positive else np.zeros(len(scores))

    terms = [Term(key, influence) for key in tallies]
    return Influenced(value, terms, None, value * step, (worst - value) * step, (0, math.inf), _METHOD)


def observed_expected(key: ScoreKey, tally: Tally) -> Influenced | Undefined:
    expected = _summed(tally, lambda _, scores: scores)
    if expected < 1e-100:
        return Undefined(metrics.ALL["observed_expected"].undefined_when)
    value = tally.positives.total / expected
    negative, positive = (each.typical_weight or _step(tally) * _total(tally) for each in tally.classes)

    def influence(is_positive: bool, scores: Array) -> Array:
        return (is_positive - value * scores) / expected

    drop = value * negative * tally.extremes[1] / (expected + negative * tally.extremes[1])
    return _figure(key, tally, value, influence, drop, positive / expected, "observed_expected")


def _odds(scores: Array) -> Array:
    odds: Array = scores.clip(_EPSILON, 1 - _EPSILON)
    odds /= 1 - odds
    return odds


def _logit(scores: Array) -> Array:
    return np.asarray(np.log(_odds(scores)))


def _fitted(scores: Array, at: Array, fits_slope: bool) -> tuple[Array, Array]:
    """The fitted probabilities, and the logits if the slope needs them. With a slope of 1, no logarithm is taken."""
    with np.errstate(over="ignore"):
        logit = _logit(scores) if fits_slope else scores[:0]
        against = np.exp(logit * -at[1] - at[0]) if fits_slope else np.exp(-at[0]) / _odds(scores)
    against += 1
    return np.reciprocal(against, out=against), logit


def calibration_fit(key: ScoreKey, tally: Tally, name: str) -> Influenced | Undefined:
    """The slope of the labels' logistic regression on the scores' logit, or its intercept with the slope held at 1."""
    if not tally.has_both_classes:
        return Undefined(metrics.ONE_CLASS)
    fits_slope = name == "calibration_slope"
    negative, positive = (_logit(each.scores[[0, -1]].astype(float)) for each in tally.classes)
    if fits_slope and (negative[1] <= positive[0] or positive[1] <= negative[0]):
        return Undefined(metrics.ALL[name].undefined_when)
    fit = _newton(tally, fits_slope, _starting_point(tally, fits_slope))
    if fit is None:
        return Undefined("the fit does not converge")
    point, inverse = fit

    def influence(is_positive: bool, scores: Array) -> Array:
        fitted, logit = _fitted(scores, point, fits_slope)
        return np.asarray(
            (is_positive - fitted) * (inverse[1, 0] + inverse[1, 1] * logit if fits_slope else inverse[0, 0])
        )

    # The most influential case seen, once more, guards against a sandwich variance that is too small.
    ends = [
        influence(bool(index), each.scores[[0, -1]].astype(float)) * each.typical_weight
        for index, each in enumerate(tally.classes)
    ]
    drop, rise = max(0.0, -float(np.min(ends))), max(0.0, float(np.max(ends)))
    figure = _figure(key, tally, float(point[int(fits_slope)]), influence, drop, rise, name)
    if not (fits_slope and figure.value > 0 and figure.variance):
        return figure
    # A slope's spread grows with it, so one that came out low also looks too sure. This skews it as a log scale would.
    return replace(figure, rise=rise + figure.variance * figure.value / (figure.value**2 + figure.variance))


def _starting_point(tally: Tally, fits_slope: bool) -> Array:
    """For many rows, the fit to a thinned tally, which leaves one or two passes over them all."""
    start = np.array([special.logit(tally.positives.total / _total(tally)), 0.0] if fits_slope else [0.0, 1.0])
    if len(tally.negatives.scores) + len(tally.positives.scores) < 100_000:
        return start

    def thin(each: ClassScores) -> ClassScores:
        starts = np.unique(np.linspace(0, len(each.scores), 20_000, endpoint=False).astype(np.intp))
        sizes = np.diff(np.r_[starts, len(each.scores)])
        weights = sizes.astype(float) if each.weights is None else np.add.reduceat(each.weights, starts)
        return ClassScores(each.scores[starts + sizes // 2], weights)

    rough = _newton(replace(tally, negatives=thin(tally.negatives), positives=thin(tally.positives)), fits_slope, start)
    return start if rough is None else rough[0]


def _newton(tally: Tally, fits_slope: bool, point: Array) -> tuple[Array, Array] | None:
    """The coefficients and the inverse information."""
    free = 2 if fits_slope else 1

    def derivatives(at: Array) -> tuple[Array, Array]:
        def terms(is_positive: bool, scores: Array) -> list[Array]:
            fitted, logit = _fitted(scores, at, fits_slope)
            residual, curvature = is_positive - fitted, fitted * (1 - fitted)
            if not fits_slope:
                return [residual, curvature]
            pull = curvature * logit
            return [residual, residual * logit, curvature, pull, pull * logit]

        sums = _sums(tally, terms)
        return sums[:free], sums[[[2, 3], [3, 4]]] if fits_slope else sums[[[1]]]

    gradient, information = derivatives(point)
    for _ in range(200):
        if not np.linalg.det(information / _total(tally)) > 1e-200:
            return None
        inverse = np.linalg.inv(information)
        move = np.zeros(2)
        move[:free] = inverse @ gradient
        # Convergence is quadratic, so a move this small leaves an error near 1e-10.
        if np.all(np.abs(move) <= 1e-5 * (1 + np.abs(point))):
            return point + move, inverse
        move /= max(1.0, np.abs(move).max() / (2 + np.abs(point).max()))
        uphill = float(gradient @ move[:free])
        for _ in range(60):
            gradient, information = derivatives(point + move)
            if gradient @ move[:free] >= -0.5 * uphill:
                break
            move, uphill = move / 2, uphill / 2
        point = point + move
    return None
