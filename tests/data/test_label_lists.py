"""Multilabel data as people save it: lists, separated text, multi-hot vectors, and columns of 0 and 1."""

import json
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
from pytest import approx
from sklearn import metrics as sk
from support import costs, pdf_pages, refusal, review, review_file

N, RANDOM = 200, np.random.default_rng(2)
TAGS = np.array(["billing", "bug", "refund"])
TRUTH = RANDOM.random((N, 3)) < 0.35
SAID = TRUTH ^ (RANDOM.random((N, 3)) < 0.1)
LISTS = {"y": [TAGS[row].tolist() for row in TRUTH], "said": [TAGS[row][::-1].tolist() for row in SAID]}
FLAGS = {f"said_{tag}": SAID[:, index] for index, tag in enumerate(TAGS)}
BY_LABEL = {"m": {"prediction": {tag: f"said_{tag}" for tag in TAGS[::-1].tolist()}}}
SAYS = {"m": {"prediction": "said"}}


def assert_as_scikit_learn(result, labels=TAGS):
    point = result.measured("m").points[0]
    found = [[[own.tn, own.fp], [own.fn, own.tp]] for own in (point.label_counts[label] for label in labels)]
    assert found == sk.multilabel_confusion_matrix(TRUTH, SAID).tolist()
    assert point.metrics["macro_f1"].value == approx(sk.f1_score(TRUTH, SAID, average="macro"))


def assert_decides(result, frame):
    assert (result.decide(pl.DataFrame(frame)).select(TAGS).cast(pl.Int8).to_numpy() == SAID).all()


def test_typed_lists():
    result = review(LISTS, multilabel=True, models=SAYS)
    assert result.classes == list(TAGS)
    assert_as_scikit_learn(result)
    assert_decides(result, LISTS)
    with pytest.warns(UserWarning, match="`multilabel`"):
        result.write("out", "rule")


@pytest.mark.parametrize(
    ("write", "multilabel"),
    [
        (json.dumps, True),
        (repr, True),
        (lambda tags: str(np.array(tags, str)), True),
        ("|".join, {"separator": "|"}),
        (lambda tags: ", ".join(tags).upper() or "None", {"separator": ","}),
    ],
)
def test_lists_in_a_csv_file(write, multilabel):
    frame = pl.DataFrame({name: list(map(write, cells)) for name, cells in LISTS.items()}).with_row_index()
    result = review_file(frame.write_csv(), multilabel=multilabel, models=SAYS, classes=TAGS.tolist())
    assert_as_scikit_learn(result)
    assert_decides(result, frame)


@pytest.mark.parametrize("name", ["p.csv", "p.xlsx"])
def test_a_case_with_no_labels_is_not_taken_for_a_blank_row(name):
    frame = pl.DataFrame({"y": ["a|b", None, "a"], "said": ["a", None, None]})
    frame.write_csv(name) if name == "p.csv" else frame.write_excel(name)
    assert " 3: this could be a blank row" in refusal(
        review_file, None, name, multilabel={"separator": "|"}, models=SAYS
    )


def test_multi_hot_vectors():
    vectors = {"y": TRUTH.astype(int), "said": SAID.astype(float)}
    assert_as_scikit_learn(review(vectors, multilabel=True, models=SAYS), "012")
    named = review(vectors, multilabel=True, models=SAYS, classes=TAGS.tolist())
    assert_as_scikit_learn(named)
    assert_decides(named, vectors)
    assert "nothing says which label" in refusal(review, LISTS | {"said": SAID}, multilabel=True, models=SAYS)
    assert "has 3 elements" in refusal(review, vectors, multilabel=True, models=SAYS, classes=["a", "b"])


def test_lists_of_numbers_are_names_and_not_vectors():
    numbers = {name: [np.flatnonzero(row).tolist() for row in own] for name, own in (("y", TRUTH), ("said", SAID))}
    result = review(numbers, multilabel=True, models=SAYS)
    assert_as_scikit_learn(result, "012")
    assert result.decide(pl.DataFrame({"said": [[0, 1]]})).row(0) == ("1", "1", "0")
    two = {"y": [[0, 1], [1], [0]] * 9, "said": [[0, 1]] * 27}
    assert "could be both labels" in refusal(review, two, multilabel=True, models=SAYS)


