"""What every chart has, and the sizes that the page gives it. Sizes are in points."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# No type in a report is smaller.
FONT_SIZE = 7.5
# The text of an A4 page is a little wider than `FULL`, so no chart is scaled down.
FULL, HALF, THIRD = 498, 243, 162
# The usual width of a character at `FONT_SIZE`.
CHARACTER = 4.4

# With what parts it from the next.
_WORD = re.compile(r"[^\s_/=-]*[\s_/=-]+|.+")
_NOT_TEXT = re.compile("[\\s\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+")


@dataclass(frozen=True, kw_only=True)
class Chart(ABC):
    """`title` heads the chart where it stands alone, and is what a screen reader says of it."""

    title: str
    size: tuple[float, float]

    # Unset for a chart that places all its text inside its axes, which then fill the figure.
    has_margins: ClassVar[bool] = True

    @abstractmethod
    def draw(self, ax: "Axes") -> None: ...

    @property
    def legend(self) -> list[str]:
        """The labels of the artists that the legend shows, in order."""
        return []


def one_line(words: str) -> str:
    """Puts one space for any breaks and control characters, which SVG cannot hold."""
    return _NOT_TEXT.sub(" ", words).strip()


def length(words: str) -> int:
    """Counts characters, and those of Chinese, Japanese and Korean twice."""
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in words)


def shortened(name: str, room: float) -> str:
    """Elides the middle of a name that is likely to be wider than `room`. The tables give it whole."""
    name, most = one_line(name), max(3, int(room / CHARACTER))
    shown, kept = name, min(len(name), most)
    while length(shown) > most:
        kept -= 1
        shown = f"{name[: (kept + 1) // 2]}…{name[len(name) - kept // 2 :]}"
    return shown


def all_shortened(names: Iterable[str], room: float) -> list[str]:
    """Shortens names so that no two look alike. If need be they lose the words that they share, or are numbered."""
    given = [one_line(name) for name in names]
    shown = {name: shortened(name, room) for name in given}
    if len(set(shown.values())) < len(shown):
        words = {name: _WORD.findall(name) for name in shown if shown[name] != name}
        shared = set.intersection(*map(set, words.values()))
        for name, own in words.items():
            shown[name] = shortened(re.sub("…+", "…", "".join("…" if word in shared else word for word in own)), room)
    if len(set(shown.values())) < len(shown):
        shown = {name: f"{shortened(name, room - 5 * CHARACTER)} ({at})" for at, name in enumerate(shown, 1)}
    return [shown[name] for name in given]
