"""This module reads and writes the history database.

Its tables are a stored format, which docs/scheduling.md describes.
"""

import gzip
import json
import re
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from cmx_report.config.periods import parse_period
from cmx_report.facts.trend import obstacles
from cmx_report.report.view import ResultView
from cmx_report.report.wording.gate_changes import gates_in_words
from cmx_report.result import RUN_ID, Basis, Estimate, Result, TrendPoint, flat_slice, parse_result
from cmx_report.review.previous import DatasetSketch
from cmx_report.stats.summaries.row_sketch import RowSketch
from cmx_report.support.errors import Error, quoted
from cmx_report.support.locking import locked

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"cmxr")
_LOCK_SECONDS = 60
# SQLite takes ENOLCK for another program's lock. It can do without locks, but runs that overlap would corrupt the file.
_LOCK_FAILURES = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR_LOCK)
_NEEDS_LOCKS = " Unless another program is using it, its drive has no locks. Keep `history` on a drive that has them."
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
# A history that an earlier release made gains these tables in the transaction of its next run. Nothing else in it
# changes, so that release can still use the file.
_ADDED_TABLES = (
    """CREATE TABLE IF NOT EXISTS row_sets (run INTEGER NOT NULL REFERENCES runs, dataset TEXT NOT NULL,
    fingerprint TEXT NOT NULL, PRIMARY KEY (run, dataset))""",
    """CREATE TABLE IF NOT EXISTS periods (run INTEGER PRIMARY KEY REFERENCES runs, period TEXT NOT NULL,
    kind TEXT NOT NULL, position REAL NOT NULL)""",
    "CREATE TABLE IF NOT EXISTS names (run INTEGER PRIMARY KEY REFERENCES runs, name TEXT, config_path TEXT)",
    """CREATE TABLE IF NOT EXISTS sketches (run INTEGER NOT NULL REFERENCES runs, dataset TEXT NOT NULL,
    model TEXT NOT NULL, has_tuned INTEGER NOT NULL, identity TEXT, hashes BLOB NOT NULL, cases BLOB NOT NULL)""",
)


@dataclass(frozen=True)
class Run:
    """A run is the summary of one recorded review, which can be read without unpacking its results."""

    candidate: str
    rule: str | None
    basis: Basis
    headline: TrendPoint
    number: int = 0
    # An earlier release recorded no name for a config that was a mapping.
    name: str | None = None
    # Set if the review was named after its config file.
    config_path: str | None = None
    measured_on: str = ""
    # By dataset. It is empty for a run that was recorded without fingerprints.
    fingerprints: Mapping[str, str] = field(default_factory=dict)

    @property
    def period(self) -> str | None:
        return self.headline.period

    def is_comparable(self, basis: Basis) -> bool:
        """A run with no name could be of any review, so it has to agree in everything."""
        return self.basis == basis if self.name is None else not obstacles(self.basis, basis)


