"""`pool_below`: no output names a small group or shows the figures of a small pool, and no gate gains by that."""

import json
import sqlite3
import zlib
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import FROZEN, PLAIN, cells, codes, command, costs, pdf_pages, refusal, review, scored

import cmx_report

LEAST = 50
POOLED = {"column": "g", "pool_below": LEAST}
CROSSED = {"columns": ["g", "h"], "pool_below": LEAST}
IN_EACH = {"check": "recall >= 0.8", "in_each": "g"}


def group(name, rows, **blank):
    """`blank` gives the number of rows, from the first, that lack each column's value."""
    frame = pl.DataFrame(rows).with_columns(g=pl.lit(name), h=pl.lit("u"))
    return frame.with_columns(pl.when(pl.int_range(pl.len()) >= count).then(key) for key, count in blank.items())


GOOD = pl.concat([group(name, cells(480, 20, 20, 980)) for name in ("a", "b")])


def sizes(result, dataset="test"):
    return {
        " ".join(one.slice.values()): one.cases for one in result.evaluations if one.slice and one.dataset == dataset
    }


def history_text():
    found = []
    with closing(sqlite3.connect("h.sqlite")) as database:
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            for value in (value for row in database.execute(f"SELECT * FROM {table}") for value in row):
                with suppress(zlib.error, TypeError):
                    value = zlib.decompress(value, 47)
                found.append(str(value))
    return " ".join(found)


def drawn_job(seed):
    """Two datasets in which the groups named Rare… have few cases that count, and err on all of them."""
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    def dataset(number):
        rows = 1500
        frame = pl.DataFrame(scored(rows, seed + number, {"s": 3, "t": 2})).with_columns(
            g=random.choice(["Large", "b", "c"], rows), h=random.choice(["u", "v"], rows), part=pl.lit("in"), n=1, w=1.0
        )
        parts = [frame]
        for name in range(pick(1, 1, 2, 5)):
            rare = frame.sample(pick(1, 7, 30, LEAST - 1), seed=name).with_columns(g=pl.lit(f"Rare{name}"), w=9.0)
            rare = rare.with_columns(s=0.9 - 0.8 * pl.col("y"))
            more = frame.head(80).with_columns(g=pl.lit(f"Rare{name}"))
            lost = [more.with_columns(part=pl.lit("out")), more.with_columns(n=0) if "count" in job else more.clear()]
            lost += [more.with_columns(pl.lit(None).alias(pick(*blanked)))] if blanked else []
            parts += [rare, *lost]
        frame = pl.concat(parts, how="vertical_relaxed").with_columns(i=pl.int_range(pl.len()) + 10_000 * number)
        if "unlabelled" in job:
            frame = frame.with_columns(y=pl.when(pl.col("i") % 4 > 0).then("y"))
        return frame.with_columns(k=pl.col("i") % 2)

    job = pick({}, {}, {"count": "n"}, {"weight": "w"}, {"unlabelled": "pending"}) | pick({}, {"id": "i"})
    blanked = pick([], ["s"] if "unlabelled" in job else ["s", "y"])
    job |= {"missing": "drop"} if blanked else {}
    job |= pick({}, {"tune_on": 0.3}, {"tune_on": "first"}, {"drift_from": "first"}, {"fold": "G"})
    by_group = pick({}, {}, {"threshold_by": {"column": pick("g", "G"), "min_cases": 1}})
    gates = [
        {"check": pick("recall >= 0.5", "alert_rate <= 0.9"), "in_each": pick("g", "G", ["h", "G"], ["g", "h", "k"])}
    ]
    where = {"part": "in"} | pick({}, {}, {"G": ["absent", "Large", "b"]})
    job |= {
        "label": "y",
        "datasets": {name: {"path": f"{name}.csv", "where": where} for name in ("first", "second")},
        "models": {"old": {"score": "t", "threshold": 0.5}, "m": {"score": "s"} | by_group},
        "candidate": "m",
        "priorities": costs(3),
        "slices": pick(
            [POOLED, "h"], [CROSSED], [CROSSED, "g"], [{"columns": ["h", POOLED]}], [POOLED | {"column": "G"}, "g"]
        ),
        "gates": [gate | pick({}, {"min_cases": LEAST}) for gate in gates],
        "case_list": {"top": 500, "columns": pick(["g"], ["G", "h"], ["g", "G"])},
        "history": "h.sqlite",
    }  # fmt: skip
    if "unlabelled" in job or "count" in job:
        job.pop("fold", None)
    return job, dataset(0), dataset(1)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_no_output_of_a_drawn_job_names_a_small_group_or_measures_a_small_pool(seed):
    job, first, second = drawn_job(seed)
    first.write_csv("first.csv"), second.write_csv("second.csv")
    result = cmx_report.run(job)
    paths = result.write("out", "html,csv,md,junit,rule" + ",pdf" * (seed % 10 == 0))
    written = {path.name: " ".join(pdf_pages(path)) if path.suffix == ".pdf" else path.read_text() for path in paths}
    written |= {"history": history_text(), "cases()": result.cases().write_csv()}
    assert all("Large" in written[name] for name in ("results.json", "report.html", "cases.csv", "history", "cases()"))
    assert [name for name, content in written.items() if "Rare" in content] == []
    pools = [one for one in result.evaluations if "(other)" in (one.slice or {}).values()]
    assert all(one.cases >= LEAST for one in pools)
    measured = [(one.dataset, one.slice) for one in result.evaluations]
    curves = ((one.dataset, one.curve.slices or ()) for one in result.evaluations if one.curve)
    assert all((dataset, steps.slice) in measured for dataset, slices in curves for steps in slices)
    assert all(gate.value is None for gate in result.gates if (gate.dataset, gate.slice) not in measured)


