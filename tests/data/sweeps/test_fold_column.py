"""The column of cross-validation folds."""

import polars as pl
import pytest
from loading import cases, changed, loaded, own_scores, stacked, tally
from support import refusal

from cmx_report.stats.summaries.sample import FOLD

ONE = {"m": {"score": "s"}}
SEEDED = {"m": {"score": "s", "repeats": "seed"}}


def folds(sample, name="m", column=FOLD):
    """Returns the rows of each fold, which the scores give away."""
    return {
        value: [int(score % 1 * 8) for score in sample.where(column, value).batches[0]["score", name, 1]]
        for value in sample.slice_values(column)
    }


def write(k, **more):
    cases(s=own_scores(0), k=k, **more).write_csv("p.csv")


def test_folds_are_read_in_the_tuning_dataset_alone():
    write(["f10", "f2", "F2", "f10", "f2", "f1"])
    cases(s=own_scores(0)).write_csv("test.csv")
    data = loaded(ONE, {"test": "test.csv", "cv": "p.csv"}, fold="k", tune_on="cv")
    assert list(folds(data.datasets["cv"].sample).items()) == [("f1", [5]), ("f2", [1, 2, 4]), ("f10", [0, 3])]
    assert "test.csv, line 1: there is no column 'k'" in refusal(loaded, ONE, {"a": "test.csv", "b": "p.csv"}, fold="k")


def test_the_fold_may_be_a_slice_and_unlabelled_rows_have_one():
    write([1, 1, 1, 2, 2, 2], y=[0, 1, None, 1, 0, 1])
    part = loaded(ONE, fold="k", slices=["k"], missing="drop").datasets["test"]
    assert folds(part.sample) == folds(part.sample, column="k") == {"1": [0, 1], "2": [3, 4, 5]}
    assert folds(part.unlabelled) == {"1": [2]}


@pytest.mark.parametrize("absent", [None, "NA"])
def test_a_missing_fold_is_a_missing_value(absent):
    write(["1", "1", absent, "2", "2", "2"])
    assert "line 4, column 'k': the value is missing" in refusal(loaded, ONE, fold="k")
    assert tally(loaded(ONE, fold="k", missing="drop")) == (6, {"missing": 1})


def test_too_few_and_too_many():
    write([3] * 6)
    assert "at least 2 folds" in refusal(loaded, ONE, fold="k")
    for rows in (101, 2000):
        cases(rows, s=own_scores(0, rows)).write_csv("p.csv")
        assert "limit of 100 folds" in refusal(loaded, ONE, fold="case")


def test_a_cluster_may_not_span_folds():
    write([1, 1, 2, 2, 3, 3], who=list("aabbcc"))
    assert loaded(ONE, fold="k", cluster="who").datasets["test"].clusters == 3
    write([1, 1, 2, 2, 3, 3], who=list("aabbbc"))
    message = refusal(loaded, ONE, fold="k", cluster="who")
    assert "line 6, column 'k': the cluster 'b' spans folds" in message and "'2' at p.csv, line 4" in message


def test_repeated_cross_validation_takes_the_first_repeats_folds():
    table = stacked([10, 9], names=["seed"], who=list("aabbcc"))
    table = table.with_columns(k=pl.Series([1, 1, 3, 3, 2, 2, 1, 1, 1, 1, 2, 2]))
    table.write_csv("p.csv")
    sample = loaded(SEEDED, fold="k", cluster="who", slices=["k"]).datasets["test"].sample
    assert folds(sample, "m (seed 9)") == folds(sample, "m (seed 10)", "k") == {"1": [0, 1, 2, 3], "2": [4, 5]}
    changed(table, 1, k=2).write_csv("p.csv")
    assert "line 3, column 'k': the cluster 'a' spans folds" in refusal(loaded, SEEDED, fold="k", cluster="who")
    changed(table, 1, k=None).write_csv("p.csv")
    assert "line 3, column 'k': the value is missing" in refusal(loaded, SEEDED, fold="k")
    assert tally(loaded(SEEDED, fold="k", missing="drop")) == (6, {"missing": 1})
