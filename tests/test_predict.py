"""`table`, `threshold` and `predict` agree with the report, and answer in the labels' own type."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx
from scipy import special
from sklearn import metrics as sk

import cmx_report

COSTS = {"false_negative": 4, "false_positive": 1}
RANDOM = np.random.default_rng(0)
Y = (RANDOM.random(400) < 0.3).astype(int)
P = special.expit(2 * Y - 1 + RANDOM.normal(size=400)).round(2)
REGION = RANDOM.choice(["north", "south"], 400)
K = RANDOM.integers(3, size=400)
MATRIX = special.softmax(np.eye(3)[K] * 1.5 + RANDOM.normal(size=(400, 3)), axis=1)
PETS = np.array(["bird", "cat", "dog"])

# The negative class, the positive one, and the kind of NumPy type that they come back in.
PAIRS = [
    (0, 1, "i"), (-1, 1, "i"), (False, True, "b"), (0.0, 1.0, "f"), ("no", "yes", "U"), ("0", "1", "U"),
    ("valid", "fraud", "U"), (10, 2, "i"), (1, 0, "i"), (" <=50K", " >50K", "U"), ("not spam", "spam", "U"),
    ("True", "False", "U"),
]  # fmt: skip
CONTAINERS = [np.array, list, pd.Series, pl.Series, lambda values: pd.Series(values).astype("category")]


def accuracy(result):
    return result.table().filter(dataset=result.measured_on, model=result.candidate)["accuracy"].item()


def run(frame, models, **config):
    return cmx_report.run({"label": "y", "models": models} | config, data={"test": frame})


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(120))
def test_predictions_agree_with_the_labels_as_often_as_the_report_says(seed):
    random = np.random.default_rng(seed)
    negative, positive, kind = PAIRS[seed % len(PAIRS)]
    is_positive = np.arange(80) % 3 == 0
    labels = np.where(is_positive, positive, negative)
    # Scores of one decimal tie at the threshold, and float32 has no exact 0.3.
    p = special.expit(2 * is_positive - 1 + random.normal(size=80)).round(1).astype(random.choice(["f4", "f8"]))
    classes = sorted([negative, positive])
    matrix = np.column_stack([1 - p, p] if classes[1] == positive else [p, 1 - p])
    forms = [
        p, p.tolist(), pd.Series(p), pl.Series(p), p[:, None], matrix, matrix.tolist(), {"score": p},
        {"score": matrix}, pd.DataFrame(matrix, columns=classes), {"scores": dict(zip(classes, matrix.T, strict=True))},
    ]  # fmt: skip
    frozen = {"threshold": 0.3, "positive_when": str(random.choice([">=", ">"]))} if random.random() < 0.5 else {}
    entry = {"score": matrix if random.random() < 0.5 else p} | frozen
    y = CONTAINERS[random.integers(len(CONTAINERS))](labels.tolist())
    result = cmx_report.compare(y, {"m": entry}, costs=COSTS, positive=positive)
    for form in [*forms, entry, {"m": entry}]:
        predicted = result.predict(form)
        assert (predicted.shape, predicted.dtype.kind) == ((80,), kind)
        assert (predicted == labels).mean() == approx(accuracy(result))
        assert (predicted == positive).sum() == approx(80 * result.table()["alert_rate"].item())


@pytest.mark.parametrize("classes", [PETS, np.array([2, 9, 10], np.int16), np.array([0.0, 1.0, 2.0])])
def test_a_multiclass_matrix_follows_the_order_that_compare_was_given(classes):
    y, expected, order = classes[K], classes[MATRIX.argmax(axis=1)], [2, 0, 1]
    result = cmx_report.compare(y, {"m": MATRIX})
    predicted = result.predict(MATRIX)
    assert (predicted == expected).all() and predicted.dtype == y.dtype and result.threshold is None
    assert accuracy(result) == approx((expected == y).mean())
    shuffled = pd.DataFrame(MATRIX[:, order], columns=classes[order])
    assert (result.predict(shuffled) == expected).all()
    stated = cmx_report.compare(y, {"m": MATRIX[:, order]}, classes=classes[order])
    assert (stated.predict(MATRIX[:, order]) == expected).all()
    by_name = cmx_report.compare(y, {"m": shuffled})
    assert (by_name.predict(shuffled) == expected).all()
    with pytest.raises(cmx_report.Error, match="could be in the order"):
        by_name.predict(shuffled.to_numpy())


def test_columns_with_other_names_are_taken_only_as_compare_was_given_them():
    frame = pl.DataFrame({"p_yes": P, "p_no": 1 - P})
    result = cmx_report.compare(Y, {"m": frame}, classes=[1, 0], costs=COSTS)
    assert (result.predict(frame) == (result.threshold <= P)).all()
    assert (result.predict(frame.to_numpy()) == (result.threshold <= P)).all()
    with pytest.raises(cmx_report.Error, match="are not the classes"):
        result.predict(frame.select("p_no", "p_yes"))


def test_a_model_named_like_a_class_does_not_take_that_class_s_column():
    result = cmx_report.compare(Y, {0: P}, costs=COSTS)
    for form in (pd.DataFrame(np.column_stack([1 - P, P])), {0: P}, {0: 1 - P, 1: P}):
        assert (result.predict(form) == (result.threshold <= P)).all()


def test_predicted_labels_come_back_in_the_labels_type():
    said, words = (P > 0.5).astype(int), np.array(["ham", "spam"])
    sure = {"prediction": words[said], "prediction_score": np.maximum(P, 1 - P)}
    for output in (said, words[said], {"prediction": 1 - 2 * said, "map": {-1: "spam", 1: "ham"}}, sure):
        result = cmx_report.compare(words[Y], {"m": output}, positive="spam", costs=COSTS)
        assert (result.predict(output) == words[Y]).mean() == approx(accuracy(result))
        assert (result.threshold is None) == (output is not sure)
        with pytest.raises(cmx_report.Error, match="reviewed by its predicted labels"):
            result.predict(np.column_stack([1 - P, P]))


def test_a_class_that_no_label_has_gets_the_labels_type():
    result = cmx_report.compare(np.zeros(400, bool), {"m": {"score": P, "threshold": 0.5}})
    assert result.predict([0.1, 0.9]).tolist() == [False, True] and result.predict([0.9]).dtype == bool
    assert cmx_report.compare(K % 2, {"m": MATRIX}, classes=[0, 1, 2]).predict([[0, 0, 1.0]]).tolist() == [2]


@pytest.mark.parametrize(("negative", "positive", "kind"), PAIRS[:9])
@pytest.mark.parametrize("source", ["csv", "parquet", "pandas", "polars", "lazy", "arrow", "mapping"])
def test_a_run_gives_the_type_that_its_source_has(source, negative, positive, kind):
    columns = {"y": np.where(Y, positive, negative), "p": P}
    frame = pl.DataFrame(columns)
    config = {"label": "y", "positive": positive, "models": {"m": {"score": "p"}}}
    if source in ("csv", "parquet"):
        getattr(frame, f"write_{source}")(f"rows.{source}")
        result = cmx_report.run(config | {"datasets": {"test": f"rows.{source}"}})
        frame = getattr(pl, f"read_{source}")(f"rows.{source}")
        kind = "i" if source == "csv" and positive == "1" else kind
    else:
        frames = {"pandas": pd.DataFrame(columns).astype({"y": "category"}), "arrow": pa.table(columns)}
        frames |= {"polars": frame, "lazy": frame.lazy(), "mapping": columns}
        result = cmx_report.run(config, {"test": frames[source]})
    matrix = np.column_stack([1 - P, P] if positive > negative else [P, 1 - P])
    for form in (P, frame, columns, matrix):
        predicted = result.predict(form)
        assert predicted.dtype.kind == kind
        assert (predicted == frame["y"].to_numpy()).mean() == approx(accuracy(result))


@pytest.mark.parametrize("kind", [int, bool])
def test_a_multilabel_task_gives_an_indicator_matrix(kind):
    truth, scores = np.column_stack([Y, K == 0]).astype(kind), np.column_stack([P, MATRIX[:, 0]])
    frame = pl.DataFrame({"z": truth[:, 0], "a": truth[:, 1], "pz": scores[:, 0], "pa": scores[:, 1]})
    result = run(frame, {"m": {"scores": {"z": "pz", "a": "pa"}}}, label=["z", "a"])
    (row,) = result.table().to_dicts()
    assert result.threshold is None and row["threshold"] is None
    for form in (scores, frame, pd.DataFrame({"a": scores[:, 1], "z": scores[:, 0]})):
        predicted = result.predict(form)
        assert predicted.dtype == truth.dtype and row["hamming_loss"] == approx(sk.hamming_loss(truth, predicted))
        assert row["recall[a]"] == approx(sk.recall_score(truth[:, 1], predicted[:, 1]))


def test_a_threshold_by_group_needs_the_groups():
    model = {"score": P, "threshold": 0.5, "threshold_by": {"column": "region", "thresholds": {"north": 0.2}}}
    result = cmx_report.compare(Y, {"m": model}, slices={"region": REGION})
    expected, matrix = np.where(REGION == "north", 0.2, 0.5) <= P, np.column_stack([1 - P, P])
    for form in (model, {"m": matrix}, {"score": P}):
        assert (result.predict(form | {"region": REGION}) == expected).all()
    assert (result.predict(pd.DataFrame({"m": P, "region": REGION})) == expected).all()
    assert result.threshold is None and result.table()["threshold"].item() is None
    with pytest.raises(cmx_report.Error, match=r"depends on 'region'.*`decide`"):
        result.predict(P)


def test_what_no_label_stands_for_is_left_to_decide():
    band = cmx_report.compare(Y, {"m": P}, costs=COSTS | {"review": 0.2})
    assert band.threshold is None and band.table()["threshold"].item() is None
    assert "review" in band.table()["rule"].item()
    one_of_three = cmx_report.compare(K, {"m": MATRIX}, positive=2)
    plain = cmx_report.compare(Y, {"m": P})
    for result, output in ((band, P), (one_of_three, MATRIX), (plain, [0.2, None]), (plain, [np.nan])):
        with pytest.raises(cmx_report.Error, match="`decide`"):
            result.predict(output)


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (MATRIX, "a column for each of"),
        (np.column_stack([P, P]), "do not sum to 1"),
        ({"prediction": Y}, "reviewed by its scores"),
        (Y.astype(str), "reviewed by its scores"),
        ({"score": P, "threshold": 0.9}, "is not the review's"),
        ({"scroe": P}, "unknown key"),
        (0.3, "is not an array"),
    ],
)
def test_an_output_of_another_kind_is_refused(output, message):
    with pytest.raises(cmx_report.Error, match=message):
        cmx_report.compare(Y, {"m": P}).predict(output)


def test_another_model_s_output_is_refused():
    with pytest.raises(cmx_report.Error, match="the rule of 'good', which is the candidate"):
        cmx_report.compare(Y, {"good": P, "poor": 1 - P}).predict({"poor": 1 - P})


def test_the_classes_give_the_type_while_no_label_is_in():
    result = cmx_report.compare(
        [None] * 400, {"m": {"score": P, "threshold": 0.5}}, unlabelled="pending", classes=[0, 1]
    )
    assert result.predict([0.1, 0.9]).tolist() == [0, 1]


def test_a_matrix_is_refused_where_a_low_score_is_flagged():
    result = run({"y": Y, "q": 1 - P}, {"m": {"score": "q", "positive_when": "<="}})
    assert (result.predict(1 - P) == (result.threshold >= 1 - P)).all()
    with pytest.raises(cmx_report.Error, match="flags low values"):
        result.predict(np.column_stack([1 - P, P]))


def test_the_table_has_every_model_of_a_sweep_at_its_own_threshold():
    scores = {f"m{index}": special.expit(index / 5 * Y + RANDOM.normal(size=400)) for index in range(12)}
    frame = pl.concat(pl.DataFrame({"id": range(400), "y": Y, "p": p, "name": name}) for name, p in scores.items())
    config = {"id": "id", "priorities": {"p": {"costs": COSTS}}}
    result = run(frame, {"sweep": {"score": "p", "one_for_each": "name"}}, **config)
    table = result.table()
    assert result.featured and table["model"].to_list() == list(scores)
    for row in table.to_dicts():
        said = scores[row["model"]] >= row["threshold"]
        assert row["auroc"] == approx(sk.roc_auc_score(Y, scores[row["model"]]))
        assert row["f1"] == approx(sk.f1_score(Y, said))
        assert row["cost"] == approx(np.mean(4 * (Y > said) + (Y < said)))  # noqa: SIM300
    assert table.filter(model=result.candidate)["threshold"].item() == result.threshold
    assert (result.predict(scores[result.candidate]) == (scores[result.candidate] >= result.threshold)).all()


def test_the_table_keeps_its_columns_and_types_without_a_rule_or_scores():
    usual = cmx_report.compare(Y, {"m": P}, tune_on=0.5).table()
    assert usual["dataset"].to_list() == ["test (tuning)", "test"] and usual["cases"].sum() == 400
    impossible = {"p": {"maximize": "f1", "require": ["recall >= 0.99", "precision >= 0.99"]}}
    no_rule = cmx_report.compare(Y, {"m": P}, priorities=impossible)
    assert no_rule.table().schema == cmx_report.compare(Y, {"m": P > 0.5}).table().schema == usual.schema
    assert no_rule.threshold is None
    assert no_rule.table().select("threshold", "rule", "recall").row(0) == (None, None, None)
    with pytest.raises(cmx_report.Error, match="no recommended rule"):
        no_rule.predict(P)
