"""Crossed and pooled slices, and the search for weak ones."""

import datetime
import sqlite3
from contextlib import closing
from pathlib import Path

import choices
import numpy as np
import polars as pl
import pytest
from support import FROZEN, command, costs, counts, pdf_pages, refusal, review, scored, write_config
from worlds import World

import cmx_report

ROWS, RANDOM = 9000, np.random.default_rng(1)
FRAME = pl.DataFrame(scored(ROWS, gaps={"s": 3})).with_columns(
    device=RANDOM.choice(["web", "app", "desk"], ROWS),
    channel=RANDOM.choice(["card", "wire", "cash"], ROWS),
    amount=RANDOM.lognormal(3, 1, ROWS),
    day=pl.date_range(datetime.date(2026, 1, 1), datetime.date(2026, 3, 31), eager=True)[
        RANDOM.integers(90, size=ROWS)
    ],
)
WEB, WIRE, FLAGGED = pl.col("device") == "web", pl.col("channel") == "wire", pl.col("s") >= 0.5


def weakened(where, by=3, frame=FRAME):
    return frame.with_columns(s=pl.when(where & (pl.col("y") == 1)).then(pl.col("s") / by).otherwise("s"))


def weak(frame, **config):
    result = review(frame, **{"models": FROZEN, "slices": ["device", "channel"], "priorities": costs(3)} | config)
    return [finding.slice for finding in result.findings if finding.code == "weak-slice"]


def test_bins_and_dates_are_crossed_and_a_gate_finds_them_in_any_order():
    columns = [{"column": "amount", "bins": [20]}, {"column": "day", "by": "month"}, "device"]
    gate = {"check": "recall >= 0.5", "in_each": ["device", "day", "amount"]}
    result = review(FRAME, models=FROZEN, slices=[{"columns": columns}], gates=[gate])
    rows = FRAME.filter(WEB, pl.col("amount") >= 20, pl.col("day").dt.month() == 2)
    expected = [rows.filter(pl.col("y") == y, is_flagged == FLAGGED).height for is_flagged in (1, 0) for y in (1, 0)]
    assert counts(result, part={"amount": "20 and over", "day": "2026-02", "device": "web"}) == tuple(expected)
    assert len(result.gates) == len(result.evaluations) - 1 == 18 and result.verdict == "pass"


def test_a_crossed_gate_fails_in_its_cell_and_the_grid_shows_it():
    gate = {"check": "recall >= 0.8", "in_each": ["device", "channel"]}
    result = review(weakened(WEB & WIRE), models=FROZEN, gates=[gate])
    assert [gate.slice for gate in result.gates if gate.status == "fail"] == [{"device": "web", "channel": "wire"}]
    result.write("out", "html")
    grid = Path("out/report.html").read_text().partition('class="tight crossed"')[2].partition("</table>")[0]
    cells = grid.split("<td")[1:]
    assert [index for index, cell in enumerate(cells) if "background-color" in cell] == [8] and ">0%<" in cells[8]


def test_the_pair_is_reported_and_not_the_slices_that_hold_it():
    assert weak(weakened(WEB & WIRE)) == [{"device": "web", "channel": "wire"}]


def test_a_whole_slice_is_reported_and_not_its_pairs():
    assert (
        weak(weakened(WEB)) == weak(weakened(WEB), slices=[{"columns": ["device", "channel"]}]) == [{"device": "web"}]
    )


def test_a_column_inside_another_is_reported_alone():
    frame = weakened(WEB & WIRE).with_columns(shop=pl.col("device") + "-" + pl.col("channel"))
    assert weak(frame, slices=["device", "shop"]) == [{"shop": "web-wire"}]


def grid_of_misses(misses, positives):
    """Each pair of a device and a channel has so many positives, of which `misses[device, channel]` are missed."""
    device, channel, place = (index.ravel() for index in np.indices((*misses.shape, positives + 10)))
    is_flagged = (misses[device, channel] <= place) & (place < positives)
    return {"device": device, "channel": channel, "y": (place < positives).astype(int), "s": 0.1 + 0.8 * is_flagged}


