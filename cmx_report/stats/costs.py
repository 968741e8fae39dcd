"""What outcomes cost, and the class mix that a priority restates them for."""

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
    """What each action costs for each class, and the prevalence that costs and metrics are restated for."""

    # Fixed costs as [class, action]. None where the priority states no costs.
    matrix: Array | None = None
    # For a binary cell whose cost varies by case, the name of its amounts.
    varying: Mapping[str, str] = field(default_factory=dict)
    prevalence: float | None = None
    # For such a cell, the most that one case can cost, if the config says.
    ceilings: Mapping[str, float] = field(default_factory=dict)
    # What reviewing a case costs, on top of what the right decision does.
    review: float | None = None
    # In a multilabel task, each label's own costs.
    labels: tuple["CostMatrix", ...] = ()
    # Set for a part of some rows, whose cost is its contribution to that of the whole: the whole's `class_scales`.
    scales_of_whole: tuple[float, ...] | None = None
    # Up to version 3 of the methods, a band's restated figures left out a class that was absent.
    allows_absent_class: bool = False

    def by_action(self, n_actions: int) -> Array:
        """The fixed costs of a rule that has so many actions, as [class, action]."""
        assert self.matrix is not None
        return self.matrix if n_actions == len(self.matrix) else with_review_column(self.matrix, self.review or 0)

    def class_scales(self, *totals: Any) -> tuple[Any, ...]:
        """What turns each class's weight into its share of all cases."""
        if self.scales_of_whole:
            return self.scales_of_whole
        if self.prevalence is None:
            return (1 / sum(totals),) * len(totals)
        negatives, positives = totals
        return (1 - self.prevalence) / negatives, self.prevalence / positives

    def restated(self, counts: Counts) -> Counts:
        if self.prevalence is None:
            return counts
        negative, positive = self.class_scales(counts.fp + counts.tn, counts.tp + counts.fn)
        return Counts(counts.tp * positive, counts.fp * negative, counts.fn * positive, counts.tn * negative)

    def restates(self, key: str) -> bool:
        """Whether the class mix moves this metric."""
        metric = metrics.AT_THRESHOLD.get(key) or metrics.OF_REVIEW.get(key)
        return self.prevalence is not None and metric is not None and not metric.ignores_prevalence

    def cell_costs(self, sweep: ThresholdSweep) -> Counts:
        """Each cell's part of the cost per case, at each threshold."""
        assert self.matrix is not None
        counts = sweep.counts
        scales = self.class_scales(counts.fp + counts.tn, counts.tp + counts.fn)
        totals = {cell: getattr(counts, cell) * self.matrix[place] for cell, place in CELLS.items()}
        totals |= {cell: getattr(sweep.amounts[name], cell) for cell, name in self.varying.items()}
        return Counts(**{cell: total * scales[CELLS[cell][0]] for cell, total in totals.items()})

    def constant_costs(self, table: ContingencyTable) -> Array:
        """The cost per case of taking one action always: naming each class and, if it has a cost, reviewing."""
        assert self.matrix is not None
        totals = table.by_class(table.weight.total)
        costs = self.matrix * totals[:, np.newaxis]
        for cell, name in self.varying.items():
            costs[CELLS[cell]] = table.amounts[name].total.sum()
        costs = costs if self.review is None else with_review_column(costs, self.review * totals)
        return np.asarray(np.asarray(self.class_scales(*totals)) @ costs)

    def along(self, sweep: ThresholdSweep, key: str) -> Array:
        """A metric at each threshold, NaN where it is undefined. Of repeats, it is the mean."""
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
        """A proportion that tells the reviewed negatives and positives from those that the model decides."""
        scales = self.class_scales(counts.fp + counts.tn, counts.tp + counts.fn)
        apart = counts._replace(tp=counts.tp - positives, tn=counts.tn - negatives)._asdict()
        apart |= {"rn": negatives, "rp": positives}
        inside, outside = (
            sum(apart[cell] * scales[(CELLS | REVIEWED_CELLS)[cell][0]] for cell in side.split()) for side in cells
        )
        # Where everything is reviewed, subtracting weights leaves only their rounding errors.
        return np.where(inside + outside > 1e-13, inside / (inside + outside), np.nan)


def with_review_column(by_decision: Array, extra: float | Array = 0) -> Array:
    """Extends a matrix by [class, decision] to reviewed cases, which count as decided rightly."""
    return np.column_stack([by_decision, by_decision.diagonal() + extra])


# No costs, and the data's own prevalence.
AS_OBSERVED = CostMatrix()
