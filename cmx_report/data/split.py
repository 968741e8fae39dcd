"""Sets aside a seeded part of a dataset for tuning, with the same class mix and with clusters kept whole."""

import numpy as np

from cmx_report.data.rows import CLUSTER, COUNT, LABEL, Batch, Store
from cmx_report.stats.arrays import Array


def split(batches: list[Batch], classes: int, fraction: float, seed: int) -> tuple[list[Batch], list[Batch]]:
    """The tuning rows and the rest. A row that counts several cases can give some to each."""
    random = np.random.default_rng([seed, 4])
    chosen = _tuning_clusters(batches, classes, fraction, random) if CLUSTER in batches[0] else None
    seen, store = np.zeros(classes), Store()
    sides: tuple[list[Batch], list[Batch]] = ([], [])
    for batch in batches:
        cases = batch[COUNT] if COUNT in batch else np.ones(batch.size)
        tuning = (
            _tuning_cases(batch[LABEL], cases, seen, fraction, random)
            if chosen is None
            else cases * chosen[batch[CLUSTER]]
        )
        for side, share in zip(sides, (tuning, cases - tuning), strict=True):
            rows = np.flatnonzero(share)
            if len(rows):
                side.append(Batch(store, {key: (share if key == COUNT else batch[key])[rows] for key in batch}))
    return sides


def _tuning_cases(labels: Array, cases: Array, seen: Array, fraction: float, random: np.random.Generator) -> Array:
    tuning = np.zeros(len(labels))
    for label in map(int, np.unique(labels)):
        rows = np.flatnonzero(labels == label)
        own = cases[rows].astype(np.int64)
        # Rounding the running total keeps the whole split exact, however the rows are batched.
        quota = round(fraction * (seen[label] + own.sum())) - round(fraction * seen[label])
        seen[label] += own.sum()
        is_huge = own.sum() >= 1e9
        tuning[rows] = random.binomial(own, fraction) if is_huge else random.multivariate_hypergeometric(own, quota)
    return tuning


def _tuning_clusters(batches: list[Batch], classes: int, fraction: float, random: np.random.Generator) -> Array:
    """A cluster's stratum is the rarest class that it holds."""
    rarity = np.argsort(np.argsort(sum(np.bincount(batch[LABEL], minlength=classes) for batch in batches)))
    strata = np.full(max(int(batch[CLUSTER].max()) for batch in batches) + 1, classes)
    for batch in batches:
        np.minimum.at(strata, batch[CLUSTER], rarity[batch[LABEL]])
    chosen, seen = np.zeros(len(strata), bool), 0
    for stratum in range(classes):
        members = random.permutation(np.flatnonzero(strata == stratum))
        chosen[members[: round(fraction * (seen + len(members))) - round(fraction * seen)]] = True
        seen += len(members)
    return chosen
