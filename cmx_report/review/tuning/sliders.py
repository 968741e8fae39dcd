"""The figures behind the rule explorer's sliders: what moving each of a rule's thresholds would change."""

from collections.abc import Mapping

import numpy as np

from cmx_report.result import RuleSetting, RuleSettings
from cmx_report.review.context import ReviewContext
from cmx_report.review.curves import round_values
from cmx_report.review.evaluator import Evaluator
from cmx_report.review.selection import Selection
from cmx_report.review.subsets import Subset
from cmx_report.review.tuning.tuner import tuner_class
from cmx_report.stats.arrays import Array
from cmx_report.stats.costs import CostMatrix
from cmx_report.stats.estimators.multilabel import MultilabelTable
from cmx_report.stats.summaries.sorted_scores import ScoreKey, ThresholdSweep


def rule_settings(context: ReviewContext, selection: Selection, whole: Subset, model: str) -> RuleSettings | None:
    """The sliders of the candidate on the dataset of page one, if its rule or the baseline's is compound."""
    chosen = [selection.rule(model), selection.rule(selection.baseline)]
    rule, base = (own.as_deployed if own else None for own in chosen)
    is_shown = (whole.dataset, model) == (context.measured_on, selection.candidate)
    if not (is_shown and rule and (rule.is_compound or (base and base.is_compound))):
        return None
    rows, costs = whole.evaluator, context.primary.costs
    with np.errstate(all="ignore"):
        settings = list(tuner_class(type(rule))(context, rule.model).sliders(rule, rows, costs))
    table, cost = rows.table(rule), rows.at_rules(rule).statistic("cost", costs).value
    if isinstance(table, MultilabelTable) or context.task.has_threshold:
        counts = table.label_counts() if isinstance(table, MultilabelTable) else table.counts()
        totals = {"fn": np.sum(counts.fn), "fp": np.sum(counts.fp)}
    else:
        totals = {"errors": table.weight.total @ (table.decided.actions[0] != table.actual)}
    totals |= {"reviewed": table.reviewed().sum()} if table.has_review else {}
    totals |= {} if np.isnan(cost) else {"cost": cost}
    return RuleSettings(totals=totals, weight=table.weight.total.sum(), settings=settings) if settings else None


def slider_sweep(rows: Evaluator, model: str, chosen: tuple[float, ...]) -> tuple[list[float], ThresholdSweep]:
    """A slider's stops and the counts at them, starting with the stop that flags most.

    The stops are round numbers, quantiles of the positives' scores, and the `chosen` thresholds.
    """
    scores, scale = rows.sample.sorted_scores(ScoreKey(model)), rows.sample.scale(model)
    among_positives = (scale.shortest_threshold(*scores.gap(at)) for at in scores.quantiles(np.linspace(0, 1, 21), 1))
    rounded = round_values(*sorted(scale.sign * end for end in scores.extremes))
    values = sorted({*rounded, *among_positives, *chosen}, key=scale.oriented)
    return values, rows.sweep(model, scores.typed(list(map(scale.oriented, values))))


def sweep_totals(sweep: ThresholdSweep, costs: CostMatrix) -> dict[str, Array]:
    """The figures that the explorer shows, each in shape (stops,)."""
    totals = {"fn": sweep.counts.fn, "fp": sweep.counts.fp}
    totals |= {"reviewed": sum(sweep.reviewed)} if sweep.reviewed else {}
    return totals | ({} if costs.matrix is None else {"cost": costs.along(sweep, "cost")})


def threshold_slider(
    kind: str, name: str | None, rows: Evaluator, model: str, at: float, costs: CostMatrix
) -> RuleSetting:
    """The slider of one threshold on a binary score, which is set to `at`."""
    values, sweep = slider_sweep(rows, model, (at,))
    return slider(kind, name, at, values, sweep_totals(sweep, costs))


def slider(kind: str, name: str | None, chosen: float, values: list[float], totals: Mapping[str, Array]) -> RuleSetting:
    """Each of `totals` has shape (values,), and is stored as its change from the value that is `chosen`."""
    changes = {
        key: [float(f"{change:.10g}") for change in own - own[values.index(chosen)]]
        for key, own in totals.items()
        if not np.isnan(own).any()
    }
    return RuleSetting(kind=kind, name=name, chosen=chosen, values=values, changes=changes)
