"""The explorer of a rule with several thresholds, which takes the place of the usual one."""

import json

from markupsafe import Markup

from cmx_report.report.confusions import cells_apart
from cmx_report.report.rules import display_of
from cmx_report.report.sections.base import ReportPart
from cmx_report.report.view import ResultView
from cmx_report.report.wording.costs import ERROR, REVIEW
from cmx_report.report.wording.terms import named, sentences
from cmx_report.result import RuleSetting, RuleSettings
from cmx_report.support import text


class RuleExplorer(ReportPart):
    """Gives rule_explorer.js a control for each threshold, and the figures to set beside the reader's own."""

    def __init__(self, view: ResultView, stored: RuleSettings) -> None:
        super().__init__(view)
        rule = view.decision_rule(view.result.candidate)
        assert rule
        self.stored, self._display = stored, display_of(rule, view.models[rule.model])

    @property
    def keys(self) -> list[str]:
        return sorted(self.stored.totals, key=["cost", "fn", "fp", "errors", "reviewed"].index)

    @property
    def rival(self) -> str | None:
        name = self.view.rival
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
        data = self.stored.model_dump() | {
            "rival": self.rival and self._totals(self.rival),
            "keys": self._display.config_keys(),
            "paths": list(map(self._display.slider_path, self.stored.settings)),
            "ordered": self._display.has_ordered_sliders,
        }
        return Markup(json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"))

    @property
    def lead(self) -> str:
        return (
            f"Move the thresholds of {named(self.result.candidate)}, and see what would change on {self.measured_on}. "
            "Nothing that you do here changes the verdict or the recommendation."
        )

    needs_script = "This section needs JavaScript. The rest of the report can be read without it."

    def control(self, setting: RuleSetting) -> str:
        return self._display.slider_label(setting, self.words)

    def figure(self, key: str) -> str:
        if key == "cost":
            return self.metric(key).title + (f", in {self.view.primary.unit}" if self.view.primary.unit else "")
        noun = {"fn": self.words.miss, "fp": self.words.false_alarm, "errors": ERROR, "reviewed": REVIEW}[key]
        return text.capital(noun.many)

    @property
    def note(self) -> str:
        return sentences(
            "This section shows no margins of error.",
            self.view.has_review and f"A reviewed {self.words.case.one} counts as decided rightly.",
            self.view.dataset.labelled not in (None, self.view.dataset.cases)
            and "Labels are pending, so the counts are estimates.",
            self.view.primary.prevalence is not None and "Only the cost is restated for the stated prevalence.",
            self.result.fold_candidates is not None and "Your setting applies one rule to every fold.",
        )

    freezing = (
        "To review this setting, put these keys in the model’s entry of the config. "
        "A rule that was picked by looking at this data has to be judged on other data."
    )
