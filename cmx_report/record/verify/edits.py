"""This module finds what was changed on a PDF's pages, or laid over them, after they were drawn."""

import math
from collections.abc import Iterator

from cmx_report.record.verify.geometry import Geometry
from cmx_report.record.verify.report_pdf import Page, ReportPdf
from cmx_report.report.writers.seal import THEMED
from cmx_report.report.writers.signature_fields import field_names
from cmx_report.result import Result
from cmx_report.support import text
from cmx_report.support.errors import quoted


def page_edits(pdf: ReportPdf, pages: list[Page], result: Result) -> Iterator[str]:
    """Yields each way in which the pages differ from the seal, or are annotated."""
    if not pdf.seal:
        yield "The record of what each page drew is gone, so the file was rebuilt by another program."
        return
    sealed, streams = pdf.seal.get("Pages", "").split(), set(pdf.seal.get("Streams", "").split())
    if len(sealed) != len(pages):
        yield f"It has {text.counted(len(pages), 'page')}, and was drawn with {len(sealed)}."
    for number, (page, drawn) in enumerate(zip(pages, sealed, strict=False), 1):
        if page.digest != drawn:
            yield f"Page {number} was changed after it was drawn."
        if added := sorted(set(page.annotations)):
            yield f"Page {number} has annotations that could cover a figure: {text.listed(added)}."
    for number in _reshaped_pages(pdf, pages, result):
        yield f"Page {number} was cropped, resized or turned after it was drawn."
    if any(page.resources - streams for page in pages):
        yield "A font, chart or picture that the pages draw with was changed or added."
    elif not pdf.has_own_resources():
        yield "The fonts, colours, opacity or placing of what the pages draw were changed."
    if overrides := pdf.overrides():
        yield f"It has entries that change what a viewer shows, and was not drawn with them: {text.listed(overrides)}."


def _reshaped_pages(pdf: ReportPdf, pages: list[Page], result: Result) -> Iterator[int]:
    """Yields the number of each page whose geometry is not the one that it was drawn with."""
    paper, sealed = Geometry.of_paper(_report_option(result, "paper")), pdf.sealed_geometry()
    for index, geometry in enumerate(page.geometry for page in pages):
        if pdf.seal.get("Layout") != THEMED:
            is_as_drawn = geometry.matches(paper)
        elif index < len(sealed):
            is_as_drawn = geometry.matches(sealed[index])
        else:
            # A theme can choose any size, and earlier releases did not record it.
            height, text_ends = pdf.drawn_extent(index)
            # It can also let text run off the usual paper. There, only the footer, which is drawn last, has to fit.
            is_as_drawn = geometry.shows(
                height, max(text_ends[-1:] if geometry.matches(paper) else text_ends, default=0)
            )
        if not is_as_drawn:
            yield index + 1


def misplaced_signatures(pdf: ReportPdf, result: Result) -> Iterator[str]:
    """Yields a sentence for each altered field, and for each page that shows a signature where none belongs."""
    roles, fields = roles_of(result), pdf.signature_fields()
    own = {drawn.name: drawn for drawn in pdf.sealed_fields() if drawn.name in field_names(roles)}
    for name, drawn in own.items():
        found = [field for field in fields if field.name == name]
        if len(found) != 1 or found[0].page != drawn.page or math.dist(found[0].box, drawn.box) > 1:
            yield f"The signature field of {quoted(name)} was moved, resized, copied or removed."
        elif found[0].has_stamp and not found[0].is_signed:
            yield f"The signature field of {quoted(name)} shows a stamp, and holds no signature."
    # Reports in the first wording have lines to sign on but no fields, so their signers draw their own.
    signers_add_fields = bool(roles) and not own and pdf.wording == "1"
    for index in sorted({field.page for field in fields if field.is_visible}):
        shown = [field for field in fields if field.page == index and field.is_visible]
        signers = len(roles) if index == pdf.decision_pages - 1 else 0
        if not signers_add_fields and any(field.name not in own for field in shown):
            yield f"Page {index + 1} has a stamp or a signature that is in none of the report's signature fields."
        elif pdf.is_covered(index, [field.box for field in shown], signers):
            yield f"A signature on page {index + 1} covers part of the report. It belongs in the signature block."
        elif signers_add_fields:
            stamps = [field.box for field in shown if field.has_stamp and not field.is_signed]
            if pdf.is_covered(index, stamps, signers, blank_counts=True):
                yield f"Page {index + 1} has a stamp outside the signature block, which holds no signature."


def roles_of(result: Result) -> list[str]:
    """Gives the roles that sign."""
    roles = _report_option(result, "sign_off")
    return list(map(str, roles)) if isinstance(roles, list) else []


def _report_option(result: Result, key: str) -> object:
    """Reads a key under `report`, from a stored config that anyone may have edited."""
    report = result.config.get("report")
    return report.get(key) if isinstance(report, dict) else None
