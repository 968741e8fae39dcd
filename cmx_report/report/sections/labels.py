"""The section on each label of a multilabel task."""

from dataclasses import dataclass
from functools import cached_property

from markupsafe import Markup

from cmx_report.config.schema import CaseCost
from cmx_report.report.charts.tiles import cell_order, tile
from cmx_report.report.sections.base import Section
from cmx_report.report.wording.terms import named, sentences
from cmx_report.result import Evaluation, Point
from cmx_report.support import text


@dataclass(frozen=True)
class LabelRow:
    """The candidate and its rival on one label."""

    label: str
    evaluation: Evaluation
    own: Point
    rival: Point | None
    # Its cost per case or, where there are no costs, its errors.
    burden: float


class LabelsSection(Section):
    """Shows a row of figures and a small confusion matrix for each label."""

    title = "Labels"

    def applies(self, medium: str) -> bool:
        return bool(self.rows)

    @cached_property
    def rows(self) -> list[LabelRow]:
        """The labels on the dataset of page one, the costliest first."""
        view, result, priority, rows = self.view, self.result, self.view.primary.name, []
        here = {
            (one.model, one.label): one for one in result.evaluations if one.label and one.dataset == result.measured_on
        }
        for label in view.task.labels:
            evaluation, other = here[result.candidate, label], here.get((view.rival or "", label))
            if (point := evaluation.chosen(priority)) and point.counts:
                cost = point.priorities[priority]["cost"].value
                burden = point.counts.fn + point.counts.fp if cost is None else cost
                rows.append(LabelRow(label, evaluation, point, other.chosen(priority) if other else None, burden))
        return sorted(rows, key=lambda row: -row.burden)

    @property
    def rival(self) -> str | None:
        return self.view.rival if any(row.rival for row in self.rows) else None

    def prices(self, label: str) -> str | None:
        """A label's costs of a miss and a false alarm, if the labels differ in them."""
        if not (costs := self.view.primary_config.costs) or not costs.labels:
            return None
        own = costs.of_label(label).by_outcome
        return " and ".join(text.typed(cost) for cell in ("fn", "fp") if not isinstance(cost := own[cell], CaseCost))

    def tile(self, label: str, point: Point) -> Markup:
        counts, words = point.counts, self.words
        assert counts
        description = (
            f"{words.class_name(label)}: found {text.count(counts.tp)} times, {words.miss.counted(counts.fn)}, "
            f"{words.false_alarm.counted(counts.fp)} and rightly left out {text.count(counts.tn)} times"
        )
        return tile(point, self.view.actual_rows, description)

    @property
    def key_cells(self) -> list[list[tuple[str, bool]]]:
        """What each cell of a matrix counts, and whether that is an error."""
        names = {"tp": "found", "fn": self.words.miss.many, "fp": self.words.false_alarm.many, "tn": "rightly left out"}
        return [[(names[cell], cell in ("fn", "fp")) for cell in row] for row in cell_order(self.view.actual_rows)]

    @property
    def costliest(self) -> str:
        """Describes the label whose errors cost most or, where there are no costs, the one with most errors."""
        rows, words = self.rows, self.words
        counts = rows[0].own.counts if rows else None
        if counts is None or not counts.fn + counts.fp:
            return ""
        first, total = rows[0], sum(row.burden for row in rows)
        burden = "cost" if self.view.primary.has_costs and not self.view.primary.assumed else "errors"
        return (
            f"{named(words.class_name(first.label))} accounts for {text.percent(first.burden / (total or 1), 0)} "
            f"of the {burden}. {named(self.result.candidate)} finds it in {text.count(counts.tp)} of the "
            f"{words.case.counted(counts.tp + counts.fn)} that have it, "
            f"and gives it wrongly to {text.count(counts.fp)}."
        )

    @property
    def lead(self) -> str:
        opening = f"Each of the {len(self.result.classes)} labels is a decision of its own, with its own threshold."
        return sentences(opening, self.costliest)

    @property
    def table_note(self) -> str:
        order = "that costs most" if self.view.primary.has_costs else "with most errors"
        return sentences(
            f"The label {order} comes first.",
            self.range_note("the range beside it"),
            self.view.primary.has_costs and f"The labels’ costs add up to the {self.metric('cost').phrase}.",
            self.costs_are(self.view.primary),
            f"Recall is the share of the {self.words.case.many} with a label in which the model finds it.",
            "Precision is how often the model is right when it gives that label.",
        )
