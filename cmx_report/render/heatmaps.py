"""Confusion matrices. A cell is shaded by its share of the actual class, so that a large class drowns nothing."""

import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.transforms import IdentityTransform

from cmx_report import text
from cmx_report.render import palette
from cmx_report.render.svg import drawn
from cmx_report.result import Counts

_CELL_NAMES = (("TP", "FN"), ("FP", "TN"))


def _shade(share: float, is_right: bool) -> tuple[tuple[float, ...], str]:
    """A cell's fill, and the colour of text that can be read on it."""
    # Errors are mostly small shares, which the root keeps visible.
    depth = 0.05 + 0.95 * (share if is_right else share**0.5) if share else 0.0
    # Neither ink nor white reads well on the middle tones, so the scale steps over them.
    depth = 0.62 * depth / 0.7 if depth < 0.7 else 0.9 + (depth - 0.7) / 3
    paper, full = to_rgb("#f6f7f9"), to_rgb(palette.RIGHT if is_right else palette.WRONG)
    return tuple(a + (b - a) * depth for a, b in zip(paper, full, strict=True)), "white" if depth > 0.8 else palette.INK


def _width(name: str, size: float) -> float:
    wide = sum(unicodedata.east_asian_width(each) in "WF" or each in "MWmw@" for each in name)
    return size * (0.56 * len(name) + 0.45 * wide + 0.12 * sum(map(str.isupper, name)))


def _fitted(name: str, size: float, room: float) -> str:
    """The name with its middle cut out if it cannot fit. Tables give it whole."""
    name, kept = " ".join(name.split()), min(len(name), 80)
    shown = name
    while _width(shown, size) > room and kept > 2:
        kept -= 1
        shown = f"{name[: (kept + 1) // 2]}…{name[len(name) - kept // 2 :]}"
    return shown


class _Canvas:
    """Places things in points from the top left."""

    def __init__(self, figure: Figure) -> None:
        self._figure, self._height = figure, figure.bbox.height
        self._shapes: list[tuple[list[tuple[float, float]], Any]] = []

    def write(self, x: float, y: float, words: str, size: float, colour: str = palette.INK, **style: Any) -> None:
        style = {"ha": "center", "va": "baseline", "rotation_mode": "anchor"} | style
        self._figure.text(x, self._height - y, words, size=size, color=colour, transform=None, **style)

    def cell(self, x: float, y: float, width: float, height: float, share: float, is_right: bool) -> str:
        fill, ink = _shade(share, is_right)
        gap = min(1.0, width / 24)
        right, top, bottom = x + width - gap, self._height - y, self._height - y - height + gap
        self._shapes.append(([(x, top), (right, top), (right, bottom), (x, bottom)], fill))
        if share and not is_right:
            # A folded corner marks an error where hue cannot, as in greyscale.
            fold = min(7.0, height / 4)
            self._shapes.append(
                ([(right - fold, top), (right, top), (right, top - fold)], "white" if ink == "white" else palette.WRONG)
            )
        return ink

    def finish(self) -> None:
        shapes, fills = zip(*self._shapes, strict=True)
        self._figure.add_artist(
            PolyCollection(shapes, facecolors=fills, linewidths=0, transform=IdentityTransform(), zorder=1)
        )


def binary_heatmap(
    counts: Counts, classes: list[str], actual_rows: bool, caption: str, is_small: bool = False
) -> Markup:
    cells, names = ((counts.tp, counts.fn), (counts.fp, counts.tn)), classes[::-1]
    total = sum(map(sum, cells))
    margin, width, height, size = (17, 38, 33, 5.6) if is_small else (27, 104, 53, 7.5)

    def draw(figure: Figure) -> None:
        canvas = _Canvas(figure)
        across, down = ("Predicted", "Actual") if actual_rows else ("Actual", "Predicted")
        canvas.write(margin + width, size, across, size, palette.MUTED)
        canvas.write(size, margin + height, down, size, palette.MUTED, rotation=90)
        for index, name in enumerate(names):
            canvas.write(margin + width * (index + 0.5), margin - size * 0.6, _fitted(name, size, width), size)
            canvas.write(
                margin - size * 0.6, margin + height * (index + 0.5), _fitted(name, size, height + 2), size, rotation=90
            )
        for actual, decided in np.ndindex(2, 2):
            count, of_class = cells[actual][decided], sum(cells[actual])
            row, column = (actual, decided) if actual_rows else (decided, actual)
            x, y = margin + column * width, margin + row * height
            ink = canvas.cell(x, y, width, height, count / of_class if of_class else 0, actual == decided)
            share, shown = text.percent(count / of_class) if of_class else "–", text.count(count)
            canvas.write(x + size * 0.5, y + size * 1.3, _CELL_NAMES[actual][decided], size - 0.5, ink, ha="left")
            fitting = min(size * (1.5 if is_small else 2), (width - 4) / _width(shown, 1.12))
            canvas.write(x + width / 2, y + height * (0.6 if is_small else 0.48), shown, fitting, ink, weight="bold")
            if is_small:
                canvas.write(x + width / 2, y + height * 0.86, share, size, ink)
            else:
                canvas.write(x + width / 2, y + height * 0.69, f"{share} of its actual class", 6.8, ink)
                canvas.write(x + width / 2, y + height * 0.86, f"{text.percent(count / total)} of all", 6.8, ink)
        canvas.finish()

    spoken = ", ".join(f"{_CELL_NAMES[a][d]} {text.count(cells[a][d])}" for a, d in np.ndindex(2, 2))
    return drawn(margin + 2 * width, margin + 2 * height, f"Confusion matrix of {caption}: {spoken}", draw)


