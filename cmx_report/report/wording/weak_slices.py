"""The message of the finding `weak-slice`."""

from dataclasses import dataclass
from functools import cached_property

from cmx_report import metrics
from cmx_report.facts.findings import WeakSlice
from cmx_report.facts.review import ReviewFacts
from cmx_report.report.wording.metrics import in_counts_or_share
from cmx_report.report.wording.terms import named, sentences, vocabulary
from cmx_report.report.wording.vocabulary import Vocabulary


@dataclass(frozen=True)
class WeakSliceWording:
    """Words how the candidate does in a slice, what does better, and what the extra errors cost."""

    review: ReviewFacts
    finding: WeakSlice

    @cached_property
    def _words(self) -> Vocabulary:
        return vocabulary(self.review)

    @property
    def message(self) -> str:
        finding, baseline = self.finding, self.review.result.baseline
        beside = "" if finding.of_baseline is None else f", and {self._done_by(baseline, finding.of_baseline)}"
        return sentences(
            f"Where {self._words.slice_clause(finding.slice)}, {self._done_by(finding.model, finding.value)}{beside}.",
            finding.elsewhere is not None
            and f"Elsewhere, that share is {self._shown(finding.elsewhere)} for {named(finding.model)}.",
            self._cost,
            self._offset,
        )

    @property
    def _key(self) -> str:
        # The counts of errors read better than those of cases left alone.
        return "fpr" if self.finding.metric == "specificity" else self.finding.metric

    def _shown(self, value: float) -> str:
        return metrics.ALL[self._key].show(value if self._key == self.finding.metric else 1 - value)

    def _done_by(self, model: str | None, value: float) -> str:
        dataset = next(dataset for dataset in self.review.result.datasets if dataset.name == self.finding.dataset)
        point = self.review.point(self.finding.dataset, model, self.finding.slice)
        clause = point and in_counts_or_share(self._key, point, dataset, self._words)
        return f"{named(model)} {clause or f'has {metrics.ALL[self._key].phrase} {self._shown(value)}'}"

    @property
    def _is_against_elsewhere(self) -> bool:
        return self.finding.elsewhere is not None and self.finding.elsewhere >= (self.finding.of_baseline or 0)

    @property
    def _cost(self) -> str | None:
        extra, unit = self.finding.excess_cost, self.review.primary.unit
        if extra is None or not unit:
            return None
        errors = {"recall": self._words.miss.many, "fpr": self._words.false_alarm.many}.get(self._key, "errors")
        against = "" if self._is_against_elsewhere else f" over {named(self.review.result.baseline)}"
        return (
            f"At their average cost, the extra {errors}{against} come to about "
            f"{metrics.COST.show(extra, unit=unit)} in this data."
        )

    @property
    def _offset(self) -> str | None:
        """Said where the other kind of error is rarer in the slice, so that it may cost no more in all."""
        finding, words = self.finding, self._words
        other = {"recall": "fpr", "fpr": "fnr"}.get(self._key)
        # The slice is better than the rest exactly when it is better than the whole.
        standard = (finding.model, None) if self._is_against_elsewhere else (self.review.result.baseline, finding.slice)
        own, theirs = (
            point.metrics[other].value if point and other else None
            for point in (
                self.review.point(finding.dataset, *place) for place in ((finding.model, finding.slice), standard)
            )
        )
        if not self._cost or own is None or theirs is None or own >= theirs:
            return None
        return (
            f"Against that, it has a lower rate of {(words.miss if other == 'fnr' else words.false_alarm).many} there."
        )
