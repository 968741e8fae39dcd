"""Rows whose label is pending: kept, and stood for by the labelled rows."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import special
from sklearn import metrics as sk
from support import FROZEN, PLAIN, assert_same, codes, costs, pdf_pages, point, refusal, review, scored

import cmx_report
from cmx_report.config import load
from cmx_report.data.engines import load_locally
from cmx_report.data.inputs import Inputs
from cmx_report.review.context import ReviewContext
from cmx_report.stats.search.segmentation import LabelCounts, segments
from cmx_report.stats.summaries.post_stratification import stratum_factors, with_levels_joined


def hidden(data, chance, seed=0):
    """The same rows, each keeping its label with this probability."""
    is_kept = np.random.default_rng([seed, 1]).random(len(data["y"])) < chance
    return data | {"y": pl.Series(data["y"]).set(pl.Series(~is_kept), None)}


def pending(data, **config):
    return review(data, **{"unlabelled": "pending", "models": FROZEN, "priorities": costs(5)} | config)


def test_the_estimates_are_those_of_post_stratification_by_hand():
    # Each score is a band. Of the 100 flagged rows 50 have a label, and of the 400 others 40 do.
    y = [1] * 40 + [0] * 10 + [None] * 50 + [1] * 4 + [0] * 36 + [None] * 360
    result = pending({"y": y, "s": [0.9] * 100 + [0.1] * 400})
    found, (dataset,) = point(result), result.datasets
    assert dict(found.counts) == approx({"tp": 80, "fp": 20, "fn": 40, "tn": 360})
    assert found.priorities["p"]["cost"].value == approx((5 * 40 + 20) / 500)
    assert (dataset.rows_used, dataset.cases, dataset.labelled, dataset.class_cases) == (500, 500, 90, [46, 44])
    assert result.measured("m").metrics["labelled"].value == approx(0.18)
    assert "rows-dropped" not in codes(result)


def test_what_needs_no_label_is_as_if_every_label_were_in():
    data = scored(3000) | {"g": np.arange(3000) % 2}
    config = {"thresholds": [0.33], "slices": ["g"], "models": FROZEN}
    late, whole = pending(hidden(data, 0.2), **config), review(data, **config)
    for place in ({}, {"threshold": 0.33}, {"part": {"g": "1"}}):
        assert dict(point(late, **place).metrics["alert_rate"]) == approx(
            dict(point(whole, **place).metrics["alert_rate"])
        )


def test_with_every_label_in_nothing_changes():
    data, config = scored(500, gaps={"s": 1.5, "t": 2}), {"models": FROZEN | {"n": {"score": "t"}}, "tune_on": 0.5}
    late, whole = pending(data, **config), review(data, priorities=costs(5), **config)
    assert_same(late, whole, ("recommendations", "comparisons", "leaderboard"))
    assert late.measured("n").points == whole.measured("n").points


@pytest.mark.parametrize(
    "chance",
    [lambda s: np.where(s >= 0.5, 1, 0.15), lambda s: 0.05 + 0.9 * s**2, lambda s: 0.9 - 0.85 * (s > 0.7)],
    ids=["flagged first", "by score", "top left for later"],
)
def test_uneven_labels_give_the_figures_of_all_rows(chance):
    data = scored(60_000)
    result, y, s = pending(hidden(data, chance(data["s"]))), data["y"], data["s"]
    found = point(result).metrics | result.measured("m").metrics
    truth = {
        "recall": sk.recall_score(y, s >= 0.5),
        "precision": sk.precision_score(y, s >= 0.5),
        "prevalence": y.mean(),
    }
    for key, value in (truth | {"auroc": sk.roc_auc_score(y, s), "brier": sk.brier_score_loss(y, s)}).items():
        assert found[key].value == approx(value, abs=0.012) and found[key].low - 0.002 < value < found[key].high + 0.002
    assert "selective-labels" in codes(result)


def test_a_threshold_is_tuned_for_all_rows():
    data = scored(60_000)
    late = pending(hidden(data, np.where(data["s"] >= 0.5, 1, 0.1)), models=PLAIN["models"]).recommendations[0]
    assert late.value == approx(review(data, priorities=costs(5)).recommendations[0].value, rel=0.03)


def test_even_labels_raise_no_finding_and_uneven_scores_do_with_no_uneven_decision():
    data = scored(6000)
    assert "selective-labels" not in codes(pending(hidden(data, 0.4)))
    never_flags = {"m": {"score": "s", "threshold": 0.9999}}
    assert "selective-labels" in codes(pending(hidden(data, data["s"]), models=never_flags))


@pytest.mark.parametrize(
    "chance", [lambda s: 0 * s, lambda s: s >= 0.5, lambda s: s >= 0.2], ids=["none", "flagged", "band"]
)
def test_figures_that_no_label_can_stand_for_are_undefined_and_the_report_is_written(chance):
    data = scored(3000) | {"g": np.arange(3000) % 2}
    gates = ["recall >= 0.1", "auroc >= 0.5", {"check": "precision >= 0.1", "in_each": "g"}, "alert_rate <= 0.9"]
    result = pending(hidden(data, chance(data["s"])), gates=gates)
    assert [gate.status for gate in result.gates] == ["inconclusive"] * 4 + ["pass"] and result.exit_code == 3
    assert point(result).counts is None and point(result).metrics["recall"].value is None
    assert result.headline.startswith("Wait for more labels")
    result.write("out", "pdf,html,csv,md,junit")
    assert f"It flags {(data['s'] >= 0.5).mean():.1%} of cases" in pdf_pages("out/report.pdf")[0]


def test_a_band_that_lacks_a_label_by_chance_is_joined_to_its_neighbour():
    known, late = np.array([[10.0], [0], [0], [10]]), np.array([[90.0], [10], [20], [90]])
    assert stratum_factors(known, late, known, 0).ravel() == approx([11, 0, 0, 12])
    assert stratum_factors(known, late * [[1], [10], [10], [1]], known, 0) is None


def test_a_gap_is_judged_by_the_bands_around_it_and_not_by_the_well_labelled_top():
    known = np.array([0.0, *[2] * 9, *[1000] * 10])[:, None]
    late = np.array([40.0, *[38] * 9, *[0] * 10])[:, None]
    assert stratum_factors(known, late, known, 0)[:3].ravel() == approx([0, 40, 20])


def test_a_slice_with_no_label_is_inconclusive_beside_one_that_passes():
    data = scored(2000) | {"g": np.arange(2000) % 2}
    result = pending(hidden(data, data["g"]), gates=[{"check": "recall >= 0.3", "in_each": "g"}])
    assert [gate.status for gate in result.gates] == ["inconclusive", "pass"]
    assert result.evaluation("test", "m", {"g": "0"}).cases == 1000


def test_more_data_is_asked_for_in_labelled_cases():
    data = scored(1000)
    result = pending(hidden(data, 0.2), gates=["recall >= 0.6"])
    assert (
        f"up from {result.datasets[0].labelled}" in result.gates[0].reason and "more labelled cases" in result.headline
    )


@pytest.mark.parametrize(
    ("checks", "status"), [(["labelled >= 25%", "cases >= 400"], "pass"), (["labelled > 25%", "cases > 400"], "fail")]
)
def test_the_feed_itself_can_be_gated(checks, status):
    data = scored(400) | {"y": [1, None, None, None, 0, None, None, None] * 50}
    assert [gate.status for gate in pending(data, gates=checks).gates] == [status] * 2


def test_labelled_counts_the_rows_that_were_dropped_for_lack_of_a_label():
    data = {"y": [1, 0, None, None], "s": [0.9, 0.1, 0.9, 0.1]}
    labelled, cases = review(data, models=FROZEN, missing="drop", gates=["labelled >= 60%", "cases >= 2"]).gates
    assert (labelled.value, labelled.status, cases.value) == (0.5, "fail", 2)


def test_a_shrunken_feed_fails_against_the_previous_run():
    config = {"models": FROZEN, "history": "h.sqlite", "gates": ["cases >= previous * 0.5"]}
    assert [review(scored(rows), **config).verdict for rows in (400, 300, 100)] == ["inconclusive", "pass", "fail"]


def test_the_same_rows_with_more_labels_are_not_their_own_previous():
    data, config = scored(2000), {"history": "h.sqlite", "gates": ["recall >= previous - 0.2"]}
    pending(hidden(data, 0.5), **config)
    assert pending(hidden(data, 0.9), **config).gates[0].no_previous == "same_rows"


def test_multiclass_rows_are_reweighted_by_their_decisions():
    y, said = ["a"] * 8 + ["b"] * 2 + ["b"] * 5 + [None] * 45 + ["c"] * 10, ["a"] * 10 + ["b"] * 50 + ["c"] * 10
    config = {"classes": ["a", "b", "c"], "models": {"m": {"prediction": "d"}}, "priorities": {}}
    assert point(pending({"y": y, "d": said}, **config), None).matrix == [[8, 0, 0], [2, 50, 0], [0, 0, 10]]


@pytest.mark.parametrize("positive", [{}, {"positive": "fraud"}])
def test_a_first_file_with_no_label_at_all_is_read(positive):
    pl.DataFrame({"y": [""] * 4, "s": [0.1, 0.2, 0.3, 0.9]}).write_csv("p.csv")
    config = PLAIN | {"models": FROZEN, "datasets": {"test": "p.csv"}, "unlabelled": "pending"} | positive
    assert point(cmx_report.run(config)).metrics["alert_rate"].value == 0.25


def test_what_it_cannot_go_with_is_refused_and_a_missing_label_points_to_it():
    data = hidden(scored(100), 0.5)
    assert "cannot go with `fold`" in refusal(pending, data, fold="s")
    assert "unlabelled: pending" in refusal(review, data)
    assert "the value is missing" in refusal(pending, data | {"s": [None, *special.expit(np.arange(99.0))]})


def claims(rows=40_000, seed=0):
    """The site, the weight and another model's score each tell of the class beyond the score."""
    random = np.random.default_rng(seed)
    s, other, site, w = *random.normal(size=(2, rows)), random.integers(0, 6, rows), random.uniform(1, 3, rows)
    y = random.random(rows) < special.expit(1.5 * s + other + 1.5 * (site % 2) + w - 4.5)
    data = {"y": y.astype(int), "s": special.expit(s - 1), "t": other, "site": site, "w": w}
    return data | {"a": random.uniform(1, 400, rows).round(), "d": (other > 0).astype(int)}


