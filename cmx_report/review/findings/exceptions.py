"""Checks of the gates' exceptions."""

from collections.abc import Iterator
from datetime import timedelta

from cmx_report.facts.findings import ExceptionExpired, ExceptionExpiring, ExceptionUnneeded, Finding
from cmx_report.facts.gates import ExceptionOutcome

_NOTICE = timedelta(days=30)


def stale_exceptions(exceptions: list[ExceptionOutcome]) -> Iterator[Finding]:
    for exception in exceptions:
        if exception.status == "expired":
            yield ExceptionExpired(exception, severity="serious" if exception.unmet else "note")
        elif exception.status == "applied" and exception.config.expires - exception.judged_on <= _NOTICE:
            yield ExceptionExpiring(exception, severity="warning")
        elif exception.status == "not_needed" and any(outcome.status == "pass" for outcome in exception.outcomes):
            yield ExceptionUnneeded(exception, severity="note")
