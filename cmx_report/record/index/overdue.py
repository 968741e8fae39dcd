"""This module finds a review whose job has stopped, or keeps running a period that it has already reviewed."""

from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median

from cmx_report.config.periods import Period, parse_period
from cmx_report.facts.index import Overdue
from cmx_report.record.history.database import Run

# The usual gap is the median of so many, so that it follows a change of schedule.
_LATEST_GAPS = 12
_DAYS_IN = {"week": 7, "month": 31, "quarter": 92}


def overdue(runs: list[Run], now: datetime) -> Overdue | None:
    """Says whether the usual gap has passed twice since the last new run. `runs` are in the order of recording."""
    new = _new_runs(runs)
    times = [datetime.fromisoformat(run.headline.created) for run in new]
    # Past periods are often filled in at one sitting, which says nothing of the schedule.
    usual = max(_usual_gap([time.toordinal() for time in times]), _gap_of_periods(new))
    is_overdue = usual and now - max(times) > timedelta(days=2 * usual)
    return Overdue(max(times).date(), usual) if is_overdue else None


def _new_runs(runs: list[Run]) -> list[Run]:
    """Gives the runs that have no period, or a later one than any of its kind before."""
    new, latest = [], dict[str, Period]()
    for run in runs:
        if run.period:
            period = parse_period(run.period)
            if period.kind in latest and period <= latest[period.kind]:
                continue
            latest[period.kind] = period
        new.append(run)
    return new


def _gap_of_periods(runs: list[Run]) -> float:
    """Gives the usual days from one period to the next, or 0 unless the last is a period of the calendar."""
    if not runs[-1].period or (kind := parse_period(runs[-1].period).kind) == "number":
        return 0
    periods = (parse_period(run.period) for run in runs if run.period)
    return _usual_gap([period.position for period in periods if period.kind == kind]) or _DAYS_IN.get(kind, 0)


def _usual_gap(days: list[float]) -> float:
    gaps = [later - earlier for earlier, later in pairwise(sorted(set(days)))]
    return median(gaps[-_LATEST_GAPS:]) if gaps else 0
