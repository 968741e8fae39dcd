"""Text as Spark writes it. `test_spark.py` has Spark write the same kinds of file."""

import csv
import gzip
import io
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import FROZEN, command, counts, refusal, review_file

from cmx_report.config.schema import ReaderOptions
from cmx_report.data import chunks
from cmx_report.data.formats import delimited

NOTES = st.lists(st.text('a", \\\n', max_size=6).map(str.strip), min_size=1, max_size=6)


def notes_in(text):
    read = delimited.read_delimited(io.StringIO(text), "p.csv", chunks.ColumnSelection(("y", "note")), ReaderOptions())
    return [note or "" for chunk in read for note in chunk.frame["note"]]


def as_spark_writes(note):
    is_quoted = any(mark in note for mark in '",\n')
    return '"' + note.replace("\\", "\\\\").replace('"', '\\"') + '"' if is_quoted else note


@pytest.fixture(params=[1, 1 << 20], ids=["small blocks", "one block"])
def blocks(request, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", request.param)
    monkeypatch.setattr(delimited, "_HEAD_LINES", 1)


@pytest.mark.usefixtures("blocks")
@settings(max_examples=300)
@given(NOTES, st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_rfc_4180_is_never_taken_for_sparks_csv(notes, quoting):
    rows = [["y", "note", "path"], *([1, note, "C:\\"] for note in notes)]
    csv.writer(text := io.StringIO(), quoting=quoting, lineterminator="\n").writerows(rows)
    assert notes_in(text.getvalue()) == notes


@pytest.mark.usefixtures("blocks")
@settings(max_examples=300)
@given(NOTES)
def test_sparks_csv_gives_its_values(notes):
    notes = ['a 5" nail, bent', *notes]
    assert notes_in("y,note,g\n" + "".join(f"1,{as_spark_writes(note)},\n" for note in notes)) == notes


@pytest.mark.parametrize("note", ['"', '5"', 'a",b', 'a",'])
def test_an_escaped_quote_neither_shifts_fields_nor_swallows_rows(note):
    assert notes_in(f"y,note,g\n1,{as_spark_writes(note)},\n0,x,\n") == [note, "x"]


def test_text_that_fits_both_ways_of_quoting_is_rfc_4180():
    assert notes_in('y,note\n1,"a, \\\\"\n') == ["a, \\\\"]


def test_escaped_quotes_do_not_pass_for_row_names():
    assert notes_in("y,note\n" + "".join(f'{row},"5\\",x"\n' for row in range(5))) == ['5",x'] * 5


@pytest.mark.usefixtures("blocks")
@pytest.mark.parametrize("last", ['"cut sh', '"a ""b"" c"'])
def test_a_faulty_quote_among_escaped_ones_is_refused(last):
    assert "a quote here" in refusal(notes_in, f'y,note\n1,"5\\" nail"\n1,a\n1,b\n1,{last}\n')


def write_parts(ending, *parts):
    Path("scored").mkdir(exist_ok=True)
    for index, part in enumerate(parts):
        text = part if isinstance(part, str) else "".join(json.dumps(record) + "\n" for record in part)
        content = gzip.compress(text.encode()) if ending.endswith(".gz") else text.encode()
        Path(f"scored/part-{index}{ending}").write_bytes(content)


@pytest.mark.parametrize("ending", [".csv", ".csv.gz", ""])
def test_an_empty_part_holds_no_rows(ending):
    write_parts(ending, "", "1,0.9\n0,0.1\n", "")
    result = review_file(None, "scored", {"column_names": ["y", "s"]})
    assert (counts(result), [file.rows for file in result.datasets[0].files]) == ((1, 0, 0, 1), [0, 2, 0])


def test_other_empty_files_and_a_folder_of_empty_parts_are_refused():
    write_parts(".csv", "")
    assert "no rows" in refusal(review_file, None, "scored")
    write_parts(".csv", "y,s\n1,0.9\n")
    Path("scored/tuesday.csv").touch()
    assert "tuesday.csv: the file is empty" in refusal(review_file, None, "scored")


WITH_GROUP = [{"y": 1, "s": 0.9, "G": "a"}, {"y": 0, "s": 0.1, "G": "a"}]


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("more", [{}, {"tags": [1, 2]}, {"probs": [{"label": 0}, {"label": 1}]}], ids=str)
def test_a_json_part_may_omit_a_field(is_first, rows, more):
    parts = [[{"y": 1, "s": 0.1, **more}] * rows, WITH_GROUP]
    write_parts(".json", "", *(parts if is_first else reversed(parts)))
    result = review_file(None, "scored", slices=["g"])
    assert counts(result, part={"g": "(empty)"}) == (0, 0, rows, 0)
    assert counts(result, part={"g": "a"}) == (1, 0, 0, 1)


def test_an_omitted_score_is_a_missing_value():
    write_parts(".json", [{"y": 1}, {"y": 0}], WITH_GROUP)
    assert "missing: drop" in refusal(review_file, None, "scored")
    assert review_file(None, "scored", missing="drop").datasets[0].rows_left_out == {"missing": 2}


def test_a_field_may_first_appear_late_in_a_file(monkeypatch):
    monkeypatch.setattr(chunks.ColumnSelection, "chunk_rows", lambda self: 8)
    write_parts(".json", [{"y": 1, "s": 0.1}] * 5 + WITH_GROUP)
    assert counts(review_file(None, "scored", slices=["g"])) == (1, 0, 5, 1)


def test_a_field_that_no_part_has_is_refused():
    write_parts(".json", [{"y": 1, "s": 0.1}] * 2, WITH_GROUP)
    assert "no column 'region'" in refusal(review_file, None, "scored", slices=["g", "region"])


def test_a_csv_part_may_not_lack_a_column():
    write_parts(".csv", "y,s\n1,0.1\n", "y,s,g\n1,0.9,a\n")
    assert "part-0.csv, line 1: there is no column 'g'" in refusal(review_file, None, "scored", slices=["g"])


@pytest.mark.slow
def test_a_report_on_such_parts_verifies():
    write_parts(".json", "", [{"y": 1, "s": 0.1}] * 2, WITH_GROUP)
    review_file(None, "scored", slices=["g"], models=FROZEN).write("out", "pdf")
    done = command("verify", "out/report.pdf", "--data", ".")
    assert done.returncode == 0, done.stdout + done.stderr
