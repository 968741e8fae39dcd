"""The `Statistic` protocol, and the design effect of clusters."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from scipy import special

Bounds = tuple[float, float]


class Statistic(Protocol):
    """A point estimate with confidence bounds. Intervals, gates, p-values and sample sizes all come from `bounds`."""

    @property
    def value(self) -> float:
        """The point estimate, or NaN if it is undefined."""

    @property
    def method(self) -> str | None: ...

    @property
    def reason(self) -> str | None:
        """Why it is undefined, or what it leaves out."""

    def bounds(self, alpha: float, growth: float = 1) -> Bounds:
        """Returns the lower and upper bound, each one-sided at level `alpha`, for `growth` times the sample size."""


@dataclass(frozen=True)
class Undefined:
    reason: str
    value: float = math.nan
    method: None = None

    def bounds(self, alpha: float, growth: float = 1) -> Bounds:
        return math.nan, math.nan


@dataclass(frozen=True)
class Exact:
    """A value that has no sampling error, such as the number of cases."""

    value: float
    method: None = None
    reason: None = None

    def bounds(self, alpha: float, growth: float = 1) -> Bounds:
        return self.value, self.value


@dataclass(frozen=True)
class Transformed:
    """An increasing function of a statistic, whose bounds are that function of the statistic's bounds."""

    inner: Statistic
    function: Callable[[float], float]
    value: float
    method: str | None
    reason: str | None = None

    def bounds(self, alpha: float, growth: float = 1) -> Bounds:
        return self.from_inner(self.inner.bounds(alpha, growth))

    def from_inner(self, bounds: Bounds) -> Bounds:
        return self.function(bounds[0]), self.function(bounds[1])


@dataclass(frozen=True)
class Design:
    """The corrections for cluster sampling. The default is for independent cases."""

    # The design effect, by which the variance for independent rows is multiplied.
    inflation: float = 1
    # The factor on an unseen case's weight, since it may stand for up to a whole cluster.
    unit: float = 1
    degrees_of_freedom: float = math.inf

    @classmethod
    def of_clusters(cls, by_rows: float, by_clusters: float, clusters: float, size: float, events: float) -> "Design":
        """Estimates the design effect as `by_clusters` / `by_rows`, at least 1, with a correction for few clusters.

        `clusters` and `size` come from `cluster_shape`. `events` counts the cases that the variance rests on.
        """
        # The small-sample corrections fade out as the clusters shrink to single cases.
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
        """Returns the level whose normal quantile equals Student's t quantile at `alpha`, or 0 for a single cluster."""
        if math.isinf(self.degrees_of_freedom):
            return alpha
        if not self.degrees_of_freedom:
            return 0.0
        return float(special.ndtr(special.stdtrit(self.degrees_of_freedom * growth, alpha)))


INDEPENDENT = Design()


def is_biased(statistic: Statistic) -> bool:
    """Whether its margins, or those of a part that it combines, allow for a bias that independent errors share."""
    return getattr(statistic, "is_biased", False) or any(map(is_biased, getattr(statistic, "parts", ())))
