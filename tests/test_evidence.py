"""Intervals, paired tests, gates and findings."""

import numpy as np
import polars as pl
import pytest
import simulate
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint
from support import FROZEN, cells, codes, costs, point, review, scored
from worlds import World

import cmx_report
from cmx_report.review.assess import Setting

PAIR = {"old": {"score": "a", "threshold": 0.5}, "new": {"score": "b", "threshold": 0.5}}


@pytest.mark.parametrize(("hits", "total"), [(0, 10), (10, 10), (1, 3), (27, 30), (900, 1000)])
def test_proportions_have_clopper_pearson_intervals(hits, total):
    recall = point(review(cells(hits, 1, total - hits, 1), models=FROZEN)).metrics["recall"]
    assert (recall.low, recall.high) == pytest.approx(proportion_confint(hits, total, method="beta"))


def placements(y, s):
    wins = (s[y == 1, None] > s[y == 0]) + 0.5 * (s[y == 1, None] == s[y == 0])
    return wins.mean(axis=1), wins.mean(axis=0)


def delong_error(of_positives, of_negatives):
    return np.sqrt(of_positives.var(ddof=1) / len(of_positives) + of_negatives.var(ddof=1) / len(of_negatives))


def test_auroc_and_its_paired_difference_follow_delong():
    data = scored(800, gaps={"a": 0.8, "b": 1.1})
    data["a"] = data["a"].round(1)
    result, (old, new) = review(data, models=PAIR), (placements(data["y"], data[name]) for name in "ab")
    auroc, gap = result.measured("old").metrics["auroc"], result.comparisons[0].differences["auroc"]
    assert auroc.high - auroc.value == pytest.approx(stats.norm.ppf(0.975) * delong_error(*old))
    error = delong_error(new[0] - old[0], new[1] - old[1])
    assert gap.p_value == pytest.approx(2 * stats.norm.sf(abs(gap.value) / error), rel=1e-5)


def test_rates_are_compared_by_mcnemar_and_corrected_by_holm():
    data = scored(400, gaps={"a": 1, "b": 1.5, "c": 2})
    result = review(data, models=PAIR | {"third": {"score": "c", "threshold": 0.5}})
    tests = [each.differences["recall"] for each in result.comparisons]
    old, new = (data[name][data["y"] == 1] >= 0.5 for name in "ab")
    assert tests[0].p_value == pytest.approx(mcnemar([[0, (old & ~new).sum()], [(new & ~old).sum(), 0]]).pvalue)
    assert [each.p_adjusted for each in tests] == pytest.approx(
        multipletests([each.p_value for each in tests], method="holm")[1]
    )
    old, new = ((data[name] >= 0.5) == data["y"] for name in "ab")
    assert (result.comparisons[0].fixed, result.comparisons[0].broken) == ((new & ~old).sum(), (old & ~new).sum())


def test_no_interval_shrinks_to_nothing_on_a_perfect_sample():
    result = review(cells(20, 0, 0, 20), models=FROZEN, priorities=costs(50))
    for key in ("recall", "mcc", "cost", "auroc", "average_precision"):
        estimate = result.measured("m").estimate(key, "p")
        assert estimate.high - estimate.low > 0.05


@pytest.mark.parametrize(
    ("hits", "status", "code"), [(98, "pass", 0), (92, "inconclusive", 3), (88, "inconclusive", 3), (70, "fail", 1)]
)
def test_a_gate_has_three_outcomes(hits, status, code):
    result = review(cells(hits, 5, 100 - hits, 95), models=FROZEN, gates=["recall >= 0.9"])
    (gate,), (low, high) = result.gates, proportion_confint(hits, 100, 0.1, "beta")
    assert (gate.status, result.verdict, result.exit_code) == (status, status, code)
    assert gate.bound == pytest.approx(high if status == "fail" else low)
    assert (gate.cases_needed or 0) > 200 if status == "inconclusive" else gate.cases_needed is None


def test_estimate_evidence_lets_the_value_decide():
    gates = [{"check": check, "evidence": "estimate"} for check in ("recall >= 0.9", "recall > 0.9")]
    assert [gate.status for gate in review(cells(9, 1, 1, 9), models=FROZEN, gates=gates).gates] == ["pass", "fail"]


def test_nothing_goes_green_on_nothing():
    undefined = review(cells(0, 0, 50, 50), models=FROZEN, gates=[{"check": "precision >= 0", "evidence": "estimate"}])
    tuned_here = review(scored(2000), gates=["accuracy >= 0.5"])
    all_small = review(
        cells(50, 0, 0, 50) | {"r": list("ab" * 50)},
        models=FROZEN,
        gates=[{"check": "recall >= 0.5", "in_each": "r", "min_cases": 99}],
    )
    assert [each.exit_code for each in (undefined, tuned_here, all_small)] == [3, 3, 3]


