"""How many more cases an inconclusive review should gather, and the plan that keeps the next look valid."""

from collections.abc import Iterable, Sequence

from cmx_report.facts.gates import GateOutcome
from cmx_report.result import MoreCases, Recommendation
from cmx_report.review.context import ReviewContext
from cmx_report.stats.power import boundary, needed_z, round_up


def more_for_requirements(context: ReviewContext, choice: Recommendation) -> MoreCases | None:
    """The mix of the classes is taken to stay."""
    tuning = context.data.tuning
    if context.progress(tuning):
        return _rest_of_plan(context, [tuning])
    unmet = [one for one in choice.requirements if not one.met]
    growths = [
        one.cases_needed / one.cases * _price_of_looks(1 - one.confidence)
        for one in unmet
        if one.cases_needed and one.cases and one.confidence
    ]
    if not growths or len(growths) < len(unmet):
        return None
    size = context.tuning.labelled_cases or context.tuning.cases
    total = max(1, round_up(_to_collect(context, tuning, size * (max(growths) - 1))))
    return _with_plan(context, MoreCases(total=total), [tuning])


def more_for_gates(
    context: ReviewContext, gates: list[GateOutcome], every: Sequence[GateOutcome] = ()
) -> MoreCases | None:
    """None unless more cases could settle all these open gates. Those of `every` that pass have to keep passing."""
    datasets = [gate.dataset for gate in gates]
    if any(gate.open_doubts for gate in gates):
        return None
    if all(gate.awaits_plan for gate in gates):
        return _rest_of_plan(context, datasets)
    gates = [*gates, *(gate for gate in every if gate.deciding.cases_to_hold and gate.dataset in datasets)]
    needs = [gate.deciding.cases_needed or gate.deciding.cases_to_hold for gate in gates]
    if (found := _to_reach(context, gates, needs)) is None:
        return None
    ranges = [gate.deciding.cases_needed_range or (need, need) for gate, need in zip(gates, needs, strict=True)]
    low, high = (_to_reach(context, gates, ends) for ends in zip(*ranges, strict=True))
    if low and any(gate.deciding.cases_needed_range for gate in gates):
        found = found.with_fields(total_range=(low.total, high and high.total))
    return _with_plan(context, found, datasets)


def _price_of_looks(alpha: float) -> float:
    """The factor by which a plan needs more cases than a single look. A requirement's own number is for the latter."""
    return (needed_z(boundary(alpha, 1)) / needed_z(alpha)) ** 2


def _to_reach(context: ReviewContext, gates: list[GateOutcome], needs: Iterable[int | None]) -> MoreCases | None:
    """A gate that is open in a slice needs cases of that slice alone, unless it compares two groups."""
    overall, by_slice = 0.0, dict[tuple[str, tuple[tuple[str, str], ...]], float]()
    for gate, needed in zip(gates, needs, strict=True):
        if not (needed and gate.cases):
            return None
        more = _to_collect(context, gate.dataset, needed - gate.cases)
        if gate.slice and gate.gate.check.reference != "reference":
            place = gate.dataset, tuple(gate.slice.items())
            by_slice[place] = max(more, by_slice.get(place, 0))
        else:
            rows = context.evaluators[gate.dataset]
            overall = max(overall, more * (rows.labelled_cases if gate.counts_labelled else rows.cases) / gate.cases)
    in_slices = round_up(sum(by_slice.values()))
    slices = [dict(conditions) for _, conditions in by_slice]
    return MoreCases(total=max(1, round_up(overall), in_slices), in_slices=in_slices, slices=slices)


def _to_collect(context: ReviewContext, dataset: str, cases: float) -> float:
    """How many cases have to be collected for so many to land in a dataset, which may be one side of a split."""
    fraction = context.config.tuning_fraction
    if fraction is None or context.data.datasets[dataset].split_from is None:
        return cases
    return cases / (fraction if context.is_split_off(dataset) else 1 - fraction)


def _with_plan(context: ReviewContext, more: MoreCases, datasets: list[str]) -> MoreCases:
    planned = {context.whole_of(name): context.collected(name) + more.total for name in datasets}
    return more.with_fields(planned_cases=planned)


def _rest_of_plan(context: ReviewContext, datasets: list[str]) -> MoreCases | None:
    rests = [own.planned_cases - own.cases for own in map(context.progress, set(datasets)) if own]
    return MoreCases(total=sum(rests)) if min(rests) > 0 else None
