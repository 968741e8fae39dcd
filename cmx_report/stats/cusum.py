"""A self-starting CUSUM (Hawkins, 1987) for a rise in successive, independent estimates.

Every array is [period].
"""

import math

import numpy as np
from scipy import special

from cmx_report.stats.arrays import Array

# What each period's standardised rise has to exceed to add to the sum.
REFERENCE_VALUE = 0.75
# The limit for one series at an alpha of 0.05. It was set by simulation, for under 10% false alarms in 52 periods.
_LIMIT = 2.87
# Rises are winsorised, so that one outlier neither makes a decline nor keeps the sum high for months.
_LARGEST_RISE = 4
# At the start, the periods are taken to vary by sampling error alone, with the weight of so many degrees of freedom.
_PRIOR_FREEDOM = 3


def control_limit(series: int, alpha: float) -> float:
    """Returns the limit for this many series. Each 1 / 2k that it gains divides the false alarms by e."""
    return _LIMIT + math.log(series * 0.05 / alpha) / (2 * REFERENCE_VALUE)


def standardised_rises(values: Array, variances: Array) -> Array:
    """Returns how far each value lies above the mean of those before it, as a normal deviate. The first two are 0.

    It has to stand out both from sampling error and from the earlier values' scatter. That is estimated from their
    successive differences (von Neumann and others, 1941), which a drift or a step hardly inflates.
    """
    weights = np.cumsum(1 / variances)[1:-1]
    means = np.cumsum(values / variances)[1:-1] / weights
    by_sampling = (values[2:] - means) / np.sqrt(variances[2:] + 1 / weights)
    steps = np.arange(1, len(values) - 1)
    dispersion = np.cumsum(np.diff(values) ** 2 / (variances[1:] + variances[:-1]))[:-1] / steps
    # The excess counts twice, since the prior would otherwise hide a large scatter for too long.
    dispersion += (dispersion - 1).clip(0)
    freedom = _PRIOR_FREEDOM + 2 * steps**2 / (3 * steps - 1)
    dispersion += (1 - dispersion) * _PRIOR_FREEDOM / freedom
    by_scatter = -special.ndtri(special.stdtr(freedom, -by_sampling / np.sqrt(dispersion)))
    return np.concatenate([[0, 0], np.minimum(by_sampling, by_scatter).clip(None, _LARGEST_RISE)])


def cumulative_sums(rises: Array) -> Array:
    """Returns Page's sums, S = max(0, S + rise − k)."""
    walk = np.cumsum(np.r_[0, rises - REFERENCE_VALUE])
    return np.asarray(walk - np.minimum.accumulate(walk))[1:]
