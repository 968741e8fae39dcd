"""This package checks whether a report PDF says what its results and its data say."""

from collections.abc import Sequence
from pathlib import Path

from cmx_report.record.verify.audit import Audit

__all__ = ["Audit", "verify"]


def verify(path: Path, data: Path | None, trust: Sequence[Path] = (), requires_signed: bool = False) -> Audit:
    """Checks the PDF at `path` against its attached results, and those against the files in `data` if it is given.

    `trust` has the certificates that its signatures have to lead to.
    """
    # Imported late, so that reading a PDF's attachment with `report_pdf` does not wait for the whole review.
    from cmx_report.record.verify.command import audit_report

    return audit_report(path, data, trust, requires_signed)
