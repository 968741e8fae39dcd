"""What has moved since earlier runs or periods."""

from dataclasses import dataclass

from cmx_report.config.periods import parse_period
from cmx_report.facts.trend import ENDING
from cmx_report.report.wording.terms import SAME_DATA, named, sentences
from cmx_report.report.wording.vocabulary import Vocabulary
from cmx_report.result import Change, Decline, Move, PointRef, ReviewContent, Trend, TrendPoint, TrendTests
from cmx_report.support import text

_NOUNS = {"number": "period", "date": "day", "week": "week", "month": "month", "quarter": "quarter"}


def period_noun(period: str) -> str:
    """What a period of this kind is called, such as "week"."""
    return _NOUNS[parse_period(period).kind]


def period_named(period: str) -> str:
    """As in "week “2027-W01”". A date needs no noun."""
    return named(period) if parse_period(period).kind == "date" else f"{period_noun(period)} {named(period)}"


def _when(point: PointRef, now: TrendPoint) -> str:
    """Names a point by its period, or else by its date and any title of its own."""
    if point.period:
        return period_named(point.period)
    day = point.created[:10]
    return day if point.title in (None, now.title) else f"{day} ({named(point.title)})"


@dataclass(frozen=True)
class TrendWording:
    """The sentences about a result's trend."""

    result: ReviewContent
    words: Vocabulary

    def summary(self, trend: Trend, with_decline: bool = True, with_same_rows: bool = True) -> str:
        """Leaves out what a page states elsewhere. An earlier release's summary is given whole."""
        if (tests := trend.tests) is None:
            return trend.summary
        now = trend.points[-1]
        if len(trend.points) == 1:
            if now.period:
                return f"No review of a time before {period_named(now.period)} is recorded, so there is no trend yet."
            return "This is the first recorded run, so there is no trend yet."
        said = [self.decline(tests.decline)] if tests.decline and with_decline else []
        if now.changed:
            last = _when(trend.points[-2].ref, now) if now.period else "the last run"
            so = "" if set(ENDING).isdisjoint(now.changed) else ", so the two cannot be compared"
            said.append(f"The {text.listed(now.changed)} changed since {last}{so}.")
        if now.gate_changes:
            said.append(f"The gates have changed: {text.listed(now.gate_changes, 3)}.")
        if tests.same_rows and with_same_rows:
            said.append(SAME_DATA)
        if tests.since_previous:
            told = {move.metric for move in tests.decline.moves} if tests.decline and with_decline else set()
            news = [move for move in tests.since_previous.moves if move.metric not in told]
            said.append(self._latest_change(trend, tests, tests.since_previous.with_fields(moves=news)))
        if tests.gradual and not tests.decline:
            since = "Since" if now.period else "Over the runs since"
            said.append(f"{since} {_when(tests.gradual.since, now)}, {self.moves(tests.gradual.moves)}.")
        return sentences(*said)

    def _latest_change(self, trend: Trend, tests: TrendTests, change: Change) -> str:
        now = trend.points[-1]
        if now.period and change.since.period:
            opening = f"From {period_named(change.since.period)} to {period_named(now.period)}"
        else:
            is_latest = change.since.run_id == trend.points[-2].run_id
            which = "last run" if is_latest else "last comparable run" if now.changed else "previous run on other rows"
            opening = f"Since the {which}, {'of' if change.since.period else 'on'} {_when(change.since, now)}"
        unknown = text.listed(self.words.metric(key).phrase for key in change.undefined)
        caveat = unknown and f"{unknown} could not be compared, for lack of a figure on one side."
        if change.moves:
            moved = f"{opening}, {self.moves(change.moves)}, beyond chance."
            return sentences(moved, text.capital(caveat))
        # One quiet step is no comfort beside a trend over many.
        if tests.decline or (now.period and tests.gradual):
            return text.capital(caveat)
        return f"{opening}, {caveat or 'nothing has moved beyond chance.'}"

    def decline(self, decline: Decline) -> str:
        """Since when the candidate has got worse, by how much, and whether the errors, scores or prevalence moved."""
        since, until = (period_named(point.period or "") for point in (decline.since, decline.until))
        return sentences(
            f"{named(self.result.candidate)} clearly got worse from {since} to {until}: {self.moves(decline.moves)}.",
            bool(decline.drifts) and self._causes(decline),
        )

    def _causes(self, decline: Decline) -> str:
        words = self.words
        errors = {"recall": f"misses more {words.positive.many}", "fpr": f"flags more {words.negative.many}"}
        shares = {"alert_rate": "the share flagged", "prevalence": f"the share of {words.positive.many}"}
        moved = [f"{shares[key]} {self._ends(move)}" for key, move in decline.drifts.items() if move]
        worse = text.listed(errors[move.metric] for move in decline.errors)
        return sentences(
            f"It {worse}." if worse else "Its error rates show no clear rise.",
            bool(moved) and f"{text.capital(text.listed(moved))}.",
        )

    def moves(self, moves: list[Move]) -> str:
        return text.listed(f"{self.words.metric(move.metric).phrase} {self._ends(move)}" for move in moves)

    def _ends(self, move: Move) -> str:
        """As in "fell from 95.0% to 70.0%"."""
        show, old, new = self.words.metric(move.metric).show, move.before, move.after
        span = f"{'rose' if new > old else 'fell'} from {text.apart(old, new, show)} to {text.apart(new, old, show)}"
        return sentences(span, move.metric == "cost" and self.result.priorities[0].unit)


def verdict_remarks(point: TrendPoint) -> list[str]:
    """Names what a run's verdict let pass, in the trend and in the list of runs."""
    counts = {
        ("exception", "exceptions"): point.exceptions,
        ("advisory not met", "advisories not met"): point.advisories,
        ("accepted doubt", "accepted doubts"): len(point.accepted or ()),
    }
    return [text.counted(count, *nouns) for nouns, count in counts.items() if count]
