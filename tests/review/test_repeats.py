"""A model with repeats: its figures are the mean at one rule, and whatever must hold holds for each."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn import metrics as sk
from support import assert_same, costs, review_sweep, sweep_scores

GRID = [round(0.05 * step, 2) for step in range(1, 20)]


def repeats(*gaps, rows=900, seed=0):
    return sweep_scores(rows, {("a", index): gap for index, gap in enumerate(gaps)}, seed)


def test_every_figure_is_the_mean_of_the_repeats_and_a_case_counts_once():
    y, scores = repeats(1.2, 2.0, 2.6)
    found = review_sweep(y, scores, sweep={"threshold": 0.4}, priorities=costs(4)).evaluation("test", "a")
    (point,) = found.points
    for key, oracle in {
        "recall": sk.recall_score,
        "precision": sk.precision_score,
        "mcc": sk.matthews_corrcoef,
    }.items():
        assert point.metrics[key].value == approx(np.mean([oracle(y, s >= 0.4) for s in scores.values()]))
    for key, oracle in {"auroc": sk.roc_auc_score, "log_loss": sk.log_loss}.items():
        assert found.metrics[key].value == approx(np.mean([oracle(y, s) for s in scores.values()]))
    assert point.counts.tp == approx(np.mean([(s >= 0.4)[y == 1].sum() for s in scores.values()]))
    assert found.cases == 900 == approx(sum(dict(point.counts).values()))


@pytest.mark.parametrize("extra", [{}, {"weight": "w"}, {"cluster": "c"}])
def test_repeats_that_agree_give_the_result_of_one(extra):
    y, scores = repeats(1.8)
    one, columns = scores["a", 0], {"w": 1 + np.arange(900) % 3, "c": np.arange(900) // 6}
    config = {"priorities": costs(3, require="recall >= 0.85"), "gates": ["f1 >= 0.5"], "tune_on": 0.5, **extra}
    thrice = review_sweep(y, {("a", seed): one for seed in range(3)}, columns, **config)
    fields, keys = ("evaluations", "recommendations", "gates"), {"value", "low", "high", "threshold", "tp", "bound"}
    assert_same(thrice, review_sweep(y, {"a": one}, columns, **config), fields, keys, rel=1e-6)


def test_the_interval_widens_with_the_spread_of_the_repeats():
    def reach(*gaps):
        auroc = review_sweep(*repeats(*gaps, rows=20_000)).evaluation("test", "a").metrics["auroc"]
        return auroc.value - auroc.low

    y, scores = repeats(1.0, 1.5, 2.0, rows=20_000)
    values = [sk.roc_auc_score(y, s) for s in scores.values()]
    # The cases hardly matter here, so it is Student's interval for the three values.
    assert reach(1.0, 1.5, 2.0) == approx(stats.t.ppf(0.975, 2) * stats.sem(values), rel=0.05)
    assert reach(1.5, 1.5, 1.5) < reach(1.0, 1.5, 2.0) / 10


@pytest.mark.slow
@pytest.mark.parametrize("objective", ["cost", "f1"])
def test_one_threshold_is_best_for_the_mean(objective):
    y, scores = repeats(1.0, 2.0, 3.0)

    def loss(threshold):
        if objective == "f1":
            return -np.mean([sk.f1_score(y, s >= threshold) for s in scores.values()])
        return np.mean([np.where(y == 1, 3.1 * (s < threshold), s >= threshold) for s in scores.values()])

    priorities = costs(3.1) if objective == "cost" else {"p": {"maximize": "f1"}}
    (listed,) = review_sweep(y, scores, thresholds=GRID, priorities=priorities).recommendations
    assert listed.threshold == min(GRID, key=loss) and abs(listed.value) == approx(abs(loss(listed.threshold)))
    (anywhere,) = review_sweep(y, scores, priorities=priorities).recommendations
    assert loss(anywhere.threshold) == approx(min(map(loss, np.unique([s[y == 1] for s in scores.values()]))))


@pytest.mark.parametrize("evidence", ["bound", "estimate"])
def test_a_requirement_holds_for_the_worst_repeat(evidence):
    y, scores = repeats(2.5, 0.8, 2.5)
    priorities = costs(1, require="recall >= 0.9", evidence=evidence)
    (found,) = review_sweep(y, scores, priorities=priorities).recommendations
    (requirement,), recalls = found.requirements, [sk.recall_score(y, s >= found.threshold) for s in scores.values()]
    assert requirement.value == approx(min(recalls)) and 0.9 <= min(recalls) < 0.95
    if evidence == "bound":
        caught = round(min(recalls) * y.sum())
        assert (
            requirement.bound == approx(stats.beta.ppf(0.05, caught, y.sum() - caught + 1)) and requirement.bound >= 0.9
        )


def test_a_frozen_rule_misses_a_requirement_that_only_the_mean_meets():
    result = review_sweep(
        *repeats(3.5, 0.5, 3.5), sweep={"threshold": 0.3}, priorities=costs(1, require="recall >= 0.75")
    )
    assert result.evaluation("test", "a").points[0].metrics["recall"].value > 0.8
    assert result.recommendations[0].status == "infeasible" and result.verdict == "fail"


@pytest.mark.parametrize(
    "check", ["recall >= 0.75", "fnr <= 0.25", "auroc >= 0.8", "auroc >= baseline", "cost <= baseline"]
)
def test_one_bad_repeat_fails_a_gate_that_the_mean_would_pass(check):
    y, scores = sweep_scores(2000, {("a", 7): 3.5, ("a", 8): 0.5, ("a", 9): 3.5, ("old", 1): 1.2, ("old", 2): 1.2})
    config = {"sweep": {"threshold": 0.3}, "gates": [check], "baseline": "old", "candidate": "a"}
    (gate,) = review_sweep(y, scores, **config).gates
    assert (gate.status, gate.repeat, gate.model) == ("fail", "8", "a")
    del scores["a", 8]
    assert review_sweep(y, scores, **config).verdict == "pass"


def test_a_pass_needs_no_correction_for_the_repeats_and_a_failure_has_one():
    y, scores = repeats(2.0, 1.6, 2.0)
    worst = scores["a", 1] >= 0.3
    caught, positives = worst[y == 1].sum(), y.sum()
    passed, failed = review_sweep(y, scores, sweep={"threshold": 0.3}, gates=["recall >= 0.5", "recall >= 0.999"]).gates
    assert passed.bound == approx(stats.beta.ppf(0.05, caught, positives - caught + 1))
    assert failed.bound == approx(stats.beta.ppf(1 - 0.05 / 3, caught + 1, positives - caught))


def test_a_difference_is_that_of_the_means_whatever_the_numbers_of_repeats():
    gaps = {("old", 0): 1.0, ("old", 1): 1.6, ("a", 0): 2.0, ("a", 1): 2.2, ("a", 2): 2.9}
    result = review_sweep(*sweep_scores(900, gaps), baseline="old", sweep={"threshold": 0.4})
    for key, gap in result.comparisons[0].differences.items():
        own, base = (result.evaluation("test", name).estimate(key, "equal costs").value for name in ("a", "old"))
        assert gap.value == approx(own - base) and gap.low < gap.value < gap.high
        assert (gap.p_value < 0.05) == (gap.low > 0 or gap.high < 0)
