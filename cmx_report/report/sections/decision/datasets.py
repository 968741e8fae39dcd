"""The table of page one that names every judged dataset, where there are several."""

import math
from dataclasses import dataclass
from functools import cached_property

from cmx_report.facts.gates import WORST_FIRST
from cmx_report.report.charts.base import CHARACTER, all_shortened
from cmx_report.report.sections.base import ReportPart
from cmx_report.report.sections.datasets import DatasetsSection
from cmx_report.report.wording.terms import named, sentences
from cmx_report.result import GateStatus

# For one, two and three tables side by side: the most datasets, metrics, and characters of a name.
_LAYOUTS = ((10, 5, 60), (24, 3, 20), (math.inf, 2, 16))
# Side by side, the tables have room for only a sign of a status.
_SIGNS = {"fail": "×", "inconclusive": "?"}


@dataclass(frozen=True)
class DatasetRow:
    """The candidate on one dataset. Each figure comes with whether it is the worst of its metric."""

    name: str
    cases: int
    figures: list[tuple[str, bool]]
    # Set if a gate there keeps the verdict from being a pass.
    status: GateStatus | None


class DatasetTables(ReportPart):
    """Is empty where one dataset is judged."""

    @cached_property
    def _section(self) -> DatasetsSection:
        return DatasetsSection(self.view)

    @property
    def across(self) -> int:
        return next(place for place, (most, _, _) in enumerate(_LAYOUTS, 1) if len(self.judged) <= most)

    @cached_property
    def keys(self) -> list[str]:
        """The main metrics, as many as there is room for. The one that tells the weakest dataset comes first."""
        keys = dict.fromkeys(filter(None, (self._section.key, *self.view.headline_keys())))
        return list(keys)[: _LAYOUTS[self.across - 1][1]]

    @cached_property
    def tables(self) -> list[list[DatasetRow]]:
        if not self.has_several_datasets:
            return []
        columns = [self._column(key) for key in self.keys]
        names = all_shortened(self.judged, CHARACTER * _LAYOUTS[self.across - 1][2])
        cases = {dataset.name: dataset.cases for dataset in self.result.datasets}
        rows = [
            DatasetRow(name, cases[own], [column[own] for column in columns], self._status(own))
            for name, own in zip(names, self.judged, strict=True)
        ]
        each = math.ceil(len(rows) / self.across)
        return [rows[start : start + each] for start in range(0, len(rows), each)]

    def _column(self, key: str) -> dict[str, tuple[str, bool]]:
        metric, values = self.metric(key), self._section.values(self.result.candidate, key)
        differ = metric.better and len(set(values.values())) > 1
        worst = max(values.values(), key=lambda value: metric.sign * value) if differ else None
        return {
            name: (metric.show(values[name]), values[name] == worst) if name in values else ("–", False)
            for name in self.judged
        }

    def _status(self, dataset: str) -> GateStatus | None:
        blocking = (gate.status for gate in self.result.gates if gate.dataset == dataset and gate.blocks)
        return min(blocking, key=WORST_FIRST.index, default=None)

    def badge(self, status: GateStatus) -> str:
        return _SIGNS[status] if self.across > 1 else status.capitalize()

    @property
    def summary(self) -> str:
        return self._section.lead if self.has_several_datasets else ""

    @property
    def note(self) -> str:
        result = self.result
        is_tuned = self.view.recommendation(result.candidate).origin != "fixed" and not result.fold_candidates
        return sentences(
            f"These figures are for {named(result.candidate)}, and the worst of each is bold.",
            self.across > 1
            and any(map(self._status, self.judged))
            and "A gate fails on one that is marked ×, and is not settled on one with a question mark.",
            is_tuned and result.tuned_on in self.judged and f"{named(result.tuned_on)} also chose the rule.",
            f"The figures below are for {named(result.measured_on)} alone, unless they say otherwise.",
        )
