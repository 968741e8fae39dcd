"""Signing a report, and what `verify` makes of honest and dishonest signatures."""

import errno
import io
import os
import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pypdf
import pypdfium2
import pytest
from authority import Authority
from forgery import pdf_object
from PIL import ImageChops
from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from support import COMMAND, FROZEN, ROOT, cells, command, refusal, write_config

import cmx_report
from cmx_report.record.sign import sign
from cmx_report.record.signing.signer import open_key, signed
from cmx_report.record.verify import verify
from cmx_report.record.verify.report_pdf import ReportPdf

pytestmark = pytest.mark.xdist_group("signatures")
PDF, CA, ROLES = Path("report.pdf"), [Path("ca.pem")], ["Model owner", "Prüfung d. Risiken"]


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    os.chdir(tmp_path_factory.mktemp("signed"))
    authority, options = Authority("ca.pem"), {"sign_off": ROLES, "sections": ["gates"]}
    authority.issue("ada.p12", "Ada Ørsted", "s3cr3t")
    authority.issue("li.p12", "李 " + "very long name " * 3, uses="content_commitment")
    Authority("other.pem").issue("mallory.p12", "Ada Ørsted")
    cmx_report.run(write_config(cells(97, 13, 3, 187), models=FROZEN, gates="recall >= 0.9", report=options)).write(
        ".", "pdf"
    )
    shutil.copy(PDF, "unsigned.pdf")
    assert (
        command("sign", PDF, "--role", "model owner", "--key", "ada.p12", CMX_REPORT_KEY_PASSWORD="s3cr3t").returncode
        == 0
    )
    shutil.copy(PDF, "once.pdf")
    sign(PDF, ROLES[1], Path("li.p12"))
    return Path.cwd(), authority


@pytest.fixture(autouse=True)
def authority(prepared, in_own_folder):
    shutil.copytree(prepared[0], ".", dirs_exist_ok=True)
    return prepared[1]


@pytest.mark.slow
def test_both_signatures_are_valid_and_named():
    done = command("verify", PDF, "--trust", "ca.pem", "--require-signed", "--data", ".")
    assert (done.returncode, done.stderr) == (0, "")
    assert f"'Ada Ørsted' signed for 'Model owner', at {datetime.now(UTC):%Y-%m}" in done.stdout
    assert f"signed for '{ROLES[1]}'" in done.stdout and "who made" not in done.stdout
    assert PDF.read_bytes().startswith(Path("once.pdf").read_bytes())
    assert {field["/V"]["/SubFilter"] for field in pypdf.PdfReader(PDF).get_fields().values()} == {
        "/ETSI.CAdES.detached"
    }


@pytest.mark.parametrize(
    ("name", "trust", "is_required", "code", "words"),
    [
        ("report.pdf", [], False, 0, "The signature is intact"),
        ("report.pdf", [], True, 1, "add --trust CERT"),
        ("report.pdf", [Path("other.pem")], False, 1, "not trusted"),
        ("once.pdf", CA, False, 0, "has not signed this file"),
        ("once.pdf", CA, True, 1, f"'{ROLES[1]}' has not signed."),
        (ROOT / "tests/stored/8d8414e/weekly.pdf", CA, True, 1, "names no role"),
    ],
)
def test_what_is_required(name, trust, is_required, code, words):
    audit = verify(Path(name), None, trust, is_required)
    assert (audit.exit_code, audit.mismatches) == (code, []) and words in "\n".join(audit.lines("it"))


@pytest.mark.slow
def test_without_the_extra():
    def run(*arguments):
        hidden = "import sys; sys.modules['pyhanko'] = None; "
        return subprocess.run([sys.executable, "-c", hidden + COMMAND[-1], *arguments], capture_output=True, text=True)

    assert run("verify", "once.pdf", "--require-signed", "--trust", "ca.pem").returncode == 1
    for arguments in (("verify", PDF, "--trust", "ca.pem"), ("sign", "once.pdf", "--role", "x", "--key", "li.p12")):
        done = run(*arguments)
        assert done.returncode == 2 and "the 'sign' extra" in done.stderr


