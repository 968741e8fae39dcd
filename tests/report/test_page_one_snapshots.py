"""Page one of every example, word for word. CMX_UPDATE_SNAPSHOTS=1 rewrites the snapshots."""

import os
from pathlib import Path

import pytest
from page_text import section_lines
from support import EXAMPLES

import cmx_report

SNAPSHOTS = Path(__file__).parent / "snapshots"


@pytest.mark.parametrize("name", EXAMPLES)
def test_page_one_reads_as_its_snapshot(name, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1750000000")
    result = cmx_report.run(EXAMPLES[name])
    page = "".join(f"{line}\n" for line in section_lines(result, "decision"))
    page = page.replace(result.provenance.run_id, "RUN")
    snapshot = SNAPSHOTS / f"{name}.txt"
    if os.environ.get("CMX_UPDATE_SNAPSHOTS") == "1":
        snapshot.write_text(page, "utf-8", newline="\n")
    assert page == snapshot.read_text("utf-8"), "if the change is meant, run again with CMX_UPDATE_SNAPSHOTS=1"


def test_every_snapshot_has_a_config():
    assert EXAMPLES and sorted(path.stem for path in SNAPSHOTS.glob("*.txt")) == sorted(EXAMPLES)
