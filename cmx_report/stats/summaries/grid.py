"""Builds `SortedScores` from a histogram, for when the scores are too many to hold in memory."""

from collections.abc import Sequence

import numpy as np

from cmx_report.stats.arrays import Array
from cmx_report.stats.summaries.sorted_scores import ClassScores, Grid, SortedScores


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
