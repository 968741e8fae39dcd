"""Checks of the data: how much there is, what was left out, and how it was read."""

from collections.abc import Callable, Iterator
from itertools import product

from cmx_report import metrics
from cmx_report.data.roles import amounts
from cmx_report.facts import doubts, findings
from cmx_report.facts.findings import LARGE_SHIFT, SMALL_SHIFT, Finding
from cmx_report.review.as_read import RowsAsRead
from cmx_report.review.context import ReviewContext
from cmx_report.review.findings.inputs import CheckInputs
from cmx_report.review.findings.requirements import requirement_on_rows_as_read
from cmx_report.stats.summaries.sorted_scores import ScoreKey

_FEW_CASES = 30
# Amounts whose mean square is this many times their squared mean are too heavy-tailed for a bound without `max`.
_HEAVY_TAIL = 10


def selective_labels(inputs: CheckInputs) -> Iterator[Finding]:
    """One finding for a dataset or, where only some of its slices are affected, one for each of those."""
    context, found = inputs.context, inputs.measured.selective_labels
    whole = {finding.dataset for finding in found if finding.slice is None}
    for finding in found:
        is_said_of_other_side = context.is_split_off(finding.dataset or "") and whole.intersection(context.judged)
        # Where the figures cannot be corrected, a doubt says so.
        is_corrected = not context.evaluators[finding.dataset or ""].unexplained
        if not (finding.slice and finding.dataset in whole) and not is_said_of_other_side and is_corrected:
            yield finding


def plans_exceeded(inputs: CheckInputs) -> Iterator[Finding]:
    context, priority = inputs.context, inputs.context.primary.config
    has_requirements = bool(priority.require) and priority.evidence == "bound"
    for name, progress in context.plan.items():
        if progress.is_exceeded:
            is_tuning = name == context.whole_of(context.data.tuning)
            yield doubts.PlanExceeded(progress, has_requirements and is_tuning, severity="warning", dataset=name)


def judge_not_used(inputs: CheckInputs) -> Iterator[Finding]:
    if inputs.context.config.proxy_label and not inputs.context.uses_judge:
        yield findings.JudgeNotUsed(severity="warning")


def score_drift(inputs: CheckInputs) -> Iterator[Finding]:
    """The candidate's, for a dataset or, where only some slices have shifted, for the one that has most."""
    candidate = inputs.selection.candidate
    for dataset in inputs.context.watched:
        shifted = [
            (evaluation.slice is None, index.value, evaluation.slice)
            for evaluation in inputs.measured.evaluations
            if (evaluation.dataset, evaluation.model) == (dataset, candidate)
            and (index := evaluation.metrics.get("psi"))
            and (index.value or 0) >= LARGE_SHIFT
            and (index.low or 0) >= (LARGE_SHIFT if evaluation.slice else SMALL_SHIFT)
        ]
        if shifted:
            conditions = max(shifted, key=lambda found: found[:2])[2]
            yield findings.ScoreDrift(severity="warning", dataset=dataset, model=candidate, slice=conditions)


def runs_left_out(inputs: CheckInputs) -> Iterator[Finding]:
    if inputs.context.data.skipped_runs:
        yield findings.RunsLeftOut(severity="warning")


def precedents(inputs: CheckInputs) -> Iterator[Finding]:
    kinds: dict[str, Callable[..., Finding]] = {
        "tuned": doubts.TunedEarlier,
        "repeated": doubts.RepeatedData,
        "judged": doubts.SliceVanished,
    }
    for run in inputs.precedents:
        yield kinds[run.kind](run, severity="warning", dataset=run.dataset, slice=run.slice)


def dataset_faults(inputs: CheckInputs) -> Iterator[Finding]:
    context = inputs.context
    for name in context.data.datasets:
        # The two sides of a split dataset were read together, so the other side reports on the reading.
        if not context.is_split_off(name):
            yield from _of_reading(inputs, name)
        yield from _of_size(context, name)


