"""Keeps what one pass over the rows has counted, since any coarser table follows from it without another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cmx_report.rules import Grouping, ScoreScale, oriented_thresholds
from cmx_report.stats.arrays import Array


@dataclass(frozen=True)
class OccupiedCells:
    """These are the occupied combinations of a class and some groupings' actions, with the sums of each."""

    actual: Array
    actions: Mapping[Grouping, Array]
    # As [quantity, cell]. The first quantity is the number of rows.
    sums: Array

    def where(self, grouping: Grouping, action: int) -> "OccupiedCells":
        is_own = self.actions[grouping] == action
        actions = {own: values[is_own] for own, values in self.actions.items()}
        return OccupiedCells(self.actual[is_own], actions, self.sums[:, is_own])

    def under(self, groupings: Sequence[Grouping], scales: Mapping[str, ScoreScale]) -> "OccupiedCells | None":
        """The same cells with these groupings' actions, or None if some grouping would divide a cell."""
        actions = {}
        for grouping in groupings:
            if (found := self._actions_of(grouping, scales)) is None:
                return None
            actions[grouping] = found
        return OccupiedCells(self.actual, actions, self.sums)

    def _actions_of(self, wanted: Grouping, scales: Mapping[str, ScoreScale]) -> Array | None:
        if wanted in self.actions:
            return self.actions[wanted]
        for own in (own for own in self.actions if own.models == wanted.models):
            coarse, fine = (oriented_thresholds(grouping, scales.__getitem__) for grouping in (wanted, own))
            if coarse is not None and fine is not None and set(coarse) <= set(fine):
                return np.asarray(np.r_[0, np.searchsorted(coarse, fine, "right")][self.actions[own]])
        return None
