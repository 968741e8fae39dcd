"""What release 0.2.0 wrote, for each kind of rule. The files under stored/ are never written again."""

import shutil
from pathlib import Path

import pytest
from support import ROOT, command

import cmx_report
from cmx_report.record.stored import stored_results
from cmx_report.result import parse_result


@pytest.fixture(autouse=True)
def stored_files():
    shutil.copytree(ROOT / "tests/stored/0.2.0", ".", dirs_exist_ok=True)


@pytest.mark.slow
def test_results_can_be_drawn_again():
    assert stored_results("signed.pdf", None) == Path("results.json").read_bytes()
    assert command("render", "results.json", "--out", "out", "--format", "html,csv,md,junit").returncode == 0
    assert "Retraining is under way" in Path("out/report.html").read_text("utf-8")


def test_drift_is_measured_from_the_first_recorded_run():
    recorded = parse_result(stored_results("pending.pdf", None), "pending")
    assert cmx_report.run("pending.yaml").gates[1].value == pytest.approx(recorded.gates[1].value)
    assert recorded.gates[1].value > 0
