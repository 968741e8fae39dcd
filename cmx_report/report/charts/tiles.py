"""Small binary confusion matrices, of which a grid shows dozens. They are written as SVG directly, which is fast."""

from markupsafe import Markup, escape

from cmx_report.metrics import REVIEWED_CELLS
from cmx_report.report.charts.palette import REVIEW_COLOURS, WRONG, shade
from cmx_report.report.charts.svg import fitting_size
from cmx_report.report.confusions import cells_apart
from cmx_report.result import Point
from cmx_report.support import text

_WIDTH, _HEIGHT, _SIZE = 36, 19, 8.5


def cell_order(actual_rows: bool) -> tuple[tuple[str, str], tuple[str, str]]:
    return (("tp", "fn"), ("fp", "tn")) if actual_rows else (("tp", "fp"), ("fn", "tn"))


def class_rows(point: Point) -> list[tuple[str, ...]]:
    """The cells of each actual class. Any reviewed ones stand between the flagged and the passed."""
    return [("tp", "fn"), ("fp", "tn")] if point.reviewed is None else [("tp", "rp", "fn"), ("fp", "rn", "tn")]


def cell_colours(cell: str, share: float) -> tuple[str, str]:
    return REVIEW_COLOURS if cell in REVIEWED_CELLS else shade(share, cell in ("tp", "tn"))


def tile(point: Point, actual_rows: bool, description: str) -> Markup:
    counts, rows, parts = cells_apart(point), class_rows(point), []
    across, down = (len(rows[0]), 2) if actual_rows else (2, len(rows[0]))
    width = 2 * _WIDTH // across
    for actual, cells in enumerate(rows):
        total = sum(counts[cell] for cell in cells)
        for action, cell in enumerate(cells):
            row, column = (actual, action) if actual_rows else (action, actual)
            share, shown = counts[cell] / total if total else 0, text.count(counts[cell])
            (fill, ink), x, y = cell_colours(cell, share), column * width, row * _HEIGHT
            size = fitting_size(shown, width - 4, _SIZE)
            parts.append(f'<rect x="{x}" y="{y}" width="{width - 1}" height="{_HEIGHT - 1}" fill="{fill}"/>')
            if share and cell in ("fn", "fp"):
                parts.append(f'<path d="M{x + width - 5} {y}h4v4z" fill="{"white" if ink == "white" else WRONG}"/>')
            parts.append(
                f'<text x="{x + width / 2 - 0.5}" y="{y + 12}" font-size="{size:.3g}" '
                f'fill="{ink}" text-anchor="middle">{shown}</text>'
            )
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {2 * _WIDTH} '
        f'{down * _HEIGHT}" font-family="Report" role="img">'
    )
    return Markup(f"{opening}<title>{escape(description)}</title>{''.join(parts)}</svg>")
