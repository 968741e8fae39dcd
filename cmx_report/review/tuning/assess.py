"""How one rule does on the tuning rows: whether it meets the requirements, and what it is ranked by."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cmx_report.config.checks import Check
from cmx_report.metrics import Counts
from cmx_report.result import Requirement, RuleOrigin
from cmx_report.review.context import Priority, ReviewContext
from cmx_report.review.tuning.requirements import judge_requirement
from cmx_report.review.tuning.result import Choice, TuningResult, sort_keys
from cmx_report.rules import DecisionRule
from cmx_report.stats.arrays import Array
from cmx_report.stats.intervals.combined import each_repeat
from cmx_report.stats.summaries.contingency import ContingencyTable
from cmx_report.stats.summaries.sorted_scores import ThresholdSweep


def at_rule(context: ReviewContext, priority: Priority, rule: DecisionRule, check: Check, alpha: float) -> Requirement:
    statistic = context.tuning.at_rules(rule).statistic(context.key(check), priority.costs)
    return judge_requirement(
        context, check, each_repeat(statistic), alpha if priority.config.evidence == "bound" else None
    )


def assess_rule(
    context: ReviewContext,
    priority: Priority,
    rule: DecisionRule,
    origin: RuleOrigin,
    levels: Mapping[Check, float],
) -> TuningResult:
    """`levels` has the level at which each requirement's bound is taken."""
    requirements = tuple(at_rule(context, priority, rule, check, levels[check]) for check in priority.config.require)
    choice = Choice(rule.model, origin, "chosen", rule, requirements=requirements)
    unused = replace(choice, rule=rule if origin == "fixed" else None)
    if not all(requirement.met for requirement in requirements):
        lacks_only_data = all(requirement.met_by_value for requirement in requirements)
        return TuningResult(replace(unused, cause="requirements_unmet", lacks_only_data=lacks_only_data))
    objective = context.tuning.at_rules(rule).statistic(priority.rule_objective, priority.costs)
    if math.isnan(objective.value):
        return TuningResult(replace(unused, cause="objective_undefined", undefined_reason=objective.reason))
    choice = replace(choice, value=objective.value)
    if not context.task.has_threshold:
        return TuningResult(choice, [priority.sign * objective.value])
    sweep = _as_sweep(context.tuning.table(rule))
    return TuningResult(choice, [float(key[0]) for key in sort_keys(context, priority, sweep)], sweep, sweep)


def _as_sweep(table: ContingencyTable) -> ThresholdSweep:
    def cells(totals: Array) -> Counts:
        return Counts(*(np.array([cell]) for cell in table.counts(totals)))

    amounts, reviewed = {name: cells(sums.total) for name, sums in table.amounts.items()}, table.reviewed()
    repeats = tuple(map(_as_sweep, table.repeats))
    return ThresholdSweep(np.zeros(1), cells(table.weight.total), amounts, repeats, (reviewed[:1], reviewed[1:]))


def assess_fixed_rule(context: ReviewContext, priority: Priority, rule: DecisionRule, alpha: float) -> TuningResult:
    """Nothing was searched, so each requirement's bound is taken at `alpha` with no correction."""
    return assess_rule(context, priority, rule, "fixed", dict.fromkeys(priority.config.require, alpha))
