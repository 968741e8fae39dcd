"""The metrics that describe a subset's rows and scores, and not how good a model is."""

from cmx_report.metrics import undefined
from cmx_report.review.drift import DriftEvaluator
from cmx_report.review.subsets import Subset, narrowed
from cmx_report.stats.intervals.statistic import Exact, Statistic, Undefined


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
