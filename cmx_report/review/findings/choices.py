"""Checks of how the candidate and its rule were chosen."""

from collections.abc import Iterator
from itertools import product

from cmx_report import metrics
from cmx_report.config.schema import GateConfig
from cmx_report.facts.findings import AssumedCosts, Exploratory, Finding, RequirementBroken, ReversedGate, TightGate
from cmx_report.review.findings.inputs import CheckInputs
from cmx_report.review.subsets import subset_of


def broken_requirements(inputs: CheckInputs) -> Iterator[Finding]:
    """A requirement is settled on the tuning rows, and other rows can still contradict it."""
    context, choice = inputs.context, inputs.choice
    if choice.status != "ok":
        return
    others = [name for name in context.judged if name != context.data.tuning or context.folds]
    family = [
        inputs.gate_evaluator.measure(GateConfig.model_construct(check=check), subset_of(context, name))
        for name, check in product(others, context.primary.config.require)
    ]
    for outcome in inputs.gate_evaluator.decide(family):
        if outcome.status == "fail":
            yield RequirementBroken(outcome, severity="serious", dataset=outcome.dataset, model=choice.model)


def exploratory(inputs: CheckInputs) -> Iterator[Finding]:
    context, choice = inputs.context, inputs.choice
    is_tuned = choice.origin != "fixed"
    if (
        context.helped_choose(context.measured_on)
        and (is_tuned or inputs.selection.was_picked)
        and choice.status == "ok"
    ):
        yield Exploratory(is_tuned, choice.out_of_bag, severity="warning", model=choice.model)


def assumed_costs(inputs: CheckInputs) -> Iterator[Finding]:
    if inputs.context.primary.config.assumes_equal_costs:
        yield AssumedCosts(severity="note")


def tight_gate(inputs: CheckInputs) -> Iterator[Finding]:
    required = {(requirement.metric, requirement.check.offset) for requirement in inputs.choice.requirements}
    for outcome in inputs.measured.gates:
        if outcome.status == "inconclusive" and (outcome.metric, outcome.observed.limit) in required:
            yield TightGate(outcome.gate.check, severity="note")
            return


def reversed_gates(inputs: CheckInputs) -> Iterator[Finding]:
    """A limit on the better side makes sense beside one on the worse side, or as a limit on a gap between groups."""
    checks = [gate.check for gate in inputs.context.config.gates if metrics.ALL[gate.check.metric].better]
    usual = [check for check in checks if check.is_floor == (metrics.ALL[check.metric].better == "higher")]
    for check in dict.fromkeys(checks):
        if check.reference != "reference" and all(check.metric != other.metric for other in usual):
            yield ReversedGate(check, severity="warning")
