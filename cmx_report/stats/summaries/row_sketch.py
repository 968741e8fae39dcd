"""Detects rows that were copied between two datasets, from a bottom-k (MinHash) sketch of each."""

import math
from typing import NamedTuple

import numpy as np

from cmx_report.stats.arrays import Array

# The test is run on every review, and on every earlier period, so it must all but never fire by chance.
_BEYOND_CHANCE = 5.0
_MOST_CASES_COUNTED = 10


class RowSketch(NamedTuple):
    """The k lowest distinct hashes of some rows, rising, and the number of cases with each. Both are [k]."""

    hashes: Array
    cases: Array


def sketch_of(hashes: Array, cases: Array | None, size: int) -> RowSketch:
    """Keeps the `size` lowest hashes. `hashes` and `cases` are [row], and None stands for one case per row."""
    distinct, index = np.unique(hashes, return_inverse=True)
    return RowSketch(distinct[:size], np.bincount(index, cases)[:size].astype(np.float64))


def copied_share(own: RowSketch, other: RowSketch) -> float:
    """Estimates the share of `own`'s cases that are copied in `other`. Returns 0 if chance explains the overlap.

    Rounded scores coincide by chance, but two equal rows then lie in the same set at least as often as any two rows do,
    whereas a copy puts them in different sets. The test is a degenerate two-sample U-statistic, with a term of mean 0
    and variance 1 for each repeated hash. A difference between the two populations only lowers it.

    For a hash that a cases of `own` and b of `other` have, with p as `own`'s share of all cases and q = 1 − p, the term
    is (a q² + b p² − (a q − b p)²) / (p q √(2 (a + b) (a + b − 1))). The terms' sum has to be over five times the root
    of their number. That needs over 25 shared hashes, so a short table of counts is never a copy.
    """
    reach = min(own.hashes[-1], other.hashes[-1])
    hashes = np.union1d(own.hashes, other.hashes)
    here, there = counts = np.zeros((2, int(hashes.searchsorted(reach, "right"))))
    for row, sketch in zip(counts, (own, other), strict=True):
        is_reached = sketch.hashes <= reach
        row[hashes.searchsorted(sketch.hashes[is_reached])] = sketch.cases[is_reached]
    if not np.any(here * there):
        return 0.0
    p = here.sum() / counts.sum()
    a, b = counts[:, here + there > 1]
    # An unbiased estimate of the copied cases of each distinct row.
    copied = (a * (1 - p) ** 2 + b * p**2 - (a * (1 - p) - b * p) ** 2) / (2 * p * (1 - p))
    spread = np.sqrt((a + b) * (a + b - 1) / 2)
    # A score that very many cases share, such as 0, could otherwise hide a copy of all the others, or swamp them.
    terms = (copied / spread).clip(-10)
    if terms.sum() <= _BEYOND_CHANCE * math.sqrt(len(terms)):
        return 0.0
    weights = 1 / np.maximum(here + there, _MOST_CASES_COUNTED)
    return min(1.0, max(0.0, float(terms * spread @ weights[here + there > 1] / (here @ weights))))
