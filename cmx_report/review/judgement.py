"""Puts a statistic to a gate's test and, if that leaves the gate open, says what would settle it."""

import math
from dataclasses import dataclass, replace

from cmx_report import metrics
from cmx_report.config.checks import Check
from cmx_report.config.schema import GateConfig
from cmx_report.facts.gates import EXACT_METRICS, Judgement
from cmx_report.result import PlanProgress, UnsettledByPlan
from cmx_report.review.context import ReviewContext
from cmx_report.review.evaluator import finite
from cmx_report.stats.intervals.statistic import Statistic
from cmx_report.stats.power import MOST_GROWTH, boundary, growth_range, growth_to_settle, round_up, would_settle


@dataclass(frozen=True)
class GateTest:
    """A statistic and the limit that it has to meet."""

    statistic: Statistic
    limit: float
    # Where two models are identical on too few cases, the growth at which they would be equal.
    growth_to_equal: float = math.inf


def judged(
    context: ReviewContext, gate: GateConfig, dataset: str, cases: int, n_comparisons: int, test: GateTest | Judgement
) -> Judgement:
    """A failure is corrected for `n_comparisons` tests. A `Judgement` stands where there is nothing to test."""
    if isinstance(test, Judgement):
        return test
    check, statistic, limit, alpha = gate.check, test.statistic, test.limit, context.alpha
    is_met = check.met_by(statistic.value, limit)
    if not is_met and check.metric in EXACT_METRICS and _is_met_in_the_end(context, dataset, check, test):
        return Judgement("inconclusive", "plan_to_fill", statistic.value, limit)
    if gate.evidence == "estimate" or check.metric in EXACT_METRICS:
        return Judgement("pass" if is_met else "fail", "value", statistic.value, limit)
    worst = statistic.bounds(context.level(dataset, alpha))[0 if check.is_floor else 1]
    best = statistic.bounds(context.level(dataset, alpha / n_comparisons))[1 if check.is_floor else 0]
    is_failed = not math.isnan(best) and not check.met_by(best, limit)
    bound, corrected_for = (finite(best), n_comparisons) if is_failed else (finite(worst), 1)
    found = Judgement("inconclusive", "no_bound", statistic.value, limit, method=statistic.method)
    # More cases mean another look, so they are counted at the level that ends a plan.
    final = boundary(alpha / (1 if is_met else n_comparisons), 1)
    if bound is None:
        found = replace(found, undefined_reason=statistic.reason)
    else:
        found = replace(found, bound=bound, confidence=1 - alpha / corrected_for, n_comparisons=corrected_for)
        if is_failed:
            return replace(found, status="fail", cause="bound")
        if check.met_by(worst, limit):
            is_safe = context.progress(dataset) or check.met_by(
                statistic.bounds(final)[0 if check.is_floor else 1], limit
            )
            growth = None if is_safe else growth_to_settle(statistic, limit, final)
            return replace(
                found, status="pass", cause="bound", cases_to_hold=round_up(growth * cases) if growth else None
            )
    if progress := context.progress(dataset):
        return replace(found, cause=_by_plan(test, progress, final))
    if bound is None:
        # A measure has no upper bound until there are enough cases.
        growth = growth_to_settle(statistic, limit, final) if metrics.is_of_measure(check.metric) else None
        return replace(found, cases_needed=round_up(growth * cases) if growth else None)
    growth = growth_to_settle(statistic, limit, final)
    if test.growth_to_equal < (growth or math.inf):
        return replace(found, cause="too_few_cases", cases_needed=round_up(test.growth_to_equal * cases))
    if growth:
        low, high = growth_range(growth, final)
        ends = round_up(low * cases), round_up(high * cases) if high else None
        return replace(found, cause="too_few_cases", cases_needed=round_up(growth * cases), cases_needed_range=ends)
    if context.data.datasets[dataset].clusters and statistic.bounds(alpha, MOST_GROWTH) == statistic.bounds(alpha):
        return replace(found, cause="one_cluster")
    return replace(found, cause="previous_too_small" if check.reference == "previous" else "too_close")


def _is_met_in_the_end(context: ReviewContext, dataset: str, check: Check, test: GateTest) -> bool:
    """Whether the rest of a plan would bring the cases, or the share of labels, that a gate asks for."""
    progress = context.progress(dataset)
    if progress is None or progress.share >= 1:
        return False
    value = test.statistic.value
    if check.metric == "cases":
        return bool(check.met_by(value * context.growth_planned(dataset), test.limit))
    return bool(check.met_by(value / progress.share if value else 1, test.limit))


def _by_plan(test: GateTest, progress: PlanProgress, alpha: float) -> UnsettledByPlan:
    if progress.share >= 1:
        return "plan_complete"
    growth = progress.planned_cases / max(1, progress.cases)
    is_enough = test.growth_to_equal <= growth or would_settle(test.statistic, test.limit, alpha, growth)
    return "plan_unfinished" if is_enough else "plan_may_fall_short"
