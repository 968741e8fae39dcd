"""The population stability index of the scores, and where its reference comes from."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from page_text import page_one_row
from pytest import approx
from scipy import special, stats
from support import FROZEN, PLAIN, codes, command, pdf_pages, refusal, review, write_config

import cmx_report
from cmx_report.record.history.database import History
from cmx_report.record.history.trend import headline
from cmx_report.result import parse_result
from cmx_report.stats.estimators.stability_index import StabilityIndex


def week(seed, shift=0.0, rows=4000):
    random = np.random.default_rng(seed)
    y, g = (random.random(rows) < 0.2).astype(int), np.arange(rows) % 2
    return {"y": y, "g": g, "s": special.expit(random.normal(size=rows) + 2 * y - 1.5 + shift)}


def psi(reference, current):
    edges = np.quantile(reference, np.arange(1, 10) / 10)
    before, now = (np.bincount(np.searchsorted(edges, s), minlength=10) / len(s) for s in (reference, current))
    return np.sum((now - before) * np.log(now / before))


def against(base, test, **config):
    frames = {"base": pl.DataFrame(base), "test": pl.DataFrame(test)}
    return cmx_report.run(PLAIN | {"models": FROZEN, "tune_on": "base"} | config, frames)


@pytest.mark.parametrize("when", [">=", ">", "<="])
def test_the_index_is_over_the_references_deciles_overall_and_in_each_slice(when):
    base, test = week(0), week(1, 0.5)
    result = against(base, test, slices=["g"], models={"m": FROZEN["m"] | {"positive_when": when}})
    assert result.measured("m").metrics["psi"].value == approx(psi(base["s"], test["s"]), rel=0.01)
    in_slice = result.evaluation("test", "m", {"g": "1"}).metrics["psi"]
    assert in_slice.value == approx(psi(base["s"][1::2], test["s"][1::2]), rel=0.02)
    assert "psi" not in result.evaluation("base", "m").metrics


@pytest.mark.parametrize(("shift", "status"), [(0, "pass"), (0.53, "inconclusive"), (1.2, "fail")])
def test_a_gate_goes_by_the_bound(shift, status):
    assert against(week(0), week(1, shift), gates=["psi <= 0.2"]).verdict == status


@pytest.mark.parametrize(("shift", "cases"), [(0, 300), (0.3, 300), (0.45, 3000), (1.2, 300)])
def test_the_interval_covers_the_true_index(shift, cases):
    random, before = np.random.default_rng(0), np.full(10, 0.1)
    now = np.diff(stats.norm.cdf(stats.norm.ppf(np.linspace(0, 1, 11)), shift))
    truth, covered = np.sum((now - before) * np.log(now / before)), []
    for _ in range(600):
        samples = [random.multinomial(cases, shares) / cases for shares in (before, now)]
        low, high = StabilityIndex(samples[0], cases, samples[1], cases).bounds(0.025)
        covered.append(low <= truth + 1e-12 and truth <= high)
    assert 0.93 <= np.mean(covered) <= 0.99


def test_counts_are_cases_and_clusters_widen_the_interval():
    base, test = week(0, rows=400), week(1, 0.5, rows=400)
    copies = [
        {key: np.repeat(values, 5) for key, values in (data | {"c": np.arange(400)}).items()} for data in (base, test)
    ]
    once, repeated, clustered, counted = (
        result.measured("m").metrics["psi"]
        for result in (
            against(base, test),
            against(*copies),
            against(*copies, cluster="c"),
            against(base | {"n": [5] * 400}, test | {"n": [5] * 400}, count="n"),
        )
    )
    assert (counted.low, counted.high) == approx((repeated.low, repeated.high))
    assert (clustered.low, clustered.high) == approx((once.low, once.high)) and repeated.high < once.high


@pytest.mark.slow
def test_a_large_shift_is_a_finding_with_no_gate_and_a_steady_report_gains_nothing():
    steady, shifted = against(week(0), week(1)), against(week(0), week(1, 1.2))
    assert "score-drift" in codes(shifted) - codes(steady)
    steady.write("steady", "html")
    assert 'id="drift"' not in Path("steady/report.html").read_text("utf-8")
    shifted.write("shifted", "pdf")
    rates = [f"{(week(*args)['s'] >= 0.5).mean():.1%}" for args in ((1, 1.2), (0,))]
    assert pdf_pages("shifted/report.pdf")[0].count("It flags {}, against {} there".format(*rates)) == 1


def test_a_shift_in_one_small_slice_is_named():
    base, test = (week(seed) | {"g": (np.arange(4000) % 10 == 0).astype(int)} for seed in (0, 1))
    test["s"] = np.where(test["g"], test["s"] ** 0.3, test["s"])
    assert [one.slice for one in against(base, test, slices=["g"]).findings if one.code == "score-drift"] == [
        {"g": "1"}
    ]


def test_scores_that_are_mostly_zero_still_show_a_shift():
    base, test = ({"y": [0, 1] * 500, "s": [0.0] * (1000 - others) + [0.7] * others} for others in (30, 400))
    assert against(base, test, gates=["psi <= 0.2"]).verdict == "fail"
    assert "all the same" in against(base | {"s": [0.0] * 1000}, test, gates=["psi <= 0.2"]).gates[0].reason


def test_with_no_reference_the_gate_is_inconclusive():
    for config in ({}, {"tune_on": 0.5}, {"history": "h.sqlite"}):
        assert review(week(0), models=FROZEN, gates=["psi <= 0.2"], **config).verdict == "inconclusive"


def test_the_reference_itself_is_not_judged():
    result = against(week(0), week(1, 1.2), tune_on=None, drift_from="base", gates=["psi <= 0.2"])
    assert [(gate.dataset, gate.status) for gate in result.gates] == [("test", "fail")]


@pytest.mark.parametrize(("drift_from", "reference"), [(None, 0), ("first", 0), ("previous", 1)])
def test_a_history_gives_the_first_or_the_previous_run(drift_from, reference):
    weeks = [week(seed, 0.4 * seed) for seed in range(3)]
    config = {"models": FROZEN, "history": "h.sqlite", "drift_from": drift_from, "slices": ["g"]}
    results = [review(data, period=period, **config) for period, data in enumerate(weeks)]
    for conditions, rows in ((None, slice(None)), ({"g": "0"}, slice(0, None, 2))):
        found = results[2].evaluation("test", "m", conditions)
        assert found.drift.reference.run_id == results[reference].provenance.run_id
        assert found.metrics["psi"].value == approx(psi(weeks[reference]["s"][rows], weeks[2]["s"][rows]), rel=0.03)


@pytest.mark.slow
def test_a_report_whose_reference_is_in_the_history_verifies_without_it():
    for seed in (0, 1):
        config = write_config(week(seed, seed), models=FROZEN, history="h.sqlite", gates=["psi <= 0.2"])
        assert command("run", config, "--out", "out", "--format", "pdf" if seed else "json").returncode == 3 - 2 * seed
    shutil.move("h.sqlite", "elsewhere")
    assert command("verify", "out/report.pdf", "--data", ".").returncode == 0


def test_what_cannot_be_measured_is_refused():
    data = week(0, rows=50)
    assert "needs earlier runs" in refusal(review, data, drift_from="first")
    assert "neither a dataset" in refusal(review, data, drift_from="train")
    assert "describes the data" in refusal(review, data, priorities={"p": {"minimize": "psi"}})
    assert "needs scores" in refusal(review, data, models={"m": {"prediction": "g"}}, gates=["psi <= 0.2"])


def test_a_run_that_stored_no_deciles_is_a_reference_by_its_curve():
    before, now = week(0), week(1, 0.6)
    first = review(before, models=FROZEN)
    assert first.measured("m").deciles is None
    with History(Path("h.sqlite")).recording(first, headline(first)) as commit:
        commit()
    found = review(now, models=FROZEN, history="h.sqlite").measured("m").metrics["psi"]
    assert found.value == approx(psi(before["s"], now["s"]), rel=0.05)


@pytest.mark.slow
def test_page_one_does_not_let_a_calm_whole_hide_a_slice_that_has_shifted():
    base, test = week(0), week(1)
    base["g"] = test["g"] = np.arange(4000) % 8
    test["s"] = np.where(test["g"] == 3, test["s"] ** 0.3, test["s"])
    row = page_one_row(against(base, test, slices=["g"]), "Drift")
    assert "have hardly shifted" in row and "But the shift is large where g is 3." in row


def tied(values, cases, kind=np.float64):
    return {"y": [0, 1] * (sum(cases) // 2), "s": np.repeat(np.array(values, kind), cases)}


def index_of(before, now):
    """By the two samples' cases in each band."""
    before, now = np.divide(before, sum(before)), np.divide(now, sum(now))
    return stats.entropy(now, before) + stats.entropy(before, now)