@dataclass(frozen=True)
class Matrix:
    classes: list[str]
    counts: list[list[float]]

    def most_confused(self, most: int) -> list[int]:
        """The classes of the largest errors, in their own order."""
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
    counts, many = np.array(matrix.counts), len(shown)
    size = 7.5 if many <= 12 else 6.2
    names = [_fitted(matrix.classes[index], size, room * 0.3) for index in shown]
    longest = max(_width(name, size) for name in names)
    left = longest + 16
    width = min(70.0, (room - left) / many)
    is_upright = longest > width - 2
    top = 16 + (longest if is_upright else size)
    height = max(size + 3, min(width, 46, (tallest - top) / many))

    def draw(figure: Figure) -> None:
        canvas = _Canvas(figure)
        across, down = ("Predicted", "Actual") if actual_rows else ("Actual", "Predicted")
        canvas.write(left + width * many / 2, 7.5, across, 7.5, palette.MUTED)
        canvas.write(7.5, top + height * many / 2, down, 7.5, palette.MUTED, rotation=90)
        for place, name in enumerate(names):
            canvas.write(left - 4, top + height * (place + 0.5) + size / 3, name, size, ha="right")
            turned = {"rotation": 90, "ha": "left"} if is_upright else {}
            canvas.write(left + width * (place + 0.5) + size / 3 * is_upright, top - 4, name, size, **turned)  # type: ignore[arg-type]
        for row, column in np.ndindex(many, many):
            actual, decided = (shown[row], shown[column]) if actual_rows else (shown[column], shown[row])
            count, x, y = float(counts[actual, decided]), left + column * width, top + row * height
            share = count / counts[actual].sum() if count else 0.0
            ink = canvas.cell(x, y, width, height, share, actual == decided)
            if width >= 44 and height >= 34:
                canvas.write(
                    x + width / 2,
                    y + height / 2 - 3,
                    text.count(count) if count < 1e6 else _brief(count),
                    9.5,
                    ink,
                    weight="bold",
                )
                canvas.write(
                    x + width / 2, y + height / 2 + 5.5, f"{text.percent(share)} of class", min(6.2, width / 8), ink
                )
                canvas.write(
                    x + width / 2,
                    y + height / 2 + 12.5,
                    f"{text.percent(count / counts.sum())} of all",
                    min(6.2, width / 8),
                    ink,
                )
            elif count:
                label = text.count(count) if _width(text.count(count), size) < width - 2 else _brief(count)
                canvas.write(
                    x + width / 2, y + height / 2 + size / 3, label, min(size, (width - 1) / _width(label, 1.05)), ink
                )
        canvas.finish()

    right = text.percent(float(np.trace(counts) / counts.sum()))
    return drawn(
        left + width * many, top + height * many, f"Confusion matrix of {caption}, with {right} on the diagonal", draw
    )


def overview_heatmap(matrix: Matrix, actual_rows: bool, caption: str) -> Markup:
    """Every class, too many to name: one pixel a cell."""
    counts = np.array(matrix.counts)
    totals = counts.sum(axis=1, keepdims=True)
    levels = np.ceil(63 * counts / np.where(totals > 0, totals, 1)).astype(int)
    wrong, right = (np.array([_shade(level / 63, kind)[0] for level in range(64)]) for kind in (False, True))
    pixels = np.where(np.eye(len(counts), dtype=bool)[..., None], right[levels], wrong[levels])
    zoom = max(1, 600 // len(counts))

    def draw(figure: Figure) -> None:
        axes = figure.add_axes((0.13, 0.13, 0.84, 0.84))
        picture = (pixels if actual_rows else pixels.transpose(1, 0, 2)).repeat(zoom, 0).repeat(zoom, 1)
        axes.imshow(picture, interpolation="none", extent=(0.5, len(counts) + 0.5, len(counts) + 0.5, 0.5))
        across, down = ("Predicted", "Actual") if actual_rows else ("Actual", "Predicted")
        axes.set(xlabel=f"{across} class, in the config’s order", ylabel=f"{down} class")
        axes.grid(False)

    return drawn(260, 260, f"Confusion matrix of {caption} for all {len(counts)} classes", draw)
