"""The digest by which `verify` knows that it can draw a report again word for word."""

import shutil
from pathlib import Path

import pytest
from support import ROOT

from cmx_report.report.writers import layout


@pytest.fixture
def digest_of_copy(monkeypatch):
    """A function that gives the digest of a copy of the package, which a test may edit."""
    for name in ("cmx_report", "templates"):
        shutil.copytree(ROOT / name, name, ignore=shutil.ignore_patterns("__pycache__"))
    installed = layout.built_in_layout()
    monkeypatch.setattr(layout, "__file__", str(Path("cmx_report/report/writers/layout.py").absolute()))
    monkeypatch.setattr(layout, "built_in_templates", lambda: Path("templates").absolute())
    uncached = layout.built_in_layout.__wrapped__
    assert uncached() == installed
    return uncached


@pytest.mark.parametrize(
    ("edited", "changes"),
    [
        ("cmx_report/report/charts/heatmaps.py", True),
        ("cmx_report/report/sections/gates.py", True),
        ("cmx_report/report/writers/pdf.py", True),
        ("cmx_report/report/wording/sections/decision.py", True),
        ("cmx_report/report/wording/sections/new.py", True),
        ("cmx_report/support/text.py", True),
        ("templates/sections/decision.html.j2", True),
        ("templates/fonts/Inter-Regular.woff2", True),
        ("cmx_report/cli.py", False),
    ],
)
def test_the_digest_follows_what_draws_the_pages(digest_of_copy, edited, changes):
    before = digest_of_copy()
    with Path(edited).open("ab") as file:
        file.write(b"# An edit.\n")
    assert (digest_of_copy() != before) == changes
