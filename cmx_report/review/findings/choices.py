"""Checks of how the candidate and its rule were chosen."""

from collections.abc import Iterator

from cmx_report import metrics
from cmx_report.config.checks import Check
from cmx_report.facts.doubts import Exploratory, Explored, MostlyReviewed, ReversedGate
from cmx_report.facts.findings import AssumedCosts, Finding, TightGate
from cmx_report.review.findings.inputs import CheckInputs


def exploratory(inputs: CheckInputs) -> Iterator[Finding]:
    """Said of the rows on page one, and of any others on which a gate is judged."""
    context, choice = inputs.context, inputs.choice
    tuning = context.data.tuning
    if context.config.explored:
        yield from (Explored(severity="serious", dataset=name) for name in context.watched)
    if choice.model in context.config.explored or not any(inputs.chosen) or inputs.selection.rule(choice.model) is None:
        return
    is_gated = bool(context.config.gates) and tuning in context.judged and not context.folds
    if is_gated or (context.helped_choose(context.measured_on) and choice.status == "ok"):
        judged = tuning if is_gated else None
        yield Exploratory(inputs.chosen, judged, choice.out_of_bag, severity="warning", model=choice.model)


def mostly_reviewed(inputs: CheckInputs) -> Iterator[Finding]:
    """A cap counts if it is a gate that is judged, or a requirement that holds on the whole dataset."""
    context, candidate = inputs.context, inputs.selection.candidate
    rates = [
        (found, rate.value)
        for found in inputs.measured.evaluations
        if found.model == candidate and found.dataset in context.watched and not found.label
        if (rate := found.estimate("review_rate", context.primary.name)) and rate.value is not None
    ]
    judged = [gate for gate in inputs.measured.gates if not gate.gate.advisory and gate.status != "skipped"]
    settled = {gate.dataset for gate in judged if _is_cap(gate.gate.check)}
    for found, value in rates:
        caps = filter(_is_cap, () if found.slice else context.primary.config.require)
        if any(cap.met_by(value, cap.offset) for cap in caps):
            settled.add(found.dataset)
        if value > 0.5 and found.dataset not in settled:
            yield MostlyReviewed(value, severity="warning", dataset=found.dataset, model=candidate, slice=found.slice)
            # A dataset comes before its slices, and speaks for them.
            if not found.slice:
                settled.add(found.dataset)


def _is_cap(check: Check) -> bool:
    return check.metric == "review_rate" and not check.is_floor


def assumed_costs(inputs: CheckInputs) -> Iterator[Finding]:
    if inputs.context.primary.config.assumes_equal_costs:
        yield AssumedCosts(severity="note")


def tight_gate(inputs: CheckInputs) -> Iterator[Finding]:
    required = {(requirement.metric, requirement.limit) for requirement in inputs.choice.requirements}
    for outcome in inputs.measured.gates:
        if outcome.status == "inconclusive" and (outcome.metric, outcome.observed.limit) in required:
            yield TightGate(outcome.gate.check, severity="note")
            return


def reversed_gates(inputs: CheckInputs) -> Iterator[Finding]:
    """A limit on the better side makes sense beside one on the worse side, or as a limit on a gap between groups."""
    context = inputs.context
    gates = [
        gate for gate in context.config.gates if metrics.ALL[gate.check.metric].better and gate.check.metric != "cases"
    ]
    usual = [gate for gate in gates if gate.check.is_floor == (metrics.ALL[gate.check.metric].better == "higher")]
    lone = (
        gate.check
        for gate in gates
        if gate.check.reference != "reference"
        and not any(
            context.key(other.check) == context.key(gate.check) and other.advisory <= gate.advisory for other in usual
        )
    )
    yield from (ReversedGate(check, severity="warning") for check in dict.fromkeys(lone))
