"""What the checks that run unasked can find, apart from doubts. The codes are stable, and docs/findings.md has them."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

from cmx_report.config.checks import Check
from cmx_report.config.schema import GateConfig
from cmx_report.facts.gates import GateOutcome
from cmx_report.result import Decline, FindingRecord, GateException, Severity, SliceKey

WORST_FIRST: tuple[Severity, ...] = ("serious", "warning", "note")
# The usual reading of the population stability index.
SMALL_SHIFT, LARGE_SHIFT = 0.1, 0.2
# With many rows any gap is significant. One is reported if it means this many times the errors, or the positives.
MATERIAL = 1.25
# What counts for the candidate in a weak slice: it costs less there than the baseline, it beats the baseline there on
# the weak metric, or fewer errors of the other kind make up for the cost.
Relief = Literal["cheaper", "better", "offset"]


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One thing that a reviewer should know, and where it was found. Each subclass adds its evidence."""

    code: ClassVar[str]
    severity: Severity
    dataset: str | None = None
    model: str | None = None
    slice: SliceKey = None
    # In a multilabel task, set if it is about one label, and speaks of that as a binary task.
    label: str | None = None
    # What it adds to the dataset's total cost under the primary priority, where that can be said.
    excess_cost: float | None = None
    # Where probabilities are too high or too low, what to add to their logits.
    intercept_shift: float | None = None

    def record(self) -> FindingRecord:
        """What results store of it, apart from its message."""
        return FindingRecord(
            code=self.code,
            severity=self.severity,
            dataset=self.dataset,
            model=self.model,
            slice=self.slice,
            label=self.label,
            excess_cost=self.excess_cost,
            intercept_shift=self.intercept_shift,
        )


def urgency(finding: Finding | FindingRecord) -> tuple[int, float]:
    """A sort key. Within a severity, those that undermine the figures come first, and then the costliest."""
    return WORST_FIRST.index(finding.severity), -math.inf if finding.excess_cost is None else -finding.excess_cost


class DecisionGap(NamedTuple):
    """How often a model names one class, or the two models disagree, among rows with and without a label."""

    # Both are None where the group is that of the rows on which the models disagree.
    model: str | None
    action: int | None
    labelled_rate: float
    unlabelled_rate: float
    # Set where the group is that of the scores from this one on, and not a decision.
    beyond: float | None = None


@dataclass(frozen=True)
class SelectiveLabels(Finding):
    """The rows that have a label were decided otherwise than those that lack one."""

    code = "selective-labels"
    gap: DecisionGap


@dataclass(frozen=True)
class JudgeNotUsed(Finding):
    """The judge contradicts no true label, so its column may have been overwritten by them."""

    code = "judge-not-used"


@dataclass(frozen=True)
class ScoreDrift(Finding):
    """A model's scores are spread very differently from its reference's."""

    code = "score-drift"


@dataclass(frozen=True)
class RunsLeftOut(Finding):
    """Some MLflow runs match a sweep and could not be used. The review lists them."""

    code = "runs-left-out"


@dataclass(frozen=True)
class FewPositives(Finding):
    """A class that is to be found has few cases."""

    code = "few-positives"
    small_classes: dict[str, int]


@dataclass(frozen=True)
class FewNegatives(Finding):
    """Only the negative class has few cases."""

    code = "few-negatives"
    small_classes: dict[str, int]


@dataclass(frozen=True)
class ReadAsFlags(Finding):
    """A model predicts flags such as 1 and 0, where the labels are names."""

    code = "read-as-flags"


@dataclass(frozen=True)
class MinusOnePredicted(Finding):
    """A model predicts -1, which is not a class."""

    code = "read-as-flags"
    read_as: str


@dataclass(frozen=True)
class ScoreGrid(Finding):
    """The scores were too many to hold, and were counted on a grid."""

    code = "score-grid"
    largest_error: float


@dataclass(frozen=True)
class AssumedCosts(Finding):
    """No costs were stated."""

    code = "assumed-costs"


@dataclass(frozen=True)
class TightGate(Finding):
    """An open gate sits at the level that the threshold was tuned to reach."""

    code = "tight-gate"
    check: Check


@dataclass(frozen=True)
class RequirementBroken(Finding):
    """A judged dataset contradicts a requirement that the tuning rows met."""

    code = "requirement-broken"
    outcome: GateOutcome
    fails_review: bool


