import operator
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import assert_same, cells, codes, costs, counts, review, scored

RULES = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
ROWS = st.lists(st.tuples(st.integers(0, 1), st.integers(-4, 8)), min_size=2, max_size=25).filter(
    lambda rows: len({label for label, _ in rows}) == 2
)


def matrix(y, flagged):
    return tuple(int(np.sum((y == actual) & (flagged == named))) for actual, named in ((1, 1), (0, 1), (1, 0), (0, 0)))


@pytest.mark.slow
@settings(max_examples=150)
@given(
    ROWS,
    st.integers(1, 4),
    st.integers(1, 4),
    st.sampled_from(list(RULES)),
    st.sampled_from([0, 50, 75]),
    st.booleans(),
)
def test_the_recommendation_is_the_brute_force_optimum(rows, miss, alarm, when, floor, among_all):
    y, s = np.array(rows).T
    s, listed = s / 7, [-0.3, 0, 2 / 7, 0.5, 1]
    tried = [matrix(y, RULES[when](s, each)) for each in ([-9, 9, *s] if among_all else listed)]
    allowed = [each for each in tried if Fraction(each[0], each[0] + each[2]) >= Fraction(floor, 100)]

    def order(cell):
        tp, fp, fn, _ = cell
        return miss * fn + alarm * fp, 0 if miss == alarm else fn if miss > alarm else fp, tp + fp

    result = review(
        {"y": y, "s": s},
        models={"m": {"score": "s", "positive_when": when}},
        thresholds=[] if among_all else listed,
        priorities=costs(miss / 10, alarm / 10, require=[f"recall >= {floor}%"], evidence="estimate"),
    )
    (pick,) = result.recommendations
    assert pick.status == ("ok" if allowed else "infeasible")
    if allowed:
        assert counts(result, pick.threshold) == min(allowed, key=order) == matrix(y, RULES[when](s, pick.threshold))


@pytest.mark.slow
@settings(max_examples=40)
@given(ROWS, st.sampled_from(["f1", "precision", "youden"]))
def test_maximize_reaches_the_highest_value(rows, key):
    y, s = np.array(rows).T
    formula = {
        "f1": lambda tp, fp, fn, tn: 2 * tp / (2 * tp + fp + fn),
        "precision": lambda tp, fp, fn, tn: tp / (tp + fp),
        "youden": lambda tp, fp, fn, tn: tp / (tp + fn) - fp / (fp + tn),
    }[key]
    (pick,) = review({"y": y, "s": s}, priorities={"p": {"maximize": key}}).recommendations
    assert pick.value == pytest.approx(max(formula(*matrix(y, s >= each)) for each in s))


def test_the_threshold_is_the_shortest_decimal():
    assert review({"y": [0, 1], "s": [0.036512, 0.036689]}).recommendations[0].threshold == 0.0366


def test_a_bound_takes_the_highest_threshold_that_the_binomial_allows():
    data = scored(700)
    result = review(data, priorities=costs(1, 20, require=["recall >= 0.9"]))
    (pick,), positives = result.recommendations, data["y"].sum()
    needed = min(hits for hits in range(positives + 1) if stats.binom.sf(hits - 1, positives, 0.9) <= 0.05)
    assert counts(result, pick.threshold)[0] == needed
    assert pick.by_estimate.threshold > pick.threshold
    assert pick.by_estimate.gain > 0


def test_too_few_positives_say_how_many_it_takes():
    result = review(cells(40, 0, 0, 60), priorities=costs(5, require=["recall >= 0.95"]))
    assert (result.recommendations[0].status, result.exit_code) == ("infeasible", 3)
    assert result.recommendations[0].requirements[0].cases_needed == 59
    # At the end of a plan the level is 0.025, which takes 72 positives, or 180 such cases.
    assert 180 <= result.more_cases.planned_cases["test"] <= 200


def test_requirements_that_no_data_would_meet_fail_without_gates():
    result = review(cells(200, 200, 200, 200), priorities=costs(5, require=["recall >= 0.9", "fpr <= 0.1"]))
    assert result.exit_code == 1