def with_new_title(content):
    writer, output = IncrementalPdfFileWriter(io.BytesIO(content)), io.BytesIO()
    writer.set_info(generic.DictionaryObject({generic.NameObject("/Title"): generic.TextStringObject("Approved")}))
    writer.write(output)
    return output.getvalue()


def with_new_stamp(content):
    writer, output = IncrementalPdfFileWriter(io.BytesIO(content)), io.BytesIO()
    first, second = (field.get_object() for field in writer.root["/AcroForm"]["/Fields"])
    second["/AP"] = first["/AP"]
    writer.update_container(second)
    writer.write(output)
    return output.getvalue()


def then_signed(content):
    return signed(content, "Prüfung d Risiken", open_key(Path("li.p12"), str))[0]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (with_new_title, "not just by another signature"),
        (lambda content: then_signed(with_new_title(content)), "not just by another signature"),
        (lambda content: content + b"\n% approved\n", "not just by another signature"),
        (lambda content: re.sub(rb"(/M \(D(?::|\\072))2", rb"\g<1>1", content), "does not match the file"),
        (with_new_stamp, "shows a stamp, and holds no signature"),
    ],
)
def test_any_other_change_after_signing_is_a_mismatch(edit, words):
    PDF.write_bytes(edit(Path("once.pdf").read_bytes()))
    assert words in " ".join(verify(PDF, None).mismatches)


@pytest.mark.slow
def test_a_field_that_was_moved_is_a_mismatch_and_is_not_signed():
    writer = pypdf.PdfWriter(clone_from="unsigned.pdf")
    widget = next(one.get_object() for one in writer.pages[0]["/Annots"] if "/T" in one.get_object())
    widget.update(pdf_object({"Rect": [40.0, *map(float, widget["/Rect"][1:])]}))
    writer.write(PDF)
    before = PDF.read_bytes()
    assert "was moved, resized" in refusal(sign, PDF, ROLES[0], Path("li.p12")) and PDF.read_bytes() == before


def drawn(name):
    document = pypdfium2.PdfDocument(name)
    document.init_forms()
    return document[0].render(2).to_pil().convert("L")


def test_a_stamp_fills_in_the_name_the_signature_and_the_date():
    ink, page = ImageChops.difference(drawn("unsigned.pdf"), drawn("once.pdf")), pypdfium2.PdfDocument(PDF)[0]
    text = page.get_textpage()
    start, _ = text.search("Name Signature Date").get_next()
    labels = [text.get_charbox(start + at) for at in (0, 5, 15)]
    foot = page.get_height() - labels[0][3]
    for (left, *_), right in zip(labels, [labels[1][0], labels[2][0], 550], strict=True):
        above_label = [round(2 * side) for side in (left - 2, foot - 25, right - 5, foot)]
        first, _, last, _ = ink.crop(above_label).getbbox()
        assert first < 8 and last > 80
        ink.paste(0, above_label)
    assert ink.getbbox() is None


def test_a_theme_with_one_line_has_the_whole_stamp_on_it():
    Path("theme/sections").mkdir(parents=True)
    Path("theme/sections/decision.html.j2").write_text('<p id="signature-1" style="width: 5cm; height: 1cm"></p>')
    options = {"sign_off": ROLES[:1], "sections": ["data"], "templates": "theme"}
    cmx_report.run(write_config(cells(97, 13, 3, 187), models=FROZEN, report=options)).write("themed", "pdf")
    before = drawn(themed := Path("themed/report.pdf"))
    sign(themed, ROLES[0], Path("mallory.p12"))
    left, _, right, _ = ImageChops.difference(before, drawn(themed)).getbbox()
    box = ReportPdf.at(themed).sealed_fields()[0].box
    assert (left / 2, right / 2) == pytest.approx((box[0], box[2]), abs=2) and verify(themed, None).exit_code == 0


