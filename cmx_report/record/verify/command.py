"""This module runs the checks of `verify` on one PDF, in order."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from cmx_report.record.provenance import config_digest, judging_day
from cmx_report.record.verify.audit import Audit
from cmx_report.record.verify.edits import misplaced_signatures, page_edits
from cmx_report.record.verify.recompute import check_data
from cmx_report.record.verify.report_pdf import ReportPdf
from cmx_report.record.verify.signatures import check_signatures
from cmx_report.record.verify.words import PAGE_ONE_FACTS, check_words
from cmx_report.report.view import ResultView
from cmx_report.report.wording.terms import VERDICTS
from cmx_report.result import NewerFormat, Result, parse_result
from cmx_report.support.errors import Error


def audit_report(path: Path, data: Path | None, trust: Sequence[Path], requires_signed: bool) -> Audit:
    """Checks a PDF's attachments, its pages, its words, its signatures and, if `data` is given, its data."""
    if data is not None and not data.is_dir():
        raise Error(f"--data: {data} is not a folder.")
    pdf, audit = ReportPdf.at(path), Audit()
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
    if pdf.wording not in PAGE_ONE_FACTS:
        raise Error(f"{path}: a newer version of cmx-report drew this report. Upgrade cmx-report to verify it.")
    audit.decision = _decision_lines(result)
    results_sha256, pages = hashlib.sha256(attached[0]).hexdigest(), pdf.pages()
    audit.expect(
        _attachment_problems(pdf, result, results_sha256),
        f"The attachments are those of run {result.provenance.run_id}. The results' SHA-256 is {results_sha256}.",
    )
    audit.expect(page_edits(pdf, pages, result), f"None of the {len(pages)} pages was edited after it was drawn.")
    if "Resources" not in pdf.seal:
        audit.unproved.append(
            "that no chart or letter was swapped, clipped or moved: as in earlier releases, the seal does not record "
            "how the pages use their fonts and charts. Read it beside the output of `cmx-report render`."
        )
    if pdf.signature_fields() or pdf.sealed_fields():
        audit.expect(misplaced_signatures(pdf, result), "No signature covers anything but the signature block.")
    check_words(pdf, pages, result, attached[0], audit)
    check_signatures(pdf, result, trust, requires_signed, audit)
    audit.today += [
        f"The exception for {exception.gate} expired on {exception.expires}, after this report was made."
        for exception in result.exceptions
        if exception.status == "applied" and exception.expires < judging_day()
    ]
    if data is None:
        audit.unproved.append("that the results follow from the data. For that, add --data DIR.")
    else:
        check_data(result, json.loads(attached[0]), data, audit)
    return audit


def _decision_lines(result: Result) -> list[str]:
    try:
        rule = ResultView(result).rule_in_words(result.candidate)
    except (LookupError, StopIteration, ValueError):
        # Comparing the words reports results that contradict themselves.
        return []
    return [
        f"  verdict  {VERDICTS[result.verdict].upper()}: {result.verdict_reason}",
        f"  model    {result.candidate}",
        f"  rule     {rule or 'none'}",
    ]


def _attachment_problems(pdf: ReportPdf, result: Result, results_sha256: str) -> Iterator[str]:
    """Yields each way in which the attached results or config differ from their recorded digests."""
    is_laid_out_from_others = pdf.layout and not results_sha256.startswith(pdf.layout.results)
    if pdf.seal and (pdf.seal.get("Results") != results_sha256 or is_laid_out_from_others):
        yield "The attached results.json is not the one that the pages were drawn from."
    if config_digest(result.config) != result.provenance.config_sha256:
        yield "The config inside results.json does not have the SHA-256 that is recorded for it."
    try:
        configs = [config_digest(json.loads(attached)) for attached in pdf.attachments("config.json")]
    except (ValueError, RecursionError):
        configs = []
    if configs != [result.provenance.config_sha256]:
        yield "The attached config.json is missing, or is not the config of these results."
