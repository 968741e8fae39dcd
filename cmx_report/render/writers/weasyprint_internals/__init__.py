"""This package holds every use of WeasyPrint that its public interface does not cover.

Here are a short cut in its search for libraries, a change to the tree of a parsed page, a call into
`weasyprint.text.ffi`, and the wording of two log messages. `charts` patches its drawing of SVG.
tests/render/test_weasyprint_internals.py has a test of each one. Run it before raising the bound on WeasyPrint's
version in pyproject.toml.
"""

import ctypes.util
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree

_MISSING_GLYPH = re.compile(r"\.notdef glyph.*\(U\+([0-9A-F]+)\)", re.DOTALL)
_CHART = re.compile(r'<svg xmlns=[^>]* font-family="Report".*?</svg>', re.DOTALL)
# `find_library` adds the prefix and the ending itself, so on Linux it finds nothing by these names.
_NAME_OF_A_FILE = re.compile(r"lib.*|.*-(\d|0\.0)")


@contextmanager
def quick_library_search() -> Iterator[None]:
    """Spares WeasyPrint's import a third of its time on Linux.

    It also tries each library's Windows and macOS names, and Python runs a compiler and a linker to look for each.
    """
    plain = ctypes.util.find_library
    if sys.platform == "linux":
        ctypes.util.find_library = lambda name: None if _NAME_OF_A_FILE.fullmatch(name) else plain(name)
    try:
        yield
    finally:
        ctypes.util.find_library = plain


def parsed_html(source: str, url_fetcher: Any) -> Any:
    """Gives a `weasyprint.HTML`. Its own parser is slow on attributes, so the charts are read as XML and put in."""
    import weasyprint

    charts: dict[str, ElementTree.Element] = {}

    def emptied(found: re.Match[str]) -> str:
        try:
            charts[mark := f"chart-{len(charts)}"] = ElementTree.fromstring(found[0])
        # HTML allows control characters in a name, and XML does not.
        except ElementTree.ParseError:
            return found[0]
        return f'<svg data-cmx="{mark}"></svg>'

    html = weasyprint.HTML(string=_CHART.sub(emptied, source), url_fetcher=url_fetcher)
    for element in html.etree_element.findall(".//*[@data-cmx]"):
        chart = charts[element.get("data-cmx")]
        element.attrib, element[:] = chart.attrib, chart
    return html


def pango_version() -> int:
    """Gives the version of the Pango library that WeasyPrint loaded, such as 15012 for 1.50.12."""
    from weasyprint.text.ffi import pango

    return int(pango.pango_version())


def missing_character(log_message: str) -> str | None:
    """Gives the character that no installed font has, if that is what the message reports."""
    found = _MISSING_GLYPH.match(log_message)
    return chr(int(found[1], 16)) if found else None


def reports_lost_image(log_message: str) -> bool:
    """Tells whether the message says that an image could not be loaded."""
    return log_message.startswith("Failed to load image")
