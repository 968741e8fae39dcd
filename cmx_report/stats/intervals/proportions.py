"""The Clopper-Pearson (1934) interval, extended to weights and clusters in the manner of Korn and Graubard (1998)."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from cmx_report.stats.arrays import Array
from cmx_report.stats.intervals.clusters import cluster_shape
from cmx_report.stats.intervals.statistic import INDEPENDENT, Bounds, Design, Statistic, Undefined
from cmx_report.stats.summaries.contingency import ContingencyTable

_EXACT = "Clopper-Pearson"


@dataclass(frozen=True)
class Proportion:
    """A weighted proportion, whose bounds are Beta quantiles. `variance` is that for independent rows."""

    value: float
    variance: float
    # An unseen case's weight as a share of the denominator, if it is a failure and if it is a success.
    steps: tuple[float, float]
    design: Design
    method: str
    reason: None = None

    @property
    def is_exact(self) -> bool:
        """Whether it counts independent cases of equal weight."""
        return self.method == _EXACT

    @property
    def effective_cases(self) -> float:
        """The effective sample size, p (1 − p) / variance. At 0 or 1, it is the total weight over an unseen case's."""
        if self.variance > 0:
            return self.value * (1 - self.value) / (self.variance * max(self.design.inflation, self.design.unit))
        return 1 / (max(self.steps) * self.design.unit)

    def bounds(self, alpha: float, growth: float = 1) -> Bounds:
        alpha, variance = self.design.alpha(alpha, growth), self.variance * self.design.inflation / growth
        outside, inside = self.steps[0] * self.design.unit / growth, self.steps[1] * self.design.unit / growth
        return _lower(self.value, variance, outside, alpha), 1 - _lower(1 - self.value, variance, inside, alpha)


def _lower(value: float, variance: float, step: float, alpha: float) -> float:
    """Returns the Beta quantile with the moments after one more failure. For counts, that is Beta(x, n − x + 1)."""
    if value <= 0 or alpha <= 0:
        return 0.0
    mean = value / (1 + step)
    rest = (1 - value + step) / (1 + step)
    spread = (variance + step * (mean * step) ** 2 + (step * mean) ** 2) / ((1 + step) * (1 + 2 * step))
    size = mean * rest / spread - 1
    return min(value, float(special.betaincinv(mean * size, rest * size, alpha))) if size > 0 else 0.0


def proportion(
    table: ContingencyTable, inside: Array, outside: Array, steps: tuple[float, float], undefined_when: str
) -> Statistic:
    """Returns inside / (inside + outside) for two [cell] masks. `steps` weigh an unseen case outside and inside."""
    weight = table.weight
    (hits, misses), squares = (
        (float(values[inside].sum()), float(values[outside].sum())) for values in (weight.total, weight.squares)
    )
    share = of_independent_cases((hits, misses), squares, steps, table.is_plain)
    if share is None or weight.by_cluster is None:
        return share or Undefined(undefined_when)
    influence = (inside * misses - outside * hits) / (hits + misses) ** 2
    events = min(table.cases[inside].sum(), table.cases[outside].sum())
    by_clusters = float(np.sum((weight.by_cluster @ influence) ** 2))
    shape = cluster_shape(table, inside | outside)
    return replace(share, design=Design.of_clusters(share.variance, by_clusters, *shape, float(events)))


def of_independent_cases(
    weights: tuple[float, float], squares: tuple[float, float], steps: tuple[float, float], is_plain: bool
) -> Proportion | None:
    """Returns an unclustered proportion, or None if it is 0 / 0.

    `weights` (Σw) and `squares` (Σw²) are (inside, outside). `steps`, an unseen case's weight, is (outside, inside).
    """
    hits, misses = weights
    if (total := hits + misses) <= 0:
        return None
    variance = squares[0] * (misses / total**2) ** 2 + squares[1] * (hits / total**2) ** 2
    method = _EXACT if is_plain else f"{_EXACT}, approximate"
    return Proportion(hits / total, variance, (steps[0] / total, steps[1] / total), INDEPENDENT, method)


def mcnemar(fixed: float, broken: float) -> float:
    """Returns the two-sided p-value of McNemar's (1947) exact test, from the two counts of discordant pairs."""
    fewer, more = sorted((fixed, broken))
    return 1.0 if fewer == more else min(1.0, 2 * float(special.betainc(more, fewer + 1, 0.5)))


def cases_to_show(level: float, alpha: float) -> int | None:
    """Returns the fewest cases that, with no failure, put the lower bound at `level`: log(alpha) / log(level)."""
    return math.ceil(math.log(alpha) / math.log(level) - 1e-9) if 0 < level < 1 else None
