import hashlib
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
import pypdfium2
import pytest
from forgery import annotated, draw_pdf, stamped
from PIL import Image
from pypdf.annotations import FreeText
from pypdf.generic import NameObject, TextStringObject
from support import FROZEN, ROOT, cells, command, pdf_pages, review_file, write_config

import cmx_report
from cmx_report.record.provenance import config_digest
from cmx_report.record.verify import verify
from cmx_report.record.verify.report_pdf import ReportPdf
from cmx_report.report.report import Report
from cmx_report.report.rules import Instruction
from cmx_report.report.rules.threshold import ThresholdDisplay
from cmx_report.report.writers import seal
from cmx_report.report.writers.html import Pages
from cmx_report.report.writers.pdf import write_pdf
from cmx_report.result import parse_result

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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("results.json", b'"numpy"', b'"numpi"'), ("results.json", b"{", b"["), ("config.json", b"0.9", b"0.8")],
)
def test_a_changed_attachment(report, name, old, new):
    def edit(writer):
        attached = next(file for file in writer.attachment_list if file.name == name)
        attached.content = attached.content.replace(old, new, 1)

    assert name in edited(edit)


def with_other_counts():
    """The report as it would be with 31 false alarms in place of 13."""
    tree = stored_tree()
    for point in tree["evaluations"][0]["points"]:
        point["counts"]["fp"] = 31
    forged = Report(parse_result(json.dumps(tree).encode(), "other"), Path("results.json").read_bytes())
    return pypdf.PdfReader(io.BytesIO(write_pdf(Pages(forged, None))))


def test_a_changed_number_on_a_page(report):
    forged = with_other_counts().pages[0].get_contents()
    found = edited(lambda writer: writer.pages[0].replace_contents(forged))
    assert "Page 1 was changed" in found
    assert re.search(r"Page 1, .* shows '31 ?false' where the results give '13 ?false'", found)


@pytest.mark.slow
def test_a_changed_number_in_a_chart_under_a_new_seal():
    config = write_config(DATA, thresholds=[0.3, 0.5], report={"sections": ["matrices"]})
    cmx_report.run(config).write(".", "pdf")
    pypdf.PdfWriter(clone_from=with_other_counts()).write(PDF)
    found = " ".join(verify(PDF, None).mismatches)
    assert re.search(r"Page 2, .* shows '31\b[^']*' where the results give '13\b", found)


@pytest.mark.slow
def test_a_changed_number_in_a_drawing_that_has_a_stream_of_its_own():
    # WeasyPrint gives one to each label that is centred.
    cmx_report.run(write_config(DATA, thresholds=[0.3, 0.5], report={"sections": ["matrices"]})).write(".", "pdf")
    other = with_other_counts()

    def edit(writer):
        drawn, forged = (document.pages[1]["/Resources"]["/XObject"] for document in (writer, other))
        for name in drawn:
            drawn[name].set_data(forged[name].get_data())

    found = edited(edit)
    assert "chart or picture that the pages draw with was changed" in found
    assert re.search(r"Page 2, .* shows '31\b[^']*' where the results give '13\b", found)


@pytest.mark.slow
def test_a_changed_number_under_a_new_seal(report):
    tree = stored_tree()
    tree["gates"][0]["bound"] = 0.957
    draw_pdf(tree, Path("results.json").read_bytes())
    mismatches = verify(PDF, None).mismatches
    assert [one[:6] for one in mismatches] == ["Page 1", "Page 2"] and all("'95.7%'" in one for one in mismatches)


def test_swapped_results_under_a_new_digest_do_not_pass_for_another_version(report):
    tree = stored_tree()
    tree["gates"][0]["bound"] = 0.957
    swapped = json.dumps(tree).encode()

    def edit(writer):
        next(file for file in writer.attachment_list if file.name == "results.json").content = swapped
        seal = writer.root_object["/CmxReportSeal"]
        seal[NameObject("/Results")] = TextStringObject(hashlib.sha256(swapped).hexdigest())

    found = edited(edit)
    assert "is not the one that the pages were drawn from" in found and "where the results give '95.7%'" in found


@pytest.mark.slow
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


@pytest.mark.slow
def test_results_that_do_not_follow_from_the_data(report):
    tree = stored_tree()
    tree["evaluations"][0]["points"][0]["counts"]["fp"] = 3
    draw_pdf(tree)
    assert not verify(PDF, None).mismatches
    assert verify(PDF, HERE).mismatches == ["evaluations[0].points[0].counts.fp is 3, and the data gives 13."]


