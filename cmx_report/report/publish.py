"""This module puts a set of files in place, each by one rename, and takes them all back if one fails.

A process that is killed on the way leaves every file whole, but some of the earlier run and some of its own.
results.json changes last, so that the run which it names never has an earlier run's file beside it.
"""

import hashlib
import json
import os
import secrets
import shutil
import signal
import threading
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from cmx_report.report.formats import CASE_FILES, FIGURES, FILES, RULE_SQL
from cmx_report.support.errors import Error
from cmx_report.support.locking import FOLDER_LOCK, locked

# Work that is kept only if the function that it yields is called.
Transaction = AbstractContextManager[Callable[[], None]]
NO_TRANSACTION: Transaction = nullcontext(lambda: None)

_RESULTS = FILES["json"]
_OUTPUTS = (*FILES.values(), RULE_SQL, *CASE_FILES)
_STAGING_PREFIX = ".cmx-report-"
# This file of a staging folder lists the new files' digests, so that the next run knows what a killed one put in place.
_DIGESTS = "sha256"
# Its folders for the new files, and for the backups of those that they replace.
_NEW, _OLD = "new", "old"
_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _NotUndone(Error):
    """This error says that a failed run could not put the earlier files back."""


def publish(
    folder: Path, files: Mapping[str, bytes], transaction: Transaction, withdrawn: Collection[str] = ()
) -> list[Path]:
    """Puts the files in `folder` and commits `transaction`, or does neither.

    It also removes the outputs of an earlier run that this one does not replace, and those that are `withdrawn`.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder / FOLDER_LOCK):
            # A live run would hold the lock, so these are of runs that were killed.
            abandoned = list(folder.glob(f"{_STAGING_PREFIX}*/"))
            leaving = {*withdrawn, *_of_last_run(folder, files), *_of_killed_runs(folder, abandoned, files)}
            names = [*sorted(leaving - files.keys()), *sorted(files, key=lambda name: name == _RESULTS)]
            with _staged(folder, files, names) as staging, transaction as commit, _uninterrupted():
                if FILES["pdf"] in names:
                    _keep_if_signed(folder / FILES["pdf"], staging)
                _swap(folder, staging, names, commit)
            for staging in abandoned:
                shutil.rmtree(staging, ignore_errors=True)
    except OSError as error:
        raise Error(f"{folder}: cannot write the report ({error.strerror}). What was there is unchanged.") from None
    return [folder / name for name in files]


def _of_last_run(folder: Path, files: Mapping[str, bytes]) -> list[str]:
    """Names the files of the run in the folder's results.json that this run does not replace.

    A file with a common name such as junit.xml may be someone else's. Ours hold the run id.
    """
    try:
        stored = (folder / _RESULTS).read_bytes()
        tree = json.loads(stored)
        run_id = tree["provenance"]["run_id"].encode()
        ours = [FILES["pdf"], *CASE_FILES] if "case_list" in tree["config"] else [FILES["pdf"]]
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return []
    if stored == files[_RESULTS]:
        return []
    return [name for name in _unreplaced(folder, files) if name in ours or run_id in (folder / name).read_bytes()]


def _of_killed_runs(folder: Path, abandoned: list[Path], files: Mapping[str, bytes]) -> Iterator[str]:
    """Names the files that killed runs put in place, and that this run does not replace."""
    for listing in (staging / _DIGESTS for staging in abandoned if (staging / _DIGESTS).is_file()):
        listed = listing.read_text()
        if _digest(files[_RESULTS]) in listed:
            continue
        for name in _unreplaced(folder, files):
            # The PDF may have been signed since, which changes its digest.
            if name in listed and (name == FILES["pdf"] or _digest((folder / name).read_bytes()) in listed):
                yield name


def _unreplaced(folder: Path, files: Mapping[str, bytes]) -> list[str]:
    figures = sorted(
        f"{FIGURES}/{path.name}" for ending in ("svg", "png") for path in folder.glob(f"{FIGURES}/*.{ending}")
    )
    return [name for name in (*_OUTPUTS, *figures) if name not in files and (folder / name).is_file()]


@contextmanager
def _staged(folder: Path, files: Mapping[str, bytes], names: list[str]) -> Iterator[Path]:
    """Yields a hidden folder with the new files, and with a backup of each of `names` that is there now."""
    # Not `mkdtemp`: on Windows, files that are moved out of its folder can still be read only by their owner.
    staging = folder / f"{_STAGING_PREFIX}{secrets.token_hex(4)}"
    staging.mkdir()
    is_needed = False
    try:
        for parent in {(staging / side / name).parent for side in (_NEW, _OLD) for name in names}:
            parent.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            _write(staging / _NEW / name, content)
        _write(staging / _DIGESTS, "".join(f"{_digest(files[name])}  {name}\n" for name in files).encode())
        for name in (name for name in names if (folder / name).is_file()):
            try:
                os.link(folder / name, staging / _OLD / name)
            # Not every drive has hard links.
            except OSError:
                _write(staging / _OLD / name, (folder / name).read_bytes())
        yield staging
    except _NotUndone:
        is_needed = True
        raise
    finally:
        if not is_needed:
            shutil.rmtree(staging, ignore_errors=True)


def _keep_if_signed(path: Path, staging: Path) -> None:
    """Copies a signed PDF that is about to go, since no run can make it again."""
    if path.is_file() and b"/ByteRange" in (content := path.read_bytes()):
        name = f"report-signed-{_digest(content)[:8]}.pdf"
        _write(staging / name, content)
        os.replace(staging / name, path.with_name(name))
        warnings.warn(f"{path} was signed, so it is kept as {name}.", stacklevel=1)


def _swap(folder: Path, staging: Path, names: list[str], commit: Callable[[], None]) -> None:
    """Makes each of `names` what it is in `staging`, in order, and commits. A failure undoes that in reverse."""
    done: list[str] = []
    try:
        for name in names:
            _replace_or_remove(staging / _NEW / name, folder / name)
            done.append(name)
        commit()
    except BaseException as failure:
        try:
            for name in reversed(done):
                _replace_or_remove(staging / _OLD / name, folder / name)
        except OSError as error:
            raise _NotUndone(
                f"{folder}: the run failed ({failure}), and the earlier report cannot be put back ({error.strerror}). "
                "The folder may hold files of both until a run succeeds."
            ) from None
        raise


def _replace_or_remove(source: Path, target: Path) -> None:
    if os.path.lexists(source):
        target.parent.mkdir(exist_ok=True)
        os.replace(source, target)
    else:
        target.unlink(missing_ok=True)
        if source.parent.name == FIGURES:
            # The folder goes with its last file.
            with suppress(OSError):
                target.parent.rmdir()


def _write(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Delays the signals that would end the process until the body is done."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    caught: list[int] = []
    # A handler that was not set from Python could not be put back.
    endings = [ending for ending in _ENDING_SIGNALS if signal.getsignal(ending) is not None]
    handlers = {ending: signal.signal(ending, lambda number, _: caught.append(number)) for ending in endings}
    try:
        yield
    finally:
        for ending, handler in handlers.items():
            signal.signal(ending, handler)
        for number in caught:
            signal.raise_signal(number)
