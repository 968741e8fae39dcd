"""Nested runs, logged models and repeated reviews, in a real MLflow database and on a real server.

Only the config names the store, so a request to the process's default one finds nothing.
"""

import math
import shutil
import sqlite3
import sys
import uuid
from contextlib import chdir, closing
from pathlib import Path

import pytest
from loading import cases, loaded, own_scores, scores
from servers import mlflow_server
from support import FROZEN, cells, refusal, review, review_file

from cmx_report.data.sources.mlflow_runs import mlflow_client
from cmx_report.support import limits

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("mlflow_stores")]


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    import mlflow

    with chdir(folder := tmp_path_factory.mktemp("database")):
        mlflow.MlflowClient(f"sqlite:///{folder}/runs.db")
    return folder / "runs.db"


@pytest.fixture(scope="module", params=["sqlite", "server"])
def uri(request, tmp_path_factory):
    if request.param == "sqlite":
        yield f"sqlite:///{request.getfixturevalue('database')}"
        return
    with mlflow_server(tmp_path_factory.mktemp("mlflow")) as address:
        yield address


class Experiment:
    """A new experiment. `predictions=n` stands for a file p.csv with `own_scores(n)`."""

    def __init__(self, uri):
        import mlflow

        self.client, self.name, self.config = mlflow.MlflowClient(uri), uuid.uuid4().hex, {"tracking_uri": uri}
        self.id = self.client.create_experiment(self.name)

    def run(self, name, parent=None, predictions=None, folder=None, status="FINISHED", **parameters):
        run = self.client.create_run(self.id, run_name=name, tags=parent and {"mlflow.parentRunId": parent}).info.run_id
        for key, value in parameters.items():
            self.client.log_param(run, key, value)
        if predictions is not None:
            cases(s=own_scores(predictions)).write_csv("p.csv")
            self.client.log_artifact(run, "p.csv", folder)
        self.client.set_terminated(run, status)
        return run

    def seeds(self, parent, *seeds):
        return [self.run(f"seed-{seed}", parent, predictions=seed, seed=seed) for seed in seeds]

    def model(self, run, name="model", predictions=None):
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        model = self.client.create_logged_model(self.id, name, source_run_id=run)
        if predictions is not None:
            cases(s=own_scores(predictions)).write_csv("p.csv")
            get_artifact_repository(model.artifact_location, self.client.tracking_uri).log_artifact("p.csv")
        return model.model_id

    def entry(self, path="p.csv", repeats="seed", **runs):
        cases().write_csv("cases.csv")
        return {"sweep": {"score": "s", "path": path, "repeats": repeats, "runs": {"experiment": self.name} | runs}}

    def sweep(self, *arguments, **runs):
        return loaded(self.entry(*arguments, **runs), "cases.csv", mlflow=self.config)

    def read(self, location):
        return scores(loaded({"m": {"score": "s"}}, location, mlflow=self.config), "m")


@pytest.fixture
def experiment(uri):
    yield Experiment(uri)
    assert not Path("mlflow.db").exists()


def run_ids(data):
    return {name: model.run_ids for name, model in data.models.items()}


def skipped(data):
    return {run.name: run.cause for run in data.skipped_runs}


def test_children_inherit_parameters_at_any_depth(experiment):
    study = experiment.run("study", kind="gbm", depth=0)
    weak = experiment.seeds(experiment.run("weak", study, depth=1), 1, 2)
    strong = experiment.seeds(experiment.run("strong", study, depth=9), 3, 4)
    data = experiment.sweep()
    assert (run_ids(data), skipped(data)) == ({"strong": strong, "weak": weak}, {})
    assert data.models["weak"].config.about == {"depth": "1", "kind": "gbm"}
    # The first filter matches no parent, and the second matches no child by that child's own parameters.
    assert run_ids(experiment.sweep(filter="attributes.run_name LIKE 'seed%'")) == run_ids(data)
    assert run_ids(experiment.sweep(filter="params.kind = 'gbm' and params.depth = '9'")) == {"strong": strong}
    assert list(run_ids(experiment.sweep(filter="params.depth = '9' and params.seed != '3'")).values()) == [strong[1:]]


