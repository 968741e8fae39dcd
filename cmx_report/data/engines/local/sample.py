"""Computes the summaries of rows that this process holds."""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from operator import itemgetter

import numpy as np

from cmx_report.data.engines.local.batches import Batch, select_rows
from cmx_report.data.engines.local.cases import BatchCases
from cmx_report.data.engines.local.counting import BatchCounts, count_batch, joint_table, weights_of
from cmx_report.data.engines.local.incomplete import with_imputed
from cmx_report.data.engines.local.influences import influences_of
from cmx_report.data.keys import (
    CLUSTER,
    COUNT,
    LABEL,
    LABELLED_KEY,
    WEIGHT,
    Key,
    amount_names,
    fingerprint_keys,
    sketch_keys,
    xxhash64,
)
from cmx_report.data.validation import PROBABILITY_SUM_TOLERANCE
from cmx_report.rules import Grouping, ScoreScale, oriented_thresholds
from cmx_report.stats.arrays import Array, blocks, count_codes, distinct, thinned
from cmx_report.stats.summaries.contingency import ContingencyTable, table_of_thresholds, weighted_table_of_thresholds
from cmx_report.stats.summaries.influence import ActionTerm, Term, Variances
from cmx_report.stats.summaries.lookup import Ranker
from cmx_report.stats.summaries.ordering import sorted_with_order
from cmx_report.stats.summaries.row_sketch import RowSketch, sketch_of
from cmx_report.stats.summaries.sample import FOLD, HAS_LABEL, LABELLED, ImputedValues, Regrouping, Sample
from cmx_report.stats.summaries.sorted_scores import ClassScores, ScoreKey, SortedScores, scores_of_bins
from cmx_report.stats.threads import in_threads, streamed_in_threads
from cmx_report.support import limits

# The most influences, of all statistics together, that are held at once.
_MOST_INFLUENCES = 4_000_000
# About so many passes over the rows pick out all the slices of a column, however many there are.
_PASSES_FOR_A_COLUMN = 10


