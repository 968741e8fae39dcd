"""Change points by binary segmentation: where, along a column's levels, the share of labelled cases changes."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy import special

from cmx_report.stats.arrays import Array


@dataclass(frozen=True)
class LabelCounts:
    """The labelled cases and all cases, as [stratum, level]. Levels are compared only within a stratum."""

    labelled: Array
    cases: Array
    # Each stratum's combination of decisions, as [stratum]. Labelling may follow a column one way among the flagged and
    # the other way among the rest, so each combination is also tested alone.
    decisions: Array
    is_ordered: bool = True

    def at(self, levels: Array | slice) -> "LabelCounts":
        return replace(self, labelled=self.labelled[:, levels], cases=self.cases[:, levels])

    @property
    def shares(self) -> Array:
        """The labelled share, as [stratum, 1]."""
        return np.asarray(self.labelled.sum(axis=1, keepdims=True) / self.cases.sum(axis=1, keepdims=True).clip(1e-300))

    def order(self) -> Array:
        """Returns the levels that occur. Nominal levels are sorted by their observed minus expected labelled share."""
        sizes = self.cases.sum(axis=0)
        levels = np.flatnonzero(sizes)
        if self.is_ordered:
            return levels
        excess = (self.labelled - self.shares * self.cases).sum(axis=0)[levels] / sizes[levels]
        return levels[np.argsort(excess.round(12), kind="stable")]


def _chi_squared(counts: LabelCounts) -> Array:
    """Returns the Mantel-Haenszel statistic of each cut as [level − 1], less 2 log of the number of variants tried."""
    shares, totals, below = counts.shares, counts.cases.sum(axis=1, keepdims=True), counts.cases.cumsum(axis=1)[:, :-1]
    excess = counts.labelled.cumsum(axis=1)[:, :-1] - shares * below
    variance = shares * (1 - shares) * below * (totals - below) / (totals - 1).clip(1)

    def statistic(excess: Array, variance: Array) -> Array:
        # The |excess| / 3 of Bernstein's inequality keeps a few labels from looking significant where few are expected.
        return np.asarray(excess**2 / (variance + np.abs(excess) / 3).clip(1e-9))

    kinds, kind = np.unique(counts.decisions, return_inverse=True)
    apart = np.zeros((2, len(kinds), below.shape[1]))
    np.add.at(apart[0], kind, excess)
    np.add.at(apart[1], kind, variance)
    found = np.maximum(statistic(*apart.sum(axis=1)), statistic(*apart).max(axis=0) - 2 * np.log(len(kinds)))
    if counts.is_ordered:
        return np.asarray(found)
    # Sorting has in effect tried every subset of `first` levels, so subtract 2 log C(levels, first).
    levels, first = below.shape[1] + 1, np.arange(1, below.shape[1] + 1)
    return np.asarray(found + 2 * (np.log(levels + 1) + special.betaln(first + 1, levels - first + 1)))


def strongest_change(counts: LabelCounts) -> float:
    """Returns the chi-squared statistic of the best single cut."""
    return float(_chi_squared(counts.at(counts.order())).max(initial=0))


def segments(counts: LabelCounts, limit: float) -> Array:
    """Returns each level's segment number as [level]. A segment is split while its best statistic is over `limit`."""
    order, found = counts.order(), np.zeros(counts.cases.shape[1], np.intp)
    counts, spans, starts = counts.at(order), [(0, len(order))], []
    while spans:
        start, stop = spans.pop()
        if stop - start > 1 and (statistics := _chi_squared(counts.at(slice(start, stop)))).max() > limit:
            starts.append(start + 1 + int(statistics.argmax()))
            spans += pairwise((start, starts[-1], stop))
    found[order] = np.searchsorted(sorted(starts), np.arange(len(order)), "right")
    return np.maximum.accumulate(found) if counts.is_ordered else found
