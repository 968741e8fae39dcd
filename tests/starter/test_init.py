import re
from pathlib import Path

import polars as pl
import pytest
from loading import stacked
from support import ROOT, refusal

import cmx_report
from cmx_report.api import opened
from cmx_report.config import load
from cmx_report.starter import starter_config


def started(path):
    Path("c.yaml").write_text(starter_config(str(path)).text, "utf-8")
    return cmx_report.run("c.yaml")


@pytest.mark.parametrize(
    ("name", "label", "models"),
    [
        ("cancer", "diagnosis", ["p_current", "p_logistic", "p_forest"]),
        ("digits", "digit", ["scores", "bayes"]),
        ("fraud", "fraud", ["p_old", "p_new"]),
        ("decay", "faulty", ["risk"]),
        ("spam-neural", "is_spam", ["score"]),
    ],
)
def test_the_starter_config_runs_on_the_examples(name, label, models):
    result = started(ROOT / "examples" / "data" / f"{name}.csv")
    assert (result.config["label"], [model.name for model in result.models]) == (label, models)
    assert "GUESSED" in Path("c.yaml").read_text()


def test_each_suggestion_is_explained_and_runs_once_it_is_uncommented():
    text = starter_config(str(ROOT / "examples/data/cancer.csv")).text
    assert "# A priority says how you weigh the errors: what each costs, and what a threshold must achieve.\n" in text
    assert "has to meet to pass. Without one there is no verdict.\n# gates: " in text
    Path("c.yaml").write_text(re.sub(r"(?m)^# (?=baseline:|priorities:|  catch|gates:)", "", text), "utf-8")
    result = cmx_report.run("c.yaml")
    assert (result.config["baseline"], result.priorities[0].cost_ratio, result.verdict) == ("p_current", 10, "pass")


def test_a_model_without_scores_gets_no_advice_on_choosing_a_threshold():
    text = starter_config(str(ROOT / "examples/data/paintings.csv")).text
    assert "tune_on" not in text and "search" not in text and "baseline" not in text


def test_awkward_names_and_a_european_file():
    rows = "".join(
        f"{index};{'nein' if index % 3 else 'ja: #1'};0,{index % 5 + 4 * (index % 3 == 0)}5\n" for index in range(30)
    )
    Path("a b.csv").write_text("Export\nNr;Outcome: ${X};P(ja) [%]\n" + rows + "31;nein;\n")
    result = started("a b.csv")
    assert (result.classes, result.datasets[0].rows_left_out) == (["nein", "ja: #1"], {"missing": 1})


def test_a_file_without_predictions_is_refused():
    Path("p.csv").write_text("label\n1\n0\n1\n0\n")
    assert "no column looks like scores" in refusal(starter_config, "p.csv")


def guessed(table):
    """Returns the starter config for a table, and the data that it loads."""
    table.write_csv("p.csv")
    Path("c.yaml").write_text(starter_config("p.csv").text, "utf-8")
    with opened(loaded := load("c.yaml"), {}) as data:
        return loaded.config, data


SEEDS = [("a", 0), ("a", 1), ("b", 0), ("b", 1)]


@pytest.mark.parametrize(
    ("table", "layout", "models"),
    [
        (stacked(["a", "b", "c"], 20), ("config", None), ["a", "b", "c"]),
        (stacked(["0.10", "1e-3"], 20, ["lr"]), ("lr", None), ["1e-3", "0.10"]),
        (stacked(SEEDS, 20).rename({"y": "fraud"}).select("seed", pl.exclude("seed")), ("config", "seed"), ["a", "b"]),
        (stacked(SEEDS[:3], 20).reverse(), ("config", "seed"), ["a", "b"]),
        (stacked([1, 2, 3], 20, ["seed"]), (None, "seed"), ["s"]),
        (stacked([(0.1, "a"), (0.5, "b")], 20, ["lr", "model"]), ("model", None), ["a", "b"]),
        (stacked(["a", "b"], 20, p_old=[0.25, 0.5, 0.5, 0.75] * 5), ("config", None), ["a", "b", "p_old"]),
        (stacked(["a", "b"], 20)[1:], ("config", None), ["a", "b"]),
    ],
)
def test_a_long_table_is_recognised(table, layout, models):
    config, data = guessed(table)
    assert (config.id, config.models["s"].one_for_each, config.models["s"].repeats) == ("case", *layout)
    assert (list(data.models), data.datasets["test"].rows_read) == (models, 20)


def test_several_cases_of_one_subject_are_not_a_long_table():
    score = pl.col("y") + pl.int_range(40) / 30
    assert guessed(stacked([1, 2], 20, ["visit"]).with_columns(s=score))[0].id is None
    eyes = stacked(["left", "right"], 20, ["eye"]).with_columns(y=pl.int_range(40) % 3 == 0)
    assert guessed(eyes.with_columns(s=score))[0].id is None


def test_a_fold_is_set_only_where_it_is_plain():
    table = stacked(["a", "b"], 20, fold=[0, 0, 1, 1] * 5)
    assert guessed(table)[0].fold == guessed(table[:20])[0].fold == "fold"
    assert "tune_on" not in Path("c.yaml").read_text()
    assert guessed(table.with_columns(split=pl.Series(["val", "test"] * 20)))[0].fold is None
    assert "# fold: fold" in Path("c.yaml").read_text()
