"""What page one says in version 2 of the wording.

Stored PDFs hold these very strings, so what it returns never changes. It calls nothing that words today's reports.
"""

from cmx_report.record.verify import wording_1
from cmx_report.result import Model, Point, Result

_SIDES = {">=": "{} or more", ">": "above {}", "<=": "{} or less", "<": "below {}"}


def page_one_facts(result: Result) -> list[str]:
    """The decision, each exception, and what the model is approved for."""
    report = result.config.get("report", {})
    stated = [words for exception in result.exceptions for words in (exception.approved_by, exception.reason)]
    stated += filter(None, [report.get("purpose"), *report.get("limitations", [])])
    return [*_decision(result), *(words.replace("“", "").replace("”", "") for words in stated)]


def _decision(result: Result) -> list[str]:
    """The facts of version 1, except that a rule is checked only if it is a threshold, and names have no quotes."""
    point = result.measured(result.candidate).chosen(result.priorities[0].name)
    if point and (
        point.reviewed is not None or point.rule_kind not in ("threshold", "given") or result.task != "binary"
    ):
        return _of_other_rules(result, point)
    facts = wording_1.page_one_facts(result)
    rule = facts[3:4]
    facts[3:4] = [_in_words(words) for words in rule if words.startswith("flag when ")]
    model = next(model for model in result.models if model.name == result.candidate)
    if model.prediction_score and rule and rule[0].startswith("flag when "):
        facts[3:4] = [facts[3].replace(f"score {model.columns[0]} is", "score is", 1), _score(model, result.classes[1])]
    return [fact.replace("“", "").replace("”", "") for fact in facts]


def _of_other_rules(result: Result, point: Point) -> list[str]:
    """Checks any other rule by its thresholds. With reviews, the page shows reviewed counts in place of tp and tn."""
    facts = [fact.replace("“", "").replace("”", "") for fact in wording_1.page_one_facts(result)[:3]]
    parts = point.group_thresholds or point.label_thresholds or {}
    thresholds = [point.threshold, point.review_from, *(parts.values() if len(parts) <= 6 else ())]
    facts += [wording_1._exact(value) for value in thresholds if value is not None]
    if counts := point.counts:
        facts += map(wording_1.count, (counts.fp, counts.fn, *(point.reviewed or (counts.tp, counts.tn))))
    return facts


def _score(model: Model, positive: str) -> str:
    """How a predicted class and its confidence give the score."""
    prediction, confidence = model.columns
    renames = [f"{old} as {new}" for old, new in (model.map or {}).items()]
    renames = renames if len(renames) <= 10 else [*renames[:9], f"{len(renames) - 9} more"]
    listed = " and ".join(filter(None, [", ".join(renames[:-1]), *renames[-1:]]))
    reading = f", reading {listed}" if renames else ""
    return (
        f"The score is {confidence} if {prediction} predicts {positive}, and otherwise 1 minus {confidence}{reading}."
    )


def _in_words(rule: str) -> str:
    column, comparison, threshold = rule.removeprefix("flag when ").rsplit(" ", 2)
    score = "score" if column == "score" else f"score {column}"
    return f"whose {score} is {_SIDES[comparison].format(threshold)}."
