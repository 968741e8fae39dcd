"""This module has the one exception that users meet, and the helpers that word it."""

import difflib
from collections.abc import Iterable, Mapping

from cmx_report.support.addresses import public_location, without_credentials
from cmx_report.support.secret_variables import without_secrets


class Error(Exception):
    """The job could not be done. The message names the cause and the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(without_secrets(without_credentials(message)))


def quoted(value: object) -> str:
    """Quotes a user's value for a message, with its secrets hidden and its length limited."""
    text = without_credentials(public_location(without_secrets(str(value))))
    return repr(text if len(text) <= 60 else text[:57] + "...")


def examples(values: Iterable[object], most: int = 6) -> str:
    """Lists the first few values in quotes, and counts the rest."""
    listed = list(values)
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(map(quoted, listed[:most])) + more


def suggestion(word: str, choices: Iterable[str], synonyms: Mapping[str, str] | None = None) -> str:
    """Gives a sentence that offers the nearest choice, or failing that all of them.

    `synonyms` has other words, in lower case, that each stand for a choice.
    """
    by_lower = {choice.lower(): choice for choice in choices}
    meant = {**(synonyms or {}), **by_lower}
    if nearest := difflib.get_close_matches(word[:100].lower(), meant, n=1):
        return f"Did you mean {quoted(meant[nearest[0]])}?"
    return f"The choices are {examples(by_lower.values(), 30)}."


def missing_extra(what: str, extra: str) -> Error:
    """Makes the error that says which optional dependencies to install."""
    return Error(f"{what} needs the '{extra}' extra. In a clone of cmx-report, run: pip install '.[{extra}]'")
