"""Which check of the words `verify` makes, when the software has changed since it drew the report."""

import os
import shutil
from pathlib import Path

import pypdf
import pytest
from pypdf.generic import NameObject, TextStringObject
from support import FROZEN, ROOT, cells, command, review

from cmx_report.record.verify import verify
from cmx_report.record.verify.report_pdf import ReportPdf
from cmx_report.report.writers import pdf, weasyprint_internals

pytestmark = pytest.mark.slow

FULL, LESSER = "every page has the same words", "cannot be drawn again word for word"
PDF = Path("report.pdf")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    os.chdir(tmp_path_factory.mktemp("original"))
    review(cells(97, 13, 3, 187), models=FROZEN, report={"sections": ["data"]}).write(".", "pdf")
    return PDF.absolute()


@pytest.fixture
def sources(original):
    """The modules, templates and styles of a copy of the package, which a test may edit."""
    shutil.copy(original, PDF)
    shutil.copytree(ROOT / "cmx_report", "copy/cmx_report", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(ROOT / "templates", "copy/cmx_report/templates")
    return [path for path in Path("copy").rglob("*") if path.suffix in (".py", ".j2", ".css")]


def verified_by_the_copy():
    done = command("verify", PDF, PYTHONPATH=str(Path("copy").absolute()))
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def reword(sources, old, new):
    holders = [path for path in sources if old in path.read_text("utf-8")]
    assert holders
    for path in holders:
        path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def test_changed_comments_and_a_sentence_that_is_not_shown_keep_the_full_check(sources):
    comments = {".py": "# A comment.\n", ".j2": "{# A comment. #}", ".css": ""}
    for path in sources:
        path.write_text(comments[path.suffix] + path.read_text("utf-8"), "utf-8")
    reword(sources, "widen them by how much", "stretch them by how much")
    printed = verified_by_the_copy()
    assert FULL in printed and LESSER not in printed


def test_a_changed_sentence_gets_the_lesser_check_and_says_so(sources):
    reword(sources, "is the positive class and", "is the class to detect and")
    printed = verified_by_the_copy()
    assert LESSER in printed and "Page one has the run id" in printed and FULL not in printed


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [
        (weasyprint_internals, "pango_version", lambda: 1),
        (pdf, "version", lambda _: "1.0"),
        (pdf, "_font_faces", lambda: ""),
        (pdf, "_OVERFLOWING", 0.5),
    ],
)
def test_whatever_else_moves_line_breaks_gets_the_lesser_check(original, monkeypatch, module, name, value):
    monkeypatch.setattr(module, name, value)
    audit = verify(original, None)
    assert audit.exit_code == 0 and any(LESSER in line for line in audit.unproved)


def test_a_page_edited_under_a_new_digest_is_caught_after_a_comment_has_changed(sources):
    writer = pypdf.PdfWriter(clone_from=PDF)
    contents = writer.pages[1].get_contents()
    contents.operations = [operation for operation in contents.operations if operation[1] != b"TJ"]
    writer.pages[1].replace_contents(contents)
    writer.write(PDF)
    digests = " ".join(page.digest for page in ReportPdf.at(PDF).pages())
    writer.root_object["/CmxReportSeal"][NameObject("/Pages")] = TextStringObject(digests)
    writer.write(PDF)
    for path in (path for path in sources if path.suffix == ".py"):
        path.write_text("# A comment.\n" + path.read_text("utf-8"), "utf-8")
    done = command("verify", PDF, PYTHONPATH=str(Path("copy").absolute()))
    assert done.returncode == 1 and "Page 2 shows nothing where the results give" in done.stdout
