"""Post-stratification: finds strata within which labels are missing at random, and each stratum's weight."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cmx_report.review.known_columns import BLANK, ZERO, KnownColumn, fine_edges, merged
from cmx_report.rules import DecisionRule, Grouping, SliceValues, ThresholdBins
from cmx_report.stats.arrays import Array
from cmx_report.stats.intervals.clusters import variances
from cmx_report.stats.search.segmentation import LabelCounts, segments, strongest_change
from cmx_report.stats.summaries.contingency import ContingencyTable
from cmx_report.stats.summaries.post_stratification import FEW_LABELS, stratum_factors, with_levels_joined
from cmx_report.stats.summaries.sample import HAS_LABEL, LABELLED, Sample
from cmx_report.stats.summaries.sorted_scores import ScoreKey

# More labels allow narrower bands, which keeps the bias within a band below the shrinking error.
_FEWEST_BANDS, _MOST_BANDS, _BANDS_PER_ROOT = 10, 200, 0.4
# Rare positives crowd into the top band, so that is divided again.
_TOP_EDGES = (0.95, 0.99)
# Decisions that no labelled row has are ignored up to this share of the smallest class.
_NEGLIGIBLE = 0.01
# A change in the labelled share is taken as real above this chi-squared, which is four standard errors.
_CHI_SQUARED = 16
_PLACES_TO_CUT = 1024
_MOST_STRATA = 100_000
# An amount that more cases lack may have been filled in along with the label.
_MOST_BLANK = 0.02
_UNLIKELY = 1e-4

_BY_LABEL = SliceValues(LABELLED, len(HAS_LABEL))


@dataclass(frozen=True)
class Strata:
    """What being labelled may depend on: the band of one model's score, some rules' decisions, and other columns."""

    banded: str | None
    rules: tuple[DecisionRule, ...]
    # None asks for the strata of version 3 of the methods, which did not look at where the labels lie.
    columns: tuple[KnownColumn, ...] | None


class Weighting(NamedTuple):
    """The strata of some rows, and what the weight of a labelled row is multiplied by in each."""

    sample: Sample
    groupings: list[Grouping]
    # One axis for each grouping, indexed by its action. None if some stratum has too much weight and no label.
    factors: Array | None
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

    def weighting(self) -> Weighting:
        found = self._by_score()
        if found.factors is None or not self.strata.columns:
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

    def _by_score(self) -> Weighting:
        model, rules = self.strata.banded, self.strata.rules
        if model is None:
            return self._weighted(self.sample, [*rules])
        bands = int(np.clip(_BANDS_PER_ROOT * math.sqrt(sum(self.class_cases)), _FEWEST_BANDS, _MOST_BANDS))
        quantiles = self.sample.sorted_scores(ScoreKey(model)).quantiles(np.r_[np.arange(1, bands) / bands, _TOP_EDGES])
        if self.strata.columns is None:
            return self._weighted(self.sample, [ThresholdBins(model, tuple(quantiles.tolist())), *rules])
        edges = np.union1d(quantiles, fine_edges(self.sample, model, _PLACES_TO_CUT))
        table = _counted(self.sample, [*rules, ThresholdBins(model, tuple(edges.tolist()))])
        counts = _by_level(table, slice(len(rules)))

        def cut_at(limit: float) -> Weighting:
            kept = _band_edges(np.isin(edges, quantiles), np.diff(segments(counts, limit)) > 0, counts)
            return self._weighted(self.sample, [ThresholdBins(model, tuple(edges[kept].tolist())), *rules])

        found = cut_at(_CHI_SQUARED)
        return cut_at(_CHI_SQUARED * self._design_effect) if found.factors is None else found

    def _label_counts(self, table: ContingencyTable, column: KnownColumn) -> LabelCounts:
        first = int(self.strata.banded is not None)
        counts = _by_level(table, slice(first, first + len(self.strata.rules)))
        if column.kind == "amount":
            # Amounts that arrive with the labels say nothing of the pending rows.
            has_values = (counts.cases - counts.labelled)[:, ZERO + 1 :].any()
            is_known = (np.arange(counts.cases.shape[1]) != BLANK) & has_values
            return replace(counts, labelled=counts.labelled * is_known, cases=counts.cases * is_known)
        return replace(counts, is_ordered=column.kind not in ("slice", "prediction"))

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
                finer = self._weighted(sample, groupings)
                if finer.factors is not None:
                    return finer._replace(unexplained=found.unexplained)
        return found._replace(unexplained=found.unexplained or column.name)

    @cached_property
    def _design_effect(self) -> float:
        """The design effect of the clusters on the labelled share."""
        table = self.sample.table([_BY_LABEL])
        if table.weight.by_cluster is None:
            return 1.0
        influences = table.actions[0] - np.average(table.actions[0], weights=table.weight.total)
        by_rows, by_clusters = variances(table, influences)
        return max(1.0, by_clusters / by_rows)

    def _weighted(self, sample: Sample, groupings: list[Grouping]) -> Weighting:
        table = _counted(sample, groupings)
        shape, has_label = table.n_actions[:-1], table.actions[-1]

        def by_stratum(values: Array) -> Array:
            totals = np.zeros(shape)
            np.add.at(totals, tuple(table.actions[:-1]), values)
            return totals.reshape(shape[0] if self.strata.banded else 1, -1)

        present, absent = by_stratum(table.weight.total * has_label), by_stratum(table.weight.total * (1 - has_label))
        cases, squares = by_stratum(table.cases * has_label), by_stratum(table.weight.squares * has_label)
        if len(groupings) > bool(self.strata.banded) + len(self.strata.rules):
            by_level = (values.reshape(len(present), -1, shape[-1]) for values in (present, absent, cases))
            absent = with_levels_joined(*by_level).reshape(present.shape)
        is_covered = present.any(axis=0)
        scales = 1 + absent.sum(axis=0)[is_covered] / present.sum(axis=0)[is_covered]
        heaviest = float((scales * squares.sum(axis=0)[is_covered] / present.sum(axis=0)[is_covered]).max())
        class_totals = table.by_class(table.weight.total * has_label)
        # Every interval already allows for one case that was not seen.
        negligible = max(_NEGLIGIBLE * float(class_totals[class_totals > 0].min()), heaviest)
        factors = stratum_factors(present, absent, cases, negligible)
        return Weighting(sample, groupings, None if factors is None else factors.reshape(shape), heaviest)


def _counted(sample: Sample, groupings: list[Grouping]) -> ContingencyTable:
    """The table by these groupings and then by having a label, with no totals by cluster."""
    return sample.table([*groupings, _BY_LABEL], groups=1)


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
    cases = np.zeros((2, table.n_actions[-2], table.n_classes))
    np.add.at(cases, (table.actions[-1], table.actions[-2], table.actual), table.cases)
    pending, labelled = cases
    if column.kind == "amount" and cases[:, BLANK].sum() > _MOST_BLANK * cases.sum():
        return True
    complete, shares = labelled[~pending.any(axis=1)], labelled.sum(axis=0) / labelled.sum()
    is_pure = bool((np.count_nonzero(complete, axis=1) <= 1).all())
    return is_pure and float(np.prod(shares ** complete.sum(axis=0))) < _UNLIKELY
