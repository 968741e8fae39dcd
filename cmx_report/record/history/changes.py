"""This module tests which figures differ between two runs or periods."""

import math
from collections.abc import Mapping

from cmx_report.facts.trend import is_of_the_data
from cmx_report.result import Change, Estimate, Move, TrendPoint
from cmx_report.review.previous import as_statistic
from cmx_report.stats.intervals.p_values import holm, p_values_of
from cmx_report.stats.intervals.unpaired import UnpairedDifference


def beyond_chance(
    before: Mapping[str, Estimate], after: Mapping[str, Estimate], confidences: tuple[float, float]
) -> list[str]:
    """Gives the metrics that differ between two independent samples, with Holm's correction for their number."""
    gaps = {
        key: UnpairedDifference(as_statistic(after[key], confidences[1]), as_statistic(before[key], confidences[0]))
        for key in after
        if key in before
    }
    bounded = {key: gap for key, gap in gaps.items() if all(map(math.isfinite, gap.bounds(0.25)))}
    tested = dict(zip(bounded, p_values_of(list(bounded.values())), strict=True))
    return [key for key, p in zip(tested, holm(list(tested.values())), strict=True) if p < 1 - confidences[1]]


def change_between(before: TrendPoint, after: TrendPoint) -> Change:
    """Finds the figures that moved by more than chance explains, and those that cannot be compared."""
    shared = [key for key in after.metrics if key in before.metrics and not is_of_the_data(key)]
    known = {key: move for key in shared if (move := move_of(key, before, after))}
    tested = {key: after.metrics[key] for key in known}
    moved = beyond_chance(before.metrics, tested, (before.confidence, after.confidence))
    return Change(
        since=before.ref, moves=[known[key] for key in moved], undefined=[key for key in shared if key not in known]
    )


def move_of(key: str, before: TrendPoint, after: TrendPoint) -> Move | None:
    """Gives a figure's two values, if both are known."""
    old, new = (point.metrics[key].value if key in point.metrics else None for point in (before, after))
    return None if old is None or new is None else Move(metric=key, before=old, after=new)
