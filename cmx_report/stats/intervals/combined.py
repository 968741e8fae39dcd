"""Statistics that are made of others: of a model's repeats, or of parts of the rows."""

import math
import statistics
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from scipy import special

from cmx_report.stats.intervals.statistic import Bounds, Statistic


@dataclass(frozen=True)
class Combined(ABC):
    """Its bounds follow from those of its parts, which can then be solved together with others."""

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
        """How many times larger the parts' variances are taken to be."""
        return 1

    @abstractmethod
    def from_parts(self, bounds: Sequence[Bounds], alpha: float) -> Bounds: ...

    def bounds(self, alpha: float, growth: float = 1) -> Bounds:
        return self.from_parts([part.bounds(alpha, growth / self.inflation) for part in self.parts], alpha)


@dataclass(frozen=True)
class MeanOfRepeats(Combined):
    """The mean over a model's repeats on the same cases, with an interval that allows for both.

    The repeats are taken to err on the same cases, so their number does not narrow the cases' part of the interval.
    Their spread adds to it in squares, with the degrees of freedom of Satterthwaite (1946).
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
        """What the choice of repeats adds to the variance of the mean."""
        return statistics.variance([part.value for part in self.parts]) / self.independent

    def from_parts(self, bounds: Sequence[Bounds], alpha: float) -> Bounds:
        z, between = -float(special.ndtri(alpha)), self.variance_between

        def reach(side: int) -> float:
            of_cases = abs(math.fsum(ends[side] for ends in bounds) / len(bounds) - self.value)
            variance = (of_cases / z) ** 2 + between
            if between <= 1e-12 * variance or not math.isfinite(variance):
                return of_cases
            degrees_of_freedom = (self.independent - 1) * (variance / between) ** 2
            return -float(special.stdtrit(degrees_of_freedom, alpha)) * math.sqrt(variance)

        return max(self.value - reach(0), self.limits[0]), min(self.value + reach(1), self.limits[1])


def mean_of_repeats(parts: Sequence[Statistic], independent: int, limits: Bounds) -> Statistic:
    """It is undefined if any repeat's is."""
    undefined = next((part for part in parts if math.isnan(part.value)), None)
    return undefined or (MeanOfRepeats(tuple(parts), independent, limits) if len(parts) > 1 else parts[0])


@dataclass(frozen=True)
class WorstOfRepeats:
    """The lowest of the repeats' statistics or, against a ceiling, the highest.

    To clear a limit every repeat has to, which needs no correction (Berger, 1982). To fall short, one is enough, so
    that side shares `alpha` among them.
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
    """It is undefined if any repeat's is."""
    undefined = next((part for part in parts if math.isnan(part.value)), None)
    return undefined or (WorstOfRepeats(tuple(parts), is_floor) if len(parts) > 1 else parts[0])


@dataclass(frozen=True)
class MeanOfParts(Combined):
    """A weighted mean of one figure on separate rows, with the distances to the bounds added in squares (MOVER)."""

    shares: tuple[float, ...]

    @property
    def value(self) -> float:
        return math.fsum(share * part.value for share, part in zip(self.shares, self.parts, strict=True))

    def from_parts(self, bounds: Sequence[Bounds], alpha: float) -> Bounds:
        terms = list(zip(self.shares, self.parts, bounds, strict=True))
        low, high = (math.hypot(*(share * (ends[side] - part.value) for share, part, ends in terms)) for side in (0, 1))
        return self.value - low, self.value + high


def nadeau_bengio_factor(folds: int) -> float:
    """How many times larger a variance is because the folds' models were trained on overlapping rows (2003)."""
    return 1 + folds / (folds - 1)


@dataclass(frozen=True)
class AcrossFolds(Combined):
    """Its one part is a difference between two cross-validated models, which gets the Nadeau-Bengio correction."""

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
