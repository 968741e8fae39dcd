"""Each model against the baseline, on the same cases."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cmx_report import metrics
from cmx_report.result import Comparison, Difference
from cmx_report.review.context import Priority, ReviewContext
from cmx_report.review.evaluator import Evaluator, estimates
from cmx_report.review.held_out import at_deployed_rules
from cmx_report.review.selection import Selection
from cmx_report.rules import DecisionRule
from cmx_report.stats.intervals.p_values import holm, p_values_of
from cmx_report.stats.intervals.proportions import mcnemar
from cmx_report.stats.intervals.statistic import Statistic
from cmx_report.stats.summaries.contingency import ContingencyTable


class _Gap(NamedTuple):
    """A difference from the baseline, with its exact p-value if it has one."""

    statistic: Statistic
    by_mcnemar: float | None = None


def compare(context: ReviewContext, selection: Selection) -> list[Comparison]:
    """One comparison for each dataset, priority and model other than the baseline."""
    return [
        comparison for name in context.data.datasets for comparison in _on_dataset(context, selection.on(name), name)
    ]


def _on_dataset(context: ReviewContext, selection: Selection, dataset: str) -> Iterator[Comparison]:
    evaluator, baseline = context.evaluators[dataset], selection.baseline
    rivals = [name for name in context.models if name != baseline]
    keys = [context.task.ranking_metric, *(p.objective for p in context.priorities if p.objective != p.rule_objective)]
    keys += [key for key in context.requested_keys if not metrics.needs_rule(key)]
    of_scores = {key: _of_scores(context, selection, evaluator, key) for key in dict.fromkeys(keys)}
    of_scores |= _of_measures(context, evaluator, baseline)
    for priority in context.priorities:
        rules = selection.rules[priority.name]
        base = rules[baseline]
        gaps = {name: _at_rules(context, selection, priority, evaluator, rules[name], base) for name in rivals}
        found = iter(_differences([gap for by_key in gaps.values() for gap in by_key.values()], context.alpha))
        differences = {
            name: {key: next(found) for key in gaps[name]}
            | {key: by_model[name] for key, by_model in of_scores.items() if name in by_model}
            for name in rivals
        }
        _adjust(list(differences.values()))
        for name in rivals:
            is_tuned = not (context.is_fixed(name, priority) and context.is_fixed(baseline, priority))
            if (is_tuned and context.helped_choose(dataset)) or context.config.explored.keys() & {name, baseline}:
                differences[name] |= {
                    key: gap.with_fields(valid_for_inference=False)
                    for key, gap in differences[name].items()
                    if metrics.needs_rule(key)
                }
        for name in rivals:
            own = None if evaluator.lacks_labels else rules[name]
            fixed, broken = _changed(evaluator.table(own, base), None) if own and base else (None, None)
            yield Comparison(
                dataset=dataset,
                model=name,
                baseline=baseline,
                priority=priority.name,
                differences=differences[name],
                fixed=fixed,
                broken=broken,
            )


def _of_scores(context: ReviewContext, selection: Selection, evaluator: Evaluator, key: str) -> dict[str, Difference]:
    scored = [name for name, model in context.models.items() if model.kind != "prediction"]
    rivals = [name for name in scored if name != selection.baseline and selection.baseline in scored]
    baseline, top_k, gaps = selection.baseline, evaluator.scores.top_k(key), []
    for name, gap in zip(rivals, evaluator.score_differences(key, rivals, baseline), strict=True):
        is_plain = gap.method and not selection.folds and not context.repeats.names.keys() & {name, baseline}
        gaps.append(_Gap(selection.corrected(gap), top_k.mcnemar(name, baseline) if top_k and is_plain else None))
    return dict(zip(rivals, _differences(gaps, context.alpha), strict=True))


def _of_measures(context: ReviewContext, evaluator: Evaluator, baseline: str) -> dict[str, dict[str, Difference]]:
    """For each metric of the baseline's measures, the difference of each other model that has it."""
    found, keys = {}, {name: context.config.measure_keys(name) for name in context.models}
    for key in keys.pop(baseline):
        rivals = [name for name in keys if key in keys[name]]
        gaps = [_Gap(evaluator.measures.difference(key, name, baseline)) for name in rivals]
        found[key] = dict(zip(rivals, _differences(gaps, context.alpha), strict=True))
    return found


def _at_rules(
    context: ReviewContext,
    selection: Selection,
    priority: Priority,
    evaluator: Evaluator,
    own: DecisionRule | None,
    base: DecisionRule | None,
) -> dict[str, _Gap]:
    if own is None or base is None:
        return {}
    table = evaluator.table(own, base)
    decisions, found = at_deployed_rules(evaluator, own, base), {}
    of_review = ["review_rate"] if table.has_review else []
    requested = filter(metrics.needs_rule, context.requested_keys)
    for key in dict.fromkeys([*context.task.compared_metrics, *of_review, priority.rule_objective, *requested]):
        metric, gap = metrics.ALL[key], selection.corrected(decisions.difference(key, priority.costs))
        is_plain = table.is_plain and not table.repeats and not selection.folds
        is_exact = metric.has_mcnemar_test and is_plain and not priority.costs.restates(key) and gap.method is not None
        found[key] = _Gap(gap, mcnemar(*_changed(table, metric.actual_class)) if is_exact else None)
    return found


def _differences(gaps: Sequence[_Gap], alpha: float) -> list[Difference]:
    """All the intervals and p-values are solved together, which is far faster."""
    inverted = [index for index, gap in enumerate(gaps) if gap.statistic.method and gap.by_mcnemar is None]
    p_values = dict(zip(inverted, p_values_of([gaps[index].statistic for index in inverted]), strict=True))
    return [
        Difference(
            **dict(found),
            p_value=p_values.get(index, gap.by_mcnemar),
            test=found.method if gap.by_mcnemar is None else "McNemar, exact",
        )
        for index, (gap, found) in enumerate(zip(gaps, estimates([gap.statistic for gap in gaps], alpha), strict=True))
    ]


def _changed(table: ContingencyTable, of_class: int | None) -> tuple[int, int]:
    """The cases that only the first rule gets right, and those that only the second does."""
    own, base = table.decided.actions == table.actual
    cases = table.weight.total if table.is_weighted_by_decision else table.cases
    counted = cases if of_class is None else cases * (table.actual == of_class)
    return round(counted[own & ~base].sum()), round(counted[base & ~own].sum())


def _adjust(by_model: list[dict[str, Difference]]) -> None:
    """Corrects each metric's p-values for the number of models, by Holm's method."""
    for key in {key for gaps in by_model for key in gaps}:
        tested = [gaps for gaps in by_model if key in gaps and gaps[key].p_value is not None]
        for gaps, adjusted in zip(tested, holm([gaps[key].p_value or 0.0 for gaps in tested]), strict=True):
            gaps[key] = gaps[key].with_fields(p_adjusted=adjusted)
