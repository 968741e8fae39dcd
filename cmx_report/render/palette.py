"""The report's colours. Every pair that has to be told apart also differs in shape or in lightness."""

from typing import NamedTuple

INK = "#1b2430"
MUTED = "#566070"
RULE = "#d5dae1"
GRID = "#eceff3"
RIGHT = "#1d5fa5"
WRONG = "#b4500f"


class Look(NamedTuple):
    colour: str
    dashes: tuple[float, ...]
    marker: str

    @property
    def dash_array(self) -> str:
        return " ".join(f"{each * 1.5:g}" for each in self.dashes) or "none"


_COLOURS: tuple[str, ...] = ("#4d5663", "#0b7fab", "#c2477f", "#2e8b57", "#c98a00", "#6a4fb3")
_COLOURS += ("#8c3b1e", "#00a3a3", "#232d7a", "#7d8a1f", "#d9572b", "#96799e")
_DASHES = ((4, 1.6), (), (1.2, 1.2), (5, 1.2, 1.2, 1.2), (2.4, 2))
_MARKERS = "soD^vPX"


def look(index: int) -> Look:
    """A model's look, from its place in the config, so that it is the same in every chart."""
    return Look(_COLOURS[index % len(_COLOURS)], _DASHES[index % len(_DASHES)], _MARKERS[index % len(_MARKERS)])
