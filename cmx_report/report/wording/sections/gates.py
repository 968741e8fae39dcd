"""The section on gates and findings."""

import math

from cmx_report import metrics
from cmx_report.config.checks import parse_check
from cmx_report.report.wording.sections import SectionWording, sentences
from cmx_report.report.wording.terms import all_named, named
from cmx_report.result import FindingRecord, Gate, Reweighted
from cmx_report.support import text


class GatesWording(SectionWording):
    """The lead, the figures of each gate, and the notes that explain them."""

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
        """What sets a bound apart from the others of its column: that it is one of a gap, and its level."""
        judged = gate.reweighted if is_reweighted and gate.reweighted else gate
        if judged.bound is None or gate.doubts:
            return ", ".join(gate.doubts or ())
        level = f"{text.percent(judged.confidence or 0)} confidence" * self._is_corrected(judged)
        return ", ".join(filter(None, ("by the gap" * bool(parse_check(gate.check).reference), level)))

    def untested(self, gate: Gate) -> str:
        """Stands in for the figures of a gate that has none."""
        is_explained = any(finding.code == "same-data-as-previous" for finding in self.result.findings)
        return (
            "It was not judged. A finding below says why."
            if is_explained and gate.no_previous == "same_rows"
            else gate.reason
        )

    def _is_corrected(self, judged: Gate | Reweighted) -> bool:
        return judged.confidence is not None and not math.isclose(judged.confidence, self.result.confidence)

    def gates_note(self, shown: list[Gate]) -> str:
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
        """The first finding of a group, with where it was found and where else the same was."""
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

    def findings_note(self, shown: int, total: int) -> str:
        return f"These are the {shown} worst of {total} findings. results.json has them all."
