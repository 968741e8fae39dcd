"""Review bands and abstention, against brute force."""

import operator
import re

import numpy as np
import polars as pl
import pytest
from choices import band_recommendations
from page_text import page_one_row
from scipy import special, stats
from support import FROZEN, cells, codes, refusal, review, scored
from worlds import World

COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
PRICES = {"false_negative": 20, "false_positive": 8, "review": 1.5}
BAND = {"m": {"score": "s", "threshold": 0.7, "review_from": 0.3}}
REQUIREMENTS = [
    "review_rate <= 0.15", "review_rate < 0.3", "review_rate >= 0.1", "recall >= 0.85", "precision >= 0.8", "npv > 0.9",
    "alert_rate <= 0.2", "fpr <= 0.1", "automatic_accuracy >= 0.85", "automatic_accuracy > 0.9", "f1 >= 0.7",
]  # fmt: skip
AIMS = [
    {}, {}, {}, {"maximize": "recall"}, {"maximize": "f1"}, {"maximize": "automatic_accuracy"},
    {"minimize": "review_rate"}, {"maximize": "precision"}, {"minimize": "fpr"},
]  # fmt: skip


def chosen(result, model="m"):
    return result.measured(model).chosen("p")


def figures(y, w, is_flagged, is_reviewed, miss, caught=0.0):
    """The metrics of each rule, whose decisions are the rows of the two masks."""
    is_passed, positive = ~is_flagged & ~is_reviewed, y == 1
    fp, fn, reviewed = (is_flagged & ~positive) @ w, (is_passed & positive) @ w, is_reviewed @ w
    tp, tn = (~is_passed & positive) @ w, (~is_flagged & ~positive) @ w
    with np.errstate(all="ignore"):
        return {
            "cost": ((is_passed & positive) @ (w * miss) + 8 * fp + 1.5 * reviewed + caught * tp) / w.sum(),
            "review_rate": reviewed / w.sum(),
            "automatic_accuracy": 1 - (fp + fn) / (~is_reviewed @ w),
            "alert_rate": is_flagged @ w / w.sum(),
            "recall": tp / (tp + fn),
            "precision": tp / (tp + fp),
            "npv": tn / (tn + fn),
            "fpr": fp / (fp + tn),
            "f1": 2 * tp / (2 * tp + fp + fn),
        }


def meets(values, checks):
    found = np.ones(len(values["cost"]), bool)
    for key, comparison, limit in map(str.split, checks):
        found &= COMPARISONS[comparison](values[key].round(11), float(limit))
    return found


@pytest.mark.parametrize("seed", range(90))
def test_the_band_is_the_best_of_all_pairs(seed):
    random = np.random.default_rng(seed)
    data, when = scored(70, seed, {"s": 1.8}), random.choice(list(COMPARISONS))
    y, sign = data["y"], 1 if ">" in when else -1
    s = (sign * data["s"].round(random.choice([1, 2, 9]))).astype(random.choice([np.float32, np.float64]))
    w, amount = random.lognormal(size=70) if seed % 3 == 0 else np.ones(70), random.lognormal(3, 1, 70)
    aim, checks = AIMS[seed % len(AIMS)], random.choice(REQUIREMENTS, random.integers(3), replace=False).tolist()
    checks += ["review_rate <= 0.4"] * ("maximize" in aim or "fpr" in aim.values())
    prices = PRICES | {"true_positive": seed % 2} | ({"false_negative": {"column": "a"}} if seed % 4 == 0 else {})
    priority = aim | {"costs": prices, "require": checks, "evidence": "estimate"}
    priority |= {"prevalence": 0.1} if seed % 5 == 0 else {}
    models = {"m": {"score": "s", "positive_when": str(when)}}
    result = review({"y": y, "s": s, "w": w, "a": amount}, weight="w", models=models, priorities={"p": priority})

    if "prevalence" in priority:
        w = w * np.where(y == 1, 0.1 / (w @ y), 0.9 / (w @ (1 - y)))
    prices = (amount if seed % 4 == 0 else 20, seed % 2)
    reached = sign * s >= np.r_[np.unique(sign * s), np.inf][:, None]
    lower, upper = np.triu_indices(len(reached))
    every = figures(y, w, reached[upper], reached[lower] & ~reached[upper], *prices)
    key, side = next(iter(aim.values()), "cost"), -1 if "maximize" in aim else 1
    allowed, record = meets(every, checks) & ~np.isnan(every[key]), result.recommendations[0]
    assert (record.status == "ok") == allowed.any()
    if allowed.any():
        flagged, looked_at = (
            COMPARISONS[when](s, s.dtype.type(at))[None] for at in (record.threshold, record.review_from)
        )
        own, best = figures(y, w, flagged, looked_at & ~flagged, *prices), (side * every[key][allowed]).min()
        assert meets(own, checks).all() and side * own[key][0] == pytest.approx(best) == side * record.value
        assert own["cost"][0] == pytest.approx(every["cost"][allowed & (side * every[key] <= best + 1e-11)].min())
        for name, values in own.items():
            reported = result.measured("m").estimate(name, "p").value
            assert (np.nan if reported is None else reported) == pytest.approx(values[0], nan_ok=True), name


