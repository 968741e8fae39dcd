"""Rows whose label is pending: kept, and stood for by the labelled rows."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import special
from sklearn import metrics as sk
from support import FROZEN, PLAIN, assert_same, codes, costs, pdf_pages, point, refusal, review, scored

import cmx_report
from cmx_report.stats.post_stratification import stratum_factors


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
