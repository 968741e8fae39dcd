"""This module tests which figures differ between two runs or periods, and whether they decline over many."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import special

from cmx_report import metrics
from cmx_report.facts.trend import is_of_quality, is_of_the_data
from cmx_report.result import Change, Decline, Estimate, Move, TrendPoint
from cmx_report.review.previous import as_statistic
from cmx_report.stats.arrays import Array
from cmx_report.stats.intervals.p_values import holm, p_values_of
from cmx_report.stats.intervals.trend import p_of_rise, start_of_rise
from cmx_report.stats.intervals.unpaired import UnpairedDifference
from cmx_report.tasks import Task

FEWEST_PERIODS, MOST_PERIODS = 4, 12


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


class _Series(NamedTuple):
    """One figure in the latest periods that have it. Each array is [period], and `order` indexes the points."""

    order: Array
    values: Array
    variances: Array

    def times(self, sign: int) -> "_Series":
        return self._replace(values=sign * self.values)


def find_decline(points: list[TrendPoint], keys: list[str], task: Task) -> Decline | None:
    """Tests each of `keys` for a trend for the worse, with Holm's correction for their number.

    `points` are comparable periods, earliest first.
    """
    points = _without_repeats(points)
    # Each is signed so that a rise is for the worse.
    worse = {key: found.times(metrics.lookup(key).sign) for key in keys if (found := _series(points, key))}
    p_values = dict(zip(worse, holm([p_of_rise(*series) for series in worse.values()]), strict=True))
    starts = {
        key: start
        for key, series in worse.items()
        if p_values[key] < 1 - points[-1].confidence and (start := start_of_rise(*series)) is not None
    }
    if not starts:
        return None
    clearest = min(starts, key=p_values.__getitem__)
    span = points[worse[clearest].order[starts[clearest]] : worse[clearest].order[-1] + 1]
    moves = [move for key in starts if (move := move_of(key, span[0], span[-1])) and _is_for_the_worse(move)]
    moved = {move.metric: move for move in [*moves, *change_between(span[0], span[-1]).moves]}
    error_keys = [key for key in task.slice_metrics if task.positive is not None]
    moved |= {key: move for key in [*error_keys, *task.drift_metrics] if (move := _gradual_move(span, key))}
    return Decline(
        since=span[0].ref,
        until=span[-1].ref,
        moves=moves,
        errors=[moved[key] for key in error_keys if key in moved and _is_for_the_worse(moved[key])],
        drifts={key: moved.get(key) for key in task.drift_metrics if move_of(key, span[0], span[-1])},
    )


def _is_for_the_worse(move: Move) -> bool:
    return metrics.lookup(move.metric).sign * (move.after - move.before) > 0


def _without_repeats(points: list[TrendPoint]) -> list[TrendPoint]:
    """A period that read an earlier one's rows again has the very same figures, and is no further evidence."""
    figures = [[estimate.value for key, estimate in point.metrics.items() if is_of_quality(key)] for point in points]
    return [point for index, point in enumerate(points) if figures[index] not in figures[:index]]


def _gradual_move(span: list[TrendPoint], key: str) -> Move | None:
    """Gives a figure's move over these periods, if a two-sided test for trend bears it out."""
    move, series = move_of(key, span[0], span[-1]), _series(span, key)
    if move is None or series is None or move.after == move.before:
        return None
    p_value = 2 * p_of_rise(*series.times(1 if move.after > move.before else -1))
    return move if p_value < 1 - span[-1].confidence else None


def _series(points: list[TrendPoint], key: str) -> _Series | None:
    """Takes each variance from the stored interval, which already allows for weights, clusters and missing labels."""
    known = [
        (index, found.value, found.low, found.high, point.confidence)
        for index, point in enumerate(points)
        if (found := point.metrics.get(key))
        and found.value is not None
        and found.low is not None
        and found.high is not None
        and found.low < found.high
    ][-MOST_PERIODS:]
    if len(known) < FEWEST_PERIODS:
        return None
    table = np.array(known, float).T
    # On the arcsine scale, the variance of a share does not depend on its value.
    is_share = metrics.lookup(key).range == (0, 1)
    values, low, high = np.arcsin(np.sqrt(table[1:4].clip(0, 1))) if is_share else table[1:4]
    return _Series(table[0].astype(int), values, ((high - low) / (2 * special.ndtri((1 + table[4]) / 2))) ** 2)
