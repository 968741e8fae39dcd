"""This module holds what `verify` found."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

_MOST_DETAILS = 12
_WITHOUT_SIGNATURE = (
    "who made this file. Anyone can make a consistent report from other data, so have it signed and add --trust CERT, "
    "or compare the results' SHA-256 with the one that you recorded."
)
_NEVER_PROVED = "that the labels are right, or that the cases are like those in production."


@dataclass
class Audit:
    """An audit lists what was confirmed of a report, what differs, and what could not be proved."""

    # The verdict, model and rule that the attached results hold.
    decision: list[str] = field(default_factory=list)
    confirmed: list[str] = field(default_factory=list)
    mismatches: list[str] = field(default_factory=list)
    unproved: list[str] = field(default_factory=list)
    # What would be otherwise today: under newer methods, or since an exception has expired.
    today: list[str] = field(default_factory=list)
    # The valid signatures that a trusted certificate vouches for.
    signed: list[str] = field(default_factory=list)
    # The signatures that were asked for, and are missing or not trusted.
    unsigned: list[str] = field(default_factory=list)
    # Set when something that was asked for could not be checked.
    is_incomplete: bool = False

    def expect(self, problems: Iterable[str], otherwise: str) -> bool:
        """Records the problems, or confirms `otherwise` if there are none. Returns whether there were none."""
        found = list(problems)
        self.mismatches += found[:_MOST_DETAILS]
        if len(found) > _MOST_DETAILS:
            self.mismatches.append(f"and {len(found) - _MOST_DETAILS:,} more of that kind.")
        if not found:
            self.confirmed.append(otherwise)
        return not found

    @property
    def exit_code(self) -> int:
        """Gives 0 if the report is verified, 1 for a mismatch or a lacking signature, and 2 for a check not made."""
        return 1 if self.mismatches or self.unsigned else 2 if self.is_incomplete else 0

    def lines(self, name: str) -> Iterator[str]:
        """Yields the text that `verify` prints for the file `name`."""
        yield {
            0: f"VERIFIED: {name} says what its results say.",
            1: f"MISMATCH: {name} is not what its results, data and signatures say."
            if self.mismatches
            else f"NOT SIGNED: {name} lacks a trusted signature.",
            2: f"INCOMPLETE: {name} shows no mismatch, but its data could not all be checked.",
        }[self.exit_code]
        yield from self.decision
        yield from (f"  differs  {line}" for line in self.mismatches)
        yield from (f"  lacks    {line}" for line in self.unsigned)
        yield from (f"  signed   {line}" for line in self.signed)
        yield from (f"  ok       {line}" for line in self.confirmed)
        yield from (f"  today    {line}" for line in self.today)
        yield "This cannot prove:"
        yield from (f"  - {line}" for line in self.unproved)
        if not self.signed:
            yield f"  - {_WITHOUT_SIGNATURE}"
        yield f"  - {_NEVER_PROVED}"
