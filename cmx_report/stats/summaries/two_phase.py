"""The moments of an estimate from a two-phase sample: all rows are the first phase, and the labelled ones the second.

The variance is that of two-phase sampling for stratification (Särndal, Swensson and Wretman, 1992, chapter 9). Let a
row's influence be u, its stratum's mean of that be m, and its stratum's factor be f. A labelled row then moves the
estimate by m + f (u − m) for each unit of its weight, and a pending row by m. Fixed weights give f u and 0.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from cmx_report.stats.arrays import Array
from cmx_report.stats.intervals.clusters import design_of, variances
from cmx_report.stats.intervals.two_phase import Moments, TwoPhaseMoments
from cmx_report.stats.summaries.contingency import ContingencyTable, Sums

_TINY = 1e-300
# A bound allows for about z² unseen cases. They share a group's weight with its labels, as in Wilson's interval.
_UNSEEN_CASES = 3


class Stratification(NamedTuple):
    """Each array has one axis for each grouping of the rows, and is indexed by its action."""

    # What the weight of a labelled row is multiplied by.
    factors: Array
    # The number of the stratum, which several places share where strata were collapsed.
    strata: Array
    # The number of the group of strata that have the same decisions and the same verdict of the judge.
    groups: Array
    # The number of the part of that group that has the same level of each other column.
    subgroups: Array
    # The part of the factor by which a labelled row stands in for groups that have no label.
    lent: Array


class Influence(NamedTuple):
    """An influence function for each unit of weight, by a case's class and its kind, such as its rules' actions."""

    # A case's influence is `slopes` plus each of its amounts times `by_amount[name]`. All are [class, kind].
    slopes: Array
    by_amount: Mapping[str, Array]
    # How far a case of any class and amount could lower and raise the value, as [direction, kind].
    of_kind: Array
    # The same for a case of any kind, even one that no row has, as [direction, class, first rule's action]. None
    # for a metric of scores, whose kinds are bins.
    of_action: Array | None = None


@dataclass(frozen=True)
class TwoPhaseTable:
    """All rows with their own weights, counted by some rules, by the strata's groupings and by having a label."""

    table: ContingencyTable
    # The rules' actions as [rule, cell]. The rest are [cell], and the last three are numbered from 0 without gaps.
    actions: Array
    is_labelled: Array
    # A labelled row's factor for its own stratum, and its further one for groups that have no label.
    factor: Array
    lent: Array
    stratum: Array
    group: Array
    subgroup: Array

    @classmethod
    def of(cls, table: ContingencyTable, actions: Array, places: Array, by: Stratification) -> "TwoPhaseTable":
        """`places` has the strata's groupings' actions as [grouping, cell], and then whether the cell is labelled."""
        factor, *numbers, lent = (np.broadcast_to(own[tuple(places[:-1])], table.actual.shape) for own in by)
        stratum, group, subgroup = (np.unique(own, return_inverse=True)[1] for own in numbers)
        return cls(table, actions, places[-1] > 0, factor - lent, lent, stratum, group, subgroup)

    def at_threshold(self, index: int) -> "TwoPhaseTable":
        """Collapses a table whose one rule is `ThresholdBins` to the table at one of its thresholds."""
        first, rest = self._apart_from_actions
        cells, size = 2 * rest + (self.actions[0] > index), 2 * len(first)

        def summed(values: Array) -> Array:
            return np.bincount(cells, values, size)

        kept = np.flatnonzero(cases := summed(self.table.cases))

        def merged(sums: Sums) -> Sums:
            totals = Sums(summed(sums.total)[kept], summed(sums.cross)[kept], summed(sums.squares)[kept])
            if sums.by_cluster is None:
                return totals
            return totals._replace(by_cluster=sums.by_cluster @ scipy.sparse.eye_array(size).tocsr()[cells][:, kept])

        old, actions = first[kept // 2], (kept % 2)[np.newaxis]
        amounts = {name: merged(sums) for name, sums in self.table.amounts.items()}
        table = ContingencyTable(
            2, (2,), self.table.actual[old], actions, cases[kept], merged(self.table.weight), amounts
        )
        of_cells = self.is_labelled, self.factor, self.lent, self.stratum, self.group, self.subgroup
        return TwoPhaseTable(table, actions, *(own[old] for own in of_cells))

    @cached_property
    def _apart_from_actions(self) -> tuple[Array, Array]:
        """Numbers the cells by all but their actions. Gives a cell of each number, and each cell's number."""
        codes = (self.stratum * 2 + self.is_labelled) * self.table.n_classes + self.table.actual
        return np.unique(codes, return_index=True, return_inverse=True)[1:]

    @cached_property
    def _kinds(self) -> tuple[Array, Array]:
        codes = np.ravel_multi_index(tuple(self.actions), tuple(self.actions.max(axis=1) + 1))
        return np.unique(codes, return_index=True, return_inverse=True)[1:]

    @property
    def kinds(self) -> Array:
        """The combinations of actions that occur, as [rule, kind]."""
        return self.actions[:, self._kinds[0]]

    @cached_property
    def _scale(self) -> Array:
        return np.asarray(self.factor * self.is_labelled)

    def _sizes(self, parts: Array, scale: Array) -> tuple[Array, Array]:
        """The weight that each part's labelled rows stand for, and their effective number (Kish), as [part]."""
        weight = self.table.weight
        totals = np.bincount(parts, scale * weight.total)
        return totals, totals**2 / np.bincount(parts, scale**2 * weight.squares).clip(_TINY)

    @cached_property
    def _of_strata(self) -> tuple[Array, Array]:
        return self._sizes(self.stratum, self._scale)

    @cached_property
    def _of_groups(self) -> tuple[Array, Array]:
        return self._sizes(self.group, self._scale)

    def moments(self, influence: Influence) -> TwoPhaseMoments:
        table, cell = self.table, (self.table.actual, self._kinds[1])
        slopes, by_amount = influence.slopes[cell], {name: own[cell] for name, own in influence.by_amount.items()}
        unscaled, lent = _totals(table, slopes, by_amount), self.lent * self.is_labelled
        totals = self._scale * unscaled
        of_groups = np.bincount(self.group, totals) / self._of_groups[0].clip(_TINY)
        means, labels = self._centres(totals, of_groups)
        # Bessel's correction applies to the second phase's part of the variance alone, which is 1 − 1 / f of it.
        scale = self._scale * np.sqrt(1 + (1 - 1 / self.factor.clip(1)) / (labels - 1))
        spread = self._scale * (1 + 1 / (labels - 1)) @ _squares(table, slopes - means, by_amount)
        squares = (self._scale + lent) * _squares(table, slopes, by_amount)
        # An unseen case takes its cluster's size from the class that brings most of the variance.
        counted = self.is_labelled & (table.actual == table.by_class(squares).argmax())

        def moments_at(scale: Array, shift: Array | float, jumps: Array) -> Moments:
            of_amounts = {name: scale * own for name, own in by_amount.items()}
            return self._moments(scale * slopes + shift, of_amounts, jumps, counted)

        own = moments_at(scale, means * (1 - scale), self._jumps(influence, of_groups))
        fixed = moments_at(self._scale + lent, 0, self._fixed_jumps(influence))
        return TwoPhaseMoments(
            own,
            fixed,
            if_complete=min(own.variance, float(squares.sum()) * own.inflation),
            within_strata=float(spread) * own.inflation,
            labelled_share=float(table.cases @ self.is_labelled / table.cases.sum()),
            unlabelled=self._unlabelled(influence, float(lent @ unscaled)),
        )

    def _centres(self, totals: Array, of_groups: Array) -> tuple[Array, Array]:
        """The mean influence that each cell is centred on, and the labels behind that mean, as [cell].

        One label shows no spread, so such a stratum takes its group's mean, and such a group takes none.
        """
        (weights, labels), in_group = self._of_strata, self._of_groups[1][self.group]
        of_strata = np.bincount(self.stratum, totals) / weights.clip(_TINY)
        has_spread = [labels[self.stratum] > 1.5, in_group > 1.5]
        return (
            np.select(has_spread, [of_strata[self.stratum], of_groups[self.group]], 0),
            np.select(has_spread, [labels[self.stratum], in_group], np.inf),
        )

    def _moments(self, slopes: Array, by_amount: Mapping[str, Array], jumps: Array, counted: Array) -> Moments:
        table, jump = self.table, float(jumps.max())
        by_rows, by_clusters = variances(table, slopes, list(by_amount.items()))
        # A table holds no third moments, so a cell's cases are taken to be of one size.
        totals, squares = _totals(table, slopes, by_amount), _squares(table, slopes, by_amount)
        sizes = np.divide(squares, totals, out=np.zeros(len(totals)), where=totals != 0).clip(-jump, jump)
        skew = float(squares @ sizes) / by_rows if by_rows > 0 else 0.0
        moments = Moments(by_rows, skew, (float(jumps[0]), float(jumps[1])))
        if table.weight.by_cluster is None:
            return moments
        return moments.under(design_of(table, by_rows, by_clusters, jump, [counted]))

    def _unseen_weights(self, parts: Array, scale: Array) -> tuple[Array, Array]:
        """The typical weight of a row, and the further weight that one more label would stand for, as [part]."""
        weight, (totals, labels) = self.table.weight, self._sizes(parts, scale)
        own = np.bincount(parts, weight.squares) / np.bincount(parts, weight.total).clip(_TINY)
        return own, (totals / labels.clip(_TINY) - own).clip(0) * labels / (labels + _UNSEEN_CASES)

    @cached_property
    def _unseen_in_subgroups(self) -> tuple[Array, Array]:
        """A label stands for the most rows where another column makes labels scarce."""
        return self._unseen_weights(self.subgroup, self._scale)

    @cached_property
    def _unseen_if_fixed(self) -> Array:
        """The weight that the intervals for fixed weights give an unseen case, as [class, first rule's action].

        It is that of its decision or, if that is more, of the groups in which its cell's labels lie.
        """
        table, actions, scale = self.table, self.actions[0], self._scale + self.lent * self.is_labelled
        by_action, (totals, labels) = np.add(*self._unseen_weights(actions, scale)), self._sizes(self.group, scale)
        weights, sums = scale * table.weight.total, np.zeros((2, table.n_classes, len(by_action)))
        np.add.at(sums[0], (table.actual, actions), weights)
        np.add.at(sums[1], (table.actual, actions), weights * (totals / labels.clip(_TINY))[self.group])
        of_action = sums[1].sum(axis=0) / sums[0].sum(axis=0).clip(_TINY)
        return np.asarray(by_action * (sums[1] / (sums[0] * of_action).clip(_TINY)).clip(1))

    def _jumps(self, influence: Influence, of_groups: Array) -> Array:
        """How far one more label or one more row could lower and raise the value, as [direction].

        Labels that all agree give their group no variance, and this is what keeps its bound honest.
        """
        own, stood_for = self._unseen_in_subgroups
        ends, means = influence.of_kind[:, self._kinds[1]], np.array([[-1], [1]]) * of_groups[self.group]
        of_label = (own[self.subgroup] * ends + stood_for[self.subgroup] * (ends - means)).max(axis=1)
        of_row = 0 if influence.of_action is None else own.max() * influence.of_action.max(axis=(1, 2))
        return np.asarray(np.maximum(of_label, of_row).clip(0))

    def _fixed_jumps(self, influence: Influence) -> Array:
        """The same, as the intervals for fixed weights take it."""
        if influence.of_action is None:
            return self._jumps(influence, np.zeros(len(self._of_groups[0])))
        weights, known = np.zeros(influence.of_action.shape[1:]), self._unseen_if_fixed
        weights[:, : known.shape[1]] = known
        effects = np.where(weights > 0, weights, known.min(axis=0).max()) * influence.of_action
        return np.asarray(effects.max(axis=(1, 2)).clip(0))

    def _unlabelled(self, influence: Influence, assumed: float) -> tuple[float, float]:
        """How far the groups with no label could lower and raise the value, beyond the effect that was `assumed`."""
        cells = np.flatnonzero(self._of_groups[0][self.group] == 0)
        drop, rise = (influence.of_kind[:, self._kinds[1][cells]] @ self.table.weight.total[cells]).tolist()
        return max(0.0, drop + assumed), max(0.0, rise - assumed)


def _totals(table: ContingencyTable, slopes: Array, by_amount: Mapping[str, Array]) -> Array:
    """Σ w × influence, as [cell]."""
    return np.asarray(slopes * table.weight.total + sum(own * table.amounts[at].total for at, own in by_amount.items()))


def _squares(table: ContingencyTable, slopes: Array, by_amount: Mapping[str, Array]) -> Array:
    """Σ (w × influence)², as [cell], less the products of two amounts."""
    squares = slopes**2 * table.weight.squares
    for name, own in by_amount.items():
        squares = squares + 2 * slopes * own * table.amounts[name].cross + own**2 * table.amounts[name].squares
    return np.asarray(squares)
