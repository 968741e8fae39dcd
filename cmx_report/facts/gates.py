"""How each gate was judged, with the evidence that doubts, exceptions and sentences need beyond its record."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, get_args

from cmx_report import metrics
from cmx_report.config.schema import GateConfig
from cmx_report.result import (
    AwaitingPlan,
    CaseRange,
    Estimate,
    Gate,
    GateCause,
    GateStatus,
    NoPrevious,
    Previous,
    Reweighted,
    SliceKey,
)

if TYPE_CHECKING:
    from cmx_report.facts.doubts import Doubt

WORST_FIRST: tuple[GateStatus, ...] = ("fail", "inconclusive", "pass", "skipped")
UNMET = WORST_FIRST[:2]

# Tells one gate in one place from every other.
GateKey = tuple[object, ...]
# Facts about the rows at hand, which chance has no part in.
EXACT_METRICS = ("cases", "labelled")


@dataclass(frozen=True)
class Judgement:
    """A check applied to one statistic."""

    status: GateStatus
    cause: GateCause
    value: float | None = None
    limit: float | None = None
    # The bound that decided: the one nearer the limit or, in a failure, the opposite one.
    bound: float | None = None
    confidence: float | None = None
    # How many tests the bound was corrected for.
    n_comparisons: int = 1
    method: str | None = None
    cases_needed: int | None = None
    cases_needed_range: CaseRange | None = None
    # For a pass so narrow that a plan's last look would reopen it, the cases at which it would likely hold.
    cases_to_hold: int | None = None
    # Why the value or the bound is undefined.
    undefined_reason: str | None = None
    # Set if labelled rows stand for some that were dropped for lack of a label.
    is_reweighted: bool = False


@dataclass(frozen=True)
class GateOutcome:
    """One gate on one dataset or slice."""

    gate: GateConfig
    metric: str
    dataset: str
    slice: SliceKey
    cases: int
    observed: Judgement
    # Where labels are selective, the same check with the labelled rows reweighted to all rows.
    reweighted: Judgement | None = None
    reweighted_estimate: Estimate | None = None
    previous: Previous | None = None
    no_previous: NoPrevious | None = None
    # Where the candidate has repeats, the one that does worst.
    repeat: str | None = None
    # Set if some rows lack a label, so that `cases` and the cases needed count only those with one.
    counts_labelled: bool = False
    # Its exception's check, on the same rows.
    milder: "GateOutcome | None" = None
    is_excepted: bool = False
    # The models whose outputs it reads, and the class that its metric is a share of, if it is one.
    models: tuple[str, ...] = ()
    only_class: int | None = None
    # The `pool_below` that its slice falls short of, if that withholds its figures. `cases` is then 0.
    withheld_below: int | None = None
    # Every doubt that touches it, also if it is accepted or the gate has failed.
    doubts: tuple["Doubt", ...] = ()

    @property
    def key(self) -> GateKey:
        gate = self.gate
        return gate.check.text, gate.evidence, gate.min_cases, self.dataset, *(self.slice or {}).items()

    @property
    def goes_by_bound(self) -> bool:
        return self.gate.evidence == "bound" and self.metric not in EXACT_METRICS

    def counts_class(self, of_class: int | None) -> bool:
        """Whether its figure rests on how the cases of this class are decided. None stands for all the classes."""
        return of_class is None or (metrics.lookup(self.metric).needs_labels and self.only_class in (None, of_class))

    @property
    def open_doubts(self) -> tuple["Doubt", ...]:
        """The doubts that keep it from passing. A failure stands whatever is in doubt."""
        return () if self.has_failed else tuple(doubt for doubt in self.doubts if doubt.status == "open")

    @property
    def has_failed(self) -> bool:
        return self.deciding.status == "fail" and not self.is_contradicted

    @property
    def awaits_plan(self) -> bool:
        """Whether it is open, and nothing but the rest of `planned_cases` stands in the way of settling it."""
        return self.deciding.cause in get_args(AwaitingPlan) and not self.open_doubts

    @property
    def is_unmet(self) -> bool:
        return self.status in UNMET

    @property
    def deciding(self) -> Judgement:
        """The worse of the two judgements. On a tie it is the reweighted one, which is nearer the truth."""
        judgements = filter(None, (self.reweighted, self.observed))
        return min(judgements, key=lambda judgement: WORST_FIRST.index(judgement.status))

    @property
    def status(self) -> GateStatus:
        return "inconclusive" if self.is_contradicted or self.open_doubts else self.deciding.status

    @property
    def is_contradicted(self) -> bool:
        """Whether it fails on the labelled rows, while the value for all rows meets the limit."""
        fair = self.reweighted
        if self.observed.status != "fail" or fair is None or fair.value is None or fair.limit is None:
            return False
        return bool(self.gate.check.met_by(fair.value, fair.limit))

    def record(self, model: str, threshold: float | None) -> Gate:
        """What results store of it, apart from its reason."""
        observed, fair, reweighted = self.observed, self.reweighted, None
        if fair and (estimate := self.reweighted_estimate):
            reweighted = Reweighted(
                status=fair.status, estimate=estimate, bound=fair.bound, confidence=fair.confidence, limit=fair.limit
            )
        return Gate(
            check=self.gate.check.text,
            metric=self.metric,
            dataset=self.dataset,
            slice=self.slice,
            model=model,
            threshold=threshold,
            value=observed.value,
            bound=observed.bound,
            confidence=observed.confidence,
            limit=observed.limit,
            evidence=self.gate.evidence,
            status=self.status,
            cause=self.deciding.cause,
            method=observed.method,
            cases_needed=None if self.open_doubts else self.deciding.cases_needed,
            cases_needed_range=None if self.open_doubts else self.deciding.cases_needed_range,
            previous=self.previous,
            no_previous=self.no_previous,
            reweighted=reweighted,
            repeat=self.repeat,
            advisory=self.gate.advisory or None,
            excepted=self.is_excepted or None,
            doubts=list(dict.fromkeys(doubt.code for doubt in self.open_doubts)) or None,
        )
