"""The intervals of the metrics of scores, against their published formulas."""

import auroc_differences
import numpy as np
import pytest
import statsmodels.api as sm
import targets
from scipy import optimize, special, stats
from sklearn.metrics import average_precision_score
from support import FROZEN, review, scored
from worlds import World

from cmx_report.stats.estimators.ranking import average_precision
from cmx_report.stats.estimators.score_column import ScoreColumn
from cmx_report.stats.summaries.sorted_scores import ClassScores, ScoreKey, SortedScores

PAIR = {"old": {"score": "a", "threshold": 0.5}, "new": {"score": "b", "threshold": 0.5}}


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
    assert auroc.standard_error == pytest.approx(delong_error(*old))
    assert gap.standard_error == pytest.approx(delong_error(new[0] - old[0], new[1] - old[1]))


@pytest.mark.slow
def test_the_upper_bound_on_a_calibration_slope_is_rarely_too_low():
    world, random = World(30, auroc=0.99), np.random.default_rng(5)
    config, key = world.config(), "calibration_slope"
    slopes = [world.context(config, random).tuning.scores.statistics("m1", [key])[key] for _ in range(2000)]
    assert np.mean([slope.bounds(0.05)[1] < 1 for slope in slopes]) <= 0.05


Z = stats.norm.isf(0.025)


def ends(estimate):
    return estimate.low, estimate.high


def logit_interval(value, error):
    return special.expit(special.logit(value) + np.array([-Z, Z]) * error / (value * (1 - value)))


def newcombe_lower(value, m, n):
    """Newcombe (2006), Statistics in Medicine 25, 559-573, method 5."""

    def excess(t):
        mean_size = (m + n) / 2 - 1
        variance = t * (1 - t) * (1 + mean_size * (1 - t) / (2 - t) + mean_size * t / (1 + t)) / (m * n)
        return value - t - Z * np.sqrt(variance)

    return optimize.brentq(excess, 0.01, value - 1e-9)


def test_auroc_has_delongs_interval_on_the_logit_scale():
    data = scored(600)
    by_class, found = placements(data["y"], data["s"]), review(data, models=FROZEN).measured("m").metrics["auroc"]
    assert ends(found) == pytest.approx(logit_interval(by_class[0].mean(), delong_error(*by_class)))


@pytest.mark.parametrize("outranked", [0, 3])
def test_auroc_near_1_has_newcombes_lower_bound(outranked):
    y, s = np.repeat([0, 1], [70, 30]), np.arange(100.0)
    s[70:73] = np.array([69.5, 69.6, 69.7]) - outranked
    found, value = review({"y": y, "s": s}, models=FROZEN).measured("m").metrics["auroc"], 1 - 3 * outranked / 2100
    high = logit_interval(value, delong_error(*placements(y, s)))[1] if outranked else 1
    assert (found.value, *ends(found)) == pytest.approx((value, newcombe_lower(value, 30, 70), high))


def correlated_pair():
    data = scored(600, gaps={"a": 1, "b": 1.4})
    return data | {"b": (data["a"] + data["b"]) / 2}


def test_a_difference_in_auroc_has_delongs_interval_and_p_value():
    data = correlated_pair()
    old, new = (placements(data["y"], data[name]) for name in "ab")
    value, error = new[0].mean() - old[0].mean(), delong_error(new[0] - old[0], new[1] - old[1])
    result = review(data, models=PAIR, gates=["auroc >= baseline", "gini >= baseline"], confidence=0.975)
    gap = review(data, models=PAIR).comparisons[0].differences["auroc"]
    assert (*ends(gap), gap.method) == pytest.approx((value - Z * error, value + Z * error, "DeLong"))
    assert gap.p_value == pytest.approx(2 * stats.norm.sf(value / error), rel=1e-5)
    assert [gate.value - gate.bound for gate in result.gates] == pytest.approx([Z * error, 2 * Z * error])


def test_a_difference_in_average_precision_has_the_mover_interval():
    result = review(correlated_pair(), models=PAIR, priorities={"p": {"maximize": "average_precision"}})
    old, new = (result.measured(name).metrics["average_precision"] for name in PAIR)
    gap, errors = result.comparisons[0].differences["average_precision"], (old.standard_error, new.standard_error)
    r = (errors[0] ** 2 + errors[1] ** 2 - gap.standard_error**2) / (2 * errors[0] * errors[1])
    (down0, up0), (down1, up1) = (np.abs(np.array(ends(one)) - one.value) for one in (old, new))
    low = gap.value - np.sqrt(down1**2 + up0**2 - 2 * r * down1 * up0)
    high = gap.value + np.sqrt(up1**2 + down0**2 - 2 * r * up1 * down0)
    assert ends(gap) == pytest.approx((low, high))


def test_a_difference_in_skewed_tied_scores_is_no_wider_than_it_needs_to_be():
    found = auroc_differences.performance(auroc_differences.SKEWED, 300)
    assert found.width <= 1.25 and targets.is_rare(1 - found.coverage, 300)


def test_a_difference_near_1_is_guarded():
    found = auroc_differences.performance(World(40, auroc=0.99, baseline_auroc=0.95), 300, 400_000)
    assert targets.is_rare(max(found.false_passes, found.false_failures), 300)


