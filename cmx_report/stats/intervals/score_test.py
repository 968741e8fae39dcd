"""The score interval for any smooth function of a multinomial table's cells (Lang, 2008).

A bound is the value whose restricted maximum-likelihood table is at Pearson's X² = z² from the observed table. For a
proportion this is Wilson's (1927) interval, and for a paired difference of proportions it is Tango's (1998). Many
problems are solved at once. Arrays are [cell, problem], or [problem] for z, values and bounds.
"""

from collections.abc import Callable

import numpy as np

from cmx_report.stats.arrays import Array

# Maps the cells' weights to the function's value and gradient. Scaling every weight must not change the value.
ValueAndGradient = Callable[[Array], tuple[Array, Array]]

_TOLERANCE = 1e-8
_MOST_STEPS = 80


def upper_bounds(
    function_of: Callable[[Array], ValueAndGradient], counts: Array, units: Array, unseen_units: Array, z: Array
) -> Array:
    """Returns each problem's upper bound, by linearising the function again at each fitted table until it settles.

    A cell holds `counts` cases that each weigh `units`, and can gain unseen cases that weigh `unseen_units`.
    `function_of` takes the indexes of the problems that are still unsolved, and returns their function.
    """
    problems: Array = np.arange(len(z))
    function, seen, rest = function_of(problems), counts * units, np.zeros(z.shape)
    start, gradient = function(seen)
    bounds, last_move, step = start.copy(), np.zeros(z.shape), np.ones(z.shape)
    unseen, last_gain = _UnseenCases(unseen_units * gradient), np.zeros(z.shape)
    for _ in range(_MOST_STEPS):
        next_seen, next_rest = _restricted_mle(counts, units, unseen_units, gradient, z)
        seen, rest = seen + step * (next_seen - seen), rest + step * (next_rest - rest)
        values, gradient = function(seen + rest * unseen.shares * unseen_units)
        move, bounds[problems], own_start = values - bounds[problems], values, start[problems]
        gain = unseen.reallocate(unseen_units * gradient, rest)
        # Small tables can make the steps overshoot. A swing that comes from the shares is damped there.
        swings = (move * last_move < 0) & (np.abs(move) > np.abs(last_move) / 2)
        overshoots = swings & (np.abs(move) > 8 * np.maximum(gain, last_gain))
        step, last_move, last_gain = np.where(overshoots, step / 2, step), move, gain
        # A problem stops on its own, so its bound does not depend on the others that are solved with it.
        moving = np.flatnonzero(
            np.abs(move) + gain > _TOLERANCE * np.abs(values - own_start) + 1e-15 * np.abs(own_start)
        )
        if not len(moving):
            break
        if len(moving) < len(problems):
            problems, z, rest, step, last_move, last_gain = (
                array[moving] for array in (problems, z, rest, step, last_move, last_gain)
            )
            counts, units, unseen_units, seen, gradient = (
                array.take(moving, axis=1) for array in (counts, units, unseen_units, seen, gradient)
            )
            function = function_of(problems)
            unseen.keep(moving)
    return np.asarray(np.maximum(bounds, start))


class _UnseenCases:
    """The allocation of the unseen cases to the cells, as `shares` that sum to 1 in each problem.

    They go where their effect on the value is largest. If that effect falls as a cell fills, as it does for the two
    kinds of error in a perfect table's MCC, they are split so that several cells have the same effect.
    """

    def __init__(self, effects: Array) -> None:
        self._best, self._problems = effects.argmax(axis=0), np.arange(effects.shape[1])
        self.shares, self._step = np.zeros(effects.shape), np.ones(effects.shape[1])
        self.shares[self._best, self._problems] = 1

    def keep(self, problems: Array) -> None:
        """Drops every problem but those at these indexes."""
        self._best, self._step, self.shares = self._best[problems], self._step[problems], self.shares[:, problems]
        self._problems = np.arange(len(problems))

    def reallocate(self, effects: Array, cases: Array) -> Array:
        """Moves a share from the cell of least effect to that of most (pairwise Frank-Wolfe). Returns the gain."""
        best, worst = effects.argmax(axis=0), np.where(self.shares > 0, effects, np.inf).argmin(axis=0)
        self._step = np.where(best == self._best, np.minimum(1.1 * self._step, 1), self._step / 2)
        to, away, self._best = (best, self._problems), (worst, self._problems), best
        moved = np.minimum(self._step, self.shares[away])
        self.shares[away] -= moved
        self.shares[to] += moved
        return np.asarray(cases * moved * (effects[to] - effects[away]))


def _restricted_mle(counts: Array, units: Array, unseen_units: Array, gradient: Array, z: Array) -> tuple[Array, Array]:
    """Fits the restricted MLE at X² = z² for a linear function. Returns its seen weights and its unseen count.

    With a case's effect d, a cell's count n becomes n k / (k − d), where k solves Σ n d² / (k (k − d)) = z².
    """
    effects, unseen_effects = np.where(counts > 0, units * gradient, 0), unseen_units * gradient
    scale = np.maximum(np.abs(effects).max(axis=0), unseen_effects.max(axis=0)).clip(1e-300)
    effects, floor = effects / scale, (unseen_effects.max(axis=0) / scale).clip(0)
    squares = counts * effects**2
    # Each cell alone would need this k, so Newton's method starts below the root and rises to it.
    k = np.maximum((effects / 2 + np.abs(effects) * np.sqrt(0.25 + counts / z**2)).max(axis=0), floor).clip(1e-150)

    def pearson(k: Array) -> tuple[Array, Array]:
        room = (k - effects).clip(1e-15 * k)
        return squares / (k * room), room

    for _ in range(5):
        terms, room = pearson(k)
        total, slope = terms.sum(axis=0), (terms * (1 / k + 1 / room)).sum(axis=0)
        k = k + (2 * total * (np.sqrt(total) / z - 1) / slope.clip(1e-300)).clip(0)
    terms, room = pearson(k)
    # Where the occupied cells cannot reach z², unseen cases make up the rest.
    return counts * units * k / room, np.where(k <= floor, z**2 - terms.sum(axis=0), 0).clip(0)
