"""Stands a few nodes in for very many sorted probabilities, in the sum of any smooth function of them."""

import numpy as np

from cmx_report.stats.arrays import Array, blocks

# Runs of the first length that are too wide are tried again at the next.
_RUN_LENGTHS = (512, 16)
# A run is condensed if it spans at most this share of its distance from 0 and from 1.
_WIDEST = 1e-3
_WORTH_IT = 100_000


def condensed(scores: Array, weights: Array | None) -> tuple[Array, Array | None]:
    """Nodes and their weights, with None for ones.

    A narrow run of scores becomes two nodes that have its weight, mean and variance. Only its skew is lost, so the
    error is of the order of its relative width cubed, which keeps a sum within 1e-10 of its size.
    """
    if len(scores) < _WORTH_IT:
        return scores, weights
    nodes, shares = [], []
    for length in _RUN_LENGTHS:
        whole = len(scores) // length * length
        runs, of_runs = (
            scores[:whole].reshape(-1, length),
            None if weights is None else weights[:whole].reshape(-1, length),
        )
        low, high = runs[:, 0].astype(np.float64), runs[:, -1].astype(np.float64)
        is_narrow = high - low <= _WIDEST * np.minimum(low, 1 - high)
        for block in blocks(len(runs), (1 << 16) // length):
            if is_narrow[block].any():
                total, mean, spread = _moments(runs[block], None if of_runs is None else of_runs[block])[
                    :, is_narrow[block]
                ]
                nodes += [mean - spread, mean + spread]
                shares += [total / 2] * 2
        scores = np.r_[runs[~is_narrow].ravel(), scores[whole:]]
        weights = None if weights is None or of_runs is None else np.r_[of_runs[~is_narrow].ravel(), weights[whole:]]
    return np.concatenate([*nodes, scores]), np.concatenate(
        [*shares, np.ones(len(scores)) if weights is None else weights]
    )


def _moments(runs: Array, weights: Array | None) -> Array:
    """Each run's weight, mean and standard deviation. They are taken about its first score, so as to lose no digits."""
    first = runs[:, :1].astype(np.float64)
    gaps = runs - first
    weighted = gaps if weights is None else gaps * weights
    total = np.full(len(runs), float(runs.shape[1])) if weights is None else weights.sum(axis=1)
    mean, square = (sums / total.clip(1e-300) for sums in (weighted.sum(axis=1), np.einsum("ij,ij->i", weighted, gaps)))
    return np.array([total, first[:, 0] + mean, np.sqrt((square - mean**2).clip(0))])
