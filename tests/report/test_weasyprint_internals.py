"""What the PDF's writer assumes of WeasyPrint. A failure here means that WeasyPrint changed."""

import ast
import base64
import subprocess
import sys
from pathlib import Path

import pypdfium2
import pytest
from PIL import Image
from support import ROOT, cells, review

from cmx_report.record.verify.report_pdf import ReportPdf
from cmx_report.report.writers import weasyprint_internals

# The modules that WeasyPrint's API reference documents.
PUBLIC = {"weasyprint", "weasyprint.text.fonts"}
HEBREW = "שלום"


@pytest.mark.slow
def test_no_other_module_imports_an_internal():
    importers = set()
    for path in (ROOT / "cmx_report").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            modules += [node.module] if isinstance(node, ast.ImportFrom) else []
            if any(module.split(".")[0] == "weasyprint" and module not in PUBLIC for module in modules):
                importers.add(path.stem)
    assert importers == {"weasyprint_internals"}


def test_a_hebrew_label_is_back_to_front_without_the_patch_and_other_fonts_are_left_alone():
    # The patch is never undone, so it takes a new process to draw without it.
    program = f"""
import weasyprint
from cmx_report.report.writers.weasyprint_internals import shape_chart_labels

def draw(name, family):
    svg = f'<svg width="99" height="20" font-family="{{family}}"><text x="1" y="15">{HEBREW}</text></svg>'
    weasyprint.HTML(string=svg).write_pdf(name)

draw("plain.pdf", "Report")
shape_chart_labels()
draw("patched.pdf", "Report")
draw("other.pdf", "serif")
"""
    subprocess.run([sys.executable, "-c", program], check=True)

    def from_right_to_left(name):
        text = pypdfium2.PdfDocument(name)[0].get_textpage()
        lefts = {text.get_text_range(index, 1): text.get_charbox(index)[0] for index in range(text.count_chars())}
        return "".join(sorted(HEBREW, key=lefts.get, reverse=True))

    assert from_right_to_left("patched.pdf") == HEBREW, "patching svg.Node.text no longer shapes a label as a whole."
    assert from_right_to_left("plain.pdf") == HEBREW[::-1], "WeasyPrint now shapes SVG text itself: drop the patch."
    assert from_right_to_left("other.pdf") == HEBREW[::-1]


def test_pangos_version_can_be_read():
    assert 14400 <= weasyprint_internals.pango_version() < 100_000


def test_a_character_that_no_font_has_and_an_image_that_cannot_be_loaded_are_warned_of():
    Path("logo.png").write_bytes(b"not a picture")
    # Unicode has not assigned this code point.
    result = review(cells(5, 1, 1, 5), title="\u0378", report={"logo": "logo.png", "sections": ["gates"]})
    with pytest.warns(UserWarning) as caught:
        result.write(".", "pdf")
    character, image = (str(warning.message) for warning in caught if warning.category is UserWarning)
    assert "no installed font has U+0378" in character and "an image is left out" in image


@pytest.mark.slow
def test_the_finisher_seals_every_stream_and_smooths_no_picture_even_inside_an_svg_logo():
    Image.new("RGB", (6, 3), "navy").save("inner.jpg")
    inner = base64.b64encode(Path("inner.jpg").read_bytes()).decode()
    Path("logo.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="60" height="30">'
        f'<image width="60" height="30" href="data:image/jpeg;base64,{inner}"/></svg>'
    )
    review(cells(5, 1, 1, 5), report={"logo": "logo.svg", "sections": ["gates"]}).write(".", "pdf")
    content, pdf = Path("report.pdf").read_bytes(), ReportPdf.at(Path("report.pdf"))
    assert b"/Subtype /Image" in content and b"/Interpolate" not in content, "WeasyPrint builds its images otherwise."
    assert [page.digest for page in pdf.pages()] == pdf.seal["Pages"].split(), "pydyf writes its streams otherwise."
    assert all(page.resources <= set(pdf.seal["Streams"].split()) for page in pdf.pages())
