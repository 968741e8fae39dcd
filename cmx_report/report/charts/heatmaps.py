"""Draws confusion matrices.

A cell is shaded by its share of the actual class, so that the errors of a small class are as visible as those of a
large one.
"""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from markupsafe import Markup
from PIL import Image

from cmx_report.report.charts import palette
from cmx_report.report.charts.axes import Axis
from cmx_report.report.charts.svg import Drawing, fitting_size, path_through
from cmx_report.report.charts.text_width import text_width
from cmx_report.result import MatrixCounts
from cmx_report.support import text

_SAID, _TRUE = "What the model says", "The truth"
_CELL_NAMES = (("TP", "FN"), ("FP", "TN"))


def _fitted(name: str, size: float, room: float) -> str:
    """Elides the middle of a name that is wider than `room`. Tables give it whole."""
    name, kept = " ".join(name.split()), min(len(name), 80)
    shown = name
    while text_width(shown, size) > room and kept > 2:
        kept -= 1
        shown = f"{name[: (kept + 1) // 2]}…{name[len(name) - kept // 2 :]}"
    return shown


class _Canvas(Drawing):
    """A drawing of shaded cells, with their text on top."""

    def __init__(self, width: float, height: float, description: str) -> None:
        super().__init__(width, height, description)
        self._by_colour: tuple[dict[str, list[str]], ...] = ({}, {})

    def cell(self, x: float, y: float, width: float, height: float, share: float, is_right: bool | None) -> str:
        """Adds a shaded cell, and returns the colour for its text. Reviewed cases are neither right nor wrong."""
        fill, ink = palette.REVIEW_COLOURS if is_right is None else palette.shade(share, is_right)
        gap, (cells, folds) = min(1.0, width / 24), self._by_colour
        right, bottom = x + width - gap, y + height - gap
        cells.setdefault(fill, []).append(path_through([(x, y), (right, y), (right, bottom), (x, bottom)]))
        if share and is_right is False:
            # A folded corner marks an error where hue cannot, as in greyscale.
            fold = min(7.0, height / 4)
            corner = path_through([(right - fold, y), (right, y), (right, y + fold)])
            folds.setdefault("white" if ink == "white" else palette.WRONG, []).append(corner)
        return ink

    def svg(self) -> Markup:
        whole = Drawing(self.width, self.height, self.description)
        for colour, shapes in (item for layer in self._by_colour for item in layer.items()):
            whole.fill("z".join(shapes) + "z", colour)
        whole.add("".join(self._parts))
        return whole.svg()


def binary_heatmap(counts: MatrixCounts, classes: list[str], actual_rows: bool, caption: str) -> Markup:
    """Draws a two-by-two matrix, with each cell's count and its share of the actual class."""
    cells, names = ((counts.tp, counts.fn), (counts.fp, counts.tn)), classes[::-1]
    total = sum(map(sum, cells))
    margin, width, height, size = 27, 104, 53, 7.5

    spoken = ", ".join(f"{_CELL_NAMES[a][d]} {text.count(cells[a][d])}" for a, d in np.ndindex(2, 2))
    canvas = _Canvas(margin + 2 * width, margin + 2 * height, f"Confusion matrix of {caption}: {spoken}")
    across, down = ("Predicted", "Actual") if actual_rows else ("Actual", "Predicted")
    canvas.write(margin + width, size, across, size, palette.MUTED)
    canvas.write(size, margin + height, down, size, palette.MUTED, is_upright=True)
    for index, name in enumerate(names):
        canvas.write(margin + width * (index + 0.5), margin - size * 0.6, _fitted(name, size, width), size)
        canvas.write(
            margin - size * 0.6, margin + height * (index + 0.5), _fitted(name, size, height + 2), size, is_upright=True
        )
    for actual, decided in np.ndindex(2, 2):
        count, of_class = cells[actual][decided], sum(cells[actual])
        row, column = (actual, decided) if actual_rows else (decided, actual)
        x, y = margin + column * width, margin + row * height
        ink = canvas.cell(x, y, width, height, count / of_class if of_class else 0, actual == decided)
        share, shown = text.percent(count / of_class) if of_class else "–", text.count(count)
        canvas.write(x + size * 0.5, y + size * 1.3, _CELL_NAMES[actual][decided], size - 0.5, ink, anchor="start")
        fitting = fitting_size(shown, width - 4, size * 2, is_bold=True)
        canvas.write(x + width / 2, y + height * 0.48, shown, fitting, ink, is_bold=True)
        in_words = f"{share} of its actual class" if of_class else "empty class"
        canvas.write(x + width / 2, y + height * 0.69, in_words, 6.8, ink)
        canvas.write(x + width / 2, y + height * 0.86, f"{text.percent(count / total)} of all", 6.8, ink)

    return canvas.svg()


@dataclass(frozen=True)
class Matrix:
    """A confusion matrix, with a row for each actual class and a column for each predicted class."""

    classes: list[str]
    counts: list[list[float]]
    # The cases of each class that were reviewed. `counts` has them as decided rightly.
    reviewed: Sequence[float] | None = None

    def most_confused(self, most: int) -> list[int]:
        """The indices of the classes with the largest errors, in the classes' own order."""
        errors = np.array(self.counts) * (1 - np.eye(len(self.classes)))
        pairs = np.column_stack(np.unravel_index(np.argsort(-errors, axis=None, kind="stable"), errors.shape))
        return sorted(list(dict.fromkeys(pairs.ravel().tolist()))[:most])


