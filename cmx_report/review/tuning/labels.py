"""Tunes a `LabelThresholds` rule. Its objective is a sum or a mean over the labels, so each is tuned on its own."""

from dataclasses import replace

from cmx_report import metrics
from cmx_report.facts.choices import Choice
from cmx_report.result import RuleOrigin
from cmx_report.review.context import Priority, ReviewContext
from cmx_report.review.labels import label_context, label_priority
from cmx_report.review.tuning.assess import assess_rule
from cmx_report.review.tuning.fixed import assess_fixed_rule, fixed_rule
from cmx_report.review.tuning.result import TuningResult
from cmx_report.review.tuning.thresholds import tune_threshold
from cmx_report.rules import LabelThresholds, Threshold


def tune_labels(
    context: ReviewContext, priority: Priority, model: str, origin: RuleOrigin, alpha: float
) -> TuningResult:
    """The model has a rule only if every label has a threshold."""
    labels = {label: _of_label(context, priority, model, origin, alpha, label) for label in context.task.labels}
    requirements = tuple(
        outcome.model_copy(update={"metric": metrics.class_key(outcome.metric, label)})
        for label, choice in labels.items()
        for outcome in choice.requirements
    )
    known = tuple((label, own.rule.value) for label, own in labels.items() if isinstance(own.rule, Threshold))
    rule = LabelThresholds(model, known)
    if unmet := [choice for choice in labels.values() if choice.status != "ok"]:
        worst, lacks_only_data = min(unmet, key=lambda own: own.status), all(own.lacks_only_data for own in unmet)
        runs_with = rule if origin == "fixed" else None
        choice = Choice(model, origin, worst.cause, runs_with, None, requirements, lacks_only_data, labels=labels)
        return TuningResult(replace(choice, undefined_reason=worst.undefined_reason))
    aim = replace(priority, config=priority.config.model_copy(update={"require": []}))
    result = assess_rule(context, aim, rule, origin, {})
    listed = next(filter(None, (choice.n_candidates for choice in labels.values())), None)
    return replace(result, choice=replace(result.choice, requirements=requirements, labels=labels, n_candidates=listed))


def _of_label(
    whole: ReviewContext, of_all: Priority, model: str, origin: RuleOrigin, alpha: float, label: str
) -> Choice:
    context, priority = label_context(whole, label), label_priority(whole, of_all, label)
    if context.is_fixed(model, priority):
        return assess_fixed_rule(context, priority, fixed_rule(context, priority, model), alpha).choice
    return tune_threshold(context, priority, model, origin, alpha).choice
