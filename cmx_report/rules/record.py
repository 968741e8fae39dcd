"""How results store a decision rule."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from pydantic import field_validator, model_validator

from cmx_report.support.records import Record, absent

if TYPE_CHECKING:
    from cmx_report.rules.base import DecisionRule


class RuleRecord(Record):
    """The fields that record a decision rule. All are None where there is no rule."""

    # The tag of its kind, which says what the other fields mean.
    rule_kind: str | None = absent()
    # For groups it is the fall-back. In a multiclass task, a case whose highest score is below it is reviewed.
    threshold: float | None
    # How a class is named, where no threshold does that.
    rule: Literal["given", "highest_score", "least_cost"] | None = absent()
    review_from: float | None = absent()
    threshold_by: str | None = absent()
    group_thresholds: dict[str, float] | None = absent()
    label_thresholds: dict[str, float] | None = absent()

    @model_validator(mode="before")
    @classmethod
    def _add_missing_tag(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and "rule_kind" not in fields:
            return fields | {"rule_kind": _inferred_tag(fields)}
        return fields

    @field_validator("rule_kind")
    @classmethod
    def _check_tag(cls, tag: str | None) -> str | None:
        if tag is not None:
            _kind(tag)
        return tag

    def decision_rule(self, model: str) -> "DecisionRule":
        """The recorded rule. One that needs the priority's costs gets them from `DecisionRule.with_costs`."""
        return _kind(self.rule_kind).from_stored(model, self)


def rule_fields(rule: "DecisionRule | None") -> dict[str, Any]:
    """The keyword arguments by which a subclass of `RuleRecord` records this rule."""
    return dict(rule.stored()) if rule else dict.fromkeys(RuleRecord.model_fields)


def _kind(tag: str | None) -> "type[DecisionRule]":
    # Imported here, because every kind imports this module.
    from cmx_report.rules import KINDS

    if tag not in KINDS:
        raise ValueError(f"{tag!r} is not a kind of rule that this version knows")
    return KINDS[tag]


def _inferred_tag(fields: Mapping[str, Any]) -> Any:
    """Migrates a record that was written before rules had tags. A new kind needs no line here."""
    if fields.get("label_thresholds"):
        return "label_thresholds"
    if fields.get("threshold") is None:
        return fields.get("rule")
    if fields.get("review_from") is not None:
        return "review_band"
    if fields.get("rule") is not None:
        return "abstention"
    return "threshold" if fields.get("threshold_by") is None else "group_thresholds"
