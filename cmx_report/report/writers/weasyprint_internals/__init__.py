"""This package holds every use of WeasyPrint that its public interface does not cover.

Here are a short cut in its search for libraries, a change to the tree of a parsed page, a call into
`weasyprint.text.ffi`, the removal of its font files, and the wording of two log messages. `charts` patches its drawing
of SVG, and `shortcuts` its layout. tests/render/test_weasyprint_internals.py has a test of each one. Run it before
raising the bound on WeasyPrint's version in pyproject.toml.
"""

import ctypes.util
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree

_MISSING_GLYPH = re.compile(r"\.notdef glyph.*\(U\+([0-9A-F]+)\)", re.DOTALL)
_VOID_TAG = re.compile(r"(<(?:meta|link|br|img|col)\b[^>]*)>")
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


def parsed_built_in(source: str, url_fetcher: Any) -> Any:
    """Gives the `weasyprint.HTML` of the built-in templates, which close their elements and so can be read as XML.

    That takes a thirtieth of the time of WeasyPrint's own parser.
    """
    import weasyprint

    try:
        root = ElementTree.fromstring(_VOID_TAG.sub(r"\1/>", source.removeprefix("<!doctype html>")))
    # HTML allows control characters in a name, and XML does not.
    except ElementTree.ParseError:
        return weasyprint.HTML(string=source, url_fetcher=url_fetcher)
    # HTML implies this element, and the styles refer to it.
    for table in root.findall(".//table[tr]"):
        rows, body = table.findall("tr"), ElementTree.Element("tbody")
        body.extend(rows)
        table[:] = [*(child for child in table if child.tag != "tr"), body]
    html = weasyprint.HTML(string="", url_fetcher=url_fetcher)
    html.etree_element.attrib, html.etree_element[:] = root.attrib, root
    return html


def remove_font_files(fonts: Any) -> None:
    """Empties a `FontConfiguration`'s temporary folder. Left to the garbage collector, it can outlast the process."""
    fonts.__del__()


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
