"""This module has the one exception that users meet, and the helpers that word it."""

import difflib
from collections.abc import Iterable, Mapping

from cmx_report.support.addresses import public_location, without_credentials
from cmx_report.support.secret_variables import without_secrets
from cmx_report.support.text import listed

# A list of choices that is no longer than this can be given whole.
SHORT_LIST = 8
MOST_OFFERED = 3
_CLOSE, _ABOUT_AS_CLOSE = 0.6, 0.05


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
    every = list(values)
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(map(quoted, every[:most])) + more


def nearest(
    word: str, choices: Iterable[str], synonyms: Mapping[str, str] | None = None, cutoff: float = _CLOSE
) -> list[str]:
    """Returns the choice that is most like a word, with up to two that are about as like it.

    `synonyms` has other words, in lower case, that each stand for a choice. `cutoff` is difflib's least ratio.
    """
    word, meant = word[:100].lower(), {**(synonyms or {}), **{choice.lower(): choice for choice in choices}}
    found = difflib.get_close_matches(word, meant, MOST_OFFERED, cutoff)
    ratios = {one: difflib.SequenceMatcher(None, one, word).ratio() for one in found}
    least = 1 if word in meant else max(ratios.values(), default=0) - _ABOUT_AS_CLOSE
    return list(dict.fromkeys(meant[one] for one in found if ratios[one] >= least))


def did_you_mean(choices: Iterable[str]) -> str:
    return f"Did you mean {listed(map(quoted, choices), last='or')}?"


def suggestion(
    word: str, choices: Iterable[str], synonyms: Mapping[str, str] | None = None, most_listed: int = SHORT_LIST
) -> str:
    """Gives a sentence that offers the nearest choices. If none is near, it gives all of a short list."""
    by_lower = {choice.lower(): choice for choice in choices}
    if close := nearest(word, by_lower.values(), synonyms):
        return did_you_mean(close)
    if len(by_lower) <= most_listed:
        return f"The choices are {examples(by_lower.values(), most_listed)}."
    few = difflib.get_close_matches(word[:100].lower(), by_lower, MOST_OFFERED, cutoff=0)
    return f"The nearest of the {len(by_lower):,} choices are {listed(quoted(by_lower[one]) for one in few)}."


def missing_extra(what: str, extra: str) -> Error:
    """Makes the error that says which optional dependencies to install."""
    return Error(f"{what} needs the '{extra}' extra. In a clone of cmx-report, run: pip install '.[{extra}]'")
