"""The width of text in the report's font, against FreeType's."""

import re

import pytest
from fontTools.ttLib import TTFont
from PIL import ImageFont
from support import ROOT

from cmx_report.report.charts.heatmaps import Matrix, class_heatmap
from cmx_report.report.charts.text_width import text_width


@pytest.mark.parametrize(("is_bold", "face"), [(False, "Regular"), (True, "SemiBold")])
def test_a_width_is_the_sum_of_the_fonts_advances(is_bold, face):
    # Pillow's FreeType may be built without WOFF2.
    unpacked = TTFont(ROOT / f"templates/fonts/Inter-{face}.woff2")
    unpacked.flavor = None
    unpacked.save("font.ttf")
    font = ImageFont.truetype("font.ttf", 2000, layout_engine=ImageFont.Layout.BASIC)
    for words in ("illicit", "WWW", "1,204,000", "Bär…$5"):
        assert text_width(words, 2000, is_bold) == pytest.approx(sum(map(font.getlength, words)), rel=2e-3)


def test_a_character_that_the_font_lacks_is_one_em_and_an_accent_adds_nothing():
    assert text_width("合格", 7.5) == 15
    assert text_width("Ba\u0308r", 7.5) == text_width("Bär", 7.5)


def test_a_heatmap_cuts_a_wide_name_and_keeps_a_narrow_one_of_the_same_length():
    svg = class_heatmap(Matrix(["i" * 30, "W" * 30], [[5, 1], [1, 5]]), [0, 1], True, "caption", 235, 150)
    assert "i" * 30 in svg and re.search(">W+…W+<", svg)
