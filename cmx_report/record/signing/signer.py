"""This module adds one PAdES signature to a PDF, and leaves every earlier byte as it is."""

import io
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.pdf_utils.misc import PdfError
from pyhanko.sign.fields import MDPPerm, SigSeedSubFilter
from pyhanko.sign.general import SigningError
from pyhanko.sign.signers import PdfSignatureMetadata, PdfSigner, SimpleSigner
from pyhanko.sign.validation import read_certification_data

from cmx_report.record.signing.certificates import is_for_signing, name_in
from cmx_report.record.signing.stamp import stamp_style
from cmx_report.report.writers.signature_fields import Lines
from cmx_report.support.errors import Error


def open_key(path: Path, password: Callable[[], str]) -> SimpleSigner:
    """Reads a PKCS#12 file. It asks for the password only if the file has one."""
    content = path.read_bytes()
    signer = _opened(content, None) or _opened(content, password().encode())
    if signer is None or signer.signing_cert is None:
        raise Error(f"{path}: the password is wrong, or this is not a PKCS#12 file with a key and its certificate.")
    certificate = signer.signing_cert
    if not certificate.not_valid_before <= datetime.now(UTC) <= certificate.not_valid_after:
        days = f"{certificate.not_valid_before:%Y-%m-%d} to {certificate.not_valid_after:%Y-%m-%d}"
        raise Error(f"{path}: its certificate is valid only from {days}. Ask for a new one.")
    if not is_for_signing(certificate):
        raise Error(f"{path}: its certificate is not for signing documents. Ask for one that is.")
    return signer


def _opened(content: bytes, password: bytes | None) -> SimpleSigner | None:
    try:
        signer: SimpleSigner = SimpleSigner.load_pkcs12_data(content, [], password)
    # pyHanko raises AttributeError for a file that lacks the key or the certificate.
    except (ValueError, AttributeError):
        return None
    return signer


def signed(content: bytes, field: str, signer: SimpleSigner, lines: Lines | None = None) -> tuple[bytes, str]:
    """Gives the signed file and the signer's name. A report that lacks the field gets an invisible one."""
    assert signer.signing_cert
    name = name_in(signer.signing_cert.subject)
    metadata = PdfSignatureMetadata(field_name=field, name=name, subfilter=SigSeedSubFilter.PADES)
    style = stamp_style(name, datetime.now(UTC), lines)
    try:
        writer = IncrementalPdfFileWriter(io.BytesIO(content))
        certification = read_certification_data(writer.prev)
        if certification and certification.permission == MDPPerm.NO_CHANGES:
            raise Error("It is certified to allow no changes, not even a signature. Start from an uncertified copy.")
        return PdfSigner(metadata, signer, stamp_style=style).sign_pdf(writer).getvalue(), name
    except (SigningError, PdfError) as error:
        raise Error(f"{str(error)[:200].rstrip('.')}.") from None
