"""Kernel-smoothed counts at each threshold, whose optimum has less variance than that of the empirical counts.

Each class's scores are smoothed by a Gaussian kernel with the normal reference bandwidth (Scott, 1992), as Fluss and
others (2005) do for Youden's index. They are then shrunk towards their mean to keep their variance (Jones, 1991).
The bandwidth is 1.06 × min(sd, IQR / 1.349) × n^(−1/5), which is statsmodels' `bw_scott` up to rounding.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy
from scipy import special

from cmx_report.metrics import Counts
from cmx_report.stats.arrays import Array, distinct, thinned
from cmx_report.stats.summaries.sorted_scores import ClassScores, SortedScores, ThresholdSweep

_GRID_POINTS = 768
# With fewer different scores in a class, there is no density to estimate.
_FEWEST_SCORES = 5
_BANDWIDTH = 1.06
# A smoothed count may differ from the empirical one by this many standard errors plus this many cases.
_MOST_DEPARTURE = 2.5


@dataclass(frozen=True)
class _Kernel:
    """One class's bandwidth h and mean. Its variance is kept by shrinking by `stretch`, which is √(1 + h² / σ²)."""

    bandwidth: float
    centre: float
    stretch: float
    # The range outside which the class has next to no cases.
    span: tuple[float, float]


@dataclass(frozen=True)
class Smoother:
    """Smooths the sweeps of one score. Probabilities are smoothed as logits."""

    # For probabilities, the range that scores are clipped to, so that their logits are finite.
    clip: tuple[float, float] | None
    # The negatives' and the positives' kernels, and evenly spaced points on the scale that is smoothed.
    kernels: tuple[_Kernel, _Kernel]
    grid: Array

    @classmethod
    def of(cls, scores: SortedScores, are_probabilities: bool) -> "Smoother | None":
        """Returns None if the scores have too few distinct values, or a shape that smoothing would distort."""
        pools = [
            distinct(side.scores[thinned(len(side.scores), 100_000)]).astype(np.float64) for side in scores.classes
        ]
        if min(map(len, pools)) < _FEWEST_SCORES:
            return None
        clip = None
        if are_probabilities:
            inner = np.concatenate([pool[(pool > 0) & (pool < 1)] for pool in pools])
            clip = (max(1e-300, float(inner.min()) / 2), min(1 - 1e-16, (1 + float(inner.max())) / 2))
        negative, positive = (_kernel(side, clip) for side in scores.classes)
        low, high = min(negative.span[0], positive.span[0]), max(negative.span[1], positive.span[1])
        if not (
            math.isfinite(high - low) and min(negative.bandwidth, positive.bandwidth) > 1e-9 * max(abs(low), abs(high))
        ):
            return None
        largest = float(np.finfo(scores.positives.scores.dtype).max)
        smoother = cls(clip, (negative, positive), np.linspace(max(low, -largest), min(high, largest), _GRID_POINTS))
        probes = np.concatenate([pool[thinned(len(pool), 500)] for pool in pools])
        return smoother if smoother._fits(scores, scores.typed(probes[np.abs(probes) < largest])) else None

    def _fits(self, scores: SortedScores, probes: Array) -> bool:
        """Tests goodness of fit: whether the smoothed counts at `probes` are within sampling error of the real ones.

        One bandwidth cannot suit scores that are very skewed, or of which many stand far off at a value such as -999.
        It would bias the threshold, however many cases there are.
        """
        above = np.nextafter(probes, scores.typed([np.inf]))
        sweep = scores.sweep(distinct(np.sort(np.r_[probes, above, scores.typed(self.thresholds)])))
        at, past = np.searchsorted(sweep.thresholds, probes), np.searchsorted(sweep.thresholds, above)
        counts, smoothed = sweep.counts, self.smoothed(sweep).counts
        for side, counted, smooth in zip(
            scores.classes, (counts.fp, counts.tp), (smoothed.fp, smoothed.tp), strict=True
        ):
            # Cases that tie with the probe may fall on either side.
            nearest = smooth[at].clip(counted[past], counted[at])
            share, step = ((nearest + smooth[at]) / 2 / side.total).clip(0, 1), side.typical_weight / side.total
            allowed = _MOST_DEPARTURE * (np.sqrt(share * (1 - share) * step) + step) * side.total
            if np.any(np.abs(smooth[at] - nearest) > allowed):
                return False
        return True

    @property
    def thresholds(self) -> Array:
        """The grid on the scores' own scale. A sweep that includes these thresholds is smoothed most exactly."""
        return np.asarray(special.expit(self.grid)) if self.clip else self.grid

    def around(self, threshold: float) -> tuple[float, float]:
        """Returns the thresholds one grid step to each side of this one, which is the smoother's resolution."""
        ends = _scaled(np.array([threshold]), self.clip) + np.array([-1, 1]) * (self.grid[1] - self.grid[0])
        low, high = (special.expit(ends) if self.clip else ends).tolist()
        return low, high

    def smoothed(self, sweep: ThresholdSweep) -> ThresholdSweep:
        """Returns the sweep with its [threshold] counts smoothed. Those at an infinite threshold stay as they are."""
        is_finite = np.isfinite(sweep.thresholds)
        at = _scaled(sweep.thresholds[is_finite], self.clip)
        inside = at.clip(self.grid[0], self.grid[-1])

        def split(flagged: Array, rest: Array, kernel: _Kernel) -> tuple[Array, Array]:
            on_grid = np.interp(self.grid, at, flagged[is_finite])
            width = kernel.bandwidth / (self.grid[1] - self.grid[0])
            curve = scipy.ndimage.gaussian_filter1d(on_grid, width, mode="nearest", truncate=5)
            smooth = flagged.copy()
            smooth[is_finite] = np.interp(kernel.centre + (inside - kernel.centre) * kernel.stretch, self.grid, curve)
            return smooth, (flagged + rest - smooth).clip(0)

        def counts(cells: Counts) -> Counts:
            (fp, tn), (tp, fn) = split(cells.fp, cells.tn, self.kernels[0]), split(cells.tp, cells.fn, self.kernels[1])
            return Counts(tp, fp, fn, tn)

        return ThresholdSweep(
            sweep.thresholds, counts(sweep.counts), {name: counts(sums) for name, sums in sweep.amounts.items()}
        )


