"""The weighted kappas, top-k accuracy and the calibration error, against scikit-learn and statsmodels."""

import numpy as np
import polars as pl
import pytest
import requested_metrics
import targets
from scipy import special, stats
from sklearn import metrics as oracle
from sklearn.calibration import calibration_curve
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.proportion import proportion_confint
from support import FROZEN, assert_same, costs, refusal, review

from cmx_report import metrics
from cmx_report.support import limits

GRADES = ["none", "mild", "moderate", "severe", "critical", "fatal"]
KAPPAS, TOP_K = ["linear_kappa", "quadratic_kappa"], ["top_2_accuracy", "top_3_accuracy", "top_5_accuracy"]
# The scores are listed in another order than the classes.
MODELS = {name: {"scores": {grade: f"{name} {grade}" for grade in sorted(GRADES)}} for name in ("old", "m")}
GRADED = {"classes": GRADES, "models": MODELS, "baseline": "old"}
PREDICTED = {"classes": GRADES, "models": {"m": {"prediction": "said"}}}


def graded(rows=600, seed=0):
    """The columns, the labels as [case], and each model's scores as [case, class]."""
    random = np.random.default_rng(seed)
    y = random.integers(0, 6, rows)
    scores = {
        name: special.softmax(-abs(np.arange(6) - y[:, None]) + noise * random.normal(size=(rows, 6)), axis=1)
        for name, noise in (("old", 1.6), ("m", 1.2))
    }
    columns = {f"{name} {grade}": own[:, index] for name, own in scores.items() for index, grade in enumerate(GRADES)}
    return {"y": np.array(GRADES)[y], "part": np.arange(rows) % 3, **columns}, y, scores


def answers(y, said):
    return {"y": np.array(GRADES)[y], "said": [None if one is None else GRADES[one] for one in said]}


def probabilities(rows, shift=0.0, seed=0):
    """The scores `s` are too high by `shift` on the logit scale, and the scores `true` are calibrated."""
    random = np.random.default_rng(seed)
    logits = random.normal(-1, 1.2, rows)
    y = (random.random(rows) < special.expit(logits)).astype(int)
    return {"y": y, "s": special.expit(logits + shift), "true": special.expit(logits)}


def figure(result, key, model="m", part=None):
    return result.evaluation("test", model, part).estimate(key, result.priorities[0].name)


def ece_of(columns, **config):
    return figure(review(columns, models=FROZEN, report={"metrics": ["ece"]}, **config), "ece")


def expected(key, y, scores, weights=None):
    if key in KAPPAS:
        kind = key.removesuffix("_kappa")
        return oracle.cohen_kappa_score(y, scores.argmax(1), labels=range(6), weights=kind, sample_weight=weights)
    return oracle.top_k_accuracy_score(y, scores, k=int(key[4]), labels=range(6), sample_weight=weights)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_values_and_differences_match_scikit_learn_on_the_whole_and_in_slices(is_weighted):
    data, y, scores = graded()
    w = np.random.default_rng(1).lognormal(size=600) if is_weighted else np.ones(600)
    config = {"gates": [{"check": f"{key} >= 0", "in_each": "part"} for key in TOP_K[1:]]}
    config["report"] = {"metrics": KAPPAS, "slice_metrics": TOP_K[:1]}
    result = review(data | {"w": w}, weight="w", **config, **GRADED)
    for key in KAPPAS + TOP_K:
        own, base = (expected(key, y, scores[name], w) for name in ("m", "old"))
        assert figure(result, key).value == pytest.approx(own)
        assert result.comparisons[0].differences[key].value == pytest.approx(own - base)
        in_slice = expected(key, y[1::3], scores["m"][1::3], w[1::3])
        assert figure(result, key, part={"part": "1"}).value == pytest.approx(in_slice)


def test_only_the_metrics_that_are_named_are_computed():
    def computed(result):
        return {key for key in metrics.ON_REQUEST if f'"{key}"' in result.to_json().decode()}

    data = graded(100)[0]
    assert computed(review(data, **GRADED)) == computed(review(probabilities(100))) == set()
    priorities = {"p": {"maximize": "top_2_accuracy", "require": "linear_kappa >= 0"}}
    named = review(data, priorities=priorities, report={"metrics": ["top_3_accuracy"]}, **GRADED)
    assert computed(named) == {"top_2_accuracy", "linear_kappa", "top_3_accuracy"}


