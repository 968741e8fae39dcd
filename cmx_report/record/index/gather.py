"""This module reads histories, and gathers their runs into the reviews of an index."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime
from pathlib import Path

from cmx_report.config.load import history_named_in
from cmx_report.config.periods import parse_period
from cmx_report.facts.gates import WORST_FIRST
from cmx_report.facts.index import STATES, Index, IndexedReview, IndexedRun, Unreadable
from cmx_report.facts.trend import gates_of_trend, is_comparable, is_of_quality
from cmx_report.record.history.database import History, Run
from cmx_report.record.history.points import trend_points, watched_keys
from cmx_report.record.index.overdue import overdue
from cmx_report.record.provenance import judging_time
from cmx_report.report.sections.base import file_name
from cmx_report.result import Basis, Result, TrendPoint
from cmx_report.support.errors import Error, quoted, suggestion

_CHARTED_RUNS = 104


def gather(paths: Iterable[Path], skipped: Collection[str]) -> tuple[Index, dict[str, History]]:
    """Gives the index of these histories or configs, and by its folder the history that each review is in."""
    now, unreadable = judging_time(), list[Unreadable]()
    found = [(history, *review) for history, runs in _read(paths, unreadable) for review in _by_review(runs)]
    if not found:
        raise Error("\n".join(["there is no review to show.", *(f"  {one.cause}" for one in unreadable)]))
    namesakes = Counter(name for _, name, _ in found)
    # The review may be in a history that cannot be read.
    for name in (name for name in skipped if name not in namesakes and not unreadable):
        raise Error(f"--skip: no review is called {quoted(name)}. {suggestion(name, namesakes)}")
    reviews, histories = [], dict[str, History]()
    for history, name, runs in (one for one in found if one[1] not in skipped):
        place = str(history.path) if namesakes[name] > 1 else ""
        if sum(one[:2] == (history, name) for one in found) > 1:
            place += f", from run {runs[0].headline.run_id}"
        try:
            review = _review(history, name, place, runs, _folder(name, runs[0], histories), now)
        except Error as error:
            unreadable.append(Unreadable(name, str(error)))
            continue
        histories[review.folder] = history
        reviews.append(review)
    reviews.sort(key=lambda review: (STATES.index(review.state), review.name.casefold()))
    return Index(now.date(), reviews, unreadable, sorted(set(skipped))), histories


def _read(paths: Iterable[Path], unreadable: list[Unreadable]) -> list[tuple[History, list[Run]]]:
    """Reads each history once, and adds those that cannot be read to `unreadable`."""
    found = {}
    for given in dict.fromkeys(paths):
        try:
            # The ending decides, since a damaged history may not start as a database does.
            path = history_named_in(given, ()) if given.suffix.lower() in (".yaml", ".yml") else given
            if not path.is_file():
                raise Error(
                    f"{path}: {'this is a folder. Name the histories in it' if path.is_dir() else 'not found'}."
                )
            if path.resolve() not in found:
                history = History(path, is_read_only=True)
                if not (runs := history.runs()):
                    raise Error(f"{path}: no run is recorded in it.")
                found[path.resolve()] = history, runs
        except Error as error:
            unreadable.append(Unreadable(str(given), str(error)))
    return list(found.values())


def _by_review(runs: list[Run]) -> list[tuple[str, list[Run]]]:
    """Gives each review's name and runs. A run with no name joins the first review that has its basis."""
    names: dict[Basis, str] = {run.basis: run.name for run in reversed(runs) if run.name}
    reviews: dict[str | Basis, list[Run]] = {}
    for run in runs:
        reviews.setdefault(run.name or names.get(run.basis, run.basis), []).append(run)
    return [(key if isinstance(key, str) else own[-1].headline.title or "", own) for key, own in reviews.items()]


def _folder(name: str, first: Run, taken: Collection[str]) -> str:
    """Names a review's folder after what never changes, so that links to it keep working."""
    digest = hashlib.sha256(ascii((name, first.headline.run_id)).encode()).hexdigest()
    folder = f"reviews/{file_name(name)}-{digest[:6]}"
    # A history may be a copy of another.
    while folder in taken:
        folder += "-copy"
    return folder


def _review(history: History, name: str, place: str, recorded: list[Run], folder: str, now: datetime) -> IndexedReview:
    runs = _in_order(recorded)
    latest = {parse_period(run.period): run.number for run in runs if run.period}
    standing = [run for run in runs if not run.period or latest[parse_period(run.period)] == run.number]
    kept, result = {run.number for run in standing}, history.result(runs[-1].number)
    column = result.trend.column if result.trend else None
    key = _main_metric(result, column)
    return IndexedReview(
        name=name,
        place=place,
        folder=folder,
        runs=[
            IndexedRun(run.number, point, run.candidate, run.rule, run.number not in kept)
            for run, point in zip(runs, trend_points(runs), strict=True)
        ],
        result=result,
        main_metric=key,
        points=result.trend.points if result.trend and column else _points(history, standing, result, key),
        overdue=overdue(recorded, now),
        today=now.date(),
    )


def _in_order(recorded: list[Run]) -> list[Run]:
    """Sorts the runs by period. Those whose kind of period is not that of the last one recorded come first."""
    periods = {run.number: parse_period(run.period) for run in recorded if run.period}
    if not (last := periods.get(recorded[-1].number)):
        return recorded
    places = {number: (period.position,) for number, period in periods.items() if period.kind == last.kind}
    return sorted(recorded, key=lambda run: places.get(run.number, ()))


def _main_metric(result: Result, column: str | None) -> str:
    """Gives the metric of the gate that does worst or, with no gate on the model's quality, the objective."""
    gates = [gate for gate in gates_of_trend(result, column) if is_of_quality(gate.metric)]
    worst = min(gates, key=lambda gate: (bool(gate.advisory), WORST_FIRST.index(gate.status)), default=None)
    return worst.metric if worst else watched_keys(result, column)[0]


def _points(history: History, runs: list[Run], result: Result, key: str) -> list[TrendPoint]:
    """Gives the latest runs' points, with the one metric wherever it means what it does in `result`."""
    runs, priority = runs[-_CHARTED_RUNS:], result.priorities[0].name
    # A headline has a gate's metric only if its run had a period and that gate.
    figures = history.figures([run.number for run in runs if key not in run.headline.metrics], key, priority)
    figures |= {run.number: run.headline.metrics[key] for run in runs if key in run.headline.metrics}
    if own := result.measured(result.candidate).estimate(key, priority):
        figures[runs[-1].number] = own
    shown = {run.number for run in runs if run.number in figures and is_comparable(run.basis, result.basis, key)}
    return [
        point.with_fields(metrics={key: figures[run.number]} if run.number in shown else {})
        for run, point in zip(runs, trend_points(runs), strict=True)
    ]
