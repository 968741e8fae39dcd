"""What only large inputs reach, brought about with small limits."""

import gc
import hashlib
import os
import tempfile
import threading
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_same, codes, costs, counts, review, review_file, scored

from cmx_report.data import cells, chunks
from cmx_report.data.engines.local import sample
from cmx_report.data.engines.local.batches import Store
from cmx_report.stats import threads
from cmx_report.stats.estimators import action_terms
from cmx_report.stats.search import optimum
from cmx_report.stats.summaries import lookup
from cmx_report.stats.summaries.ordering import sorted_with_order
from cmx_report.stats.summaries.sorted_scores import ClassScores, SortedScores
from cmx_report.support import limits

ROWS = 30_000
RANDOM = np.random.default_rng(0)
DATA = scored(ROWS, gaps={"a": 1, "b": 1.5}) | {"w": RANDOM.integers(1, 4, ROWS), "r": RANDOM.integers(3, size=ROWS)}
CONFIG = {
    "models": {"a": {"score": "a"}, "b": {"score": "b"}},
    "thresholds": [0.123456, 0.5],
    "slices": ["r"],
    "weight": "w",
    "priorities": costs(5, search="all") | {"listed": {"maximize": "f1"}},
}


@settings(max_examples=100)
@given(
    st.lists(st.floats(allow_nan=False, width=32), min_size=13, max_size=60, unique=True),
    st.sampled_from([np.float32, np.float64]),
    st.booleans(),
)
def test_the_ranker_equals_a_binary_search(values, kind, are_positive):
    cuts = np.sort(np.abs(np.array(values, kind)) if are_positive else np.array(values, kind))
    with np.errstate(over="ignore"):
        near = np.r_[
            cuts, np.nextafter(cuts, kind("inf")), np.nextafter(cuts, kind("-inf")), cuts / 3, -cuts, kind([0.0, -0.0])
        ]
    scores = np.resize(near, 20_001)
    np.testing.assert_array_equal(lookup.Ranker(cuts)(scores), np.searchsorted(cuts, scores, "right"))


def assert_sorted_as_numpy_does(values):
    (rising, order), expected = sorted_with_order(values), np.argsort(values, kind="stable")
    np.testing.assert_array_equal(order, expected)
    np.testing.assert_array_equal(rising, values[expected], strict=True)


@settings(max_examples=100)
@given(st.lists(st.floats(allow_nan=False, width=32), max_size=30), st.sampled_from([np.float32, np.float64]))
def test_the_order_of_any_floats_and_their_neighbours_is_that_of_a_stable_sort(values, kind):
    given = np.array(values, kind)
    with np.errstate(over="ignore"):
        assert_sorted_as_numpy_does(np.r_[np.nextafter(given, kind("inf")), given, -given, given])


@pytest.mark.parametrize("spread", [1, 1e-6, 1e-12, 0])
@pytest.mark.parametrize("centre", [-1, 0, 0.75])
def test_many_scores_that_differ_only_in_their_last_bits_are_put_in_order(centre, spread):
    assert_sorted_as_numpy_does(centre + spread * np.random.default_rng(0).normal(size=200_001))


def test_the_only_scores_out_of_order_may_lie_in_two_blocks():
    values = np.arange(1.0, 100_000)
    values[65_535] = np.nextafter(values[65_536], np.inf)
    assert_sorted_as_numpy_does(values)


@pytest.mark.parametrize("positive_when", [">=", "<"])
def test_weights_are_summed_from_the_sorted_scores_as_they_are_from_the_rows(monkeypatch, positive_when):
    data = DATA | {"a": np.round(DATA["a"], 2), "w": np.random.default_rng(1).lognormal(0, 2, ROWS)}
    config = CONFIG | {"models": {name: {"score": name, "positive_when": positive_when} for name in "ab"}}
    from_scores = review(data, **config)
    monkeypatch.setattr(sample.LocalSample, "_from_sorted_scores", lambda self, rules: None)
    assert_same(from_scores, review(data, **config), rel=1e-9)


def test_metrics_that_share_a_pass_over_the_clusters_get_what_each_gets_alone(monkeypatch):
    data = {key: values[:3_000] for key, values in DATA.items()} | {"c": np.arange(3_000) // 3}
    data["a"] = np.round(data["a"], 2)
    shared = review(data, **CONFIG, cluster="c")
    monkeypatch.setattr(sample, "_MOST_INFLUENCES", 1_000)
    assert_same(shared, review(data, **CONFIG, cluster="c"), rel=1e-9)


def test_the_rows_are_freed_without_waiting_for_the_garbage_collector():
    def samples():
        return sum(type(one) is sample.LocalSample for one in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        before = samples()
        review(DATA, **CONFIG)
        assert samples() == before
    finally:
        gc.enable()


@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"count": "w"}])
def test_a_joint_table_gives_the_leaderboard_that_each_cases_influence_does(monkeypatch, design):
    config = CONFIG | {"weight": None} | design
    by_table = review(DATA, **config)
    monkeypatch.setattr(action_terms, "_MOST_JOINT_CELLS", 0)
    assert_same(by_table, review(DATA, **config), ["leaderboard"])
    assert by_table.leaderboard[1].gap_to_best.high > by_table.leaderboard[1].gap_to_best.value


