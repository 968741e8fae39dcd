"""The risk-coverage curve of a multiclass model that abstains when its highest score is below a threshold."""

from dataclasses import dataclass

import numpy as np

from cmx_report import metrics
from cmx_report.metrics import Margins
from cmx_report.stats.arrays import Array, remaining_total, running_total
from cmx_report.stats.costs import CostMatrix
from cmx_report.stats.summaries.contingency import ContingencyTable

# Correcting an error also moves the agreement that is expected by chance, so these can fall with more reviews.
CHANCE_CORRECTED = ("mcc", "kappa", "linear_kappa")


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


def chance_corrected(table: ContingencyTable, key: str, reviewed_bins: Array) -> Array:
    """Returns one of `CHANCE_CORRECTED` as [threshold], from the table that `AbstentionSweep.of` takes.

    `reviewed_bins` is how many of the lowest bins each threshold sends to review, where they are decided correctly.
    """
    (named, bins), weights, places = table.actions, table.weight.total, np.arange(table.n_classes)

    def unreviewed(values: Array) -> Array:
        return remaining_total(np.bincount(bins, weights * values, table.n_actions[1]))[reviewed_bins]

    actual, is_wrong = table.by_class(weights), named != table.actual
    fn, fp = (np.array([unreviewed(is_wrong & (side == place)) for place in places]) for side in (table.actual, named))
    # Where all of a class is missed, subtracting weights leaves only their rounding errors.
    tp = actual[:, np.newaxis] - fn
    tp[tp < 1e-12 * actual[:, np.newaxis]] = 0
    with np.errstate(divide="ignore", invalid="ignore"):
        if formula := metrics.ALL[key].multiclass_formula:
            values = formula(Margins(tp, fn, fp))
        else:
            by_chance = actual @ np.abs(places[:, np.newaxis] - places) @ (tp + fp) / actual.sum()
            values = 1 - unreviewed(np.abs(named - table.actual)) / by_chance
    return np.where(np.isfinite(values), values, np.nan)
