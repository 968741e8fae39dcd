"""Averages the summaries of a model's repeats, such as training seeds, at one rule. Each case counts once."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar, cast

import numpy as np
import scipy

from cmx_report.rules import Grouping, ScoreScale
from cmx_report.stats.arrays import Array
from cmx_report.stats.summaries.contingency import ContingencyTable, Sums
from cmx_report.stats.summaries.influence import ActionTerm, Term, Variances
from cmx_report.stats.summaries.row_sketch import RowSketch
from cmx_report.stats.summaries.sample import ImputedValues, Regrouping, Sample
from cmx_report.stats.summaries.sorted_scores import ClassScores, ScoreKey, SortedScores
from cmx_report.support.errors import Error

Rule = TypeVar("Rule", bound=Grouping)


@dataclass(frozen=True)
class Repeats:
    """Maps each model that has repeats to the names that its repeats have in a `Sample`."""

    names: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def of(self, model: str) -> Sequence[str]:
        return self.names.get(model, (model,))

    def name(self, model: str, index: int) -> str:
        """Returns the repeat at `index`, cycling, so that models with different numbers of repeats can be paired."""
        return self.of(model)[index % len(self.of(model))]

    def rule(self, rule: Rule, index: int) -> Rule:
        return cast(Rule, rule.renamed(partial(self.name, index=index)))

    def turns(self, models: Collection[str]) -> range:
        """Returns the indexes of one full cycle, in which each model's repeats are all used equally often."""
        return range(math.lcm(*(len(self.of(model)) for model in models)))

    def independent(self, models: Collection[str]) -> int:
        """Returns how many of those turns share no repeat, which is the fewest repeats among the models with any."""
        return min((len(self.names[model]) for model in models if model in self.names), default=1)


@dataclass(frozen=True)
class RepeatedSample:
    """A `Sample` in which a model with repeats has the mean of its repeats' summaries."""

    inner: Sample
    repeats: Repeats
    _pooled: dict[ScoreKey, SortedScores] = field(default_factory=dict, init=False)

    @property
    def rows(self) -> int:
        return self.inner.rows

    def cluster_count(self) -> int | None:
        return self.inner.cluster_count()

    def scale(self, model: str) -> ScoreScale:
        return min(map(self.inner.scale, self.repeats.of(model)), key=lambda scale: scale.is_float32)

    def sums_to_one(self, model: str) -> bool:
        return all(map(self.inner.sums_to_one, self.repeats.of(model)))

    def sorted_scores(self, key: ScoreKey) -> SortedScores:
        if key.model not in self.repeats.names:
            return self.inner.sorted_scores(key)
        if key not in self._pooled:
            self._pooled[key] = _pooled(
                [self.inner.sorted_scores(key._replace(model=name)) for name in self.repeats.of(key.model)]
            )
        return self._pooled[key]

    def table(self, rules: Sequence[Grouping], groups: int | None = None) -> ContingencyTable:
        models = [model for rule in rules for model in rule.models]
        tables = [
            self.inner.table([self.repeats.rule(rule, turn) for rule in rules], groups)
            for turn in self.repeats.turns(models)
        ]
        if len(tables) == 1:
            return tables[0]
        return replace(_mean(tables, bool(groups)), independent_repeats=self.repeats.independent(models))

    def variances(self, statistics: Sequence[Sequence[Term]]) -> Variances:
        return self.inner.variances(statistics)

    def covariances(self, statistics: Sequence[Sequence[Term | ActionTerm]]) -> Variances:
        return self.inner.covariances(statistics)

    @property
    def slice_names(self) -> Mapping[str, list[str]]:
        return self.inner.slice_names

    def regrouped(self, regrouping: Regrouping) -> "RepeatedSample":
        return RepeatedSample(self.inner.regrouped(regrouping), self.repeats)

    def scored_by(self, key: tuple[str | int, ...], model: str) -> "RepeatedSample | None":
        inner = self.inner.scored_by(key, model)
        return RepeatedSample(inner, self.repeats) if inner else None

    def slice_values(self, column: str) -> list[str]:
        return self.inner.slice_values(column)

    def where(self, column: str, value: str) -> "RepeatedSample":
        return RepeatedSample(self.inner.where(column, value), self.repeats)

    def in_folds(self, folds: Collection[str]) -> "RepeatedSample":
        return RepeatedSample(self.inner.in_folds(folds), self.repeats)

    def reweighted(self, rules: Sequence[Grouping], factors: Array) -> "RepeatedSample":
        """Each rule must name a single repeat, and not a model that has several."""
        return RepeatedSample(self.inner.reweighted(rules, factors), self.repeats)

    def with_rows(self, incomplete: Sample, imputed: ImputedValues) -> "RepeatedSample":
        return RepeatedSample(self.inner.with_rows(incomplete, imputed), self.repeats)

    def with_pending(self, unlabelled: Sample) -> "RepeatedSample":
        return RepeatedSample(self.inner.with_pending(unlabelled), self.repeats)

    def sketch(self, model: str, size: int) -> RowSketch:
        """Returns the sketch of the model's first repeat."""
        return self.inner.sketch(self.repeats.name(model, 0), size)

    def fingerprint(self, model: str) -> int:
        return sum(map(self.inner.fingerprint, self.repeats.of(model))) % 2**64


