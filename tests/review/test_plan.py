"""The `plan` command."""

import json
from pathlib import Path

import numpy as np
import plans
import polars as pl
import pytest
from pytest import approx
from scipy import stats
from support import FROZEN, PLAIN, command, costs, refusal, scored, write_config

from cmx_report import api
from cmx_report.config import load
from cmx_report.report.writers.plan import plan_lines

USUAL = ["recall=0.85", "prevalence=0.1"]


def loaded(**config):
    return load(PLAIN | {"datasets": {"test": "p.csv"}, "models": FROZEN, "gates": ["recall >= 0.8"]} | config)


def expecting(*figures, **config):
    return api.plan(loaded(**config), figures)


def piloted(rows, **config):
    pl.DataFrame(rows).write_csv("p.csv")
    return api.plan(loaded(**config), [])


def counted(caught, positives):
    return {"y": [1, 1, 0, 0], "s": [1.0, 0, 1, 0], "n": [caught, positives - caught, positives, 8 * positives]}


def exact_power(cases, share, truth, limit, alpha=0.05):
    """Of the exact binomial test, where each case is counted with the probability `share`."""
    counts = np.arange(1, cases + 1)
    powers = stats.binom.sf(stats.binom.isf(alpha, counts, limit), counts, truth)
    return stats.binom.pmf(counts, cases, share) @ powers


@pytest.mark.parametrize(("truth", "limit"), [(0.85, 0.8), (0.93, 0.9), (0.6, 0.5), (0.95, 0.8), (0.99, 0.95)])
def test_the_size_and_every_chance_are_those_of_the_exact_binomial_test(truth, limit):
    plan = expecting(f"recall={truth}", "prevalence=25%", gates=[f"recall >= {limit}"])
    assert 0.79 <= exact_power(plan.cases, 0.25, truth, limit) <= 0.87
    assert 0.79 <= exact_power(plan.planned_cases, 0.25, truth, limit, 0.025) <= 0.87
    for row in plan.chances:
        assert -0.08 < row.chance - exact_power(row.cases, 0.25, truth, limit) < 0.03


def test_a_ceiling_counts_the_other_class():
    plan = expecting("specificity=0.93", "prevalence=0.4", gates=["fpr <= 0.1"])
    assert 0.79 <= exact_power(plan.cases, 0.6, 0.93, 0.9) <= 0.85


@pytest.mark.slow
@pytest.mark.parametrize("case", [plans.CASES[2], plans.CASES[4]], ids=str)
def test_a_review_of_the_planned_size_passes_four_times_in_five(case):
    for plan in (plans.from_pilot(case, np.random.default_rng(0), 500_000), plans.from_figures(case)):
        assert 0.74 <= case.passes(case.config(case.room), [plan.cases], 300) <= 0.9


def test_a_pilot_gives_the_size_of_its_own_figures_with_a_range_that_narrows_as_it_grows():
    small, large = (piloted(counted(85 * scale, 100 * scale), count="n") for scale in (1, 100))
    assert small.cases == large.cases == expecting(*USUAL).cases and expecting(*USUAL).cases_range is None
    assert small.cases_range[0] < large.cases_range[0] < large.cases < large.cases_range[1] < 1.3 * large.cases
    assert small.cases_range[1] is None


@pytest.mark.slow
def test_the_range_holds_the_right_size_for_four_pilots_in_five():
    right = expecting(*USUAL).cases
    ranges = {caught: piloted(counted(caught, 200), count="n").cases_range for caught in range(155, 186)}
    held = [caught for caught, ends in ranges.items() if ends and ends[0] <= right <= (ends[1] or np.inf)]
    assert 0.8 <= stats.binom.pmf(held, 200, 0.85).sum() <= 0.9


def test_the_total_lets_all_the_gates_pass_together_and_names_the_neediest():
    gates = ["fpr <= 0.114", "recall >= 0.8", {"check": "recall >= 0.84", "advisory": True}]
    plan = expecting(*USUAL, "fpr=0.1", gates=gates)
    assert plan.gates[0].cases < plan.gates[1].cases < plan.cases < plan.gates[2].cases and plan.neediest == 1
    assert exact_power(plan.cases, 0.1, 0.85, 0.8) * exact_power(plan.cases, 0.9, 0.9, 0.886) == approx(0.81, abs=0.02)


def test_what_tune_on_sets_aside_is_added():
    plain = expecting(*USUAL).cases
    assert expecting(*USUAL, tune_on=0.3).cases == approx(plain / 0.7, rel=0.04)
    assert piloted(counted(850_000, 1_000_000), count="n", tune_on=0.3).cases == approx(plain / 0.7, rel=0.06)


