"""The counts behind the explorer's sliders, for the rules that a model's curve does not cover."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from cmx_report.result import RulePart
from cmx_report.review.context import ReviewContext
from cmx_report.review.curves import round_values, steps_of, varying_costs
from cmx_report.review.selection import Selection
from cmx_report.review.subsets import Subset
from cmx_report.stats.summaries.sorted_scores import ScoreKey, ThresholdSweep

# Past so many parts in all, only the candidate and the baseline have theirs stored.
_MOST_PARTS = 400


def rule_parts(context: ReviewContext, selection: Selection, whole: Subset, model: str) -> list[RulePart] | None:
    """The parts of a model's rule on a dataset. Every dataset gets the same stops."""
    rule = selection.rule(model)
    rule = rule and rule.as_deployed
    size = len(rule.part_thresholds) if rule else len(context.task.labels)
    is_leading = model in (selection.candidate, selection.baseline)
    if not is_leading and size * len(selection.featured or context.models) * len(context.evaluators) > _MOST_PARTS:
        return None
    return list(context.tuner(model, context.primary).sliders(rule, whole.dataset)) or None


def slider_stops(context: ReviewContext, keys: Iterable[ScoreKey]) -> set[float]:
    """Round numbers, quantiles of the positives' scores, and thresholds that flag nothing and everything."""
    scored, ends = list[float](), list[float]()
    for key in keys:
        for rows in context.evaluators.values():
            scale, (low, high) = rows.sample.scale(key.model), rows.sample.sorted_scores(key).extremes
            ends += [scale.shortest_threshold(-math.inf, low), scale.shortest_threshold(high, math.inf)]
            scored += [scale.sign * low, scale.sign * high]
    stops = {min(ends), max(ends), *round_values(min(scored), max(scored))}
    main = context.evaluators[context.measured_on].sample
    if context.task.has_threshold and (scores := main.sorted_scores(key)).positives.total:
        gaps = map(scores.gap, scores.quantiles(np.linspace(0, 1, 41), 1))
        stops |= {main.scale(key.model).shortest_threshold(*gap) for gap in gaps}
    return stops


def binary_part(
    context: ReviewContext, name: str | None, rising: ThresholdSweep, places: Mapping[float, int], stops: set[float]
) -> RulePart:
    """The part with these `stops`. `places` gives each threshold's index in the sweep."""
    ordered = sorted(stops, key=places.__getitem__)
    own = rising.take(np.array([places[stop] for stop in ordered]))
    return RulePart(
        name=name,
        stops=ordered[::-1],
        positive=steps_of(own.counts, 1),
        negative=steps_of(own.counts, 0),
        varying_costs=varying_costs(context, own),
    )
