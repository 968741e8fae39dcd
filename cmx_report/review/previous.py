"""What a `previous` gate asks of the last comparable run."""

import math
from typing import Protocol

from cmx_report.result import Basis, Dataset, DriftReference, Estimate, NoPrevious, Previous, SliceKey
from cmx_report.stats.intervals.unpaired import StoredInterval


class PreviousRunLookup(Protocol):
    """Finds the figure that a `previous` gate compares with."""

    def __call__(
        self, basis: Basis, dataset: Dataset, is_main: bool, conditions: SliceKey, key: str
    ) -> Previous | NoPrevious:
        """`is_main` marks the dataset on page one, which has a counterpart in another run whatever its name."""


def no_history(basis: Basis, dataset: Dataset, is_main: bool, conditions: SliceKey, key: str) -> NoPrevious:
    """The `PreviousRunLookup` of a config that keeps no history."""
    return "no_run"


class ReferenceLookup(Protocol):
    """Finds the candidate's scores in the earlier run that drift is measured from."""

    def __call__(
        self, basis: Basis, dataset: Dataset, is_main: bool, conditions: SliceKey
    ) -> DriftReference | None: ...


def no_references(basis: Basis, dataset: Dataset, is_main: bool, conditions: SliceKey) -> None:
    """The `ReferenceLookup` of a config that keeps no history."""


def as_statistic(estimate: Estimate, confidence: float) -> StoredInterval:
    """A stored estimate, whose interval is at this confidence."""
    value, low, high = (
        math.nan if number is None else number for number in (estimate.value, estimate.low, estimate.high)
    )
    return StoredInterval(value, low, high, (1 - confidence) / 2)
