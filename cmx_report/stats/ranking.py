"""AUROC and average precision, which depend on the order of the scores alone."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cmx_report import metrics
from cmx_report.stats.arrays import Array, distinct, remaining_total, running_total
from cmx_report.stats.figure import Undefined
from cmx_report.stats.influence import Influenced, Term
from cmx_report.stats.lookup import Ranker
from cmx_report.stats.rules import ScoreKey
from cmx_report.stats.tally import Tally

# The smaller class's size times the AUROC's distance from 0 or 1, below which DeLong's interval covers too seldom.
_ENOUGH_MISRANKED = 6.5


@dataclass(frozen=True)
class Steps:
    """Each positive score is a step, and so is each gap around them. Inside a step, order changes nothing."""

    cuts: Array
    # [class, step], where the odd steps are the positive scores.
    weights: Array
    squares: Array
    # The steps that are a grid's bins of several scores, whose order inside is not known.
    is_blurred: Array

    @classmethod
    def of(cls, tally: Tally) -> "Steps":
        marks = distinct(tally.positives.scores)
        tops = tally.grid.high_of(marks) if tally.grid else marks
        is_blurred = np.zeros(2 * len(marks) + 1, bool)
        is_blurred[1::2] = tops > marks
        cuts = np.stack([marks, np.nextafter(tops, tally.typed([np.inf]))], axis=1).ravel()
        weights = np.stack([each.between(cuts, each.weights) for each in tally.classes])
        if tally.positives.squares is None:
            return cls(cuts, weights, weights, is_blurred)
        return cls(cuts, weights, np.stack([each.between(cuts, each.squares) for each in tally.classes]), is_blurred)


def _lookup(cuts: Array, influence: Array) -> Callable[[bool, Array], Array]:
    step_of = Ranker(cuts)
    return lambda is_positive, scores: influence[int(is_positive)].take(step_of(scores))


def _method(name: str, tally: Tally) -> str:
    is_weighted = any(not math.isclose(each.typical_weight, 1) for each in tally.classes if each.total)
    return f"{name}, approximate" if is_weighted else name


def auroc(key: ScoreKey, tally: Tally, steps: Steps) -> Influenced | Undefined:
    if not tally.has_both_classes:
        return Undefined(metrics.ONE_CLASS)
    negative, positive = steps.weights
    totals = np.array([each.total for each in tally.classes])
    placements = np.stack([remaining_total(positive)[1:] + positive / 2, running_total(negative)[:-1] + negative / 2])
    value = min(1.0, float(positive @ placements[1]) / float(totals.prod()))
    sizes = totals / [each.typical_weight for each in tally.classes]
    # DeLong's variances divide by n - 1.
    correction = np.sqrt(sizes / np.maximum(sizes - 1, 0.5))
    influence = (placements / totals[::-1, np.newaxis] - value) * (correction / totals)[:, np.newaxis]
    step = 1 / (float(sizes.min()) + 1)
    is_safe = sizes.min() * min(value, 1 - value) >= _ENOUGH_MISRANKED
    return Influenced(
        value=value,
        terms=[Term(key, _lookup(steps.cuts, influence))],
        variance=float(np.sum(steps.squares * influence**2)),
        drop=value * step,
        rise=(1 - value) * step,
        limits=(0, 1),
        method=_method("DeLong, guarded", tally),
        plain_method=_method("DeLong", tally) if is_safe else None,
        grid_error=float(positive[steps.is_blurred] @ negative[steps.is_blurred] / totals.prod() / 2),
    )


def average_precision(key: ScoreKey, tally: Tally, steps: Steps) -> Influenced | Undefined:
    total = tally.positives.total
    if total <= 0:
        return Undefined(metrics.NO_POSITIVES)
    negative, positive = steps.weights
    fp, tp = remaining_total(steps.weights)[:, :-1]
    flagged = np.where(tp + fp > 0, tp + fp, 1)
    precision = tp / flagged
    value = min(1.0, float(positive @ precision) / total)
    # A case also changes the precision of every positive that it outranks.
    lowers, raises = np.cumsum(positive * tp / flagged**2), np.cumsum(positive * fp / flagged**2)
    influence = np.stack([-lowers, precision - value + raises]) / total
    weights = [each.typical_weight for each in tally.classes]
    step = weights[1] / (total + weights[1])
    on_top = (
        value - float(positive @ (tp / (flagged + weights[0]))) / total,
        float(positive @ ((tp + weights[1]) / (flagged + weights[1]))),
    )
    grid_error = 0.0
    if tally.grid:
        best = tp / np.where(tp + fp - negative > 0, tp + fp - negative, 1)
        worst = (tp - positive) / np.where(flagged > positive, flagged - positive, 1)
        grid_error = float((positive * steps.is_blurred) @ np.maximum(best - precision, precision - worst)) / total
    return Influenced(
        value=value,
        terms=[Term(key, _lookup(steps.cuts, influence))],
        variance=float(np.sum(steps.squares * influence**2)),
        drop=max(value * step, on_top[0]),
        rise=(on_top[1] + weights[1]) / (total + weights[1]) - value,
        limits=(0, 1),
        method=_method("influence function, guarded", tally),
        grid_error=grid_error,
    )
