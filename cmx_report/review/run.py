"""The review from first step to last."""

from dataclasses import asdict
from datetime import date
from functools import partial

from cmx_report import result
from cmx_report.config import Config
from cmx_report.data.inputs import Progress
from cmx_report.data.loaded import LoadedData
from cmx_report.facts.doubts import Doubt
from cmx_report.facts.findings import Finding
from cmx_report.facts.gates import GateOutcome
from cmx_report.facts.review import ReviewFacts
from cmx_report.review.basis import basis_of
from cmx_report.review.compare import compare
from cmx_report.review.context import ReviewContext
from cmx_report.review.drift import DriftEvaluator
from cmx_report.review.evaluator import Evaluator
from cmx_report.review.findings import run_checks, worst_first
from cmx_report.review.findings.inputs import CheckInputs
from cmx_report.review.findings.requirements import broken_requirements
from cmx_report.review.findings.subsets import check_subset
from cmx_report.review.gates import GateEvaluator
from cmx_report.review.impossible_gates import refuse_impossible_gates
from cmx_report.review.judge import describe_judge
from cmx_report.review.measure import evaluate_models, measure
from cmx_report.review.precedents import PrecedentLookup, PresentRun
from cmx_report.review.previous import PreviousRunLookup, ReferenceLookup, no_history, no_references
from cmx_report.review.sites import Sites, check_sites
from cmx_report.review.subsets import Subset, subset_of
from cmx_report.review.tuning.group_thresholds import refuse_respelt_groups
from cmx_report.review.tuning.recommend import recommend
from cmx_report.review.verdict import apply_doubts, apply_exceptions, verdict
from cmx_report.review.weak_slices.search import WeakSliceSearch
from cmx_report.rules.record import rule_fields


def checked_context(config: Config, data: LoadedData) -> ReviewContext:
    """Refuses a config that does not fit its data, before anything is computed."""
    context = ReviewContext(config, data)
    refuse_respelt_groups(context)
    check_sites(context)
    return context


