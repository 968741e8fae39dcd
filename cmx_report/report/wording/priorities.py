"""Each priority, and what it led to."""

from cmx_report import metrics
from cmx_report.config.checks import Check
from cmx_report.config.labels import Names
from cmx_report.config.schema import CaseCost, CostsConfig, PriorityConfig
from cmx_report.report.wording.choices import choice_reason, lone_threshold
from cmx_report.report.wording.costs import as_many
from cmx_report.report.wording.leaders import among_allowed, upset
from cmx_report.report.wording.terms import dataset_named, named, sentences
from cmx_report.report.wording.vocabulary import Vocabulary
from cmx_report.result import PriorityRecord, ReviewContent, Stability
from cmx_report.support import text


def priority_statement(
    priority: PriorityRecord, config: PriorityConfig, words: Vocabulary, confidence: float | None
) -> str:
    """What the priority asks for. Its requirements are stated at `confidence`, and left out if that is None."""
    said = []
    if config.objective != "cost":
        most = "highest" if config.maximize else "lowest"
        said.append(f"The aim is the {most} {words.metric(config.objective).phrase}.")
    if config.objective != config.rule_objective and words.task.has_threshold:
        said.append("Costs set the threshold.")
    if config.assumes_equal_costs:
        said.append("Every error is assumed to cost 1.")
    elif costs := config.costs:
        if words.task.labels:
            said.append(_label_costs(costs, words))
        else:
            said.append(_outcome_costs(priority, costs, words) if costs.by_outcome else _matrix_costs(costs, words))
        if costs.review is not None:
            said.append(f"One review costs {sentences(text.typed(costs.review), costs.unit)}.")
    if config.require and confidence:
        said.append(f"A rule qualifies if {requirements(config, confidence, words, 'is')}.")
    if config.prevalence is not None:
        share = f"{text.level(config.prevalence)} of {words.case.many} were {words.positive.many}"
        said.append(f"Figures are restated as if {share}.")
    return " ".join(said)


def requirements(config: PriorityConfig, confidence: float, words: Vocabulary, verb: str) -> str:
    """As in "its recall is at least 92%, with 95% confidence"."""

    def clause(check: Check) -> str:
        metric = words.metric(check.key(words.task.classes))
        limit = text.limit(check.offset, metric.is_percent)
        return f"its {metric.phrase} {verb} {text.COMPARISONS[check.comparison]} {limit}"

    how = f"with {text.level(confidence)} confidence" if config.evidence == "bound" else "as measured"
    return f"{text.listed(map(clause, config.require), 8)}, {how}"


def _outcome_costs(priority: PriorityRecord, costs: CostsConfig, words: Vocabulary) -> str:
    stated, ratio, miss, alarm = costs.by_outcome, priority.cost_ratio, words.miss, words.false_alarm

    def price(cell: str) -> str:
        cost = stated[cell]
        if not isinstance(cost, CaseCost):
            return sentences(text.typed(cost), costs.unit)
        times = "" if cost.times == 1 else f"{text.typed(cost.times)} times "
        plus = f" plus {sentences(text.typed(cost.plus), costs.unit)}" if cost.plus else ""
        mean = metrics.COST.show((priority.mean_costs or {})[cell], unit=costs.unit)
        return f"{times}its {named(cost.column)}{plus} ({mean} on average)"

    if costs.unit or ratio is None or "tp" in stated or any(isinstance(cost, CaseCost) for cost in stated.values()):
        nouns = {"fn": miss.one, "fp": alarm.one, "tp": f"{words.positive.one} that is caught"}
        return " ".join(f"One {nouns[cell]} costs {price(cell)}." for cell in stated)
    dearer, cheaper, cell = (miss, alarm, "fn") if ratio >= 1 else (alarm, miss, "fp")
    many = as_many(max(ratio, 1 / ratio), cheaper)
    # Where either error costs 1, the ratio gives the scale too.
    scale = "" if 1 in (stated["fn"], stated["fp"]) else f" {price(cell)},"
    return f"One {dearer.one} costs{scale} as much as {many}."


def _label_costs(costs: CostsConfig, words: Vocabulary) -> str:
    nouns = {"fn": words.miss.one, "fp": words.false_alarm.one, "tp": "label that is found"}

    def prices(own: CostsConfig) -> str:
        fixed = {cell: cost for cell, cost in own.by_outcome.items() if not isinstance(cost, CaseCost)}
        return text.listed(
            f"one {nouns[cell]} costs {sentences(text.typed(cost), costs.unit)}" for cell, cost in fixed.items()
        )

    special = [label for label in words.task.labels if costs.of_label(label).by_outcome != costs.by_outcome]
    if len(special) > 3:
        each = [f"{len(special)} labels have costs of their own, which the section Labels gives."]
    else:
        each = [f"For {named(words.class_name(label))}, {prices(costs.of_label(label))}." for label in special]
    has_rest = len(special) < len(words.task.labels)
    return sentences(*each, has_rest and f"For {'any other' if special else 'each'} label, {prices(costs)}.")


