"""The gates as page one, the terminal and the summary list them."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import get_args

from cmx_report.config.checks import parse_check
from cmx_report.facts.gates import UNMET, WORST_FIRST
from cmx_report.report.charts.intervals import GATE_ROW, GateBars
from cmx_report.report.gate_charts import gate_bar
from cmx_report.report.view import ResultView, urgency
from cmx_report.report.wording.exceptions import exception_in_full, exception_in_words
from cmx_report.report.wording.gates import outlook, would_settle
from cmx_report.report.wording.metrics import counts_reviews_as_right, in_counts_or_share, share_of
from cmx_report.report.wording.terms import REFRESH_DATA, named, sentences
from cmx_report.result import Gate, GateCause, GateException, GateStatus, UnsettledByPlan
from cmx_report.support import text


@dataclass(frozen=True)
class GateLine:
    """One gate in words. A gate over several slices, or many datasets, is described by the worst of them."""

    check: str
    metric: str
    status: GateStatus
    cause: GateCause | None
    scope: str
    reason: str
    # What page one says beside the chart.
    brief: str
    chart: GateBars | None
    worst: Gate
    blocks: bool
    exception: GateException | None

    @property
    def exception_note(self) -> str:
        return exception_in_words(self.exception) if self.exception else ""

    @property
    def in_full(self) -> str:
        """The reason with any exception, for outputs that have one place for both."""
        return sentences(self.reason, exception_in_full(self.exception))


def gate_lines(view: ResultView) -> list[GateLine]:
    """A line for each gate, and for each of two datasets. Those that decide the verdict come first, then the worst."""
    by_line: dict[tuple[object, ...], list[Gate]] = {}
    is_by_dataset = len({gate.dataset for gate in view.result.gates}) <= 2
    for gate in view.result.gates:
        key = (gate.check, gate.evidence, gate.advisory, is_by_dataset and gate.dataset, *(gate.slice or ()))
        by_line.setdefault(key, []).append(gate)
    groups = list(by_line.values())
    lines = [_line(view, group, [other[0] for other in groups if other is not group]) for group in groups]
    labels = Counter((line.metric, line.scope) for line in lines)
    lines = [
        replace(line, scope=", ".join(filter(None, (line.scope, line.check))))
        if labels[line.metric, line.scope] > 1
        else line
        for line in lines
    ]
    return sorted(lines, key=lambda line: (not line.blocks, not line.exception, WORST_FIRST.index(line.status)))


def _line(view: ResultView, group: list[Gate], others: list[Gate]) -> GateLine:
    """`group` has the gate in each of its slices and datasets, and `others` has one gate of every other line."""
    worst, spans_datasets = min(group, key=urgency), any(gate.dataset != group[0].dataset for gate in group)
    reason = sentences(worst.reason, worst.no_previous == "same_rows" and REFRESH_DATA)
    brief = _brief(view, worst) or reason
    if worst.slice or spans_datasets:
        before = _places_summary(view, group, worst, spans_datasets)
        after = _baseline_in_slice(view, worst) if worst.slice else None
        reason, brief = sentences(before, reason, after), sentences(before, brief, after)
    exception = next((one for one in view.result.exceptions if one.belongs_to(worst)), None)
    # An exception that is in use belongs to the line of the dataset that needs it.
    if exception and exception.checks and worst.status not in UNMET:
        exception = None
    # An accepted doubt leaves no mark on the gates that it touches, and their bounds cannot be vouched for.
    row = gate_bar(worst, shows_bound=not view.result.accepted)
    chart = GateBars(title=worst.reason, size=(170, GATE_ROW), rows=[row]) if row.bar else None
    judgement = worst.check, worst.metric, worst.status, worst.cause
    scope = _scope(view, worst, others, spans_datasets)
    return GateLine(*judgement, scope, reason, brief, chart, worst, worst.blocks, exception)


def _brief(view: ResultView, gate: Gate) -> str | None:
    """What the chart of a routine gate leaves unsaid. Any other gate needs its whole reason."""
    result, check, metric = view.result, parse_check(gate.check), view.words.metric(gate.metric)
    dataset = next(dataset for dataset in result.datasets if dataset.name == gate.dataset)
    explained = {finding.code for finding in result.findings if finding.in_verdict} - {"rows-dropped"}
    if (
        gate.value is None
        or gate.limit is None
        or gate.cause not in ("bound", "value", "too_few_cases", "previous_too_small", *get_args(UnsettledByPlan))
        or not explained.issuperset(gate.doubts or ())
        or result.accepted
        or gate.reweighted
        or (dataset.labelled is not None and gate.cases_needed)
        or (gate.previous and gate.previous.model)
    ):
        return None
    evaluation, priority = result.evaluation(gate.dataset, gate.model, gate.slice), view.primary
    point = evaluation and evaluation.chosen(priority.name)
    share = point and share_of(gate.metric, point)
    # The gate may judge one repeat, or a figure that is restated for another prevalence.
    is_counted = share and share[1] and math.isclose(share[0] / share[1], gate.value) and gate.repeat is None
    clause = in_counts_or_share(gate.metric, point, dataset, view.words) if point and is_counted else None
    said = f"It {clause}" if clause else f"It is {metric.show(gate.value, unit=priority.unit)}"
    if check.metric == "p95":
        said = f"For 95% of {view.words.case.many} it is at most {metric.show(gate.value)}"
    if gate.repeat is not None:
        said += f" {view.words.in_worst_repeat(view.every_model[gate.model].repeats_differ_in, gate.repeat)}"
    if check.reference:
        named_ones = (one.reference for one in result.disparities if one.slice == gate.slice)
        others = {"previous": "in the previous run", "reference": f"in {next(map(named, named_ones), 'the reference')}"}
        theirs = metric.show((gate.limit - check.offset) / check.factor)
        said += f", against {theirs} {others.get(check.reference, f'for {named(result.baseline)}')}"
    has_others = any(other.dataset != gate.dataset for other in result.gates)
    cases = view.words.case.many
    ahead = outlook(check, gate, f"{cases} {'there' if gate.slice or has_others else 'in all'}")
    if ahead and gate.blocks and result.more_cases and result.more_cases.planned_cases:
        # The verdict gives the number, and the table of gates has each one's own.
        ahead = f"More {cases} {would_settle(check, gate)}."
    return sentences(
        f"{said}.",
        bool(point and counts_reviews_as_right(gate.metric, point)) and f"Reviewed {cases} count as right.",
        check.reference
        and (
            "The chart shows the gap." if check.factor == 1 else f"The limit is {text.typed(check.factor)} times that."
        ),
        "It is in doubt." if gate.doubts else ahead,
    )


def _scope(view: ResultView, gate: Gate, others: list[Gate], spans_datasets: bool) -> str:
    """The words that tell a gate's line from the others, such as "on test, in each region"."""
    alike = [one for one in others if one.metric == gate.metric and (spans_datasets or one.dataset == gate.dataset)]
    scope = []
    if not spans_datasets and any(other.dataset != gate.dataset for other in others):
        scope.append(f"on {gate.dataset}")
    if gate.slice:
        scope.append(f"in each {text.listed(map(view.words.slice_unit, gate.slice))}")
    elif any(other.slice for other in alike):
        scope.append("overall")
    if alike and (reference := parse_check(gate.check).reference):
        names = {"previous": "the previous run", "reference": "the reference slice"}
        scope.append(f"against {names.get(reference, view.result.baseline)}")
    if gate.evidence == "estimate":
        scope.append("by the value alone")
    if gate.advisory:
        scope.append("advisory")
    return ", ".join(scope)


