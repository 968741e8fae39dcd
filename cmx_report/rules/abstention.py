"""The rule of a multiclass model that leaves a case to a person when it is unsure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from cmx_report.rules.base import Cases, Column, DecisionRule
from cmx_report.rules.class_scores import HighestScore, MinExpectedCost
from cmx_report.rules.record import RuleRecord


@dataclass(frozen=True)
class Abstention(DecisionRule):
    """Decides as `when_sure` does where the highest score reaches `threshold`, and sends any other case to review."""

    when_sure: HighestScore | MinExpectedCost
    threshold: float

    tag = "abstention"
    can_review = True

    @property
    def cost_matrix(self) -> Sequence[Sequence[float]] | None:
        return self.when_sure.cost_matrix

    def with_costs(self, costs: Sequence[Sequence[float]]) -> Self:
        return replace(self, when_sure=self.when_sure.with_costs(costs))

    def renamed(self, name_of: Callable[[str], str]) -> Self:
        return replace(self, model=name_of(self.model), when_sure=self.when_sure.renamed(name_of))

    def decide(self, cases: Cases[Column]) -> Column:
        is_sure = cases.top_score_reaches(self.model, [cases.scale(self.model).oriented(self.threshold)])
        return cases.select(is_sure, [cases.classes, self.when_sure.decide(cases)])

    def stored(self) -> RuleRecord:
        return RuleRecord(rule_kind=self.tag, threshold=self.threshold, rule=self.when_sure.stored().rule)

    @classmethod
    def from_stored(cls, model: str, record: RuleRecord) -> Self:
        assert record.threshold is not None
        when_sure = MinExpectedCost(model) if record.rule == "least_cost" else HighestScore(model)
        return cls(model, when_sure, record.threshold)
