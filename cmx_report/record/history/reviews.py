"""This module picks one review's runs out of a history, and puts them in the order of their periods."""

from collections.abc import Iterable

from cmx_report.config.load import Loaded
from cmx_report.config.periods import Period, parse_period
from cmx_report.data.loaded import LoadedData
from cmx_report.record.history.database import Run
from cmx_report.review.basis import basis_of
from cmx_report.review.context import ReviewContext
from cmx_report.support.errors import Error, quoted


def runs_of_review(loaded: Loaded, recorded: list[Run]) -> list[Run]:
    """Gives the runs under the review's name, and those that have no name."""
    name, path = loaded.review_name, loaded.path_from_history
    own = [run for run in recorded if run.name in (name, None)]
    if other := next((run.config_path for run in own if path and run.config_path not in (None, path)), None):
        raise Error(
            f"{loaded.history_path} holds runs of another config that is called {quoted(name)}, at {quoted(other)} "
            "from there. Give this one a `name` of its own. "
            f"If it is that same config, and it or the history has moved, set `name` to {quoted(name)}."
        )
    return own


def refuse_mixed_periods(loaded: Loaded, runs: list[Run], data: LoadedData) -> None:
    """Raises an `Error` if a run that this one may be compared with has another kind of period."""
    if (period := loaded.config.period) is None:
        return
    kind = parse_period(period).kind
    others = [(run, run.period) for run in runs if run.period and parse_period(run.period).kind != kind]
    if not others:
        return
    context = ReviewContext(loaded.config, data)
    bases = [basis_of(context, name, context.stated_rule(name)) for name in context.models]
    if other := next((typed for run, typed in others if any(map(run.is_comparable, bases))), None):
        raise Error(
            f"period: {quoted(period)} is a {kind}, but {loaded.history_path} holds comparable runs whose period "
            f"is a {parse_period(other).kind}, such as {quoted(other)}. The two kinds cannot be put in order. "
            "Write the period in the same way, or give the review another `name`."
        )


def runs_before(runs: Iterable[Run], period: str) -> list[Run]:
    """Gives the runs that have no period, and then the last of `runs` for each earlier period, earliest first."""
    own, without, by_period = parse_period(period), [], dict[Period, Run]()
    for run in runs:
        if run.period is None:
            without.append(run)
        elif (other := parse_period(run.period)).kind == own.kind and other < own:
            by_period[other] = run
    return [*without, *(by_period[other] for other in sorted(by_period))]


def periods_after(runs: Iterable[Run], period: str) -> list[str]:
    """Gives each later period that has a run, earliest first."""
    own, found = parse_period(period), {parse_period(run.period): run.period for run in runs if run.period}
    return [found[other] for other in sorted(found) if other.kind == own.kind and other > own]