@pytest.mark.slow
def test_refusals_leave_the_file_alone(authority):
    before, once = Path("once.pdf").read_bytes(), Path("once.pdf")
    assert "Did you mean 'Model owner'" in refusal(sign, once, "Model ownr", Path("li.p12"))
    assert "has already signed" in refusal(sign, once, "Model owner", Path("li.p12"))
    assert "CMX_REPORT_KEY_PASSWORD" in refusal(sign, once, ROLES[1], Path("ada.p12"))
    assert "valid only from" in refusal(sign, once, ROLES[1], authority.issue("old.p12", "Old", days=(-9, -2)))
    assert "not for signing" in refusal(sign, once, ROLES[1], authority.issue("m.p12", "Mail", uses="key_encipherment"))
    done = command("sign", once, "--role", ROLES[1], "--key", "ada.p12", CMX_REPORT_KEY_PASSWORD="wrong-word")
    assert done.returncode == 2 and "password is wrong" in done.stderr and "wrong-word" not in done.stderr
    assert "holds no certificate" in refusal(verify, once, None, [Path("ada.p12")])
    assert once.read_bytes() == before


@pytest.mark.slow
def test_a_report_from_before_there_were_fields_can_be_signed():
    shutil.copyfile(ROOT / "tests/stored/8d8414e/split.pdf", PDF)
    sign(PDF, "Model owner", Path("li.p12"))
    audit = verify(PDF, None, CA)
    assert audit.exit_code == 0 and len(audit.signed) == 1


@pytest.mark.slow
def test_a_run_cannot_write_into_the_folder_while_its_report_is_being_signed(monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    def signed_during_a_run(*arguments):
        assert "another run holds" in refusal(cmx_report.run("c.yaml").write, ".", "json")
        return signed(*arguments)

    shutil.copy("once.pdf", PDF)
    monkeypatch.setattr("fcntl.flock", flock)
    monkeypatch.setattr("cmx_report.support.locking._WAIT_SECONDS", 0)
    monkeypatch.setattr("cmx_report.record.signing.signer.signed", signed_during_a_run)
    sign(PDF, ROLES[1], Path("li.p12"))
    assert verify(PDF, None, CA, True).exit_code == 0 and not list(Path().glob(".*"))


@pytest.mark.slow
def test_a_new_run_keeps_the_signed_file():
    before = PDF.read_bytes()
    with pytest.warns(UserWarning, match="was signed, so it is kept"):
        cmx_report.run("c.yaml").write(".", "pdf")
    assert [path.read_bytes() for path in Path().glob("report-signed-*.pdf")] == [before] != [PDF.read_bytes()]


@pytest.mark.full
def test_verapdf_and_poppler_agree():
    files = ["unsigned.pdf", "once.pdf", "report.pdf"]
    checked = subprocess.run(
        ["verapdf", "--flavour", "3a", "--format", "text", "-v", *files], capture_output=True, text=True
    )
    assert [line.split()[0] for line in checked.stdout.splitlines()] == ["PASS"] * 3, checked.stdout
    Path("nss").mkdir()
    subprocess.run(["certutil", "-N", "-d", "sql:nss", "--empty-password"], check=True)
    subprocess.run(["certutil", "-A", "-d", "sql:nss", "-n", "ca", "-t", "CT,C,C", "-i", "ca.pem"], check=True)

    # The certificates name no responder, so it has nobody to ask whether they are revoked.
    def pdfsig(name):
        return subprocess.run(["pdfsig", "-nssdir", "sql:nss", name], capture_output=True, text=True).stdout

    assert pdfsig(PDF).count("Signature is Valid") == pdfsig(PDF).count("Certificate is Trusted") == 2
    assert pdfsig(PDF).count("Total document signed") == 1
    Path("edited.pdf").write_bytes(Path("once.pdf").read_bytes().replace(b"/M (D", b"/M (E"))
    assert "Digest Mismatch" in pdfsig("edited.pdf")
    sign(Path("once.pdf"), ROLES[1], Path("mallory.p12"))
    assert pdfsig("once.pdf").count("Certificate is Trusted") == len(verify(Path("once.pdf"), None, CA).signed) == 1
