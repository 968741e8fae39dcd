"""What holds for the reports of each release that stored them with their configs and data."""

import json
import shutil
from pathlib import Path

import pytest
from support import ROOT, command, leaves

import cmx_report
from cmx_report.record.stored import stored_results
from cmx_report.record.verify import verify
from cmx_report.result import parse_result

STORED = ROOT / "tests/stored"


def each_report(*releases):
    found = [(release, path.stem) for release in releases for path in sorted((STORED / release).glob("*.pdf"))]
    assert {release for release, _ in found} == set(releases)
    return pytest.mark.parametrize(("release", "name"), found)


@pytest.fixture(autouse=True)
def stored_files(release):
    shutil.copytree(STORED / release, ".", dirs_exist_ok=True)


@pytest.mark.slow
@each_report("0.2.0", "354d65e", "0.3.0")
def test_a_report_opens_whole_and_verifies_with_its_data(name):
    audit, stored = verify(Path(f"{name}.pdf"), Path()), stored_results(f"{name}.pdf", None)
    assert (audit.mismatches, audit.exit_code) == ([], 0)
    opened = json.loads(parse_result(stored, name).to_json())
    assert dict(leaves(json.loads(stored))).items() <= dict(leaves(opened)).items()


@each_report("0.2.0", "0.3.0")
def test_a_run_is_in_the_history_and_its_config_has_the_same_basis(name):
    stored = stored_results(f"{name}.pdf", None)
    recorded = parse_result(stored, name)
    assert stored_results(recorded.provenance.run_id, Path("history.sqlite")) == stored
    assert cmx_report.run(f"{name}.yaml").basis == recorded.basis


@pytest.mark.slow
@pytest.mark.parametrize("release", ["0.2.0", "0.3.0"])
def test_the_signature_is_valid():
    done = command("verify", "signed.pdf", "--trust", "ca.pem", "--require-signed")
    assert done.returncode == 0 and "'Test signer' signed for 'Model owner'" in done.stdout
