"""The common scale of the small interval plots in tables."""

from collections.abc import Iterable
from dataclasses import dataclass

from cmx_report.result import Estimate


@dataclass(frozen=True)
class Bar:
    """An interval on a common scale, as percentages of the scale's length."""

    low: float
    value: float
    high: float


@dataclass(frozen=True)
class Ruler:
    """A range of values, on which an estimate is placed as a percentage of its length."""

    low: float
    high: float

    @classmethod
    def around(cls, estimates: Iterable[Estimate | None], *also: float) -> "Ruler":
        """Makes the shortest scale that holds these intervals and the values in `also`."""
        ends = [
            end
            for estimate in estimates
            if estimate
            for end in (estimate.low, estimate.value, estimate.high)
            if end is not None
        ]
        return cls(min([*ends, *also], default=0), max([*ends, *also], default=1))

    def place(self, value: float) -> float:
        """A value's position on the scale, from 0 to 100."""
        return (
            round(100 * min(1, max(0, (value - self.low) / (self.high - self.low))), 1) if self.high > self.low else 50
        )

    def bar(self, estimate: Estimate | None) -> Bar | None:
        """Places an estimate's interval on the scale. A missing bound reaches the end of the scale."""
        if estimate is None or estimate.value is None:
            return None
        if estimate.low is None and estimate.high is None:
            return Bar(*[self.place(estimate.value)] * 3)
        low, high = (
            self.low if estimate.low is None else estimate.low,
            self.high if estimate.high is None else estimate.high,
        )
        return Bar(self.place(low), self.place(estimate.value), self.place(high))
