"""Finds many scores among rising cuts, several times faster than a binary search for each."""

import numpy as np

from cmx_report.stats.arrays import Array

_FEW_CUTS = 12
_FEW_SCORES = 20_000
_MOST_BUCKET_BITS = 22


def ordered_bits(values: Array) -> Array:
    """Integers in the same order as the floats. Adding 0 makes -0.0 the same as 0.0."""
    bits = (values.astype(np.float64, copy=False) + 0.0).view(np.int64)
    return np.asarray(bits ^ ((bits >> 63) & np.iinfo(np.int64).max))


class Ranker:
    """Scores are put in buckets by their leading bits. Only those whose bucket holds a cut need a search."""

    def __init__(self, cuts: Array) -> None:
        self._cuts = cuts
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
        doubtful = scores[unsure]
        # Searching in order avoids a cache miss at each step.
        order = np.argsort(doubtful)
        found[unsure[order]] = np.searchsorted(self._cuts, doubtful[order], "right")
        return np.asarray(found)

    def _bucketed(self) -> tuple[int, int, Array]:
        bits = ordered_bits(self._cuts)
        # A few outlying cuts, such as 0 or infinity, would stretch the buckets.
        margin = 2 + len(bits) // 5000
        low, high = int(bits[margin]), int(bits[-1 - margin])
        shift = max(2, (high - low).bit_length() - min(_MOST_BUCKET_BITS, len(bits).bit_length() + 7))
        first, last = (low >> shift) - 1, (high >> shift) + 1
        inside = np.bincount(((bits >> shift) - first).clip(0, last - first), minlength=last - first + 1)
        return shift, first, np.where(inside > 0, -1, np.cumsum(inside)).astype(np.int32)
