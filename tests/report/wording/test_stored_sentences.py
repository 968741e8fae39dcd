"""A cost reads as a cost, a worst repeat is marked, slices have one name, and the sentences are short."""

import re

import polars as pl
import pytest
from support import EXAMPLES, FROZEN, ROOT, cells, costs, review, review_sweep, sweep_scores

import cmx_report
from cmx_report import metrics

ROWS = cells(80, 20, 20, 80)
WORDS = {"words": {"false_negative": "missed cancer", "false_positive": "needless referral"}}


def words(sentence):
    return len(re.findall(r"[A-Za-z]{2,}", sentence))


@pytest.mark.parametrize(
    ("miss", "alarm", "statement", "scale"),
    [
        (20, 1, "One missed cancer costs as much as 20 needless referrals.", "needless referral costs 1"),
        (1, 0.05, "One missed cancer costs as much as 20 needless referrals.", "needless referral costs 0.05"),
        (100, 5, "One missed cancer costs 100, as much as 20 needless referrals.", "needless referral costs 5"),
        (1, 4, "One needless referral costs as much as 4 missed cancers.", "missed cancer costs 1"),
        (2, 5, "One needless referral costs 5, as much as 2.5 missed cancers.", "missed cancer costs 2"),
    ],
)
def test_a_cost_without_a_unit_is_given_its_scale_and_is_not_a_count(miss, alarm, statement, scale):
    result = review(ROWS, models=FROZEN, priorities=costs(miss, alarm), gates=["cost <= 50"], report=WORDS)
    assert result.priorities[0].statement == statement
    assert re.match(rf"Its cost per case is [\d.]+ \(where one {scale}\)\. This must be", result.gates[0].reason)


def repeated(**config):
    gaps = {(model, seed): gap for model in ("old", "new") for seed, gap in {1: 2.5, 2: 1}.items()}
    return review_sweep(*sweep_scores(1000, gaps), sweep={"threshold": 0.5}, baseline="old", candidate="new", **config)


def test_an_unmet_requirement_marks_the_figure_of_the_worst_repeat():
    result = repeated(priorities=costs(3, require=["recall >= 0.9"]))
    (worst,) = result.recommendations_of("p")["new"].requirements
    assert worst.value < result.measured("new").estimate("recall", "p").value - 0.1
    assert f"Its recall is {worst.value:.1%} in its worst repeat, and it must be at least 90%." in result.grounds
    assert "repeat" not in review(ROWS, models=FROZEN, priorities=costs(3, require=["recall >= 0.9"])).grounds


def test_a_gate_tells_the_worst_repeat_from_the_mean_of_the_baseline():
    result = repeated(gates=["recall >= baseline"])
    gate, mean = result.gates[0], result.measured("old").estimate("recall", result.priorities[0].name).value
    assert gate.reason.startswith(f"Its recall is {gate.value:.1%} in its worst repeat (seed “2”).")
    assert f"“old”, which scores {mean:.1%} on average." in gate.reason
    assert "in its worst repeat (seed “2”)" in repeated(gates=["recall >= 0.9"]).grounds


def test_a_figure_with_the_dropped_rows_is_marked_as_the_worst_repeats():
    labels, scores = sweep_scores(1000, {("m", 1): 3.5, ("m", 2): 3})
    scores = {key: pl.Series(values).scatter(range(300), None) for key, values in scores.items()}
    result = review_sweep(labels, scores, sweep={"threshold": 0.5}, missing="drop", gates=["recall >= 0.85"])
    assert "counted against it, the worst repeat’s figure is " in result.gates[0].reason


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_has_short_sentences(name):
    result = cmx_report.run(EXAMPLES[name])
    said = [result.verdict_reason, *(one.message for one in result.findings)]
    said += [one for priority in result.priorities for one in (priority.statement, priority.summary)]
    assert [one for one in said if words(one) > 32] == []


def test_no_stored_sentence_calls_a_slice_a_group():
    sources = [*(ROOT / "cmx_report/report/wording").glob("*.py"), ROOT / "cmx_report/metrics/undefined.py"]
    assert [path.name for path in sources if re.search(r"\bgroups?\b", path.read_text("utf-8"))] == []


def test_each_meaning_in_the_glossary_is_short():
    assert [key for key, metric in metrics.ALL.items() if words(metric.meaning) > 10] == []
