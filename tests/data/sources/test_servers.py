"""PostgreSQL, an S3-compatible store and MLflow, each really running."""

import io
import socket
import sys
from pathlib import Path

import polars as pl
import pytest
from databricks_exports import PLAIN_EXPORT, STRAY
from loading import loaded
from manual import only_block, run_config
from servers import free_port, mlflow_server, point_s3_at, postgres_server, serving
from support import FROZEN, ROOT, cells, command, counts, refusal, review_file, write_config

pytestmark = pytest.mark.full
FRAME, WANTED, SECRET = pl.DataFrame(cells(40, 3, 2, 55)), (40, 3, 2, 55), "s3cr3t-word"


def query(sql, connection):
    return review_file(None, datasets={"test": {"sql": sql, "connection": connection}})


@pytest.fixture(scope="module")
def postgres():
    import psycopg

    with postgres_server(SECRET) as url:
        with psycopg.connect(url) as database:
            database.execute("CREATE TABLE scored (y boolean, s numeric)")
            database.cursor().executemany("INSERT INTO scored VALUES (%s = 1, %s)", FRAME.rows())
        yield url


def test_postgres(postgres):
    result = query("select y, s::float8 from scored where y::text like '%'", postgres)
    assert counts(result) == counts(query("select * from scored", postgres)) == WANTED
    assert not any(SECRET.encode() in path.read_bytes() for path in result.write("out", "html,csv,md,junit"))


def test_postgres_errors_hold_no_secret(postgres):
    assert "nowhere" in refusal(query, "select * from nowhere", postgres)
    refusal(query, "with gone as (delete from scored returning *) select * from gone", postgres)
    assert counts(query("select * from scored", postgres)) == WANTED
    message = refusal(query, "select 1", postgres.replace(SECRET, "wrong-word"))
    assert "authentication" in message and "wrong-word" not in message


def test_s3(monkeypatch):
    import boto3

    port = free_port()
    point_s3_at(monkeypatch, f"http://127.0.0.1:{port}", SECRET)
    with serving(
        [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port],
        lambda: socket.create_connection(("127.0.0.1", port)).close(),
    ):
        client = boto3.client("s3", endpoint_url=f"http://127.0.0.1:{port}")
        client.create_bucket(Bucket="reviews")
        client.put_object(Bucket="reviews", Key="p.csv", Body=FRAME.write_csv())
        for (label,), part in FRAME.group_by("y"):
            part.drop("y").write_parquet(content := io.BytesIO())
            client.put_object(Bucket="reviews", Key=f"scored/y={label}/0.parquet", Body=content.getvalue())
        for marker in ("scored/", "scored/y=0/", "scored/y=2/", "scored/y=1_$folder$", "scored/_SUCCESS", "empty/"):
            client.put_object(Bucket="reviews", Key=marker)
        patterns = [{"glob": f"s3://reviews/scored/{pattern}"} for pattern in ("*/*.parquet", "**")]
        for source in ("s3://reviews/p.csv", "s3://reviews/scored", "s3://reviews/scored/", *patterns):
            assert counts(review_file(None, datasets={"test": source})) == WANTED
        assert "not there" in refusal(review_file, None, "s3://reviews/absent.csv")
        assert "holds no file" in refusal(review_file, None, "s3://reviews/empty")
        assert "NoSuchBucket" in refusal(review_file, None, "s3://absent/p.csv")
        for name in ("p", "a", "b"):
            client.put_object(Bucket="reviews", Key=f"sweep [1]/{name}.csv", Body=FRAME.write_csv())
        sweep = {"all": {"score": "s", "path": "s3://reviews/sweep [1]/{model}.csv", "match": "position"}}
        assert list(loaded(sweep, "s3://reviews/sweep [1]/p.csv", id=None).models) == ["a", "b"]
        for table, marker in (("delta", "_delta_log/0.json"), ("iceberg", "metadata/v1.metadata.json")):
            for key in (marker, "day=1/p.csv"):
                client.put_object(Bucket="reviews", Key=f"lake/{table}/{key}", Body=FRAME.write_csv())
            root = f"s3://reviews/lake/{table}"
            for source in (root, f"{root}/day=1", {"glob": f"{root}/day=1/*.csv"}):
                assert table in refusal(review_file, None, datasets={"test": source}).partition(" is in ")[2].lower()
        for key in ("odd/p.csv", "odd/_logs//a", "odd//b.txt", "odd/./c.txt", "lake/delta//d"):
            client.put_object(Bucket="reviews", Key=key, Body=FRAME.write_csv())
        client.put_object(Bucket="reviews", Key="scored/y=0//")
        for source in (
            {"glob": "s3://reviews/odd/*.csv"},
            {"glob": "s3://reviews/odd/**/*.csv"},
            "s3://reviews/scored",
        ):
            assert counts(review_file(None, datasets={"test": source})) == WANTED
        assert "'odd//b.txt'" in refusal(review_file, None, "s3://reviews/odd")
        assert "Delta" in refusal(review_file, None, "s3://reviews/lake/delta/day=1")
        for name, content in PLAIN_EXPORT.items():
            client.put_object(
                Bucket="reviews", Key=f"job/{name}", Body=FRAME.write_csv() if content is None else content
            )
        assert counts(review_file(None, "s3://reviews/job")) == tuple(2 * count for count in WANTED)
        client.put_object(Bucket="reviews", Key=f"job/{STRAY}", Body=FRAME.write_csv())
        assert STRAY in refusal(review_file, None, "s3://reviews/job")
        pl.read_csv(ROOT / "examples/data/fraud.csv").write_parquet(content := io.BytesIO())
        client.put_object(Bucket="reviews", Key="scored/fraud.parquet", Body=content.getvalue())
        assert "p_new >=" in run_config(only_block("yaml", "s3://"))