@dataclass(frozen=True)
class History:
    """A history is the SQLite file of recorded runs. It need not exist yet."""

    path: Path
    is_read_only: bool = False

    def runs(self) -> list[Run]:
        """Gives the runs of every review, in the order in which they were recorded."""
        try:
            return [_checked(run) for run in self._runs()]
        except (ValueError, TypeError):
            raise Error(f"{self.path}: its list of runs is damaged. Restore it from a copy.") from None

    def _runs(self) -> list[Run]:
        query = "SELECT run, candidate, rule, basis, headline, title, measured_on FROM runs ORDER BY run"
        rows, fingerprints = self._select(query), dict[int, dict[str, str]]()
        names = {run: rest for run, *rest in self._added("names", "run, name, config_path")}
        for run, dataset, fingerprint in self._added("row_sets", "run, dataset, fingerprint"):
            fingerprints.setdefault(run, {})[dataset] = fingerprint
        return [
            Run(
                candidate,
                rule,
                Basis.model_validate_json(basis),
                # Earlier releases left the title out of the headline.
                TrendPoint.model_validate_json(headline).with_fields(title=title),
                run,
                name=names[run][0] if run in names else self._name_of_config(run),
                config_path=names[run][1] if run in names else None,
                measured_on=measured_on,
                fingerprints=fingerprints.get(run, {}),
            )
            for run, candidate, rule, basis, headline, title, measured_on in rows
        ]

    def with_last_gates(self, runs: list[Run]) -> list[Run]:
        """Earlier releases left the gates out of the headline, and the next run's are compared with the last one's."""
        if not runs or runs[-1].headline.gates is not None:
            return runs
        gates = gates_in_words(self.result(runs[-1].number))
        return [*runs[:-1], replace(runs[-1], headline=runs[-1].headline.with_fields(gates=gates))]

    def sketches(self) -> dict[int, list[DatasetSketch]]:
        """Gives each run's sketches of its rows, by the run's number."""
        found: dict[int, list[DatasetSketch]] = {}
        columns = "run, dataset, model, has_tuned, identity, hashes, cases"
        for run, dataset, model, has_tuned, identity, hashes, cases in self._added("sketches", columns):
            rows = RowSketch(np.frombuffer(hashes, "<u8"), np.frombuffer(cases, "<f4"))
            found.setdefault(run, []).append(DatasetSketch(dataset, model, bool(has_tuned), rows, identity))
        return found

    def _name_of_config(self, run: int) -> str | None:
        """A run of an earlier release goes by the config file that it recorded. Damage to it blocks no later run."""
        try:
            file = json.loads(self.results_json(run))["provenance"].get("config_file")
        except (Error, ValueError, LookupError):
            return None
        return Path(file).stem if file else None

    def result(self, run: int) -> Result:
        """Reads the whole result of the run with this number."""
        return parse_result(self.results_json(run), str(self.path))

    def results_json(self, run: int) -> bytes:
        """Gives the results.json of the run with this number."""
        try:
            return gzip.decompress(self._select("SELECT gzipped_json FROM results WHERE run = ?", run)[0][0])
        except (IndexError, TypeError, OSError, EOFError, zlib.error):
            raise Error(f"{self.path}: the results of run {run} are missing or damaged.") from None

    def figures(self, runs: list[int], metric: str) -> dict[int, Estimate]:
        """Gives one metric of the candidate on the dataset of page one, for each of these runs that has it once.

        The table does not say which of several priorities was the first. A run has a `rule` if its first chose one.
        """
        query = """SELECT run, value, low, high FROM metrics JOIN runs USING (run)
        WHERE run IN (SELECT value FROM json_each(?)) AND metric = ? AND (priority IS NULL OR rule IS NOT NULL)
        AND model = candidate AND dataset = measured_on AND slice_column IS NULL GROUP BY run HAVING count(*) = 1"""
        rows = self._select(query, json.dumps(runs), metric) if runs else []
        return {run: Estimate(value=value, low=low, high=high) for run, value, low, high in rows}

    def stored(self, run_id: str) -> bytes | None:
        """Gives the results.json of a run, named by its id or by a part that only its id holds."""
        found = self._select("SELECT run_id, max(run) FROM runs WHERE instr(run_id, ?) GROUP BY run_id", run_id)
        if len(found) > 1:
            raise Error(f"{self.path}: {len(found)} run ids hold {quoted(run_id)}. Give the whole id.")
        return self.results_json(found[0][1]) if found else None

    @contextmanager
    def recording(
        self,
        result: Result,
        headline: TrendPoint,
        config_path: str | None = None,
        sketches: Iterable[DatasetSketch] = (),
    ) -> Iterator[Callable[[], None]]:
        """Writes the run in one transaction. It is kept only if the body calls the function that this yields."""
        rule = ResultView(result).rule_in_words(result.candidate)
        facts = (result.provenance.run_id, result.provenance.created, result.title, result.verdict, result.candidate)
        facts_of_rule = (rule, result.measured_on, result.basis.model_dump_json(), headline.model_dump_json())
        packed = gzip.compress(result.to_json(), 6, mtime=0)
        named = {run for (run,) in self._added("names", "run")}
        unnamed = (run for (run,) in self._select("SELECT run FROM runs") if run not in named)
        names: list[tuple[object, ...]] = [(run, self._name_of_config(run), None) for run in unnamed]
        self._create()
        # An exclusive lock now means that no reader can make the commit wait, or fail, later.
        with self._transaction("EXCLUSIVE") as database:
            for statement in _ADDED_TABLES if self._has_tables(database) else (*_SCHEMA, *_ADDED_TABLES):
                database.execute(statement)
            row = (*facts, *facts_of_rule)
            run = database.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
            database.execute("INSERT INTO results VALUES (?, ?)", (run, packed))
            database.executemany("INSERT INTO metrics VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", _metrics(run, result))
            row_sets = [(run, dataset.name, dataset.fingerprint) for dataset in result.datasets if dataset.fingerprint]
            database.executemany("INSERT INTO row_sets VALUES (?, ?, ?)", row_sets)
            if period := result.period:
                database.execute("INSERT INTO periods VALUES (?, ?, ?, ?)", (run, period, *parse_period(period)))
            names.append((run, result.name, config_path))
            database.executemany("INSERT OR IGNORE INTO names VALUES (?, ?, ?)", names)
            database.executemany("INSERT INTO sketches VALUES (?, ?, ?, ?, ?, ?, ?)", _sketches(run, sketches))
            yield database.commit

    def _create(self) -> None:
        """Makes a missing history under another name and renames it, so that no killed run leaves an empty file."""
        path = self.path.resolve()
        if path.exists():
            return
        draft = History(path.with_name(f".{path.name}.new"))
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with locked(path.with_name(f".{path.name}.lock")):
                if path.exists():
                    return
                draft.path.unlink(missing_ok=True)
                try:
                    # Nobody else opens the draft, so only a drive without locks could make this wait.
                    with draft._transaction("EXCLUSIVE", wait_seconds=0) as database:
                        for statement in _SCHEMA:
                            database.execute(statement)
                        database.commit()
                    draft.path.replace(path)
                finally:
                    draft.path.unlink(missing_ok=True)
        except OSError as error:
            raise Error(f"{self.path}: cannot create the history ({error.strerror}).") from None

    def _added(self, table: str, columns: str) -> list[Any]:
        """Reads one of `_ADDED_TABLES`, which the history may lack."""
        is_there = self._select("SELECT 1 FROM sqlite_master WHERE name = ?", table)
        return self._select(f"SELECT {columns} FROM {table}") if is_there else []

    def _select(self, query: str, *parameters: object) -> list[Any]:
        if not self.path.exists():
            return []
        with self._transaction("DEFERRED") as database:
            return database.execute(query, parameters).fetchall() if self._has_tables(database) else []

    @contextmanager
    def _transaction(self, kind: str, wait_seconds: float = _LOCK_SECONDS) -> Iterator[sqlite3.Connection]:
        """What the body does not commit is rolled back."""
        # SQLite's default journal keeps the history one file, and works on network drives where WAL does not.
        place = f"{self.path.resolve().as_uri()}?mode=ro" if self.is_read_only else self.path
        try:
            connection = sqlite3.connect(place, timeout=wait_seconds, isolation_level=None, uri=self.is_read_only)
            with closing(connection) as database:
                database.execute(f"BEGIN {kind}")
                yield database
        except sqlite3.Error as error:
            hint = _NEEDS_LOCKS if getattr(error, "sqlite_errorcode", None) in _LOCK_FAILURES else ""
            raise Error(f"{self.path}: cannot be used as the history ({error}).{hint}") from None

    def _has_tables(self, database: sqlite3.Connection) -> bool:
        owner, stored = (database.execute(f"PRAGMA {key}").fetchone()[0] for key in ("application_id", "user_version"))
        # SQLite takes some short files for empty databases, so the size is what shows that there is nothing to lose.
        if owner != APPLICATION_ID and self.path.stat().st_size:
            raise Error(f"{self.path}: this file is not a history of cmx-report. Give `history` a file of its own.")
        if stored > FORMAT:
            raise Error(
                f"{self.path}: format {stored} is newer than this version reads ({FORMAT}). Upgrade cmx-report."
            )
        return bool(owner)


