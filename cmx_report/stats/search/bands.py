"""Finds the exactly optimal review band (a reject option with two thresholds) from single thresholds' counts.

A band is a lower and an upper index into a sweep. Its false negatives depend only on the lower one and its false
positives only on the upper one, so its cost is separable. For each upper index, the requirements leave a range of lower
ones, and a range minimum query finds the best.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cmx_report import metrics
from cmx_report.metrics import Counts
from cmx_report.stats.arrays import Array
from cmx_report.stats.costs import CostMatrix
from cmx_report.stats.search.optimum import lowest
from cmx_report.stats.search.ranges import Ranges, least_in_ranges
from cmx_report.stats.summaries.sorted_scores import ThresholdSweep

# The only metric that is not monotone in the lower threshold, so that bisection cannot apply a limit on it.
AUTOMATIC_ACCURACY = "automatic_accuracy"
_ROUNDING = 1e-13


class Limit(NamedTuple):
    """A requirement on a metric. `is_met` maps its values to a mask. Only automatic accuracy uses `floor`."""

    key: str
    is_met: Callable[[Array], Array]
    floor: float


@dataclass(frozen=True)
class Bands:
    """Every band between two thresholds of a sweep. The methods' `lower` and `upper` are indexes, as [band]."""

    sweep: ThresholdSweep
    costs: CostMatrix
    # Costs that differ only past the 14th decimal of this unit are tied.
    cost_unit: float

    def counts(self, lower: Array, upper: Array) -> ThresholdSweep:
        def joined(counts: Counts) -> Counts:
            return Counts(counts.tp[lower], counts.fp[upper], counts.fn[lower], counts.tn[upper])

        single = self.sweep.counts
        counts, amounts = joined(single), {name: joined(sums) for name, sums in self.sweep.amounts.items()}
        reviewed = single.fp[lower] - counts.fp, counts.tp - single.tp[upper]
        return ThresholdSweep(self.sweep.thresholds[upper], counts, amounts, reviewed=reviewed)

    def along(self, key: str, lower: Array, upper: Array) -> Array:
        return self.costs.along(self.counts(lower, upper), key)

    def costs_by_lower(self) -> Array:
        """Returns each lower index's cost with the last upper one, as [threshold]. Any upper one ranks them alike."""
        every = np.arange(len(self.sweep.thresholds))
        return np.nan_to_num(self.along("cost", every, np.full_like(every, every[-1])))

    def best(self, objective: str, limits: Sequence[Limit], ranges: Ranges) -> tuple[int, int] | None:
        """Returns the best (lower, upper), or None. Ties go to the cheapest band, and then to the fewest reviews."""
        for limit in (limit for limit in limits if limit.key != AUTOMATIC_ACCURACY):
            ranges = self._where(ranges, limit.key, limit.is_met)
        accuracy_floors = [limit for limit in limits if limit.key == AUTOMATIC_ACCURACY]
        if objective == AUTOMATIC_ACCURACY:
            return self._most_accurate(accuracy_floors, ranges)
        if objective != "cost":
            return self._best_at_an_end(objective, accuracy_floors, ranges)
        return self._cheapest("cost", accuracy_floors, ranges)

    def _where(self, ranges: Ranges, key: str, holds: Callable[[Array], Array]) -> Ranges:
        return ranges.where(lambda lower, upper: holds(self.along(key, lower, upper)))

    def _best_at_an_end(self, objective: str, accuracy_floors: list[Limit], ranges: Ranges) -> tuple[int, int] | None:
        """Optimises an objective that is monotone along each range, so only the outermost allowed indexes count."""
        toward = np.arange(len(self.sweep.thresholds), dtype=float)
        sign, losses = metrics.ALL[objective].sign, np.full(len(ranges.owners), np.inf)
        for values in (toward, -toward):
            lower = self._least(values, accuracy_floors, ranges)
            losses = np.fmin(losses, np.where(lower >= 0, sign * self.along(objective, lower, ranges.owners), np.inf))
        if not np.isfinite(least := losses.min(initial=np.inf)):
            return None
        tie = least + 1e-12 * abs(least)
        tied = self._where(ranges.take(losses <= tie), objective, lambda values: sign * values <= tie)
        return self._cheapest(objective, accuracy_floors, tied)

    def _most_accurate(self, accuracy_floors: list[Limit], ranges: Ranges) -> tuple[int, int] | None:
        """Maximises automatic accuracy, which is a ratio, by Dinkelbach's method for fractional programming."""
        share = 0.0
        while len(ranges.owners):
            lower = self._least(-self._excess_correct(share)[0], [], ranges)
            if (
                not (found := np.nan_to_num(self.along(AUTOMATIC_ACCURACY, lower, ranges.owners)).max())
                > share + _ROUNDING
            ):
                break
            share = found
        as_good = Limit(AUTOMATIC_ACCURACY, lambda values: values >= share - 1e-12, share)
        return self._cheapest(AUTOMATIC_ACCURACY, [*accuracy_floors, as_good], ranges)

    def _cheapest(self, objective: str, accuracy_floors: list[Limit], ranges: Ranges) -> tuple[int, int] | None:
        # Rounding keeps the last digits of a sum from breaking a tie.
        lower = self._least((self.costs_by_lower() / self.cost_unit).round(14), accuracy_floors, ranges)
        bands, allowed = self.counts(lower, ranges.owners), lower >= 0
        for limit in accuracy_floors:
            allowed &= limit.is_met(self.costs.along(bands, AUTOMATIC_ACCURACY))
        keys = [metrics.ALL[key].sign * self.costs.along(bands, key) for key in (objective, "cost", "review_rate")]
        index = lowest([*keys, bands.counts.fn], allowed)
        return None if index is None else (int(lower[index]), int(ranges.owners[index]))

    def _least(self, values: Array, accuracy_floors: list[Limit], ranges: Ranges) -> Array:
        """Returns, as [range], the argmin of [threshold] values among lower indexes that meet the floors, or -1."""
        if not accuracy_floors:
            return least_in_ranges(values, ranges)
        floor = max(accuracy_floors, key=lambda limit: (limit.floor, not limit.is_met(np.array(limit.floor))))
        offered, of_upper = self._excess_correct(floor.floor)
        slack = _ROUNDING if floor.is_met(np.array(floor.floor)) else -_ROUNDING
        # A band that reviews everything has no accuracy of its own.
        is_all = np.isnan(self.along(AUTOMATIC_ACCURACY, ranges.first, ranges.owners))
        ranges = ranges._replace(first=ranges.first + is_all)
        return least_in_ranges(values, ranges, offered, -of_upper[ranges.owners] - slack)

    def _excess_correct(self, share: float) -> tuple[Array, Array]:
        """Returns correct − `share` × decided as [threshold], for the cases below it and for those at or above it.

        A band's automatic accuracy reaches `share` when first[lower] + second[upper] ≥ 0.
        """
        counts = self.sweep.counts
        negative, positive = self.costs.class_scales(counts.fp + counts.tn, counts.tp + counts.fn)
        return (
            (1 - share) * negative * counts.tn - share * positive * counts.fn,
            (1 - share) * positive * counts.tp - share * negative * counts.fp,
        )
