"""Folders in which not every file holds live rows."""

from pathlib import Path

import polars as pl
import pytest
from databricks_exports import FAULTY, FIRST, WHOLE, write_export
from support import counts, refusal, review_file

MARKERS = [
    "_delta_log/00000000000000000000.json",
    ".hoodie/hoodie.properties",
    "metadata/v1.metadata.json",
    "metadata/00001-5c1e.metadata.json",
    "_spark_metadata/0",
    "day=1/_committed_42",
    "_temporary/0/task/part.csv",
]


def write_table(*others):
    for name in ("day=1/old.csv", "day=1/new.csv", *others):
        Path("table", name).parent.mkdir(parents=True, exist_ok=True)
        Path("table", name).write_text("y,s\n1,0.9\n" if name.endswith(".csv") else "{}")


@pytest.mark.parametrize("marker", MARKERS)
@pytest.mark.parametrize(
    "source", ["table", "table/day=1", {"glob": "table/*/*.csv"}, {"glob": "t*/**/*.csv"}, "link"], ids=str
)
def test_no_way_into_a_managed_table_counts_its_files(marker, source):
    write_table(marker)
    Path("link").symlink_to("table/day=1")
    assert "table" in refusal(review_file, None, datasets={"test": source})


def test_a_file_that_is_named_outright_is_read():
    write_table(MARKERS[0])
    assert counts(review_file(None, "table/day=1/new.csv")) == (1, 0, 0, 0)


def test_an_ordinary_metadata_folder_is_no_table():
    write_table("metadata/notes.json", "_SUCCESS")
    assert counts(review_file(None, "table")) == (2, 0, 0, 0)


ROW = pl.DataFrame({"y": [1], "s": [0.9]})
WAYS_IN = ["export", {"glob": "export/**/part-*"}]


@pytest.mark.parametrize("source", WAYS_IN, ids=str)
@pytest.mark.parametrize("kind", WHOLE)
def test_a_databricks_export_is_read(kind, source):
    write_export(WHOLE[kind], ROW)
    assert counts(review_file(None, datasets={"test": source})) == (2, 0, 0, 0)


@pytest.mark.parametrize("source", WAYS_IN, ids=str)
@pytest.mark.parametrize("kind", FAULTY)
def test_a_databricks_folder_that_its_commits_contradict_is_refused(kind, source):
    files, words = FAULTY[kind]
    write_export(files, ROW)
    assert words in refusal(review_file, None, datasets={"test": source})


def test_a_pattern_may_pick_committed_parts():
    write_export(FAULTY["removed"][0], ROW)
    assert counts(review_file(None, datasets={"test": {"glob": f"export/{FIRST}*"}})) == (1, 0, 0, 0)
