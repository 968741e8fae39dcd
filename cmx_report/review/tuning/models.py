"""Gives every model its rule and its standing under one priority."""

import math
from dataclasses import replace

from cmx_report import metrics
from cmx_report.metrics import undefined
from cmx_report.result import RuleOrigin
from cmx_report.review.context import Priority, ReviewContext
from cmx_report.review.tuning.result import Choice, TuningResult
from cmx_report.stats.intervals.statistic import Undefined
from cmx_report.stats.threads import in_threads


def tune_models(context: ReviewContext, priority: Priority) -> dict[str, TuningResult]:
    """Tunes every model. Alpha is divided among the requirements and the models (Bonferroni)."""
    models, baseline = list(context.models), context.stated_baseline
    # A baseline that was fixed beforehand is not among the contenders that luck could favour.
    contenders = [name for name in models if name != baseline or not context.is_fixed(name, priority)]
    alpha = context.alpha / max(1, len(priority.config.require)) / max(1, len(contenders))
    alpha = context.level(context.data.tuning, alpha)
    has_one_class = not context.task.labels and sum(cases > 0 for cases in context.tuning.class_cases) < 2

    def tune(model: str) -> TuningResult:
        tuner = context.tuner(model, priority)
        rule = tuner.fixed(priority)
        origin: RuleOrigin = (
            "fixed" if rule else "exploratory" if context.helped_choose(context.measured_on) else "tuned"
        )
        if lack := context.tuning.lacks_labels:
            return TuningResult(Choice(model, origin, "no_labels", rule, lacks_only_data=True, undefined_reason=lack))
        if has_one_class:
            return TuningResult(Choice(model, origin, "one_class", rule, lacks_only_data=True))
        result = tuner.tune(priority, origin, alpha)
        return result if priority.objective == priority.rule_objective else _ranked_by_scores(context, priority, result)

    return dict(zip(models, in_threads(tune, models, context.tuning.sample.rows), strict=True))


def _ranked_by_scores(context: ReviewContext, priority: Priority, result: TuningResult) -> TuningResult:
    """Ranks the model by a threshold-free metric, such as AUROC. The costs have set its rule, and break ties."""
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
