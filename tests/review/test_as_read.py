"""A gate has to hold with the rows that `missing: drop` left out."""

import numpy as np
import polars as pl
import pytest
from scipy import special
from support import FROZEN, cells, costs, review, scored

DROP = {"missing": "drop", "models": FROZEN}


def blanked(rows, where, *columns):
    frame = pl.DataFrame(rows)
    return frame.with_columns(pl.when(~pl.Series(np.asarray(where))).then(pl.col(name)) for name in columns)


def errors_of(rows):
    return (np.asarray(rows["s"]) >= 0.5) != (np.asarray(rows["y"]) == 1)


def test_gaps_in_another_models_scores_leave_the_candidates_own_to_be_used():
    rows = cells(790, 100, 210, 1900)
    rows["other"] = rows["s"]
    job = DROP | {"models": {"other": {"score": "other", "threshold": 0.5}, **FROZEN}, "candidate": "m"}
    gaps = blanked(rows, np.arange(3000) >= 900, "other").with_columns(
        other=pl.when(pl.int_range(3000) >= 1100).then("s").otherwise("other")
    )
    strict, mild = review(gaps, gates=["recall >= 0.9", "recall >= 0.75"], **job).gates
    assert (strict.value, strict.doubts, mild.status) == (790 / 800, ["rows-dropped"], "pass")
    assert strict.reason.endswith("each missing value counted against it, the figure is 79.0%.")


@pytest.mark.parametrize(
    ("check", "as_read"),
    [
        ("recall >= 0.95", "90.0%"),
        ("fpr <= 0.03", "5.0%"),
        ("precision >= 0.95", "90.0%"),
        ("alert_rate <= 0.35", "36.7%"),
        ("alert_rate >= 0.3", "30.0%"),
        ("cost <= 0.1", "0.200"),
        ("auroc >= 0.95", "0.855"),
    ],
)
def test_a_missing_output_counts_against_the_gate(check, as_read):
    rows = cells(900, 100, 100, 1900)
    gate = review(blanked(rows, errors_of(rows), "s"), priorities=costs(5), gates=[check], **DROP).gates[0]
    assert gate.doubts == ["rows-dropped"] and gate.reason.endswith(f"the figure is {as_read}.")


@pytest.mark.parametrize("columns", [["w"], ["n"], ["id"], ["site"], ["y", "s"], ["y", "w"]], ids=" and ".join)
def test_errors_cannot_hide_behind_a_gap_in_any_other_column(columns):
    rows = cells(800, 100, 200, 1900) | {"w": [2.0] * 3000, "n": [1] * 3000, "id": range(3000), "site": range(3000)}
    job = {"weight": "w", "count": "n", "id": "id", "cluster": "site", "gates": ["recall >= 0.9"]}
    assert review(blanked(rows, errors_of(rows), *columns), **job, **DROP).gates[0].doubts == ["rows-dropped"]


def test_a_miss_with_no_amount_costs_the_most():
    rows = cells(900, 0, 100, 2000) | {"amount": [10] * 3000}
    priorities = costs({"column": "amount", "max": 30})
    gate = review(blanked(rows, errors_of(rows), "amount"), priorities=priorities, gates=["cost <= 0.5"], **DROP).gates[
        0
    ]
    assert gate.doubts == ["rows-dropped"] and gate.reason.endswith("the figure is 1.00.")


def test_a_missing_score_is_wrong_whichever_way_the_scores_run():
    rows = cells(800, 100, 200, 1900)
    gaps = blanked(rows, errors_of(rows), "s").with_columns(s=1 - pl.col("s"))
    models = {"m": {"score": "s", "threshold": 0.5, "positive_when": "<="}}
    assert review(gaps, missing="drop", models=models, gates=["recall >= 0.9"]).gates[0].reason.endswith("80.0%.")


