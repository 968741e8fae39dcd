"""The section on differences between groups."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from cmx_report.report.sections.base import Section
from cmx_report.report.wording.metrics import as_share
from cmx_report.report.wording.terms import named, sentences
from cmx_report.result import Disparity, Estimate, Evaluation, flat_slice
from cmx_report.support import text

# The name that the literature gives to each rate's being the same in every group.
_CRITERIA = {
    "alert_rate": "Demographic parity",
    "unflagged_rate": "Demographic parity",
    "recall": "Equal opportunity",
    "fnr": "Equal opportunity",
    "fpr": "Equalised odds",
    "precision": "Predictive parity",
    "accuracy": "Accuracy equality",
    "exact_match": "Accuracy equality",
}

_MOST_GROUPS = 30


@dataclass(frozen=True)
class GroupRow:
    """One group under the candidate and then, if it has a rule, the baseline."""

    name: str
    evaluations: list[Evaluation]
    # The reference group has none.
    disparities: list[Disparity]


@dataclass(frozen=True)
class GroupTable:
    """The groups of one column on one dataset. If there are too many, the largest are kept."""

    dataset: str
    column: str
    reference: GroupRow
    rows: list[GroupRow]
    left_out: int


class GroupsSection(Section):
    """Shows each group's rates as ratios to the reference group's, for the candidate and the baseline."""

    title = "Ratios between slices"

    def applies(self, medium: str) -> bool:
        return bool(self.tables)

    @cached_property
    def tables(self) -> list[GroupTable]:
        view, result = self.view, self.result
        evaluations = {(one.dataset, one.model, *flat_slice(one.slice)): one for one in result.evaluations if one.slice}
        by_table: dict[tuple[str, str, str], dict[str, list[Disparity]]] = {}
        for model in dict.fromkeys([result.candidate, result.baseline]):
            for found in (one for one in result.disparities if one.model == model and view.is_shown(one.dataset)):
                column, group = flat_slice(found.slice)
                groups = by_table.setdefault((found.dataset, column or "", found.reference), {})
                groups.setdefault(group or "", []).append(found)
        tables = []
        for (dataset, column, reference), groups in by_table.items():
            models = [found.model for found in next(iter(groups.values()))]
            first, *rows = (
                GroupRow(name, [evaluations[dataset, model, column, name] for model in models], found)
                for name, found in [(reference, []), *groups.items()]
            )
            kept = [row.name for row in sorted(rows, key=lambda row: -row.evaluations[0].cases)[:_MOST_GROUPS]]
            tables.append(
                GroupTable(dataset, column, first, [row for row in rows if row.name in kept], len(rows) - len(kept))
            )
        return tables

    @staticmethod
    def sure_gap(ratio: Estimate) -> float:
        """The distance on a log scale from 1 to the ratio's interval. It is 0 if the interval holds 1."""
        above = math.log(ratio.low) if ratio.low else 0.0
        return max(0.0, above, -math.log(ratio.high) if ratio.high else 0.0)

    @property
    def criteria(self) -> list[tuple[str, int]]:
        """Each fairness criterion, with the number of columns that it spans."""
        return [
            (name, len(list(keys))) for name, keys in groupby(self.view.task.disparity_metrics, _CRITERIA.__getitem__)
        ]

    @property
    def lead(self) -> str:
        models = [evaluation.model for evaluation in self.tables[0].reference.evaluations]
        gaps = (self._clearest_gap(model) for model in models)
        return sentences(*gaps)

    def _clearest_gap(self, model: str) -> str:
        gaps = [
            (self.sure_gap(ratio), key, found, own, theirs)
            for table in self.tables
            for row in table.rows
            for found, own, theirs in zip(row.disparities, row.evaluations, table.reference.evaluations, strict=True)
            if found.model == model
            for key, ratio in found.ratios.items()
        ]
        size, key, found, own, theirs = max(gaps, key=lambda gap: gap[0])
        if not size:
            return f"For {named(model)}, every difference could be chance."
        there, elsewhere = (self.shown(key, self.rate(one, key).value) for one in (own, theirs))
        return (
            f"For {named(model)}, the clearest gap is {self.words.in_slice(found.slice)}: it "
            f"{as_share(key, there, self.words)} there, against {elsewhere} in {named(found.reference)}."
        )

    def rate(self, evaluation: Evaluation, key: str) -> Estimate:
        """A rate as it was observed, whatever prevalence the priority restates figures for."""
        point = evaluation.chosen(self.view.primary.name)
        return point.metrics[key] if point else Estimate(value=None)

    @staticmethod
    def ratio(value: float) -> str:
        return f"{value:.2f}" if 0.1 <= value < 100 else text.number(value, 2)

    def ratio_span(self, ratio: Estimate) -> str:
        if ratio.low is None:
            return ""
        return (
            f"from {self.ratio(ratio.low)}"
            if ratio.high is None
            else f"{self.ratio(ratio.low)}–{self.ratio(ratio.high)}"
        )

    @property
    def key(self) -> str:
        return (
            f"Each figure is a rate over the reference’s, with its {self.confidence} interval. It is bold if that "
            f"leaves out 1, as about one in {text.typed(round(1 / (1 - self.result.confidence)))} will by chance. "
            "The criteria usually cannot all hold, and no tolerance is assumed."
        )

    def left_out_note(self, table: GroupTable) -> str:
        return f"{table.left_out} smaller slices are left out. metrics.csv has them all."
