"""This module reads certificates, and says whom they name and what they are for."""

from collections.abc import Sequence
from pathlib import Path

from asn1crypto import x509
from pyhanko.keys import load_certs_from_pemder_data

from cmx_report.support.errors import Error

_SIGNING_USES = {"digital_signature", "non_repudiation"}
_SERVICE_PURPOSES = {"server_auth", "time_stamping", "ocsp_signing"}
_DOCUMENT_PURPOSES = {
    x509.KeyPurposeId.map(identifier)
    for identifier in (
        "2.5.29.37.0",  # any purpose
        "1.3.6.1.5.5.7.3.4",  # e-mail
        "1.3.6.1.5.5.7.3.36",  # documents, from RFC 9336
        "1.3.6.1.4.1.311.10.3.12",  # documents, from Microsoft
        "1.2.840.113583.1.1.5",  # documents, from Adobe
    )
}


def name_in(name: x509.Name) -> str:
    """Gives the common name, or all of them: a directory often puts its container's before the person's."""
    common = name.native.get("common_name") or name.human_friendly
    return ", ".join(common) if isinstance(common, list) else str(common)


def is_for_signing(certificate: x509.Certificate) -> bool:
    """Tells whether its key usage allows signing, and it is not just that of a service such as a TLS server.

    Many people's certificates name only client authentication, so no purpose for documents is required.
    """
    uses, purposes = certificate.key_usage_value, _purposes(certificate)
    is_service = purposes & _SERVICE_PURPOSES and not purposes & _DOCUMENT_PURPOSES
    return not is_service and (uses is None or bool(_SIGNING_USES & uses.native))


def is_for_timestamps(certificate: x509.Certificate) -> bool:
    """Tells whether it names the purpose that RFC 3161 requires of a timestamp authority."""
    return "time_stamping" in _purposes(certificate)


def _purposes(certificate: x509.Certificate) -> set[str]:
    """Gives its extended key usage."""
    return {purpose.native for purpose in certificate.extended_key_usage_value or ()}


def trusted_certificates(paths: Sequence[Path]) -> list[x509.Certificate]:
    """Reads files of certificates, each as PEM or DER."""
    found = []
    for path in paths:
        try:
            own = [certificate for certificate in load_certs_from_pemder_data(path.read_bytes()) if certificate.subject]
        except (ValueError, TypeError):
            own = []
        if not own:
            raise Error(f"--trust: {path} holds no certificate. Give that of the signers' authority, as PEM or DER.")
        found += own
    return found
