"""How much the clusters in a table widen a statistic of it."""

import math
from collections.abc import Sequence

import numpy as np

from cmx_report.stats.arrays import Array
from cmx_report.stats.intervals.statistic import Design
from cmx_report.stats.summaries.contingency import ContingencyTable


def cluster_shape(table: ContingencyTable, cells: Array) -> tuple[float, float]:
    """The effective number of clusters that hold these cells, and their effective size in cases."""
    squares = float(np.sum((table.weight.by_cluster @ cells.astype(np.float64)) ** 2))
    if squares <= 0:
        return math.inf, 1.0
    return float(table.weight.total[cells].sum()) ** 2 / squares, squares / float(table.weight.squares[cells].sum())


def variances(
    table: ContingencyTable, slopes: Array, by_amount: Sequence[tuple[str, Array]] = ()
) -> tuple[float, float]:
    """A statistic's variance if the rows, and if the clusters, are the independent units.

    `slopes` is its gradient in each cell's weight, and `by_amount` in each cell's total of an amount.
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
    """`jump` is how far one more case could move the statistic, and it would belong to the first group of cells."""
    events = by_rows / jump**2 if jump > 0 else 0.0
    designs = [Design.of_clusters(by_rows, by_clusters, *cluster_shape(table, group), events) for group in groups]
    return Design(
        max(design.inflation for design in designs),
        designs[0].unit,
        min(design.degrees_of_freedom for design in designs),
    )
