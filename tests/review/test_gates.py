"""How a gate is decided, and what its sentence and figures claim."""

import numpy as np
import polars as pl
import pytest
from page_text import section_lines
from statsmodels.stats.proportion import proportion_confint
from support import FROZEN, PLAIN, cells, command, costs, refusal, review, scored, write_config

import cmx_report

PAIR = {"old": {"score": "a", "threshold": 0.5}, "new": {"score": "b", "threshold": 0.5}}


def in_slices(**by_name):
    frames = [pl.DataFrame(rows).with_columns(r=pl.lit(name)) for name, rows in by_name.items()]
    return pl.concat(frames, how="vertical_relaxed")


def test_a_failing_slice_states_the_level_of_its_bound_and_skipped_slices_do_not_count():
    data = in_slices(
        a=cells(70, 0, 30, 50), b=cells(99, 0, 1, 50), tiny=cells(1, 0, 0, 1), no_positives=cells(0, 0, 0, 50)
    )
    result = review(data, models=FROZEN, gates=[{"check": "recall >= 0.9", "in_each": "r", "min_cases": 10}])
    failed, passed = result.gates[:2]
    assert [gate.status for gate in result.gates] == ["fail", "pass", "inconclusive", "skipped"]
    assert (failed.confidence, passed.confidence) == pytest.approx((0.975, 0.95))
    assert failed.bound == pytest.approx(proportion_confint(70, 100, 0.05, "beta")[1])
    assert failed.reason.endswith("and for testing 2 slices, the true figure is at most 78.8%.")
    assert "| at most 78.8% 97.5% confidence |" in " ".join(section_lines(result, "gates"))


@pytest.mark.parametrize(("hits", "way"), [(92, "pass"), (88, "fail")])
def test_cases_needed_say_whose_they_are_and_which_way_they_would_settle_it(hits, way):
    data = in_slices(a=cells(hits, 0, 100 - hits, 50))
    whole, in_each = review(
        data, models=FROZEN, gates=["recall >= 0.9", {"check": "recall >= 0.9", "in_each": "r"}]
    ).gates
    ending = f"({whole.cases_needed_range[0]:,} or far more), up from 150, would likely settle it as a {way}."
    assert whole.reason.endswith(f"A plan for about {whole.cases_needed:,} cases {ending}")
    assert in_each.reason.endswith(f"cases in this slice {ending}")


@pytest.mark.parametrize("check", ["recall >= 0.5", "f2 >= 0.5", "auroc >= 0.6"])
def test_a_single_cluster_is_named_as_the_cause(check):
    rows, accept = cells(95, 5, 5, 95) | {"c": ["one"] * 200}, {"few-clusters": "Our only site"}
    result = review(rows, models=FROZEN, cluster="c", gates=[check], accept=accept)
    assert result.headline.startswith("Gather cases from more clusters") and "one cluster" in result.gates[0].reason


def test_a_value_at_its_limit_is_too_close():
    data = cells(90, 5, 10, 95) | {"c": np.arange(200) % 50}
    assert "so close to the limit" in review(data, models=FROZEN, cluster="c", gates=["recall >= 0.9"]).gates[0].reason


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "check", "words"),
    [
        ({"score": "logit"}, "calibration_slope >= 0.8", "needs probabilities"),
        ({"score": "s", "positive_when": "<"}, "brier <= 0.2", "needs probabilities"),
        ({"prediction": "y"}, "auroc >= 0.8", "needs scores"),
    ],
)
def test_a_gate_that_no_data_could_settle_is_an_error(model, check, words):
    data = scored(200) | {"logit": np.linspace(-3, 3, 200)}
    assert words in refusal(review, data, models={"m": model}, gates=[check])
    done = command("check", write_config(data, models={"m": model}, gates=[check]))
    assert done.returncode == 2 and words in done.stderr


def test_another_models_logits_do_not_stop_a_calibration_gate():
    data, models = scored(200) | {"logit": np.linspace(-3, 3, 200)}, {"old": {"score": "logit"}} | FROZEN
    assert review(data, models=models, baseline="old", gates=["brier <= 0.9"]).exit_code == 0
    assert "'old'" in refusal(review, data, models=models, gates=["brier <= baseline"])


