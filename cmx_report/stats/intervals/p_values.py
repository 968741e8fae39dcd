"""P-values that agree with the intervals, and their correction for several tests."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from cmx_report.stats.intervals.cell_statistics import bounds_of_all
from cmx_report.stats.intervals.roots import roots
from cmx_report.stats.intervals.statistic import Statistic

# The root is sought between neighbours among these. The last is that of a p-value of 1e-300.
_Z_STEPS = (1e-6, 4.0, 12.0, 37.1)


def p_values_of(differences: Sequence[Statistic]) -> list[float]:
    """For each, the two-sided level at which its interval just reaches 0. Below 1e-300 it is given as 0."""
    is_above = np.array([difference.value > 0 for difference in differences])

    def past_zero(z: list[float], indexes: list[int]) -> list[float]:
        levels = special.ndtr(-np.array(z))
        bounds = np.array(bounds_of_all([differences[index] for index in indexes], levels)).reshape(-1, 2)
        return list(map(float, np.fmin(1e300, np.where(is_above[indexes], -bounds[:, 0], bounds[:, 1]))))

    # The first step at which each interval reaches 0, if any does.
    count, steps = len(differences), len(_Z_STEPS)
    distances = np.reshape(past_zero([*_Z_STEPS] * count, np.repeat(range(count), steps).tolist()), (count, steps))
    first = np.cumprod(distances < 0, axis=1).sum(axis=1)
    p_values, between = (first == 0).astype(float), np.flatnonzero((first > 0) & (first < steps)).tolist()
    brackets = [
        ((_Z_STEPS[at - 1], float(own[at - 1])), (_Z_STEPS[at], float(own[at])))
        for own, at in zip(distances[between], first[between], strict=True)
    ]
    found = roots(lambda z, places: past_zero(z, [between[at] for at in places]), brackets, 1e-7)
    p_values[between] = 2 * special.ndtr(-np.array(found))
    return [float(p_value) for p_value in p_values]


def holm(p_values: list[float]) -> list[float]:
    adjusted, running = [0.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        running = max(running, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = running
    return adjusted
