import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest
from support import COMMAND, FROZEN, ROOT, cells, command, refusal, review, write_config

import cmx_report
from cmx_report import api
from cmx_report.config import load
from cmx_report.config.periods import parse_period
from cmx_report.record.history.database import History

GATED = {"name": "weekly", "models": FROZEN, "history": "h.sqlite", "gates": ["recall >= previous - 0.2"]}


def rows(hits):
    return cells(hits, 40, 400 - hits, 560)


def reviewed(period, hits, **config):
    return review(rows(hits), **GATED | {"period": period} | config)


def run_id(result):
    return result.provenance.run_id


def periods(result):
    return [point.period for point in result.trend.points]


def select(query, path="h.sqlite"):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(query).fetchall()


@pytest.mark.parametrize(
    "in_order",
    [
        ["-1", "0", "1.5", "08", "9", "10", "202701"],
        ["2026-12-31", "2027-01-01", "2027-10-01"],
        ["2026-W52", "2026-W53", "2027-W01", "2027-w2", "2027W10"],
        ["2026-12", "2027-01", "2027-10"],
        ["2026-Q4", "2027-Q1", "2027Q2"],
    ],
)
def test_periods_order_as_people_expect(in_order):
    found = list(map(parse_period, in_order))
    assert found == sorted(set(found)) and len({period.kind for period in found}) == 1


@pytest.mark.parametrize("typed", ["week 3", "W03", "2027-W53", "2027-13", "2027-02-30", "2027-Q5", "1/2/2027", "nan"])
def test_a_period_with_no_order_is_refused_with_the_config(typed):
    assert "period: " in refusal(load, write_config(rows(380), period=typed))


@pytest.mark.parametrize("typed", ["08", "2027-01-04", "1.50", "2027-W01"])
def test_a_period_is_stored_as_it_was_typed(typed):
    write_config(rows(380))
    keys = "label: y\ndatasets: {test: p.csv}\nmodels: {m: {score: s}}\nhistory: h.sqlite\n"
    Path("c.yaml").write_text(f"{keys}period: {typed}\n")
    result = cmx_report.run("c.yaml")
    assert (result.period, periods(result), select("SELECT period FROM periods")) == (typed, [typed], [(typed,)])


def test_python_dates_and_numbers_are_periods():
    assert [review(rows(380), period=given).period for given in (date(2027, 1, 4), 8)] == ["2027-01-04", "8"]


@pytest.mark.slow
def test_kinds_cannot_be_mixed_among_comparable_runs():
    reviewed(52, 380)
    assert "cannot be put in order" in refusal(reviewed, "2027-W01", 379)
    checked = command("check", write_config(rows(379), **GATED, period="2027-W01"))
    assert checked.returncode == 2 and "cannot be put in order" in checked.stderr
    assert periods(reviewed("2027-W01", 379, name="other")) == ["2027-W01"]


def test_a_rerun_looks_back_and_takes_its_periods_place():
    first = {period: reviewed(period, 370 + period) for period in (8, 9, 10)}
    again = reviewed("09", 360)
    assert (again.gates[0].previous.run_id, periods(again)) == (run_id(first[8]), ["8", "09"])
    assert reviewed(10, 380).gates[0].previous.run_id == run_id(again)
    assert [point.run_id for point in reviewed(11, 381).trend.points[:2]] == [run_id(first[8]), run_id(again)]
    assert History(Path("h.sqlite")).stored(run_id(first[9])) == first[9].to_json()


def test_runs_with_no_period_count_as_earlier():
    reviewed(5, 380)
    without = reviewed(None, 379)
    assert periods(without) == ["5", None]
    assert reviewed(4, 378).gates[0].previous.run_id == run_id(without)
    assert periods(reviewed(6, 377)) == [None, "4", "5", "6"]


def test_a_stale_feed_is_not_compared_with_itself():
    good, _ = reviewed(1, 380), reviewed(2, 200)
    stale = reviewed(3, 200)
    assert (stale.exit_code, stale.gates[0].previous.run_id) == (1, run_id(good))
    assert reviewed(2, 380).gates[0].no_previous == "same_rows"


def test_a_period_is_shown_by_a_comparable_run_where_it_has_one():
    own = reviewed(1, 380)
    reviewed(1, 380, positive=0)
    assert reviewed(2, 379).trend.points[0].run_id == run_id(own)


def test_the_first_run_is_the_latest_of_the_earliest_period():
    def first_for(period, hits):
        drift = reviewed(period, hits).measured("m").drift
        return drift and drift.reference.run_id

    second, _, rerun = reviewed(2, 380), reviewed(1, 379), reviewed(1, 378)
    assert first_for(3, 377) == run_id(rerun)
    assert first_for(4, 378) == run_id(second)
    assert first_for(1, 375) is None
    assert first_for(None, 376) == run_id(second)


def test_a_long_history_is_not_unpacked(monkeypatch):
    loaded = load(write_config(rows(380), **GATED | {"gates": ["recall >= 0.5"]}))
    result, unpacked, unpack = api.review(loaded, {}), [], History.results_json
    for period in range(60):
        with api.recording(loaded, result.model_copy(update={"period": str(period)})) as commit:
            commit()
    monkeypatch.setattr(History, "results_json", lambda self, run: unpacked.append(run) or unpack(self, run))
    # The first run is the reference for drift, and the other is the previous one.
    assert (periods(reviewed(50, 379)), unpacked) == (list(map(str, range(25, 51))), [1, 50])


KILLED_BEFORE_THE_COMMIT = """
import os, signal, cmx_report.report.publish as publish
publish._swap = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.slow
@pytest.mark.parametrize(("release", "config"), [("8d8414e", "weekly.yaml"), ("format-1", "review.yaml")])
def test_an_earlier_releases_history_is_migrated_whole_or_not_at_all(release, config):
    def tables():
        found = select("SELECT name, sql FROM sqlite_master WHERE type = 'table'", "history.sqlite")
        return {name: (sql, select(f"SELECT * FROM {name}", "history.sqlite")) for name, sql in found}

    shutil.copytree(ROOT / "tests/stored" / release, ".", dirs_exist_ok=True)
    before, arguments = tables(), ["run", config, "--set", "period=2027-W01", "--format", "csv", "--out", "out"]
    killed = subprocess.run([sys.executable, "-c", KILLED_BEFORE_THE_COMMIT + COMMAND[-1], *arguments])
    assert (killed.returncode, tables()) == (-signal.SIGKILL, before)

    assert command(*arguments).returncode != 2
    after = tables()
    assert all((after[name][0], after[name][1][: len(old)]) == (sql, old) for name, (sql, old) in before.items())
    assert [row[1] for row in after["periods"][1]] == ["2027-W01"]
    assert select("PRAGMA user_version", "history.sqlite") == [(1,)]
    history = History(Path("history.sqlite"))
    assert all(run.headline.title and history.stored(run.headline.run_id) for run in history.runs())
