"""What is said of a gate that does not bind, because it is advisory or has an exception."""

from cmx_report import metrics
from cmx_report.config.checks import parse_check
from cmx_report.report.view import urgency
from cmx_report.report.wording.terms import named, sentences
from cmx_report.result import Gate, GateException, flat_slice
from cmx_report.support import text


def status_in_words(gate: Gate) -> str:
    return sentences(gate.status, gate.advisory and "(advisory)", gate.excepted and "(excepted)")


def exception_in_words(exception: GateException) -> str:
    """Who approved it and until when, and whether it lets its gate through. Its reason is printed apart."""
    who, until = named(exception.approved_by), text.long_date(exception.expires)
    if exception.status == "expired":
        return f"An exception that {who} approved expired on {until}."
    if exception.status == "not_needed":
        return f"An exception that {who} approved until {until} is not needed."
    check, worst = parse_check(exception.check), min(exception.checks, key=urgency, default=None)
    limit = f"{text.COMPARISONS[check.comparison]} {text.limit(check.offset, metrics.ALL[check.metric].is_percent)}"
    limit = exception.check if check.reference else limit
    if exception.status == "applied":
        return f"{who} approved an exception until {until}. Its milder limit, {limit}, is met."
    outcome = "is not met" if worst and worst.status == "fail" else "is not shown to be met"
    if worst and worst.doubts:
        outcome = f"is in doubt ({', '.join(worst.doubts)})"
    place = f" in the slice {named(flat_slice(worst.slice)[1])}" if worst and worst.slice else ""
    return f"An exception that {who} approved until {until} does not apply, since its limit, {limit}, {outcome}{place}."


def exception_in_full(exception: GateException | None) -> str:
    return f"{exception_in_words(exception)} Its reason: {exception.reason}" if exception else ""
