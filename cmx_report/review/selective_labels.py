"""Selective labels (verification bias): tests whether having a label follows the decisions, and corrects for it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cmx_report.facts.findings import DecisionGap
from cmx_report.metrics import undefined
from cmx_report.review.context import ReviewContext
from cmx_report.review.evaluator import Evaluator
from cmx_report.review.pending import PendingEvaluator
from cmx_report.rules import DecisionRule, Threshold
from cmx_report.stats.arrays import Array
from cmx_report.stats.intervals.proportions import proportion
from cmx_report.stats.intervals.statistic import Statistic
from cmx_report.stats.intervals.unpaired import UnpairedDifference
from cmx_report.stats.summaries.contingency import ContingencyTable
from cmx_report.stats.summaries.sorted_scores import ScoreKey
from cmx_report.tasks import Task

# The chance of calling labels selective that are missing at random.
_ALPHA = 0.01
# With many rows any gap is significant, so it must also be this large as an odds ratio...
_MATERIAL_ODDS_RATIO = 1.25
# ...and must move one group's weight against the rest by this factor.
_MATERIAL_REWEIGHTING = 1.01
# Rows that no labelled row can stand for are ignored up to this share of the smallest class.
_NEGLIGIBLE = 0.01


@dataclass(frozen=True)
class LabelSelection:
    """Labels that follow the decisions, and the labelled rows reweighted to undo that."""

    largest_gap: DecisionGap
    # None if some combination of decisions has many rows and no label at all.
    reweighted: Evaluator | None


def label_selection(
    task: Task, labelled: Evaluator, unlabelled: Evaluator, rules: Sequence[DecisionRule], unlabelled_share: float
) -> LabelSelection | None:
    """None if labels look missing at random, given the decisions of `rules`: the candidate's and the baseline's.

    `unlabelled_share` is the share of the unlabelled rows that these labelled ones stand for, which is below 1 on
    one side of a split.
    """
    if (gap := _largest_gap(task, labelled, unlabelled, rules, unlabelled_share, _ALPHA)) is None:
        return None
    return LabelSelection(gap, _reweighted(labelled, rules, unlabelled.table(*rules), unlabelled_share))


def uneven_labelling(context: ReviewContext, rows: Evaluator) -> DecisionGap | None:
    """How the rows whose label is pending differ from the rest: in their decisions or, failing that, their scores."""
    if not (isinstance(rows, PendingEvaluator) and rows.labelled and rows.pending):
        return None
    strata, tests = context.strata, list[tuple[list[DecisionRule], float | None]]()
    if strata.rules:
        tests.append(([context.repeats.rule(rule, 0) for rule in strata.rules], None))
    if strata.banded:
        model = context.repeats.name(strata.banded, 0)
        scores, scale = rows.all_rows.sample.sorted_scores(ScoreKey(model)), rows.all_rows.sample.scale(model)
        edges = (scale.shortest_threshold(*scores.gap(edge)) for edge in scores.quantiles(np.array([0.1, 0.5, 0.9])))
        tests += [([Threshold(model, edge)], edge) for edge in edges]
    for rules, edge in tests:
        if gap := _largest_gap(context.task, rows.labelled, rows.pending, rules, 1, _ALPHA / len(tests)):
            return gap._replace(beyond=edge)
    return None


def _largest_gap(
    task: Task, labelled: Evaluator, unlabelled: Evaluator, rules: Sequence[DecisionRule], share: float, alpha: float
) -> DecisionGap | None:
    known, unknown = labelled.table(*rules), unlabelled.table(*rules)
    size_ratio = share * float(unknown.weight.total.sum() / known.weight.total.sum())
    groups = list(zip(_groups(task, known, rules), _groups(task, unknown, rules), strict=True))
    gaps = []
    for (model, action, in_known), (_, _, in_unknown) in groups:
        rates = _rate(known, in_known), _rate(unknown, in_unknown)
        gap = DecisionGap(model, action, rates[0].value, rates[1].value)
        if _is_material(gap, size_ratio):
            low, high = UnpairedDifference(*rates).bounds(alpha / 2 / len(groups))
            if low > 0 or high < 0:
                gaps.append(gap)
    return max(gaps, key=lambda gap: abs(gap.labelled_rate - gap.unlabelled_rate), default=None)


def _groups(
    task: Task, table: ContingencyTable, rules: Sequence[DecisionRule]
) -> Iterator[tuple[str | None, int | None, Array]]:
    """Yields each model and action whose rate is compared, with its mask [cell], and last the disagreements."""
    for rule, decided in zip(rules, table.actions, strict=True):
        for action in [*task.target_classes, *range(table.n_classes, rule.n_actions(table.n_classes))]:
            yield rule.model, action, decided == action
    if len(rules) > 1:
        yield None, None, table.actions[0] != table.actions[1]


def _rate(table: ContingencyTable, cells: Array) -> Statistic:
    heaviest = float(table.typical_weights().max())
    return proportion(table, cells, ~cells, (heaviest, heaviest), undefined.NO_CASES)


def _is_material(gap: DecisionGap, size_ratio: float) -> bool:
    """`size_ratio` is the weight of the unlabelled rows over that of the labelled ones."""
    known, unknown = gap.labelled_rate, gap.unlabelled_rate

    def ratio(first: float, second: float) -> float:
        return 1.0 if first == second else max(first, second) / min(first, second) if first and second else math.inf

    overall = (known + size_ratio * unknown) / (1 + size_ratio)
    return (
        ratio(known * (1 - unknown), unknown * (1 - known)) >= _MATERIAL_ODDS_RATIO
        and ratio(known * (1 - overall), overall * (1 - known)) >= _MATERIAL_REWEIGHTING
    )


def _reweighted(
    labelled: Evaluator, rules: Sequence[DecisionRule], unknown: ContingencyTable, share: float
) -> Evaluator | None:
    """Post-stratification: within each combination of decisions, the labelled rows take on the others' weight."""
    known = labelled.table(*rules)

    def by_decisions(table: ContingencyTable, values: Array) -> Array:
        totals = np.zeros(table.n_actions)
        np.add.at(totals, tuple(table.actions), values)
        return totals

    present, absent = by_decisions(known, known.weight.total), share * by_decisions(unknown, unknown.weight.total)
    is_covered = present > 0
    factors = 1 + np.divide(absent, present, out=np.zeros(present.shape), where=is_covered)
    class_totals = known.by_class(known.weight.total * factors[tuple(known.actions)])
    if absent[~is_covered].sum() > _NEGLIGIBLE * class_totals[class_totals > 0].min():
        return None
    typical_weights = by_decisions(known, known.weight.squares)[is_covered] / present[is_covered]
    return labelled.reweighted(rules, factors, float((typical_weights * factors[is_covered]).max()))
