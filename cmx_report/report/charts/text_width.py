"""Measures text in the report's own font, so that a chart's layout is the same on every machine."""

import io
import unicodedata
from functools import cache
from importlib import resources

from fontTools.ttLib import TTFont


def text_width(words: str, size: float, is_bold: bool = False) -> float:
    """The width of a line of text, in the unit of `size`. Kerning is left out.

    A character that the font lacks counts as one em, since the font that will draw it is not known.
    """
    advances = _advances("Inter-SemiBold.woff2" if is_bold else "Inter-Regular.woff2")
    # A letter and its accent are drawn as one glyph, however they were typed.
    return size * sum(advances.get(character, 1.0) for character in unicodedata.normalize("NFC", words))


@cache
def _advances(file_name: str) -> dict[str, float]:
    """Reads the advance width of every character in a font, in ems."""
    font = TTFont(io.BytesIO((resources.files("cmx_report.templates") / "fonts" / file_name).read_bytes()))
    em, widths = font["head"].unitsPerEm, font["hmtx"]
    return {chr(code): widths[glyph][0] / em for code, glyph in font.getBestCmap().items()}
