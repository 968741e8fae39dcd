"""This module checks the resources that a report's pages draw with.

A page's content only names its fonts, charts, colour spaces and graphics states. The resources define them.
"""

import io
import math
import re
from collections.abc import Mapping
from typing import Any

from pypdf.generic import FloatObject, IndirectObject, NameObject, StreamObject, is_null_or_none, read_object

from cmx_report.report.writers.seal import DIGEST_KEY, digest

# For each operator that takes a name, the kind of resource that it names.
_KINDS = {"gs": "/ExtGState", "Do": "/XObject", "Tf": "/Font", "sh": "/Shading", "scn": "/Pattern", "SCN": "/Pattern"}
_NAMED = re.compile(rf"(/\S+) (?:[\d.]+ )?({'|'.join(_KINDS)})\b")
# Entries that earlier releases left out, or always gave this value.
_FIXED = {"/CIDToGIDMap": "/Identity", "/DW": 1000, "/ImageMask": False, "/K": False}
_NEVER_WRITTEN = {"/OC", "/Ref", "/Mask", "/Alternates", "/DefaultRGB", "/DefaultGray", "/DefaultCMYK", "/TR"}


class SealedResources:
    """This is the seal's copy of the resources, which holds the source of each object under its number."""

    # pypdf reads this and calls `get_object`, as it does on a reader.
    strict = False

    def __init__(self, sources: Mapping[str, str]) -> None:
        owner: Any = self
        self._objects = {
            int(number): read_object(io.BytesIO(source.encode("latin-1")), owner) for number, source in sources.items()
        }
        self._compared = set[tuple[int, int]]()

    def get_object(self, reference: IndirectObject) -> Any:
        """Resolves a reference within the copy."""
        return self._objects[reference.idnum]

    def match(self, number: int, found: Any) -> bool:
        """Tells whether an object has the values of the sealed one, however the file now numbers and stores them."""
        waiting = [(self._objects[number], found)]
        while waiting:
            sealed, found = (item.get_object() for item in waiting.pop())
            if (id(sealed), id(found)) in self._compared:
                continue
            self._compared.add((id(sealed), id(found)))
            if isinstance(sealed, dict) and isinstance(found, dict):
                due, given = _entries(sealed), _entries(found)
                if due.keys() != given.keys() or (isinstance(found, StreamObject) != ("/" + DIGEST_KEY in sealed)):
                    return False
                if isinstance(found, StreamObject) and stream_digest(found) != sealed["/" + DIGEST_KEY]:
                    return False
                waiting += [(due[key], given[key]) for key in due]
            elif isinstance(sealed, list) and isinstance(found, list) and len(sealed) == len(found):
                waiting += zip(sealed, found, strict=True)
            elif not _is_same_value(sealed, found):
                return False
        return True


def stream_digest(stream: StreamObject) -> str:
    """Gives a stream's digest as the seal took it. A picture is already compressed when it is sealed."""
    return digest(StreamObject.get_data(stream) if stream.get("/Subtype") == "/Image" else stream.get_data())


def _entries(dictionary: Any) -> dict[str, Any]:
    """Gives a dictionary's entries, without those that draw nothing and that a program may change on saving."""
    ignored = {"/" + DIGEST_KEY, "/Length", "/DL", "/ProcSet"}
    if dictionary.get("/Subtype") != "/Image":
        ignored |= {"/Filter", "/DecodeParms"}
    return {key: value for key, value in dictionary.items() if key not in ignored and not is_null_or_none(value)}


def _is_same_value(sealed: Any, found: Any) -> bool:
    if isinstance(sealed, FloatObject) and isinstance(found, int | float):
        # A program that saves the file again may round it to four decimals, or to six digits.
        return math.isclose(sealed, found, rel_tol=1e-5, abs_tol=1e-4)
    return bool(sealed == found) and isinstance(sealed, NameObject) == isinstance(found, NameObject)


def defines_every_name(resources: Any, content: bytes) -> bool:
    """Tells whether the resources have all that the content names, as WeasyPrint 70 would have named it."""
    for name, operator in set(_NAMED.findall(content.decode("latin-1"))):
        if _KINDS[operator] not in resources or name not in resources[_KINDS[operator]]:
            return False
        found = resources[_KINDS[operator]][name]
        if not isinstance(found, dict) or not _fits_its_name(operator, name, found):
            return False
    return True


def _fits_its_name(operator: str, name: str, resource: Any) -> bool:
    entries = {key: resource[key] for key in resource if key != "/Type"}
    match operator:
        case "Do":
            return entries.get("/Subtype") in ("/Form", "/Image")
        case "Tf":
            return entries.get("/Subtype") in ("/Type0", "/Type3") and str(entries.get("/BaseFont")).startswith(name)
        # An opacity is named after its value, as in /a0.85. Any other state sets a mask or a blend mode.
        case "gs" if key := {"/a": "/ca", "/A": "/CA"}.get(name[:2]):
            return entries.keys() == {key} and _is_same_value(FloatObject(name[2:]), entries[key])
        case "gs":
            return entries.keys() <= {"/SMask", "/AIS", "/BM", "/ca"} and entries.get("/ca", 1) == 1
    return True


def is_as_once_written(resource: Any) -> bool:
    """Tells whether the releases that did not seal their resources could have written this dictionary."""
    entries = {key: resource[key] for key in resource}
    if entries.keys() & _NEVER_WRITTEN or any(entries.get(key, value) != value for key, value in _FIXED.items()):
        return False
    match entries.get("/Subtype"):
        case "/Form":
            return bool(entries.get("/Matrix", [1, 0, 0, 1, 0, 0]) == [1, 0, 0, 1, 0, 0])
        case "/Type0":
            return entries.get("/Encoding") == "/Identity-H" or isinstance(entries.get("/Encoding"), StreamObject)
        case "/CIDFontType0" | "/CIDFontType2":
            return bool({"/FontFile2", "/FontFile3"} & set(entries.get("/FontDescriptor", ())))
    return True
