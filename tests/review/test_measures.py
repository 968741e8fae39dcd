"""Prices and latencies: their means and percentiles, the gates on them, and the cheapest model that could be best."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from measures import Calls, rates
from pytest import approx
from scipy import stats
from support import assert_same, command, pdf_pages, refusal, review, write_config

N, RANDOM = 600, np.random.default_rng(3)
Y = (RANDOM.random(N) < 0.4).astype(int)
LENGTH = RANDOM.lognormal(5, 0.6, N)
COLUMNS = {
    "y": Y,
    "a": np.where(RANDOM.random(N) < 0.1, 1 - Y, Y),
    "ms": LENGTH * RANDOM.lognormal(0, 0.1, N),
    "old_ms": 1.25 * LENGTH * RANDOM.lognormal(0, 0.1, N),
}
TIMED = {"m": {"prediction": "a", "measures": {"latency": "ms"}}}
BOTH = {"old": {"prediction": "a", "measures": {"latency": "old_ms"}}} | TIMED


def figure(result, key, model="m"):
    return result.measured(model).metrics[key]


@pytest.mark.parametrize("rows", [20, 72, 73, 100, N])
def test_the_percentile_has_the_exact_interval_of_order_statistics(rows):
    values = COLUMNS["ms"][:rows].round(-1 if rows == N else 3)
    found = figure(review(pl.DataFrame(COLUMNS)[:rows].with_columns(ms=values), models=TIMED), "p95[latency]")
    low, high = stats.quantile_test(values, q=0, p=0.95).confidence_interval(0.95)
    assert found.value == np.quantile(values, 0.95, method="inverted_cdf")
    assert (found.low, found.high) == (low, None if np.isnan(high) else high)


def test_the_mean_has_an_interval_near_the_bootstrap():
    found = figure(review(COLUMNS, models=TIMED), "mean[latency]")
    low, high = stats.bootstrap([COLUMNS["ms"]], np.mean, rng=0).confidence_interval
    assert (found.value, found.low, found.high) == (approx(COLUMNS["ms"].mean()), approx(low, 0.01), approx(high, 0.01))


def test_the_unreadable_rate_has_the_exact_interval():
    columns = COLUMNS | {"a": np.where(np.arange(N) < 17, "Sorry", COLUMNS["a"])}
    found = figure(review(columns, models={"m": {"prediction": "a", "unreadable": "wrong"}}), "unreadable_rate")
    assert (found.low, found.high) == approx(stats.binomtest(17, N).proportion_ci())


def test_a_count_is_the_same_as_repeating_the_row():
    frame = pl.DataFrame(COLUMNS).with_columns(n=RANDOM.integers(1, 4, N))
    repeated = frame[np.repeat(np.arange(N), frame["n"])]
    assert_same(review(frame, models=BOTH, count="n"), review(repeated, models=BOTH), ["evaluations", "comparisons"])


def test_weights_move_the_figures_and_add_no_certainty():
    weights = np.where(LENGTH > 200, 5.0, 1.0)
    result, plain = (review(COLUMNS | {"w": 1000 * weights}, models=TIMED, weight=own) for own in ("w", None))
    assert figure(result, "mean[latency]").value == approx(np.average(COLUMNS["ms"], weights=weights))
    assert figure(result, "p95[latency]").value == np.quantile(
        COLUMNS["ms"], 0.95, weights=weights, method="inverted_cdf"
    )
    one, other = figure(result, "mean[latency]"), figure(plain, "mean[latency]")
    assert one.high - one.low > other.high - other.low


@pytest.mark.parametrize("key", ["mean[latency]", "p95[latency]"])
def test_copies_in_a_cluster_add_no_certainty(key):
    copies = pl.DataFrame(COLUMNS).with_row_index("c")[np.repeat(np.arange(N), 10)]
    found, plain = figure(review(copies, models=TIMED, cluster="c"), key), figure(review(COLUMNS, models=TIMED), key)
    assert found.high - found.low == approx(plain.high - plain.low, rel=0.15)


def test_a_comparison_is_paired():
    (comparison,) = review(COLUMNS, models=BOTH).comparisons
    gap = comparison.differences["mean[latency]"]
    low, high = stats.ttest_rel(COLUMNS["ms"], COLUMNS["old_ms"]).confidence_interval()
    assert gap.low <= low and gap.high == approx(high, rel=1e-3)
    unpaired = stats.ttest_ind(COLUMNS["ms"], COLUMNS["old_ms"]).confidence_interval()
    assert gap.high - gap.low < 0.4 * (unpaired.high - unpaired.low)
    assert gap.p_adjusted < 1e-6 and comparison.differences["p95[latency]"].value < 0


@pytest.mark.parametrize(
    ("check", "status"),
    [
        ("p95[latency] <= 600", "pass"),
        ("p95[latency] <= 300", "fail"),
        ("mean[latency] <= 180", "inconclusive"),
        ("mean[latency] <= baseline * 0.9", "pass"),
        ("mean[latency] <= baseline * 0.7", "fail"),
        ("p95[latency] <= baseline", "pass"),
    ],
)
def test_a_gate_goes_by_the_measure_though_both_models_answer_alike(check, status):
    assert review(COLUMNS, models=BOTH, baseline="old", gates=[check]).gates[0].status == status


def test_a_flat_price_meets_its_own_limit_exactly():
    flat = COLUMNS | {"ms": np.full(N, 0.1), "old_ms": np.full(N, 0.1)}
    gates = ["mean[latency] <= 0.1", "p95[latency] <= 0.1", "mean[latency] <= baseline", "p95[latency] <= baseline"]
    assert review(flat, models=BOTH, baseline="old", gates=gates).verdict == "pass"


@pytest.mark.parametrize(("check", "fewest"), [("p95[latency] <= 9999", 59), ("mean[latency] <= 9999", 20)])
def test_too_few_cases_bound_nothing(check, fewest):
    (gate,) = review(pl.DataFrame(COLUMNS)[: fewest - 1], models=BOTH, candidate="m", gates=[check]).gates
    assert gate.status == "inconclusive" and fewest <= gate.cases_needed <= 200
    assert review(pl.DataFrame(COLUMNS)[:fewest], models=TIMED, gates=[check]).verdict == "pass"


@pytest.mark.parametrize("calls", [Calls(100, 1), Calls(1000, 0.5, cluster_size=10)], ids=str)
def test_a_gate_at_the_truth_rarely_passes_and_one_with_room_does(calls):
    for own in rates(calls, 300).values():
        assert max(own.false_passes, own.false_passes_paired) < 0.08 and own.coverage > 0.93
        assert own.power > (0.9 if calls.cases > 100 else 0.1)


def test_a_gate_in_each_slice_and_rows_whose_label_is_pending():
    columns = COLUMNS | {"y": pl.Series(Y).set(pl.Series(np.arange(N) % 3 > 0), None), "long": LENGTH > 200}
    result = review(
        columns, models=TIMED, unlabelled="pending", gates=[{"check": "mean[latency] < 200", "in_each": "long"}]
    )
    assert figure(result, "mean[latency]").value == approx(COLUMNS["ms"].mean())
    assert [(gate.status, gate.value) for gate in result.gates] == [
        (status, approx(COLUMNS["ms"][(LENGTH > 200) == is_long].mean()))
        for status, is_long in (("pass", 0), ("fail", 1))
    ]


def test_slow_cases_cannot_drop_out_with_their_labels():
    columns = COLUMNS | {"y": pl.Series(Y).set(pl.Series(LENGTH > 250), None)}
    (gate,) = review(columns, models=TIMED, missing="drop", gates=["p95[latency] <= 300"]).gates
    assert gate.value < 300 and gate.status == "inconclusive"


@pytest.mark.parametrize("missing", ["error", "drop"])
def test_an_empty_measure_never_drops_a_case(missing):
    columns = COLUMNS | {"ms": np.r_[np.nan, COLUMNS["ms"][1:]]}
    assert "row 1, column 'ms': the measure is missing" in refusal(review, columns, models=TIMED, missing=missing)
    models = {"m": {"prediction": "a", "measures": {"latency": {"column": "ms", "if_empty": 6000}}}}
    found = figure(review(columns, models=models, missing=missing), "mean[latency]")
    assert found.value == approx((6000 + COLUMNS["ms"][1:].sum()) / N)


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"gates": ["mean[latancy] <= 1"]}, "Did you mean 'latency'"),
        (
            {
                "models": {
                    unit: {"prediction": "a", "measures": {"t": {"column": "ms", "unit": unit}}} for unit in ("s", "ms")
                }
            },
            "one unit",
        ),
        ({"gates": ["p95 <= 1"]}, "p95[latency]"),
        ({"gates": ["mean[latency] <= 5%"]}, "own unit"),
        ({"gates": ["mean[latency] <= 1"], "models": {"m": {"prediction": "a"}}}, "`measures`"),
        ({"gates": ["mean[latency] <= baseline"], "models": {"old": {"prediction": "a"}} | TIMED}, "which 'old' lacks"),
        ({"gates": ["unreadable_rate <= 0.1"], "models": {"m": {"score": "ms"}}}, "needs a model whose `prediction`"),
        ({"priorities": {"p": {"minimize": "mean[latency]"}}}, "in a gate"),
        ({"priorities": {"p": {"minimize": "unreadable_rate"}}}, "Make it a gate"),
        ({"priorities": {"p": {"require": "mean[latency] <= 1"}}}, "to `gates`"),
        ({"models": {"m": {"prediction": "a", "measures": {"a[0]": "ms"}}}}, "no brackets"),
        ({"models": {"m": {"prediction": "a", "measures": {"x": "less"}}}}, "the measure is out of range"),
    ],
)
def test_what_cannot_be_measured_is_refused(config, words):
    assert words in refusal(review, COLUMNS | {"less": -LENGTH}, **({"models": TIMED} | config))


@pytest.mark.slow
def test_the_cheapest_is_named_among_those_that_could_be_best():
    noise = RANDOM.random(N)
    errors = {
        "large": noise < 0.1,
        "medium": np.roll(noise, 1) < np.sort(noise)[(noise < 0.1).sum() + 2],
        "small": noise < 0.3,
    }
    rows = pl.concat(
        pl.DataFrame({"i": range(N), "y": Y, "a": Y ^ wrong, "llm": llm, "usd": price})
        for (llm, wrong), price in zip(errors.items(), (0.01, 0.004, 0.001), strict=True)
    )
    model = {"prediction": "a", "one_for_each": "llm", "measures": {"price": {"column": "usd", "unit": "USD"}}}
    result = review(rows, id="i", models={"grid": model}, baseline="small", candidate="large")
    result.write("out", "pdf,html,figures")
    first, *rest = pdf_pages("out/report.pdf")
    assert (
        "medium has the lowest mean price: 60% less" in first
        and "Its mean price (USD) is 0.0100, against 0.00100" in first
    )
    assert "medium has the lowest mean price (USD), 0.00400" in " ".join(rest)
    drawn = [point for line in result.plot("measure_price").lines for point in line.get_xydata().tolist()]
    assert sorted(drawn) == [
        [price, approx(errors[llm].mean())] for llm, price in (("small", 0.001), ("medium", 0.004), ("large", 0.01))
    ]


@pytest.mark.slow
def test_a_measure_is_watched_from_run_to_run_and_verified():
    config = {
        "models": TIMED,
        "history": "h.sqlite",
        "gates": [{"check": "mean[latency] <= previous * 1.3", "needs_previous": False}],
    }
    for factor, status in ((1, 0), (2, 1)):
        columns = COLUMNS | {"ms": factor * COLUMNS["ms"], "a": np.where(np.arange(N) < factor, 1 - Y, COLUMNS["a"])}
        done = command("run", write_config(columns, period=factor, **config), "--out", "out", "--format", "pdf,html")
        assert done.returncode == status, done.stderr
    assert "Mean latency" in Path("out/report.html").read_text()
    assert command("verify", "out/report.pdf", "--data", ".").returncode == 0
