"""This module finds a review whose job has stopped, or keeps running a period that it has already reviewed."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median

from cmx_report.facts.index import Overdue
from cmx_report.record.history.database import Run
from cmx_report.record.index.order import Place, place_of

# The usual gap is the median of so many, so that it follows a change of schedule.
_LATEST_GAPS = 12
_DAYS_IN = {"week": 7, "month": 31, "quarter": 92}


def overdue(runs: list[Run], now: datetime) -> Overdue | None:
    """Says whether the usual gap has passed twice since the last new run. `runs` are in the order of recording."""
    new = _new_runs(runs)
    times = [datetime.fromisoformat(run.headline.created) for run in new]
    days = sorted({time.toordinal() for time in times})
    # Past periods are often filled in at one sitting, which says nothing of the schedule.
    usual = max(_usual_gap(days), _gap_of_periods(new))
    allowed = 2 * usual + (_days_off(days) if usual == 1 else 0)
    return Overdue(max(times).date(), usual) if usual and now - max(times) > timedelta(allowed) else None


def _new_runs(runs: list[Run]) -> list[Run]:
    """Gives the runs that have no period, or a later one than any of its series before."""
    new, latest = [], dict[object, Place]()
    for run in runs:
        if place := place_of(run):
            if place.series in latest and place <= latest[place.series]:
                continue
            latest[place.series] = place
        new.append(run)
    return new


def _gap_of_periods(runs: list[Run]) -> float:
    """Gives the usual days from one period to the next, or 0 unless the last is a period of the calendar."""
    if not (last := place_of(runs[-1])) or last.kind == "number":
        return 0
    positions = {place.position for place in map(place_of, runs) if place and place.series == last.series}
    return _usual_gap(sorted(positions)) or _DAYS_IN.get(last.kind, 0)


def _days_off(days: list[int]) -> int:
    """Counts the days off, such as a weekend, that come before a daily job's second run from now."""
    if days[-1] - days[0] < 7:
        return 0
    worked = {day % 7 for day in days[-_LATEST_GAPS:]}
    return [ahead for ahead in range(1, 15) if (days[-1] + ahead) % 7 in worked][1] - 2


def _usual_gap(days: Sequence[float]) -> float:
    gaps = [later - earlier for earlier, later in pairwise(days)]
    return median(gaps[-_LATEST_GAPS:]) if gaps else 0
