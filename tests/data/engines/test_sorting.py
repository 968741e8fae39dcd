"""Both ways of sorting scores, whichever this processor would choose."""

import numpy as np
import pytest

from cmx_report.data.engines.local import sorting


@pytest.mark.parametrize("uses_polars", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_scores_of_either_sign_come_out_rising(uses_polars, dtype, monkeypatch):
    monkeypatch.setattr(sorting, "_numpy_sorts_slowly", lambda: uses_polars)
    scores = np.r_[np.random.default_rng(0).normal(size=5000).round(1), np.inf, -np.inf, -0.0, 0, 1e-40].astype(dtype)
    expected = sorted(scores.tolist())
    sorting.sort_in_place(scores)
    assert scores.tolist() == expected
