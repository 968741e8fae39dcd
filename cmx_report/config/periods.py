"""Reads a period, which names the stretch of time that a review's data covers."""

import re
from collections.abc import Callable
from datetime import date
from typing import Literal, NamedTuple

from cmx_report.config.month_names import with_month_number
from cmx_report.support.errors import quoted

PeriodKind = Literal["number", "date", "week", "month", "quarter"]


class Period(NamedTuple):
    """A period's position in time, which is equal for 8 and 08. Only periods of one kind can be ordered."""

    kind: PeriodKind
    position: float


def _day(year: str, month: int, day: int = 1) -> int:
    return date(int(year), month, day).toordinal()


# Each kind's pattern, and the position that its groups give. That of a calendar period is its first day.
_KINDS: dict[PeriodKind, tuple[str, Callable[..., float]]] = {
    "number": (r"(-?\d{1,15}(?:\.\d{1,6})?)", float),
    "date": (r"(\d{4})-(\d\d)-(\d\d)", lambda year, month, day: _day(year, int(month), int(day))),
    "week": (r"(\d{4})-?W(\d\d?)", lambda year, week: date.fromisocalendar(int(year), int(week), 1).toordinal()),
    "month": (r"(\d{4})-(\d\d)", lambda year, month: _day(year, int(month))),
    "quarter": (r"(\d{4})-?Q(\d)", lambda year, quarter: _day(year, 3 * int(quarter) - 2)),
}


def parse_period(typed: str) -> Period:
    """Reads a period, or raises a `ValueError` that says how to write one."""
    for kind, (pattern, position) in _KINDS.items():
        if found := re.fullmatch(pattern, with_month_number(typed.strip()), re.ASCII | re.IGNORECASE):
            try:
                return Period(kind, position(*found.groups()))
            except ValueError:
                problem = f"{quoted(typed)} is written as a {kind}, but there is no such {kind}."
                if kind == "week":
                    problem += " With `date`, write +%G-W%V, since a week's year is not always its day's."
                raise ValueError(problem) from None
    raise ValueError(
        f"{quoted(typed)} is not a period that can be put in order. Write a week such as 2027-W01, a date such as "
        "2027-01-04, a month such as 2027-01, a quarter such as 2027-Q1, or a number. Other words can go in `title`."
    )


def is_period(typed: str) -> bool:
    try:
        parse_period(typed)
    except ValueError:
        return False
    return True


def period_text(typed: str) -> str:
    """Checks a config's period, which is kept as it was typed."""
    parse_period(typed)
    return typed.strip()
