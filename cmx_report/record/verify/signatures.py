"""This module says which roles have signed a report, and what their signatures are worth."""

from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from cmx_report.record.verify.audit import Audit
from cmx_report.record.verify.edits import roles_of
from cmx_report.record.verify.report_pdf import ReportPdf
from cmx_report.report.writers.signature_fields import field_names
from cmx_report.result import Result
from cmx_report.support.errors import missing_extra, quoted

if TYPE_CHECKING:
    from cmx_report.record.signing.validation import Signature, Timestamp


def check_signatures(pdf: ReportPdf, result: Result, trust: Sequence[Path], is_required: bool, audit: Audit) -> None:
    """Records who has signed and who has not. If pyHanko is installed, every signature is checked for damage."""
    roles = roles_of(result)
    role_of = dict(zip(field_names(roles), roles, strict=True))
    present = [field.name for field in pdf.signature_fields() if field.is_signed]
    if is_required and not roles:
        audit.unsigned.append("The report names no role to sign it. List them in `report.sign_off`.")
    if (present or trust) and find_spec("pyhanko"):
        present = _validate(pdf, _created(result), role_of, trust, is_required, audit)
    elif present and trust and not (is_required and role_of.keys() - set(present)):
        raise missing_extra("--trust", "sign")
    elif present:
        audit.unproved.append("that its signatures are valid. Install the extra `sign`, or check them in a PDF reader.")
        if is_required and not trust:
            audit.unsigned.append("Its signatures were not validated. Add --trust CERT.")
    for role in (role for name, role in role_of.items() if name not in present):
        if is_required:
            audit.unsigned.append(f"{quoted(role)} has not signed.")
        else:
            audit.unproved.append(f"that {quoted(role)} approves it: that role has not signed this file.")


def _created(result: Result) -> datetime:
    try:
        return datetime.fromisoformat(result.provenance.created).astimezone(UTC)
    # Comparing the words reports results that contradict themselves.
    except (ValueError, OverflowError):
        return datetime.now(UTC)


def _validate(
    pdf: ReportPdf, created: datetime, role_of: dict[str, str], trust: Sequence[Path], is_required: bool, audit: Audit
) -> list[str]:
    """Validates the signatures and timestamps into `audit`, and returns the names of the signed fields."""
    from cmx_report.record.signing.certificates import trusted_certificates
    from cmx_report.record.signing.validation import Validation, validated

    certificates, filled = trusted_certificates(trust), [field for field in pdf.signature_fields() if field.is_signed]
    found = validated(pdf.content, certificates, created) if filled else Validation()
    audit.mismatches += found.problems
    names = [signature.field for signature in found.signatures]
    for field in filled:
        # Anyone can get a timestamp, so it earns no stamp on the page.
        is_timestamp = field.name in found.timestamps and field.name not in role_of and not field.is_visible
        if field.name not in names and not is_timestamp:
            audit.mismatches.append(f"The field {quoted(field.name)} holds no signature that can be read.")
    for signature in found.signatures:
        _record_signature(signature, role_of, bool(trust), is_required, audit)
    for timestamp in found.timestamps.values():
        _record_timestamp(timestamp, audit)
    if audit.signed:
        audit.unproved.append(
            "that each signer holds that role, or that no certificate has been revoked. "
            "Nothing is looked up over the network."
        )
    if any(signature.is_trusted and not signature.timestamp for signature in found.signatures):
        audit.unproved.append("that a time without a trusted timestamp is right. It is that of the signer's own clock.")
    return names


def _record_signature(
    signature: "Signature", role_of: dict[str, str], has_trust: bool, is_required: bool, audit: Audit
) -> None:
    role = f"for {quoted(role_of[signature.field])}" if signature.field in role_of else "for no role of the report"
    if timestamp := signature.timestamp:
        when = f"timestamped at {_minute(timestamp.time)} by {quoted(timestamp.authority)}"
    else:
        when = f"at {_minute(signature.time)}" if signature.time else "at a time that is not stated"
    whose = f"{quoted(signature.signer)} signed {role}, {when}"
    if signature.damage:
        audit.mismatches.append(f"{whose}, and {signature.damage}.")
    elif signature.is_trusted:
        audit.signed.append(f"{whose}. The certificate is from {quoted(signature.issuer)}.")
        if signature.rests_on_clock:
            audit.unproved.append(f"that {quoted(signature.signer)} signed before the certificate expired.")
    elif has_trust:
        audit.unsigned.append(f"{whose}, with a certificate that is not trusted, or was not valid for signing then.")
    elif is_required:
        audit.unsigned.append(f"{whose}. To check the certificate, add --trust CERT.")
    else:
        audit.unproved.append(f"that {whose}. The signature is intact. To check whose it is, add --trust CERT.")


def _record_timestamp(timestamp: "Timestamp", audit: Audit) -> None:
    whose = f"{quoted(timestamp.authority)} timestamped the file at {_minute(timestamp.time)}"
    if timestamp.damage:
        audit.mismatches.append(f"{whose}, and {timestamp.damage}.")
    elif timestamp.is_trusted:
        audit.confirmed.append(f"{whose}.")
    else:
        audit.unproved.append(f"that {whose}. The timestamp is intact. To check whose it is, add --trust CERT.")


def _minute(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"
