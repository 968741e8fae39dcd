"""Turn saved predictions and the cost of errors into a model review that can be signed."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from cmx_report.errors import Error

if TYPE_CHECKING:
    from cmx_report.api import Review

__all__ = ["Error", "run"]


def run(config: str | os.PathLike[str] | Mapping[str, Any], data: Mapping[str, Any] | None = None) -> "Review":
    """Review the models of a config, given as a YAML file or a mapping.

    `data` supplies datasets by name as pandas, Polars or Arrow frames. The result has the fields of
    results.json and a `write` method. A job that cannot be done raises `Error`.
    """
    # Imported late, so that `cmx-report --help` does not wait for NumPy.
    from cmx_report.api import recording, review
    from cmx_report.config import load

    if data is not None and not isinstance(data, Mapping):
        raise Error("`data` maps each dataset's name to its frame, as in data={'test': frame}.")
    loaded = load(config, frames=list(data or {}))
    result = review(loaded, data or {})
    with recording(loaded, result):
        return result
