"""This module puts recorded runs in the order of their periods."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

from cmx_report.config.periods import Period, parse_period


class _OfPeriod(Protocol):
    @property
    def period(self) -> str | None: ...


Recorded = TypeVar("Recorded", bound=_OfPeriod)


def runs_before(runs: Iterable[Recorded], period: str) -> list[Recorded]:
    """Gives the runs that have no period, and then the last of `runs` for each earlier period, earliest first."""
    own, without, by_period = parse_period(period), [], dict[Period, Recorded]()
    for run in runs:
        if run.period is None:
            without.append(run)
        elif (other := parse_period(run.period)).kind == own.kind and other < own:
            by_period[other] = run
    return [*without, *(by_period[other] for other in sorted(by_period))]


def periods_after(runs: Iterable[_OfPeriod], period: str) -> list[str]:
    """Gives each later period that has a run, earliest first."""
    own, found = parse_period(period), {parse_period(run.period): run.period for run in runs if run.period}
    return [found[other] for other in sorted(found) if other.kind == own.kind and other > own]
