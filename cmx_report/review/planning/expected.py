"""Takes what to expect of each gate from figures that the user states, with no data."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
from scipy import optimize

from cmx_report import metrics
from cmx_report.config import Config
from cmx_report.config.expectations import OF_ALL_CASES, Expectations
from cmx_report.config.schema import GateConfig, PriorityConfig
from cmx_report.facts.doubts import Chosen
from cmx_report.facts.plan import Plan
from cmx_report.metrics import CELLS
from cmx_report.review.judgement import GateTest
from cmx_report.review.planning.sizes import Prospect, is_flattered, plan_of, steady_test
from cmx_report.review.priority_costs import cost_matrix
from cmx_report.stats.arrays import Array
from cmx_report.stats.costs import CostMatrix
from cmx_report.stats.estimators.decision_metrics import DecisionMetrics
from cmx_report.stats.estimators.ranking import expected_auroc
from cmx_report.stats.intervals.proportions import of_independent_cases
from cmx_report.stats.intervals.statistic import Statistic
from cmx_report.stats.summaries.contingency import ContingencyTable, Sums
from cmx_report.support import limits, text
from cmx_report.support.errors import Error, quoted
from cmx_report.tasks import ONE_LABEL

# The expected figures are turned into a sample of this size, which the plan then scales.
_CASES = 1_000_000


def plan_from_expectations(config: Config, gates: list[GateConfig], expected: Expectations) -> Plan:
    has_design = any(config.column(name, "cluster") or config.column(name, "weight") for name in config.datasets)
    if has_design and expected.design_effect is None:
        raise Error(
            "clusters and weights make each case worth less, so add --expect design_effect=N. For clusters of m cases "
            "whose errors have the correlation r, it is 1 + (m − 1) r."
        )
    priority = next(iter(config.priorities.values()), PriorityConfig())
    # A matrix of costs names its classes, and with no data their order is not known.
    has_cells = config.task.has_threshold and not (priority.costs and priority.costs.matrix)
    costs = cost_matrix(ONE_LABEL, priority) if has_cells else CostMatrix(prevalence=priority.prevalence)
    by_gate = [list(_prospects(config, gate, expected, costs)) for gate in gates]
    return plan_of(config, by_gate, None, not (config.tune_on or config.fold) and is_flattered(gates, _chosen(config)))


def _chosen(config: Config) -> Chosen:
    """What the data will have to choose."""
    names = [config.candidate] if config.candidate else [name for name in config.models if name != config.incumbent]
    models = {name: config.models[name] for name in names or config.models}
    is_tuned = config.task.has_threshold and any(
        config.has_scores(name) and model.threshold is None and len(config.thresholds_of(name)) != 1
        for name, model in models.items()
    )
    return Chosen(is_tuned, len(models) > 1 or any(model.is_sweep for model in models.values()))


def _prospects(config: Config, gate: GateConfig, expected: Expectations, costs: CostMatrix) -> Iterator[Prospect]:
    check = gate.check
    key = metrics.class_key(check.metric, check.of_class) if check.of_class else check.metric
    needs_no_label = config.has_pending_labels and not metrics.ALL[check.metric].needs_labels
    if needs_no_label or check.metric in ("labelled", "psi"):
        yield Prospect(gate, key, "not_of_size")
        return
    found = Prospect(gate, key, True)
    if check.metric != "cases" or check.reference:
        is_paired = check.reference in ("baseline", "reference")
        if is_paired or (statistic := _statistic(config, gate, expected, costs)) is None:
            yield Prospect(gate, key, "needs_pilot")
            return
        test = steady_test(statistic, check) if check.reference else GateTest(statistic, check.offset)
        found = Prospect(gate, key, test, statistic.value)
    rows = math.inf if config.has_pending_labels else 0
    # Equal slices share one prospect, whose power is then solved once.
    for part, alike in Counter(_slice_shares(gate, expected)).items():
        share = part * (1 - (config.tuning_fraction or 0))
        yield from [replace(found, size=_CASES * (expected.design_effect or 1) / share, share=share, rows=rows)] * alike


def _slice_shares(gate: GateConfig, expected: Expectations) -> Iterator[float]:
    """Crossed columns are taken to be independent."""
    if lacking := next((column for column in gate.slice_columns if column not in expected.slices), None):
        raise Error(
            f"{quoted(gate.check.text)} is judged in each {quoted(lacking)}, so add --expect 'slices[{lacking}]=4' "
            "with the number of equal slices, or with their shares, as in 0.5,0.3,0.2."
        )
    by_column = [expected.slices[column] for column in gate.slice_columns]
    if math.prod(map(len, by_column)) > limits.CROSSED_SLICES:
        raise Error(f"{quoted(gate.check.text)} would have over {limits.CROSSED_SLICES:,} slices.")
    return map(math.prod, product(*by_column))


def _statistic(config: Config, gate: GateConfig, expected: Expectations, costs: CostMatrix) -> Statistic | None:
    """None if no figures that can be stated would give it."""
    name, of_class = gate.check.metric, gate.check.of_class
    metric, figures = metrics.ALL[name], expected.of_class(of_class)
    is_of_matrix = metric.cells or (metric.formula and (of_class or config.task.has_threshold))
    has_fixed_costs = costs.matrix is not None and not (costs.varying or config.has_review)
    if name in OF_ALL_CASES:
        _require(gate, [] if name in figures else [name])
        counts = _CASES * figures[name], _CASES * (1 - figures[name])
        return of_independent_cases(counts, counts, (1, 1), is_plain=True)
    if name == "auroc":
        _require(gate, [one for one in ("auroc", "prevalence") if one not in figures])
        if not 0 < figures["prevalence"] < 1:
            raise Error("--expect: AUROC needs a prevalence between 0 and 1.")
        return expected_auroc(figures["auroc"], _CASES * figures["prevalence"], _CASES * (1 - figures["prevalence"]))
    if name == "automatic_accuracy" or not (is_of_matrix or (name == "cost" and has_fixed_costs)):
        return None
    shares = {one: value for one, value in figures.items() if one not in ("auroc", *OF_ALL_CASES)}
    wanted = _sides(name) if metric.cells and not costs.restates(name) else np.eye(4)
    _require(gate, _lacking(shares, wanted, [name] if metric.cells else []))
    cells, (actual, action) = _CASES * _cells(shares), np.transpose(list(CELLS.values()))
    table = ContingencyTable(2, (2,), actual, action[np.newaxis], cells, Sums(cells, cells, cells))
    statistic = DecisionMetrics(table, ONE_LABEL).statistic("accuracy" if name == "exact_match" else name, costs)
    if math.isnan(statistic.value):
        raise Error(f"--expect: with these figures, {name} is undefined, since {statistic.reason}.")
    return statistic


def _require(gate: GateConfig, lacking: list[str]) -> None:
    if lacking:
        keys = (metrics.class_key(name, gate.check.of_class) if gate.check.of_class else name for name in lacking)
        raise Error(f"to plan for {quoted(gate.check.text)}, add {text.listed(f'--expect {key}=...' for key in keys)}")


def _sides(name: str) -> Array:
    """Marks the cells of a share's numerator and those of the rest of its denominator, as [side, cell]."""
    return np.array([[cell in side.split() for cell in CELLS] for side in metrics.ALL[name].cells or ()], float)


