"""The history database. Its tables are a stored format, which docs/scheduling.md describes."""

import gzip
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cmx_report.errors import Error, quoted
from cmx_report.result import Basis, Result, TrendPoint, parse_result

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"cmxr")
_LOCK_SECONDS = 60
_SCHEMA = (
    """CREATE TABLE runs (run INTEGER PRIMARY KEY, run_id TEXT NOT NULL, created TEXT NOT NULL, title TEXT NOT NULL,
    verdict TEXT, candidate TEXT NOT NULL, rule TEXT, measured_on TEXT NOT NULL, basis TEXT NOT NULL,
    headline TEXT NOT NULL)""",
    """CREATE TABLE metrics (run INTEGER NOT NULL REFERENCES runs, dataset TEXT NOT NULL, model TEXT NOT NULL,
    slice_column TEXT, slice_value TEXT, priority TEXT, threshold REAL, metric TEXT NOT NULL,
    value REAL, low REAL, high REAL)""",
    "CREATE TABLE results (run INTEGER PRIMARY KEY REFERENCES runs, gzipped_json BLOB NOT NULL)",
    "CREATE INDEX metrics_by_run ON metrics (run)",
    "CREATE INDEX runs_by_basis ON runs (basis)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)


@dataclass(frozen=True)
class Run:
    candidate: str
    rule: str | None
    basis: Basis
    headline: TrendPoint


@dataclass(frozen=True)
class History:
    path: Path

    def runs(self, latest: int = -1) -> list[Run]:
        """Oldest first."""
        rows = self._select("SELECT candidate, rule, basis, headline FROM runs ORDER BY run DESC LIMIT ?", latest)
        return [
            Run(candidate, rule, Basis.model_validate_json(basis), TrendPoint.model_validate_json(headline))
            for candidate, rule, basis, headline in reversed(rows)
        ]

    def last_comparable(self, basis: Basis) -> Result | None:
        ((run,),) = self._select("SELECT max(run) FROM runs WHERE basis = ?", basis.model_dump_json()) or [(None,)]
        return None if run is None else parse_result(self._results(run), str(self.path))

    def stored(self, run_id: str) -> bytes | None:
        """The results.json of a run, named by its id or by a part that only its id holds."""
        found = self._select("SELECT run_id, max(run) FROM runs WHERE instr(run_id, ?) GROUP BY run_id", run_id)
        if len(found) > 1:
            raise Error(f"{self.path}: {len(found)} run ids hold {quoted(run_id)}. Give the whole id.")
        return self._results(found[0][1]) if found else None

    @contextmanager
    def recording(self, result: Result, headline: TrendPoint) -> Iterator[None]:
        """One transaction, which commits only if the body, where the reports are put in place, succeeds."""
        point = result.measured(result.candidate).chosen(result.priorities[0].name)
        rule = point and next(each for each in result.models if each.name == result.candidate).rule(point)
        facts = (result.provenance.run_id, result.provenance.created, result.title, result.verdict, result.candidate)
        facts_of_rule = (rule, result.measured_on, result.basis.model_dump_json(), headline.model_dump_json())
        packed = gzip.compress(result.to_json(), 6, mtime=0)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._transaction("IMMEDIATE") as database:
            for statement in () if self._has_tables(database) else _SCHEMA:
                database.execute(statement)
            row = (*facts, *facts_of_rule)
            run = database.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
            database.execute("INSERT INTO results VALUES (?, ?)", (run, packed))
            database.executemany("INSERT INTO metrics VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", _metrics(run, result))
            yield

    def _results(self, run: int) -> bytes:
        try:
            return gzip.decompress(self._select("SELECT gzipped_json FROM results WHERE run = ?", run)[0][0])
        except (IndexError, OSError, EOFError, zlib.error):
            raise Error(f"{self.path}: the results of run {run} are missing or damaged.") from None

    def _select(self, query: str, parameter: object) -> list[Any]:
        if not self.path.exists():
            return []
        with self._transaction("DEFERRED") as database:
            return database.execute(query, (parameter,)).fetchall() if self._has_tables(database) else []

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[sqlite3.Connection]:
        # SQLite's default journal keeps the history one file, and works on network drives where WAL does not.
        try:
            with closing(sqlite3.connect(self.path, timeout=_LOCK_SECONDS, isolation_level=None)) as database:
                database.execute(f"BEGIN {kind}")
                yield database
                database.execute("COMMIT")
        except sqlite3.Error as error:
            raise Error(f"{self.path}: cannot be used as the history ({error}).") from None

    def _has_tables(self, database: sqlite3.Connection) -> bool:
        owner, stored = (database.execute(f"PRAGMA {key}").fetchone()[0] for key in ("application_id", "user_version"))
        if owner != APPLICATION_ID and (owner or database.execute("SELECT 1 FROM sqlite_master").fetchone()):
            raise Error(f"{self.path}: this database is not a history of cmx-report. Give `history` a file of its own.")
        if stored > FORMAT:
            raise Error(
                f"{self.path}: format {stored} is newer than this version reads ({FORMAT}). Upgrade cmx-report."
            )
        return bool(owner)


def _metrics(run: int | None, result: Result) -> Iterator[tuple[object, ...]]:
    for evaluation in result.evaluations:
        column, value = next(iter((evaluation.slice or {}).items()), (None, None))
        groups = [
            (priority, point.threshold, point.metrics | point.priorities[priority])
            for point in evaluation.points
            for priority in point.chosen_for
        ]
        for priority, threshold, figures in [(None, None, evaluation.metrics), *groups]:
            place = (run, evaluation.dataset, evaluation.model, column, value, priority, threshold)
            yield from ((*place, key, each.value, each.low, each.high) for key, each in figures.items())
