"""Reads a period, which names the stretch of time that a review's data covers."""

import re
from collections.abc import Callable
from datetime import date
from typing import Literal, NamedTuple

from cmx_report.support.errors import quoted

PeriodKind = Literal["number", "date", "week", "month", "quarter"]
# Not the `calendar` module's, which follow the locale.
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_NUMBERS = {name: number for number, month in enumerate(_MONTHS, 1) for name in (month, month[:3])} | {"sept": 9}
MONTH_NAME = "|".join(_NUMBERS)

_GAP = r"[-/., ]*"
_WEEKDAY = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?[., ]+)?"
# A year of two digits could be the day, as in 13-Jan-26.
_YEAR = r"(?P<year>[0-9]{4})(?![0-9])"
_MONTH = f"(?P<month>{MONTH_NAME})"
_DAY = r"(?P<day>[0-9]{1,2})(?![0-9])(?:st|nd|rd|th)?"
_TIME = r"(?P<time>[0-9]{1,2}:[0-9]{2}.*)"
_THEN_TIME = rf"(?:(?:,? at |,? |[:T]){_TIME})?"
_FORMS = [
    re.compile(_WEEKDAY + form, re.IGNORECASE | re.ASCII)
    for form in (
        f"{_DAY}(?: of)?{_GAP}{_MONTH}{_GAP}{_YEAR}{_THEN_TIME}",
        f"{_MONTH}{_GAP}{_DAY}{_GAP}{_YEAR}{_THEN_TIME}",
        f"{_YEAR}{_GAP}{_MONTH}{_GAP}{_DAY}{_THEN_TIME}",
        # As C's ctime and the `date` command print it.
        f"{_MONTH} {_DAY} {_TIME} {_YEAR}",
        f"{_MONTH}{_GAP}{_YEAR}",
        f"{_YEAR}{_GAP}{_MONTH}",
    )
]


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


def with_month_number(written: str) -> str:
    """Returns 2026-01-13 for 13 Jan 2026, followed by any time, and 2026-01 for Jan 2026. Other text is unchanged.

    The caller checks that there is such a day.
    """
    spaced = " ".join(written.split())
    for form in _FORMS:
        if found := form.fullmatch(spaced):
            fields = found.groupdict()
            day = f"-{fields['day']:0>2}" if "day" in fields else ""
            time = f" {fields['time']}" if fields.get("time") else ""
            return f"{fields['year']}-{_NUMBERS[fields['month'].lower()]:02}{day}{time}"
    return written
