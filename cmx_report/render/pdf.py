"""The PDF: an archival file that carries its own results."""

import contextlib
import hashlib
import io
import json
import logging
import re
import warnings
from importlib.metadata import version
from typing import Any

from cmx_report.errors import Error
from cmx_report.render.pages import Pages, built_in_layout
from cmx_report.render.seal import THEMED, add_seal
from cmx_report.render.shaping import shape_chart_text

_SCALES = (1.14, 1.06, 1, 0.92, 0.84, 0.76, 0.68, 0.6, 0.5)
# When only a closing space overflows a line, WeasyPrint breaks that line after its first word.
_TRAILING_SPACE = re.compile(r"(?<![ \n])[ \n]+(?=</(?:p|td|th|figcaption)>)")
_MISSING_GLYPH = re.compile(r"\.notdef glyph.*\(U\+([0-9A-F]+)\)", re.DOTALL)


class PangoMissing(Error):
    def __init__(self) -> None:
        super().__init__(
            "the PDF needs the Pango library, which is not installed. The other outputs were written.\n"
            "  Debian, Ubuntu: sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0\n"
            "  Fedora: sudo dnf install pango\n"
            "  macOS: brew install pango\n"
            "  Windows: install MSYS2, run pacman -S mingw-w64-ucrt-x86_64-pango in it,\n"
            "    and set WEASYPRINT_DLL_DIRECTORIES=C:\\msys64\\ucrt64\\bin"
        )


class _Complaints(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.characters: dict[str, None] = {}
        self.images = 0

    def emit(self, record: logging.LogRecord) -> None:
        if found := _MISSING_GLYPH.match(record.getMessage()):
            self.characters[f"{chr(int(found[1], 16))} (U+{found[1]})"] = None
        self.images += record.getMessage().startswith("Failed to load image")

    def warn(self) -> None:
        if self.characters:
            listed = ", ".join(list(self.characters)[:12])
            fix = "Install one that does, such as Noto (apt install fonts-noto), and render again."
            warnings.warn(f"no installed font has {listed}, so the PDF shows a box instead. {fix}", stacklevel=1)
        if self.images:
            warnings.warn("an image is left out of the PDF, since it is damaged or is not a data: URL.", stacklevel=1)


def _weasyprint() -> Any:
    try:
        # It prints its own advice on stdout, which is kept for the verdict.
        with contextlib.redirect_stdout(io.StringIO()):
            import weasyprint
    except OSError:
        raise PangoMissing from None
    shape_chart_text()
    return weasyprint


def write_pdf(pages: Pages) -> bytes:
    weasyprint, report, complaints = _weasyprint(), pages.report, _Complaints()
    config = json.dumps(report.result.config, indent=2, ensure_ascii=False).encode()
    options = {"pdf_variant": "pdf/a-3u", "pdf_identifier": hashlib.sha256(report.stored).hexdigest()[:32].encode()}
    logger = logging.getLogger("weasyprint")
    logger.addHandler(complaints)
    was_propagating, logger.propagate = logger.propagate, False
    try:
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
            attachments=attachments,
            finisher=lambda _, pdf: _finish(pdf, pages),
            **options,
        )
    finally:
        logger.removeHandler(complaints)
        logger.propagate = was_propagating
    complaints.warn()
    return content


def _finish(pdf: Any, pages: Pages) -> None:
    # PDF/A forbids smoothing of images, which WeasyPrint asks for.
    for each in pdf.objects:
        getattr(each, "extra", {}).pop("Interpolate", None)
    add_seal(pdf, pages.report.results_sha256, _layout(pages))


def _layout(pages: Pages) -> str:
    from weasyprint.text.ffi import pango

    libraries = (version("weasyprint"), version("matplotlib"), str(pango.pango_version()))
    return THEMED if pages.is_themed else " ".join([built_in_layout(), *libraries])


def _laid_out(weasyprint: Any, pages: Pages, options: dict[str, Any]) -> Any:
    """Page one has to be one page, so its type shrinks until it is."""
    from weasyprint.text.fonts import FontConfiguration

    fetcher, fonts = weasyprint.URLFetcher(allowed_protocols=["data"]), FontConfiguration()

    def render(scale: float, only_page_one: bool) -> Any:
        html = weasyprint.HTML(
            string=_TRAILING_SPACE.sub("", pages.html("pdf", scale, only_page_one)), url_fetcher=fetcher
        )
        return html.render(font_config=fonts, **options)

    def fits(document: Any) -> bool:
        return not any("end-of-page-one" in page.anchors for page in document.pages[1:])

    # Laying out is slow, so the first try is at a size that the amount of text makes likely to fit.
    likely = _SCALES[min(2, max(0, (pages.report.page_one_lines - 20) // 4))]
    if fits(document := render(likely, False)):
        return document
    smaller = (scale for scale in _SCALES if scale < likely and fits(render(scale, True)))
    return render(next(smaller, 1), False)
