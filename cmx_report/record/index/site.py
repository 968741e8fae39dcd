"""This module writes the index's site: each new run's report, then the reviews' pages, and last the index itself.

Each file is put in place by one rename, so a call that is stopped leaves whole pages, and the next one goes on.
"""

import os
import signal
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from cmx_report.facts.index import Index, IndexedReview, RunNotes
from cmx_report.record.history.database import History
from cmx_report.report.formats import INDEX_FILES
from cmx_report.report.index import run_notes
from cmx_report.report.writers import index as writer
from cmx_report.result import parse_result
from cmx_report.support.errors import Error
from cmx_report.support.locking import FOLDER_LOCK, locked

# This file marks a folder whose index.html and the like are ours to replace.
_MARK = ".index-of-reviews"
# Another process takes about as long to start as a few reports take to draw.
_FEWEST_FOR_PROCESSES = 8
_MOST_PROCESSES = 8


class _Wanted(NamedTuple):
    """A run whose report the site lacks."""

    history: History
    run: int
    report: Path


def write_site(
    index: Index,
    histories: Mapping[str, History],
    folder: Path,
    formats: Collection[str],
    progress: Callable[[str, float | None], None],
) -> list[Path]:
    """Brings the site in `folder` up to date, and returns the paths of the index in each format."""
    written = {name: folder / INDEX_FILES[name] for name in formats}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder / FOLDER_LOCK):
            _claim(folder, written)
            if "html" in written:
                _write_reviews(index, histories, folder, progress)
            # The PDF comes last, since it needs a library that may be missing.
            for name in sorted(written, key=lambda name: name == "pdf"):
                _put(written[name], writer.FORMATS[name](index))
    except OSError as error:
        raise Error(f"{folder}: cannot write the index ({error.strerror}).") from None
    return list(written.values())


def _claim(folder: Path, written: Mapping[str, Path]) -> None:
    """Refuses to replace a file that an earlier call did not write, or a PDF that has been signed since."""
    if not (folder / _MARK).exists():
        for path in (folder / name for name in INDEX_FILES.values() if (folder / name).exists()):
            raise Error(
                f"{path} was not written by this command, and is left as it is. Give --out a folder of its own."
            )
        (folder / _MARK).touch()
    if (pdf := written.get("pdf")) and pdf.exists() and b"/ByteRange" in pdf.read_bytes():
        raise Error(f"{pdf} is signed, and is left as it is. Move it first.")


def _write_reviews(
    index: Index, histories: Mapping[str, History], folder: Path, progress: Callable[[str, float | None], None]
) -> None:
    reports = {review.folder: _reports(review, folder) for review in index.reviews}
    notes = {report: _notes(report) for own in reports.values() for report in own.values()}
    wanted = {
        report: _Wanted(histories[review], run, report)
        for review, own in reports.items()
        for run, report in own.items()
        if notes[report] is None
    }
    for done, (report, outcome) in enumerate(zip(wanted, _drawn(list(wanted.values())), strict=True), 1):
        progress(f"Drawing {len(wanted):,} new reports", done / len(wanted))
        if isinstance(outcome, RunNotes):
            notes[report] = outcome
        else:
            warnings.warn(outcome, stacklevel=1)
    for review in index.reviews:
        known = {run: found for run, report in reports[review.folder].items() if (found := notes[report])}
        _put(folder / review.folder / INDEX_FILES["html"], writer.review_html(review, known))


def _reports(review: IndexedReview, folder: Path) -> dict[int, Path]:
    return {run.number: folder / review.folder / writer.report_name(run) for run in review.runs}


def _notes(report: Path) -> RunNotes | None:
    """Gives the notes on a run whose report is there."""
    with suppress(FileNotFoundError, ValidationError):
        if report.exists():
            return RunNotes.model_validate_json(report.with_suffix(".json").read_bytes())
    return None


def _drawn(wanted: list[_Wanted]) -> Iterator[RunNotes | str]:
    if len(wanted) < _FEWEST_FOR_PROCESSES:
        yield from map(_draw, wanted)
        return
    processes = min(_MOST_PROCESSES, os.cpu_count() or 1)
    # Only this process heeds Ctrl-C, and then drops the reports that have not been started.
    pool = ProcessPoolExecutor(processes, get_context("spawn"), signal.signal, (signal.SIGINT, signal.SIG_IGN))
    try:
        yield from pool.map(_draw, wanted)
    finally:
        pool.shutdown(cancel_futures=True)


def _draw(wanted: _Wanted) -> RunNotes | str:
    """Writes one run's report and notes. It returns the notes, or why the run cannot be read."""
    try:
        stored = wanted.history.results_json(wanted.run)
        result = parse_result(stored, f"{wanted.history.path}, run {wanted.run}")
    except Error as error:
        return str(error)
    notes = run_notes(result)
    _put(wanted.report, writer.report_html(result, stored))
    _put(wanted.report.with_suffix(".json"), notes.model_dump_json().encode())
    return notes


def _put(path: Path, content: bytes) -> None:
    """Leaves a file that would not change alone, so that a tool which publishes the site can pass over it."""
    if path.exists() and path.read_bytes() == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    draft.write_bytes(content)
    draft.replace(path)
