"""Rewrites a date that names its month in English, such as 13 Jan 2026, as an ISO date."""

import re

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
