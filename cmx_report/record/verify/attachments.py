"""This module checks that a PDF's attachments belong to its pages and to one another."""

import json
from collections.abc import Iterator

from cmx_report.record.provenance import config_digest
from cmx_report.record.verify.report_pdf import ReportPdf
from cmx_report.result import Result


def attachment_problems(pdf: ReportPdf, result: Result, results_sha256: str) -> Iterator[str]:
    """Yields each way in which the attached results or config differ from their recorded digests."""
    if pdf.seal and pdf.seal.get("Results") != results_sha256:
        yield "The attached results.json is not the one that the pages were drawn from."
    if config_digest(result.config) != result.provenance.config_sha256:
        yield "The config inside results.json does not have the SHA-256 that is recorded for it."
    try:
        configs = [config_digest(json.loads(attached)) for attached in pdf.attachments("config.json")]
    except (ValueError, RecursionError):
        configs = []
    if configs != [result.provenance.config_sha256]:
        yield "The attached config.json is missing, or is not the config of these results."
