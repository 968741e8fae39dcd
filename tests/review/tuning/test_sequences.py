"""Requirements that are tested along a sequence of thresholds."""

import choices
import numpy as np
import pytest
import targets
from scipy import stats
from statsmodels.stats.proportion import proportion_confint
from support import costs, counts, review, scored
from worlds import World

from cmx_report.stats.search.sequential import fixed_sequences


@pytest.mark.slow
def test_a_bound_keeps_its_requirement_where_an_estimate_does_not():
    bound, naive = (
        choices.recommendations(World(100, models=3), ["recall >= 0.9"], 200, kind) for kind in ("bound", "estimate")
    )
    assert targets.is_rare(bound.broken, 200) and bound.offered > 0.95
    assert naive.broken > 0.5


def test_a_sequence_stops_at_its_first_failure_and_hands_on_its_level_only_if_it_has_none():
    def run(p_values):
        passes, levels = fixed_sequences(lambda at, alpha: np.array(p_values)[at] <= alpha, 5, [1, 3], 0.05)
        return np.flatnonzero(passes).tolist(), levels[3]

    assert run([0, 0, 0, 0.04, 0.04]) == ([1, 2, 3, 4], 0.05)
    assert run([0, 0.04, 0, 0.02, 0.04]) == ([3], 0.025)
    assert run([0, 0, 0.04, 0.04, 0]) == ([1], 0.025)


@pytest.mark.parametrize("first_true", [0, 5, 30])
def test_sequences_pass_any_false_threshold_with_probability_alpha(first_true):
    random, wrong = np.random.default_rng(0), 0
    for _ in range(2000):
        p_values = random.random(60) * (np.arange(60) >= first_true)
        passes, _ = fixed_sequences(lambda at, alpha, p=p_values: p[at] <= alpha, 60, [0, 10, 40], 0.05)
        wrong += passes[first_true:].any()
    assert wrong / 2000 > 0.03 and targets.is_rare(wrong / 2000, 2000)


@pytest.mark.parametrize(
    ("world", "check"),
    [(World(300, auroc=0.95, models=1, weighted=True), "precision >= 0.6"), (World(100, models=1), "npv >= 0.93")],
    ids=str,
)
def test_a_floor_is_rarely_broken(world, check):
    found = choices.recommendations(world, [check], 100)
    assert targets.is_rare(found.broken, 100) and found.offered > 0.5


def test_sequences_give_more_recall_than_bonferroni():
    world, random, recalls = World(100, auroc=0.95, models=1), np.random.default_rng(0), []
    for _ in range(400):
        y = random.random(500) < 0.2
        s = random.normal(size=500) + world.gap * y
        order, sizes = np.argsort(-s), np.geomspace(10, 500, 25).astype(int)
        passed = sizes[proportion_confint(np.cumsum(y[order])[sizes - 1], sizes, 0.1 / 25, "beta")[0] >= 0.8]
        recalls.append(stats.norm.cdf(world.gap - s[order][passed.max() - 1]) if len(passed) else 0)
    found = choices.recommendations(world, ["precision >= 0.8"], 100)
    assert targets.is_rare(found.broken, 100) and found.recall > np.mean(recalls) + 0.1


@pytest.mark.parametrize("listed", [{}, {"thresholds": [0.05, 0.1, 0.2, 0.4, 0.6, 0.7, 0.8]}], ids=["all", "listed"])
@pytest.mark.parametrize(("check", "miss"), [("precision >= 0.8", 50), ("npv >= 0.95", 0.1)])
def test_a_floor_holds_by_clopper_pearson_whichever_way_the_scores_run(check, miss, listed):
    data, priorities = scored(1000, gaps={"s": 2.5}), costs(miss, require=[check])
    rising = review(data, priorities=priorities, **listed)
    falling = review(
        data | {"s": -data["s"]},
        models={"m": {"score": "s", "positive_when": "<"}},
        priorities=priorities,
        **{key: [-value for value in values] for key, values in listed.items()},
    )
    tp, fp, fn, tn = counts(rising, rising.recommendations[0].threshold)
    assert counts(falling, falling.recommendations[0].threshold) == (tp, fp, fn, tn)
    (met,), (right, wrong) = rising.recommendations[0].requirements, (tp, fp) if miss > 1 else (tn, fn)
    assert met.bound == pytest.approx(proportion_confint(right, right + wrong, 2 * (1 - met.confidence), "beta")[0])
    assert met.bound >= met.limit and met.confidence >= 0.95 - 1e-12


@pytest.mark.parametrize(
    ("priorities", "design"),
    [
        (costs(50, require=["precision >= 0.5"], prevalence=0.02), {}),
        (costs(50, require=["fdr <= 0.5"], prevalence=0.02), {}),
        (costs(1, require=["npv >= 0.5"], prevalence=0.98), {}),
        (costs(5, require=["precision >= 0.9"]), {"weight": "w"}),
        (costs(5, require=["precision >= 0.9"]), {"cluster": "c"}),
    ],
)
def test_sequences_start_where_the_design_lets_them_pass(priorities, design):
    data = scored(1500, gaps={"s": 5}, prevalence=0.5) | {"w": np.random.default_rng(0).lognormal(0, 1, 1500)}
    data["c"] = data["s"].argsort().argsort() // 5
    assert review(data, priorities=priorities, **design).recommendations[0].status == "ok"


def test_an_npv_floor_that_is_easily_met_costs_little_when_positives_are_rare():
    data = scored(50_000, gaps={"s": 4}, prevalence=0.005)
    free, floored = (review(data, priorities=costs(2, require=checks)) for checks in ([], ["npv >= 0.99"]))
    assert floored.recommendations[0].value < 1.05 * free.recommendations[0].value
