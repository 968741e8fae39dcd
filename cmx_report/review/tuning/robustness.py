"""How far a choice holds: across cost ratios, and on rows that did not make it."""

import math
from collections.abc import Mapping

import numpy as np

from cmx_report.result import Requirement, Stability, Winner
from cmx_report.review.context import Priority, ReviewContext
from cmx_report.review.tuning.result import TuningResult, sort_keys
from cmx_report.review.tuning.search import shortest_threshold
from cmx_report.rules import Grouping, ThresholdBins
from cmx_report.rules.record import rule_fields
from cmx_report.stats.arrays import Array, thinned
from cmx_report.stats.search import optimum
from cmx_report.stats.summaries.sorted_scores import ScoreKey, ThresholdSweep

_SLACK = 0.01
_GROUPS = 256
_MOST_THRESHOLDS = 400
# The ratios that are examined span this factor on each side of the stated one.
_SPAN = 100
# The multiples of the stated ratio at which the winner is named.
_FACTORS = (0.1, 0.2, 0.5, 1, 2, 5, 10)


def cost_ratio(context: ReviewContext, priority: Priority) -> float | None:
    """A miss's cost over a false alarm's, taking the mean of a cost that varies."""
    if context.task.positive is None:
        return None
    miss, false_alarm = context.mean_cost(priority, "fn"), context.mean_cost(priority, "fp")
    return miss / false_alarm if miss > 0 and false_alarm > 0 else None


def cost_stability(
    context: ReviewContext, priority: Priority, results: Mapping[str, TuningResult], best: str
) -> Stability | None:
    """The choice's sensitivity to the cost ratio. None if there is no ratio, or no other rule to compare with."""
    ratio, chosen, choice = cost_ratio(context, priority), results[best].chosen, results[best].choice
    allowed = {name: result.allowed for name, result in results.items() if result.allowed is not None}
    if ratio is None or priority.objective != "cost" or chosen is None:
        return None
    if priority.costs.review is not None or any(
        one.choice.rule.is_compound for one in results.values() if one.choice.rule
    ):
        return None
    if not _level(priority, results[best]) or sum(len(sweep.thresholds) for sweep in allowed.values()) < 2:
        return None
    false_alarm = context.mean_cost(priority, "fp")

    def lines(name: str, sweep: ThresholdSweep) -> tuple[Array, Array, Array]:
        """Cost, in false alarms, as slope * ratio + base, at each threshold that is the cheapest at some ratio."""
        cells = priority.costs.cell_costs(sweep)
        slopes, bases = cells.fn / false_alarm / ratio, (cells.fp + cells.tp) / false_alarm
        hull = optimum.lower_hull(slopes, bases)
        level = _level(priority, results[name])
        return slopes[hull] * level, bases[hull] * level, sweep.thresholds[hull]

    cheapest = {name: lines(name, sweep) for name, sweep in allowed.items()}
    hulls = {name: hull[:2] for name, hull in cheapest.items()}
    slope, base = (float(values[0]) for values in lines(best, chosen)[:2])
    slopes, bases = (np.concatenate(values) for values in zip(*hulls.values(), strict=True))
    rule_range = optimum.ratios_within((slope, base), slopes, bases, _SLACK)
    # The model holds wherever any of its rules does. Take the unbroken stretch around the stated ratio.
    stretches = [optimum.ratios_within(line, slopes, bases, _SLACK) for line in zip(*hulls[best], strict=True)]
    ratios = ratio * np.geomspace(1 / _SPAN, _SPAN, 81)
    retuned = {name: (np.outer(ratios, hull[0]) + hull[1]).min(axis=1) for name, hull in hulls.items()}
    lowest = np.min(list(retuned.values()), axis=0)

    def excess(costs: Array) -> list[float | None]:
        pairs = zip(costs.tolist(), lowest.tolist(), strict=True)
        return [round(cost / least - 1, 4) if least else None if cost else 0.0 for cost, least in pairs]

    def winner(at: float) -> Winner:
        costs = {name: hull[0] * at + hull[1] for name, hull in hulls.items()}
        name = min(costs, key=lambda model: costs[model].min())
        least, kept = float(costs[name].min()), slope * at + base
        if kept <= least * (1 + 1e-9):
            return Winner(ratio=at, model=best, threshold=rule_fields(choice.rule)["threshold"], excess=0.0)
        threshold = _users_threshold(context, results[name], float(cheapest[name][2][costs[name].argmin()]))
        return Winner(ratio=at, model=name, threshold=threshold, excess=round(kept / least - 1, 4) if least else None)

    ends = (*rule_range, *optimum.joined_around(rule_range, stretches))
    rule_from, rule_to, model_from, model_to = (end if 0 < end < math.inf else None for end in ends)
    return Stability(
        rule_from=rule_from,
        rule_to=rule_to,
        model_from=model_from,
        model_to=model_to,
        among_listed=choice.origin == "fixed" or choice.best_of_all is not None,
        ratios=ratios.tolist(),
        retuned={name: excess(costs) for name, costs in retuned.items()},
        kept=excess(slope * ratios + base),
        winners=[winner(ratio * factor) for factor in _FACTORS],
    )


