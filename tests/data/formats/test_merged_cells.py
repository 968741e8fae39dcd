"""A workbook with merged cells gives what it shows."""

import zipfile
from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter
import yaml
from support import command, counts, refusal, review_file

from cmx_report.config.schema import ReaderOptions
from cmx_report.data.chunks import ColumnSelection
from cmx_report.data.inputs import Inputs

ROWS = pd.DataFrame(
    {
        "g": ["north"] * 4 + [None] * 2 + ["south"] * 2,
        "y": [0, 0, 1, 1, 0, 1, 1, 1],
        "case": list("abcdefgh"),
        "s": [0.1, 0.6, 0.7, 0.8, 0.2, 0.3, 0.9, 0.4],
    }
)
WANTED = (3, 1, 2, 2)


def read(*names, methods=4, **options):
    (chunk,) = Inputs(Path(), methods=methods).of_files(
        "p.xlsx", False, ReaderOptions(**options), ColumnSelection(names), []
    )
    return chunk.frame.to_dict(as_series=False)


def write(rows, *merges):
    with xlsxwriter.Workbook("p.xlsx") as book:
        sheet = book.add_worksheet()
        for merge in merges:
            sheet.merge_range(merge, "")
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)


@pytest.mark.parametrize("place", [{}, {"startrow": 3, "startcol": 2}], ids=str)
def test_pandas_rows_of_several_levels(place):
    ROWS.set_index(["g", "y", "case"]).to_excel("p.xlsx", **place)
    result = review_file(None, "p.xlsx", slices=["g"])
    assert counts(result) == WANTED
    assert [counts(result, part={"g": g}) for g in ("north", "south", "(empty)")] == [
        (2, 1, 0, 1),
        (1, 0, 1, 0),
        (0, 0, 1, 1),
    ]


def by_model(*names):
    """The first two columns are the label and the score."""
    columns = [ROWS["y"], ROWS["s"], *(ROWS["s"] / (2 + index) for index in range(len(names) - 2))]
    return pd.concat(columns, axis=1, keys=names).set_index([ROWS["g"], ROWS["case"]])


TWO_MODELS = by_model(("y", ""), ("forest", "score"), ("forest", "other"), ("logit", "score"))


@pytest.mark.parametrize(
    ("frame", "label", "score"),
    [
        (TWO_MODELS, "y", "forest.score"),
        (TWO_MODELS.reset_index(), "y", "forest.score"),
        (TWO_MODELS.droplevel("g"), "Y", "Forest.Score"),
        (TWO_MODELS.rename_axis(columns=["model", "output"]), "y", "forest.score"),
        (by_model(("y", ""), ("a", "s"), ("b", "s")), "y", "a.s"),
        (by_model(("y", ""), ("p", 1), ("p", 0)), "y", "p.1"),
        (by_model(("truth", "y"), ("m", "s"), ("m", "t")), "y", "s"),
        (by_model(("truth", "y"), ("m", "s"), ("m", "t")), "truth.y", "m.s"),
        (by_model(("m", "y"), ("m", "s")), "m.y", "m.s"),
        (by_model(("y", "", ""), ("m", "a", "s"), ("m", "b", "s")), "y", "m.a.s"),
    ],
)
@pytest.mark.parametrize("place", [{}, {"startrow": 2}, {"startcol": 2}], ids=str)
def test_pandas_columns_of_several_levels(frame, label, score, place):
    frame.to_excel("p.xlsx", **place)
    result = review_file(None, "p.xlsx", label=label, id="case", models={"m": {"score": score, "threshold": 0.5}})
    assert (counts(result), result.datasets[0].rows_read) == (WANTED, 8)


def test_a_name_that_two_models_share_is_refused_with_the_whole_names():
    TWO_MODELS.to_excel("p.xlsx")
    assert "'forest.score'" in refusal(read, "y", "score")


def test_a_header_that_was_merged_by_hand():
    rows = [["Week 12"], ["y", "forest", "", "logit"], ["", "s", "t", "s"], [1, 0.9, 0.8, 0.7], [0, 0.1, 0.2, 0.3]]
    write(rows, "A1:D1", "A2:A3", "B2:C2")
    assert read("y", "logit.s", "t") == {"y": ["1", "0"], "logit.s": ["0.7", "0.3"], "t": ["0.8", "0.2"]}
    assert list(read()) == ["y", "forest.s", "forest.t", "logit.s"]
    assert read("y", "forest.s", skip_rows=1)["forest.s"] == ["0.9", "0.1"]


@pytest.mark.parametrize("names", [(), ("y", "s")])
def test_a_merged_title_is_no_part_of_the_names(names):
    write([["Week 12"], ["y", "s"], [1, 0.9]], "A1:B1")
    assert read(*names) == {"y": ["1"], "s": ["0.9"]}


@pytest.mark.parametrize("first", [[1, 0.9, "Ann", "Lee"], ["cat", "dog", "Ann", "Lee"]])
def test_a_wide_name_does_not_take_a_case_for_a_level(first):
    write([["y", "s", "name"], first, first], "C1:D1")
    assert len(read("y", "s")["y"]) == 2


def test_merges_make_no_case():
    write([["y", "s"], [1, 0.9], [], [0, 0.1], [], ["The end"]], "A2:A3", "B2:B3", "A4:A5", "B4:B5", "A6:B9")
    assert read("y", "s") == {"y": ["1", "0", "The end"], "s": ["0.9", "0.1", ""]}


def test_a_block_of_cells_in_a_sheet_with_no_header():
    write([[1, 0.9], [0], [1, 0.2, 0.3]], "B1:C2")
    assert read(column_names=["y", "s", "t"]) == {
        "y": list("101"),
        "s": ["0.9", "0.9", "0.2"],
        "t": ["0.9", "0.9", "0.3"],
    }


def test_an_earlier_report_is_counted_as_it_was_made():
    ROWS.set_index(["g", "case"]).to_excel("p.xlsx")
    assert read("g", "y", methods=3)["g"] == ["north", "", "", "", "", "", "south", ""]


@pytest.mark.slow
def test_init():
    TWO_MODELS.to_excel("p.xlsx")
    assert command("init", "p.xlsx", "--out", "c.yaml").returncode == 0
    config = yaml.safe_load(Path("c.yaml").read_text())
    assert config["label"] == "y" and "forest.score" in [model["score"] for model in config["models"].values()]
    done = command("run", "c.yaml", "--format", "json")
    assert done.returncode == 0, done.stderr


def write_ods(span):
    def cell(text, more=""):
        return f'<table:table-cell {more} office:value-type="string"><text:p>{text}</text:p></table:table-cell>'

    rows = [
        cell("g") + cell("y") + cell("s"),
        cell("north", f'table:number-rows-spanned="{span}"') + cell(1) + cell(0.9),
        "<table:covered-table-cell/>" + cell(0) + cell(0.1),
    ]
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile("p.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<office:spreadsheet><table:table table:name="a">{table}</table:table></office:spreadsheet>'
        )


def test_an_ods_files_merged_rows_are_not_read_as_empty():
    write_ods(span=2)
    assert "merged rows" in refusal(review_file, None, "p.ods", slices=["g"])
    assert counts(review_file(None, "p.ods")) == (1, 0, 0, 1)
    write_ods(span=1)
    assert counts(review_file(None, "p.ods", slices=["g"]), part={"g": "(empty)"}) == (0, 0, 0, 1)
