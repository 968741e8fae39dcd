"""Checks the names of classes and metrics, wherever a config gives one."""

from collections.abc import Collection

from cmx_report import metrics
from cmx_report.config.document import Location, Problems
from cmx_report.config.labels import Names
from cmx_report.config.schema import (
    Config,
)
from cmx_report.support.errors import quoted, suggestion


def class_problems(config: Config, at: Location, spellings: Collection[str]) -> Problems:
    """Yields a problem for each spelling that names no class, or names one a second time."""
    names = config.class_names or []
    known, seen = Names(names), set()
    for spelling in spellings:
        index = known.find(spelling)
        if index is None:
            yield at, f"{quoted(spelling)} is not one of the classes. {suggestion(spelling, names)}"
        elif index in seen:
            yield at, f"the class {quoted(spelling)} is given twice. Keep one."
        seen.add(index)


def metric_problems(config: Config, at: Location, name: str, of_class: str | None) -> Problems:
    """Yields a problem if this task, with these rules, has no such metric."""
    if of_class is not None and config.task.classes:
        yield from class_problems(config, at, [of_class])
    if name in metrics.OF_DATA and of_class is None and (name != "psi" or config.task.has_threshold):
        return
    if name in metrics.OF_REVIEW and of_class is None:
        if not config.has_review:
            yield at, f"{name} needs cases to be reviewed. State what `review` costs, among a priority's `costs`."
    elif problem := config.task.metric_problem(name, of_class):
        yield at, problem
