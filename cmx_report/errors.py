"""The one exception that users meet, and the helpers that word it."""

import difflib
import re
from collections.abc import Iterable

_URL_USER = re.compile(r"(?<=://)[^\s/]*@")
_URL_QUERY = re.compile(r"(://[^\s?]*)\?[^\s'\"]*=[^\s'\"]*")


class Error(Exception):
    """The job could not be done. The message names the cause and the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(without_credentials(message))


def without_credentials(text: str) -> str:
    """Blank the two places where a URL carries secrets: before the host, and in the query."""
    return _URL_QUERY.sub(r"\1?***", _URL_USER.sub("***@", text))


def quoted(value: object) -> str:
    text = without_credentials(str(value))
    return repr(text if len(text) <= 60 else text[:57] + "...")


def examples(values: Iterable[object], most: int = 6) -> str:
    listed = list(values)
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(map(quoted, listed[:most])) + more


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or failing that all of them."""
    by_lower = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(word[:100].lower(), by_lower, n=1)
    if nearest:
        return f"Did you mean {quoted(by_lower[nearest[0]])}?"
    return f"The choices are {examples(by_lower.values(), 30)}."


def missing_extra(what: str, extra: str) -> Error:
    return Error(f"{what} needs the '{extra}' extra. In a clone of cmx-report, run: pip install '.[{extra}]'")
