"""Turns what Spark, its Java process or the link to it raised into an error that names Spark and the cause."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pyspark.errors import PySparkException

from cmx_report.data.sources.reasons import server_reason
from cmx_report.support.errors import Error

# py4j lets a refused connection through as it is, once the Java process has died.
_FAILURES: tuple[type[Exception], ...] = (PySparkException, ConnectionRefusedError)
try:
    from py4j.protocol import Py4JError

    _FAILURES += (Py4JError,)
# A client that has only Spark Connect comes without it.
except ImportError:
    pass


@contextmanager
def translated_errors(locations: Iterable[str]) -> Iterator[None]:
    """Raises Spark's failures as an `Error`, without the secrets of `locations`."""
    try:
        yield
    except _FAILURES as error:
        raise Error(
            f"Spark: {'. The cause: '.join(server_reason(line, locations) for line in _lines(error))}."
        ) from None


def _lines(error: Exception) -> list[str]:
    """Gives the first line of the message, and the deepest cause in Java's trace if that says more."""
    try:
        said = str(error)
    # py4j asks the Java process for the text, and that may be gone.
    except _FAILURES:
        said = ""
    said = re.sub(r"\AAn error occurred while calling \S+\n: ", "", said).strip() or type(error).__name__
    first, causes = said.splitlines()[0], re.findall(r"^Caused by: (.+)", said, re.MULTILINE)
    return [first, *(cause for cause in causes[-1:] if cause not in first)]
