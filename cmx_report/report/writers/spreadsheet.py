"""Writes metrics.csv, which has a row for every figure of a result."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from cmx_report.report.rules import RuleDisplay, display_of
from cmx_report.result import Estimate, Evaluation, Point, Result, flat_slice

_HEADER = (
    "dataset model slice_column slice_value threshold rule chosen_for priority metric value low high method "
    "reason run_id"
)
# The type of each column, in order.
METRICS_COLUMNS = {name: float if name in ("threshold", "value", "low", "high") else str for name in _HEADER.split()}
Row = tuple[str | float | None, ...]


class _UnixLines(io.StringIO):
    """A buffer that ends each row with a line feed.

    Told to do that itself, `csv` would leave a carriage return unquoted.
    """

    def write(self, row: str) -> int:
        return super().write(row.removesuffix("\r\n") + "\n")


def as_text(value: object) -> object:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def _figures(
    point: Point, evaluation: Evaluation, display: RuleDisplay[Any], classes: list[str]
) -> Iterator[tuple[str | None, str, Estimate]]:
    """Yields the priority, name and value of each figure at one rule."""
    cells = point.counts.model_dump() if point.counts else {}
    for actual, row in zip(point.classes or (), point.matrix or (), strict=True):
        cells |= {
            f"count[{actual}][{named}]": count for named, count in zip(point.classes or (), row, strict=True) if count
        }
    cells |= {f"reviewed[{name}]": count for name, count in zip(classes, point.reviewed or (), strict=False)}
    cells |= display.csv_figures()
    for label, counts in (point.label_counts or {}).items() if evaluation.slice else ():
        cells |= {f"{cell}[{label}]": count for cell, count in counts}
    yield from ((None, key, Estimate.model_construct(value=count)) for key, count in cells.items())
    yield from ((None, key, estimate) for key, estimate in point.metrics.items())
    for priority, figures in point.priorities.items():
        yield from ((priority, key, estimate) for key, estimate in figures.items())


def _ending(figure: Estimate, result: Result) -> Row:
    """The columns from `value` on."""
    return figure.value, figure.low, figure.high, figure.method, figure.reason, result.provenance.run_id


def metrics_rows(result: Result) -> Iterator[Row]:
    """Yields the values of `METRICS_COLUMNS` for each figure. An empty cell is None."""
    models = {model.name: model for model in result.models}
    for evaluation in result.evaluations:
        place = (evaluation.dataset, evaluation.model, *flat_slice(evaluation.slice))
        for key, figure in [("cases", Estimate(value=evaluation.cases)), *evaluation.metrics.items()]:
            yield (*place, None, None, None, None, evaluation.qualified(key), *_ending(figure, result))
        for point in evaluation.points:
            display = display_of(point.decision_rule(evaluation.model), models[evaluation.model])
            kind = "by_fold" if point.folds else display.csv_name or point.rule
            rule = (point.threshold, kind, " | ".join(point.chosen_for) or None)
            for priority, key, figure in _figures(point, evaluation, display, result.classes):
                yield (*place, *rule, priority, evaluation.qualified(key), *_ending(figure, result))
    yield from _disparity_rows(result)


def _disparity_rows(result: Result) -> Iterator[Row]:
    priority = result.priorities[0].name
    for found in result.disparities:
        place = (found.dataset, found.model, *flat_slice(found.slice), None, None, priority, None)
        for kind, figures in (("ratio", found.ratios), ("difference", found.differences)):
            yield from ((*place, f"{kind}[{key}]", *_ending(one, result)) for key, one in figures.items())


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    out = _UnixLines()
    csv.writer(out).writerows(rows)
    return out.getvalue().encode()


def metrics_csv(result: Result) -> bytes:
    return csv_bytes(map(as_text, row) for row in chain([METRICS_COLUMNS], metrics_rows(result)))
