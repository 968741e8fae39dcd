"""The command line draws the PDF in a second process."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import COMMAND, FROZEN, cells, command, scored, write_config

pytestmark = pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="one core gets no second process")


def started(config):
    """The running command, and its second process."""
    run = subprocess.Popen(
        [*COMMAND, "run", config],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (children := Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()):
        assert run.poll() is None
        time.sleep(0.01)
    return run, int(children[0])


def test_it_draws_the_same_pdf_as_one_process_does():
    assert command("run", write_config(cells(9, 1, 2, 30), models=FROZEN)).returncode == 0
    assert command("render", "reports/c/results.json", "--out", "again").returncode == 0
    assert Path("again/report.pdf").read_bytes() == Path("reports/c/report.pdf").read_bytes()


def test_its_death_is_an_error_and_nothing_is_written():
    run, child = started(write_config(cells(9, 1, 2, 30), models=FROZEN))
    os.kill(child, signal.SIGKILL)
    assert "the process that draws the PDF was ended, perhaps for lack of memory" in run.communicate()[1]
    assert run.returncode == 2 and not list(Path().glob("reports/c/*"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_takes_it_along(number):
    run, child = started(write_config(scored(5000)))
    time.sleep(0.1)
    run.send_signal(number)
    assert "Traceback" not in run.communicate()[1]
    assert run.returncode == 130 and not Path(f"/proc/{child}").exists() and not Path("reports").exists()


def test_it_leaves_no_temporary_file(monkeypatch):
    (scratch := Path("scratch").absolute()).mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    assert command("run", write_config(cells(9, 1, 2, 30), models=FROZEN)).returncode == 0
    assert command("verify", "reports/c/report.pdf").returncode == 0
    assert not list(scratch.iterdir())


def test_only_a_kill_is_put_down_to_memory():
    run, child = started(write_config(cells(9, 1, 2, 30), models=FROZEN))
    os.kill(child, signal.SIGUSR1)
    assert f"was ended with the code -{signal.SIGUSR1.value}." in run.communicate()[1]
