"""Multiple comparisons with the best (Hsu, 1984): which of many correlated estimates could be the lowest."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from cmx_report.stats.arrays import Array

# The critical values come from a fixed set of draws, so they do not depend on `seed`.
_DRAWS = 8192


@dataclass(frozen=True)
class GapsToBest:
    """Bounds on how far each true value lies above the lowest. The lower one is 0 for any that could be the lowest."""

    low: Array
    high: Array
    could_be_best: Array


def variances_of_differences(covariance: Array) -> Array:
    own = np.diag(covariance)
    return np.asarray((own[:, np.newaxis] + own - 2 * covariance).clip(0))


def gaps_to_best(
    losses: Array, covariance: Array, variances: Array, degrees_of_freedom: Array, alpha: float
) -> GapsToBest:
    """`covariance` gives the correlations. `variances` and `degrees_of_freedom` are those of each pair's difference."""
    behind, errors = losses[:, np.newaxis] - losses, np.sqrt(variances)

    def margins(tails: Array) -> Array:
        return np.asarray(-special.stdtrit(degrees_of_freedom.clip(1e-3, 1e9), tails[:, np.newaxis]) * errors)

    # Bonferroni's level is never too generous, so only what it cannot rule out needs Dunnett's.
    tails = np.full(len(losses), alpha / max(1, len(losses) - 1))
    if len(losses) > 2:
        close = np.flatnonzero((behind <= margins(tails)).all(axis=1))
        tails[close] = _dunnett_tails(covariance, close, alpha).clip(tails[close], alpha)
    margin = margins(tails)
    low = (behind - margin).max(axis=1).clip(0)
    could_be_best = low <= 1e-12 * np.abs(losses).max()
    high = (behind + margin.T)[:, could_be_best].max(axis=1).clip(0)
    return GapsToBest(np.where(could_be_best, 0, low), high, could_be_best)


def _dunnett_tails(covariance: Array, controls: Array, alpha: float) -> Array:
    """For each control, the level of single comparisons at which all the others together have the level `alpha`."""
    values, vectors = np.linalg.eigh(covariance / (np.diag(covariance).max() or 1))
    # The symmetric root, since eigenvectors are not the same on every machine.
    root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
    draws = root @ np.random.default_rng(0).standard_normal((len(root), _DRAWS // 2))
    errors, critical = np.sqrt(variances_of_differences(root @ root)), []
    for control in controls:
        scales = np.divide(1, errors[control], out=np.zeros(len(root)), where=errors[control] > 1e-6)
        gaps = (draws - draws[control]) * scales[:, np.newaxis]
        critical.append(np.quantile(np.r_[gaps.max(axis=0), -gaps.min(axis=0)], 1 - alpha))
    return np.asarray(special.ndtr(-np.array(critical)))
