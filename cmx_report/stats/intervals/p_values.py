"""P-values that agree with the intervals, and their correction for several tests."""

from collections.abc import Sequence

import numpy as np
from scipy import special
from scipy.optimize import elementwise

from cmx_report.stats.arrays import Array
from cmx_report.stats.intervals.cell_statistics import bounds_of_all
from cmx_report.stats.intervals.statistic import Statistic

# The root is sought between neighbours among these. The last is that of a p-value of 1e-300.
_Z_STEPS = np.array([1e-6, 4.0, 12.0, 37.1])


def p_values_of(differences: Sequence[Statistic]) -> list[float]:
    """For each, the two-sided level at which its interval just reaches 0. Below 1e-300 it is given as 0."""
    is_above = np.array([difference.value > 0 for difference in differences])

    def past_zero(z: Array, indexes: Array) -> Array:
        bounds = np.reshape(bounds_of_all([differences[index] for index in indexes], special.ndtr(-z)), (-1, 2))
        # The root finder needs finite values, and a bound can be infinite or NaN.
        return np.asarray(np.fmin(1e300, np.where(is_above[indexes], -bounds[:, 0], bounds[:, 1])))

    # The first step at which each interval reaches 0, if any does.
    count, steps = len(differences), len(_Z_STEPS)
    distances = past_zero(np.tile(_Z_STEPS, count), np.arange(count).repeat(steps)).reshape(count, steps)
    first = np.cumprod(distances < 0, axis=1).sum(axis=1)
    p_values, between = np.where(first == 0, 1.0, 0.0), np.flatnonzero((first > 0) & (first < steps))
    if len(between):
        bracket = _Z_STEPS[first[between] - 1], _Z_STEPS[first[between]]
        z = elementwise.find_root(past_zero, bracket, args=(between,), tolerances={"xatol": 1e-8}).x
        p_values[between] = 2 * special.ndtr(-z)
    return [float(p_value) for p_value in p_values]


def holm(p_values: list[float]) -> list[float]:
    adjusted, running = [0.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        running = max(running, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = running
    return adjusted
