"""Computes the summaries of rows that have any number of labels each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from cmx_report.data.engines.local.batches import Batch, Store
from cmx_report.data.engines.local.counting import BatchCounts, count_batch, joint_table
from cmx_report.data.engines.local.sample import LocalSample
from cmx_report.data.engines.local.stored_scores import StoredScores
from cmx_report.data.keys import CLUSTER, LABEL, MARKED, Key, is_output
from cmx_report.rules import Grouping, SliceValues
from cmx_report.stats.arrays import Array
from cmx_report.stats.estimators.multilabel import MultilabelTable
from cmx_report.stats.summaries.contingency import ContingencyTable
from cmx_report.stats.summaries.sorted_scores import ScoreKey, SortedScores
from cmx_report.stats.threads import in_threads


@dataclass
class LocalMultilabelSample(LocalSample):
    """This is the local engine's `MultilabelSample`."""

    _labels: dict[int, LocalSample] = field(default_factory=dict, init=False)
    _store_of_scores: Store = field(default_factory=Store, init=False)

    def is_of_class(self, batch: Batch, of_class: int) -> Array:
        return np.asarray(batch[MARKED, of_class] == 1)

    def sorted_scores(self, key: ScoreKey) -> SortedScores:
        return self.of_label(key.of_class).sorted_scores(ScoreKey(key.model))

    def of_label(self, index: int) -> LocalSample:
        """The same sample is returned each time, so that each of its scores is sorted once."""
        if index not in self._labels:
            self._labels[index] = self._binary_sample(index)
        return self._labels[index]

    def _binary_sample(self, index: int) -> LocalSample:
        keys: dict[Key, Key] = {key: key for key in self.batches[0] if key[0] != MARKED and not is_output(key)}
        for role, model, _ in (key for key in self.batches[0] if is_output(key) and key[2] == index):
            keys[(role, model, 1) if role == "score" else (role, model)] = (role, model, index)
        batches = [batch.renamed(keys | {LABEL: (MARKED, index)}) for batch in self.batches]
        sample = LocalSample(batches, self.classes, self.positive_when, self.slice_names, self.seed)
        sample._sorted_scores = StoredScores(self._store_of_scores)
        return sample

    def table(self, rules: Sequence[Grouping], groups: int | None = None) -> ContingencyTable:
        if all(isinstance(rule, SliceValues) for rule in rules):
            return super().table(rules, groups)
        if any(isinstance(rule, SliceValues) for rule in rules):
            return self._errors_by_slice(rules)
        labels = sum(key[0] == MARKED for key in self.batches[0])
        packed = in_threads(lambda batch: self._packed(batch, labels, rules), self.batches, self.rows)
        patterns, numbered = _numbered(packed)
        shape = [self.classes, len(patterns)]
        counted = (
            count_batch(batch, [own], batch.get(CLUSTER), shape, self._clusters)
            for batch, own in zip(self.batches, numbered, strict=True)
        )
        table = joint_table(counted, shape)
        of_cells = patterns[table.actions[0]].view(np.uint8).reshape(-1, patterns.itemsize)
        bits = np.unpackbits(of_cells.T, axis=0, count=labels * (1 + len(rules))).reshape(1 + len(rules), labels, -1)
        is_wrong = (bits[1:] != bits[0]).any(axis=1).astype(np.intp)
        cells = (2, (2,) * len(rules), np.zeros_like(table.actual), is_wrong, table.cases, table.weight)
        return MultilabelTable(*cells, truth=bits[0], flags=bits[1:])

    def _errors_by_slice(self, rules: Sequence[Grouping]) -> ContingencyTable:
        """Counts errors by slice. Every case gets class 0, and a rule's action is 1 if it gets any label wrong."""

        def action(batch: Batch, rule: Grouping) -> Array:
            decided = rule.decide(self.cases(batch))
            if isinstance(rule, SliceValues):
                return decided
            return np.asarray(np.any([own != batch[MARKED, index] for index, own in enumerate(decided)], axis=0))

        def counted(batch: Batch) -> BatchCounts:
            actions = [action(batch, rule) for rule in rules]
            return count_batch(batch.with_column(LABEL, np.zeros(batch.size, np.int8)), actions, None, shape, 0)

        shape = [2, *(rule.n_actions(2) for rule in rules)]
        return joint_table(map(counted, self.batches), shape)

    def _packed(self, batch: Batch, labels: int, rules: Sequence[Grouping]) -> Array:
        """Bit-packs each case's true labels, and then each rule's predicted ones, into an array of shape (cases,)."""
        truth = [batch[MARKED, index] for index in range(labels)]
        bits = [*truth, *(flags for rule in rules for flags in rule.decide(self.cases(batch)))]
        # This is `np.packbits`, which is many times slower across the rows of an array.
        packed = np.zeros((math.ceil(len(bits) / 8), batch.size), np.uint8)
        for index, own in enumerate(bits):
            packed[index // 8] += own.astype(np.uint8, copy=False) * (128 >> index % 8)
        # Numbers are far faster to tell apart than strings of bytes.
        dtype = np.dtype(np.uint16 if len(packed) <= 2 else np.uint64 if len(packed) <= 8 else f"V{len(packed)}")
        padded = np.zeros((batch.size, dtype.itemsize), np.uint8)
        for index, own in enumerate(packed):
            padded[:, index] = own
        return padded.view(dtype).ravel()


def _numbered(packed: list[Array]) -> tuple[Array, Iterator[Array]]:
    """Returns the rising patterns that occur in any batch, and for each batch its cases' places among them."""
    if packed[0].dtype != np.uint16:
        patterns = np.unique(np.concatenate([np.unique(own) for own in packed]))
        return patterns, map(patterns.searchsorted, packed)
    # So few can occur that a lookup table spares the sorting and searching.
    occurs = np.zeros(1 << 16, bool)
    for own in packed:
        occurs[own] = True
    places = (occurs.cumsum() - 1).astype(np.uint16)
    return np.flatnonzero(occurs).astype(np.uint16), map(places.take, packed)
