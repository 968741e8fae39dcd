"""Tunes a `GroupThresholds` rule. Its cost is a sum over the groups, so each is tuned on its own."""

from dataclasses import replace

from cmx_report.config.labels import EMPTY
from cmx_report.data.pooling import OTHER, pool_limit
from cmx_report.result import RuleOrigin
from cmx_report.review.context import Priority, ReviewContext
from cmx_report.review.tuning.assess import assess_rule
from cmx_report.review.tuning.result import TuningResult
from cmx_report.review.tuning.search import ThresholdSearch
from cmx_report.rules import GroupThresholds


def tune_groups(context: ReviewContext, priority: Priority, model: str, origin: RuleOrigin) -> TuningResult:
    """The fall-back is the model's frozen threshold, or else the one that is best for all the rows together."""
    spec, whole = context.config.models[model], context.tuning
    assert spec.threshold_by
    listed = None if priority.config.searches_everywhere else context.config.thresholds_of(model) or None
    # A stated prevalence is that of all the cases, and not of each group.
    scales = priority.costs.class_scales(*whole.class_weights)
    of_part = replace(priority, costs=replace(priority.costs, scales_of_whole=scales))

    def cheapest(rows: ReviewContext) -> float:
        best = ThresholdSearch(rows, of_part, model, context.alpha, listed, by_bound=False).best
        assert best
        return best.threshold

    column, groups = spec.threshold_by.column, []
    unnamed = (EMPTY, OTHER) if pool_limit(context.config, column) else (EMPTY,)
    for value in (value for value in whole.sample.slice_values(column) if value not in unnamed):
        if min((rows := whole.where(column, value)).class_cases) >= spec.threshold_by.min_cases:
            groups.append((value, cheapest(context.tuned_on(rows))))
    fallback = cheapest(context) if spec.frozen_threshold is None else spec.frozen_threshold
    result = assess_rule(context, priority, GroupThresholds(model, column, tuple(groups), fallback), origin, {})
    return replace(result, choice=replace(result.choice, n_candidates=len(listed) if listed else None))
