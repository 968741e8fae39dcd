"""What has moved since earlier runs or periods."""

from collections.abc import Sequence

from cmx_report.config.periods import parse_period
from cmx_report.facts.comparable import ENDING
from cmx_report.facts.review import ReviewFacts
from cmx_report.facts.trend import Change, Decline, Move, TrendFacts
from cmx_report.report.wording.terms import SAME_DATA, named, sentences, vocabulary
from cmx_report.result import TrendPoint
from cmx_report.support import text

_NOUNS = {"number": "period", "date": "day", "week": "week", "month": "month", "quarter": "quarter"}


def period_noun(period: str) -> str:
    """What a period of this kind is called, such as "week"."""
    return _NOUNS[parse_period(period).kind]


def period_named(period: str) -> str:
    """As in "week “2027-W01”". A date needs no noun."""
    return named(period) if parse_period(period).kind == "date" else f"{period_noun(period)} {named(period)}"


def trend_summary(trend: TrendFacts, review: ReviewFacts) -> str:
    """It starts with the very words of the finding `declining`, so that a page that shows both can leave them out."""
    now = trend.points[-1]
    if len(trend.points) == 1:
        if now.period:
            return f"No review of a time before {period_named(now.period)} is recorded, so there is no trend yet."
        return "This is the first recorded run, so there is nothing to compare it with yet."
    last = f"since {_when(trend.points[-2], now)}" if now.period else "since the last run"
    gradual = None if trend.decline else trend.gradual
    return sentences(
        trend.decline is not None and decline_message(trend.decline, review),
        bool(now.changed)
        and f"The {text.listed(now.changed)} changed {last}"
        + ("." if set(ENDING).isdisjoint(now.changed) else ", so the two cannot be compared."),
        bool(now.gate_changes) and f"The conditions have changed: {text.listed(now.gate_changes or (), 3)}.",
        trend.is_repeat and SAME_DATA,
        trend.since_previous is not None and _latest_change(trend, trend.since_previous, review),
        gradual is not None
        and f"{'Since' if now.period else 'Over the runs since'} {_when(gradual.since, now)}, "
        f"{_moves(gradual.moves, review)}.",
    )


def _when(point: TrendPoint, now: TrendPoint) -> str:
    """Names a point by its period, or else by its date and any title of its own."""
    if point.period:
        return period_named(point.period)
    return point.created[:10] + f" ({named(point.title)})" * (point.title not in (None, now.title))


def _latest_change(trend: TrendFacts, change: Change, review: ReviewFacts) -> str:
    now = trend.points[-1]
    if now.period and change.since.period:
        opening = f"From {period_named(change.since.period)} to {period_named(now.period)}"
    else:
        is_latest = change.since.run_id == trend.points[-2].run_id
        which = "last run" if is_latest else "last comparable run" if now.changed else "previous run on other rows"
        opening = f"Since the {which}, {'of' if change.since.period else 'on'} {_when(change.since, now)}"
    words = vocabulary(review)
    unknown = text.capital(text.listed(words.metric(key).phrase for key in change.undefined))
    caveat = unknown and f"{unknown} could not be compared, for lack of a figure on one side."
    if change.moves:
        return sentences(f"{opening}, {_moves(change.moves, review)}, which is more than chance explains.", caveat)
    # One quiet step is no comfort beside a trend over many.
    if trend.decline or (now.period and trend.gradual):
        return caveat
    if unknown:
        return f"{opening}, {unknown[0].lower()}{unknown[1:]} could not be compared, for lack of a figure on one side."
    return f"{opening}, nothing has moved by more than chance explains."


def decline_message(decline: Decline, review: ReviewFacts) -> str:
    """Since when the candidate has got worse, by how much, and whether the errors, scores or prevalence moved."""
    since, until = (period_named(point.period or "") for point in (decline.since, decline.until))
    return sentences(
        f"{named(review.candidate)} has got worse since {since}, by more than chance explains.",
        f"By {until}, {_moves(decline.moves, review)}.",
        bool(decline.drifts) and _causes(decline, review),
    )


def _causes(decline: Decline, review: ReviewFacts) -> str:
    words = vocabulary(review)
    errors = {
        "recall": f"misses more of the {words.positive.many}",
        "fpr": f"flags more of the {words.negative.many}",
    }
    shares = {
        "alert_rate": f"the share of {words.case.many} that it flags",
        "prevalence": f"the share of {words.positive.many} in the data",
    }
    flagged, prevalence = decline.drifts.get("alert_rate"), decline.drifts.get("prevalence")
    steady = [shares[key] for key, move in decline.drifts.items() if move is None]
    return sentences(
        f"It now {text.listed(errors[move.metric] for move in decline.errors)}."
        if decline.errors
        else f"Its error rates among {words.positive.many} and among {words.negative.many} show no clear rise.",
        flagged and f"Its scores have shifted: {shares['alert_rate']} {_ends(flagged, review)}.",
        prevalence and f"{text.capital(shares['prevalence'])} {_ends(prevalence, review)}.",
        bool(steady) and f"There is no clear change in {' or in '.join(steady)}.",
    )


def only_later_message(later: Sequence[str], review: ReviewFacts) -> str:
    return (
        f"This run covers {period_named(review.config.period or '')}, and the comparable runs of other periods all "
        f"come after it, starting with {period_named(later[0])}. So there is no earlier one to compare it with. "
        "If this is not a review of older data, check `period`."
    )


def _moves(moves: list[Move], review: ReviewFacts) -> str:
    words = vocabulary(review)
    return text.listed(f"{words.metric(move.metric).phrase} {_ends(move, review)}" for move in moves)


def _ends(move: Move, review: ReviewFacts) -> str:
    """As in "fell from 95.0% to 70.0%"."""
    show, old, new = vocabulary(review).metric(move.metric).show, move.before, move.after
    unit = f" {review.primary.config.unit}" if move.metric == "cost" and review.primary.config.unit else ""
    return f"{'rose' if new > old else 'fell'} from {text.apart(old, new, show)} to {text.apart(new, old, show)}{unit}"
