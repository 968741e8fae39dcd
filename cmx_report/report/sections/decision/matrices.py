"""The confusion matrices of the candidate and its rival, which page one sets side by side."""

from dataclasses import dataclass
from functools import cached_property

from markupsafe import Markup

from cmx_report.report.charts.heatmaps import class_heatmap
from cmx_report.report.charts.tiles import cell_colours, class_rows
from cmx_report.report.confusions import cells_apart
from cmx_report.report.sections.base import ReportPart
from cmx_report.report.sections.labels import LabelRow, LabelsSection
from cmx_report.report.sections.matrices import MatricesSection, cell_names
from cmx_report.report.wording.terms import sentences
from cmx_report.result import Point
from cmx_report.support import text

_MOST_LABELS = 6


@dataclass(frozen=True)
class MatrixCell:
    """One cell of a binary matrix, in the user's words."""

    count: str
    name: str
    share: str
    is_error: bool
    fill: str
    ink: str


class PairOfMatrices(ReportPart):
    """A binary matrix is a table, a multiclass one is a heatmap, and a multilabel task has a row for each label."""

    def role(self, model: str) -> str:
        roles = {"candidate": "the model under review", "baseline": "the model it is compared with"}
        return "" if len(self.view.models) == 1 else roles.get(self.view.role(model), "the next best model")

    def actions(self, point: Point) -> list[str]:
        return ["Flagged", "Not flagged"] if point.reviewed is None else ["Flagged", "Reviewed", "Passed"]

    def cells(self, point: Point) -> list[list[MatrixCell]]:
        """The rows of a binary matrix. Any reviewed cases stand between the flagged and the passed ones."""
        counts, names = cells_apart(point), cell_names(self.words)

        def cell(key: str, row: tuple[str, ...]) -> MatrixCell:
            (name, of_class), count, total = names[key], counts[key], sum(counts[other] for other in row)
            error = {"fn": self.words.miss, "fp": self.words.false_alarm}.get(key)
            if error and count == 1:
                name = error.one
            share = text.percent(count / total) if total else ""
            if total and point.reviewed is None:
                share += f" of {of_class}"
            colours = cell_colours(key, count / total if total else 0)
            return MatrixCell(text.count(count), name, share, bool(error and count), *colours)

        cells = [[cell(key, row) for key in row] for row in class_rows(point)]
        return cells if self.view.actual_rows else list(map(list, zip(*cells, strict=True)))

    @cached_property
    def label_rows(self) -> list[LabelRow]:
        return LabelsSection(self.view).rows[:_MOST_LABELS]

    @property
    def labels_note(self) -> str:
        shown, total = len(self.label_rows), len(self.result.classes)
        return f"These are the first {shown} of the {total} labels in the section Labels." if 0 < shown < total else ""

    @property
    def shown_classes(self) -> int:
        """The number of classes that a heatmap has room for."""
        classes = self.result.classes
        return min(len(classes), 10 if max(map(len, classes)) <= 8 else 6)

    @cached_property
    def heatmaps(self) -> dict[str, Markup]:
        """Each model's multiclass matrix. Both show the candidate's worst classes, so that they can be compared."""
        view, section, drawn = self.view, MatricesSection(self.view), {}
        for name in view.candidate_and_rival:
            if (point := view.point(name)) and point.matrix:
                shown = section.matrix(view.point(self.result.candidate) or point).most_confused(self.shown_classes)
                caption = f"{section.caption(view.measured(name), point)}, in brief"
                drawn[name] = class_heatmap(section.matrix(point), shown, view.actual_rows, caption, 235, 150)
        return drawn

    heatmap_note = "Right answers are blue, and errors are orange with a folded corner."

    def without_matrix(self, point: Point) -> str:
        """What is shown for a model while too many labels are pending."""
        rate = point.metrics.get("alert_rate")
        flags = rate and rate.value is not None and f"It flags {text.percent(rate.value)} of {self.words.case.many}."
        return sentences(flags or None, "Its errors cannot be shown until more labels are in.")
