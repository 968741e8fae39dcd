"""Hall's (1992) skewness-corrected interval, for statistics that are sums over the cases."""

import math
from dataclasses import dataclass

from cmx_report.stats.intervals.statistic import Bounds
from cmx_report.stats.summaries.influence import InfluenceStatistic


@dataclass(frozen=True, kw_only=True)
class SkewedStatistic(InfluenceStatistic):
    """Hall's interval, with each margin at least the effect of z² unseen cases.

    That floor is what the score interval allows for an empty cell. Without it, a sample that happens to lack the rare
    large losses would have both a low value and a small variance. Such a sample also misjudges the skewness, so the
    correction is used only on the side that it widens.
    """

    # The third cumulant over the variance.
    skew: float
    # How far one unseen case would lower and raise the value.
    unseen: Bounds
    # Multiplies the standard error, where that is known to be too small.
    widening: float = 1

    def interval(self, z: float, error: float, unit: float) -> Bounds:
        assert self.variance is not None
        skewness = self.skew * error / self.variance if self.variance else 0.0
        down, up = (
            max(self.widening * error * max(z, _hall(z, side * skewness)), z**2 * jump * unit)
            for side, jump in zip((-1, 1), self.unseen, strict=True)
        )
        return self.value - down, self.value + up


def _hall(z: float, skewness: float) -> float:
    """Returns the upper margin in standard errors, by inverting Hall's cubic transformation."""
    if abs(skewness) < 1e-8:
        return z
    return 3 / skewness * (1 - math.cbrt(1 - skewness * (z + skewness / 6)))
