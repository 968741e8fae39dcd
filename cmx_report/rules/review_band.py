"""The rule of a binary score with two thresholds, between which a person decides."""

from dataclasses import dataclass
from typing import Self

from cmx_report.rules.base import Cases, Column, DecisionRule
from cmx_report.rules.record import RuleRecord


@dataclass(frozen=True)
class ReviewBand(DecisionRule):
    """Flags a case at `threshold`, sends it to review from `review_from` up to that, and passes it otherwise."""

    review_from: float
    threshold: float

    tag = "review_band"
    can_review = True

    @property
    def thresholds(self) -> tuple[float, ...]:
        return self.review_from, self.threshold

    @property
    def named_thresholds(self) -> dict[str, float]:
        return {"review_from": self.review_from, "threshold": self.threshold}

    @property
    def reviewed_score(self) -> float:
        return self.review_from

    def decide(self, cases: Cases[Column]) -> Column:
        oriented = list(map(cases.scale(self.model).oriented, self.thresholds))
        return cases.select(cases.thresholds_reached(self.model, oriented), [0, cases.classes, 1])

    def stored(self) -> RuleRecord:
        return RuleRecord(rule_kind=self.tag, threshold=self.threshold, review_from=self.review_from)

    @classmethod
    def from_stored(cls, model: str, record: RuleRecord) -> Self:
        assert record.review_from is not None and record.threshold is not None
        return cls(model, record.review_from, record.threshold)
