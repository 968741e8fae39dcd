"""The ratio of two groups' figures that are not plain proportions, against Donner and Zou (2012)."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from support import review_sweep


def exact(hits, size):
    interval = stats.binomtest(hits, size).proportion_ci()
    return hits / size, interval.low, interval.high


@pytest.mark.parametrize(("own", "reference"), [((8, 40), (5, 55)), ((3, 30), (45, 60)), ((90, 100), (20, 200))])
def test_the_mean_of_repeats_has_the_mover_interval(own, reference):
    # Repeats with the same counts add no variance, so each group's recall keeps its Clopper-Pearson interval.
    parts = [[0.9] * hits + [0.1] * (size - hits + 20) for hits, size in (own, reference)]
    y = np.concatenate([[1] * size + [0] * 20 for _, size in (own, reference)])
    scores, groups = np.concatenate(parts), np.repeat(["b", "a"], [len(part) for part in parts])
    result = review_sweep(
        y,
        {("m", 1): scores, ("m", 2): scores + 0.01},
        {"g": groups},
        sweep={"threshold": 0.5},
        slices=[{"column": "g", "reference": "a"}],
    )
    (found,) = result.disparities
    (a, l1, u1), (b, l2, u2) = exact(*own), exact(*reference)

    low = (a * b - np.sqrt((a * b) ** 2 - l1 * u2 * (2 * a - l1) * (2 * b - u2))) / (u2 * (2 * b - u2))
    high = (a * b + np.sqrt((a * b) ** 2 - u1 * l2 * (2 * a - u1) * (2 * b - l2))) / (l2 * (2 * b - l2))
    ratio = found.ratios["recall"]
    assert ratio.method == "unpaired, MOVER" and (ratio.low, ratio.value, ratio.high) == approx((low, a / b, high))

    gap = found.differences["recall"]
    assert (gap.low, gap.high) == approx((a - b - np.hypot(a - l1, u2 - b), a - b + np.hypot(u1 - a, b - l2)))
