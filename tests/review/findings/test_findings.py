"""When each finding is raised, and what it says."""

import choices
import numpy as np
import polars as pl
import pytest
import targets
from scipy import special
from sklearn.metrics import log_loss
from support import FROZEN, cells, codes, costs, messages, review, scored
from worlds import World

import cmx_report
from cmx_report.support import limits

NAMES = ("negative", "positive")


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
    assert "its recall is at least 90%" in result.priorities[0].statement
    assert ("requirement-broken" in codes(result), result.exit_code) == (is_raised, int(is_raised))


def test_a_sound_model_raises_no_finding():
    assert not codes(review(cells(450, 50, 50, 450), models=FROZEN, priorities=costs(2)))


@pytest.mark.slow
def test_weak_slice_is_quiet_without_one_and_finds_one():
    false_alarms, power = choices.weak_slices(World(400, auroc=0.95, slices=4), trials=100)
    assert targets.is_rare(false_alarms, 100) and power > 0.9


@pytest.mark.parametrize("of_class", [0, 1])
def test_a_heavy_tail_in_either_class_is_found_unless_max_is_stated(of_class):
    data = cells(400, 100, 100, 400) | {"amount": np.ones(1000)}
    data["amount"][np.flatnonzero(np.array(data["y"]) == of_class)[:5]] = 100
    bare, stated = (
        review(data, models=FROZEN, priorities=costs({"column": "amount"} | more)) for more in ({}, {"max": 100})
    )
    (message,) = messages(bare, "heavy-tailed-cost")
    assert f"500 values for the class “{NAMES[of_class]}” say no more than {995**2 / 50_495:.0f} equal" in message
    assert "heavy-tailed-cost" not in codes(stated)


@pytest.mark.parametrize("seed", range(3))
def test_log_normal_amounts_are_not_heavy_tailed(seed):
    data = cells(400, 100, 100, 400) | {"amount": np.random.default_rng(seed).lognormal(3, 1, 1000)}
    assert "heavy-tailed-cost" not in codes(review(data, models=FROZEN, priorities=costs({"column": "amount"})))


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize(("label", "count"), [(1, 1), (0, 1), (1, 3)])
def test_a_certain_and_wrong_case_is_named_with_the_loss_of_the_rest(label, count, kind):
    rest = scored(200)
    # Certain and right, and all but certain and wrong, are no such cases.
    y, s = np.r_[rest["y"], 1, 0, 1], np.r_[rest["s"], 1, 0, 1e-6]
    data = {"y": np.r_[y, label], "s": np.r_[s, 1 - label].astype(kind), "n": [1] * len(y) + [count]}
    (message,) = messages(review(data, models=FROZEN, count="n"), "certain-and-wrong")
    assert f"about {count} {NAMES[label]} case{'s' * (count > 1)}," in message
    assert f"its log loss from {log_loss(y, s):.3f} to" in message
    assert "certain-and-wrong" not in codes(review({"y": y, "s": s.astype(kind)}, models=FROZEN))


def test_certain_and_wrong_cases_of_several_classes():
    random = np.random.default_rng(0)
    y = np.arange(90) % 3
    scores = special.softmax(random.normal(size=(90, 3)) + 2 * np.eye(3)[y], axis=1)
    scores[[0, 3, 2]] = [0, 1, 0]
    data, models = {"y": y} | {str(k): scores[:, k] for k in range(3)}, {"m": {"scores": {k: k for k in "012"}}}
    (message,) = messages(review(data, models=models), "certain-and-wrong")
    assert "2 cases of “class 0” and 1 case of “class 2”" in message
    assert f"from {log_loss(np.delete(y, [0, 3, 2]), np.delete(scores, [0, 3, 2], axis=0)):.3f} to" in message


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize(("label", "wrong"), [(0, 0), (0, 3), (1, 2)])
def test_a_grid_finds_the_same_certain_and_wrong_cases(label, wrong, kind, monkeypatch):
    rest = scored(5000)
    # The lowest and the highest bin would hold these together with the cases that are wrong but not certain.
    y, s = np.r_[rest["y"], 0, 1, 1, 0, [label] * wrong], np.r_[rest["s"], 0, 1, 1e-6, 1 - 1e-6, [1 - label] * wrong]
    # In the middle of the rows, they are left out of the sample that the edges come from.
    data = {"y": np.roll(y, 2000), "s": np.roll(s, 2000).astype(kind)}
    exact = review(data, models=FROZEN)
    monkeypatch.setattr(limits, "SORTED_SCORE_MEMORY", 0)
    monkeypatch.setattr(limits, "GRID_BINS", 256)
    gridded = review(data, models=FROZEN)
    assert "score-grid" in codes(gridded)
    found, expected = (
        [message.partition(":")[0] for message in messages(result, "certain-and-wrong")] for result in (gridded, exact)
    )
    assert found == expected and len(found) == bool(wrong)
    assert gridded.measured("m").metrics["log_loss"].value == pytest.approx(log_loss(y, s), abs=0.005)


