"""The cross-validated form of a rule, by which it is judged on the rows that tuned it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from cmx_report.rules.base import Cases, Column, DecisionRule
from cmx_report.rules.record import RuleRecord


@dataclass(frozen=True)
class ByFold(DecisionRule):
    """Decides each fold by the rule that the other folds chose. It is stored as `deployed`, which all folds chose."""

    deployed: DecisionRule
    # Each fold's name and rule. Where the model was chosen too, a rule may be another model's.
    folds: tuple[tuple[str, DecisionRule], ...]

    @property
    def models(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(rule.model for _, rule in self.folds))

    @property
    def as_deployed(self) -> DecisionRule:
        return self.deployed

    def renamed(self, name_of: Callable[[str], str]) -> Self:
        folds = tuple((fold, rule.renamed(name_of)) for fold, rule in self.folds)
        return replace(self, deployed=self.deployed.renamed(name_of), folds=folds)

    def n_actions(self, n_classes: int) -> int:
        return max(rule.n_actions(n_classes) for _, rule in self.folds)

    def decide(self, cases: Cases[Column]) -> Column:
        actions = {rule: rule.decide(cases) for rule in dict.fromkeys(rule for _, rule in self.folds)}
        return cases.by_fold({fold: actions[rule] for fold, rule in self.folds})

    def stored(self) -> RuleRecord:
        return self.deployed.stored()
