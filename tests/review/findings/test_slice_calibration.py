"""`weak-slice` on probabilities that are too high or too low in one slice."""

import numpy as np
import polars as pl
import pytest
from page_text import section_lines
from pytest import approx
from scipy import special
from support import FROZEN, hospitals, review, review_each


def off(rows, **config):
    found = review(rows, **{"models": FROZEN, "slices": "hospital"} | config).findings
    return {one.slice["hospital"]: one for one in found if one.code == "weak-slice" and one.intercept_shift}


def together(shifts, **options):
    return pl.concat(hospitals(shifts, **options).values())


def test_the_shift_that_is_given_mends_the_slice():
    rows = together({"a": 0, "b": -1, "c": 0, "d": 1, "e": 0})
    found = off(rows)
    assert found.keys() == {"b", "d"}
    for name, finding in found.items():
        own = rows.filter(hospital=name)
        mended = special.expit(special.logit(own["s"].to_numpy()) + finding.intercept_shift)
        assert mended.sum() == approx(own["y"].sum())
        assert f"shift the intercept by {finding.intercept_shift:+.2g}".replace("-", "−") in finding.message


def test_a_slice_that_is_only_miscalibrated_says_so_and_is_marked():
    rows = together({"a": 0, "b": 0, "c": 0})
    rows = rows.with_columns(s=pl.when(hospital="b").then(pl.col("s") / 2).otherwise("s"))
    own = rows.filter(hospital="b")
    result = review(rows, models={"m": {"score": "s", "threshold": 0.9999}}, slices="hospital")
    (finding,) = (one for one in result.findings if one.code == "weak-slice")
    assert f"too low: observed over expected is {own['y'].sum() / own['s'].sum():.2f}, against 1.0" in finding.message
    assert any(
        line.startswith("b Weak") and "probabilities too low" in line for line in section_lines(result, "slices")
    )


def test_a_shift_that_all_slices_share_is_no_slices_fault():
    rows = together(dict.fromkeys("ab", -1.5), rows=20_000)
    # Where the scores are high, the same shift moves observed over expected by far less.
    is_kept = (pl.col("hospital") == "a") | (pl.col("s") > 0.8) | (pl.int_range(pl.len()) % 50 == 0)
    assert off(rows.filter(is_kept)) == {}


def test_a_clear_but_small_shift_is_not_reported():
    assert off(together({"a": 0, "b": 0.2}, rows=60_000)) == {}


def test_scores_that_are_no_probabilities_are_not_tested():
    rows = together({"a": 0, "b": -1}).with_columns(
        s=pl.when(pl.col("hospital") == "a").then(2 * pl.col("s")).otherwise("s")
    )
    assert off(rows) == {}


@pytest.mark.slow
def test_it_is_rare_by_chance_and_usual_where_a_slice_is_off():
    def raised(shift, seed):
        return set(off(together({"a": shift, **dict.fromkeys("bcdefgh", 0)}, rows=250, seed=seed)))

    assert sum(bool(raised(0, seed)) for seed in range(30)) <= 2
    assert np.mean([raised(1, seed) == {"a"} for seed in range(15)]) >= 0.8


def test_a_dataset_that_is_a_site_gets_its_shift_too():
    parts = hospitals({"a": 0, "b": -1, "c": 0})
    for sites, shift in ((list(parts), approx(-1, abs=0.2)), (None, None)):
        (finding,) = (one for one in review_each(parts, sites=sites).findings if one.code == "miscalibrated")
        assert (finding.dataset, finding.intercept_shift) == ("b", shift)
        assert ("shift the intercept" in finding.message) == bool(sites)
