"""The section on each label of a multilabel task."""

from cmx_report.report.facts.labels import label_rows
from cmx_report.report.wording.sections import SectionWording
from cmx_report.report.wording.terms import named, sentences
from cmx_report.support import text


class LabelsWording(SectionWording):
    """Which label needs attention, and how to read the table and the matrices."""

    @property
    def costliest(self) -> str:
        """The label whose errors cost most or, where there are no costs, the one with most errors."""
        rows, words = label_rows(self.view), self.words
        counts = rows[0].own.counts if rows else None
        if counts is None or not counts.fn + counts.fp:
            return ""
        first, total = rows[0], sum(row.burden for row in rows)
        burden = "cost" if self.view.primary.has_costs and not self.view.primary.assumed else "errors"
        return (
            f"{named(words.class_name(first.label))} accounts for {text.percent(first.burden / (total or 1), 0)} "
            f"of the {burden}. {named(self.result.candidate)} finds it in {text.count(counts.tp)} of the "
            f"{words.case.counted(counts.tp + counts.fn)} that have it, "
            f"and gives it wrongly to {text.count(counts.fp)}."
        )

    @property
    def lead(self) -> str:
        opening = f"Each of the {len(self.result.classes)} labels is a decision of its own, with its own threshold."
        return sentences(opening, self.costliest)

    @property
    def table_note(self) -> str:
        order = "that costs most" if self.view.primary.has_costs else "with most errors"
        return sentences(
            f"The label {order} comes first.",
            self.range_note("the range beside it"),
            self.view.primary.has_costs and f"The labels’ costs add up to the {self.metric('cost').phrase}.",
            self.costs_are(self.view.primary),
            f"Recall is the share of the {self.words.case.many} with a label in which the model finds it.",
            "Precision is how often the model is right when it gives that label.",
        )

    def spoken(self, label: str, cells: dict[str, float]) -> str:
        """One label's matrix for a screen reader."""
        words = self.words
        return (
            f"{words.class_name(label)}: found {text.count(cells['tp'])} times, {words.miss.counted(cells['fn'])}, "
            f"{words.false_alarm.counted(cells['fp'])} and rightly left out {text.count(cells['tn'])} times"
        )

    @property
    def cell_names(self) -> dict[str, str]:
        return {"tp": "found", "fn": self.words.miss.many, "fp": self.words.false_alarm.many, "tn": "rightly left out"}

    def more_labels(self, shown: int) -> str:
        return f"These are the first {shown} of the {len(self.result.classes)} labels in the section Labels."
