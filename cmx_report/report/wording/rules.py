"""Each kind of decision rule in words."""

from collections.abc import Callable, Sequence

from cmx_report.result import Model
from cmx_report.rules import (
    Abstention,
    DecisionRule,
    GroupThresholds,
    HighestScore,
    LabelThresholds,
    MinExpectedCost,
    PredictedLabel,
    ReviewBand,
    Threshold,
)
from cmx_report.support import text


def full_rule(rule: DecisionRule, model: Model, classes: Sequence[str]) -> str:
    """The rule, exactly enough to apply it."""
    if model.kind == "score" and model.prediction_score:
        return f"{_forms(rule, model)[0]}, where the score is {score_definition(model, classes[1])}"
    return _forms(rule, model)[0]


def short_rule(rule: DecisionRule | None, model: Model) -> str:
    """The rule as a table's cell or a caption."""
    return _forms(rule, model)[1] if rule else "none"


def score_definition(model: Model, positive: str, name: Callable[[str], str] = str) -> str:
    """How the score follows from a predicted class and its confidence. `name` sets the user's names apart."""
    prediction, confidence = map(name, model.columns)
    return (
        f"{confidence} if {prediction} predicts {name(positive)}, and otherwise 1 minus {confidence}"
        f"{renames(model, name)}"
    )


def renames(model: Model, name: Callable[[str], str] = str) -> str:
    """A clause for the model's `map`, if it has one."""
    pairs = [f"{name(old)} as {name(new)}" for old, new in (model.map or {}).items()]
    return f", reading {text.listed(pairs, 10)}" if pairs else ""


def _forms(rule: DecisionRule, model: Model) -> tuple[str, str]:
    when, symbol = model.positive_when, model.positive_when.replace(">=", "≥").replace("<=", "≤")
    score = "the score" if model.prediction_score else model.columns[0]
    match rule:
        case Threshold(value=value):
            return f"flag when {score} {when} {text.exact(value)}", f"{symbol} {text.exact(value)}"
        case ReviewBand():
            lower, upper = map(text.exact, rule.thresholds)
            return (
                f"flag when {score} {when} {upper}, and otherwise review when {score} {when} {lower}",
                f"{symbol} {upper}, review {symbol} {lower}",
            )
        case GroupThresholds():
            own = "".join(f"{text.exact(value)} for {group}, " for group, value in rule.groups)
            return (
                f"flag when {score} {when} the threshold for its {rule.column}: "
                f"{own}{text.exact(rule.fallback)} for any other",
                f"by {rule.column}",
            )
        case LabelThresholds():
            own = ", ".join(f"{text.exact(value)} for {label}" for label, value in rule.labels)
            return f"give each label whose score is {when} its threshold: {own}", "by label"
        case Abstention():
            (full, short), below = _forms(rule.when_sure, model), text.exact(rule.threshold)
            return f"review when the highest score < {below}, and otherwise {full}", f"{short}, review < {below}"
        case MinExpectedCost():
            return "name the class of least expected cost", "least cost"
        case HighestScore():
            return "name the class of highest score", "highest score"
        case PredictedLabel():
            return f"decide as {model.columns[0]} says{renames(model)}", "as given"
    raise NotImplementedError(f"{type(rule).__name__} has no wording.")
