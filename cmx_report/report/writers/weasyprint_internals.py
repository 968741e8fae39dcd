"""This module holds the two uses of WeasyPrint that its public interface does not cover. Importing it needs Pango."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from weasyprint.svg import Node
from weasyprint.text.ffi import pango


class _OneRun(str):
    """A string that yields itself whole when it is iterated over."""

    def __iter__(self) -> Iterator[str]:
        yield str(self)


@cache
def shape_chart_labels() -> None:
    """Patches WeasyPrint to shape each SVG text in the report's own font as a whole. Other text is left alone.

    WeasyPrint sets SVG text a character at a time, which leaves Arabic unjoined, and it and Hebrew back to front.
    """
    plain_text = Node.text.fget

    def text(node: Any) -> Any:
        words = plain_text(node)
        return _OneRun(words) if words and node.get("font-family") == "Report" else words

    Node.text = property(text)


def pango_version() -> int:
    """Gives the version of the Pango library that WeasyPrint loaded, such as 15012 for 1.50.12."""
    return int(pango.pango_version())
