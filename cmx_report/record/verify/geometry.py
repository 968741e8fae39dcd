"""This module compares a page's boxes, rotation and unit with those that it was drawn with.

They decide how much of a page a reader sees, and none of them is part of its content.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

# A program that saves the file again may round its numbers.
_TOLERANCE_POINTS = 0.01
_PAPER_POINTS = {"A4": (595.2756, 841.8898), "Letter": (612, 792)}


class Box(NamedTuple):
    """A box is a rectangle on a page, in points from the bottom left."""

    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def of(cls, corners: Any) -> "Box":
        """Reads a PDF rectangle, which may give either pair of opposite corners."""
        left, bottom, right, top = map(float, corners)
        return cls(min(left, right), min(bottom, top), max(left, right), max(bottom, top))

    def holds(self, other: "Box") -> bool:
        margins = (other.left - self.left, other.bottom - self.bottom, self.right - other.right, self.top - other.top)
        return min(margins) >= -_TOLERANCE_POINTS

    def matches(self, other: "Box") -> bool:
        return self.holds(other) and other.holds(self)


class Geometry(NamedTuple):
    """These are a page's five boxes, its rotation and its user unit."""

    media: Box
    crop: Box
    bleed: Box
    trim: Box
    art: Box
    rotation: float
    unit: float

    @classmethod
    def of(cls, entries: Mapping[str, Any]) -> "Geometry":
        """Reads a page's entries, and gives each absent one its default from ISO 32000."""
        media = Box.of(entries.get("MediaBox", (0, 0, 0, 0)))
        crop = Box.of(entries.get("CropBox", media))
        bleed, trim, art = (Box.of(entries.get(key, crop)) for key in ("BleedBox", "TrimBox", "ArtBox"))
        rotation, unit = float(entries.get("Rotate", 0)) % 360, float(entries.get("UserUnit", 1))
        return cls(media, crop, bleed, trim, art, rotation, unit)

    @classmethod
    def of_paper(cls, paper: object) -> "Geometry":
        """Gives what the built-in templates of every release draw, for a stored `report.paper`."""
        return cls.of({"MediaBox": (0, 0, *_PAPER_POINTS["Letter" if paper == "Letter" else "A4"])})

    def matches(self, other: "Geometry") -> bool:
        return self[5:] == other[5:] and all(map(Box.matches, self[:5], other[:5]))

    def shows(self, height: float, text_right: float) -> bool:
        """Tells whether WeasyPrint could have given this to a page of that height, whose text reaches so far right."""
        return (
            self.matches(Geometry.of({"MediaBox": self.media, "BleedBox": self.bleed, "TrimBox": self.trim}))
            and self.trim.matches(Box(0, 0, max(self.trim.right, text_right), height))
            and self.media.holds(self.bleed)
            and self.bleed.holds(self.trim)
        )