def test_a_secret_in_a_filter_does_not_come_back_as_a_parameter(experiment, monkeypatch):
    monkeypatch.setenv("TEAM_TOKEN", "Sesame")
    experiment.seeds(experiment.run("ours", team="Sesame"), 1, 2)
    models = experiment.entry(filter="params.team = '${TEAM_TOKEN}'")
    result = review_file(None, "cases.csv", models=models, id="case", mlflow=experiment.config)
    assert result.models[0].about == {"team": "${TEAM_TOKEN}"} and "Sesame" not in str(result.to_json())


def test_a_parent_in_another_experiment_and_a_run_that_is_its_own_parent(experiment, uri):
    children = experiment.seeds(Experiment(uri).run("far", depth=3), 1, 2)
    looped = experiment.run("looped", predictions=5)
    experiment.client.set_tag(looped, "mlflow.parentRunId", looped)
    data = experiment.sweep()
    assert (run_ids(data), data.models["far"].config.about) == ({"far": children, "looped": [looped]}, {"depth": "3"})


@pytest.mark.parametrize("condition", [None, "params.seed != '0'"])
def test_children_share_an_ancestors_deletion(experiment, condition):
    kept = experiment.seeds(experiment.run("kept", depth=1), 1, 2, 3)
    experiment.client.delete_run(kept.pop())
    deleted = experiment.run("deleted", depth=2)
    experiment.seeds(deleted, 1)
    experiment.seeds(experiment.run("between", deleted, depth=3), 1)
    experiment.client.delete_run(deleted)
    # `mlflow gc` leaves no trace of a deleted run but its children's tags.
    experiment.seeds(uuid.uuid4().hex, 9)
    data = experiment.sweep(filter=condition)
    assert (run_ids(data), skipped(data)) == ({"kept": kept}, {})


def test_a_parent_with_its_best_childs_predictions_is_no_model(experiment, monkeypatch):
    study = experiment.run("study", predictions=2)
    children = experiment.seeds(experiment.run("gbm", study, predictions=2, depth=1, seed=2), 1, 2)
    monkeypatch.setattr(limits, "MODEL_REPEATS", 2)
    data = experiment.sweep()
    assert (run_ids(data), skipped(data)) == ({"gbm": children}, {"gbm": "parent", "study": "parent"})
    assert list(experiment.sweep("p.csv", None).models) == ["seed-1", "seed-2"]
    assert "(1 with child runs)" in refusal(experiment.sweep, filter="attributes.run_name = 'gbm'")


def test_a_logged_models_artifact_is_read(experiment):
    run = experiment.run("a")
    experiment.model(run, "encoder")
    model = experiment.model(run, predictions=1)
    experiment.model(experiment.run("other"), predictions=2)
    for location in (f"runs:/{run}/p.csv", f"runs:/{run}/model/p.csv", f"runs:/{run}/model/", f"models:/{model}/p.csv"):
        assert experiment.read(location) == own_scores(1)
    for location in (f"runs:/{run}/encoder/p.csv", f"models:/{model}/absent.csv"):
        assert refusal(experiment.read, location) == f"MLflow: there is no artifact at {location}."
    assert "models:/<model id>/<path>" in refusal(experiment.read, "models:/registered/1/p.csv")


@pytest.mark.parametrize("folder", [None, "model"])
def test_a_sweep_reads_logged_models_where_the_run_lacks_the_artifact(experiment, folder):
    own = experiment.run("own", predictions=1, folder=folder)
    experiment.model(own, predictions=7)
    logged = experiment.run("logged")
    model = experiment.model(logged, predictions=2)
    experiment.client.delete_logged_model(experiment.model(logged, predictions=8))
    experiment.client.finalize_logged_model(experiment.model(logged, predictions=9), "FAILED")
    experiment.model(experiment.run("empty"))
    data = experiment.sweep(f"{folder or '.'}/p.csv", None)
    assert (scores(data, "own"), scores(data, "logged")) == (own_scores(1), own_scores(2))
    assert (data.models["logged"].config.path, skipped(data)) == (f"models:/{model}/p.csv", {"empty": "no_artifact"})


def test_two_logged_models_with_the_artifact_are_not_chosen_between(experiment):
    run = experiment.run("a")
    first, last = experiment.model(run, "first", 1), experiment.model(run, "last", 2)
    message = refusal(experiment.sweep, "p.csv", None)
    assert first in message and last in message
    assert scores(experiment.sweep("first/p.csv", None), "a") == own_scores(1)


