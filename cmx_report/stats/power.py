"""Sample sizes, the power of a one-sided test, and the boundary for looking early.

A test passes once its bound clears the limit. Where the expected value's bound would just do so at the normal quantile
z, the power at level alpha is taken as Φ(z − z(alpha)). That of a plain proportion can also be had exactly.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from cmx_report.stats.arrays import Array
from cmx_report.stats.intervals.combined import Combined
from cmx_report.stats.intervals.p_values import p_values_of
from cmx_report.stats.intervals.statistic import Bounds, Statistic

POWER = 0.8
# A sample size is sought up to this many times the present one.
MOST_GROWTH = 1e4
# The range of a sample size is for true values up to this many standard errors from the pilot's: four in five.
PILOT_ERROR = float(special.ndtri(0.9))
# A range that would end at over this many times the size itself has no end worth giving.
WIDEST_RANGE = 100
_SMALLEST_LEVEL = 1e-300


def boundary(alpha: float, share: float) -> float:
    """Returns the one-sided level for a look at this share of a plan, so that all looks together err with `alpha`.

    It is O'Brien and Fleming's (1979) boundary for continuous monitoring, z(alpha / 2) / √share.
    """
    z = special.ndtri(alpha / 2) / math.sqrt(min(share, 1)) if share else -math.inf
    return max(_SMALLEST_LEVEL, float(special.ndtr(z)))


def needed_z(alpha: float) -> float:
    """Returns how many standard errors the truth must lie from a limit, for a test at `alpha` to have `POWER`."""
    return float(special.ndtri(POWER) - special.ndtri(alpha))


def would_settle(statistic: Statistic, limit: float, alpha: float, growth: float) -> bool:
    """Whether a one-sided test has `POWER` at this factor on the sample size, if the observed value is the truth."""
    low, high = statistic.bounds(float(special.ndtr(-needed_z(alpha))), growth)
    return low > limit or high < limit


def growth_to_settle(statistic: Statistic, limit: float, alpha: float) -> float | None:
    """Returns the least factor on the sample size that `would_settle` a test, or None if `MOST_GROWTH` would not."""
    # A sample size is given to two digits, so factors that are 2% apart are fine enough.
    factors = [math.exp(math.log(MOST_GROWTH) * step / 512) for step in range(1, 513)]
    if not would_settle(statistic, limit, alpha, factors[-1]):
        return None
    return factors[bisect_left(factors, True, hi=511, key=lambda growth: would_settle(statistic, limit, alpha, growth))]


def growth_range(growth: float, alpha: float) -> tuple[float, float | None]:
    """Returns the range of a `growth_to_settle`. It has no upper end if the truth could lie on the limit."""
    error = PILOT_ERROR * math.sqrt(growth) / needed_z(alpha)
    has_end = error < 1 - WIDEST_RANGE**-0.5
    return max(1, growth / (1 + error) ** 2), growth / (1 - error) ** 2 if has_end else None


def round_up(cases: float) -> int:
    """Rounds up to two significant digits, since a sample size is no more exact than that."""
    unit = int(10 ** max(0, math.floor(math.log10(max(cases, 1))) - 1))
    return math.ceil(cases / unit) * unit


def binomial_power(cases: Array, truth: float, floor: float, alpha: float) -> Array:
    """Returns the power of the exact test that a share is above `floor`, at each expected number of cases.

    It rises in a sawtooth. The number that is counted varies by chance, so each tooth is cut off at its mean height.
    """
    cases = np.floor(cases + 1e-6).clip(1)
    most_errors = special.bdtrik(alpha, cases, 1 - floor)
    errors = np.minimum(np.floor(most_errors + 1e-9), most_errors - 0.5)
    return np.where(floor**cases <= alpha, special.betainc(cases - errors, errors + 1, truth), 0)


@dataclass(frozen=True)
class _Excess(Combined):
    """Its one part minus a limit, at `growth` times the sample size."""

    limit: float
    growth: float

    @property
    def value(self) -> float:
        return self.parts[0].value - self.limit

    @property
    def inflation(self) -> float:
        return 1 / self.growth

    def from_parts(self, bounds: Sequence[Bounds], alpha: float) -> Bounds:
        return bounds[0][0] - self.limit, bounds[0][1] - self.limit


def z_scores(statistic: Statistic, limit: float, growths: Array) -> Array:
    """Returns the normal quantile at which a bound reaches the limit, at each of some rising factors on the size.

    It is negative if the value is below the limit. It grows about as the root of the size, so a few are solved.
    """
    solved = np.geomspace(growths[0], growths[-1], 2 + int(2 * math.log2(growths[-1] / growths[0])))
    p_values = np.array(p_values_of([_Excess((statistic,), limit, growth) for growth in solved]))
    slopes = -special.ndtri(p_values.clip(_SMALLEST_LEVEL) / 2) / np.sqrt(solved)
    is_known = (p_values > 0) | (solved == solved[0])
    found = np.interp(np.log(growths), np.log(solved[is_known]), slopes[is_known]) * np.sqrt(growths)
    return np.asarray(np.copysign(found, statistic.value - limit))
