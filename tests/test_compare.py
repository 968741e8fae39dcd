"""The Python shortcuts: `compare`, `to_frame`, mappings of arrays, and `about` from `get_params()`."""

import subprocess
import sys
from decimal import Decimal
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from manual import blocks
from polars.testing import assert_frame_equal
from sklearn import metrics
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from support import FROZEN, PLAIN, ROOT, assert_same, refusal, review, scored

import cmx_report
from cmx_report import compare
from cmx_report.config import load

N = 120
Y, S = scored(N).values()
FLAGS = (S >= 0.5).astype(int)
PROBA = np.column_stack([1 - S, S])
AUROC = pytest.approx(metrics.roc_auc_score(Y, S))
COSTS = {"false_negative": 5, "false_positive": 1}
WORDS = np.array(["genuine", "fraud"])
CONTAINERS = [np.asarray, list, tuple, pd.Series, pl.Series, pa.array, lambda values: np.reshape(values, (-1, 1))]


def figure(result, metric, model="m"):
    return result.evaluation("test", model, None).estimate(metric, result.priorities[0].name).value


def fitted(classes):
    """Labels of these classes, and a model of them with its inputs."""
    random = np.random.default_rng(1)
    codes = random.integers(len(classes), size=N)
    features, labels = random.normal(size=(N, len(classes))) + np.eye(len(classes))[codes], np.array(classes)[codes]
    return labels, LogisticRegression().fit(features, labels), features


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_figures(container):
    result = compare(container(Y), {"m": container(S), "labels": container(FLAGS)}, costs=COSTS)
    assert figure(result, "auroc") == AUROC
    assert figure(result, "f1", "labels") == pytest.approx(metrics.f1_score(Y, FLAGS))


@pytest.mark.parametrize("container", [np.asarray, np.ndarray.tolist, pd.DataFrame, pl.DataFrame, pl.Series])
def test_a_binary_matrix_gives_the_positive_column(container):
    assert figure(compare(Y, {"m": container(PROBA)}), "auroc") == AUROC


@pytest.mark.parametrize(
    ("classes", "positive"),
    [
        ([0, 1], 0),
        ([-1, 1], None),
        ([False, True], 0),
        ([0.0, 1.0], 1),
        ([2, 10], 2),
        (["2", "10"], "2"),
        (["Yes", "no"], None),
        (["fraud", "genuine"], "fraud"),
        (["b", "C", "a"], "a"),
    ],
)
def test_positive_picks_its_column_and_its_label(classes, positive):
    labels, model, features = fitted(classes)
    outputs = {"m": model.predict_proba(features), "labels": model.predict(features)}
    result = compare(labels, outputs, positive=positive)
    wanted = {-1: 1, "Yes": "Yes"}[classes[0]] if positive is None else positive
    scores = outputs["m"][:, list(model.classes_).index(wanted)]
    assert figure(result, "brier") == pytest.approx(metrics.brier_score_loss(labels == wanted, scores))
    recall = metrics.recall_score(labels == wanted, outputs["labels"] == wanted)
    assert figure(result, "recall", "labels") == pytest.approx(recall)


@pytest.mark.parametrize("classes", [[10, 2, 1], ["10", "2", "1"], [1.0, 2.0, 10.0], ["b", "C", "a", "é"]])
@pytest.mark.parametrize("as_category", [False, True])
def test_multiclass_columns_follow_the_sorted_classes(classes, as_category):
    labels, model, features = fitted(classes)
    proba, predicted = model.predict_proba(features), model.predict(features)
    y = pd.Series(pd.Categorical(labels, categories=classes)) if as_category else labels
    result = compare(y, {"m": proba, "labels": predicted})
    assert figure(result, "macro_auroc") == pytest.approx(metrics.roc_auc_score(labels, proba, multi_class="ovr"))
    for name in ("m", "labels"):
        assert figure(result, "accuracy", name) == pytest.approx(metrics.accuracy_score(labels, predicted))


def test_classes_or_column_names_give_another_order():
    labels, model, features = fitted(["a", "b", "c"])
    proba, wanted = model.predict_proba(features)[:, ::-1], pytest.approx(model.score(features, labels))
    named = dict(zip("cba", proba.T, strict=True))
    result = compare(
        pl.Series(labels, dtype=pl.Enum(["c", "a", "b"])),
        {"m": pd.DataFrame(named), "polars": pl.DataFrame(named), "keys": {"scores": named}, "plain": proba[:, ::-1]},
    )
    assert [figure(result, "accuracy", model.name) for model in result.models] == [wanted] * 4
    assert figure(compare(labels, {"m": proba}, classes=np.array(["c", "b", "a"])), "accuracy") == wanted
    assert figure(compare(Y, {"m": pd.DataFrame({1: S, 0: 1 - S})}), "auroc") == AUROC


