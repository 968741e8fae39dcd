"""Makes WeasyPrint set each label of a chart as one run of text.

It sets SVG text a character at a time, which is slow, and leaves Arabic unjoined and back to front.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any


class _OneRun(str):
    def __iter__(self) -> Iterator[str]:
        yield str(self)


@cache
def shape_chart_text() -> None:
    """Only text in the report's own font is touched, so other users of WeasyPrint in the process see no change."""
    from weasyprint.svg import Node

    plain = Node.text.fget

    def text(node: Any) -> Any:
        words = plain(node)
        return _OneRun(words) if words and node.get("font-family") == "Report" else words

    Node.text = property(text)
