"""This module has the section on each label of a multilabel task."""

from functools import cached_property

from markupsafe import Markup

from cmx_report.config.schema import CaseCost
from cmx_report.report.charts.tiles import cell_order, tile
from cmx_report.report.facts.labels import LabelRow, label_rows
from cmx_report.report.sections.base import Section
from cmx_report.report.standings import rival_of_candidate
from cmx_report.report.wording.sections.labels import LabelsWording
from cmx_report.result import Point
from cmx_report.support import text


class LabelsSection(Section[LabelsWording]):
    """This section has a row of figures and a small matrix for each label."""

    name = "labels"
    title = "Labels"
    wording = LabelsWording

    def applies(self, medium: str) -> bool:
        return bool(self.rows)

    @cached_property
    def rows(self) -> list[LabelRow]:
        return label_rows(self.view)

    @property
    def rival(self) -> str | None:
        return rival_of_candidate(self.view) if any(row.rival for row in self.rows) else None

    def prices(self, label: str) -> str | None:
        """Gives a label's costs of a miss and a false alarm, if the labels differ in them."""
        if not (costs := self.view.primary_config.costs) or not costs.labels:
            return None
        own = costs.of_label(label).by_outcome
        return " and ".join(text.typed(cost) for cell in ("fn", "fp") if not isinstance(cost := own[cell], CaseCost))

    def tile(self, label: str, point: Point) -> Markup:
        assert point.counts
        return tile(point, self.view.actual_rows, self.say.spoken(label, dict(point.counts)))

    @property
    def key_cells(self) -> list[list[tuple[str, bool]]]:
        """What each cell of a matrix counts, and whether that is an error."""
        names = self.say.cell_names
        return [[(names[cell], cell in ("fn", "fp")) for cell in row] for row in cell_order(self.view.actual_rows)]
