"""Weights by which labelled rows stand for all the rows with like scores and decisions (Begg and Greenes, 1983)."""

from itertools import groupby

import numpy as np

from cmx_report.stats.arrays import Array

# A gap in the labels is put down to chance unless it is less likely than this, beside the bands around it.
_UNLIKELY = 1e-4
# Those bands weigh this many times as much as the gap.
_SURROUNDINGS = 4
# Chance can leave a group without labels if it is due fewer than this.
FEW_LABELS = 5


def stratum_factors(known: Array, pending: Array, known_cases: Array, negligible: float) -> Array | None:
    """What each labelled row's weight is multiplied by, or None if some rows have none that can stand for them.

    The arrays hold the labelled weight, the pending weight and the labelled cases, as [band, combination of
    decisions]. Rows of combinations that have no label at all are passed over up to the `negligible` weight.
    """
    totals, has_labels = known + pending, known.any(axis=0)
    if totals[:, ~has_labels].sum() > negligible:
        return None
    for combination in np.flatnonzero(has_labels):
        weights, cases = (known + pending)[:, combination], known_cases[:, combination]
        covered = np.flatnonzero(known[:, combination])
        for is_empty, neighbours in groupby(np.flatnonzero(weights), (known[:, combination] == 0).__getitem__):
            gap = list(map(int, neighbours)) if is_empty else []
            if gap and _chance_of_gap(weights, cases, gap) < _UNLIKELY:
                return None
            for band in gap:
                totals[covered[np.abs(covered - band).argmin()], combination] += weights[band]
    factors = np.divide(totals, known, out=np.zeros(known.shape), where=known > 0)
    return np.asarray(factors * (known + pending).sum() / (factors * known).sum())


def with_levels_joined(known: Array, pending: Array, known_cases: Array) -> Array:
    """The pending weight, with that of each small group that has no label moved to the nearest level that has one.

    The arrays are [band, combination of decisions, level of a column], and a group is a combination at one level.
    """
    labels, weights, moved = known_cases.sum(axis=0), (known + pending).sum(axis=0), pending.copy()
    of_level = labels.sum(axis=0)
    due = weights * of_level / weights.sum(axis=0).clip(1e-300)
    is_small = (labels == 0) & (weights > 0) & (due < FEW_LABELS) & (of_level >= FEW_LABELS)
    for combination, level in zip(*np.nonzero(is_small), strict=True):
        if len(covered := np.flatnonzero(labels[combination])):
            moved[:, combination, covered[np.abs(covered - level).argmin()]] += pending[:, combination, level]
            moved[:, combination, level] = 0
    return moved


def _chance_of_gap(weights: Array, cases: Array, gap: list[int]) -> float:
    """The chance that the labels in the nearest bands would all miss the gap, if they fell evenly."""
    bands, inside = np.arange(len(weights)), weights[gap].sum()
    distances = np.maximum(gap[0] - bands, bands - gap[-1])
    outside = bands[distances > 0][np.argsort(distances[distances > 0], kind="stable")]
    nearest = outside[: np.searchsorted(np.cumsum(weights[outside]), _SURROUNDINGS * inside) + 1]
    around = weights[nearest].sum()
    return float((around / (around + inside)) ** cases[nearest].sum())
