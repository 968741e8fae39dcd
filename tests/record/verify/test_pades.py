"""Reports that other software has signed, certified or timestamped."""

import io
import os
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from authority import Authority
from cryptography.x509 import ExtendedKeyUsageOID as Purpose
from cryptography.x509 import ObjectIdentifier
from pyhanko.keys import load_cert_from_pemder
from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign.fields import FieldMDPAction, FieldMDPSpec, MDPPerm, SigFieldSpec, SigSeedSubFilter
from pyhanko.sign.signers import PdfSignatureMetadata, PdfSigner, PdfTimeStamper, SimpleSigner
from pyhanko.sign.timestamps import DummyTimeStamper
from pyhanko.sign.validation import DocumentSecurityStore
from pyhanko_certvalidator import ValidationContext
from support import FROZEN, ROOT, cells, command, refusal, write_config

import cmx_report
from cmx_report.record.sign import sign
from cmx_report.record.verify import verify

pytestmark = pytest.mark.xdist_group("pades")
PDF, CA, KEY = Path("report.pdf"), [Path("ca.pem")], Path("bo.p12")
FIRST, SECOND = "Model owner", "Head of risk"


def day(number):
    return datetime.now(UTC) + timedelta(days=number)


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """A report that was made 30 days ago, and a key that expired 10 days ago."""
    os.chdir(tmp_path_factory.mktemp("pades"))
    authority = Authority("ca.pem")
    authority.issue("ada.p12", "Ada", uses="content_commitment")
    authority.issue(KEY, "Bo")
    authority.issue("expired.p12", "Eve", days=(-100, -10))
    authority.issue("clock.p12", "Clock", days=(-100, 100), purposes=[Purpose.TIME_STAMPING])
    Authority("other.pem", "Other").issue("strange.p12", "Strange", days=(-100, 9), purposes=[Purpose.TIME_STAMPING])
    # `verify` does not draw a themed report again, which would take most of these tests' time.
    Path("theme").mkdir()
    Path("theme/custom.css").write_text("")
    options = {"sign_off": [FIRST, SECOND], "sections": ["gates"], "templates": "theme"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOURCE_DATE_EPOCH", str(int(day(-30).timestamp())))
        config = write_config(cells(97, 13, 3, 187), models=FROZEN, gates="recall >= 0.9", report=options)
        cmx_report.run(config).write(".", "pdf")
    return Path.cwd(), authority


@pytest.fixture(autouse=True)
def authority(prepared, in_own_folder):
    shutil.copytree(prepared[0], ".", dirs_exist_ok=True)
    return prepared[1]


def opened():
    return IncrementalPdfFileWriter(io.BytesIO(PDF.read_bytes()))


def timestamper(key="clock.p12", on=0):
    own = SimpleSigner.load_pkcs12(key)
    return DummyTimeStamper(own.signing_cert, own.signing_key, fixed_dt=day(on))


def sign_elsewhere(key="ada.p12", field=FIRST, clock=0, stamper=None, new_field=None, writer=None, **options):
    metadata = PdfSignatureMetadata(field, subfilter=SigSeedSubFilter.PADES, **options)
    signer = PdfSigner(metadata, SimpleSigner.load_pkcs12(key), timestamper=stamper, new_field_spec=new_field)
    start = signer.init_signing_session

    def on_that_day(*arguments, **named):
        session = start(*arguments, **named)
        session.system_time = day(clock)
        return session

    signer.init_signing_session = on_that_day
    PDF.write_bytes(signer.sign_pdf(writer or opened()).getvalue())


def timestamp(stamper, writer=None, **options):
    PDF.write_bytes(PdfTimeStamper(stamper, **options).timestamp_pdf(writer or opened(), "sha256").getvalue())


def with_validation_data(authority):
    roots, lists = [load_cert_from_pemder("ca.pem")], [authority.revocation_list()]
    return {"embed_validation_info": True, "validation_context": ValidationContext(roots, crls=lists)}


def add_validation_data(writer=None, certificate="ca.pem"):
    writer, output = writer or opened(), io.BytesIO()
    DocumentSecurityStore.supply_dss_in_writer(writer, None, certs=[load_cert_from_pemder(certificate)])
    writer.write(output)
    PDF.write_bytes(output.getvalue())


def said(trust=CA):
    audit = verify(PDF, None, trust)
    return audit.exit_code, "\n".join(audit.lines("it"))


PROFILES = {
    "signature timestamp": lambda _: sign_elsewhere(stamper=timestamper()),
    "validation data": lambda ca: sign_elsewhere(**with_validation_data(ca)),
    "B-LT": lambda ca: sign_elsewhere(stamper=timestamper(), **with_validation_data(ca)),
    "B-LTA": lambda ca: sign_elsewhere(stamper=timestamper(), use_pades_lta=True, **with_validation_data(ca)),
    "timestamp after": lambda _: (sign_elsewhere(), timestamp(timestamper())),
    "timestamp before": lambda _: (timestamp(timestamper()), sign_elsewhere()),
    "untrusted timestamp": lambda _: (sign_elsewhere(), timestamp(timestamper("strange.p12"))),
    "later validation data": lambda _: (sign_elsewhere(), add_validation_data()),
    "certified": lambda _: sign_elsewhere(certify=True, docmdp_permissions=MDPPerm.FILL_FORMS),
    "certified for comments": lambda _: sign_elsewhere(certify=True, docmdp_permissions=MDPPerm.ANNOTATE),
}


@pytest.mark.slow
@pytest.mark.parametrize("profile", PROFILES)
def test_an_ordinary_file_verifies_and_the_next_role_can_sign(authority, profile):
    PROFILES[profile](authority)
    assert said()[0] == said([])[0] == 0, said()[1]
    sign(PDF, SECOND, KEY)
    timestamp(timestamper())
    audit = verify(PDF, None, CA, True)
    assert (audit.exit_code, len(audit.signed)) == (0, 2)


@pytest.mark.parametrize("name", ["0.2.0/signed", "354d65e/band", "8d8414e/split"])
def test_a_stored_report_can_be_timestamped(name):
    shutil.copyfile(ROOT / f"tests/stored/{name}.pdf", PDF)
    timestamp(timestamper())
    add_validation_data()
    code, words = said([*CA, ROOT / "tests/stored/0.2.0/ca.pem"])
    assert code == 0 and "ok       'Clock' timestamped the file" in words


def test_an_intermediate_certificate_is_found_in_the_validation_data(authority):
    sign_elsewhere(Authority("branch.pem", "Branch", authority).issue("cy.p12", "Cy"))
    assert said()[0] == 1
    add_validation_data(certificate="branch.pem")
    assert said()[0] == 0


def retitled():
    writer = opened()
    writer.document_meta.title = "Approved"
    return writer


def with_script():
    writer = opened()
    writer.root["/OpenAction"] = generic.DictionaryObject({generic.NameObject("/S"): generic.NameObject("/JavaScript")})
    writer.update_root()
    return writer


@pytest.mark.parametrize("change", [retitled, with_script])
@pytest.mark.parametrize("add", [add_validation_data, lambda writer: timestamp(timestamper(), writer)])
def test_no_other_change_comes_in_with_them(add, change):
    sign_elsewhere()
    add(change())
    assert "changed after" in " ".join(verify(PDF, None).mismatches)


def test_bytes_after_the_validation_data_are_a_change():
    sign_elsewhere()
    add_validation_data()
    PDF.write_bytes(PDF.read_bytes() + b"% approved\n")
    assert "changed after" in verify(PDF, None).mismatches[0]


def test_a_timestamp_of_other_bytes_is_a_mismatch():
    timestamp(timestamper())
    PDF.write_bytes(PDF.read_bytes().replace(b"%PDF-1.7", b"%PDF-1.6", 1))
    assert "timestamp does not match the file" in verify(PDF, None).mismatches[0]


def test_the_timestamp_of_another_signature_is_a_mismatch():
    stamper = timestamper(on=-20)
    stamp = stamper.async_timestamp
    stamper.async_timestamp = lambda digest, algorithm: stamp(bytes(len(digest)), algorithm)
    sign_elsewhere("expired.p12", stamper=stamper)
    assert "its timestamp does not match it" in verify(PDF, None, CA).mismatches[0]


def test_a_timestamp_signs_for_no_role():
    timestamp(timestamper(), field_name=FIRST)
    audit = verify(PDF, None, CA, True)
    assert "holds no signature" in audit.mismatches[0] and f"'{FIRST}' has not signed." in audit.unsigned


@pytest.mark.parametrize("is_document_timestamp", [False, True])
@pytest.mark.parametrize(
    ("key", "clock", "on", "code"),
    [("expired.p12", -20, 0, 1), ("expired.p12", 0, -20, 0), ("ada.p12", 0, -20, 1), ("ada.p12", -20, 0, 0)],
)
def test_a_trusted_timestamp_outranks_the_clock(key, clock, on, code, is_document_timestamp):
    sign_elsewhere(key, clock=clock, stamper=None if is_document_timestamp else timestamper(on=on))
    if is_document_timestamp:
        timestamp(timestamper(on=on))
    found, words = said()
    assert found == code and f"signed for '{FIRST}', timestamped at {day(on):%Y-%m-%d}" in words
    assert "own clock" not in words


def test_the_earliest_timestamp_counts_and_outlives_its_authority(authority):
    retired = authority.issue("retired.p12", "Retired", days=(-99, -15), purposes=[Purpose.TIME_STAMPING])
    sign_elsewhere("expired.p12", stamper=timestamper(retired, -20))
    timestamp(timestamper())
    code, words = said()
    assert code == 0 and "by 'Retired'" in words


@pytest.mark.parametrize("key", ["strange.p12", "expired.p12"])
def test_an_untrusted_timestamp_revives_no_certificate(key):
    sign_elsewhere("expired.p12", stamper=timestamper(key, -20))
    assert said()[0] == said([Path("expired.crt")])[0] == 1


def test_without_a_timestamp_a_signature_outlives_its_certificate():
    sign_elsewhere("expired.p12", clock=-20)
    for code, words in (said(), said([Path("expired.crt")])):
        assert code == 0 and "that 'Eve' signed before the certificate expired" in words


def test_a_clock_set_back_to_before_the_report_is_not_believed(authority):
    sign_elsewhere(authority.issue("older.p12", "Eve", days=(-100, -40)), clock=-50)
    assert said()[0] == 1


@pytest.mark.parametrize(
    "earlier", [lambda: timestamp(timestamper()), lambda: sign_elsewhere(field=SECOND, stamper=timestamper())]
)
def test_a_clock_set_back_to_before_an_earlier_timestamp_is_not_believed(earlier):
    earlier()
    sign_elsewhere("expired.p12", clock=-20)
    assert said()[0] == 1


@pytest.mark.parametrize(
    "purposes", [[Purpose.SERVER_AUTH], [Purpose.SERVER_AUTH, Purpose.CLIENT_AUTH], [Purpose.TIME_STAMPING]]
)
def test_the_certificate_of_a_service_does_not_sign(authority, purposes):
    key = authority.issue("www.p12", "www.example.com", purposes=purposes)
    assert "not for signing" in refusal(sign, PDF, FIRST, key)
    sign_elsewhere(key)
    for trust in (CA, [Path("www.crt")]):
        audit = verify(PDF, None, trust)
        assert (audit.exit_code, audit.signed) == (1, [])


@pytest.mark.parametrize(
    "purposes",
    [
        [Purpose.CLIENT_AUTH],
        [Purpose.SERVER_AUTH, Purpose.EMAIL_PROTECTION],
        [Purpose.SERVER_AUTH, ObjectIdentifier("1.3.6.1.5.5.7.3.36")],
    ],
)
def test_the_certificate_of_a_person_signs(authority, purposes):
    sign(PDF, FIRST, authority.issue("card.p12", "Cy", purposes=purposes))
    assert len(verify(PDF, None, CA).signed) == 1


def test_two_common_names_are_both_printed():
    key = Authority("two.pem", "Services/Root").issue("two.p12", "Users/Ada Lovelace")
    assert sign(PDF, FIRST, key)[0].startswith("'Users, Ada Lovelace' signed")
    (line,) = verify(PDF, None, [Path("two.pem")]).signed
    assert line.startswith("'Users, Ada Lovelace' signed") and line.endswith("from 'Services, Root'.")


LOCKS = {
    "certified to allow no changes": {"certify": True, "docmdp_permissions": MDPPerm.NO_CHANGES},
    "locks it": {"field": "Lock", "new_field": SigFieldSpec("Lock", field_mdp_spec=FieldMDPSpec(FieldMDPAction.ALL))},
}


@pytest.mark.slow
@pytest.mark.parametrize("words", LOCKS)
def test_a_locked_file_verifies_and_is_not_signed_again(words):
    sign_elsewhere(**LOCKS[words])
    before, done = PDF.read_bytes(), command("sign", PDF, "--role", SECOND, "--key", KEY)
    assert done.returncode == 2 and words in done.stderr and "Traceback" not in done.stderr
    assert PDF.read_bytes() == before and said()[0] == 0


def test_a_real_signature_in_the_margin_is_allowed_only_where_there_are_no_fields():
    for source, code in ((Path(shutil.copy(PDF, "new.pdf")), 1), (ROOT / "tests/stored/8d8414e/split.pdf", 0)):
        shutil.copyfile(source, PDF)
        sign_elsewhere(field="Margin", new_field=SigFieldSpec("Margin", box=(5, 5, 40, 40)))
        assert said()[0] == code


@pytest.mark.full
def test_poppler_agrees_on_an_archival_file(authority):
    PROFILES["B-LTA"](authority)
    sign(PDF, SECOND, KEY)
    checked = subprocess.run(["pdfsig", "-nocert", PDF], capture_output=True, text=True).stdout
    signatures = [part for part in checked.split("Signature #") if "ETSI.CAdES.detached" in part]
    assert ["Signature is Valid" in part for part in signatures] == [True, True]
    assert "Total document signed" in signatures[1]
