"""The user's words for cases and classes, and the names that stand in for them."""

import pytest
from page_text import page_one_row, section_lines
from support import FROZEN, cells, review

ROWS = cells(16, 10, 30, 144)
WORDS = {
    "case": "biopsy",
    "positive": "cancer",
    "negative": "benign lump",
    "false_negative": "missed cancer",
    "false_positive": ["needless referral", "needless referrals out"],
}


def matrix(result):
    lines = section_lines(result, "decision")
    start = lines.index("Flagged | Not flagged")
    return lines[start + 1 : start + 3]


@pytest.mark.slow
def test_the_users_words_name_the_cases_the_classes_and_the_errors():
    result = review(ROWS, models=FROZEN, report={"words": WORDS})
    assert matrix(result) == [
        "Cancer | 16 caught 34.8% | 30 missed cancers 65.2%",
        "Benign lump | 10 needless referrals out 6.5% | 144 left alone 93.5%",
    ]
    assert page_one_row(result, "Rule") == "Flag each biopsy whose score s is 0.5 or more."
    assert "200 biopsies in the dataset test, including 46 cancers." in page_one_row(result, "Data")


@pytest.mark.parametrize(
    ("label", "values", "positive", "names"),
    [
        ("is_spam", (0, 1), None, ["Spam", "Not spam"]),
        ("fraud", (False, True), None, ["Fraud", "Not fraud"]),
        ("y", (0, 1), None, ["Positive", "Negative"]),
        ("y_true", (0, 1), None, ["Positive", "Negative"]),
        ("grade", (2, 4), 4, ["Grade 4", "Grade 2"]),
        ("target", (2, 4), 4, ["Class 4", "Class 2"]),
        ("diagnosis", ("benign", "malignant"), "malignant", ["Malignant", "Benign"]),
    ],
)
def test_a_class_is_never_a_bare_number(label, values, positive, names):
    rows = {label: [values[flag] for flag in ROWS["y"]], "s": ROWS["s"]}
    result = review(rows, label=label, models=FROZEN, **{"positive": positive} if positive else {})
    assert [line.split(" | ")[0] for line in matrix(result)] == names


@pytest.mark.parametrize(
    ("words", "weak", "said"), [({}, "digit 2", "digit 0"), ({2: "two", 0: "zero"}, "two", "zero")]
)
def test_the_weakest_class_is_named_with_the_baselines_figure_and_the_usual_mistake(words, weak, said):
    rows = {
        "digit": [0] * 20 + [1] * 20 + [2] * 10,
        # It makes more mistakes on digit 1, but misses a larger share of digit 2.
        "new": [0] * 20 + [1] * 15 + [0] * 5 + [2] * 6 + [0] * 3 + [1],
        "old": [0] * 20 + [1] * 20 + [2] * 9 + [1],
    }
    models = {name: {"prediction": name} for name in ("old", "new")}
    config = {"label": "digit", "classes": [0, 1, 2], "baseline": "old", "candidate": "new"}
    result = review(rows, models=models, report={"words": {"classes": words}}, **config)
    assert page_one_row(result, "Weakest class") == (
        f"It recognises 6 of the 10 cases of {weak} (60.0%), and old recognises 9 (90.0%). "
        f"In 3 of its 4 mistakes there, new says {said}."
    )
