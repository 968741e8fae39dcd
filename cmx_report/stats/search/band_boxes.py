"""Boxes of review bands, with bounds on a metric over each box that need the counts at its corners alone."""

from typing import NamedTuple

import numpy as np

from cmx_report.stats.arrays import Array
from cmx_report.stats.search.bands import AUTOMATIC_ACCURACY, Bands

# Bounds are widened by this share, which is far more than rounding errors and the search's tolerance for ties.
_SLACK = 1e-9


class Boxes(NamedTuple):
    """Each box holds the bands whose lower and upper index lie in two inclusive ranges. All arrays are [box]."""

    lower_first: Array
    lower_last: Array
    upper_first: Array
    upper_last: Array

    def take(self, chosen: Array) -> "Boxes":
        return Boxes(*(ends[chosen] for ends in self))

    def places_in(self, indexes: Array) -> "Boxes":
        """Renumbers the boxes' ends by their places among rising indexes, which must include them."""
        return Boxes(*(indexes.searchsorted(ends) for ends in self))

    @property
    def width(self) -> int:
        """The most indexes along any side of any box."""
        return 1 + int(np.max([self.lower_last - self.lower_first, self.upper_last - self.upper_first], initial=-1))

    def quartered(self) -> "Boxes":
        """Halves both sides of each box, and drops the parts that hold no band."""
        lowers, uppers = _halves(self.lower_first, self.lower_last), _halves(self.upper_first, self.upper_last)
        parts = Boxes(*np.hstack([(*lower, *upper) for lower in lowers for upper in uppers]))
        has_lower = parts.lower_first <= np.minimum(parts.lower_last, parts.upper_last)
        return parts.take(has_lower & (parts.upper_first <= parts.upper_last))

    def indexes(self, others: Array) -> Array:
        """Returns every index on a side of some box, together with the `others`, rising."""
        firsts, lasts = np.r_[self.lower_first, self.upper_first], np.r_[self.lower_last, self.upper_last]
        is_used = np.zeros(lasts.max(initial=others.max()) + 1, bool)
        is_used[others] = True
        for first, last in set(zip(firsts.tolist(), lasts.tolist(), strict=True)):
            is_used[first : last + 1] = True
        return np.flatnonzero(is_used)


def _halves(first: Array, last: Array) -> list[tuple[Array, Array]]:
    middle = (first + last) // 2
    return [(first, middle), (middle + 1, last)]


def metric_bounds(bands: Bands, key: str, boxes: Boxes) -> tuple[Array, Array]:
    """Returns a lower and an upper bound on a metric in each box, as [box]. NaN means that nothing is known."""
    with np.errstate(divide="ignore", invalid="ignore"):
        if key == "cost":
            low, high = _cost_bounds(bands, boxes)
        elif key == AUTOMATIC_ACCURACY:
            low, high = _accuracy_bounds(bands, boxes)
        else:
            low, high = _corner_bounds(bands, key, boxes)
    slack = _SLACK * (np.maximum(np.abs(low), np.abs(high)) + (bands.cost_unit if key == "cost" else 1))
    return low - slack, high + slack


def _corner_bounds(bands: Bands, key: str, boxes: Boxes) -> tuple[Array, Array]:
    """A metric that is monotone in each threshold has its extremes at the corners."""
    lowers, uppers = (boxes.lower_first, boxes.lower_last), (boxes.upper_first, boxes.upper_last)
    corners = [bands.along(key, lower, upper) for lower in lowers for upper in uppers]
    return np.min(corners, axis=0), np.max(corners, axis=0)


def _cost_bounds(bands: Bands, boxes: Boxes) -> tuple[Array, Array]:
    """Bounds each term of the cost by itself. No cost is negative, so each term is monotone in the thresholds."""
    widest = bands.counts(boxes.lower_first, boxes.upper_last)
    narrowest = bands.counts(boxes.lower_last, boxes.upper_first)
    costs, terms = bands.costs, []
    for sweep in (widest, narrowest):
        # Where the two ranges overlap, the narrowest corner's thresholds cross, and its review rate is negative.
        reviews = (costs.review or 0) * costs.along(sweep, "review_rate").clip(0)
        terms.append([*costs.cell_costs(sweep), reviews])
    return np.min(terms, axis=0).sum(axis=0), np.max(terms, axis=0).sum(axis=0)


def _accuracy_bounds(bands: Bands, boxes: Boxes) -> tuple[Array, Array]:
    """Sets the fewest right decisions against the most wrong ones, and the other way round."""
    counts = bands.costs.restated(bands.sweep.counts)

    def decided(lower: Array, upper: Array) -> tuple[Array, Array]:
        return counts.tn[lower] + counts.tp[upper], counts.fn[lower] + counts.fp[upper]

    fewest_right, fewest_wrong = decided(boxes.lower_first, boxes.upper_last)
    most_right, most_wrong = decided(boxes.lower_last, boxes.upper_first)
    return fewest_right / (fewest_right + most_wrong), most_right / (most_right + fewest_wrong)
