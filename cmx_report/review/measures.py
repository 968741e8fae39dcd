"""The metrics of what a model has for each case besides its output: its measures, and its unreadable answers."""

import numpy as np

from cmx_report import metrics
from cmx_report.data.keys import MEASURE, Key, unreadable_key
from cmx_report.metrics import undefined
from cmx_report.stats.arrays import Array
from cmx_report.stats.estimators.measures import DifferenceOfMeans
from cmx_report.stats.estimators.score_column import ScoreColumn
from cmx_report.stats.estimators.score_metrics import estimator, with_clusters
from cmx_report.stats.intervals.combined import mean_of_repeats
from cmx_report.stats.intervals.statistic import Statistic, Undefined
from cmx_report.stats.summaries.influence import InfluenceStatistic, PairedDifference, Term
from cmx_report.stats.summaries.repeats import Repeats
from cmx_report.stats.summaries.sample import Sample
from cmx_report.stats.summaries.sorted_scores import ScoreKey


def _column_key(output: str, key: str) -> Key:
    measure = metrics.split_key(key)[1]
    return unreadable_key(output) if measure is None else (MEASURE, output, measure)


def _as_score(output: str, key: str) -> ScoreKey:
    """A sample summarises a measure as it does a score, under a name that no model can have."""
    return ScoreKey(f"\0{_column_key(output, key)}")


class MeasureMetrics:
    """Computes metrics such as `mean[price]` on one set of rows. A model with repeats has the mean of theirs."""

    def __init__(self, sample: Sample, repeats: Repeats) -> None:
        self._sample, self._repeats = sample, repeats
        self._labels = sample.table([])
        self._found: dict[tuple[str, str], InfluenceStatistic | Undefined] = {}

    def statistic(self, key: str, model: str) -> Statistic:
        parts = [self._of_output(key, output) for output in self._repeats.of(model)]
        return mean_of_repeats(parts, len(parts), metrics.lookup(key).limits())

    def difference(self, key: str, model: str, baseline: str, factor: float = 1) -> Statistic:
        """The model's metric minus `factor` times the baseline's, on the same cases."""
        repeats, pair = self._repeats, [model, baseline]
        parts = [
            self._paired(key, repeats.name(model, turn), repeats.name(baseline, turn), factor)
            for turn in repeats.turns(pair)
        ]
        return mean_of_repeats(parts, repeats.independent(pair), metrics.lookup(key).limits(factor))

    def _with_column(self, sample: Sample, key: str, output: str) -> Sample | None:
        return sample.scored_by(_column_key(output, key), _as_score(output, key).model)

    def _of_output(self, key: str, output: str) -> InfluenceStatistic | Undefined:
        if (key, output) not in self._found:
            self._found[key, output] = self._estimated(key, output)
        return self._found[key, output]

    def _estimated(self, key: str, output: str) -> InfluenceStatistic | Undefined:
        if (sample := self._with_column(self._sample, key, output)) is None:
            return Undefined(undefined.no_measure(metrics.split_key(key)[1]))
        score = _as_score(output, key)
        statistic = estimator(metrics.lookup(key).estimator)(ScoreColumn(score, sample.sorted_scores(score)))
        if isinstance(statistic, Undefined) or self._labels.weight.by_cluster is None:
            return statistic
        by_clusters = sample.variances([statistic.terms]).by_clusters
        assert by_clusters is not None
        every_cell = [np.ones(len(self._labels.actual), bool)]
        return with_clusters(statistic, self._labels, float(by_clusters[0]), every_cell)

    def _paired(self, key: str, output: str, base: str, factor: float) -> Statistic:
        own, other = self._of_output(key, output), self._of_output(key, base)
        if isinstance(own, Undefined) or isinstance(other, Undefined):
            return own if isinstance(own, Undefined) else other
        sample = self._with_column(self._sample, key, output)
        sample = sample and self._with_column(sample, key, base)
        assert sample
        gap = [*own.terms, *(term._replace(factor=-factor * term.factor) for term in other.terms)]
        values = [Term(_as_score(name, key), _itself, sign) for name, sign in ((output, 1), (base, -1))]
        by_rows, by_clusters = sample.variances([gap, values])
        variance = float(by_rows[0])
        if by_clusters is not None:
            variance = max(variance, float(by_clusters[0]))
        # Two models that were never seen to fail may still differ, so only numbers that vary can show them the same.
        is_same = not by_rows[1] and bool(own.variance)
        kind = DifferenceOfMeans if metrics.split_key(key)[0] == "mean" else PairedDifference
        return kind(own, other, factor, variance**0.5, is_same)


def _itself(is_positive: bool, values: Array) -> Array:
    return values.astype(float)