def _checked(run: Run) -> Run:
    """Raises a `ValueError` for a run that no release can have recorded. Its id may become the name of a file."""
    if not re.fullmatch(RUN_ID, run.headline.run_id) or not datetime.fromisoformat(run.headline.created).tzinfo:
        raise ValueError(run.headline.run_id)
    if run.period:
        parse_period(run.period)
    json.loads(run.basis.priority)
    return run


def _sketches(run: int | None, sketches: Iterable[DatasetSketch]) -> Iterator[tuple[object, ...]]:
    for one in sketches:
        hashes, cases = one.rows.hashes.astype("<u8").tobytes(), one.rows.cases.astype("<f4").tobytes()
        yield run, one.dataset, one.model, one.has_tuned, one.identity, hashes, cases


def _metrics(run: int | None, result: Result) -> Iterator[tuple[object, ...]]:
    for evaluation in result.evaluations:
        column, value = flat_slice(evaluation.slice)
        groups = [
            (priority, point.threshold, point.metrics | point.priorities[priority])
            for point in evaluation.points
            for priority in point.chosen_for
        ]
        for priority, threshold, figures in [(None, None, evaluation.metrics), *groups]:
            place = (run, evaluation.dataset, evaluation.model, column, value, priority, threshold)
            yield from (
                (*place, evaluation.qualified(key), one.value, one.low, one.high) for key, one in figures.items()
            )
