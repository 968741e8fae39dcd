import io
import json
import os
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import pypdf
import pytest
from pypdf.annotations import FreeText
from pypdf.generic import NameObject, TextStringObject
from support import FROZEN, cells, command, review_file, write_config

import cmx_report
from cmx_report.render.pages import Pages
from cmx_report.render.pdf import write_pdf
from cmx_report.render.report import Report
from cmx_report.result import parse_result
from cmx_report.review.provenance import config_digest
from cmx_report.tracking.verify import verify

DATA = cells(97, 13, 3, 187)
CONFIG = {"models": FROZEN, "gates": ["recall >= 0.9"], "report": {"sections": ["gates", "data"]}}
PDF, HERE = Path("report.pdf"), Path()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    os.chdir(tmp_path_factory.mktemp("original"))
    cmx_report.run(write_config(DATA, **CONFIG)).write(".", "pdf")
    return Path.cwd()


@pytest.fixture
def report(original, tmp_path):
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)
    os.chdir(tmp_path)


def edited(edit):
    writer = pypdf.PdfWriter(clone_from=PDF)
    edit(writer)
    writer.write(PDF)
    return " ".join(verify(PDF, None).mismatches)


def drawn(tree, attached=None):
    """A PDF with a seal that fits it, as a careful forger would make."""
    stored = json.dumps(tree).encode()
    PDF.write_bytes(write_pdf(Pages(Report(parse_result(stored, "forged"), attached or stored), None)))


def stored_tree():
    return json.loads(Path("results.json").read_text())


def test_an_untouched_report_verifies_and_says_what_is_not_proved(report):
    done = command("verify", PDF, "--data", ".")
    assert done.returncode == 0
    assert all(words in done.stdout for words in ("same words", "every result is the same", "who made"))


def test_saving_it_again_is_no_mismatch(report):
    assert not edited(lambda writer: writer.add_metadata({"/Producer": "A signing tool"}))


def test_a_changed_data_row(report):
    Path("p.csv").write_text(Path("p.csv").read_text().replace("0.9", "0.8", 1))
    done = command("verify", PDF, "--data", ".")
    assert done.returncode == 1
    assert "p.csv has the SHA-256" in done.stdout


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("results.json", b'"numpy"', b'"numpi"'), ("results.json", b"{", b"["), ("config.json", b"0.9", b"0.8")],
)
def test_a_changed_attachment(report, name, old, new):
    def edit(writer):
        attached = next(each for each in writer.attachment_list if each.name == name)
        attached.content = attached.content.replace(old, new, 1)

    assert name in edited(edit)


def test_a_changed_number_on_a_page(report):
    tree = stored_tree()
    tree["evaluations"][0]["points"][0]["counts"]["fp"] = 31
    other = write_pdf(
        Pages(Report(parse_result(json.dumps(tree).encode(), "other"), Path("results.json").read_bytes()), None)
    )

    def edit(writer):
        charts, forged = (
            each.pages[0]["/Resources"]["/XObject"] for each in (writer, pypdf.PdfReader(io.BytesIO(other)))
        )
        for name in charts:
            charts[name].set_data(forged[name].get_data())

    found = edited(edit)
    assert "chart or picture that the pages draw with was changed" in found
    assert re.search(r"Page 1, .* shows '31\b[^']*' where the results give '13\b", found)


def test_a_changed_number_under_a_new_seal(report):
    tree = stored_tree()
    tree["gates"][0]["bound"] = 0.987
    drawn(tree, Path("results.json").read_bytes())
    (mismatch,) = verify(PDF, None).mismatches
    assert "Page 2" in mismatch and "'98.7%'" in mismatch


def test_covered_redrawn_and_removed_pages(report):
    def cover(writer):
        contents = writer.pages[1].get_contents()
        contents.set_data(contents.get_data() + b" 1 g 50 500 99 20 re f")
        writer.pages[1].replace_contents(contents)

    assert "Page 2 was changed" in edited(cover)
    assert "annotations" in edited(
        lambda writer: writer.add_annotation(0, FreeText(text="99%", rect=(50, 500, 99, 520)))
    )
    assert "It has 1 page" in edited(lambda writer: writer.remove_page(1))


def test_results_that_do_not_follow_from_the_data(report):
    tree = stored_tree()
    tree["evaluations"][0]["points"][0]["counts"]["fp"] = 3
    drawn(tree)
    assert not verify(PDF, None).mismatches
    assert verify(PDF, HERE).mismatches == ["evaluations[0].points[0].counts.fp is 3, and the data gives 13."]


def test_another_layout_is_checked_in_part_and_says_so(report):
    def edit(writer):
        writer.root_object["/CmxReportSeal"][NameObject("/Layout")] = TextStringObject("older")

    assert not edited(edit)
    assert any("word for word" in each for each in verify(PDF, None).unproved)


@pytest.mark.parametrize("name", ["../p.csv", "link.csv", "absolute"])
def test_nothing_outside_the_folder_is_opened(report, name):
    name = str(Path("p.csv").absolute()) if name == "absolute" else name
    Path("inside").mkdir()
    Path("inside/link.csv").symlink_to("../p.csv")
    tree = stored_tree()
    tree["datasets"][0]["files"][0] |= {"path": name, "source": name}
    tree["config"]["datasets"]["test"]["path"] = name
    tree["provenance"]["config_sha256"] = config_digest(tree["config"])
    drawn(tree)
    assert verify(PDF, Path("inside")).mismatches == [f"{name} is not in inside."]


def test_no_query_is_run():
    with closing(sqlite3.connect("s.db")) as database:
        pl.DataFrame(DATA).to_pandas().to_sql("scored", database)
    review_file(
        None, datasets={"test": {"sql": "select * from scored", "connection": "sqlite:///s.db"}}, **CONFIG
    ).write(".", "pdf")
    audit = verify(PDF, HERE)
    assert (audit.exit_code, audit.mismatches) == (2, [])


def test_a_partitioned_folder_and_a_previous_gate_are_computed_again_from_moved_data():
    pl.DataFrame(DATA).write_parquet("scored", partition_by="y")
    for _ in range(2):
        result = review_file(None, "scored", **CONFIG | {"history": "h.sqlite", "gates": ["recall >= previous - 0.1"]})
    result.write(".", "pdf")
    Path("scored").rename("archive")
    audit = verify(PDF, Path("archive"))
    assert (audit.exit_code, audit.mismatches) == (0, [])