def test_tuning_rows_choose_and_other_rows_measure():
    data = scored(1000) | {"c": np.arange(1000) // 4}
    result = review(data, tune_on=0.3, cluster="c")
    tuning, test = result.datasets
    assert (tuning.rows_used, test.rows_used, tuning.clusters + test.clusters) == (300, 700, 250)
    assert result.recommendations[0].origin == "tuned"
    assert not codes(result) & {"exploratory", "tune-test-overlap"}


def test_without_tune_on_the_cost_is_also_estimated_out_of_bag():
    result = review(scored(300), priorities=costs(5))
    assert "exploratory" in codes(result)
    assert result.recommendations[0].out_of_bag > result.recommendations[0].value


def equal_models(seed):
    """Eight models whose scores are normal, 1.5 apart between the classes, and independent given the class."""
    random = np.random.default_rng(seed)
    y = (random.random(300) < 0.3).astype(int)
    return {"y": y} | {f"m{index}": random.normal(1.5 * y) for index in range(8)}


EIGHT = {f"m{index}": {"score": f"m{index}"} for index in range(8)}


def recommendation(result):
    return next(one for one in result.recommendations if one.model == result.candidate)


@pytest.mark.slow
@pytest.mark.parametrize("frozen", [0, 7])
def test_the_out_of_bag_cost_of_the_best_of_eight_is_its_cost_on_new_cases(frozen):
    models, found = EIGHT | {name: {"score": name, "threshold": 0.25} for name in list(EIGHT)[:frozen]}, []
    for seed in range(40 if frozen else 20):
        pick = recommendation(review(equal_models(seed), models=models, priorities=costs(5)))
        if pick.origin == "exploratory":
            true_cost = 5 * 0.3 * stats.norm.cdf(pick.threshold, 1.5) + 0.7 * stats.norm.sf(pick.threshold)
            found.append((pick.out_of_bag, true_cost))
    estimated, true = np.mean(found, axis=0)
    assert estimated == pytest.approx(true, rel=0.05)


def test_a_stated_candidate_and_a_clear_winner_have_the_out_of_bag_cost_that_they_have_alone():
    data = equal_models(0)
    data["m0"] = data["m0"] + 1.5 * data["y"]

    def out_of_bag(models, **config):
        return recommendation(review(data, models=models, priorities=costs(5), **config)).out_of_bag

    assert out_of_bag(EIGHT, candidate="m3") == pytest.approx(out_of_bag({"m3": EIGHT["m3"]}))
    assert out_of_bag(EIGHT) == pytest.approx(out_of_bag({"m0": EIGHT["m0"]}))


def test_a_choice_that_a_resample_cannot_repeat_has_no_out_of_bag_cost():
    pick = recommendation(review(equal_models(0), models=EIGHT, priorities=costs(5, maximize="auroc")))
    assert (pick.origin, pick.out_of_bag) == ("exploratory", None)


def test_the_choice_holds_over_the_stated_cost_ratios_and_no_further():
    data = scored(500)
    result = review(data, priorities=costs(5))
    stability, (_, fp, fn, _) = result.priorities[0].stability, counts(result, result.recommendations[0].threshold)
    others = np.array([matrix(data["y"], data["s"] >= each) for each in [*data["s"], 2]])

    def excess(ratio):
        return (ratio * fn + fp) / (ratio * others[:, 2] + others[:, 1]).min()

    assert (excess(stability.rule_from), excess(stability.rule_to)) == pytest.approx((1.01, 1.01))


def test_a_lone_frozen_rule_claims_no_range_of_costs():
    assert review(scored(100), models={"m": {"score": "s", "threshold": 0.5}}).priorities[0].stability is None


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("when", list(RULES))
@pytest.mark.parametrize("score", [0.00014, 0.0, -3.0, 1e-310, 1 / 3, 1e30])
def test_a_threshold_parts_neighbouring_floats(score, when, kind):
    s, y = np.array([score, np.nextafter(kind(score), kind("inf"))], kind), [0, 1] if ">" in when else [1, 0]
    (pick,) = review({"y": y, "s": s}, models={"m": {"score": "s", "positive_when": when}}).recommendations
    assert RULES[when](s, pick.threshold).tolist() == y


def test_a_resample_that_lacks_a_class_is_passed_over():
    data = {"y": [1] * 57 + [0] * 3, "s": np.random.default_rng(0).uniform(0.2, 1, 60).round(3)}
    (pick,) = review(data, priorities=costs(20, maximize="recall", prevalence=0.01)).recommendations
    assert pick.status == "ok" and pick.out_of_bag > 0


@pytest.mark.parametrize("keys", [{"id": "i"}, {"cluster": "c"}, {"id": "i", "count": "n"}])
def test_the_order_of_the_rows_does_not_move_the_split_and_the_seed_does(keys):
    frame = pl.DataFrame(scored(600)).with_columns(i=pl.int_range(600), c=pl.int_range(600) // 3, n=2)
    first, shuffled, reseeded = (
        review(rows, tune_on=0.3, seed=seed, priorities=costs(5), **keys)
        for rows, seed in ((frame, 0), (frame.sample(fraction=1, shuffle=True, seed=1), 0), (frame, 1))
    )
    assert_same(first, shuffled)
    assert first.measured("m").metrics["auroc"].value != reseeded.measured("m").metrics["auroc"].value
    tuning, rest = (np.array(side.class_cases) for side in first.datasets)
    assert tuning / (tuning + rest) == pytest.approx([0.3, 0.3], abs=0.03 if "cluster" in keys else 0.003)
