"""Differences and intervals as they are printed."""

from cmx_report import metrics
from cmx_report.result import Estimate
from cmx_report.support import text


def change(key: str, value: float | None) -> str:
    """A difference: in points for a percentage, since a percentage of one would be ambiguous."""
    if value is None:
        return text.UNDEFINED
    return text.signed(text.percent(value).replace("%", "") if metrics.lookup(key).is_percent else text.number(value))


def span(estimate: Estimate, key: str, is_change: bool = False) -> str:
    """The interval, briefly enough for a table."""
    is_exact = estimate.method is None and estimate.low == estimate.high
    if is_exact or (estimate.low is None and estimate.high is None):
        return ""
    low, high = (
        None if end is None else change(key, end) if is_change else metrics.lookup(key).show(end)
        for end in (estimate.low, estimate.high)
    )
    if low is None or high is None:
        return f"up to {high}" if low is None else f"from {low}"
    return f"{low.removesuffix('%')} to {high}" if is_change or text.MINUS in low else f"{low.removesuffix('%')}–{high}"


def size_of_change(key: str, amount: float, unit: str | None = None) -> str:
    """How large a difference is, with no sign."""
    metric = metrics.lookup(key)
    return (
        text.percent(abs(amount)).replace("%", " points") if metric.is_percent else metric.show(abs(amount), unit=unit)
    )
