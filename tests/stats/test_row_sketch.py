import numpy as np
import pytest

from cmx_report.data.keys import xxhash64
from cmx_report.stats.summaries.row_sketch import copied_share, sketch_of


def sketch(values):
    return sketch_of(xxhash64([values]), None, 1024)


@pytest.mark.parametrize("digits", [1, 2, 3, 4, 7])
@pytest.mark.parametrize("sizes", [(60, 60), (3000, 3000), (200, 20_000), (20_000, 200)])
def test_independent_samples_are_never_taken_for_copies(digits, sizes):
    random = np.random.default_rng(digits)
    for _ in range(40):
        assert copied_share(*(sketch(random.beta(0.5, 3, size).round(digits)) for size in sizes)) == 0


@pytest.mark.parametrize(("shared", "digits"), [(0.1, 9), (0.5, 9), (1, 9), (0.75, 4), (0.75, 3), (1, 2)])
def test_the_share_of_a_copy_is_estimated(shared, digits):
    values = np.random.default_rng(0).random(40_000).round(digits)
    other = values[round(20_000 * (1 - shared)) :][:20_000]
    assert copied_share(sketch(values[:20_000]), sketch(other)) == pytest.approx(shared, abs=0.04)


def test_a_score_that_most_cases_share_hides_no_copy():
    values = np.random.default_rng(0).random(1000)
    assert copied_share(sketch(np.r_[values, np.zeros(50_000)]), sketch(np.r_[values, np.zeros(500)])) > 0
