"""A file as people save it gives the clean file's result, or a message that names the cause."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from support import FROZEN, PLAIN, codes, counts, refusal, review, review_file

import cmx_report
from cmx_report.data import chunks
from cmx_report.data.formats import delimited

CLEAN = "y,s\n1,0.9\n1,0.8\n0,0.5\n1,0.25\n0,0.1\n0,0.2\n0,0.3\n"
FRAME = pl.read_csv(CLEAN.encode())
WANTED = (2, 1, 1, 3)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ", "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n") + ",\n",
        "Scores, week 12\n\n" + CLEAN,
        CLEAN.replace("y,s", " Y ,S"),
        CLEAN.replace("\n", ",note,note\n"),
        CLEAN.replace("\n", ',"two\nlines, quoted"\n'),
        CLEAN.replace("\n1,", "\n1.0,", 1).replace("\n0,", '\n"0",', 1),
        CLEAN.replace("\n1,", "\nTRUE,").replace("\n0,", "\nFalse,"),
        "y,s\n1,90%\n1,80%\n0,50%\n1,25%\n0,10%\n0,20%\n0,30%",
        FRAME.to_pandas().to_csv(),
        FRAME.to_pandas().to_csv(sep=" ", index_label=False),
    ],
)
def test_text_files_as_people_save_them(content):
    assert counts(review_file(content)) == WANTED


def workbook(name, sheets):
    with xlsxwriter.Workbook(name) as book:
        for title in sheets:
            sheet = book.add_worksheet(title)
            for index, row in enumerate([["An export"], [], FRAME.columns, *FRAME.rows()]):
                sheet.write_row(index, 1, row)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("p.parquet", FRAME.write_parquet),
        ("p.arrow", FRAME.write_ipc),
        ("p.arrows", FRAME.write_ipc_stream),
        ("p.jsonl", FRAME.write_ndjson),
        ("p.json", FRAME.write_json),
        ("p.xlsx", lambda name: workbook(name, ["Q3"])),
        ("p.csv.gz", lambda name: Path(name).write_bytes(gzip.compress(CLEAN.encode()))),
        ("p[1]*.csv", FRAME.write_csv),
        ("folder", lambda name: FRAME.write_parquet(name, partition_by="y")),
    ],
)
def test_formats(name, write):
    write(name)
    assert counts(review_file(None, name)) == WANTED


@pytest.mark.parametrize(
    "frame",
    [
        FRAME.lazy(),
        FRAME.to_pandas(),
        FRAME.to_pandas().convert_dtypes(),
        pyarrow.table(FRAME),
        pd.DataFrame({"y": FRAME["y"].to_pandas().astype("category"), "s": FRAME["s"].to_pandas()}),
    ],
)
def test_frames(frame):
    assert counts(cmx_report.run(PLAIN | {"models": FROZEN}, data={"test": frame})) == WANTED


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN + "1,high\n", ["p.csv, line 9", "'s'", "'high'"]),
        (CLEAN + "1,NA\n", ["line 9", "missing: drop"]),
        (CLEAN + "1,inf\n", ["line 9", "finite"]),
        (CLEAN + "2,0.5\n", ["line 9", "third label"]),
        (CLEAN + "1,0,5\n", ["line 9", "3 fields"]),
        (CLEAN + "1", ["line 9", "cut short"]),
        ("```csv\n" + CLEAN + "```\n", ["line 10", "Markdown"]),
        (CLEAN + '1,"0.5\n', ["line 9", "quote"]),
        ("y;s\n1;1,250\n0;2,500\n", ["decimal"]),
        ("y,s,s\n1,0.5,0.1\n", ["2 columns are named 's'"]),
        ("y,score\n1,0.5\n", ["no column 's'", "'score'"]),
        ("y,s\ncat,0.5\ndog,0.1\n", ["positive"]),
        ("y,s,ü\n1,0.5,a\n".encode("cp1252"), ["encoding"]),
        (CLEAN.encode("utf-16"), ["encoding"]),
        ("y,s\n", ["no rows"]),
        ("", ["empty"]),
    ],
)
def test_refusals_name_the_cause(content, words):
    message = refusal(review_file, content)
    assert all(word in message for word in words), message


def test_stated_options_settle_what_is_ambiguous():
    assert counts(review_file(CLEAN.encode("utf-16"), options={"encoding": "utf-16"})) == WANTED
    assert counts(review_file("y;s\n1;1,250\n0;0,250\n", options={"decimal": ","})) == (1, 0, 0, 1)
    workbook("p.xlsx", ["Q3", "Q4"])
    assert "`sheet`" in refusal(review_file, None, "p.xlsx")
    assert counts(review_file(None, "p.xlsx", {"sheet": "Q4"})) == WANTED


def test_a_type_never_comes_from_the_first_rows(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 100)
    content = "y,s\n" + "0,0\n" * 500 + "1,0.75\n"
    assert counts(review_file(content)) == (1, 0, 0, 500)
    assert "line 503" in refusal(review_file, content + "1,x\n")


def test_na_and_none_can_be_classes_and_composition_does_not_matter():
    assert counts(review_file("y,s\nNone,0.1\nBa\u0308r,0.9\nbär ,0.1\n", positive="Bär")) == (1, 0, 1, 1)
    assert counts(review_file("y,s\nNA,0.9\nEU,0.1\n", positive="NA")) == (1, 0, 0, 1)


def test_rows_read_equal_rows_used_and_rows_left_out():
    content = "y,s,day\n1,0.9,2025-01-31\n0,,2025-01-05\n0,0.1,2025-01-01\n1,0.9,2025-02-01\n"
    result = review_file(
        content, options={"where": {"day": {"from": "2025-01-01", "before": "2025-02-01"}}}, missing="drop"
    )
    (dataset,) = result.datasets
    assert (dataset.rows_read, dataset.rows_used, dataset.rows_left_out) == (4, 2, {"where": 1, "missing": 1})


def test_glob_reads_every_match_whatever_its_column_order():
    FRAME.head(3).write_csv("part-1.csv")
    FRAME.tail(4).select("s", "y").write_csv("part-2.csv")
    result = review_file(None, datasets={"test": {"glob": "part-*.csv"}})
    assert (counts(result), len(result.datasets[0].files)) == (WANTED, 2)


def test_slices_by_bins_and_by_month():
    content = "y,s,age,day\n1,0.9,30,01/02/2025\n0,0.1,29.9,03/02/2025\n0,0.1,,01/03/2025\n"
    slices = [{"column": "age", "bins": [30]}, {"column": "day", "by": "month"}]
    assert "date_format" in refusal(review_file, content, slices=slices)
    result = review_file(content, options={"date_format": "%d/%m/%Y"}, slices=slices)
    found = {
        next(iter(evaluation.slice.values())): evaluation.cases for evaluation in result.evaluations if evaluation.slice
    }
    assert found == {"under 30": 1, "30 and over": 1, "(empty)": 1, "2025-02": 2, "2025-03": 1}


@pytest.mark.slow
def test_a_slice_may_have_exactly_as_many_values_as_the_limit():
    data = {"y": [0, 1] * 300, "s": [0.5] * 600, "r": [f"r{index // 2}" for index in range(600)]}
    assert len(review(data, models=FROZEN, slices=["r"]).evaluations) == 301
    assert "300 values" in refusal(review, data | {"r": ["more", *data["r"][1:]]}, slices=["r"])


def test_an_id_given_as_a_slice_is_refused():
    assert "Is it an id?" in refusal(review, {"y": [0, 1] * 200, "s": [0.5] * 400, "i": range(400)}, slices=["i"])


def joined(own, **config):
    Path("own.csv").write_text(own)
    content = "i,y,part\n007,1,a\n7,0,a\n8,0,b\n"
    return review_file(content, id="i", models={"m": FROZEN["m"] | {"path": "own.csv"}}, **config)


def test_a_models_own_file_is_joined_by_id_as_text():
    assert counts(joined("i,s\n8,0.9\n7,0.1\n007,0.9\n")) == (1, 1, 0, 1)
    assert counts(joined("i,s\n8,0.9\n7,0.1\n007,0.9\n", options={"where": {"part": "a"}})) == (1, 0, 0, 1)


@pytest.mark.parametrize(
    ("own", "words"),
    [
        ("i,s\n7,0.1\n8,0.1\n", ["no row", "'007'"]),
        ("i,s\n007,0.1\n7,0.1\n8,0.1\n9,0.1\n", ["no dataset", "'9'"]),
        ("i,s\n007,0.1\n7,0.1\n8,0.1\n8,0.2\n", ["already used", "'8'"]),
        ("i,s,y\n007,0.1,1\n7,0.1,1\n8,0.1,0\n", ["disagree", "'7'"]),
    ],
)
def test_joins_that_do_not_match_are_refused(own, words):
    message = refusal(joined, own)
    assert all(word in message for word in words), message


def test_matching_by_position_has_to_be_asked_for():
    FRAME.select("s").write_csv("own.csv")
    model = FROZEN["m"] | {"path": "own.csv"}
    assert "match: position" in refusal(review_file, CLEAN, models={"m": model})
    assert counts(review_file(CLEAN, models={"m": model | {"match": "position"}})) == WANTED


def test_one_file_under_two_names_is_an_overlap():
    result = review_file(CLEAN, datasets={"a": "p.csv", "b": "./p.csv"}, tune_on="a", models=PLAIN["models"])
    assert "tune-test-overlap" in codes(result)


def test_sqlite_is_read_and_never_written():
    with closing(sqlite3.connect("s.db")) as database:
        FRAME.to_pandas().to_sql("scored", database)

    def query(sql):
        return review_file(None, datasets={"test": {"sql": sql, "connection": "sqlite:///s.db"}})

    assert "readonly" in refusal(query, "delete from scored returning y, s")
    assert counts(query("select * from scored where y like '%'")) == WANTED


CELLS = st.sampled_from(["0", "1", "0.5", "", "NA", '"', "1,5", "5%", "1e999", "é", " ", "\0", "-", ";", "\r"])


@pytest.mark.slow
@settings(max_examples=250)
@given(st.lists(st.lists(CELLS, max_size=3), max_size=6), st.sampled_from(",;\t "))
def test_any_text_gives_a_result_or_our_error(rows, separator):
    content = "\n".join(separator.join(row) for row in [["y", "s"], ["1", "1"], *rows])
    try:
        (dataset,) = review_file(content, missing="drop").datasets
        assert dataset.rows_read == dataset.rows_used + sum(dataset.rows_left_out.values())
    except cmx_report.Error as error:
        assert "p.csv" in str(error) or "positive" in str(error)


@settings(max_examples=150)
@given(st.sampled_from(["csv", "csv.gz", "parquet", "arrow", "json", "jsonl", "xlsx"]), st.binary(max_size=40))
def test_any_bytes_give_our_error(suffix, content):
    assert f"p.{suffix}" in refusal(review_file, content, f"p.{suffix}")


def test_json_values_of_any_shape_are_refused_with_their_line():
    lines = [{"y": 1, "s": 0.5}, {"y": 0, "s": [0.1, 0.9]}]
    assert "line 2" in refusal(review_file, "\n".join(map(json.dumps, lines)), "p.jsonl")


def test_chunks_are_concatenated_in_order(monkeypatch):
    monkeypatch.setattr(chunks.ColumnSelection, "chunk_rows", lambda self: 4)
    FRAME.write_parquet("p.parquet")
    assert counts(review_file(None, "p.parquet")) == WANTED
