"""metrics.csv: every figure of a result, one to a row."""

import csv
import io
from collections.abc import Iterator

from cmx_report.result import Estimate, Evaluation, Point, Result

_HEADER = (
    "dataset model slice_column slice_value threshold rule chosen_for priority metric value low high method "
    "reason run_id"
)


def _as_text(value: str | float | None) -> str | float | None:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def _figures(evaluation: Evaluation) -> Iterator[tuple[Point | None, str | None, str, Estimate]]:
    yield None, None, "cases", Estimate(value=evaluation.cases)
    yield from ((None, None, key, each) for key, each in evaluation.metrics.items())
    for point in evaluation.points:
        cells = point.counts.model_dump() if point.counts else {}
        for actual, row in zip(point.classes or (), point.matrix or (), strict=True):
            cells |= {
                f"count[{actual}][{named}]": count
                for named, count in zip(point.classes or (), row, strict=True)
                if count
            }
        yield from ((point, None, key, Estimate.model_construct(value=count)) for key, count in cells.items())
        yield from ((point, None, key, each) for key, each in point.metrics.items())
        yield from (
            (point, name, key, each) for name, figures in point.priorities.items() for key, each in figures.items()
        )


def metrics_csv(result: Result) -> bytes:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(_HEADER.split())
    for evaluation in result.evaluations:
        place = (evaluation.dataset, evaluation.model, *next(iter((evaluation.slice or {"": ""}).items())))
        for point, priority, key, figure in _figures(evaluation):
            rule = (point.threshold, point.rule, " | ".join(point.chosen_for)) if point else (None, None, None)
            row = (*place, *rule, priority, key, figure.value, figure.low, figure.high, figure.method, figure.reason)
            writer.writerow(map(_as_text, (*row, result.provenance.run_id)))
    return out.getvalue().encode()
