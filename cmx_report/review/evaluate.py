"""Every metric of one model on one subset."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cmx_report import metrics, result
from cmx_report.review.context import ReviewContext
from cmx_report.review.curves import ChartData, chart_data, class_curves, gains_table
from cmx_report.review.drift import DriftEvaluator, data_statistic
from cmx_report.review.evaluator import Evaluator, estimate, estimates
from cmx_report.review.held_out import at_deployed_rules
from cmx_report.review.labels import label_context, rules_of_label
from cmx_report.review.selection import Selection
from cmx_report.review.slice_curves import SliceCurves
from cmx_report.review.subsets import Subset
from cmx_report.review.tuning.sliders import rule_parts
from cmx_report.rules import ByFold, DecisionRule, HighestScore, Threshold
from cmx_report.rules.record import rule_fields
from cmx_report.stats.arrays import Array
from cmx_report.stats.costs import AS_OBSERVED
from cmx_report.stats.estimators.multilabel import MultilabelTable
from cmx_report.stats.intervals.statistic import Statistic
from cmx_report.stats.summaries.contingency import ContingencyTable
from cmx_report.stats.threads import streamed_in_threads

_MOST_CLASS_CURVES = 12


class Draft(NamedTuple):
    """An evaluation that lacks the intervals of its points. It no longer needs the rows."""

    statistics: list[Statistic]
    # Takes the estimates of those statistics, in order.
    completed: Callable[[Iterator[result.Estimate]], result.Evaluation]


def completed(drafts: Sequence[Draft], alpha: float) -> list[result.Evaluation]:
    """Solves the intervals of all the drafts together, which takes little longer than solving those of one."""
    found = iter(estimates([statistic for draft in drafts for statistic in draft.statistics], alpha))
    return [draft.completed(found) for draft in drafts]


def draft_evaluation(
    context: ReviewContext, selection: Selection, drift: DriftEvaluator, subset: Subset, model: str
) -> Draft:
    """Evaluates a model at its chosen rules. A whole dataset also gets the listed thresholds and the charts' data."""
    evaluator, kind, is_whole = subset.evaluator, context.models[model].kind, not subset.conditions
    chosen = {name: by_model[model] for name, by_model in selection.rules.items()}
    rules, charts = [rule for rule in chosen.values() if rule], ChartData()
    has_charts = is_whole and selection.is_featured(model) and not evaluator.lacks_labels
    # This sorts the scores, after which thresholds can often be counted without a pass over the rows.
    statistics = evaluator.of_scores(model, [] if kind == "prediction" else _score_keys(context, is_whole))
    if kind == "score":
        offered: list[DecisionRule] = [
            Threshold(model, value) for value in context.config.thresholds_of(model) if is_whole
        ]
        offered += [rule.deployed for rule in rules if isinstance(rule, ByFold)]
        thresholds = sorted(
            {rule for rule in [*rules, *offered] if isinstance(rule, Threshold)}, key=lambda rule: rule.value
        )
        rules = [*thresholds, *rules]
        if has_charts:
            stated = [value for rule in [*rules, *offered] for value in rule.thresholds]
            charts = chart_data(context, evaluator, model, stated)
        # The curve has these thresholds too, so an engine can take their counts from its pass over the rows.
        evaluator.count_together(thresholds)
    elif kind == "scores" and is_whole and not context.task.labels:
        rules.append(HighestScore(model))
    of_data, shift = _of_data(drift, subset, model)
    of_data |= {key: evaluator.measures.statistic(key, model) for key in _measure_keys(context, model, is_whole)}
    keeps_deciles = (
        bool(context.config.history) and model == selection.candidate and drift.applies(subset.dataset, model)
    )
    evaluation = result.Evaluation(
        dataset=subset.dataset,
        model=model,
        slice=subset.conditions,
        cases=evaluator.cases,
        class_cases=evaluator.class_cases,
        metrics={key: estimate(statistic, context.alpha) for key, statistic in (statistics | of_data).items()},
        points=[],
        curve=charts.curve,
        distribution=charts.distribution,
        calibration=charts.calibration,
        net_benefit=charts.net_benefit,
        gains=gains_table(evaluator, model)
        if charts.curve and "gains" in (context.config.report.sections or ())
        else None,
        class_curves=class_curves(evaluator, model, _weakest(context, statistics))
        if kind == "scores" and has_charts and not context.task.labels
        else None,
        deciles=drift.deciles(evaluator.all_rows, model) if keeps_deciles else None,
        drift=shift,
        rule_parts=rule_parts(context, selection, subset, model) if has_charts else None,
    )
    chosen_for = {rule: [name for name in chosen if chosen[name] == rule] for rule in rules}
    return _with_points(context, evaluator, evaluation, chosen_for)


def _of_data(drift: DriftEvaluator, subset: Subset, model: str) -> tuple[dict[str, Statistic], result.Drift | None]:
    """The labelled share and the drift, where the config asks for them or they apply."""
    config, found, shift = drift.context.config, {}, None
    listed = [*(config.report.metrics or ()), *(config.report.slice_metrics or ())]
    asked = {*(gate.check.metric for gate in config.gates), *listed}
    if config.has_pending_labels or "labelled" in asked:
        found["labelled"] = data_statistic(drift, subset, "labelled", model)
    if drift.applies(subset.dataset, model):
        index, shift = drift.measure(subset, model)
        found |= {"psi": index} if shift or "psi" in asked else {}
    return found, shift


