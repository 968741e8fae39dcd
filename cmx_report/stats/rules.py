"""Decision rules, and the translation between a user's threshold and an exact cut.

Inside the program a score is oriented so that higher means positive, and a case is flagged when its
oriented score is at or above a cut. Negation and `nextafter` are exact, so no score is altered.
"""

import math
from dataclasses import dataclass
from decimal import Context, Decimal
from typing import NamedTuple

import numpy as np


class ScoreKey(NamedTuple):
    """A model's score for one class. In a binary task that is class 1."""

    model: str
    of_class: int = 1


@dataclass(frozen=True)
class Ladder:
    """Rising cuts. A case's decision is the number that it reaches, so one cut gives 0 or 1."""

    model: str
    cuts: tuple[float, ...]


@dataclass(frozen=True)
class Given:
    """The model's own column of decisions."""

    model: str


@dataclass(frozen=True)
class Cheapest:
    """The class of least expected cost or, without costs, of highest score. A tie goes to the first."""

    model: str
    costs: tuple[tuple[float, ...], ...] | None = None


Rule = Ladder | Given | Cheapest


@dataclass(frozen=True)
class Scale:
    positive_when: str = ">="
    is_float32: bool = False

    @property
    def sign(self) -> int:
        return 1 if self.positive_when.startswith(">") else -1

    def cut(self, threshold: float) -> float:
        kind = np.float32 if self.is_float32 else np.float64
        with np.errstate(over="ignore"):
            oriented = kind(self.sign * threshold)
            return float(oriented if self.positive_when.endswith("=") else np.nextafter(oriented, kind("inf")))

    def shortest_threshold(self, highest_unflagged: float, lowest_flagged: float) -> float:
        """The decimal with fewest digits that parts two oriented scores, either of which may be infinite."""
        ends = [self.sign * end for end in (highest_unflagged, lowest_flagged) if math.isfinite(end)]
        middle = Decimal(sum(end / len(ends) for end in ends))
        top = max(Decimal(end or 1).adjusted() for end in ends) + 1
        wide = Context(prec=800)
        for exponent in range(top, -345, -1):
            nearest = int(middle.scaleb(-exponent, wide).to_integral_value())
            for digits in (nearest, nearest - 1, nearest + 1):
                threshold = float(f"{digits}e{exponent}")
                if math.isfinite(threshold) and highest_unflagged < self.cut(threshold) <= lowest_flagged:
                    return threshold
        raise ValueError(f"no number lies between the scores {ends}")
