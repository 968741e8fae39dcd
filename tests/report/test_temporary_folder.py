"""A PDF needs room in the temporary folder, and says so when there is none."""

import resource
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import COMMAND, FROZEN, cells, command, refusal, review, write_config


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments", [["run", "c.yaml", "--out", "new"], ["render", "report.pdf", "--out", "new"], ["verify", "report.pdf"]]
)
def test_a_full_temporary_folder_is_named(arguments, monkeypatch):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    write_config(cells(9, 1, 2, 30), models=FROZEN)
    review(cells(9, 1, 2, 30)).write(".", "pdf")
    (scratch := Path("scratch").absolute()).mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    done = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, preexec_fn=limit_files)
    assert done.returncode == 2 and done.stderr.startswith(f"error: the temporary folder {scratch} is full")
    assert not Path("new").exists() and not list(scratch.iterdir())


def test_with_no_temporary_folder_only_the_pdf_is_refused(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setattr(tempfile, "_candidate_tempdir_list", lambda: ["absent"])
    result = review(cells(9, 1, 2, 30))
    assert "every temporary folder is full" in refusal(result.write, "out", "pdf")
    assert [path.name for path in result.write("out", "html")] == ["results.json", "report.html"]


@pytest.mark.slow
def test_the_commands_leave_no_temporary_file(monkeypatch):
    (scratch := Path("scratch").absolute()).mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    assert command("run", write_config(cells(9, 1, 2, 30), models=FROZEN)).returncode == 0
    assert command("verify", "reports/c/report.pdf").returncode == 0
    assert not list(scratch.iterdir())
