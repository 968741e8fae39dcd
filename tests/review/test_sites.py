"""`sites`, from the config to the results."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import special, stats
from support import FROZEN, assert_same, cells, command, costs, hospitals, refusal, review, review_each, write_config

import cmx_report
from cmx_report.result import parse_result

SHIFTS = dict(zip("abcdef", (-0.9, -0.3, 0, 0.1, 0.4, 1), strict=True))
PARTS = hospitals(SHIFTS)
ALL = pl.concat(PARTS.values())


def summary(result, key, model="m"):
    (found,) = (one for one in result.sites if (one.model, one.metric) == (model, key))
    return found


def of_counts(by_site, **config):
    frames = [pl.DataFrame(cells(*own) | {"hospital": name}) for name, own in by_site.items()]
    return review(pl.concat(frames), models=FROZEN, sites="hospital", **config)


@pytest.fixture(scope="module")
def result():
    return review(ALL, models=FROZEN, sites="hospital", priorities=costs(4))


def test_each_metric_is_pooled_on_its_usual_scale(result):
    assert {one.metric: one.scale for one in result.sites} == {
        **dict.fromkeys(("recall", "specificity", "precision", "auroc"), "logit"),
        **dict.fromkeys(("cost", "observed_expected"), "log"),
        **dict.fromkeys(("calibration_intercept", "calibration_slope"), "identity"),
    }
    for one in result.sites:
        assert one.new_site.low < one.estimate.low < one.estimate.value < one.estimate.high < one.new_site.high
    assert parse_result(result.to_json(), "r").sites == result.sites


def test_a_pooled_share_is_the_inverse_variance_mean_of_the_logits(result):
    flagged = [rows.filter(pl.col("s") >= 0.5)["y"] for rows in PARTS.values()]
    right, wrong = np.array([(own.sum(), len(own) - own.sum()) for own in flagged]).T
    found, logits = summary(result, "precision"), np.log(right / wrong)
    weights = 1 / (1 / right + 1 / wrong + found.spread**2)
    mean = np.average(logits, weights=weights)
    ends = stats.t.interval(0.95, 5, mean, np.sqrt(np.average((logits - mean) ** 2, weights=weights) / 5))
    assert [found.estimate.value, found.estimate.low, found.estimate.high] == approx(special.expit([mean, *ends]))
    assert [one.value for one in found.by_site.values()] == approx(right / (right + wrong)) and found.spread > 0.3


def test_datasets_as_sites_give_what_a_column_does(result):
    listed = review_each(PARTS, sites=list(PARTS), priorities=costs(4))
    assert {one.dataset for one in listed.sites} == {None} and {one.dataset for one in result.sites} == {"test"}
    assert_same(listed, result, ["sites"], keys={"value", "low", "high", "spread"})


def test_counts_give_what_their_rows_do():
    rows = ALL.with_columns(pl.col("s").round(2)).drop("t")
    counted = review(rows.group_by(rows.columns).len(), models=FROZEN, sites="hospital", count="len")
    assert_same(
        counted, review(rows, models=FROZEN, sites="hospital"), ["sites"], keys={"value", "low", "high"}, rel=1e-5
    )


def test_copies_of_a_row_within_its_cluster_add_no_evidence(result):
    copies = pl.concat([ALL.with_row_index("patient")] * 4)
    clustered, plain = (review(copies, models=FROZEN, sites="hospital", **own) for own in ({"cluster": "patient"}, {}))
    once = summary(result, "recall")
    assert summary(clustered, "recall").spread == approx(once.spread, abs=0.01)
    assert summary(plain, "recall").spread > once.spread + 0.01


def test_the_tuning_rows_are_no_site():
    found = review(ALL.with_row_index("id"), id="id", tune_on=0.5, sites="hospital")
    assert {one.dataset for one in found.sites} == {"test"}


def test_a_site_that_lacks_a_class_is_left_out_of_what_needs_it():
    found = of_counts({"a": (40, 9, 10, 80), "b": (30, 20, 5, 90), "c": (50, 5, 20, 60), "d": (0, 6, 0, 70)})
    assert summary(found, "recall").left_out == {"d": "there are no actual positives"}
    assert summary(found, "auroc").left_out == {"d": "only one class occurs"}
    assert list(summary(found, "recall").by_site) == list("abc")
    assert list(summary(found, "specificity").by_site) == list("abcd")


def test_a_metric_that_two_sites_have_is_not_pooled():
    found = summary(of_counts({"a": (40, 9, 10, 80), "b": (30, 20, 5, 90), "c": (0, 6, 0, 70)}), "recall")
    assert (found.estimate.value, found.new_site, found.estimate.reason) == (None, None, "fewer than 3 sites have it")


def test_a_perfect_site_counts_and_all_perfect_sites_give_no_range():
    found = of_counts({"a": (40, 0, 0, 80), "b": (30, 0, 9, 90), "c": (50, 0, 6, 60)})
    recall, specificity = summary(found, "recall"), summary(found, "specificity")
    assert recall.by_site["a"].value == 1 and 0.8 < recall.estimate.value < 1 and recall.new_site.high == 1
    assert (specificity.estimate.value, specificity.estimate.low, specificity.new_site) == (1, None, None)


def test_blank_and_pooled_values_are_no_sites():
    small = hospitals({"tiny": 0, "wee": 0}, rows=40)
    rows = pl.concat([ALL, *small.values(), PARTS["a"].with_columns(hospital=pl.lit(None, pl.String))])
    found = review(rows, models=FROZEN, sites="hospital", slices=[{"column": "hospital", "pool_below": 50}])
    assert list(summary(found, "recall").by_site) == list(SHIFTS) and len(summary(found, "recall").left_out) == 2
    assert b"tiny" not in found.to_json()


@pytest.mark.parametrize(
    ("model", "keys"),
    [
        ({"prediction": "said"}, {"recall", "specificity", "precision", "cost"}),
        ({"score": "points", "threshold": 50}, {"recall", "specificity", "precision", "cost", "auroc"}),
    ],
)
def test_only_the_metrics_that_a_model_has_are_listed(model, keys):
    rows = ALL.with_columns(said=(pl.col("s") > 0.5).cast(int), points=100 * pl.col("s"))
    assert {one.metric for one in review(rows, models={"m": model}, sites="hospital").sites} == keys


def test_other_tasks_pool_their_own_metrics():
    random = np.random.default_rng(0)
    labels = random.integers(3, size=900)
    scores = special.softmax(2 * np.eye(3)[labels] + random.normal(size=(900, 3)), axis=1)
    columns = {"y": labels, "hospital": random.choice(list("abc"), 900), **dict(zip("012", scores.T, strict=True))}
    model = {"m": {"scores": {name: name for name in "012"}}}
    found = review(columns, models=model, classes=list("012"), sites="hospital")
    assert {one.metric for one in found.sites} == {"accuracy", "macro_auroc", "cost"}
    assert summary(found, "accuracy").estimate.value == approx(np.mean(scores.argmax(1) == labels), abs=0.005)
    columns |= {"u": labels == 0, "v": labels == 1}
    found = review(columns, label=["u", "v"], models={"m": {"scores": {"u": "0", "v": "1"}}}, sites="hospital")
    assert summary(found, "exact_match").new_site.low > 0


def test_pending_labels_widen_what_is_known_of_each_site(result):
    is_known = np.random.default_rng(0).random(len(ALL)) < 0.3
    rows = ALL.with_columns(y=pl.when(pl.Series(is_known)).then("y"))
    pending = summary(review(rows, models=FROZEN, sites="hospital", unlabelled="pending"), "recall")
    whole = summary(result, "recall").estimate
    assert pending.estimate.low < whole.value < pending.estimate.high and not pending.left_out


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({"sites": ["a", "b"]}, "at least 3 datasets"),
        ({"sites": ["a", "b", "cc"]}, "'cc' is not a dataset"),
        ({"sites": ["a", "b", "a"]}, "listed twice"),
        ({"sites": ["a", "b", "c"], "tune_on": "a"}, "tunes the rule"),
        ({"sites": "hospital"}, "names 1 site in a judged dataset"),
        ({"sites": "ward"}, "'ward'"),
        ({"sites": "hospital", "cluster": "Hospital"}, "`cluster`"),
    ],
)
def test_what_is_no_sample_of_sites_is_refused(config, said):
    assert said in refusal(review_each, PARTS, **config)


def test_thresholds_of_each_sites_own_are_refused_and_shared_groups_are_not():
    parts = {
        name: own.with_columns(code=pl.lit(name * 2), ward=pl.int_range(pl.len()) % 2) for name, own in PARTS.items()
    }
    for frames, sites in ((parts, list(parts)), ({"all": pl.concat(parts.values())}, "hospital")):
        for column in ("hospital", "code"):
            models = {"m": {"score": "s", "threshold_by": column}}
            assert "a new site would not" in refusal(review_each, frames, sites=sites, models=models)
        assert review_each(frames, sites=sites, models={"m": {"score": "s", "threshold_by": "ward"}}).sites


@pytest.mark.parametrize("column", ["y", "s"])
def test_a_site_whose_rows_are_all_dropped_is_listed(column):
    rows = ALL.with_columns(pl.when(pl.col("hospital") != "b").then(column))
    found = summary(review(rows, models=FROZEN, sites="hospital", missing="drop"), "recall")
    assert found.left_out == {"b": "every row there lacks a value"}


def test_compare_takes_the_sites_as_an_array(result):
    found = cmx_report.compare(ALL["y"], {"m": {"score": ALL["s"], "threshold": 0.5}}, sites=ALL["hospital"].to_list())
    assert summary(found, "recall") == summary(result, "recall")


def test_a_review_without_sites_stores_none():
    assert b'"sites"' not in review(ALL, models=FROZEN, slices="hospital").to_json()


@pytest.mark.slow
def test_check_refuses_the_sites_that_a_run_would():
    config = write_config(ALL, sites="hospital", models={"m": {"score": "s", "threshold_by": "hospital"}})
    done = command("check", config)
    assert done.returncode == 2 and refusal(cmx_report.run, config) in done.stderr
