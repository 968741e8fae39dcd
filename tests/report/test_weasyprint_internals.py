"""What render/writers/weasyprint_internals assumes of WeasyPrint. A failure here means that WeasyPrint changed."""

import ast
import base64
import ctypes.util
import io
import re
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pypdf
import pypdfium2
import pytest
import weasyprint
from manual import enter_checkout
from PIL import Image
from support import ROOT, cells, command, review

from cmx_report.record.verify.report_pdf import ReportPdf
from cmx_report.report.charts.svg import Drawing
from cmx_report.report.outputs import write_outputs
from cmx_report.report.writers import pdf, weasyprint_internals
from cmx_report.report.writers.weasyprint_internals import charts
from cmx_report.result import parse_result

CHANGED = f"WeasyPrint {weasyprint.__version__} differs from what weasyprint_internals expects: "
# The modules that WeasyPrint's API reference documents.
PUBLIC = {"weasyprint", "weasyprint.text.fonts"}


def logged(html, caplog):
    weasyprint.HTML(string=html, url_fetcher=weasyprint.URLFetcher(allowed_protocols=["data"])).write_pdf()
    return caplog.messages


def test_no_other_module_imports_an_internal():
    importers = set()
    for path in (ROOT / "cmx_report").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            modules += [node.module] if isinstance(node, ast.ImportFrom) else []
            if any(module.split(".")[0] == "weasyprint" and module not in PUBLIC for module in modules):
                importers.add(path.parent.name)
    assert importers == {"weasyprint_internals"}


def test_a_label_in_the_reports_font_is_set_as_one_run_and_other_text_is_left_alone():
    def runs(family):
        svg = f'<svg width="99" height="20" font-family="{family}"><text x="1" y="15">label</text></svg>'
        page = pypdf.PdfReader(io.BytesIO(weasyprint.HTML(string=svg).write_pdf())).pages[0]
        return sum(operator == b"Tm" for _, operator in page.get_contents().operations)

    assert isinstance(getattr(weasyprint.svg.Node, "text", None), property), CHANGED + "svg.Node.text is no property."
    charts.patch_weasyprint()
    assert runs("Report") == 1, CHANGED + "patching svg.Node.text no longer sets a label as one run."
    assert runs("serif") == len("label"), CHANGED + "it sets SVG text in runs itself, so the patch may be needless."


def drawn_both_ways(svg, monkeypatch):
    """Which elements were drawn directly, and the pixels, text and places of its characters, both ways."""

    def page():
        drawn = pypdfium2.PdfDocument(weasyprint.HTML(string=svg).write_pdf())[0]
        text = drawn.get_textpage()
        places = [text.get_charbox(index) for index, character in enumerate(text.get_text_range()) if character.strip()]
        return drawn.render(scale=2).to_numpy().astype(int), text.get_text_range(), np.array(places)

    def is_usual(node, plain=charts._is_usual):
        direct.extend([node.tag] * plain(node))
        return plain(node)

    charts.patch_weasyprint()
    direct = []
    monkeypatch.setattr(charts, "_is_usual", is_usual)
    ours = page()
    monkeypatch.setattr(charts, "_is_usual", lambda node: False)
    return direct, ours, page()


def test_shapes_that_are_drawn_directly_have_the_pixels_of_weasyprints(monkeypatch):
    drawing = Drawing(200, 60, "Every usual shape")
    drawing.add('<rect x="5" y="-2" width="60" height="30" fill="#3366cc"/>')
    drawing.fill("M70 5L100 5L85.5 30zM110 5L130 5L120 30z", "#cc6633")
    drawing.stroke("M0 40L90 55.25L190 35", "#222222", 1.5, dashes=(4, 2), opacity=0.5)
    direct, (ours, *_), (plain, *_) = drawn_both_ways(drawing.svg(), monkeypatch)
    assert direct == ["rect", "path", "path"] and (plain < 128).sum() > 10_000
    assert np.array_equal(ours, plain), CHANGED + "it draws rectangles or lines otherwise."


@pytest.mark.parametrize("anchor", ["start", "middle", "end"])
@pytest.mark.parametrize(("words", "is_bold"), [("1,234", True), ("Type “a” שלום", False)])
def test_a_label_that_is_drawn_directly_has_the_place_and_colour_of_weasyprints(words, is_bold, anchor, monkeypatch):
    drawing = Drawing(400, 40, "A label")
    drawing.write(200, 30, words, 20.25, "#3366cc", anchor, is_bold)
    direct, (ours, our_text, our_places), (plain, text, places) = drawn_both_ways(drawing.svg(), monkeypatch)
    assert direct == ["text"] and our_text == text and len(places) == len(words.replace(" ", ""))
    np.testing.assert_allclose(our_places, places, atol=0.01, err_msg=CHANGED + "it places labels otherwise.")
    assert list(ours.min(axis=(0, 1))) == list(plain.min(axis=(0, 1)))


