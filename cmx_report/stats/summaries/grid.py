"""Sorted scores from sums over bins of scores, for when the scores themselves are too many to hold."""

from collections.abc import Sequence

import numpy as np

from cmx_report.stats.arrays import Array
from cmx_report.stats.summaries.sorted_scores import ClassScores, Grid, SortedScores


def scores_of_bins(lows: Array, highs: Array, sums: Array, amounts: Sequence[str]) -> SortedScores:
    """Summarises rising bins, each with its least and greatest score. Where the two are all equal, it is exact.

    `sums` is [quantity, class, bin], of the weights, their squares, the weighted scores and each weighted amount.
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
