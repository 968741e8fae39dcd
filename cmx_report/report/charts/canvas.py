"""Puts a chart on matplotlib's figures: for a page, as files, or on the user's own axes. It never uses pyplot."""

import hashlib
import io
import math
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import font_manager, style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.text import Text

from cmx_report.report.charts import palette
from cmx_report.report.charts.base import CHARACTER, FONT_SIZE, Chart, all_shortened, length, one_line
from cmx_report.report.charts.lean_svg import lean_svg
from cmx_report.report.drawing_lock import DRAWING

_POINTS_PER_INCH = 72
_PNG_DPI = 300
_LEGEND_ROW, _LEGEND_HANDLE, _TITLE_ROW, _FILE_MARGIN = 11, 24, 12, 6
# Both come with matplotlib, so a layout is the same on every machine. The second has a box for any character.
_FONT, _LAST_RESORT = "DejaVu Sans", "Last Resort High-Efficiency"
_STYLE = {
    "font.family": [_FONT],
    "font.size": FONT_SIZE,
    "text.color": palette.INK,
    "text.parse_math": False,
    "axes.edgecolor": palette.RULE,
    "axes.labelcolor": palette.MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.facecolor": "none",
    "axes.titlesize": 9,
    "xtick.labelcolor": palette.MUTED,
    "ytick.labelcolor": palette.MUTED,
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.labelspacing": 0.3,
    "legend.columnspacing": 1,
    "legend.handlelength": 1.8,
    "legend.handletextpad": 0.4,
    "path.simplify_threshold": 0.25,
    "svg.fonttype": "none",
}


class _ShownAxes(Axes):
    """Axes that a notebook shows as a picture, which without pyplot it would not."""

    def _repr_png_(self) -> tuple[bytes, dict[str, float]]:
        figure, picture = self.get_figure(root=True), io.BytesIO()
        assert figure
        figure.savefig(picture, format="png", dpi=_PNG_DPI)
        return picture.getvalue(), {"width": round(2 * _POINTS_PER_INCH * figure.get_figwidth())}


def page_svg(chart: Chart) -> Markup:
    """The chart without its title, as SVG that is set in the page's own font."""
    with _styled(chart):
        figure = _figure(chart)
        _keep_as_typed(figure, [], finds_fonts=False)
        return Markup(lean_svg(_svg(figure), chart.title, "Report"))


def picture_files(chart: Chart, run_id: str) -> dict[str, bytes]:
    """The whole chart as the content of a file for each ending. Each names the run that it is from."""
    with _styled(chart):
        figure, picture, source = _figure(chart, is_alone=True), io.BytesIO(), f"cmx-report, run {run_id}"
        _keep_as_typed(figure, [], finds_fonts=False)
        svg = lean_svg(_svg(figure), chart.title, f"'{_FONT}', Verdana, sans-serif", source)
        _keep_as_typed(figure, [], finds_fonts=True)
        figure.savefig(picture, format="png", dpi=_PNG_DPI, metadata={"Software": None, "Source": source})
    return {"svg": svg.encode(), "png": picture.getvalue()}


def on_axes(chart: Chart, ax: Axes | None) -> Axes:
    """Draws on the user's axes in their own style or, given none, on a new figure in the report's."""
    if ax is None:
        with _styled(chart):
            (ax,) = _figure(chart, is_alone=True, has_own_legend=True).axes
            _keep_as_typed(ax.figure, [], finds_fonts=True)
        return ax
    theirs, (handles, labels) = [*ax.texts], ax.get_legend_handles_labels()
    chart.draw(ax)
    ax.set_title(_wrapped(chart.title, 50))
    if chart.legend:
        # What the axes already hold stays in the legend, so that charts can be laid over one another.
        entries = dict(zip([*labels, *chart.legend], [*handles, *_handles(chart, ax)], strict=True))
        ax.legend(list(entries.values()), all_shortened(entries, 220))
    _keep_as_typed(ax, theirs, finds_fonts=True)
    return ax


@contextmanager
def _styled(chart: Chart) -> Iterator[None]:
    """Sets the user's own settings aside for one drawing. Matplotlib takes its SVG options in no other way."""
    # The ids in the SVG are salted, or else they would be random.
    salt = hashlib.sha256(repr(chart).encode(errors="replace")).hexdigest()
    with DRAWING, style.context(["default", _STYLE | {"svg.hashsalt": salt}]):
        yield


