"""Finds and reads the artifacts of MLflow's runs and logged models."""

import posixpath
import re
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from cmx_report.data.sources.mlflow_runs import every_page, mlflow_client
from cmx_report.support.errors import Error, examples


class LoggedModel(NamedTuple):
    """This is a model that a run logged. Since MLflow 3, it keeps its artifacts apart from the run's."""

    model_id: str
    name: str
    artifact_uri: str

    def inner_path(self, path: str) -> str:
        """Turns a path in the run into one in the model. MLflow shows the model as a folder of its name."""
        return "" if path == self.name else path.removeprefix(f"{self.name}/")


class Artifacts:
    """This looks for artifacts with one client, which searches each experiment's logged models at most once."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._models_by_run = cache(self._search_models)

    def are_at(self, root: str, paths: Sequence[str]) -> bool:
        """Says whether the artifact URI `root` holds each of these files or folders."""
        # The folder is listed, since a download that fails does not say whether the file or the server is at fault.
        repository, folders = self._repository(root), dict.fromkeys(map(posixpath.dirname, paths))
        listed = {entry.path for folder in folders for entry in repository.list_artifacts(folder or None)}
        return all(path in listed for path in paths if path)

    def model_with(self, run: Any, paths: Sequence[str]) -> LoggedModel | None:
        """Returns the one of a run's logged models that holds all the paths, if any does."""
        models = self._models_by_run(run.info.experiment_id).get(run.info.run_id, [])
        holders = [model for model in models if self.are_at(model.artifact_uri, list(map(model.inner_path, paths)))]
        if len(holders) > 1:
            named = examples([f"{model.name} ({model.model_id})" for model in holders])
            raise Error(
                f"MLflow: the run {run.info.run_id} has several logged models with {examples(paths)}: {named}. "
                "Start `path` with the name of one, delete the others, or read one as models:/<model id>/<path>."
            )
        return holders[0] if holders else None

    def read(self, root: str, path: str) -> dict[str, bytes]:
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(self._repository(root).download_artifacts(path, scratch))
            if copy.is_file():
                return {"": copy.read_bytes()}
            files = filter(Path.is_file, sorted(copy.rglob("*")))
            return {file.relative_to(copy).as_posix(): file.read_bytes() for file in files}

    def _repository(self, root: str) -> Any:
        # The client's own methods ask the process's default server for a logged model, and not the client's.
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
        from mlflow.utils.uri import add_databricks_profile_info_to_artifact_uri

        server = self._client.tracking_uri
        return get_artifact_repository(add_databricks_profile_info_to_artifact_uri(root, server), tracking_uri=server)

    def _search_models(self, experiment_id: str) -> dict[str, list[LoggedModel]]:
        from mlflow import MlflowException

        by_run = defaultdict(list)
        try:
            for model in every_page(self._client.search_logged_models, [experiment_id]):
                if model.status != "FAILED":
                    by_run[model.source_run_id].append(LoggedModel(model.model_id, model.name, model.artifact_location))
        except MlflowException as error:
            # A server of MLflow 2 has no logged models.
            if error.error_code != "ENDPOINT_NOT_FOUND":
                raise
        return by_run


def download(location: str, tracking_uri: str | None, timeout: float) -> dict[str, bytes]:
    """Returns the bytes of the artifact, or of each file in it, by its path from `location`."""
    if not (found := re.fullmatch(r"(?:runs:/([\w-]+)|models:/(m-\w+))/(.*)", location)) or (found[1] and not found[3]):
        raise Error(
            f"{location}: write runs:/<run id>/<path> or models:/<model id>/<path>, with one slash after the colon."
        )
    run_id, model_id, path = found[1], found[2], found[3] and posixpath.normpath(found[3])
    with mlflow_client(tracking_uri, timeout) as client:
        artifacts = Artifacts(client)
        run = client.get_run(run_id) if run_id else None
        root = run.info.artifact_uri if run else client.get_logged_model(model_id).artifact_location
        if artifacts.are_at(root, [path]):
            return artifacts.read(root, path)
        if run and (model := artifacts.model_with(run, [path])):
            return artifacts.read(model.artifact_uri, model.inner_path(path))
    raise Error(f"MLflow: there is no artifact at {location}.")