def test_the_screening_keeps_a_pair_that_the_full_test_only_just_finds():
    misses = np.full((3, 3), 40)
    misses[1, 2] = 65
    assert weak(grid_of_misses(misses, 400)) == [{"device": "1", "channel": "2"}]


def test_the_weakest_pair_is_among_those_tested_when_there_are_too_many_suspects():
    misses = np.where(np.add.outer(range(16), range(16)) % 16 < 3, 40, 2)
    misses[5, 11] = 90
    assert weak(grid_of_misses(misses, 100))[0] == {"device": "5", "channel": "11"}


@pytest.mark.parametrize(("misses", "expected"), [(2800, []), (3200, [{"device": "0"}])])
def test_a_slice_is_weak_against_the_baseline_only_with_a_quarter_more_errors_than_the_whole_explains(misses, expected):
    # Half of the first slice's extra misses are the whole dataset's. It has no more misses than the other slice.
    old, new = (grid_of_misses(np.array([[first], [3200]]), 10_000) for first in (2000, misses))
    models = {"old": {"score": "old", "threshold": 0.5}} | FROZEN
    assert weak(new | {"old": old["s"]}, models=models, candidate="m", slices=["device"]) == expected


def test_two_faults_are_ranked_by_what_they_cost():
    frame = weakened((WEB & WIRE) | (pl.col("device") == "app"))
    assert weak(frame) == [{"device": "app"}, {"device": "web", "channel": "wire"}]
    dear = frame.with_columns(amount=pl.when(WEB & WIRE).then(1000).otherwise(10))
    assert weak(dear, priorities=costs({"column": "amount"}))[0] == {"device": "web", "channel": "wire"}


