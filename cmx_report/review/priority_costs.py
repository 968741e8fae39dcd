"""A priority's costs, as a matrix."""

from dataclasses import replace

import numpy as np

from cmx_report.config.labels import Names
from cmx_report.config.schema import CaseCost, CostsConfig, PriorityConfig
from cmx_report.data.roles import Amount
from cmx_report.metrics import CELLS
from cmx_report.stats.costs import CostMatrix
from cmx_report.support.methods import METHODS
from cmx_report.tasks import ONE_LABEL, Task


def cost_matrix(task: Task, priority: PriorityConfig, methods: int = METHODS) -> CostMatrix:
    if priority.has_costs and task.labels:
        of_labels = (priority.costs and priority.costs.of_label(label) for label in task.labels)
        return CostMatrix(labels=tuple(_costs_of(ONE_LABEL, costs) for costs in of_labels))
    stated = _costs_of(task, priority.costs) if priority.has_costs else CostMatrix()
    return replace(stated, prevalence=priority.prevalence, allows_absent_class=methods < 4)


def _costs_of(task: Task, costs: CostsConfig | None) -> CostMatrix:
    matrix, names = 1 - np.eye(len(task.classes)), Names(task.classes)
    varying, ceilings = dict[str, str](), dict[str, float]()
    for cell, cost in costs.by_outcome.items() if costs else ():
        matrix[CELLS[cell]] = 0 if isinstance(cost, CaseCost) else cost
        if isinstance(cost, CaseCost):
            varying[cell] = Amount(cost, CELLS[cell][0]).name
            ceilings |= {} if cost.ceiling is None else {cell: cost.ceiling}
    for actual, row in (costs.matrix or {}).items() if costs else ():
        for predicted, cost in row.items():
            matrix[names.find(actual), names.find(predicted)] = cost
    return CostMatrix(matrix, varying, ceilings=ceilings, review=costs.review if costs else None)
