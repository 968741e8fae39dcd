"""Judges simulated rates against their targets, allowing for chance and for the number of rates."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any, NamedTuple

from scipy import stats

ALPHA, LEAST_COVERAGE, MOST_FALSE_PASSES = 0.05, 0.93, 0.08
# A row with a rate on the wrong side of its target is simulated again, with so many times the trials.
MORE_TRIALS = 5
# How often a table of correct methods may be said to miss.
_CHANCE = 0.001


class Rate(NamedTuple):
    """A share of some trials, and the floor or ceiling that its true value has to meet."""

    observed: float
    trials: int
    target: float
    is_floor: bool

    @property
    def is_suspect(self) -> bool:
        return self.observed < self.target if self.is_floor else self.observed > self.target

    @property
    def p_value(self) -> float:
        """The chance of so bad a rate, if the true one were just on its target."""
        law, count = stats.binom(self.trials, self.target), round(self.observed * self.trials)
        return float(law.cdf(count) if self.is_floor else law.sf(count - 1))


def at_least(target: float, trials: int, observed: Iterable[float]) -> list[Rate]:
    return [Rate(rate, trials, target, True) for rate in observed]


def at_most(target: float, trials: int, observed: Iterable[float]) -> list[Rate]:
    return [Rate(rate, trials, target, False) for rate in observed]


def is_rare(rate: float, trials: int) -> bool:
    """Whether a rate of errors is at most alpha, up to what chance adds one time in a thousand."""
    return Rate(rate, trials, ALPHA, False).p_value > _CHANCE


@dataclass(frozen=True)
class Row:
    """One line of a table. `holds` is for the targets that are not rates, and `detail` serves further tables."""

    cells: list[str]
    rates: Sequence[Rate] = ()
    holds: bool = True
    detail: Any = None

    @property
    def suspects(self) -> int:
        return sum(rate.is_suspect for rate in self.rates) + (not self.holds)


class Table(NamedTuple):
    """`row` takes one of the cases and a number of trials."""

    header: str
    row: Callable[[Any, int], Row]
    cases: Sequence[Any]

    def simulated(self, pool: Executor, trials: int) -> list[Row]:
        """A repeated row is marked, and misses if a rate is past its target by Bonferroni's test of the suspects."""
        rows = list(pool.map(self.row, self.cases, repeat(trials)))
        suspects = {index: row.suspects for index, row in enumerate(rows) if row.suspects}
        repeated = pool.map(self.row, [self.cases[index] for index in suspects], repeat(MORE_TRIALS * trials))
        for index, row in zip(suspects, repeated, strict=True):
            is_chance = all(rate.p_value > _CHANCE / sum(suspects.values()) for rate in row.rates)
            rows[index] = replace(row, cells=[f"{row.cells[0]} †", *row.cells[1:]], holds=row.holds and is_chance)
        return rows