def test_every_slice_has_to_pass():
    gates = [{"check": "recall >= 0.8", "in_each": "g"}]
    plan = expecting(*USUAL, "slices[g]=0.75,0.25", gates=gates)
    assert np.prod([exact_power(plan.cases, 0.1 * share, 0.85, 0.8) for share in (0.75, 0.25)]) == approx(
        0.81, abs=0.02
    )
    assert exact_power(expecting(*USUAL, "slices[G]=4", gates=gates).cases, 0.025, 0.85, 0.8) ** 4 == approx(
        0.82, abs=0.03
    )
    rows = pl.concat(pl.DataFrame(counted(85 * size, 100 * size)).with_columns(g=size) for size in (3, 1))
    pilot = piloted(rows, count="n", gates=gates)
    assert (pilot.cases, pilot.gates[0].slice) == (plan.cases, {"g": "1"})


def test_a_slice_that_min_cases_skips_needs_nothing():
    gates = [{"check": "recall >= 0.8", "in_each": "g", "min_cases": 100}]
    assert expecting(*USUAL, "slices[g]=0.99,0.01", gates=gates).cases == approx(expecting(*USUAL).cases, rel=0.04)


def test_copies_in_a_cluster_count_once():
    rows = pl.DataFrame(scored(3000)).with_row_index("c")
    gates = ["recall >= 0.6"]
    assert piloted(pl.concat([rows] * 4), cluster="c", gates=gates).cases == approx(
        4 * piloted(rows, gates=gates).cases, rel=0.1
    )
    assert expecting(*USUAL, "design_effect=4", cluster="c").cases == approx(4 * expecting(*USUAL).cases, rel=0.05)


