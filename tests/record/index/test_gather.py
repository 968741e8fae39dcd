"""Which reviews the index finds in histories, in what order, and which of them need attention."""

import gzip
import random
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from support import ROOT, cells, costs, refusal, write_config
from team import HISTORY, NOW, exception, index, record

import cmx_report
from cmx_report.record.history.database import History
from cmx_report.record.index.gather import gather
from cmx_report.record.index.overdue import overdue


def states(found):
    return [(review.name, review.state) for review in found.reviews]


def values(review):
    return [point.metrics[review.main_metric].value if point.metrics else None for point in review.trend.points]


def execute(statement):
    with closing(sqlite3.connect(HISTORY)) as database, database:
        database.execute(statement)


def test_what_needs_attention_comes_first():
    record("a")
    record("b", gates=[])
    record("c", 120, gates=exception(NOW.date() + timedelta(days=60)))
    record("d", 163)
    record("e", 120, gates=exception(NOW.date() + timedelta(days=2)))
    record("f", period="2020-W01", days_ago=20)
    record("g", 120)
    assert states(index(days_on=3)) == [
        *[("g", "fail"), ("f", "overdue"), ("e", "exception_ended"), ("d", "inconclusive")],
        *[("c", "qualified"), ("b", "not_judged"), ("a", "pass")],
    ]
    assert [index(days_on=3, skip=set("abcdefg") - {name}).needs_attention for name in "abcdefg"] == [
        *[False] * 3,
        *[True] * 4,
    ]


def test_an_exception_holds_on_its_last_day():
    record("a", 120, gates=exception(NOW.date() + timedelta(days=2)))
    assert [index(days_on=days).reviews[0].state for days in (2, 3)] == ["qualified", "exception_ended"]


def test_a_pass_after_a_loosened_gate_is_qualified():
    record("a", 150)
    record("a", 150, gates=["recall >= 0.6"])
    assert states(index()) == [("a", "qualified")]


def test_a_pass_that_declines_or_misses_an_advisory_gate_is_qualified():
    record("advised", gates=["recall >= 0.8", {"check": "recall >= 0.999", "advisory": True}])
    for period, caught in enumerate([198, 197, 196, 170, 160]):
        record("declining", caught, period=period, gates=["recall >= 0.5"])
    assert states(index()) == [("advised", "qualified"), ("declining", "qualified")]


def test_a_run_with_no_name_joins_the_review_that_has_its_basis():
    for caught in (120, 190):
        record("a", caught)
    execute("UPDATE names SET name = NULL WHERE run = 1")
    assert states(index()) == [("a", "pass")]


def test_the_latest_period_stands_whenever_it_was_run():
    for period, caught in [(2, 190), (3, 120), (1, 191), (2, 192)]:
        record("a", caught, period=period)
    (review,) = index().reviews
    assert review.state == "fail" and values(review) == [0.955, 0.96, 0.6]
    assert [(run.point.period, run.is_replaced) for run in review.runs] == [
        *[("1", False), ("2", True), ("2", False), ("3", False)]
    ]
    record("a", 193, period=3)
    assert states(index()) == [("a", "pass")]


@pytest.mark.parametrize(
    ("runs", "state"),
    [
        ([(1, 190), (2, 190), (1, 120)], "rerun_failed"),
        ([(1, 190), (2, 190), ("01", 120), ("02", 191)], "rerun_failed"),
        ([(1, 190), (2, 190), (1, 120), (1, 191)], "pass"),
        ([(1, 190), (2, 190), (1, 120), (3, 191)], "pass"),
        ([(1, 120), (2, 190)], "pass"),
        ([(2, 190), (1, 120)], "qualified"),
        ([(1, 190), (None, 120), (1, 191)], "rerun_failed"),
        ([("2962-W52", 190), ("2026-W53", 120)], "fail"),
    ],
)
def test_a_failure_that_comes_after_the_latest_period_is_not_hidden(runs, state):
    for period, caught in runs:
        record("a", caught, **{"period": period} if period else {})
    assert states(index()) == [("a", state)]


@pytest.mark.parametrize(
    ("first", "gates", "state"),
    [
        (120, [], "gates_removed"),
        (190, [], "not_judged"),
        (120, ["fpr <= 0.3"], "qualified"),
        (190, ["fpr <= 0.3"], "pass"),
    ],
)
def test_changing_the_gates_does_not_hide_a_failure(first, gates, state):
    record("a", first)
    record("a", 100, gates=gates)
    assert states(index()) == [("a", state)]


def test_a_run_with_no_period_stands_if_it_is_the_last():
    record("a", period=9)
    record("a", 120)
    assert states(index()) == [("a", "fail")]
    record("a", 191, period=10)
    assert states(index()) == [("a", "pass")]


