import numpy as np
import pytest

from cmx_report.data.fingerprint import xxhash64
from cmx_report.stats.row_sketch import copied_share, sketch_of


def sketch(values):
    return sketch_of(xxhash64([values]), None, 1024)


@pytest.mark.parametrize("digits", [1, 2, 3, 4, 7])
@pytest.mark.parametrize("sizes", [(60, 60), (3000, 3000), (200, 20_000), (20_000, 200)])
def test_independent_samples_are_never_taken_for_copies(digits, sizes):
    random = np.random.default_rng(digits)
    for _ in range(40):
        assert copied_share(*(sketch(random.beta(0.5, 3, size).round(digits)) for size in sizes)) == 0


@pytest.mark.parametrize("shared", [0.1, 0.5, 1])
def test_the_share_of_a_copy_is_estimated(shared):
    values = np.random.default_rng(0).random(40_000)
    other = values[round(20_000 * (1 - shared)) :][:20_000]
    assert copied_share(sketch(values[:20_000]), sketch(other)) == pytest.approx(shared, abs=0.04)


def test_a_score_that_most_cases_share_hides_no_copy():
    values = np.random.default_rng(0).random(1000)
    assert copied_share(sketch(np.r_[values, np.zeros(50_000)]), sketch(np.r_[values, np.zeros(500)])) > 0
