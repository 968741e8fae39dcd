"""The findings that undermine a gate's evidence. Each says here which gates it touches."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from cmx_report import metrics
from cmx_report.config.checks import Check
from cmx_report.facts.findings import Finding
from cmx_report.facts.gates import GateKey, GateOutcome, Judgement
from cmx_report.result import DoubtStatus, FindingRecord, PlanProgress, Precedent


@dataclass(frozen=True, kw_only=True)
class Doubt(Finding, ABC):
    """A finding that keeps the gates it touches from passing, unless the config accepts it."""

    # Set once it is known to touch a gate that has not failed.
    status: DoubtStatus | None = None

    @abstractmethod
    def touches(self, gate: GateOutcome) -> bool: ...

    def record(self) -> FindingRecord:
        return super().record().with_fields(doubt=self.status)

    def _is_judged_here(self, gate: GateOutcome) -> bool:
        return gate.dataset == self.dataset and self.slice in (None, gate.slice) and gate.status != "skipped"

    def _is_bounded_here(self, gate: GateOutcome) -> bool:
        return self._is_judged_here(gate) and gate.goes_by_bound


class Chosen(NamedTuple):
    """What some rows chose."""

    threshold: bool
    model: bool

    def flatters(self, key: str) -> bool:
        is_of_model = not metrics.lookup(key).is_of_data
        return (self.model and is_of_model) or (self.threshold and metrics.needs_rule(key))


@dataclass(frozen=True)
class RowsDropped(Doubt):
    """Rows were left out for a missing value."""

    code = "rows-dropped"
    rows: int
    share: float
    # The gates that do not hold on the rows as read, with how they fare there.
    as_read: Mapping[GateKey, Judgement]
    # Set if a requirement does not hold on the rows as read. Every pass rests on the requirements.
    requirement: Check | None

    def touches(self, gate: GateOutcome) -> bool:
        return gate.key in self.as_read or (self.requirement is not None and gate.status != "skipped")


@dataclass(frozen=True)
class UnexplainedLabelling(Doubt):
    """A column predicts which rows have a label yet, and the reweighting cannot allow for it."""

    code = "selective-labels"
    column: str

    def touches(self, gate: GateOutcome) -> bool:
        is_here = self._is_judged_here(gate) and gate.slice == self.slice
        return is_here and metrics.lookup(gate.metric).needs_labels


@dataclass(frozen=True)
class Exploratory(Doubt):
    """The same rows made a choice and measured it. A gate that goes by its value claims nothing of other rows."""

    code = "exploratory"
    chosen: Chosen
    # The dataset that chose, if gates judge it too.
    judged: str | None
    out_of_bag: float | None

    def touches(self, gate: GateOutcome) -> bool:
        is_bounded_there = gate.dataset == self.judged and gate.status != "skipped" and gate.goes_by_bound
        return is_bounded_there and self.chosen.flatters(gate.metric)


@dataclass(frozen=True)
class Overlap(Doubt):
    """Some judged rows, or others of their clusters, also helped to choose."""

    code = "tune-test-overlap"
    chosen: Chosen
    rows: int
    clusters: int
    # Set if the rows were recognised by their scores, so that their number is an estimate.
    is_estimated: bool

    def touches(self, gate: GateOutcome) -> bool:
        return self._is_judged_here(gate) and self.chosen.flatters(gate.metric)


@dataclass(frozen=True)
class TunedEarlier(Doubt):
    """A recorded run tuned the threshold that is now frozen on these same rows."""

    code = "tune-test-overlap"
    run: Precedent

    def touches(self, gate: GateOutcome) -> bool:
        return self._is_judged_here(gate) and metrics.needs_rule(gate.metric)


@dataclass(frozen=True)
class Explored(Doubt):
    """Someone picked a model and its rule by looking at these same rows, which no bound allows for."""

    code = "tune-test-overlap"

    def touches(self, gate: GateOutcome) -> bool:
        return self._is_judged_here(gate)


@dataclass(frozen=True)
class FewClusters(Doubt):
    """There are too few clusters, or a few hold too much, for the bounds to be relied on."""

    code = "few-clusters"
    # Kish's effective number.
    effective: float
    # Set if it is about the clusters that hold one class.
    of_class: int | None = None

    def touches(self, gate: GateOutcome) -> bool:
        return self._is_bounded_here(gate) and gate.counts_class(self.of_class)


@dataclass(frozen=True)
class DominantWeights(Doubt):
    """A few heavy cases carry most of a class's weight."""

    code = "dominant-weights"
    # None in a multilabel task, where it is about all the cases.
    of_class: int | None
    cases: int
    effective_cases: float

    def touches(self, gate: GateOutcome) -> bool:
        return self._is_bounded_here(gate) and gate.counts_class(self.of_class)