@pytest.mark.parametrize(
    ("hits", "status", "code"), [(98, "pass", 0), (92, "inconclusive", 3), (88, "inconclusive", 3), (70, "fail", 1)]
)
def test_a_gate_has_three_outcomes(hits, status, code):
    result = review(cells(hits, 5, 100 - hits, 95), models=FROZEN, gates=["recall >= 0.9"])
    (gate,), (low, high) = result.gates, proportion_confint(hits, 100, 0.1, "beta")
    assert (gate.status, result.verdict, result.exit_code) == (status, status, code)
    assert gate.bound == pytest.approx(high if status == "fail" else low)
    assert (gate.cases_needed or 0) > 200 if status == "inconclusive" else gate.cases_needed is None


def test_estimate_evidence_lets_the_value_decide():
    gates = [{"check": check, "evidence": "estimate"} for check in ("recall >= 0.9", "recall > 0.9")]
    assert [gate.status for gate in review(cells(9, 1, 1, 9), models=FROZEN, gates=gates).gates] == ["pass", "fail"]


def test_nothing_goes_green_on_nothing():
    undefined = review(cells(0, 0, 50, 50), models=FROZEN, gates=[{"check": "precision >= 0", "evidence": "estimate"}])
    tuned_here = review(scored(2000), gates=["accuracy >= 0.5"])
    all_small = review(
        cells(50, 0, 0, 50) | {"r": list("ab" * 50)},
        models=FROZEN,
        gates=[{"check": "recall >= 0.5", "in_each": "r", "min_cases": 99}],
    )
    assert [one.exit_code for one in (undefined, tuned_here, all_small)] == [3, 3, 3]


def test_one_slice_holds_back_the_overall_winner():
    data = scored(6000, gaps={"a": 2.3, "b": 4}) | {
        "region": np.resize(["west", "east", "north", "south", "east", None], 6000).tolist()
    }
    is_hit = (np.array(data["region"]) == "west") & (np.arange(6000) % 10 < 4)
    data["b"] = np.where(is_hit, 0.01, data["b"])
    gates = ["cost <= baseline", {"check": "recall >= baseline - 0.1", "in_each": "region"}]
    result = review(data, models=PAIR, baseline="old", gates=gates)
    assert [(gate.slice, gate.status) for gate in result.gates if gate.status != "pass"] == [
        ({"region": "west"}, "fail")
    ]
    assert [one.slice for one in result.findings if one.code == "weak-slice"] == [{"region": "west"}]
    assert result.evaluation("test", "new", {"region": "(empty)"}).cases == 1000


def test_the_cases_to_gather_allow_for_those_that_are_set_aside():
    rows = {key: values * 10 for key, values in cells(83, 10, 17, 190).items()}
    result = review(rows, models=FROZEN, tune_on=0.7, gates=["recall >= 0.8"])
    more = (result.gates[0].cases_needed - 900) / 0.3
    assert int(result.headline.split()[2].replace(",", "")) == pytest.approx(more, rel=0.1)


def test_a_gate_that_is_open_in_one_slice_asks_for_cases_of_that_slice():
    small, large = cells(86, 10, 14, 190), cells(950, 100, 50, 5900)
    rows = {key: small[key] + large[key] for key in small} | {"site": ["small"] * 300 + ["large"] * 7000}
    result = review(rows, models=FROZEN, gates=[{"check": "recall >= 0.8", "in_each": "site"}])
    more = max(gate.cases_needed or 0 for gate in result.gates) - 300
    assert result.headline == f"Gather about {more:,} more cases where site is “small” before you decide on “m”."


@pytest.mark.parametrize(
    ("positives", "check", "expected"),
    [
        (300, "recall >= baseline", "pass"),
        (299, "recall >= baseline", "inconclusive"),
        (299, "fpr <= baseline", "pass"),
        (300, "recall > baseline", "fail"),
        (300, "recall >= baseline - 0.02", "pass"),
        (300, "recall >= baseline + 0.02", "fail"),
        (300, "auroc >= baseline", "pass"),
        (300, "cost <= baseline * 1.001", "pass"),
    ],
)
def test_identical_models_are_equal_once_the_metric_counts_enough_cases(positives, check, expected):
    rows, models = (
        cells(250, 100, positives - 250, 900),
        {"main": FROZEN["m"], "branch": {"score": "t", "threshold": 0.5}},
    )
    result = review(rows | {"t": rows["s"]}, models=models, baseline="main", priorities=costs(5), gates=[check])
    assert result.verdict == expected