@pytest.mark.parametrize("check", ["auroc >= 0.74", "auroc >= baseline - 0.01"])
def test_tied_scores_that_happen_to_show_no_miss_earn_no_pass(check):
    # A true recall of 98% would put the AUROC on either limit, and shows no miss in 100 one time in eight.
    rows = {"y": [1, 0, 0, 0, 0], "a": [1, 1, 1, 0, 0], "b": [1, 1, 0, 1, 0], "n": [100, 4900, 100, 100, 4900]}
    assert review(rows, models=PAIR, count="n", baseline="old", gates=[check]).verdict == "inconclusive"


@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"cluster": "c"}], ids=str)
@pytest.mark.parametrize("digits", [1, 12])
@pytest.mark.parametrize(("when", "sign"), [(">=", 1), ("<", -1)])
def test_models_that_rank_alike_differ_by_exactly_0(design, digits, when, sign):
    data = scored(100, gaps={"a": 2}) | {"w": np.random.default_rng(1).lognormal(size=100), "c": np.arange(100) // 2}
    data["a"] = data["a"].round(digits)
    data["b"] = sign * np.exp(5 * data["a"])
    models = PAIR | {"new": PAIR["new"] | {"positive_when": when}}
    result = review(data, models=models, baseline="old", gates=["auroc >= baseline"], **design)
    gap = result.comparisons[0].differences["auroc"]
    assert (gap.value, *ends(gap), gap.p_value, result.gates[0].status) == (0, 0, 0, 1, "pass")


def test_multiclass_models_that_rank_alike_differ_by_exactly_0():
    random = np.random.default_rng(0)
    y = random.integers(3, size=90)
    scores = (random.normal(size=(3, 90)) + (y == np.arange(3)[:, None])).round(1)
    data = {"y": y} | {f"a{k}": scores[k] for k in range(3)} | {f"b{k}": np.exp(scores[k]) for k in range(3)}
    models = {name: {"scores": {str(k): f"{name}{k}" for k in range(3)}} for name in "ab"}
    gap = review(data, models=models).comparisons[0].differences["macro_auroc"]
    assert (gap.value, *ends(gap), gap.p_value) == (0, 0, 0, 1)


def test_perfect_models_that_rank_differently_may_still_differ():
    data = {"y": np.repeat([0, 1], 30), "a": np.arange(60.0), "b": np.r_[29:-1:-1, 30:60].astype(float)}
    gap, reach = review(data, models=PAIR).comparisons[0].differences["auroc"], 1 - newcombe_lower(1, 30, 30)
    assert (gap.value, *ends(gap)) == pytest.approx((0, -reach, reach))


@pytest.mark.parametrize("digits", [1, 12])
def test_average_precision_follows_the_jackknife(digits):
    data = scored(80, seed=3)
    y, s = data["y"], data["s"].round(digits)
    value = average_precision_score(y, s)
    changes = np.array([average_precision_score(np.delete(y, at), np.delete(s, at)) for at in range(80)]) - value
    scores = SortedScores(ClassScores(np.sort(s[y == 0])), ClassScores(np.sort(s[y == 1])), (s.min(), s.max()))
    found = average_precision(ScoreColumn(ScoreKey("m"), scores))
    # The squares are about the value itself, and neither sum has the factor (n - 1) / n.
    assert (found.value, found.variance, found.bias) == pytest.approx((value, changes @ changes, changes.sum()))


def test_brier_has_halls_bound_on_the_side_that_it_widens():
    """Hall (1992), JRSS B 54, 221-228: this cubic of the studentised mean is close to normal."""
    data = scored(2000)
    losses, found = (data["s"] - data["y"]) ** 2, review(data, models=FROZEN).measured("m").metrics["brier"]
    t, skew = (losses.mean() - np.array(ends(found))) / losses.std(), stats.skew(losses)
    cubic = t + skew * t**2 / 3 + skew**2 * t**3 / 27 + skew / (6 * 2000)
    assert skew > 0
    assert np.sqrt(2000) * np.array([t[0], cubic[1]]) == pytest.approx([Z, -Z])


@pytest.mark.parametrize("power", [0.5, 2])
def test_the_calibration_intercept_reaches_as_far_as_the_larger_variance(power):
    """Timid scores make the regression's own variance the larger, and bold ones the sandwich."""
    data = scored(3000)
    logits = power * special.logit(data["s"])
    model = sm.GLM(data["y"], np.ones(3000), sm.families.Binomial(), offset=logits)
    fit, result = model.fit(cov_type="HC0"), review(data | {"s": special.expit(logits)}, models=FROZEN)
    found = result.measured("m").metrics["calibration_intercept"]
    assert (found.value, found.standard_error) == pytest.approx((fit.params[0], fit.bse[0]), rel=1e-4)
    assert (model.fit().bse[0] > fit.bse[0]) == (power < 1)
    nearer = min(found.value - found.low, found.high - found.value)
    assert nearer == pytest.approx(Z * max(fit.bse[0], model.fit().bse[0]), rel=1e-4)


def test_the_calibration_slope_has_the_sandwich_error():
    data = scored(3000)
    model = sm.GLM(data["y"], sm.add_constant(special.logit(data["s"])), sm.families.Binomial())
    fit, found = model.fit(cov_type="HC0"), review(data, models=FROZEN).measured("m").metrics["calibration_slope"]
    assert (found.value, found.standard_error) == pytest.approx((fit.params[1], fit.bse[1]), rel=1e-4)
    reach = Z * max(fit.bse[1], model.fit().bse[1])
    assert ends(found) == pytest.approx((fit.params[1] - reach, fit.params[1] + reach), rel=1e-4)