def _weakest(context: ReviewContext, statistics: Mapping[str, Statistic]) -> dict[str, int]:
    """The classes of lowest AUROC, with their indexes."""
    classes = {name: index for index, name in enumerate(context.task.classes)}
    aurocs = {name: statistics[metrics.class_key("auroc", name)].value for name in classes}
    ranked = sorted((name for name in classes if not math.isnan(aurocs[name])), key=aurocs.__getitem__)
    return {name: classes[name] for name in ranked[:_MOST_CLASS_CURVES]}


def _score_keys(context: ReviewContext, is_whole: bool) -> list[str]:
    if is_whole and not context.task.labels:
        return [*context.task.score_keys(), *(key for key in context.requested_keys if not metrics.needs_rule(key))]
    gated = [context.key(gate.check) for gate in context.config.gates if gate.in_each or is_whole]
    return [
        key
        for key in dict.fromkeys([context.task.ranking_metric, *gated, *(context.config.report.slice_metrics or ())])
        if not metrics.needs_rule(key) and key not in metrics.OF_DATA and not metrics.is_of_measure(key)
    ]


def _measure_keys(context: ReviewContext, model: str, is_whole: bool) -> list[str]:
    config = context.config
    in_slices = {
        *(context.key(gate.check) for gate in config.gates if gate.in_each),
        *(config.report.slice_metrics or ()),
    }
    return [key for key in config.measure_keys(model) if is_whole or key in in_slices]


def _with_points(
    context: ReviewContext, evaluator: Evaluator, evaluation: result.Evaluation, rules: Mapping[DecisionRule, list[str]]
) -> Draft:
    """Adds a point for each rule. `rules` maps each to the priorities that chose it."""
    keys = context.decision_keys
    groups = [
        (AS_OBSERVED, keys),
        *((priority.costs, ["cost", *filter(priority.costs.restates, keys)]) for priority in context.priorities),
    ]
    by_rule = (at_deployed_rules(evaluator, rule) for rule in rules)
    statistics = [
        decisions.statistic(key, costs) for decisions in by_rule for costs, wanted in groups for key in wanted
    ]
    points = [_point(context, evaluator.table(rule), rule, chosen_for) for rule, chosen_for in rules.items()]
    unknown = dict.fromkeys(("counts", "classes", "matrix", "reviewed") if evaluator.lacks_labels else ())

    def with_estimates(point: result.Point, found: Iterator[result.Estimate]) -> result.Point:
        observed, *restated = ({key: next(found) for key in wanted} for _, wanted in groups)
        by_priority = {priority.name: own for priority, own in zip(context.priorities, restated, strict=True)}
        return point.model_copy(update={"metrics": observed, "priorities": by_priority, **unknown})

    return Draft(
        statistics,
        lambda found: evaluation.with_fields(points=[with_estimates(point, found) for point in points]),
    )


def _point(context: ReviewContext, table: ContingencyTable, rule: DecisionRule, chosen_for: list[str]) -> result.Point:
    are_counts = (table.cases == table.weight.total).all() and not (table.cases % 1).any()

    def numbers(values: Array) -> Any:
        return (values.astype(int) if are_counts else values).tolist()

    def counts(cells: Sequence[float]) -> result.MatrixCounts:
        return result.MatrixCounts(**dict(zip(metrics.Counts._fields, cells, strict=True)))

    cells: dict[str, Any]
    if isinstance(table, MultilabelTable):
        by_label = map(counts, numbers(np.array(table.label_counts()).T))
        cells = {"label_counts": dict(zip(context.task.labels, by_label, strict=True))}
    elif context.task.positive is None:
        cells = {"classes": list(context.task.classes), "matrix": numbers(table.decided.matrix())}
    else:
        cells = {"counts": counts(numbers(np.array(table.counts())))}
    return result.Point(
        **rule_fields(rule),
        chosen_for=chosen_for,
        metrics={},
        priorities={},
        **cells,
        reviewed=numbers(table.reviewed()) if table.has_review else None,
        folds={fold: result.FoldRule(model=own.model, **rule_fields(own)) for fold, own in rule.folds}
        if isinstance(rule, ByFold)
        else None,
    )


def evaluate_labels(context: ReviewContext, selection: Selection, dataset: str) -> list[result.Evaluation]:
    """Evaluates each label of each featured model on a whole dataset, as a binary task."""

    def of_label(label: str) -> list[result.Evaluation]:
        own, rules = label_context(context, label), rules_of_label(selection, label)
        subset, drift = Subset(dataset, None, own.evaluators[dataset]), DriftEvaluator(own, rules)
        models = filter(selection.is_featured, context.models)
        drafts = [draft_evaluation(own, rules, drift, subset, model) for model in models]
        evaluations = completed(drafts, context.alpha)
        curves = SliceCurves(own, rules, dataset, evaluations)
        return [curves.added_to(evaluation).with_fields(label=label) for evaluation in evaluations]

    by_label = streamed_in_threads(of_label, context.task.labels, context.evaluators[dataset].sample.rows)
    return [evaluation for evaluations in by_label for evaluation in evaluations]
