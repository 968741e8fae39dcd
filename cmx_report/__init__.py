"""Turn saved predictions and the cost of errors into a model review that can be signed."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from cmx_report.support.errors import Error
from cmx_report.support.forking import refuse_inherited_polars

if TYPE_CHECKING:
    from cmx_report.api import Review

__all__ = ["Error", "compare", "run"]


def run(config: str | os.PathLike[str] | Mapping[str, Any], data: Mapping[str, Any] | None = None) -> "Review":
    """Review the models of a config, given as a YAML file or a mapping.

    `data` supplies datasets by name as pandas, Polars or Arrow frames, or as mappings of arrays. The result has the
    fields of results.json, its `threshold`, and methods such as `table`, `predict` and `write`. A job that cannot be
    done raises `Error`.
    """
    # Imported late, so that `cmx-report --help` does not wait for NumPy.
    from cmx_report.api import recording, review
    from cmx_report.config import load

    if data is not None and not isinstance(data, Mapping):
        raise Error("`data` maps each dataset's name to its frame, as in data={'test': frame}.")
    loaded = load(config, frames=list(data or {}))
    result = review(loaded, data or {})
    with recording(loaded, result) as commit:
        commit()
    return result


def compare(y: Any, models: Mapping[Any, Any], *, costs: Mapping[str, Any] | None = None, **config: Any) -> "Review":
    """Review models from the true labels `y` and each model's output, as arrays, lists or series.

    `models` maps each name to scores, a `predict_proba` matrix or predicted labels, or to a mapping of the model's
    config keys, such as `{"score": values, "threshold": 0.3}`. A matrix has a column for each class in sorted order,
    unless `classes` or its column names say otherwise. `costs` serves every priority that has none of its own.

    Other keywords are config keys. An array stands wherever a config names a column, and `slices` maps names to
    arrays. The result is that of `run`. Values that could be read in two ways raise `Error`.
    """
    from cmx_report.data.from_arrays import job_of

    refuse_inherited_polars()
    job = job_of(y, models, costs, config)
    result = run(job.config, job.data)
    result._given_header = job.headers.get(result.candidate)
    return result
