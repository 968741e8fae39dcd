"""What naming the `candidate` changes."""

import pytest
from page_text import page_one_row
from support import costs, review

# Recall is 95% for strong and 60% for weak, and neither raises a false alarm.
ROWS = {"y": [1] * 100 + [0] * 100, "strong": [0.9] * 95 + [0.1] * 105, "weak": [0.9] * 60 + [0.1] * 140}
MODELS = {name: {"score": name, "threshold": 0.5} for name in ("strong", "weak")}


def reviewed(**config):
    return review(ROWS, models=MODELS, priorities=costs(1), gates=["recall >= 0.8"], **config)


def test_the_gates_judge_the_named_candidate_even_when_another_model_is_better():
    result = reviewed(candidate="weak")
    (gate,) = result.gates
    assert [recommendation.model for recommendation in result.recommendations if recommendation.best] == ["strong"]
    assert (result.candidate, gate.model, gate.value) == ("weak", "weak", 0.6)
    assert (result.verdict, result.exit_code) == ("fail", 1)


@pytest.mark.slow
def test_page_one_says_so_when_the_priority_prefers_another_model():
    result = reviewed(candidate="weak")
    assert page_one_row(result, "Rule tested") == "Flag each case whose score weak is 0.5 or more."
    assert "On this data, strong has the lowest cost per case" in page_one_row(result, "Effect")


def test_page_one_has_no_dissent_when_the_priority_prefers_the_candidate():
    assert "has the lowest" not in page_one_row(reviewed(candidate="strong"), "Effect")


def test_a_named_candidate_can_pass_on_rows_where_a_picked_one_cannot():
    picked, named = reviewed(), reviewed(candidate="strong")
    assert picked.candidate == named.candidate == "strong"
    assert picked.gates[0].bound == named.gates[0].bound > 0.8
    assert (picked.gates[0].status, picked.exit_code) == ("inconclusive", 3)
    assert "these cases also chose the model" in picked.gates[0].reason
    assert (named.gates[0].status, named.exit_code) == ("pass", 0)
