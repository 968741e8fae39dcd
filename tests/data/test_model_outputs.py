"""Outputs and labels as other tools save them: confidences, vectors, one-hot columns and a reused label's name."""

import numpy as np
import polars as pl
import pytest
from loading import cases, changed, column, loaded, scores, tally
from scipy import special
from support import assert_same, codes, command, counts, pdf_pages, refusal, review, write_config

import cmx_report

CONFIDENT = {"prediction": "said", "prediction_score": "sure"}
NAMES = {"LABEL_0": 0, "LABEL_1": 1}
ANIMALS = ["cat", "dog", "bird"]
ONE_HOT = {name: f"y_{name}" for name in ANIMALS}


def exported(rows=300, prevalence=0.4, sharpness=1.0, seed=0):
    """A calibrated model's probability `s`, and what a pipeline would save of it."""
    random = np.random.default_rng(seed)
    labels = (random.random(rows) < prevalence).astype(int)
    logits = 1.8 * (random.normal(size=rows) + 1.8 * labels - 0.9) + special.logit(prevalence)
    score = special.expit(sharpness * logits).round(6)
    return {"y": labels, "s": score, "said": (score > 0.5).astype(int), "sure": np.maximum(score, 1 - score).round(6)}


def animals(**more):
    return cases(y=ANIMALS * 2, said=["cat", "dog", "dog"] * 2, **more).with_columns(
        (pl.col("y") == name).cast(pl.Int8).alias(own) for name, own in ONE_HOT.items()
    )


def from_frame(frame, model, **config):
    return loaded({"m": model}, {"test": {}}, {"test": frame}, **config)


def test_a_confidence_gives_the_figures_of_the_score():
    config = {"thresholds": [0.1, 0.3, 0.5], "gates": ["recall >= 0.5"]}
    assert_same(review(exported(), models={"m": CONFIDENT}, **config), review(exported(), **config))


@pytest.mark.parametrize("kind", [pl.Float32, pl.Float64])
@pytest.mark.parametrize(("when", "flagged"), [(">=", [4, 3, 2]), (">", [3, 2, 1])])
def test_a_confidence_is_subtracted_as_a_decimal(kind, when, flagged):
    frame = {"y": [0, 0, 0, 1], "said": [0, 0, 0, 1], "sure": pl.Series([0.9, 0.7, 0.5, 0.8], dtype=kind)}
    result = review(frame, models={"m": CONFIDENT | {"positive_when": when}}, thresholds=[0.1, 0.3, 0.5])
    assert [sum(counts(result, threshold)[:2]) for threshold in (0.1, 0.3, 0.5)] == flagged


def test_a_confidence_next_to_one_keeps_its_digits():
    assert scores(from_frame(cases(2, said=[0, 0], sure=[1 - 2**-53, 1.0]), CONFIDENT), "m") == [2**-53, 0]


def test_the_score_is_that_of_the_positive_class():
    assert scores(from_frame(cases(2, said=[0, 1], sure=[0.9, 0.8]), CONFIDENT, positive=0), "m") == [0.9, 0.2]


def test_a_row_needs_both_its_class_and_its_confidence():
    frame = cases(4, said=[0, 1, None, 1], sure=[0.9, 0.8, 0.7, None])
    assert "'said': the value is missing" in refusal(from_frame, frame.head(3), CONFIDENT)
    data = from_frame(frame, CONFIDENT, missing="drop")
    assert (scores(data, "m"), tally(data)) == ([0.1, 0.8], (4, {"missing": 2}))


def test_percentages_are_refused():
    message = refusal(from_frame, cases(2, said=[0, 1], sure=[0.9, 87.5]), CONFIDENT)
    assert "87.5" in message and "percentages" in message


def test_among_many_classes_a_confidence_is_no_score():
    frame = animals(sure=[0.4, 0.9, 0.5, 0.6, 0.7, None])
    result = review(frame, models={"m": CONFIDENT}, classes=ANIMALS)
    assert_same(result, review(frame, models={"m": {"prediction": "said"}}, classes=ANIMALS))
    assert "among 3 classes" in refusal(review, frame, models={"m": CONFIDENT}, classes=ANIMALS, positive="cat")


