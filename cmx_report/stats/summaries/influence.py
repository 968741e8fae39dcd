"""Statistics of scores, whose variance follows from how much each case moves them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from scipy import special

from cmx_report.rules import DecisionRule
from cmx_report.stats.arrays import Array
from cmx_report.stats.intervals.statistic import Bounds, Design
from cmx_report.stats.summaries.sorted_scores import ScoreKey


class Term(NamedTuple):
    """Part of a case's influence per unit of weight, from whether it is of the key's class and from its score."""

    key: ScoreKey
    at: Callable[[bool, Array], Array]
    factor: float = 1


class ActionTerm(NamedTuple):
    """Part of a case's influence per unit of weight, from its class and a rule's action."""

    rule: DecisionRule
    # As [class, action]: the influence itself, and what each unit of one of the case's amounts adds to it.
    slopes: Array
    by_amount: Mapping[str, Array]


class Variances(NamedTuple):
    """The variances of several statistics, with the rows and with the clusters as the independent units."""

    by_rows: Array
    by_clusters: Array | None


@dataclass(frozen=True, kw_only=True)
class InfluenceStatistic:
    """A value with its cases' influences. A subclass says how its variance becomes an interval."""

    value: float
    terms: Sequence[Term]
    # With the rows as independent units. It is None until a pass over the rows has found it.
    variance: float | None
    # How far one more case of the most influential kind would move the value.
    jump: float
    limits: Bounds
    method: str
    reason: str | None = None
    design: Design = field(default_factory=Design)
    # The most that a grid of scores can have moved the value.
    grid_error: float = 0

    depends_on_order_alone: ClassVar[bool] = False

    @property
    def standard_error(self) -> float:
        assert self.variance is not None
        return math.sqrt(self.variance * self.design.inflation)

    def bounds(self, alpha: float, growth: float = 1) -> Bounds:
        if (alpha := self.design.alpha(alpha, growth)) <= 0:
            return self.limits
        z, error = -float(special.ndtri(alpha)), self.standard_error / math.sqrt(growth)
        low, high = self.interval(z, error, self.design.unit / growth)
        low, high = min(low, self.value) - self.grid_error, max(high, self.value) + self.grid_error
        return max(self.limits[0], low), min(self.limits[1], high)

    def interval(self, z: float, error: float, unit: float) -> Bounds:
        """The bounds at `z` times the standard `error`, where one independent unit is `unit` of the present cases."""
        return self.value - z * error, self.value + z * error


@dataclass(frozen=True)
class PairedDifference:
    """One model's statistic minus `factor` times another's on the same cases, by MOVER (Zou and Donner, 2008).

    The distances from each value to its own bounds are combined like standard errors with this correlation.
    """

    own: InfluenceStatistic
    other: InfluenceStatistic
    factor: float
    standard_error: float
    # Set if the models treat every case alike. MOVER would still leave room between them, as its bounds are skewed.
    is_same: bool

    @property
    def value(self) -> float:
        return (1 - self.factor) * self.own.value if self.is_same else self.own.value - self.factor * self.other.value

    @property
    def method(self) -> str:
        return f"MOVER of {self.own.method}"

    @property
    def reason(self) -> str | None:
        return self.own.reason or self.other.reason

    @property
    def grid_error(self) -> float:
        return self.own.grid_error + self.factor * self.other.grid_error

    def bounds(self, alpha: float, growth: float = 1) -> Bounds:
        own, other, factor = self.own, self.other, self.factor
        low, high = own.bounds(alpha, growth)
        if self.is_same:
            low, high = sorted((1 - factor) * end if factor != 1 else 0.0 for end in (low, high))
            return low, high
        other_low, other_high = other.bounds(alpha, growth)
        errors = own.standard_error, factor * other.standard_error
        product = 2 * errors[0] * errors[1]
        correlation = (
            min(1, max(-1, (errors[0] ** 2 + errors[1] ** 2 - self.standard_error**2) / product)) if product else 0
        )

        def reach(own_reach: float, other_reach: float) -> float:
            first, second = own_reach - own.grid_error, factor * (other_reach - other.grid_error)
            if math.isinf(first + second):
                return math.inf
            return math.sqrt(max(0.0, first**2 + second**2 - 2 * correlation * first * second)) + self.grid_error

        return (
            self.value - reach(own.value - low, other_high - other.value),
            self.value + reach(high - own.value, other.value - other_low),
        )
