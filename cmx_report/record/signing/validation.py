"""This module validates a PDF's signatures and timestamps, with no look-up over the network."""

import io
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from asn1crypto import x509
from pyhanko.pdf_utils.metadata.xmp_xml import meta_from_xmp, parse_xmp
from pyhanko.pdf_utils.reader import HistoricalResolver, PdfFileReader
from pyhanko.sign.diff_analysis import DEFAULT_DIFF_POLICY, ModificationLevel, SuspiciousModification
from pyhanko.sign.validation import (
    DocumentSecurityStore,
    EmbeddedPdfSignature,
    validate_pdf_signature,
    validate_pdf_timestamp,
)
from pyhanko.sign.validation.settings import KeyUsageConstraints
from pyhanko.sign.validation.status import (
    PdfSignatureStatus,
    SignatureCoverageLevel,
    SignatureStatus,
    TimestampSignatureStatus,
)
from pyhanko_certvalidator import ValidationContext

from cmx_report.record.signing.certificates import is_for_signing, is_for_timestamps, name_in

# Gives the context that judges certificates as of a moment, or as of now.
_ContextAt = Callable[[datetime | None], ValidationContext]
_CHANGED = "the file was changed after that"


@dataclass(frozen=True)
class Timestamp:
    """This is an authority's statement that a signature, or the whole file, existed at a time."""

    authority: str
    time: datetime
    damage: str | None
    is_trusted: bool


@dataclass(frozen=True)
class Signature:
    """This is one signature of a PDF, and what validating it showed."""

    field: str
    signer: str
    issuer: str
    # By the signer's own clock.
    time: datetime | None
    # The earliest trusted one that covers it.
    timestamp: Timestamp | None
    # What is wrong with it, whoever made it.
    damage: str | None
    is_trusted: bool
    # Whether only the signer's clock says that the certificate was still valid.
    rests_on_clock: bool


@dataclass(frozen=True)
class Validation:
    """This record holds a PDF's signatures, its document timestamps by field, and what is wrong with the whole file."""

    signatures: list[Signature] = field(default_factory=list)
    timestamps: dict[str, Timestamp] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def validated(content: bytes, roots: list[x509.Certificate], created: datetime) -> Validation:
    """Validates a report that was made at the time `created`, and so cannot have been signed before it."""
    try:
        reader = PdfFileReader(io.BytesIO(content), strict=False)
        embedded_certificates = DocumentSecurityStore.read_dss(reader).load_certs() if "/DSS" in reader.root else ()
        context_at = partial(_context, roots, list(embedded_certificates))
        timestamps = {one: _document_timestamp(one, context_at) for one in reader.embedded_timestamp_signatures}
        trusted = {one.signed_revision: stamp for one, stamp in timestamps.items() if stamp.is_trusted}
        signatures, past = list[Signature](), [created]
        for one in reader.embedded_regular_signatures:
            earlier = [stamp.time for revision, stamp in trusted.items() if revision < one.signed_revision]
            later = [stamp for revision, stamp in trusted.items() if revision > one.signed_revision]
            signatures.append(_signature(one, max(past + earlier), later, context_at))
            if timestamp := signatures[-1].timestamp:
                past.append(timestamp.time)
        is_changed = _has_other_changes(reader, content)
    # A damaged file can make pyHanko raise nearly anything.
    except Exception as error:
        return Validation(problems=[f"Its signatures cannot be read ({str(error)[:200]})."])
    problems = ["It was changed after it was signed, and not just by another signature."] if is_changed else []
    return Validation(signatures, {one.field_name: timestamp for one, timestamp in timestamps.items()}, problems)


def breaks_a_signature(content: bytes) -> bool:
    """Tells whether a file that was just signed has a damaged signature, as it does if an earlier one locked it."""
    return any(signature.damage for signature in validated(content, [], datetime.now(UTC)).signatures)


def _context(roots: list[x509.Certificate], others: list[x509.Certificate], at: datetime | None) -> ValidationContext:
    # Given no list of roots, pyHanko would trust the operating system's.
    return ValidationContext(trust_roots=roots, other_certs=others, moment=at, allow_fetching=False)


def _signature(
    embedded: EmbeddedPdfSignature, not_before: datetime, later: list[Timestamp], context_at: _ContextAt
) -> Signature:
    """Validates a signature that was made after `not_before`, and that the `later` document timestamps cover."""
    certificate, claimed = embedded.signer_cert, embedded.self_reported_timestamp
    time = claimed and (claimed if claimed.tzinfo else claimed.replace(tzinfo=UTC)).astimezone(UTC)
    status = _status(embedded, context_at(None))
    own = _signature_timestamp(embedded, status, context_at)
    covering = [*later, own] if own and own.is_trusted else later
    timestamp, rests_on_clock = min(covering, key=lambda stamp: stamp.time, default=None), False
    # A report outlives its signers' certificates, so they are judged as of the signing.
    if timestamp:
        status = _status(embedded, context_at(timestamp.time))
    elif time and not _is_trusted(status) and max(time, not_before) < datetime.now(UTC):
        status, rests_on_clock = _status(embedded, context_at(max(time, not_before))), True
    damage = None
    if not (status.intact and status.valid):
        damage = "the signature does not match the file"
    elif own and own.damage:
        damage = "its timestamp does not match it"
    elif not (_is_allowed(status.modification_level) and status.docmdp_ok):
        damage = _CHANGED
    names = name_in(certificate.subject), name_in(certificate.issuer)
    is_trusted = _is_trusted(status) and is_for_signing(certificate)
    return Signature(embedded.field_name, *names, time, timestamp, damage, is_trusted, rests_on_clock)


def _status(embedded: EmbeddedPdfSignature, context: ValidationContext) -> PdfSignatureStatus:
    # pyHanko checks no usage of a certificate that is itself trusted, so `is_for_signing` checks every one.
    return validate_pdf_signature(embedded, context, context, key_usage_settings=KeyUsageConstraints(key_usage=set()))


def _is_trusted(status: SignatureStatus) -> bool:
    # Nor does pyHanko check the dates of a certificate that is itself trusted.
    certificate, moment = status.signing_cert, status.validation_time or datetime.now(UTC)
    return status.trusted and bool(certificate.not_valid_before <= moment <= certificate.not_valid_after)


def _is_allowed(level: ModificationLevel | None) -> bool:
    return level is not None and level <= ModificationLevel.FORM_FILLING


def _signature_timestamp(
    embedded: EmbeddedPdfSignature, today: PdfSignatureStatus, context_at: _ContextAt
) -> Timestamp | None:
    if (status := today.timestamp_validity) is None:
        return None
    # An authority's certificate expires too.
    return _timestamp(_status(embedded, context_at(status.timestamp)).timestamp_validity or status)


def _document_timestamp(embedded: EmbeddedPdfSignature, context_at: _ContextAt) -> Timestamp:
    stated = validate_pdf_timestamp(embedded, context_at(None), skip_diff=True).timestamp
    status = validate_pdf_timestamp(embedded, context_at(stated))
    return _timestamp(status, None if _is_allowed(status.modification_level) else _CHANGED)


def _timestamp(status: TimestampSignatureStatus, damage: str | None = None) -> Timestamp:
    if not (status.intact and status.valid):
        damage = "the timestamp does not match the file"
    is_trusted = not damage and _is_trusted(status) and is_for_timestamps(status.signing_cert)
    return Timestamp(name_in(status.signing_cert.subject), status.timestamp.astimezone(UTC), damage, is_trusted)


def _has_other_changes(reader: PdfFileReader, content: bytes) -> bool:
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
