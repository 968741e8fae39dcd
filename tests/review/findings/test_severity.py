"""How grave a finding is, and when a gate is called tight."""

import polars as pl
import pytest
from support import FROZEN, PLAIN, cells, codes, review, scored

import cmx_report


def tight_gates(check, hits):
    """The gate's status and the findings, where tuning meets `recall >= 0.9` and the test catches `hits` of 100."""
    config = {"tune_on": "tuning", "priorities": {"p": {"maximize": "specificity", "require": ["recall >= 0.9"]}}}
    data = {"tuning": pl.DataFrame(cells(990, 50, 10, 950)), "test": pl.DataFrame(cells(hits, 9, 100 - hits, 91))}
    result = cmx_report.run(PLAIN | config | {"thresholds": [0.05, 0.5], "gates": [check]}, data=data)
    return result.gates[0].status, [finding for finding in result.findings if finding.code == "tight-gate"]


def test_an_open_gate_at_the_level_of_a_requirement_is_noted_as_tight():
    status, (finding,) = tight_gates("recall >= 0.9", 92)
    assert (status, finding.severity) == ("inconclusive", "note")
    assert finding.message.startswith("The gate recall >= 0.9 asks for exactly what")


@pytest.mark.parametrize(
    ("check", "hits", "status"),
    [
        pytest.param("recall >= 0.9", 99, "pass", id="passed"),
        pytest.param("recall >= 0.9", 70, "fail", id="failed"),
        pytest.param("recall >= 0.88", 92, "inconclusive", id="another level"),
        pytest.param("specificity >= 0.9", 92, "inconclusive", id="another metric"),
    ],
)
def test_a_gate_that_is_settled_or_unlike_the_requirement_is_not_tight(check, hits, status):
    assert tight_gates(check, hits) == (status, [])


def test_an_open_gate_is_not_tight_where_nothing_is_required():
    result = review(cells(92, 9, 8, 91), models=FROZEN, gates=["recall >= 0.9"])
    assert result.gates[0].status == "inconclusive"
    assert "tight-gate" not in codes(result)


@pytest.mark.parametrize(("candidate", "other"), [("first", "second"), ("second", "first")])
@pytest.mark.parametrize(
    ("code", "rows", "severity", "milder"),
    [
        ("inverted-scores", cells(10, 90, 90, 10), "serious", "warning"),
        ("suspiciously-perfect", cells(100, 0, 0, 100), "warning", "note"),
        ("miscalibrated", scored(1000, gaps={"s": 3}), "note", "note"),
    ],
)
def test_a_finding_about_another_model_than_the_candidate_is_a_step_milder(
    code, rows, severity, milder, candidate, other
):
    result = review(rows, models={"first": FROZEN["m"], "second": FROZEN["m"]}, candidate=candidate)
    found = {finding.model: finding.severity for finding in result.findings if finding.code == code}
    assert found == {candidate: severity, other: milder}
