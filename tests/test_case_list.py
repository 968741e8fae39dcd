"""The list of cases, against the same selection made from the rows by hand."""

import csv
import math
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import special
from support import FROZEN, cells, command, costs, refusal, review, review_file, scored, write_config
from test_deployed_rules import drawn_rules

import cmx_report
from cmx_report.data import chunks
from cmx_report.report.confusions import cells_apart
from cmx_report.support import limits

ROWS, RANDOM = 25_000, np.random.default_rng(3)
FRAME = pl.DataFrame(scored(ROWS, gaps={"s": 2, "t": 1.5})).with_columns(
    key=pl.format("case-{}", pl.int_range(ROWS)),
    amount=RANDOM.integers(1, 40, ROWS),
    part=RANDOM.integers(3, size=ROWS),
)
PAIR = {"models": {"old": {"score": "t", "threshold": 0.4}, **FROZEN}, "baseline": "old"}


def listed(result):
    result.write("out", "json")
    with Path("out/cases.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("is_streamed", [False, True])
def test_the_costliest_and_surest_come_first(is_streamed, monkeypatch):
    if is_streamed:
        monkeypatch.setattr(limits, "ROW_MEMORY", 0)
        monkeypatch.setattr(chunks, "_CHUNK_VALUES", 1)
    FRAME.write_parquet("p.parquet")
    config = {
        "id": "key",
        "priorities": costs({"column": "amount", "plus": 1}, 30),
        "case_list": {"top": 400, "columns": "part"},
    }
    rows = listed(review_file(None, "p.parquet", {"where": {"part": [0, 2]}}, **PAIR | config))
    y, own, old = pl.col("y") == 1, pl.col("s") >= 0.5, pl.col("t") >= 0.4
    kinds = {
        "false_negative": y & ~own,
        "false_positive": ~y & own,
        "broken": (own != y) & (old == y),
        "fixed": (own == y) & (old != y),
    }
    assert list(dict.fromkeys(row["kind"] for row in rows)) == list(kinds)
    for kind, is_of_kind in kinds.items():
        margin = (pl.col("t") - 0.4 if kind == "fixed" else pl.col("s") - 0.5).abs()
        expected = FRAME.filter(is_of_kind, pl.col("part") != 1).with_columns(
            cost=pl.when(y).then(pl.col("amount") + 1).otherwise(30)
        )
        expected = expected.sort("cost", margin, descending=True).head(400).select("key", "cost", "part", "y")
        found = [
            (row["id"], *map(int, (row["cost"], row["part"], row["label"]))) for row in rows if row["kind"] == kind
        ]
        assert found == expected.rows()


def test_rows_are_numbered_as_in_the_file_and_users_text_stays_text():
    content = "y,s,cost,keep\n1,0.1,x,no\n1,0.9,x,yes\n1,,x,yes\n1,0.2,=1+1,yes\n0,0.7,-5,yes\n0,0.6,<b>,yes\n"
    result = review_file(content, options={"where": {"keep": "yes"}}, missing="drop", case_list={"columns": ["cost"]})
    assert [(row["row"], row["cost (data)"], row["score[m]"]) for row in listed(result)] == [
        ("4", "'=1+1", "0.2"), ("5", "-5", "0.7"), ("6", "<b>", "0.6")
    ]  # fmt: skip
    assert "<b>" not in Path("out/cases.html").read_text()


def test_confusions_and_labels():
    labels = RANDOM.integers(3, size=300)
    scores = special.softmax(RANDOM.normal(size=(300, 3)) + np.eye(3)[labels], axis=1)
    frame = pl.DataFrame(scores, ["a", "b", "c"]).with_columns(y=np.array(["a", "b", "c"])[labels])
    priorities = {"p": {"costs": {"matrix": {"a": {"c": 1.2}}}}}
    rows = listed(
        review(frame, models={"m": {"scores": {name: name for name in "abc"}}}, priorities=priorities, case_list=5)
    )
    assert [(row["kind"], row["label"], row["decision[m]"], row["cost"]) for row in rows] == [
        ("confusion", "a", "c", "1.2")
    ] * 5
    frame = {"spam": [1, 0, 1], "rude": [0, 0, 1], "s": [0.1, 0.2, 0.9], "r": [0.2, 0.8, 0.9]}
    result = review(
        frame,
        label=["spam", "rude"],
        models={"m": {"scores": {"spam": "s", "rude": "r"}, "threshold": 0.5}},
        case_list=5,
    )
    assert [(row["kind"], row["row"], row["label"], row["decision[m]"]) for row in listed(result)] == [
        ("false_negative", "1", "spam", "not spam"), ("false_positive", "2", "not rude", "rude")
    ]  # fmt: skip
    assert result.cases().height == 6


@pytest.mark.slow
def test_every_case_gives_the_counts_and_the_cost_of_drawn_jobs():
    checked = 0
    for seed in range(100, 140):
        frame, config = drawn_rules(seed)
        config |= {"case_list": 3, "slices": [{"columns": ["region", "k"]}]}
        try:
            result = cmx_report.run(config, data={"test": frame})
        except cmx_report.Error:
            continue
        rows, cases, name = listed(result), result.cases(), result.candidate
        assert len(rows) <= 12
        size = math.prod((pl.col(key) for key in ("weight", "count") if key in config), start=pl.lit(1.0))
        for dataset in result.datasets if "unlabelled" not in config else ():
            own, point = (
                cases.filter(dataset=dataset.name).with_columns(size=size),
                result.evaluation(dataset.name, name).chosen("p"),
            )
            if point:
                missed = own.filter(pl.col(f"decision[{name}]") == "0", label="1")["size"].sum()
                assert missed == pytest.approx(cells_apart(point)["fn"]), seed
                if not result.priorities[0].prevalence and (cost := point.priorities["p"]["cost"].value) is not None:
                    assert (own["cost"] * own["size"]).sum() / own["size"].sum() == pytest.approx(cost), seed
                checked += 1
    assert checked >= 12


def test_the_sides_of_a_split_and_pending_labels():
    frame = FRAME.head(1000).with_columns(y=pl.when(pl.col("part") > 0).then("y"))
    result = review(frame, id="key", tune_on=0.4, unlabelled="pending", case_list=1000)
    cases = result.cases()
    assert sorted(cases["id"]) == sorted(frame["key"]) and cases.filter(split="tuning").height == 400
    assert cases["label"].null_count() == cases["cost"].null_count() == frame["y"].null_count()
    assert {row["id"] for row in listed(result)} <= set(cases.filter(split="held_out").drop_nulls("label")["id"])


def test_changed_data_is_refused():
    result = review_file("y,s\n1,0.9\n0,0.2\n")
    assert result.cases().to_dicts()[0] == {
        "row": 1, "dataset": "test", "split": None, "label": "1", "score[m]": 0.9, "decision[m]": "1", "cost": 0
    }  # fmt: skip
    Path("p.csv").write_text("y,s\n1,0.9\n0,0.3\n")
    assert "has changed since the review" in refusal(result.cases)


@pytest.mark.slow
def test_rows_stay_out_of_the_record_and_an_old_list_is_removed():
    config = write_config(FRAME.head(300), id="key", case_list=5, history="h.sqlite", **PAIR)
    assert command("run", config, "--out", "out", "--format", "html,csv,md").returncode == 0
    assert {path.name for path in Path().glob("**/*.*") if b"case-" in path.read_bytes()} == {
        "p.csv",
        "cases.csv",
        "cases.html",
    }
    assert command("run", config, "--out", "out", "--format", "json", "--set", "case_list=").returncode == 0
    assert [path.name for path in Path("out").glob("[!.]*")] == ["results.json"]


def test_a_template_cannot_read_the_cases():
    Path("own/sections").mkdir(parents=True)
    Path("own/sections/decision.html.j2").write_text("{{ result.cases() }}")
    assert "unsafe" in refusal(review(cells(1, 1, 1, 1), report={"templates": "own"}).write, "out", "html")


def test_no_error_gives_an_empty_list():
    assert listed(review(cells(3, 0, 0, 3), models=FROZEN, case_list=5)) == []
    assert "nothing to list" in Path("out/cases.html").read_text()


def of_text(values, separator=",", name="p.csv"):
    score = "0.1" if separator == "," else "0,1"
    Path(name).write_text(
        "".join(f"{separator.join(row)}\n" for row in ["ysv", *(["1", score, one] for one in values)])
    )
    return name


@pytest.mark.parametrize(
    ("written", "separator", "expected"),
    [
        (["99", "547", "", "-3"], ",", [99, 547, None, -3]),
        (["99", " 547.50", "NA", "1e-05", "0.5"], ",", [99.0, 547.5, None, 1e-5, 0.5]),
        (['"1,250"', "$3.50"], ",", [1250.0, 3.5]),
        (["1.250", "3"], ";", [1250, 3]),
        (["1,25", "3"], ";", [1.25, 3.0]),
        *(
            ([code, "1.50"], ",", None)
            for code in ("01", "4111111111111111111", "+441234", "12E3", "n. a.", "2026-01-02")
        ),
        (["NA", "-"], ",", None),
    ],
)
def test_a_listed_column_of_a_text_file_holds_numbers_or_stays_as_written(written, separator, expected):
    result = review_file(
        None, of_text(written, separator), positive="1", classes=["0", "1"], case_list={"columns": "v"}
    )
    found = result.cases()["v"].to_list()
    assert list(map(repr, found)) == list(map(repr, expected or written))
    in_file = [row["v"].removeprefix("'") for row in listed(result)]
    assert [float(cell) if cell else None for cell in in_file] == expected if expected else in_file == written


@pytest.mark.parametrize(("last", "dtype"), [("7", pl.Int64), ("7.5", pl.Float64), ("07", pl.String)])
def test_a_listed_column_has_one_type_in_every_file_and_dataset(last, dtype):
    for name, values in {"a1.csv": ["", ""], "a2.csv": ["1.0", "2"], "b.csv": [last]}.items():
        of_text(values, name=name)
    datasets = {"a": {"glob": "a*.csv"}, "b": "b.csv"}
    job = {"label": "y", "classes": [0, 1], "models": FROZEN, "datasets": datasets, "case_list": {"columns": "v"}}
    column = cmx_report.run(job).cases()["v"]
    expected = ["1.0", "2", last] if dtype == pl.String else [1, 2, float(last)]
    assert column.dtype == dtype and column.to_list() == [None, None, *expected]


def test_typed_columns_and_ids_keep_their_type():
    frame = FRAME.head(50).with_columns(
        key=pl.int_range(50).cast(pl.String),
        digits=pl.lit("12"),
        price=pl.lit(1.5).cast(pl.Decimal(5, 2)),
        small=pl.lit(3, pl.Int8),
    )
    columns = ["key", "digits", "price", "small", "amount"]
    job = {"id": "key", "case_list": {"columns": columns}}
    frame.write_parquet("p.parquet"), frame.write_ndjson("p.jsonl")
    for result in review(frame, **job), review_file(None, "p.parquet", **job):
        assert result.cases()[columns].schema == frame[columns].schema
    for name in "p.jsonl", "p.csv":
        cases = review_file(frame.write_csv() if name == "p.csv" else None, name, **job).cases()
        assert cases["id", "key", "amount"].dtypes == [pl.String, pl.String, pl.Int64]


def kinds_on_the_page(result):
    result.write("out", "json")
    page = Path("out/cases.html").read_text("utf-8")
    return re.findall(r"hidden> ([^<]+ \([^<]+\))</label>", page), re.sub(r"<[^>]+>", "", page)


def test_the_page_says_how_many_cases_it_lists_of_how_many_and_what_it_leaves_out():
    y, s, t = np.array([1] * 7 + [0] * 5), np.array([0.1] * 5 + [0.9] * 4 + [0.1] * 3), np.full(12, 0.9)
    frame = pl.DataFrame({"y": y, "s": s, "t": t, "n": 10})
    models = {"old": {"score": "t", "threshold": 0.5}, "new": {"score": "s", "threshold": 0.5}}
    config = {"label": "y", "models": models, "baseline": "old", "tune_on": "past", "case_list": 3}
    kinds, words = kinds_on_the_page(cmx_report.run(config, data={"past": frame[3:], "test": frame}))
    assert [kind.partition(" (")[2] for kind in kinds] == ["3 of 5)", "all 2)", "3 of 5)", "all 3)"]
    assert kinds[2].startswith("Broken") and "The rows are from test. The tuning data, 9 cases, is left out." in words
    kinds, words = kinds_on_the_page(cmx_report.run(config | {"count": "n", "tune_on": None}, data={"test": frame}))
    assert kinds[2:] == ["Broken (30 of 50)", "Fixed (all 30)"] and "tuning" not in words


def test_a_case_whose_label_is_pending_is_not_counted_as_an_error():
    content = "y,s\n" + "1,0.9\n0,0.1\n" * 20 + "0,0.9\n" * 4 + ",0.9\n" * 7
    (kind,), _ = kinds_on_the_page(review_file(content, unlabelled="pending", case_list=3))
    assert kind.endswith("(3 of 4)")
