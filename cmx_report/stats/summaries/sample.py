"""The seam between rows and statistics. An engine answers these few questions, and no row goes further."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from cmx_report.rules import Grouping, ScoreScale, SliceValues
from cmx_report.stats.arrays import Array
from cmx_report.stats.summaries.contingency import ContingencyTable
from cmx_report.stats.summaries.influence import ActionTerm, Term, Variances
from cmx_report.stats.summaries.row_sketch import RowSketch
from cmx_report.stats.summaries.sorted_scores import ScoreKey, SortedScores


@dataclass(frozen=True)
class Regrouping:
    """A slice column that is made from the slices of others."""

    column: str
    names: list[str]
    sources: tuple[str, ...]
    # From the indexes of a case's slices in the sources to an index into `names`. Any other case gets the last name.
    groups: Mapping[tuple[int, ...], int]

    def lookup(self, sizes: Sequence[int]) -> tuple[Array, Array]:
        """Rising edges among the sources' raveled indexes, and the group of an index that reaches so many of them."""
        indexes = np.array(list(self.groups), np.intp).reshape(-1, len(sizes))
        keys = np.asarray(np.ravel_multi_index(tuple(indexes.T), tuple(sizes)))
        order, rest = np.argsort(keys), len(self.names) - 1
        groups = np.full(2 * len(keys) + 1, rest, np.int16)
        groups[1::2] = np.array(list(self.groups.values()))[order]
        return np.column_stack([keys[order], keys[order] + 1]).ravel(), groups


class StandIns(NamedTuple):
    """What takes the place of the values that some rows lack."""

    # The class of a row that has no label.
    label: int
    # For each model, its scores as [true class, class that is scored], and its decision for each true class.
    scores: Mapping[str, Array]
    decisions: Mapping[str, Array]

    def of_column(self, key: tuple[str | int, ...]) -> Array:
        """The value of a model's column for each true class."""
        return self.decisions[str(key[1])] if key[0] == "decision" else self.scores[str(key[1])][:, int(key[2])]


class Sample(Protocol):
    """The validated rows of a dataset or a subset, wherever they are held."""

    @property
    def rows(self) -> int:
        """A measure of the work that a pass takes."""

    def cluster_count(self) -> int | None: ...

    def scale(self, model: str) -> ScoreScale: ...

    def sums_to_one(self, model: str) -> bool:
        """Whether a multiclass model's scores are probabilities."""

    def sorted_scores(self, key: ScoreKey) -> SortedScores: ...

    def table(self, rules: Sequence[Grouping], groups: int | None = None) -> ContingencyTable:
        """With `groups`, `by_cluster` holds the totals of that many random groups, which keep clusters whole.

        One group asks for no such totals at all, which is the fastest.
        """

    def variances(self, statistics: Sequence[Sequence[Term]]) -> Variances: ...

    def covariances(self, statistics: Sequence[Sequence[Term | ActionTerm]]) -> Variances:
        """As `variances`, but as matrices that hold every pair of the statistics."""

    @property
    def slice_names(self) -> Mapping[str, list[str]]:
        """Each slice column's names, in order. They are the same in every dataset, whether they occur or not."""

    def slice_values(self, column: str) -> list[str]:
        """The names that occur."""

    def regrouped(self, regrouping: Regrouping) -> "Sample":
        """The same rows, with a slice column added or replaced."""

    def scored_by(self, key: tuple[str | int, ...], model: str) -> "Sample | None":
        """The same rows, with a numeric column as one more model's score. None if they lack the column."""

    def where(self, column: str, value: str) -> "Sample":
        """The rows of one slice. It may be a copy, so slices are taken one at a time."""

    def in_folds(self, folds: Collection[str]) -> "Sample":
        """The rows of these folds."""

    def reweighted(self, rules: Sequence[Grouping], factors: Array) -> "Sample":
        """The same rows, each with its weight multiplied by the factor at its decisions under these rules."""

    def with_rows(self, incomplete: "Sample", stand_ins: StandIns) -> "Sample":
        """These rows, and some that were dropped for a missing value."""

    def with_pending(self, unlabelled: "Sample") -> "Sample":
        """These rows, and some that were dropped for lack of a label, as `unlabelled: pending` would hold them."""

    def sketch(self, model: str, size: int) -> RowSketch:
        """The lowest hashes of the label and the model's outputs."""

    def fingerprint(self, model: str) -> int:
        """The sum over the cases, modulo 2⁶⁴, of an xxHash64 of the label, the weight and the model's outputs.

        Numbers are hashed as float32, so the order of the rows, their format and the engine do not change it.
        """


def by_slices(sample: Sample, columns: Sequence[str]) -> list[SliceValues]:
    """The groupings that count a table by these slice columns."""
    return [SliceValues(column, len(sample.slice_names[column])) for column in columns]


# Samples hold each case's fold as a slice by this name, which no column can have.
FOLD = "\0fold"


# Where labels may be pending, samples hold every row, and this slice says which have one. The others have class 0.
LABELLED, HAS_LABEL = "\0labelled", ("no", "yes")