def test_the_other_side_of_a_comparison_has_its_gaps_in_its_favour():
    rows = cells(800, 100, 200, 1900) | {"old": [0.1] * 100 + [0.9] * 1000 + [0.1] * 1900}
    gaps = blanked(rows, (np.arange(3000) >= 900) & (np.arange(3000) < 1100), "old")
    models = {"old": {"score": "old", "threshold": 0.5}, **FROZEN}
    assert review(gaps, missing="drop", models=models, gates=["recall >= baseline"]).gates[0].doubts == ["rows-dropped"]
    groups = {key: values * 2 for key, values in cells(700, 100, 300, 1900).items()} | {
        "g": ["a"] * 3000 + ["b"] * 3000
    }
    job = {
        "slices": [{"column": "g", "reference": "a"}],
        "gates": [{"check": "recall >= reference - 0.1", "in_each": "g"}],
    }
    assert review(groups, **job, **DROP).verdict == "pass"
    assert review(blanked(groups, np.isin(np.arange(6000), range(900, 1100)), "s"), **job, **DROP).verdict != "pass"


@pytest.mark.parametrize("columns", [["s"], ["y", "s"]], ids=" and ".join)
@pytest.mark.parametrize("kept", [0, 20])
def test_a_region_cannot_vanish_or_shrink_out_of_a_gate(columns, kept):
    rows = scored(3000, gaps={"s": 3.4}) | {"region": ["east"] * 1000 + ["west"] * 2000}
    gaps = blanked(rows, (np.arange(3000) >= kept) & (np.arange(3000) < 1000), *columns)
    result = review(gaps, gates=[{"check": "recall >= 0.8", "in_each": "region", "min_cases": 100}], **DROP)
    assert {gate.slice["region"]: gate.status for gate in result.gates} == {"east": "inconclusive", "west": "pass"}
    assert review(gaps, gates=["labelled >= 0.9"], **DROP).gates[0].value == (2000 + kept) / 3000


def test_a_few_random_gaps_beside_a_wide_margin_block_nothing():
    rows = scored(6000, gaps={"s": 3.4})
    gaps = blanked(rows, np.random.default_rng(1).random(6000) < 0.01, "s")
    gates = ["recall >= 0.8", "auroc >= 0.9", "log_loss <= 0.5", "brier <= 0.2", "alert_rate <= 0.5"]
    for more in ({"models": FROZEN}, {"tune_on": 0.7}, {"models": FROZEN, "unlabelled": "pending"}):
        assert review(gaps, missing="drop", gates=gates, **more).verdict == "pass"


def test_one_missing_score_of_several_classes_makes_the_whole_answer_wrong():
    random = np.random.default_rng(0)
    labels = random.integers(0, 3, 3000)
    scores = special.softmax(random.normal(size=(3000, 3)) + 1.5 * np.eye(3)[labels], axis=1)
    rows, is_wrong = {"y": labels, **dict(zip("abc", scores.T, strict=True))}, scores.argmax(axis=1) != labels
    models = {"m": {"scores": dict(enumerate("abc"))}}
    gate = review(blanked(rows, is_wrong, "b"), missing="drop", models=models, gates=["accuracy >= 0.9"]).gates[0]
    assert gate.reason.endswith(f"the figure is {1 - is_wrong.mean():.1%}.")


def test_a_missing_prediction_is_a_false_alarm_of_the_class_that_a_gate_names():
    y = np.arange(3000) % 3
    rows = blanked({"y": y, "said": y}, (y != 2) & (np.arange(3000) < 375), "said")
    models = {"m": {"prediction": "said"}}
    result = review(rows, missing="drop", classes=[0, 1, 2], models=models, gates=["precision[2] >= 0.9"])
    assert result.gates[0].reason.endswith("the figure is 80.0%.")


def test_a_missing_score_of_one_label_leaves_the_other_labels_as_they_are():
    rows = cells(800, 100, 200, 1900)
    rows |= {"z": rows["y"], "t": [0.9 * label for label in rows["y"]]}
    job = {"label": ["y", "z"], "models": {"m": {"scores": {"y": "s", "z": "t"}, "threshold": 0.5}}, "missing": "drop"}
    result = review(blanked(rows, errors_of(rows), "s"), gates=["recall[y] >= 0.9", "recall[z] >= 0.9"], **job)
    assert [gate.status for gate in result.gates] == ["inconclusive", "pass"]


