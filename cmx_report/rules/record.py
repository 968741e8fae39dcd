"""How results store a decision rule."""

from dataclasses import asdict
from typing import Any

from cmx_report import rules
from cmx_report.rules import DecisionRule, RuleKind, StoredRule
from cmx_report.support.records import Record, absent


class RuleRecord(Record):
    """The fields that record a decision rule."""

    # For groups it is the fall-back. In a multiclass task, a case whose highest score is below it is reviewed.
    threshold: float | None
    rule: RuleKind | None = absent()
    review_from: float | None = absent()
    threshold_by: str | None = absent()
    group_thresholds: dict[str, float] | None = absent()
    label_thresholds: dict[str, float] | None = absent()

    def decision_rule(self, model: str) -> DecisionRule:
        groups = self.threshold_by, self.group_thresholds
        stored = StoredRule(self.threshold, self.rule, self.review_from, *groups, self.label_thresholds)
        return rules.from_stored(model, stored)


def rule_fields(rule: DecisionRule | None) -> dict[str, Any]:
    """The fields of a `RuleRecord`."""
    fields = asdict(rules.stored(rule))
    return {"rule": fields.pop("kind"), **fields}
