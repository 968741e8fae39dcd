"""How a gate is decided, and what its sentence and figures claim."""

import numpy as np
import polars as pl
import pytest
from page_text import section_lines
from statsmodels.stats.proportion import proportion_confint
from support import FROZEN, cells, command, refusal, review, scored, write_config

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
    assert failed.reason.endswith("and for testing 2 groups, the true figure is at most 78.8%.")
    assert "| at most 78.8% 97.5% confidence |" in " ".join(section_lines(result, "gates"))


@pytest.mark.parametrize(("hits", "way"), [(92, "pass"), (88, "fail")])
def test_cases_needed_say_whose_they_are_and_which_way_they_would_settle_it(hits, way):
    data = in_slices(a=cells(hits, 0, 100 - hits, 50))
    whole, in_each = review(
        data, models=FROZEN, gates=["recall >= 0.9", {"check": "recall >= 0.9", "in_each": "r"}]
    ).gates
    assert whole.reason.endswith(f"{whole.cases_needed:,} cases, up from 150, would likely settle it as a {way}.")
    assert in_each.reason.endswith(f"cases in this group, up from 150, would likely settle it as a {way}.")


@pytest.mark.parametrize("check", ["recall >= 0.5", "f2 >= 0.5", "auroc >= 0.6"])
def test_a_single_cluster_is_named_as_the_cause(check):
    result = review(cells(95, 5, 5, 95) | {"c": ["one"] * 200}, models=FROZEN, cluster="c", gates=[check])
    assert result.exit_code == 3 and "one cluster" in result.gates[0].reason


def test_a_value_at_its_limit_is_too_close():
    data = cells(90, 5, 10, 95) | {"c": np.arange(200) % 50}
    assert "so close to the limit" in review(data, models=FROZEN, cluster="c", gates=["recall >= 0.9"]).gates[0].reason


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
