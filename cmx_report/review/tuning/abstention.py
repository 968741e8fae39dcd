"""Chooses, freezes and tunes an `Abstention` rule."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np

from cmx_report import metrics
from cmx_report.config.checks import Check
from cmx_report.result import RuleOrigin, RulePart, Steps
from cmx_report.review.context import Priority, ReviewContext
from cmx_report.review.curves import as_steps
from cmx_report.review.tuning.assess import assess_fixed_rule, at_rule
from cmx_report.review.tuning.class_scores import class_rule
from cmx_report.review.tuning.margins import Found, best_within_bounds, tightened, without_rule
from cmx_report.review.tuning.result import TuningResult
from cmx_report.review.tuning.sliders import slider_stops
from cmx_report.review.tuning.tuner import Tuner
from cmx_report.rules import DecisionRule, TopScoreBins
from cmx_report.rules.abstention import Abstention
from cmx_report.stats.arrays import Array
from cmx_report.stats.search.abstention import CHANCE_CORRECTED, AbstentionSweep, chance_corrected
from cmx_report.stats.search.bands import AUTOMATIC_ACCURACY
from cmx_report.stats.search.optimum import lowest
from cmx_report.stats.search.ranges import Ranges
from cmx_report.stats.search.sequential import level_after_search
from cmx_report.stats.summaries.sorted_scores import ScoreKey


class AbstentionTuner(Tuner[Abstention]):
    """Applies to a multiclass model with scores that freezes a threshold, or whose priority has a cost for review."""

    def applies(self) -> bool:
        has_class_scores = self.context.models[self.model].kind == "scores"
        return has_class_scores and (self.may_review or self.spec.frozen_threshold is not None)

    def fixed(self, priority: Priority) -> Abstention | None:
        if self.spec.frozen_threshold is None:
            return None
        return Abstention(self.model, class_rule(self.context, priority, self.model), self.spec.frozen_threshold)

    def tune(self, priority: Priority, origin: RuleOrigin, alpha: float) -> TuningResult:
        if rule := self.fixed(priority):
            return assess_fixed_rule(self.context, priority, rule, alpha)
        return _best_threshold(self.context, priority, self.model, origin, alpha)

    def review_costs(self, priority: Priority, rule: Abstention) -> tuple[Array, Array]:
        values = AbstentionSearch(self.context, priority, self.model).values
        return values["review_rate"], values["cost"]

    def sliders(self, rule: Abstention | None, dataset: str) -> Iterator[RulePart]:
        context, sample = self.context, self.context.evaluators[dataset].sample
        keys = [ScoreKey(self.model, index) for index in context.task.target_classes]
        stops = sorted(slider_stops(context, keys) | ({rule.threshold} if rule else set()))
        bins = TopScoreBins(self.model, tuple(map(sample.scale(self.model).oriented, stops)))
        table = sample.table([class_rule(context, context.primary, self.model), bins], groups=1)
        named, matrix = table.actions[0], context.primary.costs.matrix
        prices = 1 - np.eye(table.n_classes) if matrix is None else matrix

        def steps(values: Array) -> Steps:
            return as_steps(np.bincount(table.actions[1], table.weight.total * values, len(stops) + 1)[::-1])

        yield RulePart(
            stops=stops[::-1],
            positive=steps(named == table.actual),
            negative=steps(named != table.actual),
            varying_costs={"fp": steps(prices[table.actual, named]), "fn": steps(prices.diagonal()[table.actual])},
        )


TUNERS = {Abstention: AbstentionTuner}


class AbstentionSearch:
    """The distinct thresholds on a model's highest score, rising. `values` has each metric in shape (thresholds,)."""

    def __init__(self, context: ReviewContext, priority: Priority, model: str) -> None:
        sample, self._when_sure = context.tuning.sample, class_rule(context, priority, model)
        by_class = [sample.sorted_scores(ScoreKey(model, index)) for index in context.task.target_classes]
        # Each case's highest score is among these. Of probabilities, the highest is at least about 1 / classes.
        scores = np.unique(np.concatenate([side.scores for own in by_class for side in own.classes])).astype(float)
        scores = scores[(scores >= 0.9 / len(by_class)) | (scores == scores[0]) | (not sample.sums_to_one(model))]
        table = sample.table([self._when_sure, TopScoreBins(model, (*scores.tolist(), np.inf))], groups=1)
        occupied = np.unique(table.actions[1]) - 1
        along = AbstentionSweep.of(table, priority.costs).along()
        self.values = {key: values[np.r_[occupied, -1]] for key, values in along.items()}
        for key in {priority.rule_objective, *(check.metric for check in priority.config.require)}:
            if key in CHANCE_CORRECTED:
                self.values[key] = chance_corrected(table, key, np.r_[occupied + 1, len(scores) + 1])
        self._scale, self._above = sample.scale(model), np.r_[scores[occupied], np.inf]
        self._below = np.r_[-np.inf, scores[occupied]]
        # On a grid these are the lower edges of bins, and the scores reach up to the next edge.
        if any(own.grid for own in by_class):
            self._below = np.r_[
                -np.inf, np.nextafter(self._above[1:-1], -np.inf), max(own.extremes[1] for own in by_class)
            ]

    def rule(self, index: int) -> Abstention:
        threshold = self._scale.shortest_threshold(float(self._below[index]), float(self._above[index]))
        return Abstention(self._when_sure.model, self._when_sure, threshold)

    @property
    def all(self) -> Ranges:
        return Ranges(np.zeros(1, int), np.zeros(1, int), np.array([len(self._above) - 1]))

    def is_monotone(self, key: str) -> bool:
        """Whether the metric never falls as more cases are reviewed, so that bisection can apply a limit on it."""
        if key in CHANCE_CORRECTED:
            return bool(np.all(np.diff(self.values[key]) >= -1e-12))
        return key not in ("cost", AUTOMATIC_ACCURACY)

    def where(self, ranges: Ranges, holds: Callable[[DecisionRule], bool]) -> Ranges:
        """The thresholds at which a condition holds. It may change only once as more cases are reviewed."""
        return ranges.where(lambda indexes, _: np.array([holds(self.rule(index)) for index in indexes], bool))