def _matrix_costs(costs: CostsConfig, words: Vocabulary) -> str:
    cells = [(cost, actual, said) for actual, row in (costs.matrix or {}).items() for said, cost in row.items()]
    if not cells:
        return f"Every error costs {sentences('1', costs.unit)}."
    cost, *spellings = max(cells, key=lambda cell: cell[0])
    actual, said = (named(words.class_names[Names(words.task.classes).find(spelling) or 0]) for spelling in spellings)
    outcome = f"saying {said} when the truth is {actual}"
    price, rest = (sentences(text.typed(amount), costs.unit) for amount in (cost, 1))
    if len(cells) == 1:
        return f"{text.capital(outcome)} costs {price}. Any other error costs {rest}."
    return f"{len(cells)} outcomes have their own costs, up to {price} for {outcome}. Any other error costs {rest}."


def priority_summary(result: ReviewContent, priority: PriorityRecord, config: PriorityConfig, words: Vocabulary) -> str:
    """Which model the priority prefers, where and by how much, and whether another leads on the measured rows."""
    choices, second = result.recommendations_of(priority.name), priority.runner_up
    best = next((name for name, choice in choices.items() if choice.best), None)
    dataset = dataset_named(result, result.tuned_on)
    if best is None:
        if all(choice.status == "undefined" for choice in choices.values()):
            return choice_reason(result, next(iter(choices.values())), config, words)
        verb = "can be shown to meet" if any(choice.lacks_only_data for choice in choices.values()) else "meets"
        return f"No model {verb} the requirements on {dataset}."
    metric, threshold, own = words.metric(config.objective), lone_threshold(choices[best]), choices[best].value or 0.0
    at = f" at threshold {text.exact(threshold)}" if threshold is not None and metric.needs_rule else ""
    if result.fold_candidates and metric.needs_rule:
        dataset = f"all the folds of {dataset} together"

    def show(value: float, extra_digits: int = 0) -> str:
        return metric.show(value, extra_digits, config.unit)

    if second is None:
        is_only = len(choices) > 1 and bool(config.require)
        only = is_only and f"Only {named(best)} meets the requirements."
        subject = f"its {metric.phrase}" if is_only else f"the {metric.phrase} of {named(best)}"
        return sentences(only, f"On {dataset}, {subject} is {show(own)}{at}.")
    rival = choices[second].value or 0.0
    value, other = text.apart(own, rival, show), text.apart(rival, own, show)
    against = f"the same as {named(second)}" if value == other else f"against {other} for {named(second)}"
    most = "lowest" if metric.sign > 0 else "highest"
    claim = f"{named(best)} has the {most} {metric.phrase}{among_allowed(result, priority, best)}"
    but = upset(result, priority, best)
    return sentences(f"On {dataset}, {claim}: {value}{at}, {against}.", but and f"But {but}.")


def stability_summary(stability: Stability, cost_ratio: float | None, best: str, words: Vocabulary) -> str:
    """How far the costs could be wrong before another choice would be better. It is in terms of the dearer error."""
    is_inverted = (cost_ratio or 1) < 1
    dearer, cheaper = (words.false_alarm, words.miss) if is_inverted else (words.miss, words.false_alarm)
    of_rule, of_model = (stability.rule_from, stability.rule_to), (stability.model_from, stability.model_to)

    def holds(ends: tuple[float | None, float | None], subject: str, after: str = "") -> str:
        low, high = (end and 1 / end for end in reversed(ends)) if is_inverted else ends
        if low and high:
            span = f"{text.number(low, 2)} to {text.number(high, 2)}"
        elif low:
            span = f"at least {text.number(low, 2)}"
        elif high:
            span = f"up to {text.number(high, 2)}"
        else:
            return "at any costs"
        return f"{subject} {span}{after}"

    as_it_is = holds(of_rule, f"if one {dearer.one} costs", f" times as much as one {cheaper.one}")
    summary = f"This rule is within 1% of the cheapest{' listed one' if stability.among_listed else ''} {as_it_is}."
    if len(stability.retuned) > 1 and of_model != of_rule:
        summary += f" Retuned, {named(best)} stays cheapest {holds(of_model, 'at a ratio of')}."
    return summary
