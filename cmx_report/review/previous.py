"""What a review asks of the history: the previous run's figures and scores, and sketches of its rows."""

import math
from dataclasses import dataclass
from typing import Protocol

from cmx_report.result import Basis, Dataset, DriftReference, Estimate, NoPrevious, Previous, SliceKey
from cmx_report.stats.intervals.unpaired import StoredInterval
from cmx_report.stats.summaries.row_sketch import RowSketch, copied_share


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


@dataclass(frozen=True)
class DatasetSketch:
    """Some hashes of a dataset's labels and one model's outputs."""

    dataset: str
    model: str
    # Set if these are the rows that tuned the model's threshold. Otherwise they are the whole of a judged dataset.
    has_tuned: bool
    rows: RowSketch
    # Where there are ids, a hash of them with the labels and outputs of the whole dataset.
    identity: str | None

    def share_in(self, other: "DatasetSketch") -> float:
        """The share of these cases that ids or continuous scores show to be among the other's."""
        return 1.0 if self.identity and self.identity == other.identity else copied_share(self.rows, other.rows)