@pytest.mark.parametrize("key", KAPPAS)
def test_a_kappas_interval_is_that_of_fleiss_cohen_and_everitt_in_a_large_sample(key):
    data, y, scores = graded(20_000)
    found = figure(review(data, gates=[f"{key} >= 0"], **GRADED), key)
    theirs = cohens_kappa(oracle.confusion_matrix(y, scores["m"].argmax(1)), wt=key.removesuffix("_kappa"))
    assert (found.low, found.high) == pytest.approx((theirs.kappa_low, theirs.kappa_upp), abs=4e-4)


def test_a_class_that_is_absent_keeps_its_place():
    y, said = [0, 1, 5, 5, 0, 1] * 10, [0, 5, 5, 1, 1, 1] * 10
    found = review(answers(y, said), gates=["quadratic_kappa >= 0"], **PREDICTED).gates[0].value
    assert found == pytest.approx(oracle.cohen_kappa_score(y, said, labels=range(6), weights="quadratic"))
    assert found != pytest.approx(oracle.cohen_kappa_score(y, said, weights="quadratic"))


def test_a_perfect_kappa_needs_enough_cases_and_one_class_has_none():
    def gate(y):
        return review(answers(y, y), gates=["quadratic_kappa >= 0.9"], **PREDICTED).gates[0]

    assert [gate([*range(6)] * times).status for times in (4, 60)] == ["inconclusive", "pass"]
    assert (gate([2] * 50).status, gate([2] * 50).value) == ("inconclusive", None)


def test_top_k_has_the_exact_interval_and_test_of_a_proportion():
    data, y, scores = graded()
    result = review(data, gates=["top_2_accuracy >= baseline - 0.03"], **GRADED)
    own, base = ((scores[name].argsort(axis=1)[:, -2:] == y[:, None]).any(axis=1) for name in ("m", "old"))
    found, gap = figure(result, "top_2_accuracy"), result.comparisons[0].differences["top_2_accuracy"]
    assert (found.low, found.high) == pytest.approx(proportion_confint(own.sum(), 600, method="beta"))
    assert gap.p_value == pytest.approx(stats.binomtest((own & ~base).sum(), (own != base).sum()).pvalue)
    as_accuracy = {"y": np.resize([0, 1], 600)}
    as_accuracy |= {
        name: np.where(hits, as_accuracy["y"], 1 - as_accuracy["y"]) for name, hits in (("a", base), ("b", own))
    }
    models = {"old": {"prediction": "a"}, "m": {"prediction": "b"}}
    tango = review(as_accuracy, models=models, priorities={"p": {"maximize": "accuracy"}}).comparisons[0]
    assert (gap.low, gap.high) == pytest.approx((tango.differences["accuracy"].low, tango.differences["accuracy"].high))
    assert result.gates[0].status == "pass"


def test_a_tie_for_the_last_place_is_no_hit():
    rows = np.array([[1, 1, 1, 1, 1, 1], [2, 3, 2, 0, 0, 0], [3, 3, 0, 0, 0, 0], [2, 3, 1, 1, 0, 0]], float)
    data = {"y": ["none"] * 4} | {f"m {grade}": rows[:, index] for index, grade in enumerate(GRADES)}
    result = review(data, classes=GRADES, models={"m": MODELS["m"]}, report={"metrics": TOP_K})
    assert [figure(result, key).value for key in TOP_K] == [0.5, 0.75, 0.75]


@pytest.mark.parametrize("key", ["quadratic_kappa", "top_2_accuracy"])
def test_an_aim_ranks_the_leaderboard_and_rules_out_a_worse_model(key):
    data, y, scores = graded(2000)
    best, worse = review(data, priorities={"p": {"maximize": key}}, **GRADED).leaderboard
    gap = expected(key, y, scores["m"]) - expected(key, y, scores["old"])
    assert (best.model, worse.could_be_best, worse.gap_to_best.value) == ("m", False, pytest.approx(gap))
    paired = review(data, confidence=0.9, report={"metrics": [key]}, **GRADED).comparisons[0].differences[key]
    assert worse.gap_to_best.low == pytest.approx(paired.low, abs=0.002)