def _places_summary(view: ResultView, group: list[Gate], worst: Gate, spans_datasets: bool) -> str:
    """Says how many slices or datasets share the worst status, and names the worst."""
    count, total = sum(gate.status == worst.status for gate in group), len(group)
    verbs = {"fail": "fails", "inconclusive": "is not settled", "pass": "holds", "skipped": "was skipped"}
    verb, (among, places) = verbs[worst.status], ("in", "slices") if worst.slice else ("on", "datasets")
    place = sentences(
        spans_datasets and f"on {named(worst.dataset)}",
        bool(worst.slice) and view.words.in_slice(worst.slice),
    )
    if total == 1:
        return f"This {verb} {place}."
    if count == 1:
        return f"This {verb} {place}, which is 1 of the {total} {places}."
    if count < total:
        share = f"{count} of the {total} {places}"
    else:
        share = f"both {places}" if total == 2 else f"all {total} {places}"
    return f"This {verb} {among} {share}. The {'closest' if worst.status == 'pass' else 'worst'} is {place}."


def _baseline_in_slice(view: ResultView, gate: Gate) -> str | None:
    """Says how the baseline does in a slice where the candidate fails."""
    result, priority = view.result, view.primary.name
    evaluation = result.evaluation(gate.dataset, result.baseline, gate.slice)
    point = evaluation and evaluation.chosen(priority)
    if gate.status != "fail" or result.baseline == gate.model or not point or gate.metric in point.priorities[priority]:
        return None
    dataset = next(dataset for dataset in result.datasets if dataset.name == gate.dataset)
    clause = in_counts_or_share(gate.metric, point, dataset, view.words)
    return f"In the same slice, {named(result.baseline)} {clause}." if clause else None
