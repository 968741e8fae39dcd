"""The rule of a binary score whose threshold depends on the case's value in a column."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from cmx_report.rules.base import Cases, Column, DecisionRule
from cmx_report.rules.record import RuleRecord


@dataclass(frozen=True)
class GroupThresholds(DecisionRule):
    """Flags a case at its group's threshold. A group that has none, and a case that has no group, get `fallback`."""

    column: str
    # Each group's name and threshold.
    groups: tuple[tuple[str, float], ...]
    fallback: float

    tag = "group_thresholds"

    @property
    def group_column(self) -> str:
        return self.column

    @property
    def part_thresholds(self) -> dict[str, float]:
        return dict(self.groups)

    def decide(self, cases: Cases[Column]) -> Column:
        oriented = cases.scale(self.model).oriented
        own = {group: oriented(threshold) for group, threshold in self.groups}
        return cases.reaches_own_threshold(self.model, self.column, own, oriented(self.fallback))

    def stored(self) -> RuleRecord:
        return RuleRecord(
            rule_kind=self.tag, threshold=self.fallback, threshold_by=self.column, group_thresholds=dict(self.groups)
        )

    @classmethod
    def from_stored(cls, model: str, record: RuleRecord) -> Self:
        assert record.threshold_by is not None and record.threshold is not None
        return cls(model, record.threshold_by, tuple((record.group_thresholds or {}).items()), record.threshold)

    def basis_parameters(self, group_key: Callable[[str], object]) -> dict[str, object]:
        return {"groups": [self.column, {group_key(group): threshold for group, threshold in self.groups}]}