def test_counts_are_rows_and_copies_within_a_cluster_add_nothing():
    for data, config in (
        (graded(400)[0], GRADED | {"report": {"metrics": ["linear_kappa", "top_2_accuracy"]}}),
        (probabilities(400, 0.5), {"models": FROZEN, "report": {"metrics": ["ece"]}}),
    ):
        copies = {name: np.repeat(values, 4) for name, values in (data | {"c": np.arange(400)}).items()}
        rows, counted = review(copies, **config), review(data | {"n": [4] * 400}, count="n", **config)
        assert_same(rows, counted, fields=("evaluations", "comparisons"), keys={"value", "low", "high"}, rel=1e-6)
        single, clustered = review(data, **config), review(copies, cluster="c", **config)
        for key in config["report"]["metrics"]:
            alone, found = figure(single, key), figure(clustered, key)
            assert found.high - found.low == pytest.approx(alone.high - alone.low, rel=0.15)


def test_pending_labels_are_not_counted_as_the_first_class():
    data, y, scores = graded(3000)
    data["y"] = [label if index % 2 else None for index, label in enumerate(data["y"].tolist())]
    result = review(data, unlabelled="pending", report={"metrics": KAPPAS + TOP_K}, **GRADED)
    for key in KAPPAS + TOP_K:
        found = figure(result, key)
        assert found.value == pytest.approx(expected(key, y[1::2], scores["m"][1::2]), abs=0.01)
        assert found.low <= expected(key, y, scores["m"]) <= found.high


def test_a_gate_judges_the_worst_repeat_and_the_table_shows_their_mean():
    data, y, scores = graded()
    parts = [
        pl.DataFrame({"case": range(600), "y": data["y"], "seed": seed} | dict(zip(GRADES, own.T, strict=True)))
        for seed, own in scores.items()
    ]
    models = {"m": {"scores": dict(zip(GRADES, GRADES, strict=True)), "repeats": "seed"}}
    keys, priorities = ["linear_kappa", "top_2_accuracy"], {"p": {"maximize": "top_2_accuracy"}}
    gates = [f"{key} >= 0.1" for key in keys]
    result = review(pl.concat(parts), id="case", classes=GRADES, models=models, gates=gates, priorities=priorities)
    for key, gate in zip(keys, result.gates, strict=True):
        values = [expected(key, y, own) for own in scores.values()]
        assert (gate.value, figure(result, key).value) == pytest.approx((min(values), np.mean(values)))


def test_folds_widen_a_difference_and_a_reference_slice_can_be_gated():
    config = GRADED | {"report": {"metrics": ["linear_kappa", "top_2_accuracy"]}}
    plain, folded = (
        review(graded()[0], **config, **more).comparisons[0].differences for more in ({}, {"fold": "part"})
    )
    for key in config["report"]["metrics"]:
        assert folded[key].value == pytest.approx(plain[key].value) and folded[key].low < plain[key].low - 0.01
        gates = [{"check": f"{key} >= reference {margin}", "in_each": "part"} for margin in ("- 0.3", "+ 0.3")]
        result = review(graded()[0], slices=[{"column": "part", "reference": "0"}], gates=gates, **GRADED)
        assert [gate.status for gate in result.gates] == ["pass", "pass", "fail", "fail"]