def test_one_slice_holds_back_the_overall_winner():
    data = scored(6000, gaps={"a": 2.3, "b": 4}) | {
        "region": np.resize(["west", "east", "north", "south", "east", None], 6000).tolist()
    }
    is_hit = (np.array(data["region"]) == "west") & (np.arange(6000) % 10 < 4)
    data["b"] = np.where(is_hit, 0.01, data["b"])
    gates = ["cost <= baseline", {"check": "recall >= baseline - 0.1", "in_each": "region"}]
    result = review(data, models=PAIR, baseline="old", gates=gates)
    assert [(gate.slice, gate.status) for gate in result.gates if gate.status != "pass"] == [
        ({"region": "west"}, "fail")
    ]
    assert [each.slice for each in result.findings if each.code == "weak-slice"] == [{"region": "west"}]
    assert result.evaluation("test", "new", {"region": "(empty)"}).cases == 1000


@pytest.mark.parametrize(
    ("code", "columns", "config"),
    [
        ("inverted-scores", cells(2, 40, 40, 2), {}),
        ("accuracy-paradox", cells(0, 0, 5, 95), {}),
        ("no-better-than-trivial", cells(5, 20, 45, 30), {"priorities": costs(10)}),
        ("few-positives", cells(5, 5, 1, 90), {}),
        ("few-negatives", cells(90, 1, 5, 5), {}),
        ("suspiciously-perfect", cells(50, 0, 0, 50), {}),
        ("miscalibrated", cells(100, 300, 20, 500), {}),
        ("rows-dropped", {"y": [1, 0, 1], "s": [0.9, 0.1, None]}, {"missing": "drop"}),
        ("thresholds-outside-scores", {"y": [1, 0], "s": [90, 10]}, {}),
        ("few-clusters", cells(40, 10, 10, 40) | {"c": list("abcd" * 25)}, {"cluster": "c"}),
    ],
)
def test_findings(code, columns, config):
    assert code in codes(review(columns, models=FROZEN, **config))


@pytest.mark.parametrize(("hits", "is_raised"), [(89, False), (70, True)])
def test_fresh_rows_can_contradict_a_requirement(hits, is_raised):
    data = {"tuning": pl.DataFrame(cells(99, 5, 1, 95)), "test": pl.DataFrame(cells(hits, 5, 100 - hits, 95))}
    priorities = {"p": {"costs": {"false_negative": 2, "false_positive": 1}, "require": ["recall >= 0.9"]}}
    result = cmx_report.run({"label": "y", "models": FROZEN, "tune_on": "tuning", "priorities": priorities}, data=data)
    assert "On tuning, recall must be at least 90%" in result.priorities[0].statement
    assert ("requirement-broken" in codes(result), result.exit_code) == (is_raised, 0)


def test_a_sound_model_raises_no_finding():
    assert not codes(review(cells(450, 50, 50, 450), models=FROZEN, priorities=costs(2)))


@pytest.mark.parametrize(
    "world", [World(30, auroc=0.99), World(100, prevalence=0.1, weighted=True, cluster_size=3)], ids=str
)
def test_intervals_cover_and_gates_rarely_pass_wrongly(world):
    row = simulate.intervals_and_gates(world, trials=120, population_rows=400_000)
    assert row.holds, row.cells


def test_the_upper_bound_on_a_cost_of_skewed_amounts_is_rarely_too_low():
    world, random = World(1000, prevalence=0.5, auroc=0.95), np.random.default_rng(0)
    config = world.config(priorities=costs({"column": "amount"}))
    rule, rates = Setting("m1", 0.5), world.rates(0.5)
    truth = ((1 - rates["recall"]) * stats.lognorm.mean(1, scale=np.exp(2.5)) + rates["fpr"]) / 2
    too_low = 0
    for _ in range(2000):
        study = world.study(config, random)
        cost = study.tuning.decisions(study.tuning.table(rule), study.governing.pricing, 2000).figure("cost")
        too_low += cost.bounds(0.05)[1] < truth
    assert too_low / 2000 <= 0.05


def test_the_upper_bound_on_a_calibration_slope_is_rarely_too_low():
    world, random = World(30, auroc=0.99), np.random.default_rng(5)
    config, key = world.config(), "calibration_slope"
    slopes = [world.study(config, random).tuning.scores.figures("m1", [key])[key] for _ in range(2000)]
    assert np.mean([slope.bounds(0.05)[1] < 1 for slope in slopes]) <= 0.05


def test_a_bound_keeps_its_requirement_where_an_estimate_does_not():
    row = simulate.recommendations((World(100, models=3), ["recall >= 0.9"]), trials=200)
    assert row.holds, row.cells
    assert float(row.cells[-1].rstrip("%")) > 50


def test_weak_slice_is_quiet_without_one_and_finds_one():
    row = simulate.weak_slices(World(400, auroc=0.95, slices=4), trials=100)
    assert row.holds, row.cells
    assert float(row.cells[-1].rstrip("%")) > 90
