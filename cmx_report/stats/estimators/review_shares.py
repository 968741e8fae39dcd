"""Costs and proportions of rules that can abstain and send a case to review, for any number of classes."""

import numpy as np

from cmx_report import metrics
from cmx_report.metrics import CELLS, REVIEWED_CELLS, Metric
from cmx_report.stats.arrays import Array
from cmx_report.stats.costs import CostMatrix
from cmx_report.stats.intervals.proportions import proportion
from cmx_report.stats.intervals.statistic import Statistic
from cmx_report.stats.summaries.contingency import ContingencyTable


def _sides(metric: Metric, n_classes: int, n_actions: int) -> tuple[Array, Array]:
    """Returns [class, action] masks of a proportion's numerator, and of the rest of its denominator."""
    assert metric.with_review
    # With more classes, these metrics need only tell right from wrong and from reviewed.
    names = np.column_stack([np.where(np.eye(n_classes, dtype=bool), "tp", "fp"), np.full(n_classes, "rp")])
    for name, place in (CELLS | REVIEWED_CELLS).items() if n_classes == 2 else ():
        names[place] = name
    inside, outside = (np.isin(names[:, :n_actions], side.split()) for side in metric.with_review)
    return inside, outside


def review_proportion(table: ContingencyTable, metric: Metric) -> Statistic:
    """Returns the first rule's proportion, with the Clopper-Pearson interval."""
    sides = _sides(metric, table.n_classes, table.n_actions[0])
    inside, outside = (side[table.actual, table.actions[0]] for side in sides)
    step_in, step_out = (float((side * table.unseen_weights).max()) for side in sides)
    return proportion(table, inside, outside, (step_out, step_in), metric.undefined_when)


def ratio_of_cells(table: ContingencyTable, rule: int, metric: Metric, costs: CostMatrix) -> tuple[float, Array]:
    """Returns one rule's fixed cost or proportion as a ratio estimator, and its gradient as [class, action]."""
    shape = (table.n_classes, table.n_actions[rule])
    below: Array
    if metric is metrics.COST:
        above, below = costs.by_action(shape[1]), np.ones(shape)
    else:
        inside, outside = _sides(metric, *shape)
        above, below = 1.0 * inside, 1.0 * (inside | outside)
    totals, cells = table.by_class(table.weight.total), (table.actual, table.actions[rule])
    scales = np.array(costs.class_scales(*totals))
    weights = table.weight.total * scales[table.actual]
    denominator = below[cells] @ weights
    value = above[cells] @ weights / denominator
    effects = above - value * below
    if costs.prevalence is not None:
        # A stated prevalence fixes each class's share, so the influences are centred within each class.
        effects -= (table.by_class(effects[cells] * table.weight.total) / totals)[:, np.newaxis]
    return float(value), effects * scales[:, np.newaxis] / denominator
