"""P-values by inverting confidence intervals, so that the two agree, and Holm's correction for multiple tests."""

from collections.abc import Sequence

import numpy as np
from scipy import special
from scipy.optimize import elementwise

from cmx_report.stats.arrays import Array
from cmx_report.stats.intervals.cell_statistics import bounds_of_all
from cmx_report.stats.intervals.statistic import Statistic

# Neighbours among these normal quantiles bracket the root. The last has a p-value of about 1e-300.
_Z_STEPS = np.array([1e-6, 4.0, 12.0, 37.1])


def p_values_of(differences: Sequence[Statistic]) -> list[float]:
    """Returns each two-sided p-value: the level at which the interval just reaches 0. Below 1e-300 it is given as 0."""
    is_above = np.array([difference.value > 0 for difference in differences])

    def past_zero(z: Array, indexes: Array) -> Array:
        """Returns how far each interval extends past 0, negative if it excludes 0. All arrays are [problem]."""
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
    """Returns Holm's (1979) step-down adjusted p-values, in the order given."""
    adjusted, running = [0.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        running = max(running, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = running
    return adjusted
