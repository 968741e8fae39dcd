"""Searches many ranges of indexes at once, which is how the best pair of thresholds is found without trying all."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from cmx_report.stats.arrays import Array, blocks

# For one level of a segment tree: from some blocks, and the range that asks about each, to the least rank in each.
_LeastInBlocks = Callable[[Array, Array], Array]


class Ranges(NamedTuple):
    """For each of some owners, the indexes from `first` to `last`."""

    owners: Array
    first: Array
    last: Array

    def take(self, chosen: Array | slice) -> "Ranges":
        return Ranges(*(values[chosen] for values in self))

    def within(self, first: int, last: int) -> "Ranges":
        clipped = Ranges(self.owners, np.maximum(self.first, first), np.minimum(self.last, last))
        return clipped.take(clipped.first <= clipped.last)

    def where(self, holds: Callable[[Array, Array], Array]) -> "Ranges":
        """The part of each range in which a condition holds, by bisection. It may change only once along a range.

        `holds` takes an index for each of some ranges, and those ranges' owners.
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
    """The index of the least value in each range, or -1. A tie goes to the last.

    Given `offered` for each index and `needed` for each range, only the indexes that offer as much take part. The
    ranges are split into the aligned blocks of a segment tree, which is built and asked one level at a time.
    """
    size, indexes = len(values), np.arange(len(values))
    order = size - 1 - np.argsort(values[::-1], kind="stable")
    ranks, best = np.empty(size, np.int64), np.full(len(ranges.first), size)
    ranks[order] = indexes
    least_in_blocks = _of_all(ranks) if offered is None or needed is None else _of_generous(ranks, offered, needed)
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


def _of_all(ranks: Array) -> Iterator[_LeastInBlocks]:
    """Each level of the tree, from its leaves up."""

    def least(of_blocks: Array, block: Array, asked: Array) -> Array:
        return np.asarray(of_blocks[block])

    while True:
        yield partial(least, ranks)
        ranks = np.minimum(ranks[:-1:2], ranks[1::2])


def _of_generous(ranks: Array, offered: Array, needed: Array) -> Iterator[_LeastInBlocks]:
    """The same among the indexes that offer enough. A block that has none gives a rank past the last."""
    size, generous = len(ranks), np.argsort(-offered, kind="stable")
    counts = np.searchsorted(-offered[generous], -needed, "right")

    def least(level: int, keys: Array, so_far: Array, block: Array, asked: Array) -> Array:
        end = np.searchsorted(keys, block * size + counts[asked])
        return np.where(end > block << level, so_far[end - 1], size)

    for level in count():
        # Within each block, the indexes in falling order of what they offer, and the least rank among the first few.
        places, offsets = np.argsort(generous >> level, kind="stable"), (np.arange(size) >> level) * size
        yield partial(
            least, level, offsets + places, np.minimum.accumulate(ranks[generous[places]] - offsets) + offsets
        )
