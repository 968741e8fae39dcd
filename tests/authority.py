"""A certificate authority that the tests create, and the keys that it issues."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import pkcs12

USES = "digital_signature content_commitment key_encipherment data_encipherment key_agreement key_cert_sign crl_sign"


def _certificate(name, key, issuer, issuer_key, uses, days, purposes=()):
    start, end = (datetime.now(UTC) + timedelta(days=day) for day in days)
    builder = x509.CertificateBuilder(issuer, name, key.public_key(), x509.random_serial_number(), start, end)
    usage = x509.KeyUsage(**{use: use in uses for use in USES.split()}, encipher_only=False, decipher_only=False)
    builder = builder.add_extension(x509.BasicConstraints("key_cert_sign" in uses, None), True)
    if purposes:
        builder = builder.add_extension(x509.ExtendedKeyUsage(purposes), False)
    return builder.add_extension(usage, True).sign(issuer_key, hashes.SHA256())


def _name(common):
    """A slash separates several common names."""
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, part) for part in common.split("/")])


class Authority:
    def __init__(self, path, name="Test authority", parent=None):
        self.key, self.name, self.path = rsa.generate_private_key(65537, 2048), _name(name), Path(path).absolute()
        issuer = parent or self
        self.certificate = _certificate(
            self.name, self.key, issuer.name, issuer.key, "key_cert_sign crl_sign", (-900, 900)
        )
        self.path.write_bytes(self.certificate.public_bytes(serialization.Encoding.PEM))

    def issue(self, path, name, password=None, days=(-1, 300), uses="digital_signature", purposes=()):
        """Writes a PKCS#12 file, and its certificate beside it."""
        key = rsa.generate_private_key(65537, 2048)
        certificate = _certificate(_name(name), key, self.name, self.key, uses, days, purposes)
        lock = serialization.BestAvailableEncryption(password.encode()) if password else serialization.NoEncryption()
        Path(path).write_bytes(pkcs12.serialize_key_and_certificates(name.encode(), key, certificate, None, lock))
        Path(path).with_suffix(".crt").write_bytes(certificate.public_bytes(serialization.Encoding.PEM))
        return Path(path).absolute()

    def revocation_list(self):
        """One that revokes nothing, as DER."""
        now = datetime.now(UTC)
        builder = x509.CertificateRevocationListBuilder(self.name, now - timedelta(days=1), now + timedelta(days=1))
        return builder.sign(self.key, hashes.SHA256()).public_bytes(serialization.Encoding.DER)
