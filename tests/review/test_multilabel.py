import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from multilabel_worlds import Labels, coverage
from page_text import section_lines
from scipy import special, stats
from sklearn import metrics
from support import assert_same, costs, refusal, review

import cmx_report
from cmx_report.data import chunks
from cmx_report.data.engines.local.sample import LocalSample
from cmx_report.support import limits

NAMES = ["toxic", "spam", "threat"]
MODELS = {model: {"scores": {name: f"{model}_{name}" for name in NAMES}} for model in ("old", "new")}
FROZEN = {model: own | {"threshold": 0.4} for model, own in MODELS.items()}


def comments(rows=1500, seed=0):
    random = np.random.default_rng(seed)
    truth = (random.normal(size=(rows, 1)) + random.normal(size=(rows, 3)) > [0.7, 1.4, 2]).astype(int)
    shared = random.normal(size=(rows, 1))
    scores = {
        model: special.expit(gap * truth + shared + 0.5 * random.normal(size=(rows, 3)) - 2).round(3)
        for model, gap in (("old", 2), ("new", 2.8))
    }
    columns = dict(zip(NAMES, truth.T, strict=True)) | {"w": random.lognormal(size=rows), "part": np.arange(rows) % 2}
    columns |= {f"{model}_{name}": own[:, index] for model, own in scores.items() for index, name in enumerate(NAMES)}
    return truth, scores, pl.DataFrame(columns)


def reviewed(frame, **config):
    return review(frame, **{"label": NAMES, "models": MODELS, "priorities": costs(3)} | config)


@pytest.mark.parametrize("weight", [None, "w"])
def test_every_figure_is_scikit_learns(weight):
    truth, scores, frame = comments()
    result = reviewed(frame, models=FROZEN, weight=weight, slices="part")
    for part, rows in ((None, slice(None)), ({"part": "1"}, slice(1, None, 2))):
        y, s, w = truth[rows], scores["new"][rows], {"sample_weight": weight and frame["w"].to_numpy()[rows]}
        expected = {
            f"{average}_{name}": getattr(metrics, f"{name}_score")(y, s >= 0.4, average=average, **w)
            for average in ("macro", "micro")
            for name in ("recall", "precision", "f1")
        }
        expected |= {
            "exact_match": metrics.accuracy_score(y, s >= 0.4, **w),
            "hamming_loss": metrics.hamming_loss(y, s >= 0.4, **w),
        }
        expected["macro_auroc"] = metrics.roc_auc_score(y, s, **w)
        expected["cost"] = np.average(np.where(y == 1, 3 * (s < 0.4), s >= 0.4).sum(axis=1), weights=w["sample_weight"])
        found = result.evaluation("test", "new", part)
        assert {key: found.estimate(key, "p").value for key in expected} == pytest.approx(expected)
        matrices = [[own.tn, own.fp, own.fn, own.tp] for own in found.chosen("p").label_counts.values()]
        assert np.array(matrices) == pytest.approx(metrics.multilabel_confusion_matrix(y, s >= 0.4, **w).reshape(3, 4))


def test_a_label_has_the_figures_and_the_threshold_of_a_binary_review_with_its_own_costs():
    frame = comments()[2]
    stated = {"false_negative": 3, "false_positive": 1, "labels": {"threat": {"false_negative": 30}}}
    whole = reviewed(
        frame, priorities={"p": {"costs": stated, "require": "recall[spam] >= 0.9"}}, models={"new": MODELS["new"]}
    )
    for label, priorities in (("toxic", costs(3)), ("spam", costs(3, require="recall >= 0.9")), ("threat", costs(30))):
        alone = review(frame, label=label, models={"new": {"score": f"new_{label}"}}, priorities=priorities)
        own = whole.evaluation("test", "new", label=label)
        assert (own.points, own.metrics) == (alone.measured("new").points, alone.measured("new").metrics)
        assert next(one.threshold for one in whole.recommendations if one.label == label) == own.points[0].threshold


def test_the_intervals_allow_for_labels_that_share_their_errors():
    truth, scores, frame = comments(20_000)
    result = reviewed(frame, models=FROZEN, baseline="old")
    new, old = (((scores[model] >= 0.4) != truth).mean(axis=1) for model in ("new", "old"))
    found = result.measured("new").estimate("hamming_loss", "p")
    assert found.high - found.low == pytest.approx(2 * 1.96 * stats.sem(new), rel=0.01)
    assert stats.sem(new) > 1.15 * np.sqrt(new.mean() * (1 - new.mean()) / truth.size)
    losses = {model: np.where(truth == 1, 3 * (own < 0.4), own >= 0.4).sum(axis=1) for model, own in scores.items()}
    gap = result.comparisons[0].differences["cost"]
    assert gap.high - gap.low == pytest.approx(2 * 1.96 * stats.sem(losses["new"] - losses["old"]), rel=0.01)
    assert result.comparisons[0].fixed == ((new == 0) & (old > 0)).sum()


@pytest.mark.slow
def test_the_intervals_cover_the_truth():
    assert min(coverage(Labels(4, 500), 150).values()) >= 0.9


def test_counted_rows_equal_repeated_ones_and_clusters_of_copies_add_nothing():
    frame = comments(400)[2].with_columns(n=3, c=pl.int_range(400))
    repeated = pl.concat([frame] * 3)
    assert_same(reviewed(frame, count="n"), reviewed(repeated), keys=("value", "low", "high", "threshold"), rel=1e-5)
    once, clustered = (
        reviewed(rows, models=FROZEN, **design).measured("new").estimate("micro_f1", "p")
        for rows, design in ((frame, {}), (repeated, {"cluster": "c"}))
    )
    assert clustered.high - clustered.low == pytest.approx(once.high - once.low, rel=0.05)