@pytest.mark.parametrize("config", [{"weight": "amount"}, {"cluster": "c"}, {"unlabelled": "pending"}, {"fold": "k"}])
def test_the_pair_is_found_with(config):
    frame = weakened(WEB & WIRE).with_columns(c=pl.int_range(ROWS) // 3, k=pl.int_range(ROWS) % 4)
    frame = frame.with_columns(y=pl.when(pl.col("k") > 0).then("y")) if "unlabelled" in config else frame
    assert weak(frame, **config) == [{"device": "web", "channel": "wire"}]


def test_the_pair_is_found_among_several_labels():
    frame = weakened(WEB & WIRE).with_columns(z=FRAME["y"].reverse(), t=FRAME["s"].reverse())
    models = {"m": {"scores": {"y": "s", "z": "t"}, "threshold": 0.5}}
    assert weak(frame, label=["y", "z"], models=models) == [{"device": "web", "channel": "wire"}]


def test_a_band_of_the_score_is_no_finding_and_a_group_on_the_wrong_scale_is():
    frame = FRAME.with_columns(risk=np.digitize(FRAME["s"], [0.2, 0.7]), s=pl.col("s").round(2))
    assert (
        weak(frame, slices=["risk", "device"]) == weak(frame, slices=[{"column": "s", "bins": [0.3]}, "device"]) == []
    )
    frame = FRAME.with_columns(site=WEB, s=pl.when(WEB).then(0).otherwise("s"))
    assert {"site": "true"} in weak(frame, slices=["site"])


@pytest.mark.slow
def test_false_findings_are_rare_and_a_planted_pair_is_named():
    false_alarms, power = choices.weak_slices(World(1000, auroc=0.95, slices=3, columns=3), 100)
    assert false_alarms <= 0.05 and power >= 0.85


@pytest.mark.slow
def test_a_found_pair_is_measured_shown_and_verified():
    config = write_config(weakened(WEB & WIRE), models=FROZEN, slices=["device", "channel"])
    result = cmx_report.run(config)
    assert counts(result, part={"device": "web", "channel": "wire"})[0] == 0
    result.write("out")
    assert "The config does not ask for this breakdown" in " ".join(pdf_pages("out/report.pdf"))
    assert command("verify", "out/report.pdf", "--data", ".").returncode == 0


@pytest.mark.slow
def test_groups_that_are_small_where_they_are_judged_are_pooled_in_every_dataset_and_named_nowhere():
    sites = pl.Series(["Tinyville"] * 6 + ["Smallham"] * 70 + ["City"] * (ROWS - 76))
    frame = FRAME.with_columns(site=sites, s=pl.when(sites != "City").then(0.1).otherwise("s"))
    config = {"label": "y", "models": FROZEN, "history": "h.sqlite", "case_list": {"top": 500, "columns": "site"}}
    config |= {
        "slices": [{"column": "site", "pool_below": 50}, "device"],
        "gates": [{"check": "fpr < 1", "in_each": "site"}],
        "tune_on": "first",
    }
    result = cmx_report.run(config, data={"first": frame, "second": frame[60:]})
    sizes = [(one.slice["site"], one.cases) for one in result.evaluations if list(one.slice or ()) == ["site"]]
    assert sizes == [("City", ROWS - 76), ("(other)", 76), ("City", ROWS - 76)]
    written = b"".join(path.read_bytes() for path in result.write("out", "html,csv,md,junit,rule"))
    with closing(sqlite3.connect("h.sqlite")) as database:
        written += "".join(database.iterdump()).encode() + result.cases().write_csv().encode()
    assert (
        b"(other)" in Path("out/cases.csv").read_bytes() and b"Tinyville" not in written and b"Smallham" not in written
    )


def test_rare_combinations_are_pooled_and_the_search_does_not_name_them():
    frame = weakened(WEB & WIRE).filter(~(WEB & WIRE) | (pl.int_range(ROWS) % 10 == 0))
    rare = (WEB & WIRE) | ((pl.col("device") == "app") & (pl.col("channel") == "cash"))
    fewer = frame.filter(~rare | WEB | (pl.int_range(pl.len()) % 7 == 0))
    result = review(fewer, models=FROZEN, slices=[{"columns": ["device", "channel"], "pool_below": 200}])
    assert (
        result.evaluation("test", "m", {"device": "(other)", "channel": "(other)"}).cases == fewer.filter(rare).height
    )
    assert {"device": "web", "channel": "wire"} in weak(frame)
    assert {"device": "web", "channel": "wire"} not in weak(
        frame, slices=[{"column": "device", "pool_below": 200}, "channel"]
    )


def test_pooling_counts_cases_and_takes_more_values_than_a_slice_may_have():
    frame = FRAME.with_columns(
        code=pl.int_range(ROWS) % 2000, n=pl.when(pl.int_range(ROWS) == 7).then(100).otherwise(1)
    )
    result = review(frame, models=FROZEN, count="n", slices=[{"column": "code", "pool_below": 50}])
    assert [one.slice["code"] for one in result.evaluations[1:]] == ["7", "(other)"]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"slices": [{"columns": ["device", "amount"], "bins": [5]}]}, "belongs to one of the columns"),
        ({"slices": [{"columns": ["device", "device"]}]}, "'device' is listed twice"),
        ({"slices": [{"columns": ["device", "day"]}, {"columns": ["day", "device"]}]}, "listed twice"),
        (
            {"slices": [{"column": "s", "bins": [1]}, {"columns": ["y", {"column": "s", "bins": [2]}]}]},
            "other settings",
        ),
        ({"slices": [{"columns": ["device", "chanel"]}]}, "Did you mean 'channel'"),
        ({"slices": [{"columns": ["device", "day", "channel", {"column": "amount", "bins": [20]}]}]}, "limit of 1,000"),
    ],
)
def test_refusals(config, words):
    assert words in refusal(review, FRAME, **config)
