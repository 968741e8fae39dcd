"""What commit 354d65e wrote, with version 3 of the methods. The files under stored/ are never written again."""

import json
import shutil
from pathlib import Path

import pytest
from forgery import draw_pdf
from support import ROOT

from cmx_report.record.stored import stored_results
from cmx_report.record.verify import verify

REPORTS = sorted(path.stem for path in (ROOT / "tests/stored/354d65e").glob("*.pdf"))


@pytest.fixture(autouse=True)
def stored_files():
    shutil.copytree(ROOT / "tests/stored/354d65e", ".", dirs_exist_ok=True)


@pytest.mark.slow
@pytest.mark.parametrize("name", REPORTS)
def test_a_forged_value_is_still_found(name):
    tree = json.loads(stored_results(f"{name}.pdf", None))
    tree["gates"][0]["value"] += 0.001
    assert "gates[0].value" in " ".join(verify(draw_pdf(tree), Path()).mismatches)
