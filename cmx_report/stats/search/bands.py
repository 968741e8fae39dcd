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

AUTOMATIC_ACCURACY = "automatic_accuracy"
# These are not monotone in the lower threshold, so bisection cannot apply a limit on them.
_NOT_MONOTONE = ("cost", AUTOMATIC_ACCURACY)
_ROUNDING = 1e-13


class Limit(NamedTuple):
    """A requirement on a metric. `is_met` maps its values to a mask."""

    key: str
    is_met: Callable[[Array], Array]
    value: float
    is_floor: bool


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
        # MCC is undefined where nothing or everything is flagged, and bisection needs a value at both ends.
        if "mcc" in (objective, *(limit.key for limit in limits)):
            ranges = self._where(ranges, "mcc", np.isfinite)
        for limit in (limit for limit in limits if limit.key not in _NOT_MONOTONE):
            ranges = self._where(ranges, limit.key, limit.is_met)
        floors = [limit for limit in limits if limit.key in _NOT_MONOTONE and limit.is_floor]
        ceilings = [limit for limit in limits if limit.key == "cost" and not limit.is_floor]
        band = self._best_at_any_cost(objective, floors, ranges)
        if band is None or self._meets(band, ceilings):
            return band
        unaffordable = metrics.ALL[objective].sign * self.value(objective, band)
        return self._best_affordable(objective, floors, ceilings, ranges, unaffordable)

    def value(self, key: str, band: tuple[int, int]) -> float:
        return float(self.along(key, np.array(band[:1]), np.array(band[1:]))[0])

    def _meets(self, band: tuple[int, int], limits: list[Limit]) -> bool:
        return all(limit.is_met(np.array(self.value(limit.key, band))) for limit in limits)

    def _where(self, ranges: Ranges, key: str, holds: Callable[[Array], Array]) -> Ranges:
        return ranges.where(lambda lower, upper: holds(self.along(key, lower, upper)))

    def _best_at_any_cost(self, objective: str, floors: list[Limit], ranges: Ranges) -> tuple[int, int] | None:
        if objective == AUTOMATIC_ACCURACY:
            return self._most_accurate(floors, ranges)
        if objective != "cost":
            return self._best_at_an_end(objective, floors, ranges)
        return self._cheapest("cost", floors, ranges)

    def _best_affordable(
        self, objective: str, floors: list[Limit], ceilings: list[Limit], ranges: Ranges, unaffordable: float
    ) -> tuple[int, int] | None:
        """Bisects on the objective's loss, since the cheapest band within a loss gets dearer as that loss falls.

        No band that meets the `ceilings` on cost has a loss as low as `unaffordable`.
        """
        if objective == "cost":
            return None
        sign = metrics.ALL[objective].sign

        def cheapest_within(loss: float) -> tuple[int, int] | None:
            as_good = Limit(objective, lambda values: sign * values <= loss + _ROUNDING, sign * loss, sign < 0)
            band = self.best("cost", [*floors, as_good], ranges)
            return band if band and self._meets(band, ceilings) else None

        best = cheapest_within(0 if objective == AUTOMATIC_ACCURACY else np.inf)
        while best:
            loss = sign * self.value(objective, best)
            # Asking for any better band at all ends the search long before the two ends would meet.
            if not (better := cheapest_within(loss - 1e-11 * max(1, abs(loss)))):
                break
            middle = (unaffordable + sign * self.value(objective, better)) / 2
            if not (best := cheapest_within(middle)):
                best, unaffordable = better, middle
        return best

    def _best_at_an_end(self, objective: str, floors: list[Limit], ranges: Ranges) -> tuple[int, int] | None:
        """Optimises an objective that is monotone along each range, so only the outermost allowed indexes count."""
        toward = np.arange(len(self.sweep.thresholds), dtype=float)
        sign, losses = metrics.ALL[objective].sign, np.full(len(ranges.owners), np.inf)
        for values in (toward, -toward):
            lower = self._least(values, floors, ranges)
            losses = np.fmin(losses, np.where(lower >= 0, sign * self.along(objective, lower, ranges.owners), np.inf))
        if not np.isfinite(least := losses.min(initial=np.inf)):
            return None
        tie = least + 1e-12 * abs(least)
        tied = self._where(ranges.take(losses <= tie), objective, lambda values: sign * values <= tie)
        return self._cheapest(objective, floors, tied)

    def _most_accurate(self, floors: list[Limit], ranges: Ranges) -> tuple[int, int] | None:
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
        as_good = Limit(AUTOMATIC_ACCURACY, lambda values: values >= share - 1e-12, share, True)
        return self._cheapest(AUTOMATIC_ACCURACY, [*floors, as_good], ranges)

    def _cheapest(self, objective: str, floors: list[Limit], ranges: Ranges) -> tuple[int, int] | None:
        # Rounding keeps the last digits of a sum from breaking a tie.
        lower = self._least((self.costs_by_lower() / self.cost_unit).round(14), floors, ranges)
        bands, allowed = self.counts(lower, ranges.owners), lower >= 0
        for limit in floors:
            allowed &= limit.is_met(self.costs.along(bands, limit.key))
        keys = [metrics.ALL[key].sign * self.costs.along(bands, key) for key in (objective, "cost", "review_rate")]
        index = lowest([*keys, bands.counts.fn], allowed)
        return None if index is None else (int(lower[index]), int(ranges.owners[index]))

    def _least(self, values: Array, floors: list[Limit], ranges: Ranges) -> Array:
        """Returns, as [range], the argmin of [threshold] values among lower indexes that meet the floors, or -1.

        The floors are all on cost or all on automatic accuracy. Either is a sum of one term for each threshold.
        """
        if not floors:
            return least_in_ranges(values, ranges)
        floor = max(floors, key=lambda limit: (limit.value, not limit.is_met(np.array(limit.value))))
        slack = _ROUNDING if floor.is_met(np.array(floor.value)) else -_ROUNDING
        if floor.key == "cost":
            offered = self.costs_by_lower()
            of_upper = self.along("cost", ranges.first, ranges.owners) - offered[ranges.first]
            return least_in_ranges(values, ranges, offered, floor.value - of_upper - slack * self.cost_unit)
        offered, of_upper = self._excess_correct(floor.value)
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
