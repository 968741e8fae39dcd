"""Which metrics and gates a trend shows and tests."""

from cmx_report import metrics
from cmx_report.config.checks import parse_check
from cmx_report.result import Gate, Result

# These describe the data that arrived. A new period has fewer labels, for one, with no change in the model.
_OF_THE_DATA = ("psi", "labelled", "cases")


def is_of_the_data(key: str) -> bool:
    """Whether a metric is only shown in the trend, and never tested for a change."""
    return key in _OF_THE_DATA


def is_of_quality(key: str) -> bool:
    """Whether a metric says how good the model is, so that it can decline."""
    return not is_of_the_data(key) and metrics.lookup(key).better is not None


def gates_of_trend(result: Result, column: str | None) -> list[Gate]:
    """The gates on the dataset of page one that judge it whole, or in each slice of the trend's column."""
    here = (gate for gate in result.gates if gate.dataset == result.measured_on)
    return [gate for gate in here if not gate.slice or list(gate.slice) == [column]]


def fixed_limits(result: Result, key: str) -> list[float]:
    """The limits of the gates on a metric of the trend, apart from those that follow another model or run."""
    gates = gates_of_trend(result, result.trend.column if result.trend else None)
    checks = (parse_check(gate.check) for gate in gates if gate.metric == key)
    return sorted({check.offset for check in checks if not check.reference})
