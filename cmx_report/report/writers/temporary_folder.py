"""This module words the failure of the temporary folder, into which WeasyPrint unpacks a PDF's fonts."""

import errno
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from cmx_report.support.errors import Error

_NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
_FIX = "The PDF's fonts are unpacked there. Make room, or set TMPDIR to a folder that has some."


@contextmanager
def needing_temporary_room() -> Iterator[None]:
    """Turns a lack of room into an `Error`. The body must write nowhere but in the temporary folder."""
    try:
        yield
    except OSError as error:
        try:
            folder = tempfile.gettempdir()
        except FileNotFoundError:
            raise Error(f"every temporary folder is full or cannot be written to. {_FIX}") from None
        if error.errno not in _NO_ROOM:
            raise
        raise Error(f"the temporary folder {folder} is full ({error.strerror}). {_FIX}") from None
