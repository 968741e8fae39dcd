"""Streams the local engine's rows into a grid of scores."""

from collections.abc import Callable

import numpy as np

from cmx_report.data.engines.local.batches import Batch
from cmx_report.data.engines.local.counting import weights_of
from cmx_report.data.keys import LABEL, amount_names
from cmx_report.stats.arrays import Array, blocks, distinct, thinned
from cmx_report.stats.summaries.grid import scores_of_bins
from cmx_report.stats.summaries.lookup import Ranker
from cmx_report.stats.summaries.sorted_scores import SortedScores
from cmx_report.support import limits


def binned_scores(batches: list[Batch], scores_of: Callable[[Batch], Array], of_class: int) -> SortedScores:
    """Summarises a score as a histogram by class, for data that is too large to sort in memory.

    `scores_of` returns a batch's scores, of shape (rows,).
    """
    edges, names = _edges(batches, scores_of, of_class), amount_names(batches[0])
    rank, bins = Ranker(edges), len(edges) + 1
    lows, highs = np.full(bins, np.inf, edges.dtype), np.full(bins, -np.inf, edges.dtype)
    sums = np.zeros((3 + len(names), 2 * bins))
    for batch in batches:
        scores, (total, squares) = scores_of(batch), weights_of(batch)
        bin_index = np.concatenate([rank(scores[block]) for block in blocks(batch.size)]).astype(np.intp)
        np.minimum.at(lows, bin_index, scores)
        np.maximum.at(highs, bin_index, scores)
        bin_index += bins * (batch[LABEL] == of_class)
        weighted = (
            values if total is None else values * total for values in (scores, *(batch["amount", n] for n in names))
        )
        sums += [np.bincount(bin_index, values, 2 * bins) for values in (total, squares, *weighted)]
    is_used = lows <= highs
    return scores_of_bins(lows[is_used], highs[is_used], sums.reshape(-1, 2, bins)[..., is_used], names)


def _edges(batches: list[Batch], scores_of: Callable[[Batch], Array], of_class: int) -> Array:
    """Returns rising bin edges at sampled quantiles of each class, so that a rare class is divided as finely."""
    quota = 1 + 4 * limits.GRID_BINS // len(batches)
    pools: tuple[list[Array], list[Array]] = ([], [])
    for batch in batches:
        scores, is_positive = scores_of(batch), batch[LABEL] == of_class
        for pool, class_scores in zip(pools, (scores[~is_positive], scores[is_positive]), strict=True):
            pool.append(class_scores[thinned(len(class_scores), quota)])
    ordered = [np.sort(np.concatenate(pool)) for pool in pools]
    quantiles = np.concatenate([pooled[thinned(len(pooled), limits.GRID_BINS // 2)] for pooled in ordered])
    # Probabilities of exactly 0 and 1 get bins of their own, since a wrong one has a loss unlike its neighbours'.
    certain = np.array([np.finfo(quantiles.dtype).smallest_subnormal, 1], quantiles.dtype)
    return distinct(np.sort(np.r_[quantiles, certain]))