def _figure(chart: Chart, is_alone: bool = False, has_own_legend: bool = False) -> Figure:
    """Draws the chart on a figure that has room for its legend below and, if it stands alone, its title above."""
    (width, height), margin = chart.size, _FILE_MARGIN * is_alone
    labels = all_shortened(chart.legend, width - _LEGEND_HANDLE - 10)
    columns = max(count for count in range(1, len(labels) + 2) if count == 1 or _fits(labels, count, width))
    title = _wrapped(chart.title, int(width / CHARACTER / 1.25)) if is_alone else ""
    above, below = _TITLE_ROW * len(title.splitlines()), _LEGEND_ROW * math.ceil(len(labels) / columns)
    across, up = width + 2 * margin, height + above + below + 2 * margin
    figure = Figure((across / _POINTS_PER_INCH, up / _POINTS_PER_INCH), dpi=_POINTS_PER_INCH, frameon=is_alone)
    FigureCanvasAgg(figure)
    if chart.has_margins:
        pad = (margin or 2) / _POINTS_PER_INCH
        figure.set_layout_engine("constrained", w_pad=pad, h_pad=pad)
        ax = figure.add_subplot(axes_class=_ShownAxes)
    else:
        bottom = (margin + below) / up
        ax = figure.add_axes((margin / across, bottom, width / across, height / up), axes_class=_ShownAxes)
    chart.draw(ax)
    if title:
        figure.suptitle(title, fontsize=9, **{} if chart.has_margins else {"y": 1 - margin / up})
    if labels and not chart.has_margins:
        figure.legend(_handles(chart, ax), labels, loc="lower center", ncols=columns, borderaxespad=0.2)
    elif labels and has_own_legend:
        ax.legend(_handles(chart, ax), labels)
    elif labels:
        figure.legend(_handles(chart, ax), labels, loc="outside lower center", ncols=columns)
    return figure


def _fits(labels: list[str], columns: int, width: float) -> bool:
    """Whether a legend of so many columns is likely to fit. Matplotlib fills it a column at a time."""
    widths = [_LEGEND_HANDLE + CHARACTER * length(label) for label in labels]
    return columns <= len(labels) and sum(map(max, np.array_split(widths, columns))) <= width


def _handles(chart: Chart, ax: Axes) -> list[Any]:
    """The artists of the legend. Left to itself, matplotlib would skip a name that starts with an underscore."""
    artists: list[Any] = [*ax.lines, *ax.patches, *ax.containers]
    by_label = {artist.get_label(): artist for artist in artists}
    return [by_label[label] for label in chart.legend]


def _wrapped(title: str, characters: int) -> str:
    return textwrap.fill(one_line(title), characters, max_lines=3, placeholder="…")


def _svg(figure: Figure) -> str:
    written = io.StringIO()
    # Unlike `savefig`, this draws the figure only once.
    FigureCanvasSVG(figure).print_svg(written, metadata={"Date": None})  # type: ignore[no-untyped-call]
    return written.getvalue()


def _keep_as_typed(parent: Artist, theirs: list[Text], finds_fonts: bool) -> None:
    """Keeps each text from being read as TeX, and gives it a font for every character."""
    for text in parent.findobj(Text):
        if text not in theirs:
            text.set(parse_math=False, usetex=False)
            if missing := [character for character in text.get_text() if not _has(_FONT, character)]:
                own = [family for family in text.get_fontfamily() if family != _LAST_RESORT]
                found = filter(None, map(_family_with, missing)) if finds_fonts else ()
                # These fonts need not have a bold face.
                text.set(fontfamily=list(dict.fromkeys([*own, *found, _LAST_RESORT])), fontweight="normal")


def _has(family: str, character: str) -> bool:
    if character.isascii():
        return True
    path = font_manager.findfont(font_manager.FontProperties(family=[family], weight="normal"))
    return bool(font_manager.get_font(path).get_char_index(ord(character)))


@cache
def _family_with(character: str) -> str | None:
    """The first installed font that has the character."""
    return next((family for family in _installed_families() if _has(family, character)), None)


@cache
def _installed_families() -> list[str]:
    """The families that have an upright face, with those for running text first."""
    fonts = font_manager.fontManager
    # matplotlib stores its list of fonts, which therefore lacks those installed since.
    for path in sorted(set(font_manager.findSystemFonts()) - {font.fname for font in fonts.ttflist}):
        with suppress(Exception):  # It cannot read every font, and passes over those in the same way.
            fonts.addfont(path)
    upright = {font.name for font in fonts.ttflist if font.weight == 400 and font.style == "normal"}
    return sorted(upright - {_LAST_RESORT}, key=lambda name: ("Sans" not in name, name))
