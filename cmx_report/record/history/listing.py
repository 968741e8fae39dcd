"""This module lists the recorded runs, for the `history` command."""

from cmx_report import metrics
from cmx_report.config.periods import Period, parse_period
from cmx_report.record.history.database import History, Run
from cmx_report.record.history.points import trend_points
from cmx_report.report.wording.trend import verdict_remarks
from cmx_report.report.writers.columns import aligned
from cmx_report.result import TrendPoint
from cmx_report.support import text


def history_lines(history: History) -> list[str]:
    """Gives a table of runs for each review."""
    by_name: dict[str | None, list[Run]] = {}
    for run in history.runs():
        by_name.setdefault(run.name, []).append(run)
    tables = {name: _table(history.with_last_gates(runs)) for name, runs in by_name.items()}
    if len(tables) < 2:
        return next(iter(tables.values()), ["No run is recorded yet."])
    headings = {name: f"Review {name}" if name else "Runs with no name" for name in tables}
    return [line for name, table in tables.items() for line in ("", headings[name], *table)]


def _table(runs: list[Run]) -> list[str]:
    """Gives a table with one line for each run, which shows the first three metrics that the latest run recorded.

    Runs with no period come first, and then the others in the order of their periods.
    """
    keys, has_periods = list(runs[-1].headline.metrics)[:3], any(run.period for run in runs)
    runs = sorted(runs, key=lambda run: _period(run) or ())
    latest = {_place(run): run for run in runs}
    header = ["Run", "Time (UTC)", "Verdict", "Period" if has_periods else "Title", "Candidate", "Rule"]
    rows = [[*header, *(metrics.lookup(key).title for key in keys), ""]]
    for run, point in zip(runs, trend_points(runs), strict=True):
        verdict = ", ".join([point.verdict or "not judged", *verdict_remarks(point)])
        facts = [point.run_id, point.created[:16].replace("T", " "), verdict]
        values = [metrics.lookup(key).show(point.metrics[key].value) if key in point.metrics else "–" for key in keys]
        is_replaced = run.period is not None and latest[_place(run)] is not run
        # The table `runs` has the rule only as text, and unpacking every run's results would be slow.
        rule = (run.rule or "none").removeprefix("flag when ")
        what = [run.period or point.title or "–", run.candidate, rule]
        rows.append([*facts, *what, *values, _note(point, is_replaced)])
    return aligned(rows)


def _note(point: TrendPoint, is_replaced: bool) -> str:
    """Names what differs from the run before in a run's basis and its gates, and says if it was run again."""
    notes = [f"{text.listed(point.changed)} changed"] if point.changed else []
    notes += point.gate_changes or ()
    notes += (f"{code} accepted ({reason})" for code, reason in (point.accepted or {}).items())
    if is_replaced:
        notes.append("replaced by a rerun")
    return "; ".join(notes)


def _place(run: Run) -> tuple[object, ...]:
    """A run replaces an earlier one that has the same key."""
    return _period(run), run.basis if run.name is None else (run.basis.labels, run.basis.weighting)


def _period(run: Run) -> Period | None:
    return parse_period(run.period) if run.period else None
