"""The root finder, against SciPy's."""

import math

import numpy as np
import pytest
from scipy import optimize

from cmx_report.stats.intervals.roots import root, roots

AWKWARD = {
    "straight": lambda x: 3 * x - 1,
    "flat at the root": lambda x: (x - 0.7) ** 5,
    "steep": lambda x: math.exp(40 * x) - 2,
    "clipped": lambda x: min(0.01, max(-0.5, 9 * (x - 0.2))),
    "a jump": lambda x: -1.0 if x < 0.61 else 1e300,
    "falling": lambda x: 1e-9 - x * x,
    "at an end": lambda x: x - 1,
}


@pytest.mark.parametrize("function", AWKWARD.values(), ids=AWKWARD)
@pytest.mark.parametrize("ends", [(0.0, 1.0), (1.0, 0.0)])
def test_a_root_is_brents_and_takes_few_more_steps_than_bisection(function, ends):
    calls = []
    found = root(lambda x: calls.append(x) or function(x), *ends, 1e-13)
    assert found == pytest.approx(optimize.brentq(function, 0, 1, xtol=1e-14, maxiter=999), abs=2e-13)
    assert len(calls) < 70 and all(0 <= x <= 1 for x in calls)


def test_functions_solved_together_have_the_roots_that_they_have_alone():
    powers = np.random.default_rng(0).uniform(0.1, 9, 50).tolist()
    found = roots(
        lambda places, indexes: [x ** powers[index] - 0.3 for x, index in zip(places, indexes, strict=True)],
        [((0.0, -0.3), (1.0, 0.7))] * len(powers),
        1e-12,
    )
    assert found == pytest.approx([0.3 ** (1 / power) for power in powers], abs=1e-12)
    assert found == [root(lambda x, power=power: x**power - 0.3, 0.0, 1.0, 1e-12) for power in powers]
