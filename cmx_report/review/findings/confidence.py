"""Recognises a score that is really the confidence in the predicted class, max(p, 1 - p).

Such a column is the probability folded at 0.5. So it never falls below 0.5, it stops short there where an honest score
would thin out, and the negatives that the model was surest of lie at the top among the positives.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cmx_report.facts import doubts
from cmx_report.result import Evaluation
from cmx_report.review.context import ReviewContext
from cmx_report.stats.arrays import Array
from cmx_report.stats.summaries.sorted_scores import ClassScores, ScoreKey, SortedScores

_FEWEST_CASES, _FEWEST_IN_A_CLASS = 30, 5
# The shares of cases that might have been folded over, and the log likelihood ratio that one of them has to reach.
_FOLDED_SHARES, _EVIDENCE = (0.05, 0.1, 0.2, 0.4, 0.8), 1.5
# A column that ranks this well has lost little, whatever it is.
_GOOD_AUROC = 0.88
# Below this, the column hardly ranks at all.
_POOR_AUROC = 0.6


class _LowestTenth(NamedTuple):
    """What the cases with the lowest values look like."""

    # They reach 0.5 and do not thin out on the way.
    stops_short: bool
    # They are of both classes, as a model's least confident cases are. An honest score's lowest are negatives.
    is_toss_up: bool


def confidence_as_score(context: ReviewContext, evaluation: Evaluation) -> Iterator[doubts.Doubt]:
    """Checks one model of scores in a binary task."""
    sample, auroc = context.evaluators[evaluation.dataset].sample, evaluation.metrics["auroc"].value
    scores, sign = sample.sorted_scores(ScoreKey(evaluation.model)), sample.scale(evaluation.model).sign
    if auroc is not None and looks_like_confidence(scores, sign, auroc):
        lowest, highest = sorted(sign * end for end in scores.extremes)
        is_derived = context.models[evaluation.model].prediction_score is not None
        yield doubts.ConfidenceNotScore(lowest, highest, is_derived, severity="serious")


def looks_like_confidence(scores: SortedScores, sign: int, auroc: float) -> bool:
    """`sign` turns the oriented scores back into the column's values."""
    lowest, highest = sorted(sign * end for end in scores.extremes)
    if lowest < 0.5 or highest > 1 or auroc >= _GOOD_AUROC or not scores.has_both_classes:
        return False
    sizes = [side.total / side.typical_weight for side in scores.classes]
    if sum(sizes) < _FEWEST_CASES or min(sizes) < _FEWEST_IN_A_CLASS:
        return False
    if auroc < _POOR_AUROC:
        has_shape = highest > 0.99 or _lowest_tenth(scores, sign, lowest).stops_short
    else:
        tenth = _lowest_tenth(scores, sign, lowest)
        has_shape = tenth.stops_short and tenth.is_toss_up
    return has_shape and _evidence_of_folding(scores, sign) > _EVIDENCE


def _lowest_tenth(scores: SortedScores, sign: int, lowest: float) -> _LowestTenth:
    end = sign * float(scores.quantiles(np.array([0.1 if sign > 0 else 0.9]))[0])

    def cases(side: ClassScores) -> Array:
        return side.summed(lambda own: [sign * own <= end, sign * own <= (lowest + end) / 2], are_smooth=False)

    (ruled_out, lower_ruled_out), (others, lower_others) = map(cases, scores.classes[::sign])
    total = ruled_out + others
    margin = math.sqrt(max(side.typical_weight for side in scores.classes) / total) if total else 0.0
    return _LowestTenth(
        stops_short=lowest - 0.5 <= max(0.01, end - lowest) and lower_ruled_out + lower_others >= total / 5,
        is_toss_up=others >= (0.4 - margin) * total,
    )


def _evidence_of_folding(scores: SortedScores, sign: int) -> float:
    """The log likelihood ratio of "for some cases this is the other class's probability" to "it is as it claims"."""

    def log_ratios(is_positive: bool, own: Array) -> list[Array]:
        # One case that is certain and wrong must not settle it.
        value = np.minimum(sign * own, 0.98)
        odds_against = (1 - value) / value if is_positive == (sign > 0) else value / (1 - value)
        return [np.log1p(share * (odds_against - 1)) for share in _FOLDED_SHARES]

    return float(scores.summed(log_ratios, are_smooth=False).max()) / max(
        side.typical_weight for side in scores.classes
    )
