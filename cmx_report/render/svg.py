"""Turns a matplotlib drawing into SVG that can sit inside a page, with its text still text."""

import hashlib
import io
import re
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
from markupsafe import Markup, escape
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from cmx_report.render import palette

_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "svg.image_inline": True,
    "text.parse_math": False,
    "font.family": "DejaVu Sans",
    "font.size": 7.5,
    "text.color": palette.INK,
    "axes.edgecolor": palette.RULE,
    "axes.labelcolor": palette.MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": palette.GRID,
    "grid.linewidth": 0.6,
    "xtick.labelcolor": palette.MUTED,
    "ytick.labelcolor": palette.MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "lines.linewidth": 1.3,
    "lines.scale_dashes": False,
    "path.simplify_threshold": 0.2,
}
_CLUTTER = re.compile(
    r'<style type="text/css">\*\{[^<]*</style>|(?<=<g) id="[^"]*"|(?<=; )font-family: \'DejaVu Sans\';? ?'
)
_GEOMETRY = re.compile(r"<(?:path|use|rect)\b[^>]*>")


def drawn(width: float, height: float, description: str, draw: Callable[[Figure], None]) -> Markup:
    """`width` and `height` are in points. `description` is what a screen reader says."""
    salt = hashlib.sha256(description.encode()).hexdigest()
    # The user's own matplotlib settings must not change a report.
    settings: Any = {**matplotlib.rcParamsDefault, **_STYLE, "svg.hashsalt": salt}
    del settings["backend"]
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        # The page's fonts draw the text. matplotlib's only measures it.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, out = Figure((width / 72, height / 72), dpi=72, frameon=False), io.StringIO()
        draw(figure)
        FigureCanvasSVG(figure).print_svg(out, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))  # type: ignore[no-untyped-call]
    body = _GEOMETRY.sub(_shortened, _CLUTTER.sub("", out.getvalue().partition("<svg")[2].partition(">")[2]))
    body = body.replace('<text style="font-weight: 700', '<text style="font-weight: 600')
    size = f'viewBox="0 0 {width:g} {height:g}" width="{width * 4 / 3:.0f}" height="{height * 4 / 3:.0f}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" {size}'
    return Markup(
        f'{opening} font-family="Report" role="img" aria-label="{escape(description)}">'
        + re.sub(r">\s*\n\s*<", "><", body)
    )


def _shortened(element: re.Match[str]) -> str:
    return re.sub(r"(\.\d\d)\d+", r"\1", element[0]).replace(" \n", " ")
