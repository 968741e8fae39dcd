"""A reader meets one word for one thing, and no word that is not explained."""

import re
from pathlib import Path

import pytest
from page_text import section_lines
from support import FROZEN, cells, review

ROWS = cells(90, 10, 10, 190)


def test_a_gate_is_called_a_gate_in_every_format():
    result = review(ROWS, models=FROZEN, gates=["recall >= 0.7", "precision >= 0.99", "fpr <= 0.05"])
    assert "It failed 1 of its 3 gates." in result.verdict_reason
    result.write("out", "html,junit,figures")
    assert Path("out/figures/gates.svg").exists()
    for name in ("report.html", "results.json", "junit.xml"):
        assert not re.findall("(?i)condition|requirements? (is|was)", Path("out", name).read_text("utf-8"))
    assert any("A limit on one figure" in line for line in section_lines(result, "glossary"))


@pytest.mark.parametrize(
    ("gate", "said"),
    [
        (
            {"check": "fpr <= 0.5", "in_each": "r", "min_cases": 30},
            "It met both gates on this data. 1 gate was skipped in 2 slices.",
        ),
        (
            {"check": "recall >= previous", "needs_previous": False},
            "It met the gate that could be judged on this data. 1 gate was skipped.",
        ),
    ],
)
def test_a_gate_that_was_skipped_counts_once(gate, said):
    rows = ROWS | {"r": ["a"] * 296 + ["b", "b", "c", "c"]}
    result = review(rows, models=FROZEN, gates=["recall >= 0.7", gate], history="h.sqlite")
    assert result.grounds == said
