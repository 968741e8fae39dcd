"""A gate as a picture: its measured value and its bound, against its limit."""

from cmx_report import metrics
from cmx_report.config.checks import parse_check
from cmx_report.report.charts import palette
from cmx_report.report.charts.intervals import GateBar
from cmx_report.report.charts.ruler import Bar, Ruler
from cmx_report.result import Gate, Reweighted
from cmx_report.support import text


def _deciding_reweighted(gate: Gate) -> Reweighted | None:
    """A gate that was also reweighted is drawn by those figures, unless the labelled rows alone did worse."""
    return gate.reweighted if gate.reweighted and (gate.reweighted.status == gate.status or gate.doubts) else None


def bar_confidence(gate: Gate) -> float | None:
    """The confidence level of the bound that a gate's bar is drawn to."""
    return (_deciding_reweighted(gate) or gate).confidence


def _deciding_figures(gate: Gate) -> tuple[float, float | None, float] | None:
    """The value, the bound and the limit that settled a gate. A doubt leaves it no bound that can be vouched for."""
    again = _deciding_reweighted(gate)
    value, own = (again.estimate.value, again) if again else (gate.value, gate)
    if value is None or own.limit is None:
        return None
    return value, None if gate.doubts else own.bound, own.limit


def gate_bar(gate: Gate, name: str = "", shows_bound: bool = True) -> GateBar:
    """Against a reference, it is the gap that was bounded, so the figures written are gaps too."""
    colour, status = palette.OF_STATUS[gate.status], text.capital(gate.status)
    if (found := _deciding_figures(gate)) is None:
        return GateBar(name, colour=colour, remark=status)
    check, metric, (value, bound, limit) = parse_check(gate.check), metrics.lookup(gate.metric), found
    bound = bound if shows_bound else None
    is_gap = check.reference is not None and check.factor == 1
    origin = limit - check.offset if is_gap else 0

    def show(figure: float, extra_digits: int = 0) -> str:
        if not is_gap:
            return metric.show(figure, extra_digits)
        gap = 0.0 if abs(figure - origin) <= 1e-12 * abs(origin) else figure - origin
        shown = text.percent(gap, 1 + extra_digits, "") if metric.is_percent else metric.show(gap, extra_digits)
        return text.signed(shown)

    if check.reference is None:
        stated = text.limit(check.offset, metric.is_percent)
    elif is_gap:
        stated = text.signed(text.typed(check.offset * (100 if metric.is_percent else 1)))
    else:
        stated = max((text.apart(limit, figure, show) for figure in (value, bound or value)), key=len)
    ends = [value, value if bound is None else bound]
    if gate.status == "inconclusive" and bound is not None:
        # Only the bound on the worse side is stored. The other lies beyond the limit, or the gate would have failed.
        ends.append(limit)
    ruler = Ruler(min(*ends, limit), max(*ends, limit))
    has_bound = bound is not None and bound != value and (is_gap or check.reference is None)
    return GateBar(
        name,
        Bar(ruler.place(min(ends)), ruler.place(value), ruler.place(max(ends))),
        ruler.place(limit),
        "left" if check.is_floor else "right",
        colour,
        status,
        value=text.apart(value, limit, show) + (" points" if is_gap and metric.is_percent else ""),
        bound=text.apart(ends[1], limit, show) if has_bound else "",
        bound_place=ruler.place(ends[1]),
        limit=f"{text.comparison(check.comparison)} {stated}",
    )
