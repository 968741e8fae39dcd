"""An ordered, parallel map for array work. Threads suffice, since NumPy releases the GIL."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# Below this many rows, threads mostly wait for the GIL.
_WORTH_IT = 200_000
# Each thread holds its own temporaries.
_MOST_THREADS = 4
_WORKER = "cmx-report-worker"


def in_threads(work: Callable[[Item], Outcome], items: Sequence[Item], rows: int) -> list[Outcome]:
    """Maps `work` over the items and keeps their order. `rows` is the data's size, and small data uses no threads."""
    # With a thread to spare, an odd item shares the cores instead of running alone at the end.
    return list(_mapped(work, items, _threads(rows, spare=1) if items[1:] else 1, len(items)))


def streamed_in_threads(work: Callable[[Item], Outcome], items: Iterable[Item], rows: int) -> Iterator[Outcome]:
    """A lazy `in_threads` that holds only a few items at once. `Executor.map` would read them all first."""
    threads = _threads(rows, spare=0)
    return _mapped(work, items, threads, threads)


def _threads(rows: int, spare: int) -> int:
    """Returns the number of threads to use. A call from a worker gets 1, since the other cores are busy."""
    if rows < _WORTH_IT or threading.current_thread().name.startswith(_WORKER):
        return 1
    return min(_MOST_THREADS, (os.cpu_count() or 1) + spare)


def _mapped(work: Callable[[Item], Outcome], items: Iterable[Item], threads: int, ahead: int) -> Iterator[Outcome]:
    if threads == 1:
        yield from map(work, items)
        return
    pool, started = ThreadPoolExecutor(threads, _WORKER), deque[Future[Outcome]]()
    try:
        for item in items:
            started.append(pool.submit(work, item))
            if len(started) > ahead:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