def test_mlflow():
    import mlflow

    with mlflow_server(".") as uri:
        client = mlflow.MlflowClient(uri)
        training = client.create_run(client.create_experiment("training")).info.run_id
        write_config(
            FRAME,
            models={"m (v2) ✓": FROZEN["m"]},
            gates=["recall >= 0.99"],
            mlflow={"experiment": "reviews"},
            datasets={"test": f"runs:/{training}/scores/p.csv"},
        )
        client.log_artifact(training, "p.csv", "scores")
        done = command("run", "c.yaml", "--format", "html", MLFLOW_TRACKING_URI=uri)
        (logged,) = client.search_runs([client.get_experiment_by_name("reviews").experiment_id])
        assert done.stdout.startswith("INCONCLUSIVE") and "View run" not in done.stdout
        assert (logged.info.status, logged.data.tags["cmx.verdict"]) == ("FINISHED", "inconclusive")
        assert logged.data.metrics["test/m_v2/recall"] == pytest.approx(40 / 42)
        assert {artifact.path for artifact in client.list_artifacts(logged.info.run_id, "cmx-report")} == {
            "cmx-report/results.json",
            "cmx-report/report.html",
        }
        result = review_file(None, f"runs:/{training}/scores", mlflow={"tracking_uri": uri, "run_id": training})
        result.write("out", "json")
        assert (counts(result), client.get_run(training).data.tags["cmx.run_id"]) == (WANTED, result.provenance.run_id)
        assert "MLflow" in refusal(review_file, None, f"runs:/{training}/absent.csv", mlflow={"tracking_uri": uri})
        client.log_artifact(training, ROOT / "examples/data/fraud.csv", "scores")
        run_config(only_block("yaml", "runs:/"), TRAINING_RUN=training, MLFLOW_TRACKING_URI=uri)
        assert client.search_runs([client.get_experiment_by_name("fraud-reviews").experiment_id])


def test_with_mlflow_down_the_reports_are_still_written():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        target = {"experiment": "reviews", "tracking_uri": f"http://ann:{SECRET}@127.0.0.1:{closed.getsockname()[1]}"}
        done = command("run", write_config(FRAME, mlflow=target, timeout=1), "--format", "csv")
    assert done.returncode == 0 and "not logged" in done.stderr
    assert SECRET not in done.stderr + Path("reports/c/results.json").read_text()
