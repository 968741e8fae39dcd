"""The risk-coverage curve of a multiclass model that abstains when its highest score is below a threshold."""

from dataclasses import dataclass

import numpy as np

from cmx_report.stats.arrays import Array, remaining_total, running_total
from cmx_report.stats.costs import CostMatrix
from cmx_report.stats.summaries.contingency import ContingencyTable


@dataclass(frozen=True)
class AbstentionSweep:
    """Weighted totals as [threshold], at rising thresholds below which cases are reviewed."""

    reviewed: Array
    decided: Array
    errors: Array
    cost: Array

    @classmethod
    def of(cls, table: ContingencyTable, costs: CostMatrix) -> "AbstentionSweep":
        """Builds it from a table of two rules: one that predicts a class, and then `TopScoreBins`."""
        (named, bins), weights = table.actions, table.weight.total
        prices = costs.by_action(table.n_classes + 1)

        def by_bin(values: Array | float) -> Array:
            return np.bincount(bins, weights * values, table.n_actions[1])

        cost = running_total(by_bin(prices[table.actual, -1])) + remaining_total(by_bin(prices[table.actual, named]))
        totals = running_total(by_bin(1)), remaining_total(by_bin(1)), remaining_total(by_bin(named != table.actual))
        return cls(*(values[1:-1] for values in (*totals, cost)))

    def along(self) -> dict[str, Array]:
        """Returns each metric that follows from these totals, as [threshold]."""
        total = self.reviewed + self.decided
        with np.errstate(invalid="ignore"):
            return {
                "cost": self.cost / total,
                "review_rate": self.reviewed / total,
                "automatic_accuracy": 1 - self.errors / self.decided,
            }
