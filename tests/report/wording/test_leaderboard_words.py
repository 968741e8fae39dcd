"""What the report of a sweep says about its winner."""

import numpy as np
import pytest
from page_text import page_one_row, section_lines
from support import costs, review_sweep, sweep_scores

BY_AUROC = {"p": {"maximize": "auroc"}}


def test_the_lead_names_the_winner_its_ties_and_counts_the_rest():
    y, scores = sweep_scores(1500, {"weak": 0.8, "good": 2.2, "poor": 0.4})
    scores["twin"] = np.r_[scores["good"][1::-1], scores["good"][2:]]
    result = review_sweep(y, scores, priorities=BY_AUROC)
    first, second = (row.model for row in result.leaderboard[:2])
    lead = next(line for line in section_lines(result, "leaderboard") if line.startswith("On the dataset"))
    assert {first, second} == {"good", "twin"} and f"{first} has the highest AUROC, " in lead
    assert lead.endswith(f"{second} could be as good. 2 are behind by more than chance.")


@pytest.mark.slow
def test_the_rows_are_in_the_order_of_rank_and_a_cost_is_best_when_lowest():
    y, scores = sweep_scores(1500, {"fair": 1.6, "weak": 0.8, "good": 2.6})
    result = review_sweep(y, scores, priorities=costs(5))
    lines = section_lines(result, "leaderboard")
    rows = [line.split(" | ") for line in lines if line[0].isdigit() and " | " in line]
    assert [row[1].split()[0] for row in rows] == ["good", "fair", "weak"]
    assert any("good has the lowest cost" in line for line in lines)
    assert any("Ranks 1 of 3, by more than chance." in line for line in section_lines(result, "decision"))


def test_a_candidate_that_is_not_the_best_is_said_to_be_behind():
    y, scores = sweep_scores(1500, {"fair": 1.6, "weak": 0.8, "good": 2.6})
    page = " ".join(section_lines(review_sweep(y, scores, priorities=BY_AUROC, candidate="fair"), "decision"))
    assert "Ranks 2 of 3, behind by more than chance." in page


@pytest.mark.slow
def test_the_luckiest_of_equal_models_claims_no_gain_over_an_equal_baseline():
    y, scores = sweep_scores(400, dict.fromkeys(map(str, range(41)), 1.5), own_noise=1)
    worst = min(scores, key=lambda name: scores[name][y == 1].mean() - scores[name][y == 0].mean())
    old = {"old": {"score": "old", "threshold": 0.5}}
    result = review_sweep(y, scores, {"old": scores.pop(worst)}, models=old, priorities=BY_AUROC)
    (paired,) = (one for one in result.comparisons if one.model == result.candidate)
    assert paired.differences["auroc"].low > 0
    assert "That could be chance, since these same cases picked it from 41 models." in page_one_row(result, "Effect")


def test_the_appendix_names_each_method_once_where_only_some_models_have_repeats():
    y, scores = sweep_scores(600, {("new", 1): 2, ("new", 2): 2.1, "old": 1})
    result = review_sweep(y, scores, {"old": scores.pop("old")}, models={"old": {"score": "old", "threshold": 0.5}})
    (note,) = (line for line in section_lines(result, "metrics") if line.startswith("Intervals"))
    assert note.count("DeLong") == note.count("Repeats widen them") == 1
