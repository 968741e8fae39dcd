"""Cluster-robust variances and design effects for statistics of a contingency table."""

import math
from collections.abc import Sequence

import numpy as np

from cmx_report.stats.arrays import Array
from cmx_report.stats.intervals.statistic import Design
from cmx_report.stats.summaries.contingency import ContingencyTable


def cluster_shape(table: ContingencyTable, cells: Array) -> tuple[float, float]:
    """Returns the effective number of clusters (Kish) in a [cell] mask, and their effective size in cases.

    With cluster totals W and case weights w, these are (ΣW)² / ΣW² and ΣW² / Σw².
    """
    squares = float(np.sum((table.weight.by_cluster @ cells.astype(np.float64)) ** 2))
    if squares <= 0:
        return math.inf, 1.0
    return float(table.weight.total[cells].sum()) ** 2 / squares, squares / float(table.weight.squares[cells].sum())


def variances(
    table: ContingencyTable, slopes: Array, by_amount: Sequence[tuple[str, Array]] = ()
) -> tuple[float, float]:
    """Returns a statistic's delta-method variance for independent rows, and its cluster-robust one (or 0).

    `slopes` is its gradient in the cells' weights, and `by_amount` in their totals of each amount. All are [cell].
    """
    by_rows, clustered = float(table.weight.squares @ slopes**2), table.weight.by_cluster is not None
    by_cluster = table.weight.by_cluster @ slopes if clustered else 0
    # Two amounts of one class have no stored cross moment. Adding their standard deviations can only overstate it.
    deviations = np.zeros(len(slopes))
    for name, amount_slopes in by_amount:
        sums = table.amounts[name]
        by_rows += float(2 * sums.cross @ (slopes * amount_slopes))
        deviations += np.sqrt(sums.squares) * np.abs(amount_slopes)
        by_cluster = by_cluster + (sums.by_cluster @ amount_slopes if clustered else 0)
    return max(0.0, by_rows + float(deviations @ deviations)), float(np.sum(by_cluster**2))


def design_of(
    table: ContingencyTable, by_rows: float, by_clusters: float, jump: float, groups: Sequence[Array]
) -> Design:
    """Returns the most cautious `Design` over `groups`, which are [cell] masks, such as one for each class.

    `jump` is the most that one unseen case could move the statistic, and that case belongs to the first group.
    """
    events = by_rows / jump**2 if jump > 0 else 0.0
    designs = [Design.of_clusters(by_rows, by_clusters, *cluster_shape(table, group), events) for group in groups]
    return Design(
        max(design.inflation for design in designs),
        designs[0].unit,
        min(design.degrees_of_freedom for design in designs),
    )