def test_confidences_in_files_and_long_tables():
    first, second = (cases(2, said=["LABEL_0", "LABEL_1"], sure=sure) for sure in ([0.9, 0.8], [0.7, 0.6]))
    cases(2).write_csv("p.csv")
    first.reverse().write_csv("run-a.csv")
    second.write_csv("run-b.csv")
    pl.concat([first.with_columns(name=pl.lit("a")), second.with_columns(name=pl.lit("b"))]).write_csv("long.csv")
    for layout, dataset in [
        ({"path": "run-{model}.csv"}, "p.csv"),
        ({"path": "long.csv", "one_for_each": "name"}, "p.csv"),
        ({"one_for_each": "name"}, "long.csv"),
    ]:
        data = loaded({"all": CONFIDENT | {"map": NAMES} | layout}, dataset)
        assert [scores(data, name) for name in "ab"] == [[0.1, 0.8], [0.3, 0.6]]


def test_compare_takes_a_confidence():
    frame = exported()
    result = cmx_report.compare(frame["y"], {"m": {"prediction": frame["said"], "prediction_score": frame["sure"]}})
    assert_same(result, review(frame), fields=["evaluations"])


def test_numbered_names_are_shown_their_map():
    frame = cases(2, said=["LABEL_1", "LABEL_0"], sure=[0.9, 0.8])
    assert "map: {LABEL_0: 0, LABEL_1: 1}" in refusal(from_frame, frame, CONFIDENT)
    named = frame.with_columns(y=pl.Series(["ham", "spam"]))
    assert "map: {LABEL_0: CLASS, LABEL_1: CLASS}" in refusal(from_frame, named, CONFIDENT, positive="spam")


@pytest.mark.slow
def test_the_printed_rule_says_how_the_score_is_made():
    frame = exported()
    frame["said"] = [f"LABEL_{said}" for said in frame["said"]]
    model = CONFIDENT | {"map": NAMES, "threshold": 0.3}
    assert command("run", write_config(frame, models={"m": model}), "--out", "out").returncode == 0
    page = pdf_pages("out/report.pdf")[0].replace("“", "").replace("”", "")
    assert "whose score is 0.3 or more. The score is sure if said predicts 1, and otherwise 1 minus sure" in page
    assert command("verify", "out/report.pdf", "--data", ".").returncode == 0


@pytest.mark.parametrize(("prevalence", "sharpness"), [(0.1, 1), (0.5, 1), (0.7, 1), (0.5, 3)])
def test_a_confidence_given_as_a_score_is_noticed(prevalence, sharpness):
    first = review(exported(400, prevalence, sharpness), models={"m": {"score": "sure"}}).findings[0]
    assert (first.code, first.severity) == ("confidence-not-score", "serious")


def test_it_is_noticed_from_the_other_side_and_in_another_model():
    frame = exported(prevalence=0.2)
    assert "confidence-not-score" in codes(review(frame, models={"m": {"score": "sure", "positive_when": "<"}}))
    result = review(frame, models={"m": {"score": "s"}, "other": {"score": "sure"}}, candidate="m")
    assert [finding.severity for finding in result.findings if finding.code == "confidence-not-score"] == ["warning"]


def test_a_score_given_as_a_confidence_is_noticed():
    first = review(exported(), models={"m": CONFIDENT | {"prediction_score": "s"}}).findings[0]
    assert first.code == "confidence-not-score" and "as the model's `score`" in first.message


def test_honest_scores_above_a_half_are_left_alone():
    frame = pl.DataFrame(exported(1000))
    for honest in (
        frame.filter(pl.col("s") > 0.5),
        frame.with_columns(s=0.5 + pl.col("s") / 2),
        frame.with_columns(s=0.7 + pl.col("s") / 5),
        frame.with_columns(s="sure").head(20),
    ):
        assert "confidence-not-score" not in codes(review(honest))


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ({"score": "s", "prediction_score": "sure"}, "Set `prediction`"),
        (CONFIDENT | {"prediction_score": "said"}, "the same column"),
        (CONFIDENT | {"positive_when": "<"}, "a high score means positive"),
        ({"score": "s", "ignore": "y"}, "only to a model's own `path`"),
        ({"score": "s", "path": "own.csv", "ignore": ["S"]}, "cannot be passed over"),
    ],
)
def test_keys_that_do_not_go_together(model, cause):
    assert cause in refusal(loaded, {"m": model})


@pytest.mark.parametrize(
    ("labels", "config", "expected"),
    [
        ([0, 1], {}, [0.25, 0.875]),
        (["no", "yes"], {"positive": "no"}, [0.75, 0.125]),
        ([0, 1], {"classes": [1, 0]}, [0.75, 0.125]),
        (["ham", "spam"], {"classes": ["spam", "ham"], "positive": "spam"}, [0.75, 0.125]),
    ],
)
def test_a_vector_follows_the_classes(labels, config, expected):
    frame = cases(2, y=labels, proba=[[0.75, 0.25], [0.125, 0.875]])
    assert scores(from_frame(frame, {"scores": "proba"}, **config), "m") == expected


