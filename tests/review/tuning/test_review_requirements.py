"""Every metric that `require` may name for a review band or for abstention, against trying every rule."""

from itertools import combinations_with_replacement

import numpy as np
import polars as pl
import pytest
from scipy import special
from support import refusal, review, scored

from cmx_report import metrics
from cmx_report.config.checks import parse_check
from cmx_report.review.tuning import abstention, margins, review_band
from cmx_report.review.tuning.assess import assess_rule
from cmx_report.rules.review_band import ReviewBand

PRICES = {"false_negative": 20, "false_positive": 8, "review": 1.5}
OF_CLASSES = [
    *(key for key in [*metrics.MULTICLASS, *metrics.OF_REVIEW] if metrics.needs_rule(key)),
    *("linear_kappa", "recall[a]", "precision[b]", "f1[c]"),
]


def recommended(data, priority, **config):
    return review(data, priorities={"p": priority}, **config).recommendations[0]


def test_a_ceiling_on_cost_keeps_the_cheapest_band():
    found = recommended(scored(500), {"costs": PRICES, "require": "cost <= 1.446", "evidence": "estimate"})
    assert (found.status, found.value) == ("ok", pytest.approx(1.205))


def test_a_floor_on_cost_cannot_go_with_automatic_accuracy():
    priority = {"costs": PRICES, "require": ["cost >= 1", "automatic_accuracy >= 0.9"], "evidence": "estimate"}
    assert "Cap the cost with <=" in refusal(recommended, scored(50), priority)


def untidy_classes(random, rows=40):
    """Weighted rows of unequal classes. The model is mostly right, or mostly wrong, or favours the rarest class."""
    y = np.r_[0, 1, 2, random.choice(3, rows - 3, p=[0.7, 0.1, 0.2])]
    logits = random.normal(size=(rows, 3)) + random.choice([-2, 0, 2]) * np.eye(3)[y] + [0, random.choice([0, 4]), 0]
    scores, w = special.softmax(logits, axis=1), random.choice([1, random.choice([1, 2.3])], rows) * 1.0
    return y, scores, w


def class_figures(y, decided, is_reviewed, w):
    """Each metric of one rule, from its confusion matrix."""
    matrix = np.bincount(3 * y + np.where(is_reviewed, y, decided), w, 9).reshape(3, 3) / w.sum()
    tp, actual, named, reviews = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0), w @ is_reviewed / w.sum()
    chance, distance = actual @ named, np.abs(np.arange(3)[:, None] - np.arange(3))
    found = {
        "accuracy": tp.sum(),
        "cost": 1 - tp.sum() + 0.35 * reviews,
        "review_rate": reviews,
        "automatic_accuracy": w @ (~is_reviewed & (decided == y)) / (w @ ~is_reviewed),
        "kappa": (tp.sum() - chance) / (1 - chance),
        "mcc": (tp.sum() - chance) / np.sqrt((1 - actual @ actual) * (1 - named @ named)),
        "linear_kappa": 1 - (distance * matrix).sum() / (actual @ distance @ named),
    }
    if np.count_nonzero(named) == 1:
        found["mcc"] = np.nan
    for name, values in {"recall": tp / actual, "precision": tp / named, "f1": 2 * tp / (actual + named)}.items():
        found |= {f"{name}[{letter}]": value for letter, value in zip("abc", values, strict=True)}
        found[f"macro_{name}"] = np.nanmean(values)
        found[f"weighted_{name}"] = np.nansum(values * actual) / actual[~np.isnan(values)].sum()
    return found


def abstaining(y, scores, w, priority):
    frame = pl.DataFrame(scores, list("abc")).with_columns(y=pl.Series(list("abc")).gather(y), w=w)
    config = {"models": {"m": {"scores": {name: name for name in "abc"}}}, "classes": list("abc"), "weight": "w"}
    return recommended(frame, {"costs": {"review": 0.35}} | priority, **config)


