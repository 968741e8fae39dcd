"""A page's boxes, rotation and unit, in new reports and in those of earlier releases."""

import os
import shutil
from pathlib import Path

import pypdf
import pytest
from forgery import pdf_object
from support import FROZEN, ROOT, cells, write_config

import cmx_report
from cmx_report.record.verify import verify

pytestmark = pytest.mark.xdist_group("geometry")
STORED = ["format-1/report", "8d8414e/split", "0.2.0/band", "354d65e/weekly"]
THEMES = {
    "overflowing": "h1 { position: relative; left: 200mm }",
    "wide": "@page { size: A3 landscape }",
    "bleeding": "@page { size: 200mm 280mm; bleed: 6mm } @page :first { size: Legal }",
}
CHANGED = "Page 1 was cropped, resized or turned after it was drawn."


def drawn(name, **options):
    cmx_report.run(write_config(cells(97, 13, 3, 187), models=FROZEN, report={"sections": ["data"], **options})).write(
        ".", "pdf"
    )
    return pypdf.PdfWriter(clone_from=shutil.copy("report.pdf", f"{name}.pdf"))


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    os.chdir(tmp_path_factory.mktemp("geometry"))
    drawn("letter", paper="Letter")
    Path("theme").mkdir()
    for name, style in THEMES.items():
        Path("theme/custom.css").write_text(style)
        writer = drawn(name, templates="theme")
        del writer.root_object["/CmxReportSeal"]["/Geometry"]
        writer.write(f"earlier {name}.pdf")
    return {path.stem: path for path in Path.cwd().glob("*.pdf")} | {
        name: ROOT / f"tests/stored/{name}.pdf" for name in STORED
    }


each_report = pytest.mark.parametrize("name", ["letter", *THEMES, *(f"earlier {name}" for name in THEMES), *STORED])


def mismatches(source, own, inherited=None):
    writer = pypdf.PdfWriter(clone_from=source)
    writer.pages[0].update(pdf_object(own))
    writer.root_object["/Pages"].update(pdf_object(inherited or {}))
    writer.write("edited.pdf")
    return verify(Path("edited.pdf"), None).mismatches


@pytest.mark.slow
@each_report
def test_the_same_geometry_in_other_words_verifies(reports, name):
    assert verify(reports[name], None).mismatches == []
    box = [round(float(side), 2) for side in pypdf.PdfReader(reports[name]).pages[0].mediabox]
    assert (
        mismatches(reports[name], {"MediaBox": box, "CropBox": box[2:] + box[:2], "Rotate": 360, "UserUnit": 1}) == []
    )


@pytest.mark.slow
@each_report
def test_any_other_geometry_is_a_mismatch(reports, name):
    left, bottom, right, top = map(float, pypdf.PdfReader(reports[name]).pages[0].mediabox)
    keys, low = ["MediaBox", "CropBox", "BleedBox", "TrimBox", "ArtBox"], [left, bottom, right, top - 330]
    edits = [{key: low} for key in keys] + [{"Rotate": 180}, {"UserUnit": 0.01}]
    edits += [
        dict.fromkeys(keys, box) for box in ([0, 0, right, top - 330], [0, 0, right / 2, top], [0, 99, right, top])
    ]
    for edit in edits:
        assert mismatches(reports[name], edit) == [CHANGED], edit
    for edit in ({"CropBox": low}, {"Rotate": 90}):
        assert CHANGED in mismatches(reports[name], {}, edit), edit


@pytest.mark.slow
def test_a_box_is_inherited_from_a_parent_outside_the_page_tree(reports):
    assert mismatches(reports["letter"], {"Parent": {"Type": "Pages", "CropBox": [0, 0, 612, 400]}}) == [CHANGED]


def test_the_seal_holds_the_width_that_a_theme_chose(reports):
    wider = dict.fromkeys(["MediaBox", "BleedBox", "TrimBox"], (0, 0, 2000, 841.89))
    assert mismatches(reports["wide"], wider) == [CHANGED]
