"""The rows, charts and sentences of the index, and of each review's page in it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from cmx_report.config.checks import parse_check
from cmx_report.config.periods import parse_period
from cmx_report.config.schema import Config
from cmx_report.facts.findings import GateLoosened
from cmx_report.facts.gates import UNMET
from cmx_report.facts.index import NEEDS_ATTENTION, WARNING_CODES, Index, IndexedReview, IndexedRun, RunNotes, full_name
from cmx_report.facts.trend import fixed_limits
from cmx_report.report.charts.base import FULL, Chart
from cmx_report.report.charts.sparkline import Sparkline
from cmx_report.report.sections.decision import DecisionSection
from cmx_report.report.sections.trend import TrendSection
from cmx_report.report.view import ResultView
from cmx_report.report.wording.terms import VERDICTS, in_each, named, sentences
from cmx_report.report.wording.trend import TrendWording
from cmx_report.result import Gate, GateException, Result, Status, flat_slice
from cmx_report.support import text

_RECENT_VERDICTS = 8
_SPARKLINE_POINTS = 26
# What is said of one review in a state that needs attention, and of several.
_TROUBLES = {
    "fail": ("failed", "failed"),
    "rerun_failed": ("failed a rerun", "failed a rerun"),
    "overdue": ("is overdue", "are overdue"),
    "exception_ended": ("passed under an exception that has ended", "passed under exceptions that have ended"),
    "gates_removed": ("is no longer judged", "are no longer judged"),
    "inconclusive": ("is inconclusive", "are inconclusive"),
    "unreadable": ("cannot be read", "cannot be read"),
}
# The states that say more than the verdict does.
_STANDINGS = {
    "rerun_failed": "Rerun failed",
    "overdue": "Overdue",
    "exception_ended": "Exception ended",
    "gates_removed": "Gates removed",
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
    period: str
    day: str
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
        return None if self._counts["not_judged"] else "pass"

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
            said.append(f"{counts['pass']:,} passed{' outright' if counts['qualified'] else ''}")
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
        self._trend = TrendSection(ResultView(self.result.with_fields(trend=review.trend)))
        self.name, self.day = full_name(review.name, review.place), _day(self.result.provenance.created)
        self.needs_attention, self.verdict = review.state in NEEDS_ATTENTION, VERDICTS[self.result.verdict]
        self.standing, self.metric = _STANDINGS.get(review.state, self.verdict), self._trend.metric(self.key).title
        self.period = _period(self.result.period)

    @property
    def title(self) -> str:
        """The review's title, if it says more than the name."""
        said = self.review.name.casefold(), Config.model_fields["title"].default.casefold()
        return "" if self.result.title.casefold() in said else self.result.title

    @property
    def when(self) -> str:
        """The period of the latest run, and its day."""
        return f"{self.period}, run on {self.day}" if self.period else f"Run on {self.day}"

    @property
    def reason(self) -> str:
        return reason_of(self.result)

    @property
    def figure(self) -> str:
        """The main metric at the last point of its chart."""
        last = self.review.trend.points[-1]
        value = last.metrics[self.key].value if self.key in last.metrics else None
        dataset = self._trend.has_several_datasets and f"on {self.result.measured_on}"
        return sentences(self._trend.shown(self.key, value), dataset, self._trend.column and f"in {last.period}")

    @property
    def limit(self) -> str:
        """What the gates on the main metric ask, and its figure where it falls short if that is not the one charted."""
        said = dict[str, None]()
        for gate in (gate for gate in self.result.gates if gate.metric == self.key):
            if not (check := parse_check(gate.check)).reference:
                limit = text.limit(check.offset, self._trend.metric(self.key).is_percent)
                verb = "should" if gate.advisory else "must"
                said[sentences(verb, "be", text.COMPARISONS[check.comparison], limit, in_each(gate.slice or ()))] = None
        worst = self.review.main_gate
        place = worst and worst.status in UNMET and not parse_check(worst.check).reference and self._place(worst)
        shortfall = worst and place and f", and is {self._trend.shown(self.key, worst.value)} {place}"
        return text.listed(said) + (shortfall or "")

    def _place(self, gate: Gate) -> str:
        return sentences(
            bool(gate.slice) and f"in {flat_slice(gate.slice)[1]}",
            gate.dataset != self.result.measured_on and f"on {gate.dataset}",
            bool(gate.repeat) and "in its worst repeat",
        )

    @property
    def recent(self) -> list[Status | None]:
        """The latest verdicts, with the oldest first."""
        return [run.point.verdict for run in self.review.runs if not run.is_replaced][-_RECENT_VERDICTS:]

    @cached_property
    def remarks(self) -> list[Remark]:
        review, found = self.review, []
        for run in review.late_failures:
            what = f"The run of {named(run.point.period)}" if run.point.period else "A run with no period"
            label = "Rerun failed" if review.is_rerun(run) else "Earlier period failed"
            found.append(Remark(label, f"{what} failed on {_day(run.point.created)}.", review.is_rerun(run)))
        if self.result.verdict is None and (last := review.last_unmet):
            words = f"Its last verdict, on {_day(last.point.created)}, was not a pass, and no gate decides now."
            found.append(Remark("Gates removed", words, is_pressing=True))
        if overdue := review.overdue:
            gap = "day" if overdue.usual_days < 1.5 else f"{round(overdue.usual_days)} days"
            news = "No new period has been reviewed" if self.result.period else "It has not run"
            words = f"{news} since {text.long_date(overdue.since)}. It usually runs every {gap}."
            found.append(Remark("Overdue", words, is_pressing=True))
        found += map(self._exception, review.exceptions)
        found += (Remark("Accepted doubt", f"{code}: {why}") for code, why in (self.result.accepted or {}).items())
        warned = [finding for finding in self.result.findings if finding.code in WARNING_CODES]
        if review.changes_to_pass and all(finding.code != GateLoosened.code for finding in warned):
            words = f"The run before did not pass, and then {text.listed(review.changes_to_pass)}."
            found.append(Remark("Gates changed", words))
        return [*found, *(Remark(text.capital(one.code.replace("-", " ")), one.message) for one in warned)]

    def _exception(self, exception: GateException) -> Remark:
        gate = sentences(exception.gate, in_each(exception.in_each))
        who, end = named(exception.approved_by), text.long_date(exception.expires)
        words = f"{who} allowed {exception.check} in place of {gate} until {end}. The reason: {exception.reason}"
        has_ended = self.review.has_ended(exception)
        return Remark("Exception ended" if has_ended else "Exception", words, has_ended)

    @property
    def sparkline(self) -> Chart:
        points = self.review.trend.points[-_SPARKLINE_POINTS:]
        title = f"{self.metric} over the last {text.counted(len(points), self._trend.step)}, ending at {self.figure}"
        estimates = [point.metrics.get(self.key) for point in points]
        return Sparkline(title=title, estimates=estimates, limits=fixed_limits(self.result, self.key))

    @property
    def chart(self) -> Chart | None:
        """The main metric over a longer time, for the review's own page."""
        known = [self.key in point.metrics for point in self.review.trend.points]
        return self._trend.chart(self.key, FULL) if known[-1] and any(known[:-1]) else None

    @property
    def chart_note(self) -> str:
        return self._trend.key

    def runs(self, notes: Mapping[int, RunNotes]) -> list[RunRow]:
        """Every run, with the latest first. `notes` are by the run's number."""
        runs = self.review.runs
        rows = [
            RunRow(
                run,
                notes.get(run.number),
                _period(run.point.period),
                _day(run.point.created),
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
        run.measured_on != before.measured_on and f"It is now measured on {named(run.measured_on)}.",
        bool(parts) and f"The {text.listed(parts)} changed.",
        bool(gates) and f"The gates have changed: {text.listed(gates)}.",
        notes.moves if notes else None,
    )


def _period(period: str | None) -> str:
    """A bare number would not say what it is."""
    return f"Period {period}" if period and parse_period(period).kind == "number" else period or ""


def _day(created: str) -> str:
    return text.long_date(datetime.fromisoformat(created))