@pytest.mark.parametrize("change", ["threshold", "score", "order"])
def test_models_that_merely_agree_in_their_counts_are_not_equal(change):
    rows = cells(400, 100, 100, 900)
    scores = list(rows["s"])
    scores[0] = {"threshold": 0.9, "score": 0.8, "order": 0.1}[change]
    scores[500] = 0.9 if change == "order" else 0.1
    models = {"main": FROZEN["m"], "branch": {"score": "t", "threshold": 0.6 if change == "threshold" else 0.5}}
    assert review(rows | {"t": scores}, models=models, gates=["recall >= baseline"]).verdict == "inconclusive"


@pytest.mark.parametrize("tune_on", [{"tune_on": "first"}, {}])
def test_a_group_is_pooled_only_in_the_datasets_in_which_it_is_small(tune_on):
    good, weak = cells(950, 100, 50, 1900), cells(100, 20, 100, 358)
    first = pl.DataFrame(good | {"g": ["weak"] * 5 + ["main"] * 2995})
    second = pl.DataFrame({key: good[key] + weak[key] for key in good} | {"g": ["main"] * 3000 + ["weak"] * 578})
    job = {"slices": [{"column": "g", "pool_below": 50}], "gates": [{"check": "recall >= 0.8", "in_each": "g"}]}
    result = cmx_report.run(PLAIN | {"models": FROZEN} | job | tune_on, data={"first": first, "second": second})
    assert [gate.slice for gate in result.gates if gate.status == "fail"] == [{"g": "weak"}]
    assert result.evaluation("first", "m", {"g": "weak"}) is None


def test_identical_models_are_equal_in_folds_and_ask_for_just_enough_cases():
    job = {"models": {"main": FROZEN["m"], "branch": FROZEN["m"]}, "gates": ["recall >= baseline"]}
    assert review(cells(400, 100, 100, 900) | {"f": [1, 2, 3] * 500}, fold="f", **job).verdict == "pass"
    tuned = job | {"models": {"main": {"score": "s"}, "branch": {"score": "s"}}}
    assert review(scored(1500) | {"f": [1, 2, 3] * 500}, fold="f", **tuned).verdict == "pass"
    assert review(cells(80, 20, 20, 380), **job).headline.startswith("Gather about 1,000 more cases")


def test_a_share_of_the_baselines_accuracy_is_judged_alike_for_two_classes_and_for_three():
    place = np.arange(600)

    def judged(classes):
        y = place % classes
        rows = {"y": y, "a": (y + (place < 60)) % classes, "b": (y + (abs(place - 70) < 42)) % classes}
        models = {"old": {"prediction": "a"}, "new": {"prediction": "b"}}
        config = {"classes": [*range(classes)], "candidate": "new", "gates": ["accuracy >= baseline * 0.9"]}
        (gate,) = review(rows, models=models, **config).gates
        return gate.status, gate.value, gate.limit, gate.bound

    assert judged(2)[:3] == pytest.approx(("pass", 517 / 600, 0.81)) and judged(3) == pytest.approx(judged(2))


def test_the_advice_serves_the_requirement_that_needs_most_cases():
    priorities = costs(1, require=["recall >= 0.88", "specificity >= 0.85"])
    result = review(cells(90, 10, 10, 90), models=FROZEN, priorities=priorities)
    most, fewer = (one.cases_needed for one in result.recommendations[0].requirements)
    # Each requirement counts half of the cases, and a plan halves its level of 0.025.
    planned = 2 * most * ((2.241 + 0.842) / (1.96 + 0.842)) ** 2
    assert most > 2 * fewer and result.more_cases.total == pytest.approx(planned - 200, rel=0.1)
