"""Joins the layers: a loaded config in, a result that can write itself out."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from cmx_report.config.load import Loaded
from cmx_report.data.inputs import Inputs, Progress
from cmx_report.data.load import load_data
from cmx_report.render.formats import DEFAULT_FORMATS
from cmx_report.render.logo import logo_url
from cmx_report.result import Result
from cmx_report.review.conduct import conduct
from cmx_report.review.provenance import provenance


class Review(Result):
    _theme: Path | None = None

    def write(self, folder: str | os.PathLike[str], formats: str | Iterable[str] = DEFAULT_FORMATS) -> list[Path]:
        """Write results.json and the reports, all or none, and return their paths."""
        from cmx_report.render.outputs import write_outputs

        return write_outputs(self, Path(folder), formats, self._theme)

    def _repr_html_(self) -> str:
        from cmx_report.render.pages import Pages
        from cmx_report.render.report import Report

        return Pages(Report(self, self.to_json()), self._theme).framed()

    def __repr__(self) -> str:
        return f"<Review {self.provenance.run_id}: {self.verdict or 'not judged'}. {self.verdict_reason}>"

    __str__ = __repr__


def review(loaded: Loaded, frames: Mapping[str, Any], progress: Progress = lambda step, done: None) -> Review:
    config, folder, resolved = loaded.config, loaded.folder, loaded.resolved()
    logo = config.report.logo and logo_url(folder / config.report.logo)
    content = conduct(config, load_data(config, Inputs(folder, frames, progress)), progress)
    result = Review(
        **content, logo=logo, config=resolved, provenance=provenance(content, resolved, config.seed, folder)
    )
    result._theme = (folder / config.report.templates).absolute() if config.report.templates else None
    return result
