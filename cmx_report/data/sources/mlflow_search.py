"""Searches an MLflow experiment for the runs of a sweep."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from cmx_report.config.schema import RunsConfig
from cmx_report.data.sources.mlflow_artifacts import Artifacts, LoggedModel
from cmx_report.data.sources.mlflow_runs import every_page, mlflow_client
from cmx_report.support import limits
from cmx_report.support.errors import Error, quoted, suggestion

_PAGE = 1_000
_PARENT = "mlflow.parentRunId"
Cause = Literal["failed", "unfinished", "no_artifact", "parent"]


@dataclass(frozen=True)
class FoundRun:
    """This is a run that matches a search."""

    run_id: str
    name: str
    # Its own, and those that it inherits.
    parameters: dict[str, str]
    # Why it cannot be used, if it cannot.
    cause: Cause | None = None
    # The logged model that holds the artifacts, if the run itself does not.
    model: LoggedModel | None = None
    parent_name: str = ""
    # The parameters of each run that is nested in it at any depth, by id, whether or not that run matches.
    descendants: dict[str, dict[str, str]] = field(default_factory=dict)


# Takes the search, the artifacts that a run must have, and the most usable runs that are of interest.
RunSearch = Callable[[RunsConfig, Sequence[str], int], list[FoundRun]]


def no_server(runs: RunsConfig, artifacts: Sequence[str], most: int) -> list[FoundRun]:
    """This is the `RunSearch` of a review that may read only files."""
    raise Error(
        f"the runs of the experiment {quoted(runs.experiment)} are on an MLflow server, and only files are read."
    )


def search_runs(
    runs: RunsConfig, artifacts: Sequence[str], most: int, tracking_uri: str | None, timeout: float
) -> list[FoundRun]:
    """Returns the matching runs. It stops once more than `most` can be used, not counting parents."""
    with mlflow_client(tracking_uri, timeout) as client:
        experiment = client.get_experiment_by_name(runs.experiment)
        if experiment is None or experiment.lifecycle_stage != "active":
            hint = suggestion(runs.experiment, [other.name for other in client.search_experiments()])
            raise Error(f"MLflow: there is no experiment named {quoted(runs.experiment)}. {hint}")
        tree, stored = _RunTree(client, experiment.experiment_id), Artifacts(client)
        found, usable = [], 0
        for run in _within_limit(tree, runs):
            cause, model = _availability(stored, run, artifacts)
            # A review that was logged to the same experiment is no run of the sweep.
            if cause and "cmx.run_id" in run.data.tags:
                continue
            info, descendants = run.info, tree.descendants.get(run.info.run_id, {})
            parameters, parent = dict(run.data.params), tree.parent_name(run)
            found.append(FoundRun(info.run_id, info.run_name or "", parameters, cause, model, parent, descendants))
            if (usable := usable + (not cause and not descendants)) > most:
                break
        return found


class _RunTree:
    """These are an experiment's runs, in which a nested run has its ancestors' parameters and shares their deletion."""

    def __init__(self, client: Any, experiment_id: str) -> None:
        from mlflow.entities import ViewType

        self._client, self._experiment_id = client, experiment_id
        self._nested = {run.info.run_id: run for run in self._search(f"tags.`{_PARENT}` != ''", ViewType.ALL)}
        self._known = dict(self._nested)
        self._deleted: set[str] = set()
        self.descendants: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
        for run_id, run in self._nested.items():
            ancestors = self._ancestors(run)
            if any(one is None or one.info.lifecycle_stage != "active" for one in (run, *ancestors)):
                self._deleted.add(run_id)
            for ancestor in filter(None, ancestors):
                run.data.params.update(ancestor.data.params | run.data.params)
                self.descendants[ancestor.info.run_id][run_id] = run.data.params

    def matching(self, condition: str) -> Iterator[Any]:
        from mlflow.entities import ViewType
        from mlflow.utils.search_utils import SearchUtils

        yield from (run for run in self._search(condition, ViewType.ACTIVE_ONLY) if run.info.run_id not in self._nested)
        # The server knows nothing of inherited parameters, so MLflow's own filter is applied to these here.
        if nested := [run for run_id, run in self._nested.items() if run_id not in self._deleted]:
            yield from SearchUtils.filter(nested, condition)

    def parent_name(self, run: Any) -> str:
        parent = self._known.get(run.data.tags.get(_PARENT))
        return (parent and parent.info.run_name) or ""

    def _search(self, condition: str, view: int) -> Iterator[Any]:
        # A page is an offset, so the oldest come first: a run that starts meanwhile then moves no other.
        options = {"max_results": _PAGE, "order_by": ["attributes.start_time ASC"]}
        return every_page(self._client.search_runs, [self._experiment_id], condition, view, **options)

    def _ancestors(self, run: Any) -> list[Any]:
        """Returns a run's ancestors, nearest first. The last is None if it was deleted for good, as by `mlflow gc`."""
        line = {run.info.run_id: run}
        while run and (parent_id := run.data.tags.get(_PARENT)) and parent_id not in line:
            run = line[parent_id] = self._get(parent_id)
        return list(line.values())[1:]

    def _get(self, run_id: str) -> Any:
        from mlflow import MlflowException

        if run_id not in self._known:
            try:
                self._known[run_id] = self._client.get_run(run_id)
            except MlflowException as error:
                if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                    raise
                self._known[run_id] = None
        return self._known[run_id]


def _within_limit(tree: _RunTree, runs: RunsConfig) -> list[Any]:
    by_id, finished = {}, 0
    for run in tree.matching(runs.filter or ""):
        by_id[run.info.run_id] = run
        finished += run.info.status == "FINISHED" and run.info.run_id not in tree.descendants
        if finished > limits.MODEL_REPEATS:
            raise Error(
                f"MLflow: the finished runs of {quoted(runs.experiment)} are over the limit of "
                f"{limits.MODEL_REPEATS:,}. Choose fewer with `filter`."
            )
    return list(by_id.values())


def _availability(stored: Artifacts, run: Any, paths: Sequence[str]) -> tuple[Cause | None, LoggedModel | None]:
    """Returns why a run cannot be used, and the logged model that has the artifacts in its place."""
    if run.info.status != "FINISHED":
        return "failed" if run.info.status in ("FAILED", "KILLED") else "unfinished", None
    if stored.are_at(run.info.artifact_uri, paths):
        return None, None
    model = stored.model_with(run, paths)
    return None if model else "no_artifact", model
