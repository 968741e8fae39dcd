"""Labels that follow the models' decisions."""

import numpy as np
import polars as pl
import pytest
from scipy import special
from sklearn import metrics as oracle
from support import FROZEN, cells, codes, review, scored

PAIR = {"old": {"score": "old", "threshold": 0.5}, "new": {"score": "s", "threshold": 0.5}}


def population(rows=6000, seed=0):
    return pl.DataFrame(scored(rows, seed, {"s": 1.9, "old": 1.5})), np.random.default_rng([seed, 1])


def labelled(frame, is_labelled):
    return frame.with_columns(y=pl.when(pl.Series(is_labelled)).then("y"))


def flagged_first(frame, random, column="s", rest=0.1):
    return labelled(frame, (frame[column].to_numpy() >= 0.5) | (random.random(len(frame)) < rest))


def test_a_gate_that_holds_only_on_the_labelled_rows_does_not_pass():
    frame, random = population()
    result = review(flagged_first(frame, random), missing="drop", models=FROZEN, gates=["recall >= 0.9"])
    (gate,), truth = result.gates, oracle.recall_score(frame["y"], frame["s"] >= 0.5)
    assert (result.findings[0].code, result.findings[0].severity) == ("selective-labels", "serious")
    assert gate.bound > 0.95 and gate.reweighted.estimate.low < truth < gate.reweighted.estimate.high < 0.9
    assert gate.status == "fail" and "reweighted to stand for all rows" in result.verdict_reason
    assert "A second line is reweighted" in result.write(".", "html")[1].read_text("utf-8")


def test_a_gate_that_fails_only_on_the_labelled_rows_neither_passes_nor_fails():
    result = review(flagged_first(*population()), missing="drop", models=FROZEN, gates=["fpr <= 0.25"])
    assert (result.gates[0].reweighted.status, result.verdict) == ("pass", "inconclusive")
    assert "A random sample of labels" in result.verdict_reason


def test_a_gate_that_holds_both_ways_passes():
    frame, random = population()
    assert review(flagged_first(frame, random), missing="drop", models=FROZEN, gates=["recall >= 0.6"]).exit_code == 0


@pytest.mark.parametrize("is_weighted", [False, True])
def test_rows_are_reweighted_within_the_decisions_of_both_models(is_weighted):
    frame, random = population()
    frame = flagged_first(frame, random, "old").with_columns(w=random.lognormal(0, 0.5 * is_weighted, len(frame)))
    gates = ["precision >= 0.1", "auroc >= 0.1", "recall >= baseline - 0.9"]
    result = review(frame, missing="drop", weight="w", models=PAIR, baseline="old", gates=gates)
    labelled_weight = pl.col("w").filter(pl.col("y").is_not_null()).sum()
    factor = (pl.col("w").sum() / labelled_weight).over((pl.col("s") >= 0.5).alias("a"), pl.col("old") >= 0.5)
    y, own, old, weights = frame.select("y", "s", "old", pl.col("w") * factor).drop_nulls().to_numpy().T
    precision, auroc, recall = (gate.reweighted for gate in result.gates)
    assert precision.estimate.value == pytest.approx(oracle.precision_score(y, own >= 0.5, sample_weight=weights))
    assert auroc.estimate.value == pytest.approx(oracle.roc_auc_score(y, own, sample_weight=weights))
    assert recall.limit == pytest.approx(oracle.recall_score(y, old >= 0.5, sample_weight=weights) - 0.9)


def test_with_no_label_among_the_unflagged_a_gate_is_inconclusive():
    frame, random = population()
    result = review(flagged_first(frame, random, rest=0), missing="drop", models=FROZEN, gates=["recall >= 0.5"])
    assert result.exit_code == 3 and "many rows and no label" in result.verdict_reason


def test_labels_only_where_the_models_disagree_are_selective():
    frame, random = population()
    frame = frame.with_columns(s=random.random(len(frame)), old=random.random(len(frame)))
    is_labelled = ((frame["s"] >= 0.5) != (frame["old"] >= 0.5)).to_numpy() | (random.random(len(frame)) < 0.2)
    result = review(labelled(frame, is_labelled), missing="drop", models=PAIR, baseline="old")
    assert any("disagree" in finding.message for finding in result.findings)