@pytest.mark.parametrize("seed", range(6))
def test_by_bound_it_is_the_best_band_whose_exact_bounds_hold(seed):
    data = scored(300, seed, {"s": 2})
    y, s = data["y"], data["s"].round(3)
    priority = {"costs": PRICES | {"review": 0.2}, "require": ["review_rate <= 0.2", "recall >= 0.85"]}
    result = review({"y": y, "s": s}, priorities={"p": priority})
    reached = s >= np.r_[np.unique(s), np.inf][:, None]
    lower, upper = np.triu_indices(len(reached))
    caught, reviewed = (reached @ y)[lower], reached.sum(axis=1)[lower] - reached.sum(axis=1)[upper]
    allowed = stats.beta.ppf(0.025, caught, y.sum() - caught + 1) >= 0.85
    allowed &= stats.beta.isf(0.025, reviewed + 1, 300 - reviewed) <= 0.2
    cost = 20 * (y.sum() - caught) + 8 * (reached @ (1 - y))[upper] + 0.2 * reviewed
    assert result.recommendations[0].value == pytest.approx(cost[allowed].min() / 300)


@pytest.mark.slow
@pytest.mark.parametrize("require", ["review_rate <= 0.1", "precision >= 0.85"])
def test_a_requirement_is_seldom_broken_in_the_population(require):
    found = band_recommendations(World(300, auroc=0.95, models=1), [require], 150)
    assert found.broken <= 0.08 and found.offered > 0.95


def test_listed_thresholds_serve_both_ends():
    record = review(scored(500), thresholds=[0.1, 0.3, 0.6, 0.9], priorities={"p": {"costs": PRICES}}).recommendations[
        0
    ]
    assert record.review_from < record.threshold and {record.review_from, record.threshold} <= {0.1, 0.3, 0.6, 0.9}


def test_the_cost_interval_of_a_band_is_that_of_the_mean_cost():
    data = scored(20_000, gaps={"s": 1.5, "t": 1.2})
    y, s, t = data.values()
    models = {"old": {"score": "t", "threshold": 0.5}} | BAND
    result = review(data, models=models, priorities={"p": {"costs": PRICES}})
    own = np.select([s >= 0.7, s >= 0.3], [8 * (1 - y), 1.5], 20 * y)
    gap = own - np.where(t >= 0.5, 8 * (1 - y), 20 * y)
    for found, cases in (
        (result.measured("m").estimate("cost", "p"), own),
        (result.comparisons[0].differences["cost"], gap),
    ):
        assert found.value == pytest.approx(cases.mean())
        assert found.high - found.low == pytest.approx(2 * 1.96 * stats.sem(cases), rel=0.01)
    assert result.leaderboard[1].gap_to_best.high - abs(gap.mean()) == pytest.approx(1.645 * stats.sem(gap), rel=0.01)
    assert chosen(result).reviewed == [((s >= 0.3) & (s < 0.7) & (y == of_class)).sum() for of_class in (0, 1)]
    assert result.comparisons[0].fixed == ((own <= 1.5) & ((t >= 0.5) != y)).sum()


