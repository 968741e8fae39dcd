"""This module changes how WeasyPrint draws SVG that is set in the report's own font. Importing it needs Pango.

WeasyPrint sets text a character at a time, which is slow, and leaves Arabic unjoined and back to front. It also checks
each element for every feature of SVG, of which the charts use few. Its other users in the process see no change.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from weasyprint.css.properties import INITIAL_VALUES
from weasyprint.draw.text import draw_emojis, draw_first_line
from weasyprint.matrix import Matrix
from weasyprint.svg import SVG, Node
from weasyprint.svg.text import Style, TextBox
from weasyprint.svg.utils import color
from weasyprint.text.ffi import FROM_UNITS, pango
from weasyprint.text.line_break import Layout, line_size

_FONT = "Report"
_NUMBER = r"-?\d+(\.\d+)?"
_POINT = f"{_NUMBER} {_NUMBER}"
_COLOUR = "#[0-9a-fA-F]{6}|white"
_INHERITED = {"font-family", "role", "aria-label", "{http://www.w3.org/2000/xmlns/}xmlns"}
_PAINT = ("fill", "stroke", "stroke-width", "stroke-linejoin", "stroke-dasharray", "stroke-opacity")
# For each element that is drawn directly: the attributes that it needs, with their forms, and those that it may have.
_DRAWN_DIRECTLY = {
    "text": (
        {"x": _NUMBER, "y": _NUMBER, "font-size": r"\d+(\.\d+)?", "fill": _COLOUR, "text-anchor": "start|middle|end"},
        {"font-weight": "600"},
    ),
    "rect": ({"x": _NUMBER, "y": _NUMBER, "width": r"[1-9]\d*", "height": r"[1-9]\d*", "fill": _COLOUR}, {}),
    "path": ({"d": f"(M{_POINT}(L{_POINT})+z?)+"}, dict.fromkeys(_PAINT, ".*")),
}
_SHARE_LEFT_OF_ANCHOR = {"start": 0, "middle": 0.5, "end": 1}

_colour = cache(color)


class _OneRun(str):
    """A string that yields itself whole when it is iterated over."""

    def __iter__(self) -> Iterator[str]:
        yield str(self)


@cache
def patch_weasyprint() -> None:
    """Makes WeasyPrint set each label as one run of text, and draw the charts' usual elements directly."""
    plain_text, plain_draw = Node.text.fget, SVG.draw_node

    def text(node: Any) -> Any:
        words = plain_text(node)
        return _OneRun(words) if words and node.get("font-family") == _FONT else words

    def draw_node(svg: Any, node: Any, font_size: float, fill_stroke: bool = True, context: Any = None) -> None:
        if not (fill_stroke and _is_usual(node)):
            plain_draw(svg, node, font_size, fill_stroke, context)
        elif node.tag == "text":
            _draw_label(svg, node.attrib, plain_text(node) or "")
        elif node.tag == "rect":
            _draw_rectangle(svg.stream, node.attrib)
        else:
            _draw_polylines(svg, node, font_size)

    Node.text, SVG.draw_node = property(text), draw_node


def _is_usual(node: Any) -> bool:
    """A theme's own chart can use any attribute or unit, and WeasyPrint then draws that element."""
    if node.get("font-family") != _FONT or node.tag not in _DRAWN_DIRECTLY or list(node):
        return False
    needed, optional = _DRAWN_DIRECTLY[node.tag]
    forms, names = needed | optional, node.attrib.keys() - _INHERITED
    return needed.keys() <= names <= forms.keys() and all(re.fullmatch(forms[name], node.get(name)) for name in names)


def _draw_label(svg: Any, attributes: dict[str, str], words: str) -> None:
    x, y, size = (float(attributes[name]) for name in ("x", "y", "font-size"))
    weight, stream = int(attributes.get("font-weight", 400)), svg.stream
    style = Style(INITIAL_VALUES, font_family=[_FONT], font_size=size, font_weight=weight)
    style.font_config = svg.font_config
    box = TextBox(layout := Layout(style), style)
    layout.set_text(words)
    width, _ = line_size(layout.get_first_line()[0], style)
    x -= width * _SHARE_LEFT_OF_ANCHOR[attributes["text-anchor"]]
    box.baseline = pango.pango_layout_get_baseline(layout.layout) * FROM_UNITS
    with stream.stacked():
        stream.set_color(_colour(attributes["fill"]))
        stream.begin_text()
        emojis = draw_first_line(stream, box, "none", "none", Matrix(d=-1, e=x, f=y))
        stream.end_text()
    draw_emojis(stream, style, x, y, emojis)


def _draw_rectangle(stream: Any, attributes: dict[str, str]) -> None:
    with stream.stacked():
        stream.set_color(_colour(attributes["fill"]))
        stream.rectangle(*(float(attributes[name]) for name in ("x", "y", "width", "height")))
        stream.fill()


def _draw_polylines(svg: Any, node: Any, font_size: float) -> None:
    """PDF has the same commands as SVG for straight lines, but writes each after its point."""
    commands = re.sub("([ML])([^MLz]+)", "\\2 \\1\n", node.get("d")).lower().replace("z", "h\n")
    with svg.stream.stacked():
        fill, stroke = svg.set_graphical_state(node, font_size)
        svg.stream.stream.append(commands.rstrip().encode())
        svg.fill_stroke(fill, stroke)
