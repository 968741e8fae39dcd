"""Once a threshold is tuned, pending labels are reweighted by the decisions that it makes."""

import numpy as np
from pytest import approx
from support import costs, review


def test_a_tuned_threshold_divides_the_band_that_it_falls_in():
    # Each of 40 scores has 50 rows, so four share a decile. Half have a label, apart from the two by the threshold.
    scores, labelled = np.arange(1, 41) / 41, np.full(40, 25)
    labelled[21:23] = 20, 30
    positives = np.where(np.arange(40) >= 22, 4, 1) * labelled // 5
    y = [
        label for n, k in zip(labelled, positives, strict=True) for label in [1] * k + [0] * (n - k) + [None] * (50 - n)
    ]
    result = review({"y": y, "s": np.repeat(scores, 50)}, unlabelled="pending", priorities=costs(1))
    found = result.measured("m").chosen("p")
    assert scores[21] < found.threshold <= scores[22]

    # Begg and Greenes: a labelled row stands for its stratum's rows over its labelled ones.
    ones, zeros = positives * 50 / labelled, (labelled - positives) * 50 / labelled
    expected = {"tp": ones[22:].sum(), "fp": zeros[22:].sum(), "fn": ones[:22].sum(), "tn": zeros[:22].sum()}
    assert dict(found.counts) == approx(expected)
    assert found.metrics["recall"].value == approx(ones[22:].sum() / ones.sum())
