"""The pruned search for a review band, against trying every pair."""

from functools import partial

import numpy as np
import pytest

from cmx_report import metrics
from cmx_report.config.checks import parse_check
from cmx_report.stats.costs import CostMatrix
from cmx_report.stats.search import band_pruning
from cmx_report.stats.search.band_boxes import Boxes, metric_bounds
from cmx_report.stats.search.band_pruning import Allowed, PrunedBands
from cmx_report.stats.search.bands import Limit
from cmx_report.stats.summaries.sorted_scores import ClassScores, SortedScores

CAPS = ["review_rate <= 0", "review_rate <= 0.02", "review_rate < 0.1", "review_rate <= 0.25", "review_rate <= 0.95"]
OTHERS = [
    "recall >= 0.8", "precision >= 0.7", "npv > 0.9", "alert_rate <= 0.2", "fpr <= 0.1", "f1 >= 0.6", "mcc >= 0.4",
    "automatic_accuracy >= 0.8", "automatic_accuracy > 0.9", "review_rate >= 0.05", "lr_positive >= 3",
]  # fmt: skip
AIMS = ["cost"] * 5 + ["recall", "f1", "precision", "fpr", "kappa", "mcc", "review_rate", "automatic_accuracy"]


def untidy_bands(random, rows=300):
    """Scores with ties and stretches that rank badly. Costs and most weights are whole, so many bands tie exactly."""
    y = random.random(rows) < random.choice([0.1, 0.3, 0.5])
    s = random.normal(size=rows) + random.choice([0, 1, 2, 6]) * y
    s = (s + random.choice([0, 1]) * np.sin(4 * s)).round(random.choice([1, 2, 9]))
    w = [np.ones(rows), random.integers(1, 4, rows) * 1.0, random.lognormal(0, 1.5, rows)][random.integers(3)]
    amount = w * random.integers(0, 9, rows)
    classes = [np.flatnonzero(y == side)[np.argsort(s[y == side])] for side in (0, 1)]
    sides = (ClassScores(s[own], w[own], w[own] ** 2, {"a": amount[own]}) for own in classes)
    scores = SortedScores(*sides, (s.min(), s.max()))
    costs = CostMatrix(
        np.array([[random.choice([0, 0, 1]), random.choice([1, 2, 4])], random.choice([[2, 0], [4, 0], [8, 1]])]),
        varying={"fn": "a"} if random.random() < 0.2 else {},
        prevalence=0.2 if random.random() < 0.2 else None,
        review=random.choice([0, 0.25, 0.5, 1, 5]),
    )
    sweep = scores.sweep(scores.thresholds(every=True))
    return PrunedBands(len(sweep.thresholds), sweep.take, costs)


def limits_of(texts):
    checks = map(parse_check, texts)
    return [Limit(own.metric, partial(own.met_by, limit=own.offset), own.offset, own.is_floor) for own in checks]


def best_of_all_pairs(search, aim, limits, allowed):
    """Ties go to the lower cost, fewer reviews, fewer misses and the higher thresholds, in that order."""
    bands, (upper, lower) = search.among(np.arange(search.size)), np.tril_indices(search.size)
    is_left = np.isin(lower, allowed.lower) & np.isin(upper, allowed.upper) & ~np.isnan(bands.along(aim, lower, upper))
    for limit in limits:
        is_left &= limit.is_met(bands.along(limit.key, lower, upper))
    if not is_left.any():
        return None
    losses = [metrics.ALL[key].sign * bands.along(key, lower, upper) for key in (aim, "cost", "review_rate")]
    for loss in [*losses, bands.sweep.counts.fn[lower]]:
        is_left &= loss <= loss[is_left].min() + 1e-12
    return lower[is_left][-1], upper[is_left][-1]


@pytest.mark.parametrize("seed", range(150))
def test_it_chooses_the_same_band_as_trying_every_pair(seed, monkeypatch):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(band_pruning, "_NARROW", random.choice([1, 8]))
    search, aim = untidy_bands(random), AIMS[seed % len(AIMS)]
    limits = limits_of([*random.choice(CAPS, int(seed % 7 > 0)), *random.choice(OTHERS, random.integers(3))])
    allowed = search.all
    if seed % 4 == 0:
        allowed = Allowed(range(random.integers(search.size)), range(random.integers(search.size), search.size))
    assert search.best(aim, limits, allowed) == best_of_all_pairs(search, aim, limits, allowed)


