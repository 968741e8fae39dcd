"""Keeps the value of a variable such as API_TOKEN out of every output, where ${API_TOKEN} stands for it."""

import re
from collections.abc import Mapping
from urllib.parse import quote

from cmx_report.addresses import SHORTEST_SECRET, public_location

_SECRET_NAME = r"\w*?(?:TOKEN|SECRET|PASSWORD|API_KEY|ACCESS_KEY)\w*"
# Any library's error may quote a secret, so messages hide all that this process has put to use.
_IN_USE: dict[str, str] = {}


def is_secret(name: str) -> bool:
    return bool(re.fullmatch(_SECRET_NAME, name, re.IGNORECASE))


def names_a_secret(text: str) -> bool:
    """Tells whether a recorded text has a secret's name in place of its value."""
    return any(map(is_secret, re.findall(r"\$\{(\w+)\}", text)))


def with_names(text: str, secrets: Mapping[str, str]) -> str:
    """Puts ${NAME} in place of each value. `secrets` gives the variable's name for each value."""
    names = {form: name for value, name in secrets.items() for form in _forms(value) if form}
    pattern = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    # A name that is already there is matched too, so that no short value is found inside it.
    return (
        re.sub(
            rf"\$\{{\w+\}}|{pattern}", lambda found: f"${{{names[found[0]]}}}" if found[0] in names else found[0], text
        )
        if names
        else text
    )


def _forms(value: str) -> tuple[str, ...]:
    return value, value.strip(), quote(value, safe=""), public_location(value)


def hide_in_messages(secrets: Mapping[str, str]) -> None:
    """From now on, `without_secrets` hides these values, unless they are so short that they occur in ordinary words."""
    _IN_USE.update({value: name for value, name in secrets.items() if len(value) >= SHORTEST_SECRET})


def without_secrets(message: str) -> str:
    return with_names(message, dict(_IN_USE)) if _IN_USE else message
