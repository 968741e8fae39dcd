"""Choosing among thresholds: the optimum, its sensitivity to the cost ratio, and its out-of-bag bootstrap cost."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cmx_report.stats.arrays import Array, starts_run
from cmx_report.stats.summaries.contingency import ContingencyTable
from cmx_report.stats.summaries.sorted_scores import ThresholdSweep

# Sums in a different order differ by this much, and that must not break a tie.
_TIE = 1e-12
_RESAMPLES = 200


def lowest(keys: Sequence[Array], allowed: Array) -> int | None:
    """Returns the lexicographic argmin of [key, candidate] within a [candidate] mask. A full tie goes to the last."""
    tied = np.flatnonzero(allowed & ~np.isnan(keys[0]))
    if not len(tied):
        return None
    for key in keys:
        if len(tied) == 1:
            break
        values = key[tied]
        # A tie-breaker can be undefined, as a restated cost is without one of the classes.
        if not np.isnan(values).all():
            least = np.nanmin(values)
            tied = tied[values <= least + _TIE * abs(least)]
    return int(tied[-1])


def lower_hull(falling: Array, rising: Array) -> Array:
    """Returns the indexes of the lower-left convex hull of [point] coordinates, as in the ROC convex hull.

    Only these points can minimise a positive mix of the two. SciPy's `ConvexHull` refuses points that are all
    collinear.
    """
    # A sweep's points need no sorting. Of those that tie on `rising`, the first is the lowest on `falling`.
    is_in_order = np.all(rising[1:] <= rising[:-1]) and np.all(falling[1:] > falling[:-1])
    kept = np.flatnonzero(starts_run(rising))[::-1] if is_in_order else np.lexsort((falling, rising))
    kept = kept[np.r_[True, falling[kept][1:] < np.minimum.accumulate(falling[kept])[:-1]]]
    while len(kept) > 2:
        x, y = rising[kept], falling[kept]
        is_above_chord = (y[1:-1] - y[:-2]) * (x[2:] - x[1:-1]) >= (y[2:] - y[1:-1]) * (x[1:-1] - x[:-2])
        if not is_above_chord.any():
            break
        kept = kept[np.r_[True, ~is_above_chord, True]]
    return kept


def ratios_within(own: tuple[float, float], slopes: Array, bases: Array, slack: float) -> tuple[float, float]:
    """Returns the range of r ≥ 0 where `own`, a (slope, base), is at most 1 + `slack` times every line slope r + base.

    `slopes` and `bases` are [line]. An empty range has its ends reversed.
    """
    slope, room = own[0] - (1 + slack) * slopes, (1 + slack) * bases - own[1]
    if np.any((slope == 0) & (room < 0)):
        return np.inf, 0.0
    low = np.max(room[slope < 0] / slope[slope < 0], initial=0.0)
    return float(low), float(np.min(room[slope > 0] / slope[slope > 0], initial=np.inf))


def joined_around(start: tuple[float, float], others: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """Returns the union of the range `start` with all the others that overlap it, directly or through one another."""
    low, high = start
    ranges = sorted(span for span in others if span[0] <= span[1])
    for first, last in [*ranges, *reversed(ranges)]:
        if first <= high and last >= low:
            low, high = min(low, first), max(high, last)
    return low, high


class Resampled(NamedTuple):
    """One model's in-bag and out-of-bag counts, each as [resample, threshold]."""

    drawn: ThresholdSweep
    left_out: ThresholdSweep


def resampled(grouped: ContingencyTable, thresholds: Array, seed: int) -> Resampled:
    """Draws a cluster bootstrap of a table's groups. One seed draws the same groups for every model."""
    groups = grouped.weight.by_cluster.shape[0]
    drawn = np.random.default_rng([seed, 3]).multinomial(groups, np.full(groups, 1 / groups), _RESAMPLES)

    def sweep(times: Array) -> ThresholdSweep:
        """`times` is how often each group is counted, as [resample, group]."""
        amounts = {name: times @ sums.by_cluster for name, sums in grouped.amounts.items()}
        return grouped.sweep(thresholds, times @ grouped.weight.by_cluster, amounts)

    return Resampled(sweep(drawn.astype(np.float64)), sweep((drawn == 0).astype(np.float64)))


def out_of_bag(keys: Array, costs: Array) -> float | None:
    """Returns the mean out-of-bag cost of each resample's in-bag winner, or None if under half the resamples have one.

    `keys` are [model, key, resample], and NaN where a model has no rule. `costs` are [model, resample].
    """
    winners = (lowest(list(keys[:, :, index].T), np.ones(len(keys), bool)) for index in range(_RESAMPLES))
    found = [costs[winner, index] for index, winner in enumerate(winners) if winner is not None]
    defined = [value for value in found if not np.isnan(value)]
    return float(np.mean(defined)) if len(defined) >= _RESAMPLES / 2 else None
