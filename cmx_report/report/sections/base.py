"""The base classes of the sections."""

from typing import ClassVar

from cmx_report import metrics
from cmx_report.metrics import Metric
from cmx_report.report.rules import short_rule
from cmx_report.report.view import ResultView
from cmx_report.report.wording.costs import counted_in
from cmx_report.report.wording.metrics import meaning
from cmx_report.report.wording.terms import named
from cmx_report.result import Point, PriorityRecord
from cmx_report.support import text


class ReportPart:
    """A section or a part of one. It holds the result, the user's vocabulary and the phrases that parts share."""

    def __init__(self, view: ResultView) -> None:
        self.view, self.result, self.words = view, view.result, view.words
        self.confidence = text.level(view.result.confidence)

    def metric(self, key: str) -> Metric:
        return self.words.metric(key)

    def meaning(self, key: str) -> str:
        return meaning(key, self.words)

    @property
    def measured_on(self) -> str:
        return f"the dataset “{self.result.measured_on}”"

    def range_note(self, where: str) -> str:
        """Explains the intervals. On rows that also chose the rule, their coverage is below the stated level."""
        if self.view.has_chosen_here:
            return f"For each figure, {where} is too hopeful, since these {self.words.case.many} also made the choice."
        if self.view.has_rough_intervals:
            return f"For each figure, {where} allows for chance, but only roughly."
        return f"With {self.confidence} confidence, each true figure lies in {where}."

    @property
    def failure(self) -> str | None:
        """Why the candidate failed, if it did, as in "failed a condition"."""
        if self.result.verdict != "fail":
            return None
        failed = {
            (gate.check, *(gate.slice or ())) for gate in self.result.gates if gate.status == "fail" and gate.blocks
        }
        if not failed:
            return "does not meet the requirements"
        return "failed a condition" if len(failed) == 1 else f"failed {len(failed)} conditions"

    def costs_are(self, priority: PriorityRecord) -> str | None:
        """A sentence that says what the priority's costs are counted in."""
        if not priority.has_costs:
            return None
        scale = (
            f"in {priority.unit}"
            if priority.unit
            else counted_in(self.view.priority_config(priority).costs, self.words)
        )
        return scale and f"Costs are {scale}."

    def filter(self, dataset: str) -> str:
        """The dataset's `where` as a clause, such as "split is “test”"."""

        def clause(column: str, condition: list[str] | dict[str, str]) -> str:
            if isinstance(condition, list):
                return f"{column} is {text.listed(map(named, condition), 6, 'or')}"
            ends = {"at least": condition.get("from"), "below": condition.get("before")}
            return f"{column} is {' and '.join(f'{side} {named(end)}' for side, end in ends.items() if end)}"

        return " and ".join(clause(*item) for item in self.view.dataset_config(dataset).get("where", {}).items())

    def shown(self, key: str, value: float | None) -> str:
        """A value, with the unit if it is a cost."""
        return metrics.lookup(key).show(value, unit=self.view.primary.unit)

    def short_rule(self, model: str, point: Point | None) -> str:
        return short_rule(point.decision_rule(model) if point else None, self.view.models[model])


class Section(ReportPart):
    """Gives the template `sections/NAME.html.j2` its rows, charts and sentences."""

    title: ClassVar[str]
    # The findings whose "See the evidence" links to this section.
    finding_codes: ClassVar[tuple[str, ...]] = ()

    @property
    def heading(self) -> str:
        """The title as this result's report prints it."""
        return self.title

    def applies(self, medium: str) -> bool:
        """Whether the section has something to show in this medium, which is "html" or "pdf"."""
        return True
