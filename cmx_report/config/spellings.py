"""Lists the forms that a category's text can take in a column of numbers, booleans or dates."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, time

from cmx_report.config.labels import loose, tidy
from cmx_report.config.periods import with_month_number

NUMBER = re.compile(r"-?\d+(\.\d+)?", re.ASCII)
DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
# A boolean prints as one of the first two, and databases read the others as it.
_FLAGS = (("0", "false", "f", "no", "n", "off"), ("1", "true", "t", "yes", "y", "on"))
_DAY_AND_CLOCK = re.compile(r"(\d+[-/., ]+\d+[-/., ]+\d+)?[ T]?(\d?\d:\d\d[-+.:\dZ]*)?", re.ASCII)
_DAY_ORDERS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y")


def typed_spellings(meanings: Mapping[str, str]) -> dict[str, set[str]]:
    """Maps each spelling in `meanings`, and each form that a typed column gives it, to its possible meanings.

    A column of integers holds the code 01 as 1, one of booleans holds yes as true, and a date may gain a time.
    """
    digits = max((len(spelling) for spelling in meanings if spelling.isdecimal()), default=0)
    is_boolean = all(any(loose(spelling) in flag for flag in _FLAGS) for spelling in meanings if spelling)
    found: dict[str, set[str]] = {}
    for spelling, meaning in meanings.items():
        flags = [form for flag in _FLAGS if is_boolean and loose(spelling) in flag for form in flag[:2]]
        for form in (spelling, unicodedata.normalize("NFD", tidy(spelling)), *flags, *_as_number(spelling, digits)):
            found.setdefault(form, set()).add(meaning)
    for spelling, moment in _moments(meanings):
        for form in _as_printed(moment):
            found.setdefault(form, set()).add(meanings[spelling])
    return found


def _as_number(spelling: str, digits: int) -> Iterator[str]:
    if NUMBER.fullmatch(number := loose(spelling)):
        yield number
        yield number.zfill(digits) if number.isdecimal() else number


def _moments(spellings: Collection[str]) -> Iterator[tuple[str, datetime | time]]:
    """Parses the spellings as dates or times, in whichever orders of day, month and year parse the most."""
    split = {one: parts for one in spellings if (parts := _DAY_AND_CLOCK.fullmatch(with_month_number(tidy(one))))}
    read = [
        {one: moment for one, parts in split.items() if (moment := _moment(parts[1], parts[2], order))}
        for order in _DAY_ORDERS
    ]
    most = max(map(len, read))
    return (item for found in read if len(found) == most for item in found.items())


def _moment(day: str | None, clock: str | None, order: str) -> datetime | time | None:
    try:
        at = time.fromisoformat(re.sub(r"^\d:", r"0\g<0>", clock or "00:00"))
        if day:
            return datetime.combine(datetime.strptime(re.sub(r"\W+", " ", day), order), at)
    except ValueError:
        return None
    return at if clock else None


def _as_printed(moment: datetime | time) -> Iterator[str]:
    yield str(moment)
    yield moment.isoformat(timespec="microseconds").replace("T", " ")
    if moment.microsecond:
        yield re.sub(r"(\.\d*?)0+\b", r"\1", str(moment))
    if moment.tzinfo:
        yield str(moment).removesuffix(":00")
    elif isinstance(moment, datetime) and moment.time() == time.min:
        yield str(moment.date())
