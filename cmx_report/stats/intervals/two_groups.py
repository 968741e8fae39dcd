"""The difference and the ratio of one metric in two independent groups.

Two proportions get the score interval of Miettinen and Nurminen (1985), and any other statistics get MOVER.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cmx_report.metrics import undefined
from cmx_report.stats.arrays import Array
from cmx_report.stats.intervals.cell_statistics import CellStatistic, Formula
from cmx_report.stats.intervals.combined import Combined
from cmx_report.stats.intervals.proportions import Proportion
from cmx_report.stats.intervals.statistic import Bounds, Design, Statistic, Undefined
from cmx_report.stats.intervals.unpaired import UnpairedDifference


def group_difference(own: Statistic, reference: Statistic, factor: float = 1) -> Statistic:
    """Returns `own` minus `factor` times `reference`."""
    if undefined_part := _undefined_part(own, reference):
        return undefined_part
    if not (isinstance(own, Proportion) and isinstance(reference, Proportion)):
        return UnpairedDifference(own, reference, factor)
    formula = Formula(("gap", factor), lambda cells: _shares(cells)[0] - factor * _shares(cells)[1])
    return _of_cells(own, reference, formula, own.value - factor * reference.value, (-factor, 1))


def group_ratio(own: Statistic, reference: Statistic) -> Statistic:
    """Returns `own` / `reference` for non-negative statistics. Over 0 it is infinite, and still has a lower bound."""
    if undefined_part := _undefined_part(own, reference):
        return undefined_part
    if own.value == reference.value == 0:
        return Undefined(undefined.ZERO_IN_BOTH)
    if not (isinstance(own, Proportion) and isinstance(reference, Proportion)):
        return MoverRatio((own, reference))
    formula = Formula("part of the sum", lambda cells: _shares(cells)[0] / sum(_shares(cells)))
    return _Odds(
        (_of_cells(own, reference, formula, own.value / (own.value + reference.value), (0, 1)),),
        _ratio(own.value, reference.value),
    )


def _undefined_part(own: Statistic, reference: Statistic) -> Undefined | None:
    if math.isnan(own.value):
        return Undefined(own.reason or undefined.NO_CASES)
    return Undefined(f"in the reference group, {reference.reason}") if math.isnan(reference.value) else None


def _shares(cells: Array) -> tuple[Array, Array]:
    return cells[0] / (cells[0] + cells[1]), cells[2] / (cells[2] + cells[3])


def _ratio(above: float, below: float) -> float:
    return above / below if below > 0 else math.inf


def _of_cells(own: Proportion, reference: Proportion, formula: Formula, value: float, limits: Bounds) -> CellStatistic:
    """Builds the Miettinen-Nurminen statistic, using each group's effective sample size (Kish).

    The four cells are the successes and failures of `own`, and then those of `reference`.
    """
    groups = (own, reference)
    totals = np.array([[share.value, 1 - share.value] for share in groups]).ravel()
    sizes = np.repeat([share.effective_cases for share in groups], 2)
    unseen = np.array([np.array(share.steps[::-1]) * share.design.unit for share in groups]).ravel()
    # Their variance correction, N / (N − 1).
    correction = 1 + 1 / max(1.0, float(sizes.sum()) / 2 - 1)
    design = Design(correction, correction, min(share.design.degrees_of_freedom for share in groups))
    is_approximate = any(share.method.endswith("approximate") for share in groups)
    method = "Miettinen-Nurminen, approximate" if is_approximate else "Miettinen-Nurminen"
    return CellStatistic(value, formula, totals, totals / sizes, unseen, limits, design, method)


@dataclass(frozen=True)
class _Odds(Combined):
    """A ratio a / b, as the odds of its one part a / (a + b), which stays finite where either is 0."""

    ratio: float

    @property
    def value(self) -> float:
        return self.ratio

    @property
    def reason(self) -> str | None:
        return undefined.ZERO_IN_REFERENCE if math.isinf(self.ratio) else None

    def from_parts(self, bounds: Sequence[Bounds], alpha: float) -> Bounds:
        low, high = (_ratio(end, 1 - end) for end in bounds[0])
        return min(low, self.ratio), max(high, self.ratio)


@dataclass(frozen=True)
class MoverRatio(Combined):
    """MOVER for a / b (Donner and Zou, 2012): the bounds are the r at which the interval of a − r b just reaches 0."""

    @property
    def value(self) -> float:
        return _ratio(self.parts[0].value, self.parts[1].value)

    @property
    def method(self) -> str:
        return "unpaired, MOVER"

    @property
    def reason(self) -> str | None:
        return undefined.ZERO_IN_REFERENCE if math.isinf(self.value) else None

    def from_parts(self, bounds: Sequence[Bounds], alpha: float) -> Bounds:
        def lower(above: float, low: float, below: float, high: float) -> float:
            room, other_room, product = low * (2 * above - low), high * (2 * below - high), above * below
            return room / (product + math.sqrt(max(0.0, product**2 - room * other_room))) if room > 0 else 0.0

        (own, reference), ((low, high), (reference_low, reference_high)) = (part.value for part in self.parts), bounds
        return lower(own, low, reference, reference_high), _ratio(1, lower(reference, reference_low, own, high))
