"""What the index shows of each review, and which reviews need attention."""

from dataclasses import dataclass
from datetime import date
from typing import Literal, get_args

from cmx_report.config.periods import Period, parse_period
from cmx_report.facts.gates import UNMET
from cmx_report.result import Estimate, Gate, GateException, Result, Trend, TrendPoint
from cmx_report.support.records import Record

# The most pressing comes first. A pass is "qualified" if it lets something through, or its model is getting worse.
State = Literal[
    "fail", "rerun_failed", "overdue", "exception_ended", "gates_removed", "inconclusive", "qualified", "not_judged",
    "pass",
]  # fmt: skip
STATES: tuple[State, ...] = get_args(State)
NEEDS_ATTENTION = STATES[: STATES.index("qualified")]
# A pass that has one of these findings is qualified.
WARNING_CODES = ("declining", "gate-loosened")


def full_name(name: str, place: str) -> str:
    """A review's name, with what tells it from any other of that name."""
    return f"{name} ({place})" if place else name


class RunNotes(Record):
    """What a review's page says of a run that only its whole results hold. It is kept beside the run's report."""

    reason: str
    moves: str


@dataclass(frozen=True)
class IndexedRun:
    """One recorded run. Its `point` says how its basis and gates differ from the run before it."""

    number: int
    point: TrendPoint
    candidate: str
    rule: str | None
    measured_on: str
    # The review's main metric, where it is known and means what it does in the latest run.
    figure: Estimate | None
    # Set if its period was run again.
    is_replaced: bool

    @property
    def period(self) -> Period | None:
        """Its place in time, which is the same however the period was typed."""
        return parse_period(self.point.period) if self.point.period else None


@dataclass(frozen=True)
class Overdue:
    """When a review last had something new, and how many days usually pass between such runs."""

    since: date
    usual_days: float


@dataclass(frozen=True)
class IndexedReview:
    """One review, with its runs in the order of their periods. `result` is the last one's."""

    name: str
    # What tells it from any other review of the same name, such as its history.
    place: str
    # Where its page and reports go, within the site.
    folder: str
    runs: list[IndexedRun]
    result: Result
    main_metric: str
    # The gate that does worst, whose metric that is.
    main_gate: Gate | None
    # The runs or periods in which the main metric is charted.
    trend: Trend
    overdue: Overdue | None
    today: date

    @property
    def exceptions(self) -> list[GateException]:
        """Those that let a gate through in the latest run."""
        return [exception for exception in self.result.exceptions if exception.status == "applied"]

    def has_ended(self, exception: GateException) -> bool:
        return self.today > exception.expires

    @property
    def late_failures(self) -> list[IndexedRun]:
        """The runs of other periods that have failed since the latest period was first run."""
        period = self.runs[-1].period
        first = min(run.number for run in self.runs if run.period == period) if period else self.runs[-1].number
        later = (run for run in self.runs[:-1] if run.number > first and not run.is_replaced)
        return [run for run in later if run.point.verdict == "fail"]

    def is_rerun(self, run: IndexedRun) -> bool:
        """Whether a run does more than fill in a past period for the first time."""
        return not run.period or any(other.is_replaced and other.period == run.period for other in self.runs)

    @property
    def last_unmet(self) -> IndexedRun | None:
        """The last run with a verdict before the latest, if it did not pass."""
        last = next((run for run in reversed(self.runs[:-1]) if run.point.verdict), None)
        return last if last and last.point.verdict in UNMET else None

    @property
    def changes_to_pass(self) -> list[str]:
        """How the gates changed between a run that did not pass and this one, which does."""
        is_turned = self.result.verdict == "pass" and self.last_unmet
        return self.runs[-1].point.gate_changes or [] if is_turned else []

    @property
    def state(self) -> State:
        result = self.result
        is_warned = any(finding.code in WARNING_CODES for finding in result.findings)
        lets_through = self.exceptions or result.accepted or self.runs[-1].point.advisories
        holds: dict[State, object] = {
            "fail": result.verdict == "fail",
            "rerun_failed": any(map(self.is_rerun, self.late_failures)),
            "overdue": self.overdue,
            "exception_ended": result.verdict == "pass" and any(map(self.has_ended, self.exceptions)),
            "gates_removed": result.verdict is None and self.last_unmet,
            "inconclusive": result.verdict == "inconclusive",
            "not_judged": result.verdict is None,
            "qualified": lets_through or is_warned or self.changes_to_pass or self.late_failures,
        }
        return next((state for state, is_so in holds.items() if is_so), "pass")


@dataclass(frozen=True)
class Unreadable:
    """A history, or one review in it, that cannot be shown."""

    name: str
    cause: str


@dataclass(frozen=True)
class Index:
    """Every review, with the most pressing first."""

    today: date
    reviews: list[IndexedReview]
    unreadable: list[Unreadable]
    # The names of the reviews that the user left out.
    skipped: list[str]

    @property
    def needs_attention(self) -> bool:
        return bool(self.unreadable) or any(review.state in NEEDS_ATTENTION for review in self.reviews)
