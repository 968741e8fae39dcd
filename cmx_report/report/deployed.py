"""The recommended rule, with all that it takes to apply it outside the review."""

from dataclasses import dataclass

from cmx_report.config.labels import Names, value_key
from cmx_report.report.view import ResultView
from cmx_report.result import Model, Result
from cmx_report.rules import DecisionRule, ScoreScale

REVIEW = "review"


@dataclass(frozen=True)
class DeployedRule:
    """The candidate's rule under the primary priority."""

    rule: DecisionRule
    model: Model
    classes: list[str]
    # The column of each class's or label's score, where the model has several.
    score_columns: list[str]

    @property
    def scale(self) -> ScoreScale:
        return ScoreScale(self.model.positive_when, bool(self.model.float32))

    @property
    def actions(self) -> list[str]:
        """The name of each action, in the order of their numbers."""
        return [*self.classes, REVIEW] if self.rule.can_review else self.classes

    @property
    def columns(self) -> list[str]:
        """Every column that the rule reads."""
        return [*self.score_columns, self.rule.group_column] if self.rule.group_column else self.score_columns

    @property
    def prediction_values(self) -> dict[str, str]:
        """The class for each value that the model predicts. Earlier results have only the model's `map`."""
        renames = {old: new for old, new in (self.model.map or {}).items() if new in self.classes}
        named = {} if self.model.map else {name: name for name in self.classes}
        return named | renames | (self.model.prediction_values or {})

    @property
    def group_values(self) -> dict[str, str]:
        """The group for each spelling that the rule or the data has, whether or not it has a threshold of its own."""
        named, seen = {value_key(group): group for group in self.rule.part_thresholds}, self.model.group_values or {}
        return {spelling: named.get(value_key(spelling)) or seen[spelling] for spelling in [*named.values(), *seen]}


def deployed_rule(result: Result) -> DeployedRule | None:
    """The candidate's rule, or None if no rule meets the requirements."""
    view = ResultView(result)
    model, rule = view.models[result.candidate], view.decision_rule(result.candidate)
    stated = view.model_config(model.name).get("scores")
    columns = model.columns
    if model.kind == "scores" and isinstance(stated, dict):
        find = Names(list(stated)).find
        columns = [list(stated.values())[find(name) or 0] for name in result.classes]
    return DeployedRule(rule, model, result.classes, columns) if rule else None
