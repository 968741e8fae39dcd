"""Expands a config's environment variables. A secret one is expanded only where it is needed to reach the data."""

import os
import re
from typing import Any

from cmx_report.config.document import Document, Location, Verbatim
from cmx_report.support.errors import Error
from cmx_report.support.secret_variables import is_secret

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
# The keys whose value is used and not reported on, and those that are free text. * stands for any name or position.
_ACCESS_KEYS = (
    *(f"datasets.*.{key}" for key in ("path", "glob", "sql", "connection", "table", "where", "sheet")),
    *("models.*.path", "models.*.runs", "models.*.sheet", "mlflow", "history", "report.logo", "report.templates"),
)
_TEXT_KEYS = (
    *("title", "models.*.about", "accept", "gates.*.exception.reason", "gates.*.exception.approved_by"),
    *(f"report.{key}" for key in ("purpose", "limitations", "notes", "sign_off", "words")),
)


def gives_access(location: Location) -> bool:
    """Tells whether a value says where or how to reach something. A dataset that is plain text is its `path`."""
    return _is_under(location, _ACCESS_KEYS) or (len(location) == 2 and location[0] == "datasets")


def _is_under(location: Location, keys: tuple[str, ...]) -> bool:
    return any(
        len(parts) <= len(location) and all(part in ("*", own) for part, own in zip(parts, location, strict=False))
        for parts in (key.split(".") for key in keys)
    )


def expand_variables(document: Document) -> dict[str, str]:
    """Replaces each ${NAME} and ${NAME:-default}. Returns the name of each secret value that it put in."""
    secrets: dict[str, str] = {}

    def setting(found: re.Match[str], location: Location) -> str:
        escape, name, default = found.groups()
        if escape:
            return found[0][1:]
        value: str | None = os.environ.get(name) or default
        if value is None:
            raise Error(document.describe(location, f"the environment variable {name} is not set, or is empty."))
        if not is_secret(name):
            return value
        if _is_under(location, _TEXT_KEYS):
            return f"${{{name}}}"
        if not gives_access(location):
            problem = (
                f"{name} is a secret by its name, and the report has to show this value. If it is none, rename it."
            )
            raise Error(document.describe(location, problem))
        secrets[value] = name
        return value

    def expanded(value: Any, location: Location) -> Any:
        if isinstance(value, dict):
            return {key: expanded(item, (*location, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [expanded(item, (*location, index)) for index, item in enumerate(value)]
        if isinstance(value, Verbatim):
            return str(value)
        return value and _VARIABLE.sub(lambda found: setting(found, location), value)

    document.tree = expanded(document.tree, ())
    return secrets
