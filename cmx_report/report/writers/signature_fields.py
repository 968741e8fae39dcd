"""This module adds an empty signature field to a PDF for each role that signs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

_POINTS_PER_PIXEL = 0.75
_PRINTED = 4


class Lines(NamedTuple):
    """The room above each of a signer's three lines, as a box in points from the bottom left of their field."""

    name: list[float]
    signature: list[float]
    date: list[float]


class PlacedField(NamedTuple):
    """A field's name, the index of its page, and its left, bottom, right and top in points."""

    name: str
    page: int
    box: list[float]
    lines: Lines | None = None


def field_names(roles: Sequence[str]) -> list[str]:
    """Gives each role's field a name of its own. A full stop would make it the child of another field."""
    names = list[str]()
    for role in roles:
        name = plain = " ".join(role.replace(".", " ").split()) or "Signature"
        while name in names:
            name = f"{plain} ({len(names) + 1})" if name == plain else f"{name}+"
        names.append(name)
    return names


def add_signature_fields(document: Any, pdf: Any, roles: Sequence[str]) -> list[PlacedField]:
    """Puts each field on the anchor `signature-N` of WeasyPrint's document. Without that anchor it is invisible.

    Where that page also has `signature-N-name` and `signature-N-date`, the field spans all three, since a signature
    can draw only inside its field.
    """
    import pydyf

    fields, widgets = [], pydyf.Array()
    for number, (role, name) in enumerate(zip(roles, field_names(roles), strict=True), 1):
        fields.append(field := _placed(document, name, f"signature-{number}"))
        (left, bottom, right, top), reference = field.box, pdf.page_references[field.page]
        # PDF/A wants an appearance for every annotation, even an empty one.
        size = pydyf.Array([0, 0, right - left, top - bottom])
        pdf.add_object(blank := pydyf.Stream([], {"Type": "/XObject", "Subtype": "/Form", "BBox": size}))
        widget = {"Type": "/Annot", "Subtype": "/Widget", "FT": "/Sig", "F": _PRINTED, "P": reference}
        widget |= {"T": pydyf.String(name), "TU": pydyf.String(role), "Rect": pydyf.Array(field.box)}
        pdf.add_object(added := pydyf.Dictionary(widget | {"AP": pydyf.Dictionary({"N": blank.reference})}))
        pdf.objects[int(reference.split()[0])].setdefault("Annots", pydyf.Array()).append(added.reference)
        widgets.append(added.reference)
    if widgets:
        pdf.add_object(form := pydyf.Dictionary({"Fields": widgets}))
        pdf.catalog["AcroForm"] = form.reference
    return fields


def _placed(document: Any, name: str, anchor: str) -> PlacedField:
    anchors = (f"{anchor}-name", anchor, f"{anchor}-date")
    for index, page in enumerate(document.pages):
        if all(one in page.anchors for one in anchors):
            rooms = [_box(page, one) for one in anchors]
            lefts, bottoms, rights, tops = zip(*rooms, strict=True)
            corner = [min(lefts), min(bottoms)]
            within = ([round(side - at, 2) for side, at in zip(room, corner * 2, strict=True)] for room in rooms)
            return PlacedField(name, index, [*corner, max(rights), max(tops)], Lines(*within))
        if anchor in page.anchors:
            return PlacedField(name, index, _box(page, anchor))
    return PlacedField(name, 0, [0, 0, 0, 0])


def _box(page: Any, anchor: str) -> list[float]:
    left, top, right, bottom = page.anchors[anchor]
    return [round(side * _POINTS_PER_PIXEL, 2) for side in (left, page.height - bottom, right, page.height - top)]
