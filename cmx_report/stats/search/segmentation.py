"""Binary segmentation: where, along the levels of a column, the share of cases that have a label changes."""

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
    # Each stratum's combination of decisions. Labels may follow a column one way among the flagged, and the other way
    # among the rest, so each combination is also tested alone.
    decisions: Array
    is_ordered: bool = True

    def at(self, levels: Array | slice) -> "LabelCounts":
        return replace(self, labelled=self.labelled[:, levels], cases=self.cases[:, levels])

    @property
    def shares(self) -> Array:
        """Each stratum's labelled share, as a column."""
        return np.asarray(self.labelled.sum(axis=1, keepdims=True) / self.cases.sum(axis=1, keepdims=True).clip(1e-300))

    def order(self) -> Array:
        """The levels that occur. Those with no order of their own go by their labelled share beyond the expected."""
        sizes = self.cases.sum(axis=0)
        levels = np.flatnonzero(sizes)
        if self.is_ordered:
            return levels
        excess = (self.labelled - self.shares * self.cases).sum(axis=0)[levels] / sizes[levels]
        return levels[np.argsort(excess.round(12), kind="stable")]


def _chi_squared(counts: LabelCounts) -> Array:
    """The Mantel-Haenszel statistic of a cut after each level but the last, less an allowance for what was tried."""
    shares, totals, below = counts.shares, counts.cases.sum(axis=1, keepdims=True), counts.cases.cumsum(axis=1)[:, :-1]
    excess = counts.labelled.cumsum(axis=1)[:, :-1] - shares * below
    variance = shares * (1 - shares) * below * (totals - below) / (totals - 1).clip(1)

    def statistic(excess: Array, variance: Array) -> Array:
        # Bernstein's term keeps two or three labels from looking significant where few are expected.
        return np.asarray(excess**2 / (variance + np.abs(excess) / 3).clip(1e-9))

    kinds, kind = np.unique(counts.decisions, return_inverse=True)
    apart = np.zeros((2, len(kinds), below.shape[1]))
    np.add.at(apart[0], kind, excess)
    np.add.at(apart[1], kind, variance)
    found = np.maximum(statistic(*apart.sum(axis=1)), statistic(*apart).max(axis=0) - 2 * np.log(len(kinds)))
    if counts.is_ordered:
        return np.asarray(found)
    # Sorting the levels has tried every way to put so many of them first.
    levels, first = below.shape[1] + 1, np.arange(1, below.shape[1] + 1)
    return np.asarray(found + 2 * (np.log(levels + 1) + special.betaln(first + 1, levels - first + 1)))


def strongest_change(counts: LabelCounts) -> float:
    """The chi-squared statistic of the best cut."""
    return float(_chi_squared(counts.at(counts.order())).max(initial=0))


def segments(counts: LabelCounts, limit: float) -> Array:
    """Each level's segment, numbered from 0. A segment is cut again while its best cut has a statistic over `limit`."""
    order, found = counts.order(), np.zeros(counts.cases.shape[1], np.intp)
    counts, spans, starts = counts.at(order), [(0, len(order))], []
    while spans:
        start, stop = spans.pop()
        if stop - start > 1 and (statistics := _chi_squared(counts.at(slice(start, stop)))).max() > limit:
            starts.append(start + 1 + int(statistics.argmax()))
            spans += pairwise((start, starts[-1], stop))
    found[order] = np.searchsorted(sorted(starts), np.arange(len(order)), "right")
    return np.maximum.accumulate(found) if counts.is_ordered else found
