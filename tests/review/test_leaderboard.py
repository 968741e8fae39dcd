"""The ranking of models, and which of them could be the best."""

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats
from sklearn import metrics as sk
from support import codes, costs, refusal, review, review_sweep, scored, sweep_scores

from cmx_report.stats.intervals.best import gaps_to_best, variances_of_differences


def hsu(losses, covariance):
    variances = variances_of_differences(covariance)
    return gaps_to_best(np.array(losses, float), covariance, variances, np.full(variances.shape, np.inf), 0.05)


@pytest.mark.parametrize(("models", "dunnett"), [(2, 1.645), (3, 1.916), (5, 2.160), (10, 2.417)])
def test_the_critical_value_is_that_of_dunnetts_table(models, dunnett):
    gaps = hsu(np.zeros(models), np.eye(models) / 2)
    assert gaps.high == approx(dunnett, abs=0.04) and gaps.could_be_best.all()
    for shift, is_kept in ((-0.06, True), (0.06, False)):
        assert hsu([dunnett + shift, *np.zeros(models - 1)], np.eye(models) / 2).could_be_best[0] == is_kept


def test_a_clear_winner_has_no_gap_and_the_others_are_bounded():
    gaps = hsu([0, 10], np.eye(2) / 2)
    assert gaps.low == approx([0, 10 - 1.645], abs=1e-3) and gaps.high == approx([0, 10 + 1.645], abs=1e-3)


@pytest.mark.slow
def test_one_of_many_equal_models_is_kept_at_the_stated_level():
    random = np.random.default_rng(0)
    loadings = random.normal(size=(8, 8)) * np.geomspace(0.1, 2, 8)
    kept = [hsu(loadings @ random.normal(size=8), loadings @ loadings.T).could_be_best[0] for _ in range(600)]
    assert 0.925 < np.mean(kept) < 0.975


@pytest.mark.parametrize(
    ("priority", "oracle"),
    [
        ({"maximize": "average_precision"}, sk.average_precision_score),
        ({"minimize": "log_loss"}, sk.log_loss),
        ({"minimize": "brier"}, sk.brier_score_loss),
    ],
)
def test_a_metric_of_scores_ranks_and_the_costs_set_the_threshold(priority, oracle):
    y, scores = sweep_scores(1500, {"weak": 1.0, "good": 2.2, "fair": 1.6})
    result, by_cost = (review_sweep(y, scores, priorities=costs(6, **aim)) for aim in (priority, {}))
    assert [row.model for row in result.leaderboard] == ["good", "fair", "weak"] and result.candidate == "good"
    assert [row.could_be_best for row in result.leaderboard] == [True, False, False]
    for row in result.leaderboard:
        assert row.estimate.value == approx(oracle(y, scores[row.model]), rel=1e-6)
        assert row.gap_to_best.value == approx(abs(row.estimate.value - result.leaderboard[0].estimate.value))
    assert [one.threshold for one in result.recommendations] == [one.threshold for one in by_cost.recommendations]


def test_the_ranking_metric_can_overrule_the_costs():
    y = np.array([1] * 50 + [0] * 50)
    # The first ranks every case rightly, and its frozen threshold is useless.
    models = {
        "ranker": {"score": "s", "threshold": 2},
        "decider": {"score": "t", "threshold": 0.5},
        "bare": {"prediction": "y2"},
    }
    data = {"y": y, "y2": y, "s": y * 0.9, "t": np.r_[0, y[1:]] * 0.9}
    result = review(data, models=models, priorities={"p": {"maximize": "auroc"}})
    assert [row.model for row in result.leaderboard] == ["ranker", "decider", "bare"] and result.candidate == "ranker"
    assert result.leaderboard[2].estimate.value is None and "assumed-costs" in codes(result)


def test_minimize_takes_a_metric_at_a_threshold():
    data = scored(400)
    priority = {"minimize": "fpr", "require": "recall >= 0.8", "evidence": "estimate"}
    fpr, recall, _ = sk.roc_curve(data["y"], data["s"], drop_intermediate=False)
    assert review(data, priorities={"p": priority}).recommendations[0].value == approx(fpr[recall >= 0.8].min())
    assert "lower is better" in refusal(review, data, priorities={"p": {"minimize": "recall"}})
    assert "not both" in refusal(review, data, priorities={"p": {"minimize": "fpr", "maximize": "f1"}})


