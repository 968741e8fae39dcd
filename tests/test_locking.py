"""Runs take turns, also on a drive that has no locks."""

import errno
import fcntl
import os
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
from support import cells, refusal, review

from cmx_report.support import locking
from cmx_report.support.locking import locked

NO_LOCKS = ["ENOLCK", "ENOSYS", "EOPNOTSUPP"]


def break_flock(monkeypatch, name):
    def flock(*_):
        raise OSError(getattr(errno, name), os.strerror(getattr(errno, name)))

    monkeypatch.setattr(fcntl, "flock", flock)


@pytest.mark.parametrize("failure", [None, *NO_LOCKS])
def test_the_lock_lets_one_in_at_a_time_and_leaves_no_file(failure, monkeypatch):
    def add_one(_):
        with locked(Path("count.lock")):
            Path("count").write_text(str(int(Path("count").read_text()) + 1))

    if failure:
        break_flock(monkeypatch, failure)
    Path("count").write_text("0")
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add_one, range(300)))
    assert (os.listdir(), Path("count").read_text()) == (["count"], "300")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("failure", NO_LOCKS)
def test_a_drive_without_locks_takes_a_report_after_a_holder_was_killed(failure, monkeypatch):
    program = f"""
import fcntl, os, pathlib, signal
from cmx_report.support.locking import FOLDER_LOCK, locked
def flock(*_):
    raise OSError({getattr(errno, failure)}, "no locks")
fcntl.flock = flock
with locked(pathlib.Path("out", FOLDER_LOCK)):
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    assert os.listdir("out")
    break_flock(monkeypatch, failure)
    review(cells(5, 1, 1, 5)).write("out", "csv")
    assert sorted(os.listdir("out")) == ["metrics.csv", "results.json"]


def test_a_lease_that_is_never_given_up_is_named(monkeypatch):
    break_flock(monkeypatch, "ENOLCK")
    monkeypatch.setattr(locking, "_WAIT_SECONDS", 0)
    with locked(Path("out", locking.FOLDER_LOCK)):
        assert ".cmx-report.lease: another run holds" in refusal(review(cells(5, 1, 1, 5)).write, "out", "csv")
    assert not os.listdir("out")


def test_any_other_failure_of_the_lock_is_an_error(monkeypatch):
    break_flock(monkeypatch, "EIO")
    assert "cannot write the report (Input/output error)" in refusal(review(cells(5, 1, 1, 5)).write, "out", "csv")


# SQLite gives the first for ENOLCK, and the second for the others.
@pytest.mark.parametrize("code", [sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR_LOCK])
def test_a_history_on_a_drive_without_locks_is_refused_with_the_cause(code, monkeypatch):
    class Unlockable(sqlite3.Connection):
        def execute(self, *_):
            error = sqlite3.OperationalError("no lock")
            error.sqlite_errorcode = code
            raise error

    break_flock(monkeypatch, "ENOLCK")
    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Unlockable))
    assert "Keep `history` on a drive that has them" in refusal(review, cells(5, 1, 1, 5), history="h.sqlite")
    assert not os.listdir()
