"""Holds the arithmetic of the stratified split for `tune_on`, on which the engines must agree."""

import numpy as np

from cmx_report.stats.arrays import Array


def quota(fraction: float, before: float, size: float) -> int:
    """Returns how many of a stratum's `size` units go to tuning, when `before` units have already been split.

    Rounding the cumulative total keeps the rounding errors of the strata from adding up.
    """
    return round(fraction * (before + size)) - round(fraction * before)


def rarity(rows: Array) -> Array:
    """Ranks the classes from 0 for the rarest. `rows` counts each class's rows. Both have the shape (classes,)."""
    return np.argsort(np.argsort(rows))