@pytest.mark.parametrize("slices", [[POOLED], [CROSSED]])
@pytest.mark.parametrize("cases", [24, 25])
def test_the_report_says_when_a_pool_is_missing(slices, cases):
    rows = pl.concat([GOOD, *(group(name, cells(0, 0, cases, 0)) for name in "xz")])
    result = review(rows, models=FROZEN, slices=slices)
    page = result.write("out", "html")[-1].read_text("utf-8")
    assert ("too small to show, even when pooled" in page) == bool(result.datasets[0].withheld_slices) == (cases == 24)


def test_a_small_pool_is_not_judged_and_min_cases_leaves_it_out():
    rows = pl.concat([GOOD, group("Rare", cells(0, 0, 37, 0))])
    result = review(rows, models=FROZEN, slices=[POOLED], gates=[IN_EACH])
    assert sizes(result) == {"a": 1500, "b": 1500} and result.evaluation("test", "m").cases == 3037
    assert result.verdict == "inconclusive" and "`min_cases` to 50" in result.verdict_reason
    pool = result.gates[-1]
    assert (pool.slice, pool.status, pool.value, pool.bound) == ({"g": "(other)"}, "inconclusive", None, None)
    for min_cases, verdict in ((37, "inconclusive"), (38, "pass")):
        result = review(rows, models=FROZEN, slices=[POOLED], gates=[IN_EACH | {"min_cases": min_cases}])
        assert result.verdict == verdict and "37" not in result.gates[-1].reason
    assert review(rows, models=FROZEN, slices=[POOLED], gates=["recall >= 0.8"]).verdict == "pass"


@pytest.mark.parametrize(("rows", "verdict"), [(cells(25, 0, 0, 0), "pass"), (cells(0, 0, 25, 0), "fail")])
def test_a_pool_that_reaches_the_limit_is_judged(rows, verdict):
    result = review(
        pl.concat([GOOD, group("x", rows), group("z", rows)]), models=FROZEN, slices=[POOLED], gates=[IN_EACH]
    )
    assert (result.verdict, sizes(result)["(other)"]) == (verdict, 50)


