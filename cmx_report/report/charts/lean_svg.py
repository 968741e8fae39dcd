"""Tidies matplotlib's SVG, so that it can sit inside a page. Each element costs time in the PDF's layout."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, fromstring, tostring

from cmx_report.report.charts.base import one_line

_LONG_NUMBER = re.compile(r"-?\d+\.\d{3,}")
_GEOMETRY = ("d", "x", "y", "width", "height")


def lean_svg(svg: str, title: str, font: str, source: str = "") -> str:
    """Drops the groups that do nothing and the page-wide style, rounds the coordinates, and joins like strokes."""
    given = fromstring(svg)
    _, _, width, height = map(float, given.attrib["viewBox"].split())
    root = Element(
        "svg",
        {
            "xmlns": "http://www.w3.org/2000/svg",
            "viewBox": f"0 0 {width:g} {height:g}",
            "width": f"{width:g}pt",
            "height": f"{height:g}pt",
            "font-family": font,
            "stroke-linejoin": "round",
            "role": "img",
            "aria-label": one_line(title),
        },
    )
    for tag, words in (("title", one_line(title)), ("desc", source)):
        if words:
            root.append(said := Element(tag))
            said.text = words
    # With the text on top, the grid's lines come together and can be joined.
    for element in sorted(_children(given), key=lambda element: element.tag == "text"):
        is_stroke = element.tag == "path" and element.get("fill") == "none"
        if is_stroke and _but_its_path(element) == _but_its_path(root[-1]):
            root[-1].attrib["d"] += element.attrib["d"]
        else:
            root.append(element)
    return tostring(root, "unicode")


def _but_its_path(element: Element) -> dict[str, str]:
    return {**element.attrib, "tag": element.tag, "d": ""}


def _children(parent: Element) -> Iterator[Element]:
    for child in parent:
        tag = child.tag.rpartition("}")[2]
        if tag == "g" and child.attrib.keys() <= {"id"}:
            yield from _children(child)
        # A line whose values are all missing leaves a path with no data.
        elif tag not in ("metadata", "style") and (tag != "path" or child.get("d")):
            element = Element(tag, _attributes(child, is_image=tag == "image"))
            element.extend(_children(child))
            element.text = child.text if tag == "text" else None
            if len(element) or tag not in ("defs", "g"):
                yield element


def _attributes(element: Element, is_image: bool) -> dict[str, str]:
    found = {name.rpartition("}")[2]: value for name, value in element.attrib.items()}
    if is_image:
        return found
    declared = (declaration.partition(":") for declaration in found.pop("style", "").split(";") if declaration)
    found |= {name.strip(): value.strip() for name, _, value in declared if name.strip() != "font-family"}
    if found.get("transform", "").startswith("rotate(-0 "):
        del found["transform"]
    for name in found.keys() & _GEOMETRY:
        rounded = _LONG_NUMBER.sub(lambda number: f"{float(number[0]):.2f}", found[name])
        found[name] = re.sub(r"\s*([A-Za-z])\s*", r"\1", rounded).strip()
    return found
