"""The Python interface in a program that has threads, or that forks."""

import logging
import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import cells, review

from cmx_report.data.formats.arrow_types import any_time_zone
from cmx_report.report.writers import pdf

pytestmark = pytest.mark.slow

PRELUDE = """
import os, signal, sys, threading, cmx_report

def reviewed():
    return cmx_report.compare([0, 1] * 50, {"m": [0.2, 0.7, 0.6, 0.4] * 25})

def in_fork(work):
    if not (child := os.fork()):
        # A hang then fails the test, instead of stopping it.
        signal.alarm(120)
        try:
            work()
            print("done", flush=True)
        except cmx_report.Error as error:
            print(error, flush=True)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""


def printed(program):
    done = subprocess.run([sys.executable, "-c", PRELUDE + program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_threads_write_the_same_pdf_as_one_does_and_never_touch_the_process():
    program = """
import ctypes.util, logging, warnings
from concurrent.futures import ThreadPoolExecutor, wait

def state():
    logger = logging.getLogger("weasyprint")
    return sys.stdout, sys.stderr, list(warnings.filters), dict(os.environ), os.getcwd(), logger.propagate

result = reviewed()
before, search = state(), ctypes.util.find_library
with ThreadPoolExecutor(3) as pool:
    writing = [pool.submit(result.write, f"out{number}", "pdf") for number in range(3)]
    while wait(writing, 0.01).not_done:
        assert state() == before
[each.result() for each in writing]
assert (state(), ctypes.util.find_library, logging.getLogger("weasyprint").filters) == (before, search, [])
result.write("alone", "pdf")
print("still here")
"""
    assert printed(program) == ["still here"]
    assert [path.read_bytes() for path in Path().glob("out*/report.pdf")] == [Path("alone/report.pdf").read_bytes()] * 3


def test_each_pdf_is_warned_of_its_own_characters():
    results = [review(cells(5, 1, 1, 5), title=title) for title in ("Plain", "Odd \u0378")]
    with pytest.warns(UserWarning, match="no installed font") as caught, ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda result: result.write(result.title[:3], "pdf"), results))
    assert sum("U+0378" in str(warning.message) for warning in caught) == 1


def test_what_another_thread_logs_through_weasyprint_reaches_the_caller(monkeypatch, caplog):
    def laid_out(*arguments, plain=pdf._laid_out):
        log = logging.getLogger("weasyprint").error
        (other := threading.Thread(target=log, args=["Failed to load image of the caller's"])).start()
        other.join()
        return plain(*arguments)

    monkeypatch.setattr(pdf, "_laid_out", laid_out)
    with warnings.catch_warnings(action="error", category=UserWarning), caplog.at_level(logging.INFO, "weasyprint"):
        review(cells(5, 1, 1, 5)).write("out", "pdf")
    assert caplog.messages == ["Failed to load image of the caller's"]


def test_one_thread_does_not_unset_a_variable_that_another_reads_with():
    def read(_):
        with any_time_zone():
            os.listdir()
            return os.environ.keys() - before

    before = set(os.environ)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(read, range(500)))
    assert set(os.environ) == before


def test_a_worker_forked_after_a_review_refuses_what_would_hang_and_does_the_rest():
    program = """
result = reviewed()
config, data = {"label": "y", "models": {"m": {"score": "s"}}}, {"test": {"y": [0, 1], "s": [0.1, 0.9]}}
in_fork(reviewed)
in_fork(lambda: cmx_report.run(config, data))
in_fork(lambda: result.decide({"m": [0.1, 0.9]}))
in_fork(result.cases)
in_fork(lambda: in_fork(reviewed))
in_fork(result.to_frame)
in_fork(lambda: result.write("out"))
print(reviewed().candidate)
"""
    lines = printed(program)
    assert ["`spawn`" in line for line in lines[:5]] == [True] * 5
    assert lines[5:] == ["done"] * 3 + ["m"] and Path("out/report.pdf").exists()


def test_workers_forked_before_any_review_or_spawned_after_one_work():
    program = """
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

def in_pool(method):
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        print(pool.submit(cmx_report.compare, [0, 1] * 9, {method: [0.2, 0.7] * 9}).result(120).candidate, flush=True)

in_pool("fork")
in_pool("fork")
reviewed()
in_pool("spawn")
"""
    assert printed(program) == ["fork", "fork", "spawn"]


def test_a_worker_forked_while_a_thread_draws_a_pdf_can_draw_its_own():
    program = """
from cmx_report.report.writers import pdf

result, drawing, plain = reviewed(), threading.Event(), pdf._laid_out
pdf._laid_out = lambda *arguments: drawing.set() or plain(*arguments)
threading.Thread(target=result.write, args=("first", "pdf")).start()
drawing.wait()
in_fork(lambda: result.write("second", "pdf"))
"""
    assert printed(program) == ["done"]
    assert Path("first/report.pdf").read_bytes() == Path("second/report.pdf").read_bytes()
