"""A statistic is a value that can say how far it might be from the truth."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from scipy import special

Bounds = tuple[float, float]
# A sample size is sought up to this many times the present one.
MOST_GROWTH = 1e4


class Statistic(Protocol):
    """Intervals, gates, p-values and sample sizes all come from `bounds`, so they cannot disagree."""

    @property
    def value(self) -> float:
        """NaN where it is undefined."""

    @property
    def method(self) -> str | None: ...

    @property
    def reason(self) -> str | None:
        """Why it is undefined, or what it leaves out."""

    def bounds(self, alpha: float, growth: float = 1) -> Bounds:
        """Two one-sided bounds, each wrong with probability `alpha`, had there been `growth` times the data."""


@dataclass(frozen=True)
class Undefined:
    reason: str
    value: float = math.nan
    method: None = None

    def bounds(self, alpha: float, growth: float = 1) -> Bounds:
        return math.nan, math.nan


@dataclass(frozen=True)
class Exact:
    """A fact about the rows at hand, which has no sampling error."""

    value: float
    method: None = None
    reason: None = None

    def bounds(self, alpha: float, growth: float = 1) -> Bounds:
        return self.value, self.value


@dataclass(frozen=True)
class Transformed:
    """A rising function of a figure, whose bounds are that function of its bounds."""

    inner: Statistic
    function: Callable[[float], float]
    value: float
    method: str | None
    reason: str | None = None

    def bounds(self, alpha: float, growth: float = 1) -> Bounds:
        low, high = self.inner.bounds(alpha, growth)
        return self.function(low), self.function(high)


@dataclass(frozen=True)
class Design:
    """How clustering widens a figure. The default is independent cases."""

    inflation: float = 1
    # How many cases' worth the guarding pseudo-case weighs.
    unit: float = 1
    degrees_of_freedom: float = math.inf

    @classmethod
    def of_clusters(cls, by_rows: float, by_clusters: float, clusters: float, size: float, events: float) -> "Design":
        """From the variance by rows and by clusters, the effective number and size of the clusters, and the
        number of cases that the variance rests on."""
        # Clusters of one case leave no doubt about how alike their cases are.
        shared = 1 - 1 / size if size > 1 + 1e-9 else 0.0
        if not shared:
            return cls()
        if clusters < 1.5:
            return cls(size, size, 0)
        inflation = max(1.0, by_clusters / by_rows if by_rows > 0 else 1.0) * (1 + shared / (clusters - 1))
        # With few errors seen, the next one could be a whole cluster of them.
        unit = inflation + max(size - inflation, 0) / (1 + events / inflation)
        return cls(inflation, unit, (clusters - 1) / shared**2)

    def alpha(self, alpha: float, growth: float = 1) -> float:
        """The normal tail that is as wide as Student's for this many clusters."""
        if math.isinf(self.degrees_of_freedom):
            return alpha
        if not self.degrees_of_freedom:
            return 0.0
        return float(special.ndtr(special.stdtrit(self.degrees_of_freedom * growth, alpha)))


INDEPENDENT = Design()


def growth_to_settle(statistic: Statistic, limit: float, alpha: float, power: float = 0.8) -> float | None:
    """By what factor the data must grow to put a bound on the value's side of `limit` with this probability."""
    side = 0 if statistic.value > limit else 1
    # One bound this much further out leaves room for the next sample's own luck.
    stricter = float(special.ndtr(special.ndtri(alpha) - special.ndtri(power)))

    def settles(growth: float) -> bool:
        bound = statistic.bounds(stricter, growth)[side]
        return bound > limit if side == 0 else bound < limit

    # A sample size is given to two digits, so factors that are 2% apart are fine enough.
    factors = [math.exp(math.log(MOST_GROWTH) * step / 512) for step in range(1, 513)]
    return factors[bisect_left(factors, True, hi=511, key=settles)] if settles(factors[-1]) else None


def round_up(cases: float) -> int:
    """To two digits, since a sample size is no more exact than that."""
    unit = int(10 ** max(0, math.floor(math.log10(max(cases, 1))) - 1))
    return math.ceil(cases / unit) * unit
