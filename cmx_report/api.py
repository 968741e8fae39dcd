"""Joins the layers: a loaded config in, a result that can write itself out."""

import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from pathlib import Path
from typing import Any

from cmx_report.config.load import Loaded
from cmx_report.config.schema import MLflow
from cmx_report.data.engines import opened_data
from cmx_report.data.inputs import Inputs, Progress
from cmx_report.data.locate import find_files
from cmx_report.data.parts import Data
from cmx_report.data.runs import require_mlflow
from cmx_report.render.formats import DEFAULT_FORMATS
from cmx_report.render.logo import logo_url
from cmx_report.result import Basis, Result
from cmx_report.review.conduct import conduct
from cmx_report.review.provenance import provenance
from cmx_report.tracking.history import History
from cmx_report.tracking.mlflow_log import log_to_mlflow
from cmx_report.tracking.trend import TREND_RUNS, RecordedRun, headline, trend


class Review(Result):
    _theme: Path | None = None
    _mlflow: MLflow | None = None

    def write(self, folder: str | os.PathLike[str], formats: str | Iterable[str] = DEFAULT_FORMATS) -> list[Path]:
        """Write results.json and the reports, all or none, and return their paths. `mlflow` logs them too."""
        return publish_review(self, Path(folder), formats, nullcontext())

    def _repr_html_(self) -> str:
        from cmx_report.render.pages import Pages
        from cmx_report.render.report import Report

        return Pages(Report(self, self.to_json()), self._theme).framed()

    def __repr__(self) -> str:
        return f"<Review {self.provenance.run_id}: {self.verdict or 'not judged'}. {self.verdict_reason}>"

    __str__ = __repr__


def opened(
    loaded: Loaded, frames: Mapping[str, Any], progress: Progress = lambda step, done: None
) -> AbstractContextManager[Data]:
    config = loaded.config
    if config.mlflow:
        require_mlflow()
    find = partial(find_files, tracking_uri=config.mlflow.tracking_uri if config.mlflow else None)
    return opened_data(config, Inputs(loaded.folder, frames, progress, find))


def review(loaded: Loaded, frames: Mapping[str, Any], progress: Progress = lambda step, done: None) -> Review:
    config, folder, resolved = loaded.config, loaded.folder, loaded.resolved()
    logo = config.report.logo and logo_url(folder / config.report.logo)
    history = History(loaded.history_path) if config.history else None
    earlier = history.runs(TREND_RUNS - 1) if history else []

    @cache
    def recall(basis: Basis) -> RecordedRun | None:
        found = history.last_comparable(basis) if history else None
        return RecordedRun(found) if found else None

    with opened(loaded, frames, progress) as data:
        content = conduct(config, data, progress, recall)
    identity = content | {"after": [run.headline.run_id for run in earlier[-1:]]}
    result = Review(
        **content, logo=logo, config=resolved, provenance=provenance(identity, resolved, config.seed, folder)
    )
    if history:
        last = recall(result.basis)
        result = result.model_copy(update={"trend": trend(result, earlier, last.result if last else None)})
    result._theme = (folder / config.report.templates).absolute() if config.report.templates else None
    result._mlflow = config.mlflow
    return result


def recording(loaded: Loaded, result: Result) -> AbstractContextManager[None]:
    """Adds the run to the history, if the config keeps one and the body succeeds."""
    return History(loaded.history_path).recording(result, headline(result)) if loaded.config.history else nullcontext()


def publish_review(
    result: Review, folder: Path, formats: str | Iterable[str], around: AbstractContextManager[None]
) -> list[Path]:
    from cmx_report.render.outputs import write_outputs

    written = write_outputs(result, folder, formats, result._theme, around=around)
    if result._mlflow and (result._mlflow.experiment or result._mlflow.run_id):
        log_to_mlflow(result, written, result._mlflow)
    return written
