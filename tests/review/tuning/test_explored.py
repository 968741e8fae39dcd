"""Rules under `explored`, and the counts that the explorer works from."""

import numpy as np
import pytest
from support import FROZEN, cells, costs, counts, refusal, review, review_sweep, scored, sweep_scores

DATA = scored(3000, gaps={"s": 3, "t": 1}) | {"g": np.resize(["a", "b"], 3000)}
GATES = ["recall >= 0.5", "auroc >= 0.6", {"check": "fpr <= 0.5", "evidence": "estimate", "in_each": "g"}]


@pytest.mark.parametrize("tune_on", [None, 0.5])
def test_no_gate_passes_where_the_same_threshold_frozen_would(tune_on):
    frozen = review(DATA, models=FROZEN, gates=GATES, tune_on=tune_on)
    explored = review(DATA, explored={"m": {"threshold": 0.5}}, gates=GATES, tune_on=tune_on)
    assert (frozen.verdict, explored.verdict) == ("pass", "inconclusive") and counts(frozen) == counts(explored)
    assert {(gate.status, *gate.doubts) for gate in explored.gates} == {("inconclusive", "tune-test-overlap")}
    (record,) = explored.recommendations
    assert (record.origin, record.explored) == ("exploratory", True)
    assert record.reason.startswith("Its rule was picked by looking at the data.")


def test_an_unproven_requirement_asks_for_fresh_cases_and_not_for_more():
    result = review(
        cells(19, 5, 1, 75), explored={"m": {"threshold": 0.5}}, priorities=costs(3, require="recall >= 0.9")
    )
    assert (result.verdict_cause, result.more_cases) == ("requirements_unproven", None)
    assert result.headline.startswith("The rule was picked by looking") and "its rule cannot be shown" in result.grounds


def test_a_gate_can_still_fail_and_an_exception_lets_nothing_through():
    exception = {"check": "recall >= 0.1", "approved_by": "A", "reason": "For now.", "expires": "2999-01-01"}
    result = review(
        DATA, explored={"m": {"threshold": 0.9}}, gates=[{"check": "recall >= 0.99", "exception": exception}]
    )
    assert (result.verdict, result.exceptions[0].status) == ("fail", "not_met")


def test_a_difference_from_an_explored_rule_is_no_test():
    models = FROZEN | {"new": {"score": "t"}}
    result = review(DATA, models=models, explored={"new": {"threshold": 0.5}}, tune_on=0.5)
    assert not any(comparison.differences["recall"].valid_for_inference for comparison in result.comparisons)


def test_it_replaces_the_rule_of_one_model_of_a_sweep():
    labels, scores = sweep_scores(600, {"a": 1, "b": 2})
    result = review_sweep(labels, scores, sweep={"threshold": 0.5}, explored={"b": {"threshold": 0.37}})
    assert [(one.threshold, one.origin) for one in result.recommendations] == [(0.5, "fixed"), (0.37, "exploratory")]


@pytest.mark.parametrize(
    ("explored", "message"),
    [
        ({"n": {"threshold": 0.5}}, "explored: 'n' is not a model."),
        ({"m": {"review_from": 0.5}}, "explored.m.threshold: this key is required."),
        ({"m": {"threshold": {"a": 0.5}}}, "explored.m.threshold: this takes one number."),
        ({"m": {"threshold": 0.2, "review_from": 0.5}}, "explored.m.review_from: under `positive_when: >=`"),
        ({"m": {"threshold": 0.5, "review_from": 0.2}}, "explored.m: this sends cases to review"),
        ({"m": {"threshold": 0.5, "threshold_by": {"column": "g", "thresholds": {"a": 1}}}}, "explored.m.threshold_by"),
    ],
)
def test_a_rule_that_the_model_could_not_freeze_is_refused(explored, message):
    assert message in refusal(review, DATA, explored=explored)


def test_the_counts_of_each_group_are_exact_at_every_stop():
    groups = np.resize(["a"] * 30 + ["b"] * 30 + ["rare"], 3000)
    result = review(DATA | {"g": groups}, models={"m": {"score": "s", "threshold_by": "g"}}, priorities=costs(3))
    parts = result.measured("m").rule_parts
    assert [part.name for part in parts] == ["a", "b", None]
    for part in parts:
        for label, steps in ((1, part.positive), (0, part.negative)):
            scores = DATA["s"][(groups == (part.name or "rare")) & (DATA["y"] == label)]
            assert np.cumsum(steps).tolist() == [*((scores >= stop).sum() for stop in part.stops), len(scores)]


def test_a_pooled_group_with_its_own_threshold_has_no_counts_stored():
    groups = np.resize(["a"] * 50 + ["b", "c"], 3000)
    rule = {"score": "s", "threshold": 0.5, "threshold_by": {"column": "g", "thresholds": {"a": 0.4, "b": 0.3}}}
    result = review(DATA | {"g": groups}, models={"m": rule}, slices=[{"column": "g", "pool_below": 80}])
    assert result.measured("m").rule_parts is None


def test_other_scores_have_round_thresholds():
    assert {*range(330, 830, 5)} <= {*review(DATA | {"s": 300 + 560 * DATA["s"]}).measured("m").curve.threshold}
