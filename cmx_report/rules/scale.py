"""The translation between a user's threshold and an exact, oriented one.

Inside the program a score is oriented so that higher means positive, and a case is flagged when its
oriented score is at or above the oriented threshold.
Negation and `nextafter` are exact, so no score is altered.
"""

import math
from dataclasses import dataclass
from decimal import Context, Decimal

import numpy as np

# More than a float64 has.
_MOST_DIGITS = 20


@dataclass(frozen=True)
class ScoreScale:
    """Which side of a threshold a model flags, and in what precision its scores were saved."""

    positive_when: str = ">="
    is_float32: bool = False

    @property
    def sign(self) -> int:
        return 1 if self.positive_when.startswith(">") else -1

    def oriented(self, threshold: float) -> float:
        signed, is_inclusive = float(self.sign * threshold), self.positive_when.endswith("=")
        if not self.is_float32:
            return signed if is_inclusive else math.nextafter(signed, math.inf)
        with np.errstate(over="ignore"):
            return float(np.float32(signed) if is_inclusive else np.nextafter(np.float32(signed), np.float32("inf")))

    def shortest_threshold(self, highest_unflagged: float, lowest_flagged: float) -> float:
        """The threshold with the fewest digits that separates two oriented scores. Either may be infinite."""
        ends = [self.sign * end for end in (highest_unflagged, lowest_flagged) if math.isfinite(end)]
        middle = Decimal(sum(end / len(ends) for end in ends))
        top = max(Decimal(end or 1).adjusted() for end in ends) + 1
        wide = Context(prec=800)

        def separates(threshold: float) -> bool:
            return math.isfinite(threshold) and highest_unflagged < self.oriented(threshold) <= lowest_flagged

        for exponent in range(top, top - _MOST_DIGITS, -1):
            nearest = int(middle.scaleb(-exponent, wide).to_integral_value())
            for digits in (nearest, nearest - 1, nearest + 1):
                if separates(threshold := float(f"{digits}e{exponent}")):
                    return threshold
        # No float lies between neighbours, so the threshold is one of the two scores.
        return next(filter(separates, ends))
