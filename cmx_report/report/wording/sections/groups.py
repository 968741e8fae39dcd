"""The section on differences between groups."""

from cmx_report.report.facts.disparities import GroupTable, sure_gap
from cmx_report.report.wording.metrics import as_share
from cmx_report.report.wording.sections import SectionWording
from cmx_report.report.wording.terms import named, sentences
from cmx_report.result import Estimate, Evaluation
from cmx_report.support import text

# The name that the literature gives to each rate's being the same in every group.
CRITERIA = {
    "alert_rate": "Demographic parity",
    "unflagged_rate": "Demographic parity",
    "recall": "Equal opportunity",
    "fnr": "Equal opportunity",
    "fpr": "Equalised odds",
    "precision": "Predictive parity",
    "accuracy": "Accuracy equality",
    "exact_match": "Accuracy equality",
}


class GroupsWording(SectionWording):
    """The clearest gap, how to read the ratios, and what the criteria are."""

    def lead(self, tables: list[GroupTable]) -> str:
        models = [evaluation.model for evaluation in tables[0].reference.evaluations]
        gaps = (self._clearest_gap(tables, model) for model in models)
        return sentences("Here each group is compared with a reference group.", *gaps)

    def _clearest_gap(self, tables: list[GroupTable], model: str) -> str:
        gaps = [
            (sure_gap(ratio), key, found, own, theirs)
            for table in tables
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
            f"For {named(model)}, the clearest gap is where {self.words.slice_clause(found.slice)}: it "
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
            "The reference group shows its own rates. Each other figure is the group’s rate divided by the reference "
            f"group’s, so 1 means that they are the same. Under it is its {self.confidence} interval, and it is bold "
            "if that leaves out 1. Among many ratios, about one in "
            f"{text.typed(round(1 / (1 - self.result.confidence)))} is bold by chance alone."
        )

    @property
    def criteria(self) -> str:
        words = self.words
        return sentences(
            self.view.task.positive is not None
            and "Demographic parity asks that every group is flagged equally often. Equal opportunity asks that "
            f"{words.positive.many} are caught equally often, and equalised odds also that {words.negative.many} are "
            "wrongly flagged equally often. Predictive parity asks that a flag is right equally often. Where "
            f"{words.positive.many} are more common in one group than in another, these cannot all hold at once.",
            "This report assumes no tolerance, such as four fifths. A condition can set one.",
        )

    def left_out_note(self, table: GroupTable) -> str:
        return f"{table.left_out} smaller groups are left out. metrics.csv has them all."
