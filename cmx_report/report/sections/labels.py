"""The section on each label of a multilabel task."""

import math
from dataclasses import dataclass
from functools import cached_property

from cmx_report.config.schema import CaseCost
from cmx_report.report.charts.base import Chart
from cmx_report.report.charts.heatmaps import MatrixGrid, Tile
from cmx_report.report.matrix_charts import binary_cells, oriented
from cmx_report.report.sections.base import Scope, Section
from cmx_report.report.wording.terms import named, sentences
from cmx_report.result import Evaluation, Point
from cmx_report.support import text

_ACROSS = 5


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

    def named_charts(self, scope: Scope) -> dict[str, Chart]:
        model, dataset = scope.model or self.result.candidate, scope.dataset or self.result.measured_on
        order = [row.label for row in self.rows] or self.view.task.labels
        found = {label: self.result.evaluation(dataset, model, label=label) for label in order}
        points = {label: one and one.chosen(self.view.primary.name) for label, one in found.items()}
        tiles = [self._tile(model, label, point) for label, point in points.items() if point and point.counts]
        if not tiles:
            return {}
        across = max(3, math.ceil(len(tiles) / math.ceil(len(tiles) / _ACROSS)))
        lines = [tiles[start : start + across] for start in range(0, len(tiles), across)]
        return {"confusion_matrix": MatrixGrid.of(f"The matrix of each label, for {model} on {dataset}", lines, across)}

    def _tile(self, model: str, label: str, point: Point) -> Tile:
        cells = oriented(self.view, binary_cells(point), ["Has it", "Lacks it"], ["Given", "Not given"])
        return Tile(self.words.class_name(label), self.short_rule(model, point), *cells, {})

    @property
    def lines(self) -> list[MatrixGrid]:
        grid = self.own_charts.get("confusion_matrix")
        return grid.line_by_line() if isinstance(grid, MatrixGrid) else []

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
        return self.costliest or f"{named(self.result.candidate)} makes no error."

    @property
    def table_note(self) -> str:
        return sentences(self.range_note, self.costs_are(self.view.primary))
