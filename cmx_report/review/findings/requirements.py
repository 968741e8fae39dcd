"""Checks that the first priority's requirements hold beyond the rows that settled them."""

from collections.abc import Iterator
from itertools import product

from cmx_report.config.checks import Check
from cmx_report.config.schema import GateConfig
from cmx_report.facts.findings import Finding, RequirementBroken
from cmx_report.facts.gates import GateOutcome
from cmx_report.review.as_read import RowsAsRead
from cmx_report.review.findings.inputs import CheckInputs
from cmx_report.review.subsets import subset_of


def broken_requirements(inputs: CheckInputs, gates: list[GateOutcome]) -> Iterator[Finding]:
    """A requirement is settled on the tuning rows, and other rows can still contradict it."""
    context, choice = inputs.context, inputs.choice
    others = [name for name in context.judged if name != context.data.tuning or context.folds]
    excepted = {gate.metric for gate in gates if gate.is_excepted}
    for outcome in _as_gates(inputs, others):
        if outcome.status == "fail":
            fails = context.primary.config.evidence == "bound" and outcome.metric not in excepted
            yield RequirementBroken(outcome, fails, severity="serious", dataset=outcome.dataset, model=choice.model)


def requirement_on_rows_as_read(inputs: CheckInputs, as_read: RowsAsRead, dataset: str) -> Check | None:
    """A requirement that the dropped rows would break or, for a rule that was set beforehand, leave unproven."""
    context = inputs.context
    is_split = context.data.datasets[dataset].split_from is not None
    for outcome in _as_gates(inputs, [dataset, context.data.tuning] if is_split else [dataset]):
        has_to_pass = outcome.dataset == context.data.tuning and inputs.choice.origin == "fixed"
        if (again := as_read.objection(outcome)) and (again.status == "fail" or has_to_pass):
            return outcome.gate.check
    return None


def _as_gates(inputs: CheckInputs, datasets: list[str]) -> list[GateOutcome]:
    context, gates = inputs.context, inputs.gate_evaluator
    required = context.primary.config.require if inputs.choice.status == "ok" else []
    return gates.decide(
        [
            gates.measure(GateConfig.model_construct(check=check), subset_of(context, name))
            for name, check in product(datasets, required)
        ]
    )
