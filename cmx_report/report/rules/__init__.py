"""Each kind of decision rule in words."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from cmx_report.report.wording.terms import all_named, named, sentences
from cmx_report.report.wording.vocabulary import Vocabulary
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


_FLAGGED_WHEN = {">=": "{} or more", ">": "above {}", "<=": "{} or less", "<": "below {}"}
_REACHES = {">=": "is at least", ">": "is above", "<=": "is at most", "<": "is below"}
MOST_THRESHOLDS_NAMED = 6
_TIES = "A tie goes to the class that is listed first."


class Instruction(NamedTuple):
    sentence: str
    detail: str = ""


def instruction(rule: DecisionRule | None, model: Model, words: Vocabulary, priority: str) -> Instruction:
    case, reaches = words.case.one, _REACHES[model.positive_when]
    score = (
        "score" if model.prediction_score else f"{'score ' * (model.columns[0] != 'score')}{named(model.columns[0])}"
    )
    is_derived = model.kind == "score" and bool(model.prediction_score)
    derived = f"The score is {score_definition(model, words.task.classes[1], named)}." if is_derived else ""

    def side(value: float) -> str:
        return _FLAGGED_WHEN[model.positive_when].format(text.exact(value))

    match rule:
        case Threshold():
            return Instruction(f"Flag each {case} whose {score} is {side(rule.value)}.", derived)
        case ReviewBand():
            flag = f"Flag each {case} whose {score} is {side(rule.threshold)}."
            review = f"Of the others, send to review those whose score is {side(rule.review_from)}, and pass the rest."
            is_empty = rule.review_from == rule.threshold
            return Instruction(sentences(flag, "Send none to review." if is_empty else review), derived)
        case GroupThresholds() if not rule.groups:
            few = f"No value of {named(rule.column)} has enough {words.case.many} for a threshold of its own."
            return Instruction(f"Flag each {case} whose {score} is {side(rule.fallback)}.", sentences(few, derived))
        case GroupThresholds():
            return Instruction(
                f"Flag each {case} whose {score} {reaches} the threshold for its {named(rule.column)}.",
                sentences(
                    _listed(rule.groups, "groups", "Priorities"),
                    f"For any other, it is {text.exact(rule.fallback)}.",
                    derived,
                ),
            )
        case LabelThresholds():
            own = ((words.class_name(label), value) for label, value in rule.labels)
            return Instruction(
                f"Give each {case} every label whose score {reaches} that label’s threshold.",
                _listed(own, "labels", "Labels"),
            )
        case Abstention():
            sure = instruction(rule.when_sure, model, words, priority)
            unsure = f"Send each {case} to review if its highest score is below {text.exact(rule.threshold)}."
            return sure._replace(sentence=f"{unsure} {sure.sentence.replace('each', 'every other', 1)}")
        case PredictedLabel():
            return Instruction(
                f"Use the model’s own answer, in the column {named(model.columns[0])}{renames(model, named)}."
            )
        case HighestScore():
            return Instruction(
                f"Give each {case} the class with the highest score.",
                f"The scores are in the columns {all_named(model.columns, 12)}. {_TIES}",
            )
        case MinExpectedCost():
            return Instruction(
                f"Give each {case} the answer that is expected to cost least.",
                "To find an answer’s expected cost, multiply each class’s score by what the answer would cost if that "
                f"class were the true one, and add these up. Use the costs of the priority {named(priority)}. {_TIES}",
            )
    return Instruction("No threshold is recommended.")


def _listed(thresholds: Iterable[tuple[str, float]], parts: str, section: str) -> str:
    each = [f"{text.exact(value)} for {named(name)}" for name, value in thresholds]
    if len(each) > MOST_THRESHOLDS_NAMED:
        return f"The section {section} lists the thresholds of all {len(each)} {parts}."
    return f"That is {text.listed(each, MOST_THRESHOLDS_NAMED)}."
