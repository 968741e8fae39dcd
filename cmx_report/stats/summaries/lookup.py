"""`np.searchsorted(thresholds, scores, "right")` by a lookup table, 5 to 15 times as fast on millions of scores."""

import numpy as np

from cmx_report.stats.arrays import Array

_FEW_THRESHOLDS = 12
# The table takes time and memory, so it is built only once there are at most this many buckets per score seen.
_BUCKETS_FOR_A_SCORE = 16
_MOST_BUCKET_BITS = 21
_CACHED_BUCKET_BITS = 18
# The lengths of the rounds of linear search. Scores that are unresolved after the last get a binary search.
_STEPS = (2, 4)


def ordered_bits(values: Array) -> Array:
    """Maps floats to int64 in the same order. Adding 0 turns -0.0 into 0.0."""
    bits = (values.astype(np.float64, copy=False) + 0.0).view(np.int64)
    return np.asarray(bits ^ ((bits >> 63) & np.iinfo(np.int64).max))


class Ranker:
    """Buckets scores by their leading bits, like a radix sort. Only a bucket that holds a threshold needs a search."""

    def __init__(self, thresholds: Array) -> None:
        self._thresholds = thresholds
        self._ended = thresholds[:0]
        self._buckets: tuple[int, int, Array] | None = None
        # Many buckets for each threshold spare searches, but only while the table fits in the processor's cache.
        bits = len(thresholds).bit_length()
        self._bucket_bits, self._seen = min(_MOST_BUCKET_BITS, bits + 7, max(_CACHED_BUCKET_BITS, bits + 2)), 0

    def __call__(self, scores: Array) -> Array:
        """Returns the number of the rising thresholds that are at or below each score, as [score]."""
        if len(self._thresholds) <= _FEW_THRESHOLDS:
            reached = np.zeros(len(scores), np.uint8)
            for threshold in self._thresholds:
                reached += scores >= threshold
            return reached
        self._seen += len(scores)
        if _BUCKETS_FOR_A_SCORE * self._seen < 2**self._bucket_bits:
            return np.searchsorted(self._thresholds, scores, "right")
        shift, first, ranks = self._buckets = self._buckets or self._bucketed()
        # Where the buckets start above 0, every negative score falls in the first, in whatever order.
        buckets = scores.astype(np.float64, copy=False).view(np.int64) if first > 0 else ordered_bits(scores)
        buckets = buckets >> shift
        buckets -= first
        found = ranks.take(buckets, mode="clip")
        unsure = np.flatnonzero(found < 0)
        found[unsure] = self._searched(scores.take(unsure), (~found.take(unsure)).astype(np.intp), _STEPS)
        return np.asarray(found)

    def _searched(self, scores: Array, ranks: Array, steps: tuple[int, ...]) -> Array:
        """Searches on from `ranks`, each bucket's first threshold. Buckets hold few, so a linear search is fastest."""
        if not steps:
            return np.searchsorted(self._thresholds, scores, "right")
        for _ in range(steps[0]):
            ranks += self._ended.take(ranks) <= scores
        further = np.flatnonzero(self._ended.take(ranks) <= scores)
        ranks[further] = self._searched(scores.take(further), ranks.take(further), steps[1:])
        return ranks

    def _bucketed(self) -> tuple[int, int, Array]:
        """Returns the bit shift that gives a score's bucket, the first bucket's number, and the ranks as [bucket]."""
        # NaN is a sentinel: no score reaches it, so the linear search stops there.
        self._ended = np.append(self._thresholds, self._thresholds.dtype.type(np.nan))
        bits = ordered_bits(self._thresholds)
        # A few outlying thresholds, such as 0 or infinity, would stretch the buckets. But many scores can lie among
        # the others that are far out, so those keep their buckets unless that doubles the range.
        inner, outer = ((int(bits[margin]), int(bits[-1 - margin])) for margin in (2 + len(bits) // 5000, 2))
        low, high = outer if outer[1] - outer[0] <= 2 * (inner[1] - inner[0]) else inner
        shift = max(2, (high - low).bit_length() - self._bucket_bits)
        first, last = (low >> shift) - 1, (high >> shift) + 1
        held = ((bits >> shift) - first).clip(0, last - first)
        ranks = np.repeat(np.arange(len(held) + 1, dtype=np.int32), np.diff(held, prepend=-1, append=last - first))
        # A bucket that holds thresholds stores the bitwise complement of its first one's index, which is negative.
        ranks[held] = ~ranks[held]
        return shift, first, ranks
