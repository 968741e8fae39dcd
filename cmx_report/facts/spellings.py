"""How a value of a categorical column is written once a typed column has held it."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, time

from cmx_report.config.labels import loose, tidy

NUMBER = re.compile(r"-?\d+(\.\d+)?", re.ASCII)
DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_FLAGS = (("0", "false", "f"), ("1", "true", "t"))


def typed_spellings(meanings: Mapping[str, str]) -> dict[str, set[str]]:
    """Takes what each known spelling means. Gives the meanings that each of them, and each typed form, could have.

    A column of integers holds the code 01 as 1, one of booleans holds 1 as true, and a date may gain a time.
    """
    digits = max((len(spelling) for spelling in meanings if spelling.isdecimal()), default=0)
    is_boolean = all(any(loose(spelling) in flag for flag in _FLAGS) for spelling in meanings)
    found: dict[str, set[str]] = {}
    for spelling, meaning in meanings.items():
        flags = [form for flag in _FLAGS if is_boolean and loose(spelling) in flag for form in flag[:2]]
        for form in (spelling, *flags, *_other_forms(tidy(spelling), digits)):
            found.setdefault(form, set()).add(meaning)
    return found


def _other_forms(spelling: str, digits: int) -> Iterator[str]:
    yield unicodedata.normalize("NFD", spelling)
    if NUMBER.fullmatch(number := loose(spelling)):
        yield number
        yield number.zfill(digits) if number.isdecimal() else number
    elif DATE.match(spelling):
        with suppress(ValueError):
            moment = datetime.fromisoformat(spelling)
            yield from (moment.isoformat(" ", precision) for precision in ("auto", "microseconds"))
            if moment.tzinfo:
                yield moment.isoformat(" ").removesuffix(":00")
            elif moment.time() == time.min:
                yield moment.date().isoformat()
