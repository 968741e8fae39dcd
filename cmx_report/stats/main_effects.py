"""Tests which parameters of a sweep move its loss, by an analysis of variance of their main effects.

Each parameter is tested beyond all the others (type II sums of squares), and has to pass two tests. One is the
permutation test of Freedman and Lane (1983) on the models' ranks, which asks whether the effect stands out among the
models. The other is Wald's, which asks whether other cases and repeats would show it too.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from cmx_report.stats.arrays import Array
from cmx_report.stats.intervals.best import Losses

# The permutations are a fixed set, so they do not depend on `seed`.
_PERMUTATIONS = 4999
_TOLERANCE = 1e-8

# A parameter's value in one model, or None if the model lacks it.
Value = float | str | None


class Effect(NamedTuple):
    """The share of the ranks' variance that some parameters explain beyond the others, and its p-value."""

    share: float
    p_value: float


class MainEffects:
    """An additive model of the losses."""

    def __init__(self, parameters: Mapping[str, Sequence[Value]], losses: Losses) -> None:
        """`parameters` has each one's value in each model. One with a single value only tells which models have it."""
        self._losses, self._terms = losses, {name: _term(values) for name, values in parameters.items()}
        self._always = np.ones((len(losses.values), 1))
        self._whole = self._basis(without=())
        # Having a parameter at all is allowed for, unless another one, such as the kind of model, already says so.
        for is_present in dict.fromkeys(tuple(value is not None for value in values) for values in parameters.values()):
            column = np.array(is_present, float)[:, np.newaxis]
            if _beyond(column, self._whole).size:
                self._always = np.hstack([self._always, column])
                self._whole = self._basis(without=())

    @property
    def has_enough_models(self) -> bool:
        """Whether the parameters leave at least two degrees of freedom."""
        return bool(self._whole.shape[0] - self._whole.shape[1] >= 2)

    def degrees_of_freedom(self, tested: Collection[str]) -> int:
        """How many of these parameters' contrasts the others do not determine. With 0 they are confounded."""
        return int(self._whole.shape[1] - self._basis(without=tested).shape[1])

    def effect(self, tested: Collection[str]) -> Effect:
        """Tests these parameters together. The p-value is the larger of the two tests'."""
        others = self._basis(without=tested)
        own = _beyond(self._whole, others)
        ranks = _ranks(self._losses.values)
        residuals = ranks - others @ (others.T @ ranks)
        if (total := residuals @ residuals) < _TOLERANCE:
            return Effect(0.0, 1.0)
        permuted = residuals[self._permutations]
        explained = np.square(permuted @ own).sum(axis=1)
        # The partial R², which orders the permutations as F does and stays finite where the fit is perfect.
        partial = explained / (total - np.square(permuted @ others).sum(axis=1)).clip(_TOLERANCE)
        among_models = float(np.mean(partial >= partial[0] - _TOLERANCE))
        return Effect(float(explained[0] / (len(ranks) * ranks.var())), max(among_models, self._wald(own)))

    def _wald(self, contrasts: Array) -> float:
        """The p-value for the losses' orthonormal `contrasts`, of shape (models, contrasts), all being 0."""
        values, _, variances, freedom = self._losses
        if not (largest := variances.max()):
            return 1.0
        # For weights c that sum to 0, Var(c·x) is -c'Vc / 2, where V has the variance of each pair's difference.
        spreads, directions = np.linalg.eigh(-contrasts.T @ variances @ contrasts / 2)
        statistic = np.mean(np.square(values @ contrasts @ directions) / np.abs(spreads).clip(_TOLERANCE * largest))
        return float(special.fdtrc(len(spreads), min(np.median(freedom[variances > 0]), 1e6), statistic))

    @cached_property
    def _permutations(self) -> Array:
        """The models' own order and then the others, in shape (permutations + 1, models)."""
        orders = np.tile(np.arange(len(self._always)), (_PERMUTATIONS + 1, 1))
        orders[1:] = np.random.default_rng(0).permuted(orders[1:], axis=1)
        return orders

    def _basis(self, without: Collection[str]) -> Array:
        kept = (term for name, term in self._terms.items() if name not in without)
        return _orthonormal(np.hstack([self._always, *kept]))


def _term(values: Sequence[Value]) -> Array:
    """Codes a parameter in shape (models, columns), centred among the models that have it and 0 in the others.

    Each word has an indicator. Numbers have a parabola in their order, which no scale such as a logarithm changes.
    """
    numbers = sorted({value for value in values if isinstance(value, float)})
    places = dict[Value, float](zip(numbers, np.linspace(-1, 1, len(numbers)), strict=True))
    place = np.array([places.get(value, 0.0) for value in values])
    words = dict.fromkeys(value for value in values if isinstance(value, str))
    columns = np.column_stack([place, place**2, *([value == word for value in values] for word in words)])
    is_present = np.array([value is not None for value in values])
    return _orthonormal((columns - columns[is_present].mean(axis=0)) * is_present[:, np.newaxis])


def _ranks(values: Array) -> Array:
    """Midranks. Values that differ only by rounding are tied."""
    rounded = np.round(values / (np.abs(values).max() or 1), 12)
    ordered = np.sort(rounded)
    return np.asarray((ordered.searchsorted(rounded, "left") + ordered.searchsorted(rounded, "right")) / 2)


def _orthonormal(columns: Array) -> Array:
    """An orthonormal basis of the columns' span."""
    vectors, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(vectors[:, sizes > _TOLERANCE])


def _beyond(columns: Array, basis: Array) -> Array:
    """An orthonormal basis of what the columns add to an orthonormal `basis`."""
    return _orthonormal(columns - basis @ (basis.T @ columns))