@dataclass(frozen=True)
class ExceptionExpired(Finding):
    """An exception is past its last day."""

    code = "exception-expired"
    gate: GateConfig
    exception: GateException
    is_needed: bool


@dataclass(frozen=True)
class ExceptionExpiring(Finding):
    """An exception that lets a gate through is near its last day."""

    code = "exception-expiring"
    gate: GateConfig
    exception: GateException


@dataclass(frozen=True)
class ExceptionUnneeded(Finding):
    """A gate that has an exception passes without it."""

    code = "exception-unneeded"
    gate: GateConfig


@dataclass(frozen=True)
class GateLoosened(Finding):
    """A gate that an earlier run did not meet on the same data has since been loosened or removed."""

    code = "gate-loosened"
    run_id: str
    has_failed: bool
    before: GateConfig
    # The gate on the same figure that took its place, if there is one.
    now: GateConfig | None
    # Set if the gate is as it was, and the confidence was lowered from this.
    confidence_before: float | None = None


@dataclass(frozen=True)
class DoubtAccepted(Finding):
    """A doubt has been accepted since a run that did not pass."""

    code = "gate-loosened"
    run_id: str
    doubt: str


@dataclass(frozen=True)
class PoolRaised(Finding):
    """More slices are pooled than in a run in which a gate on them was not met."""

    code = "gate-loosened"
    run_id: str
    columns: tuple[str, ...]
    before: int
    now: int


@dataclass(frozen=True)
class PlanChanged(Finding):
    """A dataset's `planned_cases` has been changed or removed since a look that did not pass."""

    code = "gate-loosened"
    run_id: str
    before: int
    now: int | None


@dataclass(frozen=True)
class SeldomSettled(Finding):
    """A gate that the review's usual number of cases settles only by luck."""

    code = "seldom-settled"
    check: Check
    metric: str
    chance: float
    # How far the usual figure is from the limit, and how far it would have to be.
    room: float
    room_needed: float

    def record(self) -> FindingRecord:
        return super().record().with_fields(check=self.check.text)


@dataclass(frozen=True)
class SameDataAsPrevious(Finding):
    """Every comparable run read the same rows as this one."""

    code = "same-data-as-previous"
    check: Check


@dataclass(frozen=True)
class Declining(Finding):
    """The candidate has got worse over the recent periods."""

    code = "declining"
    decline: Decline


@dataclass(frozen=True)
class OnlyLaterPeriods(Finding):
    """The run has no previous one, since the comparable runs cover later periods."""

    code = "only-later-periods"
    periods: tuple[str, ...]


@dataclass(frozen=True)
class SuspiciouslyPerfect(Finding):
    """A model is so good that it may have seen the labels."""

    code = "suspiciously-perfect"
    # None for a model without scores, which makes no error.
    auroc: float | None


@dataclass(frozen=True)
class StrayScores(Finding):
    """A few of a model's scores lie far outside 0 to 1, where all the others are."""

    code = "stray-scores"
    farthest: float


@dataclass(frozen=True)
class Miscalibrated(Finding):
    """The scores are not the probabilities that they look like."""

    code = "miscalibrated"
    # The value of each calibration metric that is clearly off.
    values: dict[str, float]


@dataclass(frozen=True)
class NoBetterThanTrivial(Finding):
    """Always naming one class would cost no more than the model does."""

    code = "no-better-than-trivial"
    named_class: int
    trivial_cost: float
    cost: float


@dataclass(frozen=True)
class AccuracyParadox(Finding):
    """Always naming the largest class would be right as often as the model is."""

    code = "accuracy-paradox"
    accuracy: float
    largest_class: int
    largest_share: float


@dataclass(frozen=True)
class WeakSlice(Finding):
    """The candidate does worse in a slice than elsewhere, or than the baseline does there."""

    code = "weak-slice"
    metric: str
    value: float
    # Each is None unless the candidate falls short of it by more than chance explains.
    elsewhere: float | None
    of_baseline: float | None
    relief: Relief | None = None


@dataclass(frozen=True)
class CertainAndWrong(Finding):
    """A model gave the true class of some cases a probability of exactly 0."""

    code = "certain-and-wrong"
    # By true class. With weights, these are effective numbers of cases.
    cases: dict[str, int]
    log_loss: float
    log_loss_of_the_rest: float | None
