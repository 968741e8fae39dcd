"""Turns what a server or its client said into one line that keeps the reason and holds no secret."""

import html
import os
import re
from collections.abc import Iterable
from urllib.parse import quote

from cmx_report.support.addresses import HIDDEN, SHORTEST_SECRET, without_credentials
from cmx_report.support.secret_variables import without_secrets

_SECRET_VARIABLE = re.compile(r"(AWS|AZURE|GOOGLE|MLFLOW|DATABRICKS)_(.*_)?(KEY|KEY_ID|SECRET|TOKEN|SAS|PASSWORD)$")
_DOCUMENT = re.compile(r"\ufeff?<(\?xml|!doctype|html|Error)\b.*", re.IGNORECASE | re.DOTALL)
# The other elements of a store's error repeat the request, with its token and its signature.
_TELLING_ELEMENT = re.compile(r"<(Code|Message|title)>([^<]*)</\1>")
# urllib3 quotes a request without its host, and the query may be a signature.
_BARE_QUERY = re.compile(r"(?<=url: )([^\s?]*\?)\S+")
_START, _END = 150, 250


def server_reason(said: str, addresses: Iterable[str] = (), secrets: Iterable[str] = ()) -> str:
    """Hides `secrets`, those of `addresses` and those in the environment. A long text loses its middle."""
    text = _DOCUMENT.sub(_telling_part, said)
    known = {*secrets, *(value for name, value in os.environ.items() if _SECRET_VARIABLE.match(name))}
    for secret in sorted(known, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, HIDDEN).replace(quote(secret, safe=""), HIDDEN)
    text = _BARE_QUERY.sub(rf"\1{HIDDEN}", without_secrets(without_credentials(text, addresses)))
    text = " ".join(text.split()).rstrip(".: ")
    return text if len(text) <= _START + _END else f"{text[:_START]} ... {text[-_END:]}"


def _telling_part(document: re.Match[str]) -> str:
    return ": ".join(html.unescape(text) for _, text in _TELLING_ELEMENT.findall(document[0]))
