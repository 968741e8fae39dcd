"""What decides a page's look besides its content, in new reports and in those of earlier releases."""

import base64
import io
import os
import shutil
from pathlib import Path

import pypdf
import pypdfium2
import pytest
from forgery import pdf_object
from PIL import Image
from pypdf.generic import ArrayObject, FloatObject, StreamObject
from support import FROZEN, ROOT, cells, command, write_config

import cmx_report
from cmx_report.record.verify import verify
from cmx_report.record.verify.report_pdf import _reachable

pytestmark = pytest.mark.xdist_group("resources")
CHANGED = "The fonts, colours, opacity or placing of what the pages draw were changed."
STORED = ROOT / "tests/stored"
# It makes WeasyPrint write every kind of resource: groups, masks, patterns, shadings, pictures and colour spaces.
THEME = """
h1 { opacity: 0.5; color: lab(40 60 30); background: linear-gradient(red, transparent) }
h2 { opacity: 0.9; color: rgb(0 0 0 / 0.333333333); background: url(data:image/png;base64,%s) }
"""


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    os.chdir(tmp_path_factory.mktemp("resources"))
    Image.new("RGBA", (9, 9), (90, 200, 130, 128)).save(picture := io.BytesIO(), "png")
    Path("theme").mkdir()
    Path("theme/custom.css").write_text(THEME % base64.b64encode(picture.getvalue()).decode())
    options = {"sections": ["gates", "curves"], "templates": "theme", "sign_off": ["Model owner"]}
    config = write_config(cells(97, 13, 3, 187), models=FROZEN, gates=["recall >= 0.99"], report=options)
    cmx_report.run(config).write(".", "pdf")
    shutil.copy("report.pdf", "new.pdf")
    writer = pypdf.PdfWriter(clone_from="new.pdf")
    del writer.root_object["/CmxReportSeal"]["/Resources"]
    writer.write("earlier.pdf")
    return {name: Path.cwd() / f"{name}.pdf" for name in ("new", "earlier")} | {
        "stored": STORED / "format-1/report.pdf"
    }


def edited(source, edit):
    writer = pypdf.PdfWriter(clone_from=source)
    edit(writer)
    writer.write("edited.pdf")
    return Path("edited.pdf")


def pictures(path):
    return [page.render(0.7).to_pil() for page in pypdfium2.PdfDocument(path.read_bytes())]


def resources(writer):
    return list(_reachable(writer.pages[0]["/Resources"]))


def setting(having, **entries):
    """An edit to each resource that has this key, or this subtype."""

    def edit(writer):
        for resource in resources(writer):
            if having in resource or resource.get("/Subtype") == having:
                resource.update(pdf_object(entries))

    return edit


def swapping(kind):
    def edit(writer):
        named = writer.pages[0]["/Resources"][kind]
        named.update(dict(zip(list(named), [*list(named.values())[1:], next(iter(named.values()))], strict=True)))

    return edit


def without_font_files(writer):
    for resource in resources(writer):
        for key in ("/FontFile2", "/FontFile3"):
            resource.pop(key, None)


def on_a_hidden_layer(writer):
    layer = writer._add_object(pdf_object({"Type": "OCG", "Name": pypdf.generic.TextStringObject("Hidden")}))
    writer.root_object.update(pdf_object({"OCProperties": {"OCGs": [layer], "D": {"OFF": [layer]}}}))
    setting("/Form", OC=layer)(writer)


def with_other_default_colours(writer):
    white = ["CalRGB", {"WhitePoint": [0.95, 1, 1.09], "Gamma": [0.01] * 3}]
    writer.pages[0]["/Resources"]["/ColorSpace"].update(pdf_object({"DefaultRGB": white}))


