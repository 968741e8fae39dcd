import numpy as np
import pytest
from scipy import stats

from cmx_report.stats.search.ranges import Ranges, least_in_ranges
from cmx_report.stats.search.sequential import level_after_search


@pytest.mark.parametrize("size", [1, 2, 7, 16, 45])
@pytest.mark.parametrize("is_limited", [False, True])
def test_the_least_in_each_range_is_that_of_a_plain_search(size, is_limited):
    random = np.random.default_rng(size)
    values, offered = random.integers(5, size=(2, size)).astype(float)
    first, last = np.triu_indices(size)
    needed = random.integers(6, size=len(first)) * is_limited
    found = least_in_ranges(values, Ranges(first, first, last), *((offered, needed) if is_limited else ()))
    allowed = (
        [at for at in range(a, b + 1) if offered[at] >= need] for a, b, need in zip(first, last, needed, strict=True)
    )
    assert found.tolist() == [min(own, key=lambda at: (values[at], -at), default=-1) for own in allowed]


def test_a_range_keeps_the_part_in_which_a_condition_holds():
    ranges = Ranges(np.array([-1, 0, 3, 9, 20]), np.zeros(5, int), np.full(5, 9))
    assert np.array(ranges.where(np.greater)).T.tolist() == [[-1, 0, 9], [0, 1, 9], [3, 4, 9]]
    assert np.array(ranges.where(np.less)).T.tolist() == [[3, 0, 2], [9, 0, 8], [20, 0, 9]]


def test_the_level_after_a_search_holds_for_the_best_of_many_cuts():
    walks = np.random.default_rng(0).normal(size=(4000, 400)).cumsum(axis=1)
    share = np.arange(20, 381) / 400
    bridges = (walks[:, 19:380] - share * walks[:, -1:]) / np.sqrt(400 * share * (1 - share))
    assert 0.025 < np.mean(bridges.max(axis=1) > stats.norm.isf(level_after_search(0.05))) < 0.055