def _best_threshold(
    context: ReviewContext, priority: Priority, model: str, origin: RuleOrigin, alpha: float
) -> TuningResult:
    """The best threshold among those that meet the requirements or, if none does, how close one comes."""
    search, checks = AbstentionSearch(context, priority, model), priority.config.require
    picked = [check for check in checks if not search.is_monotone(check.metric)]
    levels = {check: level_after_search(alpha) if check in picked else alpha for check in checks}

    def meets(check: Check, rule: DecisionRule) -> bool:
        return at_rule(context, priority, rule, check, alpha).met

    def loss(rule: DecisionRule) -> float:
        return priority.sign * context.tuning.at_rules(rule).statistic(priority.rule_objective, priority.costs).value

    allowed = nearest = search.all
    steady = sorted((check for check in checks if check not in picked), key=lambda one: one.metric != "review_rate")
    for check in steady:
        allowed = search.where(allowed, partial(meets, check))
        nearest = allowed if len(allowed.first) else nearest

    def best(margins: Mapping[Check, float]) -> Found | None:
        indexes = np.arange(len(search.values["cost"]))
        is_allowed = (indexes >= allowed.first.min(initial=len(indexes))) & (indexes <= allowed.last.max(initial=-1))
        for check, margin in margins.items():
            is_allowed &= check.met_by(search.values[check.metric], tightened(check, margin))
        keys = [key for key in (priority.rule_objective, "cost", "review_rate") if key in search.values]
        if priority.rule_objective not in search.values and is_allowed.any():
            # Such a metric can only gain from more reviews, so the last threshold is best, with any that tie with it.
            last = int(np.flatnonzero(is_allowed)[-1])
            least = loss(search.rule(last)) + 1e-12
            is_allowed &= indexes >= search.where(allowed.within(0, last), lambda rule: loss(rule) <= least).first.min(
                initial=last
            )
        index = lowest([metrics.ALL[key].sign * search.values[key] for key in keys], is_allowed)
        if index is None:
            return None
        return Found(search.rule(index), {check: search.values[check.metric][index] for check in margins})

    result = best_within_bounds(context, priority, origin, levels, picked, best)
    if result:
        return result
    if picked and len(allowed.first):
        check, indexes = picked[0], np.arange(allowed.first[0], allowed.last[0] + 1)
        values = search.values[check.metric][indexes]
        closest = np.nan_to_num(values if check.is_floor else -values, nan=-np.inf).argmax()
        return without_rule(context, priority, origin, levels, search.rule(int(indexes[closest])))
    # Reviews help every monotone requirement but their own cap, unless they leave nothing to decide.
    is_cap_unmet = nearest.last[0] == search.all.last[0] and any(check.metric == "review_rate" for check in steady)
    index = 0 if is_cap_unmet and not len(allowed.first) else min(nearest.last[0], search.all.last[0] - 1)
    return without_rule(context, priority, origin, levels, search.rule(int(index)))
