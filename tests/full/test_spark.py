"""The Spark engine against the local one, on executors in processes of their own."""

import datetime
import os
import socket
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from cluster import loopback_session
from manual import only_block
from scipy import special
from servers import free_port, serving
from support import FROZEN, PLAIN, ROOT, assert_same, codes, command, costs, counts, refusal, scored, write_config

import cmx_report
from cmx_report import limits

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("spark")]
ROWS, RANDOM = 3000, np.random.default_rng(0)
FRAME = pl.DataFrame(scored(ROWS, gaps={"s": 1.5, "t": 2.5})).with_columns(
    pl.col("s").cast(pl.Float32),
    i=pl.int_range(ROWS),
    w=RANDOM.lognormal(size=ROWS),
    n=RANDOM.integers(0, 3, ROWS),
    c=RANDOM.integers(400, size=ROWS),
    amount=RANDOM.lognormal(2, 1, ROWS),
    r=pl.Series(["West", " west", "east", None])[RANDOM.integers(4, size=ROWS)],
    at=pl.datetime_range(datetime.datetime(2025, 1, 1), datetime.datetime(2025, 5, 5, 23), "1h", eager=True),
)


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with loopback_session(tmp_path_factory.mktemp("spark"), {"spark.sql.session.timeZone": "Asia/Tokyo"}) as session:
        yield session


def both(frame, **config):
    frame.write_parquet("p.parquet")
    config = PLAIN | {"datasets": {"test": "p.parquet"}} | config
    local, remote = cmx_report.run(config), cmx_report.run(config | {"engine": "spark"})
    assert (local.verdict, local.verdict_reason, codes(local)) == (
        remote.verdict,
        remote.verdict_reason,
        codes(remote) - {"score-grid"},
    )
    assert [each.model_dump(exclude={"files"}) for each in local.datasets] == [
        each.model_dump(exclude={"files"}) for each in remote.datasets
    ]
    return local, remote


def test_slices_weights_joins_and_gates(spark):
    FRAME.select("i", "y", score=-pl.col("t")).reverse().write_parquet("own.parquet")
    local, remote = both(
        FRAME.with_columns(s=pl.when(pl.col("i") % 97 > 0).then("s").otherwise(float("nan")).cast(pl.Float32)),
        id="i",
        weight="w",
        count="n",
        missing="drop",
        slices=["r"],
        datasets={
            "early": {"path": "p.parquet", "where": {"at": {"before": "2025-03-01"}}},
            "late": {"path": "p.parquet", "where": {"i": {"from": 1416}, "r": ["west", "EAST"]}},
        },
        tune_on="early",
        models={
            "old": {"score": "s", "threshold": 0.7},
            "new": {"score": "score", "path": "own.parquet", "positive_when": "<"},
        },
        baseline="old",
        priorities=costs({"column": "amount", "plus": 1}, 4, require=["recall >= 0.8"]),
        gates=["cost <= baseline", {"check": "recall >= 0.6", "in_each": "r"}],
    )
    assert local.verdict == "pass"
    assert_same(local, remote)
    assert spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size() == 3


def test_clusters_bins_and_months(spark):
    slices = [{"column": "amount", "bins": [7]}, {"column": "at", "by": "quarter"}]
    models = FROZEN | {"n": {"score": "t", "threshold": 0.5}}
    assert_same(*both(FRAME, cluster="c", slices=slices, models=models), rel=1e-5)


def test_multiclass(spark):
    labels = RANDOM.integers(3, size=600)
    scores = special.softmax(RANDOM.normal(size=(600, 3)) + 2 * np.eye(3)[labels], axis=1)
    frame = pl.DataFrame(scores, list("abc")).with_columns(
        y=np.array(list("abc"))[labels], d=np.array(list("ABC"))[np.roll(labels, 1)]
    )
    models = {"given": {"prediction": "d"}, "m": {"scores": {name: name for name in "abc"}}}
    assert_same(*both(frame, models=models, priorities={"p": {"costs": {"matrix": {"c": {"a": 9}}}}}))


