"""This module writes the PDF, an archival file that carries its own results."""

import bisect
import hashlib
import json
import logging
import os
import re
import threading
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib.metadata import version
from itertools import takewhile
from typing import Any

import pydyf

from cmx_report.config.schema.report import DEFAULT_SECTIONS
from cmx_report.report.charts.text_width import text_width
from cmx_report.report.writers import weasyprint_internals
from cmx_report.report.writers.html import Pages, environment_for
from cmx_report.report.writers.layout import built_in_layout
from cmx_report.report.writers.seal import THEMED, add_seal, stream_content
from cmx_report.report.writers.signature_fields import add_signature_fields
from cmx_report.result import Result
from cmx_report.support.errors import Error

# Those that nearly every report has.
_USUAL_SECTIONS = ("decision", "gates", "models", "priorities", "matrices", "curves", "slices", "data", "metrics")
_SCALES = (1.14, 1.06, 1, 0.92, 0.84, 0.76, 0.7)
# Smaller type would be unreadable, so a page one that fits at none of them runs on, at this scale.
_OVERFLOWING = 0.92
# For each of the first scales, the lines of text from which page one is unlikely to fit at it.
_LINES_TOO_MANY = (26, 29, 40)
# When only a closing space overflows a line, WeasyPrint breaks that line after its first word.
_TRAILING_SPACE = re.compile(r"(?<![ \n])[ \n]+(?=</(?:p|td|th|figcaption)>)")

# WeasyPrint is not safe for threads, so they take turns. A fork waits too, or its child would find the lock taken.
_ONE_PDF = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_ONE_PDF.acquire, after_in_parent=_ONE_PDF.release, after_in_child=_ONE_PDF.release)


class PangoMissing(Error):
    """This error says that WeasyPrint cannot load Pango, and how to install it."""

    def __init__(self, *_: object) -> None:
        super().__init__(
            "the PDF needs the Pango library, which is not installed. The other outputs were written.\n"
            "  Debian, Ubuntu: sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0\n"
            "  Fedora: sudo dnf install pango\n"
            "  macOS: brew install pango,\n"
            '    and export DYLD_FALLBACK_LIBRARY_PATH="$(brew --prefix)/lib:$DYLD_FALLBACK_LIBRARY_PATH"\n'
            "  Windows: install MSYS2, run pacman -S mingw-w64-ucrt-x86_64-pango in it,\n"
            "    and set WEASYPRINT_DLL_DIRECTORIES=C:\\msys64\\ucrt64\\bin"
        )


class _LoggedProblems(logging.Filter):
    """This filter collects the missing characters and images that WeasyPrint logs, to warn of them once.

    It keeps what this thread logs out of the caller's log, and lets any other thread's records through.
    """

    def __init__(self) -> None:
        super().__init__()
        self.characters: dict[str, None] = {}
        self.images = 0
        self._thread = threading.get_ident()

    @contextmanager
    def collecting(self) -> Iterator[None]:
        loggers = [logging.getLogger(name) for name in ("weasyprint", "weasyprint.progress")]
        for logger in loggers:
            logger.addFilter(self)
        try:
            yield
        finally:
            for logger in loggers:
                logger.removeFilter(self)

    def filter(self, record: logging.LogRecord) -> bool:
        if threading.get_ident() != self._thread:
            return True
        if character := weasyprint_internals.missing_character(record.getMessage()):
            code = f"U+{ord(character):04X}"
            self.characters[f"{character} ({code})" if character.isprintable() else code] = None
        self.images += weasyprint_internals.reports_lost_image(record.getMessage())
        return False

    def warn(self) -> None:
        if self.characters:
            listed = ", ".join(list(self.characters)[:12])
            fix = "Install one that does, such as Noto (apt install fonts-noto), and render again."
            warnings.warn(f"no installed font has {listed}, so the PDF shows a box instead. {fix}", stacklevel=1)
        if self.images:
            warnings.warn("an image is left out of the PDF, since it is damaged or is not a data: URL.", stacklevel=1)


@cache
def _weasyprint() -> Any:
    try:
        with weasyprint_internals.quick_library_search():
            import weasyprint
    except OSError:
        raise PangoMissing from None
    from cmx_report.report.writers.weasyprint_internals import charts

    charts.patch_weasyprint()
    return weasyprint


def _fonts(weasyprint: Any) -> Any:
    """Makes a font configuration that has the report's own font. A theme can add to it, so it serves one PDF."""
    from weasyprint.text.fonts import FontConfiguration

    fonts, faces = FontConfiguration(), environment_for(None).get_template("fonts.css").render()
    try:
        weasyprint.CSS(string=faces, font_config=fonts, url_fetcher=weasyprint.URLFetcher(allowed_protocols=["data"]))
    except OSError:
        weasyprint_internals.remove_font_files(fonts)
        raise
    return fonts


