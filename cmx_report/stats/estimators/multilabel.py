"""The metrics that span the labels of a multilabel task.

A case's influence is summed over its labels before the variance is taken, which allows for correlation between labels.
The interval is the score interval for the mean of those influences, as in a multiclass task.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from cmx_report import metrics
from cmx_report.metrics import CELLS, Counts, Margins, Metric, undefined
from cmx_report.stats.arrays import Array
from cmx_report.stats.costs import CostMatrix
from cmx_report.stats.estimators.all_classes import average
from cmx_report.stats.estimators.decision_metrics import DecisionMetrics
from cmx_report.stats.intervals.cell_statistics import CellStatistic, Mean
from cmx_report.stats.intervals.clusters import design_of, variances
from cmx_report.stats.intervals.statistic import Design, Statistic, Undefined
from cmx_report.stats.summaries.contingency import ContingencyTable
from cmx_report.stats.summaries.sample import Sample
from cmx_report.tasks import MulticlassTask

# Influences are binned to about this many levels, since each level is a cell of the score interval's table.
_LEVELS = 256


class MultilabelSample(Sample, Protocol):
    """A `Sample` whose tables of rules are `MultilabelTable`s, and whose classes are no label and any label."""

    def of_label(self, index: int) -> Sample:
        """The same rows as a binary task."""


@dataclass(frozen=True, kw_only=True)
class MultilabelTable(ContingencyTable):
    """A contingency table with a cell for each combination of true and predicted labels that occurs.

    Read as a plain table, every case is of class 0, and a rule's action is 1 where it gets any label wrong.
    """

    # The true labels as [label, cell], and the predicted ones as [rule, label, cell].
    truth: Array
    flags: Array

    def label_counts(self, rule: int = 0, values: Array | None = None) -> Counts:
        """Returns the confusion counts as [label], of the weights or of other [cell] values."""
        values = self.weight.total if values is None else values
        by_label = [
            np.bincount(2 * truth + flags, values, 4) for truth, flags in zip(self.truth, self.flags[rule], strict=True)
        ]
        tn, fp, fn, tp = np.array(by_label).T
        return Counts(tp, fp, fn, tn)


class _LinearisedOverLabels(NamedTuple):
    """One rule's metric, with its gradient in each label's counts as [label, true class, decision]."""

    value: float
    slopes: Array
    left_out: Sequence[int] = ()
    bias: float = 0


@dataclass(frozen=True)
class MultilabelMetrics:
    """Estimates the first rule's metrics, and their paired differences from the second's, as `DecisionMetrics` does."""

    table: MultilabelTable
    labels: Sequence[str]

    def statistic(self, key: str, costs: CostMatrix) -> Statistic:
        if key == "exact_match":
            return self._of_whole_cases.statistic("accuracy", costs)
        return self._of_influences(metrics.ALL[key], costs, None)

    def difference(self, key: str, costs: CostMatrix, factor: float = 1) -> Statistic:
        if key == "exact_match":
            return self._of_whole_cases.difference("accuracy", costs, factor)
        return self._of_influences(metrics.ALL[key], costs, factor)

    @property
    def _of_whole_cases(self) -> DecisionMetrics:
        return DecisionMetrics(self.table, MulticlassTask(("right", "wrong")))

    def _of_influences(self, metric: Metric, costs: CostMatrix, factor: float | None) -> Statistic:
        if metric is metrics.COST and not costs.labels:
            return Undefined(undefined.NO_COSTS)
        table, factors = self.table, np.array([1.0] if factor is None else [1.0, -factor])
        with np.errstate(all="ignore"):
            parts = [self._linearised(metric, costs, rule) for rule in range(len(factors))]
        if not math.isfinite(value := float(factors @ [part.value for part in parts])):
            return Undefined(metric.undefined_when)
        slopes = np.array([times * np.nan_to_num(part.slopes) for times, part in zip(factors, parts, strict=True)])
        influences = np.zeros(len(table.cases))
        for rule, label in np.ndindex(slopes.shape[:2]):
            influences += slopes[rule, label].take(2 * table.truth[label] + table.flags[rule, label])
        unseen, unit = _unseen_influences(slopes), float(table.typical_weights()[0])
        design = Design()
        if table.weight.by_cluster is not None:
            design = design_of(table, *variances(table, influences), np.abs(unseen).max() * unit, [table.actual >= 0])
        levels = (influences - influences.min()) / (np.ptp(influences) or 1) * _LEVELS
        level = np.unique(levels.round(), return_inverse=True)[1]
        totals, squares = np.bincount(level, table.weight.total), np.bincount(level, table.weight.squares)
        means = np.bincount(level, influences * table.weight.total) / totals
        left_out = next((part.left_out for part in parts if part.left_out), ())
        return CellStatistic(
            value=value,
            function=Mean(value + np.r_[means, unseen] * totals.sum()),
            totals=np.r_[totals, 0, 0],
            squares=np.r_[squares * (self._small_label_inflation if metric.average else 1), 0, 0],
            unseen_weights=np.r_[np.zeros(len(totals)), unit, unit],
            limits=metric.limits(factor),
            design=design,
            method="score, approximate",
            reason=undefined.classes_left_out([self.labels[index] for index in left_out]),
            bias=float(factors @ [part.bias for part in parts]),
        )

    @property
    def _small_label_inflation(self) -> float:
        """Bessel's correction m / (m − 1) for the variance, where m is the harmonic mean of the labels' positives."""
        counts = self.table.label_counts(values=self.table.cases)
        size = max(2.0, 1 / float(np.mean(1 / (counts.tp + counts.fn).clip(1))))
        return size / (size - 1)

    def _linearised(self, metric: Metric, costs: CostMatrix, rule: int) -> _LinearisedOverLabels:
        counts = self.table.label_counts(rule)
        if metric.average:
            squares = self.table.label_counts(rule, self.table.weight.squares)
            mean = average(*metric.average, *(Margins(one.tp, one.fn, one.fp) for one in (counts, squares)))
            tp, fn, fp = mean.slopes
            return _LinearisedOverLabels(mean.value, _by_cell(Counts(tp, fp, fn, 0 * tp)), *mean[2:])
        if metric.pooled:
            value, slopes = _with_gradient(metric.pooled.of, Counts(*(cell.sum(keepdims=True) for cell in counts)))
            return _LinearisedOverLabels(float(value[0]), slopes.repeat(len(self.labels), axis=0))
        prices = np.array([own.matrix for own in costs.labels])

        def cost(counts: Counts) -> Any:
            return sum(getattr(counts, cell) * prices[:, *place] for cell, place in CELLS.items()) / sum(counts)

        value, slopes = _with_gradient(cost, counts)
        return _LinearisedOverLabels(float(value.sum()), slopes)


def _by_cell(slopes: Counts) -> Array:
    return np.array([[slopes.tn, slopes.fp], [slopes.fn, slopes.tp]]).transpose(2, 0, 1)


def _with_gradient(function: Callable[[Counts], Any], counts: Counts) -> tuple[Array, Array]:
    """Returns a function of the counts as [label], and its complex-step gradient as [label, true class, decision]."""
    step = 1e-40 * sum(counts)
    nudged = (function(counts._replace(**{name: cell + 1j * step})) for name, cell in counts._asdict().items())
    return function(counts), _by_cell(Counts(*(values.imag / step for values in nudged)))


def _unseen_influences(slopes: Array) -> Array:
    """Returns the least and greatest influence of a case that is a true negative in all labels but one.

    `slopes` is [rule, label, true class, decision].
    """
    extra = slopes - slopes[..., :1, :1]
    ends = [side * (side * extra).max(axis=3).sum(axis=0).max() for side in (-1, 1)]
    return np.asarray(slopes[..., 0, 0].sum() + np.array(ends))
