"""This module has the section on gains and lift."""

from cmx_report.report.sections.base import Section
from cmx_report.report.wording.sections.gains import GainsWording
from cmx_report.result import Evaluation


class GainsSection(Section[GainsWording]):
    """This section shows the candidate's and the baseline's cases by tenth of the score."""

    name = "gains"
    title = "Gains and lift"
    wording = GainsWording

    def applies(self, medium: str) -> bool:
        return bool(self.evaluations)

    @property
    def evaluations(self) -> list[Evaluation]:
        """Gives those of the candidate and the baseline or, if neither has scores, of the first model that has."""
        by_model = {name: found for name in self.view.models if (found := self.view.measured(name)).gains}
        main = [
            by_model[name] for name in dict.fromkeys([self.result.candidate, self.result.baseline]) if name in by_model
        ]
        return main or list(by_model.values())[:1]
