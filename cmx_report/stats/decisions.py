"""Every metric of a table of decisions as a figure, alone or against a second rule on the same cases."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from cmx_report import metrics, text
from cmx_report.metrics import Counts, Metric
from cmx_report.stats.arrays import Array
from cmx_report.stats.figure import Figure, Transformed, Undefined
from cmx_report.stats.pricing import CELLS, Pricing
from cmx_report.stats.resampling import Margins, Resampled, Resampler
from cmx_report.stats.shares import share
from cmx_report.stats.table import Table

Formula = Callable[[Margins], Array]

# Metrics that rise with a proportion inherit its exact interval.
_VIA_SHARE: dict[str, tuple[tuple[str, str], Callable[[float], float]]] = {
    "f1": (("tp", "fp fn"), lambda overlap: 2 * overlap / (1 + overlap)),
    "class_ratio": (("tp fn", "fp tn"), lambda share: share / (1 - share) if share < 1 else math.inf),
}
NO_COSTS = "the priority states no costs"


class Decisions:
    def __init__(self, table: Table, classes: Sequence[str], pricing: Pricing, seed: int, draws: int) -> None:
        self.table, self.classes, self.pricing = table, list(classes), pricing
        self._seed, self._draws = seed, draws
        self._is_binary = table.classes == 2

    @cached_property
    def _resampler(self) -> Resampler:
        return Resampler(self.table, self.pricing, self._seed, self._draws)

    @cached_property
    def _typical_weights(self) -> Array:
        return self.table.typical_weights()

    def figure(self, key: str) -> Figure:
        name, of_class = metrics.split_key(key)
        metric = metrics.ALL[name]
        if name == "cost" and self.pricing.matrix is None:
            return Undefined(NO_COSTS)
        if name == "accuracy" and not self._is_binary:
            is_right, step = self.table.actual == self.table.decided[0], float(self._typical_weights.max())
            return share(self.table, is_right, ~is_right, (step, step), metric.undefined_when)
        if not self.pricing.restates(key) and (metric.share or name in _VIA_SHARE):
            return self._share(metric, 1 if of_class is None else self.classes.index(of_class))
        formula, left_out = self._formula(key, 0)
        figure = Resampled(
            self._resampler, lambda rules: formula(rules[0]), metric.range, left_out, name in metrics.AVERAGES
        )
        return self._checked(figure, key)

    def difference(self, key: str, factor: float = 1) -> Figure:
        """The first rule's metric minus `factor` times the second's."""
        metric = metrics.lookup(key)
        if key == "cost" and self.pricing.matrix is None:
            return Undefined(NO_COSTS)
        (own, left_out), (other, other_left_out) = self._formula(key, 0), self._formula(key, 1)
        low, high = metric.range
        figure = Resampled(
            self._resampler,
            lambda rules: own(rules[0]) - factor * other(rules[1]),
            (low - factor * high, high - factor * low),
            left_out or other_left_out,
            key in metrics.AVERAGES,
        )
        return self._checked(figure, key)

    def _checked(self, figure: Figure, key: str) -> Figure:
        present = self.table.by_class(self.table.weight.total) > 0
        if math.isnan(figure.value):
            is_restated = self.pricing.restates(key) and not present.all()
            return Undefined((metrics.COST if is_restated else metrics.lookup(key)).undefined_when)
        if key == "cost" and not all(present[CELLS[cell][0]] for cell in self.pricing.varying):
            reason = "a class whose cost varies by case is absent, so its errors could cost any amount"
            return Transformed(figure, lambda bound: math.nan, figure.value, None, reason)
        return figure

    def _share(self, metric: Metric, positive: int) -> Figure:
        is_actual, is_named = self.table.actual == positive, self.table.decided[0] == positive
        weights = self._typical_weights
        step = {1: float(weights[positive]), 0: float(np.delete(weights, positive).max())}
        sides, function = _VIA_SHARE.get(metric.name, (metric.share, None))
        assert sides
        inside, outside = (
            np.any([(is_actual == CELLS[cell][0]) & (is_named == CELLS[cell][1]) for cell in side.split()], axis=0)
            for side in sides
        )
        step_in, step_out = (max(step[CELLS[cell][0]] for cell in side.split()) for side in sides)
        reason = metric.undefined_when if self._is_binary else _CLASS_REASONS[metric.name]
        figure = share(self.table, inside, outside, (step_out, step_in), reason)
        if function is None or math.isnan(figure.value):
            return figure
        total = self.table.weight.total
        counts = Counts(*(total[(is_actual == actual) & (is_named == named)].sum() for actual, named in CELLS.values()))
        if math.isinf(function(figure.value)):
            return Undefined(reason)
        return Transformed(figure, function, float(metric.of(counts)), figure.method)

    def _formula(self, key: str, rule: int) -> tuple[Formula, str | None]:
        name, of_class = metrics.split_key(key)
        if name == "cost":
            return self._cost, None
        if self._is_binary:
            restate = self.pricing.restated if self.pricing.restates(key) else lambda counts: counts
            metric = metrics.AT_THRESHOLD[name]
            return lambda m: metric.of(restate(Counts(m.hits[1], m.missed[0], m.missed[1], m.hits[0]))), None
        if of_class is not None:
            index = self.classes.index(of_class)
            return lambda margins: _per_class(name, Margins(*(each[index] for each in margins))), None
        if name in _OVERALL:
            return _OVERALL[name], None
        kind, averaged = name.split("_")
        return self._average(kind, averaged, rule)

    def _cost(self, margins: Margins) -> Any:
        totals = margins.hits + margins.missed
        if not self._is_binary:
            return margins.cost.sum(axis=0) / totals.sum(axis=0)
        negative, positive = self.pricing.class_scales(totals[0], totals[1])
        return margins.cost[0] * negative + margins.cost[1] * positive

    def _average(self, kind: str, name: str, rule: int) -> tuple[Formula, str | None]:
        with np.errstate(all="ignore"):
            defined = np.isfinite(_per_class(name, Margins(*self._resampler.observed[rule]))[:, 0])

        def formula(margins: Margins) -> Any:
            kept = Margins(*(each[defined] for each in margins))
            weights = kept.hits + kept.missed if kind == "weighted" else np.ones(kept.hits.shape)
            return (_per_class(name, kept) * weights).sum(axis=0) / weights.sum(axis=0)

        return formula, left_out([each for each, counted in zip(self.classes, defined, strict=True) if not counted])


def left_out(classes: list[str]) -> str | None:
    return f"leaves out {text.listed(classes)}, for which it is undefined" if classes else None


_CLASS_REASONS = {
    "recall": "the class does not occur",
    "precision": "the class is never predicted",
    "f1": "the class neither occurs nor is predicted",
}


def _per_class(name: str, margins: Margins) -> Any:
    return metrics.AT_THRESHOLD[name].of(Counts(margins.hits, margins.wrongly_named, margins.missed, 0))


def _agreement(margins: Margins) -> tuple[Any, Any, Any, Any]:
    """Agreement beyond chance, and the chance of disagreeing: truth with decisions, and each with itself."""
    actual, named = margins.hits + margins.missed, margins.hits + margins.wrongly_named

    def apart(first: Array, second: Array) -> Any:
        return (first * (second.sum(axis=0) - second)).sum(axis=0)

    beyond_chance = apart(actual, named) - margins.missed.sum(axis=0) * actual.sum(axis=0)
    return beyond_chance, apart(actual, named), apart(actual, actual), apart(named, named)


def _mcc(margins: Margins) -> Any:
    beyond_chance, _, actual, named = _agreement(margins)
    return beyond_chance / (actual * named) ** 0.5


def _kappa(margins: Margins) -> Any:
    beyond_chance, by_chance, _, _ = _agreement(margins)
    return beyond_chance / by_chance


_OVERALL: dict[str, Formula] = {
    "accuracy": lambda margins: margins.hits.sum(axis=0) / (margins.hits + margins.missed).sum(axis=0),
    "mcc": _mcc,
    "kappa": _kappa,
}
