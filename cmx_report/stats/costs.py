"""Misclassification costs, and the reweighting of costs and metrics to a stated prevalence (prior shift)."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cmx_report import metrics
from cmx_report.metrics import CELLS, REVIEWED_CELLS, Cells, Counts
from cmx_report.stats.arrays import Array
from cmx_report.stats.summaries.contingency import ContingencyTable
from cmx_report.stats.summaries.sorted_scores import ThresholdSweep


@dataclass(frozen=True, eq=False)
class CostMatrix:
    """The cost of each decision for each true class, and the prevalence that costs and metrics are restated for."""

    # Fixed costs as [true class, predicted class]. None if the priority states no costs.
    matrix: Array | None = None
    # Example-dependent costs: maps a binary cell, such as "fn", to the name of its per-case amounts.
    varying: Mapping[str, str] = field(default_factory=dict)
    prevalence: float | None = None
    # For such a cell, the most that one case can cost, if the config states it.
    ceilings: Mapping[str, float] = field(default_factory=dict)
    # The cost of reviewing a case, on top of the cost of the correct decision.
    review: float | None = None
    # In a multilabel task, each label's own costs.
    labels: tuple["CostMatrix", ...] = ()
    # For a subset whose cost is its contribution to that of all the rows, the `class_scales` of all the rows.
    scales_of_whole: tuple[float, ...] | None = None
    # Set to reproduce methods up to version 3, where a band's restated figures left out an absent class.
    allows_absent_class: bool = False

    def by_action(self, n_actions: int) -> Array:
        """Returns the fixed costs as [class, action], with a column for review if the rule has that action."""
        assert self.matrix is not None
        return self.matrix if n_actions == len(self.matrix) else with_review_column(self.matrix, self.review or 0)

    def class_scales(self, *totals: Any) -> tuple[Any, ...]:
        """From each class's total weight, returns each class's factor that turns a weight into a share of all cases."""
        if self.scales_of_whole:
            return self.scales_of_whole
        if self.prevalence is None:
            return (1 / sum(totals),) * len(totals)
        negatives, positives = totals
        return (1 - self.prevalence) / negatives, self.prevalence / positives

    def restated(self, counts: Counts) -> Counts:
        """Reweights a confusion matrix to the stated prevalence, if there is one."""
        if self.prevalence is None:
            return counts
        negative, positive = self.class_scales(counts.fp + counts.tn, counts.tp + counts.fn)
        return Counts(counts.tp * positive, counts.fp * negative, counts.fn * positive, counts.tn * negative)

    def restates(self, key: str) -> bool:
        """Whether a prevalence is stated and this metric depends on it."""
        metric = metrics.AT_THRESHOLD.get(key) or metrics.OF_REVIEW.get(key)
        return self.prevalence is not None and metric is not None and not metric.ignores_prevalence

    def cell_costs(self, sweep: ThresholdSweep) -> Counts:
        """Returns each cell's contribution to the cost per case, in the shape of the sweep's counts."""
        assert self.matrix is not None
        counts = sweep.counts
        scales = self.class_scales(counts.fp + counts.tn, counts.tp + counts.fn)
        totals = {cell: getattr(counts, cell) * self.matrix[place] for cell, place in CELLS.items()}
        totals |= {cell: getattr(sweep.amounts[name], cell) for cell, name in self.varying.items()}
        return Counts(**{cell: total * scales[CELLS[cell][0]] for cell, total in totals.items()})

    def constant_costs(self, table: ContingencyTable) -> Array:
        """Returns the cost per case of always taking one action, as [action]. Review is included if it has a cost."""
        assert self.matrix is not None
        totals = table.by_class(table.weight.total)
        costs = self.matrix * totals[:, np.newaxis]
        for cell, name in self.varying.items():
            costs[CELLS[cell]] = table.amounts[name].total.sum()
        costs = costs if self.review is None else with_review_column(costs, self.review * totals)
        return np.asarray(np.asarray(self.class_scales(*totals)) @ costs)

    def along(self, sweep: ThresholdSweep, key: str) -> Array:
        """Returns a metric in the shape of the sweep's counts, NaN where undefined. Repeats are averaged."""
        if sweep.repeats:
            return np.asarray(np.mean([self.along(repeat, key) for repeat in sweep.repeats], axis=0))
        with np.errstate(divide="ignore", invalid="ignore"):
            metric, counts = metrics.ALL[key], sweep.counts
            if key == "cost":
                values = sum(self.cell_costs(sweep))
                values = values + self.review * self.along(sweep, "review_rate") if self.review else values
            elif metric.with_review and sweep.reviewed:
                values = self._share(metric.with_review, counts, *sweep.reviewed)
            else:
                values = metric.of(self.restated(counts) if self.restates(key) else counts)
        return np.where(np.isfinite(values), values, np.nan)

    def _share(self, cells: Cells, counts: Counts, negatives: Array, positives: Array) -> Array:
        """Returns a proportion that counts the reviewed `negatives` and `positives` apart from the decided cases."""
        scales = self.class_scales(counts.fp + counts.tn, counts.tp + counts.fn)
        apart = counts._replace(tp=counts.tp - positives, tn=counts.tn - negatives)._asdict()
        apart |= {"rn": negatives, "rp": positives}
        inside, outside = (
            sum(apart[cell] * scales[(CELLS | REVIEWED_CELLS)[cell][0]] for cell in side.split()) for side in cells
        )
        # Where everything is reviewed, subtracting weights leaves only their rounding errors.
        return np.where(inside + outside > 1e-13, inside / (inside + outside), np.nan)


def with_review_column(by_decision: Array, extra: float | Array = 0) -> Array:
    """Appends review to a [class, decision] matrix. Its column is the correct decision's value plus `extra`."""
    return np.column_stack([by_decision, by_decision.diagonal() + extra])


# No costs, and the data's own prevalence.
AS_OBSERVED = CostMatrix()
