"""Finds many scores among rising cuts, several times faster than a binary search for each."""

import numpy as np

from cmx_report.stats.arrays import Array

_FEW_CUTS = 12
_FEW_SCORES = 20_000
_MOST_BUCKET_BITS = 22
_STEPS = 6


def ordered_bits(values: Array) -> Array:
    """Integers in the same order as the floats. Adding 0 makes -0.0 the same as 0.0."""
    bits = (values.astype(np.float64, copy=False) + 0.0).view(np.int64)
    return np.asarray(bits ^ ((bits >> 63) & np.iinfo(np.int64).max))


class Ranker:
    """Scores are put in buckets by their leading bits. Only those whose bucket holds a cut need a search."""

    def __init__(self, cuts: Array) -> None:
        self._cuts = cuts
        self._ended = cuts[:0]
        self._buckets: tuple[int, int, Array] | None = None

    def __call__(self, scores: Array) -> Array:
        """How many cuts each score reaches."""
        if len(self._cuts) <= _FEW_CUTS:
            reached = np.zeros(len(scores), np.uint8)
            for cut in self._cuts:
                reached += scores >= cut
            return reached
        if len(scores) < _FEW_SCORES and self._buckets is None:
            return np.searchsorted(self._cuts, scores, "right")
        shift, first, ranks = self._buckets = self._buckets or self._bucketed()
        buckets = ordered_bits(scores)
        buckets >>= shift
        buckets -= first
        found = ranks.take(buckets, mode="clip")
        unsure = np.flatnonzero(found < 0)
        found[unsure] = self._searched(scores[unsure], ~found[unsure])
        return np.asarray(found)

    def _searched(self, scores: Array, ranks: Array) -> Array:
        """From the first cut of each score's bucket. Most buckets hold so few that stepping beats a binary search."""
        for _ in range(_STEPS):
            ranks += self._ended.take(ranks) <= scores
        further = np.flatnonzero(self._ended.take(ranks) <= scores)
        ranks[further] = np.searchsorted(self._cuts, scores[further], "right")
        return ranks

    def _bucketed(self) -> tuple[int, int, Array]:
        # No score reaches NaN, so stepping stops at the end.
        self._ended, bits = np.append(self._cuts, self._cuts.dtype.type(np.nan)), ordered_bits(self._cuts)
        # A few outlying cuts, such as 0 or infinity, would stretch the buckets.
        margin = 2 + len(bits) // 5000
        low, high = int(bits[margin]), int(bits[-1 - margin])
        shift = max(2, (high - low).bit_length() - min(_MOST_BUCKET_BITS, len(bits).bit_length() + 7))
        first, last = (low >> shift) - 1, (high >> shift) + 1
        held = ((bits >> shift) - first).clip(0, last - first)
        ranks = np.repeat(np.arange(len(held) + 1, dtype=np.int32), np.diff(held, prepend=-1, append=last - first))
        # A bucket that holds cuts has the complement of its first one's index.
        ranks[held] = ~ranks[held]
        return shift, first, ranks