NEVER_WRITTEN = {
    "opacity": setting("/ca", ca=0),
    "blend mode": setting("/ca", BM="Difference"),
    "states swapped": swapping("/ExtGState"),
    "fonts swapped": swapping("/Font"),
    "encoding": setting("/Type0", Encoding="Identity-V"),
    "font files removed": without_font_files,
    "matrix": setting("/Form", Matrix=[1, 0, 0, 1, 40, 0]),
    "drawings removed": lambda writer: writer.pages[0]["/Resources"]["/XObject"].clear(),
    "drawings of another type": setting("/Form", Subtype="PS"),
    "layer": on_a_hidden_layer,
}
SEALED_ONLY = {
    "widths": setting("/W", W=[0, 999, 100]),
    "bounding box": setting("/Form", BBox=[0, 0, 1, 1]),
    "drawings swapped": swapping("/XObject"),
    "colour space": lambda writer: writer.pages[0]["/Resources"]["/ColorSpace"].update(
        pdf_object({"lab-d50": "DeviceRGB"})
    ),
    "gradient": setting("/C0", N=50),
    "pattern": setting("/XStep", XStep=99),
    "picture": setting("/Image", Decode=[1, 0] * 3),
    "mask": setting("/G", S="Alpha"),
}
EDITS = NEVER_WRITTEN | SEALED_ONLY


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "edit"),
    [*(("new", edit) for edit in EDITS), *((name, edit) for name in ("earlier", "stored") for edit in NEVER_WRITTEN)],
)
def test_an_edit_that_shows_is_a_mismatch(reports, name, edit):
    path = edited(reports[name], EDITS[edit])
    assert pictures(path) != pictures(reports[name])
    assert CHANGED in verify(path, None).mismatches


@pytest.mark.parametrize("name", ["new", "earlier"])
@pytest.mark.parametrize("edit", [with_other_default_colours, setting("/I", K=pypdf.generic.BooleanObject(True))])
def test_an_edit_that_only_some_viewers_show_is_a_mismatch(reports, name, edit):
    assert verify(edited(reports[name], edit), None).mismatches == [CHANGED]


@pytest.mark.slow
def test_a_stored_report_with_invisible_text_exits_with_1():
    done = command("verify", edited(STORED / "354d65e/weekly.pdf", EDITS["opacity"]))
    assert done.returncode == 1
    assert CHANGED in " ".join(done.stdout.split())


SCRIPT = {"S": "JavaScript"}
OVERRIDES = {
    "Group": lambda writer: writer.pages[0].update(pdf_object({"Group": {"S": "Transparency", "CS": "DeviceGray"}})),
    "AA": lambda writer: writer.pages[1].update(pdf_object({"AA": {"O": SCRIPT}})),
    "OpenAction": lambda writer: writer.root_object.update(pdf_object({"OpenAction": SCRIPT})),
    "JavaScript": lambda writer: writer.root_object["/Names"].update(pdf_object({"JavaScript": {"Names": []}})),
    "Collection": lambda writer: writer.root_object.update(pdf_object({"Collection": {}})),
    "XFA": lambda writer: writer.root_object.update(pdf_object({"AcroForm": {"XFA": []}})),
    "Filter": lambda writer: writer.pages[0]["/Contents"].update(pdf_object({"Filter": ["FlateDecode", "DCTDecode"]})),
    "Count": lambda writer: writer.root_object["/Pages"].update(pdf_object({"Count": 1})),
}


@pytest.mark.parametrize("name", ["new", "earlier"])
@pytest.mark.parametrize("entry", OVERRIDES)
def test_an_entry_that_overrides_the_pages_is_named(reports, name, entry):
    (mismatch,) = verify(edited(reports[name], OVERRIDES[entry]), None).mismatches
    assert mismatch.endswith(f"was not drawn with them: {entry}.")


def test_pages_in_another_order(reports):
    path = edited(reports["new"], lambda writer: writer.root_object["/Pages"]["/Kids"].reverse())
    assert "Page 1 was changed after it was drawn." in verify(path, None).mismatches


def test_another_output_profile(reports):
    def edit(writer):
        (profile := StreamObject()).set_data(b"other")
        writer.root_object["/OutputIntents"][0].update(pdf_object({"DestOutputProfile": writer._add_object(profile)}))

    assert "changed or added" in verify(edited(reports["new"], edit), None).mismatches[0]


def saved_otherwise(writer):
    for resource in resources(writer):
        if "/BBox" in resource:
            resource.update(pdf_object({"BBox": ArrayObject(FloatObject(f"{side:.6g}") for side in resource["/BBox"])}))
    setting("/ExtGState", ProcSet=["PDF", "Text"])(writer)
    writer.root_object.update(pdf_object({"OpenAction": [writer.pages[0].indirect_reference, "Fit"]}))
    writer.compress_identical_objects()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["new", "earlier", "stored"])
def test_the_same_look_in_other_bytes_verifies(reports, name):
    pypdfium2.PdfDocument(reports[name]).save("pdfium.pdf")
    for path in (reports[name], Path("pdfium.pdf"), edited(reports[name], saved_otherwise)):
        audit = verify(path, None)
        assert audit.mismatches == [], path
        assert any("swapped, clipped or moved" in line for line in audit.unproved) == (name != "new")
