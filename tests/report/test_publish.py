"""What a folder holds after a run into it has failed, or has been killed, at each step."""

import errno
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import cells, refusal, review

from cmx_report.report.publish import NO_TRANSACTION, publish

pytestmark = pytest.mark.filterwarnings("ignore:.*was signed")
OUT = Path("out")


def outputs(run_id, *names):
    results = json.dumps({"provenance": {"run_id": run_id}, "config": {}})
    return {"results.json": results.encode()} | {name: f"{name} of {run_id}".encode() * 999 for name in names}


SIGNED = b"%PDF /ByteRange" * 999
FIRST = outputs("run-1", "report.html", "metrics.csv", "summary.md") | {"report.pdf": SIGNED}
SECOND = outputs("run-2", "report.html", "metrics.csv", "report.pdf", "junit.xml")
FOREIGN = {"rule.sql": b"someone else's", "notes.txt": b"mine"}

# It publishes the files on its stdin, and kills itself just before or just after its nth call that could change a file.
KILLED = """
import ast, itertools, os, signal, sys
from contextlib import nullcontext
from pathlib import Path
from cmx_report.report.publish import publish

files, steps = ast.literal_eval(input()), itertools.count()
CALLS = {"mkdir", "open", "write", "fsync", "link", "replace", "rename", "unlink", "rmdir", "flock"}

def step(frame, event, function):
    if event in ("c_call", "c_return") and function.__name__ in CALLS and next(steps) == last:
        os.kill(os.getpid(), signal.SIGKILL)

def commit():
    if sys.argv[1] == "fails":
        raise OSError(28, "No space left on device")

# One child for each step, since a fork is far quicker than a new interpreter.
for last in map(int, sys.stdin):
    if not (child := os.fork()):
        sys.setprofile(step)
        try:
            publish(Path("out"), files, nullcontext(commit))
        finally:
            os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


def held():
    return {path.name: path.is_file() and path.read_bytes() for path in OUT.iterdir()}


def fill(files):
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    for name, content in files.items():
        (OUT / name).write_bytes(content)


def killed_at_each_step(before, commit):
    """Yields the visible files after each kill of a run that publishes `SECOND`."""
    arguments = [sys.executable, "-W", "ignore", "-c", KILLED, commit]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as runs:
        print(repr(SECOND), file=runs.stdin)
        for step in itertools.count():
            fill(before)
            print(step, file=runs.stdin, flush=True)
            if int(runs.stdout.readline()) != -signal.SIGKILL:
                return
            yield {name: content for name, content in held().items() if not name.startswith(".")}


def without_kept(files):
    assert all(content == SIGNED for name, content in files.items() if name.startswith("report-signed-"))
    return {name: content for name, content in files.items() if not name.startswith("report-signed-")}


@pytest.mark.slow
@pytest.mark.parametrize("commit", ["works", "fails"])
def test_a_kill_at_any_step_leaves_whole_files_and_the_next_run_clears_up(commit):
    states = set()
    for left in killed_at_each_step(FIRST | FOREIGN, commit):
        assert SIGNED in left.values()
        left = without_kept(left)
        assert left.keys() >= FIRST.keys() & SECOND.keys()
        assert left.items() <= {*FIRST.items(), *SECOND.items(), *FOREIGN.items()}
        if left["results.json"] == SECOND["results.json"]:
            assert left == SECOND | FOREIGN
        states.add(frozenset(left.items()))

        publish(OUT, third := outputs("run-3", "metrics.csv"), NO_TRANSACTION)
        assert SIGNED in held().values() and without_kept(held()) == third | FOREIGN
    # The first report, one state for the file that leaves, and one for each that arrives.
    assert len(states) == 2 + len(SECOND)


@pytest.mark.slow
@pytest.mark.parametrize("before", [{}, FIRST])
def test_drawing_the_first_run_again_removes_what_a_killed_one_left(before):
    results, kills = outputs("run-1"), 0
    for _ in killed_at_each_step(before, "works"):
        publish(OUT, results, NO_TRANSACTION)
        assert results.items() <= without_kept(held()).items() <= FIRST.items()
        kills += 1
    assert kills > len(SECOND)


def failing(function, fails_at):
    calls = itertools.count()

    def call(*arguments):
        if fails_at(next(calls)):
            raise OSError(errno.EIO, "Input/output error")
        return function(*arguments)

    return call


@pytest.mark.parametrize("has_links", [True, False])
@pytest.mark.parametrize("step", range(1 + len(SECOND)))
def test_a_failure_at_any_rename_leaves_the_previous_report(step, has_links, monkeypatch):
    fill(FIRST)
    monkeypatch.setattr(os, "replace", failing(os.replace, lambda call: call == step))
    monkeypatch.setattr(os, "link", failing(os.link, lambda _: not has_links))
    assert "(Input/output error). What was there is unchanged." in refusal(publish, OUT, SECOND, NO_TRANSACTION)
    assert without_kept(held()) == FIRST


def test_a_failure_that_cannot_be_undone_says_so_and_the_next_run_clears_up(monkeypatch):
    fill(FIRST)
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", failing(os.replace, lambda call: call >= len(SECOND)))
        assert "may hold files of both" in refusal(publish, OUT, SECOND, NO_TRANSACTION)
    assert (held()["report.pdf"], held()["results.json"]) == (SECOND["report.pdf"], FIRST["results.json"])
    publish(OUT, outputs("run-3"), NO_TRANSACTION)
    assert SIGNED in held().values() and without_kept(held()) == outputs("run-3")


def test_an_older_runs_outputs_go_and_other_files_stay():
    review(cells(5, 1, 1, 5)).write("out", "csv,md")
    Path("out/junit.xml").write_text("another tool's")
    review(cells(9, 1, 1, 5)).write("out", "csv")
    assert set(held()) == {"results.json", "metrics.csv", "junit.xml"}
