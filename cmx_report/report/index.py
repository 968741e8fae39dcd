"""The rows, charts and sentences of the index, and of each review's page in it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from cmx_report.facts.index import NEEDS_ATTENTION, WARNING_CODES, Index, IndexedReview, IndexedRun, RunNotes
from cmx_report.facts.trend import fixed_limits
from cmx_report.report.charts.base import FULL, Chart
from cmx_report.report.charts.sparkline import Sparkline
from cmx_report.report.sections.decision import DecisionSection
from cmx_report.report.sections.trend import TrendSection
from cmx_report.report.view import ResultView
from cmx_report.report.wording.terms import VERDICTS, named, sentences
from cmx_report.report.wording.trend import TrendWording, verdict_remarks
from cmx_report.result import Estimate, GateException, Result, Status, Trend
from cmx_report.support import text

_RECENT_VERDICTS = 8
_SPARKLINE_POINTS = 26
# What is said of one review in a state that needs attention, and of several.
_TROUBLES = {
    "fail": ("failed", "failed"),
    "overdue": ("is overdue", "are overdue"),
    "exception_ended": ("passed under an exception that has ended", "passed under exceptions that have ended"),
    "inconclusive": ("is inconclusive", "are inconclusive"),
    "unreadable": ("cannot be read", "cannot be read"),
}


@dataclass(frozen=True)
class Remark:
    """Something to know beside a verdict. One that is pressing is why its review needs attention."""

    label: str
    words: str
    is_pressing: bool = False


@dataclass(frozen=True)
class RunRow:
    """One run on its review's page. It has no `notes` if its results cannot be read."""

    run: IndexedRun
    notes: RunNotes | None
    day: str
    figure: Estimate | None
    remarks: list[str]
    changes: str


class Overview:
    """The index as a whole."""

    def __init__(self, index: Index) -> None:
        self.index, self.rows = index, list(map(ReviewRow, index.reviews))
        self.date = text.long_date(index.today)
        self._counts = Counter[str](review.state for review in index.reviews) + Counter(
            unreadable=len(index.unreadable)
        )

    @property
    def status(self) -> Status | None:
        """The colour of the headline. It is that of a pass only if every review passed."""
        if self._counts["fail"]:
            return "fail"
        if self.index.needs_attention:
            return "inconclusive"
        return None if self._counts["not_judged"] or not self.rows else "pass"

    @property
    def headline(self) -> str:
        pressing, total = sum(self._counts[state] for state in _TROUBLES), self._counts.total()
        if total == 1 and pressing:
            return "The review needs attention."
        if not pressing:
            return "No review needs attention."
        return f"{pressing:,} of {total:,} reviews {'needs' if pressing == 1 else 'need'} attention."

    @property
    def tally(self) -> str:
        """How many reviews are in each state."""
        counts = self._counts
        said = [f"{counts[state]:,} {verbs[counts[state] > 1]}" for state, verbs in _TROUBLES.items() if counts[state]]
        if counts["qualified"]:
            said.append(f"{counts['qualified']:,} passed with a caveat")
        if counts["pass"]:
            said.append(f"{counts['pass']:,} passed{' without one' if counts['qualified'] else ''}")
        if unjudged := counts["not_judged"]:
            said.append(f"{unjudged:,} {'has' if unjudged == 1 else 'have'} no verdict")
        return f"{text.listed(said, len(said))}." if said else ""

    @property
    def left_out(self) -> str:
        names = [named(name) for name in self.index.skipped]
        return f"Left out on request: {text.listed(names, len(names))}." if names else ""


