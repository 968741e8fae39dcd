"""Logs a review to an MLflow run."""

import math
import re
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cmx_report.config.schema import MLflowConfig
from cmx_report.data.sources.mlflow_artifacts import Artifacts
from cmx_report.data.sources.mlflow_runs import mlflow_client
from cmx_report.report.formats import FIGURES
from cmx_report.report.view import ResultView
from cmx_report.result import Result, parse_result
from cmx_report.support.errors import Error

_BATCH = 900
_FOLDER = "cmx-report"


def log_to_mlflow(result: Result, written: list[Path], target: MLflowConfig, timeout: float) -> None:
    """Logs the metrics, the reports and the verdict.

    The reports are in place by now, so a server that is down is a warning and leaves the exit code alone.
    """
    try:
        with (
            mlflow_client(target.tracking_uri, timeout, may_create=True) as client,
            _run(client, target, result) as run_id,
        ):
            from mlflow.entities import Metric, RunTag

            # MLflow cannot delete a metric, so one that only an earlier review had becomes NaN.
            earlier = _withdraw_earlier_review(client, run_id) if target.run_id else []
            values = dict.fromkeys(earlier, math.nan) | _metrics(result)
            # MLflow shows the value with the latest time, so this is the clock's and never SOURCE_DATE_EPOCH.
            stamp = round(time.time() * 1000)
            figures = [Metric(key, value, stamp, 0) for key, value in values.items()]
            for start in range(0, len(figures), _BATCH):
                client.log_batch(run_id, metrics=figures[start : start + _BATCH])
            for path in written:
                is_figure = path.suffix in (".svg", ".png")
                client.log_artifact(run_id, str(path), f"{_FOLDER}/{FIGURES}" if is_figure else _FOLDER)
            # Last, so that a run with a verdict is a run that was logged whole.
            client.log_batch(run_id, tags=[RunTag(f"cmx.{key}", value[:5000]) for key, value in _tags(result).items()])
    except Error as error:
        warnings.warn(f"the reports are written, but the run was not logged. {error}", stacklevel=1)


@contextmanager
def _run(client: Any, target: MLflowConfig, result: Result) -> Iterator[str]:
    """Yields the id of the run to log to. A run that is made here is ended here, whatever happens."""
    if target.run_id is not None:
        yield target.run_id
        return
    found, name = client.get_experiment_by_name(target.experiment), result.provenance.run_id
    experiment = found.experiment_id if found else client.create_experiment(target.experiment)
    # The tag tells a sweep in the same experiment that this is a review, even if it fails.
    run_id = client.create_run(experiment, run_name=name, tags={"cmx.run_id": name}).info.run_id
    status = "FAILED"
    try:
        yield run_id
        status = "FINISHED"
    except KeyboardInterrupt:
        status = "KILLED"
        raise
    finally:
        try:
            client.set_terminated(run_id, status)
        # This must not take the place of the error that stopped the upload.
        except Exception:
            warnings.warn(f"MLflow did not end the run {run_id}. Mark it as {status} there.", stacklevel=1)


def _withdraw_earlier_review(client: Any, run_id: str) -> list[str]:
    """Removes the verdict of a review that was logged to the run before, and returns the keys of its metrics."""
    run, artifacts, path = client.get_run(run_id), Artifacts(client), f"{_FOLDER}/results.json"
    keys = []
    if "cmx.run_id" in run.data.tags and artifacts.are_at(run.info.artifact_uri, [path]):
        keys = list(_metrics(parse_result(artifacts.read(run.info.artifact_uri, path)[""], f"runs:/{run_id}/{path}")))
    if "cmx.verdict" in run.data.tags:
        client.delete_tag(run_id, "cmx.verdict")
    return keys


def _tags(result: Result) -> dict[str, str]:
    return {
        "run_id": result.provenance.run_id,
        "verdict": result.verdict or "not judged",
        "reason": result.verdict_reason,
        "candidate": result.candidate,
        "rule": ResultView(result).rule_in_words(result.candidate) or "none",
    }


def _metrics(result: Result) -> dict[str, float]:
    """Gives each model's metrics at its rule under the first priority, keyed as dataset/model/metric."""
    priority, found = result.priorities[0].name, dict[str, float]()
    datasets = _keys([dataset.name for dataset in result.datasets])
    models = _keys([model.name for model in result.models])
    for evaluation in (evaluation for evaluation in result.evaluations if not (evaluation.slice or evaluation.label)):
        point = evaluation.chosen(priority)
        figures = evaluation.metrics | (point.metrics | point.priorities[priority] if point else {})
        values = {key: estimate.value for key, estimate in figures.items()}
        if point:
            values.update(point.decision_rule(evaluation.model).named_thresholds)
        place, names = f"{datasets[evaluation.dataset]}/{models[evaluation.model]}", _keys(list(values))
        found |= {f"{place}/{names[key]}": value for key, value in values.items() if value is not None}
    return found


def _keys(names: list[str]) -> dict[str, str]:
    """Turns names into keys, of the few characters that MLflow takes. Names that would become equal are numbered."""
    plain = [re.sub(r"[^\w-]+", "_", name).strip("_")[:70] for name in names]
    return {
        name: key if key and plain.count(key) == 1 else f"{key}.{number}"
        for number, (name, key) in enumerate(zip(names, plain, strict=True), 1)
    }
