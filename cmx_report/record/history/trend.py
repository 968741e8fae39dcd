"""This module compares a run with the runs or periods before it, and adds what it finds to the result."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from cmx_report.config import Config
from cmx_report.facts import findings
from cmx_report.facts.review import ReviewFacts
from cmx_report.facts.trend import gates_of_trend, is_comparable
from cmx_report.record.history.changes import change_between
from cmx_report.record.history.database import Run
from cmx_report.record.history.decline import watch
from cmx_report.record.history.points import date_column, headline, slice_points, trend_points, watched_keys
from cmx_report.record.history.previous import Found
from cmx_report.record.history.reviews import periods_after, runs_before
from cmx_report.report.wording.findings import finding_message
from cmx_report.report.wording.terms import vocabulary
from cmx_report.report.wording.trend import TrendWording
from cmx_report.result import Basis, Change, Result, Trend, TrendPoint, TrendTests
from cmx_report.tasks import Task

TREND_RUNS = 26
AnyResult = TypeVar("AnyResult", bound=Result)


def with_trend(
    result: AnyResult,
    review: ReviewFacts,
    recorded: Sequence[Run] | None = None,
    previous: Found = "no_run",
    of_history: Sequence[findings.Finding] = (),
) -> AnyResult:
    """Gives the result with its trend and the trend's findings, if it has a history or a slice by date.

    `recorded` are the review's runs, and `previous` is the one that a `previous` gate compares with. A slice by date
    gives the trend unless the history has an earlier run to show. `of_history` are findings to add.
    """
    trend = None if recorded is None else _of_history(result, review.task, recorded, previous)
    column = date_column(review.config)
    if column and (trend is None or len(trend.points) == 1) and len(points := slice_points(result, column)) > 1:
        trend = _of_slices(result, review.task, column, points[-TREND_RUNS:])
    if trend is None:
        return result
    found = [*of_history, *_declining(result, trend), *_only_later(result, review.config, recorded or (), previous)]
    added = [finding.record().with_fields(message=finding_message(finding, review)) for finding in found]
    return result.with_fields(
        trend=trend.with_fields(summary=TrendWording(result, vocabulary(review)).summary(trend)),
        findings=sorted([*result.findings, *added], key=findings.urgency),
    )


def _declining(result: Result, trend: Trend) -> Iterator[findings.Finding]:
    if decline := trend.tests and trend.tests.decline:
        gated = {gate.metric for gate in gates_of_trend(result, trend.column)}
        yield findings.Declining(
            decline,
            severity="serious" if any(move.metric in gated for move in decline.moves) else "warning",
            dataset=result.measured_on,
            model=result.candidate,
        )


def _only_later(result: Result, config: Config, recorded: Sequence[Run], previous: Found) -> Iterator[findings.Finding]:
    """Yields a finding if the run has no previous one because every comparable run is of a later period."""
    comparable = [run for run in recorded if run.is_comparable(result.basis)]
    if result.period and previous == "no_run" and (later := periods_after(comparable, result.period)):
        is_gated = any(gate.check.reference == "previous" for gate in config.gates)
        yield findings.OnlyLaterPeriods(tuple(later), severity="warning" if is_gated else "note")


def _of_history(result: Result, task: Task, recorded: Sequence[Run], previous: Found) -> Trend:
    own, earlier = Run(result.candidate, None, result.basis, headline(result)), _earlier_runs(result, recorded)
    points = trend_points([*earlier, own])
    # A rerun of a period takes its place in the trend, and may be what changed the gates.
    if recorded and (changes := trend_points([recorded[-1], own])[-1].gate_changes) and not points[-1].gate_changes:
        points[-1] = points[-1].with_fields(gate_changes=changes)
    if not isinstance(previous, Result):
        return Trend(points=points, tests=TrendTests(same_rows=previous == "same_rows"))
    alike = [_comparable(run.headline, run.basis, result) for run in earlier if run.is_comparable(result.basis)]
    latest = change_between(_comparable(headline(previous, result.measured_on), previous.basis, result), own.headline)
    # Runs with no period may be reruns of one another, so they are no independent evidence of a trend.
    periods = [point for point in [*alike, own.headline] if point.period]
    cusum, decline = watch(periods if result.period else [], watched_keys(result), task)
    gradual = _gradual(alike[0], own.headline, latest) if alike else None
    return Trend(points=points, tests=TrendTests(since_previous=latest, gradual=gradual, decline=decline, cusum=cusum))


def _comparable(point: TrendPoint, basis: Basis, result: Result) -> TrendPoint:
    """Gives an earlier run's point without the figures that meant something else then, such as a cost."""
    kept = {key: found for key, found in point.metrics.items() if is_comparable(basis, result.basis, key)}
    return point.with_fields(metrics=kept)


def _of_slices(result: Result, task: Task, column: str, points: list[TrendPoint]) -> Trend:
    latest, (cusum, decline) = change_between(points[-2], points[-1]), watch(points, watched_keys(result, column), task)
    gradual = _gradual(points[0], points[-1], latest)
    tests = TrendTests(since_previous=latest, gradual=gradual, decline=decline, cusum=cusum)
    return Trend(points=points, column=column, tests=tests)


def _earlier_runs(result: Result, recorded: Sequence[Run]) -> Sequence[Run]:
    """Gives the runs that the trend shows before this one. A period is shown by a comparable run if it has one."""
    if result.period:
        comparable_last = sorted(recorded, key=lambda run: run.period is not None and run.is_comparable(result.basis))
        recorded = runs_before(comparable_last, result.period)
    return recorded[1 - TREND_RUNS :]


def _gradual(first: TrendPoint, now: TrendPoint, latest: Change) -> Change | None:
    """Steps that each pass for noise can add up."""
    sudden = {move.metric for move in latest.moves}
    slow = [move for move in change_between(first, now).moves if move.metric not in sudden]
    return Change(since=first.ref, moves=slow) if slow else None
