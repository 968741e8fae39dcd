"""Page one of every shipped config, word for word. CMX_UPDATE_SNAPSHOTS=1 rewrites the snapshots."""

import os
from pathlib import Path

import pytest
from manual import enter_checkout
from page_text import section_lines
from support import ROOT

import cmx_report

SNAPSHOTS = Path(__file__).parent / "snapshots"
NAMES = sorted(path.stem for path in (ROOT / "configs").glob("*.yaml"))


@pytest.mark.parametrize("name", NAMES)
def test_page_one_reads_as_its_snapshot(name, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1750000000")
    enter_checkout()
    result = cmx_report.run(f"configs/{name}.yaml")
    page = "".join(f"{line}\n" for line in section_lines(result, "decision"))
    page = page.replace(result.provenance.run_id, "RUN")
    snapshot = SNAPSHOTS / f"{name}.txt"
    if os.environ.get("CMX_UPDATE_SNAPSHOTS") == "1":
        snapshot.write_text(page, "utf-8", newline="\n")
    assert page == snapshot.read_text("utf-8"), "if the change is meant, run again with CMX_UPDATE_SNAPSHOTS=1"


def test_every_snapshot_has_a_config():
    assert NAMES and sorted(path.stem for path in SNAPSHOTS.glob("*.txt")) == NAMES
