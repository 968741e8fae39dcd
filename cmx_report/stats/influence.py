"""Figures of scores, whose uncertainty follows from how much each case moves them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from scipy import special

from cmx_report.stats.arrays import Array
from cmx_report.stats.figure import Bounds, Design
from cmx_report.stats.rules import ScoreKey


class Term(NamedTuple):
    """Part of a case's influence per unit of weight, from whether it is of the key's class and from its score."""

    key: ScoreKey
    at: Callable[[bool, Array], Array]
    factor: float = 1


class Spread(NamedTuple):
    """The variances of several figures, with the rows and with the clusters as the independent units."""

    by_rows: Array
    by_clusters: Array | None


@dataclass(frozen=True)
class Influenced:
    """A normal interval, skewed and widened for one more case of the most harmful kind on each side."""

    value: float
    terms: Sequence[Term]
    # None until a pass over the rows has found it.
    variance: float | None
    # How far that one case would lower and raise the value.
    drop: float
    rise: float
    limits: Bounds
    method: str
    reason: str | None = None
    design: Design = Design()  # noqa: RUF009 (it is frozen)
    # Set where simulation shows the unguarded interval to hold.
    plain_method: str | None = None
    # The most that a grid of scores can have moved the value.
    grid_error: float = 0

    def bounds(self, tail: float, growth: float = 1) -> Bounds:
        assert self.variance is not None
        tail = self.design.tail(tail, growth)
        if tail <= 0:
            return self.limits
        variance, unit = self.variance * self.design.inflation / growth, self.design.unit / growth
        low = self.value - _reach(variance, self.drop * unit, tail) - self.grid_error
        high = self.value + _reach(variance, self.rise * unit, tail) + self.grid_error
        return max(self.limits[0], min(low, self.value)), min(self.limits[1], max(high, self.value))

    def for_display(self) -> "Influenced":
        """The textbook interval, where that is safe. Gates keep the guard."""
        is_safe = self.plain_method and self.variance and self.design == Design()
        return replace(self, drop=0, rise=0, method=self.plain_method or "") if is_safe else self

    def minus(self, other: "Influenced", factor: float = 1) -> "Influenced":
        return Influenced(
            value=self.value - factor * other.value,
            terms=[*self.terms, *(term._replace(factor=-factor * term.factor) for term in other.terms)],
            variance=None,
            drop=self.drop + factor * other.rise,
            rise=self.rise + factor * other.drop,
            limits=(self.limits[0] - factor * other.limits[1], self.limits[1] - factor * other.limits[0]),
            method=f"paired {self.method}",
            reason=self.reason or other.reason,
            plain_method=f"paired {self.plain_method}" if self.plain_method and other.plain_method else None,
            grid_error=self.grid_error + factor * other.grid_error,
        )


def mixture(parts: Sequence[Influenced], shares: Sequence[float], reason: str | None) -> Influenced:
    """A weighted mean of figures of different classes. One case belongs to one class, so its guards do not add."""
    pairs = list(zip(parts, shares, strict=True))
    return Influenced(
        value=math.fsum(part.value * share for part, share in pairs) / math.fsum(shares),
        terms=[term._replace(factor=term.factor * share) for part, share in pairs for term in part.terms],
        variance=None,
        drop=max(part.drop * share for part, share in pairs),
        rise=max(part.rise * share for part, share in pairs),
        limits=parts[0].limits,
        method=parts[0].method,
        reason=reason,
        grid_error=sum(part.grid_error * share for part, share in pairs),
    )


def _reach(variance: float, jump: float, tail: float) -> float:
    """How far a bound lies if the variance came in jumps of this size: Garwood's bound for a Poisson count."""
    if jump <= 1e-6 * math.sqrt(variance) or jump <= 0:
        return -float(special.ndtri(tail)) * math.sqrt(variance)
    jumps = variance / jump**2
    return (float(special.gammainccinv(jumps + 1, tail)) - jumps) * jump