def warm_up(is_wanted_now: Callable[[], bool]) -> Any:
    """Does the loading that would otherwise slow a PDF down, and returns the `fonts` for it.

    It stops early once the PDF is wanted. If Pango is missing or the fonts cannot be unpacked, `write_pdf` tries again.
    """
    try:
        weasyprint = _weasyprint()
        fonts = _fonts(weasyprint)
    except (PangoMissing, OSError):
        return None

    def compiling(*names: str) -> list[Callable[[], object]]:
        return [partial(environment_for(None).get_template, f"{name}.html.j2") for name in names]

    steps: list[Callable[[], object]] = [
        Result.model_rebuild,
        *(partial(text_width, "", 1, is_bold) for is_bold in (False, True)),
        *compiling("base", "parts", *(f"sections/{name}" for name in _USUAL_SECTIONS)),
        built_in_layout,
        lambda: weasyprint.HTML(string="<p>.</p>").write_pdf(pdf_variant="pdf/a-3a"),
        *compiling(*(f"sections/{name}" for name in DEFAULT_SECTIONS if name != "explorer")),
    ]
    for step in takewhile(lambda _: not is_wanted_now(), steps):
        step()
    return fonts


def write_pdf(pages: Pages, fonts: Any = None) -> bytes:
    """Returns the report as tagged PDF/A-3a, with its results and config attached and its seal added."""
    problems = _LoggedProblems()
    with _ONE_PDF, problems.collecting():
        weasyprint = _weasyprint()
        fonts = fonts or _fonts(weasyprint)
        try:
            content = _drawn(weasyprint, pages, fonts)
        finally:
            weasyprint_internals.remove_font_files(fonts)
    problems.warn()
    return content


def _drawn(weasyprint: Any, pages: Pages, fonts: Any) -> bytes:
    report = pages.report
    config = json.dumps(report.result.config, indent=2, ensure_ascii=False).encode()
    options = {"pdf_variant": "pdf/a-3a", "pdf_identifier": hashlib.sha256(report.stored).hexdigest()[:32].encode()}
    document = _laid_out(weasyprint, pages, fonts, options)
    attachments = [
        weasyprint.Attachment(
            string=content,
            name=name,
            description=about,
            created=report.created,
            modified=report.created,
            relationship=role,
        )
        for name, content, about, role in (
            ("results.json", report.stored, "Every figure in this report", "Source"),
            ("config.json", config, "The config as it was applied, without secrets", "Supplement"),
        )
    ]
    content: bytes = document.write_pdf(
        attachments=attachments, finisher=lambda _, pdf: _finish(document, pdf, pages), **options
    )
    return content


def _finish(document: Any, pdf: Any, pages: Pages) -> None:
    """Makes the last changes to the pydyf document that WeasyPrint hands to its `finisher`."""
    # PDF/A forbids smoothing of images. CSS's `image-rendering` cannot turn it off for a picture inside an SVG logo.
    for pdf_object in pdf.objects:
        getattr(pdf_object, "extra", {}).pop("Interpolate", None)
    fields = add_signature_fields(document, pdf, pages.report.options.sign_off)
    streams = [pdf_object for pdf_object in pdf.objects if isinstance(pdf_object, pydyf.Stream)]
    for stream in streams:
        stream.stream = [stream_content(stream)]
    add_seal(pdf, pages.report.results_sha256, _layout(pages), _decision_pages(document), fields)
    # pydyf compresses at the highest level, which takes three times as long and saves little.
    for stream in (stream for stream in streams if stream.compress):
        stream.stream, stream.compress = [zlib.compress(stream.stream[0])], False
        stream.extra["Filter"] = "/FlateDecode"


def _decision_pages(document: Any) -> int:
    return next((number for number, page in enumerate(document.pages, 1) if "end-of-page-one" in page.anchors), 1)


def _layout(pages: Pages) -> str:
    """Identifies the templates, code and libraries that draw these pages, for the seal."""
    libraries = (version("weasyprint"), str(weasyprint_internals.pango_version()))
    return THEMED if pages.is_themed else " ".join([built_in_layout(), *libraries])


def _laid_out(weasyprint: Any, pages: Pages, fonts: Any, options: dict[str, Any]) -> Any:
    """Lays out the report, and shrinks the type of page one until it fits on one page, if it can."""
    fetcher = weasyprint.URLFetcher(allowed_protocols=["data"])

    def render(scale: float, only_page_one: bool) -> Any:
        source = _TRAILING_SPACE.sub("", pages.html("pdf", scale, only_page_one))
        if pages.is_themed:
            html = weasyprint.HTML(string=source, url_fetcher=fetcher)
        else:
            html = weasyprint_internals.parsed_built_in(source, fetcher)
        return html.render(font_config=fonts, **options)

    def fits(document: Any) -> bool:
        return _decision_pages(document) == 1

    # Laying out is slow, so the first try is at a size that the amount of text makes likely to fit.
    likely = _SCALES[bisect.bisect(_LINES_TOO_MANY, pages.report.page_one_lines)]
    if fits(document := render(likely, False)):
        return document
    smaller = (scale for scale in _SCALES if scale < likely and fits(render(scale, True)))
    return render(next(smaller, _OVERFLOWING), False)
