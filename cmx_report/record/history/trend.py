"""This module compares a run with the runs or periods before it, and adds what it finds to the result."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from cmx_report.assemble import finding_record
from cmx_report.facts import findings
from cmx_report.facts.comparable import is_comparable
from cmx_report.facts.review import ReviewFacts
from cmx_report.facts.trend import Change, TrendFacts, gates_of_trend
from cmx_report.record.history.changes import change_between
from cmx_report.record.history.database import Run
from cmx_report.record.history.decline import find_decline
from cmx_report.record.history.periods import periods_after, runs_before
from cmx_report.record.history.points import date_column, headline, slice_points, trend_points, watched_keys
from cmx_report.record.history.previous import Found
from cmx_report.report.wording.trend import trend_summary
from cmx_report.result import Basis, FindingRecord, Result, Trend, TrendPoint
from cmx_report.tasks import Task

TREND_RUNS = 26
AnyResult = TypeVar("AnyResult", bound=Result)


def with_trend(
    result: AnyResult,
    review: ReviewFacts,
    recorded: Sequence[Run] | None = None,
    previous: Found = "no_run",
    loosened: Sequence[findings.Finding] = (),
) -> AnyResult:
    """Gives the result with its trend and the trend's findings, if it has a history or a slice by date.

    `recorded` are the review's runs, and `previous` is the one that a `previous` gate compares with. A slice by date
    gives the trend unless the history has an earlier run to show. `loosened` are findings to add.
    """
    trend = None if recorded is None else _of_history(result, review.task, recorded, previous)
    column = date_column(review.config)
    if column and (trend is None or len(trend.points) == 1) and len(points := slice_points(result, column)) > 1:
        of_slices = _of_slices(result, review.task, column, points[-TREND_RUNS:])
        trend = replace(of_slices, only_later=trend.only_later if trend else ())
    if trend is None:
        return result
    added = [finding_record(review, finding) for finding in (*loosened, *_findings(result, review, trend))]
    record = Trend(points=trend.points, summary=trend_summary(trend, review), column=trend.column)
    return result.model_copy(update={"trend": record, "findings": sorted([*result.findings, *added], key=_rank)})


def _rank(finding: FindingRecord) -> tuple[int, float]:
    """Keeps the order that `run_checks` gave."""
    return findings.WORST_FIRST.index(
        finding.severity
    ), -math.inf if finding.excess_cost is None else -finding.excess_cost


def _findings(result: Result, review: ReviewFacts, trend: TrendFacts) -> Iterator[findings.Finding]:
    if decline := trend.decline:
        gated = {gate.metric for gate in gates_of_trend(result, trend.column)}
        yield findings.Declining(
            decline,
            severity="serious" if any(move.metric in gated for move in decline.moves) else "warning",
            dataset=result.measured_on,
            model=result.candidate,
        )
    if trend.only_later:
        is_gated = any(gate.check.reference == "previous" for gate in review.config.gates)
        yield findings.OnlyLaterPeriods(trend.only_later, severity="warning" if is_gated else "note")


def _of_history(result: Result, task: Task, recorded: Sequence[Run], previous: Found) -> TrendFacts:
    own, earlier = Run(result.candidate, None, result.basis, headline(result)), _earlier_runs(result, recorded)
    points = trend_points([*earlier, own])
    # A rerun of a period takes its place in the trend, and may be what changed the gates.
    if recorded and (changes := trend_points([recorded[-1], own])[-1].gate_changes) and not points[-1].gate_changes:
        points[-1] = points[-1].model_copy(update={"gate_changes": changes})
    trend = TrendFacts(points, is_repeat=previous == "same_rows")
    if not isinstance(previous, Result):
        comparable = [run for run in recorded if run.is_comparable(result.basis)]
        later = periods_after(comparable, result.period) if result.period and previous == "no_run" else []
        return replace(trend, only_later=tuple(later))
    alike = [_comparable(run.headline, run.basis, result) for run in earlier if run.is_comparable(result.basis)]
    latest = change_between(_comparable(headline(previous), previous.basis, result), own.headline)
    # Runs with no period may be reruns of one another, so they are no independent evidence of a trend.
    periods = [point for point in [*alike, own.headline] if point.period]
    decline = find_decline(periods, watched_keys(result), task) if result.period else None
    gradual = _gradual(alike[0], own.headline, latest) if alike else None
    return replace(trend, since_previous=latest, gradual=gradual, decline=decline)


def _comparable(point: TrendPoint, basis: Basis, result: Result) -> TrendPoint:
    """Gives an earlier run's point without the figures that meant something else then, such as a cost."""
    kept = {key: found for key, found in point.metrics.items() if is_comparable(basis, result.basis, key)}
    return point.model_copy(update={"metrics": kept})


def _of_slices(result: Result, task: Task, column: str, points: list[TrendPoint]) -> TrendFacts:
    latest = change_between(points[-2], points[-1])
    return TrendFacts(
        points,
        column,
        since_previous=latest,
        gradual=_gradual(points[0], points[-1], latest),
        decline=find_decline(points, watched_keys(result, column), task),
    )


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
    return Change(first, slow) if slow else None