def test_a_reviewed_case_is_right_for_a_kappa_and_changes_no_top_k():
    data, y, scores = graded()
    priorities = {"p": {"costs": {"review": 0.3}}}
    models = {"m": MODELS["m"] | {"threshold": 0.5}}
    gates = ["linear_kappa >= 0", "top_2_accuracy >= 0"]
    kappa, top_2 = review(data, classes=GRADES, models=models, priorities=priorities, gates=gates).gates
    said = np.where(scores["m"].max(1) >= 0.5, scores["m"].argmax(1), y)
    assert kappa.value == pytest.approx(oracle.cohen_kappa_score(y, said, weights="linear"))
    assert top_2.value == pytest.approx(expected("top_2_accuracy", y, scores["m"]))


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({"models": MODELS, "gates": ["linear_kappa >= 0.5"]}, "List them in `classes`"),
        ({"models": MODELS, "report": {"slice_metrics": ["quadratic_kappa"]}}, "List them in `classes`"),
        (GRADED | {"positive": "fatal", "gates": ["linear_kappa >= 0.5"]}, "the task is binary"),
        ({"gates": ["top_2_accuracy >= 0.5"]}, "the task is binary"),
        (PREDICTED | {"classes": GRADES[:5], "gates": ["top_5_accuracy >= 0.5"]}, "every case would be a hit"),
        (PREDICTED | {"priorities": {"p": {"maximize": "top_2_accuracy"}}}, "needs scores"),
        (GRADED | {"models": MODELS | PREDICTED["models"], "gates": ["top_2_accuracy >= 0.5"]}, "needs scores"),
        (GRADED | {"gates": ["top_2_accuracy[mild] >= 0.5"]}, "and no top_2_accuracy"),
        (GRADED | {"gates": ["ece <= 0.1"]}, "ece needs a binary task"),
        ({"label": ["y", "z"], "models": {"m": {"scores": {"y": "s", "z": "t"}}}, "gates": ["ece <= 0.1"]}, "no ece"),
        ({"priorities": costs(2, prevalence=0.1), "gates": ["ece <= 0.1"]}, "cannot be restated"),
        ({"priorities": {"p": {"minimize": "ece", "prevalence": 0.1}}}, "cannot be restated"),
        (
            {"classes": GRADES, "models": {"m": {"prediction": "said", "unreadable": "wrong"}}}
            | {"gates": ["linear_kappa >= 0.5"]},
            "treat_as",
        ),
        (GRADED | {"priorities": {"p": {"costs": {"review": 0.3}, "require": "quadratic_kappa >= 0.5"}}}, "can fall"),
    ],
)
def test_what_would_be_a_guess_is_refused(config, said):
    data = graded(60)[0]
    assert said in refusal(review, data | {"said": data["y"]}, **config)


@pytest.mark.parametrize(("rows", "digits"), [(1000, 12), (1003, 12), (777, 1), (7, 12)])
def test_ece_has_the_bins_of_scikit_learn_and_parts_no_ties(rows, digits):
    data = probabilities(rows, 0.2)
    y, s = data["y"], data["s"].round(digits)
    rates, means = calibration_curve(y, s, n_bins=10, strategy="quantile")
    sizes = np.bincount(np.searchsorted(np.percentile(s, range(10, 100, 10)), s))
    wanted = np.average(abs(rates - means), weights=sizes[sizes > 0])
    assert ece_of({"y": y, "s": s}).value == pytest.approx(wanted)
    assert ece_of({"y": y[::-1], "s": s[::-1], "w": [0.1] * rows}, weight="w").value == pytest.approx(wanted)


def test_the_bins_of_ece_are_of_equal_weight():
    # The first score fills half of the bins, so the other ten are paired, and each pair's gaps cancel.
    data = {"y": [0] + [1, 0] * 5, "s": [0.0, *np.linspace(0.4999, 0.5001, 10)], "w": [10] + [1] * 10}
    heavy = {name: np.repeat(values, 100) for name, values in data.items()}
    assert ece_of(heavy, weight="w").value == pytest.approx(0, abs=1e-3)


def test_the_bias_of_ece_fails_no_calibrated_model_and_more_cases_pass_it():
    def gate(rows, shift=0.0):
        return review(probabilities(rows, shift), models=FROZEN, gates=["ece <= 0.035"]).gates[0]

    small = gate(300)
    assert small.value > 0.035 and small.status == "inconclusive" and "as a fail" not in small.reason
    assert 2000 < small.cases_needed < 20_000
    assert (gate(8000).status, gate(8000, 0.4).status) == ("pass", "fail")


def test_ece_stays_open_where_no_positive_was_seen():
    found = ece_of({"y": [0] * 200, "s": [0.0] * 200}, classes=["0", "1"])
    assert (found.value, found.low) == (0, 0) and found.high == pytest.approx(1 - 0.025 ** (1 / 200), rel=0.1)


