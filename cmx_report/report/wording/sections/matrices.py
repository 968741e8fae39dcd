"""The section of confusion matrices."""

from cmx_report.report.confusions import confusions
from cmx_report.report.wording.sections import SectionWording
from cmx_report.report.wording.terms import named, sentences
from cmx_report.result import (
    Evaluation,
    Point,
)
from cmx_report.support import text


class MatricesWording(SectionWording):
    """What the matrices show, and what is left out."""

    not_all_drawn = "Not every matrix is drawn. metrics.csv has the counts of each, with intervals for every metric."

    @property
    def lead(self) -> str:
        result, point, words = self.result, self.view.point(self.result.candidate), self.words
        if self.view.task.positive is not None or point is None or not point.matrix:
            return "Each matrix counts the right and wrong decisions of one model with one rule."
        worst = [
            f"{named(words.class_names[one.predicted])} when the truth is {named(words.class_names[one.actual])} "
            f"({text.count(one.cases)} of {words.case.counted(one.of_class)})"
            for one in confusions(point)[:3]
        ]
        opening = f"On {self.measured_on}, {named(result.candidate)}"
        return f"{opening} errs most often by saying {text.listed(worst)}." if worst else f"{opening} makes no error."

    @property
    def key(self) -> str:
        return sentences(
            "Right decisions are blue, and errors are orange with a folded corner. The darker a cell, the larger its "
            "share of the true class.",
            self.view.task.has_threshold and "A bold heading marks the rule that the main priority chose.",
            self.view.has_review
            and f"The grey cells hold the reviewed {self.words.case.many}, which the figures count as decided rightly.",
            self.view.dataset.labelled is not None and "Where labels are pending, the counts are estimates.",
            self.result.fold_candidates is not None
            and "“By fold” decides each fold by the rule that the other folds chose.",
            self.view.primary.prevalence is not None and "Only the cost is restated for the stated prevalence here.",
        )

    def heading(self, model: str, point: Point) -> str:
        return "by fold" if point.folds else self.short_rule(model, point)

    def caption(self, evaluation: Evaluation, point: Point) -> str:
        return f"{evaluation.model} on {evaluation.dataset}, {self.heading(evaluation.model, point)}"

    def spoken(self, evaluation: Evaluation, point: Point) -> str:
        """A binary matrix for a screen reader."""
        counts, words = point.counts, self.words
        assert counts
        return (
            f"{self.caption(evaluation, point)}: {words.positive.counted(counts.tp)} caught, "
            f"{words.miss.counted(counts.fn)}, "
            f"{words.false_alarm.counted(counts.fp)} and {words.negative.counted(counts.tn)} left alone"
            + f", among which {text.count(sum(point.reviewed or ()))} were reviewed"
            * bool(point.reviewed)
        )

    def confused_note(self, shown: int) -> str:
        return f"These are the {shown} most confused of the {len(self.result.classes)} classes."

    def classes_note(self, shown: int) -> str:
        left_out = (
            shown < len(self.result.classes) and f"Only the {shown} weakest are listed, and metrics.csv has them all."
        )
        return sentences("The weakest class comes first.", left_out, self.meaning("recall"), self.meaning("precision"))