def _of_reading(inputs: CheckInputs, name: str) -> Iterator[Finding]:
    dataset = inputs.context.data.datasets[name]
    rows = inputs.context.shared_rows(name) if any(inputs.chosen) else dataset.shared_rows
    if rows or dataset.shared_clusters:
        evidence = rows, dataset.shared_clusters, rows != dataset.shared_rows
        yield doubts.Overlap(inputs.chosen, *evidence, severity="serious" if rows else "warning", dataset=name)
    if dropped := dataset.left_out.get("missing"):
        share = dropped / (dataset.rows_read - dataset.left_out.get("where", 0))
        gates = [one for gate in inputs.measured.gates if gate.dataset == name for one in (gate, gate.milder) if one]
        as_read = RowsAsRead(inputs.gate_evaluator)
        yield doubts.RowsDropped(
            dropped,
            share,
            {gate.key: objection for gate in gates if (objection := as_read.objection(gate))},
            requirement_on_rows_as_read(inputs, as_read, name),
            severity="warning" if share >= 0.01 else "note",
            dataset=name,
        )
    if dataset.unmatched:
        yield doubts.WhereUnmatched(dataset.unmatched[0], severity="warning", dataset=name)


def _of_size(context: ReviewContext, name: str) -> Iterator[Finding]:
    task, cases = context.task, context.evaluators[name].class_cases
    small = {of_class: count for of_class, count in zip(task.classes, cases, strict=True) if count < _FEW_CASES}
    if not any(cases):
        return
    if any(cases[index] < _FEW_CASES for index in task.target_classes):
        yield findings.FewPositives(small, severity="warning", dataset=name)
    elif small:
        yield findings.FewNegatives(small, severity="warning", dataset=name)


def heavy_tailed_costs(inputs: CheckInputs) -> Iterator[Finding]:
    """The class that cannot incur a cost is looked at too, since it can show the large amounts that the other lacks."""
    context, found = inputs.context, {}
    for (name, amount), dataset in product(amounts(context.config).items(), context.watched):
        moments = context.data.datasets[dataset].amount_moments.get(name, ())
        for of_class, (rows, total, squares) in enumerate(moments if amount.cost.max is None else ()):
            if squares > 0 and rows > _HEAVY_TAIL * (effective := float(total**2 / squares)):
                column, is_gated = amount.cost.column, name in context.primary.costs.varying.values()
                if is_gated or (column, dataset) not in found:
                    found[column, dataset] = doubts.HeavyTailedCost(
                        column, of_class, int(rows), effective, is_gated, severity="warning", dataset=dataset
                    )
    yield from found.values()


def predictions_read_as_flags(inputs: CheckInputs) -> Iterator[Finding]:
    data = inputs.context.data
    yield from (findings.ReadAsFlags(severity="note", model=model) for model in data.read_as_flags)
    for model, read_as in data.minus_one_read_as.items():
        yield findings.MinusOnePredicted(read_as, severity="warning", model=model)


def same_data_as_previous(inputs: CheckInputs) -> Iterator[Finding]:
    if outcome := next((outcome for outcome in inputs.measured.gates if outcome.no_previous == "same_rows"), None):
        yield findings.SameDataAsPrevious(outcome.gate.check, severity="warning", dataset=outcome.dataset)


def score_grids(inputs: CheckInputs) -> Iterator[Finding]:
    context = inputs.context
    scored = [model.name for model in context.models.values() if model.kind != "prediction"]
    keys = [ScoreKey(model, context.task.target_classes[0]) for model in scored]
    for name, evaluator in context.evaluators.items():
        if any(evaluator.sample.sorted_scores(key).grid for key in keys):
            evaluations = (evaluation for evaluation in inputs.measured.evaluations if evaluation.dataset == name)
            errors = (
                estimate.grid_error or 0
                for evaluation in evaluations
                for key, estimate in evaluation.metrics.items()
                if not metrics.lookup(key).is_specialist
            )
            yield findings.ScoreGrid(max(errors), severity="note", dataset=name)
