"""The data behind the explorer of a rule with several thresholds: what moving each one would change."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from cmx_report.data.slicing import by_slice
from cmx_report.result import RuleSetting, RuleSettings
from cmx_report.review.context import ReviewContext
from cmx_report.review.curves import round_values
from cmx_report.review.evaluator import Evaluator
from cmx_report.review.multilabel import MultilabelEvaluator
from cmx_report.review.selection import Selection
from cmx_report.review.subsets import Subset
from cmx_report.rules import (
    Abstention,
    ByFold,
    DecisionRule,
    GroupThresholds,
    LabelThresholds,
    ReviewBand,
    TopScoreBins,
)
from cmx_report.stats.arrays import Array
from cmx_report.stats.costs import CostMatrix
from cmx_report.stats.estimators.multilabel import MultilabelTable
from cmx_report.stats.search.abstention import AbstentionSweep
from cmx_report.stats.search.bands import Bands
from cmx_report.stats.summaries.sorted_scores import ScoreKey, ThresholdSweep

Kind = Literal["threshold", "review_from", "group", "label"]
_MOST_GROUPS = 60


def rule_settings(context: ReviewContext, selection: Selection, whole: Subset, model: str) -> RuleSettings | None:
    """Only for the candidate on the dataset of page one, and only if its rule or the baseline's has several parts."""
    chosen = [selection.rule(model), selection.rule(selection.baseline)]
    rule, base = (own.deployed if isinstance(own, ByFold) else own for own in chosen)
    is_shown = (whole.dataset, model) == (context.measured_on, selection.candidate)
    if not (is_shown and rule and (rule.is_compound or (base and base.is_compound))):
        return None
    rows, costs = whole.evaluator, context.primary.costs
    with np.errstate(all="ignore"):
        settings = list(_settings(rows, rule, costs))
    table, cost = rows.table(rule), rows.at_rules(rule).statistic("cost", costs).value
    if isinstance(table, MultilabelTable) or context.task.has_threshold:
        counts = table.label_counts() if isinstance(table, MultilabelTable) else table.counts()
        totals = {"fn": np.sum(counts.fn), "fp": np.sum(counts.fp)}
    else:
        totals = {"errors": table.weight.total @ (table.decided.actions[0] != table.actual)}
    totals |= {"reviewed": table.reviewed().sum()} if table.has_review else {}
    totals |= {} if np.isnan(cost) else {"cost": cost}
    return RuleSettings(totals=totals, weight=table.weight.total.sum(), settings=settings) if settings else None


def _settings(rows: Evaluator, rule: DecisionRule, costs: CostMatrix) -> Iterator[RuleSetting]:
    if isinstance(rule, LabelThresholds) and isinstance(rows, MultilabelEvaluator):
        for index, (label, value) in enumerate(rule.labels):
            own = costs.labels[index] if costs.labels else costs
            yield _of_threshold("label", label, rows.labels[label], rule.model, value, own)
    elif isinstance(rule, GroupThresholds):
        of_part = replace(costs, scales_of_whole=costs.class_scales(*rows.class_weights))
        names = rows.sample.slice_values(rule.column)
        values = by_slice(names, dict(rule.groups), np.nan)
        own_groups = [(name, value) for name, value in zip(names, values, strict=True) if not np.isnan(value)]
        for name, value in own_groups[:_MOST_GROUPS]:
            yield _of_threshold("group", name, rows.where(rule.column, name), rule.model, value, of_part)
    elif isinstance(rule, ReviewBand):
        values, sweep = _sweep(rows, rule.model, rule.thresholds)
        every, (lower, upper) = (
            np.arange(len(values)),
            (np.full(len(values), values.index(at)) for at in rule.thresholds),
        )
        bands = Bands(sweep, costs)
        yield _setting("review_from", None, rule.review_from, values, _totals(bands.counts(every, upper), costs))
        yield _setting("threshold", None, rule.threshold, values, _totals(bands.counts(lower, every), costs))
    elif isinstance(rule, Abstention):
        ends = [
            rows.sample.sorted_scores(ScoreKey(rule.model, index)).extremes for index in range(len(rows.class_cases))
        ]
        values = sorted({*round_values(float(np.min(ends)), float(np.max(ends))), rule.threshold})
        bins = TopScoreBins(rule.model, tuple(map(rows.sample.scale(rule.model).oriented, values)))
        priced = costs if costs.matrix is not None else CostMatrix(np.zeros((len(ends),) * 2))
        found = AbstentionSweep.of(rows.sample.table([rule.when_sure, bins], groups=1), priced)
        totals = {"errors": found.errors, "reviewed": found.reviewed, "cost": found.along()["cost"]}
        yield _setting("threshold", None, rule.threshold, values, totals)
    else:
        yield from (_of_threshold("threshold", None, rows, rule.model, value, costs) for value in rule.thresholds)


def _sweep(rows: Evaluator, model: str, chosen: tuple[float, ...]) -> tuple[list[float], ThresholdSweep]:
    """Round thresholds, and some that follow the positives, starting with the one that flags most."""
    scores, scale = rows.sample.sorted_scores(ScoreKey(model)), rows.sample.scale(model)
    among_positives = (scale.shortest_threshold(*scores.gap(at)) for at in scores.quantiles(np.linspace(0, 1, 21), 1))
    rounded = round_values(*sorted(scale.sign * end for end in scores.extremes))
    values = sorted({*rounded, *among_positives, *chosen}, key=scale.oriented)
    return values, rows.sweep(model, scores.typed(list(map(scale.oriented, values))))


def _totals(sweep: ThresholdSweep, costs: CostMatrix) -> dict[str, Array]:
    totals = {"fn": sweep.counts.fn, "fp": sweep.counts.fp}
    totals |= {"reviewed": sum(sweep.reviewed)} if sweep.reviewed else {}
    return totals | ({} if costs.matrix is None else {"cost": costs.along(sweep, "cost")})


def _of_threshold(
    kind: Kind, name: str | None, rows: Evaluator, model: str, at: float, costs: CostMatrix
) -> RuleSetting:
    values, sweep = _sweep(rows, model, (at,))
    return _setting(kind, name, at, values, _totals(sweep, costs))


def _setting(
    kind: Kind, name: str | None, chosen: float, values: list[float], totals: Mapping[str, Array]
) -> RuleSetting:
    changes = {
        key: [float(f"{change:.10g}") for change in own - own[values.index(chosen)]]
        for key, own in totals.items()
        if not np.isnan(own).any()
    }
    return RuleSetting(kind=kind, name=name, chosen=chosen, values=values, changes=changes)
