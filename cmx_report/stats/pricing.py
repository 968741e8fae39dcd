"""What outcomes cost, and the class mix that a priority restates them for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cmx_report import metrics
from cmx_report.metrics import Counts
from cmx_report.stats.arrays import Array
from cmx_report.stats.table import Table
from cmx_report.stats.tally import Sweep

# Each binary cell as (actual, decided).
CELLS = {"tp": (1, 1), "fp": (0, 1), "fn": (1, 0), "tn": (0, 0)}


@dataclass(frozen=True, eq=False)
class Pricing:
    # Fixed costs by actual and decided class. None where the priority states no costs.
    matrix: Array | None = None
    # For a binary cell whose cost varies by case, the name of its amounts.
    varying: Mapping[str, str] = field(default_factory=dict)
    prevalence: float | None = None

    def class_scales(self, negatives: Any, positives: Any) -> tuple[Any, Any]:
        """What turns each class's weight into its share of all cases."""
        if self.prevalence is None:
            return 1 / (negatives + positives), 1 / (negatives + positives)
        return (1 - self.prevalence) / negatives, self.prevalence / positives

    def restated(self, counts: Counts) -> Counts:
        if self.prevalence is None:
            return counts
        negative, positive = self.class_scales(counts.fp + counts.tn, counts.tp + counts.fn)
        return Counts(counts.tp * positive, counts.fp * negative, counts.fn * positive, counts.tn * negative)

    def restates(self, key: str) -> bool:
        """Whether the class mix moves this metric."""
        if self.prevalence is None or key not in metrics.AT_THRESHOLD:
            return False
        is_mix_free = key in ("balanced_accuracy", "youden", "lr_positive", "lr_negative")
        return not is_mix_free and not metrics.AT_THRESHOLD[key].within_class

    def cell_costs(self, sweep: Sweep) -> Counts:
        """Each cell's part of the cost per case, at each cut."""
        assert self.matrix is not None
        counts = sweep.counts
        scales = self.class_scales(counts.fp + counts.tn, counts.tp + counts.fn)
        totals = {cell: getattr(counts, cell) * self.matrix[place] for cell, place in CELLS.items()}
        totals |= {cell: getattr(sweep.amounts[name], cell) for cell, name in self.varying.items()}
        return Counts(**{cell: total * scales[CELLS[cell][0]] for cell, total in totals.items()})

    def constant_costs(self, table: Table) -> Array:
        """The cost per case of naming one class always, for each class."""
        assert self.matrix is not None
        totals = table.by_class(table.weight.total)
        costs = self.matrix * totals[:, np.newaxis]
        for cell, name in self.varying.items():
            costs[CELLS[cell]] = table.amounts[name].total.sum()
        scales = self.class_scales(*totals) if table.classes == 2 else np.full(table.classes, 1 / totals.sum())
        return np.asarray(np.asarray(scales) @ costs)

    def along(self, sweep: Sweep, key: str) -> Array:
        """A metric at each cut, NaN where it is undefined."""
        with np.errstate(divide="ignore", invalid="ignore"):
            if key == "cost":
                values = sum(self.cell_costs(sweep))
            else:
                values = metrics.AT_THRESHOLD[key].of(
                    self.restated(sweep.counts) if self.restates(key) else sweep.counts
                )
        return np.where(np.isfinite(values), values, np.nan)
