"""What commit 8d8414e wrote, with version 1 of the methods. The files under stored/ are never written again."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from forgery import draw_pdf
from support import ROOT, leaves, pdf_pages

import cmx_report
from cmx_report.record.stored import stored_results
from cmx_report.record.verify import verify
from cmx_report.record.verify.report_pdf import ReportPdf
from cmx_report.record.verify.words import _absent_facts
from cmx_report.report.rules import display_class
from cmx_report.report.wording.terms import VERDICTS
from cmx_report.result import parse_result
from cmx_report.rules import KINDS


@pytest.fixture(autouse=True)
def stored_files():
    shutil.copytree(ROOT / "tests/stored/8d8414e", ".", dirs_exist_ok=True)


@pytest.mark.parametrize(
    ("name", "today"),
    [
        ("split", "would choose new at the threshold"),
        ("selective", "verdict would be"),
        ("refused", "would refuse the job"),
        ("classes", "the same verdict"),
        ("weekly", "the same verdict"),
    ],
)
def test_a_report_opens_whole_and_verifies_with_its_data(name, today):
    audit, stored = verify(Path(f"{name}.pdf"), Path()), stored_results(f"{name}.pdf", None)
    assert (audit.mismatches, audit.exit_code) == ([], 0)
    assert today in " ".join(audit.today)
    opened = json.loads(parse_result(stored, name).to_json())
    assert dict(leaves(json.loads(stored))).items() <= dict(leaves(opened)).items()


@pytest.mark.parametrize("name", ["split", "classes"])
def test_a_report_verifies_after_the_rule_and_the_verdict_are_reworded(name, monkeypatch):
    for kind in KINDS.values():
        monkeypatch.setattr(display_class(kind), "full", lambda self: "act on a hunch")
        monkeypatch.setattr(display_class(kind), "short", lambda self: "hunch")
    for status in VERDICTS:
        monkeypatch.setitem(VERDICTS, status, "Reworded")
    audit = verify(Path(f"{name}.pdf"), Path())
    assert "REWORDED" in audit.decision[0] and "act on a hunch" in audit.decision[2]
    assert (audit.mismatches, audit.exit_code) == ([], 0)
    assert "Page one has the run id, verdict, rule and counts of the results." in audit.confirmed


@pytest.mark.slow
@pytest.mark.parametrize("name", ["split", "selective", "refused", "classes", "weekly"])
def test_old_results_are_drawn_in_todays_wording_and_that_report_verifies(name):
    tree = json.loads(stored_results(f"{name}.pdf", None))
    pdf = draw_pdf(tree)
    assert VERDICTS[tree["verdict"]] in pdf_pages(pdf)[0]
    assert verify(pdf, None).mismatches == []
    assert not list(_absent_facts(ReportPdf(pdf.read_bytes(), name), parse_result(json.dumps(tree).encode(), name)))


def pass_every_gate(tree):
    tree["verdict"] = "pass"
    for gate in tree["gates"]:
        gate["status"] = "pass"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("forge", "words"),
    [
        (lambda tree: tree["evaluations"][-1]["points"][0]["counts"].update(fn=999), "counts.fn is 999"),
        (lambda tree: tree["gates"][0].update(value=0.999), "gates[0].value"),
        (lambda tree: tree.update(verdict="pass"), "does not follow from the gates"),
        (pass_every_gate, "which its value in the data rules out"),
    ],
)
def test_older_methods_excuse_no_forgery(forge, words):
    tree = json.loads(stored_results("split.pdf", None))
    forge(tree)
    assert words in " ".join(verify(draw_pdf(tree), Path()).mismatches)


@pytest.mark.parametrize("name", ["classes", "weekly", "selective"])
def test_the_same_config_has_the_same_basis(name):
    with closing(sqlite3.connect("history.sqlite")) as database:
        recorded = {basis for (basis,) in database.execute("SELECT basis FROM runs")}
    assert cmx_report.run(f"{name}.yaml").basis.model_dump_json() in recorded


def test_runs_without_fingerprints_are_told_apart_by_their_hashes_and_where(monkeypatch):
    of_week_2 = parse_result(stored_results("weekly.pdf", None), "weekly")
    assert cmx_report.run("weekly.yaml").gates[0].previous == of_week_2.gates[0].previous
    monkeypatch.setenv("WEEK", "1.0")
    assert cmx_report.run("weekly.yaml").gates[0].previous.estimate.value == of_week_2.gates[0].value
