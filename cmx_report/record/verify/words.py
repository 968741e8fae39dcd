"""This module checks that the words on a PDF's pages are those that its attached results give."""

import difflib
import re
import warnings
from collections.abc import Iterator

from cmx_report.record.verify import record_line, wording_1, wording_2
from cmx_report.record.verify.audit import Audit
from cmx_report.record.verify.report_pdf import Page, ReportPdf
from cmx_report.report.record_line import RECORD
from cmx_report.report.report import Report
from cmx_report.report.writers.html import Pages
from cmx_report.report.writers.pdf import PangoMissing, layout_of, needing_temporary_room, write_pdf
from cmx_report.report.writers.seal import THEMED
from cmx_report.result import Result
from cmx_report.support import text
from cmx_report.support.errors import Error, quoted

_CONTEXT_WORDS = 4
# For each version of the wording, what page one says.
PAGE_ONE_FACTS = {"1": wording_1.page_one_facts, "2": wording_2.page_one_facts, "3": record_line.page_one_facts}


@needing_temporary_room()
def check_words(pdf: ReportPdf, pages: list[Page], result: Result, stored: bytes, audit: Audit) -> None:
    """Compares the pages' words with the results, which catches an edit whose author also wrote a new seal.

    Every word is compared if this version gives the results the sealed layout. Otherwise only the decision is.
    """
    try:
        again = _redrawn(pdf, result, stored) if pdf.seal.get("Layout") != THEMED else None
        facts = list(_absent_facts(pdf, result)) if pages else []
    except (Error, LookupError, StopIteration, AssertionError, ValueError, ArithmeticError, AttributeError, TypeError):
        audit.mismatches.append("The attached results contradict themselves, so no report can be drawn from them.")
        return
    fresh = again.pages() if again else []
    # Other fonts break lines and pages elsewhere. Once an edit is known, the words still help to name it.
    if again and (audit.mismatches or _fonts(fresh) == _fonts(pages)):
        audit.expect(
            _reworded(pdf, pages, again, fresh), "Drawn again from the results, every page has the same words."
        )
        return
    if pdf.seal.get("Layout") == THEMED and facts:
        audit.unproved.append("that page one states the decision, since a custom template drew it.")
    else:
        audit.expect(facts, "Page one has the run id, verdict, rule and counts of the results.")
    audit.unproved.append(
        "that every figure is the results' own: other templates, software or fonts drew this file, so it cannot be "
        "drawn again word for word here. Read it beside the output of `cmx-report render`."
    )


def _redrawn(pdf: ReportPdf, result: Result, stored: bytes) -> ReportPdf | None:
    """Draws the report again, unless other software drew it and would have used other words or line breaks."""
    try:
        with warnings.catch_warnings(action="ignore"):
            report = Report(result, stored)
            own, sealed = layout_of(stored, report.drawn), pdf.layout
            # Swapped results give other HTML too, and that must not earn the lesser check.
            if sealed is None or (sealed != own and sealed.results == own.results):
                return None
            return ReportPdf(write_pdf(Pages(report, None)), "the report as drawn again")
    except PangoMissing:
        return None


def _fonts(pages: list[Page]) -> set[str]:
    return {font for page in pages for font in page.fonts}


def _reworded(pdf: ReportPdf, pages: list[Page], again: ReportPdf, fresh: list[Page]) -> Iterator[str]:
    if len(pages) != len(fresh):
        yield f"The results give {text.counted(len(fresh), 'page')}, not {len(pages)}."
    for index in range(min(len(pages), len(fresh))):
        shown, expected = pdf.words(index), again.words(index)
        for kind, start, end, first, last in difflib.SequenceMatcher(None, shown, expected, False).get_opcodes():
            if kind != "equal":
                found, due = (" ".join(words) for words in (shown[start:end], expected[first:last]))
                before = " ".join(shown[max(0, start - _CONTEXT_WORDS) : start])
                place = f"Page {index + 1}" + (f", after {quoted(before)}," if before else "")
                yield f"{place} shows {_words(found)} where the results give {_words(due)}."


def _words(words: str) -> str:
    return quoted(words) if words else "nothing"


def _absent_facts(pdf: ReportPdf, result: Result) -> Iterator[str]:
    """Yields what page one should hold and does not, in the wording that drew it."""
    shown = re.sub("[`“”]", "", "".join(word for index in range(pdf.decision_pages) for word in pdf.words(index)))
    for fact in PAGE_ONE_FACTS[pdf.wording](result):
        due = "".join(fact.split()).replace("`", "")
        # Text in other scripts comes out of a PDF reordered or reshaped.
        if fact.isascii() and due not in shown:
            yield f"Page one does not show {quoted(fact)}."
        elif fact.startswith(RECORD):
            # The other facts have to stand on the page itself, where people read them.
            shown = shown.replace(due, " ")
