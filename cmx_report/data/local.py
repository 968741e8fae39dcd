"""The local engine: summaries of rows that this process holds."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cmx_report.data.binning import binned_tally
from cmx_report.data.counting import amount_names, count_jointly, weights_of
from cmx_report.data.rows import CLUSTER, COUNT, LABEL, WEIGHT, Batch, selected
from cmx_report.stats.arrays import Array, blocks
from cmx_report.stats.influence import Spread, Term
from cmx_report.stats.lookup import Ranker
from cmx_report.stats.rules import Cheapest, Given, Ladder, Rule, Scale, ScoreKey
from cmx_report.stats.table import Table
from cmx_report.stats.tally import ClassScores, Tally
from cmx_report.stats.threads import in_threads

# How far from 1 a row of probabilities may sum, having been rounded for a file.
SUM_TOLERANCE = 0.02


@dataclass
class LocalSample:
    batches: list[Batch]
    classes: int
    positive_when: Mapping[str, str]
    slice_names: Mapping[str, list[str]]
    seed: int
    is_gridded: bool = False
    _tallies: dict[ScoreKey, Tally] = field(default_factory=dict, init=False)
    _sums_to_one: dict[str, bool] = field(default_factory=dict, init=False)

    @property
    def rows(self) -> int:
        return sum(batch.size for batch in self.batches)

    @cached_property
    def _clusters(self) -> int:
        return max(int(batch[CLUSTER].max()) for batch in self.batches) + 1 if CLUSTER in self.batches[0] else 0

    def cluster_count(self) -> int | None:
        is_present = np.zeros(self._clusters, bool)
        for batch in self.batches if self._clusters else ():
            is_present[batch[CLUSTER]] = True
        return int(is_present.sum()) or None

    def scale(self, model: str) -> Scale:
        return Scale(self.positive_when[model], self.batches[0].dtype(("score", model, 1)) == np.float32)

    def _oriented(self, batch: Batch, key: ScoreKey) -> Array:
        scores = batch["score", *key]
        return scores if self.scale(key.model).sign > 0 else -scores

    def _class_scores(self, batch: Batch, model: str) -> Array:
        return np.array([batch["score", model, index] for index in range(self.classes)], np.float64)

    def sums_to_one(self, model: str) -> bool:
        if model not in self._sums_to_one:
            matrices = (self._class_scores(batch, model) for batch in self.batches)
            self._sums_to_one[model] = all(
                each.min() >= 0 and each.max() <= 1 and np.abs(each.sum(axis=0) - 1).max() <= SUM_TOLERANCE + 1e-9
                for each in matrices
            )
        return self._sums_to_one[model]

    def tally(self, key: ScoreKey) -> Tally:
        if key not in self._tallies and self.is_gridded:
            self._tallies[key] = binned_tally(self.batches, lambda batch: self._oriented(batch, key), key.of_class)
        elif key not in self._tallies:
            negatives, positives = self._sorted(key, False), self._sorted(key, True)
            ends = [
                float(score) for each in (negatives, positives) if len(each.scores) for score in each.scores[[0, -1]]
            ]
            self._tallies[key] = Tally(negatives, positives, (min(ends), max(ends)))
        return self._tallies[key]

    def _sorted(self, key: ScoreKey, is_positive: bool) -> ClassScores:
        masks = [(batch[LABEL] == key.of_class) == is_positive for batch in self.batches]

        def gathered(parts: Iterator[Array]) -> Array:
            first, ends = next(parts), np.cumsum([0, *map(np.count_nonzero, masks)])
            whole = np.empty(ends[-1], first.dtype)
            for part, mask, start, end in zip(itertools.chain([first], parts), masks, ends, ends[1:], strict=False):
                whole[start:end] = part[mask]
            return whole

        scores = gathered(self._oriented(batch, key) for batch in self.batches)
        extras = [each for each in self.batches[0] if each in (COUNT, WEIGHT) or each[0] == "amount"]
        if not extras:
            scores.sort()
            return ClassScores(scores)
        order = np.argsort(scores)
        columns = {each: gathered(batch[each] for batch in self.batches)[order] for each in extras}
        total, squares = weights_of(columns)
        amounts = {name: columns["amount", name] * (1 if total is None else total) for name in amount_names(columns)}
        return ClassScores(scores[order], total, squares, amounts)

    def _decide(self, batch: Batch, rule: Rule) -> Array:
        match rule:
            case Ladder(model, cuts):
                scores = self._oriented(batch, ScoreKey(model))
                rank = Ranker(np.array(cuts, scores.dtype))
                return np.concatenate([rank(scores[block]) for block in blocks(batch.size)])
            case Given(model):
                return batch["decision", model]
            case Cheapest(model, None):
                return np.asarray(self._class_scores(batch, model).argmax(axis=0))
        assert isinstance(rule, Cheapest)
        expected = np.array(rule.costs).T @ self._class_scores(batch, rule.model)
        return np.asarray((expected <= expected.min(axis=0) * (1 + 1e-12)).argmax(axis=0))

    def table(self, rules: Sequence[Rule], groups: int | None = None) -> Table:
        shape = [self.classes, *(len(rule.cuts) + 1 if isinstance(rule, Ladder) else self.classes for rule in rules)]
        grouped = self._dealt(groups) if groups else ((batch, batch.get(CLUSTER)) for batch in self.batches)
        decided = ((batch, [self._decide(batch, rule) for rule in rules], group) for batch, group in grouped)
        return count_jointly(decided, shape, groups or self._clusters, is_raw=bool(groups))

    def _dealt(self, groups: int) -> Iterator[tuple[Batch, Array]]:
        random = np.random.default_rng([self.seed, 5])
        of_cluster = random.permutation(self._clusters) % groups
        for batch in self.batches:
            if self._clusters:
                yield batch, of_cluster[batch[CLUSTER]]
                continue
            if COUNT in batch:
                batch = batch.with_cases_apart(groups)
            yield batch, np.resize(random.permutation(min(batch.size, 1 << 16)) % groups, batch.size)

    def spread(self, figures: Sequence[Sequence[Term]]) -> Spread:
        def summed(batches: list[Batch]) -> tuple[Array, Array]:
            by_rows, by_cluster = np.zeros(len(figures)), np.zeros((len(figures), self._clusters))
            for batch in batches:
                (total, squares), influences = weights_of(batch), self._influences(batch, figures)
                for index, influence in enumerate(influences):
                    by_rows[index] += influence @ (influence if squares is None else influence * squares)
                    if self._clusters:
                        weighted = influence if total is None else influence * total
                        by_cluster[index] += np.bincount(batch[CLUSTER], weighted, self._clusters)
            return by_rows, by_cluster

        (rows, clusters), (more_rows, more_clusters) = in_threads(
            summed, [self.batches[::2], self.batches[1::2]], self.rows
        )
        return Spread(rows + more_rows, ((clusters + more_clusters) ** 2).sum(axis=1) if self._clusters else None)

    def _influences(self, batch: Batch, figures: Sequence[Sequence[Term]]) -> Array:
        # Differences from one baseline share its terms, which are looked up once.
        uses: dict[tuple[ScoreKey, int], list[tuple[int, Term]]] = {}
        for index, terms in enumerate(figures):
            for term in terms:
                uses.setdefault((term.key, id(term.at)), []).append((index, term))
        influences, labels = np.zeros((len(figures), batch.size)), batch[LABEL]
        for shared in uses.values():
            key, at, _ = shared[0][1]
            scores = self._oriented(batch, key)
            for block in blocks(batch.size):
                # Positives are usually few, so redoing them costs less than picking out the rest.
                positives = np.flatnonzero(labels[block] == key.of_class)
                values = at(False, scores[block])
                values[positives] = at(True, scores[block][positives])
                for index, term in shared:
                    influences[index, block] += term.factor * values
        return influences

    def _slice_codes(self, column: str) -> list[int]:
        names = self.slice_names[column]
        rows = sum(np.bincount(batch["slice", column], minlength=len(names)) for batch in self.batches)
        return [int(code) for code in np.flatnonzero(rows)]

    def slice_values(self, column: str) -> list[str]:
        return [self.slice_names[column][code] for code in self._slice_codes(column)]

    def slices(self, column: str) -> Iterator["LocalSample"]:
        for code in self._slice_codes(column):

            def rows_of(batch: Batch, code: int = code) -> Array:
                return np.flatnonzero(batch["slice", column] == code)

            yield replace(self, batches=selected(self.batches, rows_of, lambda key: key[0] != "slice"))
