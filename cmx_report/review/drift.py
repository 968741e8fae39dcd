"""The metrics of the data: its size, its share of labels, and how its scores have drifted from a reference."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from cmx_report.metrics import undefined
from cmx_report.result import Deciles, Drift, DriftReference, SliceKey
from cmx_report.review.context import ReviewContext
from cmx_report.review.evaluator import Evaluator, finite
from cmx_report.review.selection import Selection
from cmx_report.review.subsets import Subset, narrowed
from cmx_report.rules import ThresholdBins
from cmx_report.stats.arrays import Array
from cmx_report.stats.costs import AS_OBSERVED
from cmx_report.stats.estimators.stability_index import FEWEST_TIED, TIED_SHARE, StabilityIndex
from cmx_report.stats.intervals.statistic import Exact, Statistic, Undefined
from cmx_report.stats.summaries.sample import Sample
from cmx_report.stats.summaries.sorted_scores import ScoreKey, SortedScores

# Gives the candidate's scores in an earlier run, for a dataset and a slice.
EarlierScores = Callable[[str, SliceKey], DriftReference | None]
_Gap = tuple[float, float]

# A tie's band is wide enough to hold the same score after rounding to float32.
_ROUNDING, _NEARLY_ZERO = 1e-6, 1e-30


@dataclass(frozen=True)
class DriftEvaluator:
    """Measures the drift of each subset's scores."""

    context: ReviewContext
    selection: Selection
    earlier: EarlierScores = lambda dataset, conditions: None
    _found: dict[tuple[object, ...], tuple[Statistic, Drift | None]] = field(default_factory=dict, init=False)

    def applies(self, dataset: str, model: str) -> bool:
        """Neither the reference nor the rows that were set aside to tune are measured."""
        context = self.context
        is_measured = dataset != context.config.drift_dataset and not context.is_split_off(dataset)
        return is_measured and context.models[model].kind == "score" and self.selection.is_featured(model)

    def measure(self, subset: Subset, model: str) -> tuple[Statistic, Drift | None]:
        """The population stability index, and the two distributions behind it."""
        place = (subset.dataset, model, *(subset.conditions or {}).items())
        if place not in self._found:
            self._found[place] = self._measured(subset, model)
        return self._found[place]

    def _measured(self, subset: Subset, model: str) -> tuple[Statistic, Drift | None]:
        if (reference := self._reference(subset, model)) is None:
            return Undefined(undefined.NO_REFERENCE), None
        before = reference.deciles
        if not before.edges:
            return Undefined(undefined.ALIKE_REFERENCE), None
        shares, cases = _shares(subset.evaluator.all_rows, model, before.edges)
        # The bands beside a tied score are often empty in both samples, and must add no degree of freedom.
        is_used = np.add(before.shares, shares) > 0
        index = StabilityIndex(np.array(before.shares)[is_used], before.effective_cases, shares[is_used], cases)
        return index, Drift(reference=reference, shares=shares.tolist())

    def _reference(self, subset: Subset, model: str) -> DriftReference | None:
        if (name := self.context.config.drift_dataset) is None:
            return self.earlier(subset.dataset, subset.conditions) if model == self.selection.candidate else None
        loaded, conditions = self.context.data.datasets[name], subset.conditions or {}
        # Earlier methods took a crossed slice column by column, which misses what it pools.
        steps = [conditions] if self.context.data.methods >= 4 else [dict([one]) for one in conditions.items()]
        sample: Sample | None = loaded.sample
        for step in steps:
            sample = narrowed(self.context, sample, step)
        if sample is None or loaded.withholding(subset.conditions):
            return None
        rows = self.context.evaluators[name].all_rows
        rows = Evaluator(sample, self.context.task, self.context.repeats) if subset.conditions else rows
        return DriftReference(dataset=name, deciles=self.deciles(rows, model))

    def deciles(self, rows: Evaluator, model: str) -> Deciles:
        scores, scale = rows.sample.sorted_scores(ScoreKey(model)), rows.sample.scale(model)
        quantiles, lowest = scores.quantiles(np.arange(1, 10) / 10), scores.typed([scores.extremes[0]])
        # Where many cases share the lowest score, they have a band of their own.
        cuts = np.maximum(quantiles, np.nextafter(lowest, np.inf))
        gaps = {gap for cut in cuts if all(map(math.isfinite, gap := scores.gap(float(cut))))}
        if self.context.data.methods >= 4 and scores.extremes[0] < scores.extremes[1]:
            for tie in scores.ties(TIED_SHARE, FEWEST_TIED):
                sides = _beside(scores, *tie)
                gaps = (gaps - sides.keys()) | set(sides.values())
        edges = [scale.shortest_threshold(*gap) for gap in sorted(gaps)]
        shares, cases = _shares(rows, model, edges)
        rule = self.selection.rule(model)
        alert_rate = finite(rows.statistic("alert_rate", model, rule, AS_OBSERVED).value)
        return Deciles(edges=edges, shares=shares.tolist(), effective_cases=cases, alert_rate=alert_rate)


def _beside(scores: SortedScores, low: float, high: float) -> dict[_Gap, _Gap]:
    """The gap on each side of some tied scores, and the part of it that lies close to them."""
    margin = max(_ROUNDING * max(abs(low), abs(high)), _NEARLY_ZERO)
    below = scores.gap(low)[0]
    above = scores.gap(float(np.nextafter(scores.typed([high]), np.inf)[0]))[1]
    return {
        (below, low): (low - 2 * margin, low - margin) if below < low - 2 * margin else (below, low),
        (high, above): (high + margin, high + 2 * margin) if above > high + 2 * margin else (high, above),
    }


def _shares(rows: Evaluator, model: str, edges: list[float]) -> tuple[Array, float]:
    """The shares [band], and the effective sample size (Kish), divided by the clusters' mean design effect."""
    scale = rows.sample.scale(model)
    table = rows.sample.table([ThresholdBins(model, tuple(map(scale.oriented, edges)))])
    weight, total = table.weight, float(table.weight.total.sum())
    shares, cases = table.matrix().sum(axis=0) / total, total**2 / float(weight.squares.sum())
    if weight.by_cluster is None or np.count_nonzero(shares) < 2:
        return shares, cases
    influences = (np.eye(len(shares))[table.actions[0]] - shares)[:, shares > 0] / total
    by_clusters = np.sum((weight.by_cluster @ influences) ** 2, axis=0)
    return shares, cases / max(1.0, float(np.mean(by_clusters / (weight.squares @ influences**2))))


def data_statistic(drift: DriftEvaluator, subset: Subset, key: str, model: str) -> Statistic:
    """One of `metrics.OF_DATA`."""
    rows = subset.evaluator
    if key == "cases":
        return Exact(rows.cases)
    if key == "labelled":
        return Exact(rows.labelled_cases / (rows.cases + _dropped(drift, subset)))
    if drift.context.models[model].kind != "score":
        return Undefined(undefined.no_scores(model))
    return drift.measure(subset, model)[0]


def _dropped(drift: DriftEvaluator, subset: Subset) -> float:
    """The cases that `missing: drop` left out. One side of a split has its share of those that lack only a label."""
    dataset = drift.context.data.datasets[subset.dataset]
    incomplete = narrowed(drift.context, dataset.incomplete, subset.conditions or {})
    others = float(incomplete.table([]).cases.sum()) if incomplete else 0.0
    if subset.unlabelled is None:
        return others
    dropped, side, whole = (
        float(sample.table([]).cases.sum())
        for sample in (subset.unlabelled, dataset.sample, dataset.split_from or dataset.sample)
    )
    return others + dropped * side / whole
