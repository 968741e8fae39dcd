"""A variable that is secret by its name reaches no output."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from support import FROZEN, cells, command, costs, counts, pdf_pages, refusal, review, review_file, write_config

from cmx_report import Error
from cmx_report.support import secret_variables

SECRET = "Sesame 42&x" + "y" * 70
FRAME, WANTED = pl.DataFrame(cells(40, 3, 2, 55)), (40, 3, 2, 55)


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv("API_TOKEN", SECRET)
    monkeypatch.setattr(secret_variables, "_IN_USE", {})


def assert_no_leak(done):
    files = [path for path in [*Path("out").iterdir(), *Path().glob("*.sqlite")] if path.is_file()]
    assert not [path for path in files if b"Sesame" in path.read_bytes()] and "Sesame" not in done.stdout + done.stderr


@pytest.mark.slow
def test_every_output_has_the_name_and_the_report_still_verifies():
    Path(SECRET).mkdir()
    FRAME.write_csv(f"{SECRET}/p.csv")
    config = write_config(
        None,
        title="Review ${API_TOKEN}",
        datasets={"test": "${API_TOKEN}/p.csv"},
        models={"m": FROZEN["m"] | {"about": {"endpoint": "key=${API_TOKEN}"}}},
        report={"notes": "${API_TOKEN}", "purpose": "${db_password:-Sesame}"},
        history="reviews.sqlite",
    )
    done = command("run", config, "--out", "out", "--format", "html,pdf,csv,md,junit,rule")
    assert done.returncode == 0
    assert_no_leak(done)
    results, pages = json.loads(Path("out/results.json").read_text()), "".join(pdf_pages("out/report.pdf"))
    assert (
        results["config"]["datasets"]["test"]["path"]
        == results["datasets"][0]["files"][0]["path"]
        == "${API_TOKEN}/p.csv"
    )
    assert "Review ${API_TOKEN}" in pages and "Sesame" not in pages
    assert command("verify", "out/report.pdf", "--data", SECRET).returncode == 0


@pytest.mark.parametrize(
    ("key", "value", "typed"),
    [
        ("path", "./Sesame//", "${API_TOKEN}p.csv"),
        ("glob", "Sesame/*.csv", "${API_TOKEN}"),
        ("glob", "./Sesame/[op].csv", "${API_TOKEN}"),
        ("glob", "../*/Sesame", "${API_TOKEN}/p.csv"),
    ],
)
def test_a_path_that_is_recorded_in_another_form(monkeypatch, key, value, typed):
    monkeypatch.setenv("API_TOKEN", value.replace("../*", f"../{Path.cwd().name}*"))
    Path("Sesame").mkdir()
    FRAME.write_csv("Sesame/p.csv")
    result = review_file(None, datasets={"test": {key: typed}})
    assert counts(result) == WANTED and "Sesame" not in str(result.to_json())


def test_the_explorer_sets_the_datasets_by_the_same_variable():
    FRAME.write_csv(f"{SECRET}.csv")
    review_file(None, "${API_TOKEN}.csv", priorities=costs(3)).write("out", "html")
    page = Path("out/report.html").read_text("utf-8")
    assert re.search(r"--set [^\n]{0,80}datasets=[^\n]{0,80}[^$]\$\{API_TOKEN\}", page) and "$${" not in page


def test_a_server_may_quote_a_part_of_it():
    secret_variables.hide_in_messages({"Key: OpenSesame0123456789+/x": "API_TOKEN"})
    for said in ("opensesame0123", "OpenSesame0123456789", "Key%3A+OpenSesame0123456789%2B%2Fx"):
        assert str(Error(f"Key not found ({said}).")) == "Key not found (${API_TOKEN})."


@pytest.mark.slow
def test_a_condition_is_applied_and_cannot_be_verified(monkeypatch):
    monkeypatch.setenv("OTHER_SECRET", "Sesame too")
    pl.concat([FRAME.with_columns(key=pl.lit(key)) for key in (SECRET, "another")]).write_csv("keyed.csv")
    source = {"path": "keyed.csv", "where": {"key": ["${API_TOKEN}", "${OTHER_SECRET}"]}}
    done = command("run", write_config(None, datasets={"test": source}, models=FROZEN), "--out", "out")
    assert_no_leak(done)
    results = json.loads(Path("out/results.json").read_text())
    assert results["datasets"][0]["cases"] == 100 and "${OTHER_SECRET}" in str(results["findings"])
    checked = command("verify", "out/report.pdf", "--data", ".")
    assert checked.returncode == 2 and "secret variable" in checked.stdout


def test_a_query_and_its_error():
    with closing(sqlite3.connect("p.db")) as database, database:
        database.execute("CREATE TABLE scored (y, s, key)")
        database.executemany("INSERT INTO scored VALUES (?, ?, ?)", [(*row, SECRET) for row in FRAME.rows()])
    source = {"sql": "select * from scored where key = '${API_TOKEN}'", "connection": "sqlite:///p.db"}
    result = review_file(None, datasets={"test": source})
    assert counts(result) == WANTED and result.config["datasets"]["test"]["sql"] == source["sql"]
    for wrong in (source | {"sql": "select * from `${API_TOKEN}`"}, "${API_TOKEN}.csv"):
        message = refusal(review_file, None, datasets={"test": wrong})
        assert "${API_TOKEN}" in message and "Sesame" not in message


def test_a_short_value_changes_nothing_else(monkeypatch):
    monkeypatch.setenv("MAX_TOKENS", "s")
    FRAME.write_csv("s.txt")
    result = review_file(None, "${MAX_TOKENS}.txt", models={"m": FROZEN["m"] | {"about": {"most": "${MAX_TOKENS}"}}})
    assert counts(result) == WANTED and result.config["models"]["m"]["score"] == "s"
    assert (result.datasets[0].files[0].path, result.models[0].about) == (
        "${MAX_TOKENS}.txt",
        {"most": "${MAX_TOKENS}"},
    )


@pytest.mark.parametrize("key", ["period", "name", "positive", "seed"])
def test_a_value_that_the_report_has_to_show_is_refused(key):
    message = refusal(review, FRAME, **{key: "${API_TOKEN}"})
    assert f"{key}: API_TOKEN is a secret by its name" in message and "Sesame" not in message
