"""This module reads histories, and gathers their runs into the reviews of an index."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime
from pathlib import Path

from cmx_report.config.load import history_named_in
from cmx_report.facts.gates import UNMET, WORST_FIRST
from cmx_report.facts.index import STATES, Index, IndexedReview, IndexedRun, Unreadable, full_name
from cmx_report.facts.trend import is_comparable, is_of_quality
from cmx_report.record.history.database import History, Run
from cmx_report.record.history.points import trend_points, watched_keys
from cmx_report.record.index.order import in_order, replaced
from cmx_report.record.index.overdue import overdue
from cmx_report.record.provenance import judging_time
from cmx_report.report.sections.base import file_name
from cmx_report.report.view import urgency
from cmx_report.result import Basis, Estimate, Gate, Result, Trend
from cmx_report.support.errors import Error, quoted, suggestion

_CHARTED_RUNS = 104


def gather(paths: Iterable[Path], skipped: Collection[str]) -> tuple[Index, dict[str, History]]:
    """Gives the index of these histories or configs, and by its folder the history that each review is in."""
    now, unreadable = judging_time(), list[Unreadable]()
    found = [(history, *review) for history, runs in _read(paths, unreadable) for review in _by_review(runs)]
    if not found:
        raise Error("\n".join(["there is no review to show.", *(f"  {one.cause}" for one in unreadable)]))
    namesakes, known = Counter(name for _, name, _ in found), set[str]()
    reviews, histories = [], dict[str, History]()
    for history, name, runs in found:
        place = str(history.path) if namesakes[name] > 1 else ""
        if sum(one[:2] == (history, name) for one in found) > 1:
            place += f", from run {runs[0].headline.run_id}"
        # Its folder is the same whatever else is left out.
        histories[folder := _folder(name, runs[0], histories)] = history
        known |= (names := {name, full_name(name, place)})
        try:
            if names.isdisjoint(skipped):
                reviews.append(_review(history, name, place, runs, folder, now))
        except Error as error:
            unreadable.append(Unreadable(full_name(name, place), str(error)))
    # Such a review may be in a history that cannot be read.
    if not unreadable and (unknown := sorted(set(skipped) - known)):
        raise Error(f"--skip: no review is called {quoted(unknown[0])}. {suggestion(unknown[0], sorted(known))}")
    if not reviews and not unreadable:
        raise Error("--skip leaves no review to show.")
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
    runs, gone = in_order(recorded), replaced(recorded)
    result = history.result(runs[-1].number)
    if result.basis != runs[-1].basis:
        raise Error(f"{history.path}: run {runs[-1].number} is damaged, since its row and its results disagree.")
    gate = min(result.gates, key=_rank, default=None)
    if gate and not (gate.status in UNMET or is_of_quality(gate.metric)):
        gate = None
    key = gate.metric if gate else watched_keys(result)[0]
    figures = _figures(history, runs, result, key)
    return IndexedReview(
        name=name,
        place=place,
        folder=folder,
        runs=[
            IndexedRun(
                run.number, point, run.candidate, run.rule, run.measured_on, figures.get(run.number), run.number in gone
            )
            for run, point in zip(runs, trend_points(runs), strict=True)
        ],
        result=result,
        main_metric=key,
        main_gate=gate,
        trend=_by_date(result, gate, key) or _by_run([run for run in runs if run.number not in gone], figures, key),
        overdue=overdue(recorded, now),
        today=now.date(),
    )


def _rank(gate: Gate) -> tuple[object, ...]:
    """A sort key under which the gate that does worst comes first, and else the first on the model's quality."""
    # Gates on one metric are alike but for their slice or dataset, and the worst of those is the one to name.
    margin = urgency(gate)[1] if gate.blocks else 0
    return not gate.blocks, bool(gate.advisory), WORST_FIRST.index(gate.status), not is_of_quality(gate.metric), margin


def _figures(history: History, runs: list[Run], result: Result, key: str) -> dict[int, Estimate]:
    """Gives one metric by the run's number, wherever it means what it does in `result`."""
    runs = [run for run in runs if is_comparable(run.basis, result.basis, key)]
    # A headline has a gate's metric only if its run had a period and that gate.
    figures = history.figures([run.number for run in runs if key not in run.headline.metrics], key)
    figures |= {run.number: run.headline.metrics[key] for run in runs if key in run.headline.metrics}
    own = result.measured(result.candidate).estimate(key, result.priorities[0].name)
    return figures | {runs[-1].number: own} if own else figures


def _by_date(result: Result, gate: Gate | None, key: str) -> Trend | None:
    """Gives a lone run's trend over its slices by date, unless the gate judges something else."""
    if not (trend := result.trend) or not trend.column or key not in trend.points[-1].metrics:
        return None
    return trend if gate is None or list(gate.slice or ()) == [trend.column] else None


def _by_run(runs: list[Run], figures: dict[int, Estimate], key: str) -> Trend:
    runs = runs[-_CHARTED_RUNS:]
    # With no title, a run that has no period is labelled by its day.
    points = [
        point.with_fields(title=None, metrics={key: figures[run.number]} if run.number in figures else {})
        for run, point in zip(runs, trend_points(runs), strict=True)
    ]
    return Trend(points=points)
