"""For each priority: each model's rule and the best model. The primary priority also settles the candidate."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cmx_report.result import Parameter, PriorityRecord, Recommendation, ReviewCurve, Standing
from cmx_report.review.context import Priority, ReviewContext
from cmx_report.review.leaderboard import leaderboard
from cmx_report.review.selection import Selection
from cmx_report.review.tuning.folds import cross_validate
from cmx_report.review.tuning.models import tune_models
from cmx_report.review.tuning.result import Choice, TuningResult, best_of
from cmx_report.review.tuning.robustness import cost_ratio, cost_stability, out_of_bag_cost
from cmx_report.review.tuning.tuner import tuner_class
from cmx_report.rules import DecisionRule
from cmx_report.rules.record import rule_fields
from cmx_report.stats.arrays import thinned

# Past so many models, only a few are shown in detail.
_MANY_MODELS, _USUAL_TOP = 10, 5
_MOST_CURVE_POINTS = 60


class Tuned(NamedTuple):
    """How the models are to be judged, and the records of how that was chosen."""

    selection: Selection
    priorities: list[PriorityRecord]
    recommendations: list[Recommendation]
    leaderboard: list[Standing]
    parameters: list[Parameter]


def recommend(context: ReviewContext) -> Tuned:
    """Tunes every model under every priority, and picks the candidate and the baseline."""
    results = {priority.name: tune_models(context, priority) for priority in context.priorities}
    primary = results[context.primary.name]
    eligible = {name: primary[name] for name in eligible_candidates(context)}
    hopeful = (name for name, result in eligible.items() if result.choice.lacks_only_data)
    candidate = best_of(eligible) or next(hopeful, next(iter(eligible)))
    others = {name: result for name, result in primary.items() if name != candidate}
    baseline = context.stated_baseline or best_of(others) or next(iter(others), candidate)
    rules = {name: {model: one.choice.rule for model, one in own.items()} for name, own in results.items()}
    selection = Selection(candidate, baseline, len(eligible) > 1, rules)
    priorities, recommendations = [], list[Recommendation]()
    for priority in context.priorities:
        recommendations += _recommendations(context, priority, results[priority.name], selection)
        priorities.append(_priority_record(context, priority, results[priority.name]))
    own_rules: Mapping[str, DecisionRule | None] = rules[context.primary.name]
    if context.folds:
        folds, own_rules = cross_validate(context, selection, list(eligible))
        selection = replace(selection, folds=folds)
    standings, parameters = leaderboard(context, primary, own_rules)
    featured = _featured(context, selection, recommendations, standings)
    return Tuned(replace(selection, featured=featured), priorities, recommendations, standings, parameters)


def _featured(
    context: ReviewContext, selection: Selection, recommendations: list[Recommendation], standings: list[Standing]
) -> list[str] | None:
    """The top few, and every model that the report has to name."""
    top = context.config.report.top or (_USUAL_TOP if len(context.models) > _MANY_MODELS else len(context.models))
    named = [selection.baseline, *(standing.model for standing in standings[:top]), selection.candidate]
    featured = list(dict.fromkeys([*named, *(one.model for one in recommendations if one.best)]))
    return featured if len(featured) < len(context.models) else None


def eligible_candidates(context: ReviewContext) -> list[str]:
    """The models that the gates could come to judge."""
    if context.config.candidate:
        return [context.config.candidate]
    return [name for name in context.models if name != context.incumbent] or list(context.models)


def _recommendations(
    context: ReviewContext, priority: Priority, results: Mapping[str, TuningResult], selection: Selection
) -> Iterator[Recommendation]:
    """Each model's, and then those of its labels. Only the leading models get the figures that are dear to compute."""
    best, candidate = best_of(results), selection.candidate
    for model, result in results.items():
        choice, is_leading = result.choice, model in (best, candidate)
        if is_leading and choice.origin == "exploratory":
            contenders = {name: results[name] for name in _chosen_from(context, priority, model, best, candidate)}
            choice = replace(choice, out_of_bag=out_of_bag_cost(context, priority, model, contenders))
        has_curve = priority.costs.review is not None and (is_leading or model == selection.baseline)
        if has_curve and choice.rule and choice.rule.can_review and choice.value is not None:
            choice = replace(choice, review_curve=_review_curve(context, priority, choice.rule))
        for label, own in [(None, choice), *choice.labels.items()]:
            yield _recommendation(context, priority, own, label, model == best)


def _chosen_from(context: ReviewContext, priority: Priority, model: str, best: str | None, candidate: str) -> list[str]:
    """The models among which this one was picked under a priority."""
    if model == candidate and priority is context.primary:
        return eligible_candidates(context)
    return list(context.models) if model == best else [model]


def _recommendation(
    context: ReviewContext, priority: Priority, choice: Choice, label: str | None, is_best: bool
) -> Recommendation:
    return Recommendation(
        **rule_fields(choice.recommended_rule),
        priority=priority.name,
        model=choice.model,
        label=label,
        status=choice.status,
        cause=choice.cause,
        undefined_reason=choice.undefined_reason,
        listed_thresholds=choice.n_candidates,
        best=is_best,
        origin="exploratory" if choice.model in context.config.explored else choice.origin,
        explored=choice.model in context.config.explored or None,
        dataset=context.data.tuning,
        value=choice.value,
        requirements=list(choice.requirements),
        lacks_only_data=choice.lacks_only_data,
        best_of_all=choice.best_of_all,
        by_estimate=choice.by_estimate,
        out_of_bag=choice.out_of_bag,
        review_curve=choice.review_curve,
    )


def _priority_record(context: ReviewContext, priority: Priority, results: Mapping[str, TuningResult]) -> PriorityRecord:
    config, best = priority.config, best_of(results)
    priced = config.costs.by_outcome if config.costs and not context.task.labels else {}
    return PriorityRecord(
        name=priority.name,
        objective=config.objective,
        assumed=config.assumes_equal_costs,
        has_costs=config.has_costs,
        cost_ratio=cost_ratio(context, priority),
        unit=config.unit,
        prevalence=config.prevalence,
        stability=cost_stability(context, priority, results, best) if best else None,
        runner_up=best_of({name: result for name, result in results.items() if name != best}),
        mean_costs={cell: context.mean_cost(priority, cell) for cell in priced},
    )


def _review_curve(context: ReviewContext, priority: Priority, rule: DecisionRule) -> ReviewCurve | None:
    """The Pareto front of review rate and cost. It ends where more reviews would save nothing."""
    rates, costs = tuner_class(type(rule))(context, rule.model).review_costs(priority, rule)
    if not len(order := np.lexsort((costs, rates))):
        return None
    least = np.minimum.accumulate(costs[order])
    kept = order[np.r_[True, least[1:] < least[:-1]]]
    kept = kept[thinned(len(kept), _MOST_CURVE_POINTS)]
    return ReviewCurve(review_rate=rates[kept].round(8).tolist(), cost=[float(f"{cost:.6g}") for cost in costs[kept]])