def test_a_class_that_no_case_has_must_be_named():
    labels, model, features = fitted([1, 2, 3])
    labels, features = labels[labels != 1], features[labels != 1]
    proba, wanted = model.predict_proba(features), pytest.approx(model.score(features, labels))
    assert "classes=model.classes_" in refusal(compare, labels, {"m": proba})
    assert figure(compare(labels, {"m": proba}, classes=model.classes_), "accuracy") == wanted
    assert figure(compare(labels, {"m": pd.DataFrame(proba, columns=model.classes_)}), "accuracy") == wanted


@pytest.mark.parametrize(
    ("y", "output", "keys"),
    [
        (Y, FLAGS.astype(float), {}),
        (Y, FLAGS.astype(bool), {}),
        (Y.astype(bool), FLAGS, {}),
        (2 * Y - 1, 2.0 * FLAGS - 1, {}),
        (1 - Y, 1 - FLAGS, {"positive": 0}),
        (WORDS[Y], FLAGS.astype(bool), {"positive": "fraud"}),
        (np.array(["ham", "spam"])[Y], FLAGS, {"positive": "spam"}),
        (Y, {"prediction": 1 - 2 * FLAGS, "map": {-1: 1, 1: 0}}, {}),
        (pd.Series(Y, dtype="Int64"), pd.Series(FLAGS, dtype="boolean"), {}),
    ],
)
def test_decisions(y, output, keys):
    result = compare(y, {"m": output}, **keys)
    assert result.models[0].kind == "prediction"
    assert figure(result, "precision") == pytest.approx(metrics.precision_score(Y, FLAGS))


@pytest.mark.parametrize("scores", [(S * 100).astype(int), np.round(S * 4), S - 0.5, np.full(N, 0.3), S.astype(">f4")])
def test_scores(scores):
    assert figure(compare(Y, {"m": scores}), "auroc") == pytest.approx(metrics.roc_auc_score(Y, scores))


def test_objects_are_read_as_what_they_hold():
    result = compare(Y.astype(object), {"m": [Decimal(value) for value in S], "flags": {"score": FLAGS}})
    assert figure(result, "auroc") == AUROC
    assert figure(result, "auroc", "flags") == pytest.approx(metrics.roc_auc_score(Y, FLAGS))


@pytest.mark.parametrize(
    ("y", "output", "keys", "message"),
    [
        (Y, 2 * FLAGS - 1, {}, "more than one way"),
        (2 * Y - 1, FLAGS, {}, "more than one way"),
        (Y + 1, FLAGS, {"positive": 2}, "more than one way"),
        (Y, np.arange(N) % 5, {}, "more than one way"),
        (Y, FLAGS.astype(float), {"positive": 0}, "more than one way"),
        (WORDS[Y], FLAGS, {"positive": "fraud"}, "more than one way"),
        (np.arange(N) % 3, FLAGS, {"positive": 2}, "more than one way"),
        (np.arange(N) % 3, FLAGS, {"positive": 0}, "more than one way"),
        (Y, FLAGS.astype(bool), {"positive": 0}, "more than one way"),
        (np.arange(N) % 12, np.arange(N) % 13, {"positive": 2}, "more than one way"),
        (np.ones(N, int), {"scores": S}, {}, "a column for each class"),
        (Y, np.ones((N, 1)), {}, "more than one way"),
        (np.arange(N) % 3, S, {}, "set `positive`"),
        (WORDS[Y], PROBA, {}, "Set `positive`"),
        (WORDS[Y], PROBA, {"positive": "frod"}, "Did you mean 'fraud'"),
        (WORDS[Y], pd.DataFrame({"genuine": 1 - S}), {"positive": "fraud"}, "not the positive one"),
        (np.arange(N) % 3, PROBA, {}, "it has 2 columns"),
        (np.ones(N, int), PROBA, {}, "it has 2 columns"),
        (Y, np.log(PROBA), {}, "do not sum to 1"),
        (Y, pd.DataFrame({"p_yes": S, "p_no": 1 - S}), {}, "Name each column after its class"),
        (Y, pd.DataFrame(PROBA), {"classes": [1, 0]}, "numbered in one order"),
        (["a", "A", "b"] * 40, ["a"] * N, {}, "one class or two"),
        (S, Y, {}, "true labels first"),
        (PROBA.round(), S, {}, "y: this has 2 columns"),
        (Y, S[1:], {}, "models['m']: this has 119 rows, but y has 120"),
        (Y, PROBA.T, {}, "this has 2 rows"),
        ([], [], {}, "y: there are no values"),
        ([None] * N, S, {}, "every label is missing"),
        (Y, [np.nan] * N, {}, "the value is missing"),
        (Y, np.where(Y, np.inf, 0), {}, "not finite"),
        (Y, 0.5, {}, "a float is not an array"),
        (Y, iter(S), {}, "is not an array"),
        (Y, [[0.5], [0.5, 0.5]], {}, "cannot be read as an array"),
        (Y, [PROBA, PROBA], {}, "3 dimensions"),
        (Y, pd.Series(list(PROBA)), {}, "np.stack"),
        (Y, S + 0j, {}, "complex128"),
        (Y, LogisticRegression(), {}, "this is an estimator"),
        (Y, {"scor": S}, {}, "Did you mean 'score'"),
        (Y, {"score": S, "prediction": FLAGS}, {}, "exactly one"),
        (Y, S, {"weights": np.ones(200_000)}, "Did you mean 'weight'"),
        (Y, S, {"weight": "m"}, "weight: a str is not an array"),
        (Y, S, {"label": "y"}, "takes no `label`"),
        (Y, S, {"slices": ["region"]}, "maps each name to an array"),
        (Y, S, {"costs": 5}, "give a mapping"),
        (Y, S, {"costs": COSTS, "priorities": {"p": {"costs": COSTS}}}, "would go unused"),
        (Y, S, {"id": np.zeros(N, int)}, "ids are repeated"),
    ],
)
def test_what_is_wrong_or_in_doubt_is_refused(y, output, keys, message):
    assert message in refusal(compare, y, {"m": output}, **keys)


