"""Counts all the slices of some columns in one pass, to pick the few that are worth a proper test."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from cmx_report import metrics
from cmx_report.review.evaluator import Evaluator
from cmx_report.review.weak_slices.slice_test import MATERIAL
from cmx_report.rules import DecisionRule
from cmx_report.stats.arrays import Array
from cmx_report.stats.summaries.sample import by_slices


class Screening:
    """The errors of the candidate, and of any baseline, in each combination of some columns' values that occurs."""

    def __init__(
        self, rows: Evaluator, columns: Sequence[str], rules: Sequence[DecisionRule], least_cases: int
    ) -> None:
        """A combination of fewer than `least_cases` is passed over, since no output may name it."""
        # There is one group, since a screening needs no variance by cluster.
        self._table = table = rows.sample.table([*rules, *by_slices(rows.sample, columns)], groups=1)
        actions, self._names = table.actions[: len(rules)], {name: rows.sample.slice_names[name] for name in columns}
        self._is_wrong = (actions != table.actual) & (actions != table.n_classes)
        self._combinations, self._places = np.unique(table.actions[len(rules) :].T, axis=0, return_inverse=True)
        self._is_named = self._summed(table.cases) >= least_cases

    def __len__(self) -> int:
        return int(self._is_named.sum())

    def _summed(self, values: Array) -> Array:
        return np.bincount(self._places.ravel(), values)

    def suspects(self, keys: Sequence[str], alpha: float) -> Iterator[tuple[float, dict[str, str]]]:
        """The slices that a normal test finds weak, each with its z. That test is laxer than the proper one."""
        z = np.max([scores for key in keys for scores in self._z_scores(key)], axis=0)
        for index in np.flatnonzero(self._is_named & (z > -0.8 * special.ndtri(alpha))):
            pairs = zip(self._names.items(), self._combinations[index], strict=True)
            yield float(z[index]), {column: names[code] for (column, names), code in pairs}

    def _z_scores(self, key: str) -> Iterator[Array]:
        """Against the rest of the rows, and against the baseline. It is 0 where the gap is too small to matter."""
        of_class, table = metrics.ALL[key].actual_class, self._table
        counted = np.ones(len(table.actual)) if of_class is None else table.actual == of_class
        weights, squares = table.weight.total * counted, table.weight.squares * counted
        totals, (own, *base) = self._summed(weights), self._is_wrong
        errors, everywhere = self._summed(weights * own), max(float(weights.sum()), 1e-300)
        rate, share = float(weights @ own) / everywhere, totals / everywhere
        excess = errors - rate * totals
        is_material = errors * (everywhere - totals) >= MATERIAL * (errors.sum() - errors) * totals
        yield is_material * excess / np.sqrt((rate * (1 - rate) * self._summed(squares) * (1 - share)).clip(1e-300))
        for theirs in base:
            gap = own.astype(float) - theirs
            excess = self._summed(weights * gap) - max(0.0, float(weights @ gap) / everywhere) * totals
            is_material = excess >= (MATERIAL - 1) * self._summed(weights * theirs)
            yield is_material * excess / np.sqrt(self._summed(squares * gap**2).clip(1e-300))