def test_a_band_has_no_cost_under_a_priority_that_does_not_price_reviews():
    plain = {"false_negative": 20, "false_positive": 8}
    point = chosen(review(scored(300), priorities={"p": {"costs": PRICES}, "q": {"costs": plain}}))
    assert point.priorities["q"]["cost"].value is None and "review" in point.priorities["q"]["cost"].reason


def test_a_wider_band_is_compared_with_the_previous_one():
    def gate(seed, review_from):
        config = {"models": {"m": BAND["m"] | {"review_from": review_from}}, "priorities": {"p": {"costs": PRICES}}}
        return review(scored(900, seed), history="h.sqlite", gates="review_rate <= previous + 0.1", **config).gates[0]

    assert [gate(*run).status for run in ((0, 0.3), (1, 0.3), (2, 0.2))] == ["inconclusive", "pass", "fail"]


def test_the_curve_of_capacity_passes_through_the_optimum_of_each_cap():
    data = scored(250)
    curve = review(data, priorities={"p": {"costs": PRICES}}).recommendations[0].review_curve
    for rate, cost in list(zip(curve.review_rate, curve.cost, strict=True))[::12]:
        capped = {"costs": PRICES, "require": f"review_rate <= {rate}", "evidence": "estimate"}
        assert review(data, priorities={"p": capped}).recommendations[0].value == pytest.approx(cost, rel=1e-5)


@pytest.mark.parametrize("is_capped", [False, True])
def test_reviewing_everything_is_a_trivial_rule_unless_reviews_are_capped(is_capped):
    config = {"priorities": {"p": {"costs": PRICES}}, "gates": ["review_rate <= 0.1"] * is_capped}
    assert ("no-better-than-trivial" in codes(review(scored(900), models=FROZEN, **config))) != is_capped


@pytest.mark.parametrize(("review_cost", "is_trivial"), [(1.9, True), (2.1, False)])
def test_reviewing_everything_is_held_against_a_model_only_if_it_costs_less(review_cost, is_trivial):
    # The model costs 2 a case.
    result = review(cells(40, 10, 6, 44), models=FROZEN, priorities={"p": {"costs": PRICES | {"review": review_cost}}})
    assert ("no-better-than-trivial" in codes(result)) == is_trivial


def test_a_band_that_cannot_meet_a_requirement_comes_as_close_as_the_cap_allows():
    require = ["automatic_accuracy >= 0.99", "review_rate <= 0.1"]
    result = review(scored(900), priorities={"p": {"costs": PRICES, "require": require, "evidence": "estimate"}})
    accuracy, cap = result.recommendations[0].requirements
    assert (accuracy.met, cap.met, cap.value) == (False, True, pytest.approx(0.1, abs=0.01))


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"priorities": {"p": {"costs": PRICES, "maximize": "recall"}}}, "Cap the reviews"),
        ({"priorities": {"p": {"costs": PRICES, "search": "smooth"}}}, "cannot go with a cost for `review`"),
        ({"models": BAND}, "must say what `review` costs"),
        ({"models": {"m": {"score": "s", "review_from": 0.3}}}, "together with `threshold`"),
        ({"models": {"m": BAND["m"] | {"positive_when": "<"}}}, "Swap the two"),
        ({"gates": ["review_rate <= 0.1"]}, "State what `review` costs"),
        (
            {"priorities": {"p": {"costs": PRICES}}, "classes": ["review", "1"], "positive": "1"},
            "a class is named 'review'",
        ),
    ],
)
def test_what_makes_no_sense_is_refused(config, words):
    data = {"y": ["review" if "classes" in config else "0", "1"], "s": [0.2, 0.8]}
    assert words in refusal(review, data, **config)


