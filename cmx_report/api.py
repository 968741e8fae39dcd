"""This module joins the layers, so that a loaded config gives a result that can write its own reports."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from cmx_report.config.expectations import read_expectations
from cmx_report.config.load import Loaded
from cmx_report.config.schema import MLflowConfig
from cmx_report.data.engines import opened_data
from cmx_report.data.inputs import Inputs, Progress
from cmx_report.data.loaded import LoadedData
from cmx_report.data.sources.deadline import DEFAULT_TIMEOUT
from cmx_report.data.sources.locate import find_files
from cmx_report.data.sources.mlflow_runs import require_mlflow
from cmx_report.data.sources.mlflow_search import search_runs
from cmx_report.facts.plan import Plan
from cmx_report.facts.review import CaseRows, RulesByDataset
from cmx_report.record.case_list import CaseList
from cmx_report.record.decide import decide
from cmx_report.record.history.database import History
from cmx_report.record.history.goalposts import loosenings
from cmx_report.record.history.points import headline
from cmx_report.record.history.precedents import HistoryPrecedents
from cmx_report.record.history.previous import PreviousRuns
from cmx_report.record.history.references import HistoryReferences
from cmx_report.record.history.reviews import refuse_mixed_periods, runs_of_review
from cmx_report.record.history.seldom_settled import seldom_settled
from cmx_report.record.history.trend import with_trend
from cmx_report.record.labels import Labels
from cmx_report.record.mlflow_log import log_to_mlflow
from cmx_report.record.predict import Predictor
from cmx_report.record.provenance import judging_day, provenance, with_secrets_named
from cmx_report.record.table import lone_threshold, wide_table
from cmx_report.report.deployed import DeployedRule, deployed_rule
from cmx_report.report.formats import CASE_FILES, DEFAULT_FORMATS
from cmx_report.report.logo import logo_url
from cmx_report.report.publish import NO_TRANSACTION, Transaction
from cmx_report.report.wording.stored import with_prose
from cmx_report.result import Result
from cmx_report.review.context import ReviewContext
from cmx_report.review.impossible_gates import refuse_impossible_gates
from cmx_report.review.planning.expected import plan_from_expectations
from cmx_report.review.planning.pilot import plan_from_pilot
from cmx_report.review.planning.sizes import gates_to_plan
from cmx_report.review.previous import DatasetSketch
from cmx_report.review.run import checked_context, run_review
from cmx_report.review.tuning.recommend import eligible_candidates
from cmx_report.stats.arrays import Array
from cmx_report.support.errors import Error, quoted
from cmx_report.support.forking import refuse_inherited_polars

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# What it takes to read the cases again. Holding the rows instead would keep them in memory with every result.
_CaseSource = tuple[Loaded, Mapping[str, Any], RulesByDataset]


class Review(Result):
    """A review is the `Result` that `run` and `compare` return, which can also write its reports."""

    _theme: Path | None = None
    _mlflow: MLflowConfig | None = None
    _timeout: float = DEFAULT_TIMEOUT
    _worst_cases: CaseRows | None = None
    _every_case: _CaseSource | None = None
    _sketches: Sequence[DatasetSketch] = ()
    _labels: Labels | None = None
    _given_header: list[str] | None = None

    @property
    def threshold(self) -> float | None:
        """The recommended threshold, or None unless the candidate's rule is one threshold and nothing else."""
        deployed = deployed_rule(self)
        return lone_threshold(deployed.rule if deployed else None)

    def write(self, folder: str | os.PathLike[str], formats: str | Iterable[str] = DEFAULT_FORMATS) -> list[Path]:
        """Write results.json and the reports, all or none, and return their paths. `mlflow` logs them too."""
        return publish_review(self, Path(folder), formats)

    def to_frame(self) -> pl.DataFrame:
        """Give the rows of metrics.csv as a Polars frame, with null for an empty cell."""
        from cmx_report.report.writers.spreadsheet import METRICS_COLUMNS, metrics_rows

        return pl.DataFrame(list(metrics_rows(self)), schema=METRICS_COLUMNS, orient="row")

    def table(self) -> pl.DataFrame:
        """Give a Polars frame with a row for each dataset and model, its rule, and a column for each metric."""
        refuse_inherited_polars()
        return wide_table(self)

    def plot(
        self, name: str, ax: "Axes | None" = None, *, model: str | None = None, dataset: str | None = None
    ) -> "Axes":
        """Draw one of the report's charts on matplotlib's `ax`, or on a new figure, and return the axes.

        Names include `confusion_matrix`, `roc`, `precision_recall`, `calibration` and `cost`. Any other raises `Error`,
        which lists those that this result has. `model` keeps one model, and `dataset` chooses another dataset.
        """
        from cmx_report.report.figures import plot
        from cmx_report.report.sections.base import Scope

        return plot(self, name, ax, Scope(model, dataset))

    def predict(self, scores: Any) -> Array:
        """Apply the candidate's rule to its output, in any form that `compare` or `decide` takes.

        The result has the labels' own values, in shape (cases,). For a multilabel task it is an indicator matrix of
        shape (cases, labels). Where no label can stand for a decision, this raises `Error`, and `decide` serves.
        """
        assert self._labels and self._every_case
        return Predictor(self._deployed(), self._labels, self._every_case[0].config, self._given_header).predict(scores)

    def decide(self, frame: Any) -> pl.Series | pl.DataFrame:
        """Apply the candidate's rule to a pandas, Polars or Arrow frame, or to a mapping of arrays.

        The result has each row's class name or "review", and null where a score is missing. For a multilabel task
        it is a frame, with "1" or "0" in a column for each label. With `decide_per`, a row has its entity's decision.
        """
        return decide(self._deployed(), frame)

    def _deployed(self) -> DeployedRule:
        if (deployed := deployed_rule(self)) is None:
            raise Error(f"{quoted(self.candidate)} has no recommended rule to apply. {self.verdict_reason}")
        refuse_inherited_polars()
        return deployed

    def cases(self) -> Any:
        """Give every case, with its side of the `tune_on` split and each model's score and decision.

        It reads the data again, and refuses data that has changed. The frame is Polars's, or Spark's with that engine.
        """
        assert self._every_case
        loaded, frames, rules = self._every_case
        with opened(loaded, frames, lists_cases=True) as data:
            return CaseList(ReviewContext(loaded.config, data), rules).every(self)

    def _repr_html_(self) -> str:
        from cmx_report.report.report import Report
        from cmx_report.report.writers.html import Pages

        return Pages(Report(self, self.to_json()), self._theme).framed()

    def __repr__(self) -> str:
        return f"<Review {self.provenance.run_id}: {self.verdict or 'not judged'}. {self.verdict_reason}>"

    __str__ = __repr__


