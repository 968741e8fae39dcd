"""The appendix of every metric."""

import re

from cmx_report import metrics
from cmx_report.report.charts.text_width import text_width
from cmx_report.report.sections.base import Section
from cmx_report.report.wording.numbers import span
from cmx_report.report.wording.terms import sentences
from cmx_report.support import text

# What a value and its interval may take up in the PDF's columns of set widths, in ems.
_VALUE_ROOM, _INTERVAL_ROOM = 5.2, 9.2

# How the method of a mean of repeats ends. One sentence says that for all the metrics.
_OVER_REPEATS = ", over repeats"


class MetricsSection(Section):
    """Shows every metric of each model, with its interval and the method that made it."""

    title = "Appendix: every metric"

    @property
    def metric_tables(self) -> list[tuple[list[str], list[str]]]:
        """The models and metrics of each table. Three models fill a page's width, and a lone one fills half."""
        names, keys = list(self.view.models), self.view.metric_keys
        if len(names) == 1:
            half = (len(keys) + 1) // 2
            return [(names, keys[:half]), (names, keys[half:])]
        across = 2 if len(names) == 4 else 3
        return [(names[start : start + across], keys) for start in range(0, len(names), across)]

    @property
    def has_short_figures(self) -> bool:
        """Whether columns of set widths hold every figure. WeasyPrint then need not measure each cell."""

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

    @property
    def lead(self) -> str:
        return f"This appendix gives every metric on {self.measured_on}, each with its {self.confidence} interval."

    def _by(self, attribute: str) -> dict[str, list[str]]:
        """Groups the metrics' names by their estimates' `reason` or `method`."""
        view, found = self.view, dict[str, dict[str, None]]()
        for key in view.metric_keys:
            for estimate in (view.estimate(view.measured(name), key) for name in view.models):
                if estimate and (said := getattr(estimate, attribute)):
                    said = f"undefined where {said}" if estimate.value is None else said.removesuffix(_OVER_REPEATS)
                    found.setdefault(said, {})[self.metric(key).phrase] = None
        return {said: list(phrases) for said, phrases in found.items()}

    @property
    def caveats(self) -> str:
        return " ".join(
            f"{text.capital(text.listed(phrases, 6))}: {reason}." for reason, phrases in self._by("reason").items()
        )

    @property
    def methods(self) -> str:
        has_repeats = any(model.repeats for model in self.view.result.models if model.name in self.view.models)
        return sentences(
            *(f"{text.capital(method)}: {text.listed(phrases, 30)}." for method, phrases in self._by("method").items()),
            has_repeats and "The interval of a model with repeats is widened by how much they differ.",
            "A change in a rate has McNemar’s exact test where cases are independent and unweighted. Any other p-value "
            "is the level at which the change’s interval just reaches 0.",
        )
