import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint
from support import COMMAND, FROZEN, cells, codes, command, costs, refusal, review, write_config

import cmx_report
from cmx_report import api
from cmx_report.config import load
from cmx_report.stats.intervals.proportions import Proportion
from cmx_report.stats.intervals.statistic import INDEPENDENT
from cmx_report.stats.intervals.unpaired import StoredInterval, UnpairedDifference

GOOD, BAD = cells(380, 40, 20, 560), cells(280, 40, 120, 560)
KEPT = {"models": FROZEN, "history": "h.sqlite"}
GATED = KEPT | {"gates": ["recall >= previous - 0.1"]}


def select(query):
    with closing(sqlite3.connect("h.sqlite")) as database, database:
        return database.execute(query).fetchall()


def test_previous_is_lacking_and_then_is_the_last_comparable_run():
    first, second = review(GOOD, **GATED), review(BAD, **GATED)
    assert (first.gates[0].status, first.exit_code) == ("inconclusive", 3)
    assert (second.gates[0].status, second.gates[0].limit) == ("fail", pytest.approx(0.85))
    assert "recall fell from 95.0% to 70.0%" in second.trend.summary


@pytest.mark.parametrize(
    "again",
    [
        BAD,
        {name: column[::-1] for name, column in BAD.items()},
        BAD | {"s": np.array(BAD["s"], np.float32), "unused": list(range(1000))},
    ],
    ids=["as it was", "in another order", "saved another way"],
)
def test_a_repeated_failure_is_compared_with_what_the_first_attempt_was(again):
    first, _, _ = (review(rows, **GATED) for rows in (GOOD, BAD, cells(279, 40, 121, 560)))
    retried = review(again, **GATED)
    assert (retried.exit_code, retried.gates[0].previous.run_id) == (1, first.provenance.run_id)
    assert "previous run on other rows" in retried.trend.summary


def test_counted_rows_are_the_same_rows_as_repeated_ones():
    review(BAD, **GATED)
    counted = review({"y": [1, 0, 1, 0], "s": [0.9, 0.9, 0.1, 0.1], "n": [280, 40, 120, 560]}, count="n", **GATED)
    assert (counted.gates[0].status, counted.gates[0].no_previous) == ("inconclusive", "same_rows")
    assert "same-data-as-previous" in codes(counted)


def test_weeks_of_one_file_are_other_rows_and_a_fixed_set_beside_them_is_not():
    weeks = {name: GOOD[name] + BAD[name] + GOOD[name] for name in GOOD} | {"week": np.repeat([1, 2, 0], 1000)}
    for week in (1, 2):
        datasets = {name: {"path": "p.csv", "where": {"week": kept}} for name, kept in (("new", week), ("fixed", 0))}
        result = cmx_report.run(write_config(weeks, datasets=datasets, **GATED))
    assert [(gate.status, gate.no_previous) for gate in result.gates] == [("fail", None), ("inconclusive", "same_rows")]


def test_a_gate_that_needs_a_previous_run_is_inconclusive_without_one():
    config = KEPT | {"gates": [{"check": "recall >= previous - 0.5", "needs_previous": True}]}
    assert [review(rows, **config).exit_code for rows in (GOOD, GOOD, BAD)] == [3, 3, 0]
    assert "needs_previous" in refusal(review, GOOD, gates=[{"check": "recall >= 0.5", "needs_previous": True}])


@pytest.mark.parametrize("content", [b"\n", b"run,recall\n" * 200])
def test_a_file_that_is_no_history_is_refused_and_left_alone(content):
    Path("h.sqlite").write_bytes(content)
    assert "history" in refusal(review, GOOD, **KEPT)
    assert Path("h.sqlite").read_bytes() == content


def test_an_emptied_history_is_warned_of_and_used():
    Path("h.sqlite").touch()
    with pytest.warns(UserWarning, match="holds no run"):
        review(GOOD, **GATED)
    assert review(BAD, **GATED).exit_code == 1


