"""Finds a model's best threshold under one priority, among those that meet its requirements."""

from dataclasses import dataclass

import numpy as np

from cmx_report import metrics
from cmx_report.config.checks import Check
from cmx_report.review.assess import finite
from cmx_report.review.study import Goal, Study
from cmx_report.stats.arrays import Array, thinned
from cmx_report.stats.figure import Figure
from cmx_report.stats.optimum import lowest
from cmx_report.stats.rules import ScoreKey
from cmx_report.stats.tally import Sweep

_RISES_WITH_ALERTS = ("recall", "fpr", "alert_rate")
_PROBES = 24
# With one false alarm fewer, these get no worse and stay defined.
_STEADY = {"cost", "accuracy", "balanced_accuracy", "youden", "f1", "f2", "specificity", "fnr", *_RISES_WITH_ALERTS}
# Shares of the cases at which Learn-then-Test tries a cut. They crowd the end where the metric is best.
_GRID = np.array([0.0005, 0.001, 0.002, 0.004, 0.007, 0.01, 0.015, 0.02, 0.03, 0.04, 0.06, 0.08])
_GRID = np.r_[_GRID, 0.1, 0.13, 0.16, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.7, 0.8, 0.9, 0.95]
_FEWEST_ON_GRID = 10


def bound_of(figure: Figure, check: Check, tail: float) -> float:
    """The bound that a check has to hold at."""
    return figure.bounds(tail)[0 if check.is_floor else 1]


def tie_keys(study: Study, goal: Goal, sweep: Sweep) -> list[Array]:
    """The objective, as something to make small, and then what breaks its ties."""
    counts, keys = sweep.counts, [goal.sign * goal.pricing.along(sweep, goal.objective)]
    if goal.spec.maximize:
        return [*keys, *([goal.pricing.along(sweep, "cost")] if goal.spec.costs else []), counts.fp, counts.fn]
    miss, false_alarm = study.mean_cost(goal, "fn"), study.mean_cost(goal, "fp")
    if miss != false_alarm:
        keys.append(counts.fn if miss > false_alarm else counts.fp)
    return [*keys, counts.tp + counts.fp]


@dataclass(frozen=True)
class Pick:
    threshold: float
    value: float


class Search:
    def __init__(
        self, study: Study, goal: Goal, model: str, tail: float, candidates: list[float] | None, by_bound: bool
    ) -> None:
        """With no `candidates`, every threshold is tried. `tail` is each requirement's share of the error rate."""
        self._study, self._goal, self._model, self._tail = study, goal, model, tail
        self._assessor, self._checks, self.by_bound = study.tuning, goal.spec.require, by_bound
        self._scale, self._tally = self._assessor.sample.scale(model), self._assessor.sample.tally(ScoreKey(model))
        self._candidates = None if candidates is None else sorted(candidates, key=self._scale.cut)
        cuts = self._cuts()
        self.sweep = self._tally.sweep(cuts) if candidates is None else self._assessor.sweep(model, cuts)
        self.values = [goal.pricing.along(self.sweep, check.metric) for check in self._checks]
        self.by_value = [
            np.asarray(check.met_by(each, check.offset)) for check, each in zip(self._checks, self.values, strict=True)
        ]
        self.meets = list(map(self._by_bound, self._checks, self.by_value)) if by_bound else self.by_value
        self.allowed = np.all([np.ones(len(self.sweep.cuts), bool), *self.meets], axis=0)
        self.index = lowest(tie_keys(study, goal, self.sweep), self.allowed)

    @property
    def pick(self) -> Pick | None:
        if self.index is None:
            return None
        value = finite(self._goal.pricing.along(self.sweep.take(np.array([self.index])), self._goal.objective)[0])
        return Pick(self.threshold(self.index), value or 0.0)

    def threshold(self, index: int) -> float:
        if self._candidates is not None:
            return self._candidates[index]
        return self._scale.shortest_threshold(*self._tally.gap(self.sweep.cuts[index]))

    def tail_of(self, check: Check) -> float:
        is_monotone = metrics.ALL[check.metric].tunable == "monotone"
        return self._tail if is_monotone else self._tail / len(self.sweep.cuts)

    def figures(self, check: Check, indexes: Array) -> list[Figure]:
        tables = self._assessor.tables_at(self._model, self.sweep.cuts[indexes].tolist())
        return [self._assessor.decisions(table, self._goal.pricing).figure(check.metric) for table in tables]

    def _cuts(self) -> Array:
        if self._candidates is not None:
            return self._tally.typed([self._scale.cut(each) for each in self._candidates])
        on_grid = [check for check in self._checks if metrics.ALL[check.metric].tunable == "grid"]
        if self.by_bound and on_grid:
            shares = _GRID[_GRID * sum(self._assessor.class_cases) >= _FEWEST_ON_GRID]
            # Precision is about the cases above a cut, and NPV about those below.
            below = [
                1 - np.r_[shares, 1] if check.metric in ("precision", "fdr") else np.r_[shares, 0.99]
                for check in on_grid
            ]
            return self._tally.quantile_cuts(np.concatenate(below))
        may_skip = self._goal.objective in _STEADY and all(map(_prefers_fewer_errors, self._checks))
        return self._tally.cuts(every=not may_skip)

    def _by_bound(self, check: Check, by_value: Array) -> Array:
        def holds(indexes: Array) -> Array:
            bounds = [bound_of(figure, check, self.tail_of(check)) for figure in self.figures(check, indexes)]
            return np.asarray(check.met_by(np.array(bounds), check.offset))

        meets, hopeful = np.zeros(len(by_value), bool), np.flatnonzero(by_value)
        if metrics.ALL[check.metric].tunable == "grid":
            meets[hopeful] = holds(hopeful) if len(hopeful) else False
            return meets
        # From the safest cut inwards, stopping at the first that fails: that order is what needs no correction.
        ordered = hopeful if (check.metric in _RISES_WITH_ALERTS) == check.is_floor else hopeful[::-1]
        passed, failed = 0, len(ordered)
        while passed < failed:
            probes = passed + thinned(failed - passed, _PROBES)
            good = int(np.argmin(np.r_[holds(ordered[probes]), False]))
            passed = int(probes[good - 1]) + 1 if good else passed
            failed = int(probes[good]) if good < len(probes) else failed
        meets[ordered[:passed]] = True
        return meets


def _prefers_fewer_errors(check: Check) -> bool:
    """Whether dropping a false alarm can never break the check, which lets most cuts be skipped."""
    better = "lower" if check.metric == "alert_rate" else metrics.ALL[check.metric].better
    return check.metric in _STEADY and better == ("higher" if check.is_floor else "lower")