class ReviewRow:
    """One review, as its latest run left it."""

    def __init__(self, review: IndexedReview) -> None:
        self.review, self.result, self.key = review, review.result, review.main_metric
        column = self.result.trend.column if self.result.trend else None
        charted = self.result.with_fields(trend=Trend(points=review.points, column=column))
        self._trend, self.day = TrendSection(ResultView(charted)), _day(self.result.provenance.created)
        self.needs_attention, self.verdict = review.state in NEEDS_ATTENTION, VERDICTS[self.result.verdict]
        self.metric, self.limit = self._trend.metric(self.key).title, self._trend.limit_note(self.key)

    @property
    def name(self) -> str:
        return sentences(self.review.name, self.review.place and f"({self.review.place})")

    @property
    def standing(self) -> str:
        """The verdict, unless time has overtaken it."""
        return {"overdue": "Overdue", "exception_ended": "Exception ended"}.get(self.review.state, self.verdict)

    @property
    def when(self) -> str:
        """The period of the latest run, and its day."""
        return f"{self.result.period}, run on {self.day}" if self.result.period else f"Run on {self.day}"

    @property
    def reason(self) -> str:
        return reason_of(self.result)

    @property
    def figure(self) -> str:
        """The main metric at the last point of its chart."""
        last = self.review.points[-1]
        value = last.metrics[self.key].value if self.key in last.metrics else None
        return sentences(self._trend.shown(self.key, value), self._trend.column and f"in {last.period}")

    @property
    def recent(self) -> list[Status | None]:
        """The latest verdicts, with the oldest first."""
        return [run.point.verdict for run in self.review.runs if not run.is_replaced][-_RECENT_VERDICTS:]

    @cached_property
    def remarks(self) -> list[Remark]:
        review, found = self.review, []
        if overdue := review.overdue:
            gap = "day" if overdue.usual_days < 1.5 else f"{round(overdue.usual_days)} days"
            news = "No new period has been reviewed" if self.result.period else "It has not run"
            words = f"{news} since {text.long_date(overdue.since)}. It usually runs every {gap}."
            found.append(Remark("Overdue", words, is_pressing=True))
        found += map(self._exception, review.exceptions)
        found += (Remark("Accepted doubt", f"{code}: {why}") for code, why in (self.result.accepted or {}).items())
        warned = (finding for finding in self.result.findings if finding.code in WARNING_CODES)
        return [*found, *(Remark(text.capital(one.code.replace("-", " ")), one.message) for one in warned)]

    def _exception(self, exception: GateException) -> Remark:
        gate = sentences(exception.gate, bool(exception.in_each) and f"in each {' × '.join(exception.in_each)}")
        words = f"{named(exception.approved_by)} approved one to {gate} until {text.long_date(exception.expires)}."
        has_ended = self.review.has_ended(exception)
        return Remark("Exception ended" if has_ended else "Exception", words, has_ended)

    @property
    def sparkline(self) -> Chart:
        points = self.review.points[-_SPARKLINE_POINTS:]
        title = f"{self.metric} over the last {text.counted(len(points), self._trend.step)}, ending at {self.figure}"
        estimates = [point.metrics.get(self.key) for point in points]
        return Sparkline(title=title, estimates=estimates, limits=fixed_limits(self.result, self.key))

    @property
    def chart(self) -> Chart | None:
        """The main metric over a longer time, for the review's own page."""
        has_figures = sum(self.key in point.metrics for point in self.review.points) > 1
        return self._trend.chart(self.key, FULL) if has_figures and self.key in self.review.points[-1].metrics else None

    @property
    def chart_note(self) -> str:
        return self._trend.key

    def runs(self, notes: Mapping[int, RunNotes]) -> list[RunRow]:
        """Every run, with the latest first. `notes` are by the run's number."""
        runs = self.review.runs
        charted = {} if self._trend.column else {point.run_id: point.metrics for point in self.review.points}
        rows = [
            RunRow(
                run,
                notes.get(run.number),
                _day(run.point.created),
                (charted.get(run.point.run_id) or run.point.metrics).get(self.key),
                [*verdict_remarks(run.point), *(["replaced by a rerun"] if run.is_replaced else [])],
                _changes(before, run, notes.get(run.number)),
            )
            for before, run in zip([runs[0], *runs], runs, strict=False)
        ]
        return rows[::-1]


def reason_of(result: Result) -> str:
    """What the verdict calls for and why, as page one says it."""
    decision = DecisionSection(ResultView(result))
    return sentences(decision.headline, decision.grounds)


def run_notes(result: Result) -> RunNotes:
    trend = result.trend
    change = trend.tests.since_previous if trend and trend.tests and not trend.column else None
    moves = TrendWording(result, ResultView(result).words).moves(change.moves) if change else ""
    return RunNotes(reason=reason_of(result), moves=moves and f"{text.capital(moves)}, beyond chance.")


def _changes(before: IndexedRun, run: IndexedRun, notes: RunNotes | None) -> str:
    """How a run differs from the one before it."""
    parts, gates = [part for part in run.point.changed if part != "rule"], run.point.gate_changes or []
    return sentences(
        run.candidate != before.candidate and f"The model is now {named(run.candidate)}.",
        run.rule != before.rule and (f"The rule is now to {run.rule}." if run.rule else "There is now no rule."),
        bool(parts) and f"The {text.listed(parts)} changed.",
        bool(gates) and f"The gates have changed: {text.listed(gates)}.",
        notes.moves if notes else None,
    )


def _day(created: str) -> str:
    return text.long_date(datetime.fromisoformat(created))
