"""What the index shows of each review, and which reviews need attention."""

from dataclasses import dataclass
from datetime import date
from typing import Literal, get_args

from cmx_report.result import GateException, Result, TrendPoint
from cmx_report.support.records import Record

# The most pressing comes first. A pass is "qualified" if it lets something through, or its model is getting worse.
State = Literal["fail", "overdue", "exception_ended", "inconclusive", "qualified", "not_judged", "pass"]
STATES: tuple[State, ...] = get_args(State)
NEEDS_ATTENTION = STATES[:4]
# A pass that has one of these findings is qualified.
WARNING_CODES = ("declining", "gate-loosened")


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
    # Set if its period was run again.
    is_replaced: bool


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
    # The runs or periods in which the main metric is charted.
    points: list[TrendPoint]
    overdue: Overdue | None
    today: date

    @property
    def exceptions(self) -> list[GateException]:
        """Those that let a gate through in the latest run."""
        return [exception for exception in self.result.exceptions if exception.status == "applied"]

    def has_ended(self, exception: GateException) -> bool:
        return self.today > exception.expires

    @property
    def state(self) -> State:
        result = self.result
        if result.verdict == "fail":
            return "fail"
        if self.overdue:
            return "overdue"
        if result.verdict != "pass":
            return result.verdict or "not_judged"
        if any(map(self.has_ended, self.exceptions)):
            return "exception_ended"
        is_warned = any(finding.code in WARNING_CODES for finding in result.findings)
        return "qualified" if self.exceptions or result.accepted or is_warned else "pass"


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