def killed_run(target, signal_number=signal.SIGKILL):
    """Runs the command, and signals it when it first calls a function."""
    hook = f"""
import os, signal, cmx_report.report.publish as publish, pathlib
# A test run in the background inherits these as ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
real = {target}
def signalling(*arguments):
    os.kill(os.getpid(), {int(signal_number)})
    return real(*arguments)
{target} = signalling
"""
    config = write_config(BAD, **KEPT)
    return subprocess.run([sys.executable, "-c", hook + COMMAND[-1], "run", config, "--format", "csv", "--out", "out"])


@pytest.mark.slow
def test_a_run_killed_while_it_creates_the_history_leaves_none():
    assert killed_run("pathlib.Path.replace").returncode == -signal.SIGKILL
    assert not Path("h.sqlite").exists()
    assert len(review(GOOD, **KEPT).trend.points) == 1


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_during_the_swap_leaves_the_reports_and_the_history_in_step(number):
    review(GOOD, **KEPT).write("out", "csv")
    assert killed_run("os.replace", number).returncode in (130, -signal.SIGHUP)
    written = json.loads(Path("out/results.json").read_bytes())["provenance"]["run_id"]
    assert select("SELECT run, run_id FROM runs")[-1] == (2, written)


def test_a_commit_that_fails_puts_the_previous_report_back(monkeypatch):
    class Full(sqlite3.Connection):
        def commit(self):
            raise sqlite3.OperationalError("database or disk is full")

    review(GOOD, **KEPT).write("out", "csv,md")
    before, loaded = {path: path.read_bytes() for path in Path("out").iterdir()}, load(write_config(BAD, **KEPT))
    result = api.review(loaded, {})
    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Full))
        assert "disk is full" in refusal(api.publish_review, result, Path("out"), "csv", api.recording(loaded, result))
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before
    assert select("SELECT count(*) FROM runs") == [(1,)]


@pytest.mark.parametrize(
    ("changed", "config"),
    [
        ("labels", {"positive": 0}),
        ("rule", {"models": {"m": {"score": "s", "threshold": 0.6}}}),
        ("priority", {"priorities": costs(3)}),
        ("weighting", {"weight": "w"}),
    ],
)
def test_a_change_of_basis_is_marked_and_one_of_labels_or_weights_is_not_compared(changed, config):
    first = review(GOOD, **GATED)
    other = review(BAD | {"w": [2] * 1000}, **GATED | config)
    is_ended = changed in ("labels", "weighting")
    assert (other.gates[0].status, other.trend.points[-1].changed) == (
        "inconclusive" if is_ended else "fail",
        [changed],
    )
    assert ("cannot be compared" in other.trend.summary) == is_ended
    assert review(BAD, **GATED).gates[0].previous.run_id == first.provenance.run_id


def test_titles_and_paths_do_not_break_a_comparison():
    review(GOOD, name="c", **KEPT)
    write_config(BAD, **GATED | {"title": "Week 2", "datasets": {"week 2": "p.csv"}})
    assert cmx_report.run("c.yaml").gates[0].status == "fail"


@pytest.mark.parametrize(("needs", "expected"), [(True, ("inconclusive",) * 2), (False, ("skipped", "pass"))])
def test_previous_in_each_slice_can_skip_a_new_one(needs, expected):
    config = KEPT | {"gates": [{"check": "recall >= previous - 0.1", "in_each": "r", "needs_previous": needs}]}
    review(GOOD | {"r": ["a"] * 1000}, **config)
    result = review(cells(378, 40, 22, 560) | {"r": ["a", "b"] * 500}, **config)
    assert (*(gate.status for gate in result.gates), result.verdict) == ("pass", *expected)


def test_noise_is_not_put_in_words_and_slow_decay_is():
    summaries = [review(cells(hits, 40, 400 - hits, 560), **KEPT).trend.summary for hits in range(380, 320, -10)]
    assert all("nothing has moved" in summary for summary in summaries[1:])
    assert "recall fell from 95.0% to 82.5%" in summaries[-1]


