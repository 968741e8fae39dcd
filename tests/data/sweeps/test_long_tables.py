"""Tables that have a row for each model and case."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from loading import cases, changed, column, loaded, own_scores, scores, stacked, tally
from support import refusal

from cmx_report.data.formats import delimited
from cmx_report.support import limits

EACH = {"all": {"score": "s", "one_for_each": "config"}}
SEEDED = {"all": EACH["all"] | {"repeats": "seed"}}
APART = {"all": EACH["all"] | {"path": "long.csv"}}


def test_each_value_is_a_model_and_each_case_counts_once():
    stacked(["b", "a"]).write_csv("p.csv")
    data = loaded({"all": EACH["all"] | {"about": {"team": "risk"}, "positive_when": "<"}})
    assert (list(data.models), scores(data, "a"), scores(data, "b")) == (["a", "b"], own_scores(1), own_scores(0))
    model = data.models["a"]
    assert (model.sweep, model.repeats, model.config.path, model.config.about) == ("all", {}, None, {"team": "risk"})
    assert not model.config.is_sweep and data.datasets["test"].sample.positive_when == {"a": "<", "b": "<"}
    assert tally(data) == (6, {}) and data.datasets["test"].origins[0].rows == 12


def test_names_stay_as_written_and_are_put_in_a_natural_order():
    names = ["1e-3", "0.1", "0.10", "007", "d9", "d10", "NA", "none"]
    stacked(names).sample(fraction=1, shuffle=True, seed=1).write_csv("p.csv")
    assert list(loaded(EACH).models) == names


@pytest.mark.parametrize("kind", ["csv", "parquet", "ndjson"])
def test_the_order_of_rows_and_the_chunks_do_not_matter(kind, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 200)
    table = stacked([(name, seed) for name in "ab" for seed in (2, 10)], 100).sample(fraction=1, shuffle=True, seed=0)
    Path("parts").mkdir()
    for index, part in enumerate(table.iter_slices(170)):
        getattr(part, f"write_{kind}")(f"parts/{index}.{kind}")
    data = loaded(SEEDED, "parts")
    assert data.models["b"].repeats == {"2": "b (seed 2)", "10": "b (seed 10)"}
    rows = (np.array(scores(data, "a (seed 2)")) * 8).astype(int)
    assert sorted(rows) == list(range(100)) and column(data, "label") == list(rows % 2)
    assert scores(data, "b (seed 10)") == list(3 + rows / 8)


def test_files_of_one_table_may_differ_in_their_types():
    Path("parts").mkdir()
    table = stacked(["a", "b"]).with_columns(pl.col("case").str.slice(1).cast(int), s=0.1)
    table[:6].cast({"s": pl.Float32, "y": pl.Boolean}).cast({"y": pl.Float64}).write_parquet("parts/0.parquet")
    table[6:].write_csv("parts/1.csv")
    data = loaded(EACH, "parts")
    assert scores(data, "a") == scores(data, "b") == [0.1] * 6


def test_repeats_alone_are_one_model_and_two_entries_can_share_them():
    stacked([1, 2], names=["seed"]).with_columns(t=-pl.col("s")).write_csv("p.csv")
    data = loaded({"net": {"score": "s", "repeats": "seed"}, "other": {"score": "t", "repeats": "seed"}})
    assert (data.models["net"].sweep, data.models["net"].repeats) == (None, {"1": "net (seed 1)", "2": "net (seed 2)"})
    assert scores(data, "other (seed 2)") == [-score for score in own_scores(1)]


def test_a_model_may_have_one_repeat_and_a_repeat_never_takes_a_models_name():
    stacked([("a", "1"), ("a", "2"), ("a (seed 1)", "")]).write_csv("p.csv")
    data = loaded(SEEDED)
    assert (data.models["a"].repeats["1"], data.models["a (seed 1)"].repeats) == ("a (seed 1)'", {})
    assert (scores(data, "a (seed 1)'"), scores(data, "a (seed 1)")) == (own_scores(0), own_scores(2))


def test_predictions_and_class_scores():
    table = stacked(["a", "b"]).with_columns(y=pl.Series(list("xyzxyz" * 2)), p=pl.Series(list("xxxxxxzyxzyx")))
    table.with_columns(t=pl.col("s") + 1, u=pl.col("s") + 2).write_csv("p.csv")
    data = loaded({"all": {"prediction": "p", "one_for_each": "config"}}, classes=list("xyz"))
    assert column(data, "decision", "b") == [2, 1, 0, 2, 1, 0]
    data = loaded({"all": {"scores": {"x": "s", "y": "t", "z": "u"}, "one_for_each": "config"}})
    assert column(data, "score", "b", 2) == own_scores(3)
    changed(table, 8, p="w").write_csv("p.csv")
    models = {"all": {"prediction": "p", "one_for_each": "config"}}
    assert "line 10, column 'p'" in refusal(loaded, models, classes=list("xyz"))


@pytest.mark.parametrize(
    "config",
    [
        {"label": "v"},
        {"weight": "v"},
        {"count": "v"},
        {"cluster": "v"},
        {"slices": ["v"]},
        {"priorities": {"p": {"costs": {"false_negative": {"column": "v"}, "false_positive": 1}}}},
        {"models": EACH | {"old": {"score": "v"}}},
    ],
)
def test_the_columns_of_a_case_must_agree(config):
    changed(stacked(["a", "b"], v=[1, 0, 1, 1, 1, 1]), 8, v=0).write_csv("p.csv")
    message = refusal(loaded, **{"models": EACH} | config)
    assert all(part in message for part in ("line 10, column 'v'", "'c2'", "'0' here", "'1' at p.csv, line 4"))


def test_spellings_of_one_value_agree():
    Path("p.csv").write_text(
        "case,y,w,config,s\n1,yes,2,a,.1\n2,no,1,a,.2\n3,NA,1,a,.3\n 1,Yes,2.0,a2,.4\n2 , no,1,a2 ,.5\n3,,1,a2,.6\n"
    )
    data = loaded(EACH, weight="w", missing="drop")
    assert (scores(data, "a2"), tally(data)) == ([0.4, 0.5], (3, {"missing": 1}))
    assert data.datasets["test"].unlabelled.rows == 1


@pytest.mark.parametrize("models", [EACH, APART])
def test_a_case_that_a_model_lacks(models):
    table = stacked(["a", "b", "c"]).filter((pl.col("config") != "b") | (pl.col("case") != "c3"))
    table.write_csv("long.csv")
    (table if models is EACH else cases()).write_csv("p.csv")
    assert "the model 'b' lacks 1 of 6, such as 'c3'" in refusal(loaded, models)
    data = loaded(models, missing="drop")
    assert (scores(data, "c"), tally(data)) == ([2, 2.125, 2.25, 2.5, 2.625], (6, {"missing": 1}))


def test_ids_that_the_models_do_not_share_are_refused_even_when_dropping():
    stacked(["a", "b"]).with_columns(case=pl.int_range(12)).write_csv("p.csv")
    assert "none of the dataset's ids has a row for every model" in refusal(loaded, EACH, missing="drop")


def test_a_misspelt_or_invisible_name_is_pointed_out():
    changed(stacked(["a", "b"]), 0, config="a.").write_csv("p.csv")
    assert "the model 'a.' lacks 5 of 6" in refusal(loaded, EACH)
    stacked(["a", "\x1b[31mb"]).write_csv("p.csv")
    assert "control character" in refusal(loaded, EACH)


@pytest.mark.parametrize(
    "untidy",
    [
        lambda text: "\ufeffScores of the sweep\r\n\r\n" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", " , ").replace("config", "Config"),
        lambda text: text.replace("ê", "e\u0302", 3).replace("c1,1", '"c1",1.0', 1),
    ],
)
def test_untidy_files(untidy):
    Path("p.csv").write_bytes(untidy(stacked(["forêt", "ridge"]).write_csv()).encode())
    data = loaded(EACH)
    assert (scores(data, "forêt"), scores(data, "ridge"), tally(data)) == (own_scores(0), own_scores(1), (6, {}))


def test_a_repeated_row_is_refused():
    stacked(["a", "b"])[[*range(12), 8]].write_csv("p.csv")
    message = refusal(loaded, EACH, missing="drop")
    assert "'c2' is repeated for the model 'b'" in message and "`repeats`" in message


def test_a_repeated_row_cannot_stand_in_for_a_lacking_one():
    changed(stacked([("a", 1), ("a", 2)]), 8, seed=1).write_csv("p.csv")
    message = refusal(loaded, SEEDED, missing="drop")
    assert "line 10: the id 'c2' is repeated for the model 'a' with seed '1'" in message and "line 4" in message


def test_missing_values():
    for name, place in (("s", "line 10, column 's'"), ("case", "line 10, column 'case'")):
        changed(stacked(["a", "b"]), 8, **{name: None}).write_csv("p.csv")
        assert f"{place}: the value is missing" in refusal(loaded, EACH)
    assert tally(loaded(EACH, missing="drop")) == (7, {"missing": 2})
    changed(stacked(["a", "b"]), 8, config=None).write_csv("p.csv")
    assert "line 10, column 'config': the model's name is missing" in refusal(loaded, EACH, missing="drop")


def test_where_selects_models_and_cases_and_a_models_file_may_have_the_rest():
    stacked(["a", "b", "broken"], part=list("xxxxyy")).with_columns(
        s=pl.when(config="broken").then(pl.lit("oops")).otherwise(pl.col("s").cast(str))
    ).write_csv("p.csv")
    cases(s=own_scores(9)).reverse().write_csv("old.csv")
    where = {"config": ["a", "b"], "part": "x"}
    data = loaded({"old": {"score": "s", "path": "old.csv"}} | EACH, {"test": {"path": "p.csv", "where": where}})
    assert (list(data.models), tally(data)) == (["old", "a", "b"], (6, {"where": 2}))
    assert scores(data, "old") == own_scores(9, 4)


def test_datasets_hold_the_same_models_and_overlap_by_case():
    stacked(["a", "b"], part=list("xxxyyy")).write_csv("p.csv")
    datasets = {"val": {"path": "p.csv", "where": {"part": "x"}}, "test": "p.csv"}
    assert loaded(EACH, datasets, tune_on="val").datasets["test"].shared_rows == 3
    datasets["val"]["where"] = {"config": "a"}
    assert "the dataset 'test' has the model 'b', and 'val' does not" in refusal(loaded, EACH, datasets)


def test_the_split_for_tuning_is_that_of_the_wide_table():
    stacked(["a", "b"], 40).reverse().write_csv("p.csv")
    cases(40, s=own_scores(0, 40)).write_csv("wide.csv")
    long, wide = loaded(EACH, tune_on="0.5"), loaded({"a": {"score": "s"}}, "wide.csv", tune_on="0.5")
    assert sorted(scores(long, "a")) == scores(wide, "a") and tally(long) == tally(wide) == (40, {"tune_on": 20})
    assert long.datasets["test"].sample.fingerprint("a") == wide.datasets["test"].sample.fingerprint("a")


def test_a_table_apart_serves_several_datasets_and_its_labels_and_ids_are_checked():
    cases(part=list("xxxyyy")).write_csv("p.csv")
    table = stacked(["a", "b"]).reverse()
    table.write_csv("long.csv")
    datasets = {name: {"path": "p.csv", "where": {"part": part}} for name, part in (("val", "x"), ("test", "y"))}
    data = loaded(APART, datasets)
    assert (scores(data, "b"), data.models["b"].config.path) == (own_scores(1)[3:], "long.csv")
    assert [origin.name for origin in data.datasets["test"].origins] == ["p.csv", "long.csv"]
    table.with_columns(y=1).write_csv("long.csv")
    assert "the label differs from the dataset's for the id 'c0'" in refusal(loaded, APART)
    stacked(["a", "b"], 7).write_csv("long.csv")
    assert "in no dataset (1 of them), such as 'c6'" in refusal(loaded, APART)


def test_a_frame_can_be_long():
    assert list(loaded(EACH, {"test": {}}, {"test": stacked([0.5, 2.0])}).models) == ["0.5", "2"]


def test_too_many_models_or_repeats(monkeypatch):
    monkeypatch.setattr(limits, "MODELS", 2)
    monkeypatch.setattr(limits, "MODEL_REPEATS", 3)
    stacked(["a", "b", "c"]).write_csv("p.csv")
    assert "limit of 2 models" in refusal(loaded, EACH)
    stacked([(name, seed) for name in "ab" for seed in (1, 2)]).write_csv("p.csv")
    assert "limit of 3 repeats" in refusal(loaded, SEEDED)
    stacked(["a", "b"]).write_csv("p.csv")
    assert "limit of 2 models" in refusal(loaded, {"old": {"prediction": "y"}} | EACH)


def test_repeated_ids_suggest_a_long_table_only_where_it_looks_like_one():
    stacked(["a", "b", "c"]).write_csv("p.csv")
    assert "Most ids have 3 rows" in (message := refusal(loaded, {"m": {"score": "s"}})) and "one_for_each" in message
    stacked(["a", "b"])[:7].write_csv("p.csv")
    assert "one_for_each" not in refusal(loaded, {"m": {"score": "s"}})


def by_columns(rows, names):
    cases_of_one = stacked(["x"]).drop("config")
    return cases_of_one.join(pl.DataFrame(rows, schema=names, orient="row"), how="cross")


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_several_columns_name_the_models_and_become_their_about(kind):
    rows = [("net", None, True, 1), ("net", None, True, 2), ("tree", 10, False, 1), ("tree", 9, None, 1)]
    table = by_columns(rows, ["kind", "depth", "warm", "seed"]).with_columns(
        s=pl.col("depth").fill_null(0) + pl.col("seed")
    )
    getattr(table.sample(fraction=1, shuffle=True, seed=0), f"write_{kind}")(f"p.{kind}")
    entry = SEEDED["all"] | {"one_for_each": ["kind", "depth", "warm"], "about": {"team": "risk"}}
    data = loaded({"all": entry}, f"p.{kind}")
    assert {name: model.config.about for name, model in data.models.items()} == {
        "net warm=true": {"team": "risk", "kind": "net", "warm": "true"},
        "tree depth=9": {"team": "risk", "kind": "tree", "depth": "9"},
        "tree depth=10 warm=false": {"team": "risk", "kind": "tree", "depth": "10", "warm": "false"},
    }
    assert scores(data, "tree depth=9") == [10] * 6 and scores(data, "net warm=true (seed 2)") == [2] * 6


@pytest.mark.parametrize(
    ("rows", "columns", "words"),
    [
        ([("x", None), (None, "x")], ["a", "b"], "both give the name 'x'"),
        ([("x", "y"), (None, None)], ["a", "b"], "the model's name is missing"),
        ([("x", "y")], ["a", "A"], "the column 'A' is already `one_for_each`"),
        ([("x", "y")], ["a", "y"], "the column 'y' is already `label`"),
        ([("x", "y")], [], "at least 1"),
    ],
)
def test_columns_that_do_not_name_each_model_are_refused(rows, columns, words):
    by_columns(rows, ["a", "b"]).write_csv("p.csv")
    assert words in refusal(loaded, {"all": {"score": "s", "one_for_each": columns}})
