"""Keeps the value of a variable such as API_TOKEN out of every output, where ${API_TOKEN} stands for it."""

import posixpath
import re
from collections.abc import Mapping
from urllib.parse import quote, quote_plus

from cmx_report.support.addresses import SHORTEST_SECRET, public_location

_SECRET_NAME = r"\w*?(?:TOKEN|SECRET|PASSWORD|API_KEY|ACCESS_KEY)\w*"
_WILDCARD_OR_QUERY = re.compile(r"\*(?:\.[\w.]+$)?|\[[^]]*\]|[?#]")
_LONG_WORD = 12
# Any library's error may quote a secret, so messages hide all that this process has put to use.
_IN_USE: dict[str, str] = {}


def is_secret(name: str) -> bool:
    return bool(re.fullmatch(_SECRET_NAME, name, re.IGNORECASE))


def names_a_secret(text: str) -> bool:
    """Tells whether a recorded text has a secret's name in place of its value."""
    return any(map(is_secret, re.findall(r"\$\{(\w+)\}", text)))


def with_names(text: str, secrets: Mapping[str, str]) -> str:
    """Puts ${NAME} in place of each value. `secrets` gives the variable's name for each value."""
    return _replaced(text, {re.escape(form): name for value, name in secrets.items() for form in _forms(value)})


def _forms(value: str) -> set[str]:
    """Gives the spellings in which a secret can be recorded.

    A path is recorded once it is normalised, a URL without its query, and a pattern as the files that it found.
    """
    parts = (posixpath.normpath(part).lstrip("./") for part in _WILDCARD_OR_QUERY.split(value))
    whole = {value, value.strip(), public_location(value), posixpath.normpath(value)} - {"", "."}
    forms = whole | {part for part in parts if len(part) >= SHORTEST_SECRET}
    return {encoded for form in forms for encoded in (form, quote(form), quote(form, safe=""), quote_plus(form))}


def _replaced(text: str, names: Mapping[str, str]) -> str:
    """Puts ${NAME} in place of each match. `names` gives the variable's name for each regular expression."""
    patterns = sorted(names, key=len, reverse=True)
    # A name that is already there is matched too, so that no short value is found inside it.
    either = "|".join([r"\$\{\w+\}", *(f"({pattern})" for pattern in patterns)])
    return re.sub(
        either, lambda found: f"${{{names[patterns[found.lastindex - 1]]}}}" if found.lastindex else found[0], text
    )


def hide_in_messages(secrets: Mapping[str, str]) -> None:
    """From now on, `without_secrets` hides these values, unless they are so short that they occur in ordinary words."""
    for value, name in secrets.items():
        if len(value) >= SHORTEST_SECRET:
            _IN_USE.update({f"(?i:{re.escape(form)})": name for form in _forms(value)})
            # A server may quote one word of it, cut short or in another letter case.
            _IN_USE.update(
                {rf"(?i:{word[:_LONG_WORD]})\w*": name for word in re.findall(rf"\w{{{_LONG_WORD},}}", value)}
            )


def without_secrets(message: str) -> str:
    return _replaced(message, dict(_IN_USE)) if _IN_USE else message
