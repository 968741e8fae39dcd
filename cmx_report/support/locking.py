"""This module has a file lock that makes processes take turns."""

import errno
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, SoftFileLease, Timeout

from cmx_report.support.errors import Error

# Whoever writes or signs a report holds this lock in its folder.
FOLDER_LOCK = ".cmx-report.lock"

_NO_LOCKS = {errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP}
# Far longer than the 30 seconds after which a dead holder's lease expires.
_WAIT_SECONDS = 180


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Waits for the lock at `path` and holds it, and leaves no file behind."""
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(path, fallback_to_soft=False))
        # filelock's own fallback knows only ENOSYS, and never outwaits a holder that died on another machine.
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            held.enter_context(_leased(path.with_suffix(".lease")))
        try:
            yield
        finally:
            # Removing it is safe while it is held: filelock tries again if the file that it has locked is gone.
            with suppress(OSError):
                path.unlink()


def _leased(path: Path) -> AbstractContextManager[object]:
    """Takes a lease, for a drive without file locks. Unlike a lock, it can expire while its holder is paused."""
    try:
        return SoftFileLease(path).acquire(_WAIT_SECONDS)
    except Timeout:
        raise Error(f"{path}: another run holds this lock. If none is running, delete the file.") from None
