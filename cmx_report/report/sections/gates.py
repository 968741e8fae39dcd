"""The section on gates and findings."""

import math
from functools import cached_property

from cmx_report import metrics
from cmx_report.config.checks import parse_check
from cmx_report.facts import findings
from cmx_report.facts.gates import UNMET, WORST_FIRST
from cmx_report.report.charts.base import FULL, Chart
from cmx_report.report.charts.intervals import GATE_ROW, GateBar, GateChart
from cmx_report.report.gate_charts import gate_bar
from cmx_report.report.sections.base import Scope, Section, row_id
from cmx_report.report.view import urgency
from cmx_report.report.wording.terms import all_named, sentences, slice_name, with_dataset
from cmx_report.result import FindingRecord, Gate, Reweighted
from cmx_report.support import text

_MOST_GATES = 40
_MOST_FINDINGS = 30
# Findings with these codes are listed one by one.
_NEVER_GROUPED = (
    "requirement-broken", "heavy-tailed-cost", "gate-loosened", "exception-expired", "exception-expiring",
    "exception-unneeded", "reversed-gate", "class-left-out", "dominant-weights", "seldom-settled",
)  # fmt: skip


class GatesSection(Section):
    """Shows each gate with its bound, and the findings."""

    title = "Gates and findings"
    finding_codes = ("exception-expiring", "reversed-gate")

    @property
    def heading(self) -> str:
        return self.title if self.result.gates and self.result.findings else "Gates" if self.gates else "Findings"

    def applies(self, medium: str) -> bool:
        return bool(self.result.gates or self.result.findings)

    def named_charts(self, scope: Scope) -> dict[str, Chart]:
        gates = [
            gate for gate in self.gates if scope.model in (None, gate.model) and scope.dataset in (None, gate.dataset)
        ]
        has_several = len({gate.dataset for gate in gates}) > 1
        rows = [
            self.gate_bar(
                gate, ", ".join(filter(None, (gate.check, has_several * gate.dataset, slice_name(gate.slice))))
            )
            for gate in gates
        ]
        title, size = f"Gates for {self.result.candidate}", (FULL, GATE_ROW * len(rows))
        return {"gates": GateChart(title=title, size=size, rows=rows)} if rows else {}

    def gate_bar(self, gate: Gate, name: str = "") -> GateBar:
        return gate_bar(gate, name, shows_bound=not self.result.accepted)

    def gate_row(self, gate: Gate) -> str | None:
        """The id of a gate's row, if it is listed."""
        return next((row_id("gate", place) for place, one in enumerate(self.gates) if one is gate), None)

    def finding_row(self, finding: FindingRecord) -> str | None:
        listed = (place for place, group in enumerate(self.findings) if any(one is finding for one in group))
        return next((row_id("finding", place) for place in listed), None)

    @cached_property
    def gates(self) -> list[Gate]:
        """Every gate or, if there are too many, those that decide and then the slices nearest their limit.

        The checks of exceptions come last.
        """
        gates, milder = self.result.gates, [gate for exception in self.result.exceptions for gate in exception.checks]
        if len(gates) <= _MOST_GATES:
            return [*sorted(gates, key=lambda gate: (not gate.blocks, WORST_FIRST.index(gate.status))), *milder]
        ranked = sorted(gates, key=lambda gate: (gate.status != "fail", bool(gate.slice), urgency(gate)))
        pressing = sum(not gate.slice or gate.status in UNMET for gate in gates)
        return [*ranked[: min(_MOST_GATES, pressing + 5)], *sorted(milder, key=urgency)[:_MOST_GATES]]

    def is_of_exception(self, gate: Gate) -> bool:
        return any(gate is milder for exception in self.result.exceptions for milder in exception.checks)

    @cached_property
    def finding_groups(self) -> list[list[FindingRecord]]:
        """Groups the same finding about several models or datasets. Each slice and label has its own group.

        A group is led by its worst finding and, among those as bad, by the candidate's.
        """
        groups: dict[object, list[FindingRecord]] = {}
        for index, finding in enumerate(self.result.findings):
            is_unique = finding.slice is not None or finding.label or finding.code in _NEVER_GROUPED
            groups.setdefault(index if is_unique else finding.code, []).append(finding)
        candidate = self.result.candidate
        return [
            sorted(group, key=lambda one: (findings.WORST_FIRST.index(one.severity), one.model != candidate))
            for group in groups.values()
        ]

    @property
    def findings(self) -> list[list[FindingRecord]]:
        return self.finding_groups[:_MOST_FINDINGS]

    def figures(self, gate: Gate) -> list[str]:
        """The value, the bound and the limit, with enough digits to tell them apart."""
        return self._figures(gate, gate.value, gate)

    def reweighted_figures(self, gate: Gate) -> list[str]:
        return self._figures(gate, gate.reweighted.estimate.value, gate.reweighted) if gate.reweighted else []

    def _figures(self, gate: Gate, value: float | None, judged: Gate | Reweighted) -> list[str]:
        show, limit = metrics.lookup(gate.metric).show, judged.limit
        if limit is None or value is None:
            return [show(value), "–", "–"]
        bound = "in doubt" if gate.doubts else "–"
        if judged.bound is not None and not gate.doubts:
            is_lower_bound = parse_check(gate.check).is_floor != (judged.status == "fail")
            is_lower_bound = is_lower_bound if judged.bound == value else judged.bound < value
            bound = f"{'at least' if is_lower_bound else 'at most'} {text.apart(judged.bound, limit, show)}"
        beside = [number for number in (value, judged.bound) if number is not None]
        return [
            text.apart(value, limit, show),
            bound,
            max((text.apart(limit, number, show) for number in beside), key=len),
        ]

    def bound_remark(self, gate: Gate, is_reweighted: bool = False) -> str:
        """The note under a bound: its doubts, or that it bounds a difference or has a corrected confidence level."""
        judged = gate.reweighted if is_reweighted and gate.reweighted else gate
        if judged.bound is None or gate.doubts:
            return ", ".join(gate.doubts or ())
        remarks = ["by the gap"] if parse_check(gate.check).reference else []
        if self._is_corrected(judged):
            remarks.append(f"{text.percent(judged.confidence or 0)} confidence")
        return ", ".join(remarks)

    def untested(self, gate: Gate) -> str:
        """The sentence that is shown for a gate without figures."""
        is_explained = any(finding.code == "same-data-as-previous" for finding in self.result.findings)
        return (
            "It was not judged. A finding below says why."
            if is_explained and gate.no_previous == "same_rows"
            else gate.reason
        )

    def _is_corrected(self, judged: Gate | Reweighted) -> bool:
        return judged.confidence is not None and not math.isclose(judged.confidence, self.result.confidence)

    @property
    def gates_note(self) -> str:
        shown = self.gates
        total = len(self.result.gates) + sum(len(exception.checks) for exception in self.result.exceptions)
        level = "" if self.view.has_rough_intervals else f", with {self.confidence} confidence"
        return sentences(
            f"A pass or a fail has to be shown for the true figure{level}.",
            "These bounds are one-sided and allow for every look of the plan, unlike the intervals elsewhere."
            if self.result.plan
            else "These bounds are one-sided, so they differ a little from the intervals elsewhere.",
            any(self._is_corrected(judged) for gate in shown for judged in (gate, gate.reweighted) if judged)
            and "A failure’s confidence is raised to allow for the number of slices tested.",
            any(gate.metric == "cost" for gate in shown) and self.costs_are(self.view.primary),
            any(gate.slice and gate.cases_needed for gate in shown)
            and f"For a slice, the {self.words.case.many} needed are those of that slice alone.",
            any(gate.reweighted for gate in shown)
            and "A second line is reweighted to stand for all rows, labelled or not. Both lines have to pass.",
            any(gate.evidence == "estimate" for gate in shown)
            and "A gate with no bound was judged by its value alone.",
            len(shown) < total and f"{len(shown)} of {total} are listed, worst first, and results.json has them all.",
        )

    def finding(self, group: list[FindingRecord]) -> str:
        """The first finding of a group, with the other models and datasets that have it."""
        first, result = group[0], self.result
        models = dict.fromkeys(other.model for other in group if other.model and other.model != first.model)
        datasets = dict.fromkeys(other.dataset for other in group if other.dataset and other.dataset != first.dataset)
        places = " and ".join(
            f"{word} {all_named(names)}" for word, names in (("for", models), ("on", datasets)) if names
        )
        return sentences(with_dataset(result, first), bool(places) and f"It was also found {places}.")

    @property
    def findings_note(self) -> str:
        shown, total = len(self.findings), len(self.finding_groups)
        return f"These are the {shown} worst of {total} findings. results.json has them all."