def test_threads_chunks_and_a_temporary_file_change_nothing(monkeypatch):
    models = {"a": {"score": "a", "threshold": 0.5}, "b": {"score": "b", "threshold": 0.4}}
    whole = review(DATA, **CONFIG | {"models": models})
    monkeypatch.setattr(threads, "_WORTH_IT", 0)
    monkeypatch.setattr(limits, "ROW_MEMORY", 100_000)
    monkeypatch.setattr(sample, "_MOST_INFLUENCES", 3_000)
    monkeypatch.setattr(chunks.ColumnSelection, "chunk_rows", lambda self: 7_000)
    assert_same(whole, review(DATA, **CONFIG | {"models": models}))


def test_a_temporary_file_is_read_where_the_system_has_no_pread(monkeypatch):
    monkeypatch.setattr(limits, "ROW_MEMORY", 0)
    monkeypatch.delattr(os, "pread", raising=False)
    store = Store()
    stored = [store.put(np.arange(start, start + 3)) for start in (0, 10)]
    assert [store.get(one).tolist() for one in stored] == [[0, 1, 2], [10, 11, 12]]


def test_a_cluster_is_one_cluster_in_every_chunk(monkeypatch):
    data = DATA | {"c": np.random.default_rng(1).integers(5_000, size=ROWS)}
    config = CONFIG | {"models": {"a": {"score": "a", "threshold": 0.5}}, "cluster": "c"}
    whole = review(data, **config)
    monkeypatch.setattr(chunks.ColumnSelection, "chunk_rows", lambda self: 7_000)
    assert_same(whole, review(data, **config))


