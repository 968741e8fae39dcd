"""From what each gate is expected to find, the chance of passing at each number of cases."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
from scipy import special

from cmx_report.config import Config
from cmx_report.config.checks import Check
from cmx_report.config.schema import GateConfig
from cmx_report.facts.doubts import Chosen
from cmx_report.facts.plan import Chance, GatePlan, Plan, Unplanned
from cmx_report.result import CaseRange, SliceKey
from cmx_report.review.evaluator import finite
from cmx_report.review.judgement import GateTest
from cmx_report.stats.arrays import Array
from cmx_report.stats.intervals.proportions import Proportion
from cmx_report.stats.intervals.statistic import Statistic
from cmx_report.stats.intervals.unpaired import UnpairedDifference
from cmx_report.stats.power import PILOT_ERROR, POWER, WIDEST_RANGE, binomial_power, boundary, round_up, z_scores
from cmx_report.support.errors import Error

# Every number with two significant digits, up to a hundred million.
SIZES = np.unique(np.outer(10 ** np.arange(7), np.arange(1, 101)))
_SHARES_SHOWN = (0.25, 0.5, 0.75, 1, 1.5, 2)


@dataclass(frozen=True)
class Prospect:
    """What one gate is expected to find on one dataset or slice."""

    gate: GateConfig
    key: str
    # It is True or False for a gate whose outcome is known, and otherwise says why it has no test.
    test: GateTest | bool | Unplanned
    value: float = math.nan
    # The size of the whole dataset at which the statistic has its present error, and the share of it that is judged.
    size: float = 1
    share: float = 1
    # The rows that it has whatever the number of labels, where those are pending.
    rows: float = 0
    # With fewer cases in the dataset it cannot pass, whatever its bound.
    fewest: float = 0
    # Set if the value is a pilot's, and so has an error of its own.
    is_estimated: bool = False
    dataset: str | None = None
    slice: SliceKey = None
    undefined_reason: str | None = None

    @cached_property
    def is_judged(self) -> Array:
        return np.asarray(np.maximum(SIZES * self.share, self.rows) >= self.gate.min_cases)

    @cached_property
    def _room(self) -> Array:
        """How many standard errors the value lies on the passing side of its limit, at each of the sizes."""
        if not isinstance(self.test, GateTest):
            return np.full(len(SIZES), math.inf if self.test is True else -math.inf)
        found = z_scores(self.test.statistic, self.test.limit, SIZES / self.size)
        return found if self.gate.check.is_floor else -found

    def chances(self, alpha: float, errors: float = 0) -> Array:
        """The chance that it passes or is skipped at each size, if the truth is better by so many standard errors."""
        check = self.gate.check
        if check.metric == "cases" and not check.reference:
            found = check.met_by(SIZES * self.share, check.offset)
        elif share := self._plain_proportion:
            found = self._exact_chances(share, alpha, errors * self.is_estimated)
        else:
            shift = errors * np.sqrt(SIZES / self.size) if self.is_estimated else 0
            found = special.ndtr(self._room + shift + (special.ndtri(alpha) if self.gate.evidence == "bound" else 0))
        if isinstance(self.test, GateTest):
            found = np.maximum(found, SIZES / self.size >= self.test.growth_to_equal)
        return np.where(self.is_judged, found * (self.fewest <= SIZES), 1.0)

    @property
    def _plain_proportion(self) -> Proportion | None:
        statistic = self.test.statistic if isinstance(self.test, GateTest) else None
        is_bounded = self.gate.evidence == "bound" and 0 < self.gate.check.offset < 1
        return statistic if is_bounded and isinstance(statistic, Proportion) and statistic.is_exact else None

    def _exact_chances(self, share: Proportion, alpha: float, errors: float) -> Array:
        check = self.gate.check
        truth = (
            share.bounds(float(special.ndtr(-abs(errors))))[(errors > 0) == check.is_floor] if errors else share.value
        )
        truth, floor = (truth, check.offset) if check.is_floor else (1 - truth, 1 - check.offset)
        return binomial_power(SIZES * share.effective_cases / self.size, truth, floor, alpha)


def gates_to_plan(config: Config, today: date) -> list[GateConfig]:
    """While an exception holds, its milder check is the one that has to pass."""
    if all(gate.advisory for gate in config.gates):
        raise Error("there is nothing to plan for. Set `gates`, with at least one that is not advisory.")
    return [
        gate.milder if gate.exception and gate.milder and today <= gate.exception.expires else gate
        for gate in config.gates
    ]


def is_flattered(gates: list[GateConfig], chosen: Chosen) -> bool:
    """Whether a binding bound would be in doubt, if its own cases made this choice."""
    return any(chosen.flatters(gate.check.metric) for gate in gates if gate.evidence == "bound" and not gate.advisory)


def steady_test(statistic: Statistic, check: Check) -> GateTest:
    """The test of a gate on `previous`, for a steady model and two runs of one size."""
    return GateTest(UnpairedDifference(statistic, statistic, check.factor), check.offset)


def plan_of(
    config: Config, by_gate: Sequence[Sequence[Prospect]], pilot_cases: int | None, is_exploratory: bool
) -> Plan:
    """Gates are taken to be independent, which asks for too many cases where they tend to pass together."""
    one_look = round(1 - config.confidence, 12)
    with_looks = boundary(one_look, 1)
    alpha = with_looks if config.has_plan else one_look
    gates = [_gate_plan(prospects, alpha) for prospects in by_gate]
    counted = [index for index, gate in enumerate(gates) if not gate.advisory and gate.cause != "not_of_size"]
    if not counted:
        raise Error("there is nothing to plan for, since no binding gate depends on the number of labels.")
    binding = [by_gate[index] for index in counted]
    cases, cases_range = _needed(binding, alpha)
    shown = (
        [*(round_up(share * cases) for share in _SHARES_SHOWN), *map(config.plan_of, config.datasets)] if cases else []
    )
    curves = _chances(binding, one_look), _chances(binding, with_looks)
    return Plan(
        cases=cases,
        cases_range=cases_range,
        planned_cases=_least(curves[1]),
        power=POWER,
        confidence=config.confidence,
        neediest=max(counted, key=lambda index: gates[index].cases or math.inf),
        gates=gates,
        chances=[
            Chance(
                cases=size,
                chance=np.interp(size, SIZES, curves[0]),
                chance_with_looks=np.interp(size, SIZES, curves[1]),
            )
            for size in sorted(set(filter(None, shown)))
        ],
        pilot_cases=pilot_cases,
        is_exploratory=is_exploratory,
    )


def _chances(by_gate: Sequence[Sequence[Prospect]], alpha: float, errors: float = 0) -> Array:
    """The chance that all these gates pass, at each size. One that skips every slice does not."""
    found = np.ones(len(SIZES))
    for prospects in by_gate:
        found *= np.any([one.is_judged for one in prospects], axis=0)
        found *= np.prod([one.chances(alpha, errors) for one in prospects], axis=0)
    return found


def _least(chances: Array) -> int | None:
    return next(map(int, SIZES[chances >= POWER]), None)


def _needed(by_gate: Sequence[Sequence[Prospect]], alpha: float) -> tuple[int | None, CaseRange | None]:
    cases, low, high = (_least(_chances(by_gate, alpha, errors)) for errors in (0, PILOT_ERROR, -PILOT_ERROR))
    is_estimated = any(one.is_estimated for prospects in by_gate for one in prospects)
    high = high if cases and high and high <= WIDEST_RANGE * cases else None
    return cases, (low, high) if low and is_estimated else None


def _gate_plan(prospects: Sequence[Prospect], alpha: float) -> GatePlan:
    cases, cases_range = _needed([prospects], alpha)
    at = int(SIZES.searchsorted(cases)) if cases else -1
    hardest = min(prospects, key=lambda one: (not one.is_judged[at], one.chances(alpha)[at]))
    gate, test = hardest.gate, hardest.test
    cause: Unplanned | None = None
    if cases is None and isinstance(test, GateTest):
        cause = "too_close" if gate.check.met_by(test.statistic.value, test.limit) else "misses_limit"
    elif cases is None:
        cause = test if isinstance(test, str) else "misses_limit"
    return GatePlan(
        check=gate.check.text,
        metric=hardest.key,
        in_each=list(gate.slice_columns),
        advisory=gate.advisory,
        dataset=hardest.dataset,
        slice=hardest.slice,
        expected=finite(hardest.value),
        cases=cases,
        cases_range=cases_range,
        cause=cause,
        undefined_reason=hardest.undefined_reason,
    )