@pytest.mark.parametrize("labels", [["ham", "spam"], ["1", "2"]])
def test_a_vector_needs_an_order(labels):
    frame = cases(2, y=labels, proba=[[0.75, 0.25], [0.125, 0.875]])
    assert "in the vector's order" in refusal(from_frame, frame, {"scores": "proba"}, positive=labels[0])


def test_a_vector_is_the_same_as_its_columns():
    proba = np.random.default_rng(0).dirichlet([1, 1, 1], 6)
    frame = animals(proba=proba, **dict(zip(ANIMALS, proba.T, strict=True)))
    result = review(frame, models={"m": {"scores": "proba"}}, label=ONE_HOT)
    assert result.models[0].columns == ["proba[0]", "proba[1]", "proba[2]"]
    assert_same(result, review(frame, models={"m": {"scores": {name: name for name in ANIMALS}}}))


@pytest.mark.parametrize("path", [{}, {"path": "p.parquet"}])
@pytest.mark.parametrize("layout", [{}, {"one_for_each": "name"}])
def test_a_vector_of_another_length_is_refused(path, layout):
    cases(2, name=["a", "a"], proba=[[0.75, 0.25], [0.5, 0.25, 0.25]]).write_parquet("p.parquet")
    message = refusal(loaded, {"m": {"scores": "proba"} | path | layout}, "p.parquet")
    assert "row 2" in message and "3 elements" in message


def test_one_hot_labels_are_the_same_as_named_ones():
    model = {"m": {"prediction": "said"}}
    frame = animals().with_columns(pl.col("y_cat").cast(pl.Boolean), pl.col("y_dog").cast(pl.Float64))
    result = review(frame, models=model, label=ONE_HOT)
    assert result.classes == ANIMALS
    assert_same(result, review(frame, models=model, classes=ANIMALS))


def test_one_hot_labels_of_one_dataset_and_of_a_long_table():
    animals().write_csv("p.csv")
    data = loaded({"m": {"prediction": "said"}}, {"named": "p.csv", "test": {"path": "p.csv", "label": ONE_HOT}})
    assert column(data, "label") == column(data, "label", dataset="named") == [0, 1, 2] * 2
    pl.concat([animals(name=[name] * 6) for name in "ab"]).write_csv("long.csv")
    data = loaded({"all": {"prediction": "said", "one_for_each": "name"}}, "long.csv", label=ONE_HOT)
    assert column(data, "label") == [0, 1, 2] * 2


@pytest.mark.parametrize(
    ("values", "parts"),
    [
        ({"y_cat": 1}, ["line 3", "'y_cat', 'y_dog'", "write `label` as a list"]),
        ({"y_dog": 0}, ["line 3", "no class is marked"]),
        ({"y_dog": 0.9}, ["line 3, column 'y_dog'", "0.9", "not 0, 1, true or false"]),
    ],
)
def test_a_one_hot_row_marks_one_class(values, parts):
    changed(animals(), 1, **values).write_csv("p.csv")
    message = refusal(loaded, {"m": {"prediction": "said"}}, label=ONE_HOT)
    assert all(part in message for part in parts), message


def test_a_row_that_marks_no_class_can_be_dropped():
    data = from_frame(changed(animals(), 1, y_dog=0), {"prediction": "said"}, label=ONE_HOT, missing="drop")
    assert tally(data) == (6, {"missing": 1})


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"label": {"cat": "y_cat"}}, "take 2 to"),
        ({"label": {"cat": "y", "dog": "y"}}, "the same column"),
        ({"label": ONE_HOT, "classes": ["cat", "dog"]}, "'bird' is not one of the classes"),
    ],
)
def test_one_hot_columns_must_fit_the_classes(config, cause):
    assert cause in refusal(loaded, {"m": {"prediction": "said"}}, **config)


@pytest.mark.parametrize("label", ["y", ONE_HOT])
@pytest.mark.parametrize("layout", [{}, {"one_for_each": "name"}])
def test_a_models_file_may_reuse_the_labels_name(label, layout):
    animals().write_csv("p.csv")
    changed(animals(name=["m"] * 6), 0, y="dog", y_cat=0, y_dog=1).write_csv("own.csv")
    model, config = {"prediction": "said", "path": "own.csv"} | layout, {"label": label, "classes": ANIMALS}
    assert "`ignore`" in refusal(loaded, {"m": model}, **config)
    data = loaded({"m": model | {"ignore": ["Y", *ONE_HOT.values()]}}, **config)
    assert column(data, "label") == [0, 1, 2] * 2
