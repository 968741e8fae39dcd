"""Bounds on any function of a table's cells, by resampling the cells.

Each cell's total is redrawn from a Gamma law with its own mean and variance, and one pseudo-case is
added to the cell that moves the figure furthest towards the bound. For a proportion this is exactly
Clopper-Pearson, and for a paired difference it is exactly McNemar's test.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from cmx_report.stats.arrays import Array
from cmx_report.stats.figure import Bounds, Design
from cmx_report.stats.pricing import CELLS, Pricing
from cmx_report.stats.shares import cluster_shape
from cmx_report.stats.table import Table

_MOST_VALUES = 4_000_000
_FEWEST_DRAWS = 400
# A quantile needs this many draws beyond it; a finer one is scaled up from there.
_DRAWS_IN_TAIL = 20


class Margins(NamedTuple):
    """One rule's totals, each [class, draw]."""

    hits: Array
    missed: Array
    wrongly_named: Array
    # By actual class.
    cost: Array


Statistic = Callable[[Sequence[Margins]], Array]


class Resampler:
    """Holds draws of one table as an array [rule, margin, class, draw], to be shared among figures."""

    def __init__(self, table: Table, pricing: Pricing, seed: int, draws: int) -> None:
        self.table, self.pricing, self.seed = table, pricing, seed
        self.draws = max(_FEWEST_DRAWS, min(draws, _MOST_VALUES // max(len(table.actual), 4 * table.classes)))
        self.prices = np.zeros((table.classes,) * 2) if pricing.matrix is None else pricing.matrix
        self._shape = (len(table.decided), 4, table.classes)
        self._drawn: dict[float, Array] = {}
        self._from_weights, self._from_amounts = self._linear_maps()
        self.observed = self._margins(
            table.weight.total[:, np.newaxis],
            {name: table.amounts[name].total[:, np.newaxis] for name in self._from_amounts},
        )

    def _linear_maps(self) -> tuple[Array, dict[str, Array]]:
        """Matrices from the cells' weights, and from each of their amounts, to the flattened margins."""
        table, cells = self.table, np.arange(len(self.table.actual))
        entries: dict[str | None, list[tuple[Array, Array]]] = {None: []}
        for rule, decided in enumerate(table.decided):
            is_right, start = decided == table.actual, rule * 4 * table.classes
            cost_row = start + 3 * table.classes + table.actual
            entries[None] += [
                (start + table.actual, is_right),
                (start + table.classes + table.actual, ~is_right),
                (start + 2 * table.classes + decided, ~is_right),
                (cost_row, self.prices[table.actual, decided]),
            ]
            for cell, name in self.pricing.varying.items():
                is_cell = (table.actual == CELLS[cell][0]) & (decided == CELLS[cell][1])
                entries.setdefault(name, []).append((cost_row, is_cell))

        def matrix(parts: list[tuple[Array, Array]]) -> Array:
            rows, values = (np.concatenate(each) for each in zip(*parts, strict=True))
            place, shape = (rows, np.tile(cells, len(parts))), (math.prod(self._shape), len(cells))
            if table.classes > 2:
                return sparse.csr_array((values.astype(np.float64), place), shape)  # type: ignore[no-any-return]
            dense = np.zeros(shape)
            np.add.at(dense, place, values)
            return dense

        return matrix(entries.pop(None)), {str(name): matrix(parts) for name, parts in entries.items()}

    def _margins(self, weights: Array, amounts: dict[str, Array]) -> Array:
        flat = self._from_weights @ weights
        for name, drawn in amounts.items():
            flat = flat + self._from_amounts[name] @ drawn
        return flat.reshape(*self._shape, -1)

    def drawn(self, inflation: float) -> Array:
        if inflation not in self._drawn:
            random, weight = np.random.default_rng([self.seed, 1]), self.table.weight
            weights = self._gamma(random, weight.total, weight.squares * inflation)
            amounts = {}
            for name in self._from_amounts:
                sums = self.table.amounts[name]
                mean = np.divide(sums.total, weight.total, out=np.zeros(len(sums.total)), where=weight.total > 0)
                within = (sums.squares - 2 * mean * sums.cross + mean**2 * weight.squares).clip(0)
                amounts[name] = weights * self._gamma(random, mean, within * inflation / weight.total.clip(1e-150) ** 2)
            # Only the plain draws are asked for again.
            self._drawn = {key: self._drawn[key] for key in self._drawn.keys() & {1.0}}
            self._drawn[inflation] = self._margins(weights, amounts)
        return self._drawn[inflation]

    def _gamma(self, random: np.random.Generator, mean: Array, variance: Array) -> Array:
        varies = (mean > 0) & (variance > 1e-18 * mean**2)
        scale = np.divide(variance, mean, out=np.ones(len(mean)), where=varies)[:, np.newaxis]
        drawn = random.standard_gamma(np.where(varies, mean, 1)[:, np.newaxis] / scale, (len(mean), self.draws))
        return np.where(varies[:, np.newaxis], drawn * scale, mean[:, np.newaxis])

    @cached_property
    def pseudo_weights(self) -> Array:
        return np.random.default_rng([self.seed, 2]).standard_exponential(self.draws)

    @cached_property
    def pseudo_prices(self) -> Array:
        """What one more case would cost in each cell."""
        prices = self.prices.copy()
        for cell, name in self.pricing.varying.items():
            prices[CELLS[cell]] = _large_amount(self.table, name, CELLS[cell][0])
        return prices

    def variances(self, gradient: Array) -> tuple[float, float]:
        """A statistic's variance if the rows, and if the clusters, are the independent units."""
        weight = self.table.weight
        slope = self._from_weights.T @ gradient.ravel()
        by_rows, by_cluster = float(weight.squares @ slope**2), weight.by_cluster @ slope
        for name, mapping in self._from_amounts.items():
            sums, amount_slope = self.table.amounts[name], mapping.T @ gradient.ravel()
            by_rows += float(2 * sums.cross @ (slope * amount_slope) + sums.squares @ amount_slope**2)
            by_cluster = by_cluster + sums.by_cluster @ amount_slope
        return by_rows, float(np.sum(by_cluster**2))


@dataclass(frozen=True)
class _PseudoCase:
    margins: Array
    effect: float


class Resampled:
    def __init__(
        self,
        resampler: Resampler,
        statistic: Statistic,
        limits: Bounds,
        reason: str | None = None,
        averages: bool = False,
    ) -> None:
        """`averages` marks a mean of ratios over classes, which small classes bias and make look too steady."""
        self._resampler, self._statistic, self._limits, self._averages = resampler, statistic, limits, averages
        self.reason = reason
        self.method = "resampled counts" if resampler.table.is_plain else "resampled counts, approximate"
        value = float(self._at(resampler.observed)[0])
        self.value = value if math.isfinite(value) else math.nan
        self._sorted: dict[float, tuple[Array, Array]] = {}

    def _at(self, margins: Array) -> Array:
        with np.errstate(all="ignore"):
            return self._statistic([Margins(*rule) for rule in margins])

    @cached_property
    def _gradient(self) -> Array:
        """By the complex step, which has no rounding error to trade against step size."""
        observed = self._resampler.observed
        step, gradient = 1e-20 * float(observed[0, :2].sum()), np.zeros(observed.shape[:-1])
        classes = observed.shape[2]
        for rule, margin in np.ndindex(observed.shape[:2]):
            nudged = np.repeat(observed.astype(complex), classes, axis=-1)
            nudged[rule, margin] += np.eye(classes) * step * 1j
            gradient[rule, margin] = self._at(nudged).imag / step
        return np.nan_to_num(gradient, nan=0, posinf=0, neginf=0)

    def _pseudo_case(self, direction: int) -> _PseudoCase:
        resampler = self._resampler
        prices, weights = resampler.pseudo_prices, resampler.table.typical_weights()
        hits, missed, named, cost = (direction * self._gradient).transpose(1, 0, 2)
        # [rule, actual, decided]. Given the actual class, each rule's worst decision can be taken alone.
        effects = np.where(np.eye(len(weights), dtype=bool), hits[..., None], missed[..., None] + named[:, None])
        effects = effects + cost[..., None] * prices
        by_actual = effects.max(axis=2).sum(axis=0) * weights
        actual = int(by_actual.argmax())
        margins = np.zeros_like(resampler.observed)
        for rule, decided in enumerate(effects[:, actual].argmax(axis=1)):
            margins[rule, int(decided != actual), actual] = 1
            margins[rule, 2, decided] = decided != actual
            margins[rule, 3, actual] = prices[actual, decided]
        return _PseudoCase(margins * weights[actual], float(by_actual[actual]))

    @cached_property
    def _pseudo_cases(self) -> tuple[_PseudoCase, _PseudoCase]:
        return self._pseudo_case(-1), self._pseudo_case(1)

    @cached_property
    def _design(self) -> Design:
        table = self._resampler.table
        if table.weight.by_cluster is None:
            return Design()
        by_rows, by_clusters = self._resampler.variances(self._gradient)
        largest = max(each.effect for each in self._pseudo_cases)
        groups = [table.actual == index for index in range(2)] if table.classes == 2 else [table.actual >= 0]
        events = by_rows / largest**2 if largest > 0 else 0.0
        designs = [Design.of_clusters(by_rows, by_clusters, *cluster_shape(table, group), events) for group in groups]
        # The class that holds the most influential case decides how heavy and how certain that case is.
        heaviest = max(self._pseudo_cases, key=lambda each: each.effect).margins[0, :2].sum(axis=0).argmax()
        leading = designs[heaviest if table.classes == 2 else 0]
        inflation = max(each.inflation for each in designs)
        return Design(inflation, leading.unit, min(each.freedom for each in designs))

    def _distributions(self, growth: float) -> tuple[Array, Array]:
        if growth not in self._sorted:
            resampler, design = self._resampler, self._design
            drawn = resampler.drawn(design.inflation * self._small_class_inflation() / growth)
            pseudo = resampler.pseudo_weights * design.unit / growth
            low, high = (self._at(drawn + each.margins * pseudo) for each in self._pseudo_cases)
            if self._averages:
                # Resampling repeats the estimate's own bias. Take it out once for certain, and allow for twice.
                bias = float(np.nanmean(self._at(drawn))) - self.value
                low, high = low - max(bias, 2 * bias), high - min(bias, 2 * bias)
            self._sorted[growth] = (
                np.sort(np.where(np.isnan(low), self._limits[0], low)),
                np.sort(-np.where(np.isnan(high), self._limits[1], high)),
            )
        return self._sorted[growth]

    def _small_class_inflation(self) -> float:
        if not self._averages:
            return 1.0
        cases = self._resampler.table.by_class(self._resampler.table.cases)
        size = max(2.0, 1 / float(np.mean(1 / cases[cases > 0])))
        return (size + 1) / (size - 1)

    def bounds(self, tail: float, growth: float = 1) -> Bounds:
        if math.isnan(self.value):
            return math.nan, math.nan
        tail = self._design.tail(tail, growth)
        if tail <= 0:
            return self._limits
        low, negated_high = (_quantile(draws, tail) for draws in self._distributions(growth))
        return max(self._limits[0], min(low, self.value)), min(self._limits[1], max(-negated_high, self.value))


def _large_amount(table: Table, name: str, actual: int) -> float:
    """The skew of a sum of amounts a calls for Σa³ / Σa². A sample seldom holds its own far tail, so this
    continues the rise from the mean to Σa² / Σa instead, which is exact for log-normal amounts."""
    of_class, sums = table.actual == actual, table.amounts[name]
    cross, squares = float(sums.cross[of_class].sum()), float(sums.squares[of_class].sum())
    if not cross:
        return 0.0
    mean, by_size = cross / float(table.weight.squares[of_class].sum()), squares / cross
    # One outlier would carry that far past itself. The root of Σa² is at least the largest amount.
    ceiling = math.sqrt(squares) / float(table.typical_weights()[actual])
    return max(by_size, min(by_size**2 / mean, ceiling))


def _quantile(ascending: Array, tail: float) -> float:
    finest = _DRAWS_IN_TAIL / len(ascending)
    if tail >= finest:
        return float(ascending[int(tail * len(ascending)) - 1])
    middle, edge = float(ascending[len(ascending) // 2]), float(ascending[_DRAWS_IN_TAIL - 1])
    if not math.isfinite(edge):
        return edge
    # Extend as a normal tail and as an exponential one, from the slope so far, and take the further.
    slope = (float(ascending[8 * _DRAWS_IN_TAIL]) - edge) / math.log(8)
    normal = middle + (edge - middle) * float(special.ndtri(tail) / special.ndtri(finest))
    return min(normal, edge - slope * math.log(finest / tail))