def _equations(shares: dict[str, float]) -> Array:
    """Each stated share is linear in the cells, as [equation, cell]. The first sums to 1, and the others to 0."""
    return np.array([np.ones(4), *(np.array([1 - value, -value]) @ _sides(name) for name, value in shares.items())])


def _lacking(shares: dict[str, float], wanted: Array, own: list[str]) -> list[str]:
    """The shares to add, so that the sums of cells in `wanted` follow. `own` is tried first."""
    known, added = dict(shares), list[str]()
    for index, name in enumerate(dict.fromkeys([*own, "prevalence", "recall", "fpr"])):
        before = _equations(known)
        if (rank := np.linalg.matrix_rank(before)) == np.linalg.matrix_rank(np.r_[before, wanted]):
            break
        # Any value that says nothing special will do.
        trial = known | {name: 1 / (math.pi + index)}
        if name not in known and np.linalg.matrix_rank(_equations(trial)) > rank:
            known, added = trial, [*added, name]
    return added


def _cells(shares: dict[str, float]) -> Array:
    """A confusion matrix that has these shares, as [cell]."""
    equations = _equations(shares)
    cells, misfit = optimize.nnls(equations, np.eye(len(equations))[0])
    if misfit > 1e-9 or not all(_sides(name).sum(axis=0) @ cells > 1e-12 for name in shares):
        raise Error(
            f"--expect: no confusion matrix has these values of {text.listed(shares, 12)}. "
            "Three figures settle it, so correct them or leave one out."
        )
    return np.asarray(cells)