@pytest.mark.slow
def test_a_field_that_the_data_does_not_give(report):
    tree = stored_tree()
    # Page one passes over a finding with this mark.
    tree["findings"][0]["in_verdict"] = True
    draw_pdf(tree)
    assert verify(PDF, HERE).mismatches == ["findings[0].in_verdict is True, and the data gives none."]


def test_an_unedited_report_with_a_png_logo_verifies():
    Image.new("RGBA", (60, 30), (90, 40, 130, 128)).save("logo.png")
    cmx_report.run(write_config(DATA, models=FROZEN, report={"logo": "logo.png", "sections": ["data"]})).write(
        ".", "pdf"
    )
    assert verify(PDF, None).mismatches == []


@pytest.mark.slow
def test_another_layout_is_checked_in_part_and_says_so(report):
    assert not edited(as_another_layout)
    assert any("word for word" in line for line in verify(PDF, None).unproved)


def as_another_layout(writer):
    writer.root_object["/CmxReportSeal"][NameObject("/Layout")] = TextStringObject("older")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("positive_when", "words"), [(">=", "0.5 or more"), (">", "above 0.5"), ("<=", "0.5 or less"), ("<", "below 0.5")]
)
@pytest.mark.parametrize("wording", ["2", "3"])
def test_the_decision_is_found_on_page_one_under_another_layout(positive_when, words, wording, monkeypatch):
    monkeypatch.setattr(seal, "WORDING", wording)
    models = {"the “new” one": FROZEN["m"] | {"positive_when": positive_when}}
    cmx_report.run(write_config(DATA, **CONFIG | {"models": models, "report": {"sections": ["data"]}})).write(
        ".", "pdf"
    )
    assert f"Flag each case whose score s is {words}." in pdf_pages(PDF)[0]
    assert ReportPdf(PDF.read_bytes(), "report").wording == wording
    assert not edited(as_another_layout)
    assert "Page one has the run id, verdict, rule and counts of the results." in verify(PDF, None).confirmed


def test_another_layout_excuses_no_other_rule_on_page_one(report):
    tree = stored_tree()
    tree["evaluations"][0]["points"][0]["threshold"] = 0.55
    draw_pdf(tree, Path("results.json").read_bytes())
    assert "Page one does not show 'Record: " in edited(as_another_layout)


def test_the_record_line_keeps_its_form(report):
    tree, (tp, fp, fn, tn) = stored_tree(), stored_tree()["evaluations"][0]["points"][0]["counts"].values()
    line = f"Record: {tree['provenance']['run_id']}; Pass; rule 0.5; TP {tp} FN {fn} FP {fp} TN {tn}."
    assert line in pdf_pages(PDF)[0]


@pytest.mark.parametrize(("words", "is_caught"), [("Act on any score from 0.5 up.", False), ("Act from 0.7 up.", True)])
def test_page_one_can_be_reworded_but_a_true_record_line_excuses_no_other_rule(report, monkeypatch, words, is_caught):
    with monkeypatch.context() as patch:
        patch.setattr(ThresholdDisplay, "instruction", lambda *_: Instruction(words))
        draw_pdf(stored_tree(), Path("results.json").read_bytes())
    assert words in pdf_pages(PDF)[0]
    assert verify(PDF, None).mismatches == ["Page one does not show '0.5'."] * is_caught


@pytest.mark.slow
@pytest.mark.parametrize("name", ["../p.csv", "link.csv", "absolute"])
def test_nothing_outside_the_folder_is_opened(report, name):
    name = str(Path("p.csv").absolute()) if name == "absolute" else name
    Path("inside").mkdir()
    Path("inside/link.csv").symlink_to("../p.csv")
    tree = stored_tree()
    tree["datasets"][0]["files"][0] |= {"path": name, "source": name}
    tree["config"]["datasets"]["test"]["path"] = name
    tree["provenance"]["config_sha256"] = config_digest(tree["config"])
    draw_pdf(tree)
    assert verify(PDF, Path("inside")).mismatches == [f"{name} is not in inside."]


@pytest.mark.slow
def test_no_query_is_run():
    with closing(sqlite3.connect("s.db")) as database:
        pl.DataFrame(DATA).to_pandas().to_sql("scored", database)
    review_file(
        None, datasets={"test": {"sql": "select * from scored", "connection": "sqlite:///s.db"}}, **CONFIG
    ).write(".", "pdf")
    audit = verify(PDF, HERE)
    assert (audit.exit_code, audit.mismatches) == (2, [])


