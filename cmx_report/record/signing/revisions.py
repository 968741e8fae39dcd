"""This module checks what was appended to a PDF after its first signature or timestamp."""

import io

from pyhanko.pdf_utils.metadata.xmp_xml import meta_from_xmp, parse_xmp
from pyhanko.pdf_utils.reader import HistoricalResolver, PdfFileReader
from pyhanko.sign.diff_analysis import DEFAULT_DIFF_POLICY, ModificationLevel, SuspiciousModification
from pyhanko.sign.validation.status import SignatureCoverageLevel


def has_other_changes(reader: PdfFileReader, content: bytes) -> bool:
    """Tells whether anything was appended but signatures, document timestamps and validation data.

    Each signature's own validation covers the pages and fields. It lets the title change, and ignores trailing bytes.
    """
    if not (every := reader.embedded_signatures):
        return False
    signed = {embedded.signed_revision for embedded in reader.embedded_regular_signatures}
    timestamped = {embedded.signed_revision for embedded in reader.embedded_timestamp_signatures}
    for revision in set(range(every[0].signed_revision + 1, reader.total_revisions)) - signed:
        before, after = reader.get_historical_resolver(revision - 1), reader.get_historical_resolver(revision)
        if _description(before) != _description(after):
            return True
        if revision not in timestamped and not _adds_validation_data(before, after):
            return True
    if every[-1].signed_revision == reader.total_revisions - 1:
        return every[-1].evaluate_signature_coverage() is not SignatureCoverageLevel.ENTIRE_FILE
    last_table = reader.xrefs.get_xref_container_info(reader.total_revisions - 1)
    return bool(content[last_table.end_location :].partition(b"%%EOF")[2].strip())


def _description(revision: HistoricalResolver) -> list[object]:
    """Gives what a viewer shows of the file's properties, which both its information and its XMP can hold."""
    records = [revision.document_meta_view]
    if "/Metadata" in revision.root:
        records.append(meta_from_xmp(parse_xmp(io.BytesIO(revision.root["/Metadata"].data))))
    return [(record.title, record.author, record.subject, record.keywords) for record in records]


def _adds_validation_data(before: HistoricalResolver, after: HistoricalResolver) -> bool:
    try:
        level = DEFAULT_DIFF_POLICY.apply(before, after).modification_level
    except SuspiciousModification:
        return False
    return "/DSS" in after.root and level <= ModificationLevel.LTA_UPDATES
