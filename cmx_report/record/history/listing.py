"""This module lists the recorded runs, for the `history` command."""

from cmx_report import metrics
from cmx_report.config.periods import Period, parse_period
from cmx_report.record.history.database import History, Run
from cmx_report.record.history.points import trend_points
from cmx_report.report.wording import history as say
from cmx_report.report.writers.columns import aligned


def history_lines(history: History) -> list[str]:
    """Gives a table of runs for each review."""
    by_name: dict[str | None, list[Run]] = {}
    for run in history.runs():
        by_name.setdefault(run.name, []).append(run)
    tables = {name: _table(history.with_last_gates(runs)) for name, runs in by_name.items()}
    if len(tables) < 2:
        return next(iter(tables.values()), [say.NO_RUNS])
    return [line for name, table in tables.items() for line in (f"\n{say.review_heading(name)}", *table)]


def _table(runs: list[Run]) -> list[str]:
    """Gives a table with one line for each run, which shows the first three metrics that the latest run recorded.

    Runs with no period come first, and then the others in the order of their periods.
    """
    keys, has_periods = list(runs[-1].headline.metrics)[:3], any(run.period for run in runs)
    runs = sorted(runs, key=lambda run: _period(run) or ())
    latest = {_place(run): run for run in runs}
    rows = [[*say.history_header(has_periods), *(metrics.lookup(key).title for key in keys), ""]]
    for run, point in zip(runs, trend_points(runs), strict=True):
        facts = [point.run_id, point.created[:16].replace("T", " "), say.brief_verdict(point)]
        values = [
            metrics.lookup(key).show(point.metrics[key].value) if key in point.metrics else say.ABSENT for key in keys
        ]
        is_replaced = run.period is not None and latest[_place(run)] is not run
        what = [run.period or point.title or say.ABSENT, run.candidate, say.brief_rule(run.rule)]
        rows.append([*facts, *what, *values, say.run_note(point, is_replaced)])
    return aligned(rows)


def _place(run: Run) -> tuple[object, ...]:
    """A run takes the place of an earlier one that has the same."""
    return _period(run), run.basis if run.name is None else (run.basis.labels, run.basis.weighting)


def _period(run: Run) -> Period | None:
    return parse_period(run.period) if run.period else None