@pytest.mark.parametrize(("rate", "before", "now"), [(0.9, 30, 2000), (0.97, 300, 100), (0.5, 1000, 1000)])
def test_an_unpaired_bound_is_rarely_wrong(rate, before, now):
    random, wrong = np.random.default_rng(0), np.zeros(2)
    for old, new in random.binomial([before, now], rate, (3000, 2)):
        stored = StoredInterval(old / before, *proportion_confint(old, before, method="beta"), 0.025)
        fresh = Proportion(new / now, new * (now - new) / now**3, (1 / now, 1 / now), INDEPENDENT, "Clopper-Pearson")
        low, high = UnpairedDifference(fresh, stored).bounds(0.05)
        wrong += [low > 0, high < 0]
    assert (wrong / 3000 <= 0.055).all()


def test_metrics_can_be_queried_in_plain_sql():
    review(GOOD, **KEPT), review(BAD, **KEPT)
    assert select("SELECT value FROM runs JOIN metrics USING (run) WHERE metric = 'recall' ORDER BY run") == [
        (0.95,),
        (0.7,),
    ]


@pytest.mark.slow
def test_history_diff_and_render_of_stored_runs():
    runs = [review(rows, **KEPT, gates=["recall >= 0.9"]) for rows in (GOOD, BAD)]
    ids = [run.provenance.run_id for run in runs]
    listed = command("history", write_config(GOOD, **KEPT, title="${UNSET_IN_TESTS}")).stdout.splitlines()
    assert [(line.split()[0], line.split()[3]) for line in listed[1:]] == [(ids[0], "pass"), (ids[1], "fail")]
    lines = [" ".join(line.split()) for line in command("diff", *ids).stdout.splitlines()]
    assert {"Recall 95.0% 70.0% −25.0 points beyond chance", "recall >= 0.9, test pass fail"} <= set(lines)
    assert command("render", ids[0][-8:], "--history", "c.yaml", "--format", "csv").returncode == 0
    assert Path("reports", ids[0], "results.json").read_bytes() == runs[0].to_json()


@pytest.mark.slow
def test_concurrent_runs_are_all_recorded():
    arguments = [*COMMAND, "run", write_config(GOOD, **KEPT), "--format", "json", "-q"]
    assert [process.wait() for process in [subprocess.Popen(arguments) for _ in range(5)]] == [0] * 5
    assert select("SELECT count(DISTINCT run_id), count(*) FROM runs JOIN results USING (run)") == [(5, 5)]


@pytest.mark.slow
def test_a_run_killed_inside_its_transaction_leaves_no_trace():
    review(GOOD, **KEPT)
    before = select("SELECT count(*) FROM metrics")
    assert killed_run("publish._swap").returncode == -signal.SIGKILL
    assert Path("h.sqlite-journal").exists()
    assert len(review(BAD, **KEPT).trend.points) == 2
    assert select("SELECT count(*) / 2 FROM metrics") == before
    assert select("PRAGMA integrity_check") == [("ok",)]


@pytest.mark.slow
def test_the_next_run_sweeps_up_after_a_killed_one():
    killed_run("os.replace")
    assert list(Path("out").glob(".cmx-report-*"))
    review(GOOD).write("out", "json")
    assert [path.name for path in Path("out").iterdir()] == ["results.json"]


@pytest.mark.slow
def test_a_run_whose_report_cannot_be_written_is_not_recorded():
    Path("out").write_text("a file")
    assert command("run", write_config(GOOD, **KEPT), "--format", "json", "--out", "out").returncode == 2
    assert "No run" in command("history", "c.yaml").stdout


@pytest.mark.parametrize(
    ("statement", "words"), [("PRAGMA user_version = 2", "newer"), ("PRAGMA application_id = 0", "not a history")]
)
def test_a_newer_or_foreign_database_is_refused_and_left_alone(statement, words):
    review(GOOD, **KEPT)
    select(statement)
    before = Path("h.sqlite").read_bytes()
    assert words in refusal(review, GOOD, **KEPT)
    assert Path("h.sqlite").read_bytes() == before
