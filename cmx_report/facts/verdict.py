"""The verdict of a review, and what it rests on."""

from dataclasses import dataclass
from typing import Literal

from cmx_report.facts.gates import GateOutcome
from cmx_report.result import Status

Cause = Literal[
    "requirements_unmet", "gates_failed", "requirement_broken", "requirements_unproven", "gates_open",
    "slices_too_small", "no_gates", "all_skipped", "all_advisory", "gates_passed",
]  # fmt: skip


@dataclass(frozen=True)
class Verdict:
    """`status` is None where nothing was judged."""

    status: Status | None
    cause: Cause
    # The gates that decided it.
    gates: tuple[GateOutcome, ...] = ()
    # About how many more cases, of all kinds together, would settle everything that is open.
    more_cases: int | None = None
    # How many of them have to come from slices in which a gate is open, and which those are.
    more_in_slices: int = 0
    open_slices: tuple[dict[str, str], ...] = ()