def test_the_bias_of_a_rivals_ece_earns_no_pass():
    data = probabilities(3000, 0.3) | {"part": np.arange(3000) < 200}
    models = {"old": {"score": "true"}, "m": {"score": "s"}}
    result = review(data, models=models, baseline="old", confidence=0.9, priorities={"p": {"minimize": "ece"}})
    own, base, gap = figure(result, "ece"), figure(result, "ece", "old"), result.comparisons[0].differences["ece"]
    assert (gap.low, gap.high) == pytest.approx((own.low - base.high, own.high - base.low))
    assert [standing.model for standing in result.leaderboard] == ["old", "m"]
    # The small slice is calibrated, and only its bias makes it look as bad as the large one.
    data["s"] = np.where(data["part"], data["true"], data["s"])
    gates = [{"check": "ece <= reference + 0.04", "in_each": "part"}]
    (gate,) = review(data, models=FROZEN, slices=[{"column": "part", "reference": "true"}], gates=gates).gates
    assert gate.value < gate.limit and gate.status == "inconclusive"


def test_the_bias_of_a_small_previous_run_earns_ece_no_pass():
    config = {"models": FROZEN, "history": "h.sqlite", "gates": ["ece <= previous + 0.03"]}
    assert figure(review(probabilities(150), **config), "ece").low == 0
    (gate,) = review(probabilities(50_000, 0.2, seed=1), **config).gates
    assert 0.03 < gate.value < gate.limit and gate.status == "inconclusive"


def test_ece_allows_for_labels_that_follow_the_flags():
    data = probabilities(20_000, 0.5)
    is_labelled = (data["s"] >= 0.5) | (np.arange(20_000) % 10 == 0)
    labels = [label if known else None for label, known in zip(data["y"].tolist(), is_labelled, strict=True)]
    found = ece_of(data | {"y": labels}, unlabelled="pending")
    assert 0.03 < found.low < np.mean(data["s"] - data["true"]) < found.high < 0.12


def test_clusters_that_move_every_bin_together_widen_ece_whatever_the_gaps_signs():
    random, level, cluster = np.random.default_rng(0), np.arange(4000) % 10, np.arange(4000) // 100
    s = 0.45 + level / 100
    y = random.random(4000) < s + 0.1 * (-1) ** level + random.uniform(-0.3, 0.3, 40)[cluster]
    data = {"y": y.astype(int), "s": s, "c": cluster}
    assert ece_of(data, cluster="c").standard_error > 3 * ece_of(data).standard_error


def test_ece_on_a_grid_is_within_its_stated_error(monkeypatch):
    data = probabilities(20_000, 0.05)
    exact = ece_of(data)
    monkeypatch.setattr(limits, "SORTED_SCORE_MEMORY", 0)
    monkeypatch.setattr(limits, "GRID_BINS", 2048)
    found = ece_of(data)
    assert 0 < abs(found.value - exact.value) <= found.grid_error < 0.01
    assert found.low <= exact.low and found.high >= exact.high


def test_ece_needs_probabilities():
    data = probabilities(100)
    assert "needs probabilities" in refusal(review, data | {"s": 3 * data["s"]}, gates=["ece <= 0.1"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "world",
    [
        requested_metrics.Grades(cases=200, noise=1),
        requested_metrics.Probabilities(cases=2000, fault="calibrated"),
        requested_metrics.Probabilities(cases=2000, fault="slightly too low"),
        requested_metrics.Probabilities(cases=4000, fault="far too low", cluster_size=10),
    ],
    ids=str,
)
def test_the_bounds_hold_in_simulation_and_let_a_good_model_pass(world, monkeypatch):
    monkeypatch.setattr(requested_metrics, "POPULATION", 400_000)
    for key, found in requested_metrics.rates(world, 200).items():
        errors = found.false_passes, found.false_passes_paired, found.false_failures, 1 - found.coverage
        assert targets.is_rare(max(errors), 200) and found.power > (0.9 if key == "ece" else 0.4), (key, found)
