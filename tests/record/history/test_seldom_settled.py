"""A gate that the review's usual size settles only by luck."""

import numpy as np
import pytest
from scipy import stats
from support import FROZEN, cells, review


def weekly(hits, gates, positives=300):
    for week, caught in enumerate(hits, 1):
        rows = cells(caught, 40 + week, positives - caught, 700) | {"g": np.arange(positives + 740 + week) % 2}
        result = review(rows, models=FROZEN, history="h.sqlite", period=week, gates=gates)
    return [finding for finding in result.findings if finding.code == "seldom-settled"]


def test_the_margin_that_is_offered_would_settle_four_steady_weeks_in_five():
    (finding,) = weekly([257, 253], ["recall >= previous - 0.05"])
    assert "Its margin is 5.0 points" in finding.message
    margin = float(finding.message.rpartition(", and ")[2].split()[0]) / 100
    assert 0.78 < stats.norm.cdf(margin / np.sqrt(2 * 0.85 * 0.15 / 300) - 1.645) < 0.9


def test_it_is_a_warning_only_the_first_time():
    found = [weekly(hits, ["recall >= previous - 0.05"])[0] for hits in ([257, 253], [257, 253, 262, 256])]
    assert [finding.severity for finding in found] == ["warning", "note"]


def test_each_gate_gets_its_own_warning():
    found = weekly([254, 256, 255, 255], ["recall >= 0.83", "recall >= previous - 0.02"])
    assert {finding.check: finding.severity for finding in found} == {
        "recall >= 0.83": "warning",
        "recall >= previous - 0.02": "note",
    }


def test_it_is_said_once_for_all_the_slices_of_a_gate():
    assert len(weekly([256, 254], [{"check": "recall >= previous - 0.05", "in_each": "g"}])) == 1


def test_a_fixed_limit_needs_four_periods_to_show_what_is_usual():
    assert not weekly([254, 256, 255], ["recall >= 0.83"])
    (finding,) = weekly([254, 256, 255, 255], ["recall >= 0.83"])
    assert "leaves 2.0 points" in finding.message


@pytest.mark.parametrize(
    ("hits", "check"), [([270, 245], "recall >= previous - 0.1"), ([270, 272, 268, 245], "recall >= 0.8")]
)
def test_one_bad_week_under_a_workable_gate_is_not_blamed_on_the_gate(hits, check):
    assert not weekly(hits, [check])
