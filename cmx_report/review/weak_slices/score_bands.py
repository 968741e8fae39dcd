"""Recognises a slice column that only restates a model's own output, where more errors are no news."""

from itertools import pairwise

from cmx_report.config.labels import EMPTY, folded
from cmx_report.data.pooling import OTHER
from cmx_report.review.context import ReviewContext
from cmx_report.stats.summaries.sorted_scores import ScoreKey

# In bands of a useful score, positives are at least this many times as common at one end as at the other.
_RISE = 1.5


def is_band_of_score(context: ReviewContext, dataset: str, column: str, model: str) -> bool:
    """Whether it is one of the model's own columns, or its slices are ranges of the score that do not overlap.

    A group whose scores are merely on the wrong scale has such a range too, but its share of positives is ordinary.
    """
    if folded(column) in map(folded, context.config.models[model].columns):
        return True
    if context.models[model].kind != "score":
        return False
    whole, bands = context.evaluators[dataset].sample, list[tuple[float, float, float]]()
    for value in (value for value in whole.slice_values(column) if value not in (EMPTY, OTHER)):
        scores = whole.where(column, value).sorted_scores(ScoreKey(model))
        bands = sorted([*bands, (*scores.extremes, scores.positives.total / scores.total)])
        # Bands that were cut before the scores were rounded can share an end.
        if any(lower[1] > upper[0] for lower, upper in pairwise(bands)):
            return False
    return len(bands) > 1 and max(share for _, _, share in bands) > _RISE * bands[0][2]
