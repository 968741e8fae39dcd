"""The report's colours. Every pair that has to be told apart also differs in shape or in lightness."""

from typing import NamedTuple

INK = "#1b2430"
MUTED = "#566070"
RULE = "#d5dae1"
GRID = "#eceff3"
RIGHT = "#1d5fa5"
WRONG = "#b4500f"
OF_STATUS = {"pass": "#17603a", "fail": "#a32020", "inconclusive": "#8a5d00", "skipped": MUTED}


class Look(NamedTuple):
    """The colour, dash pattern and marker of a line, as matplotlib takes them."""

    colour: str
    dashes: tuple[float, ...]
    marker: str


_COLOURS: tuple[str, ...] = ("#4d5663", "#0b7fab", "#c2477f", "#2e8b57", "#c98a00", "#6a4fb3")
_COLOURS += ("#8c3b1e", "#00a3a3", "#232d7a", "#7d8a1f", "#d9572b", "#96799e")
_DASHES = ((4, 1.6), (), (1.2, 1.2), (5, 1.2, 1.2, 1.2), (2.4, 2))
_MARKERS = ("s", "o", "D", "^", "v", "P", "X")
# For a model that is named in passing, and is in no chart.
UNFEATURED = Look(RULE, (), "o")


def look(index: int) -> Look:
    """A model's look from its place in the config, so that it is the same in every chart."""
    return Look(_COLOURS[index % len(_COLOURS)], _DASHES[index % len(_DASHES)], _MARKERS[index % len(_MARKERS)])


def shade(share: float, is_right: bool) -> tuple[str, str]:
    """The fill of a confusion matrix's cell, and the colour of text that can be read on it."""
    # Errors are mostly small shares, which the root keeps visible.
    depth = 0.05 + 0.95 * (share if is_right else share**0.5) if share else 0.0
    # Neither ink nor white reads well on the middle tones, so the scale steps over them.
    depth = 0.62 * depth / 0.7 if depth < 0.7 else 0.9 + (depth - 0.7) / 3
    ends = zip(bytes.fromhex("f6f7f9"), bytes.fromhex((RIGHT if is_right else WRONG)[1:]), strict=True)
    fill = bytes(round(paper + (full - paper) * depth) for paper, full in ends)
    return f"#{fill.hex()}", "white" if depth > 0.8 else INK


# The fill and the ink of a cell of reviewed cases, which are neither the model's errors nor its right answers.
REVIEW_COLOURS = ("#e6e8ec", INK)
