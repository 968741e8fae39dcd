"""How grave a weak slice is, and what is said of its cost."""

import numpy as np
import pytest
from support import review, review_sweep

EUR = {"p": {"costs": {"false_negative": 5, "false_positive": 2, "unit": "EUR"}}}
# The misses and false alarms of every model outside the slice.
ELSEWHERE = (20, 200)


def decisions(*errors):
    """Each slice has 400 positives and 1,000 negatives."""
    return [
        said
        for misses, alarms in errors
        for said in [0] * misses + [1] * (400 - misses) + [1] * alarms + [0] * (1000 - alarms)
    ]


def missing_more(new, old=None, priorities=EUR):
    """The finding on recall in the slice "a", where each model has these misses and false alarms."""
    models = {"new": new} | ({"old": old} if old else {})
    rows = {name: decisions(errors, ELSEWHERE) for name, errors in models.items()}
    rows |= {"y": decisions((0, 0), (0, 0)), "r": ["a"] * 1400 + ["b"] * 1400}
    config = {"candidate": "new", "baseline": "old"} if old else {}
    result = review(
        rows, models={name: {"prediction": name} for name in models}, slices=["r"], priorities=priorities, **config
    )
    (finding,) = [one for one in result.findings if one.code == "weak-slice" and "catches" in one.message]
    return finding


@pytest.mark.parametrize(
    ("new", "old", "severity", "excess", "ending"),
    [
        pytest.param((100, 200), None, "serious", 400, "elsewhere. The extra misses cost about 400 EUR.", id="alone"),
        pytest.param((100, 100), None, "serious", 400, "The extra misses cost about 400 EUR.", id="partly offset"),
        pytest.param((60, 50), None, "warning", 0, "Fewer false alarms there make up for the cost.", id="offset"),
        pytest.param((100, 200), (100, 200), "serious", 400, "cost about 400 EUR.", id="as bad as the baseline"),
        pytest.param((100, 200), (150, 200), "warning", 0, "Yet it costs less there than “old”.", id="improved"),
        pytest.param((100, 200), (98, 300), "warning", 0, "Yet it costs less there than “old”.", id="cheaper"),
        pytest.param((100, 200), (110, 170), "warning", 0, "Yet that improves on “old”.", id="better"),
        pytest.param((100, 200), (102, 50), "serious", 400, "cost about 400 EUR.", id="better but clearly dearer"),
        pytest.param((60, 50), (55, 0), "serious", 200, "cost about 200 EUR.", id="offset but clearly dearer"),
        pytest.param((100, 200), (20, 200), "serious", 400, "“old”. The extra misses cost about 400 EUR.", id="worse"),
        pytest.param((100, 200), (20, 410), "serious", 400, "cost about 400 EUR.", id="worse, cheaper by chance"),
        pytest.param((100, 200), (20, 700), "warning", 0, "“old”. Yet it costs less there than “old”.", id="a trade"),
    ],
)
def test_a_weak_slice_is_serious_only_if_nothing_makes_up_for_it(new, old, severity, excess, ending):
    finding = missing_more(new, old)
    assert (finding.severity, finding.excess_cost) == (severity, pytest.approx(excess))
    assert finding.message.endswith(ending)


def test_a_regression_gives_both_figures_that_it_falls_short_of():
    assert missing_more((100, 200), (40, 200)).message.startswith(
        "Where r is “a”, “new” catches 300 of 400 positive cases (75.0%), against 95.0% elsewhere and 90.0% for “old”."
    )


@pytest.mark.parametrize(("old", "severity"), [((150, 200), "warning"), ((100, 900), "serious")])
def test_without_costs_only_the_metric_can_count_for_the_candidate(old, severity):
    finding = missing_more((100, 200), old, {"p": {"maximize": "f1"}})
    assert (finding.severity, finding.excess_cost) == (severity, None)


def test_beating_the_runner_up_of_a_sweep_makes_up_for_nothing():
    scores = {name: np.array(decisions((misses, 200), ELSEWHERE)) for name, misses in [("first", 100), ("second", 150)]}
    columns = {"r": ["a"] * 1400 + ["b"] * 1400}
    result = review_sweep(
        decisions((0, 0), (0, 0)), scores, columns, sweep={"threshold": 0.5}, slices=["r"], priorities=EUR
    )
    assert result.baseline == "second"
    assert [one.severity for one in result.findings if one.code == "weak-slice"] == ["serious"]