def test_on_a_grid_counts_stay_exact(spark, monkeypatch):
    monkeypatch.setattr(limits, "SPARK_EXACT_SCORES", 100)
    monkeypatch.setattr(limits, "GRID_BINS", 512)
    local, remote = both(
        FRAME, thresholds=[0.3, 0.5, 0.7], models={"m": {"score": "s"}, "n": {"score": "t"}}, priorities=costs(3)
    )
    assert "score-grid" in codes(remote)
    assert [counts(local, each) for each in (0.3, 0.7)] == [counts(remote, each) for each in (0.3, 0.7)]
    assert [each.threshold for each in local.recommendations] == [each.threshold for each in remote.recommendations]
    exact, gridded = (each.comparisons[0].differences["auroc"] for each in (local, remote))
    assert abs(exact.value - gridded.value) <= gridded.grid_error < 0.01
    assert gridded.low < exact.low < exact.high < gridded.high < exact.high + 0.01


def test_a_table_and_a_frame_have_a_fingerprint_that_ignores_row_order(spark):
    frame = spark.createDataFrame(FRAME.select("y", "s").to_arrow())
    frame.createOrReplaceTempView("scored")
    config = PLAIN | {"models": FROZEN, "engine": "spark"}
    results = [
        cmx_report.run(config | {"datasets": {"test": {"table": "scored"}}}),
        cmx_report.run(config, data={"test": frame.orderBy("s")}),
        cmx_report.run(config, data={"test": frame.selectExpr("y", "least(s, float(0.9)) AS s")}),
    ]
    first, second, third = (each.datasets[0].files[0].sha256 for each in results)
    assert first == second != third
    assert counts(results[0]) == counts(results[1])
    assert "engine: spark" in refusal(cmx_report.run, PLAIN, data={"test": frame})


@pytest.mark.parametrize(
    ("change", "config", "words"),
    [
        ({"s": pl.when(pl.col("i") > 1).then("s")}, {}, "missing in 2 rows"),
        ({"s": pl.col("s").cast(pl.String)}, {}, "Cast it"),
        ({"y": pl.col("i") % 3}, {}, "third label"),
        ({"i": pl.col("i") // 2}, {"id": "i"}, "repeated"),
        ({"w": -pl.col("w")}, {"weight": "w"}, "cannot be the weight"),
        ({}, {"datasets": {"test": "absent.parquet"}}, "absent.parquet"),
        ({"i": pl.col("i") + 1}, {"id": "i", "models": {"m": {"score": "t", "path": "own.parquet"}}}, "no row"),
        ({"y": 1 - pl.col("y")}, {"id": "i", "models": {"m": {"score": "t", "path": "own.parquet"}}}, "label differs"),
    ],
)
def test_bad_input_is_refused(spark, change, config, words):
    FRAME.write_parquet("own.parquet")
    FRAME.with_columns(**change).write_parquet("p.parquet")
    assert words in refusal(cmx_report.run, PLAIN | {"engine": "spark", "datasets": {"test": "p.parquet"}} | config)


def test_the_config_in_the_docs(spark):
    pl.read_csv(ROOT / "examples/data/fraud.csv").write_parquet("scored.parquet")
    Path("c.yaml").write_text(only_block("yaml", "engine: spark"))
    assert cmx_report.run("c.yaml").datasets[0].files[0].kind != "file"


def test_the_command_line_through_spark_connect():
    import pyspark

    port, models = free_port(), FROZEN | {"n": {"score": "t", "threshold": 0.5}}
    settings = [
        "spark.connect.grpc.binding.address=127.0.0.1",
        f"spark.connect.grpc.binding.port={port}",
        "spark.ui.enabled=false",
        "spark.driver.host=127.0.0.1",
        "spark.sql.shuffle.partitions=2",
    ]
    server = [
        Path(pyspark.__file__).parent / "bin/spark-submit",
        "--master",
        "local[2]",
        *(f"--conf={each}" for each in settings),
    ]
    server += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    FRAME.write_parquet("p.parquet")
    write_config(FRAME, datasets={"test": "p.parquet"}, models=models, gates=["auroc >= baseline"])
    environment = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    with serving(server, lambda: socket.create_connection(("127.0.0.1", port)).close(), env=environment):
        remote = command(
            "run", "c.yaml", "--format", "json", "--set", "engine=spark", SPARK_REMOTE=f"sc://127.0.0.1:{port}"
        )
    assert remote.stdout.startswith("PASS"), remote.stderr
    assert remote.stdout == command("run", "c.yaml", "--format", "json").stdout
