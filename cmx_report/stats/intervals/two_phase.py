"""The interval of an estimate whose labelled rows were reweighted within strata of known size.

It is the statistic's own interval for fixed weights, with each margin scaled to the two-phase error. That keeps the
shape that suits the metric, and changes nothing where the strata tell nothing of it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scipy import special

from cmx_report.stats.intervals.combined import Combined
from cmx_report.stats.intervals.statistic import Bounds, Design, Statistic


class Moments(NamedTuple):
    """The sampling error of a statistic that was made linear in the cases."""

    variance: float
    # The third cumulant over the variance, which is how fast the variance grows with the true value.
    skew: float
    # How far one unseen case could lower and raise the value.
    jumps: Bounds
    # The design effect of clusters, which the others include.
    inflation: float = 1

    def under(self, design: Design) -> "Moments":
        jumps = self.jumps[0] * design.unit, self.jumps[1] * design.unit
        return Moments(self.variance * design.inflation, self.skew * design.inflation, jumps, design.inflation)

    def reach(self, side: int, alpha: float, variance: float, growth: float) -> float:
        """Returns the margin below (`side` 0) or above (1), where `growth` times the labels leave this `variance`.

        It is a score interval's: z standard errors as they would be at the bound, and at least z² unseen cases. The
        variance counts one unseen case too. So with its effect J, the margin d solves d² = z² (V + J² ± d × skew).
        """
        z, jump = -float(special.ndtri(alpha)), self.jumps[side] / growth
        shift = z**2 * (side - 0.5) * self.skew / growth
        return max(shift + math.sqrt(shift**2 + z**2 * (variance + jump**2)), z**2 * jump)


class TwoPhaseMoments(NamedTuple):
    """One statistic's error under two-phase sampling, and as the interval for fixed weights takes it."""

    own: Moments
    fixed: Moments
    # The variance that would be left if every row had its label, and the part of that which lies within the strata.
    if_complete: float
    within_strata: float
    labelled_share: float
    # How far the rows that no label stands for could lower and raise the value.
    unlabelled: Bounds

    def variance(self, growth: float) -> float:
        """The variance with `growth` times the labels. They come from the pending rows, and then from new ones."""
        share = self.labelled_share
        pending = max(0.0, 1 / growth - share) / (1 - share)
        among_rows = self.if_complete / max(1.0, growth * share) + (self.own.variance - self.if_complete) * pending
        return max(among_rows, self.own.variance / growth)


@dataclass(frozen=True)
class TwoPhase(Combined):
    """Its one part is the same statistic with fixed weights."""

    moments: TwoPhaseMoments
    limits: Bounds
    # The part of each margin that is no sampling error, and so stays as it is.
    grid_error: float = 0

    @property
    def value(self) -> float:
        return self.parts[0].value

    @property
    def method(self) -> str | None:
        method = self.parts[0].method
        return method and f"{method.removesuffix(', approximate')}, two-phase"

    @property
    def standard_error(self) -> float:
        return math.sqrt(self.moments.own.variance)

    def share_as_precise(self, within_strata: float, alpha: float) -> float:
        """The share of the rows that, if labelled at random, would give as narrow an interval. NaN if any would.

        `within_strata` is that of the `TwoPhaseMoments` under the strata that such labels would have.
        """
        (low, high), (fixed_low, fixed_high) = self.bounds(alpha), self.parts[0].bounds(alpha)
        if not (within_strata > 0 and 0 < fixed_high - fixed_low < math.inf):
            return math.nan
        variance = self.moments.fixed.variance * ((high - low) / (fixed_high - fixed_low)) ** 2
        return within_strata / (within_strata + max(0.0, variance - self.moments.if_complete))

    def bounds(self, alpha: float, growth: float = 1) -> Bounds:
        return self.from_parts([self.parts[0].bounds(alpha, growth)], alpha, growth)

    def from_parts(self, bounds: Sequence[Bounds], alpha: float, growth: float = 1) -> Bounds:
        moments, value = self.moments, self.value

        def margin(side: int) -> float:
            end = bounds[0][side]
            fixed = moments.fixed.reach(side, alpha, moments.fixed.variance / growth, growth)
            own = moments.own.reach(side, alpha, moments.variance(growth), growth)
            # A bound that was cut off at the end of the metric's range does not show how long its margin is.
            if not self.limits[0] < end < self.limits[1]:
                return abs(end - value)
            scaled = (abs(end - value) - self.grid_error) * own / fixed if fixed > 0 else max(own, abs(end - value))
            return scaled + self.grid_error + moments.unlabelled[side] / growth

        return max(self.limits[0], value - margin(0)), min(self.limits[1], value + margin(1))


def with_fixed_weights(statistic: Statistic) -> Statistic:
    return statistic.parts[0] if isinstance(statistic, TwoPhase) else statistic
