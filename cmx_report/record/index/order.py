"""This module puts a review's runs in order of time, so that the last one speaks for it."""

from datetime import datetime
from typing import NamedTuple

from cmx_report.config.periods import PeriodKind, parse_period
from cmx_report.record.history.database import Run

_DAYS_AHEAD = 366


class Place(NamedTuple):
    """A run's period. Only those of one series can be put in order."""

    kind: PeriodKind
    # A period that starts long after its run is likely mistyped, and must not outrank the real ones for years.
    is_far_ahead: bool
    position: float

    @property
    def series(self) -> tuple[PeriodKind, bool]:
        return self.kind, self.is_far_ahead


def place_of(run: Run) -> Place | None:
    if not run.period:
        return None
    (kind, position), day = parse_period(run.period), datetime.fromisoformat(run.headline.created).toordinal()
    return Place(kind, kind != "number" and position > day + _DAYS_AHEAD, position)


def in_order(recorded: list[Run]) -> list[Run]:
    """Sorts by period the series of the last run that was recorded, and puts any other runs before them."""
    if not (last := place_of(recorded[-1])):
        return recorded
    places = {run.number: place for run in recorded if (place := place_of(run)) and place.series == last.series}
    return sorted(recorded, key=lambda run: places.get(run.number, ()))


def replaced(runs: list[Run]) -> set[int]:
    """Gives the numbers of the runs whose period was run again."""
    periods = {run.number: parse_period(run.period) for run in runs if run.period}
    return periods.keys() - {period: number for number, period in sorted(periods.items())}.values()