@pytest.mark.slow
def test_a_partitioned_folder_and_a_previous_gate_are_computed_again_from_moved_data():
    for rows in (cells(96, 13, 4, 187), DATA):
        pl.DataFrame(rows).write_parquet("scored", partition_by="y")
        result = review_file(None, "scored", **CONFIG | {"history": "h.sqlite", "gates": ["recall >= previous - 0.1"]})
    assert result.gates[0].previous
    result.write(".", "pdf")
    Path("scored").rename("archive")
    audit = verify(PDF, Path("archive"))
    assert (audit.exit_code, audit.mismatches) == (0, [])


@pytest.mark.slow
def test_a_gate_that_had_no_previous_run_is_computed_again():
    gates = [{"check": "recall >= previous", "needs_previous": True}]
    for _ in range(2):
        cmx_report.run(write_config(DATA, **CONFIG | {"history": "h.sqlite", "gates": gates})).write(".", "pdf")
    assert verify(PDF, HERE).mismatches == []


@pytest.mark.slow
def test_the_decision_that_the_results_hold_is_printed(report):
    lines = [" ".join(line.split()) for line in command("verify", PDF).stdout.splitlines()]
    assert lines[1:4] == [
        "verdict PASS: “m” is fit for use. It met its gate on this data.",
        "model m",
        "rule flag when s >= 0.5",
    ]


def box_of(path, words, page=0):
    text = pypdfium2.PdfDocument(path)[page].get_textpage()
    start, length = text.search(words, match_case=True).get_next()
    first, last = text.get_charbox(start), text.get_charbox(start + length - 1)
    return [first[0], first[1], last[2], first[3]]


IN_MARGIN, STORED = [5, 5, 40, 40], ROOT / "tests/stored"


@pytest.mark.slow
def test_without_fields_a_stamp_may_cover_the_signature_block_and_nothing_else():
    failed_report = STORED / "8d8414e/split.pdf"

    def mismatches(box, **entries):
        return verify(stamped(failed_report, box, **entries), None).mismatches

    _, bottom, _, top = box_of(failed_report, "Model owner")
    in_block = [40.0, bottom - 50, 560.0, top + 5]
    assert mismatches(in_block) == mismatches([0, 0, 0, 0]) == []
    banner = box_of(failed_report, "Fail")
    for box in (banner, banner[2:] + banner[:2], [*in_block[:3], top + 45], [-9e5, -9e5, 9e5, 9e5]):
        assert "covers part of the report" in mismatches(box)[0]
    assert "page 2 covers" in mismatches(box_of(failed_report, "recall", 1), page=1)[0]
    assert "annotations" in mismatches(in_block, F=8)[0]
    assert "holds no signature" in mismatches(IN_MARGIN)[0]


@pytest.mark.slow
@pytest.mark.parametrize("roles", [[], ["Model owner", "Head of risk"]])
def test_no_stamp_is_allowed_beside_the_own_fields(roles):
    options = {"sections": ["gates"], "sign_off": roles}
    config = write_config(DATA, title="Name Signature Date", models=FROZEN, gates=["recall >= 1"], report=options)
    cmx_report.run(config).write(".", "pdf")
    assert verify(stamped(PDF, [0, 0, 0, 0]), None).mismatches == []
    for box, page in ((IN_MARGIN, 0), (IN_MARGIN, 1), ([5, 5, 5, 400], 0), (box_of(PDF, (*roles, "Fail")[0]), 0)):
        (mismatch,) = verify(stamped(PDF, box, page), None).mismatches
        assert mismatch.startswith(f"Page {page + 1} has a stamp or a signature that is in none")
    for fields in ("[]", json.dumps([["Mine", 0, IN_MARGIN]])):
        shutil.copy(stamped(PDF, IN_MARGIN, T=TextStringObject("Mine")), "forged.pdf")
        writer = pypdf.PdfWriter(clone_from="forged.pdf")
        writer.root_object["/CmxReportSeal"][NameObject("/Fields")] = TextStringObject(fields)
        writer.write("forged.pdf")
        assert "is in none" in verify(Path("forged.pdf"), None).mismatches[0]


@pytest.mark.parametrize("name", ["8d8414e/refused", "0.2.0/band", "0.2.0/signed", "354d65e/weekly"])
def test_no_stamp_is_allowed_in_the_margin_of_a_stored_report(name):
    assert "is in none" in verify(stamped(STORED / f"{name}.pdf", IN_MARGIN), None).mismatches[0]


@pytest.mark.slow
@pytest.mark.parametrize("border", [{"Border": [0, 0, 50]}, {"BS": {"W": 50}}, {}])
def test_a_link_with_a_border_can_cover_a_figure(report, border):
    edited = annotated(PDF, 0, Subtype="Link", Rect=box_of(PDF, "Pass"), C=[1, 1, 1], **border)
    assert "annotations" in verify(edited, None).mismatches[0]