@dataclass(frozen=True)
class HeavyTailedCost(Doubt):
    """A few very large amounts dominate a cost that varies by case, and it states no largest amount."""

    code = "heavy-tailed-cost"
    column: str
    of_class: int
    # The amounts of this many cases carry as much information as those of `effective_cases` equal ones.
    cases: int
    effective_cases: float
    # Gates count costs as the first priority does.
    is_of_first_priority: bool

    def touches(self, gate: GateOutcome) -> bool:
        return self._is_bounded_here(gate) and gate.metric == "cost" and self.is_of_first_priority


@dataclass(frozen=True)
class ClassLeftOut(Doubt):
    """A gated average leaves out classes for which its metric is undefined."""

    code = "class-left-out"
    metric: str
    classes: tuple[str, ...]

    def touches(self, gate: GateOutcome) -> bool:
        return self._is_judged_here(gate) and (gate.metric, gate.slice) == (self.metric, self.slice)


@dataclass(frozen=True)
class Misread(Doubt):
    """A model's output is probably not what the config takes it for. Any model beats a baseline that is misread."""

    def touches(self, gate: GateOutcome) -> bool:
        is_of_label = self.label is None or metrics.split_key(gate.metric)[1] == self.label
        return self._is_judged_here(gate) and self.model in gate.models and is_of_label


@dataclass(frozen=True)
class ScoreIsLabel(Misread):
    """A model's output is the very column of the labels."""

    code = "suspiciously-perfect"
    column: str


@dataclass(frozen=True)
class ConfidenceNotScore(Misread):
    """A model's scores look like its confidence in whichever class it predicted."""

    code = "confidence-not-score"
    lowest: float
    highest: float
    # The scores came from `prediction_score`. A column that is already a score gives just this shape that way.
    is_derived: bool


@dataclass(frozen=True)
class InvertedScores(Misread):
    """A model ranks cases worse than chance."""

    code = "inverted-scores"
    auroc: float


@dataclass(frozen=True)
class InvertedDecisions(Misread):
    """A model without scores decides worse than chance."""

    code = "inverted-scores"
    metric: str
    value: float


@dataclass(frozen=True)
class ThresholdsOutsideScores(Misread):
    """No stated threshold lies among the scores."""

    code = "thresholds-outside-scores"
    lowest: float
    highest: float

    def touches(self, gate: GateOutcome) -> bool:
        # Data that holds only the flagged cases can still show how many of them are right.
        is_of_flagged = gate.metric in ("precision", "fdr") and gate.models[1:] != (self.model,)
        return super().touches(gate) and metrics.needs_rule(gate.metric) and not is_of_flagged


@dataclass(frozen=True)
class WhereUnmatched(Doubt):
    """A filter asks for a value that no row holds."""

    code = "where-unmatched"
    # What the data layer says of the value, as it would in an error.
    detail: str

    def touches(self, gate: GateOutcome) -> bool:
        return self._is_judged_here(gate)


@dataclass(frozen=True)
class ReversedGate(Doubt):
    """A gate limits a metric only on its better side."""

    code = "reversed-gate"
    check: Check

    def touches(self, gate: GateOutcome) -> bool:
        return gate.gate.check.is_alike(self.check) and gate.status != "skipped"


@dataclass(frozen=True)
class MostlyReviewed(Doubt):
    """The candidate leaves most cases to a reviewer, who is taken to be always right, and nothing limits that."""

    code = "mostly-reviewed"
    review_rate: float

    def touches(self, gate: GateOutcome) -> bool:
        return self._is_judged_here(gate) and metrics.needs_rule(gate.metric)


@dataclass(frozen=True)
class PlanExceeded(Doubt):
    """A dataset is over a tenth past its `planned_cases`, so the bounds no longer allow for every look."""

    code = "plan-exceeded"
    progress: PlanProgress
    # Set if its rows had to show a requirement, on which every pass rests.
    shows_requirements: bool

    def touches(self, gate: GateOutcome) -> bool:
        return self._is_bounded_here(gate) or (self.shows_requirements and gate.status != "skipped")


@dataclass(frozen=True)
class RepeatedData(Doubt):
    """A dataset repeats the rows of an earlier period."""

    code = "repeated-data"
    run: Precedent

    def touches(self, gate: GateOutcome) -> bool:
        return self._is_judged_here(gate)


@dataclass(frozen=True)
class SliceVanished(Doubt):
    """A gated slice that the previous run judged has no row."""

    code = "slice-vanished"
    run: Precedent

    def touches(self, gate: GateOutcome) -> bool:
        return (gate.dataset, gate.slice) == (self.dataset, self.slice)
