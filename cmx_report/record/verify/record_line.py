"""What page one holds from version 3 on. None of it depends on how a release words the page."""

from cmx_report.record.verify import wording_1
from cmx_report.report.record_line import record_line, thresholds, verdict
from cmx_report.result import Result


def page_one_facts(result: Result) -> list[str]:
    """The record line, its figures once more, and the sentences that the results themselves store."""
    point, report = result.measured(result.candidate).chosen(result.priorities[0].name), result.config.get("report", {})
    counts = []
    if point and (cells := point.counts):
        # With reviews, the matrix shows the reviewed cases in place of tp and tn.
        counts = [cells.fp, cells.fn, *(point.reviewed or (cells.tp, cells.tn))]
    stored = [result.verdict_reason, report.get("purpose") or "", *report.get("limitations", [])]
    stored += [words for exception in result.exceptions for words in (exception.approved_by, exception.reason)]
    return [
        record_line(result),
        verdict(result),
        *thresholds(result),
        *map(wording_1.count, counts),
        *(words.replace("“", "").replace("”", "") for words in stored),
    ]
