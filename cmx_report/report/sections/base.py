"""The base classes of the sections."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from cmx_report import metrics
from cmx_report.metrics import Metric
from cmx_report.report.charts.base import Chart
from cmx_report.report.rules import short_rule
from cmx_report.report.view import ResultView
from cmx_report.report.wording.costs import counted_in
from cmx_report.report.wording.terms import named
from cmx_report.result import Estimate, Evaluation, FindingRecord, Point, PriorityRecord
from cmx_report.support import text


@dataclass(frozen=True)
class Scope:
    """The one model and the one dataset that charts are asked for. Left out, each is as the report has it."""

    model: str | None = None
    dataset: str | None = None


def with_variants(name: str, charts: Mapping[str, Chart | None]) -> dict[str, Chart]:
    """Gives the first chart this name, and each other one the name with its key, as in "scores-old"."""
    named = dict[str, Chart]()
    for key, chart in charts.items():
        if chart is None:
            continue
        own = f"{name}-{file_name(key)}" if named else name
        while own in named:
            own += f"-{len(named) + 1}"
        named[own] = chart
    return named


def file_name(words: str) -> str:
    """The user's name for something, in the characters that every file system takes and tells apart."""
    return re.sub(r"[^a-z0-9]+", "_", words.casefold()).strip("_")[:40] or "other"


def row_id(*keys: object) -> str:
    """The HTML id of the row that these keys identify, for links."""
    return "row-" + hashlib.sha256(ascii(keys).encode()).hexdigest()[:10]


class ReportPart:
    """A section or a part of one. It holds the result, the user's vocabulary and the phrases that parts share."""

    def __init__(self, view: ResultView) -> None:
        self.view, self.result, self.words = view, view.result, view.words
        self.confidence = text.level(view.result.confidence)

    def metric(self, key: str) -> Metric:
        return self.words.metric(key)

    @property
    def measured_on(self) -> str:
        return f"the dataset “{self.result.measured_on}”"

    @cached_property
    def judged(self) -> list[str]:
        """The datasets that the report describes, which are all but one that only tuned."""
        return [dataset.name for dataset in self.result.datasets if self.view.is_shown(dataset.name)]

    @property
    def has_several_datasets(self) -> bool:
        return len(self.judged) > 1

    def estimate_on(self, dataset: str, model: str, key: str) -> Estimate | None:
        return self.view.estimate(self._wholes.get((dataset, model)), key)

    @cached_property
    def _wholes(self) -> dict[tuple[str, str], Evaluation]:
        return {(one.dataset, one.model): one for one in self.result.evaluations if not (one.slice or one.label)}

    @property
    def range_note(self) -> str:
        """Explains the intervals. On rows that also chose the rule, their coverage is below the stated level."""
        if self.view.has_chosen_here:
            return f"The intervals are too hopeful, since these {self.words.case.many} also made the choice."
        if self.view.has_rough_intervals:
            return "The intervals allow for chance only roughly."
        return f"The ranges are {self.confidence} intervals."

    @property
    def failure(self) -> str | None:
        """Why the candidate failed, if it did, as in "failed a gate"."""
        if self.result.verdict != "fail":
            return None
        failed = {
            (gate.check, *(gate.slice or ())) for gate in self.result.gates if gate.status == "fail" and gate.blocks
        }
        if not failed:
            return "does not meet the requirements"
        return "failed a gate" if len(failed) == 1 else f"failed {len(failed)} gates"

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

    def in_scope(self, scope: Scope, dataset: str | None = None) -> list[Evaluation]:
        """The scope's evaluations. `dataset` stands in where it names none, and else that of page one does."""
        dataset = scope.dataset or dataset or self.result.measured_on
        found = (self.result.evaluation(dataset, name) for name in ([scope.model] if scope.model else self.view.models))
        return [evaluation for evaluation in found if evaluation]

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

    def rule_name(self, evaluation: Evaluation, point: Point) -> str:
        return "by fold" if point.folds else self.short_rule(evaluation.model, point)

    def short_rule(self, model: str, point: Point | None) -> str:
        return short_rule(point.decision_rule(model) if point else None, self.view.every_model[model])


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

    def named_charts(self, scope: Scope) -> dict[str, Chart]:
        """The section's charts, by the names that `plot` takes and the figures' files have."""
        return {}

    @cached_property
    def own_charts(self) -> dict[str, Chart]:
        return self.named_charts(Scope())

    def row_of(self, finding: FindingRecord) -> str | None:
        """The id of the row or the chart that shows what a finding is about, if the section has one."""
        return None