@dataclass
class LocalSample:
    """This is the local engine's `Sample`. With `is_gridded`, it bins the scores instead of sorting them."""

    batches: list[Batch]
    classes: int
    positive_when: Mapping[str, str]
    slice_names: Mapping[str, list[str]]
    seed: int
    is_gridded: bool = False
    _sorted_scores: MutableMapping[ScoreKey, SortedScores] = field(default_factory=dict, init=False)
    _sums_to_one: dict[str, bool] = field(default_factory=dict, init=False)
    _slice_values: dict[str, list[str]] = field(default_factory=dict, init=False)
    _latest_run: tuple[tuple[str, int], list[Batch]] | None = field(default=None, init=False)

    @property
    def rows(self) -> int:
        return sum(batch.size for batch in self.batches)

    @cached_property
    def _clusters(self) -> int:
        return max(int(batch[CLUSTER].max()) for batch in self.batches) + 1 if CLUSTER in self.batches[0] else 0

    def cluster_count(self) -> int | None:
        if not self._clusters:
            return None
        is_present = np.zeros(self._clusters, bool)
        for batch in self.batches:
            is_present[batch[CLUSTER]] = True
        return int(is_present.sum()) or None

    def cases(self, batch: Batch) -> BatchCases:
        return BatchCases(batch, self.classes, self.positive_when, self.slice_names)

    def scale(self, model: str) -> ScoreScale:
        return self.cases(self.batches[0]).scale(model)

    def oriented_scores(self, batch: Batch, key: ScoreKey) -> Array:
        return self.cases(batch).oriented_scores(*key)

    def is_of_class(self, batch: Batch, of_class: int) -> Array:
        return np.asarray(batch[LABEL] == of_class)

    def sums_to_one(self, model: str) -> bool:
        if model not in self._sums_to_one:
            matrices = (self.cases(batch).class_scores(model) for batch in self.batches)
            self._sums_to_one[model] = all(
                matrix.min() >= 0
                and matrix.max() <= 1
                and np.abs(matrix.sum(axis=0) - 1).max() <= PROBABILITY_SUM_TOLERANCE + 1e-9
                for matrix in matrices
            )
        return self._sums_to_one[model]

    def sorted_scores(self, key: ScoreKey) -> SortedScores:
        if key not in self._sorted_scores:
            self._sorted_scores[key] = self._summarised(key)
        return self._sorted_scores[key]

    def _summarised(self, key: ScoreKey) -> SortedScores:
        if self.is_gridded:
            return _binned_scores(self.batches, lambda batch: self.oriented_scores(batch, key), key.of_class)
        negatives, positives = self._sorted_with_extras(key) if self._extras else self._sorted_alone(key)
        ends = [float(score) for side in (negatives, positives) if len(side.scores) for score in side.scores[[0, -1]]]
        return SortedScores(negatives, positives, (min(ends), max(ends)))

    @cached_property
    def _extras(self) -> list[Key]:
        """These columns have to be sorted along with a score."""
        return [column for column in self.batches[0] if column in (COUNT, WEIGHT) or column[0] == "amount"]

    def _positives_set_aside(self, key: ScoreKey) -> tuple[Array, Array, Array]:
        """Returns all the scores with infinity in place of the positives', and then the positives' scores and rows.

        Positives are usually few. Sorting them to the end and cutting them off is faster than picking out the rest.
        """
        scores = self._joined(partial(self.oriented_scores, key=key))
        rows = np.flatnonzero(self._joined(partial(self.is_of_class, of_class=key.of_class)))
        positives = scores[rows]
        scores[rows] = np.inf
        return scores, positives, rows

    def _joined(self, column_of: Callable[[Batch], Array]) -> Array:
        """Concatenates a column of every batch, holding only one batch's at a time."""
        first = column_of(self.batches[0])
        whole, start = np.empty(self.rows, first.dtype), 0
        for part in itertools.chain([first], map(column_of, self.batches[1:])):
            whole[start : start + len(part)] = part
            start += len(part)
        return whole

    def _sorted_alone(self, key: ScoreKey) -> tuple[ClassScores, ClassScores]:
        """Returns the ascending scores of the negatives and of the positives, where no `_extras` go with them."""
        scores, positives, _ = self._positives_set_aside(key)
        scores.sort()
        return ClassScores(scores[: len(scores) - len(positives)]), ClassScores(np.sort(positives))

    def _sorted_with_extras(self, key: ScoreKey) -> tuple[ClassScores, ClassScores]:
        """Returns the ascending scores of the negatives and of the positives, with their weights and amounts."""
        scores, positives, rows = self._positives_set_aside(key)
        (scores, order), (positives, among_positives) = sorted_with_order(scores), sorted_with_order(positives)
        cut = len(scores) - len(positives)
        scores[cut:], order[cut:] = positives, rows[among_positives]
        columns = {column: self._joined(itemgetter(column)).take(order) for column in self._extras}
        # The squared weights can then take its memory.
        del order

        def of_class(part: slice) -> ClassScores:
            own = {column: values[part] for column, values in columns.items()}
            total, squares = weights_of(own)
            amounts = {name: own["amount", name] for name in amount_names(own)}
            weighted = amounts if total is None else {name: values * total for name, values in amounts.items()}
            return ClassScores(scores[part], total, squares, weighted)

        return of_class(slice(cut)), of_class(slice(cut, None))

    def table(self, rules: Sequence[Grouping], groups: int | None = None) -> ContingencyTable:
        if (groups or 1) == 1 and (table := self._from_sorted_scores(rules)):
            return table
        shape = [self.classes, *(rule.n_actions(self.classes) for rule in rules)]
        grouped = (
            self._with_random_groups(groups)
            if groups and groups > 1
            else ((batch, None if groups else batch.get(CLUSTER)) for batch in self.batches)
        )

        def counted(rows: tuple[Batch, Array | None]) -> BatchCounts:
            batch, group = rows
            decisions = [rule.decide(self.cases(batch)) for rule in rules]
            return count_batch(batch, decisions, group, shape, groups or self._clusters)

        return joint_table(streamed_in_threads(counted, grouped, self.rows), shape, is_raw=bool(groups))

    def _from_sorted_scores(self, rules: Sequence[Grouping]) -> ContingencyTable | None:
        """Counts one score's thresholds without a pass over the rows, if its sorted values hold all that it takes."""
        is_weighted = self._extras == [WEIGHT] and not self.is_gridded
        if len(rules) != 1 or (self._extras and not is_weighted) or CLUSTER in self.batches[0]:
            return None
        oriented = oriented_thresholds(rules[0], self.scale)
        if oriented is None or (scores := self._sorted_scores.get(ScoreKey(rules[0].models[0]))) is None:
            return None
        return (weighted_table_of_thresholds if is_weighted else table_of_thresholds)(scores, oriented)

    def _with_random_groups(self, groups: int) -> Iterator[tuple[Batch, Array]]:
        """Yields each batch with a random group for each row, of shape (rows,). A cluster's rows share their group."""
        random = np.random.default_rng([self.seed, 5])
        of_cluster = random.permutation(self._clusters) % groups
        for batch in self.batches:
            if self._clusters:
                yield batch, of_cluster[batch[CLUSTER]]
                continue
            if COUNT in batch:
                batch = batch.expand_counts(groups)
            pattern = random.permutation(min(batch.size, 1 << 16)) % groups
            yield batch, np.resize(pattern.astype(np.min_scalar_type(groups)), batch.size)

    def variances(self, statistics: Sequence[Sequence[Term]]) -> Variances:
        def sums_of_squares(influences: Array, squares: Array | None) -> Array:
            return np.array([own @ (own if squares is None else own * squares) for own in influences])

        by_rows, by_clusters = np.empty((2, len(statistics)))
        # In a pass over the rows, each statistic holds a total for every cluster.
        for some in blocks(len(statistics), max(1, _MOST_INFLUENCES // max(1, self._clusters))):
            by_rows[some], totals = self._influence_sums(statistics[some], sums_of_squares)
            by_clusters[some] = (totals**2).sum(axis=1)
        return Variances(by_rows, by_clusters if self._clusters else None)

    def covariances(self, statistics: Sequence[Sequence[Term | ActionTerm]]) -> Variances:
        def cross_products(influences: Array, squares: Array | None) -> Array:
            return np.asarray(influences @ (influences if squares is None else influences * squares).T)

        by_rows, by_cluster = self._influence_sums(statistics, cross_products)
        return Variances(by_rows, by_cluster @ by_cluster.T if self._clusters else None)

    def _influence_sums(
        self, statistics: Sequence[Sequence[Term | ActionTerm]], products: Callable[[Array, Array | None], Array]
    ) -> tuple[Array, Array]:
        """Returns the sum of `products` over the rows, and the weighted influences as (statistics, clusters).

        `products` takes some rows' influences, of shape (statistics, rows), and their squared weights.
        """

        def summed(batches: list[Batch]) -> tuple[Array, Array]:
            by_rows, by_cluster = np.zeros(()), np.zeros((len(statistics), self._clusters))
            for batch in _in_parts(batches, _MOST_INFLUENCES // len(statistics)):
                total, squares = weights_of(batch)
                influences = influences_of(self.cases(batch), partial(self.is_of_class, batch), statistics)
                by_rows = by_rows + products(influences, squares)
                if self._clusters:
                    clusters = batch[CLUSTER].astype(np.intp)
                    for index, influence in enumerate(influences):
                        weighted = influence if total is None else influence * total
                        by_cluster[index] += np.bincount(clusters, weighted, self._clusters)
            return by_rows, by_cluster

        # The halves are the same on any machine, so the rounding of their sums is too.
        halves = [half for half in (self.batches[::2], self.batches[1::2]) if half]
        by_rows, by_cluster = zip(*in_threads(summed, halves, self.rows), strict=True)
        return reduce(np.add, by_rows), reduce(np.add, by_cluster)

    def slice_values(self, column: str) -> list[str]:
        if column not in self._slice_values:
            names = self.slice_names[column]
            rows = sum(count_codes(batch["slice", column], len(names)) for batch in self.batches)
            self._slice_values[column] = [names[code] for code in np.flatnonzero(rows)]
        return self._slice_values[column]

    def regrouped(self, regrouping: Regrouping) -> "LocalSample":
        sizes = tuple(len(self.slice_names[column]) for column in regrouping.sources)
        (edges, groups), batches = regrouping.lookup(sizes), []
        for batch in self.batches:
            keys = np.ravel_multi_index([batch["slice", column] for column in regrouping.sources], sizes)
            batches.append(batch.with_column(("slice", regrouping.column), groups[edges.searchsorted(keys, "right")]))
        return replace(self, batches=batches, slice_names={**self.slice_names, regrouping.column: regrouping.names})

    def scored_by(self, key: Key, model: str) -> "LocalSample | None":
        if key not in self.batches[0]:
            return None
        batches = [batch.renamed({own: own for own in batch} | {("score", model, 1): key}) for batch in self.batches]
        return replace(self, batches=batches, positive_when={**self.positive_when, model: ">="})

    def where(self, column: str, value: str) -> "LocalSample":
        key, code = ("slice", column), self.slice_names[column].index(value)
        batches = select_rows(self._around(column, code), lambda batch: np.flatnonzero(batch[key] == code))
        return replace(self, batches=batches)

    def _around(self, column: str, code: int) -> list[Batch]:
        """Returns the rows of a slice and of its neighbours, and caches them, since slices are asked for in order."""
        width = len(self.slice_names[column]) // _PASSES_FOR_A_COLUMN
        if width < 2:
            return self.batches
        key, run, latest = ("slice", column), code // width, self._latest_run
        if latest is None or latest[0] != (column, run):
            batches = select_rows(self.batches, lambda batch: np.flatnonzero(batch[key] // width == run))
            latest = self._latest_run = (column, run), batches
        return latest[1]

    def in_folds(self, folds: Collection[str]) -> "LocalSample":
        is_wanted = np.isin(self.slice_names[FOLD], list(folds))
        batches = select_rows(self.batches, lambda batch: np.flatnonzero(is_wanted[batch["slice", FOLD]]))
        return replace(self, batches=batches)

    def reweighted(self, rules: Sequence[Grouping], factors: Array) -> "LocalSample":
        batches = []
        for batch in self.batches:
            factor = factors[tuple(rule.decide(self.cases(batch)) for rule in rules)]
            weights = factor * batch[WEIGHT] if WEIGHT in batch else factor
            batches.append(batch.with_column(WEIGHT, weights))
        return replace(self, batches=batches)

    def with_rows(self, incomplete: Sample, imputed: ImputedValues) -> "LocalSample":
        assert isinstance(incomplete, LocalSample)
        added = (with_imputed(batch, self.batches[0], imputed) for batch in incomplete.batches)
        return replace(self, batches=[*self.batches, *added])

    def with_pending(self, unlabelled: Sample) -> "LocalSample":
        assert isinstance(unlabelled, LocalSample)
        batches = [
            batch.with_column(LABELLED_KEY, np.full(batch.size, rows is self, np.int8))
            for rows in (self, unlabelled)
            for batch in rows.batches
        ]
        return replace(self, batches=batches, slice_names={**self.slice_names, LABELLED: list(HAS_LABEL)})

    def sketch(self, model: str, size: int) -> RowSketch:
        found, keys = RowSketch(np.zeros(0, np.uint64), np.zeros(0)), sketch_keys(self.batches[0], model)
        for batch in _in_parts(self.batches, 16 * size):
            hashes = xxhash64([batch[key] for key in keys])
            rows = hashes <= (found.hashes[-1] if len(found.hashes) == size else hashes.max())
            cases = batch[COUNT][rows] if COUNT in batch else np.ones(np.count_nonzero(rows))
            found = sketch_of(np.r_[found.hashes, hashes[rows]], np.r_[found.cases, cases], size)
        return found

    def fingerprint(self, model: str) -> int:
        total, keys = 0, fingerprint_keys(self.batches[0], model)
        for batch in self.batches:
            hashes = xxhash64([batch[key] for key in keys])
            total += int((hashes * batch[COUNT].astype(np.uint64) if COUNT in batch else hashes).sum())
        return total % 2**64


def _in_parts(batches: list[Batch], most_rows: int) -> Iterator[Batch]:
    return (batch.part(start, start + most_rows) for batch in batches for start in range(0, batch.size, most_rows))


def _binned_scores(batches: list[Batch], scores_of: Callable[[Batch], Array], of_class: int) -> SortedScores:
    """Summarises a score as a histogram by class, for data that is too large to sort in memory.

    `scores_of` returns a batch's scores, of shape (rows,).
    """
    edges, names = _bin_edges(batches, scores_of, of_class), amount_names(batches[0])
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


def _bin_edges(batches: list[Batch], scores_of: Callable[[Batch], Array], of_class: int) -> Array:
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