@pytest.mark.parametrize(
    ("schedule", "last_day_in_time"),
    [
        # Each run as its days before the last one, and its period.
        ([(14, None), (7, None), (0, None)], 13),
        ([(2, 1), (1, 2), (0, 3)], 1),
        # One holiday does not change the usual gap.
        ([(56, 1), (49, 2), (7, 3), (0, 4)], 13),
        # A second run on a day is no gap.
        ([(7, None), (7, None), (0, None), (0, None)], 13),
        ([(0, "2026-W01")], 13),
        ([(0, "2026-01")], 61),
        # Past periods that were filled in on days that follow one another.
        ([(2, "2026-W01"), (1, "2026-W03"), (0, "2026-W05")], 27),
        ([(0, "2026-01-05"), (0, "2026-01-12")], 13),
        # A job that is stuck on one period.
        ([(14, 1), (7, 2), (0, 2)], 6),
    ],
)
def test_a_review_is_overdue_when_its_usual_gap_has_passed_twice(schedule, last_day_in_time):
    for number, (days_ago, period) in enumerate(schedule):
        record("a", 190 + number, days_ago + 0.001, **{"period": period} if period else {})
    found = [index(days_on=days).reviews[0].state for days in (last_day_in_time, last_day_in_time + 1)]
    assert found == ["pass", "overdue"]


def test_a_daily_jobs_weekend_does_not_count():
    since_friday = (NOW.weekday() - 4) % 7 + 7
    for days in (11, 10, 9, 8, 7, 4, 3, 2, 1, 0):
        record("a", 185 + days, since_friday + days)
    runs, friday = History(HISTORY).runs(), NOW - timedelta(since_friday)
    assert [bool(overdue(runs, friday + timedelta(days))) for days in (2.1, 3.9, 4.1)] == [False, False, True]
    assert overdue(runs[:-2], friday + timedelta(0.1))


def test_a_review_with_no_schedule_is_never_overdue():
    record("once", days_ago=400)
    record("numbered", period=1, days_ago=400)
    assert not index().needs_attention


def test_an_early_source_date_hides_no_stopped_job():
    record("a", period="2020-W01", days_ago=30)
    assert states(index(days_on=-29)) == [("a", "overdue")]


@pytest.mark.parametrize(
    ("config", "metric"),
    [
        ({"gates": ["cases >= 9", "recall >= 0.8", "npv >= 0.999"]}, "npv"),
        ({"gates": ["cases >= 9", "recall >= 0.8", "npv >= 0.9"]}, "recall"),
        ({"gates": ["recall >= 0.8", "alert_rate <= 0.1"]}, "alert_rate"),
        ({"gates": [{"check": "npv >= 0.999", "advisory": True}, "recall >= 0.8"]}, "recall"),
        ({"gates": [], "priorities": costs(5)}, "cost"),
    ],
)
def test_the_main_metric_is_that_of_the_worst_gate_on_the_model(config, metric):
    result = record("a", **config)
    (review,) = index().reviews
    assert review.main_metric == metric
    assert review.trend.points[-1].metrics[metric] == result.measured("m").estimate(metric, result.priorities[0].name)


def test_the_chart_has_a_metric_that_earlier_headlines_lack():
    record("a", 180)
    record("a", 190, gates=["npv >= 0.9"])
    assert values(index().reviews[0]) == pytest.approx([295 / 315, 295 / 305])


def test_the_chart_never_takes_another_prioritys_figure():
    strict, lax = ({"costs": {"false_negative": miss, "false_positive": 1}} for miss in (0.001, 1000))
    tuned = {"models": {"m": {"score": "s"}}, "gates": ["specificity >= 0.5"]}
    first = record("a", priorities={"strict": strict, "lax": lax}, **tuned)
    record("a", priorities={"lax": lax, "strict": strict}, **tuned)
    assert values(index().reviews[0])[0] in (None, first.gates[0].value)


def test_the_chart_leaves_out_a_cost_that_meant_something_else():
    for miss in (2, 5, 5):
        record("a", gates=[], priorities=costs(miss))
    assert values(index().reviews[0]) == [None, 0.11, 0.11]


@pytest.mark.parametrize(
    ("gates", "periods"),
    [
        ([], ["2026-01", "2026-02"]),
        ([{"check": "recall >= 0.8", "in_each": "day"}], ["2026-01", "2026-02"]),
        (["recall >= 0.8"], [None]),
    ],
)
def test_a_lone_run_is_charted_by_its_slices_of_time_unless_its_gate_is_on_the_whole(gates, periods):
    data = {key: own * 2 for key, own in cells(190, 5, 10, 295).items()}
    data["day"] = ["2026-01-05"] * 500 + ["2026-02-05"] * 500
    cmx_report.run(write_config(data, history="h.sqlite", slices=[{"column": "day", "by": "month"}], gates=gates))
    assert [point.period for point in index().reviews[0].trend.points] == periods


