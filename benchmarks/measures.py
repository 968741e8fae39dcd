"""Simulates prices and latencies, and counts how often the bounds of their mean and percentile hold.

Each cell of the table gives the mean and then the 95th percentile.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from cmx_report.data.engines.local.batches import Batch, Store
from cmx_report.data.engines.local.sample import LocalSample
from cmx_report.data.keys import CLUSTER, LABEL, MEASURE, WEIGHT
from cmx_report.review.measures import MeasureMetrics
from cmx_report.stats.summaries.repeats import Repeats

ALPHA = 0.05
KEYS = ("mean[x]", "p95[x]")
# The baseline's measure is this many times the model's, and the two share this much of their logarithms' variance.
BASELINE_FACTOR, CORRELATION = 1.1, 0.8
# A gate's power is measured where its limit is this many times the truth.
ROOM = 1.25


@dataclass(frozen=True)
class Calls:
    """Log-normal measures, whose logarithm has the standard deviation `spread`."""

    cases: int
    spread: float
    cluster_size: int = 1
    weighted: bool = False

    def __str__(self) -> str:
        clusters = f", clusters of {self.cluster_size}" if self.cluster_size > 1 else ""
        return f"{self.cases:,} cases, σ = {self.spread:g}{clusters}{', weighted' if self.weighted else ''}"

    def truth(self, key: str) -> float:
        return float(np.exp(self.spread**2 / 2 if key == "mean[x]" else self.spread * special.ndtri(0.95)))

    def sample(self, random: np.random.Generator) -> LocalSample:
        clusters = np.arange(self.cases) // self.cluster_size
        shared = (random.normal(size=self.cases)[clusters] + random.normal(size=self.cases)) / 2**0.5
        columns = {LABEL: (random.random(self.cases) < 0.3).astype(np.int8)}
        for model, factor in (("m", 1), ("old", BASELINE_FACTOR)):
            normal = CORRELATION**0.5 * shared + (1 - CORRELATION) ** 0.5 * random.normal(size=self.cases)
            columns[MEASURE, model, "x"] = factor * np.exp(self.spread * normal)
        columns |= {CLUSTER: clusters} if self.cluster_size > 1 else {}
        columns |= {WEIGHT: random.lognormal(0, 0.7, self.cases)} if self.weighted else {}
        return LocalSample([Batch(Store(), columns)], 2, {}, {}, 0)


class Rates(NamedTuple):
    """Shares of the trials, for one metric."""

    coverage: float
    # Of a gate whose limit is the truth: on the metric itself, and on its difference from the baseline's.
    false_passes: float
    false_passes_paired: float
    power: float


def rates(calls: Calls, trials: int) -> dict[str, Rates]:
    random, found = np.random.default_rng(11), {key: np.zeros(4) for key in KEYS}
    for _ in range(trials):
        measures = MeasureMetrics(calls.sample(random), Repeats())
        for key in KEYS:
            own, truth = measures.statistic(key, "m"), calls.truth(key)
            (low, high), upper = own.bounds(ALPHA / 2), own.bounds(ALPHA)[1]
            is_gap_passed = measures.difference(key, "m", "old").bounds(ALPHA)[1] < (1 - BASELINE_FACTOR) * truth
            found[key] += low <= truth <= high, upper < truth, is_gap_passed, upper <= ROOM * truth
    return {key: Rates(*(counts / trials).tolist()) for key, counts in found.items()}