@pytest.mark.parametrize("seed", range(2 * len(OF_CLASSES)))
def test_abstention_by_value_is_the_best_of_all_thresholds(seed):
    random, key = np.random.default_rng(seed), OF_CLASSES[seed % len(OF_CLASSES)]
    y, scores, w = untidy_classes(random)
    top, aim = scores.max(axis=1), random.choice([own for own in OF_CLASSES if "[" not in own])
    with np.errstate(all="ignore"):
        every = pl.DataFrame([class_figures(y, scores.argmax(axis=1), top < at, w) for at in [*np.unique(top), 2]])
    values = every[key].to_numpy()
    comparison = ">=" if key == "automatic_accuracy" else random.choice([">=", "<="])
    limit = np.clip(np.nanquantile(values, random.random()) + 1e-4, 1e-4 if values.min() >= 0 else -1, 0.9999)
    require = [f"{key} {comparison} {limit:.6f}", f"review_rate <= {random.choice([0.301, 1])}"]
    allowed = ~np.isnan(every[aim].to_numpy())
    for check, own in zip(map(parse_check, require), (key, "review_rate"), strict=True):
        allowed &= check.met_by(every[own].to_numpy(), check.offset)
    sign = metrics.ALL[aim].sign
    priority = {"maximize" if sign < 0 else "minimize": str(aim), "require": require, "evidence": "estimate"}
    found = abstaining(y, scores, w, priority)
    assert (found.status == "ok") == allowed.any()
    if allowed.any():
        assert sign * found.value == pytest.approx((sign * every[aim].to_numpy()[allowed]).min(), abs=1e-9)


def judge_of(tuner, monkeypatch):
    """A list that receives the tuner's context, priority, origin and levels, by which any other rule can be judged."""
    seen = []

    def spy(*arguments):
        seen[:] = arguments[:4]
        return margins.best_within_bounds(*arguments)

    monkeypatch.setattr(tuner, "best_within_bounds", spy)
    return seen


def losses_within_bounds(judge, rules):
    context, priority, origin, levels = judge
    choices = (assess_rule(context, priority, rule, origin, levels).choice for rule in rules)
    return [priority.sign * choice.value for choice in choices if choice.status == "ok"]


BOUNDED = [
    "recall >= 0.8", "specificity >= 0.9", "fpr <= 0.05", "fnr < 0.3", "alert_rate <= 0.2", "unflagged_rate <= 0.8",
    "precision >= 0.75", "npv >= 0.9", "fdr <= 0.2", "false_omission_rate <= 0.1", "automatic_accuracy >= 0.8",
    "review_rate >= 0.1",
]  # fmt: skip


# With the last three seeds, tightening the limit leads to a band of very few cases.
@pytest.mark.parametrize("seed", [*range(len(BOUNDED)), 18, 21, 55])
def test_a_band_is_found_if_the_bounds_of_any_hold(seed, monkeypatch):
    random, judge = np.random.default_rng(seed), judge_of(review_band, monkeypatch)
    aim = random.choice([{}, {"maximize": "recall"}, {"maximize": "f1"}, {"minimize": "review_rate"}])
    priority = {"costs": PRICES, "require": [BOUNDED[seed % len(BOUNDED)], "review_rate <= 0.5"]} | aim
    thresholds = random.random(9).round(3).tolist()
    found = recommended(scored(300, seed, {"s": 2}), priority, thresholds=sorted(set(thresholds)))
    losses = losses_within_bounds(
        judge, (ReviewBand("m", *pair) for pair in combinations_with_replacement(sorted(thresholds), 2))
    )
    assert (found.status == "ok") == bool(losses)
    # A bound on precision or NPV depends on both thresholds, and the search for its best band is approximate.
    if losses and metrics.ALL[parse_check(priority["require"][0]).metric].predicted_class is None:
        assert found.value == pytest.approx(abs(min(losses)))


@pytest.mark.parametrize("seed", range(len(OF_CLASSES)))
def test_abstention_by_bound_is_the_best_whose_bounds_hold(seed, monkeypatch):
    random, judge = np.random.default_rng(seed), judge_of(abstention, monkeypatch)
    key = OF_CLASSES[seed % len(OF_CLASSES)]
    require = {"cost": "cost <= 0.42", "review_rate": "review_rate >= 0.1"}.get(key, f"{key} >= 0.5")
    aim = random.choice([{}, {"maximize": "macro_f1"}, {"minimize": "review_rate"}])
    y, scores, w = untidy_classes(random, 200)
    found = abstaining(y, scores.round(1), w, {"require": [require, "review_rate <= 0.95"]} | aim)
    search = abstention.AbstentionSearch(*judge[:2], "m")
    losses = losses_within_bounds(judge, map(search.rule, range(len(search.values["cost"]))))
    assert (found.status == "ok") == bool(losses)
    assert not losses or abs(found.value) == pytest.approx(abs(min(losses)))
