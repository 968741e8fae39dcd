"""The rule of a multilabel model: a threshold for each label's score."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from cmx_report.rules.base import Cases, Column, DecisionRule
from cmx_report.rules.record import RuleRecord
from cmx_report.rules.threshold import Threshold


@dataclass(frozen=True)
class LabelThresholds(DecisionRule):
    """Gives a case every label whose score reaches its threshold."""

    # Each label's name and threshold, in the task's order.
    labels: tuple[tuple[str, float], ...]

    tag = "label_thresholds"
    is_multilabel = True

    @property
    def part_thresholds(self) -> dict[str, float]:
        return dict(self.labels)

    def of_label(self, label: str) -> Threshold:
        return Threshold(self.model, dict(self.labels)[label])

    def decide(self, cases: Cases[Column]) -> Column:
        oriented = cases.scale(self.model).oriented
        return cases.labels_reached(self.model, [oriented(threshold) for _, threshold in self.labels])

    def stored(self) -> RuleRecord:
        return RuleRecord(rule_kind=self.tag, threshold=None, label_thresholds=dict(self.labels))

    @classmethod
    def from_stored(cls, model: str, record: RuleRecord) -> Self:
        assert record.label_thresholds
        return cls(model, tuple(record.label_thresholds.items()))

    def basis_parameters(self, group_key: Callable[[str], object]) -> dict[str, object]:
        return {"labels": dict(self.labels)}
