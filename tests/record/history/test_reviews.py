"""Reviews that share a history, and what a review's recorded runs say of its next one."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import FROZEN, ROOT, cells, codes, command, costs, refusal, review, scored, write_config

import cmx_report
from cmx_report.record.history.database import History

GOOD, ALSO_GOOD, BAD = (scored(3000, seed, {"s": gap}) for seed, gap in enumerate([3.4, 3.4, 1.5]))
HISTORY = {"history": "h.sqlite"}
WEEKLY = HISTORY | {"models": FROZEN, "gates": ["recall >= previous - 0.08"]}
ABSOLUTE = WEEKLY | {"gates": ["recall >= 0.8"]}


def run_id(result):
    return result.provenance.run_id


def shuffled(rows):
    return pl.DataFrame(rows).sample(fraction=1, shuffle=True, seed=0)


def test_a_first_run_becomes_the_reference_and_does_not_pass():
    first, second = review(GOOD, **WEEKLY), review(ALSO_GOOD, **WEEKLY)
    assert (first.verdict, second.verdict) == ("inconclusive", "pass")
    assert first.headline == "This run is now the reference, so review newer cases before you decide on “m”."


@pytest.mark.slow
@pytest.mark.parametrize(("key", "other"), [("name", "churn"), ("title", "Churn"), ("models", {"c": FROZEN["m"]})])
def test_previous_and_the_trend_stay_within_a_name(key, other):
    first = review(GOOD, **WEEKLY)
    review(scored(3000, 5, {"s": 1.4}), **WEEKLY | {key: other})
    later = review(BAD, **WEEKLY)
    assert (later.verdict, later.gates[0].previous.run_id) == ("fail", run_id(first))
    assert [point.run_id for point in later.trend.points] == [run_id(first), run_id(later)]
    assert command("history", "h.sqlite").stdout.count("Review ") == 2


@pytest.mark.slow
def test_two_unnamed_configs_of_one_stem_are_refused_until_one_is_named():
    job = WEEKLY | {"history": "../h.sqlite", "datasets": {"test": "../p.csv"}}
    for folder in "ab":
        Path(folder).mkdir()
        write_config(GOOD, f"{folder}/review.yaml", **job)
    assert cmx_report.run("a/review.yaml").name == "review"
    assert "'a/review.yaml'" in refusal(cmx_report.run, "b/review.yaml")
    assert command("check", "b/review.yaml").returncode == 2
    assert command("run", "b/review.yaml", "--set", "name=churn", "--format", "json").returncode == 3
    Path("moved").mkdir()
    for name in ("a", "h.sqlite", "p.csv"):
        shutil.move(name, "moved")
    assert len(cmx_report.run("moved/a/review.yaml").trend.points) == 2


def test_a_run_of_the_last_release_goes_by_its_config_file():
    for name in ("history.sqlite", "weekly.yaml", "cases.csv"):
        shutil.copy(ROOT / "tests/stored/354d65e" / name, name)
    names = [run.name for run in History(Path("history.sqlite")).runs()]
    assert sorted(names) == ["band", "dropped", "pending", "pooled", "weekly", "weekly"]
    assert cmx_report.run("weekly.yaml").trend.points[0].period == "2026-W01"
    Path("weekly.yaml").rename("other.yaml")
    assert cmx_report.run("other.yaml").gates[0].no_previous == "no_run"
    assert [run.name for run in History(Path("history.sqlite")).runs()] == [*names, "weekly", "other"]


def test_previous_looks_past_a_week_that_has_no_labels():
    job = WEEKLY | {"unlabelled": "pending"}
    first = review(GOOD, period=1, **job)
    review(pl.DataFrame(ALSO_GOOD).with_columns(y=pl.lit(None, pl.Int8)), period=2, **job)
    assert review(BAD, period=3, **job).gates[0].previous.run_id == run_id(first)


def test_a_failure_is_not_compared_with_itself_less_a_few_rows():
    first, _ = review(GOOD, **WEEKLY), review(BAD, **WEEKLY)
    again = review(pl.DataFrame(BAD).head(2990), **WEEKLY)
    assert (again.verdict, again.gates[0].previous.run_id) == ("fail", run_id(first))


def test_a_changed_threshold_or_model_is_compared_and_said():
    review(GOOD, name="fraud", **WEEKLY)
    later = review(
        BAD | {"t": BAD["s"]}, name="fraud", **WEEKLY | {"models": {"new": {"score": "t", "threshold": 0.6}}}
    )
    assert (
        later.verdict == "fail" and "That run judged “m”, with the rule “flag when s >= 0.5”." in later.gates[0].reason
    )
    assert later.trend.summary.startswith("The rule changed since the last run. Since the last run, on")


def test_changed_costs_end_only_the_comparison_of_costs_and_changed_weights_all():
    job = WEEKLY | {"gates": ["recall >= previous - 0.08", "cost <= previous * 3"]}
    review(GOOD, priorities=costs(5), **job)
    assert [gate.no_previous for gate in review(ALSO_GOOD, priorities=costs(4), **job).gates] == [None, "no_run"]
    weighted = review(BAD | {"w": np.ones(3000)}, weight="w", priorities=costs(5), **job)
    assert [gate.no_previous for gate in weighted.gates] == ["no_run", "no_run"]


@pytest.mark.parametrize("digits", [2, 12])
@pytest.mark.parametrize("tuning", [{}, {"tune_on": 0.5}])
def test_a_threshold_is_not_judged_on_the_rows_that_tuned_it_under_any_name(digits, tuning):
    tuned = review(GOOD, name="tuning", priorities=costs(5), **tuning, **HISTORY)
    job = ABSOLUTE | {"models": {"m": {"score": "s", "threshold": round(tuned.recommendations[0].threshold, digits)}}}
    again = review(shuffled(GOOD), **job)
    assert again.gates[0].doubts == ["tune-test-overlap"] and run_id(tuned) in again.verdict_reason
    assert review(ALSO_GOOD, **job).verdict == "pass"
    assert review(GOOD, **job | {"models": {"m": {"score": "s", "threshold": 0.1}}}).verdict == "pass"


def test_the_side_of_a_split_that_did_not_tune_can_judge_the_frozen_threshold():
    tuned = review(GOOD, tune_on=0.5, priorities=costs(5), **HISTORY).recommendations[0].threshold
    assert (
        review(GOOD, tune_on=0.5, **ABSOLUTE | {"models": {"m": {"score": "s", "threshold": tuned}}}).verdict == "pass"
    )


def test_a_model_that_was_not_the_candidate_was_tuned_too():
    rows = scored(3000, 0, {"s": 3, "best": 4})
    both = review(rows, models={"m": {"score": "s"}, "best": {"score": "best"}}, priorities=costs(5), **HISTORY)
    models = {"m": {"score": "s", "threshold": both.recommendations[0].threshold}}
    assert both.candidate == "best" and review(rows, **ABSOLUTE | {"models": models}).verdict == "inconclusive"


def test_a_threshold_that_was_frozen_first_stays_free_of_a_later_run_that_tunes_to_it():
    review(ALSO_GOOD, **ABSOLUTE)
    assert review(GOOD, thresholds=[0.5, 0.99], **HISTORY).recommendations[0].threshold == 0.5
    assert review(GOOD, **ABSOLUTE).verdict == "pass"


def test_a_run_that_kept_no_sketch_is_known_by_its_fingerprint():
    review(GOOD, thresholds=[0.5, 0.99], period=1, **HISTORY)
    with closing(sqlite3.connect("h.sqlite")) as database:
        database.execute("DROP TABLE sketches")
    assert review(shuffled(GOOD), period=2, **ABSOLUTE).gates[0].doubts == ["tune-test-overlap", "repeated-data"]


def test_a_feed_may_repeat_its_own_period_and_no_earlier_one():
    assert [review(rows, period=period, **ABSOLUTE).verdict for period, rows in [(1, GOOD), (1, GOOD)]] == ["pass"] * 2
    review(ALSO_GOOD, period=2, **ABSOLUTE)
    nearly = shuffled(pl.concat([pl.DataFrame(GOOD), pl.DataFrame(scored(30, 9, {"s": 3.4}))]))
    repeated = review(nearly, period=3, **ABSOLUTE)
    assert repeated.headline == "The data repeats that of period “1”, so refresh it before you decide on “m”."
    rolling = pl.concat([pl.DataFrame(ALSO_GOOD).tail(2000), pl.DataFrame(scored(1000, 10, {"s": 3.4}))])
    assert review(rolling, period=4, **ABSOLUTE).verdict == "pass"


def test_coarse_outputs_repeat_only_if_their_ids_do():
    rows = cells(950, 100, 50, 1900)
    assert [review(rows, period=period, **ABSOLUTE).verdict for period in (1, 2)] == ["pass", "pass"]
    weeks = [(3, range(3000)), (4, range(3000, 6000)), (5, range(3000))]
    verdicts = [review(rows | {"case": ids}, id="case", period=period, **ABSOLUTE).verdict for period, ids in weeks]
    assert verdicts == ["pass", "pass", "inconclusive"]


@pytest.mark.parametrize(
    ("entry", "before", "after", "expected"),
    [
        ("g", ["east", "west"], ["west", "north"], "inconclusive"),
        ("g", ["East", "west"], ["east", "west"], "pass"),
        ("g", [None, "west"], ["west", "west"], "pass"),
        ("g", ["2027-01-04", "2027-01-05"], ["2027-01-11", "2027-01-12"], "pass"),
        ({"column": "g", "by": "year"}, ["2026-01-04"] * 2, ["2027-01-11"] * 2, "pass"),
        ({"column": "g", "pool_below": 50}, ["east", "west"], ["west", "west"], "inconclusive"),
        ({"column": "g", "pool_below": 1000}, ["east", "west"], ["east", "north", "west", "west"], "pass"),
    ],
)
def test_a_gated_slice_cannot_vanish_unless_it_is_a_date_or_pooled(entry, before, after, expected):
    job = WEEKLY | {"slices": [entry], "gates": [{"check": "recall >= 0.8", "in_each": "g"}]}
    review(GOOD | {"g": before * 1500}, **job)
    later = review(ALSO_GOOD | {"g": after * (3000 // len(after))}, **job)
    assert later.verdict == expected
    assert [gate.slice for gate in later.gates if gate.doubts] == [{"g": "east"}] * (expected != "pass")


@pytest.mark.slow
def test_doubts_from_the_history_verify_without_it():
    job = WEEKLY | {"gates": [{"check": "recall >= 0.8", "in_each": "g"}]}
    cmx_report.run(write_config(GOOD | {"g": ["east", "west"] * 1500}, period=1, **job))
    cmx_report.run(write_config(ALSO_GOOD | {"g": ["east", "west"] * 1500}, period=2, **job))
    later = cmx_report.run(write_config(GOOD | {"g": ["north", "west"] * 1500}, period=3, **job))
    assert {"repeated-data", "slice-vanished"} <= codes(later)
    later.write("out", "pdf")
    Path("h.sqlite").unlink()
    assert command("verify", "out/report.pdf", "--data", ".").returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "name"), [(GOOD, "copy"), (ALSO_GOOD, "sites")])
def test_accepting_a_doubt_after_a_run_that_did_not_pass_is_a_loosening(rows, name):
    job, sites = ABSOLUTE | {"cluster": "site"}, {"site": np.arange(3000) % 8}
    assert review(GOOD | sites, name="sites", **job).verdict == "inconclusive"
    accepted = review(rows | sites, name=name, accept={"few-clusters": "All our sites"}, **job)
    assert accepted.verdict == "pass" and "gate-loosened" in codes(accepted)
    later = review(scored(3000, 7, {"s": 3.4}) | sites, name=name, accept={"few-clusters": "All our sites"}, **job)
    assert "gate-loosened" not in codes(later)
    assert all("All our sites" in line for line in command("history", "h.sqlite").stdout.splitlines() if "pass" in line)
