"""Logs a review to an MLflow run."""

import re
import warnings
from datetime import datetime
from pathlib import Path

from cmx_report.config.schema import MLflow
from cmx_report.data.runs import mlflow_client
from cmx_report.errors import Error
from cmx_report.render.decision import Decision
from cmx_report.result import Result

_BATCH = 900


def log_to_mlflow(result: Result, written: list[Path], target: MLflow) -> None:
    """The reports are in place by now, so a server that is down is a warning and leaves the exit code alone."""
    try:
        with mlflow_client(target.tracking_uri) as client:
            from mlflow.entities import Metric, RunTag

            run_id = target.run_id
            if run_id is None:
                found = client.get_experiment_by_name(target.experiment)
                experiment = found.experiment_id if found else client.create_experiment(target.experiment)
                run_id = client.create_run(experiment, run_name=result.provenance.run_id).info.run_id
            stamp = round(datetime.fromisoformat(result.provenance.created).timestamp() * 1000)
            figures = [Metric(key, value, stamp, 0) for key, value in _metrics(result).items()]
            for start in range(0, len(figures), _BATCH):
                client.log_batch(run_id, metrics=figures[start : start + _BATCH])
            for path in written:
                client.log_artifact(run_id, str(path), "cmx-report")
            # Last, so that a run with a verdict is a run that was logged whole.
            client.log_batch(run_id, tags=[RunTag(f"cmx.{key}", value[:5000]) for key, value in _tags(result).items()])
            if target.run_id is None:
                client.set_terminated(run_id)
    except Error as error:
        warnings.warn(f"the reports are written, but the run was not logged. {error}", stacklevel=1)


def _tags(result: Result) -> dict[str, str]:
    return {
        "run_id": result.provenance.run_id,
        "verdict": result.verdict or "not judged",
        "reason": result.verdict_reason,
        "candidate": result.candidate,
        "rule": Decision(result).rule or "none",
    }


def _metrics(result: Result) -> dict[str, float]:
    """As dataset/model/metric, at each model's rule under the first priority."""
    priority, found = result.priorities[0].name, dict[str, float]()
    datasets, models = _keys([each.name for each in result.datasets]), _keys([each.name for each in result.models])
    for evaluation in (each for each in result.evaluations if each.slice is None):
        point = evaluation.chosen(priority)
        figures = evaluation.metrics | (point.metrics | point.priorities[priority] if point else {})
        values = {key: each.value for key, each in figures.items()} | {"threshold": point.threshold if point else None}
        place, names = f"{datasets[evaluation.dataset]}/{models[evaluation.model]}", _keys(list(values))
        found |= {f"{place}/{names[key]}": value for key, value in values.items() if value is not None}
    return found


def _keys(names: list[str]) -> dict[str, str]:
    """MLflow takes few characters in a key. Names that would become equal are numbered."""
    plain = [re.sub(r"[^\w-]+", "_", name).strip("_")[:70] for name in names]
    return {
        name: key if key and plain.count(key) == 1 else f"{key}.{number}"
        for number, (name, key) in enumerate(zip(names, plain, strict=True), 1)
    }
