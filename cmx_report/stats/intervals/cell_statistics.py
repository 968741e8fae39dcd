"""Score intervals (Lang, 2008) for functions of a table's cells. Solving many in one batch is far faster."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from scipy import special

from cmx_report.stats.arrays import Array
from cmx_report.stats.intervals.combined import Combined
from cmx_report.stats.intervals.score_test import ValueAndGradient, upper_bounds
from cmx_report.stats.intervals.statistic import Bounds, Design, Statistic, Transformed
from cmx_report.stats.intervals.two_phase import TwoPhase


class CellFunction(Hashable, Protocol):
    """Maps [cell, problem] weights to [problem] values and [cell, problem] gradients. Equal functions are batched."""

    def value_and_gradient(self, weights: Array) -> tuple[Array, Array]: ...


@dataclass(frozen=True)
class Formula:
    """A `CellFunction` of a few cells, from a function of [cell, ...] that also takes complex numbers."""

    key: Hashable
    function: Callable[[Array], Array] = field(compare=False)

    def value_and_gradient(self, weights: Array) -> tuple[Array, Array]:
        """Uses complex-step differentiation, which has none of a finite difference's cancellation error."""
        total = weights.sum(axis=0)
        with np.errstate(all="ignore"):
            values = self.function((weights / total)[:, np.newaxis] + 1e-40j * np.eye(len(weights))[..., np.newaxis])
            gradient = values.imag * (1e40 / total)
        return values[0].real, np.where(np.isfinite(gradient), gradient, 0)


@dataclass(frozen=True, eq=False)
class Mean:
    """A `CellFunction` that is the weighted mean of `values`, which are [cell]."""

    values: Array

    def value_and_gradient(self, weights: Array) -> tuple[Array, Array]:
        total = weights.sum(axis=0)
        mean = self.values @ weights / total
        return mean, (self.values[:, np.newaxis] - mean) / total


@dataclass(frozen=True)
class CellStatistic:
    """A function of a table's cells, with the score interval. A cell counts as its effective size, (Σw)² / Σw²."""

    value: float
    function: CellFunction
    # Σw, Σw² and the weight of an unseen case, each as [cell].
    totals: Array
    squares: Array
    unseen_weights: Array
    limits: Bounds
    design: Design
    method: str
    reason: str | None = None
    # The estimated bias. The interval is extended by twice this, on the side where the truth would lie.
    bias: float = 0

    def bounds(self, alpha: float, growth: float = 1) -> Bounds:
        return _solved([_Problem(self, alpha, growth)])[0]


class _Problem(NamedTuple):
    statistic: CellStatistic
    alpha: float
    growth: float


def bounds_of_all(statistics: Sequence[Statistic], alpha: float | Array) -> list[Bounds]:
    """Returns each statistic's `bounds`, solving score intervals in batches. `alpha` is a number or [statistic]."""
    by_size: dict[int, list[_Problem]] = {}
    solved: dict[int, list[Bounds]] = {}

    def planned(statistic: Statistic, level: float, growth: float) -> Callable[[], Bounds]:
        if isinstance(statistic, Transformed):
            inner = planned(statistic.inner, level, growth)
            return lambda: statistic.from_inner(inner())
        # How a two-phase interval shrinks does not follow from its part.
        if isinstance(statistic, Combined) and (growth == 1 or not isinstance(statistic, TwoPhase)):
            parts = [planned(part, level, growth / statistic.inflation) for part in statistic.parts]
            return lambda: statistic.from_parts([part() for part in parts], level)
        if not isinstance(statistic, CellStatistic):
            return partial(statistic.bounds, level, growth)
        size = len(statistic.totals)
        index = len(by_size.setdefault(size, []))
        by_size[size].append(_Problem(statistic, level, growth))
        return lambda: solved[size][index]

    levels = np.broadcast_to(alpha, len(statistics)).tolist()
    plans = [planned(statistic, level, 1) for statistic, level in zip(statistics, levels, strict=True)]
    solved |= {size: _solved(problems) for size, problems in by_size.items()}
    return [plan() for plan in plans]


def _solved(problems: Sequence[_Problem]) -> list[Bounds]:
    """Solves statistics with the same number of cells. A lower bound is found as the upper bound of the negative."""
    statistics = [problem.statistic for problem in problems]
    growths = np.repeat([problem.growth for problem in problems], 2)
    functions: dict[CellFunction, int] = {}
    kinds = np.repeat([functions.setdefault(one.function, len(functions)) for one in statistics], 2)
    in_order, signs = list(functions), np.tile([-1, 1], len(statistics))

    def signed_function_of(chosen: Array) -> ValueAndGradient:
        order, own_signs = np.argsort(kinds[chosen], kind="stable"), signs[chosen]
        present, starts = np.unique(kinds[chosen][order], return_index=True)
        groups = [(in_order[kind], at) for kind, at in zip(present, np.split(order, starts[1:]), strict=True)]

        def signed(weights: Array) -> tuple[Array, Array]:
            values, gradient = np.empty(len(chosen)), np.empty(weights.shape)
            for function, at in groups:
                values[at], gradient[:, at] = function.value_and_gradient(weights[:, at])
            return own_signs * values, own_signs * gradient

        return signed

    def stacked(of: Callable[[CellStatistic], Array | float]) -> Array:
        return np.repeat(np.array(list(map(of, statistics))).T, 2, axis=-1)

    totals = stacked(lambda one: one.totals)
    squares = stacked(lambda one: one.squares * max(one.design.inflation, one.design.unit)) / growths
    units = np.divide(squares, totals, out=np.ones(totals.shape), where=squares > 0)
    z = -special.ndtri(np.repeat([one.design.alpha(alpha, growth) for one, alpha, growth in problems], 2))
    is_bounded = np.isfinite(z)
    unseen_units = stacked(lambda one: one.unseen_weights) * stacked(lambda one: one.design.unit) / growths
    reached = upper_bounds(
        signed_function_of, totals / units, units, unseen_units, np.where(is_bounded, z, 1).clip(1e-9)
    )
    ends = (signs * np.where(is_bounded & ~np.isnan(reached), reached, math.inf)).reshape(-1, 2).tolist()
    return [
        (
            max(one.limits[0], min(low, one.value) - 2 * max(one.bias, 0) / growth),
            min(one.limits[1], max(high, one.value) - 2 * min(one.bias, 0) / growth),
        )
        for (one, _, growth), (low, high) in zip(problems, ends, strict=True)
    ]
