"""The section on the drift of the scores."""

from functools import cached_property

from cmx_report.report.facts.drift import drifted, is_watched
from cmx_report.report.sections.base import Section
from cmx_report.report.wording.drift import alert_rate
from cmx_report.report.wording.sections.drift import DriftWording
from cmx_report.result import Evaluation

_MOST_ROWS = 16


class DriftSection(Section[DriftWording]):
    """The two distributions side by side, and the drift and the alert rate of each model and slice."""

    name = "drift"
    title = "Drift"
    wording = DriftWording

    def applies(self, medium: str) -> bool:
        return is_watched(self.view) and bool(drifted(self.view))

    @cached_property
    def measured(self) -> list[Evaluation]:
        """The whole datasets, and then the candidate's slices from the most shifted."""
        result = self.result
        slices = [
            found for found in result.evaluations if found.slice and found.drift and found.model == result.candidate
        ]
        return [*drifted(self.view), *sorted(slices, key=lambda found: -(found.metrics["psi"].value or 0))]

    @property
    def rows(self) -> list[Evaluation]:
        return self.measured[:_MOST_ROWS]

    def alert_rate(self, evaluation: Evaluation) -> float | None:
        return alert_rate(evaluation, self.view.primary.name)
