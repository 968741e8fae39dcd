"""From judged gates to one verdict: doubts hold gates back, exceptions let them through, and the worst decides."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

from cmx_report.config.schema import GateConfig
from cmx_report.facts.doubts import Doubt, Explored
from cmx_report.facts.findings import ExceptionExpired, ExceptionExpiring, ExceptionUnneeded, Finding, RequirementBroken
from cmx_report.facts.gates import GateOutcome, Judgement
from cmx_report.result import ExceptionStatus, Gate, GateException, MoreCases, Recommendation, Status, VerdictCause
from cmx_report.review.context import ReviewContext
from cmx_report.review.more_cases import more_for_gates, more_for_requirements

_NOTICE_OF_EXPIRY = timedelta(days=30)


class Verdict(NamedTuple):
    """`status` is None where nothing was judged. `gates` and `finding` are what decided it."""

    status: Status | None
    cause: VerdictCause
    gates: Sequence[GateOutcome] = ()
    finding: Finding | None = None
    more_cases: MoreCases | None = None


def apply_doubts(
    found: list[Finding], gates: list[GateOutcome], accepted: Collection[str]
) -> tuple[list[Finding], list[GateOutcome]]:
    """Gives each doubt its status, and each gate and exception's check the doubts that touch it."""
    standing = [one for gate in gates for one in (gate, gate.is_unmet and gate.milder) if one and not one.has_failed]

    def with_status(finding: Finding) -> Finding:
        if not isinstance(finding, Doubt) or not any(map(finding.touches, standing)):
            return finding
        if finding.code in accepted:
            return replace(finding, status="accepted")
        return replace(finding, status="open", severity="serious")

    found = list(map(with_status, found))
    doubts = [finding for finding in found if isinstance(finding, Doubt)]

    def doubted(gate: GateOutcome) -> GateOutcome:
        own = tuple(doubt for doubt in doubts if doubt.touches(gate))
        return replace(gate, doubts=own, milder=gate.milder and doubted(gate.milder))

    # A doubt about one slice is news only for the gate that it touches.
    listed = [one for one in found if not (isinstance(one, Doubt) and one.slice and not one.status)]
    return listed, list(map(doubted, gates))


def apply_exceptions(
    gates: list[GateConfig], outcomes: list[GateOutcome], today: date, record: Callable[[GateOutcome], Gate]
) -> tuple[list[GateOutcome], list[GateException], list[Finding]]:
    """Marks the gates that are let through. Also gives each exception's record, and the findings about stale ones."""
    exceptions, stale = [], list[Finding]()
    for gate in gates:
        if gate.exception is None:
            continue
        own = [outcome for outcome in outcomes if outcome.gate is gate]
        unmet = [outcome for outcome in own if outcome.is_unmet]
        exception = GateException(
            gate=gate.check.text,
            in_each=list(gate.slice_columns),
            check=gate.exception.check.text,
            approved_by=gate.exception.approved_by,
            reason=gate.exception.reason,
            expires=gate.exception.expires,
            judged_on=today,
            status="expired" if today > gate.exception.expires else _exception_status(unmet),
            checks=[record(outcome.milder) for outcome in unmet if outcome.milder],
        )
        if exception.status == "applied":
            outcomes = [replace(one, is_excepted=one.is_unmet) if one.gate is gate else one for one in outcomes]
        elif exception.status == "not_met" and all(map(_may_be_excepted, unmet)):
            outcomes = [_held_open(one) if one.gate is gate and one.has_failed else one for one in outcomes]
        exceptions.append(exception)
        stale += _staleness(gate, exception, own)
    return outcomes, exceptions, stale


def _may_be_excepted(outcome: GateOutcome) -> bool:
    return outcome.milder is not None and (outcome.milder.status == "pass" or outcome.milder.awaits_plan)


def _held_open(outcome: GateOutcome) -> GateOutcome:
    """An early look does not fail a gate that its exception may yet let through."""

    def opened(found: Judgement) -> Judgement:
        return (
            Judgement("inconclusive", "plan_for_exception", found.value, found.limit)
            if found.status == "fail"
            else found
        )

    return replace(
        outcome, observed=opened(outcome.observed), reweighted=outcome.reweighted and opened(outcome.reweighted)
    )


def _exception_status(unmet: list[GateOutcome]) -> ExceptionStatus:
    """An exception needs its check to pass wherever the gate does not."""
    if not unmet:
        return "not_needed"
    return "applied" if all(one.milder and one.milder.status == "pass" for one in unmet) else "not_met"


def _staleness(gate: GateConfig, exception: GateException, outcomes: list[GateOutcome]) -> Iterator[Finding]:
    if exception.status == "expired":
        is_needed = any(outcome.is_unmet for outcome in outcomes)
        yield ExceptionExpired(gate, exception, is_needed, severity="serious" if is_needed else "note")
    elif exception.status == "applied" and exception.expires - exception.judged_on <= _NOTICE_OF_EXPIRY:
        yield ExceptionExpiring(gate, exception, severity="warning")
    elif exception.status == "not_needed" and any(outcome.status == "pass" for outcome in outcomes):
        yield ExceptionUnneeded(gate, severity="note")


def verdict(context: ReviewContext, choice: Recommendation, gates: list[GateOutcome], found: list[Finding]) -> Verdict:
    """`choice` is the candidate's. Any failure outranks anything that is open."""
    binding = [gate for gate in gates if not gate.gate.advisory]
    is_unmet = bool(context.primary.config.require) and choice.status != "ok"
    if is_unmet and not choice.lacks_only_data:
        return Verdict("fail", "requirements_unmet")
    if failed := [gate for gate in binding if gate.status == "fail" and not gate.is_excepted]:
        return Verdict("fail", "gates_failed", failed)
    if broken := next((one for one in found if isinstance(one, RequirementBroken) and one.fails_review), None):
        return Verdict("fail", "requirement_broken", finding=broken)
    if is_unmet and (explored := next((one for one in found if isinstance(one, Explored)), None)):
        # More of the same rows could not earn a pass.
        return Verdict("inconclusive", "requirements_unproven", finding=explored)
    if is_unmet:
        return Verdict("inconclusive", "requirements_unproven", more_cases=more_for_requirements(context, choice))
    if open_gates := [gate for gate in binding if gate.status == "inconclusive" and not gate.is_excepted]:
        doubt = next((doubt for gate in open_gates for doubt in gate.open_doubts), None)
        return Verdict("inconclusive", "gates_open", open_gates, doubt, more_for_gates(context, open_gates, binding))
    passed = [gate for gate in binding if gate.status == "pass" or gate.is_excepted]
    judged = set(map(_family, passed))
    too_small = [gate for gate in binding if gate.observed.cause == "below_min_cases" and _family(gate) not in judged]
    if too_small:
        return Verdict("inconclusive", "slices_too_small", too_small)
    if passed:
        return Verdict("pass", "gates_passed", passed)
    return Verdict(None, "all_skipped" if binding else "all_advisory" if gates else "no_gates")


def _family(outcome: GateOutcome) -> tuple[str, ...]:
    """What the slices of one gate on one dataset have in common."""
    return outcome.gate.check.text, outcome.dataset, *outcome.gate.slice_columns