BY_AMOUNT = costs({"column": "a", "max": 400})


def cost_of(data, weights=None):
    is_flagged = data["s"] >= 0.5
    return np.average(np.where(data["y"], data["a"] * ~is_flagged, is_flagged), weights=weights)


def unexplained(data, **config):
    stated = load(PLAIN | {"unlabelled": "pending", "models": FROZEN} | config, frames={"test"}).config
    context = ReviewContext(stated, load_locally(stated, Inputs(Path(), {"test": pl.DataFrame(data)})))
    return context.tuning.unexplained


def test_a_queue_that_ends_inside_a_band_is_cut_there():
    # The top 200 are labelled, and every tenth of the rest. The quantiles alone leave ranks 100 to 499 in one band.
    rank = np.arange(10_000)
    y = np.where(rank < 200, 1, (rank // 10) % 2 * (rank < 500) + (rank // 10 % 10 == 0) * (rank >= 500))
    data = hidden({"y": y, "s": 1 - rank / 10_000}, (rank < 200) | (rank % 10 == 5))
    found = point(pending(data, models={"m": {"score": "s", "threshold": 0.95005}}), 0.95005)
    assert found.metrics["precision"].value == approx(y[:500].mean(), abs=0.01)


@pytest.mark.parametrize(
    ("chance", "config"),
    [
        (lambda rows: np.where(rows["a"] < 150, 0.95, 0.15), {}),
        (lambda rows: 0.9 - rows["a"] / 500, {}),
        (lambda rows: np.where((rows["a"] < 200) == (rows["s"] < 0.27), 0.8, 0.15), {}),
        (lambda rows: np.where(rows["site"] % 2, 0.1, 0.8), {"slices": ["site"]}),
        (lambda rows: np.where(rows["w"] < 2, 0.8, 0.1), {"weight": "w"}),
        (lambda rows: np.where(rows["t"] > 1, 1, 0.2), {"models": FROZEN | {"n": {"score": "t", "threshold": 9}}}),
        (
            lambda rows: np.where(rows["d"], 0.9, 0.2),
            {"models": FROZEN | {"b": FROZEN["m"], "n": {"prediction": "d"}}, "baseline": "b"},
        ),
        (lambda rows: np.where(rows["a"] < 150, 1, 0.4) * np.where(rows["site"] % 2, 0.3, 1), {"slices": ["site"]}),
    ],
    ids=["amount", "amount, smoothly", "amount, both ways", "slice", "weight", "score", "prediction", "two columns"],
)
def test_labels_that_follow_another_column_give_the_cost_of_all_rows(chance, config):
    data, config = claims(), {"priorities": BY_AMOUNT, "candidate": "m"} | config
    late = hidden(data, chance(data))
    found = point(pending(late, **config)).priorities["p"]["cost"]
    truth = cost_of(data, data["w"] if "weight" in config else None)
    assert found.low < truth < found.high and found.value == approx(truth, rel=0.06)
    assert unexplained(late, **config) is None


def test_the_strata_of_a_column_are_those_by_hand_with_counts_as_with_rows():
    # Of 400 small claims 200 have a label, and of 600 large ones 60 do. None is flagged.
    table = {"y": [1, 0, None] * 2, "s": [0.1] * 6, "a": [10] * 3 + [300] * 3, "n": [20, 180, 200, 12, 48, 540]}
    rows = pl.DataFrame(table)[np.repeat(np.arange(6), table["n"])]
    for result in (pending(table, priorities=BY_AMOUNT, count="n"), pending(rows, priorities=BY_AMOUNT)):
        assert point(result).priorities["p"]["cost"].value == approx((40 * 10 + 120 * 300) / 1000)


def test_the_bound_allows_for_the_misses_that_a_scarcely_labelled_level_can_hide():
    # Every small claim has a label. Of 1,000 large ones 50 do, and none of those is a miss.
    table = {"y": [1, 1, 0, 0, None], "s": [0.9] + [0.1] * 4, "a": [10, 10, 10, 400, 400], "n": [100, 10, 990, 50, 950]}
    found = point(pending(table, priorities=BY_AMOUNT, count="n")).priorities["p"]["cost"]
    exact_share = 1 - 0.025 ** (1 / 50)
    assert found.high == approx(exact_share * 1000 * 400 / 2100, rel=0.05)


def test_a_column_that_only_goes_with_the_one_that_labels_follow_does_not_divide_the_strata():
    random = np.random.default_rng(0)
    is_urgent = random.random(20_000) < 0.5
    data = scored(20_000) | {"urgent": is_urgent, "alike": is_urgent ^ (random.random(20_000) < 0.2)}
    rows = hidden(data, np.where(is_urgent, 0.8, 0.2))
    alone, both = (
        point(pending(rows, slices=slices)).metrics["recall"] for slices in (["urgent"], ["urgent", "alike"])
    )
    assert both.value == approx(alone.value, rel=1e-9)


def test_multiclass_labels_that_follow_the_confidence_give_the_accuracy_of_all_rows():
    random = np.random.default_rng(0)
    scores = special.softmax(2 * random.normal(size=(20_000, 3)), axis=1)
    y = (random.random((20_000, 1)) > scores.cumsum(axis=1)).sum(axis=1)
    data = hidden({"y": y} | dict(zip("abc", scores.T, strict=True)), np.where(scores.max(axis=1) > 0.8, 0.9, 0.2))
    result = pending(data, classes=[0, 1, 2], models={"m": {"scores": dict(enumerate("abc"))}}, priorities={})
    assert point(result, None).metrics["accuracy"].value == approx(
        sk.accuracy_score(y, scores.argmax(axis=1)), abs=0.015
    )


def test_a_column_with_a_part_that_has_no_label_is_unexplained():
    data = claims(5000)
    assert unexplained(hidden(data, 0.5 * (data["a"] < 300)), priorities=BY_AMOUNT) == "a"
    assert unexplained(hidden(data, 0.5 * (data["site"] != 4)), slices=["site"]) == "site"
    assert unexplained(hidden(data, 0.5), priorities=BY_AMOUNT, slices=["site"], weight="w") is None
    assert unexplained(data, unlabelled=None) is None


def test_clusters_that_are_labelled_whole_and_at_random_leave_nothing_unexplained():
    data = claims(6000) | {"c": np.arange(6000) // 50}
    data |= {"w": 1 + data["c"] / 100, "site": data["c"] // 3}
    late = hidden(data, (np.random.default_rng(0).random(120) < 0.4)[data["c"]])
    assert unexplained(late, weight="w", slices=["site"], cluster="c") is None
    assert unexplained(late, weight="w", slices=["site"]) is not None


@pytest.mark.parametrize("otherwise", [0.0, np.nan])
def test_an_amount_that_arrives_with_the_label_is_not_stratified_on(otherwise):
    data = claims()
    late = hidden(data, 0.3)
    late["a"] = np.where(late["y"].fill_null(0), data["a"], otherwise)
    assert point(pending(late, priorities=BY_AMOUNT)).priorities["p"]["cost"].value == approx(cost_of(data), rel=0.06)
    assert unexplained(late, priorities=BY_AMOUNT) is None


def test_a_slice_that_is_filled_in_with_the_label_is_unexplained_and_hides_no_positives():
    data = claims()
    late = hidden(data, 0.3)
    late["kind"] = np.where(late["y"].fill_null(0), data["site"].astype(str), "none")
    assert point(pending(late, slices=["kind"])).metrics["prevalence"].value == approx(data["y"].mean(), abs=0.01)
    assert unexplained(late, slices=["kind"]) == "kind"


@pytest.mark.parametrize(("labelled", "expected"), [(2, [0, 0]), (20, [0, 1])])
def test_two_labels_side_by_side_are_chance_where_labels_are_rare_and_twenty_are_not(labelled, expected):
    counts = LabelCounts(np.array([[90.0, labelled]]), np.array([[3000.0, labelled]]), np.zeros(1, int))
    assert segments(counts, 16).tolist() == expected


def test_a_small_group_with_no_label_joins_the_nearest_level_and_a_large_one_does_not():
    known = np.array([[[50.0, 20, 10], [5, 2, 0]]])
    late = np.array([[[50.0, 80, 90], [5, 8, 20]]])
    assert with_levels_joined(known, late, known).tolist() == [[[50, 80, 90], [5, 28, 0]]]
    late[0, 1, 2] = 200
    assert (with_levels_joined(known, late, known) == late).all()
