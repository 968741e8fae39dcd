"""Bounds the wait for a service whose own client might wait for ever."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from cmx_report import limits

Outcome = TypeVar("Outcome")


def within_deadline(action: Callable[[], Outcome], seconds: float | None = None) -> Outcome:
    seconds = seconds or limits.SOURCE_SECONDS
    future: Future[Outcome] = Future()

    def work() -> None:
        try:
            future.set_result(action())
        except BaseException as error:
            future.set_exception(error)

    # A daemon thread, since an executor's would hold the process open at exit.
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(seconds)
    if not future.done():
        raise TimeoutError(f"no answer in {seconds:g} seconds")
    return future.result()
