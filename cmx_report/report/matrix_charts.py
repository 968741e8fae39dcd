"""Turns a point's counts into the cells of a confusion matrix, for page one, the grid and the figures."""

import numpy as np

from cmx_report.report.charts.heatmaps import Cell, Heatmap, UnlabelledMatrix, counted_cell
from cmx_report.report.confusions import cells_apart
from cmx_report.report.view import ResultView
from cmx_report.result import Point
from cmx_report.support import text

_IS_RIGHT = {"tp": True, "tn": True, "fn": False, "fp": False, "rp": None, "rn": None}


def class_rows(point: Point) -> list[tuple[str, ...]]:
    """The cells of each actual class. Any reviewed ones stand between the flagged and the passed."""
    return [("tp", "fn"), ("fp", "tn")] if point.reviewed is None else [("tp", "rp", "fn"), ("fp", "rn", "tn")]


def actions(point: Point) -> list[str]:
    return ["Flagged", "Not flagged"] if point.reviewed is None else ["Flagged", "Reviewed", "Passed"]


def truths(view: ResultView) -> list[str]:
    """The names of a binary task's classes, with the positive one first."""
    return [text.capital(name) for name in reversed(view.words.class_names)]


def binary_cells(point: Point, is_detailed: bool = False) -> list[list[Cell]]:
    """A row for each actual class. A cell gives its share of that class and, in detail, of all cases."""
    counts, rows = cells_apart(point), class_rows(point)
    every = sum(counts[key] for row in rows for key in row)
    return [
        [_cell(counts[key], sum(counts[one] for one in row), every, _IS_RIGHT[key], is_detailed) for key in row]
        for row in rows
    ]


def _cell(count: float, of_class: float, every: float, is_right: bool | None, is_detailed: bool) -> Cell:
    share = count / of_class if of_class else 0
    if not is_detailed:
        return counted_cell(count, share, is_right, (text.percent(share) if of_class else "–",))
    details = f"{text.percent(share)} of class" if of_class else "empty class", f"{text.percent(count / every)} of all"
    return counted_cell(count, share, is_right, details)


def oriented(
    view: ResultView, cells: list[list[Cell]], truth: list[str], said: list[str]
) -> tuple[list[list[Cell]], list[str], list[str]]:
    """The cells, the columns' names and the rows' names, the way round that the config asks for."""
    return (cells, said, truth) if view.actual_rows else (list(map(list, zip(*cells, strict=True))), truth, said)


def most_confused(point: Point, most: int) -> list[int]:
    """The indices of the classes with the largest errors, in the classes' own order."""
    errors = np.array(point.matrix, dtype=float)
    np.fill_diagonal(errors, 0)
    pairs = np.column_stack(np.unravel_index(np.argsort(-errors, axis=None, kind="stable"), errors.shape))
    return sorted(list(dict.fromkeys(pairs.ravel().tolist()))[:most])


def confusion_chart(view: ResultView, point: Point, title: str, shown: list[int], size: tuple[float, float]) -> Heatmap:
    """One whole matrix. Of a multiclass one, it has the classes in `shown`."""
    if point.counts:
        cells, columns, rows = oriented(view, binary_cells(point, True), truths(view), actions(point))
    else:
        cells, columns, rows = oriented(view, *_class_cells(view, point, shown))
    across, down = ("Predicted", "Actual") if view.actual_rows else ("Actual", "Predicted")
    return Heatmap(title=title, size=size, cells=cells, columns=columns, rows=rows, across=across, down=down)


def _class_cells(view: ResultView, point: Point, shown: list[int]) -> tuple[list[list[Cell]], list[str], list[str]]:
    # Classes that the user did not name keep their bare codes.
    names = view.words.class_names if view.options.words.classes else point.classes or []
    counts, said = np.array(point.matrix, dtype=float), shown
    if point.reviewed:
        # The matrix has them as decided rightly.
        counts, said = np.c_[counts - np.diag(point.reviewed), point.reviewed].clip(0), [*shown, len(names)]
    totals, every = counts.sum(axis=1).tolist(), float(counts.sum())

    def cell(actual: int, decided: int) -> Cell:
        count, is_right = float(counts[actual, decided]), None if decided == len(names) else actual == decided
        found = _cell(count, totals[actual], every, is_right, is_detailed=True)
        # In a large matrix, zeros would hide the errors.
        return found if count or len(shown) <= 4 else Cell(found.fill, found.ink)

    cells = [[cell(actual, decided) for decided in said] for actual in shown]
    return cells, [names[index] for index in shown], [[*names, "review"][index] for index in said]


def overview_chart(view: ResultView, point: Point, title: str) -> UnlabelledMatrix:
    counts = np.array(point.matrix, dtype=float)
    totals = counts.sum(axis=1, keepdims=True)
    shares = (counts / np.where(totals > 0, totals, 1)).round(4)
    across, down = ("Predicted", "Actual") if view.actual_rows else ("Actual", "Predicted")
    return UnlabelledMatrix(
        title=title,
        size=(243, 230),
        shares=(shares if view.actual_rows else shares.T).tolist(),
        across=f"{across} class, in the config’s order",
        down=f"{down} class",
    )