@pytest.mark.parametrize(
    "element",
    [
        '<rect x="5" y="5" width="50%" height="30" fill="#3366cc"/>',
        '<rect x="5" y="5" width="60" height="30" fill="#3366cc" rx="9"/>',
        '<g opacity="0.5" stroke="red"><rect x="5" y="5" width="60" height="30" fill="#3366cc"/></g>',
        '<style>rect { stroke: red }</style><rect x="5" y="5" width="60" height="30" fill="#3366cc"/>',
        '<path d="M5 5C20 50 60 50 80 5" fill="#3366cc"/>',
        '<text x="5" y="20" font-size="9" fill="#000000" text-anchor="start">a <tspan fill="red">b</tspan></text>',
    ],
)
def test_anything_else_in_a_themes_chart_is_left_to_weasyprint(element, monkeypatch):
    svg = f'<svg width="99" height="60" font-family="Report">{element}</svg>'
    direct, (ours, *_), (plain, *_) = drawn_both_ways(svg, monkeypatch)
    assert not direct and np.array_equal(ours, plain) and (plain < 200).any()


@pytest.mark.parametrize("name", ["a < b & “c”", "bell \x07"])
def test_a_page_that_is_read_as_xml_draws_as_it_does_when_read_as_html(name):
    drawing = Drawing(90, 30, name)
    drawing.write(45, 12, name)
    drawing.stroke("M0 20L90 25", "red", 1)
    head = '<head><meta charset="utf-8"><style>tbody td > svg { width: 50% }</style></head>'
    table = f"<table><tr><td>{drawing.svg()}<br>and {drawing.svg()}</td></tr></table>"
    source = f'<!doctype html><html lang="en">{head}<body>{table}</body></html>'
    ours = weasyprint_internals.parsed_built_in(source, weasyprint.URLFetcher())
    drawn, plain = (
        pypdf.PdfReader(io.BytesIO(html.write_pdf())).pages[0] for html in (ours, weasyprint.HTML(string=source))
    )
    assert drawn.get_contents().get_data() == plain.get_contents().get_data(), CHANGED + "a parsed tree is not drawn."
    assert drawn.get_contents().get_data().count(b"90 25 l") == 2


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(path.stem, marks=() if path.stem in ("fraud", "digits") else pytest.mark.full)
        for path in sorted((ROOT / "configs").glob("*.yaml"))
    ],
)
def test_the_shortcuts_and_reading_as_xml_change_no_byte_of_an_example(name, monkeypatch):
    def parsed_as_html(source, fetcher, parsed_as_xml=weasyprint_internals.parsed_built_in):
        with mock.patch("weasyprint.HTML", wraps=weasyprint.HTML) as slow_parser:
            parsed_as_xml(source, fetcher)
        assert not slow_parser.call_args.kwargs["string"], "a built-in template is not well-formed XML."
        return weasyprint.HTML(string=source, url_fetcher=fetcher)

    enter_checkout()
    assert command("run", f"configs/{name}.yaml", "--out", "quick").returncode != 2
    monkeypatch.setattr(weasyprint_internals, "parsed_built_in", parsed_as_html)
    stored = Path("quick/results.json").read_bytes()
    result = parse_result(stored, name)
    theme = result.config.get("report", {}).get("templates")
    write_outputs(result, Path("plain"), "pdf", theme and Path("configs", theme), stored)
    assert Path("quick/report.pdf").read_bytes() == Path("plain/report.pdf").read_bytes(), CHANGED + "a shortcut shows."


def test_the_built_in_styles_use_nothing_that_the_shortcuts_rule_out():
    styles = "".join((ROOT / "templates" / name).read_text("utf-8") for name in ("report.css", "print.css"))
    assert "margin-left" in styles and not re.findall(
        r"-(?:inline|block)[a-z-]*:|(?:inline|block)-size|(?:start|end)-radius|::first-l", styles
    )


def test_the_quick_search_for_libraries_skips_only_names_that_find_nothing():
    source = (Path(weasyprint.__file__).parent / "text/ffi.py").read_text()
    calls = [
        node for node in ast.walk(ast.parse(source)) if getattr(getattr(node, "func", None), "id", "") == "_dlopen"
    ]
    names = [argument.value for call in calls for argument in call.args[1:]]
    assert "pango-1.0" in names, CHANGED + "it no longer lists the names of its libraries."
    plain = ctypes.util.find_library
    with weasyprint_internals.quick_library_search():
        quickly = list(map(ctypes.util.find_library, names))
    assert ctypes.util.find_library is plain
    assert quickly == list(map(plain, names)) and any(quickly)


def test_font_files_can_be_removed_while_their_configuration_lives(monkeypatch):
    (scratch := Path("scratch").absolute()).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    fonts = pdf._fonts(weasyprint)
    assert list(scratch.glob("*/*")), CHANGED + "it no longer unpacks fonts into the temporary folder."
    weasyprint_internals.remove_font_files(fonts)
    assert not list(scratch.iterdir()), CHANGED + "a FontConfiguration no longer removes its folder."


def test_pangos_version_can_be_read():
    assert 14400 <= weasyprint_internals.pango_version() < 100_000, CHANGED + "text.ffi gives no version of Pango."


def test_a_character_that_no_font_has_is_logged(caplog):
    # Unicode has not assigned this code point.
    found = map(weasyprint_internals.missing_character, logged("<p>\u0378</p>", caplog))
    assert "\u0378" in found, CHANGED + f"a missing glyph is now logged as {caplog.messages}."


def test_an_image_that_cannot_be_loaded_is_logged(caplog):
    found = map(weasyprint_internals.reports_lost_image, logged('<img src="data:image/png;base64,AAAA">', caplog))
    assert any(found), CHANGED + f"a damaged image is now logged as {caplog.messages}."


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
