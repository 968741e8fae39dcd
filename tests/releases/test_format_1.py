"""What earlier releases wrote. The files under stored/ are never written again."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import ROOT, command, leaves, pdf_pages

import cmx_report
from cmx_report.record.stored import stored_results
from cmx_report.record.verify import verify
from cmx_report.result import FORMAT, parse_result


@pytest.fixture(autouse=True, params=range(1, FORMAT + 1))
def stored_files(request):
    shutil.copytree(ROOT / f"tests/stored/format-{request.param}", ".", dirs_exist_ok=True)


def recorded(query):
    with closing(sqlite3.connect("history.sqlite")) as database:
        return database.execute(query).fetchall()


@pytest.mark.parametrize("name", ["results.json", "multiclass.json"])
def test_results_open_whole_and_can_be_drawn(name):
    stored = json.loads(Path(name).read_bytes())
    opened = json.loads(parse_result(Path(name).read_bytes(), name).to_json())
    assert dict(leaves(stored)).items() <= dict(leaves(opened)).items()
    assert command("render", name, "--out", "out", "--format", "html,csv,md,junit").returncode == 0
    assert stored["verdict_reason"] in Path("out/summary.md").read_text("utf-8")


def test_page_one_prints_the_stored_sentences_whole_and_the_requirement_once():
    stored = json.loads(Path("results.json").read_bytes())
    assert command("render", "results.json", "--out", "out", "--format", "pdf").returncode == 0
    page = pdf_pages("out/report.pdf")[0].replace("“", "").replace("”", "")
    for sentence in (stored["verdict_reason"], stored["priorities"][0]["statement"]):
        assert sentence.replace("“", "").replace("”", "") in page
    assert "require" in stored["config"]["priorities"][stored["priorities"][0]["name"]]
    assert "had to be" not in page


def test_the_pdf_verifies_and_gives_back_its_results():
    audit = verify(Path("report.pdf"), Path())
    assert (audit.mismatches, audit.exit_code) == ([], 0)
    assert stored_results("report.pdf", None) == Path("results.json").read_bytes()


def test_the_history_can_be_read_and_continued():
    (first,), (last,) = recorded("SELECT run_id FROM runs ORDER BY run")
    figures = recorded("SELECT run, dataset, model, metric, value, low, high FROM metrics")
    assert stored_results(last, Path("history.sqlite")) == Path("results.json").read_bytes()
    assert first in command("diff", first, "report.pdf").stdout
    # Its last run read the rows as they are, and would not be compared with.
    Path("cases.csv").write_text("".join(Path("cases.csv").read_text().splitlines(keepends=True)[:-1]))
    result = cmx_report.run("review.yaml")
    assert (result.gates[1].previous.run_id, len(result.trend.points)) == (last, 3)
    assert recorded("SELECT run, dataset, model, metric, value, low, high FROM metrics WHERE run <= 2") == figures


def test_newer_results_are_refused():
    Path("newer.json").write_text(json.dumps({"format": FORMAT + 1}))
    done = command("render", "newer.json")
    assert done.returncode == 2 and "Upgrade cmx-report" in done.stderr
