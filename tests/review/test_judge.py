"""A judge's labels beside a few true ones, and the two-phase intervals of pending labels."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import targets
from judges import Judged, outcomes
from pytest import approx
from scipy import special
from sklearn import metrics as sk
from support import FROZEN, codes, command, costs, pdf_pages, point, review, review_sweep, write_config

from cmx_report.stats.summaries.collapsed_strata import band_runs, unlabelled_by_chance, verdict_groups

SAID = {"m": {"prediction": "d"}}


def world(rows=10_000, backs=(0.97, 0.25), classes=2, seed=0):
    """The model is right 85% of the time. `backs` is how often the judge agrees with it then, and otherwise."""
    random = np.random.default_rng(seed)
    y, ease, other = random.integers(0, classes, rows), random.normal(1.04, 1, rows), random.integers(1, classes, rows)
    d, is_backed = np.where(ease > 0, y, (y + other) % classes), random.random(rows) < np.where(ease > 0, *backs)
    data = {"y": y, "d": d, "j": np.where(is_backed, d, np.where(ease > 0, (y + other) % classes, y))}
    data |= {"s": special.expit(2 * ease * (2 * y - 1)), "old": np.where(random.random(rows) < 0.3, y, d)}
    return data | {"w": random.uniform(1, 4, rows), "a": random.uniform(1, 20, rows), "i": np.arange(rows)}


def kept(data, is_kept):
    return data | {"y": pl.Series(data["y"]).set(pl.Series(~is_kept), None)}


def first(data, labels=300):
    return kept(data, data["i"] < labels)


def judged(data, **config):
    return review(data, **{"unlabelled": "pending", "proxy_label": "j", "models": SAID} | config)


def figures(result, model="m", part=None):
    found = result.evaluation("test", model, part)
    return found.metrics | found.points[0].metrics | next(iter(found.points[0].priorities.values()))


def width(estimate):
    return estimate.high - estimate.low


def test_the_estimate_and_its_variance_are_those_of_double_sampling_for_stratification():
    data = world()
    strata, is_right = 2 * data["d"] + data["j"], (data["y"] == data["d"])[:300]
    shares, parts = np.bincount(strata) / 10_000, [is_right[strata[:300] == own] for own in range(4)]
    means, spreads, labels = np.array([(part.mean(), part.var(ddof=1), len(part)) for part in parts]).T
    first_phase = shares @ (means * (1 - means) + (means - shares @ means) ** 2) / 10_000
    second_phase = shares**2 @ (spreads * (1 / labels - 1 / np.bincount(strata)))
    found = figures(judged(first(data)))["accuracy"]
    assert (found.value, found.standard_error**2) == approx((shares @ means, first_phase + second_phase))
    assert found.method == "Clopper-Pearson, two-phase"
    assert width(found) == approx(2 * 1.96 * found.standard_error, rel=0.1)


def by_jackknife(data, strata, is_in, statistic, weights, units):
    """The standard error of the post-stratified statistic, from leaving out each of the units in turn."""

    def value(weights):
        factors = np.bincount(strata, weights) / np.bincount(strata, weights * is_in).clip(1e-9)
        return statistic(data, weights * is_in * factors[strata])

    values = np.array([value(weights * (units != unit)) for unit in np.unique(units)])
    return np.sqrt(np.sum((values - values.mean()) ** 2))


def share(hits, among):
    return lambda rows, w: (w * hits(rows) * among(rows)).sum() / (w * among(rows)).sum()


def everywhere(rows):
    return 1


def missed(rows):
    return (rows["y"] == 1) & (rows["d"] == 0)


def false_alarm(rows):
    return (rows["y"] == 0) & (rows["d"] == 1)


RECALL = share(lambda rows: rows["d"] == 1, lambda rows: rows["y"] == 1)
FPR = share(lambda rows: rows["d"] == 1, lambda rows: rows["y"] == 0)
F1 = share(
    lambda rows: rows["y"] == rows["d"], lambda rows: 1 * (rows["y"] == 1) + (rows["d"] == 1)
)  # fmt: skip
FIXED_COST = share(lambda rows: 5 * missed(rows) + false_alarm(rows), everywhere)
BY_CASE = share(lambda rows: rows["a"] * missed(rows) + false_alarm(rows), everywhere)


@pytest.mark.parametrize(
    ("key", "statistic", "config"),
    [
        ("recall", RECALL, {}),
        ("recall", RECALL, {"weight": "w"}),
        ("f1", F1, {}),
        ("cost", FIXED_COST, {"priorities": costs(5)}),
        ("cost", lambda *own: 0.5 * (1 - RECALL(*own)) + 0.9 * FPR(*own), {"priorities": costs(5, prevalence=0.1)}),
        ("cost", BY_CASE, {"priorities": costs({"column": "a", "max": 20}), "weight": "w"}),
        ("recall[1]", RECALL, {"classes": [0, 1, 2]}),
    ],
    ids=["recall", "weights", "f1", "cost", "prevalence", "cost by case", "one class"],
)
def test_the_standard_error_is_the_jackknifes(key, statistic, config):
    data = world(4000, (0.9, 0.25), len(config.get("classes", "01")))
    is_in, weights = data["i"] % 4 == 0, data["w"] if "weight" in config else np.ones(4000)
    expected = by_jackknife(data, 3 * data["d"] + data["j"], is_in, statistic, weights, data["i"])
    assert figures(judged(kept(data, is_in), **config))[key].standard_error == approx(expected, rel=0.015)


def test_with_clusters_it_is_the_jackknifes_over_clusters():
    # Each case is there three times, and whole clusters are labelled.
    data = {name: values.repeat(3) for name, values in world(2000).items()}
    is_in = data["i"] % 4 == 0
    expected = by_jackknife(data, 2 * data["d"] + data["j"], is_in, RECALL, np.ones(6000), data["i"])
    assert figures(judged(kept(data, is_in), cluster="i"))["recall"].standard_error == approx(expected, rel=0.02)


def test_so_is_that_of_a_difference_from_the_baseline():
    data = world(4000, (0.9, 0.25))
    is_in, gap = (
        data["i"] % 2 == 0,
        share(lambda rows: 1 * (rows["d"] == rows["y"]) - (rows["old"] == rows["y"]), everywhere),
    )
    expected = by_jackknife(data, 4 * data["old"] + 2 * data["d"] + data["j"], is_in, gap, np.ones(4000), data["i"])
    result = judged(
        kept(data, is_in),
        models={"old": {"prediction": "old"}} | SAID,
        baseline="old",
        priorities={"p": {"maximize": "accuracy"}},
    )
    assert result.comparisons[0].differences["accuracy"].standard_error == approx(expected, rel=0.02)


def test_so_is_that_of_a_metric_of_scores():
    data = world(3000, (0.9, 0.25))
    # Each score is a band.
    data["s"] = np.where(data["d"], 0.8, 0.3)
    is_in, brier = data["i"] % 3 == 0, share(lambda rows: (rows["s"] - rows["y"]) ** 2, everywhere)
    found = figures(judged(kept(data, is_in), models=FROZEN))
    for key, statistic in {"brier": brier, "auroc": lambda *own: (1 + RECALL(*own) - FPR(*own)) / 2}.items():
        expected = by_jackknife(data, 2 * data["d"] + data["j"], is_in, statistic, np.ones(3000), data["i"])
        assert found[key].standard_error == approx(expected, rel=0.015)


def test_counts_give_what_their_rows_do():
    rows = pl.DataFrame(first(world())).select("y", "d", "j")
    counted = judged(rows.group_by(pl.all(), maintain_order=True).len("n"), count="n")
    assert dict(figures(counted)["recall"]) == approx(dict(figures(judged(rows))["recall"]))
    assert counted.judge.matrix == judged(rows).judge.matrix


def test_without_a_judge_known_strata_narrow_the_interval_too():
    data = world(20_000)
    found = figures(judged(first(data, 2000), proxy_label=None, models=FROZEN))["prevalence"]
    # The decisions alone leave a variance of 0.85 × 0.15 to the labels, out of 0.25.
    assert width(found) < 2 * 1.96 * np.sqrt(0.1275 / 2000 + 0.1225 / 20_000) and found.low < 0.5 < found.high


def test_one_pending_label_leaves_the_intervals_as_they_would_be_without_it():
    data = world(2000)
    late, whole = judged(first(data, 1999), models=FROZEN), review(data, models=FROZEN)
    for key in ("accuracy", "recall", "mcc", "cost", "auroc", "brier"):
        assert width(figures(late)[key]) == approx(width(figures(whole)[key]), rel=0.01)


def test_labels_that_all_back_the_judge_leave_room_for_three_that_would_not():
    table = {"y": [1, None, 0, None, 0, None], "d": [1, 1, 0, 0, 1, 1], "j": [1, 1, 0, 0, 0, 0]}
    found = figures(judged(table | {"n": [20, 39_980, 20, 39_980, 8, 19_992]}, count="n"))["accuracy"]
    # By the rule of three, 3 in 40 of the rows that the judge backs could be wrong.
    assert found.value == approx(0.8) and found.standard_error < 0.002 and found.low < 0.8 * (1 - 3 / 40)


def test_labels_that_were_picked_by_the_judge_give_the_figures_of_all_rows():
    data = world(60_000)
    found = figures(judged(kept(data, (data["d"] != data["j"]) | (data["i"] % 20 == 0))))
    for key, truth in {"accuracy": sk.accuracy_score, "recall": sk.recall_score}.items():
        assert found[key].low < truth(data["y"], data["d"]) < found[key].high and width(found[key]) < 0.02


@pytest.mark.parametrize("is_disputed", [True, False])
def test_labels_on_one_side_of_the_judge_alone_pass_nothing(is_disputed):
    data = world()
    result = judged(
        kept(data, ((data["d"] != data["j"]) == is_disputed) & (data["i"] < 900)), gates=["accuracy >= 0.1"]
    )
    assert result.verdict == "inconclusive" and figures(result)["accuracy"].value is None
    assert result.judge.agreement.value is None
    result.write("out", "html")
    assert "some of the judge’s verdicts" in Path("out/report.html").read_text()


def test_a_small_group_with_no_label_counts_as_its_worst_case():
    table = {"y": [1, 0, None, 0, None, None], "d": [1, 1, 1, 0, 0, 0], "j": [1, 1, 1, 0, 0, 1]}
    with_it, without = (
        figures(judged(table | {"n": [145, 5, 4850, 150, 4850, disputed]}, count="n"))["accuracy"]
        for disputed in (150, 0)
    )
    assert without.low - with_it.low == approx(150 / 10_150, rel=0.1)


def test_disputed_rows_with_no_label_are_estimated_by_other_disputed_rows():
    table = {"y": [1, 0, None, 0, None, 0, None, None], "d": [1, 1, 1, 0, 0, 1, 1, 0], "j": [1, 1, 1, 0, 0, 0, 0, 1]}
    found = figures(judged(table | {"n": [145, 5, 4850, 150, 4850, 6, 194, 150]}, count="n"))["accuracy"]
    assert found.value == approx(1 - (5000 / 30 + 200 + 150) / 10_350)
    # They could all be right, too.
    assert found.high > found.value + 150 / 10_350 + found.standard_error


def test_true_labels_that_were_copied_over_the_judges_earn_no_pass():
    data = world(backs=(1, 0.6))
    copied = first(data) | {"j": np.where(data["i"] < 300, data["y"], data["j"])}
    result = judged(copied, gates=["accuracy >= 0.88"])
    assert result.verdict != "pass" and "judge-not-used" in codes(result) and not result.judge.is_used
    assert figures(result)["accuracy"] == figures(judged(copied, proxy_label=None))["accuracy"]
    assert "judge-not-used" not in codes(judged(first(data)))
    result.write("out", "html")
    assert "may have been copied" in Path("out/report.html").read_text()


def test_a_judge_that_was_run_only_on_the_pending_rows_is_a_doubt():
    data = world()
    result = judged(
        first(data) | {"j": np.where(data["i"] < 300, "", data["j"].astype(str))}, gates=["accuracy >= 0.5"]
    )
    assert result.gates[0].doubts == ["selective-labels"] and "judge-not-used" in codes(result)


def test_the_model_as_its_own_judge_changes_nothing():
    data = first(world())
    result = judged(data, proxy_label="d")
    assert dict(figures(result)["accuracy"]) == approx(dict(figures(judged(data, proxy_label=None))["accuracy"]))
    assert result.judge.figures[0].if_true == 1 and result.judge.figures[0].worth == approx(300, rel=0.1)


@pytest.mark.parametrize("judge", ["j", None])
@pytest.mark.parametrize("classes", [12, 60])
def test_many_classes_and_slices_with_few_labels_have_figures(classes, judge):
    data = world(classes=classes)
    models = {"old": {"prediction": "old"}} | SAID
    config = {"classes": list(range(classes)), "models": models, "baseline": "old", "slices": ["g"]}
    result = judged(first(data, 600) | {"g": data["i"] % 3}, proxy_label=judge, **config)
    for part in (None, *({"g": str(own)} for own in range(3))):
        assert figures(result, part=part)["accuracy"].low < 0.85 < figures(result, part=part)["accuracy"].high


def test_small_combinations_are_pooled_with_their_like_unless_labelled_at_another_rate():
    cases = np.array([[900, 30, 30, 0], [30, 900, 30, 0], [30, 9, 900, 0]], float)
    labelled = np.array([[27, 1, 0, 0], [0, 27, 2, 0], [1, 9, 27, 0]], float)
    groups = verdict_groups(labelled, cases, 3, has_judge=True)
    assert len({*groups.diagonal(), groups[2, 1], groups[0, 1]}) == 5
    assert len({groups[0, 1], groups[0, 2], groups[1, 0], groups[1, 2], groups[2, 0]}) == 1


def test_chance_is_judged_by_the_lowest_rate_of_labelling():
    labelled, cases = np.array([500, 20, 0, 0]), np.array([500, 1000, 100, 1000])
    assert unlabelled_by_chance(labelled, cases).tolist() == [False, False, True, False]


def test_bands_are_joined_until_they_have_enough_labels_but_not_across_a_change():
    labelled = np.array([[6, 6, 6, 6, 2, 3, 3], [20, 20, 0, 20, 20, 20, 1]], float).T
    runs = band_runs(labelled, np.array([0, 0, 0, 0, 0, 1, 1]))
    assert runs.T.tolist() == [[0, 0, 2, 2, 2, 5, 5], [0, 1, 2, 2, 4, 5, 5]]


def test_a_requirement_is_tuned_with_the_judges_help():
    data, config = first(world(backs=(0.99, 0.1)), 400), {"models": {"m": {"score": "s"}}}
    for check in ("recall >= 0.85", "precision >= 0.85"):
        aided, unaided = (
            judged(data, proxy_label=judge, priorities=costs(1, require=[check]), **config).recommendations[0]
            for judge in ("j", None)
        )
        margins = [one.requirements[0].value - one.requirements[0].bound for one in (aided, unaided)]
        assert aided.status == "ok" and margins[0] < 0.85 * margins[1]


def test_the_bound_of_a_threshold_in_a_search_is_that_of_the_same_rule_alone():
    data = first(world(), 600) | {"c": np.arange(10_000) // 2}
    config = {"priorities": costs(1, require=["recall >= 0.5"]), "cluster": "c", "thresholds": [0.5, 0.999]}
    # The other model is the candidate, so that both runs have the same strata.
    searched, fixed = (
        judged(data, models=SAID | {"n": {"score": "s"} | own}, candidate="m", baseline="m", **config).recommendations[
            1
        ]
        for own in ({}, {"threshold": 0.5})
    )
    assert searched.threshold == 0.5 and searched.requirements[0].bound == approx(fixed.requirements[0].bound, abs=1e-3)


def test_runs_of_a_model_and_a_band_for_review_have_two_phase_intervals():
    data = first(world(3000), 600)
    scores = {("a", seed): special.expit(special.logit(data["s"]) + 0.1 * seed) for seed in range(3)}
    config = {"unlabelled": "pending", "proxy_label": "j", "gates": ["recall >= 0.7"], "priorities": costs(1, 1)}
    result = review_sweep(data["y"], scores, {"j": data["j"]}, sweep={"threshold": 0.5}, **config)
    assert result.verdict == "pass" and result.judge.figures[0].worth > 700
    assert figures(result, "a")["recall"].method == "Clopper-Pearson, two-phase, over repeats"
    priorities = {"p": {"costs": {"false_negative": 5, "false_positive": 1, "review": 0.2}}}
    banded = judged(data, models={"m": {"score": "s", "threshold": 0.7, "review_from": 0.3}}, priorities=priorities)
    cost = share(
        lambda rows: np.select([rows["s"] >= 0.7, rows["s"] >= 0.3], [1 - rows["y"], 0.2], 5 * rows["y"]), everywhere
    )(world(3000), np.ones(3000))
    found = banded.measured("m").chosen("p").priorities["p"]["cost"]
    assert found.low < cost < found.high and found.method == "score, two-phase"


@pytest.mark.parametrize("room", [0.0014, 0.0004])
def test_more_labels_are_asked_for_among_the_same_rows_and_then_among_new_ones(room):
    # The judge backs 80% of a million rows, and is wrong about 2% of those. 25,000 have a label.
    table = {
        "y": [1, 0, None, 0, None],
        "d": [1] * 5,
        "j": [1, 1, 1, 0, 0],
    }
    table["n"] = [19_600, 400, 780_000, 5000, 195_000]
    needed = judged(table, count="n", gates=[f"accuracy >= {0.784 - room:.4f}"]).gates[0].cases_needed
    allowed, total, within = (room / (1.96 + 0.842)) ** 2, 0.784 * 0.216, 0.8 * 0.02 * 0.98
    left = allowed - (total - within) / 1_000_000
    assert needed == approx(within / left if left > 0 else total / allowed, rel=0.15)


def test_the_result_says_how_the_judge_agrees_and_what_it_is_worth():
    data = world()
    verdicts = np.where(data["i"] % 50 == 7, "no idea", data["j"].astype(str))
    result, has = judged(first(data) | {"j": verdicts}, gates=["recall >= 0.5"]), data["i"] % 50 != 7
    judge, said = result.judge, np.where(has, data["j"], 2)
    assert judge.verdicts == np.bincount(said).tolist()
    assert judge.matrix == sk.confusion_matrix(data["y"][:300], said[:300])[:2].tolist()
    assert judge.agreement.low < (data["j"] == data["y"])[has].mean() < judge.agreement.high
    recall, accuracy, *_ = judge.figures
    assert (recall.metric, recall.if_true) == ("recall", approx(sk.recall_score(data["j"][has], data["d"][has])))
    unaided = judged(first(data, accuracy.worth), proxy_label=None)
    assert width(figures(unaided)["accuracy"]) == approx(width(figures(result)["accuracy"]), rel=0.1)


@pytest.mark.slow
def test_both_reports_show_the_judge_and_verify_counts_it_again():
    data = {name: values for name, values in first(world()).items() if name in "ydj"}
    config = write_config(data, unlabelled="pending", proxy_label="j", models=SAID, gates=["accuracy >= 0.8"])
    assert command("run", config, "--out", "out", "--format", "pdf,html,json").returncode == 0
    pages, judge = pdf_pages("out/report.pdf"), json.loads(Path("out/results.json").read_text())["judge"]
    assert f"makes them worth about {round(judge['figures'][0]['worth'], -1)} for accuracy" in pages[0]
    for text in (" ".join(pages), Path("out/report.html").read_text()):
        assert "By the judge alone" in text and f"{judge['agreement']['value']:.1%} are right" in text
    assert command("verify", "out/report.pdf", "--data", ".").returncode == 0


def test_a_review_without_a_judge_does_not_mention_one():
    result = judged(first(world()), proxy_label=None)
    result.write("out", "html,json")
    assert "judge" not in json.loads(result.to_json()) and "The judge" not in Path("out/report.html").read_text()


@pytest.mark.parametrize("labels", [0, 1, 10_000])
def test_a_report_is_written_with_no_label_one_or_all(labels):
    result = judged(first(world(), labels), gates=["accuracy >= 0.8"], models=FROZEN)
    result.write("out", "html")
    assert result.verdict == ("pass" if labels > 1 else "inconclusive") and point(result)
    assert ("By the judge alone" in Path("out/report.html").read_text()) == bool(labels)


@pytest.mark.slow
def test_in_simulation_a_judge_that_seldom_errs_is_sharp_and_earns_its_passes():
    found, unaided = outcomes(Judged("", backs=(0.97, 0.07)), 300)
    assert all(targets.is_rare(max(one.false_passes, 1 - one.coverage), 300) for one in found.values())
    assert found["accuracy"].width < 0.62 * unaided["accuracy"].width and found["accuracy"].power > 0.85
