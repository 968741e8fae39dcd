"""Ranks the models under the first priority, and finds those that cannot be told from the best."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cmx_report import metrics
from cmx_report.metrics import Metric, undefined
from cmx_report.result import Estimate, Parameter, Standing
from cmx_report.review.context import ReviewContext
from cmx_report.review.evaluator import Evaluator, estimates, finite
from cmx_report.review.held_out import at_deployed_rules
from cmx_report.review.parameters import parameters
from cmx_report.review.tuning.result import TuningResult
from cmx_report.rules import DecisionRule
from cmx_report.stats.arrays import Array
from cmx_report.stats.estimators.action_terms import action_term, covariances, largest_effect
from cmx_report.stats.estimators.calibration_error import CalibrationError
from cmx_report.stats.intervals.best import GapsToBest, Losses, gaps_to_best, variances_of_differences
from cmx_report.stats.intervals.clusters import cluster_shape
from cmx_report.stats.intervals.combined import MeanOfRepeats, each_repeat, nadeau_bengio_factor
from cmx_report.stats.intervals.statistic import Statistic, Undefined
from cmx_report.stats.intervals.two_phase import with_fixed_weights
from cmx_report.stats.summaries.influence import ActionTerm, InfluenceStatistic, Term

_METHOD = "Hsu, with the best"


@dataclass(frozen=True)
class _Contender:
    """One model, with its objective on the tuning rows and in each of their folds."""

    model: str
    rule: DecisionRule | None
    statistic: Statistic
    folds: dict[str, float]
    # Whether it meets the requirements and has a value, and so could be chosen.
    can_win: bool


def leaderboard(
    context: ReviewContext, results: Mapping[str, TuningResult], rules: Mapping[str, DecisionRule | None]
) -> tuple[list[Standing], list[Parameter]]:
    """The models, best first, and the parameters that vary among them.

    A lone model is listed only if it has folds or repeats to show. A multilabel task has no leaderboard.
    """
    if context.task.labels or (len(context.models) == 1 and not (context.folds or context.repeats.names)):
        return [], []
    metric, entries = metrics.ALL[context.primary.objective], _entries(context, results, rules)

    def order(entry: _Contender) -> tuple[object, ...]:
        loss = np.nan_to_num(metric.sign * entry.statistic.value, nan=math.inf)
        return not entry.can_win, loss if context.folds or not entry.can_win else 0, results[entry.model].sort_keys

    entries.sort(key=order)
    contenders = [entry for entry in entries if entry.can_win]
    losses = _losses(context, contenders) if contenders else None
    gaps = losses and _gaps(losses, context.alpha)
    found, standings = estimates([_as_shown(context, entry) for entry in entries], context.alpha), []
    for index, entry in enumerate(entries):
        gap = Estimate(value=None, reason=undefined.CANNOT_WIN)
        if gaps and entry.can_win:
            value = max(0.0, metric.sign * (entry.statistic.value - entries[0].statistic.value))
            high = min(gaps.high[index], _distance_from_perfect(metric, found[index]))
            gap = Estimate(
                value=value, low=finite(min(value, gaps.low[index])), high=finite(max(value, high)), method=_METHOD
            )
        repeats = zip(context.data.models[entry.model].repeats, each_repeat(entry.statistic), strict=False)
        standings.append(
            Standing(
                model=entry.model,
                rank=index + 1,
                estimate=found[index],
                gap_to_best=gap,
                could_be_best=bool(gaps and entry.can_win and gaps.could_be_best[index]),
                repeats={name: finite(part.value) for name, part in repeats if found[index].value is not None},
                folds={name: finite(value) for name, value in entry.folds.items()},
            )
        )
    ranked = [context.models[entry.model] for entry in contenders]
    return standings, parameters(ranked, losses, context.alpha) if losses else []


def _as_shown(context: ReviewContext, entry: _Contender) -> Statistic:
    """The objective, with the same interval that the model's evaluation gives it."""
    key = context.primary.objective
    if context.folds and entry.rule and metrics.needs_rule(key):
        return at_deployed_rules(context.tuning, entry.rule).statistic(key, context.primary.costs)
    return entry.statistic


def _distance_from_perfect(metric: Metric, estimate: Estimate) -> float:
    """A model cannot be further behind than this, however uncertain its rivals are."""
    worst, perfect = (estimate.high, metric.range[0]) if metric.sign > 0 else (estimate.low, metric.range[1])
    return math.inf if worst is None else abs(worst - perfect)