def opened(
    loaded: Loaded, frames: Mapping[str, Any], progress: Progress = lambda step, done: None, lists_cases: bool = False
) -> AbstractContextManager[LoadedData]:
    """Reads the config's datasets, which stay available until the context ends."""
    refuse_inherited_polars()
    config = loaded.config
    if config.mlflow:
        require_mlflow()
    server = config.mlflow.tracking_uri if config.mlflow else None
    find = partial(find_files, tracking_uri=server, timeout=config.timeout)
    search = partial(search_runs, tracking_uri=server, timeout=config.timeout)
    return opened_data(
        config, Inputs(loaded.folder, frames, progress, find, search, timeout=config.timeout, lists_cases=lists_cases)
    )


def review(loaded: Loaded, frames: Mapping[str, Any], progress: Progress = lambda step, done: None) -> Review:
    """Runs the review, and adds its provenance and its trend. It writes and records nothing."""
    config, folder, resolved = loaded.config, loaded.folder, loaded.resolved()
    logo = config.report.logo and logo_url(folder / config.report.logo)
    history = History(loaded.history_path) if config.history else None
    every_run = history.runs() if history else []
    if history and not every_run and history.path.exists():
        warnings.warn(
            f"{history.path} is there and holds no run, so this one has no previous run. "
            "If it should hold some, restore it from a copy.",
            stacklevel=1,
        )
    earlier = history.with_last_gates(runs_of_review(loaded, every_run)) if history else []
    previous = PreviousRuns(history, earlier, resolved) if history else None
    with opened(loaded, frames, progress) as data:
        refuse_mixed_periods(loaded, earlier, data)
        if previous:
            lookups = previous, HistoryReferences(previous), HistoryPrecedents(previous, every_run)
            facts = run_review(config, data, progress, *lookups, today=judging_day())
        else:
            facts = run_review(config, data, progress, today=judging_day())
        wanted = config.case_list
        listed = CaseList(ReviewContext(config, data), facts.rules).worst(facts, wanted.top) if wanted else None
        measured_on = facts.result.measured_on
        labels = Labels.of(config, data, measured_on, frames.get(measured_on))
    # A title made from a variable may hold the data's address.
    content = with_secrets_named(
        with_prose(facts).with_fields(title=resolved.get("title", config.title)), loaded.secrets
    )
    made = provenance(content, every_run[-1].headline.run_id if every_run else None, resolved, loaded)
    name = loaded.review_name if history else None
    result = Review(**dict(content), name=name, logo=logo, config=resolved, provenance=made)
    if previous:
        main = next(dataset for dataset in result.datasets if dataset.name == result.measured_on)
        last = previous.run_before(result.basis, main, is_main=True)
        recorded = previous.measured_on(result.measured_on)
        found = [*loosenings(previous, every_run, result, config), *seldom_settled(previous, result)]
        result = with_trend(result, facts, recorded, last, found)
    else:
        result = with_trend(result, facts)
    result._theme = (folder / config.report.templates).absolute() if config.report.templates else None
    result._mlflow, result._timeout = config.mlflow, config.timeout
    result._worst_cases, result._sketches = listed, previous.own_sketches if previous else ()
    result._labels = labels
    result._every_case = replace(loaded, folder=folder.absolute()), dict(frames), facts.rules
    return result


