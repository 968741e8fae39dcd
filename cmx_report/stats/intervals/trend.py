"""Tests for a trend in estimates from successive, independent samples. Every array is [period].

The main test is a random-effects meta-regression on the periods' order, with the adjustment of Knapp and Hartung
(2003). The Mann-Kendall rank test (Mann, 1945) serves where the trend is far from linear.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from cmx_report.stats.arrays import Array


class _Fit(NamedTuple):
    """A weighted least-squares line. Both sums of squares are weighted."""

    slope: float
    squares_of_x: float
    squares_of_residuals: float
    leverages: Array


def _fit(x: Array, values: Array, weights: Array) -> _Fit:
    x, values = x - np.average(x, weights=weights), values - np.average(values, weights=weights)
    squares = float(weights @ x**2)
    slope = float(weights @ (x * values)) / squares
    return _Fit(
        slope, squares, float(weights @ (values - slope * x) ** 2), weights * (1 / weights.sum() + x**2 / squares)
    )


def p_of_rise(order: Array, values: Array, variances: Array) -> float:
    """Returns the one-sided p-value of a rising trend in three or more values, each with its sampling variance.

    It is max(fixed effect, min(Knapp-Hartung, Mann-Kendall)). The slope has to stand out both from the sampling error,
    as in the Cochran-Armitage test, and from the values' own scatter.
    """
    degrees_of_freedom, fixed = len(values) - 2, _fit(order, values, 1 / variances)
    # The between-period variance τ², by the method of moments (DerSimonian-Laird).
    between = max(0.0, fixed.squares_of_residuals - degrees_of_freedom) / ((1 - fixed.leverages) / variances).sum()
    mixed = _fit(order, values, 1 / (variances + between))
    scatter = max(mixed.squares_of_residuals / degrees_of_freedom, 1e-12)
    of_scatter = special.stdtr(degrees_of_freedom, -mixed.slope * np.sqrt(mixed.squares_of_x / scatter))
    return float(max(min(of_scatter, mann_kendall(values)), special.ndtr(-fixed.slope * np.sqrt(fixed.squares_of_x))))


def mann_kendall(values: Array) -> float:
    """Returns the exact one-sided p-value. Ties count against a rise, where SciPy's exact `kendalltau` refuses them."""
    chances = np.ones(1)
    for size in range(2, len(values) + 1):
        chances = np.convolve(chances, np.full(size, 1 / size))
    return float(chances[: np.triu(np.greater_equal.outer(values, values), 1).sum() + 1].sum())


def start_of_rise(order: Array, values: Array, variances: Array) -> int | None:
    """Returns the breakpoint of the best flat-then-rising (hockey-stick) fit, among values below the last, or None."""
    fits = {
        start: _fit(np.maximum(0, order - order[start]), values, 1 / variances)
        for start in range(len(values) - 2)
        if values[start] < values[-1]
    }
    rising = (start for start, fit in fits.items() if fit.slope > 0)
    return min(rising, key=lambda start: fits[start].squares_of_residuals, default=None)