@pytest.mark.parametrize("labels", [{"multilabel": True}, {"label": TAGS.tolist()}])
def test_a_column_of_flags_for_each_label(labels):
    frame = pl.DataFrame(LISTS | FLAGS | dict(zip(TAGS.tolist(), TRUTH.T, strict=True)))
    result = review(frame, models=BY_LABEL, **labels)
    assert_as_scikit_learn(result)
    assert_decides(result, frame)
    result.write("out", "rule")
    decided = duckdb.sql(f"SELECT {Path('out/rule.sql').read_text()} FROM frame").pl()
    assert decided.equals(result.decide(frame))


@pytest.mark.slow
def test_decisions_beside_scores_with_every_output():
    scores = {f"p_{tag}": TRUTH[:, index] + RANDOM.normal(size=N) for index, tag in enumerate(TAGS)}
    scored = {"old": {"scores": {tag: f"p_{tag}" for tag in TAGS.tolist()}, "threshold": 0.5}}
    result = review(
        LISTS | scores | {"i": range(N), "g": np.arange(N) % 2, "usd": np.ones(N)},
        multilabel=True,
        id="i",
        models=scored | {"m": {"prediction": "said", "measures": {"price": "usd"}}},
        priorities=costs(2, require="recall[bug] >= 0.6"),
        gates=["recall[bug] >= 0.7", "macro_f1 >= baseline", {"check": "mean[price] <= 1", "in_each": "g"}],
        case_list=5,
    )
    assert_as_scikit_learn(result)
    assert result.verdict == "pass" and len(result.cases()) == 3 * N
    result.write("out", "html,pdf,csv,md,junit")
    assert "Use the model’s own labels" in pdf_pages("out/report.pdf")[0]


def test_a_missing_prediction_is_dropped_and_held_against_a_gate():
    said = [None if index < 30 else cell for index, cell in enumerate(LISTS["said"])]
    assert "row 1, column 'said': the value is missing" in refusal(
        review, LISTS | {"said": said}, multilabel=True, models=SAYS
    )
    result = review(LISTS | {"said": said}, multilabel=True, models=SAYS, missing="drop", gates=["exact_match >= 0.7"])
    assert result.gates[0].bound > 0.7 and result.gates[0].doubts == ["rows-dropped"]


def test_a_label_that_only_the_data_names_can_have_a_finding():
    turned = [TAGS[row ^ (TAGS == "bug")].tolist() for row in SAID]
    result = review(LISTS | {"said": turned}, multilabel=True, models=SAYS)
    assert ("inverted-scores", "bug") in [(finding.code, finding.label) for finding in result.findings]
    result.write("out", "html")


def test_map_renames_a_predicted_label():
    said = [[tag.replace("bug", "defect") for tag in cell] for cell in LISTS["said"]]
    assert "'defect' is not one of the labels" in refusal(review, LISTS | {"said": said}, multilabel=True, models=SAYS)
    models = {"m": {"prediction": "said", "map": {"defect": "bug"}}}
    assert_as_scikit_learn(review(LISTS | {"said": said}, multilabel=True, models=models))


@pytest.mark.parametrize(
    ("columns", "config", "words"),
    [
        ({"y": ["a|b"] * N}, {}, 'separator: "|"'),
        ({"y": [None, *LISTS["y"][1:]]}, {}, "row 1, column 'y': the cell is empty"),
        ({"y": [["a"]] * N}, {}, "has 1, such as 'a'"),
        ({"y": [[0, 0, 1], *[[0, 1]] * (N - 1)]}, {}, "differ in length"),
        ({}, {"gates": ["recall[bugs] >= 0.5"]}, "Did you mean 'bug'"),
        ({}, {"classes": ["billing", "bug"]}, "'refund' is not one of the labels"),
        ({}, {"multilabel": False, "label": ["a", "b"]}, "set `multilabel: true`"),
        (FLAGS, {"models": BY_LABEL, "classes": [*TAGS.tolist(), "other"]}, "'other' has no decision"),
        (FLAGS, {"models": BY_LABEL, "multilabel": False}, "this takes one column"),
    ],
)
def test_what_is_unclear_is_refused(columns, config, words):
    assert words in refusal(review, LISTS | columns, **({"multilabel": True, "models": SAYS} | config))
