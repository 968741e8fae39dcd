"""Logits and log-probabilities, and labels that are cut from a number."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import special
from sklearn import metrics as sk
from support import costs, pdf_pages, refusal, review, review_file

import cmx_report

N, RANDOM = 300, np.random.default_rng(1)
Y = (RANDOM.random(N) < 0.4).astype(int)
MARGIN, SHARED = 2 * Y - 1 + RANDOM.normal(size=N), RANDOM.normal(0, 3, N)
LOGITS = np.column_stack([SHARED, SHARED + MARGIN])
# Some of a language model's probability lies outside the classes.
LOGS = special.log_softmax(LOGITS, axis=1) - RANDOM.random((N, 1))
COLUMNS = {
    "y": Y, "v": LOGITS, "a": LOGITS[:, 0], "b": LOGITS[:, 1], "logs": LOGS, "margin": MARGIN,
    "said": (MARGIN > 0).astype(int), "sure": special.log_expit(abs(MARGIN)), "log": special.log_expit(MARGIN),
}  # fmt: skip
MODELS = [
    {"scores": "v", "scale": "logit"},
    {"scores": {"1": "b", "0": "a"}, "scale": "logit"},
    {"score": "margin", "scale": "logit"},
    {"scores": "logs", "scale": "log_probability"},
    {"score": "log", "scale": "log_probability"},
    {"prediction": "said", "prediction_score": "sure", "scale": "log_probability"},
]


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_every_form_gives_the_same_probabilities_and_decisions(model):
    result = review(COLUMNS, models={"m": model | {"threshold": 0.3}})
    assert result.measured("m").metrics["log_loss"].value == approx(sk.log_loss(Y, special.expit(MARGIN)))
    assert result.decide(pl.DataFrame(COLUMNS)).cast(int).to_list() == list(special.expit(MARGIN) >= 0.3)
    with pytest.warns(UserWarning, match="`scale`"):
        result.write("out", "rule")


@pytest.mark.slow
def test_page_one_says_what_the_threshold_applies_to():
    review(COLUMNS, models={"m": MODELS[1]}).write("out", "pdf")
    assert "by the softmax with" in pdf_pages("out/report.pdf")[0]


@pytest.mark.parametrize("positive", [None, "c"])
def test_the_softmax_of_three_classes(positive):
    labels = RANDOM.integers(3, size=N)
    logits = (800 + RANDOM.normal(size=(N, 3)) + np.eye(3)[labels]).astype(np.float32)
    columns, shares = {"y": np.array(list("abc"))[labels], "v": logits}, special.softmax(logits.astype(float), axis=1)
    result = review(columns, classes=list("abc"), positive=positive, models={"m": {"scores": "v", "scale": "logit"}})
    expected = sk.log_loss(labels == 2, shares[:, 2]) if positive else sk.log_loss(labels, shares)
    assert result.measured("m").metrics["log_loss"].value == approx(expected)


def test_each_label_of_a_multilabel_task_has_its_own_logistic():
    columns = {"p": Y, "q": 1 - Y, "sp": MARGIN, "sq": SHARED}
    result = review(
        columns, label=["p", "q"], models={"m": {"scores": {"p": "sp", "q": "sq"}, "scale": "logit", "threshold": 0.5}}
    )
    counts = result.measured("m").points[0].label_counts
    assert [own.tp + own.fp for own in counts.values()] == [(MARGIN >= 0).sum(), (SHARED >= 0).sum()]


def test_a_class_with_no_probability_is_minus_infinity():
    columns = {"y": [0, 1, 1], "a": [-0.1, -np.inf, -2], "b": [-np.inf, 0, -0.5]}
    model = {"scores": {0: "a", 1: "b"}, "scale": "log_probability"}
    assert review(columns, models={"m": model}).measured("m").metrics["auroc"].value == 1
    assert "row 2" in refusal(review, columns | {"b": [-1.0, -np.inf, -1]}, models={"m": model})
    assert "row 3, column 'a': the value is missing" in refusal(
        review, columns | {"a": [-1.0, -1, None]}, models={"m": model}
    )


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ({"scores": "v"}, "do not sum to 1. Say what they are with `scale: logit`"),
        ({"scores": {0: "a", 1: "b"}}, "do not sum to 1"),
        ({"scores": "v", "scale": "log_probability"}, "above 0"),
        ({"prediction": "said", "prediction_score": "sure"}, "set `scale: log_probability`"),
        ({"prediction": "said", "prediction_score": "margin", "scale": "logit"}, "one class's logit"),
        ({"prediction": "said", "scale": "logit"}, "Remove it"),
    ],
)
def test_scores_on_another_scale_than_stated_are_refused(model, words):
    assert words in refusal(review, COLUMNS, models={"m": model})


def test_a_rounded_pair_of_probabilities_needs_no_scale_and_its_other_column_may_have_gaps():
    shares = special.expit(MARGIN).round(2)
    others = pl.Series(1.01 - shares).scatter(0, None)
    result = review({"y": Y, "no": others, "yes": shares}, models={"m": {"scores": {"false": "no", "true": "yes"}}})
    assert result.measured("m").metrics["auroc"].value == approx(sk.roc_auc_score(Y, shares))
    assert result.models[0].columns == ["yes"]


def test_compare_and_predict_take_logits():
    result = cmx_report.compare(Y, {"m": {"scores": LOGITS, "scale": "logit", "threshold": 0.5}})
    assert result.predict(LOGITS).tolist() == (MARGIN > 0).astype(int).tolist()


def test_a_cut_makes_a_label_positive_from_that_number():
    votes = np.where(Y, RANDOM.integers(7, 11, N), RANDOM.integers(0, 7, N)) / 10
    for labels in (votes, votes.astype(np.float32)):
        result = review({"y": labels, "s": MARGIN}, positive={"from": 0.7}, priorities=costs(1))
        assert result.measured("m").metrics["auroc"].value == approx(sk.roc_auc_score(Y, MARGIN))
    assert set(result.predict(MARGIN)) == {0, 1}
    assert result.basis.labels != review({"y": votes, "s": MARGIN}, positive={"from": 0.6}).basis.labels


def test_a_cut_reads_numbers_as_people_save_them():
    content = "y;s\n50%;0,9\n12,5%;0,1\n;0,3\n"
    assert review_file(content, positive={"from": 0.5}, missing="drop").datasets[0].class_cases == [1, 1]
    assert "line 2" in refusal(review_file, "y,s\nhigh,0.9\n", positive={"from": 0.5})
