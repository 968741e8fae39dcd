"""Splits a dataset for `tune_on`. The split is seeded and stratified by class, and keeps clusters whole.

Cases or clusters that have names are ranked by a hash of the name, so that the order of the rows does not matter.
"""

import hashlib
from collections.abc import Iterator

import numpy as np
import polars as pl
import scipy

from cmx_report.data.engines.local.batches import Batch, Store
from cmx_report.data.engines.local.read import LocalDataset
from cmx_report.data.keys import CLUSTER, COUNT, LABEL, RANK
from cmx_report.data.quotas import quota, rarity
from cmx_report.stats.arrays import Array


def rank_rows(dataset: LocalDataset, seed: int) -> None:
    """Gives each row the hash of its cluster or else of its id, if it has either."""
    # The last one is for the rows that lack a cluster, which are dropped later.
    of_cluster = None if dataset.clusters is None else np.append(_hashes(dataset.clusters, seed), np.uint64(0))
    for chunk in dataset.chunks:
        if of_cluster is not None:
            chunk.batch[RANK] = of_cluster[chunk.batch[CLUSTER]]
        elif chunk.ids is not None:
            chunk.batch[RANK] = _hashes(chunk.ids, seed)


def _hashes(names: pl.Series, seed: int) -> Array:
    """Returns the first 64 bits of the SHA-256 of "seed:name". Polars's own hash may change between versions."""
    keys = (f"{seed}:" + names.cast(pl.String).fill_null("")).cast(pl.Binary).to_list()
    return np.frombuffer(b"".join([hashlib.sha256(key).digest()[:8] for key in keys]), ">u8").astype(np.uint64)


def split(
    batches: list[Batch], classes: int, fraction: float, seed: int, will_grow: bool = False
) -> tuple[list[Batch], list[Batch]]:
    """Returns the tuning rows and the rest. A row's `count` of cases may be divided between the two.

    With `will_grow`, cases keep their sides as more are added, which the bounds for early looks assume.
    """
    random, store = np.random.default_rng([seed, 4]), Store()
    choose = _by_cluster if CLUSTER in batches[0] else _by_id if RANK in batches[0] else _by_position
    if will_grow and CLUSTER not in batches[0] and (RANK not in batches[0] or COUNT in batches[0]):
        choose = _row_by_row
    sides: tuple[list[Batch], list[Batch]] = ([], [])
    for batch, tuning in zip(batches, choose(batches, classes, fraction, random), strict=True):
        for side, cases in zip(sides, (tuning, _cases(batch) - tuning), strict=True):
            if len(rows := np.flatnonzero(cases)):
                side.append(
                    Batch(store, {key: (cases if key == COUNT else batch[key])[rows] for key in batch if key != RANK})
                )
    return sides


def _cases(batch: Batch) -> Array:
    return batch[COUNT] if COUNT in batch else np.ones(batch.size)


def _drawn(cases: Array, wanted: int, fraction: float, random: np.random.Generator) -> Array:
    """Draws `wanted` cases without replacement. `cases` and the result count each row's, with the shape (rows,)."""
    cases = cases.astype(np.int64)
    return random.binomial(cases, fraction) if cases.sum() >= 1e9 else random.multivariate_hypergeometric(cases, wanted)


def _by_position(batches: list[Batch], classes: int, fraction: float, random: np.random.Generator) -> Iterator[Array]:
    """Yields each row's number of tuning cases, batch by batch, drawn at random within each class."""
    seen = np.zeros(classes)
    for batch in batches:
        labels, cases, tuning = batch[LABEL], _cases(batch), np.zeros(batch.size)
        for label in map(int, np.unique(labels)):
            rows = np.flatnonzero(labels == label)
            tuning[rows] = _drawn(cases[rows], quota(fraction, seen[label], cases[rows].sum()), fraction, random)
            seen[label] += cases[rows].sum()
        yield tuning


def _row_by_row(batches: list[Batch], classes: int, fraction: float, random: np.random.Generator) -> Iterator[Array]:
    """Yields each row's number of tuning cases, batch by batch, from one draw that no other row affects."""
    for batch in batches:
        draws = batch[RANK] / 2.0**64 if RANK in batch else random.random(batch.size)
        yield (
            scipy.stats.binom.ppf(draws, batch[COUNT], fraction).clip(0) if COUNT in batch else 1.0 * (draws < fraction)
        )


def _by_id(batches: list[Batch], classes: int, fraction: float, random: np.random.Generator) -> Iterator[Array]:
    """Yields each row's number of tuning cases, batch by batch, taking each class in the order of its ids' hashes."""
    labels, ranks = (np.concatenate([batch[key] for batch in batches]) for key in (LABEL, RANK))
    cases, tuning = np.concatenate(list(map(_cases, batches))), np.zeros(len(labels))
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        rows, wanted = rows[np.argsort(ranks[rows])], quota(fraction, 0, cases[rows].sum())
        tuning[rows] = (
            _drawn(cases[rows], wanted, fraction, random) if COUNT in batches[0] else np.arange(len(rows)) < wanted
        )
    return iter(np.split(tuning, np.cumsum([batch.size for batch in batches])[:-1]))


def _by_cluster(batches: list[Batch], classes: int, fraction: float, random: np.random.Generator) -> Iterator[Array]:
    """Yields each row's number of tuning cases, choosing whole clusters. A cluster's stratum is its rarest class."""
    of_class = rarity(np.sum([np.bincount(batch[LABEL], minlength=classes) for batch in batches], axis=0))
    strata = np.full(max(int(batch[CLUSTER].max()) for batch in batches) + 1, classes)
    ranks, is_ranked = np.zeros(len(strata), np.uint64), RANK in batches[0]
    for batch in batches:
        np.minimum.at(strata, batch[CLUSTER], of_class[batch[LABEL]])
        if is_ranked:
            ranks[batch[CLUSTER]] = batch[RANK]
    chosen, seen = np.zeros(len(strata), bool), 0
    for stratum in range(classes):
        members = np.flatnonzero(strata == stratum)
        # Version 1 of the methods shuffled the clusters, and its reports are checked in the same way.
        members = members[np.argsort(ranks[members])] if is_ranked else random.permutation(members)
        chosen[members[: quota(fraction, seen, len(members))]] = True
        seen += len(members)
    return (_cases(batch) * chosen[batch[CLUSTER]] for batch in batches)
