"""Vectorised bisection and range minimum queries, which find the best pair of thresholds without trying every pair."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from cmx_report.stats.arrays import Array, blocks

# Queries one level of a segment tree: maps blocks and the ranges that ask, both [query], to each block's least rank.
_LeastInBlocks = Callable[[Array, Array], Array]


class Ranges(NamedTuple):
    """Inclusive ranges of indexes. All arrays are [range], and `owners` labels each, as with its upper threshold."""

    owners: Array
    first: Array
    last: Array

    def take(self, chosen: Array | slice) -> "Ranges":
        return Ranges(*(values[chosen] for values in self))

    def within(self, first: int, last: int) -> "Ranges":
        clipped = Ranges(self.owners, np.maximum(self.first, first), np.minimum(self.last, last))
        return clipped.take(clipped.first <= clipped.last)

    def where(self, holds: Callable[[Array, Array], Array]) -> "Ranges":
        """Narrows each range by bisection to where a monotone condition holds, and drops those left empty.

        `holds` maps an index and an owner for each of some ranges to a mask. All three are [range].
        """
        # Blocks keep the many temporaries in the processor's cache.
        parts = [self.take(block)._bisected(holds) for block in blocks(len(self.owners), 1 << 14)]
        return Ranges(*map(np.concatenate, zip(*parts, strict=True))) if parts else self

    def _bisected(self, holds: Callable[[Array, Array], Array]) -> "Ranges":
        at_first, at_last = (holds(end, self.owners) for end in (self.first, self.last))
        good, bad = np.where(at_first, self.first, self.last), np.where(at_first, self.last, self.first)
        unsettled = np.flatnonzero(at_first != at_last)
        while len(unsettled := unsettled[np.abs(good[unsettled] - bad[unsettled]) > 1]):
            middle = (good[unsettled] + bad[unsettled]) // 2
            is_good = holds(middle, self.owners[unsettled])
            good[unsettled[is_good]], bad[unsettled[~is_good]] = middle[is_good], middle[~is_good]
        ends = np.where(at_first, self.first, good), np.where(at_last, self.last, good)
        return Ranges(self.owners, *ends).take(at_first | at_last)


def least_in_ranges(values: Array, ranges: Ranges, offered: Array | None = None, needed: Array | None = None) -> Array:
    """Returns the argmin of [index] values in each range as [range], or -1 if there is none. A tie goes to the last.

    Given `offered` as [index] and `needed` as [range], only the indexes with offered ≥ needed take part. The queries
    use a bottom-up segment tree, which is built one level at a time.
    """
    size, indexes = len(values), np.arange(len(values))
    order = size - 1 - np.argsort(values[::-1], kind="stable")
    ranks, best = np.empty(size, np.int64), np.full(len(ranges.first), size)
    ranks[order] = indexes
    least_in_blocks = _levels(ranks) if offered is None or needed is None else _filtered_levels(ranks, offered, needed)
    asking, starts, ends = np.arange(len(best)), ranges.first, ranges.last + 1
    while (is_open := starts < ends).any():
        if not is_open.all():
            asking, starts, ends = asking[is_open], starts[is_open], ends[is_open]
        least = next(least_in_blocks)
        for odd, places in ((np.flatnonzero(starts & 1), starts), (np.flatnonzero(ends & 1), ends - 1)):
            asked = asking[odd]
            best[asked] = np.minimum(best[asked], least(places[odd], asked))
        starts, ends = (starts + 1) >> 1, ends >> 1
    return np.asarray(np.append(order, -1)[best])


def _levels(ranks: Array) -> Iterator[_LeastInBlocks]:
    """Yields a query for each level of the segment tree, from its leaves up."""

    def least(of_blocks: Array, block: Array, asked: Array) -> Array:
        return np.asarray(of_blocks[block])

    while True:
        yield partial(least, ranks)
        ranks = np.minimum(ranks[:-1:2], ranks[1::2])


def _filtered_levels(ranks: Array, offered: Array, needed: Array) -> Iterator[_LeastInBlocks]:
    """Like `_levels`, among indexes with offered ≥ needed (a merge sort tree). An empty block gives `len(ranks)`."""
    size, by_offer = len(ranks), np.argsort(-offered, kind="stable")
    counts = np.searchsorted(-offered[by_offer], -needed, "right")

    def least(level: int, keys: Array, so_far: Array, block: Array, asked: Array) -> Array:
        end = np.searchsorted(keys, block * size + counts[asked])
        return np.where(end > block << level, so_far[end - 1], size)

    for level in count():
        # Each block is sorted by falling `offered`, with the prefix minima of its ranks.
        places, offsets = np.argsort(by_offer >> level, kind="stable"), (np.arange(size) >> level) * size
        yield partial(
            least, level, offsets + places, np.minimum.accumulate(ranks[by_offer[places]] - offsets) + offsets
        )
