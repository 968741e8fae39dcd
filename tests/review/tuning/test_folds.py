"""Out-of-fold scores: each fold is judged by what the other folds chose."""

import folds
import numpy as np
import polars as pl
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score
from statsmodels.stats.proportion import proportion_confint
from support import PLAIN, codes, costs, refusal, review, review_sweep, scored, sweep_scores
from worlds import World

import cmx_report

GRID = [round(0.02 * step, 2) for step in range(1, 50)]


def losses(y, s, threshold):
    return np.where(y == 1, 3.1 * (s < threshold), 1.0 * (s >= threshold))


def test_folds_are_held_out_and_the_rule_to_deploy_uses_them_all():
    data, fold = scored(600, seed=2), np.arange(600) % 4
    y, s = data["y"], data["s"]
    config = {"thresholds": GRID, "priorities": costs(3.1), "gates": ["recall >= 0.6"], "slices": ["g"]}
    result = review(data | {"k": fold, "g": np.arange(600) % 3}, fold="k", **config)
    chosen = [min(GRID, key=lambda threshold: losses(y, s, threshold)[fold != k].sum()) for k in range(4)]
    held_out, (row,), point = np.array(chosen)[fold], result.leaderboard, result.measured("m").chosen("p")
    assert len(set(chosen)) > 1 and [rule.threshold for rule in point.folds.values()] == chosen
    assert row.folds == approx({str(k): losses(y, s, held_out)[fold == k].mean() for k in range(4)})
    assert row.estimate.value == point.priorities["p"]["cost"].value == approx(losses(y, s, held_out).mean())
    assert result.gates[0].value == approx((s >= held_out)[y == 1].mean())
    in_slice = result.evaluation("test", "m", {"g": "1"}).chosen("p")
    assert in_slice.counts.tp == ((s >= held_out) & (y == 1))[1::3].sum()
    deployed = min(GRID, key=lambda threshold: losses(y, s, threshold).sum())
    assert result.recommendations[0].threshold == result.gates[0].threshold == deployed
    assert result.verdict == "pass" and "exploratory" not in codes(result)


def test_an_interval_spans_those_of_the_held_out_counts_and_of_the_rule_to_deploy():
    data = scored(600, seed=2)
    config = {"thresholds": GRID, "priorities": costs(3.1), "gates": ["recall >= 0.6"]}
    result = review(data | {"k": np.arange(600) % 4}, fold="k", **config)
    point, positives = result.measured("m").chosen("p"), data["y"].sum()
    hits = [point.counts.tp, (data["s"] >= point.threshold)[data["y"] == 1].sum()]
    (lows, highs), (floors, _) = (proportion_confint(hits, positives, alpha, "beta") for alpha in (0.05, 0.1))
    assert hits[0] != hits[1] and result.gates[0].bound == approx(min(floors))
    assert (point.metrics["recall"].low, point.metrics["recall"].high) == approx((min(lows), max(highs)))
    assert result.leaderboard[0].estimate == point.priorities["p"]["cost"]


def test_the_intervals_hold_the_figures_of_the_rule_to_deploy():
    covered, alone, _, _ = folds.outcomes(folds.Tuning(World(300, models=1, folds=5), 5), 200)
    assert covered.min() >= 0.93 > alone.min()


@pytest.mark.slow
def test_each_folds_model_is_chosen_by_the_other_folds():
    y, scores = sweep_scores(400, {f"m{index}": 1.0 for index in range(12)}, own_noise=1.5)
    fold, gates = np.arange(400) % 5, ["cost <= 2", "auroc >= 0.5"]
    result = review_sweep(y, scores, {"k": fold}, fold="k", thresholds=GRID, priorities=costs(3.1), gates=gates)
    options = [(name, threshold) for name in scores for threshold in GRID]
    picks = [min(options, key=lambda pick: losses(y, scores[pick[0]], pick[1])[fold != k].sum()) for k in range(5)]
    names = np.array([name for name, _ in picks])
    assert len(set(names)) > 1 and list(result.fold_candidates.values()) == list(names)
    cost, auroc = result.gates
    nested = [losses(y, scores[name], threshold)[fold == k].mean() for k, (name, threshold) in enumerate(picks)]
    assert cost.value == approx(np.mean(nested)) == result.measured(result.candidate).estimate("cost", "p").value
    own_rows = {name: names[fold] == name for name in names}
    assert auroc.value == approx(
        sum(rows.mean() * roc_auc_score(y[rows], scores[name][rows]) for name, rows in own_rows.items())
    )


@pytest.mark.slow
def test_the_luckiest_of_many_useless_models_does_not_pass():
    y, scores = sweep_scores(200, dict.fromkeys(map(str, range(150)), 0), own_noise=30)
    config = {"priorities": {"p": {"maximize": "auroc"}}, "gates": ["auroc >= 0.5"], "fold": "k"}
    result = review_sweep(y, scores, {"k": np.arange(200) % 5}, **config)
    assert result.leaderboard[0].estimate.low > 0.5 and result.verdict != "pass"


def test_a_difference_between_models_has_the_nadeau_bengio_correction():
    data = scored(5000, gaps={"s": 1.5, "t": 1.6}) | {"k": np.arange(5000) % 5}
    config = {
        "models": {name: {"score": name, "threshold": 0.4} for name in "st"},
        "gates": ["auroc >= baseline - 0.2"],
    }
    plain, folded = review(data, **config), review(data, fold="k", **config)
    for key, gap in folded.comparisons[0].differences.items():
        before = plain.comparisons[0].differences[key]
        assert gap.high - gap.low == approx(1.5 * (before.high - before.low), rel=0.02)
    reaches = [result.gates[0].value - result.gates[0].bound for result in (folded, plain)]
    assert reaches[0] == approx(1.5 * reaches[1], rel=0.02)
    assert folded.measured("t").metrics == plain.measured("t").metrics


def test_another_dataset_is_judged_at_the_rule_to_deploy():
    train, test = scored(500) | {"k": np.arange(500) % 5}, scored(500, seed=1)
    config = PLAIN | {"tune_on": "train", "priorities": costs(3.1), "gates": ["recall >= 0.5"]}
    frames = {"train": pl.DataFrame(train), "test": pl.DataFrame(test)}
    plain, folded = cmx_report.run(config, frames), cmx_report.run(config | {"fold": "k"}, frames)
    assert folded.gates == plain.gates and folded.measured("m") == plain.measured("m")
    assert folded.leaderboard[0].estimate.value > plain.recommendations[0].value


def test_a_fold_still_gets_a_rule_where_the_others_are_too_few_to_show_a_requirement():
    # Thirty positives can show a recall of 90%, and twenty-four cannot.
    data = {"y": [1] * 30 + [0] * 70, "s": np.linspace(1, 0, 100), "k": np.arange(100) % 5}
    result = review(data, fold="k", priorities=costs(1, require="recall >= 0.9"), gates=["recall >= 0.7"])
    assert result.recommendations[0].status == "ok" and result.gates[0].value >= 0.9


@pytest.mark.parametrize("label", [0, 1])
def test_a_class_in_only_one_fold_is_refused(label):
    data = {"y": [label] * 5 + [1 - label] * 25, "s": np.linspace(1, 0, 30), "k": np.arange(30) // 10}
    assert "without the fold '0'" in refusal(review, data, fold="k")