def _pooled(repeats: Sequence[SortedScores]) -> SortedScores:
    """Pools k repeats' scores, each at 1 / k of its weight, so that the counts at a threshold are the repeats' mean."""
    if any(scores.grid for scores in repeats):
        raise Error("repeats: there are too many scores to hold exactly. Review fewer models or rows at once.")
    is_mixed = len({scores.positives.scores.dtype for scores in repeats}) > 1

    def side(parts: Sequence[ClassScores]) -> ClassScores:
        # Beside float64, a float32 stands for the decimal that it prints as.
        scores = np.concatenate([part.scores.astype(str).astype(float) if is_mixed else part.scores for part in parts])
        order = np.argsort(scores, kind="stable")

        def shared(columns: Sequence[Array | None]) -> Array:
            ones = np.ones(len(parts[0].scores))
            return np.concatenate([ones if column is None else column for column in columns])[order] / len(parts)

        return ClassScores(
            scores[order],
            shared([part.weights for part in parts]),
            shared([part.squares for part in parts]),
            {name: shared([part.amounts[name] for part in parts]) for name in parts[0].amounts},
        )

    sides = [side([scores.classes[of_class] for scores in repeats]) for of_class in (0, 1)]
    ends = [float(score) for pooled in sides if len(pooled.scores) for score in pooled.scores[[0, -1]]]
    return SortedScores(sides[0], sides[1], (min(ends), max(ends)))


def _mean(tables: Sequence[ContingencyTable], has_raw_groups: bool) -> ContingencyTable:
    """Averages tables cell by cell. `has_raw_groups` says that `by_cluster` holds totals as [group, cell]."""
    first, count = tables[0], len(tables)
    shape = (first.n_classes, *first.n_actions)
    own_codes = [np.ravel_multi_index((table.actual, *table.actions), shape) for table in tables]
    codes, cell = np.unique(np.concatenate(own_codes), return_inverse=True)

    def mean(columns: Sequence[Array]) -> Array:
        return np.bincount(cell, np.concatenate(columns), len(codes)) / count

    def mean_sums(parts: Sequence[Sums]) -> Sums:
        totals = Sums(*(mean([part[index] for part in parts]) for index in range(3)))
        if parts[0].by_cluster is None:
            return totals
        every_cell = scipy.sparse.eye_array(len(codes), format="csr")
        aligned = [
            scipy.sparse.csr_array(part.by_cluster) @ every_cell[codes.searchsorted(own)]
            for part, own in zip(parts, own_codes, strict=True)
        ]
        if has_raw_groups:
            return totals._replace(by_cluster=sum(part.toarray() for part in aligned) / count)
        return totals._replace(by_cluster=scipy.sparse.vstack(aligned, format="csr") / math.sqrt(count))

    actual, *actions = np.unravel_index(codes, shape)
    return replace(
        first,
        actual=actual,
        actions=np.array(actions),
        cases=mean([table.cases for table in tables]),
        weight=mean_sums([table.weight for table in tables]),
        amounts={name: mean_sums([table.amounts[name] for table in tables]) for name in first.amounts},
        repeats=tuple(tables),
    )
