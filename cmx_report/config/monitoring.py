"""Rules for the keys of a scheduled review: pending labels, drift, and checks of the data itself."""

from collections.abc import Iterator

from cmx_report import metrics
from cmx_report.config.document import Location
from cmx_report.config.schema import Config
from cmx_report.support.errors import quoted, suggestion

_RUNS = ("first", "previous")


def monitoring_problems(config: Config) -> Iterator[tuple[Location, str]]:
    if config.has_pending_labels and config.fold:
        yield ("unlabelled",), "`pending` cannot go with `fold`, since out-of-fold scores come from labelled rows."
    if config.drift_from and (problem := _reference_problem(config, config.drift_from)):
        yield ("drift_from",), problem
    for index, gate in enumerate(config.gates):
        if gate.check.metric in metrics.OF_DATA and gate.check.reference in ("baseline", "reference"):
            yield ("gates", index), f"{gate.check.metric} describes the data. Compare it with a number or `previous`."
        if gate.check.metric == "psi" and set(config.datasets) <= {config.drift_dataset, config.tune_on}:
            yield ("gates", index), "this leaves psi no dataset to judge, apart from its reference. Add one."


def _reference_problem(config: Config, name: str) -> str | None:
    if not config.task.has_threshold:
        return "drift is measured on the one score of a binary task. Remove it, or set `positive`."
    if name in config.datasets:
        return "this is the only dataset, so nothing can be compared with it." if len(config.datasets) == 1 else None
    if name not in _RUNS:
        return (
            f"{quoted(name)} is neither a dataset, `first` nor `previous`. "
            f"{suggestion(name, [*config.datasets, *_RUNS])}"
        )
    return None if config.history else f"`{name}` needs earlier runs. Record them, as in `history: reviews.sqlite`."
