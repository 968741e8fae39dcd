"""Condensed sums against exact ones."""

import math

import numpy as np
import pytest
from scipy import special

from cmx_report.stats.summaries.sorted_scores import condensed

RANDOM = np.random.default_rng(0)
SCORES = {
    "spread": special.expit(RANDOM.normal(-3, 2, 400_000)),
    "extreme": special.expit(RANDOM.normal(0, 12, 400_000)).clip(1e-15, 1 - 1e-15),
    "tied": RANDOM.choice([0.001, 0.3, 0.3001, 0.99], 400_000),
    "float32": RANDOM.beta(0.5, 4, 400_000).astype(np.float32).clip(1e-9),
}
TERMS = [np.log, lambda p: np.log1p(-p), lambda p: (1 - p) ** 4, lambda p: special.logit(p) ** 2 * p * (1 - p)]


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("name", SCORES)
def test_a_sum_keeps_ten_digits(name, is_weighted):
    scores = np.sort(SCORES[name])
    weights = np.random.default_rng(1).lognormal(0, 2, len(scores)) if is_weighted else None
    nodes, shares = condensed(scores, weights)
    assert len(nodes) < len(scores)
    for term in TERMS:
        exact = math.fsum(term(scores.astype(float)) * (1 if weights is None else weights))
        assert math.fsum(term(nodes) * shares) == pytest.approx(exact, rel=1e-10)


def test_few_scores_are_left_as_they_are():
    scores = np.sort(SCORES["tied"][:1000])
    assert condensed(scores, None)[0] is scores
