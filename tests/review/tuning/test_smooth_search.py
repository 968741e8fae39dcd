"""`search: smooth`."""

import operator

import choices
import numpy as np
import pytest
from scipy import special, stats
from statsmodels.stats.proportion import proportion_confint
from support import codes, costs, counts, review, scored
from worlds import World

from cmx_report.support import limits

RULES = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
SMOOTH = costs(4, search="smooth")
RANDOM = np.random.default_rng(0)
ROWS = 5000
Y = (RANDOM.random(ROWS) < 0.2).astype(int)
NORMAL = RANDOM.normal(size=ROWS) + 2 * Y
CHANCE = RANDOM.random(ROWS)


def both(data, priority=SMOOTH["p"], **config):
    """The exact recommendation and the smoothed one."""
    return review(data, priorities={"all": priority | {"search": "all"}, "p": priority}, **config).recommendations


def test_smoothing_has_less_regret():
    exact, smooth = (choices.excess_cost(World(100, models=1), 10, search, 150) for search in ("all", "smooth"))
    assert smooth < 0.6 * exact


@pytest.mark.parametrize("when", RULES)
@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("require", [[], ["recall >= 0.9"], ["precision >= 0.7"]], ids=str)
def test_the_printed_threshold_gives_the_counts_and_requirements_hold_by_their_bounds(when, kind, require):
    y, s = Y[:1000], (special.expit(NORMAL[:1000]) * (1 if ">" in when else -1)).astype(kind)
    models, priorities = {"m": {"score": "s", "positive_when": when}}, costs(4, search="smooth", require=require)
    result = review({"y": y, "s": s}, models=models, priorities=priorities)
    (chosen,) = result.recommendations
    flagged = RULES[when](s, chosen.threshold)
    tp, fp, fn = (int(np.sum((y == actual) & (flagged == named))) for actual, named in ((1, 1), (0, 1), (1, 0)))
    assert counts(result, chosen.threshold)[:3] == (tp, fp, fn)
    assert chosen.value == pytest.approx((4 * fn + fp) / 1000)
    for met in chosen.requirements:
        total = tp + (fn if met.metric == "recall" else fp)
        assert met.limit <= met.bound == pytest.approx(proportion_confint(tp, total, 2 - 2 * met.confidence, "beta")[0])


@pytest.mark.parametrize(("when", "sign"), [(">", 1), ("<", -1)])
@pytest.mark.parametrize("centre", np.float32([0.1, 0.11, 0.12]))
def test_a_threshold_is_found_between_neighbouring_float32_scores(when, sign, centre):
    s = centre + sign * (2 * NORMAL).round().astype(np.float32) * np.spacing(centre)
    models = {"m": {"score": "s", "positive_when": when}}
    (smooth,) = review({"y": Y, "s": s}, models=models, priorities=SMOOTH).recommendations
    flagged = RULES[when](s, smooth.threshold)
    assert smooth.value == pytest.approx(np.mean(np.where(Y == 1, 4 * ~flagged, flagged)))
    # The true optimum is 1, and these two cuts around it are equally good.
    assert any(np.array_equal(flagged, cut < NORMAL) for cut in (0.75, 1.25))


SHAPES = {
    "0 and 1": np.where(CHANCE < 0.3, Y, special.expit(NORMAL - 2)),
    "far below the rest": np.where((CHANCE < 0.4) & (Y == 0), 1e-30, special.expit(NORMAL - 2)),
    "a code for missing": np.where(CHANCE < 0.3, -999, NORMAL),
    "skewed": np.exp(3 * NORMAL),
    "three values": NORMAL.clip(0, 2).round(),
    "rounded": NORMAL.round(),
    "constant": np.full(ROWS, 0.5),
    "near the end of float32": (NORMAL.clip(-3.4, 3.4) * 1e38).astype(np.float32),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_no_shape_of_scores_leads_far_from_the_least_cost(shape):
    exact, smooth = both({"y": Y, "s": SHAPES[shape]})
    assert exact.value <= smooth.value < 1.05 * exact.value


@pytest.mark.parametrize("outlier", [1e300, 1.7e308])
def test_outliers_do_not_move_the_threshold(outlier):
    (_, plain), (exact, smooth) = (both({"y": Y, "s": s}) for s in (NORMAL, np.r_[outlier, -outlier, NORMAL[2:]]))
    assert smooth.threshold == pytest.approx(plain.threshold, abs=0.03) and smooth.threshold != exact.threshold


def smoothed_share_above(scores, weights, thresholds):
    """A normal kernel with Silverman's bandwidth, drawn in to keep the variance. `weights` leave the kernel alone."""
    bandwidth = 1.06 * min(scores.std(), stats.iqr(scores) / 1.349) * len(scores) ** -0.2
    at = scores.mean() + (thresholds - scores.mean()) * np.sqrt(1 + bandwidth**2 / scores.var())
    return special.ndtr((scores - at[:, np.newaxis]) / bandwidth) @ weights / len(scores)


@pytest.mark.parametrize(
    ("priority", "config", "misses"),
    [
        (SMOOTH["p"], {}, 4),
        (costs(1, search="smooth")["p"], {"weight": "two_if_positive"}, 2),
        (costs({"column": "amount"}, search="smooth")["p"], {}, 6 * CHANCE),
        (costs(1, search="smooth", prevalence=0.5)["p"], {}, 1 / Y.mean() - 1),
        ({"maximize": "youden", "search": "smooth"}, {}, 1 / Y.mean() - 1),
    ],
    ids=["fixed", "weighted", "by case", "restated", "maximize"],
)
def test_the_threshold_is_the_optimum_of_the_kernel_estimate(priority, config, misses):
    data, tried = {"y": Y, "s": NORMAL, "two_if_positive": 1 + Y, "amount": 6 * CHANCE}, np.arange(0.7, 1.7, 0.005)
    prices = np.where(Y == 1, -misses, 1.0)
    cost = sum(np.sum(own) * smoothed_share_above(NORMAL[own], prices[own], tried) for own in (Y == 0, Y == 1))
    (smooth,) = review(data, priorities={"p": priority}, **config).recommendations
    assert smooth.threshold == pytest.approx(tried[cost.argmin()], abs=0.015)


def test_a_grid_gives_about_the_same_threshold_and_exact_counts(monkeypatch):
    data = {"y": Y, "s": special.expit(NORMAL)}
    (held,) = review(data, priorities=SMOOTH).recommendations
    monkeypatch.setattr(limits, "SORTED_SCORE_MEMORY", 0)
    monkeypatch.setattr(limits, "GRID_BINS", 256)
    result = review(data, priorities=SMOOTH)
    (gridded,) = result.recommendations
    flagged = data["s"] >= gridded.threshold
    assert "score-grid" in codes(result) and gridded.threshold == pytest.approx(held.threshold, abs=0.005)
    assert gridded.value == pytest.approx(np.mean(np.where(Y == 1, 4 * ~flagged, flagged)))


@pytest.mark.parametrize("seed", range(8))
def test_the_range_of_cost_ratios_holds_the_stated_one(seed):
    data, models = scored(300, seed, {"a": 1.5, "b": 1.5}), {name: {"score": name} for name in "ab"}
    found = review(data, models=models, priorities=SMOOTH).priorities[0].stability
    assert (found.model_from or 0) <= (found.rule_from or 0) <= 4 <= (found.rule_to or np.inf)
