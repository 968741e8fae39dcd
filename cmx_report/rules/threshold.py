"""The rule of a binary score: flag a case when its score reaches a threshold."""

from dataclasses import dataclass
from typing import Self

from cmx_report.rules.base import Cases, Column, DecisionRule
from cmx_report.rules.record import RuleRecord


@dataclass(frozen=True)
class Threshold(DecisionRule):
    """Flags a case whose score reaches `value`."""

    value: float

    tag = "threshold"
    is_compound = False

    @property
    def thresholds(self) -> tuple[float, ...]:
        return (self.value,)

    def decide(self, cases: Cases[Column]) -> Column:
        return cases.thresholds_reached(self.model, [cases.scale(self.model).oriented(self.value)])

    def stored(self) -> RuleRecord:
        return RuleRecord(rule_kind=self.tag, threshold=self.value)

    @classmethod
    def from_stored(cls, model: str, record: RuleRecord) -> Self:
        assert record.threshold is not None
        return cls(model, record.threshold)
