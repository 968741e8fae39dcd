"""This module has the section that sets the models side by side."""

from cmx_report.report.sections.base import Section
from cmx_report.report.wording.sections.models import ModelsWording


class ModelsSection(Section[ModelsWording]):
    """This section shows each model's metrics, and its differences from the baseline."""

    name = "models"
    title = "Models compared"
    wording = ModelsWording

    def applies(self, medium: str) -> bool:
        """Page one already has these figures for a lone model with a rule."""
        return len(self.view.models) > 1 or self.view.point(self.result.candidate) is None