EVERY_METRIC = ["cost", *metrics.AT_THRESHOLD, *metrics.OF_REVIEW]
EVERY_AIM = [key for key in EVERY_METRIC if metrics.ALL[key].better or key == "alert_rate"]


@pytest.mark.parametrize("key", EVERY_METRIC)
def test_a_limit_on_any_metric_is_exact_under_every_aim(key, monkeypatch):
    random = np.random.default_rng(EVERY_METRIC.index(key))
    for aim in EVERY_AIM * (6 if key in ("cost", "mcc") else 1):
        monkeypatch.setattr(band_pruning, "_NARROW", random.choice([8, 256]))
        search, texts = untidy_bands(random, 40), []
        bands, pairs = search.among(np.arange(search.size)), np.triu_indices(search.size)
        for own in [key, *random.choice(["review_rate", "automatic_accuracy", "cost"], random.integers(3))]:
            comparison = random.choice([">=", ">"] if own == "automatic_accuracy" else [">=", ">", "<=", "<"])
            # A value that some band has tests the ties at the limit.
            value = np.nan_to_num(random.choice(bands.along(own, *pairs))).clip(*metrics.ALL[own].range)
            texts.append(f"{own} {comparison} {value.round(random.choice([2, 15])):.15f}")
        limits = limits_of(texts)
        if "automatic_accuracy" in (aim, *(limit.key for limit in limits)):
            limits = [limit for limit in limits if not (limit.key == "cost" and limit.is_floor)]
        assert search.best(aim, limits, search.all) == best_of_all_pairs(search, aim, limits, search.all), (aim, texts)


@pytest.mark.parametrize("seed", range(8))
def test_every_band_lies_within_the_bounds_of_its_box(seed):
    search = untidy_bands(np.random.default_rng(seed), 60)
    bands, last = search.among(np.arange(search.size)), search.size - 1
    boxes = Boxes(*np.array([[0], [last], [0], [last]])).quartered().quartered().quartered()
    lower, upper = np.triu_indices(search.size)
    first_lower, last_lower, first_upper, last_upper = np.array(boxes)[..., None]
    is_inside = (first_lower <= lower) & (lower <= last_lower) & (first_upper <= upper) & (upper <= last_upper)
    assert (is_inside.sum(axis=0) == 1).all()
    for key in EVERY_METRIC:
        low, high = (bound[is_inside.argmax(axis=0)] for bound in metric_bounds(bands, key, boxes))
        values = bands.along(key, lower, upper)
        assert not ((values < low) | (values > high)).any(), key


@pytest.mark.parametrize("seed", range(20))
def test_ties_are_measured_in_the_same_unit_whatever_the_grid(seed, monkeypatch):
    monkeypatch.setattr(band_pruning, "_COARSE_GRID", 6)
    search = untidy_bands(np.random.default_rng(seed))
    assert search.among(np.arange(2)).cost_unit == search.among(np.arange(search.size)).costs_by_lower().max()


@pytest.mark.parametrize("require", [[], ["review_rate <= 0.05"], ["review_rate <= 0.05", "recall >= 0.999"]])
def test_it_counts_at_few_of_the_thresholds(require):
    random, asked = np.random.default_rng(0), []
    sides = (ClassScores(np.sort(random.normal(mean, size=size))) for mean, size in ((0, 380_000), (2, 20_000)))
    scores = SortedScores(*sides, (-9, 9))
    thresholds = scores.thresholds(every=True)

    def sweep_at(indexes):
        asked.append(len(indexes))
        return scores.sweep(thresholds[indexes])

    search = PrunedBands(len(thresholds), sweep_at, CostMatrix(np.array([[0, 1], [10, 0]]), review=0.3))
    search.best("cost", limits_of(require), search.all)
    assert sum(asked) < len(thresholds) / 8