def test_one_slice_can_be_selective_and_one_can_have_no_label():
    frame, random = population(20_000)
    region = random.choice(["fair", "none", "selective"], len(frame), p=[0.9, 0.05, 0.05])
    chance = np.select([region == "fair", region == "none"], [0.5, 0], np.where(frame["s"] >= 0.5, 1, 0.1))
    frame = labelled(frame, random.random(len(frame)) < chance).with_columns(r=region)
    result = review(frame, missing="drop", models=FROZEN, gates=[{"check": "recall >= 0.7", "in_each": "r"}])
    assert {
        gate.slice["r"]: (gate.status == "pass", bool(gate.reweighted))
        for gate in result.gates
        if gate.slice["r"] != "selective"
    } == {
        "fair": (True, False),
        "none": (False, False),
    }
    assert [gate.slice for gate in result.gates if gate.reweighted] == [{"r": "selective"}]


def test_each_side_of_a_split_stands_for_its_share_of_the_unlabelled_rows():
    frame, random = population(40_000)
    result = review(
        flagged_first(frame, random), missing="drop", models=FROZEN, tune_on=0.5, gates=["alert_rate <= 0.9"]
    )
    assert result.gates[0].reweighted.estimate.value == pytest.approx((frame["s"] >= 0.5).mean(), abs=0.01)
    assert [finding.dataset for finding in result.findings if finding.code == "selective-labels"] == ["test"]


def test_several_classes():
    random = np.random.default_rng(0)
    y = random.integers(3, size=6000)
    named = special.softmax(random.normal(size=(6000, 3)) + 1.5 * np.eye(3)[y], axis=1).argmax(axis=1)
    frame = labelled(pl.DataFrame({"y": y, "d": named}), (named == 0) | (random.random(6000) < 0.1))
    config = {"classes": [0, 1, 2], "models": {"m": {"prediction": "d"}}, "gates": ["recall[0] >= 0.9"]}
    (gate,) = review(frame, missing="drop", **config).gates
    assert gate.bound > 0.9 > gate.reweighted.estimate.high > np.mean(named[y == 0] == 0) > gate.reweighted.estimate.low


def test_a_later_run_is_compared_with_the_reweighted_figure():
    config = {"missing": "drop", "models": FROZEN, "history": "h.sqlite", "gates": ["recall >= previous - 0.1"]}
    first, second = review(flagged_first(*population()), **config), review(population(seed=1)[0], **config)
    assert second.gates[0].limit == pytest.approx(first.gates[0].reweighted.estimate.value - 0.1)


@pytest.mark.parametrize(("unlabelled", "is_selective"), [(40, False), (80, True)])
def test_unlabelled_rows_count_once_they_would_move_the_odds_of_a_decision_by_a_hundredth(unlabelled, is_selective):
    # All are flagged, beside 6,000 labelled rows that are.
    rows = cells(5000, 1000, 1000, 13_000)
    rows = {"y": rows["y"] + [None] * unlabelled, "s": rows["s"] + [0.9] * unlabelled}
    assert ("selective-labels" in codes(review(rows, missing="drop", models=FROZEN))) == is_selective


@pytest.mark.slow
def test_labels_missing_at_random_are_seldom_called_selective():
    def is_raised(seed):
        frame, random = population(300, seed)
        return "selective-labels" in codes(
            review(labelled(frame, random.random(300) < 0.5), missing="drop", models=FROZEN)
        )

    assert sum(map(is_raised, range(100))) <= 3


@pytest.mark.slow
@pytest.mark.parametrize(("limit", "fewest", "most"), [(special.ndtr(0.9), 0, 10), (0.65, 110, 150)])
def test_the_reweighted_gate_seldom_passes_at_the_truth_and_usually_passes_below_it(limit, fewest, most):
    config = {"missing": "drop", "models": FROZEN, "gates": [f"recall >= {limit:.4f}"]}
    verdicts = [review(flagged_first(*population(3000, seed)), **config).verdict for seed in range(150)]
    assert fewest <= verdicts.count("pass") <= most
