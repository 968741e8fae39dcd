"""For each priority: each model's rule and the best model. The primary priority also settles the candidate."""

from collections.abc import Mapping
from dataclasses import replace

from cmx_report.facts.choices import PriorityOutcome
from cmx_report.result import Standing
from cmx_report.review.context import Priority, ReviewContext
from cmx_report.review.leaderboard import leaderboard
from cmx_report.review.selection import Selection
from cmx_report.review.tuning.capacity import review_curve
from cmx_report.review.tuning.folds import cross_validate
from cmx_report.review.tuning.models import tune_models
from cmx_report.review.tuning.result import TuningResult, best_of
from cmx_report.review.tuning.robustness import cost_ratio, cost_stability, out_of_bag_cost
from cmx_report.rules import DecisionRule

# Past so many models, only a few are shown in detail.
_MANY_MODELS, _USUAL_TOP = 10, 5


def recommend(context: ReviewContext) -> tuple[list[PriorityOutcome], Selection, list[Standing]]:
    """What each priority chose, how the models are to be judged, and the leaderboard."""
    results = {priority.name: tune_models(context, priority) for priority in context.priorities}
    primary = results[context.primary.name]
    eligible = {name: primary[name] for name in eligible_candidates(context)}
    hopeful = (name for name, result in eligible.items() if result.choice.lacks_only_data)
    candidate = best_of(eligible) or next(hopeful, next(iter(eligible)))
    others = {name: result for name, result in primary.items() if name != candidate}
    baseline = context.stated_baseline or best_of(others) or next(iter(others), candidate)
    outcomes = [
        _outcome(context, priority, results[priority.name], candidate, baseline) for priority in context.priorities
    ]
    rules = {outcome.name: {name: choice.rule for name, choice in outcome.choices.items()} for outcome in outcomes}
    selection = Selection(candidate, baseline, len(eligible) > 1, rules)
    own_rules: Mapping[str, DecisionRule | None] = rules[context.primary.name]
    if context.folds:
        folds, own_rules = cross_validate(context, selection, list(eligible))
        selection = replace(selection, folds=folds)
    standings = leaderboard(context, primary, own_rules)
    return outcomes, replace(selection, featured=_featured(context, selection, outcomes, standings)), standings


def _featured(
    context: ReviewContext, selection: Selection, outcomes: list[PriorityOutcome], standings: list[Standing]
) -> list[str] | None:
    """The top few, and every model that the report has to name."""
    top = context.config.report.top or (_USUAL_TOP if len(context.models) > _MANY_MODELS else len(context.models))
    named = [selection.baseline, *(standing.model for standing in standings[:top]), selection.candidate]
    featured = list(dict.fromkeys([*named, *(outcome.best for outcome in outcomes if outcome.best)]))
    return featured if len(featured) < len(context.models) else None


def eligible_candidates(context: ReviewContext) -> list[str]:
    """The models that the gates could come to judge."""
    if context.config.candidate:
        return [context.config.candidate]
    return [name for name in context.models if name != context.incumbent] or list(context.models)


def _chosen_from(context: ReviewContext, priority: Priority, model: str, best: str | None, candidate: str) -> list[str]:
    """The models among which this one was picked under a priority."""
    if model == candidate and priority is context.primary:
        return eligible_candidates(context)
    return list(context.models) if model == best else [model]


def _outcome(
    context: ReviewContext, priority: Priority, results: Mapping[str, TuningResult], candidate: str, baseline: str
) -> PriorityOutcome:
    best, choices = best_of(results), {name: result.choice for name, result in results.items()}
    explored = [name for name in {best or candidate, candidate} if choices[name].origin == "exploratory"]
    for name in explored:
        contenders = {own: results[own] for own in _chosen_from(context, priority, name, best, candidate)}
        choices[name] = replace(choices[name], out_of_bag=out_of_bag_cost(context, priority, name, contenders))
    for name in {best or candidate, candidate, baseline} if priority.costs.review is not None else ():
        if (rule := choices[name].rule) and rule.can_review and choices[name].value is not None:
            choices[name] = replace(choices[name], review_curve=review_curve(context, priority, rule))
    priced = priority.config.costs.by_outcome if priority.config.costs and not context.task.labels else {}
    return PriorityOutcome(
        name=priority.name,
        config=priority.config,
        choices=choices,
        best=best,
        runner_up=best_of({name: result for name, result in results.items() if name != best}),
        mean_costs={cell: context.mean_cost(priority, cell) for cell in priced},
        cost_ratio=cost_ratio(context, priority),
        stability=cost_stability(context, priority, results, best) if best else None,
    )
