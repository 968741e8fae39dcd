"""What the `plan` command finds. `--json` prints these records."""

from typing import Literal

from cmx_report.result import CaseRange, Prose, SliceKey
from cmx_report.support.records import Record

# Why a gate has no number of cases.
Unplanned = Literal["misses_limit", "too_close", "undefined", "needs_pilot", "not_of_size"]


class GatePlan(Record):
    """The cases that one gate needs, counted as those of a whole dataset."""

    check: str
    metric: str
    in_each: list[str]
    advisory: bool
    # The place in which it is least likely to pass, and what is expected there.
    dataset: str | None
    slice: SliceKey
    expected: float | None
    cases: int | None
    cases_range: CaseRange | None
    cause: Unplanned | None
    undefined_reason: str | None
    reason: Prose = ""


class Chance(Record):
    """The chance that all the binding gates pass with so many cases: at one look, and at the end of a plan."""

    cases: int
    chance: float
    chance_with_looks: float


class Plan(Record):
    """The labelled cases to collect for each judged dataset, with any that `tune_on` sets aside."""

    # Enough for all the binding gates to pass together. Each is null if one of them has no number.
    cases: int | None
    # What the pilot's own error leaves open. It is null with no pilot, or if no number is likely to be enough.
    cases_range: CaseRange | None
    # The same as `cases`, under the wider bounds that allow for early looks.
    planned_cases: int | None
    power: float
    confidence: float
    # The index of the binding gate that needs most.
    neediest: int
    gates: list[GatePlan]
    chances: list[Chance]
    pilot_cases: int | None
    # Set if the judged cases also choose the rule or the model, so that a doubt blocks a pass.
    is_exploratory: bool

    @property
    def exit_code(self) -> int:
        return 0 if self.cases else 3
