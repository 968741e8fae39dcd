"""Post-stratification: finds strata within which labels are missing at random, and each stratum's weight.

1. The candidate's score is cut at quantiles of all rows, and also wherever the labelled share changes.
2. Each band is crossed with the candidate's and the baseline's decisions, and with a judge's verdict.
3. The other column that best predicts being labelled is segmented and joins the strata, until none is left. The limit
   for a change rises by twice the log of the number of columns tried.

With clusters, cuts that leave rows without labels are tried again at the limit times the design effect of being
labelled. A column is unexplained if it would leave a large group with no label, or make too many strata.

A threshold is tuned with the strata of the rules that need no tuning. The figures then use those of the chosen rules.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cmx_report.review.known_columns import BLANK, ZERO, KnownColumn, fine_edges, merged
from cmx_report.rules import DecisionRule, Grouping, SliceValues, ThresholdBins
from cmx_report.stats.arrays import Array
from cmx_report.stats.intervals.clusters import variances
from cmx_report.stats.search.segmentation import LabelCounts, segments, strongest_change
from cmx_report.stats.summaries.collapsed_strata import (
    band_runs,
    lent_weights,
    pooled_factors,
    unlabelled_by_chance,
    verdict_groups,
)
from cmx_report.stats.summaries.contingency import ContingencyTable
from cmx_report.stats.summaries.post_stratification import FEW_LABELS, stratum_factors, with_levels_joined
from cmx_report.stats.summaries.sample import HAS_LABEL, LABELLED, PROXY, Sample, by_slices
from cmx_report.stats.summaries.sorted_scores import ScoreKey
from cmx_report.stats.summaries.two_phase import Stratification

# More labels allow narrower bands, which keeps the bias within a band below the shrinking error.
_FEWEST_BANDS, _MOST_BANDS, _BANDS_PER_ROOT = 10, 200, 0.4
# Rare positives crowd into the top band, so that is divided again.
_TOP_EDGES = (0.95, 0.99)
# Decisions that no labelled row has are ignored up to this share of the smallest class.
_NEGLIGIBLE = 0.01
# A change in the labelled share is taken as real above this chi-squared, which is four standard errors.
_CHI_SQUARED = 16
_PLACES_TO_CUT = 1024
_MANY_LABELS = 30
_MOST_STRATA = 100_000
# An amount that more cases lack may have been filled in along with the label.
_MOST_BLANK = 0.02
_UNLIKELY = 1e-4
# A judge that contradicts none of so many true labels may have been given them.
_TOO_MANY_TO_MATCH = 50

BY_LABEL = SliceValues(LABELLED, len(HAS_LABEL))


@dataclass(frozen=True)
class Strata:
    """What being labelled may depend on: the band of one model's score, some rules' decisions, and other columns."""

    banded: str | None
    rules: tuple[DecisionRule, ...]
    # None asks for the strata of version 3 of the methods, which did not look at where the labels lie.
    columns: tuple[KnownColumn, ...] | None
    # Whether a judge's verdict divides the strata, whatever being labelled depends on.
    has_judge: bool = False


class Weighting(NamedTuple):
    """The strata of some rows, and what the weight of a labelled row is multiplied by in each."""

    sample: Sample
    groupings: list[Grouping]
    # Numbers the runs of bands between which the labelled share changes, as [band].
    segment_of: Array
    # None if some stratum has too much weight and no label.
    stratification: Stratification | None
    # The largest typical weight of a labelled row, over the combinations of decisions and columns.
    heaviest: float
    # A column that predicts being labelled, and could not be stratified on.
    unexplained: str | None = None


@dataclass(frozen=True)
class StrataSearch:
    """Forward selection of strata in a sample with labelled and pending rows. Each model must be a single repeat."""

    sample: Sample
    strata: Strata
    class_cases: Sequence[int]
    # Whether small combinations of decisions are collapsed, as they always are with a judge.
    collapses: bool = False

    def weighting(self) -> Weighting:
        if self.strata.has_judge and not self.collapses:
            return replace(self, collapses=True).weighting()
        found = self._by_score()
        may_collapse = not self.collapses and self.strata.columns is not None and len(self.class_cases) > 2
        if found.stratification is None and may_collapse:
            return replace(self, collapses=True).weighting()
        if found.stratification is None or not self.strata.columns:
            return found
        levels, sample = dict[KnownColumn, Grouping](), self.sample
        for column in self.strata.columns:
            if extended := column.added_to(sample):
                sample = extended
                levels[column] = column.levels(self.sample if column.is_output else sample, len(self.class_cases))
        found, limit = found._replace(sample=sample), _CHI_SQUARED + 2 * math.log(max(1, len(levels)))
        # Columns often go together, so the others are tested again once the strongest is among the strata.
        while levels:
            tables = {column: _counted(found.sample, [*found.groupings, own]) for column, own in levels.items()}
            counts = {column: self._label_counts(table, column) for column, table in tables.items()}
            changes = {column: strongest_change(own) for column, own in counts.items()}
            strongest = max(changes, key=changes.__getitem__)
            if changes[strongest] <= limit:
                break
            is_usable = strongest.is_output or not _may_follow_label(tables[strongest], strongest)
            found = self._with_column(found, strongest, levels.pop(strongest), counts[strongest], is_usable)
        return found

    @cached_property
    def _verdicts(self) -> list[Grouping]:
        """The rules and then the judge, which always divide the strata."""
        if not self.strata.has_judge:
            return [*self.strata.rules]
        rules, judge = list[Grouping](self.strata.rules), list[Grouping](by_slices(self.sample, [PROXY]))
        # With very many classes the baseline is left to be tested as any other column is.
        has_room = math.prod(own.n_actions(len(self.class_cases)) for own in rules + judge) <= _MOST_STRATA
        return (rules if has_room else rules[:1]) + judge

    @cached_property
    def _group_of(self) -> Array:
        """Numbers the groups that the combinations of `_verdicts` are collapsed into, as [combination]."""
        shape = [own.n_actions(len(self.class_cases)) for own in self._verdicts]
        if not self.collapses:
            return np.arange(math.prod(shape))
        table, cases = _counted(self.sample, self._verdicts), np.zeros((*shape, 2))
        np.add.at(cases, tuple(table.actions), table.cases)
        groups = verdict_groups(cases[..., 1], cases.sum(axis=-1), len(self.class_cases), self.strata.has_judge)
        return np.unique(groups.ravel(), return_inverse=True)[1]

    def _by_score(self) -> Weighting:
        model, rules = self.strata.banded, self._verdicts
        if model is None:
            return self._weighted(self.sample, [*rules], np.zeros(1))
        bands = int(np.clip(_BANDS_PER_ROOT * math.sqrt(sum(self.class_cases)), _FEWEST_BANDS, _MOST_BANDS))
        quantiles = self.sample.sorted_scores(ScoreKey(model)).quantiles(np.r_[np.arange(1, bands) / bands, _TOP_EDGES])
        if self.strata.columns is None:
            groupings = [ThresholdBins(model, tuple(quantiles.tolist())), *rules]
            return self._weighted(self.sample, groupings, np.zeros(len(quantiles) + 1))
        edges = np.union1d(quantiles, fine_edges(self.sample, model, _PLACES_TO_CUT))
        table = _counted(self.sample, [*rules, ThresholdBins(model, tuple(edges.tolist()))])
        counts = _by_level(table, slice(len(rules)))

        def cut_at(limit: float) -> Weighting:
            segment_of = segments(counts, limit)
            kept = _band_edges(np.isin(edges, quantiles), np.diff(segment_of) > 0, counts)
            groupings = [ThresholdBins(model, tuple(edges[kept].tolist())), *rules]
            return self._weighted(self.sample, groupings, segment_of[np.r_[True, kept]])

        found = cut_at(_CHI_SQUARED)
        return cut_at(_CHI_SQUARED * self._design_effect) if found.stratification is None else found

    def _label_counts(self, table: ContingencyTable, column: KnownColumn) -> LabelCounts:
        first = int(self.strata.banded is not None)
        counts = _by_level(table, slice(first, first + len(self._verdicts)))
        if column.kind == "amount":
            # Amounts that arrive with the labels say nothing of the pending rows.
            has_values = (counts.cases - counts.labelled)[:, ZERO + 1 :].any()
            is_known = (np.arange(counts.cases.shape[1]) != BLANK) & has_values
            return replace(counts, labelled=counts.labelled * is_known, cases=counts.cases * is_known)
        return replace(counts, is_ordered=column.kind not in ("slice", "judge", "prediction"))

    def _with_column(
        self, found: Weighting, column: KnownColumn, levels: Grouping, counts: LabelCounts, is_usable: bool
    ) -> Weighting:
        """Divides the strata by a column or, failing that, names it as unexplained."""
        # Where whole clusters are labelled together, chance alone leaves wider gaps.
        for limit in dict.fromkeys((_CHI_SQUARED, _CHI_SQUARED * self._design_effect)):
            if not (segment_of := segments(counts, limit)).any():
                return found
            sample, grouping = merged(found.sample, levels, segment_of)
            groupings = [*found.groupings, grouping]
            if is_usable and math.prod(own.n_actions(len(self.class_cases)) for own in groupings) <= _MOST_STRATA:
                finer = self._weighted(sample, groupings, found.segment_of)
                if finer.stratification is not None:
                    return finer._replace(unexplained=found.unexplained)
        return found._replace(unexplained=found.unexplained or column.name)

    @cached_property
    def _design_effect(self) -> float:
        """The design effect of the clusters on the labelled share."""
        table = self.sample.table([BY_LABEL])
        if table.weight.by_cluster is None:
            return 1.0
        influences = table.actions[0] - np.average(table.actions[0], weights=table.weight.total)
        by_rows, by_clusters = variances(table, influences)
        return max(1.0, by_clusters / by_rows)

    def _weighted(self, sample: Sample, groupings: list[Grouping], segment_of: Array) -> Weighting:
        table = _counted(sample, groupings)
        shape, has_label, group_of = table.n_actions[:-1], table.actions[-1], self._group_of
        bands, n_groups = len(segment_of), int(group_of.max()) + 1

        def by_stratum(values: Array) -> Array:
            """Sums [cell] values into [band, group × the columns' levels]."""
            band, combination, level = np.unravel_index(places, layout)
            totals = np.zeros((bands, n_groups, layout[2]))
            np.add.at(totals, (band, group_of[combination], level), values)
            return totals.reshape(bands, -1)

        def by_action(values: Array) -> Array:
            return values.reshape(bands, n_groups, -1)[:, group_of].reshape(shape)

        layout = bands, len(group_of), math.prod(shape) // (bands * len(group_of))
        places = np.ravel_multi_index(tuple(table.actions[:-1]), shape) if shape else np.zeros_like(has_label)
        present, absent = by_stratum(table.weight.total * has_label), by_stratum(table.weight.total * (1 - has_label))
        cases, squares = by_stratum(table.cases * has_label), by_stratum(table.weight.squares * has_label)
        if len(groupings) > bool(self.strata.banded) + len(self._verdicts):
            by_level = (values.reshape(bands, -1, shape[-1]) for values in (present, absent, cases))
            absent = with_levels_joined(*by_level).reshape(present.shape)
        is_covered = present.any(axis=0)
        scales = 1 + absent.sum(axis=0)[is_covered] / present.sum(axis=0)[is_covered]
        typical = scales * squares.sum(axis=0)[is_covered] / present.sum(axis=0)[is_covered]
        heaviest = float(typical.max())
        class_totals = table.by_class(table.weight.total * has_label)
        # Every interval already allows for one case that was not seen.
        negligible = max(_NEGLIGIBLE * float(class_totals[class_totals > 0].min()), heaviest)
        if self.collapses:
            # Among many small groups, some have a large weight by chance alone.
            overall = np.average(typical, weights=scales * present.sum(axis=0)[is_covered])
            heaviest = float(typical[cases.sum(axis=0)[is_covered] >= _MANY_LABELS].max(initial=overall))
            labels, sizes, weights = (
                own.reshape(bands, n_groups, -1).sum(axis=(0, 2)) for own in (cases, by_stratum(table.cases), absent)
            )
            negligible += float(weights[unlabelled_by_chance(labels, sizes)].sum())
        if (factors := stratum_factors(present, absent, cases, negligible)) is None:
            return Weighting(sample, groupings, segment_of, None, heaviest)
        strata = np.arange(present.size).reshape(present.shape)
        if self.strata.has_judge and bands > 1:
            strata = np.take_along_axis(strata, band_runs(cases, segment_of), axis=0)
            factors = pooled_factors(factors, present, strata)
        groups = np.broadcast_to(np.arange(n_groups).repeat(layout[2]), present.shape)
        lent = np.zeros(factors.shape)
        if self.collapses:
            factors, lent = self._with_lent(factors, present, absent, groups)
        subgroups = np.broadcast_to(np.arange(present.shape[1]), present.shape)
        found = Stratification(*map(by_action, (factors, strata, groups, subgroups, lent)))
        return Weighting(sample, groupings, segment_of, found, heaviest)

    def _with_lent(self, factors: Array, present: Array, absent: Array, groups: Array) -> tuple[Array, Array]:
        """Has like groups stand in for those with no label, whose weight `factors` spreads over all.

        Gives the new factors, and the part of each that is lent.
        """
        weights, known = (np.bincount(groups.ravel(), own.ravel()) for own in (present + absent, present))
        group_of = self._group_of.reshape([own.n_actions(len(self.class_cases)) for own in self._verdicts])
        received = lent_weights(weights, known > 0, group_of, len(self.class_cases), self.strata.has_judge)
        own = factors * (weights[known > 0].sum() / weights.sum())
        lent = own * (received / weights.clip(1e-300))[groups]
        return own + lent, lent


def holds_true_labels(samples: Iterable[Sample]) -> bool:
    """Whether the judge's column looks overwritten by the true labels in some dataset, as it contradicts none of them.

    Stratifying on such a column would take the judge for the truth on the pending rows.
    """

    def counts(sample: Sample) -> tuple[float, float]:
        table = _counted(sample, [*by_slices(sample, [PROXY])])
        verdicts, labels = table.actions[0], table.cases * table.actions[1]
        return labels.sum(), labels[(verdicts != table.actual) & (verdicts < table.n_classes)].sum()

    labels, contradicted = np.array(list(map(counts, samples))).T
    # A judge that errs elsewhere can match a small dataset by chance.
    elsewhere = (contradicted.sum() / (labels.sum() - labels).clip(1)).clip(max=1)
    is_odd = (elsewhere == 0) | ((1 - elsewhere) ** labels < _UNLIKELY)
    return bool(((labels >= _TOO_MANY_TO_MATCH) & (contradicted == 0) & is_odd).any())


def _counted(sample: Sample, groupings: list[Grouping]) -> ContingencyTable:
    """The table by these groupings and then by having a label, with no totals by cluster."""
    return sample.table([*groupings, BY_LABEL], groups=1)


def _by_level(table: ContingencyTable, decisions: slice) -> LabelCounts:
    """The last grouping gives the levels, and those before it the strata. `decisions` says which of them are rules."""

    def codes(part: slice) -> Array:
        found = np.zeros(len(table.cases), np.int64)
        for size, actions in zip(table.n_actions[part], table.actions[part], strict=True):
            found = found * size + actions
        return found

    _, first, stratum = np.unique(codes(slice(-2)), return_index=True, return_inverse=True)
    cases = np.zeros((len(first), table.n_actions[-2], 2))
    np.add.at(cases, (stratum, *table.actions[-2:]), table.cases)
    return LabelCounts(cases[..., 1], cases.sum(axis=2), codes(decisions)[first])


def _band_edges(is_quantile: Array, is_cut: Array, counts: LabelCounts) -> Array:
    """A mask [edge] of the change points, and of the quantiles that leave enough labels between them and one."""
    below, is_kept = counts.labelled.sum(axis=0).cumsum(), is_quantile.copy()
    quantiles = np.flatnonzero(is_quantile)
    for cut in np.flatnonzero(is_cut):
        beside = np.r_[quantiles[quantiles < cut][-1:], quantiles[quantiles > cut][:1]]
        is_kept[beside[np.abs(below[beside] - below[cut]) < FEW_LABELS]] = False
    return np.asarray(is_kept | is_cut)


def _may_follow_label(table: ContingencyTable, column: KnownColumn) -> bool:
    """Whether a column looks filled in once the outcome is known, as a kind of fraud is.

    Stratifying on it would take every pending row for one of the class that leaves it empty.
    """
    if column.kind == "judge":
        return True
    cases = np.zeros((2, table.n_actions[-2], table.n_classes))
    np.add.at(cases, (table.actions[-1], table.actions[-2], table.actual), table.cases)
    pending, labelled = cases
    if column.kind == "amount" and cases[:, BLANK].sum() > _MOST_BLANK * cases.sum():
        return True
    complete, shares = labelled[~pending.any(axis=1)], labelled.sum(axis=0) / labelled.sum()
    is_pure = bool((np.count_nonzero(complete, axis=1) <= 1).all())
    return is_pure and float(np.prod(shares ** complete.sum(axis=0))) < _UNLIKELY
