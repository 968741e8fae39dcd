"""This module has the explorer of a rule with several thresholds, which takes the place of the usual one."""

import json

from markupsafe import Markup

from cmx_report.report.confusions import cells_apart
from cmx_report.report.sections.base import DrawingView
from cmx_report.report.standings import rival_of_candidate
from cmx_report.report.wording.sections.rule_explorer import RuleExplorerWording
from cmx_report.result import RuleSettings


class RuleExplorer:
    """This gives rule_explorer.js a control for each threshold, and the figures to set beside the reader's own."""

    def __init__(self, view: DrawingView, stored: RuleSettings) -> None:
        self.view, self.say, self.stored = view, RuleExplorerWording(view), stored

    @property
    def keys(self) -> list[str]:
        return sorted(self.stored.totals, key=["cost", "fn", "fp", "errors", "reviewed"].index)

    @property
    def rival(self) -> str | None:
        name = rival_of_candidate(self.view)
        return name if name and self.view.has_matrix(self.view.point(name)) else None

    def _totals(self, model: str) -> dict[str, float | None]:
        point = self.view.point(model)
        assert point
        labels = (point.label_counts or {}).values()
        cells = (
            {cell: sum(getattr(one, cell) for one in labels) for cell in ("fn", "fp")} if labels else cells_apart(point)
        )
        totals = {"errors": cells["fp"], "reviewed": sum(point.reviewed or ()), "cost": self.view.value(model, "cost")}
        return {key: (cells | totals)[key] for key in self.keys}

    @property
    def json(self) -> Markup:
        point = self.view.point(self.view.result.candidate)
        assert point
        data = self.stored.model_dump() | {
            "rival": self.rival and self._totals(self.rival),
            "groups": point.threshold_by and {"column": point.threshold_by, "thresholds": point.group_thresholds},
            "fallback": point.threshold,
        }
        return Markup(json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"))