def test_an_easy_gate_still_needs_enough_clusters():
    assert piloted(scored(5000) | {"c": np.arange(5000) // 50}, cluster="c", gates=["recall >= 0.2"]).cases == 1500


def test_a_gate_on_previous_is_planned_for_a_steady_model_and_needs_no_history():
    config = {"gates": ["recall >= previous - 0.05"], "history": "h.sqlite"}
    plan = expecting(*USUAL, **config)
    assert plan.cases == approx(10 * 2 * 0.85 * 0.15 * (2.486 / 0.05) ** 2, rel=0.1)
    assert piloted(counted(850, 1000), count="n", **config).cases == plan.cases and not Path("h.sqlite").exists()


def test_a_config_with_a_plan_gets_the_size_for_early_looks():
    plan = piloted(counted(85, 100), count="n", planned_cases=12_345)
    assert plan.cases == plan.planned_cases == expecting(*USUAL).planned_cases and plan.chances[-1].cases == 12_345


def test_pending_labels_are_planned_in_labelled_cases():
    rows = pl.DataFrame(scored(8000)).with_columns(pl.when(pl.int_range(8000) % 4 == 0).then("y"))
    config = {"unlabelled": "pending", "gates": ["recall >= 0.6", "alert_rate <= 0.5", "labelled >= 10%"]}
    plan = piloted(rows, **config)
    assert plan.pilot_cases == 2000 and [gate.cause for gate in plan.gates] == [None, "not_of_size", "not_of_size"]
    assert plan.cases <= piloted(rows.drop_nulls(), gates=["recall >= 0.6"]).cases * 1.5
    assert "labelled cases" in plan_lines(plan, loaded(**config).config)[0]


@pytest.mark.parametrize(
    "figures",
    [
        ["recall=0.8", "prevalence=0.2", "precision=0.5"],
        ["sensitivity = 80%", "specificity=0.8", "prevalence=0.2"],
        ["precision=0.5", "alert_rate=0.32", "fnr=0.2"],
    ],
)
def test_any_figures_that_settle_the_matrix_give_the_same_plan(figures):
    config = {"gates": ["cost <= 0.4", "f1 >= 0.55", "precision >= 0.45"], "priorities": costs(5)}
    plan, pilot = (
        expecting(*figures, **config),
        piloted({"y": [1, 1, 0, 0], "s": [1.0, 0, 1, 0], "n": [16, 4, 16, 64]}, count="n", **config),
    )
    assert [gate.expected for gate in plan.gates] == approx([0.36, 8 / 13, 0.5])
    assert [gate.cases for gate in plan.gates] == [gate.cases for gate in pilot.gates]


def test_several_classes_need_no_more_than_the_gated_shares():
    config = {"classes": ["cat", "dog", "fox"], "models": {"m": {"prediction": "d"}}}
    plan = expecting(
        "accuracy=0.85",
        "recall[Cat]=0.85",
        "prevalence[cat]=0.1",
        gates=["accuracy >= 0.8", "recall[cat] >= 0.8"],
        **config,
    )
    assert [gate.cases for gate in plan.gates] == approx(
        [expecting(*USUAL).cases / 10, expecting(*USUAL).cases], rel=0.03
    )


@pytest.mark.parametrize(
    ("check", "cause"),
    [("recall >= 0.9", "misses_limit"), ("recall >= 0.84999", "too_close"), ("brier <= 0.1", "needs_pilot")],
)
def test_one_gate_without_a_number_leaves_no_total(check, cause):
    plan = expecting(*USUAL, gates=["recall >= 0.8", check])
    assert (plan.cases, plan.exit_code, plan.neediest, plan.gates[1].cause) == (None, 3, 1, cause)
    assert plan.gates[0].cases == expecting(*USUAL).cases


def test_drift_needs_enough_cases_to_be_ruled_out():
    pl.DataFrame(scored(5000, seed=1)).write_csv("a.csv")
    config = {"datasets": {"a": "a.csv", "test": "p.csv"}, "tune_on": "a", "gates": ["psi <= 0.1"]}
    assert 100 < piloted(scored(5000), **config).cases < 1000


def test_a_withheld_pool_has_no_number_unless_min_cases_skips_it():
    rows = pl.concat(pl.DataFrame(counted(*own)).with_columns(g=own[1]) for own in ((190, 200), (1, 4)))
    gate, config = (
        {"check": "recall >= 0.8", "in_each": "g"},
        {"count": "n", "slices": [{"column": "g", "pool_below": 50}]},
    )
    assert piloted(rows, gates=[gate], **config).gates[0].cause == "undefined"
    assert piloted(rows, gates=[gate | {"min_cases": 50}], **config).cases < 2000


def test_pending_rows_count_towards_min_cases():
    rows = pl.concat(
        [
            pl.DataFrame(scored(9500, gaps={"s": 4})).with_columns(g=0),
            pl.DataFrame(scored(500, gaps={"s": 0.5})).with_columns(g=1),
        ]
    )
    rows = rows.with_columns(pl.when(pl.int_range(10_000) % 3 == 0).then("y"))
    assert (
        piloted(rows, unlabelled="pending", gates=[{"check": "recall >= 0.8", "in_each": "g", "min_cases": 300}]).cases
        is None
    )


def test_identical_models_need_the_cases_that_make_them_equal():
    config = {"count": "n", "models": {"a": FROZEN["m"], "b": FROZEN["m"]}, "gates": ["recall >= baseline"]}
    assert [piloted(counted(90, positives), **config).cases for positives in (100, 400)] == [3000, 4000]


def test_a_pilot_larger_than_the_plan_is_not_offered_for_keeping():
    lines = "".join(plan_lines(piloted(counted(990, 1000), count="n"), loaded().config))
    assert "already has that many" in lines and "keep the pilot" not in lines


def test_stated_figures_do_not_hide_that_the_judged_cases_will_choose_the_rule():
    tuned = {"models": PLAIN["models"]}
    assert expecting(*USUAL, **tuned).is_exploratory and not expecting(*USUAL).is_exploratory
    assert not expecting(*USUAL, "auroc=0.9", **tuned, gates=["auroc >= 0.8"]).is_exploratory


def test_a_pilot_that_chose_its_own_threshold_is_said_to_flatter():
    config = {"models": PLAIN["models"], "gates": ["recall >= 0.5"]}
    assert "Set `tune_on`" in plan_lines(piloted(scored(1000), **config), loaded(**config).config)[-1]
    assert not piloted(scored(1000), **config, tune_on=0.5).is_exploratory


@pytest.mark.parametrize(
    ("figures", "config", "words"),
    [
        (["recall=0.85"], {}, "add --expect prevalence="),
        (["prevalence=0.1"], {}, "add --expect recall="),
        (USUAL, {"gates": ["f1 >= 0.5"]}, "add --expect fpr="),
        (["recall=85"], {}, "add the % sign"),
        (["recall=0,85"], {}, "decimal point"),
        (["recall=nan"], {}, "is not a number"),
        (["recall"], {}, "as in recall=0.85"),
        (["recal=0.85"], {}, "Did you mean 'recall'"),
        (["f1=0.85"], {}, "follow from recall"),
        ([*USUAL, "tpr=0.9"], {}, "twice"),
        ([*USUAL, "fnr=0.3"], {}, "no confusion matrix"),
        (["recall=0.85", "prevalence=0"], {}, "no confusion matrix"),
        (USUAL, {"cluster": "c"}, "design_effect"),
        (USUAL, {"gates": [{"check": "recall >= 0.8", "in_each": "g"}]}, "slices[g]=4"),
        ([*USUAL, "slices[g]=0.5,0.2"], {"gates": [{"check": "recall >= 0.8", "in_each": "g"}]}, "do not sum to 1"),
        (USUAL, {"gates": ["labelled >= 5%"]}, "nothing to plan"),
        (USUAL, {"gates": []}, "Set `gates`"),
        ([], {}, "--expect recall=0.85"),
    ],
)
def test_what_cannot_be_planned_from_is_refused(figures, config, words):
    assert words in refusal(expecting, *figures, **config)


@pytest.mark.slow
def test_the_command_prints_a_table_or_json():
    config = write_config(counted(170, 200), count="n", models=FROZEN, gates=["recall >= 0.8"])
    printed, stored = command("plan", config), json.loads(command("plan", config, "--json").stdout)
    assert printed.returncode == 0 and f"Collect {stored['cases']:,} cases for an 80% chance" in printed.stdout
    assert f"planned_cases: {stored['planned_cases']}" in printed.stdout and "Chance of passing" in printed.stdout
    assert command("plan", config, "--expect", "recall=0.7", "--expect", "prevalence=0.1").returncode == 3
