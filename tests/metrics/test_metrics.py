"""Every metric against scikit-learn or statsmodels, and the invariants that hold for them all."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from sklearn import metrics as oracle
from support import FROZEN, assert_same, cells, costs, counts, point, review, scored

from cmx_report import metrics
from cmx_report.metrics import undefined

ROWS = st.lists(
    st.tuples(st.integers(0, 1), st.integers(0, 10), st.sampled_from([1, 1, 2.5, 0.2])), min_size=2, max_size=40
)


def expected(y, flagged, w):
    keys = {"y_true": y, "y_pred": flagged, "sample_weight": w}
    recall, specificity = (oracle.recall_score(**keys, pos_label=label) for label in (1, 0))
    precision, npv = (oracle.precision_score(**keys, pos_label=label, zero_division=np.nan) for label in (1, 0))
    prevalence = np.average(y, weights=w)
    return {
        "accuracy": oracle.accuracy_score(**keys),
        "balanced_accuracy": oracle.balanced_accuracy_score(**keys),
        "recall": recall,
        "specificity": specificity,
        "precision": precision,
        "npv": npv,
        "fpr": 1 - specificity,
        "fnr": 1 - recall,
        "fdr": 1 - precision,
        "false_omission_rate": 1 - npv,
        "f1": oracle.f1_score(**keys),
        "f2": oracle.fbeta_score(**keys, beta=2),
        "mcc": oracle.matthews_corrcoef(**keys) if 0 < flagged.mean() < 1 else np.nan,
        "kappa": oracle.cohen_kappa_score(y, flagged, sample_weight=w),
        "youden": oracle.balanced_accuracy_score(**keys, adjusted=True),
        "lr_positive": recall / (1 - specificity) if flagged[y == 0].any() else np.nan,
        "lr_negative": (1 - recall) / specificity if specificity else np.nan,
        "alert_rate": np.average(flagged, weights=w),
        "unflagged_rate": np.average(1 - flagged, weights=w),
        "prevalence": prevalence,
        "class_ratio": prevalence / (1 - prevalence),
    }


def values(estimates):
    return {key: np.nan if each.value is None else each.value for key, each in estimates.items()}


@pytest.mark.slow
@settings(max_examples=60)
@given(ROWS.filter(lambda rows: len({row[0] for row in rows}) == 2), st.integers(0, 10), st.booleans())
def test_metrics_agree_with_scikit_learn(rows, tenths, is_weighted):
    y, s, w = np.array(rows).T
    y, s, w = y.astype(int), s / 10, w if is_weighted else None
    columns = {"y": y, "s": s} | ({"w": w} if is_weighted else {})
    result = review(columns, thresholds=[tenths / 10], weight="w" if is_weighted else None)
    at = point(result, tenths / 10).metrics
    assert values(at) == pytest.approx(expected(y, (s >= tenths / 10).astype(int), w), nan_ok=True, abs=1e-9)
    overall = values(result.measured("m").metrics)
    assert overall["auroc"] == pytest.approx(oracle.roc_auc_score(y, s, sample_weight=w))
    assert overall["average_precision"] == pytest.approx(oracle.average_precision_score(y, s, sample_weight=w))
    assert overall["brier"] == pytest.approx(oracle.brier_score_loss(y, s, sample_weight=w))
    assert overall["gini"] == pytest.approx(2 * oracle.roc_auc_score(y, s, sample_weight=w) - 1, abs=1e-12)
    fpr, recall, _ = oracle.roc_curve(y, s, sample_weight=w)
    assert overall["ks"] == pytest.approx(np.abs(recall - fpr).max(), abs=1e-12)
    assert overall["log_loss"] == pytest.approx(oracle.log_loss(y, s, sample_weight=w))
    for each in (at | result.measured("m").metrics).values():
        assert (
            each.reason
            if each.value is None
            else each.low <= each.value <= (np.inf if each.high is None else each.high)
        )


@pytest.mark.parametrize("rows", [400, 150_000])
def test_calibration_agrees_with_statsmodels(rows):
    data = scored(rows)
    logit, found = special.logit(data["s"]), values(review(data).measured("m").metrics)
    slope = sm.GLM(data["y"], sm.add_constant(logit), sm.families.Binomial()).fit(tol=1e-12).params[1]
    intercept = sm.GLM(data["y"], np.ones(rows), sm.families.Binomial(), offset=logit).fit(tol=1e-12).params[0]
    assert (found["calibration_slope"], found["calibration_intercept"]) == pytest.approx((slope, intercept), rel=1e-7)
    assert found["observed_expected"] == pytest.approx(data["y"].sum() / data["s"].sum())


def test_the_painting_tutorial_by_hand():
    found = values(point(review(cells(16, 10, 30, 144), models=FROZEN)).metrics)
    assert set(found) == set(metrics.AT_THRESHOLD)
    assert (found["recall"], found["precision"], found["accuracy"]) == pytest.approx((16 / 46, 16 / 26, 0.8))
    assert (found["prevalence"], found["class_ratio"]) == pytest.approx((46 / 200, 46 / 154))


@pytest.mark.parametrize(
    ("when", "wanted"), [(">=", (2, 0, 0, 1)), (">", (1, 0, 1, 1)), ("<=", (1, 1, 1, 0)), ("<", (0, 1, 2, 0))]
)
def test_a_score_on_the_threshold_follows_the_rule(when, wanted):
    model = {"score": "s", "threshold": 0.5, "positive_when": when}
    assert counts(review({"y": [1, 1, 0], "s": [0.9, 0.5, 0.1]}, models={"m": model})) == wanted


def test_float32_is_compared_in_float32():
    scores = np.array([0.7, 0.1], np.float32)
    assert float(scores[0]) < 0.7
    assert counts(review({"y": [1, 0], "s": scores}, thresholds=[0.7]), 0.7) == (1, 0, 0, 1)


def test_one_class_leaves_metrics_undefined_and_recommends_nothing():
    result = review(cells(0, 2, 0, 5), thresholds=[0.3, 0.5])
    assert point(result).metrics["recall"].value is None
    assert result.measured("m").metrics["auroc"].reason == undefined.ONE_CLASS
    assert result.recommendations[0].status == "undefined"


def test_row_order_and_label_spelling_change_nothing():
    data, order = scored(200), np.random.default_rng(1).permutation(200)
    respelt = {"y": np.where(data["y"][order], " YES", "no"), "s": data["s"][order]}
    assert_same(review(data, models=FROZEN), review(respelt, models=FROZEN))


def test_counts_equal_repeated_rows():
    data, times = scored(60), np.random.default_rng(1).integers(0, 5, 60)
    repeated = {name: column.repeat(times) for name, column in data.items()}
    assert_same(review(data | {"n": times}, count="n", models=FROZEN), review(repeated, models=FROZEN))


def test_weights_are_not_a_sample_size():
    data = scored(200)
    plain, heavy = review(data, models=FROZEN), review(data | {"w": [1000.0] * 200}, weight="w", models=FROZEN)
    for key in ("recall", "mcc"):
        one, other = (point(each).metrics[key] for each in (plain, heavy))
        assert (one.value, one.low, one.high) == pytest.approx((other.value, other.low, other.high))
    assert "approximate" in point(heavy).metrics["recall"].method


def test_copies_within_a_cluster_add_no_certainty():
    data = scored(300) | {"c": np.arange(300)}
    copied = ({name: column.repeat(times) for name, column in data.items()} for times in (2, 20))
    results = [review(data, models=FROZEN), *(review(each, cluster="c", models=FROZEN) for each in copied)]
    for key in ("recall", "cost", "auroc"):
        estimates = (each.measured("m").estimate(key, "equal costs") for each in results)
        independent, two_a_cluster, twenty_a_cluster = (each.high - each.low for each in estimates)
        assert two_a_cluster > 0.95 * independent
        assert twenty_a_cluster == pytest.approx(two_a_cluster, rel=0.05)


def test_costs_by_case_and_a_restated_prevalence():
    data = {"y": [1, 1, 1, 0, 0], "s": [0.9, 0.1, 0.1, 0.9, 0.1], "amount": [5, 10, 30, None, None]}
    by_case = point(review(data, models=FROZEN, priorities=costs({"column": "amount", "times": 2, "plus": 1}, 4)))
    assert by_case.priorities["p"]["cost"].value == pytest.approx((21 + 61 + 4) / 5)
    restated = point(review(data, models=FROZEN, priorities=costs(10, prevalence=0.01))).priorities["p"]
    assert restated["cost"].value == pytest.approx(0.01 * 2 / 3 * 10 + 0.99 / 2)
    assert restated["precision"].value == pytest.approx((0.01 / 3) / (0.01 / 3 + 0.99 / 2))


@pytest.mark.parametrize("is_weighted", [False, True])
def test_multiclass_agrees_with_scikit_learn(is_weighted):
    random = np.random.default_rng(0)
    y, w = random.integers(4, size=300), random.lognormal(size=300) if is_weighted else np.ones(300)
    p = special.softmax(random.normal(size=(300, 4)) + 1.5 * np.eye(4)[y], axis=1)
    columns = {"y": y, "w": w} | {f"p{index}": p[:, index] for index in range(4)}
    scores = {index: f"p{index}" for index in (2, 0, 3, 1)}
    result = review(columns, classes=[0, 1, 2, 3], weight="w", models={"m": {"scores": scores}})
    found, named = values(result.measured("m").metrics | point(result, None).metrics), p.argmax(axis=1)
    np.testing.assert_allclose(point(result, None).matrix, oracle.confusion_matrix(y, named, sample_weight=w))
    wanted = {
        "accuracy": oracle.accuracy_score(y, named, sample_weight=w),
        "mcc": oracle.matthews_corrcoef(y, named, sample_weight=w),
        "kappa": oracle.cohen_kappa_score(y, named, sample_weight=w),
        "log_loss": oracle.log_loss(y, p, sample_weight=w),
        "recall[2]": oracle.recall_score(y, named, average=None, sample_weight=w)[2],
    }
    for kind in ("macro", "weighted"):
        three = oracle.precision_recall_fscore_support(y, named, average=kind, sample_weight=w)[:3]
        wanted |= dict(zip((f"{kind}_precision", f"{kind}_recall", f"{kind}_f1"), three, strict=True))
        wanted[f"{kind}_auroc"] = oracle.roc_auc_score(y, p, multi_class="ovr", average=kind, sample_weight=w)
    assert {key: found[key] for key in wanted} == pytest.approx(wanted)


def test_the_interval_of_multiclass_log_loss_is_that_of_a_mean():
    random = np.random.default_rng(0)
    y = random.integers(3, size=50_000)
    p = special.softmax(random.normal(size=(50_000, 3)) + 2 * np.eye(3)[y], axis=1)
    columns = {"y": y} | {str(index): p[:, index] for index in range(3)}
    loss = review(columns, models={"m": {"scores": {name: name for name in "012"}}}).measured("m").metrics["log_loss"]
    error = np.log(p[np.arange(50_000), y]).std() / np.sqrt(50_000)
    assert loss.high - loss.low == pytest.approx(2 * 1.96 * error, rel=0.06)


def test_an_average_says_what_it_left_out():
    result = review({"y": list("aabbc"), "d": list("aabbb")}, classes=list("abc"), models={"m": {"prediction": "d"}})
    average = point(result, None).metrics["macro_precision"]
    assert average.value == pytest.approx((1 + 2 / 3) / 2)
    assert "leaves out c" in average.reason


def test_a_cost_matrix_names_the_class_of_least_expected_cost():
    columns = {"y": list("abc"), "a": [0.8, 0.1, 0.7], "b": [0.19, 0.9, 0.0], "c": [0.01, 0.0, 0.3]}
    models, priorities = (
        {"m": {"scores": {name: name for name in "abc"}}},
        {"p": {"costs": {"matrix": {"c": {"a": 10}}}}},
    )
    assert review(columns, models=models, priorities=priorities).measured("m").chosen("p").matrix == np.eye(3).tolist()
    assert counts(review(columns, models=models, positive="c", thresholds=[0.2]), 0.2) == (1, 0, 0, 2)


@pytest.mark.slow
def test_scores_that_differ_only_by_rounding_have_no_calibration_slope():
    for seed in range(20):
        random = np.random.default_rng(seed)
        data = {"y": random.integers(2, size=60), "s": 0.1 + random.integers(3, size=60) * np.spacing(0.1)}
        assert review(data).measured("m").metrics["calibration_slope"].value is None
