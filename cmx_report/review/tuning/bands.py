"""Tunes a `ReviewBand` rule."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from cmx_report import metrics
from cmx_report.config.checks import Check
from cmx_report.result import RuleOrigin
from cmx_report.review.context import Priority, ReviewContext
from cmx_report.review.tuning.margins import Found, best_within_bounds, tightened, without_rule
from cmx_report.review.tuning.requirements import judge_requirement
from cmx_report.review.tuning.result import TuningResult
from cmx_report.rules import ReviewBand
from cmx_report.stats.arrays import Array
from cmx_report.stats.intervals.combined import each_repeat
from cmx_report.stats.search.bands import Bands, Limit
from cmx_report.stats.search.ranges import Ranges
from cmx_report.stats.search.sequential import level_after_search, monotone_sequence
from cmx_report.stats.summaries.sorted_scores import ScoreKey


class BandSearch:
    """Every pair of a model's thresholds, which are the listed ones or else all."""

    def __init__(self, context: ReviewContext, priority: Priority, model: str) -> None:
        self._context, self._priority, self._model = context, priority, model
        sample = context.tuning.sample
        self._scale, self._scores = sample.scale(model), sample.sorted_scores(ScoreKey(model))
        listed = [] if priority.config.searches_everywhere else context.config.thresholds_of(model)
        self.listed = sorted(listed, key=self._scale.oriented)
        if listed:
            sweep = context.tuning.sweep(model, self._scores.typed(list(map(self._scale.oriented, self.listed))))
        else:
            sweep = self._scores.sweep(self._scores.thresholds(every=True))
        self.bands = Bands(sweep, priority.costs)

    def best(self, ranges: Ranges, margins: Mapping[Check, float], objective: str | None = None) -> Found | None:
        if (band := self.bands.best(objective or self._priority.rule_objective, limits(margins), ranges)) is None:
            return None
        values = {check: float(self.bands.along(check.metric, *np.array([band]).T)[0]) for check in margins}
        return Found(ReviewBand(self._model, *map(self._users_threshold, band)), values)

    def _users_threshold(self, index: int) -> float:
        if self.listed:
            return self.listed[index]
        return self._scale.shortest_threshold(*self._scores.gap(float(self.bands.sweep.thresholds[index])))

    def by_bound(self, ranges: Ranges, check: Check, alpha: float) -> Ranges:
        """The bands that meet a requirement on one threshold alone. That is tested from its safest value inwards."""
        metric, tuning, thresholds = metrics.ALL[check.metric], self._context.tuning, self.bands.sweep.thresholds
        order = np.arange(len(thresholds))[:: 1 if (metric.with_more_alerts == "rises") == check.is_floor else -1]

        def holds(places: Array, level: float) -> Array:
            tables = tuning.tables_at(self._model, thresholds[order[places]].tolist())
            found = (tuning.decisions(table).statistic(check.metric, self._priority.costs) for table in tables)
            return np.array([judge_requirement(self._context, check, each_repeat(one), level).met for one in found])

        passed = order[: monotone_sequence(holds, len(order), alpha)]
        # A reviewed positive is caught, so only the lower threshold decides which are missed.
        if metric.actual_class == 1:
            return ranges.within(passed.min(initial=len(order)), passed.max(initial=-1))
        return ranges.take(np.isin(ranges.owners, passed))


def limits(margins: Mapping[Check, float]) -> list[Limit]:
    moved = {check: tightened(check, margin) for check, margin in margins.items()}
    return [Limit(check.metric, partial(check.met_by, limit=limit), limit) for check, limit in moved.items()]


def tune_band(context: ReviewContext, priority: Priority, model: str, origin: RuleOrigin, alpha: float) -> TuningResult:
    """The model's best band among those that meet the requirements or, if none does, how close one comes."""
    search, checks = BandSearch(context, priority, model), priority.config.require
    is_weighted = context.data.datasets[context.data.tuning].is_weighted or priority.costs.prevalence is not None
    levels, ranges = {check: _level(check, alpha, is_weighted) for check in checks}, search.bands.all
    for check in checks if priority.config.evidence == "bound" else ():
        if metrics.ALL[check.metric].with_more_alerts:
            ranges = search.by_bound(ranges, check, alpha)
    result = best_within_bounds(context, priority, origin, levels, checks, partial(search.best, ranges))
    result = result or without_rule(context, priority, origin, levels, _nearest(search, checks).rule)
    return replace(result, choice=replace(result.choice, n_candidates=len(search.listed) or None))


def _level(check: Check, alpha: float, is_weighted: bool) -> float:
    """A share that rests on the labels at both thresholds can be flattered by picking among so many pairs.

    So can the review rate, if some cases weigh more than others: the search then finds a band that lacks heavy ones.
    """
    is_picked = is_weighted if check.metric == "review_rate" else not metrics.ALL[check.metric].with_more_alerts
    return level_after_search(alpha) if is_picked else alpha


def _nearest(search: BandSearch, checks: list[Check]) -> Found:
    """The band that does best on the first requirement that the cap on reviews, and those before it, rule out."""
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