def _entries(
    context: ReviewContext, results: Mapping[str, TuningResult], rules: Mapping[str, DecisionRule | None]
) -> list[_Contender]:
    key, costs = context.primary.objective, context.primary.costs

    def objectives(evaluator: Evaluator) -> dict[str, Statistic]:
        return {
            name: evaluator.statistic(key, name, rules[name], costs)
            if model.kind != "prediction" or metrics.needs_rule(key)
            else Undefined(undefined.no_scores(name))
            for name, model in context.models.items()
        }

    by_fold = {
        fold: {name: found.value for name, found in objectives(context.tuning.in_folds([fold])).items()}
        for fold in context.folds
    }
    return [
        _Contender(
            name,
            rules[name],
            statistic,
            {fold: values[name] for fold, values in by_fold.items()},
            results[name].choice.status == "ok" and not math.isnan(statistic.value),
        )
        for name, statistic in objectives(context.tuning).items()
    ]


def _terms(context: ReviewContext, entry: _Contender) -> tuple[list[Term | ActionTerm], float]:
    """The objective's influence function as terms, and how far one unseen case, or a bias, could move the value."""
    priority, parts = context.primary, list(map(with_fixed_weights, each_repeat(entry.statistic)))
    if top_k := context.tuning.scores.top_k(priority.objective):
        hits = [top_k.influence(name, 1 / len(parts)) for name in context.repeats.of(entry.model)]
        return [*hits], top_k.unseen_weight / float(context.tuning.class_weights.sum())
    if not metrics.needs_rule(priority.objective):
        of_scores = (term for part in parts if isinstance(part, InfluenceStatistic) for term in part.terms)
        bias = max((part.most_bias for part in parts if isinstance(part, CalibrationError)), default=0.0)
        return [term._replace(factor=term.factor / len(parts)) for term in of_scores], bias
    assert entry.rule
    table = context.tuning.table(entry.rule)
    terms = [
        action_term(
            context.task,
            own,
            context.repeats.rule(entry.rule, turn),
            priority.objective,
            priority.costs,
            1 / len(parts),
        )
        for turn, own in enumerate(table.repeats or [table])
    ]
    return [*terms], largest_effect(terms[0], table) * len(parts)


def _gaps(losses: Losses, alpha: float) -> GapsToBest:
    """Hsu's comparisons with the best."""
    if len(losses.values) == 1:
        return GapsToBest(np.zeros(1), np.zeros(1), np.ones(1, bool))
    return gaps_to_best(*losses, alpha)


def _losses(context: ReviewContext, entries: Sequence[_Contender]) -> Losses:
    """Each difference's variance is that over cases plus that over repeats.

    That over cases starts as the paired variance of their influences, or that of the clusters if it is larger. With
    folds, it is at least what the folds' own values show, and then has Nadeau and Bengio's correction. For a metric of
    decisions it gains the effect of one more error of the dearest kind. Without that, a few cheap errors would rule out
    a model where one dear error could reverse the order.
    """
    losses = metrics.ALL[context.primary.objective].sign * np.array([entry.statistic.value for entry in entries])
    if len(entries) == 1:
        return Losses(losses, np.zeros((1, 1)), np.zeros((1, 1)), np.ones((1, 1)))
    terms, jumps = zip(*(_terms(context, entry) for entry in entries), strict=True)
    labels, inverse_freedom = context.tuning.scores.labels, 0.0
    covariance, by_clusters = covariances(context.tuning.sample, terms, labels)
    of_cases = variances_of_differences(covariance)
    if by_clusters is not None:
        clusters, size = cluster_shape(labels, labels.actual >= 0)
        of_cases, covariance = np.maximum(of_cases, variances_of_differences(by_clusters)), by_clusters
        inverse_freedom = (1 - 1 / max(1.0, size)) ** 2 / max(1e-3, clusters - 1)
    if context.folds:
        of_cases, factor = np.maximum(of_cases, _of_folds(entries)), nadeau_bengio_factor(len(context.folds))
        of_cases, covariance = factor * of_cases, factor * covariance
    # With few errors, the next one could be of the dearest kind.
    of_cases += np.maximum.outer(jumps, jumps) ** 2
    means = [entry.statistic if isinstance(entry.statistic, MeanOfRepeats) else None for entry in entries]
    between = np.array([mean.variance_between if mean else 0.0 for mean in means])
    squared_by_freedom = between**2 / [mean.independent - 1 if mean else 1 for mean in means]
    variances = (of_cases + np.add.outer(between, between)) * (1 - np.eye(len(entries)))
    # Satterthwaite's approximation.
    freedom = variances**2 / (
        of_cases**2 * inverse_freedom + np.add.outer(squared_by_freedom, squared_by_freedom)
    ).clip(1e-12 * variances**2 + 1e-300)
    return Losses(losses, covariance + np.diag(between), variances, np.where(variances > 0, freedom, 1))


def _of_folds(entries: Sequence[_Contender]) -> Array:
    """The between-fold variance of each difference, as [model, model]. Unstable training makes it large."""
    values = np.array([list(entry.folds.values()) for entry in entries])
    values = values[:, ~np.isnan(values).any(axis=0)]
    if (folds := values.shape[1]) < 2:
        return np.zeros((len(entries),) * 2)
    return variances_of_differences(np.cov(values) / folds)