def test_streamed_work_keeps_its_order_and_reads_little_ahead(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    taken = []
    items = (taken.append(item) or item for item in range(50))
    for index, square in enumerate(threads.streamed_in_threads(lambda item: item * item, items, rows=10**6)):
        assert square == index * index and len(taken) <= index + 3
    assert len(taken) == 50


def test_work_that_is_already_in_a_thread_starts_no_more():
    def other_threads(_):
        return set(threads.in_threads(lambda _: threading.get_ident(), range(9), 10**6)) - {threading.get_ident()}

    assert other_threads(0) and threads.in_threads(other_threads, range(2), 10**6) == [set(), set()]


@pytest.mark.parametrize("name", ["p.csv", "p.parquet"])
def test_a_file_has_its_own_hash_and_all_its_rows(name):
    frame = pl.DataFrame({"y": DATA["y"], "s": DATA["a"]})
    (frame.write_csv if name == "p.csv" else frame.write_parquet)(name)
    (read,) = review_file(None, name).datasets[0].files
    assert (read.sha256, read.rows) == (hashlib.sha256(Path(name).read_bytes()).hexdigest(), ROWS)


@pytest.mark.parametrize("late", [[], ["b"], ["c"], [None], list("cdefg")])
def test_a_value_that_first_appears_late_in_a_column_gets_its_own_code(late):
    column = ["b", "a"] * cells._FIRST_ROWS + late
    codes, values = cells.factorize(pl.Series(column))
    assert values.gather(codes).to_list() == column and values.is_unique().all()


@pytest.mark.parametrize(
    "column",
    [
        pl.Series([3, -1, 3, 0]),
        pl.Series([127, -128] * 50, dtype=pl.Int8),
        pl.Series([2**63 - 1, 2**63 - 3]),
        pl.Series([2**63 - 1, -(2**63)]),
        pl.Series([2**64 - 1, 2**64 - 2], dtype=pl.UInt64),
        pl.Series([2, None, 1]),
        pl.Series(["b", "a", "b"]),
        pl.Series([], dtype=pl.Int64),
    ],
)
def test_codes_in_any_order_stand_for_the_values_that_occur(column):
    codes, values = cells.factorize_in_any_order(column)
    assert values.gather(codes).to_list() == column.cast(pl.String).to_list() and len(values) == column.n_unique()


@pytest.mark.parametrize("kind", [pl.String, pl.Int8, pl.Boolean, pl.Null])
def test_an_empty_column_has_no_codes(kind):
    assert [len(part) for part in cells.factorize(pl.Series([], dtype=kind))] == [0, 0]


@pytest.mark.parametrize("seed", range(20))
def test_the_hull_of_a_sweep_is_that_of_its_points_in_any_order(seed):
    random = np.random.default_rng(seed)
    falling, rising = np.cumsum(random.integers(1, 4, 300)), np.cumsum(random.geometric(0.4, 300) - 1)[::-1]
    order = random.permutation(300)
    hull = optimum.lower_hull(falling, rising)
    np.testing.assert_array_equal(hull, order[optimum.lower_hull(falling[order], rising[order])])
    for ratio in (0.01, 0.6, 0.75, 0.9, 100):
        assert (ratio * falling + rising)[hull].min() == pytest.approx((ratio * falling + rising).min())


@pytest.mark.parametrize("rows", [1, 2, 700, 250_000])
@pytest.mark.parametrize("digits", [1, 9])
def test_quantiles_without_weights_are_those_with_weights_of_one(rows, digits):
    random, shares = np.random.default_rng(rows), np.linspace(0, 1, 41)
    sides = [np.sort(random.beta(shape, 2, size).round(digits)) for shape, size in ((1, rows), (4, rows // 9))]
    plain = SortedScores(*map(ClassScores, sides), extremes=(0, 1))
    weighted = SortedScores(*(ClassScores(side, np.ones(len(side))) for side in sides), extremes=(0, 1))
    for of_class in (None, 0, 1):
        np.testing.assert_array_equal(plain.quantiles(shares, of_class), weighted.quantiles(shares, of_class))


@pytest.fixture
def coarse_grid(monkeypatch):
    def apply():
        monkeypatch.setattr(limits, "SORTED_SCORE_MEMORY", 0)
        monkeypatch.setattr(limits, "GRID_BINS", 256)

    return apply


def test_on_a_grid_counts_are_exact_and_areas_keep_their_bound(coarse_grid):
    config = CONFIG | {"tune_on": 0.5}
    exact = review(DATA, **config)
    coarse_grid()
    gridded = review(DATA, **config)
    assert "score-grid" in codes(gridded) - codes(exact)
    for key in ("auroc", "average_precision"):
        found, truth = (result.measured("b").metrics[key] for result in (gridded, exact))
        assert 0 < abs(found.value - truth.value) <= found.grid_error < 0.02
    picks = [
        [recommendation for recommendation in result.recommendations if recommendation.model == "b"]
        for result in (gridded, exact)
    ]
    assert picks[0][0].value == pytest.approx(picks[1][0].value, rel=0.005)
    assert (picks[0][1].threshold, picks[0][1].value) == (picks[1][1].threshold, picks[1][1].value)
    assert counts(gridded, 0.123456, "b") == counts(exact, 0.123456, "b")


def test_on_a_grid_every_point_of_the_curve_is_exact(coarse_grid):
    coarse_grid()
    result = review(DATA, **CONFIG)
    curve, (pick, *_) = result.measured("a").curve, result.recommendations
    assert curve.tp == [(DATA["w"] * DATA["y"])[DATA["a"] >= threshold].sum() for threshold in curve.threshold]
    _, fp, fn, _ = counts(result, pick.threshold, "a")
    assert pick.value == pytest.approx((5 * fn + fp) / DATA["w"].sum())


@pytest.mark.parametrize("is_gridded", [False, True])
def test_each_slice_has_its_own_counts_along_the_curve(coarse_grid, is_gridded):
    if is_gridded:
        coarse_grid()
    curve = review(DATA, **CONFIG).measured("b").curve
    assert [steps.slice for steps in curve.slices] == [{"r": str(value)} for value in range(3)]
    for value, steps in enumerate(curve.slices):
        for label, own in enumerate((steps.negative, steps.positive)):
            weights = DATA["w"] * (DATA["r"] == value) * (DATA["y"] == label)
            flagged = [weights[DATA["b"] >= threshold].sum() for threshold in curve.threshold]
            assert np.cumsum(own).tolist() == [*flagged, weights.sum()]


def test_scores_with_few_values_lose_nothing_to_a_grid(coarse_grid):
    data = DATA | {name: DATA[name].round(1) for name in "ab"}
    exact = review(data, **CONFIG)
    coarse_grid()
    assert_same(exact, review(data, **CONFIG), keys={"value", "threshold", "tp", "fp"})


def test_without_room_for_the_temporary_file_the_rows_stay_in_memory(monkeypatch):
    whole = review(DATA, **CONFIG)
    monkeypatch.setattr(limits, "ROW_MEMORY", 100_000)
    monkeypatch.setattr(tempfile, "TemporaryFile", partial(open, "/dev/full", "r+b"))
    with pytest.warns(UserWarning, match="the rows stay in memory.*No space left on device.*TMPDIR"):
        assert_same(whole, review(DATA, **CONFIG))


def test_each_of_many_slices_has_its_own_rows():
    data = DATA | {"r": np.random.default_rng(1).integers(47, size=ROWS)}
    result = review(data, models={"a": {"score": "a", "threshold": 0.5}}, slices=["r"])
    found = {int(one.slice["r"]): one.points[0].counts.tp for one in result.evaluations if one.slice}
    assert found == {r: ((data["r"] == r) & (data["y"] == 1) & (data["a"] >= 0.5)).sum() for r in range(47)}