@pytest.mark.parametrize("models", [{}, [S], {1: S, "1": S}])
def test_models_need_names(models):
    assert "name" in refusal(compare, Y, models)


def test_pandas_indexes_must_agree():
    y, scores = pd.Series(Y).sample(frac=1, random_state=0), pd.Series(S)
    assert "index differs" in refusal(compare, y, {"m": scores})
    assert "index differs" in refusal(compare, y, {"m": pd.DataFrame(PROBA)})
    assert "index differs" in refusal(compare, Y, {"m": scores}, slices={"s": y})
    assert "index differs" in refusal(cmx_report.run, PLAIN, {"test": {"y": y, "s": scores}})
    assert figure(compare(y, {"m": scores.reindex(y.index)}), "auroc") == AUROC


@pytest.mark.parametrize(
    ("y", "output"),
    [
        (Y, [np.nan, *S[1:]]),
        ([None, *Y[1:]], S),
        ([np.nan, *np.array(["no", "yes"])[Y[1:]]], PROBA),
        (pd.Series([pd.NA, *Y[1:]], dtype="Int64"), PROBA),
        (Y, pd.Series([pd.NA, *S[1:]], dtype="Float64")),
        (np.ma.array(Y, mask=np.arange(N) == 0), PROBA),
        (Y, np.ma.array(PROBA, mask=np.arange(2 * N).reshape(N, 2) < 2)),
    ],
)
def test_missing_values_are_refused_or_dropped(y, output):
    assert "row 1" in refusal(compare, y, {"m": output})
    result = compare(y, {"m": output}, missing="drop")
    assert figure(result, "auroc") == pytest.approx(metrics.roc_auc_score(Y[1:], S[1:]))


def test_names_may_clash_and_stay_text(monkeypatch):
    monkeypatch.setenv("HOME", "/elsewhere")
    names = ["y", "Y", "y (2)", "weight", "region", "${HOME}", "$${HOME}", "*", "^y$", 7]
    outputs = {name: S + np.random.default_rng(seed).normal(size=N) for seed, name in enumerate(names)}
    weight, slices = 1 + np.arange(N) % 3, {"region": np.arange(N) % 2, "y": np.arange(N) % 2}
    result = compare(Y, outputs, weight=weight, slices=slices, baseline="${HOME}", title="${NOT_SET}")
    assert result.title == "${NOT_SET}" and b"elsewhere" not in result.to_json()
    for name, scores in outputs.items():
        wanted = metrics.roc_auc_score(Y, scores, sample_weight=weight)
        assert figure(result, "auroc", str(name)) == pytest.approx(wanted)
    assert result.evaluation("test", "y", {"y": "1"}).cases == N / 2


