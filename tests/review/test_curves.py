"""The points at which curves are drawn."""

import numpy as np
import pytest
from scipy import special
from sklearn.metrics import roc_curve
from support import review

from cmx_report.review.curves import round_values


@pytest.mark.parametrize(("low", "high", "step"), [(0, 150, 1), (-100, 200, 2), (300, 850, 5), (0, 900, 10)])
def test_round_thresholds_are_the_finest_multiples_that_make_at_most_150_steps(low, high, step):
    assert round_values(low, high) == list(range(low, high + 1, step))


def test_a_classs_curve_lies_on_its_roc_curve_and_leaves_no_wide_gap():
    random = np.random.default_rng(0)
    y = random.integers(3, size=3000)
    scores = special.softmax(random.normal(size=(3000, 3)) + 2 * np.eye(3)[y], axis=1)
    models = {"m": {"scores": dict(enumerate("abc"))}}
    result = review({"y": y, **dict(zip("abc", scores.T, strict=True))}, models=models)
    curve = result.measured("m").class_curves["1"]
    points = np.array([curve.fpr, curve.recall]).T
    every = np.array(roc_curve(y == 1, scores[:, 1], drop_intermediate=False)[:2]).T
    assert np.abs(points[:, np.newaxis] - every).max(axis=2).min(axis=1).max() < 1e-4
    assert np.abs(np.diff(points, axis=0)).max() < 0.09
