"""Which model the report calls better."""

import re

import pytest
from page_text import page_one_row, section_lines
from support import costs, review

# Of 100 positives and 100 negatives, each model gets this many of either wrong.
ERRORS = {"strong": 5, "middling": 20, "similar": 21, "weak": 40}
PRIORITIES = {"cost": costs(1), "accuracy": {"p": {"maximize": "accuracy"}}}


def compared(objective, names, **config):
    rows = {"y": [1] * 100 + [0] * 100}
    for name in names:
        wrong, right = ERRORS[name], 100 - ERRORS[name]
        rows[name] = [0] * wrong + [1] * right + [1] * wrong + [0] * right
    models = {name: {"prediction": name} for name in names}
    return review(rows, models=models, priorities=PRIORITIES[objective], **config)


def models_lead(result):
    _title, lead, *_ = section_lines(result, "models")
    return lead


@pytest.mark.parametrize("baseline_is", ["rival", "candidate"])
@pytest.mark.parametrize(
    ("objective", "candidate", "rival", "worth", "word", "size"),
    [
        ("cost", "strong", "weak", "Its cost per case is 0.350 (88%) lower", "gain", 0.35),
        ("cost", "weak", "strong", "Its cost per case is 0.350 (700%) higher", "loss", 0.35),
        ("accuracy", "strong", "weak", "Its accuracy is 35.0 points higher", "gain", 35),
        ("accuracy", "weak", "strong", "Its accuracy is 35.0 points lower", "loss", 35),
    ],
)
def test_page_one_says_whether_the_candidate_is_better_or_worse(
    objective, candidate, rival, worth, word, size, baseline_is
):
    baseline = candidate if baseline_is == "candidate" else rival
    effect = page_one_row(compared(objective, [candidate, rival], candidate=candidate, baseline=baseline), "Effect")
    way = "fewer" if word == "gain" else "more"
    assert f": 35 {way} misses and 35 {way} false alarms, compared with {rival}. " in effect
    assert f"{worth}. With 95% confidence, the true {word} is between" in effect
    ends = re.search(r"between ([\d.]+) and ([\d.]+\d)", effect).groups()
    low, high = map(float, ends)
    assert size / 2 < low < size < high < size * 1.5


@pytest.mark.parametrize("objective", PRIORITIES)
def test_a_candidate_that_is_the_baseline_is_set_against_the_best_of_the_others(objective):
    result = compared(objective, ["middling", "weak", "strong"], candidate="middling", baseline="middling")
    assert re.search(r"compared with strong\. .* the true loss is between", page_one_row(result, "Effect"))


@pytest.mark.parametrize("objective", PRIORITIES)
def test_a_gap_within_chance_is_called_neither_better_nor_worse(objective):
    result = compared(objective, ["similar", "middling"], baseline="similar")
    doubt = r"That could be chance: .* a loss of ([\d.]+) to a gain of ([\d.]+\d)"
    loss, gain = map(float, re.search(doubt, page_one_row(result, "Effect")).groups())
    assert loss < gain
    assert models_lead(result).endswith(
        f"No model clearly differs from similar in {objective.replace('cost', 'cost per case')}."
    )


@pytest.mark.parametrize(
    ("objective", "best"), [("cost", "lowest cost per case, 0.0500"), ("accuracy", "highest accuracy, 95.0%")]
)
def test_the_models_section_names_the_best_and_those_on_either_side_of_the_baseline(objective, best):
    result = compared(objective, ["middling", "weak", "strong", "similar"], baseline="middling")
    assert models_lead(result) == (
        f"On the dataset test, strong has the {best}, which is clearly better than middling. "
        f"On {best.partition(' ')[2].partition(',')[0]}, weak is clearly worse than middling."
    )
