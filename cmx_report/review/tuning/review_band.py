"""Chooses, freezes and tunes a `ReviewBand` rule."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from cmx_report import metrics
from cmx_report.config.checks import Check
from cmx_report.result import RuleOrigin
from cmx_report.review.context import Priority, ReviewContext
from cmx_report.review.tuning.assess import assess_fixed_rule
from cmx_report.review.tuning.margins import Found, best_within_bounds, tightened, without_rule
from cmx_report.review.tuning.requirements import judge_requirement
from cmx_report.review.tuning.result import TuningResult
from cmx_report.review.tuning.tuner import Tuner
from cmx_report.rules.review_band import ReviewBand
from cmx_report.stats.arrays import Array, thinned
from cmx_report.stats.intervals.combined import each_repeat
from cmx_report.stats.search.band_pruning import Allowed, PrunedBands
from cmx_report.stats.search.bands import Limit
from cmx_report.stats.search.ranges import Ranges
from cmx_report.stats.search.sequential import level_after_search, monotone_sequence
from cmx_report.stats.summaries.sorted_scores import ScoreKey, SortedScores, ThresholdSweep

# The review curve tries every pair among about twice this many thresholds.
_CURVE_THRESHOLDS = 300


class ReviewBandTuner(Tuner[ReviewBand]):
    """Applies to a binary score that freezes a band, or that is tuned under a priority with a cost for review."""

    def applies(self) -> bool:
        is_tuned = self.may_review and self.stated_threshold is None
        return self.context.task.has_threshold and (is_tuned or self.spec.review_from is not None)

    def frozen(self) -> ReviewBand | None:
        if self.spec.review_from is None or self.stated_threshold is None:
            return None
        return ReviewBand(self.model, self.spec.review_from, self.stated_threshold)

    def tune(self, priority: Priority, origin: RuleOrigin, alpha: float) -> TuningResult:
        """Finds the best band among those that meet the requirements or, if none does, how close one comes."""
        context, checks = self.context, priority.config.require
        if rule := self.frozen():
            return assess_fixed_rule(context, priority, rule, alpha)
        search = BandSearch(context, priority, self.model, self.candidates(priority))
        is_weighted = context.data.datasets[context.data.tuning].is_weighted or priority.costs.prevalence is not None
        levels, allowed = {check: _level(check, alpha, is_weighted) for check in checks}, search.bands.all
        for check in checks if priority.config.evidence == "bound" else ():
            if metrics.ALL[check.metric].with_more_alerts:
                allowed = search.by_bound(allowed, check, alpha)
        within_bounds = partial(best_within_bounds, context, priority, origin, levels, checks)
        result = within_bounds(partial(search.best, allowed))
        # A tighter limit on precision or NPV can lead to bands of ever fewer cases, whose bounds only get wider.
        if result and result.choice.lacks_only_data and (kept := search.keeping_cases(allowed, checks)):
            again = within_bounds(partial(search.best, allowed, also=kept))
            result = again if again and again.choice.status == "ok" else result
        result = result or without_rule(context, priority, origin, levels, _nearest(search, checks).rule)
        return replace(result, choice=replace(result.choice, n_candidates=len(search.listed) or None))

    def review_costs(self, priority: Priority, rule: ReviewBand) -> tuple[Array, Array]:
        """Tries the bands that meet the other requirements by value, on a grid that is densest among the positives."""
        search = BandSearch(self.context, priority, self.model, self.candidates(priority))
        oriented, size = self.context.tuning.sample.scale(self.model).oriented, len(search.thresholds)
        own = np.searchsorted(search.thresholds, list(map(oriented, rule.thresholds)))
        grid = np.r_[thinned(size, _CURVE_THRESHOLDS), search.spread_over_positives(_CURVE_THRESHOLDS), own]
        kept = np.unique(grid.clip(0, size - 1)).astype(np.intp)
        bands, (lower, upper) = search.bands.among(kept), np.triu_indices(len(kept))
        costs = bands.along("cost", lower, upper)
        is_allowed = ~np.isnan(costs)
        for limit in _limits({check: 0 for check in priority.config.require if check.metric != "review_rate"}):
            is_allowed &= limit.is_met(bands.along(limit.key, lower, upper))
        return bands.along("review_rate", lower, upper)[is_allowed], costs[is_allowed]


TUNERS = {ReviewBand: ReviewBandTuner}


class BandSearch:
    """Searches every pair of the `listed` thresholds or, if that is None, of all thresholds."""

    def __init__(self, context: ReviewContext, priority: Priority, model: str, listed: list[float] | None) -> None:
        self._context, self._priority, self._model = context, priority, model
        sample = context.tuning.sample
        self._scale, self._scores = sample.scale(model), sample.sorted_scores(ScoreKey(model))
        self.listed = sorted(listed or (), key=self._scale.oriented)
        if listed:
            self.thresholds = self._scores.typed(list(map(self._scale.oriented, self.listed)))
            sweep_at: Callable[[Array], ThresholdSweep] = context.tuning.sweep(model, self.thresholds).take
        else:
            self.thresholds = self._scores.thresholds(every=True)
            sweep_at = _counter(self._scores, self.thresholds)
        self.bands = PrunedBands(len(self.thresholds), sweep_at, priority.costs)

    def best(
        self, allowed: Allowed, margins: Mapping[Check, float], objective: str | None = None, also: Sequence[Limit] = ()
    ) -> Found | None:
        limits = [*_limits(margins), *also]
        if (band := self.bands.best(objective or self._priority.rule_objective, limits, allowed)) is None:
            return None
        values = {check: self.bands.value(check.metric, band) for check in margins}
        return Found(ReviewBand(self._model, *map(self._users_threshold, band)), values)

    def keeping_cases(self, allowed: Allowed, checks: list[Check]) -> list[Limit]:
        """Floors that keep as many right decisions behind each required precision or NPV as the best band by value."""
        decisions = {metrics.ALL[check.metric].predicted_class for check in checks}
        keys = [key for decision, key in enumerate(("specificity", "recall")) if decision in decisions]
        if not keys:
            return []
        band = self.bands.best(self._priority.rule_objective, _limits(dict.fromkeys(checks, 0)), allowed)
        floors = {key: self.bands.value(key, band) for key in keys} if band else {}
        return [Limit(key, partial(np.less_equal, floor), floor, True) for key, floor in floors.items()]

    def _users_threshold(self, index: int) -> float:
        if self.listed:
            return self.listed[index]
        return self._scale.shortest_threshold(*self._scores.gap(float(self.thresholds[index])))

    def spread_over_positives(self, count: int) -> Array:
        """The first indexes to miss each of `count` evenly spaced shares of the positives, from none to all."""

        def missed(indexes: Array) -> Array:
            rising, places = np.unique(indexes, return_inverse=True)
            return np.asarray(self.bands.sweep_at(rising).counts.fn[places])

        last = np.full(count, len(self.thresholds) - 1)
        targets = np.linspace(0, missed(last)[0], count)
        every = Ranges(np.arange(count), np.zeros_like(last), last)
        return every.where(lambda indexes, target: missed(indexes) >= targets[target]).first

    def by_bound(self, allowed: Allowed, check: Check, alpha: float) -> Allowed:
        """Keeps the bands that meet a requirement which depends on one threshold, by a fixed-sequence test."""
        metric, tuning, thresholds = metrics.ALL[check.metric], self._context.tuning, self.thresholds
        order = range(len(thresholds))[:: 1 if (metric.with_more_alerts == "rises") == check.is_floor else -1]

        def holds(places: Array, level: float) -> Array:
            at = tuning.at_thresholds(self._model, tried := thresholds[order.start + order.step * places])
            found = (at(threshold).statistic(check.metric, self._priority.costs) for threshold in tried)
            return np.array([judge_requirement(self._context, check, each_repeat(one), level).met for one in found])

        passed = order[: monotone_sequence(holds, len(order), alpha)][:: order.step]
        # A reviewed positive is caught, so only the lower threshold decides which are missed.
        if metric.actual_class == 1:
            return allowed._replace(lower=_overlap(allowed.lower, passed))
        return allowed._replace(upper=_overlap(allowed.upper, passed))


def _counter(scores: SortedScores, thresholds: Array) -> Callable[[Array], ThresholdSweep]:
    """Returns a function from rising indexes into the thresholds to the counts at those."""
    # The last digits of a sum of weights or amounts depend on where it is cut, so those are summed once, at them all.
    if any(side.weights is not None or side.amounts for side in scores.classes):
        return scores.sweep(thresholds).take
    return lambda indexes: scores.sweep(thresholds[indexes])


def _overlap(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))


def _limits(margins: Mapping[Check, float]) -> list[Limit]:
    moved = {check: tightened(check, margin) for check, margin in margins.items()}
    return [Limit(check.metric, partial(check.met_by, limit=at), at, check.is_floor) for check, at in moved.items()]


def _level(check: Check, alpha: float, is_weighted: bool) -> float:
    """The level of a requirement's bound, corrected where picking among so many pairs would bias its metric.

    That holds for a share that depends on the labels at both thresholds. It also holds for the review rate of weighted
    cases, since the search then finds a band that lacks heavy ones.
    """
    is_picked = is_weighted if check.metric == "review_rate" else not metrics.ALL[check.metric].with_more_alerts
    return level_after_search(alpha) if is_picked else alpha


def _nearest(search: BandSearch, checks: list[Check]) -> Found:
    """The band that comes closest to the first requirement that cannot be met. A cap on reviews is applied first."""
    margins: dict[Check, float] = {}
    in_order = sorted(checks, key=lambda check: check.metric != "review_rate")
    for check in in_order:
        if check is in_order[-1] or search.best(search.bands.all, margins | {check: 0}, "cost") is None:
            better = metrics.ALL[check.metric].better
            is_improvable = better is not None and check.is_floor == (better == "higher")
            if is_improvable and (found := search.best(search.bands.all, margins, check.metric)):
                return found
            break
        margins[check] = 0
    cheapest = search.best(search.bands.all, margins, "cost")
    assert cheapest
    return cheapest
