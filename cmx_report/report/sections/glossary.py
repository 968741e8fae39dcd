"""This module has the glossary."""

from cmx_report import metrics
from cmx_report.config.schema.report import DEFAULT_SECTIONS
from cmx_report.report.sections.base import Section
from cmx_report.report.wording.sections.glossary import GlossaryWording


class GlossarySection(Section[GlossaryWording]):
    """This section gives the meaning of each metric that the report shows."""

    name = "glossary"
    title = "Glossary"
    wording = GlossaryWording

    @property
    def keys(self) -> list[str]:
        """Names the metrics that are shown, and the metrics of decisions that their averages are made of."""
        view = self.view
        keys = view.metric_keys
        if "metrics" not in (view.options.sections or DEFAULT_SECTIONS):
            keys = [key for key in keys if key in {*view.headline_keys(), *view.asked_for}]
        averages = (metrics.ALL[key].average for key in keys)
        parts = (average.of.name for average in averages if average and average.of.needs_rule)
        of_data = (key for key in metrics.OF_DATA if any(key in one.metrics for one in view.evaluations))
        return list(dict.fromkeys([*keys, *parts, *of_data]))
