"""The gates as page one, the terminal and the summary list them."""

from collections import Counter
from dataclasses import dataclass, replace

from cmx_report.config.checks import parse_check
from cmx_report.facts.gates import UNMET, WORST_FIRST
from cmx_report.report.view import ResultView, urgency
from cmx_report.report.wording.exceptions import exception_in_full, exception_in_words
from cmx_report.report.wording.metrics import in_counts_or_share
from cmx_report.report.wording.terms import REFRESH_DATA, named, sentences
from cmx_report.result import Gate, GateCause, GateException, GateStatus
from cmx_report.support import text


@dataclass(frozen=True)
class GateLine:
    """One gate on one dataset, in words. A gate over several slices is described by its worst slice."""

    check: str
    metric: str
    status: GateStatus
    cause: GateCause | None
    scope: str
    reason: str
    is_by_slice: bool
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
    """A line for each gate and dataset. Those that decide the verdict come first, and then the worst."""
    by_line: dict[tuple[object, ...], list[Gate]] = {}
    for gate in view.result.gates:
        key = (gate.check, gate.evidence, gate.advisory, gate.dataset, *(gate.slice or ()))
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
    """`group` has the gate in each of its slices, and `others` has one gate of every other line."""
    worst = min(group, key=urgency)
    reason = sentences(worst.reason, worst.no_previous == "same_rows" and REFRESH_DATA)
    if worst.slice:
        reason = sentences(_slices_summary(view, group, worst), reason, _baseline_in_slice(view, worst))
    exception = next((one for one in view.result.exceptions if one.belongs_to(worst)), None)
    # An exception that is in use belongs to the line of the dataset that needs it.
    if exception and exception.checks and worst.status not in UNMET:
        exception = None
    scope = _scope(view, worst, others)
    return GateLine(
        worst.check, worst.metric, worst.status, worst.cause, scope, reason, bool(worst.slice), worst.blocks, exception
    )


def _scope(view: ResultView, gate: Gate, others: list[Gate]) -> str:
    """The words that tell a gate's line from the others, such as "on test, in each region"."""
    alike = [other for other in others if (other.metric, other.dataset) == (gate.metric, gate.dataset)]
    scope = []
    if any(other.dataset != gate.dataset for other in others):
        scope.append(f"on {gate.dataset}")
    if gate.slice:
        scope.append(f"in each {text.listed(map(view.words.slice_unit, gate.slice))}")
    elif any(other.slice for other in alike):
        scope.append("overall")
    if alike and (reference := parse_check(gate.check).reference):
        names = {"previous": "the previous run", "reference": "the reference group"}
        scope.append(f"against {names.get(reference, view.result.baseline)}")
    if gate.evidence == "estimate":
        scope.append("by the value alone")
    if gate.advisory:
        scope.append("advisory")
    return ", ".join(scope)


def _slices_summary(view: ResultView, group: list[Gate], worst: Gate) -> str:
    """Says how many slices share the worst status, and names the worst slice."""
    count, total = sum(gate.status == worst.status for gate in group), len(group)
    verbs = {"fail": "fails", "inconclusive": "is not settled", "pass": "holds", "skipped": "was skipped"}
    verb, place = verbs[worst.status], f"where {view.words.slice_clause(worst.slice)}"
    if total == 1:
        return f"This {verb} {place}."
    if count == 1:
        return f"This {verb} {place}, which is 1 of the {total} groups."
    if count < total:
        share = f"{count} of the {total} groups"
    else:
        share = "both groups" if total == 2 else f"all {total} groups"
    return f"This {verb} in {share}. The {'closest' if worst.status == 'pass' else 'worst'} is {place}."


def _baseline_in_slice(view: ResultView, gate: Gate) -> str | None:
    """Says how the baseline does in a slice where the candidate fails."""
    result, priority = view.result, view.primary.name
    evaluation = result.evaluation(gate.dataset, result.baseline, gate.slice)
    point = evaluation and evaluation.chosen(priority)
    if gate.status != "fail" or result.baseline == gate.model or not point or gate.metric in point.priorities[priority]:
        return None
    dataset = next(dataset for dataset in result.datasets if dataset.name == gate.dataset)
    clause = in_counts_or_share(gate.metric, point, dataset, view.words)
    return f"In the same group, {named(result.baseline)} {clause}." if clause else None
