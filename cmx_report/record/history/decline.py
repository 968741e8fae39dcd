"""This module tests whether the candidate has got worse over the recent periods, and finds what moved with it."""

from typing import NamedTuple

import numpy as np
from scipy import special

from cmx_report import metrics
from cmx_report.facts.trend import Decline, Move, is_of_quality
from cmx_report.record.history.changes import change_between, move_of
from cmx_report.result import TrendPoint
from cmx_report.stats.arrays import Array
from cmx_report.stats.intervals.p_values import holm
from cmx_report.stats.intervals.trend import p_of_rise, start_of_rise
from cmx_report.tasks import Task

FEWEST_PERIODS, MOST_PERIODS = 4, 12


class _Series(NamedTuple):
    """One figure in the latest periods in which it is known. `order` has their indexes among the points."""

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
        since=span[0],
        until=span[-1],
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
