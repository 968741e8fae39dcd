"""This module refuses work that would hang in a forked process.

Polars starts its threads when it is first used. A fork copies none of them, so Polars then waits for them for ever.
"""

import os

from cmx_report.support.errors import Error

_first_pid: int | None = None


def refuse_inherited_polars() -> None:
    """Raises an error in a process that was forked after the first call. Call it before Polars computes."""
    global _first_pid
    _first_pid = _first_pid or os.getpid()
    if _first_pid != os.getpid():
        raise Error(
            "this process was forked after a review in its parent, and Polars would hang in it. Start workers with "
            "`spawn`, as in ProcessPoolExecutor(mp_context=multiprocessing.get_context('spawn')), or use threads."
        )
