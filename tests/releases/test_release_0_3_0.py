"""What release 0.3.0 wrote, in every format. The files under stored/ are never written again."""

import csv
import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import ROOT, command

import cmx_report


@pytest.fixture(autouse=True)
def stored_files():
    shutil.copytree(ROOT / "tests/stored/0.3.0", ".", dirs_exist_ok=True)


@pytest.mark.slow
def test_what_programs_read_is_drawn_alike_from_the_results():
    assert command("render", "written/results.json", "--out", "again", "--format", "csv,md,junit,rule").returncode == 0

    def both(name, read=str):
        return (read(Path(folder, name).read_text("utf-8")) for folder in ("written", "again"))

    old, new = both("rule.json", json.loads)
    assert old.items() <= new.items()
    old, new = both("rule.sql", lambda sql: re.sub("--.*", "", sql).split())
    assert old == new
    old, new = both("metrics.csv", lambda rows: list(csv.DictReader(rows.splitlines())))
    assert old == [{column: row[column] for column in old[0]} for row in new]
    old, new = both("junit.xml", lambda xml: [case.attrib for case in ElementTree.fromstring(xml).iter("testcase")])
    assert old == new != []
    old, new = both("summary.md", lambda words: words.splitlines()[0])
    assert old == new


@pytest.mark.slow
def test_a_link_into_the_index_keeps_working():
    links = re.findall(r'href="(reviews/[^"]+)"', Path("written/index.html").read_text("utf-8"))
    assert command("index", "history.sqlite", "--out", "site").returncode == 0
    assert len(links) == 14 and all(Path("site", link).is_file() for link in links)


def test_a_decline_is_found_again_from_the_recorded_periods():
    result = cmx_report.run("weekly.yaml")
    assert [point.period[-1] for point in result.trend.points] == list("12345")
    assert result.trend.tests.decline.since.period == "2026-W03"