def classes(seed, rows=150):
    random = np.random.default_rng(seed)
    y = random.integers(3, size=rows)
    scores = special.softmax(random.normal(size=(rows, 3)) + 1.5 * np.eye(3)[y], axis=1).round(random.choice([2, 8]))
    scores[:, 2] = (1 - scores[:, :2].sum(axis=1)).round(8).clip(0)
    frame = pl.DataFrame(scores, list("abc")).with_columns(y=pl.Series(list("abc")).gather(y))
    return y, scores, frame, {"m": {"scores": {name: name for name in "abc"}}}


@pytest.mark.parametrize("seed", range(12))
def test_abstention_has_the_best_threshold_on_the_highest_score(seed):
    y, scores, frame, models = classes(seed)
    checks = [
        [],
        ["review_rate <= 0.1"],
        ["automatic_accuracy >= 0.9"],
        ["review_rate <= 0.5", "macro_recall >= 0.93"],
    ][seed % 4]
    aim = {"maximize": "macro_recall"} if seed in (1, 7) else {}
    priority = {"costs": {"review": 0.35}, "require": checks, "evidence": "estimate"} | aim
    result = review(frame, models=models, priorities={"p": priority})
    top, is_wrong = scores.max(axis=1), scores.argmax(axis=1) != y
    reviewed = top < np.r_[np.unique(top), np.inf][:, None]
    errors = ~reviewed & is_wrong
    every = {"cost": errors.mean(axis=1) + 0.35 * reviewed.mean(axis=1), "review_rate": reviewed.mean(axis=1)}
    every["automatic_accuracy"] = 1 - errors.sum(axis=1) / np.where(
        reviewed.all(axis=1), np.nan, (~reviewed).sum(axis=1)
    )
    every["macro_recall"] = 1 - np.mean([errors[:, y == of_class].mean(axis=1) for of_class in range(3)], axis=0)
    allowed, record = meets(every, checks), result.recommendations[0]
    assert (record.status == "ok") == allowed.any()
    if allowed.any():
        assert record.value == pytest.approx(
            every["macro_recall"][allowed].max() if aim else every["cost"][allowed].min()
        )
        assert chosen(result).reviewed == np.bincount(y[top < record.threshold], minlength=3).tolist()
        assert np.sum(chosen(result).matrix) == 150


def test_page_one_says_how_often_an_abstaining_model_is_right_on_what_it_decides():
    y, scores, frame, models = classes(0, 600)
    result = review(frame, models={"m": models["m"] | {"threshold": 0.6}}, priorities={"p": {"costs": {"review": 0.3}}})
    is_sure = scores.max(axis=1) >= 0.6
    said = re.search(r"sends (\S+) of .* rest, it decides (\S+) rightly", page_one_row(result, "Reviews")).groups()
    assert said == (f"{1 - is_sure.mean():.1%}", f"{np.mean((scores.argmax(axis=1) == y)[is_sure]):.1%}")
    assert page_one_row(result, "Rule").startswith("Send each case to review if its highest score is below 0.6.")


def test_a_model_that_is_always_wrong_sends_everything_to_review():
    _, scores, frame, models = classes(0)
    frame = frame.with_columns(y=pl.Series(list("abc")).gather(scores.argmin(axis=1)))
    result = review(frame, models=models, priorities={"p": {"costs": {"review": 0.35}}})
    assert result.recommendations[0].value == pytest.approx(0.35)


@pytest.mark.parametrize("aim", [{}, {"maximize": "macro_recall"}])
def test_abstention_that_cannot_meet_a_requirement_comes_as_close_as_the_cap_allows(aim):
    _, scores, frame, models = classes(2)
    priority = {"costs": {"review": 0.35}, "require": ["accuracy >= 0.99", "review_rate <= 0.1"]}
    result = review(frame, models=models, priorities={"p": priority | {"evidence": "estimate"} | aim})
    accuracy, cap = result.recommendations[0].requirements
    rates = np.mean(scores.max(axis=1) < scores.max(axis=1)[:, None], axis=1)
    assert (accuracy.met, cap.met, cap.value) == (False, True, pytest.approx(rates[rates <= 0.1].max()))
