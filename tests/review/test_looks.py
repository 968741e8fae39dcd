"""`planned_cases`: gates that hold however often the review is run as cases come in."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from looks import CASES
from page_text import page_one_row
from pytest import approx
from scipy import stats
from statsmodels.stats.proportion import proportion_confint
from support import FROZEN, PLAIN, codes, command, costs, refusal, review, scored, write_config

import cmx_report
from cmx_report.report.writers.markdown import summary_markdown

COUNTED = {"count": "n", "models": FROZEN, "gates": ["recall >= 0.8"]}


def counted(caught, positives):
    """Ten cases for each positive."""
    return {"y": [1, 1, 0, 0], "s": [1.0, 0, 1, 0], "n": [caught, positives - caught, positives, 8 * positives]}


def look(caught, positives, **config):
    return review(counted(caught, positives), **COUNTED | config)


def level(share, alpha=0.05):
    return stats.norm.sf(stats.norm.isf(alpha / 2) / np.sqrt(share))


@pytest.mark.parametrize(("planned", "share"), [(10_000, 0.2), (2500, 0.8), (2000, 1), (1819, 1)])
def test_the_bound_is_taken_at_obrien_and_flemings_boundary(planned, share):
    result = look(190, 200, planned_cases=planned)
    assert result.gates[0].bound == approx(proportion_confint(190, 200, 2 * level(share), "beta")[0])
    assert (result.plan["test"].cases, result.plan["test"].alpha) == (2000, approx(level(share)))
    assert result.verdict == "pass" and result.gates[0].confidence == 0.95
    assert result.evaluations == look(190, 200).evaluations


def test_an_early_look_needs_stronger_evidence_to_pass_and_to_fail():
    assert [look(caught, 200).verdict for caught in (173, 145)] == ["pass", "fail"]
    early = [look(caught, 200, planned_cases=10_000).verdict for caught in (196, 173, 145, 120)]
    assert early == ["pass", "inconclusive", "inconclusive", "fail"]


def test_a_failure_in_one_of_several_slices_shares_the_error_rate_before_the_boundary():
    rows = pl.concat(pl.DataFrame(counted(caught, 200)).with_columns(g=caught) for caught in (100, 190))
    gate = review(rows, **COUNTED | {"gates": [{"check": "recall >= 0.8", "in_each": "g"}]}, planned_cases=8000).gates[
        0
    ]
    assert (gate.status, gate.bound) == ("fail", approx(proportion_confint(100, 200, 2 * level(0.5, 0.025), "beta")[1]))


def test_an_early_look_does_not_pass_over_a_slice_that_the_plan_will_fill():
    rows = pl.concat(pl.DataFrame(counted(*own)).with_columns(g=own[1]) for own in ((800, 800), (1, 10)))
    config = COUNTED | {"gates": [{"check": "recall >= 0.8", "in_each": "g", "min_cases": 300}]}
    filled, too_rare = (review(rows, **config, planned_cases=planned) for planned in (32_400, 16_200))
    assert (filled.verdict, filled.more_cases.total, too_rare.verdict) == ("inconclusive", 24_300, "pass")
    assert b"The rest of the plan should bring enough" in summary_markdown(filled)


def test_a_withheld_pool_that_the_plan_will_fill_is_not_passed_over_either():
    rows = pl.concat(pl.DataFrame(counted(*own)).with_columns(g=own[1]) for own in ((800, 800), (1, 4)))
    gates, slices = [{"check": "recall >= 0.8", "in_each": "g", "min_cases": 100}], [{"column": "g", "pool_below": 50}]
    result = review(rows, **COUNTED | {"gates": gates}, slices=slices, planned_cases=32_000)
    assert result.verdict == "inconclusive" and "40" not in result.gates[-1].reason


@pytest.mark.parametrize(("planned", "verdict"), [(4000, "inconclusive"), (2500, "fail"), (None, "fail")])
def test_a_gate_on_cases_waits_for_a_plan_that_would_meet_it(planned, verdict):
    result = look(196, 200, gates=["cases >= 3000"], planned_cases=planned)
    assert result.verdict == verdict and (b"should bring enough" in summary_markdown(result)) == (verdict != "fail")


@pytest.mark.parametrize(("planned", "verdict"), [(4000, "inconclusive"), (2000, "fail")])
def test_a_gate_on_the_labelled_share_waits_too(planned, verdict):
    rows = pl.DataFrame(scored(4000)).with_columns(pl.when(pl.int_range(4000) % 4 == 0).then("y"))
    config = {"models": FROZEN, "unlabelled": "pending", "gates": ["labelled >= 90%"]}
    assert review(rows, **config, planned_cases=planned).verdict == verdict


def test_an_early_look_does_not_fail_a_gate_whose_exception_is_still_open():
    exception = {"check": "recall >= 0.8", "approved_by": "A", "reason": "B", "expires": "2999-01-01"}
    config = {"gates": [{"check": "recall >= 0.99", "exception": exception}], "planned_cases": 10_000}
    early, *others = (look(*own, **config) for own in ((170, 200), (850, 1000), (100, 200), (805, 1000)))
    assert [result.verdict for result in (early, *others)] == ["inconclusive", "pass", "fail", "fail"]
    assert early.more_cases.total == 8000 and b"meets its exception" in summary_markdown(early)


def test_advice_for_one_slice_keeps_a_narrow_pass_in_another():
    rows = pl.concat(pl.DataFrame(counted(*own)).with_columns(g=own[1]) for own in ((870, 1000), (90, 100)))
    result = review(rows, **COUNTED | {"gates": [{"check": "recall >= 0.85", "in_each": "g"}]})
    assert sorted(gate.status for gate in result.gates) == ["inconclusive", "pass"]
    assert len(result.more_cases.slices) == 2 and "look only once all are in" in result.grounds


def test_an_earlier_look_is_never_the_previous_run():
    config = {"models": FROZEN, "gates": ["auroc >= previous - 0.02"], "history": "h.sqlite"}
    reference, rows = review(scored(4000, gaps={"s": 2.5}), **config), pl.DataFrame(scored(4000, seed=1))
    review(rows.head(2000), **config)
    assert "set `period`" in refusal(review, rows, **config, planned_cases=4000)
    result = review(rows, **config, planned_cases=4000, period=1)
    assert (result.verdict, result.gates[0].previous.run_id) == ("fail", reference.provenance.run_id)


@pytest.mark.slow
def test_twelve_looks_at_a_model_on_its_limit_pass_at_most_one_time_in_twenty():
    looks, open_chances, passed = np.arange(1, 13) * 40, np.ones(1), 0
    for positives in looks.tolist():
        # The chance of each number of catches, among the reviews that have not passed yet.
        open_chances = np.convolve(open_chances, stats.binom.pmf(range(41), 40, 0.8))
        fewest = int(stats.binom.isf(level(positives / 480), positives, 0.8)) + 1
        verdicts = [
            look(caught, positives, planned_cases=4800).verdict
            for caught in (fewest - 1, fewest)
            if caught <= positives
        ]
        assert verdicts == ["inconclusive", "pass"][: len(verdicts)]
        passed, open_chances[fewest:] = passed + open_chances[fewest:].sum(), 0
    assert 0.025 < passed <= 0.05


def test_looking_early_keeps_most_of_the_power():
    case = CASES[1]
    assert case.planned(case.room, 60) >= 0.85 * case.passes(case.config(case.room), [case.rows], 60) > 0.5


@pytest.mark.parametrize("check", ["auroc >= 0.6", "cost <= baseline", "f1 >= 0.3", "brier <= 0.3", "ks >= 0.1"])
@pytest.mark.parametrize("design", [{}, {"cluster": "c"}, {"weight": "w"}], ids=str)
def test_the_very_first_cases_of_a_plan_settle_nothing(check, design):
    rows = scored(200, gaps={"s": 1.5, "t": 1}) | {"c": np.arange(200) // 2, "w": 1 + np.arange(200) % 3}
    models = {name: {"score": name, "threshold": 0.5} for name in "ts"}
    result = review(rows, models=models, baseline="t", gates=[check], planned_cases=10**9, **design)
    assert result.verdict == "inconclusive" and result.more_cases.total == 10**9 - 200


def test_an_open_look_advises_the_rest_of_the_plan_and_says_how_far_it_is():
    result = look(173, 200, planned_cases=10_000)
    assert result.headline == "Gather the rest of the plan, 8,000 more cases, before you decide on “m”."
    assert result.gates[0].reason.endswith("The rest of the plan would likely settle it as a pass.")
    assert page_one_row(result, "Plan").startswith("2,000 of the 10,000 planned cases are in (20%).")
    assert b"2,000 of the 10,000 planned" in summary_markdown(result)
    assert look(162, 200, planned_cases=10_000).gates[0].cause == "plan_may_fall_short"


@pytest.mark.parametrize("planned", [2000, 1819, 1000])
def test_a_complete_plan_advises_no_more_cases(planned):
    result = look(166, 200, planned_cases=planned)
    assert (result.verdict, result.more_cases, result.gates[0].cases_needed) == ("inconclusive", None, None)
    assert "Gather" not in result.verdict_reason and "would likely" not in result.gates[0].reason


def test_over_a_tenth_past_the_plan_is_a_doubt():
    result = look(196, 200, planned_cases=1818)
    assert (result.exit_code, result.gates[0].doubts) == (3, ["plan-exceeded"])
    assert look(196, 200, planned_cases=1818, accept={"plan-exceeded": "Nobody looked before"}).verdict == "pass"
    assert look(120, 200, planned_cases=1818).verdict == "fail"


def test_the_advice_gives_a_plan_that_has_the_power_and_a_range():
    result = look(168, 200)
    more, gate = result.more_cases, result.gates[0]
    planned = int(re.search(r"`planned_cases: (\d+)`", result.grounds)[1])
    assert more.planned_cases == {"test": planned} and planned == 2000 + more.total
    assert 0.78 < stats.binom.sf(stats.binom.isf(0.025, planned // 10, 0.8), planned // 10, 0.84) < 0.86
    assert 2000 <= gate.cases_needed_range[0] < gate.cases_needed and more.total_range[0] < more.total
    assert f"may take {more.total_range[0]:,} " in result.grounds
    assert look(round(0.084 * planned), planned // 10, planned_cases=planned).verdict == "pass"


def test_pending_labels_do_not_count():
    rows = pl.DataFrame(scored(4000)).with_columns(pl.when(pl.int_range(4000) % 4 == 0).then("y"))
    result = review(rows, models=FROZEN, unlabelled="pending", gates=["recall >= 0.67"], planned_cases=2000)
    assert (result.plan["test"].cases, result.plan["test"].alpha) == (1000, approx(level(0.5)))
    assert "1,000 more labelled cases" in result.headline


def test_each_dataset_can_have_its_own_plan_and_one_that_only_tunes_has_none():
    frames = {name: pl.DataFrame(scored(rows)) for name, rows in (("train", 5000), ("a", 500), ("b", 3000))}
    datasets = {"train": {}, "a": {}, "b": {"planned_cases": 4000}}
    config = PLAIN | {"datasets": datasets, "tune_on": "train", "gates": ["auroc >= 0.7"], "planned_cases": 1000}
    result = cmx_report.run(config, frames)
    assert {name: own.share for name, own in result.plan.items()} == {"a": 0.5, "b": 0.75}
    assert "500 of the 1,000 planned cases for a" in page_one_row(result, "Plan")


@pytest.mark.parametrize("keys", [{}, {"id": "i"}, {"cluster": "i"}], ids=str)
def test_cases_keep_their_side_of_a_split_from_look_to_look(keys):
    rows = pl.DataFrame(scored(2000) | {"i": np.arange(2000)})
    config = {"tune_on": 0.4, "planned_cases": 2000, "gates": ["auroc >= 0.7"], **keys}
    first, second = (review(rows.head(size), **config) for size in (1000, 2000))
    assert first.plan["test"].cases == 1000 and first.datasets[0].cases + first.datasets[1].cases == 1000
    before, after = (result.cases().sort("id" if "id" in keys else "row") for result in (first, second))
    after = after.filter(pl.col("score[m]").is_in(before["score[m]"].implode()))
    assert before["score[m]"].equals(after["score[m]"])
    assert (before["split"] == after["split"]).mean() > 0.95 and (before["split"] == "tuning").mean() == approx(
        0.4, abs=0.05
    )


def test_counts_keep_their_side_of_a_split_too():
    def tuning_positives(positives):
        result = look(positives * 9 // 10, positives, tune_on=0.5, planned_cases=10**5)
        return next(dataset for dataset in result.datasets if dataset.name == result.tuned_on).class_cases[1]

    assert set(np.diff(list(map(tuning_positives, range(1000, 1100, 10))))) <= set(range(11))


def test_a_requirement_is_shown_at_the_boundary_too():
    config = {
        "priorities": costs(1, require="recall >= 0.8"),
        "gates": [{"check": "fpr <= 0.5", "evidence": "estimate"}],
    }
    unplanned, early, over = (look(173, 200, **config, planned_cases=planned) for planned in (None, 10_000, 1000))
    assert (unplanned.verdict, early.verdict_cause, early.more_cases.total) == ("pass", "requirements_unproven", 8000)
    assert over.gates[0].doubts == ["plan-exceeded"]
    advised = look(168, 200, **config).more_cases
    assert advised.planned_cases == {"test": 2000 + advised.total}


@pytest.mark.parametrize("require", ["recall >= 0.8", "precision >= 0.6"])
@pytest.mark.parametrize("review_cost", [{}, {"review": 0.5}], ids=str)
def test_a_threshold_can_be_sought_at_the_very_start_of_a_plan(require, review_cost):
    priority = {"costs": {"false_negative": 5, "false_positive": 1, **review_cost}, "require": [require]}
    result = review(scored(400), priorities={"p": priority}, tune_on=0.5, gates=["auroc >= 0.6"], planned_cases=10**8)
    assert result.verdict == "inconclusive"


@pytest.mark.parametrize(("planned", "change"), [(5000, "changed from 10,000 to 5,000"), (None, "removed")])
def test_changing_the_plan_after_a_look_is_a_loosening(planned, change):
    look(173, 200, planned_cases=10_000, history="h.sqlite")
    (finding,) = (
        one for one in look(420, 500, planned_cases=planned, history="h.sqlite").findings if one.code == "gate-loosened"
    )
    assert change in finding.message


def test_a_plan_that_is_kept_or_new_or_for_fresh_cases_is_no_loosening():
    rows, config = pl.DataFrame(scored(3000)), {"models": FROZEN, "gates": ["auroc >= 0.85"], "history": "h.sqlite"}
    steps = [(0, 300, None), (0, 600, 2000), (0, 900, 2000), (1000, 500, 1500), (1000, 800, 800)]
    results = [review(rows.slice(start, size), **config, planned_cases=planned) for start, size, planned in steps]
    assert {result.verdict for result in results} == {"inconclusive"}
    assert ["gate-loosened" in codes(result) for result in results] == [False] * 4 + [True]


@pytest.mark.slow
def test_a_look_verifies():
    assert (
        command("run", write_config(counted(173, 200), **COUNTED, planned_cases=10_000), "--out", "out").returncode == 3
    )
    assert command("verify", Path("out/report.pdf"), "--data", ".").returncode == 0


@pytest.mark.parametrize("planned", [0, -5, 2.5, "many"])
def test_a_plan_is_a_number_of_cases(planned):
    assert "planned_cases" in refusal(look, 173, 200, planned_cases=planned)
