"""A real MLflow server, behind a proxy that is slow, busy or refusing."""

import http.client
import json
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from servers import Reply, mlflow_server, refusing_server, scripted_server
from support import FROZEN, cells, counts, refusal, review, review_file

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("mlflow_faults")]
SECRET, WANTED = "s3cr3t-word", (1, 0, 0, 1)
EXPIRED = Reply(403, json.dumps({"error_code": "PERMISSION_DENIED", "message": f"ExpiredToken {SECRET}"}).encode())


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    import mlflow

    with mlflow_server(tmp_path_factory.mktemp("mlflow")) as uri:
        yield mlflow.MlflowClient(uri)


@pytest.fixture
def scores(client):
    run = client.create_run("0").info.run_id
    Path("p.csv").write_text("y,s\n1,0.9\n0,0.1\n")
    client.log_artifact(run, "p.csv")
    return f"runs:/{run}/p.csv"


@contextmanager
def proxy(client, fault):
    """Yields the address of a proxy that sends `fault(request)`, or passes the request on if that is None."""

    def answer(request):
        if reply := fault(request):
            return reply
        with closing(http.client.HTTPConnection(client.tracking_uri.removeprefix("http://"))) as server:
            server.request(request.command, request.path, request.body, dict(request.headers))
            reply = server.getresponse()
            return Reply(reply.status, reply.read())

    with scripted_server(answer) as address:
        yield address


def read(location, address, **config):
    return counts(review_file(None, location, mlflow={"tracking_uri": address}, **config))


def log(client, fault, **target):
    """Logs a review to a new experiment, unless `target` names a run. Returns that experiment's runs."""
    experiment = client.create_experiment(name := uuid.uuid4().hex)
    with proxy(client, fault) as address:
        settings = {"tracking_uri": address, **(target or {"experiment": name})}
        review(cells(1, 0, 0, 1), models=FROZEN, mlflow=settings, timeout=5).write("out", "json")
    return client.search_runs([experiment])


def once_for_each_path(status):
    # After a 503 the run may have been made, so MLflow's client rightly does not ask for it again.
    seen = {"/api/2.0/mlflow/runs/create"} if status == 503 else set()
    return lambda request: None if request.path in seen else seen.add(request.path) or Reply(status)


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_asked_again(client, scores, status):
    with proxy(client, once_for_each_path(status)) as address:
        assert read(scores, address) == WANTED
    (run,) = log(client, once_for_each_path(status))
    assert run.info.status == "FINISHED" and "cmx.verdict" in run.data.tags
    uploaded = client.download_artifacts(run.info.run_id, "cmx-report/results.json", ".")
    assert Path(uploaded).read_bytes() == Path("out/results.json").read_bytes()


def test_a_slow_a_busy_and_an_absent_server(client, scores):
    with proxy(client, lambda request: Reply(delay=30)) as address:
        assert "no answer in 1 second; `timeout`" in refusal(read, scores, address, timeout=0.5)
    with proxy(client, lambda request: Reply(503)) as address:
        assert "503" in refusal(read, scores, address, timeout=1)
    with refusing_server() as address:
        assert "refused" in refusal(read, scores, address, timeout=1)


@pytest.mark.parametrize("part", ["/runs/get", "/mlflow-artifacts/artifacts/"])
def test_the_reason_is_kept_and_no_secret(client, scores, monkeypatch, part):
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", SECRET)
    with proxy(client, lambda request: EXPIRED if part in request.path else None) as address:
        assert "ExpiredToken ***" in refusal(read, scores, address)


def refuse_uploads(request):
    return EXPIRED if request.command == "PUT" else None


def test_a_failed_upload_leaves_no_run_running(client):
    with pytest.warns(UserWarning, match="not logged.*ExpiredToken"):
        (run,) = log(client, refuse_uploads)
    assert run.info.status == "FAILED" and "cmx.run_id" in run.data.tags and "cmx.verdict" not in run.data.tags


def test_a_failed_upload_leaves_the_users_own_run_alone(client):
    own = client.create_run("0").info.run_id
    with pytest.warns(UserWarning, match="not logged"):
        log(client, refuse_uploads, run_id=own)
    assert client.get_run(own).info.status == "RUNNING"


def test_a_run_that_cannot_be_ended_is_named(client):
    with pytest.warns(UserWarning) as caught:
        (run,) = log(client, lambda request: EXPIRED if "runs/update" in request.path else refuse_uploads(request))
    said = " ".join(str(warning.message) for warning in caught)
    assert f"{run.info.run_id}. Mark it as FAILED" in said and "ExpiredToken" in said


def test_a_failed_second_upload_leaves_no_old_verdict_beside_the_new_metrics(client):
    own = client.create_run("0").info.run_id
    log(client, lambda request: None, run_id=own)
    assert "cmx.verdict" in client.get_run(own).data.tags
    with pytest.warns(UserWarning, match="not logged"):
        log(client, lambda request: EXPIRED if "log-batch" in request.path else None, run_id=own)
    assert "cmx.verdict" not in client.get_run(own).data.tags


def test_a_server_without_logged_models(client, scores):
    with proxy(client, lambda request: Reply(404, b"<html>") if "logged-models" in request.path else None) as address:
        assert read(scores, address) == WANTED
        assert "there is no artifact" in refusal(read, scores.replace("p.csv", "absent.csv"), address)
