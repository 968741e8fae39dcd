"""This module hides the secrets of URLs, which lie before the host and in the query."""

import re
from collections.abc import Iterable
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlsplit

HIDDEN = "***"
WEB_SCHEMES = ("http", "https")
MLFLOW_PREFIXES = ("runs:", "models:")
ESCAPE_HINT = "In a password, write / as %2F, ? as %3F, # as %23 and @ as %40."
_SCHEME = r"[A-Za-z][A-Za-z0-9+]{1,30}://"
# Only where an address lies in a text: up to the closing quote if it is quoted, and otherwise up to a space.
_IN_TEXT = re.compile(rf"""(?<=")({_SCHEME}[^"\n]*)(?=")|(?<=')({_SCHEME}[^\n]*?)(?='(?!\w))|({_SCHEME}\S*)""")
# Shorter values of a query, such as a version, are no secret and occur in ordinary words.
SHORTEST_SECRET = 4


def is_address(location: str) -> bool:
    """Tells whether a location is a URL, and not a path on this machine."""
    return bool(re.match(_SCHEME, location.lstrip()))


def parsed(address: str) -> SplitResult | None:
    """Splits an address.

    It gives None if the host or port makes no sense, as when a password holds a bare /, ? or #.
    """
    try:
        parts = urlsplit(address.strip())
        _ = parts.port
    except ValueError:
        return None
    return None if parts.netloc.endswith(":") else parts


def has_stray_at(address: str) -> bool:
    """Tells whether an @ follows the host. It may be part of a file's name, or end a password that holds a slash."""
    parts = parsed(address)
    return parts is None or "@" in parts.path + parts.query + parts.fragment


def public_address(address: str, is_proven: bool = True) -> str:
    """Gives the address with its secrets hidden.

    `is_proven` says that it could be read, so its host is really the host.
    """
    parts = parsed(address)
    if parts is None or (has_stray_at(address) and not is_proven):
        return f"{address.partition('://')[0].strip()}://{HIDDEN}"
    _, at, host = parts.netloc.rpartition("@")
    root = f"{parts.scheme}://{HIDDEN}@{host}" if at else f"{parts.scheme}://{host}"
    if parts.scheme in WEB_SCHEMES or "=" in parts.query:
        return root + parts.path + (f"?{HIDDEN}" if parts.query else "")
    # In an object's key or a pattern, ? and # are ordinary characters.
    return root + address.strip().partition("://")[2][len(parts.netloc) :]


def public_location(location: str) -> str:
    """Makes a `path` or a `glob`, which may or may not be an address, fit to be published."""
    return public_address(location) if is_address(location) else location


def without_credentials(text: str, addresses: Iterable[str] = ()) -> str:
    """Hides the secrets of every address in a text, and those of `addresses` wherever they occur in it."""
    for address in filter(is_address, addresses):
        text = text.replace(address, public_address(address, is_proven=False))
        for secret in sorted(_secrets(address), key=len, reverse=True):
            text = text.replace(secret, HIDDEN)
    return _IN_TEXT.sub(_hidden_in_text, text)


def _hidden_in_text(found: re.Match[str]) -> str:
    address = found[0].rstrip(".,:;)")
    return public_address(address) + found[0][len(address) :]


def _secrets(address: str) -> set[str]:
    parts = parsed(address)
    typed = []
    if has_stray_at(address):
        typed += re.split(r"[:/?#@]", address.partition("://")[2].rpartition("@")[0])
    if parts:
        typed += [parts.password or parts.username or "", parts.query, *(value for _, value in parse_qsl(parts.query))]
    spellings = {form for secret in typed for form in (secret, unquote(secret), quote(secret, safe=""))}
    return {spelling for spelling in spellings if len(spelling) >= SHORTEST_SECRET}
