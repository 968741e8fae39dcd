"""Puts a set of files in place whole or not at all."""

import json
import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from cmx_report.errors import Error
from cmx_report.render.formats import FILES

_RESULTS = FILES["json"]


def publish(folder: Path, files: Mapping[str, bytes], withdrawn: Collection[str] = ()) -> list[Path]:
    """Also removes the outputs of an earlier run that this one does not replace, and those that are `withdrawn`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _locked(folder):
            staging = Path(tempfile.mkdtemp(prefix=".cmx-report-", dir=folder))
            try:
                for name, content in files.items():
                    with (staging / name).open("wb") as file:
                        file.write(content)
                        os.fsync(file.fileno())
                with _uninterrupted():
                    _swap(folder, staging, list(files), [*files, *withdrawn, *_stale(folder, files)])
            finally:
                shutil.rmtree(staging, ignore_errors=True)
    except OSError as error:
        raise Error(f"{folder}: cannot write the report ({error.strerror}). What was there is unchanged.") from None
    return [folder / name for name in files]


def _stale(folder: Path, files: Mapping[str, bytes]) -> list[str]:
    """A file with a common name such as junit.xml may be someone else's. Ours hold the run id."""
    try:
        stored = (folder / _RESULTS).read_bytes()
        run_id = json.loads(stored)["provenance"]["run_id"].encode()
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return []
    if stored == files[_RESULTS]:
        return []
    present = [name for name in FILES.values() if name not in files and (folder / name).is_file()]
    return [name for name in present if name == FILES["pdf"] or run_id in (folder / name).read_bytes()]


def _swap(folder: Path, staging: Path, new: list[str], old: list[str]) -> None:
    """All of the old leaves before any of the new arrives, so even a power cut leaves no mix."""
    moves = [(folder / name, staging / f"old-{name}") for name in dict.fromkeys(old) if (folder / name).is_file()]
    moves += [(staging / name, folder / name) for name in sorted(new, key=lambda name: name == _RESULTS)]
    for done, (source, target) in enumerate(moves):
        try:
            os.replace(source, target)
        except OSError:
            for origin, moved in reversed(moves[:done]):
                os.replace(moved, origin)
            raise


@contextmanager
def _uninterrupted() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    caught: list[int] = []
    handlers = {
        each: signal.signal(each, lambda number, _: caught.append(number)) for each in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)
        for number in caught:
            signal.raise_signal(number)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Two runs that write to one folder take turns, where the file system can lock."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)
