"""Sweeps that are found on a real MLflow server."""

import tempfile
from pathlib import Path

import pytest
from loading import cases, loaded, own_scores, scores
from servers import mlflow_server
from support import refusal

from cmx_report.data.sources import mlflow_search
from cmx_report.support import limits

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Yields the server's address, and the id of each run by its name."""
    import mlflow

    with mlflow_server(tmp_path_factory.mktemp("mlflow")) as uri, tempfile.TemporaryDirectory() as scratch:
        client, ids = mlflow.MlflowClient(uri), {}
        experiment = client.create_experiment("sweep")

        def log(name, status="FINISHED", artifacts=("val", "test"), tags=None, **parameters):
            run = client.create_run(experiment, run_name=name, tags=tags).info.run_id
            for key, value in ({"kind": "gbm"} | parameters).items():
                client.log_param(run, key, value)
            for artifact in artifacts:
                cases(s=own_scores(len(ids))).write_parquet(path := Path(scratch, f"{artifact}.parquet"))
                client.log_artifact(run, path, "scores")
            if status != "RUNNING":
                client.set_terminated(run, status)
            ids[name] = run

        for depth, seed in ((10, 1), (10, 2), (3, 1), (3, 2)):
            log(f"d{depth}-seed{seed}", depth=depth, seed=seed)
        log("linear", kind="lr")
        log("crashed", "FAILED")
        log("stopped", "KILLED")
        log("training", "RUNNING")
        log("parent", artifacts=())
        log("half", artifacts=["val"], depth=5)
        log("review", artifacts=(), tags={"cmx.run_id": "1"})
        log("deleted")
        client.delete_run(ids["deleted"])
        yield uri, ids


def of_sweep(uri, datasets="p.csv", path="scores/test.parquet", **runs):
    cases().write_csv("p.csv")
    entry = {"score": "s", "path": path, "repeats": "seed", "runs": {"experiment": "sweep"} | runs}
    return loaded({"sweep": entry}, datasets, mlflow={"tracking_uri": uri})


@pytest.mark.parametrize("page", [2, 1000])
def test_every_page_is_read_and_unusable_runs_are_listed(server, page, monkeypatch):
    monkeypatch.setattr(mlflow_search, "_PAGE", page)
    uri, ids = server
    data = of_sweep(uri, {"val": "p.csv", "test": "p.csv"}, "./scores/{dataset}.parquet")
    assert list(data.models) == ["d3", "d10", "linear"]
    assert data.models["d3"].run_ids == [ids["d3-seed1"], ids["d3-seed2"]]
    assert data.models["d3"].config.about == {"depth": "3", "kind": "gbm"}
    assert scores(data, "d3 (seed 2)", "val") == own_scores(3)
    assert {run.run_id: run.cause for run in data.skipped_runs} == {
        ids["crashed"]: "failed",
        ids["stopped"]: "failed",
        ids["training"]: "unfinished",
        ids["parent"]: "no_artifact",
        ids["half"]: "no_artifact",
    }


def test_a_filter_chooses_runs(server):
    uri, ids = server
    data = of_sweep(uri, filter=f"params.depth = '3' and attributes.run_id != '{ids['d3-seed1']}'")
    assert (list(data.models), data.models["d3"].repeats, data.skipped_runs) == (["d3"], {}, [])


def test_what_is_refused(server, monkeypatch):
    uri, _ = server
    assert "Did you mean 'sweep'?" in refusal(of_sweep, uri, experiment="sweeps")
    assert "no run that `filter` matches" in refusal(of_sweep, uri, filter="params.kind = 'svm'")
    assert "MLflow: " in refusal(of_sweep, uri, filter="kind is gbm")
    assert "without the artifact" in refusal(of_sweep, uri, path="absent/p.csv")
    monkeypatch.setattr(limits, "MODEL_REPEATS", 3)
    assert "limit of 3" in refusal(of_sweep, uri)
