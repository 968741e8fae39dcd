"""The message of the finding `weak-slice`."""

from dataclasses import dataclass
from functools import cached_property

from cmx_report import metrics
from cmx_report.facts.findings import Finding, WeakSlice
from cmx_report.facts.review import ReviewFacts
from cmx_report.report.wording.metrics import in_counts_or_share
from cmx_report.report.wording.terms import named, sentences, vocabulary
from cmx_report.report.wording.vocabulary import Vocabulary
from cmx_report.support import text


def mending_shift(finding: Finding) -> str | None:
    shift = finding.intercept_shift
    return (
        None if shift is None else f"To recalibrate there, shift the intercept by {text.signed(text.number(shift, 2))}."
    )


@dataclass(frozen=True)
class WeakSliceWording:
    """Words how the candidate does in a slice, what does better, and what that comes to."""

    review: ReviewFacts
    finding: WeakSlice

    @cached_property
    def _words(self) -> Vocabulary:
        return vocabulary(self.review)

    @property
    def message(self) -> str:
        finding, baseline = self.finding, named(self.review.result.baseline)
        where = text.capital(self._words.in_slice(finding.slice))
        if finding.metric == "observed_expected":
            return (
                f"{where}, the probabilities of {named(finding.model)} are too {'low' if finding.value > 1 else 'high'}"
                f": observed over expected is {finding.value:.2f}, against {finding.elsewhere:.2f} elsewhere. "
                f"{mending_shift(finding)}"
            )
        standards = {"elsewhere": finding.elsewhere, f"for {baseline}": finding.of_baseline}
        against = text.listed(f"{self._shown(value)} {name}" for name, value in standards.items() if value is not None)
        return sentences(
            f"{where}, {named(finding.model)} {self._deed}, against {against}.", self._outcome, mending_shift(finding)
        )

    @property
    def _key(self) -> str:
        # The counts of errors read better than those of cases left alone.
        return "fpr" if self.finding.metric == "specificity" else self.finding.metric

    def _shown(self, value: float) -> str:
        return metrics.ALL[self._key].show(value if self._key == self.finding.metric else 1 - value)

    @property
    def _deed(self) -> str:
        finding = self.finding
        dataset = next(dataset for dataset in self.review.result.datasets if dataset.name == finding.dataset)
        point = self.review.point(finding.dataset, finding.model, finding.slice)
        clause = point and in_counts_or_share(self._key, point, dataset, self._words)
        return clause or f"has {metrics.ALL[self._key].phrase} {self._shown(finding.value)}"

    @property
    def _outcome(self) -> str | None:
        """What counts in the candidate's favour there or, if nothing does, what the extra errors cost."""
        finding, words, baseline = self.finding, self._words, named(self.review.result.baseline)
        match finding.relief:
            case "cheaper":
                return f"Yet it costs less there than {baseline}."
            case "better":
                return f"Yet that improves on {baseline}."
            case "offset":
                other = words.miss if self._key == "fpr" else words.false_alarm
                return f"Fewer {other.many} there make up for the cost."
        if finding.excess_cost is None or not (unit := self.review.primary.unit):
            return None
        errors = {"recall": words.miss.many, "fpr": words.false_alarm.many}.get(self._key, "errors")
        return f"The extra {errors} cost about {metrics.COST.show(finding.excess_cost, unit=unit)}."
