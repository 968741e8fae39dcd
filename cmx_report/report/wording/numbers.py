"""Differences and intervals as they are printed."""

from functools import partial

from cmx_report import metrics
from cmx_report.result import Estimate
from cmx_report.support import text


def without_unit(key: str, value: float) -> str:
    """A metric's value as a bare number. A percentage is in points."""
    metric = metrics.lookup(key)
    return text.percent(value, unit="") if metric.is_percent else metric.show(value)


def change(key: str, value: float | None) -> str:
    """A signed difference. That of a percentage is in points, since a percentage of one would be ambiguous."""
    if value is None:
        return text.UNDEFINED
    return text.signed(without_unit(key, value) if metrics.lookup(key).is_percent else text.number(value))


def span(estimate: Estimate, key: str, is_change: bool = False) -> str:
    """An estimate's interval, briefly enough for a table."""
    low, high = estimate.low, estimate.high
    if low == high and (low is None or estimate.method is None):
        return ""
    show = partial(change, key) if is_change else metrics.lookup(key).show
    if low is None or high is None:
        return f"up to {show(high)}" if low is None else f"from {show(low)}"
    start = show(low) if is_change else without_unit(key, low)
    # A dash would be hard to tell from a minus sign.
    return f"{start} to {show(high)}" if is_change or text.MINUS in start else f"{start}–{show(high)}"


def change_with_interval(key: str, gap: Estimate) -> str:
    """As in "+3.8 points (+0.5 to +8.1)"."""
    unit, interval = " points" if metrics.lookup(key).is_percent else "", span(gap, key, is_change=True)
    return change(key, gap.value) + unit + (f" ({interval})" if interval else "")


def size_of_change(key: str, amount: float, unit: str | None = None) -> str:
    """The size of a difference, with its unit and no sign."""
    metric = metrics.lookup(key)
    return f"{without_unit(key, abs(amount))} points" if metric.is_percent else metric.show(abs(amount), unit=unit)
