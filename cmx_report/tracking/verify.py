"""`verify`: whether a PDF's pages say what its attached results say."""

import difflib
import hashlib
import json
import warnings
from collections.abc import Iterator
from pathlib import Path

from cmx_report import text
from cmx_report.errors import Error, quoted
from cmx_report.render.decision import Decision
from cmx_report.render.pages import Pages
from cmx_report.render.pdf import PangoMissing, write_pdf
from cmx_report.render.report import Report
from cmx_report.render.seal import THEMED
from cmx_report.result import NewerFormat, Result, parse_result
from cmx_report.review.provenance import config_digest
from cmx_report.tracking.audit import Audit
from cmx_report.tracking.recompute import check_data
from cmx_report.tracking.signed_pdf import Page, SignedPdf

_CONTEXT_WORDS = 4


def verify(path: Path, data: Path | None) -> Audit:
    if data is not None and not data.is_dir():
        raise Error(f"--data: {data} is not a folder.")
    pdf, audit = SignedPdf.at(path), Audit()
    attached = pdf.attachments("results.json")
    if not attached and not pdf.seal:
        raise Error(f"{path}: this is not a report of cmx-report, or it was printed again and lost its results.")
    if len(attached) != 1:
        audit.mismatches.append(f"{len(attached)} files named results.json are attached, where a report has one.")
        return audit
    try:
        result = parse_result(attached[0], "the attached results.json")
    except Error as error:
        if isinstance(error, NewerFormat):
            raise
        audit.mismatches.append(str(error))
        return audit
    results_sha256, pages = hashlib.sha256(attached[0]).hexdigest(), pdf.pages()
    audit.expect(
        _attachments(pdf, result, results_sha256),
        f"The attachments are those of run {result.provenance.run_id}. The results' SHA-256 is {results_sha256}.",
    )
    audit.expect(_edits(pdf, pages), f"None of the {len(pages)} pages was edited after it was drawn.")
    _compare_words(pdf, pages, result, attached[0], audit)
    audit.unproved += [
        f"that the signature on page {number} is valid, or covers no figure. Check it in a PDF reader."
        for number, page in enumerate(pages, 1)
        if "signature" in page.annotations
    ]
    if data is None:
        audit.unproved.append("that the results follow from the data. For that, add --data DIR.")
    else:
        check_data(result, json.loads(attached[0]), data, audit)
    return audit


def _attachments(pdf: SignedPdf, result: Result, results_sha256: str) -> Iterator[str]:
    if pdf.seal and pdf.seal.get("Results") != results_sha256:
        yield "The attached results.json is not the one that the pages were drawn from."
    if config_digest(result.config) != result.provenance.config_sha256:
        yield "The config inside results.json does not have the SHA-256 that is recorded for it."
    try:
        configs = [config_digest(json.loads(each)) for each in pdf.attachments("config.json")]
    except (ValueError, RecursionError):
        configs = []
    if configs != [result.provenance.config_sha256]:
        yield "The attached config.json is missing, or is not the config of these results."


def _edits(pdf: SignedPdf, pages: list[Page]) -> Iterator[str]:
    if not pdf.seal:
        yield "The record of what each page drew is gone, so the file was rebuilt by another program."
        return
    sealed, streams = pdf.seal.get("Pages", "").split(), set(pdf.seal.get("Streams", "").split())
    if len(sealed) != len(pages):
        yield f"It has {text.counted(len(pages), 'page')}, and was drawn with {len(sealed)}."
    for number, (page, drawn) in enumerate(zip(pages, sealed, strict=False), 1):
        if page.digest != drawn or page.is_cropped:
            yield f"Page {number} was changed after it was drawn."
        if added := sorted(set(page.annotations) - {"signature"}):
            yield f"Page {number} has annotations that could cover a figure: {text.listed(added)}."
    if any(page.resources - streams for page in pages):
        yield "A font, chart or picture that the pages draw with was changed or added."


def _compare_words(pdf: SignedPdf, pages: list[Page], result: Result, stored: bytes, audit: Audit) -> None:
    """The seal shows edits. This also catches one whose author wrote a new seal."""
    try:
        again = _redrawn(result, stored) if pdf.seal.get("Layout") != THEMED else None
        facts = list(_absent_facts(pdf, result)) if pages else []
    except (Error, LookupError, StopIteration, AssertionError, ValueError, ArithmeticError):
        audit.mismatches.append("The attached results contradict themselves, so no report can be drawn from them.")
        return
    fresh = again.pages() if again and again.seal["Layout"] == pdf.seal.get("Layout") else []
    # Other fonts break lines and pages elsewhere. Once an edit is known, the words still help to name it.
    if again and fresh and (audit.mismatches or _fonts(fresh) == _fonts(pages)):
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


def _redrawn(result: Result, stored: bytes) -> SignedPdf | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return SignedPdf(write_pdf(Pages(Report(result, stored), None)), "the report as drawn again")
    except PangoMissing:
        return None


def _fonts(pages: list[Page]) -> set[str]:
    return {font for page in pages for font in page.fonts}


def _reworded(pdf: SignedPdf, pages: list[Page], again: SignedPdf, fresh: list[Page]) -> Iterator[str]:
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


def _absent_facts(pdf: SignedPdf, result: Result) -> Iterator[str]:
    """What page one holds in every version."""
    decision, shown = Decision(result), "".join(pdf.words(0)).replace("`", "")
    point = decision.point(result.candidate)
    counts = map(text.count, point.counts.model_dump().values()) if point and point.counts else ()
    for fact in (result.provenance.run_id, decision.verdict, result.verdict_reason, decision.rule or "", *counts):
        # Text in other scripts comes out of a PDF reordered or reshaped.
        if fact.isascii() and "".join(fact.split()).replace("`", "") not in shown:
            yield f"Page one does not show {quoted(fact)}."
