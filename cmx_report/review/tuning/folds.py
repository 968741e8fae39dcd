"""Nested cross-validation: chooses again without each fold, so that no fold judges a choice that it made."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from cmx_report.review.context import Priority, ReviewContext
from cmx_report.review.selection import Folds, Selection
from cmx_report.review.tuning.models import tune_models
from cmx_report.review.tuning.result import best_of
from cmx_report.rules import ByFold, DecisionRule
from cmx_report.support.errors import Error, quoted


def cross_validate(
    context: ReviewContext, selection: Selection, eligible: list[str]
) -> tuple[Folds, Mapping[str, DecisionRule | None]]:
    """Gives the held-out rules for the gates, where a fold may go to another model, and each model's own."""
    by_fold, candidates, primary = dict[str, dict[str, dict[str, DecisionRule]]](), {}, context.primary.name
    for fold in context.folds:
        others = context.without_fold(fold)
        chosen = {
            priority.name: _choose(others, priority, selection, eligible, fold) for priority in context.priorities
        }
        by_fold[fold], candidates[fold] = {name: rules for name, (rules, _) in chosen.items()}, chosen[primary][1]

    def held_out(priority: str, model: str, models: Mapping[str, str]) -> DecisionRule | None:
        if (deployed := selection.rules[priority][model]) is None:
            return None
        folds = tuple((fold, rules[priority][models.get(fold, model)]) for fold, rules in by_fold.items())
        return deployed if all(rule == deployed for _, rule in folds) else ByFold(model, deployed, folds)

    rules = {name: {model: held_out(name, model, {}) for model in context.models} for name in selection.rules}
    nested = rules[primary] | {selection.candidate: held_out(primary, selection.candidate, candidates)}
    return Folds(context.data.tuning, rules | {primary: nested}, candidates), rules[primary]


def _choose(
    context: ReviewContext, priority: Priority, selection: Selection, eligible: list[str], fold: str
) -> tuple[dict[str, DecisionRule], str]:
    """A rule for each model that has one on all the folds, and the best of the eligible models."""
    wanted = {model for model, rule in selection.rules[priority.name].items() if rule}
    rules, best = dict[str, DecisionRule](), None
    for asked in _ever_milder(priority):
        results = tune_models(context, asked)
        rules = {model: result.choice.rule for model, result in results.items() if result.choice.rule} | rules
        best = best or best_of({model: results[model] for model in eligible})
        if best and wanted <= rules.keys():
            return rules, best
    if lacking := [model for model in context.models if model in wanted and model not in rules]:
        raise Error(
            f"fold: without the fold {quoted(fold)}, the other rows cannot choose a threshold for "
            f"{quoted(lacking[0])}. Every class has to occur in two folds or more."
        )
    return rules, best or selection.candidate


def _ever_milder(priority: Priority) -> Iterator[Priority]:
    """Fewer rows may be too few to show a requirement, and the fold still needs a rule that it had no part in."""
    yield priority
    if priority.config.require and priority.config.evidence == "bound":
        yield replace(priority, config=priority.config.model_copy(update={"evidence": "estimate"}))
    if priority.config.require:
        yield replace(priority, config=priority.config.model_copy(update={"require": []}))
