"""Checks that need the rows of each dataset and each gated slice."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cmx_report import metrics
from cmx_report.facts.doubts import ClassLeftOut, DominantWeights, Doubt, FewClusters, UnexplainedLabelling
from cmx_report.facts.findings import Finding
from cmx_report.review.candidate import CandidateFigures
from cmx_report.review.context import ReviewContext
from cmx_report.review.evaluator import Evaluator
from cmx_report.review.findings.inputs import CheckInputs
from cmx_report.review.pending import PendingEvaluator
from cmx_report.review.selection import Selection
from cmx_report.review.subsets import Subset
from cmx_report.stats.intervals.clusters import cluster_shape
from cmx_report.stats.summaries.contingency import ContingencyTable

_FEW_CLUSTERS = 30
# A rare class is in few clusters anyway, so it is in doubt only where so many of its cases lie in each.
_FEW_CLUSTERS_OF_A_CLASS, _CROWDED_CLUSTER = 15, 5
_FEW_EFFECTIVE_CASES, _LEAST_EFFECTIVE_SHARE = 50, 0.2


def check_subset(context: ReviewContext, selection: Selection, subset: Subset) -> Iterator[Finding]:
    gates = context.config.gates if subset.dataset in context.judged else []
    keys = dict.fromkeys(context.key(gate.check) for gate in gates if set(gate.slice_columns) == set(subset.columns))
    if subset.conditions and not keys:
        return
    found: list[Doubt] = []
    dataset = context.data.datasets[subset.dataset]
    if (column := subset.evaluator.unexplained) and subset.dataset in context.watched:
        found.append(UnexplainedLabelling(column, severity="serious"))
    if (dataset.clusters or dataset.is_weighted) and (table := _labelled_cases(subset.evaluator)):
        found += _few_clusters(table, has_classes=not context.task.labels) if dataset.clusters else ()
        found += _dominant_weights(table, context) if dataset.is_weighted else ()
    for key in keys:
        found += _classes_left_out(context, selection, subset, key)
    yield from (replace(doubt, dataset=subset.dataset, slice=subset.conditions) for doubt in found)


def subset_faults(inputs: CheckInputs) -> Iterator[Finding]:
    """That a whole dataset has too few clusters or effective cases is not said again of its slices."""
    of_size = [one for one in inputs.of_subsets if isinstance(one, FewClusters | DominantWeights)]
    said = {(one.code, one.dataset, one.of_class) for one in of_size if one.slice is None}
    repeated = [one for one in of_size if one.slice and (one.code, one.dataset, one.of_class) in said]
    return (finding for finding in inputs.of_subsets if finding not in repeated)


def _labelled_cases(rows: Evaluator) -> ContingencyTable | None:
    """By class, with the weights that the user gave them. In a multilabel task there is one class."""
    labelled = rows.labelled if isinstance(rows, PendingEvaluator) else rows
    return labelled.scores.labels if labelled else None


def _cluster_counts(table: ContingencyTable, has_classes: bool) -> Iterator[tuple[int | None, float, float]]:
    """Yields the effective number of clusters and the fewest that will do: for all cases, and for crowded classes."""
    effective, size = cluster_shape(table, table.actual >= 0)
    # Clusters of one case are independent cases, for which the bounds hold however few they are.
    if size > 1 + 1e-9:
        yield None, effective, _FEW_CLUSTERS - 0.5
    for of_class in map(int, np.unique(table.actual) if has_classes else ()):
        effective, size = cluster_shape(table, table.actual == of_class)
        if size >= _CROWDED_CLUSTER:
            yield of_class, effective, _FEW_CLUSTERS_OF_A_CLASS


def _few_clusters(table: ContingencyTable, has_classes: bool) -> Iterator[Doubt]:
    for of_class, effective, fewest in _cluster_counts(table, has_classes):
        if effective < fewest:
            yield FewClusters(effective, of_class, severity="warning")
            if of_class is None:
                return


def growth_for_clusters(context: ReviewContext, rows: Evaluator) -> float:
    """The factor on the number of these clustered cases below which `few-clusters` would be raised."""
    table = _labelled_cases(rows)
    counts = _cluster_counts(table, has_classes=not context.task.labels) if table else ()
    return max((fewest / effective for _, effective, fewest in counts), default=0)


def _dominant_weights(table: ContingencyTable, context: ReviewContext) -> Iterator[Doubt]:
    sums = (table.by_class(values) for values in (table.cases, table.weight.total, table.weight.squares))
    for of_class, (cases, total, squares) in enumerate(zip(*sums, strict=True)):
        if cases and (effective := total**2 / squares) < min(_FEW_EFFECTIVE_CASES, _LEAST_EFFECTIVE_SHARE * cases):
            yield DominantWeights(
                None if context.task.labels else of_class, round(cases), effective, severity="warning"
            )


def _classes_left_out(context: ReviewContext, selection: Selection, subset: Subset, key: str) -> Iterator[Doubt]:
    """A class that is absent from the whole dataset counts, unless the average would give it no weight."""
    average, rows = metrics.lookup(key).average, subset.evaluator
    if average is None or rows.lacks_labels:
        return
    figures = CandidateFigures(context, selection.on(subset.dataset), rows, key, True, context.primary.costs)
    if math.isnan(figures.own().value):
        return
    counts = zip(context.task.classes, rows.class_cases, context.evaluators[subset.dataset].class_cases, strict=True)
    left_out = tuple(
        name
        for name, here, in_all in counts
        if (here or not (in_all or average.is_weighted))
        and math.isnan(replace(figures, key=metrics.class_key(average.of.name, name)).own().value)
    )
    if left_out:
        yield ClassLeftOut(key, left_out, severity="warning", model=selection.candidate)