def test_arrays_stand_for_every_column_of_a_config():
    rows = np.arange(N)
    days = np.datetime64("2025-01-01") + rows
    columns = {"id": rows, "count": 1 + rows % 2, "cluster": rows // 3}
    arrays = compare(
        Y,
        {"m": {"score": PROBA, "threshold": np.float64(0.5)}},
        costs={"false_negative": {"column": rows, "plus": 2}, "false_positive": list(rows % 7)},
        priorities={"p": None, "own": {"costs": COSTS}},
        slices={"day": {"column": days, "by": "quarter"}},
        **columns,
    )
    varying = {"false_negative": {"column": "id", "plus": 2}, "false_positive": {"column": "alarm"}}
    named = review(
        {"y": Y, "s": S, "alarm": rows % 7, "day": days, **columns},
        models=FROZEN,
        priorities={"p": {"costs": varying}, "own": {"costs": COSTS}},
        slices=[{"column": "day", "by": "quarter"}],
        **{key: key for key in columns},
    )
    assert_same(arrays, named, keys={"value", "low", "high", "cases"})


def test_a_frame_of_slices_and_a_slice_as_the_cluster():
    result = compare(Y, {"m": S}, slices=pd.DataFrame({"site": np.arange(N) % 8}), cluster="site")
    assert result.datasets[0].clusters == 8 and result.evaluation("test", "m", {"site": "7"}).cases == N / 8


def test_a_mapping_of_arrays_is_a_dataset():
    arrays = {"y": list(Y), "s": pd.Series(S), "unused": object()}
    assert_same(cmx_report.run(PLAIN, {"test": arrays}), review({"y": Y, "s": S}))
    assert "column 's': this has 119 rows" in refusal(cmx_report.run, PLAIN, {"test": arrays | {"s": S[1:]}})
    assert "has 2 columns" in refusal(cmx_report.run, PLAIN, {"test": arrays | {"s": PROBA}})
    assert "no column 's'" in refusal(cmx_report.run, PLAIN, {"test": {"y": Y}})


def test_the_frame_has_the_rows_of_the_csv():
    result = compare(Y, {"=m": S, "labels": FLAGS}, slices={"side": 1 - 2 * (np.arange(N) % 2)}, thresholds=[0.2, 0.5])
    frame = result.to_frame()
    assert [name for name, kind in frame.schema.items() if kind == pl.Float64] == ["threshold", "value", "low", "high"]
    assert frame.filter(model="=m", metric="auroc", slice_value="-1").height == 1
    result.write("out", "csv")
    written = pl.read_csv("out/metrics.csv", schema_overrides=frame.schema)
    assert_frame_equal(frame, written.with_columns(pl.col(pl.String).str.strip_prefix("'")), check_exact=True)


def about(facts):
    return load(PLAIN | {"models": {"m": {"score": "s", "about": facts}}}, frames=["test"]).config.models["m"].about


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (None, "None"),
        (np.nan, "nan"),
        (np.True_, "True"),
        (np.float32(0.1), "0.1"),
        ("", "''"),
        ("word " * 30, "word " * 30),
        ((np.int64(100),), "(100,)"),
        ({1: 2.5, 0: {"b", "a"}}, "{0: {'a', 'b'}, 1: 2.5}"),
        (["${NOT_SET}"], "['${NOT_SET}']"),
        (lambda: 0, "<lambda>"),
        (partial(round, ndigits=2), "round(ndigits=2)"),
        (np.float64, "float64"),
        (object(), "object"),
        (np.random.RandomState(0), "RandomState(MT19937)"),
        (np.zeros((500, 500)), "ndarray of shape (500, 500)"),
        (np.arange(200_000), str(list(range(30)))[:77] + "..."),
    ],
    ids=range(16),
)
def test_about_takes_any_parameter(value, text):
    assert about({"p": value}) == {"p": text}


def test_about_takes_a_pipelines_parameters():
    pipeline = Pipeline([("best", SelectKBest(chi2)), ("lr", LogisticRegression(C=10))])
    result = compare(Y, {"m": {"score": S, "about": pipeline.get_params()}})
    facts = result.models[0].about
    assert facts.keys() == pipeline.get_params().keys()
    assert facts["steps"] == "[('best', SelectKBest(score_func=chi2)), ('lr', LogisticRegression(C=10))]"
    assert about(facts) == facts


def test_about_in_yaml_is_the_text_that_was_typed(monkeypatch):
    monkeypatch.setenv("BUILD", "7")
    Path("c.yaml").write_text("label: y\nmodels: {m: {score: s, about: {v: 2.10, ok: true, build: '${BUILD}'}}}")
    assert load("c.yaml", frames=["test"]).config.models["m"].about == {"v": "2.10", "ok": "true", "build": "7"}
    assert about({"build": "${BUILD}"}) == {"build": "7"}


def test_importing_the_package_loads_no_heavy_library():
    code = "import sys, cmx_report; assert not {'numpy', 'polars', 'pydantic'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
def test_the_manual_page_runs(capsys):
    exec("\n".join(text for _, text in blocks(ROOT / "docs/python.md", "python")), {})
    assert "\npass 0 0." in capsys.readouterr().out
