"""What release 0.2.0 wrote, for each kind of rule. The files under stored/ are never written again."""

import json
import shutil
from pathlib import Path

import pytest
from support import ROOT, command, leaves

import cmx_report
from cmx_report.record.stored import stored_results
from cmx_report.record.verify import verify
from cmx_report.result import parse_result

each_report = pytest.mark.parametrize("name", ["signed", "band", "groups", "labels", "abstain", "sweep", "pending"])


@pytest.fixture(autouse=True)
def stored_files():
    shutil.copytree(ROOT / "tests/stored/0.2.0", ".", dirs_exist_ok=True)


@each_report
def test_a_report_opens_whole_and_verifies_with_its_data(name):
    audit, stored = verify(Path(f"{name}.pdf"), Path()), stored_results(f"{name}.pdf", None)
    assert (audit.mismatches, audit.exit_code) == ([], 0)
    opened = json.loads(parse_result(stored, name).to_json())
    assert dict(leaves(json.loads(stored))).items() <= dict(leaves(opened)).items()


@each_report
def test_a_run_is_in_the_history_and_its_config_has_the_same_basis(name):
    stored = stored_results(f"{name}.pdf", None)
    recorded = parse_result(stored, name)
    assert stored_results(recorded.provenance.run_id, Path("history.sqlite")) == stored
    assert cmx_report.run(f"{name}.yaml").basis == recorded.basis


def test_the_signature_is_valid():
    done = command("verify", "signed.pdf", "--trust", "ca.pem", "--require-signed")
    assert done.returncode == 0 and "'Test signer' signed for 'Model owner'" in done.stdout


def test_results_can_be_drawn_again():
    assert stored_results("signed.pdf", None) == Path("results.json").read_bytes()
    assert command("render", "results.json", "--out", "out", "--format", "html,csv,md,junit").returncode == 0
    assert "Retraining is under way" in Path("out/report.html").read_text("utf-8")


def test_drift_is_measured_from_the_first_recorded_run():
    recorded = parse_result(stored_results("pending.pdf", None), "pending")
    assert cmx_report.run("pending.yaml").gates[1].value == pytest.approx(recorded.gates[1].value)
    assert recorded.gates[1].value > 0