@pytest.mark.parametrize(("small", "large", "is_raised"), [(250, 1, True), (1, 50, False), (250, 0, False)])
def test_counts_give_the_same_heavy_tail_as_rows(small, large, is_raised):
    counted = pl.DataFrame(cells(30, 10, 10, 30)).with_columns(
        amount=np.r_[1000, np.ones(79)], n=np.r_[large, np.full(79, small)]
    )
    rows = counted[np.repeat(np.arange(80), counted["n"])]
    config = {"models": FROZEN, "priorities": costs({"column": "amount"})}
    found = messages(review(counted, count="n", **config), "heavy-tailed-cost")
    assert found == messages(review(rows, **config), "heavy-tailed-cost")
    assert len(found) == is_raised


@pytest.mark.parametrize("side", [">=", "<="])
@pytest.mark.parametrize(
    ("strays", "farthest"), [([45], "45"), ([-1, -999], "−999"), ([1.0, 0.0], None), ([1.2, 3], None), ([9] * 9, None)]
)
def test_a_few_scores_far_outside_0_to_1_are_named(strays, farthest, side):
    data = scored(400)
    data["s"][: len(strays)] = strays
    found = messages(review(data, models={"m": FROZEN["m"] | {"positive_when": side}}), "stray-scores")
    assert [message.split("as far out as ")[1].split(". ")[0] for message in found] == [farthest] * bool(farthest)


@pytest.mark.parametrize(
    ("gates", "reversed_checks"),
    [
        (["recall <= 0.99", "fpr >= 0.01"], ["recall <= 0.99", "fpr >= 0.01"]),
        (["recall >= 0.5", "fpr <= 0.5", "alert_rate <= 0.9"], []),
        (["auroc >= 0.6", "auroc <= 0.99"], []),
    ],
)
def test_a_gate_that_favours_a_worse_model_is_named(gates, reversed_checks):
    found = messages(review(scored(400), models=FROZEN, gates=gates), "reversed-gate")
    assert [message.removeprefix("The gate ").split(" is easier")[0] for message in found] == reversed_checks


@pytest.mark.parametrize("output", ["score", "prediction"])
def test_a_model_that_reads_the_label_column_is_serious(output):
    (finding,) = [one for one in review(scored(400), models={"m": {output: "y"}}).findings if "perfect" in one.code]
    assert finding.severity == "serious" and "it reads “y”, which is the column of true classes" in finding.message


@pytest.mark.parametrize(("gate", "severity"), [("accuracy >= baseline", "serious"), ("accuracy >= 0.5", "warning")])
def test_a_misread_baseline_is_serious_if_a_gate_compares_with_it(gate, severity):
    result = review(
        scored(400), models={"old": {"score": "s", "threshold": 10}, **FROZEN}, baseline="old", gates=[gate]
    )
    assert [one.severity for one in result.findings if one.code == "thresholds-outside-scores"] == [severity]


def test_a_weak_slice_prices_its_own_kind_of_error():
    weak, rest = cells(60, 150, 40, 350), cells(70, 50, 30, 450)
    data = {key: weak[key] + rest[key] for key in weak} | {"r": ["a"] * 600 + ["b"] * 600}
    priorities = {"p": {"costs": {"false_negative": 5, "false_positive": 2, "unit": "EUR"}}}
    result = review(data, models=FROZEN, slices=["r"], priorities=priorities)
    (message,) = [one for one in messages(result, "weak-slice") if "wrongly flags" in one]
    assert "wrongly flags 150 of 500" in message and "The extra false alarms cost about 200 EUR." in message


def test_a_weak_slice_gives_no_weighted_total_as_a_count():
    weak, rest = cells(70, 150, 30, 350), cells(70, 50, 30, 450)
    data = {key: weak[key] + rest[key] for key in weak} | {"r": ["a"] * 600 + ["b"] * 600, "w": [2.5] * 1200}
    (message,) = messages(review(data, models=FROZEN, slices=["r"], weight="w"), "weak-slice")
    assert "wrongly flags a weighted 30.0% of" in message
