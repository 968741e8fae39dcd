"""Influence functions, and the statistics whose variance is estimated from them as Σ (w × influence)²."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from scipy import special

from cmx_report.rules import Grouping
from cmx_report.stats.arrays import Array
from cmx_report.stats.intervals.statistic import Bounds, Design
from cmx_report.stats.summaries.sorted_scores import ScoreKey


class Term(NamedTuple):
    """One additive term of an influence function, per unit of weight, that depends on one score."""

    key: ScoreKey
    # Maps whether the cases are of the key's class, and their scores as [case], to their influences as [case].
    at: Callable[[bool, Array], Array]
    factor: float = 1


@dataclass(frozen=True)
class StepFunction:
    """A `Term.at` that depends on a score only through its step. Terms with one `step_of` can share its search."""

    # Maps scores to the indexes of their steps, both as [case].
    step_of: Callable[[Array], Array]
    # As `Term.at`, with those indexes in place of the scores.
    at_steps: Callable[[bool, Array], Array]

    def __call__(self, is_positive: bool, scores: Array) -> Array:
        return self.at_steps(is_positive, self.step_of(scores))


class ActionTerm(NamedTuple):
    """One additive term of an influence function, per unit of weight, that depends on a rule's action."""

    rule: Grouping
    # A case's influence is `slopes` plus each of its amounts times `by_amount[name]`. All are [class, action].
    slopes: Array
    by_amount: Mapping[str, Array]


class Variances(NamedTuple):
    """Variances as [statistic] or covariances as [statistic, statistic]: for independent rows, and cluster-robust."""

    by_rows: Array
    by_clusters: Array | None


@dataclass(frozen=True, kw_only=True)
class InfluenceStatistic:
    """An estimate with its influence function and a Wald interval. Subclasses override `interval`."""

    value: float
    terms: Sequence[Term]
    # The variance for independent rows. It is None until a pass over the rows has computed it.
    variance: float | None
    # The most that one unseen case would move the value.
    jump: float
    limits: Bounds
    method: str
    reason: str | None = None
    design: Design = field(default_factory=Design)
    # A bound on the error from binning the scores.
    grid_error: float = 0

    depends_on_order_alone: ClassVar[bool] = False
    # Set if much of a margin allows for bias. Such margins add up in full, where those of chance add in squares.
    is_biased: ClassVar[bool] = False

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
        """Returns the bounds for a normal quantile and a standard error. `unit` is `Design.unit` over the growth."""
        return self.value - z * error, self.value + z * error


@dataclass(frozen=True)
class PairedDifference:
    """One model's statistic minus `factor` times another's on the same cases, by MOVER (Zou and Donner, 2008).

    Each margin is √(a² + b² − 2ρab), where a and b are the distances from the two values to their own bounds.
    The correlation ρ follows from their standard errors and `standard_error`, which is that of the difference.
    """

    own: InfluenceStatistic
    other: InfluenceStatistic
    factor: float
    standard_error: float
    # Set if the models treat every case alike. MOVER would still give a wide interval, as its bounds are asymmetric.
    is_same: bool

    @property
    def value(self) -> float:
        return (1 - self.factor) * self.own.value if self.is_same else self.own.value - self.factor * self.other.value

    @property
    def method(self) -> str:
        return f"{'summed margins' if self.own.is_biased else 'MOVER'} of {self.own.method}"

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
        if own.is_biased:
            return low - factor * other_high, high - factor * other_low
        errors = own.standard_error, factor * other.standard_error
        product = 2 * errors[0] * errors[1]
        correlation = (
            min(1, max(-1, (errors[0] ** 2 + errors[1] ** 2 - self.standard_error**2) / product)) if product else 0
        )

        def margin(own_margin: float, other_margin: float) -> float:
            first, second = own_margin - own.grid_error, factor * (other_margin - other.grid_error)
            if math.isinf(first + second):
                return math.inf
            return math.sqrt(max(0.0, first**2 + second**2 - 2 * correlation * first * second)) + self.grid_error

        return (
            self.value - margin(own.value - low, other_high - other.value),
            self.value + margin(high - own.value, other.value - other_low),
        )

    def wald(self, alpha: float, growth: float = 1) -> Bounds:
        """Returns the value plus and minus z standard errors, with Student's quantile if there are clusters."""
        level = max(min(own.design.alpha(alpha, growth) for own in (self.own, self.other)), 1e-300)
        margin = -float(special.ndtri(level)) * self.standard_error / math.sqrt(growth)
        return self.value - margin, self.value + margin
