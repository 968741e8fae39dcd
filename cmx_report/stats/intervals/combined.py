"""Statistics that combine others: over a model's repeats, over disjoint sets of rows, or across folds."""

import math
import statistics
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from scipy import special

from cmx_report.stats.intervals.statistic import Bounds, Statistic, is_biased


@dataclass(frozen=True)
class Combined(ABC):
    """A statistic whose bounds are a function of its parts' bounds, so that `bounds_of_all` can batch the parts."""

    parts: tuple[Statistic, ...]

    @property
    @abstractmethod
    def value(self) -> float: ...

    @property
    def method(self) -> str | None:
        return self.parts[0].method

    @property
    def reason(self) -> str | None:
        return next((part.reason for part in self.parts if part.reason), None)

    @property
    def inflation(self) -> float:
        """The factor by which the parts' variances are multiplied."""
        return 1

    @abstractmethod
    def from_parts(self, bounds: Sequence[Bounds], alpha: float) -> Bounds: ...

    def bounds(self, alpha: float, growth: float = 1) -> Bounds:
        return self.from_parts([part.bounds(alpha, growth / self.inflation) for part in self.parts], alpha)


@dataclass(frozen=True)
class MeanOfRepeats(Combined):
    """The mean over a model's repeats on the same cases, with two variance components: cases and repeats.

    The repeats are taken to err on the same cases, so more of them do not shrink the first component. The sum has a t
    interval with Satterthwaite's (1946) degrees of freedom. `independent` is the number of independent repeats.
    """

    independent: int
    limits: Bounds

    @property
    def value(self) -> float:
        return math.fsum(part.value for part in self.parts) / len(self.parts)

    @property
    def method(self) -> str | None:
        return self.parts[0].method and f"{self.parts[0].method}, over repeats"

    @property
    def variance_between(self) -> float:
        """The between-repeat component of the mean's variance, s² / `independent`."""
        return statistics.variance([part.value for part in self.parts]) / self.independent

    def from_parts(self, bounds: Sequence[Bounds], alpha: float) -> Bounds:
        z, between = -float(special.ndtri(alpha)), self.variance_between

        def margin(side: int) -> float:
            of_cases = abs(math.fsum(ends[side] for ends in bounds) / len(bounds) - self.value)
            variance = (of_cases / z) ** 2 + between
            if between <= 1e-12 * variance or not math.isfinite(variance):
                return of_cases
            degrees_of_freedom = (self.independent - 1) * (variance / between) ** 2
            return -float(special.stdtrit(degrees_of_freedom, alpha)) * math.sqrt(variance)

        return max(self.value - margin(0), self.limits[0]), min(self.value + margin(1), self.limits[1])


def mean_of_repeats(parts: Sequence[Statistic], independent: int, limits: Bounds) -> Statistic:
    """Returns the mean over the repeats, which is undefined if any repeat's statistic is."""
    undefined = next((part for part in parts if math.isnan(part.value)), None)
    return undefined or (MeanOfRepeats(tuple(parts), independent, limits) if len(parts) > 1 else parts[0])


@dataclass(frozen=True)
class WorstOfRepeats:
    """The lowest of the repeats' statistics against a floor, or the highest against a ceiling.

    Passing needs every repeat to pass, an intersection-union test that needs no correction (Berger, 1982). Failing
    needs only one, so that side has Bonferroni's correction.
    """

    parts: tuple[Statistic, ...]
    is_floor: bool

    @property
    def index(self) -> int:
        return (min if self.is_floor else max)(range(len(self.parts)), key=lambda index: self.parts[index].value)

    @property
    def value(self) -> float:
        return self.parts[self.index].value

    @property
    def method(self) -> str | None:
        return self.parts[self.index].method

    @property
    def reason(self) -> str | None:
        return self.parts[self.index].reason

    def bounds(self, alpha: float, growth: float = 1) -> Bounds:
        worst, shared = min if self.is_floor else max, alpha / len(self.parts)
        low, high = (
            [part.bounds(level, growth)[side] for part in self.parts]
            for side, level in enumerate((alpha, shared) if self.is_floor else (shared, alpha))
        )
        return (math.nan, math.nan) if any(map(math.isnan, low + high)) else (worst(low), worst(high))


def each_repeat(statistic: Statistic) -> tuple[Statistic, ...]:
    return statistic.parts if isinstance(statistic, MeanOfRepeats) else (statistic,)


def worst_of_repeats(parts: Sequence[Statistic], is_floor: bool) -> Statistic:
    """Returns the worst of the repeats, which is undefined if any repeat's statistic is."""
    undefined = next((part for part in parts if math.isnan(part.value)), None)
    return undefined or (WorstOfRepeats(tuple(parts), is_floor) if len(parts) > 1 else parts[0])


@dataclass(frozen=True)
class MeanOfParts(Combined):
    """A weighted mean of independent estimates from disjoint rows, with their margins added in squares (MOVER)."""

    shares: tuple[float, ...]

    @property
    def value(self) -> float:
        return math.fsum(share * part.value for share, part in zip(self.shares, self.parts, strict=True))

    def from_parts(self, bounds: Sequence[Bounds], alpha: float) -> Bounds:
        terms = list(zip(self.shares, self.parts, bounds, strict=True))
        margins = ([share * abs(ends[side] - part.value) for share, part, ends in terms] for side in (0, 1))
        low, high = (math.fsum(own) if is_biased(self) else math.hypot(*own) for own in margins)
        return self.value - low, self.value + high


@dataclass(frozen=True)
class Envelope(Combined):
    """Its first part, with an interval that also covers those of the other parts, which count the cases otherwise."""

    @property
    def value(self) -> float:
        return self.parts[0].value

    def from_parts(self, bounds: Sequence[Bounds], alpha: float) -> Bounds:
        return min(low for low, _ in bounds), max(high for _, high in bounds)


@dataclass(frozen=True)
class HeldOut(Envelope):
    """A cross-validated figure, with an interval that also covers that of the deployed rule on the same cases.

    The first part is fair to the way of choosing a rule, but each fold has another threshold than the one deployed.
    The second part is of that very threshold, but is flattered by having chosen it.
    """

    @property
    def method(self) -> str | None:
        return self.parts[0].method and f"{self.parts[0].method}, held out and as deployed"


def nadeau_bengio_factor(folds: int) -> float:
    """Returns Nadeau and Bengio's (2003) variance inflation for overlapping training sets, 1 + K / (K − 1)."""
    return 1 + folds / (folds - 1)


@dataclass(frozen=True)
class AcrossFolds(Combined):
    """A difference between two cross-validated models, which is its one part, with the Nadeau-Bengio correction."""

    folds: int

    @property
    def value(self) -> float:
        return self.parts[0].value

    @property
    def method(self) -> str | None:
        return self.parts[0].method and f"{self.parts[0].method}, Nadeau-Bengio"

    @property
    def inflation(self) -> float:
        return nadeau_bengio_factor(self.folds)

    def from_parts(self, bounds: Sequence[Bounds], alpha: float) -> Bounds:
        return bounds[0]
