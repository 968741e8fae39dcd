"""The score interval of a table's cells, against closed forms and a brute-force inversion of the score test."""

from itertools import product

import numpy as np
import pytest
from scipy import optimize, stats
from statsmodels.stats.proportion import proportion_confint

from cmx_report import metrics
from cmx_report.stats.costs import AS_OBSERVED, CostMatrix
from cmx_report.stats.estimators.one_against_rest import OneAgainstRest
from cmx_report.stats.intervals.cell_statistics import bounds_of_all
from cmx_report.stats.summaries.contingency import ContingencyTable, Sums

Z = stats.norm.isf(0.025)


def priced(miss, prevalence=None):
    return CostMatrix(np.array([[0.0, 1.0], [miss, 0.0]]), prevalence=prevalence)


def statistic(name, counts, costs=AS_OBSERVED):
    """Four counts are tn, fp, fn and tp. Eight are [class, first rule, second rule], and give the difference."""
    counts = np.array(counts, float)
    places, held = np.array(list(product((0, 1), repeat=len(counts) // 4 + 1)))[counts > 0].T, counts[counts > 0]
    table = ContingencyTable(2, (2,) * (len(places) - 1), places[0], places[1:], held, Sums(held, held, held))
    return OneAgainstRest(table, 1).statistic(
        metrics.ALL[name], costs, 1 if len(counts) == 8 else None, (-np.inf, np.inf)
    )


def paired(function):
    return lambda p: function(p.reshape(2, 2, 2).sum(axis=2).ravel()) - function(p.reshape(2, 2, 2).sum(axis=1).ravel())


def mcc(p):
    tn, fp, fn, tp = p
    return (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))


def cost(p):
    return (p[1] + 10 * p[2]) / p.sum()


def precision(p):
    return p[3] / (p[3] + p[1])


def likelihood_ratio(p):
    return p[3] / (p[2] + p[3]) * (p[0] + p[1]) / p[1]


def restated_precision(p):
    hits = 0.05 * p[3] / (p[2] + p[3])
    return hits / (hits + 0.95 * p[1] / (p[0] + p[1]))


def pearson_at(function, counts, value, starts=3):
    """X² between the counts and the most likely table in which the function has this value."""
    counts, random = np.array(counts, float), np.random.default_rng(0)
    n, fits = counts.sum(), []
    for _ in range(starts):
        start = counts + random.uniform(0.1, 2, len(counts))
        fit = optimize.minimize(
            lambda p: -counts @ np.log(p) / n,
            start / start.sum(),
            jac=lambda p: -counts / p / n,
            method="SLSQP",
            bounds=[(1e-12, 1)] * len(counts),
            constraints={"type": "eq", "fun": lambda p: [p.sum() - 1, function(p) - value]},
            options={"ftol": 1e-13, "maxiter": 300},
        )
        if abs(function(fit.x) - value) < 1e-7 and abs(fit.x.sum() - 1) < 1e-7:
            fits.append(fit)
    expected = n * min(fits, key=lambda fit: fit.fun).x
    return float(np.sum((counts - expected) ** 2 / expected))


@pytest.mark.parametrize(("hits", "total"), [(0, 1), (1, 1), (0, 10), (3, 10), (27, 30), (5, 1e12), (4e11, 1e12)])
@pytest.mark.parametrize("alpha", [0.025, 1e-6, 1e-200])
def test_a_proportion_has_wilsons_interval(hits, total, alpha):
    wilson = proportion_confint(hits, total, 2 * alpha, "wilson")
    assert statistic("recall", [4, 0, total - hits, hits]).bounds(alpha) == pytest.approx(wilson, rel=1e-6, abs=1e-15)


@pytest.mark.parametrize("counts", [(50, 4, 6, 20), (9, 0, 0, 3), (9, 2, 1, 0), (0, 0, 5, 1)])
def test_f1_has_wilsons_interval_of_the_jaccard_index(counts):
    jaccard = np.array(proportion_confint(counts[3], sum(counts[1:]), method="wilson"))
    assert statistic("f1", counts).bounds(0.025) == pytest.approx(2 * jaccard / (1 + jaccard), abs=1e-7)


@pytest.mark.parametrize("miss", [1e-9, 1e9])
def test_a_cost_of_one_kind_of_error_is_wilsons_interval_at_any_ratio(miss):
    errors, price = (3, miss) if miss > 1 else (7, 1)
    wilson = price * np.array(proportion_confint(errors, 100, method="wilson"))
    assert statistic("cost", [70, 7, 3, 20], priced(miss)).bounds(0.025) == pytest.approx(wilson, rel=1e-6)


def tango(gained, lost, n):
    """Tango (1998), Statistics in Medicine 17, 891-908."""

    def score(gap):
        b, c = (2 * n - gained + lost) * gap - gained - lost, -lost * gap * (1 - gap)
        share_lost = (np.sqrt(max(0, b * b - 8 * n * c)) - b) / (4 * n)
        return (gained - lost - n * gap) / np.sqrt(n * (2 * share_lost + gap * (1 - gap)))

    value, edge = (gained - lost) / n, 1 - 1e-9
    return [
        side
        if value == side
        else optimize.brentq(lambda gap, side=side: score(gap) + side * Z, value + side * 1e-9, side * edge)
        for side in (-1, 1)
    ]


@pytest.mark.parametrize(
    ("gained", "lost", "same"), [(12, 5, 83), (0, 0, 30), (4, 0, 26), (0, 7, 3), (3, 2, 0), (1, 0, 0)]
)
def test_paired_recall_and_accuracy_have_tangos_interval(gained, lost, same):
    counts = [40, 2, 1, 5, same // 3, lost, gained, same - same // 3]
    assert statistic("recall", counts).bounds(0.025) == pytest.approx(
        tango(gained, lost, gained + lost + same), abs=1e-6
    )
    assert statistic("accuracy", counts).bounds(0.025) == pytest.approx(
        tango(gained + 2, lost + 1, sum(counts)), abs=1e-6
    )


INVERTED = {
    "mcc": (mcc, AS_OBSERVED, [(50, 4, 6, 20), (9, 0, 2, 3), (8, 3, 2, 0)]),
    # Two empty cells share the unseen cases.
    "mcc, perfect": (mcc, AS_OBSERVED, [(7, 0, 0, 2), (20, 0, 0, 20), (990, 0, 0, 10), (0, 3, 4, 0)]),
    "mcc, paired": (paired(mcc), AS_OBSERVED, [(30, 0, 0, 0, 0, 0, 0, 5)]),
    "cost": (cost, priced(10), [(50, 4, 6, 20), (9, 2, 0, 3), (5, 0, 0, 5)]),
    "cost, paired": (paired(cost), priced(10), [(40, 3, 6, 2, 2, 1, 4, 12), (9, 0, 2, 0, 0, 0, 0, 4)]),
    "precision, paired": (paired(precision), AS_OBSERVED, [(40, 3, 6, 2, 2, 1, 4, 12), (30, 0, 0, 3, 1, 0, 0, 9)]),
    "lr_positive": (likelihood_ratio, AS_OBSERVED, [(50, 4, 6, 20), (9, 1, 0, 3), (9, 2, 4, 0)]),
    "precision, restated": (restated_precision, CostMatrix(prevalence=0.05), [(50, 4, 6, 20), (35, 0, 0, 3)]),
}


@pytest.mark.parametrize(("name", "counts"), [(name, counts) for name, case in INVERTED.items() for counts in case[2]])
# Older versions of SciPy remark on the oracle's own steps.
@pytest.mark.filterwarnings("ignore:Values in x were outside bounds:RuntimeWarning")
def test_a_bound_is_where_the_score_test_just_rejects(name, counts):
    function, costs, _ = INVERTED[name]
    found = statistic(name.partition(",")[0], counts, costs)
    assert found.value == pytest.approx(function(np.array(counts, float)))
    for bound, end in zip(found.bounds(0.025), metrics.ALL[name.partition(",")[0]].range, strict=True):
        if len(counts) == 4 and found.value == pytest.approx(end):
            assert bound == pytest.approx(end)
        else:
            assert pearson_at(function, counts, bound) == pytest.approx(Z**2, abs=0.01)


def drawn_statistics(tables):
    random = np.random.default_rng(0)
    kinds = [(name, AS_OBSERVED) for name in ("mcc", "f1", "kappa", "youden", "precision", "lr_positive")]
    kinds += [("precision", CostMatrix(prevalence=0.01)), ("cost", priced(1e9)), ("cost", priced(10, 0.01))]
    for (name, costs), size in product(kinds, (4, 8)):
        drawn = random.poisson(random.choice([1, 4, 30, 1e12], (tables, size))) * (random.random((tables, size)) < 0.7)
        found = (statistic(name, counts, costs) for counts in [*drawn, *np.eye(size)] if counts.any())
        yield from (one for one in found if not np.isnan(one.value))


def test_bounds_are_finite_and_widen_as_alpha_falls():
    found = [*drawn_statistics(12), statistic("kappa", [0, 5, 2, 0]), statistic("kappa", [34, 0, 0, 4])]
    values = np.array([[one.value] for one in found])
    alphas = [0.4, 0.025, 1e-3, 1e-6, 1e-12, 1e-50, 1e-200]
    reaches = (np.array([bounds_of_all(found, alpha) for alpha in alphas]) - values) * [-1, 1]
    assert np.isfinite(reaches).all() and (reaches >= 0).all()
    assert (reaches[1:] >= reaches[:-1] * (1 - 1e-3) - 1e-14).all()


def test_solving_together_equals_solving_alone():
    found = list(drawn_statistics(3))[::2]
    assert np.array(bounds_of_all(found, 0.025)) == pytest.approx(
        np.array([one.bounds(0.025) for one in found]), rel=1e-9
    )