@pytest.mark.parametrize("extra", [{}, {"weight": "w"}, {"cluster": "c"}, {"count": "w"}])
@pytest.mark.parametrize(
    "priority",
    [
        {"costs": {"false_negative": 4, "false_positive": 1}},
        {"costs": {"false_negative": {"column": "amount"}, "false_positive": 2}, "prevalence": 0.1},
        {"maximize": "f1"},
        {"maximize": "auroc"},
    ],
)
def test_the_gap_of_two_models_agrees_with_their_paired_interval(priority, extra):
    y, scores = sweep_scores(30_000, {"a": 2.0, "b": 1.5})
    random, rows = np.random.default_rng(1), np.arange(30_000)
    data = scores | {"y": y, "w": 1 + rows % 4, "c": rows // 10, "amount": random.uniform(1, 9, 30_000)}
    models = {name: {"score": name, "threshold": 0.4} for name in scores}
    result = review(data, models=models, priorities={"p": priority}, **extra)
    paired, gap = result.comparisons[0].differences[result.priorities[0].objective], result.leaderboard[1].gap_to_best
    one_sided = stats.norm.ppf(0.95) / stats.norm.ppf(0.975)
    assert gap.high - gap.low == approx(one_sided * (paired.high - paired.low), rel=0.03)


@pytest.mark.parametrize("objective", ["cost", "macro_f1", "macro_auroc"])
def test_multiclass_models_are_ranked_too(objective):
    random = np.random.default_rng(0)
    y, data, models = random.integers(3, size=20_000), {}, {}
    for name, gap in (("weak", 1.0), ("good", 1.5)):
        scores = special.softmax(random.normal(size=(20_000, 3)) + gap * np.eye(3)[y], axis=1)
        data |= {f"{name}{index}": scores[:, index] for index in range(3)}
        models[name] = {"scores": {str(index): f"{name}{index}" for index in range(3)}}
    result = review(
        data | {"y": y}, models=models, priorities={"p": {} if objective == "cost" else {"maximize": objective}}
    )
    paired, (best, other) = result.comparisons[0].differences[objective], result.leaderboard
    assert (best.model, other.could_be_best) == ("good", False)
    assert other.gap_to_best.high - other.gap_to_best.low == approx(0.839 * (paired.high - paired.low), rel=0.03)


@pytest.mark.slow
def test_a_few_cheap_errors_do_not_rule_a_model_out_where_one_dear_error_would_reverse_them():
    y = np.array([1] * 30 + [0] * 200)
    data = {"y": y, "s": y, "t": np.r_[np.ones(38), np.zeros(192)]}
    models = {name: {"score": name, "threshold": 0.5} for name in "st"}
    assert review(data, models=models, priorities=costs(50)).leaderboard[1].could_be_best
    assert not review(data, models=models, priorities=costs(1)).leaderboard[1].could_be_best


def test_a_model_that_misses_a_requirement_comes_last_and_cannot_be_best():
    y, scores = sweep_scores(600, {"timid": 3.0, "bold": 1.0})
    models = {"timid": {"score": "timid", "threshold": 0.7}, "bold": {"score": "bold", "threshold": 0.1}}
    first, last = review(scores | {"y": y}, models=models, priorities=costs(1, require="recall >= 0.9")).leaderboard
    assert (first.model, first.could_be_best, last.could_be_best) == ("bold", True, False)
    assert last.estimate.value < first.estimate.value and last.gap_to_best.value is None


def test_the_baseline_is_the_first_single_model_or_else_the_runner_up():
    y, scores = sweep_scores(900, {"a": 0.8, "b": 2.6, "c": 1.9, "old": 1.2})
    old = scores.pop("old")
    alone = review_sweep(y, scores)
    assert (alone.candidate, alone.baseline) == ("b", "c")
    assert review_sweep(y, scores, {"p": old}, models={"old": {"score": "p"}}).baseline == "old"
    assert "baseline" in refusal(review_sweep, y, scores, gates=["auroc >= baseline"])


def test_only_the_top_models_get_curves_and_findings_and_all_keep_their_figures():
    y, scores = sweep_scores(500, {f"m{index}": -2 + 0.4 * index for index in range(14)})
    result = review_sweep(y, scores, baseline="m7", priorities={"p": {"maximize": "auroc"}})
    assert set(result.featured) == {"m7", *(row.model for row in result.leaderboard[:5])}
    assert {found.model for found in result.evaluations if found.curve} == set(result.featured)
    assert {finding.model for finding in result.findings} <= {None, *result.featured}
    assert result.measured("m0").metrics["auroc"].value == approx(sk.roc_auc_score(y, scores["m0"]))
    assert len(review_sweep(y, scores, baseline="m7", report={"top": 2}).featured) == 3


def test_a_lone_model_has_no_leaderboard():
    assert review(scored(100)).leaderboard == []
