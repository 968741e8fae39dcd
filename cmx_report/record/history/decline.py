"""This module watches a model's figures over the periods with a CUSUM, and describes any decline."""

from typing import NamedTuple

import numpy as np
from scipy import special

from cmx_report import metrics
from cmx_report.facts.trend import is_of_quality
from cmx_report.record.history.changes import move_of
from cmx_report.result import Cusum, Decline, Move, TrendPoint
from cmx_report.stats.arrays import Array
from cmx_report.stats.cusum import control_limit, cumulative_sums, standardised_rises
from cmx_report.tasks import Task

FEWEST_PERIODS = 4


class _Series(NamedTuple):
    """One figure in the periods that have it. Each array is [period], and `order` indexes the points."""

    order: Array
    values: Array
    variances: Array


def watch(points: list[TrendPoint], keys: list[str], task: Task) -> tuple[Cusum | None, Decline | None]:
    """Gives the sums of each of `keys`, and the decline if one is over the limit and its figure has not recovered.

    `points` are comparable periods, earliest first.
    """
    points = _without_repeats(points)
    series = {key: found for key in keys if len((found := _series(points, key)).order) >= FEWEST_PERIODS}
    if not series:
        return None, None
    drops = {
        key: standardised_rises(metrics.lookup(key).sign * own.values, own.variances) for key, own in series.items()
    }
    sums = {key: cumulative_sums(own) for key, own in drops.items()}
    limit, periods = control_limit(len(series), 1 - points[-1].confidence), [point.period or "" for point in points]
    by_period = {
        key: {periods[index]: float(total) for index, total in zip(series[key].order, own, strict=True)}
        for key, own in sums.items()
    }
    cusum = Cusum(limit=limit, sums=by_period)
    over = [key for key, own in sums.items() if own[-1] > limit and drops[key][-1] > 0]
    if not over:
        return cusum, None
    clearest = max(over, key=lambda key: sums[key][-1])
    order = series[clearest].order
    return cusum, _decline(points[: order[-1] + 1], order[np.flatnonzero(sums[clearest] == 0)[-1]], over, task)


def _decline(points: list[TrendPoint], since: int, keys: list[str], task: Task) -> Decline | None:
    """`since` indexes the last period before the change, in which the sum was still 0."""
    first, last = points[since], points[-1]
    moves = [move for key in keys if (move := move_of(key, first, last)) and _is_for_the_worse(move)]
    if not moves:
        return None
    error_keys = [key for key in task.slice_metrics if task.positive is not None]
    causes = [*error_keys, *task.drift_metrics]
    moved = {key: _clear_move(points, since, key, len(causes)) for key in causes}
    moved |= {move.metric: move for move in moves}
    return Decline(
        since=first.ref,
        until=last.ref,
        moves=moves,
        errors=[move for key in error_keys if (move := moved[key]) and _is_for_the_worse(move)],
        drifts={key: moved[key] for key in task.drift_metrics if move_of(key, first, last)},
    )


def _is_for_the_worse(move: Move) -> bool:
    return metrics.lookup(move.metric).sign * (move.after - move.before) > 0


def _without_repeats(points: list[TrendPoint]) -> list[TrendPoint]:
    """A period that read an earlier one's rows again has the very same figures, and is no further evidence."""
    figures = [[estimate.value for key, estimate in point.metrics.items() if is_of_quality(key)] for point in points]
    return [point for index, point in enumerate(points) if figures[index] not in figures[:index]]


def _clear_move(points: list[TrendPoint], since: int, key: str, n_tests: int) -> Move | None:
    """Gives a figure's move, if its means before and after the change differ in that direction by more than chance."""
    move, series = move_of(key, points[since], points[-1]), _series(points, key)
    sides = series.order <= since, series.order > since
    if move is None or not all(map(np.any, sides)):
        return None
    before, after = (np.average(series.values[side], weights=1 / series.variances[side]) for side in sides)
    error = np.sqrt(sum(1 / np.sum(1 / series.variances[side]) for side in sides))
    confidence = 1 - (1 - points[-1].confidence) / n_tests
    is_clear = np.sign(move.after - move.before) * (after - before) > error * _z(confidence)
    return move if is_clear else None


def _z(confidence: float | Array) -> Array:
    return np.asarray(special.ndtri((1 + confidence) / 2))


def _series(points: list[TrendPoint], key: str) -> _Series:
    """Takes each variance from the stored interval, which already allows for weights, clusters and missing labels."""
    known = [
        (index, found.value, found.low, found.high, point.confidence)
        for index, point in enumerate(points)
        if (found := point.metrics.get(key))
        and found.value is not None
        and found.low is not None
        and found.high is not None
        and found.low < found.high
    ]
    table = np.array(known, float).reshape(-1, 5).T
    # On the arcsine scale, the variance of a share does not depend on its value.
    is_share = metrics.lookup(key).range == (0, 1)
    values, low, high = np.arcsin(np.sqrt(table[1:4].clip(0, 1))) if is_share else table[1:4]
    return _Series(table[0].astype(int), values, ((high - low) / (2 * _z(table[4]))) ** 2)