@pytest.mark.parametrize("when", [">=", ">", "<=", "<"])
@pytest.mark.parametrize("values", [(0, 0.35, 0.8), (0, 1e-4, 0.8), (1, 0.9, 0.2), (0.5, 0.499, 0.1)])
def test_a_move_away_from_a_tied_score_shows(values, when):
    models = {"m": FROZEN["m"] | {"positive_when": when}}
    result = against(tied(values, [930, 0, 70]), tied(values, [400, 530, 70]), models=models, gates=["psi <= 0.2"])
    assert (result.gates[0].value, result.verdict) == (approx(index_of([930, 70], [400, 600])), "fail")


def test_a_move_past_a_tied_score_shows_where_the_reference_has_no_case():
    found = against(tied([0.5, 0.8], [930, 70]), tied([0.1, 0.5, 0.8], [530, 400, 70])).measured("m").metrics["psi"]
    assert found.value == approx((0.53 - 0.0005) * np.log(0.53 / 0.0005) + 0.53 * np.log(0.93 / 0.4))


@pytest.mark.parametrize("kinds", [(np.float32, np.float64), (np.float64, np.float32)])
def test_steady_tied_scores_pass_in_any_precision_and_each_has_one_row(kinds):
    values, cases = [0, 0.35, 0.8], np.array([600, 250, 150])
    result = against(tied(values, cases, kinds[0]), tied(values, 3 * cases, kinds[1]), gates=["psi <= 0.02"])
    assert (result.gates[0].value, result.verdict) == (approx(0), "pass")
    assert [label.get_text() for label in result.plot("drift").get_yticklabels()] == ["0", "0.35", "0.8"]


@pytest.mark.parametrize("stored", ["today's deciles", "no deciles", "the deciles of version 3"])
def test_a_move_away_from_a_tied_score_shows_against_the_history(stored):
    values, config = (0, 0.35, 0.8), {"models": FROZEN, "gates": ["psi <= 0.2"]}
    tree = json.loads(review(tied(values, [930, 0, 70]), history="other.sqlite", **config).to_json())
    if stored != "today's deciles":
        tree["provenance"]["methods"] = 3
        old = {"edges": [0.4], "shares": [0.93, 0.07], "effective_cases": 1000, "alert_rate": 0.07}
        tree["evaluations"][0]["deciles"] = None if stored == "no deciles" else old
    first = parse_result(json.dumps(tree), "first")
    with History(Path("h.sqlite")).recording(first, headline(first)) as commit:
        commit()
    moved, steady = (
        review(tied(values, cases), history="h.sqlite", **config) for cases in ([400, 530, 70], [1850, 0, 150])
    )
    assert (moved.gates[0].value, moved.verdict) == (approx(index_of([930, 70], [400, 600])), "fail")
    assert (steady.gates[0].value, steady.verdict) == (approx(index_of([930, 70], [1850, 150])), "pass")