@pytest.mark.parametrize("weight", [None, "w"])
def test_chunks_and_a_temporary_file_change_nothing(weight, monkeypatch):
    # In one slice every case has a label, which leaves it no negatives to store.
    frame = comments()[2].with_columns(spam=pl.max_horizontal("spam", "part"))
    config = {"weight": weight, "slices": "part", "gates": [{"check": "auroc[toxic] >= 0.6", "in_each": "part"}]}
    in_memory = reviewed(frame, **config)
    monkeypatch.setattr(limits, "ROW_MEMORY", 0)
    monkeypatch.setattr(chunks.ColumnSelection, "chunk_rows", lambda self: 100)
    assert_same(in_memory, reviewed(frame, **config))


def test_each_score_is_sorted_once(monkeypatch):
    sorts, summarised = [], LocalSample._summarised
    monkeypatch.setattr(LocalSample, "_summarised", lambda self, key: sorts.append(key) or summarised(self, key))
    reviewed(comments()[2])
    assert len(sorts) == len(MODELS) * len(NAMES)


def test_gates_take_a_label_and_there_is_one_verdict():
    gates = [
        "recall[threat] >= 0.99",
        "macro_f1 >= baseline",
        "auroc[SPAM] >= baseline",
        {"check": "fpr[toxic] <= 0.3", "in_each": "part"},
    ]
    result = reviewed(comments()[2], models=FROZEN, gates=gates)
    assert [gate.status for gate in result.gates] == [
        "fail",
        "pass",
        "pass",
        "pass",
        "pass",
    ] and result.verdict == "fail"
    assert "“threat” cases" in result.gates[0].reason


def test_a_requirement_that_one_label_cannot_meet_leaves_the_model_without_a_rule():
    result = reviewed(comments(300)[2], priorities=costs(3, require="recall[threat] >= 0.99"))
    assert result.verdict == "inconclusive" and "“threat” cases" in result.verdict_reason
    assert section_lines(result, "decision") and "no recommended rule" in refusal(result.decide, comments(5)[2])


def test_scores_of_the_wrong_way_round_are_a_finding_about_their_label():
    frame = comments()[2].with_columns(new_spam=1 - pl.col("new_spam"))
    (found,) = (one for one in reviewed(frame, candidate="new").findings if one.code == "inverted-scores")
    assert found.label == "spam" and found.message.startswith("For the label “spam”, the scores of “new”")


def test_the_history_and_the_table_of_metrics_name_the_label():
    config = {"models": FROZEN, "candidate": "new", "history": "h.sqlite", "gates": "recall[spam] >= previous - 0.5"}
    first, second = (reviewed(comments(seed=seed)[2], **config) for seed in (0, 1))
    assert (first.gates[0].status, second.gates[0].status) == ("inconclusive", "pass")
    expected = second.evaluation("test", "new", label="toxic").estimate("f1", "p").value
    with closing(sqlite3.connect("h.sqlite")) as database:
        query = "SELECT value FROM metrics WHERE run = 2 AND model = 'new' AND metric = 'f1[toxic]'"
        assert database.execute(query).fetchall() == [(expected,)]
    assert second.to_frame().filter(model="new", metric="f1[toxic]")["value"].to_list() == [expected]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"label": ["toxic"]}, "without brackets"),
        ({"unlabelled": "pending"}, "cannot go with several labels"),
        ({"engine": "spark"}, "cannot go with several labels"),
        ({"models": {"m": {"score": "new_spam"}}}, "each label's column in `scores`"),
        ({"models": {"m": {"scores": {"toxic": "new_toxic", "spam": "new_spam"}}}}, "'threat' has no score"),
        ({"priorities": {"p": {"maximize": "micro_f1"}}}, "Use macro_f1"),
        ({"priorities": costs(3, require="macro_recall >= 0.5")}, "names one label"),
        ({"priorities": {"p": {"costs": {"labels": {"spom": {"false_negative": 1}}}}}}, "Did you mean 'spam'"),
        ({"gates": ["recall >= 0.5"]}, "say which label"),
    ],
)
def test_what_does_not_apply_is_refused(config, words):
    assert words in refusal(reviewed, comments(30)[2], **config)


@pytest.mark.parametrize(("cell", "words"), [(None, "nobody has looked"), (-1, "not 0, 1, true or false")])
def test_a_label_is_never_guessed(cell, words):
    frame = comments(30)[2].with_columns(spam=pl.when(pl.int_range(30) == 4).then(cell).otherwise("spam"))
    message = refusal(reviewed, frame, missing="drop")
    assert words in message and "column 'spam'" in message


@pytest.mark.parametrize("labels", [4, 8, 9, 32, 33])
def test_counts_are_right_whether_or_not_a_cases_bits_fit_one_number(labels):
    random, names = np.random.default_rng(labels), [f"l{index}" for index in range(labels)]
    truth, scores = random.random((labels, 200)) < 0.3, random.random((labels, 200))
    columns = dict(zip(names, truth, strict=True)) | {f"p{name}": own for name, own in zip(names, scores, strict=True)}
    models = {"m": {"scores": {name: f"p{name}" for name in names}, "threshold": 0.5}}
    result = cmx_report.run({"label": names, "models": models}, data={"test": pl.DataFrame(columns)})
    found, flags = result.evaluation("test", "m").points[0].label_counts.values(), scores >= 0.5
    assert [one.tp for one in found] == (truth & flags).sum(axis=1).tolist()
    assert [one.fp for one in found] == (~truth & flags).sum(axis=1).tolist()
