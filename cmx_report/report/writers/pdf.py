"""This module writes the PDF, an archival file that carries its own results."""

import bisect
import errno
import json
import logging
import re
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from markupsafe import Markup

from cmx_report.report.drawing_lock import DRAWING
from cmx_report.report.report import Report
from cmx_report.report.writers.html import Pages, environment_for
from cmx_report.report.writers.seal import THEMED, SealedLayout, add_seal, digest
from cmx_report.report.writers.signature_fields import add_signature_fields
from cmx_report.result import parse_result
from cmx_report.support.errors import Error

# The sizes of type that page one is tried at, as multiples of the usual one. The last gives 7.5 points.
_SCALES = (1.18, 1.08, 1, 0.93, 0.855)
# A page one that fits at none of them runs on at this scale, and the next section follows on the same page.
_OVERFLOWING = 0.95
# For each of the first scales, the lines of text from which page one is unlikely to fit at it.
_LINES_TOO_MANY = (26, 29, 40)
# When only a closing space overflows a line, WeasyPrint breaks that line after its first word.
_TRAILING_SPACE = re.compile(r"(?<![ \n])[ \n]+(?=</(?:p|td|th|figcaption)>)")
_MISSING_GLYPH = re.compile(r"\.notdef glyph.*\(U\+([0-9A-F]+)\)", re.DOTALL)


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
        self.has_lost_image = False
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
        if missing := _MISSING_GLYPH.match(record.getMessage()):
            character = chr(int(missing[1], 16))
            code = f"U+{ord(character):04X}"
            self.characters[f"{character} ({code})" if character.isprintable() else code] = None
        elif record.getMessage().startswith("Failed to load image"):
            self.has_lost_image = True
        return False

    def warn(self) -> None:
        if self.characters:
            listed = ", ".join(list(self.characters)[:12])
            fix = "Install one that does, such as Noto (apt install fonts-noto), and render again."
            warnings.warn(f"no installed font has {listed}, so the PDF shows a box instead. {fix}", stacklevel=1)
        if self.has_lost_image:
            warnings.warn("an image is left out of the PDF, since it is damaged or is not a data: URL.", stacklevel=1)


@contextmanager
def needing_temporary_room() -> Iterator[None]:
    """Turns a lack of room into an `Error`. The body must write nowhere but in the temporary folder."""
    try:
        yield
    except OSError as error:
        fix = "The PDF's fonts are unpacked there. Make room, or set TMPDIR to a folder that has some."
        try:
            folder = tempfile.gettempdir()
        except FileNotFoundError:
            raise Error(f"every temporary folder is full or cannot be written to. {fix}") from None
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise Error(f"the temporary folder {folder} is full ({error.strerror}). {fix}") from None


def _weasyprint() -> Any:
    """Imports WeasyPrint, which fails if Pango is not installed."""
    try:
        import weasyprint
    except OSError:
        raise PangoMissing from None
    from cmx_report.report.writers.weasyprint_internals import shape_chart_labels

    shape_chart_labels()
    return weasyprint


def write_pdf(pages: Pages) -> bytes:
    """Returns the report as tagged PDF/A-3a, with its results and config attached and its seal added."""
    problems = _LoggedProblems()
    with DRAWING, problems.collecting():
        content = _drawn(_weasyprint(), pages)
    problems.warn()
    return content


def write_plain_pdf(html: str) -> bytes:
    """Returns a page that is no report as tagged PDF/A-3a, with no results and no seal."""
    problems, options = _LoggedProblems(), {"pdf_variant": "pdf/a-3a", "pdf_identifier": digest(html.encode()).encode()}
    with DRAWING, problems.collecting():
        content: bytes = _renderer(_weasyprint(), options)(_TRAILING_SPACE.sub("", html)).write_pdf(**options)
    problems.warn()
    return content


def _drawn(weasyprint: Any, pages: Pages) -> bytes:
    report = pages.report
    config = json.dumps(report.result.config, indent=2, ensure_ascii=False).encode()
    options = {"pdf_variant": "pdf/a-3a", "pdf_identifier": digest(report.stored).encode()}
    document = _laid_out(weasyprint, pages, options)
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
    layout = THEMED if pages.is_themed else str(layout_of(pages.report.stored, pages.report.drawn))
    add_seal(pdf, pages.report.results_sha256, layout, _decision_pages(document), fields)


def _decision_pages(document: Any) -> int:
    return next((number for number, page in enumerate(document.pages, 1) if "end-of-page-one" in page.anchors), 1)


def layout_of(stored: bytes, charts: dict[str, Markup]) -> SealedLayout:
    """Identifies what the built-in templates draw from a results.json here. Equal layouts give the same words.

    It reads `stored` afresh, as `verify` does. If pages drawn from other figures sealed the digest of their own HTML,
    they would pass for the work of another version, and get the lesser check. `charts` has those that are drawn
    already, and gains the rest.
    """
    pages = Pages(Report(parse_result(stored, "results.json"), stored, charts), None)
    # The font and the scales decide where lines and pages break.
    drawn = [_source(pages, _likely_scale(pages)), _font_faces(), _SCALES, _OVERFLOWING]
    _weasyprint()
    from cmx_report.report.writers.weasyprint_internals import pango_version

    return SealedLayout(digest(stored), digest(json.dumps(drawn).encode()), version("weasyprint"), str(pango_version()))


def _renderer(weasyprint: Any, options: dict[str, Any]) -> Callable[[str], Any]:
    """Gives a function that lays out HTML in the report's font, and fetches nothing."""
    from weasyprint.text.fonts import FontConfiguration

    # A theme can add to the fonts, so each PDF has its own configuration.
    fonts, fetcher = FontConfiguration(), weasyprint.URLFetcher(allowed_protocols=["data"])
    weasyprint.CSS(string=_font_faces(), font_config=fonts, url_fetcher=fetcher)
    return lambda html: weasyprint.HTML(string=html, url_fetcher=fetcher).render(font_config=fonts, **options)


def _laid_out(weasyprint: Any, pages: Pages, options: dict[str, Any]) -> Any:
    """Lays out the report, and shrinks the type of page one until it fits on one page, if it can."""
    lay_out = _renderer(weasyprint, options)

    def render(scale: float, only_page_one: bool) -> Any:
        return lay_out(_source(pages, scale, only_page_one))

    def fits(document: Any) -> bool:
        return _decision_pages(document) == 1

    likely = _likely_scale(pages)
    if fits(document := render(likely, False)):
        return document
    smaller = (scale for scale in _SCALES if scale < likely and fits(render(scale, True)))
    return render(next(smaller, _OVERFLOWING), False)


def _likely_scale(pages: Pages) -> float:
    """Gives the largest scale at which page one is likely to fit. Laying out is slow, so that one is tried first."""
    return _SCALES[bisect.bisect(_LINES_TOO_MANY, pages.report.page_one_lines)]


def _source(pages: Pages, scale: float, only_page_one: bool = False) -> str:
    return _TRAILING_SPACE.sub("", pages.html("pdf", scale, only_page_one, runs_on=scale == _OVERFLOWING))


def _font_faces() -> str:
    """Gives the CSS that embeds the report's own font."""
    return environment_for(None).get_template("fonts.css").render()
