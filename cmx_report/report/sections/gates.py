"""The section on gates and findings."""

import math
from functools import cached_property

from cmx_report import metrics
from cmx_report.config.checks import parse_check
from cmx_report.facts import findings
from cmx_report.facts.gates import UNMET, WORST_FIRST
from cmx_report.report.sections.base import Section
from cmx_report.report.view import urgency
from cmx_report.report.wording.terms import all_named, named, sentences
from cmx_report.result import FindingRecord, Gate, Reweighted
from cmx_report.support import text

_MOST_GATES = 40
_MOST_FINDINGS = 30
# Findings with these codes are listed one by one.
_NEVER_GROUPED = (
    "requirement-broken", "heavy-tailed-cost", "gate-loosened", "exception-expired", "exception-expiring",
    "exception-unneeded", "reversed-gate", "class-left-out", "dominant-weights",
)  # fmt: skip


class GatesSection(Section):
    """Shows each gate with its bound, and the findings."""

    title = "Conditions and findings"
    finding_codes = ("exception-expiring", "reversed-gate")

    def applies(self, medium: str) -> bool:
        return bool(self.result.gates or self.result.findings)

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

    @property
    def lead(self) -> str:
        pressing = sum(finding.severity != "note" for finding in self.result.findings)
        calls = (
            f"{text.counted(pressing, 'finding needs', 'findings need')} attention."
            if pressing
            else "All the findings here are notes, the lowest level."
        )
        return sentences(
            bool(self.result.gates)
            and "A condition, called a gate in the config, is a limit that the model has to meet.",
            bool(self.result.findings) and f"A finding comes from a check that runs unasked. {calls}",
            any(finding.doubt for finding in self.result.findings)
            and "A doubt is a finding that keeps a condition from passing, unless the config accepts it.",
        )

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
        level = "" if self.view.has_rough_intervals else f", with {self.confidence} confidence,"
        return sentences(
            "The true figure may differ from the measured one by chance. A condition passes if the data shows"
            f"{level} that the true figure is good enough. It fails if the data shows the opposite.",
            f"This allows for chance on one side only. The {self.confidence} ranges elsewhere in the report allow for "
            "it on both sides, so their figures differ a little.",
            any(gate.bound is not None and parse_check(gate.check).reference for gate in shown)
            and "A figure marked “by the gap” allows for chance in the gap between two models, runs or groups. "
            "Read it against the required figure, and not as a bound on the model’s own.",
            any(self._is_corrected(judged) for gate in shown for judged in (gate, gate.reweighted) if judged)
            and f"A failure is held to the higher confidence shown, which is {self.confidence} corrected for the "
            "number of groups or checks that were tested.",
            any(gate.metric == "cost" for gate in shown) and self.costs_are(self.view.primary),
            any(gate.slice and gate.cases_needed for gate in shown)
            and f"For a slice, the {self.words.case.many} needed are those of that slice alone.",
            any(gate.reweighted for gate in shown)
            and "Where a condition has two lines, the first is for the labelled rows, and the second is for those rows "
            "reweighted to stand for all rows. It passes only if both do.",
            any(gate.evidence == "estimate" for gate in shown)
            and "A condition that is settled with no allowance for chance was judged by its value alone.",
            any(gate.advisory for gate in shown) and "An advisory condition does not change the verdict.",
            len(shown) < total and f"{len(shown)} of {total} are listed, worst first, and results.json has them all.",
        )

    def finding(self, group: list[FindingRecord]) -> str:
        """The first finding of a group, with the other models and datasets that have it."""
        first, result = group[0], self.result
        has_several = len(result.datasets) > 1 + ("tune_on" in result.config)
        models = dict.fromkeys(other.model for other in group if other.model and other.model != first.model)
        datasets = dict.fromkeys(other.dataset for other in group if other.dataset and other.dataset != first.dataset)
        places = " and ".join(
            f"{word} {all_named(names)}" for word, names in (("for", models), ("on", datasets)) if names
        )
        return sentences(
            first.message,
            bool(has_several and first.model and first.dataset) and f"This is on the dataset {named(first.dataset)}.",
            bool(places) and f"This check also found something {places}, which results.json describes.",
        )

    @property
    def findings_note(self) -> str:
        shown, total = len(self.findings), len(self.finding_groups)
        return f"These are the {shown} worst of {total} findings. results.json has them all."