def _scaled(scores: Array, clip: tuple[float, float] | None) -> Array:
    values = scores.astype(np.float64)
    return np.asarray(special.logit(values.clip(*clip))) if clip else values


def _kernel(side: ClassScores, clip: tuple[float, float] | None) -> _Kernel:
    weights = np.ones(len(side.scores)) if side.weights is None else side.weights
    values, shares = _scaled(side.scores, clip), weights / side.total
    quartiles = values[np.searchsorted(np.cumsum(shares), [0.25, 0.5, 0.75]).clip(0, len(values) - 1)]
    robust = float(quartiles[2] - quartiles[0]) / 1.349
    # Winsorise, since outliers would set the spread and leave few points of the grid where the classes meet.
    values = values.clip(quartiles[1] - 10 * robust, quartiles[1] + 10 * robust) if robust else values
    with np.errstate(over="ignore", invalid="ignore"):
        centre = float(shares @ values)
        deviation = math.sqrt(shares @ (values - centre) ** 2)
    bandwidth = _BANDWIDTH * min(deviation, robust or deviation) * (side.total / side.typical_weight) ** -0.2
    # A kernel narrower than the gaps between rounded scores would leave a bump at each one.
    gaps = np.diff(distinct(values[thinned(len(values), 10_000)]))
    bandwidth = max(bandwidth, float(np.median(gaps)) if len(gaps) else 0.0)
    span = (float(values[0]) - 4 * bandwidth, float(values[-1]) + 4 * bandwidth)
    return _Kernel(bandwidth, centre, math.hypot(1, bandwidth / deviation) if deviation else 1.0, span)
