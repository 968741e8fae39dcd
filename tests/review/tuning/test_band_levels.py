"""The level at which each requirement of a review band is tested, against the published formulas."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats
from support import review, scored

PRICES = {"false_negative": 20, "false_positive": 8, "review": 1.5}
DATA = scored(1500, gaps={"s": 2.2}) | {"w": 1 + np.arange(1500) % 3}


def miller_siegmund(alpha, low=0.05, high=0.95):
    """The one-sided tail of the z at which a statistic, maximised over the cuts from `low` to `high`, has `alpha`."""

    def two_sided(z):
        return stats.norm.pdf(z) * ((z - 1 / z) * np.log(high * (1 - low) / (low * (1 - high))) + 4 / z)

    return stats.norm.sf(optimize.brentq(lambda z: two_sided(z) - 2 * alpha, 2, 8))


def band(require, **config):
    return review(DATA, priorities={"p": {"costs": PRICES, "require": require}}, **config).recommendations[0]


def shares(rule):
    """For each metric, the cases that count for it and against it. A reviewed case is decided rightly."""
    positive, flagged, passed = DATA["y"] == 1, DATA["s"] >= rule.threshold, DATA["s"] < rule.review_from
    fp, fn, automatic = np.sum(flagged & ~positive), np.sum(passed & positive), np.sum(flagged | passed)
    tp, tn = positive.sum() - fn, np.sum(~positive) - fp
    return {"precision": (tp, fp), "npv": (tn, fn), "automatic_accuracy": (automatic - fp - fn, fp + fn)}


@pytest.mark.parametrize(("metric", "floor"), [("precision", 0.95), ("npv", 0.985), ("automatic_accuracy", 0.96)])
def test_a_share_that_rests_on_both_thresholds_is_tested_at_miller_and_siegmunds_level(metric, floor):
    rule, level = band(f"{metric} >= {floor}"), miller_siegmund(0.05)
    (found,), (hits, misses) = rule.requirements, shares(rule)[metric]
    assert rule.status == "ok" and 1 - found.confidence == approx(level, rel=1e-6)
    assert found.bound == approx(stats.beta.ppf(level, hits, misses + 1)) and found.bound >= floor


@pytest.mark.parametrize("weight", [None, "w"])
def test_recall_needs_no_correction_and_the_review_rate_only_with_weights(weight):
    found = band(["recall >= 0.9", "review_rate <= 0.3"], weight=weight).requirements
    assert [1 - one.confidence for one in found] == approx([0.025, miller_siegmund(0.025) if weight else 0.025])
