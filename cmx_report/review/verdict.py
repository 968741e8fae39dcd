"""One verdict, from the requirements and the gates."""

from dataclasses import replace

from cmx_report.facts.choices import Choice
from cmx_report.facts.findings import Finding, RequirementBroken
from cmx_report.facts.gates import GateOutcome
from cmx_report.facts.verdict import Verdict
from cmx_report.review.context import ReviewContext
from cmx_report.stats.intervals.statistic import round_up


def verdict(context: ReviewContext, choice: Choice, gates: list[GateOutcome], found: list[Finding]) -> Verdict:
    """`choice` is the candidate's. Any failure outranks anything that is open."""
    binding = [gate for gate in gates if not gate.gate.advisory]
    is_unmet = bool(context.primary.config.require) and choice.status != "ok"
    if is_unmet and not choice.lacks_only_data:
        return Verdict("fail", "requirements_unmet")
    if failed := tuple(gate for gate in binding if gate.status == "fail" and not gate.is_excepted):
        return Verdict("fail", "gates_failed", failed)
    if broken := tuple(one.outcome for one in found if isinstance(one, RequirementBroken) and one.fails_review):
        return Verdict("fail", "requirement_broken", broken)
    if is_unmet:
        return Verdict("inconclusive", "requirements_unproven", more_cases=_more_for_requirements(context, choice))
    if open_gates := tuple(gate for gate in binding if gate.status == "inconclusive" and not gate.is_excepted):
        return _with_more_cases(context, Verdict("inconclusive", "gates_open", open_gates))
    passed = tuple(gate for gate in binding if gate.status == "pass" or gate.is_excepted)
    judged = set(map(_family, passed))
    if too_small := tuple(
        gate for gate in binding if gate.observed.cause == "below_min_cases" and _family(gate) not in judged
    ):
        return Verdict("inconclusive", "slices_too_small", too_small)
    if passed:
        return Verdict("pass", "gates_passed", passed)
    return Verdict(None, "all_skipped" if binding else "all_advisory" if gates else "no_gates")


def _family(outcome: GateOutcome) -> tuple[str, ...]:
    """What the slices of one gate on one dataset have in common."""
    return outcome.gate.check.text, outcome.dataset, *outcome.gate.slice_columns


def _to_collect(context: ReviewContext, dataset: str, cases: float) -> float:
    """How many cases have to be collected for so many to land in a dataset, which may be one side of a split."""
    fraction = context.config.tuning_fraction
    if fraction is None or context.data.datasets[dataset].split_from is None:
        return cases
    return cases / (fraction if context.is_split_off(dataset) else 1 - fraction)


def _more_for_requirements(context: ReviewContext, choice: Choice) -> int | None:
    """The mix of the classes is taken to stay."""
    unmet = [one for one in choice.requirements if not one.met]
    growths = [one.cases_needed / one.cases for one in unmet if one.cases_needed and one.cases]
    if not growths or len(growths) < len(unmet):
        return None
    size = context.tuning.labelled_cases or context.tuning.cases
    return max(1, round_up(_to_collect(context, context.data.tuning, size * (max(growths) - 1))))


def _with_more_cases(context: ReviewContext, open_verdict: Verdict) -> Verdict:
    """A gate that is open in a slice needs cases of that slice alone, unless it compares two groups."""
    overall, by_slice = 0.0, dict[tuple[str, tuple[tuple[str, str], ...]], float]()
    for gate in open_verdict.gates:
        if gate.open_doubts or not (gate.deciding.cases_needed and gate.cases):
            return open_verdict
        more = _to_collect(context, gate.dataset, gate.deciding.cases_needed - gate.cases)
        if gate.slice and gate.gate.check.reference != "reference":
            place = gate.dataset, tuple(gate.slice.items())
            by_slice[place] = max(more, by_slice.get(place, 0))
        else:
            rows = context.evaluators[gate.dataset]
            overall = max(overall, more * (rows.labelled_cases if gate.counts_labelled else rows.cases) / gate.cases)
    in_slices = round_up(sum(by_slice.values()))
    return replace(
        open_verdict,
        more_cases=max(1, round_up(overall), in_slices),
        more_in_slices=in_slices,
        open_slices=tuple(dict(conditions) for _, conditions in by_slice),
    )
