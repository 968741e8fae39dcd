"""This module draws the stamp of a signature. Its letters are outlines, since PDF/A would want a font embedded."""

import textwrap
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from fontTools.pens.basePen import BasePen
from fontTools.ttLib import TTFont
from pyhanko.pdf_utils.content import RawContent
from pyhanko.pdf_utils.layout import AxisAlignment, BoxConstraints, SimpleBoxLayoutRule
from pyhanko.stamp import StaticStampStyle

from cmx_report.report.writers.html import built_in_templates
from cmx_report.report.writers.signature_fields import Lines

_LINE_HEIGHT, _DESCENT = 1.25, 0.35
_MOST_CHARACTERS = 60
# A longer name takes two rows on its line.
_ROW_CHARACTERS = 32
_LARGEST_POINTS = 9


class _PathPen(BasePen):  # type: ignore[misc]
    """This pen writes glyphs as PDF path operators, in the font's units."""

    def __init__(self, glyphs: Any) -> None:
        super().__init__(glyphs)
        self.operators: list[str] = []
        self.x = self.y = 0.0

    def _draw(self, operator: str, *points: tuple[float, float]) -> None:
        self.operators += [*(f"{self.x + x:.0f} {self.y + y:.0f}" for x, y in points), operator]

    def _moveTo(self, point: tuple[float, float]) -> None:
        self._draw("m", point)

    def _lineTo(self, point: tuple[float, float]) -> None:
        self._draw("l", point)

    def _curveToOne(self, *points: tuple[float, float]) -> None:
        self._draw("c", *points)

    def _closePath(self) -> None:
        self._draw("h")


def stamp_style(signer: str, time: datetime, lines: Lines | None) -> StaticStampStyle:
    """Gives a stamp that fills in the field's three lines. Without `lines`, it is one block that shrinks to fit.

    A name that the font cannot spell is left out.
    """
    font = TTFont(built_in_templates() / "fonts" / "Inter-Regular.woff2")
    name = signer if len(signer) <= _MOST_CHARACTERS else signer[: _MOST_CHARACTERS - 3] + "..."
    is_spelt = all(ord(character) in font.getBestCmap() for character in name)
    if lines:
        rows = textwrap.wrap(name, _ROW_CHARACTERS) if is_spelt else ["See the certificate"]
        drawn = _on_lines(font, [rows, [f"Digitally signed, {time:%H:%M} UTC"], [f"{time:%Y-%m-%d}"]], lines)
    else:
        when = f"{time:%Y-%m-%d %H:%M} UTC"
        drawn = _outlines(font, [name, f"Digitally signed, {when}"] if is_spelt else ["Digitally signed", when])
    layout = SimpleBoxLayoutRule(AxisAlignment.ALIGN_MIN, AxisAlignment.ALIGN_MIN)
    return StaticStampStyle(border_width=0, background=drawn, background_layout=layout, background_opacity=1)


def _on_lines(font: Any, texts: Sequence[Sequence[str]], lines: Lines) -> RawContent:
    """Draws each text in the room above its line, as large as fits."""
    operators, largest = [], _LARGEST_POINTS / font["head"].unitsPerEm
    for rows, (left, bottom, right, top) in zip(texts, lines, strict=True):
        if rows:
            text = _outlines(font, rows)
            scale = min(largest, (right - left) / text.box.width, (top - bottom) / text.box.height)
            operators.append(b"q %.6f 0 0 %.6f %.2f %.2f cm %s Q" % (scale, scale, left, bottom, text.render()))
    return RawContent(b" ".join(operators))


def _outlines(font: Any, rows: Sequence[str]) -> RawContent:
    glyphs, names, em, width = font.getGlyphSet(), font.getBestCmap(), font["head"].unitsPerEm, 1.0
    pen = _PathPen(glyphs)
    for number, row in enumerate(reversed(rows)):
        pen.x, pen.y = 0, em * (_DESCENT + number * _LINE_HEIGHT)
        for glyph in (glyphs[names[ord(character)]] for character in row):
            glyph.draw(pen)
            pen.x += glyph.width
        width = max(width, pen.x)
    box = BoxConstraints(width=round(width), height=round(em * len(rows) * _LINE_HEIGHT))
    return RawContent(" ".join(["0 g", *pen.operators, "f"]).encode(), box=box)
