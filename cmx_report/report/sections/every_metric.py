"""This module has the appendix of every metric."""

import re

from cmx_report import metrics
from cmx_report.report.charts.text_width import text_width
from cmx_report.report.sections.base import Section
from cmx_report.report.wording.numbers import span
from cmx_report.report.wording.sections.every_metric import EveryMetricWording

# What a value and its interval may take up in the PDF's columns of set widths, in ems.
_VALUE_ROOM, _INTERVAL_ROOM = 5.2, 9.2


class EveryMetricSection(Section[EveryMetricWording]):
    """This section shows every metric of each model, with its interval."""

    name = "metrics"
    title = "Appendix: every metric"
    wording = EveryMetricWording

    @property
    def metric_tables(self) -> list[tuple[list[str], list[str]]]:
        """Gives the models and metrics of each table. Three models fill a page's width, and a lone one fills half."""
        names, keys = list(self.view.models), self.view.metric_keys
        if len(names) == 1:
            half = (len(keys) + 1) // 2
            return [(names, keys[:half]), (names, keys[half:])]
        across = 2 if len(names) == 4 else 3
        return [(names[start : start + across], keys) for start in range(0, len(names), across)]

    @property
    def has_short_figures(self) -> bool:
        """Tells whether columns of set widths hold every figure. WeasyPrint then need not measure each cell."""

        def fits(words: str, room: float) -> bool:
            # In a table, every digit is as wide as a 4.
            return text_width(re.sub(r"\d", "4", words), 1) <= room

        view = self.view
        return all(
            fits(metrics.lookup(key).show(estimate.value), _VALUE_ROOM) and fits(span(estimate, key), _INTERVAL_ROOM)
            for name in view.models
            for key in view.metric_keys
            if (estimate := view.estimate(view.measured(name), key)) and estimate.value is not None
        )
