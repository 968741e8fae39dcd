"""Puts each priority, and what it led to, into words."""

from cmx_report import metrics, result, text
from cmx_report.config.schema import CaseCost
from cmx_report.review.recommend import Option, best_of
from cmx_report.review.robustness import cost_ratio, stability
from cmx_report.review.study import Goal, Study


def describe(study: Study, goal: Goal, options: dict[str, Option]) -> result.Priority:
    best = best_of(options)
    return result.Priority(
        name=goal.name,
        objective=goal.objective,
        assumed=goal.is_assumed,
        has_costs=goal.pricing.matrix is not None,
        cost_ratio=cost_ratio(study, goal),
        unit=goal.spec.costs.unit if goal.spec.costs else None,
        prevalence=goal.spec.prevalence,
        statement=" ".join(_statement(study, goal)),
        summary=_summary(study, goal, options, best),
        stability=stability(study, goal, options, best) if best else None,
    )


def _statement(study: Study, goal: Goal) -> list[str]:
    spec, sentences = goal.spec, []
    if spec.maximize:
        sentences.append(f"{metrics.lookup(spec.maximize).title} should be as high as it can be.")
    if goal.is_assumed:
        sentences.append("No costs were stated, so every error is assumed to cost the same.")
    elif spec.costs:
        sentences.append(_binary_costs(study, goal) if study.is_binary else _matrix_costs(study, goal))
    if spec.require:
        how = f"with {text.level(study.config.confidence)} confidence" if spec.evidence == "bound" else "as measured"
        wants = (
            f"{metrics.lookup(study.key(check)).phrase} must be {text.COMPARISONS[check.comparison]} "
            f"{text.limit(check.offset, metrics.ALL[check.metric].is_percent)}"
            for check in spec.require
        )
        sentences.append(f"On {study.data.tuning}, {text.listed(wants, 8)}, {how}.")
    if spec.prevalence is not None:
        sentences.append(f"Figures are restated for {text.level(spec.prevalence)} of cases being {study.classes[1]}.")
    return sentences


def _binary_costs(study: Study, goal: Goal) -> str:
    assert goal.spec.costs
    stated, unit, ratio = goal.spec.costs.by_outcome, goal.spec.costs.unit, cost_ratio(study, goal)
    miss, alarm = study.words.false_negative, study.words.false_positive

    def price(cell: str) -> str:
        cost = stated[cell]
        if not isinstance(cost, CaseCost):
            return f"{text.typed(cost)} {unit or ''}".strip()
        times = "" if cost.times == 1 else f"{text.typed(cost.times)} times "
        plus = f" plus {text.typed(cost.plus)}" if cost.plus else ""
        return f"{times}its {cost.column}{plus} ({goal.show('cost', study.mean_cost(goal, cell))} on average)"

    if ratio is None or goal.pricing.varying or "tp" in stated:
        nouns = {"fn": miss.one, "fp": alarm.one, "tp": "caught case"}
        return text.capital(text.listed(f"one {nouns[cell]} costs {price(cell)}" for cell in stated)) + "."
    dearer, cheaper, cells = (miss, alarm, ("fn", "fp")) if ratio >= 1 else (alarm, miss, ("fp", "fn"))
    times = max(ratio, 1 / ratio)
    many = (
        cheaper.counted(round(times))
        if abs(times - round(times)) < 1e-9
        else f"{text.typed(float(f'{times:.3g}'))} {cheaper.many}"
    )
    prices = f" ({price(cells[0])} against {price(cells[1])})" if unit or stated[cells[1]] != 1 else ""
    return f"One {dearer.one} costs as much as {many}{prices}."


def _matrix_costs(study: Study, goal: Goal) -> str:
    assert goal.spec.costs and goal.spec.costs.matrix is not None
    unit = f" {goal.spec.costs.unit}" if goal.spec.costs.unit else ""
    cells = [(cost, actual, named) for actual, row in goal.spec.costs.matrix.items() for named, cost in row.items()]
    dearest = [
        f"taking {actual} for {named} costs {text.typed(cost)}{unit}"
        for cost, actual, named in sorted(cells, key=lambda cell: -cell[0])
    ]
    stated = f"{text.capital(text.listed(dearest[:3]))}. " if dearest else ""
    rest = f"{text.counted(len(dearest) - 3, 'more cost is', 'more costs are')} stated. " if len(dearest) > 3 else ""
    return f"{stated}{rest}Any other error costs 1{unit}."


def _summary(study: Study, goal: Goal, options: dict[str, Option], best: str | None) -> str:
    if best is None:
        records = [option.record for option in options.values()]
        if all(record.status == "undefined" for record in records):
            return records[0].reason
        verb = "can be shown to meet" if any(record.lacks_only_data for record in records) else "meets"
        return f"No model {verb} the requirements on {study.data.tuning}."
    record, phrase = options[best].record, metrics.lookup(goal.objective).phrase
    rule = "" if record.threshold is None else f" at {text.exact(record.threshold)}"
    value = goal.show(goal.objective, record.value)
    second = best_of({name: option for name, option in options.items() if name != best})
    if second is None:
        only = " is the only model that meets the requirements, and" if len(options) > 1 and goal.spec.require else ""
        return f"{best}{rule}{only} gives {phrase} {value} on {study.data.tuning}."
    rival = options[second].record.value
    assert rival is not None and record.value is not None

    def show(shown: float, extra: int) -> str:
        return goal.show(goal.objective, shown, extra)

    value, other = text.apart(record.value, rival, show), text.apart(rival, record.value, show)
    against = f"level with {second}" if value == other else f"against {other} for {second}"
    return (
        f"{best}{rule} has the {'highest' if goal.spec.maximize else 'lowest'} {phrase} on {study.data.tuning}: "
        f"{value}, {against}."
    )
