import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint
from support import COMMAND, FROZEN, ROOT, cells, codes, command, costs, refusal, review, write_config

import cmx_report
from cmx_report.stats.shares import of_counts
from cmx_report.stats.unpaired import Stored, Unpaired

GOOD, BAD = cells(380, 40, 20, 560), cells(280, 40, 120, 560)
KEPT = {"models": FROZEN, "history": "h.sqlite"}
GATED = KEPT | {"gates": ["recall >= previous - 0.1"]}


def select(query):
    with closing(sqlite3.connect("h.sqlite")) as database, database:
        return database.execute(query).fetchall()


def test_previous_is_skipped_and_then_is_the_last_comparable_run():
    first, second = review(GOOD, **GATED), review(BAD, **GATED)
    assert (first.gates[0].status, first.exit_code) == ("skipped", 0)
    assert (second.gates[0].status, second.gates[0].limit) == ("fail", pytest.approx(0.85))
    assert "recall fell from 95.0% to 70.0%" in second.trend.summary
    retried = review(BAD, **GATED)
    assert retried.gates[0].previous.run_id == second.provenance.run_id
    assert "same-data-as-previous" in codes(retried) - codes(second)


@pytest.mark.parametrize(
    ("changed", "config"),
    [
        ("labels", {"positive": 0}),
        ("rule", {"models": {"m": {"score": "s", "threshold": 0.6}}}),
        ("priority", {"priorities": costs(3)}),
        ("weighting", {"weight": "w"}),
    ],
)
def test_a_change_of_basis_is_marked_and_not_compared(changed, config):
    first = review(GOOD, **GATED)
    other = review(BAD | {"w": [2] * 1000}, **GATED | config)
    assert (other.gates[0].status, other.trend.points[-1].changed) == ("skipped", [changed])
    assert review(BAD, **GATED).gates[0].previous.run_id == first.provenance.run_id


def test_names_and_paths_do_not_break_a_comparison():
    review(GOOD, **KEPT)
    write_config(BAD, **GATED | {"title": "Week 2", "datasets": {"week 2": "p.csv"}})
    assert cmx_report.run("c.yaml").gates[0].status == "fail"


def test_previous_in_each_slice_skips_a_new_one():
    config = KEPT | {"gates": [{"check": "recall >= previous - 0.1", "in_each": "r"}]}
    review(GOOD | {"r": ["a"] * 1000}, **config)
    result = review(GOOD | {"r": ["a", "b"] * 500}, **config)
    assert ([gate.status for gate in result.gates], result.verdict) == (["pass", "skipped"], "pass")


def test_noise_is_not_put_in_words_and_slow_decay_is():
    summaries = [review(cells(hits, 40, 400 - hits, 560), **KEPT).trend.summary for hits in range(380, 320, -10)]
    assert all("nothing has moved" in each for each in summaries[1:])
    assert "recall fell from 95.0% to 82.5%" in summaries[-1]


@pytest.mark.parametrize(("rate", "before", "now"), [(0.9, 30, 2000), (0.97, 300, 100), (0.5, 1000, 1000)])
def test_an_unpaired_bound_is_rarely_wrong(rate, before, now):
    random, wrong = np.random.default_rng(0), np.zeros(2)
    for old, new in random.binomial([before, now], rate, (3000, 2)):
        stored = Stored(old / before, *proportion_confint(old, before, method="beta"), 0.025)
        low, high = Unpaired(of_counts(new, now), stored).bounds(0.05)
        wrong += [low > 0, high < 0]
    assert (wrong / 3000 <= 0.055).all()


def test_metrics_can_be_queried_in_plain_sql():
    review(GOOD, **KEPT), review(BAD, **KEPT)
    assert select("SELECT value FROM runs JOIN metrics USING (run) WHERE metric = 'recall' ORDER BY run") == [
        (0.95,),
        (0.7,),
    ]


def test_history_diff_and_render_of_stored_runs():
    runs = [review(each, **KEPT, gates=["recall >= 0.9"]) for each in (GOOD, BAD)]
    ids = [each.provenance.run_id for each in runs]
    listed = command("history", write_config(GOOD, **KEPT, title="${UNSET_IN_TESTS}")).stdout.splitlines()
    assert [(line.split()[0], line.split()[3]) for line in listed[1:]] == [(ids[0], "pass"), (ids[1], "fail")]
    lines = [" ".join(line.split()) for line in command("diff", *ids).stdout.splitlines()]
    assert {"Recall 95.0% 70.0% −25.0 points beyond chance", "recall >= 0.9, test pass fail"} <= set(lines)
    assert command("render", ids[0][-8:], "--history", "c.yaml", "--format", "csv").returncode == 0
    assert Path("reports", ids[0], "results.json").read_bytes() == runs[0].to_json()


def test_concurrent_runs_are_all_recorded():
    arguments = [*COMMAND, "run", write_config(GOOD, **KEPT), "--format", "json", "-q"]
    assert [each.wait() for each in [subprocess.Popen(arguments) for _ in range(5)]] == [0] * 5
    assert select("SELECT count(DISTINCT run_id), count(*) FROM runs JOIN results USING (run)") == [(5, 5)]


def test_a_run_killed_inside_its_transaction_leaves_no_trace():
    review(GOOD, **KEPT)
    before = select("SELECT count(*) FROM metrics")
    kill = "import os, cmx_report.render.outputs as o; o.publish = lambda *_: os.kill(os.getpid(), 9); "
    arguments = [sys.executable, "-c", kill + COMMAND[-1], "run", write_config(BAD, **KEPT), "--format", "json"]
    assert subprocess.run(arguments).returncode == -signal.SIGKILL
    assert Path("h.sqlite-journal").exists()
    assert len(review(BAD, **KEPT).trend.points) == 2
    assert select("SELECT count(*) / 2 FROM metrics") == before
    assert select("PRAGMA integrity_check") == [("ok",)]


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


def test_the_decay_example_passes_for_five_weeks_and_then_fails():
    arguments = (
        "run",
        ROOT / "configs/decay.yaml",
        "--format",
        "json",
        "--set",
        f"history={Path('h.sqlite').absolute()}",
    )
    assert [command(*arguments, WEEK=str(week)).returncode for week in range(1, 7)] == [0, 0, 0, 0, 0, 1]
