"""The seam between rows and statistics. An engine answers these few questions, and no row goes further."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from cmx_report.stats.influence import Spread, Term
from cmx_report.stats.rules import Rule, Scale, ScoreKey
from cmx_report.stats.table import Table
from cmx_report.stats.tally import Tally


class Sample(Protocol):
    @property
    def rows(self) -> int:
        """A measure of the work that a pass takes."""

    def scale(self, model: str) -> Scale: ...

    def sums_to_one(self, model: str) -> bool:
        """Whether a multiclass model's scores are probabilities."""

    def tally(self, key: ScoreKey) -> Tally: ...

    def table(self, rules: Sequence[Rule], groups: int | None = None) -> Table:
        """With `groups`, `by_cluster` holds the totals of that many random groups, which keep clusters whole."""

    def spread(self, figures: Sequence[Sequence[Term]]) -> Spread: ...

    def slice_values(self, column: str) -> list[str]: ...

    def slices(self, column: str) -> Iterator["Sample"]:
        """In the order of `slice_values`, one at a time, since each may be a copy."""
