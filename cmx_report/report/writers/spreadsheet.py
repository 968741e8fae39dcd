"""This module writes metrics.csv, which has a row for every figure of a result."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain

from cmx_report.result import Estimate, Evaluation, Point, Result, flat_slice

_HEADER = (
    "dataset model slice_column slice_value threshold rule chosen_for priority metric value low high method "
    "reason run_id"
)
# The type of each column, in order.
METRICS_COLUMNS = {name: float if name in ("threshold", "value", "low", "high") else str for name in _HEADER.split()}


class _UnixLines(io.StringIO):
    """This buffer ends each row with a line feed.

    Told to do that itself, `csv` would leave a carriage return unquoted.
    """

    def write(self, row: str) -> int:
        return super().write(row.removesuffix("\r\n") + "\n")


def as_text(value: object) -> object:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def _figures(evaluation: Evaluation, classes: list[str]) -> Iterator[tuple[Point | None, str | None, str, Estimate]]:
    yield None, None, "cases", Estimate(value=evaluation.cases)
    yield from ((None, None, key, estimate) for key, estimate in evaluation.metrics.items())
    for point in evaluation.points:
        cells = point.counts.model_dump() if point.counts else {}
        for actual, row in zip(point.classes or (), point.matrix or (), strict=True):
            cells |= {
                f"count[{actual}][{named}]": count
                for named, count in zip(point.classes or (), row, strict=True)
                if count
            }
        cells |= {f"reviewed[{name}]": count for name, count in zip(classes, point.reviewed or (), strict=False)}
        cells |= {f"threshold[{name}]": value for name, value in (point.group_thresholds or {}).items()}
        cells |= {} if point.review_from is None else {"review_from": point.review_from}
        for label, counts in (point.label_counts or {}).items() if evaluation.slice else ():
            cells |= {f"{cell}[{label}]": count for cell, count in counts}
        yield from ((point, None, key, Estimate.model_construct(value=count)) for key, count in cells.items())
        yield from ((point, None, key, estimate) for key, estimate in point.metrics.items())
        yield from (
            (point, name, key, estimate)
            for name, figures in point.priorities.items()
            for key, estimate in figures.items()
        )


def _kind(point: Point) -> str | None:
    """What the rule is, where its threshold does not say."""
    kinds = {"by_fold": point.folds, "review_band": point.review_from is not None, "by_group": point.threshold_by}
    return next((kind for kind, applies in kinds.items() if applies), point.rule)


def metrics_rows(result: Result) -> Iterator[tuple[str | float | None, ...]]:
    """Yields the values of `METRICS_COLUMNS` for each figure. An empty cell is None."""
    for evaluation in result.evaluations:
        place = (evaluation.dataset, evaluation.model, *flat_slice(evaluation.slice))
        for point, priority, key, figure in _figures(evaluation, result.classes):
            kind = None if point is None else _kind(point)
            rule = (point.threshold, kind, " | ".join(point.chosen_for) or None) if point else (None, None, None)
            row = (*place, *rule, priority, evaluation.qualified(key), figure.value, figure.low, figure.high)
            yield (*row, figure.method, figure.reason, result.provenance.run_id)
    yield from _disparity_rows(result)


def _disparity_rows(result: Result) -> Iterator[tuple[str | float | None, ...]]:
    priority = result.priorities[0].name
    for found in result.disparities:
        place = (found.dataset, found.model, *flat_slice(found.slice), None, None, priority, None)
        for kind, figures in (("ratio", found.ratios), ("difference", found.differences)):
            for key, one in figures.items():
                yield (
                    *place,
                    f"{kind}[{key}]",
                    one.value,
                    one.low,
                    one.high,
                    one.method,
                    one.reason,
                    result.provenance.run_id,
                )


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    out = _UnixLines()
    csv.writer(out).writerows(rows)
    return out.getvalue().encode()


def metrics_csv(result: Result) -> bytes:
    return csv_bytes(map(as_text, row) for row in chain([METRICS_COLUMNS], metrics_rows(result)))
