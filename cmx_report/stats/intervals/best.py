"""Hsu's (1984) multiple comparisons with the best (MCB): which of several correlated losses could be the lowest."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from cmx_report.stats.arrays import Array

# The critical values come from a fixed set of draws, so they do not depend on `seed`.
_DRAWS = 8192


class Losses(NamedTuple):
    """The models' losses as [model], and what is known of their errors as [model, model]."""

    values: Array
    covariance: Array
    # These two are of each pair's difference.
    variances: Array
    degrees_of_freedom: Array


@dataclass(frozen=True)
class GapsToBest:
    """Bounds on each model's true loss minus the lowest, as [model]. `low` is 0 for any that could be the best."""

    low: Array
    high: Array
    could_be_best: Array


def variances_of_differences(covariance: Array) -> Array:
    """From a covariance matrix, returns Var(a − b) for each pair of models. Both are [model, model]."""
    own = np.diag(covariance)
    return np.asarray((own[:, np.newaxis] + own - 2 * covariance).clip(0))


def gaps_to_best(
    losses: Array, covariance: Array, variances: Array, degrees_of_freedom: Array, alpha: float
) -> GapsToBest:
    """Rules a model out if Dunnett's one-sided test, with it as the control, finds another to be better.

    `losses` is [model], and the other arrays are [model, model]. `covariance` gives only the correlations, and
    `variances` and `degrees_of_freedom` are those of each pair's difference.
    """
    behind, errors = losses[:, np.newaxis] - losses, np.sqrt(variances)

    def margins(tails: Array) -> Array:
        return np.asarray(-special.stdtrit(degrees_of_freedom.clip(1e-3, 1e9), tails[:, np.newaxis]) * errors)

    # Bonferroni's level is conservative, so only the models that it cannot rule out need Dunnett's.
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
    """Returns Dunnett's per-comparison level for a familywise level of `alpha`, as [control], by Monte Carlo."""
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
