"""The two-sample Kolmogorov-Smirnov statistic of the two classes' scores, which is the maximum of |Youden's J|."""

import math
from dataclasses import dataclass

import numpy as np

from cmx_report.metrics import undefined
from cmx_report.stats.arrays import Array, running_total, thinned
from cmx_report.stats.estimators.score_column import ScoreColumn
from cmx_report.stats.intervals.statistic import Bounds, Undefined
from cmx_report.stats.summaries.influence import InfluenceStatistic, Term

_DRAWS, _THRESHOLDS = 200, 128
# The bootstrap skips thresholds whose gap is this many standard errors below the maximum, since they never win.
_FAR_BELOW_MAXIMUM = 4


@dataclass(frozen=True, kw_only=True)
class KolmogorovSmirnov(InfluenceStatistic):
    """Newcombe's (1998) hybrid score interval for the ECDFs' largest difference, extended for selection bias."""

    # The two ECDFs at the maximum, the larger first, and their classes' effective sample sizes (Kish).
    shares: tuple[float, float]
    sizes: tuple[float, float]
    # The bootstrap estimate of the bias from taking the maximum. The lower bound is extended by twice this.
    bias: float

    depends_on_order_alone = True

    def interval(self, z: float, error: float, unit: float) -> Bounds:
        binomial = sum(share * (1 - share) / size for share, size in zip(self.shares, self.sizes, strict=True))
        inflation = max(unit, error**2 / binomial) if binomial else unit
        (below, above), (other_below, other_above) = (
            _wilson_margins(share, size / inflation, z) for share, size in zip(self.shares, self.sizes, strict=True)
        )
        # The bias of such a maximum falls as the number of cases to the power of -2/3.
        allowance = 2 * self.bias * inflation ** (2 / 3)
        return self.value - math.hypot(below, other_above) - allowance, self.value + math.hypot(above, other_below)


def _wilson_margins(share: float, size: float, z: float) -> Bounds:
    """Returns the distances from a proportion down and up to Wilson's (1927) bounds."""
    shift, half = z**2 * (0.5 - share), z * math.sqrt(size * share * (1 - share) + z**2 / 4)
    return (half - shift) / (size + z**2), (half + shift) / (size + z**2)


def ks(score: ScoreColumn) -> KolmogorovSmirnov | Undefined:
    sorted_scores, steps = score.sorted_scores, score.steps
    if not sorted_scores.has_both_classes:
        return Undefined(undefined.ONE_CLASS)
    below = running_total(steps.weights)
    totals = below[:, -1].copy()
    below /= totals[:, np.newaxis]
    gaps = below[0] - below[1]
    best = int(np.abs(gaps, out=gaps).argmax())
    shares, sizes = below[:, best].copy(), totals**2 / steps.squares.sum(axis=1)
    sign = 1 if shares[0] >= shares[1] else -1
    threshold = -np.inf if best == 0 else steps.thresholds[best - 1] if best <= len(steps.thresholds) else np.inf
    # As [class, whether the score reaches the threshold].
    influence = np.column_stack([1 - shares, -shares]) * (sign * np.array([1, -1]) / totals)[:, np.newaxis]
    squares = np.column_stack([steps.squares[:, :best].sum(axis=1), steps.squares[:, best:].sum(axis=1)])
    near = np.flatnonzero(gaps >= gaps[best] - _FAR_BELOW_MAXIMUM * math.sqrt((0.25 / sizes).sum()))
    places = np.union1d(near[thinned(len(near), _THRESHOLDS)], [best])
    coarse = steps.weights[:, steps.is_coarse] / totals[:, np.newaxis]
    return KolmogorovSmirnov(
        value=min(1.0, float(gaps[best])),
        terms=[Term(score.key, lambda is_positive, scores: influence[int(is_positive)].take(scores >= threshold))],
        variance=float(np.sum(squares * influence**2)),
        jump=1 / (float(sizes.min()) + 1),
        limits=(0, 1),
        method=score.method("Newcombe, bootstrap bias"),
        grid_error=float(coarse.min(axis=0).max(initial=0)),
        shares=(float(shares.max()), float(shares.min())),
        sizes=(float(sizes[int(sign < 0)]), float(sizes[int(sign > 0)])),
        bias=_bias(below[:, places], sizes),
    )


def _bias(below: Array, sizes: Array) -> float:
    """Estimates the maximum's bias by a Brownian-bridge bootstrap. `below` holds the ECDFs as [class, threshold]."""
    spreads = np.sqrt(np.diff(below, prepend=0, append=1).clip(0) / sizes[:, np.newaxis])
    walks = np.cumsum(np.random.default_rng(0).normal(size=(_DRAWS, *spreads.shape)) * spreads, axis=-1)
    drawn = below + walks[..., :-1] - below * walks[..., -1:]
    gaps, drawn_gaps = below[0] - below[1], drawn[:, 0] - drawn[:, 1]
    best, widest = np.abs(gaps).argmax(), np.abs(drawn_gaps).max(axis=1)
    return max(0.0, float(np.mean(widest - math.copysign(1, gaps[best]) * drawn_gaps[:, best])))
