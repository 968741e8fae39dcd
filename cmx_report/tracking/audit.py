"""What `verify` found."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

_MOST_DETAILS = 12
_NEVER_PROVED = (
    "who made this file. It is not a digital signature: anyone can make a consistent report from other data, "
    "so compare the results' SHA-256 with the one that you recorded.",
    "that the labels are right, or that the cases are like those in production.",
)


@dataclass
class Audit:
    confirmed: list[str] = field(default_factory=list)
    mismatches: list[str] = field(default_factory=list)
    unproved: list[str] = field(default_factory=list)
    # Set when something that was asked for could not be checked.
    is_incomplete: bool = False

    def expect(self, problems: Iterable[str], otherwise: str) -> bool:
        found = list(problems)
        self.mismatches += found[:_MOST_DETAILS]
        if len(found) > _MOST_DETAILS:
            self.mismatches.append(f"and {len(found) - _MOST_DETAILS:,} more of that kind.")
        if not found:
            self.confirmed.append(otherwise)
        return not found

    @property
    def exit_code(self) -> int:
        return 1 if self.mismatches else 2 if self.is_incomplete else 0

    def lines(self, name: str) -> Iterator[str]:
        yield {
            0: f"VERIFIED: {name} says what its results say.",
            1: f"MISMATCH: {name} is not what its results and data say.",
            2: f"INCOMPLETE: {name} shows no mismatch, but its data could not all be checked.",
        }[self.exit_code]
        yield from (f"  differs  {each}" for each in self.mismatches)
        yield from (f"  ok       {each}" for each in self.confirmed)
        yield "This cannot prove:"
        yield from (f"  - {each}" for each in (*self.unproved, *_NEVER_PROVED))
