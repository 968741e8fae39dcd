"""This module draws the PDF in a second process, which loads the libraries while the first is still computing."""

import contextlib
import io
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path

from cmx_report.report.writers.temporary_folder import needing_temporary_room
from cmx_report.support.errors import Error

# Takes a results.json and a theme, and starts on the PDF. What it returns waits for that, and gives its bytes.
PdfStarter = Callable[[bytes, Path | None], Callable[[], bytes]]


@contextlib.contextmanager
def pdf_process(is_wanted: bool) -> Iterator[PdfStarter | None]:
    """Yields None where a second process would not help. Enter it before any library has started a thread."""
    if not is_wanted or (os.cpu_count() or 1) < 2:
        yield None
        return
    with needing_temporary_room():
        scratch = tempfile.mkdtemp(prefix="cmx-report-")
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=_serve, args=(theirs, ours, scratch), daemon=True)
    process.start()
    theirs.close()

    def start(stored: bytes, theme: Path | None) -> Callable[[], bytes]:
        # If the process has gone, waiting for it says so.
        with contextlib.suppress(OSError):
            ours.send((stored, theme))
        return finish

    def finish() -> bytes:
        try:
            outcome, messages = ours.recv()
        except (EOFError, OSError):
            process.join()
            # A system that runs out of memory sends signal 9, SIGKILL.
            cause = ", perhaps for lack of memory" if process.exitcode == -9 else f" with the code {process.exitcode}"
            raise Error(f"the process that draws the PDF was ended{cause}.") from None
        for message in messages:
            warnings.warn(message, stacklevel=1)
        if isinstance(outcome, Exception):
            raise outcome
        return bytes(outcome)

    try:
        yield start
    finally:
        process.kill()
        process.join()
        shutil.rmtree(scratch, ignore_errors=True)


def _serve(pipe: Connection, other_end: Connection, scratch: str) -> None:
    # WeasyPrint unpacks fonts into a temporary folder, which a process that is killed cannot remove.
    tempfile.tempdir = scratch
    # Without Pango, WeasyPrint prints its own advice. A spawned process does not inherit the first one's redirection.
    sys.stdout = io.StringIO()
    # With that end closed here, the pipe ends when the first process does, however it does.
    other_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    with warnings.catch_warnings(record=True) as caught, contextlib.suppress(EOFError, OSError):
        pipe.send((_drawn(pipe), [str(warning.message) for warning in caught]))
    # The first process may be the one that was killed.
    shutil.rmtree(scratch, ignore_errors=True)


def _drawn(pipe: Connection) -> bytes | Exception:
    from cmx_report.report.report import Report
    from cmx_report.report.writers.html import Pages
    from cmx_report.report.writers.pdf import warm_up, write_pdf
    from cmx_report.result import Result

    try:
        fonts = warm_up(pipe.poll)
        stored, theme = pipe.recv()
        # Without fonts, Pango may be missing.
        if fonts and theme is None:
            from cmx_report.report.writers.weasyprint_internals.shortcuts import take_shortcuts

            take_shortcuts()
        return write_pdf(Pages(Report(Result.model_validate_json(stored), stored), theme), fonts)
    except (Error, OSError, MemoryError) as error:
        return error
    # Not every exception can be sent through a pipe.
    except Exception as error:
        fault = RuntimeError(f"{type(error).__name__}: {error}")
        fault.add_note(traceback.format_exc())
        return fault
