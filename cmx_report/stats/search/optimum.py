"""Choosing among thresholds: the optimum, how far it holds as costs change, and its out-of-bag cost."""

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
    """The allowed index that is lowest in the first key, with each later key breaking the ties that remain."""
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
    """The points at which some positive mix of the two coordinates is least."""
    # A sweep's points need no sorting. Of those that tie on `rising`, the first is the lowest on `falling`.
    is_in_order = np.all(rising[1:] <= rising[:-1]) and np.all(falling[1:] > falling[:-1])
    kept = np.flatnonzero(starts_run(rising))[::-1] if is_in_order else np.lexsort((falling, rising))
    kept = kept[np.r_[True, falling[kept][1:] < np.minimum.accumulate(falling[kept])[:-1]]]
    while len(kept) > 2:
        x, y = rising[kept], falling[kept]
        is_dented = (y[1:-1] - y[:-2]) * (x[2:] - x[1:-1]) >= (y[2:] - y[1:-1]) * (x[1:-1] - x[:-2])
        if not is_dented.any():
            break
        kept = kept[np.r_[True, ~is_dented, True]]
    return kept


def ratios_within(own: tuple[float, float], slopes: Array, bases: Array, slack: float) -> tuple[float, float]:
    """The range of r over which `own`, a line slope * r + base, is within `slack` of all the other lines."""
    slope, room = own[0] - (1 + slack) * slopes, (1 + slack) * bases - own[1]
    if np.any((slope == 0) & (room < 0)):
        return np.inf, 0.0
    low = np.max(room[slope < 0] / slope[slope < 0], initial=0.0)
    return float(low), float(np.min(room[slope > 0] / slope[slope > 0], initial=np.inf))


def joined_around(start: tuple[float, float], others: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """A range, extended through every other that touches it."""
    low, high = start
    ranges = sorted(span for span in others if span[0] <= span[1])
    for first, last in [*ranges, *reversed(ranges)]:
        if first <= high and last >= low:
            low, high = min(low, first), max(high, last)
    return low, high


class Resampled(NamedTuple):
    """One model's counts as [resample, threshold], on the groups that each resample drew and on those it left out."""

    drawn: ThresholdSweep
    left_out: ThresholdSweep


def resampled(grouped: ContingencyTable, thresholds: Array, seed: int) -> Resampled:
    """Bootstrap samples of a table's groups. One seed draws the same groups for every model."""
    groups = grouped.weight.by_cluster.shape[0]
    drawn = np.random.default_rng([seed, 3]).multinomial(groups, np.full(groups, 1 / groups), _RESAMPLES)

    def sweep(times: Array) -> ThresholdSweep:
        """Takes how often each resample has each group."""
        amounts = {name: times @ sums.by_cluster for name, sums in grouped.amounts.items()}
        return grouped.sweep(thresholds, times @ grouped.weight.by_cluster, amounts)

    return Resampled(sweep(drawn.astype(np.float64)), sweep((drawn == 0).astype(np.float64)))


def out_of_bag(keys: Array, costs: Array) -> float | None:
    """The mean cost, on the groups that a resample left out, of the model that ranks first on that resample.

    `keys` are [model, key, resample], and NaN where a model has no rule. `costs` are [model, resample].
    """
    winners = (lowest(list(keys[:, :, index].T), np.ones(len(keys), bool)) for index in range(_RESAMPLES))
    found = [costs[winner, index] for index, winner in enumerate(winners) if winner is not None]
    defined = [value for value in found if not np.isnan(value)]
    return float(np.mean(defined)) if len(defined) >= _RESAMPLES / 2 else None