def checked_rows(loaded: Loaded) -> dict[str, tuple[int, int]]:
    """Refuses what a run would refuse before it computes. Gives the rows used and the rows read in each dataset."""
    earlier = runs_of_review(loaded, History(loaded.history_path).runs()) if loaded.config.history else []
    with opened(loaded, {}) as data:
        refuse_mixed_periods(loaded, earlier, data)
        context = checked_context(loaded.config, data)
        refuse_impossible_gates(context, eligible_candidates(context))
        return {
            name: (part.rows_read - sum(part.left_out.values()), part.rows_read) for name, part in data.datasets.items()
        }


def plan(loaded: Loaded, expectations: Sequence[str], progress: Progress = lambda step, done: None) -> Plan:
    """Finds how many cases the gates need: from `--expect` options if there are any, and else from the data."""
    config = loaded.config
    gates = gates_to_plan(config, judging_day())
    if expectations:
        return plan_from_expectations(config, gates, read_expectations(config, expectations))
    with ExitStack() as stack:
        try:
            data = stack.enter_context(opened(loaded, {}, progress))
        except Error as error:
            raise Error(f"{error}\nTo plan with no data, say what to expect, as in --expect recall=0.85.") from error
        return plan_from_pilot(config, gates, data, progress)


def recording(loaded: Loaded, result: Review) -> Transaction:
    """Gives the transaction that adds the run to the history, if the config keeps one."""
    if not loaded.config.history:
        return NO_TRANSACTION
    return History(loaded.history_path).recording(result, headline(result), loaded.path_from_history, result._sketches)


def publish_review(
    result: Review,
    folder: Path,
    formats: str | Iterable[str],
    transaction: Transaction = NO_TRANSACTION,
) -> list[Path]:
    """Writes the reports in step with `transaction`, and then logs them to MLflow if the config asks for that."""
    from cmx_report.report.outputs import write_outputs

    written = write_outputs(result, folder, formats, result._theme, transaction=transaction, cases=result._worst_cases)
    if result._mlflow and (result._mlflow.experiment or result._mlflow.run_id):
        log_to_mlflow(
            result, [path for path in written if path.name not in CASE_FILES], result._mlflow, result._timeout
        )
    return written
