"""The rules of a model that has a score for each class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from cmx_report.rules.base import Cases, Column, DecisionRule
from cmx_report.rules.record import RuleRecord


@dataclass(frozen=True)
class HighestScore(DecisionRule):
    """Names the class whose score is highest (the argmax)."""

    tag = "highest_score"
    is_compound = False

    def decide(self, cases: Cases[Column]) -> Column:
        return cases.highest_score(self.model)

    def stored(self) -> RuleRecord:
        return RuleRecord(rule_kind=self.tag, threshold=None, rule="highest_score")


@dataclass(frozen=True)
class MinExpectedCost(DecisionRule):
    """Names the class of least expected cost, reading the scores as probabilities."""

    # Indexed [actual class][action]. They are the priority's, so results do not store them with the rule.
    costs: tuple[tuple[float, ...], ...] = ()

    tag = "least_cost"
    is_compound = False

    @property
    def cost_matrix(self) -> Sequence[Sequence[float]]:
        return self.costs

    def with_costs(self, costs: Sequence[Sequence[float]]) -> Self:
        return replace(self, costs=tuple(map(tuple, costs)))

    def decide(self, cases: Cases[Column]) -> Column:
        return cases.least_expected_cost(self.model, self.costs)

    def stored(self) -> RuleRecord:
        return RuleRecord(rule_kind=self.tag, threshold=None, rule="least_cost")
