"""How a rule meets a priority's requirements or, when none does, how close one comes and what is lacking."""

import math
from collections.abc import Sequence

import numpy as np

from cmx_report import metrics
from cmx_report.config.checks import Check
from cmx_report.result import Requirement
from cmx_report.review.context import ReviewContext
from cmx_report.review.evaluator import finite
from cmx_report.review.tuning.search import ThresholdSearch, bound_of
from cmx_report.stats.arrays import Array, thinned
from cmx_report.stats.intervals.combined import each_repeat, worst_of_repeats
from cmx_report.stats.intervals.proportions import Proportion, cases_to_show
from cmx_report.stats.intervals.statistic import Statistic
from cmx_report.stats.power import growth_to_settle, round_up


def judge_requirement(
    context: ReviewContext, check: Check, repeats: Sequence[Statistic], alpha: float | None
) -> Requirement:
    """Judges a check on the model's worst repeat, by its one-sided bound or, with no `alpha`, by its value."""
    statistic = worst_of_repeats(repeats, check.is_floor)
    bound = None if alpha is None else bound_of(statistic, check, alpha)
    is_met = bool(check.met_by(statistic.value if bound is None else bound, check.offset))
    # Under a plan, the number of cases is already settled.
    lacks_data = not (is_met or context.progress(context.data.tuning)) and check.met_by(statistic.value, check.offset)
    counted_class, class_cases = (
        None if check.of_class else metrics.ALL[check.metric].actual_class,
        context.tuning.class_cases,
    )
    cases = context.tuning.labelled_cases if counted_class is None else class_cases[counted_class]
    return Requirement(
        check=check.text,
        limit=check.offset,
        metric=context.key(check),
        value=finite(statistic.value),
        bound=None if bound is None else finite(bound),
        confidence=None if alpha is None else 1 - alpha,
        met=is_met,
        counted_class=counted_class,
        cases=cases,
        cases_needed=_cases_needed(check, statistic, alpha, cases, counted_class) if alpha and lacks_data else None,
    )


def _cases_needed(check: Check, statistic: Statistic, alpha: float, cases: int, of_class: int | None) -> int | None:
    if isinstance(statistic, Proportion) and statistic.value in (0, 1) and of_class is not None:
        fewest = cases_to_show(check.offset if check.is_floor else 1 - check.offset, alpha)
        effective = 1 / (statistic.steps[0] * statistic.design.unit)
        return None if fewest is None else max(cases + 1, math.ceil(fewest * cases / effective - 1e-6))
    growth = growth_to_settle(statistic, check.offset, alpha)
    return None if growth is None else round_up(growth * cases)


def at_index(context: ReviewContext, search: ThresholdSearch, index: int) -> tuple[Requirement, ...]:
    """The requirements at one threshold of the search."""
    return tuple(
        judge_requirement(
            context,
            check,
            each_repeat(search.statistics(check, np.array([index]))[0]),
            search.level(check, index) if search.by_bound else None,
        )
        for check in search.checks
    )


def at_closest(context: ReviewContext, search: ThresholdSearch) -> tuple[Requirement, ...]:
    """The requirements at the threshold whose worst shortfall is least."""
    closest = _least_short(search.checks, search.values)
    hopeful = np.flatnonzero(np.all(search.by_value, axis=0))
    if search.by_bound and len(hopeful):
        probes = np.unique(np.r_[hopeful[thinned(len(hopeful), 40)], closest])
        bounds = [search.bounds(check, probes, search.level(check, closest)) for check in search.checks]
        closest = int(probes[_least_short(search.checks, bounds)])
    found = at_index(context, search, closest)
    # A bound can meet its limit at a threshold that no sequence of tests reached, and it then shows nothing.
    return tuple(
        outcome.with_fields(met=False, bound=None) if outcome.met and not meets[closest] else outcome
        for outcome, meets in zip(found, search.meets, strict=True)
    )


def _least_short(checks: list[Check], values: list[Array]) -> int:
    margins = [(own - check.offset) * (1 if check.is_floor else -1) for check, own in zip(checks, values, strict=True)]
    return int(np.nan_to_num(np.min(margins, axis=0), nan=-np.inf).argmax())