@pytest.mark.parametrize("column", ["s", "y"])
@pytest.mark.parametrize("others", [0, 200], ids=["alone", "among others"])
def test_a_group_that_is_pooled_since_its_rows_were_dropped_holds_back_the_gate(column, others):
    small = [group(f"x{number}", cells(20, 0, 0, 20)) for number in range(others)]
    rows = pl.concat([GOOD, *small, group("Rare", cells(0, 0, 60, 10), **{column: 67})])
    job = {"models": FROZEN, "slices": [POOLED], "gates": [IN_EACH | {"min_cases": LEAST}], "missing": "drop"}
    result = review(rows, **job)
    assert result.verdict == "inconclusive" and result.gates[-1].doubts == ["rows-dropped"]
    assert b"Rare" not in result.to_json() and (others or "%" not in result.gates[-1].reason)
    assert review(rows, **job, accept={"rows-dropped": "The site has closed."}).verdict == "pass"


def test_a_few_dropped_rows_of_a_pooled_group_hold_nothing_back():
    rows = pl.concat([GOOD, group("x", cells(45, 0, 0, 0)), group("z", cells(45, 0, 0, 6), s=2)])
    result = review(rows, models=FROZEN, slices=[POOLED], gates=[IN_EACH], missing="drop")
    assert result.verdict == "pass" and sizes(result)["(other)"] == 94


def test_each_side_of_a_split_is_pooled_by_its_own_cases():
    rows = pl.concat([GOOD, group("mid", cells(50, 0, 0, 50)), group("low", cells(25, 0, 0, 30))])
    result = review(rows, slices=[POOLED], tune_on=0.25)
    assert list(sizes(result)) == ["a", "b", "mid"] and list(sizes(result, "test (tuning)")) == ["a", "b"]


def test_a_group_that_only_the_tuning_side_still_holds_has_not_vanished():
    job = {"models": FROZEN, "slices": [POOLED], "gates": [IN_EACH], "history": "h.sqlite", "tune_on": 0.9}
    many = pl.concat([GOOD] * 2)
    assert review(pl.concat([many, group("Rare", cells(900, 0, 0, 0))]), **job).verdict == "pass"
    later = review(pl.concat([many, group("Rare", cells(1, 0, 0, 0))]).with_columns(pl.col("s") + 0.01), **job)
    assert later.cases().height == 6001 and "slice-vanished" not in codes(later) and b"Rare" not in later.to_json()


@pytest.mark.parametrize("entry", [CROSSED, POOLED | {"column": "G"}])
def test_pooling_a_failed_group_by_way_of_another_slice_is_a_loosening(entry):
    rows = pl.concat([GOOD, group("weak", cells(0, 0, 40, 0))])
    job = {"models": FROZEN, "gates": [IN_EACH], "history": "h.sqlite"}
    assert review(rows, **job).verdict == "fail"
    assert "gate-loosened" in codes(review(rows, slices=[entry], **job))


def test_a_small_pool_is_no_reference_for_drift():
    def dataset(seed, names):
        small = [group(name, scored(40, seed)) for name in names]
        return pl.concat([group("a", scored(1000, seed)), *small])

    config = PLAIN | {"slices": [POOLED], "drift_from": "first"}
    for names, is_compared in (("x", False), ("xz", True)):
        result = cmx_report.run(config, data={"first": dataset(0, names), "second": dataset(1, "xz")})
        assert bool(result.evaluation("second", "m", {"g": "(other)"}).drift) == is_compared


@pytest.mark.parametrize("slices", [[POOLED], [CROSSED]])
def test_a_group_keeps_its_own_threshold_where_it_is_pooled(slices):
    rows = pl.concat([GOOD, group("Own", cells(0, 0, 30, 0)), group("Rare", cells(0, 0, 30, 0))])
    model = FROZEN["m"] | {"threshold_by": {"column": "g", "thresholds": {"own": 0.05}}}
    result = review(rows, models={"m": model}, slices=slices)
    assert result.evaluation("test", "m", {"g": "(other)"}).points[0].counts.tp == 30
    assert result.decide(rows).to_list() == result.cases()["decision[m]"].to_list()
    assert result.models[0].group_values == {"a": "a", "b": "b", "Own": "Own"}


