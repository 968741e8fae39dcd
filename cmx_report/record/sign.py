"""This module signs a report in place, for one of its roles."""

import getpass
import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from cmx_report.config.labels import folded
from cmx_report.record.verify import verify
from cmx_report.record.verify.edits import roles_of
from cmx_report.record.verify.report_pdf import ReportPdf
from cmx_report.report.writers.signature_fields import field_names
from cmx_report.result import parse_result
from cmx_report.support.errors import Error, missing_extra, quoted, suggestion
from cmx_report.support.locking import FOLDER_LOCK, locked

PASSWORD_VARIABLE = "CMX_REPORT_KEY_PASSWORD"


def sign(path: Path, role: str, key: Path) -> list[str]:
    """Signs a report that verifies, and gives the lines that say what was signed."""
    if find_spec("pyhanko") is None:
        raise missing_extra("`sign`", "sign")
    from cmx_report.record.signing.signer import open_key, signed
    from cmx_report.record.signing.validation import breaks_a_signature

    # Opened once before the password is asked for, so that a wrong role is refused first.
    _empty_field(ReportPdf.at(path), role)
    signer, target = open_key(key, _password), path.resolve()
    # Two people who sign at once must not each replace the other's signature, and nor must a run that writes there.
    with locked(target.with_name(FOLDER_LOCK)):
        pdf, audit = ReportPdf.at(path), verify(path, None)
        if audit.mismatches:
            raise Error(f"{path}: it does not verify, so it was not signed. {audit.mismatches[0]}")
        field = _empty_field(pdf, role)
        try:
            content, name = signed(pdf.content, field, signer, pdf.sealed_lines().get(field))
        except Error as error:
            raise Error(f"{path}: it was not signed. {error}") from None
        if breaks_a_signature(content):
            raise Error(f"{path}: it was not signed. An earlier signature locks it, and another would break that one.")
        draft = target.with_name(f".{target.name}.new")
        try:
            with draft.open("wb") as file:
                file.write(content)
                os.fsync(file.fileno())
            shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    return [f"{quoted(name)} signed {path} for {quoted(field)}.", *audit.decision]


def _empty_field(pdf: ReportPdf, role: str) -> str:
    if (stored := pdf.attachment("results.json")) is None:
        raise Error(f"{pdf.name}: this is not a report of cmx-report, or it was printed again and lost its results.")
    if not (roles := roles_of(parse_result(stored, pdf.name))):
        raise Error(f"{pdf.name}: it names no role to sign it. List them in `report.sign_off`, and run it again.")
    names = [name for name, own in zip(field_names(roles), roles, strict=True) if folded(own) == folded(role)]
    if not names:
        raise Error(f"--role: {quoted(role)} is not one of the report's roles. {suggestion(role, roles)}")
    taken = {field.name for field in pdf.signature_fields() if field.is_signed}
    if (empty := next((name for name in names if name not in taken), None)) is None:
        raise Error(f"{pdf.name}: {quoted(role)} has already signed it.")
    return empty


def _password() -> str:
    if PASSWORD_VARIABLE in os.environ:
        return os.environ[PASSWORD_VARIABLE]
    if not sys.stdin.isatty():
        raise Error(f"--key: it cannot be opened without a password. Set {PASSWORD_VARIABLE}, or sign in a terminal.")
    return getpass.getpass("Password of the key: ")