def _brief(count: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if count >= size:
            return text.number(count / size, 2 if count < 10 * size else 1) + suffix
    return text.count(count) if count == round(count) else text.number(count, 2)


def class_heatmap(
    matrix: Matrix, shown: list[int], actual_rows: bool, caption: str, room: float, tallest: float
) -> Markup:
    """Draws the classes in `shown`, aiming at `room` points of width and `tallest` points of height."""
    counts, size = np.array(matrix.counts), 7.5 if len(shown) <= 12 else 6.2
    names, said = {index: _fitted(matrix.classes[index], size, room * 0.3) for index in shown}, shown
    if matrix.reviewed:
        counts, said = np.c_[counts - np.diag(matrix.reviewed), matrix.reviewed].clip(0), [*shown, len(counts)]
        names[said[-1]] = "review"
    rows, columns = (shown, said) if actual_rows else (said, shown)
    left = 16 + max(text_width(names[index], size) for index in rows)
    width, longest = min(70.0, (room - left) / len(columns)), max(text_width(names[index], size) for index in columns)
    is_rotated = longest > width - 2
    top = 16 + (longest if is_rotated else size)
    height = max(size + 3, min(width, 46, (tallest - top) / len(rows)))

    right = text.percent(float(np.trace(counts) / counts.sum()))
    description = f"Confusion matrix of {caption}, with {right} on the diagonal"
    canvas = _Canvas(left + width * len(columns), top + height * len(rows), description)
    across, down = (_SAID, _TRUE) if actual_rows else (_TRUE, _SAID)
    canvas.write(left + width * len(columns) / 2, 7.5, across, 7.5, palette.MUTED)
    canvas.write(7.5, top + height * len(rows) / 2, down, 7.5, palette.MUTED, is_upright=True)
    for place, index in enumerate(rows):
        canvas.write(left - 4, top + height * (place + 0.5) + size / 3, names[index], size, anchor="end")
    turned: dict[str, Any] = {"is_upright": True, "anchor": "start"} if is_rotated else {}
    for place, index in enumerate(columns):
        canvas.write(left + width * (place + 0.5) + size / 3 * is_rotated, top - 4, names[index], size, **turned)
    for row, column in np.ndindex(len(rows), len(columns)):
        actual, decided = (rows[row], columns[column]) if actual_rows else (columns[column], rows[row])
        count, x, y = float(counts[actual, decided]), left + column * width, top + row * height
        share = count / counts[actual].sum() if count else 0.0
        ink = canvas.cell(x, y, width, height, share, None if decided == len(counts) else actual == decided)
        if width >= 44 and height >= 34:
            canvas.write(
                x + width / 2,
                y + height / 2 - 3,
                text.count(count) if count < 1e6 else _brief(count),
                9.5,
                ink,
                is_bold=True,
            )
            of_class = f"{text.percent(share)} of class" if counts[actual].any() else "empty class"
            canvas.write(x + width / 2, y + height / 2 + 5.5, of_class, min(6.2, width / 8), ink)
            canvas.write(
                x + width / 2,
                y + height / 2 + 12.5,
                f"{text.percent(count / counts.sum())} of all",
                min(6.2, width / 8),
                ink,
            )
        elif count:
            label = text.count(count) if text_width(text.count(count), size) < width - 2 else _brief(count)
            canvas.write(x + width / 2, y + height / 2 + size / 3, label, fitting_size(label, width - 2, size), ink)

    return canvas.svg()


def overview_heatmap(matrix: Matrix, actual_rows: bool, caption: str) -> Markup:
    """Draws every class without its name, for a matrix that is too large to label."""
    counts = np.array(matrix.counts)
    totals = counts.sum(axis=1, keepdims=True)
    levels = np.ceil(63 * counts / np.where(totals > 0, totals, 1)).astype(int)
    wrong, right = (
        np.array([list(bytes.fromhex(palette.shade(level / 63, kind)[0][1:])) for level in range(64)], np.uint8)
        for kind in (False, True)
    )
    pixels = np.where(np.eye(len(counts), dtype=bool)[..., None], right[levels], wrong[levels])
    zoom, picture = max(1, 600 // len(counts)), io.BytesIO()
    Image.fromarray((pixels if actual_rows else pixels.transpose(1, 0, 2)).repeat(zoom, 0).repeat(zoom, 1)).save(
        picture, "PNG"
    )
    across, down = ("Predicted", "Actual") if actual_rows else ("Actual", "Predicted")
    drawing = Drawing(260, 260, f"Confusion matrix of {caption} for all {len(counts)} classes")
    left, top, side = 34, 8, 218
    address = "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
    drawing.add(f'<image x="{left}" y="{top}" width="{side}" height="{side}" href="{address}"/>')
    for number, label in Axis("", (1, len(counts))).ticks(5).items():
        if 1 <= number <= len(counts) and number.is_integer():
            along = side * (number - 0.5) / len(counts)
            drawing.write(left + along, top + side + 10, label, colour=palette.MUTED)
            drawing.write(left - 3.5, top + along + 2.7, label, colour=palette.MUTED, anchor="end")
    drawing.write(left + side / 2, top + side + 23, f"{across} class, in the config’s order", colour=palette.MUTED)
    drawing.write(9, top + side / 2, f"{down} class", colour=palette.MUTED, is_upright=True)
    return drawing.svg()