def test_pooled_groups_get_no_threshold_of_their_own():
    rows = pl.concat([group("a", scored(1000)), *(group(f"x{number}", scored(45, number)) for number in range(9))])
    result = review(rows, models={"m": {"score": "s", "threshold_by": "g"}}, slices=[POOLED], priorities=costs(3))
    assert list(result.recommendations[0].group_thresholds) == ["a"]


def test_a_list_of_cases_hides_a_rare_combination_and_a_value_in_a_small_bin():
    rows = GOOD.with_columns(h=pl.when(pl.int_range(3000).is_between(10, 2000)).then("h").otherwise(pl.lit("v")))
    rows = rows.with_columns(age=pl.when(pl.int_range(3000) == 20).then(104).otherwise(30))
    slices = [CROSSED, {"column": "age", "bins": [100], "pool_below": 5}]

    def listed(*columns):
        return review(rows, slices=slices, case_list={"columns": columns}).cases()[columns]

    assert listed("g", "h").rows()[9:11] == [("(other)", "(other)"), ("a", "u")]
    assert listed("g").equals(rows.select("g")) and listed("age")["age"][19:21].to_list() == [30, None]


def test_another_path_to_a_pooled_field_is_pooled_too():
    rows = pl.concat([GOOD, group("Rare", cells(0, 0, 3, 0))]).with_columns(meta=pl.struct("g"))
    job = {"slices": [POOLED | {"column": "meta.g"}, 'Meta["g"]'], "case_list": {"columns": "meta['g']"}}
    result = review(rows, **job)
    assert "Rare" not in result.to_json().decode() + result.cases().write_csv()


def test_folds_of_pooled_groups_are_numbered_and_give_the_same_figures():
    rows = pl.concat([group(name, scored(size, size)) for name, size in {"a": 500, "Rare": 30, "Rarer": 20}.items()])
    plain, pooled = (review(rows, fold="g", **job) for job in ({}, {"slices": [POOLED]}))
    assert list(pooled.fold_candidates) == ["a", "(other) 1", "(other) 2"]
    assert len({one.evaluation("test", "m").chosen("equal costs").counts for one in (plain, pooled)}) == 1


def test_messages_quote_no_value_of_a_pooled_column():
    rows = pl.concat([group("Rare", cells(1, 1, 1, 1)), GOOD]).with_columns(f=pl.int_range(3004) % 2)
    long = pl.DataFrame({"i": 1, "y": 1, "s": 0.5, "model": ["one", "two"], "g": ["Rare", "a"]})
    said = [
        refusal(review, rows, slices=[POOLED], datasets={"test": {"where": {"G": "z"}}}),
        refusal(review, rows, slices=[POOLED], cluster="g", fold="f"),
        refusal(review, rows, slices=[CROSSED, {"column": "g", "reference": "Rar"}]),
        refusal(review, long, slices=[POOLED], id="i", models={"all": {"score": "s", "one_for_each": "model"}}),
    ]
    for words, message in zip(["No row has", "spans folds", "is not a slice", "disagree"], said, strict=True):
        assert words in message and "Rare" not in message


@pytest.mark.slow
def test_a_report_with_a_withheld_pool_verifies():
    pl.concat([GOOD, group("Rare", cells(0, 0, 3, 0))]).write_csv("p.csv")
    job = PLAIN | {"models": FROZEN, "datasets": {"test": "p.csv"}, "slices": [CROSSED], "gates": [IN_EACH]}
    Path("c.yaml").write_text(json.dumps(job))
    cmx_report.run("c.yaml").write("out", "pdf")
    assert "set the gate's min_cases to 50" in pdf_pages("out/report.pdf")[0].replace("’", "'")
    assert command("verify", "out/report.pdf", "--data", ".").returncode == 0
