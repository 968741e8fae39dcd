"""An unknown name is answered with what was probably meant, and never with a long list."""

import re
from pathlib import Path

import pytest
from support import FROZEN, cells, refusal, review

from cmx_report.config import load
from cmx_report.support.errors import suggestion

BASE = "label: y\ndatasets: {test: p.csv}\nmodels:\n  m: {score: s}\n"
AT_TOP = "belongs at the top level, with no indent."


def refused(added):
    Path("c.yaml").write_text(BASE + added + "\n", "utf-8")
    return refusal(load, "c.yaml")


@pytest.mark.parametrize(
    ("added", "advice"),
    [
        ("tresholds: [0.5]", "Did you mean 'thresholds'?"),
        ("conditions: [recall >= 0.8]", "Did you mean 'gates'?"),
        ("criteria: [recall >= 0.8]", "Did you mean 'gates'?"),
        ("target: y", "Did you mean 'label'?"),
        ("  n: {proba: s}", "Did you mean 'score'?"),
        ("priorities: {p: {conditions: [recall >= 0.8]}}", "Did you mean 'require'?"),
        ("priorities: {p: {costs: {fn: 1}}}", "Did you mean 'false_negative'?"),
        ("gates: [{check: recall >= 0.9, slice: a}]", "Did you mean 'in_each'?"),
        ("threshold: 0.5", "Did you mean 'thresholds'? If not, it belongs under `models.NAME`."),
        ("costs: {false_negative: 5}", "It belongs under `priorities.NAME`."),
        ("cost: {false_negative: 5}", "Did you mean 'costs'? That belongs under `priorities.NAME`."),
        ("path: p.csv", "It belongs under `datasets.NAME` or `models.NAME`."),
        ("priorities: {p: {false_negative: 5}}", "It belongs under `priorities.NAME.costs`."),
        ("priorities: {p: {costs: {require: [recall >= 0.8]}}}", "It belongs under `priorities.NAME`."),
        ("gates: [{check: recall >= 0.9, expires: 2030-01-01}]", "It belongs under `gates[].exception`."),
        ("report: {case: order}", "It belongs under `report.words`."),
        ("report: {title: Review}", f"It {AT_TOP}"),
        ("  gates: [recall >= 0.9]", f"If you meant the key `gates`, it {AT_TOP}"),
        ("  score: s", "starts with a name that you choose, as in {NAME: {score: ...}}."),
        ("priorities: {costs: {false_negative: 5}}", "starts with a name that you choose, as in {NAME: {costs: ...}}."),
        ("  n: {name: new}", "It is already named 'n'."),
        ("output: here", "--format and --out."),
    ],
)
def test_a_key_is_answered_with_the_one_that_was_meant_or_its_place(added, advice):
    assert refused(added).endswith(advice)


@pytest.mark.parametrize(
    "added",
    ["qq: 1", "  n: {qq: 1}", "gates: [{qq: 1}]", "gates: [qq >= 0.9]", "report: {sections: [QQ]}", "accept: {qq: a}"],
)
def test_a_name_that_is_like_none_gets_three_choices(added):
    assert len(re.findall(r"'[\w-]+'", refused(added).partition("The nearest of the ")[2])) == 3


@pytest.mark.parametrize(
    ("word", "choices", "said"),
    [
        ("p_ne", ["label", "p_new", "p_old"], "Did you mean 'p_new'?"),
        ("score", [f"score_{n}" for n in range(30)], "Did you mean 'score_9', 'score_8' or 'score_7'?"),
        ("OLD", ["old", "old2"], "Did you mean 'old'?"),
        ("x", ["old", "new"], "The choices are 'old', 'new'."),
        (
            "p",
            [*"abcdefgh", "p_a", "p_new", "p_older"],
            "The nearest of the 11 choices are 'p_a', 'p_new' and 'p_older'.",
        ),
    ],
)
def test_the_nearest_choices(word, choices, said):
    assert suggestion(word, choices) == said


def test_a_wide_file_does_not_list_its_columns():
    wide = cells(1, 1, 1, 1) | {name: [0] * 4 for name in ("risk", *(f"x{n}" for n in range(30)))}
    assert refusal(review, wide, models={"m": {"score": "rsk"}}).endswith("no column 'rsk'. Did you mean 'risk'?")


def test_a_misspelt_chart():
    result = review(cells(9, 1, 1, 9), models=FROZEN)
    assert refusal(result.plot, "confusion-matrix").endswith("Did you mean 'confusion_matrix'?")
