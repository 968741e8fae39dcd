"""The section on gains and lift."""

from cmx_report.report.sections.base import Section
from cmx_report.report.wording.numbers import span
from cmx_report.report.wording.terms import named, sentences
from cmx_report.result import Evaluation
from cmx_report.support import text


class GainsSection(Section):
    """Shows the candidate's and the baseline's cases by decile of the score."""

    title = "Gains and lift"

    def applies(self, medium: str) -> bool:
        return bool(self.evaluations)

    @property
    def evaluations(self) -> list[Evaluation]:
        """The evaluations of the candidate and the baseline or, if neither has scores, of the first model that has."""
        by_model = {name: found for name in self.view.models if (found := self.view.measured(name)).gains}
        main = [
            by_model[name] for name in dict.fromkeys([self.result.candidate, self.result.baseline]) if name in by_model
        ]
        return main or list(by_model.values())[:1]

    @property
    def lead(self) -> str:
        evaluation = self.evaluations[0]
        top, words = (evaluation.gains or [])[0], self.words
        return (
            f"The first {text.percent(top.cumulative_share)} of {words.case.many} that {named(evaluation.model)} would "
            f"flag hold {text.percent(top.cumulative_gain)} of all {words.positive.many}. That is "
            f"{text.number(top.lift, 2)} times as many as a random choice would find."
        )

    def summary(self, evaluation: Evaluation) -> str:
        figures = (
            f"{self.metric(key).phrase} is {self.shown(key, found.value)} ({span(found, key)})"
            for key in ("gini", "ks")
            if (found := evaluation.metrics[key]).value is not None
        )
        return f"Its {listed}." if (listed := " and its ".join(figures)) else ""

    @property
    def key(self) -> str:
        dataset = self.view.dataset
        return sentences(
            "Equal scores stay together, which can make the tenths uneven.",
            (dataset.weighted or dataset.labelled is not None) and "The counts are weighted.",
        )
