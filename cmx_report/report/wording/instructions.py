"""Each kind of decision rule as page one gives it: a sentence that, with its detail, is exact enough to apply."""

from collections.abc import Iterable
from typing import NamedTuple

from cmx_report.report.wording.rules import renames, score_definition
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
