"""Checks of how the candidate and its rule were chosen."""

from collections.abc import Iterator
from itertools import product

from cmx_report import metrics
from cmx_report.config.schema import GateConfig
from cmx_report.facts.doubts import Exploratory, MostlyReviewed, ReversedGate
from cmx_report.facts.findings import AssumedCosts, Finding, RequirementBroken, TightGate
from cmx_report.facts.gates import ExceptionOutcome
from cmx_report.review.findings.inputs import CheckInputs
from cmx_report.review.subsets import subset_of


def broken_requirements(inputs: CheckInputs, exceptions: list[ExceptionOutcome]) -> Iterator[Finding]:
    """A requirement is settled on the tuning rows, and other rows can still contradict it."""
    context, choice = inputs.context, inputs.choice
    if choice.status != "ok":
        return
    others = [name for name in context.judged if name != context.data.tuning or context.folds]
    family = [
        inputs.gate_evaluator.measure(GateConfig.model_construct(check=check), subset_of(context, name))
        for name, check in product(others, context.primary.config.require)
    ]
    excepted = {context.key(one.gate.check) for one in exceptions if one.status != "expired"}
    for outcome in inputs.gate_evaluator.decide(family):
        if outcome.status == "fail":
            fails = context.primary.config.evidence == "bound" and outcome.metric not in excepted
            yield RequirementBroken(outcome, fails, severity="serious", dataset=outcome.dataset, model=choice.model)


def exploratory(inputs: CheckInputs) -> Iterator[Finding]:
    """Said of the rows on page one, and of any others on which a gate is judged."""
    context, choice = inputs.context, inputs.choice
    tuning = context.data.tuning
    if not any(inputs.chosen) or choice.rule is None:
        return
    is_gated = bool(context.config.gates) and tuning in context.judged and not context.folds
    if is_gated or (context.helped_choose(context.measured_on) and choice.status == "ok"):
        judged = tuning if is_gated else None
        yield Exploratory(inputs.chosen, judged, choice.out_of_bag, severity="warning", model=choice.model)


def mostly_reviewed(inputs: CheckInputs) -> Iterator[Finding]:
    context, candidate = inputs.context, inputs.selection.candidate
    checks = [*context.primary.config.require, *(gate.check for gate in context.config.gates if not gate.advisory)]
    if any(check.metric == "review_rate" and not check.is_floor for check in checks):
        return
    for found in inputs.measured.evaluations:
        if found.model == candidate and found.dataset in context.watched and not (found.slice or found.label):
            rate = found.estimate("review_rate", context.primary.name)
            if rate and rate.value and rate.value > 0.5:
                yield MostlyReviewed(rate.value, severity="warning", dataset=found.dataset, model=candidate)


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