def run_review(
    config: Config,
    data: LoadedData,
    progress: Progress = lambda step, done: None,
    lookup: PreviousRunLookup = no_history,
    references: ReferenceLookup = no_references,
    find_precedents: PrecedentLookup = lambda run: [],
    *,
    today: date,
) -> ReviewFacts:
    """Chooses the rules, measures every model, judges the gates and runs the checks. Exceptions expire by `today`."""
    context = checked_context(config, data)
    progress("Choosing thresholds", None)
    selection, priorities, recommendations, leaderboard, parameters = recommend(context)
    context, candidate = context.at(selection), selection.candidate
    refuse_impossible_gates(context, [candidate])

    basis = basis_of(context, candidate, selection.rule(candidate))
    datasets = {name: describe_dataset(context, name, candidate) for name in data.datasets}

    def find_previous(dataset: str, conditions: result.SliceKey, key: str) -> result.Previous | result.NoPrevious:
        return lookup(basis, datasets[dataset], dataset == context.measured_on, conditions, key)

    def find_reference(dataset: str, conditions: result.SliceKey) -> result.DriftReference | None:
        return references(basis, datasets[dataset], dataset == context.measured_on, conditions)

    gate_evaluator = GateEvaluator(
        context, selection, find_previous, DriftEvaluator(context, selection, find_reference)
    )
    search, sites = WeakSliceSearch(context, selection), Sites(context, selection)
    precedents = find_precedents(PresentRun(context, selection, basis, datasets))
    of_subsets: list[Finding] = []

    def visit(subset: Subset) -> None:
        search.test(subset)
        sites.visit(subset)
        of_subsets.extend(check_subset(context, selection, subset))

    # Comparing a multilabel task's models also gives the variances of their macro AUROCs, which spares a pass for each.
    comparisons = compare(context, selection) if context.task.labels else None
    measured = measure(gate_evaluator, progress, visit, precedents)
    progress("Looking for weak slices", None)
    weak_slices, unreported = search.conclude()
    for dataset, conditions in unreported:
        measured.evaluations += evaluate_models(gate_evaluator, subset_of(context, dataset, conditions))
    if comparisons is None:
        progress("Comparing models", None)
        comparisons = compare(context, selection)
    choice = next(one for one in recommendations if one.model == candidate)
    inputs = CheckInputs(context, selection, choice, gate_evaluator, measured, weak_slices, of_subsets, precedents)
    found, gates = apply_doubts(run_checks(inputs), measured.gates, config.accept)
    record = partial(GateOutcome.record, model=candidate, threshold=rule_fields(selection.rule(candidate))["threshold"])
    gates, exceptions, stale = apply_exceptions(config.gates, gates, today, record)
    found = worst_first([*found, *broken_requirements(inputs, gates), *stale], candidate)
    decided = verdict(context, choice, gates, found)
    accepted = {one.code for one in found if isinstance(one, Doubt) and one.status == "accepted"}
    miss, false_alarm = map(result.Noun.of, (config.report.words.false_negative, config.report.words.false_positive))
    content = result.ReviewContent(
        title=config.title,
        period=config.period,
        verdict=decided.status,
        verdict_cause=decided.cause,
        more_cases=decided.more_cases,
        plan=context.plan or None,
        task=context.task.name,
        classes=list(context.task.classes),
        words=result.Words(false_negative=miss, false_positive=false_alarm),
        confidence=config.confidence,
        baseline=selection.baseline,
        candidate=candidate,
        tuned_on=data.tuning,
        measured_on=context.measured_on,
        basis=basis,
        models=list(context.models.values()),
        datasets=list(datasets.values()),
        priorities=priorities,
        recommendations=recommendations,
        gates=list(map(record, gates)),
        findings=[finding.record() for finding in found],
        comparisons=comparisons,
        evaluations=measured.evaluations,
        leaderboard=leaderboard,
        parameters=parameters or None,
        featured=selection.featured,
        fold_candidates=dict(selection.folds.candidates) if selection.folds else None,
        skipped_runs=[result.SkippedRun(**asdict(run)) for run in data.skipped_runs] or None,
        disparities=measured.disparities,
        sites=sites.summaries() or None,
        exceptions=exceptions,
        accepted={code: reason for code, reason in config.accept.items() if code in accepted} or None,
        precedents=precedents or None,
        judge=describe_judge(context, selection),
    )
    return ReviewFacts(
        content,
        context.config,
        context.task,
        gates,
        found,
        deciding_gates=list(decided.gates),
        deciding_finding=decided.finding,
        judged=context.judged,
        incumbent=context.incumbent,
        reference_groups=[slicing.reference for slicing in data.slicings if slicing.reference],
        rules={name: {model: selection.on(name).rule(model) for model in context.models} for name in data.datasets},
    )


def describe_dataset(context: ReviewContext, name: str, candidate: str) -> result.Dataset:
    """The record of what was read, used and left out."""
    dataset, cases = context.data.datasets[name], context.evaluators[name].class_cases
    whole = Evaluator(dataset.split_from or dataset.sample, context.task, context.repeats).sample
    fingerprint = whole.fingerprint(candidate) if context.config.history else None
    return result.Dataset(
        name=name,
        rows_read=dataset.rows_read,
        rows_used=dataset.rows_read - sum(dataset.left_out.values()),
        rows_left_out=dataset.left_out,
        files=[
            result.InputFile(
                path=file.name,
                sha256=file.sha256,
                rows=file.rows,
                kind=file.kind,
                source=file.source,
                database=file.database,
                column_names=tuple(sorted(file.column_names)) or None,
            )
            for file in dataset.origins
        ],
        cases=context.evaluators[name].cases,
        class_cases=cases,
        weighted=dataset.is_weighted,
        clusters=dataset.clusters,
        labelled=sum(cases) if context.config.has_pending_labels else None,
        withheld_slices=[one.conditions for one in dataset.withheld] or None,
        fingerprint=None if fingerprint is None else f"{fingerprint:016x}",
    )