def _users_threshold(context: ReviewContext, result: TuningResult, oriented: float) -> float | None:
    """One of the thresholds that a model was tried at, as its user would write it."""
    choice, sample = result.choice, context.tuning.sample
    if result.tried is None:
        threshold: float | None = rule_fields(choice.rule)["threshold"]
        return threshold
    scale, scores = sample.scale(choice.model), sample.sorted_scores(ScoreKey(choice.model))
    if choice.n_candidates:
        listed = context.config.thresholds_of(choice.model)
        return next(value for value in listed if scores.typed([scale.oriented(value)])[0] == oriented)
    return shortest_threshold(scores, scale, oriented, result.smoother)


def _level(priority: Priority, result: TuningResult) -> float:
    """The factor that scales a model's smoothed costs to its counted cost, by which the models were ranked."""
    if result.smoother is None or result.chosen is None:
        return 1.0
    smoothed = float(priority.costs.along(result.chosen, "cost")[0])
    return (result.choice.value or 0.0) / smoothed if smoothed else 0.0


def out_of_bag_cost(
    context: ReviewContext, priority: Priority, model: str, contenders: Mapping[str, TuningResult]
) -> float | None:
    """The cost of the model and threshold that a resample chooses, on the rows that the resample left out.

    `model` was chosen from `contenders`. It is None if a resample cannot repeat that choice: where a metric of scores
    ranks the contenders, or one of them has a review band or tunes a threshold for each group. The rows are dealt into
    `_GROUPS` groups, keeping clusters whole, and the bootstrap draws those groups.
    """
    if contenders[model].tried is None or priority.costs.matrix is None:
        return None
    # Reversed, so that a complete tie goes to the model that is listed first.
    usable = [result for result in reversed(list(contenders.values())) if result.choice.status == "ok"]
    if any(result.tried is None and result.choice.origin != "fixed" for result in usable):
        return None
    if not usable or (len(usable) > 1 and priority.objective != priority.rule_objective):
        return None
    if any(result.choice.rule and result.choice.rule.can_review for result in usable):
        return None
    keys, costs = zip(*(_tuned_again(context, priority, result) for result in usable), strict=True)
    return optimum.out_of_bag(np.array(keys), np.array(costs))


def _tuned_again(context: ReviewContext, priority: Priority, result: TuningResult) -> tuple[Array, Array]:
    """Tunes on each resample. Gives the model's sort keys [key, resample], and its out-of-bag cost [resample]."""
    grouping: Grouping | None
    if result.tried is None or result.chosen is None:
        # A fixed rule divides the cases in two, as a single threshold does.
        tried, grouping = np.zeros(1), result.choice.rule
    else:
        tried = np.unique(np.r_[result.tried[thinned(len(result.tried), _MOST_THRESHOLDS)], result.chosen.thresholds])
        grouping = ThresholdBins(result.choice.model, tuple(tried.tolist()))
    assert grouping
    drawn, left_out = optimum.resampled(context.tuning.sample.table([grouping], _GROUPS), tried, context.config.seed)
    met = [
        requirement.parsed_check.met_by(priority.costs.along(drawn, requirement.metric), _limit_in_effect(requirement))
        for requirement in result.choice.requirements
    ]
    keys, costs = np.array(sort_keys(context, priority, drawn)), priority.costs.along(left_out, "cost")
    best_keys, best_costs = np.full(keys.shape[:2], np.nan), np.full(len(costs), np.nan)
    for index, allowed in enumerate(np.all([np.ones(costs.shape, bool), *met], axis=0)):
        smoothed = result.smoother and result.smoother.smoothed(drawn.of_resample(index))
        ranked = sort_keys(context, priority, smoothed) if smoothed else list(keys[:, index])
        if (chosen := optimum.lowest(ranked, allowed)) is not None:
            best_keys[:, index], best_costs[index] = keys[:, index, chosen], costs[index, chosen]
    return best_keys, best_costs


def _limit_in_effect(requirement: Requirement) -> float:
    """Under a bound, the value had to clear the limit by the bound's distance from it."""
    value, bound = requirement.value, requirement.bound
    return requirement.limit + (0 if value is None or bound is None else value - bound)
