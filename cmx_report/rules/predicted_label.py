"""The rule of a model that saved its decisions."""

from dataclasses import dataclass

from cmx_report.rules.base import Cases, Column, DecisionRule
from cmx_report.rules.record import RuleRecord


@dataclass(frozen=True)
class PredictedLabel(DecisionRule):
    """Decides as the model's `prediction` column says."""

    tag = "given"
    is_compound = False

    def decide(self, cases: Cases[Column]) -> Column:
        return cases.predicted_class(self.model)

    def stored(self) -> RuleRecord:
        return RuleRecord(rule_kind=self.tag, threshold=None, rule="given")
