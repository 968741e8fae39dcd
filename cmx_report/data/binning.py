"""Streams the local engine's rows into a grid of scores."""

from collections.abc import Callable

import numpy as np

from cmx_report import limits
from cmx_report.data.counting import amount_names, weights_of
from cmx_report.data.rows import LABEL, Batch
from cmx_report.stats.arrays import Array, blocks, distinct, thinned
from cmx_report.stats.grid import tally_of_bins
from cmx_report.stats.lookup import Ranker
from cmx_report.stats.tally import Tally


def binned_tally(batches: list[Batch], scores_of: Callable[[Batch], Array], of_class: int) -> Tally:
    edges, names = _edges(batches, scores_of, of_class), amount_names(batches[0])
    rank, bins = Ranker(edges), len(edges) + 1
    lows, highs = np.full(bins, np.inf, edges.dtype), np.full(bins, -np.inf, edges.dtype)
    sums = np.zeros((3 + len(names), 2 * bins))
    for batch in batches:
        scores, (total, squares) = scores_of(batch), weights_of(batch)
        place = np.concatenate([rank(scores[block]) for block in blocks(batch.size)]).astype(np.intp)
        np.minimum.at(lows, place, scores)
        np.maximum.at(highs, place, scores)
        place += bins * (batch[LABEL] == of_class)
        weighted = (each if total is None else each * total for each in (scores, *(batch["amount", n] for n in names)))
        sums += [np.bincount(place, each, 2 * bins) for each in (total, squares, *weighted)]
    is_used = lows <= highs
    return tally_of_bins(lows[is_used], highs[is_used], sums.reshape(-1, 2, bins)[..., is_used], names)


def _edges(batches: list[Batch], scores_of: Callable[[Batch], Array], of_class: int) -> Array:
    """Quantiles of each class, from a stride through every batch, so that a rare class is cut as finely."""
    quota = 1 + 4 * limits.GRID_BINS // len(batches)
    pools: tuple[list[Array], list[Array]] = ([], [])
    for batch in batches:
        scores, is_positive = scores_of(batch), batch[LABEL] == of_class
        for pool, own in zip(pools, (scores[~is_positive], scores[is_positive]), strict=True):
            pool.append(own[thinned(len(own), quota)])
    ordered = [np.sort(np.concatenate(pool)) for pool in pools]
    return distinct(np.sort(np.concatenate([each[thinned(len(each), limits.GRID_BINS // 2)] for each in ordered])))
