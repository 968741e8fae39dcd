"""Differences between models: their tests, and their agreement with the gates."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy import special
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from support import costs, review, scored

from cmx_report import metrics

PAIR = {"old": {"score": "a", "threshold": 0.5}, "new": {"score": "b", "threshold": 0.5}}


def test_rates_are_compared_by_mcnemar_and_corrected_by_holm():
    data = scored(400, gaps={"a": 1, "b": 1.5, "c": 2})
    result = review(data, models=PAIR | {"third": {"score": "c", "threshold": 0.5}})
    tests = [one.differences["recall"] for one in result.comparisons]
    old, new = (data[name][data["y"] == 1] >= 0.5 for name in "ab")
    assert tests[0].p_value == pytest.approx(mcnemar([[0, (old & ~new).sum()], [(new & ~old).sum(), 0]]).pvalue)
    assert [one.p_adjusted for one in tests] == pytest.approx(
        multipletests([one.p_value for one in tests], method="holm")[1]
    )
    old, new = ((data[name] >= 0.5) == data["y"] for name in "ab")
    assert (result.comparisons[0].fixed, result.comparisons[0].broken) == ((new & ~old).sum(), (old & ~new).sum())


def binary_job():
    data = scored(400, gaps={"a": 1.2, "b": 1.6}) | {"amount": np.random.default_rng(0).lognormal(size=400)}
    return data, {"models": PAIR, "baseline": "old", "priorities": costs(3)}, list(metrics.BINARY)


def weighted_job():
    data, config, keys = binary_job()
    data |= {"w": np.resize([1, 2, 0.5], 400), "c": np.arange(400) // 2}
    priorities = costs({"column": "amount"}, prevalence=0.1)
    return data, config | {"weight": "w", "cluster": "c", "priorities": priorities}, keys


def multiclass_job():
    random, y = np.random.default_rng(0), np.arange(300) % 3
    scores = {name: special.softmax(random.normal(size=(300, 3)) + 1.5 * np.eye(3)[y], axis=1) for name in PAIR}
    data = {"y": y} | {f"{name}{k}": scores[name][:, k] for name in PAIR for k in range(3)}
    models = {name: {"scores": {str(k): f"{name}{k}" for k in range(3)}} for name in PAIR}
    keys = [*metrics.MULTICLASS, *(f"{name}[1]" for name in metrics.PER_CLASS)]
    return data, {"models": models, "baseline": "old"}, keys


def open_checks(key, floor, ceiling):
    """Checks that the value meets, so that their bounds are the lower and the upper one."""
    return [f"{key} >= {floor}", f"{key} <= {ceiling}"]


@pytest.mark.parametrize("job", [binary_job, weighted_job, multiclass_job])
def test_a_gates_bound_is_an_end_of_the_tables_interval_whatever_the_seed(job):
    data, config, keys = job()
    table = review(data, confidence=0.9, **config)
    priority, gaps, checks, expected = table.priorities[0].name, table.comparisons[0].differences, [], []
    for key in keys:
        own, base = (table.measured(name).estimate(key, priority) for name in ("new", "old"))
        checks += open_checks(key, f"{own.value:.12f}", f"{own.value:.12f}")
        expected += [own.low, own.high]
        if key in gaps:
            limit = f"baseline {'-' if gaps[key].value < 0 else '+'} {abs(gaps[key].value):.12f}"
            checks += open_checks(key, limit, limit)
            expected += [base.value + gaps[key].low, base.value + gaps[key].high]
    first, second = (review(data, confidence=0.95, gates=checks, seed=seed, **config).gates for seed in (1, 2))
    assert first == second
    assert {gate.check: gate.bound for gate in first} == pytest.approx(dict(zip(checks, expected, strict=True)))


@pytest.mark.parametrize("job", [binary_job, weighted_job, multiclass_job])
def test_an_interval_reaches_0_at_the_level_of_the_p_value(job):
    data, config, _ = job()
    gaps = review(data, **config).comparisons[0].differences
    tested = {key: gap for key, gap in gaps.items() if "McNemar" not in gap.test}
    assert all((gap.p_value < 0.05) == (gap.low > 0 or gap.high < 0) for gap in tested.values())
    inside = {key: gap for key, gap in tested.items() if 0.001 < gap.p_value < 0.5}
    assert inside
    for key, gap in inside.items():
        at_level = review(data, confidence=1 - gap.p_value, **config).comparisons[0].differences[key]
        assert (at_level.low if gap.value > 0 else at_level.high) == pytest.approx(0, abs=1e-6), key


def test_p_values_have_no_floor():
    data = scored(3000, gaps={"a": 0.7, "b": 2})
    gaps = review(data, models=PAIR, priorities=costs(1)).comparisons[0].differences
    old, new = ((data[name] >= 0.5) == data["y"] for name in "ab")
    # At equal costs, the score test is McNemar's chi-squared.
    chi_squared = mcnemar([[0, (old & ~new).sum()], [(new & ~old).sum(), 0]], exact=False, correction=False)
    assert gaps["cost"].p_value == pytest.approx(chi_squared.pvalue, rel=1e-4, abs=0) and chi_squared.pvalue < 1e-20
    assert 0 < gaps["auroc"].p_value < 1e-30


@pytest.mark.parametrize("job", [binary_job, weighted_job])
def test_a_model_against_itself_has_p_values_of_1(job):
    data, config, _ = job()
    gaps = review(data | {"b": data["a"]}, **config).comparisons[0].differences
    assert {(gap.value, gap.p_value) for gap in gaps.values()} == {(0, 1)}


@pytest.mark.parametrize(
    ("tuned", "config", "is_valid"),
    [
        ([], {}, [True]),
        (["new"], {}, [False]),
        (["old"], {}, [False]),
        (["old", "new"], {"thresholds": [0.5]}, [True]),
        (["old", "new"], {"thresholds": [0.4, 0.5]}, [False]),
        (["old", "new"], {"thresholds": [0.5], "priorities": costs(1, search="smooth")}, [False]),
        (["old", "new"], {"tune_on": 0.5}, [False, True]),
    ],
)
def test_a_difference_at_a_rule_that_the_same_rows_tuned_is_not_tested(tuned, config, is_valid):
    models = PAIR | {name: {"score": PAIR[name]["score"]} for name in tuned}
    result = review(scored(600, gaps={"a": 1, "b": 1.5}), models=models, baseline="old", **config)
    for comparison, expected in zip(result.comparisons, is_valid, strict=True):
        marks = {key: gap.valid_for_inference for key, gap in comparison.differences.items()}
        assert marks == dict.fromkeys(marks, expected) | {"auroc": True}


@pytest.mark.slow
def test_the_page_does_not_depend_on_intervals_and_tests_that_are_not_valid():
    result = review(scored(200, gaps={"a": 1, "b": 1.5}), models=PAIR | {"new": {"score": "b"}}, baseline="old")
    (comparison,), other = result.comparisons, {"low": -0.4321, "high": 0.4321, "p_value": 0.4, "p_adjusted": 0.4}

    def page(keys):
        gaps = comparison.differences | {key: comparison.differences[key].model_copy(update=other) for key in keys}
        changed = result.model_copy(update={"comparisons": [comparison.model_copy(update={"differences": gaps})]})
        changed.write("out", "html")
        # The page prints a digest of the whole result.
        return re.sub("[0-9a-f]{64}", "", Path("out/report.html").read_text("utf-8"))

    assert page(filter(metrics.needs_rule, comparison.differences)) == page([]) != page(["auroc"])
