"""Gives every model its rule and its standing under one priority."""

import math
from dataclasses import replace

from cmx_report import metrics
from cmx_report.facts.choices import Choice
from cmx_report.metrics import undefined
from cmx_report.result import RuleOrigin
from cmx_report.review.context import Priority, ReviewContext
from cmx_report.review.tuning.abstention import tune_abstention
from cmx_report.review.tuning.bands import tune_band
from cmx_report.review.tuning.fixed import assess_fixed_rule, fixed_rule
from cmx_report.review.tuning.groups import tune_groups
from cmx_report.review.tuning.labels import tune_labels
from cmx_report.review.tuning.result import TuningResult
from cmx_report.review.tuning.thresholds import tune_threshold
from cmx_report.stats.intervals.statistic import Undefined
from cmx_report.stats.threads import in_threads


def tune_models(context: ReviewContext, priority: Priority) -> dict[str, TuningResult]:
    """The chance of wrongly meeting a requirement is shared among the requirements and the models."""
    models, baseline = list(context.models), context.stated_baseline
    # A baseline that was fixed beforehand is not among the contenders that luck could favour.
    contenders = [name for name in models if name != baseline or not context.is_fixed(name, priority)]
    alpha = context.alpha / max(1, len(priority.config.require)) / max(1, len(contenders))
    has_one_class = not context.task.labels and sum(cases > 0 for cases in context.tuning.class_cases) < 2

    def tune(model: str) -> TuningResult:
        rule = fixed_rule(context, priority, model) if context.is_fixed(model, priority) else None
        origin: RuleOrigin = (
            "fixed" if rule else "exploratory" if context.helped_choose(context.measured_on) else "tuned"
        )
        if lack := context.tuning.lacks_labels:
            return TuningResult(Choice(model, origin, "no_labels", rule, lacks_only_data=True, undefined_reason=lack))
        if has_one_class:
            return TuningResult(Choice(model, origin, "one_class", rule, lacks_only_data=True))
        if context.task.labels:
            result = tune_labels(context, priority, model, origin, alpha)
        elif rule:
            result = assess_fixed_rule(context, priority, rule, alpha)
        elif context.config.models[model].tunes_groups:
            result = tune_groups(context, priority, model, origin)
        elif priority.costs.review is not None:
            result = (tune_band if context.task.has_threshold else tune_abstention)(
                context, priority, model, origin, alpha
            )
        else:
            result = tune_threshold(context, priority, model, origin, alpha)
        return result if priority.objective == priority.rule_objective else _ranked_by_scores(context, priority, result)

    return dict(zip(models, in_threads(tune, models, context.tuning.sample.rows), strict=True))


def _ranked_by_scores(context: ReviewContext, priority: Priority, result: TuningResult) -> TuningResult:
    """The costs have set the rule, and a metric that needs none ranks the model. The costs then break a tie."""
    choice, key = result.choice, priority.objective
    if choice.status != "ok":
        return result
    has_scores = context.models[choice.model].kind != "prediction"
    found = (
        context.tuning.of_scores(choice.model, [key])[key]
        if has_scores
        else Undefined(undefined.no_scores(choice.model))
    )
    if math.isnan(found.value):
        return TuningResult(replace(choice, cause="objective_undefined", value=None, undefined_reason=found.reason))
    keys = [metrics.ALL[key].sign * found.value, *result.sort_keys]
    return replace(result, choice=replace(choice, value=found.value), sort_keys=keys)
