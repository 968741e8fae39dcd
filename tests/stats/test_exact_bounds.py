"""Bounds that a simulation of coverage cannot pin, against their formulas."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import optimize, special, stats
from sklearn.metrics import average_precision_score
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint
from support import FROZEN, PLAIN, cells, point, review, scored

import cmx_report
from cmx_report.stats.intervals.cell_statistics import CellStatistic, Mean
from cmx_report.stats.intervals.statistic import Design

Z = stats.norm.ppf(0.975)


def of_scores(data, key, **config):
    return review(data, **{"models": FROZEN} | config).measured("m").metrics[key]


def test_the_ks_statistic_of_two_scores_has_newcombes_interval():
    # There is only one threshold, so picking it adds no bias.
    found = of_scores(cells(60, 25, 20, 95), "ks")
    assert (found.low, found.high) == approx(confint_proportions_2indep(60, 80, 25, 120, method="newcomb"))
    assert found.standard_error**2 == approx(60 * 20 / 80**3 + 25 * 95 / 120**3)


def test_weights_shrink_the_ks_statistics_sizes_to_match_its_variance():
    # The errors weigh 3, which raises the variance by more than Kish's effective sizes allow for.
    right, wrong = np.array([600, 950]), np.array([50, 60])
    totals, weights = right + 3 * wrong, np.repeat([1, 3, 3, 1], [600, 60, 50, 950])
    shares, kish = right / totals, totals**2 / (right + 9 * wrong)
    variance = np.sum((right * (1 - shares) ** 2 + 9 * wrong * shares**2) / totals**2)
    sizes = kish * np.sum(shares * (1 - shares) / kish) / variance
    hits = np.array([shares[0], 1 - shares[1]]) * sizes
    found = of_scores(cells(600, 60, 50, 950) | {"w": weights}, "ks", weight="w")
    assert found.standard_error**2 == approx(variance) and (sizes < kish).all()
    expected = confint_proportions_2indep(hits[0], sizes[0], hits[1], sizes[1], method="newcomb")
    assert (found.low, found.high) == approx(expected)


def test_picking_the_threshold_lowers_only_the_ks_statistics_lower_bound():
    data = scored(300)
    positives, negatives = data["s"][data["y"] == 1], data["s"][data["y"] == 0]
    best = stats.ks_2samp(positives, negatives).statistic_location
    counts = np.sum(positives > best), len(positives), np.sum(negatives > best), len(negatives)
    (low, high), found = confint_proportions_2indep(*counts, method="newcomb"), of_scores(data, "ks")
    assert found.high == approx(high) and found.low < low - 0.01


def test_average_precisions_lower_bound_reaches_further_by_twice_the_jackknifes_bias():
    data = scored(80, seed=3)
    y, s = data["y"], data["s"]
    value = average_precision_score(y, s)
    changes = np.array([average_precision_score(np.delete(y, at), np.delete(s, at)) for at in range(80)]) - value
    reach, bias = Z * np.sqrt(changes @ changes), changes.sum()
    expected = special.expit(special.logit(value) + np.array([-reach - 2 * bias, reach]) / (value * (1 - value)))
    found = of_scores(data, "average_precision")
    assert bias > 0 and [found.low, found.high] == approx(expected)


def test_the_standard_error_of_a_multiclass_log_loss_is_that_of_the_cases_losses():
    random = np.random.default_rng(0)
    y = random.integers(3, size=300)
    scores = special.softmax(random.normal(size=(300, 3)) + np.eye(3)[y], axis=1)
    models = {"m": {"scores": {str(index): f"p{index}" for index in range(3)}}}
    found = of_scores({"y": y} | {f"p{index}": scores[:, index] for index in range(3)}, "log_loss", models=models)
    losses = -np.log(scores[np.arange(300), y])
    assert (found.value, found.standard_error) == approx((losses.mean(), stats.sem(losses, ddof=0)))


def test_the_stability_index_has_the_bounds_of_the_noncentral_chi_squared_law():
    # The reference has 100 cases at each of 10 scores, so these are its bands.
    before, now = np.full(10, 100), np.array([70, 80, 90, 95, 100, 100, 105, 110, 120, 130])
    frames = {
        name: pl.DataFrame({"y": np.arange(1000) % 2, "s": np.repeat(np.arange(1, 11) / 11, counts)})
        for name, counts in (("base", before), ("test", now))
    }
    found = cmx_report.run(PLAIN | {"models": FROZEN, "tune_on": "base"}, frames).measured("m").metrics["psi"]
    p, q = before / 1000, now / 1000
    value = (q - p) @ np.log(q / p)
    # The joint size is 500, unless the delta method gives more variance than the law's 4 × index / size.
    variance = sum(np.cov(np.log(a / b) - b / a, aweights=a, ddof=0) / 1000 for a, b in ((p, q), (q, p)))
    size = min(500, 4 * value / variance)

    def bound(tail):
        return optimize.brentq(lambda shift: stats.ncx2.cdf(size * value, 9, shift) - tail, 1e-9, 500) / size

    assert found.value == approx(value) and found.high == approx(bound(0.025))


@pytest.mark.parametrize("size", [2, 5])
def test_clusters_of_equal_rows_count_as_one_case_each_with_students_tail(size):
    rows = {key: np.repeat(values, size) for key, values in (cells(30, 5, 10, 35) | {"c": range(80)}).items()}
    found = point(review(rows, models=FROZEN, cluster="c")).metrics["recall"]
    # The small-sample terms count for the share of a cluster that is not its first case.
    shared = 1 - 1 / size
    cases, tail = 40 / (1 + shared / 39), stats.norm.cdf(stats.t.ppf(0.025, 39 / shared**2))
    hits, misses = 0.75 * cases, 0.25 * cases
    assert (found.low, found.high) == approx(
        (stats.beta.ppf(tail, hits, misses + 1), stats.beta.isf(tail, hits + 1, misses))
    )


@pytest.mark.parametrize(("bias", "shifts"), [(0.01, [-0.02, 0]), (-0.01, [0, 0.02])])
def test_a_score_interval_reaches_further_by_twice_its_bias_on_the_side_of_the_truth(bias, shifts):
    counts = np.array([30.0, 70.0])
    share = CellStatistic(0.7, Mean(np.array([0, 1])), counts, counts, np.ones(2), (0, 1), Design(), "score", bias=bias)
    assert share.bounds(0.025) == approx(np.add(proportion_confint(70, 100, method="wilson"), shifts))
