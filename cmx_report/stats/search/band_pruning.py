"""Finds the optimal review band among millions of thresholds, by branch and bound.

The best band on a coarse grid rules out each box of bands that cannot match it or cannot meet a requirement. The boxes
that are left are divided, and their corners are the next grid. The exact search of `bands.py` then runs on their
thresholds alone. Every band that ties with the optimum is among them, so it chooses as it would among all.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cmx_report import metrics
from cmx_report.stats.arrays import Array, thinned
from cmx_report.stats.costs import CostMatrix
from cmx_report.stats.search.band_boxes import Boxes, metric_bounds
from cmx_report.stats.search.bands import Bands, Limit
from cmx_report.stats.search.ranges import Ranges
from cmx_report.stats.summaries.sorted_scores import ThresholdSweep

# Boxes are divided until they are this narrow, or this many. Past that, bounding costs more than it saves.
_NARROW = 256
_MOST_BOXES = 4096
_COARSE_GRID = 1024


class Allowed(NamedTuple):
    """The indexes that a band's lower and upper threshold may have."""

    lower: range
    upper: range


@dataclass(frozen=True)
class PrunedBands:
    """Every band between two of `size` rising thresholds. `sweep_at` gives the counts at some of their rising indexes.

    The counts at a threshold must not depend on which others are asked for, even in their last digit.
    """

    size: int
    sweep_at: Callable[[Array], ThresholdSweep]
    costs: CostMatrix

    @property
    def all(self) -> Allowed:
        return Allowed(range(self.size), range(self.size))

    def among(self, indexes: Array) -> Bands:
        """The bands between the thresholds at these rising indexes, which it numbers from 0."""
        return Bands(self.sweep_at(indexes), self.costs, self._cost_unit)

    def value(self, key: str, band: tuple[int, int]) -> float:
        return self.among(np.array(band)).value(key, (0, 1))

    def best(self, objective: str, limits: Sequence[Limit], allowed: Allowed) -> tuple[int, int] | None:
        """Returns the best (lower, upper), or None. Ties are settled as by `Bands.best`."""
        if not allowed.lower or not allowed.upper:
            return None
        boxes = Boxes(*np.array([[side[end]] for side in allowed for end in (0, -1)]))
        # The search bisects from the ends of what is allowed, and prices a lower threshold against the last one.
        ends = np.r_[*boxes, self.size - 1]
        while boxes.width > _NARROW and len(boxes.lower_first) <= _MOST_BOXES:
            boxes = boxes.quartered().quartered()
            grid = np.unique(np.r_[*boxes, ends])
            bands, ranges = self.among(grid), _ranges(grid, allowed)
            boxes = boxes.take(_may_hold_best(bands, objective, limits, ranges, boxes.places_in(grid)))
        kept = boxes.indexes(ends)
        band = self.among(kept).best(objective, limits, _ranges(kept, allowed))
        return None if band is None else (int(kept[band[0]]), int(kept[band[1]]))

    @cached_property
    def _cost_unit(self) -> float:
        """The highest `Bands.costs_by_lower` of all, or 1 if that is 0. With it, ties do not depend on the grid."""
        grid = thinned(self.size, _COARSE_GRID)
        coarse, places = Bands(self.sweep_at(grid), self.costs, 0), np.arange(len(grid))
        last = np.full(len(grid) - 1, places[-1])
        highs = metric_bounds(coarse, "cost", Boxes(places[:-1], places[1:], last, last))[1]
        is_open = highs > coarse.costs_by_lower().max()
        firsts, lasts = grid[:-1][is_open], grid[1:][is_open]
        kept = Boxes(firsts, lasts, firsts, lasts).indexes(grid)
        return float(Bands(self.sweep_at(kept), self.costs, 0).costs_by_lower().max()) or 1.0


def _ranges(indexes: Array, allowed: Allowed) -> Ranges:
    """Each allowed upper threshold with its range of lower ones, all as places among the rising indexes."""
    first, stop = indexes.searchsorted([allowed.lower.start, allowed.lower.stop])
    upper = np.arange(*indexes.searchsorted([allowed.upper.start, allowed.upper.stop]))
    return Ranges(upper, np.zeros_like(upper), upper).within(first, stop - 1)


def _may_hold_best(bands: Bands, objective: str, limits: Sequence[Limit], ranges: Ranges, boxes: Boxes) -> Array:
    """Returns a [box] mask that is false where no band can both meet the limits and match the best in `ranges`."""
    is_open = np.ones(len(boxes.lower_first), bool)
    for limit in limits:
        low, high = metric_bounds(bands, limit.key, boxes)
        is_open &= limit.is_met(low) | limit.is_met(high) | np.isnan(low)
    if (band := bands.best(objective, limits, ranges)) is not None:
        sign, reached = metrics.ALL[objective].sign, bands.value(objective, band)
        low, high = metric_bounds(bands, objective, boxes)
        is_open &= ~(np.minimum(sign * low, sign * high) > sign * reached)
    return is_open