def test_a_config_stands_for_its_history_and_none_is_read_twice():
    cmx_report.run(write_config(cells(190, 5, 10, 295), history="h.sqlite"))
    assert [review.name for review in index("c.yaml", "h.sqlite", Path.cwd() / "h.sqlite").reviews] == ["c"]


def test_reviews_of_one_name_in_two_histories_stay_apart():
    record("a")
    shutil.copy(HISTORY, "copy #1?.sqlite")
    record("a", 120)
    failed, passed = index("copy #1?.sqlite", HISTORY).reviews
    assert (failed.place, passed.place) == ("h.sqlite", "copy #1?.sqlite") and failed.folder != passed.folder
    assert index("copy #1?.sqlite", HISTORY, skip=["a (h.sqlite)"]).reviews == [passed]


@pytest.mark.parametrize(
    "history", sorted((ROOT / "tests/stored").glob("*/history.sqlite")), ids=lambda path: path.parent.name
)
def test_every_run_of_an_earlier_release_is_shown_and_its_history_is_unchanged(history):
    Path("kept").mkdir()
    copy = Path(shutil.copy(history, "kept"))
    found = index(copy)
    shown = sorted(run.number for review in found.reviews for run in review.runs)
    assert shown == [run.number for run in History(copy).runs()] and not found.unreadable
    assert copy.read_bytes() == history.read_bytes() and list(Path("kept").iterdir()) == [copy]


def test_the_index_opens_a_history_so_that_nothing_can_be_recorded():
    result = record("a")
    (history,) = gather([HISTORY], ())[1].values()
    recording = history.recording(result, result.trend.points[-1])
    with pytest.raises(cmx_report.Error, match="readonly"), recording as commit:
        commit()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda: HISTORY.unlink(), "not found"),
        (lambda: HISTORY.write_bytes(b""), "no run is recorded"),
        (lambda: HISTORY.write_bytes(b"no database, " * 99), "not a database"),
        (lambda: HISTORY.write_bytes(HISTORY.read_bytes()[:9000]), "malformed"),
        (lambda: execute("PRAGMA user_version = 99"), "Upgrade cmx-report"),
        (lambda: execute("UPDATE runs SET headline = '{'"), "list of runs is damaged"),
        (lambda: execute("UPDATE runs SET headline = json_set(headline, '$.run_id', '../x')"), "runs is damaged"),
        (lambda: execute("UPDATE runs SET headline = json_set(headline, '$.created', 'May')"), "runs is damaged"),
        (lambda: execute("UPDATE runs SET basis = json_set(basis, '$.priority', '[')"), "runs is damaged"),
        (lambda: execute("UPDATE runs SET basis = json_set(basis, '$.labels', 'x')"), "run 1 is damaged"),
        (lambda: execute("UPDATE results SET gzipped_json = x'1f8b00'"), "results of run 1 are missing or damaged"),
    ],
)
def test_a_damaged_history_is_named_and_the_rest_are_shown(damage, cause):
    record("a")
    record("b", history="sound.sqlite")
    damage()
    found = index(HISTORY, "sound.sqlite")
    assert states(found) == [("b", "pass")] and found.needs_attention
    assert "h.sqlite" in found.unreadable[0].cause and cause in found.unreadable[0].cause


def test_a_damaged_run_that_an_earlier_release_left_unnamed_stops_no_other():
    shutil.copy(ROOT / "tests/stored/8d8414e/history.sqlite", HISTORY)
    execute(f"UPDATE results SET gzipped_json = x'{gzip.compress(b'{}').hex()}' WHERE run = 1")
    assert len(index().reviews) > 3


def test_no_damage_turns_a_fail_into_a_pass_or_stops_the_index():
    record("a")
    record("a", 120, gates=["npv >= 0.99"])
    record("b", history="sound.sqlite")
    sound, draw = HISTORY.read_bytes(), random.Random(0)
    filled = [place for place, byte in enumerate(sound) if byte]
    for _ in range(150):
        place, length = draw.choice(filled), draw.choice([1, 16])
        HISTORY.write_bytes(sound[:place] + draw.randbytes(length) + sound[place + length :])
        found = index(HISTORY, "sound.sqlite")
        assert found.needs_attention and ("b", "pass") in states(found), place


def test_with_nothing_to_show_each_cause_is_given():
    Path("folder").mkdir()
    message = refusal(index, "folder", "gone.yaml")
    assert "folder: this is a folder" in message and "gone.yaml: cannot read the config" in message


def test_a_retired_review_is_skipped_by_its_exact_name():
    record("fraud", 120)
    record("churn")
    assert states(index(skip=["fraud"])) == [("churn", "pass")]
    assert "Did you mean 'fraud'?" in refusal(index, skip=["frauds"])
    assert "leaves no review" in refusal(index, skip=["fraud", "churn"])