@pytest.mark.parametrize("more", [{"models": FROZEN}, {"tune_on": 0.5, "thresholds": [0.5, 0.6]}])
def test_a_requirement_has_to_hold_on_the_rows_as_read(more):
    rows, job = (
        cells(820, 100, 180, 1900),
        {"priorities": {"p": {"require": ["recall >= 0.9"]}}, "gates": ["fpr <= 0.5"]},
    )
    assert review(rows, missing="drop", **job, **more).verdict == "fail"
    result = review(blanked(rows, errors_of(rows), "s"), missing="drop", **job, **more)
    assert result.verdict == "inconclusive" and "the requirement recall >= 0.9 may not hold" in result.verdict_reason


@pytest.mark.parametrize("more", [{}, {"tune_on": 0.3}, {"fold": "fold"}])
@pytest.mark.parametrize("habit", ["at random", "top first", "small first"])
def test_labels_that_were_dropped_unevenly_are_estimated_from_rows_like_them(habit, more):
    rows, random = scored(20_000, gaps={"s": 2}), np.random.default_rng(1)
    rows |= {"amount": random.uniform(1, 400, 20_000), "fold": np.arange(20_000) % 3}
    job = DROP | more | {"priorities": costs({"column": "amount", "max": 400}, 0.01)}
    truth = review(rows, **job).measured("m")
    precision, cost = (truth.estimate(key, "p").value for key in ("precision", "cost"))
    chance, gate, expected = {
        "at random": (0.3, f"precision >= {precision - 0.05:.3f}", None),
        "top first": (np.where(rows["s"] > 0.8, 1, 0.2), f"precision >= {precision + 0.03:.3f}", ["rows-dropped"]),
        "small first": (np.where(rows["amount"] < 150, 0.95, 0.15), f"cost <= {0.85 * cost:.3f}", ["rows-dropped"]),
    }[habit]
    result = review(blanked(rows, random.random(20_000) > chance, "y"), gates=[gate], **job)
    assert (result.gates[0].doubts, result.verdict) == (expected, "inconclusive" if expected else "pass")


def test_a_slice_cannot_shrink_out_of_a_gate_by_losing_its_labels():
    good, bad = cells(950, 100, 50, 1900), cells(200, 30, 100, 670)
    rows = {key: good[key] + bad[key] for key in good} | {"region": ["west"] * 3000 + ["east"] * 1000}
    gaps = blanked(rows, (np.arange(4000) >= 3000) & (np.arange(4000) % 50 > 0), "y")
    result = review(gaps, gates=[{"check": "recall >= 0.9", "in_each": "region", "min_cases": 100}], **DROP)
    assert [gate.status for gate in result.gates] == ["inconclusive", "pass"]


@pytest.mark.parametrize(("columns", "expected"), [(["s", "t"], "pass"), (["s"], "inconclusive")])
def test_identical_models_stay_equal_if_they_share_their_gaps(columns, expected):
    rows = cells(800, 100, 200, 1900)
    gaps = blanked(rows | {"t": rows["s"]}, np.arange(3000) % 600 == 0, *columns)
    models = {"main": {"score": "t", "threshold": 0.5}, **FROZEN}
    assert review(gaps, missing="drop", models=models, gates=["recall >= baseline"]).verdict == expected


@pytest.mark.parametrize(("gaps", "expected"), [(2, "Gather about"), (100, "The dropped rows")])
def test_more_cases_are_asked_for_only_if_the_value_does_not_turn_on_the_gaps(gaps, expected):
    rows = cells(910, 100, 90 + gaps, 1900)
    is_blank = np.isin(np.arange(len(rows["y"])), range(1010, 1010 + gaps))
    assert review(blanked(rows, is_blank, "s"), gates=["recall >= 0.9"], **DROP).headline.startswith(expected)


def test_a_gate_whose_figure_is_undefined_stays_open_beside_dropped_rows():
    rows = blanked(cells(0, 10, 0, 90), np.arange(100) == 0, "s")
    (gate,) = review(rows, gates=["recall >= 0.5"], **DROP).gates
    assert (gate.status, gate.value) == ("inconclusive", None)
