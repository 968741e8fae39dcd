"""Spreads array work over the processor's cores. NumPy lets go of the interpreter's lock while it works."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# Below this many rows, threads mostly wait for the lock.
_WORTH_IT = 200_000
# Each thread holds its own temporaries.
_MOST_THREADS = 4


def in_threads(work: Callable[[Item], Outcome], items: Sequence[Item], rows: int) -> list[Outcome]:
    """The outcomes in the items' order, so that no result depends on which thread was first."""
    if rows < _WORTH_IT or len(items) < 2:
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(min(_MOST_THREADS, (os.cpu_count() or 1) + 1))
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)
