"""Post-stratification weights, which correct verification bias from missing labels (Begg and Greenes, 1983)."""

from itertools import groupby

import numpy as np

from cmx_report.stats.arrays import Array

# A run of score bands with no label is put down to chance unless its probability is under this.
_UNLIKELY = 1e-4
# That probability is judged from the neighbouring bands, up to this many times the run's weight.
_SURROUNDINGS = 4
# A group can lack labels by chance if its expected number of them is under this.
FEW_LABELS = 5


def stratum_factors(known: Array, pending: Array, known_cases: Array, negligible: float) -> Array | None:
    """Returns each stratum's factor, total weight / labelled weight, or None if unlabelled rows cannot be represented.

    The labelled weight, the pending weight, the labelled cases and the result are
    [score band, combination of decisions]. A band with no label joins the nearest that has one. Combinations with none
    are dropped, up to the `negligible` weight.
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
    """Collapses strata: returns `pending` with each small, unlabelled group moved to the nearest level that has labels.

    All arrays are [score band, combination of decisions, level of a column]. A group is a combination at one level.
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
    """Returns the probability that the nearby labels, if they fell at random, all miss the `gap`. Arrays are [band]."""
    bands, inside = np.arange(len(weights)), weights[gap].sum()
    distances = np.maximum(gap[0] - bands, bands - gap[-1])
    outside = bands[distances > 0][np.argsort(distances[distances > 0], kind="stable")]
    nearest = outside[: np.searchsorted(np.cumsum(weights[outside]), _SURROUNDINGS * inside) + 1]
    around = weights[nearest].sum()
    return float((around / (around + inside)) ** cases[nearest].sum())
