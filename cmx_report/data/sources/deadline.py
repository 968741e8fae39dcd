"""Says how long a service is waited for, and bounds the wait where its own client might wait for ever."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from cmx_report.config.schema import Config

Outcome = TypeVar("Outcome")

DEFAULT_TIMEOUT: float = Config.model_fields["timeout"].default
# The clients retry a refused connection as they do a 503, so a longer time would delay the news of a wrong address.
_RETRY_SECONDS = 20


def retry_seconds(timeout: float) -> float:
    """Gives the time for which a request that failed is tried again."""
    return min(timeout, _RETRY_SECONDS)


def retries_within(timeout: float) -> int:
    """Counts the retries of urllib3 that fit in that time. With a backoff factor of 1, it waits 0, 2, 4 ... seconds."""
    return int(retry_seconds(timeout) + 2).bit_length() - 1


def no_answer(timeout: float) -> str:
    """Words a wait that ran out, as the cause in an error."""
    unit = "second" if timeout == 1 else "seconds"
    return f"no answer in {timeout:g} {unit}; `timeout` sets how long to wait"


def within_deadline(action: Callable[[], Outcome], timeout: float) -> Outcome:
    """Returns the action's result, or raises `TimeoutError` and leaves it running in the background."""
    future: Future[Outcome] = Future()

    def work() -> None:
        try:
            future.set_result(action())
        except BaseException as error:
            future.set_exception(error)

    # A daemon thread, since an executor's would hold the process open at exit.
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(timeout)
    if not future.done():
        raise TimeoutError(no_answer(timeout))
    return future.result()