def test_a_second_review_replaces_the_first_whatever_its_date(experiment, monkeypatch):
    run = experiment.run("training")
    experiment.client.log_metric(run, "test/own/loss", 0.25)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    for table, models in ((cells(4, 0, 0, 4), FROZEN | {"old": FROZEN["m"]}), (cells(1, 0, 3, 4), FROZEN)):
        review(table, models=models, mlflow=experiment.config | {"run_id": run}).write("out", "json")
    metrics = experiment.client.get_run(run).data.metrics
    assert (metrics["test/m/recall"], metrics["test/own/loss"]) == (0.25, 0.25)
    assert math.isnan(metrics["test/old/recall"])


def test_the_callers_stdout_is_not_replaced_and_gets_no_links(experiment, capsys):
    run, stdout = experiment.run("a"), sys.stdout
    capsys.readouterr()
    with mlflow_client(experiment.client.tracking_uri, 5) as client:
        client.set_terminated(run)
        assert sys.stdout is stdout
    assert not capsys.readouterr().out


def test_the_seeds_of_scikit_learns_autolog_are_one_model(database):
    import mlflow
    from sklearn.decomposition import PCA
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import Pipeline

    experiment, rows, labels = Experiment(f"sqlite:///{database}"), [[row, row % 3] for row in range(12)], [0, 1] * 6
    mlflow.set_tracking_uri(experiment.client.tracking_uri)
    mlflow.sklearn.autolog(log_models=False, log_datasets=False, log_post_training_metrics=False, max_tuning_runs=0)
    try:
        for name, seed in ((name, seed) for name in ("1", "2", "grid") for seed in (0, 123456)):
            forest = RandomForestClassifier(2, max_depth=int(name) if name.isdigit() else None, random_state=seed)
            pipeline = Pipeline([("pca", PCA(random_state=0)), ("clf", forest)])
            with mlflow.start_run(experiment_id=experiment.id, run_name=name):
                search = GridSearchCV(pipeline, {"clf__max_depth": [1, 2, 3]}, cv=2)
                (search if name == "grid" else pipeline).fit(rows, labels)
                mlflow.log_param("seed", seed)
                mlflow.log_text(cases(s=own_scores(1)).write_csv(), "p.csv")
    finally:
        mlflow.sklearn.autolog(disable=True)
        mlflow.set_tracking_uri(None)

    def repeats(parameter):
        return {name: list(model.repeats) for name, model in experiment.sweep("p.csv", parameter).models.items()}

    both = ["0", "123456"]
    assert repeats("seed") == {"1": both, "2": both, "grid": both}
    assert repeats("clf__random_state") == {"1": both, "2": both, "grid": ["0", "0, 123456"]}


def test_a_review_is_logged_to_a_new_database():
    import mlflow

    target = {"tracking_uri": f"sqlite:///{Path.cwd()}/new.db", "experiment": "reviews"}
    review(cells(1, 0, 0, 1), models=FROZEN, mlflow=target).write("out", "json")
    (run,) = mlflow.MlflowClient(target["tracking_uri"]).search_runs(["1"])
    assert (run.data.metrics["test/m/recall"], run.data.tags["cmx.verdict"]) == (1, "not judged")


def test_reading_creates_no_database():
    def read(name):
        return refusal(review_file, None, "runs:/1/p.csv", mlflow={"tracking_uri": f"sqlite:///{name}"})

    assert f"no database at {Path('typo.db').absolute()}" in read("typo.db") and not Path("typo.db").exists()
    Path("other.db").touch()
    assert "not MLflow's" in read("other.db") and not Path("other.db").read_bytes()


def test_an_older_database_is_not_migrated(database):
    with closing(sqlite3.connect(shutil.copy(database, "old.db"))) as old:
        old.executescript("UPDATE alembic_version SET version_num = 'cbc13b556ace'; DROP TABLE webhook_events")
    before, target = Path("old.db").read_bytes(), {"tracking_uri": f"sqlite:///{Path.cwd()}/old.db", "experiment": "e"}
    assert "another version of MLflow" in refusal(review_file, None, "runs:/1/p.csv", mlflow=target)
    with pytest.warns(UserWarning, match="not logged.*another version of MLflow"):
        review(cells(1, 0, 0, 1), models=FROZEN, mlflow=target).write("out", "json")
    assert Path("old.db").read_bytes() == before
