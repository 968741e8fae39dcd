"""The figures that gates judge: those of the candidate's worst repeat, and in each fold those of the model chosen."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cmx_report import metrics
from cmx_report.metrics import undefined
from cmx_report.review.context import ReviewContext
from cmx_report.review.evaluator import Decisions, Evaluator
from cmx_report.review.held_out import at_deployed_rules
from cmx_report.review.selection import Selection
from cmx_report.rules import ByFold, DecisionRule
from cmx_report.stats.costs import CostMatrix
from cmx_report.stats.estimators.multilabel import MultilabelTable
from cmx_report.stats.intervals.combined import Envelope, MeanOfParts, WorstOfRepeats, worst_of_repeats
from cmx_report.stats.intervals.statistic import Statistic, Undefined
from cmx_report.stats.intervals.two_groups import group_difference
from cmx_report.stats.summaries.sample import FOLD


def _settings(rule: DecisionRule) -> object:
    """The rule without its model's name, so that two models' rules can be compared."""
    nameless = rule.renamed(lambda _: "")
    return nameless.folds if isinstance(nameless, ByFold) else nameless


@dataclass(frozen=True)
class CandidateFigures:
    """One metric on one set of rows. `selection` is the one that applies to their dataset."""

    context: ReviewContext
    selection: Selection
    evaluator: Evaluator
    key: str
    # Whether lower values are the worse ones.
    is_floor: bool
    costs: CostMatrix
    # Set if the gate reads no bound. What only an `Envelope`'s bounds allow for then has to be in the value.
    is_by_value: bool = False

    def own(self) -> Statistic:
        return self._worst(
            lambda rule: self._at_rules(rule).statistic(self.key, self.costs),
            self._without_rule,
        )

    def _at_rules(self, *rules: DecisionRule) -> Decisions:
        return self.evaluator.at_rules(*rules) if self.is_by_value else at_deployed_rules(self.evaluator, *rules)

    def of_baseline(self) -> Statistic:
        baseline = self.selection.baseline
        if metrics.needs_rule(self.key):
            return self.evaluator.statistic(self.key, baseline, self.selection.rule(baseline), self.costs)
        if self._lacks_scores(baseline):
            return Undefined(undefined.no_scores(baseline))
        return self._over_folds(lambda rows, _: self._without_rule(rows, baseline))

    def _without_rule(self, rows: Evaluator, model: str) -> Statistic:
        if metrics.is_of_measure(self.key):
            return rows.measures.statistic(self.key, model)
        return rows.of_scores(model, [self.key])[self.key]

    def gap(self, factor: float) -> Statistic:
        """The candidate's metric minus `factor` times the baseline's. Both must be defined."""
        baseline = self.selection.baseline

        def at_rule(rule: DecisionRule) -> Statistic:
            base = self.selection.rule(baseline)
            assert base
            return self._at_rules(rule, base).difference(self.key, self.costs, factor)

        def without_rule(rows: Evaluator, model: str) -> Statistic:
            if metrics.is_of_measure(self.key):
                return rows.measures.difference(self.key, model, baseline, factor)
            return rows.score_differences(self.key, [model], baseline, factor)[0]

        return self.selection.corrected(self._worst(at_rule, without_rule))

    def identical_cases(self) -> float:
        """The metric's sample size if the candidate and the baseline have the same rule and outputs, or else 0."""
        rows, models = self.evaluator, (self.selection.candidate, self.selection.baseline)
        rule, base = map(self.selection.rule, models)
        is_one_model = set(self._models) == {models[0]}
        if metrics.is_of_measure(self.key) or not is_one_model or any(map(rows.repeats.names.get, models)):
            return 0
        if rule is None or base is None or _settings(rule) != _settings(base):
            return 0
        table = rows.all_rows.table(rule, base)
        if isinstance(table, MultilabelTable):
            has_difference = bool(np.any(table.flags[0] != table.flags[1]))
        else:
            has_difference = bool(np.any(table.actions[0] != table.actions[1]))
        first, second = (self.context.models[name].positive_when for name in models)
        if has_difference or first != second or len(set(map(rows.all_rows.sample.fingerprint, models))) > 1:
            return 0
        return self._counted_cases(rule)

    def _counted_cases(self, rule: DecisionRule) -> float:
        """The cases in a proportion's denominator. Any other metric counts every case."""
        rows, (name, of_class) = self.evaluator, metrics.split_key(self.key)
        metric, positive = metrics.ALL[name], self.context.task.class_index(of_class)
        if metric.cells is None or positive is None or not metric.needs_labels:
            return rows.labelled_cases if metric.needs_labels else rows.cases
        table = rows.table(rule)
        if isinstance(table, MultilabelTable):
            truth, flagged = table.truth[positive], table.flags[0, positive]
        else:
            truth, flagged = table.actual == positive, table.decided.actions[0] == positive
        cells = (metrics.CELLS[cell] for side in metric.cells for cell in side.split())
        return sum(float(table.cases[(truth == actual) & (flagged == said)].sum()) for actual, said in cells)

    def against_group(self, group: Evaluator, factor: float) -> tuple[Statistic, Statistic, Statistic]:
        """The metric here, that in another group of cases, and the first minus `factor` times the second.

        Of repeats, they are those of the one whose gap is worst.
        """
        theirs = replace(self, evaluator=group).own()
        sides = (figure.parts if isinstance(figure, WorstOfRepeats) else [figure] for figure in (self.own(), theirs))
        pairs = list(zip(*sides, strict=False))
        gap = worst_of_repeats([group_difference(here, there, factor) for here, there in pairs], self.is_floor)
        own, theirs = pairs[gap.index if isinstance(gap, WorstOfRepeats) else 0]
        return own, theirs, gap

    @property
    def _models(self) -> dict[str, list[str]]:
        """Each model that is judged, with its folds."""
        if not self.selection.folds:
            return {self.selection.candidate: []}
        found: dict[str, list[str]] = {}
        for fold in self.evaluator.sample.slice_values(FOLD):
            found.setdefault(self.selection.folds.candidates[fold], []).append(fold)
        return found

    def _lacks_scores(self, model: str) -> bool:
        return self.context.models[model].kind == "prediction" and not metrics.is_of_measure(self.key)

    def _worst(
        self, at_rule: Callable[[DecisionRule], Statistic], of_scores: Callable[[Evaluator, str], Statistic]
    ) -> Statistic:
        repeats, rule = self.context.repeats, self.selection.rule(self.selection.candidate)
        if metrics.needs_rule(self.key):
            if rule is None:
                return Undefined(undefined.no_rule(self.selection.candidate))
            turns = max(len(repeats.of(model)) for model in rule.models)
            found = [at_rule(repeats.rule(rule, turn)) for turn in range(turns)]
            found = [one.parts[-1] if self.is_by_value and isinstance(one, Envelope) else one for one in found]
            return worst_of_repeats(found, self.is_floor)
        if lacking := next(filter(self._lacks_scores, self._models), None):
            return Undefined(undefined.no_scores(lacking))

        def in_turn(turn: int) -> Statistic:
            return self._over_folds(lambda rows, model: of_scores(rows, repeats.name(model, turn)))

        turns = max(len(repeats.of(model)) for model in self._models)
        return worst_of_repeats(list(map(in_turn, range(turns))), self.is_floor)

    def _over_folds(self, of_scores: Callable[[Evaluator, str], Statistic]) -> Statistic:
        """Different models' scores cannot be pooled, so each is measured on its own folds."""
        models = self._models
        if len(models) == 1:
            return of_scores(self.evaluator, next(iter(models)))
        parts, shares, total = [], [], float(self.evaluator.class_weights.sum())
        for model, folds in models.items():
            rows = self.evaluator.in_folds(folds)
            parts.append(of_scores(rows, model))
            shares.append(float(rows.class_weights.sum()) / total)
        return next((part for part in parts if math.isnan(part.value)), MeanOfParts(tuple(parts), tuple(shares)))
