"""This module reads a report PDF, which anyone may have edited."""

import io
import json
import logging
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pypdf
import pypdfium2
from pypdf.constants import AnnotationFlag
from pypdf.generic import ArrayObject, DictionaryObject, IndirectObject, StreamObject, is_null_or_none

from cmx_report.record.verify.geometry import Box, Geometry
from cmx_report.record.verify.resources import SealedResources, defines_every_name, is_as_once_written, stream_digest
from cmx_report.record.verify.stamps import covers_content
from cmx_report.report.writers.seal import GEOMETRY_KEYS, SEAL_KEY, SealedLayout, digest
from cmx_report.report.writers.signature_fields import Lines, PlacedField
from cmx_report.support import limits
from cmx_report.support.errors import Error

# pypdf logs each oddity of a damaged file, and the error below says what matters.
logging.getLogger("pypdf").addHandler(logging.NullHandler())
# No release writes these. Each makes a viewer blend, hide or replace a page's content, or run a script that can.
_PAGE_OVERRIDES = ("/Group", "/OutputIntents", "/PresSteps", "/AA")
_CATALOG_OVERRIDES = ("/OCProperties", "/Collection", "/AA")


@dataclass(frozen=True)
class Page:
    """This record holds what `verify` checks of one page."""

    digest: str
    # The fonts, pictures, groups and colour profiles that it draws with.
    resources: set[str]
    fonts: set[str]
    # The kind of each annotation that is neither a signature nor an invisible link.
    annotations: list[str]
    geometry: Geometry


@dataclass(frozen=True)
class SignatureField:
    """This is a signature field, as the file now has it."""

    name: str
    page: int
    box: Box
    is_signed: bool
    has_stamp: bool

    @property
    def is_visible(self) -> bool:
        """Tells whether it has a width or a height. ISO 32000 makes a signature invisible by giving it neither."""
        return self.box.right > self.box.left or self.box.top > self.box.bottom


class ReportPdf:
    """This is an opened report. Any failure to read it is raised as an `Error`."""

    def __init__(self, content: bytes, name: str) -> None:
        self.name, self.content = name, content
        with self._catching_damage():
            self._reader = pypdf.PdfReader(io.BytesIO(content))
            if len(self._reader.pages) > limits.PDF_PAGES:
                raise Error(f"{name}: over the limit of {limits.PDF_PAGES:,} pages for a report.")
            seal: Any = self._reader.root_object.get("/" + SEAL_KEY)
            self.seal = {key[1:]: str(value) for key, value in (seal.get_object() if seal else {}).items()}
        self.layout = SealedLayout.parse(self.seal.get("Layout", ""))

    @property
    def wording(self) -> str:
        """Gives the version of the wording that drew it. Reports of the first version need not state it."""
        return self.seal.get("Wording", "1")

    @property
    def decision_pages(self) -> int:
        """Gives the number of pages that page one ran to."""
        with self._catching_damage():
            return min(int(self.seal.get("DecisionPages", "1")), len(self._reader.pages))

    def sealed_fields(self) -> list[PlacedField]:
        """Gives the signature fields that it was drawn with."""
        with self._catching_damage():
            drawn = json.loads(self.seal.get("Fields", "[]"))
            return [PlacedField(str(name), int(page), list(Box(*map(float, box)))) for name, page, box in drawn]

    def sealed_lines(self) -> dict[str, Lines]:
        """Gives the lines of each field that spans a name, a signature and a date."""
        with self._catching_damage():
            drawn = json.loads(self.seal.get("Lines", "{}"))
            return {name: Lines(*(list(Box.of(room)) for room in rooms)) for name, rooms in drawn.items()}

    def sealed_geometry(self) -> list[Geometry]:
        """Gives the geometry that each page was drawn with. The seals of earlier releases have none."""
        with self._catching_damage():
            return [Geometry.of(entries) for entries in json.loads(self.seal.get("Geometry", "[]"))]

    def has_own_resources(self) -> bool:
        """Tells whether the pages' resources are the sealed ones, or ones that an earlier release could write."""
        with self._catching_damage():
            pages: list[Any] = list(self._reader.pages)
            found = [page.get_inherited("/Resources", DictionaryObject()) for page in pages]
            if "Resources" in self.seal:
                seal: Any = self._reader.root_object["/" + SEAL_KEY]
                copy = json.loads(seal["/Resources"].get_data())
                return all(map(SealedResources(copy["objects"]).match, copy["pages"], found))
            reached = list(_reachable(found))
            drawings = [item for item in reached if isinstance(item, StreamObject) and "/BBox" in item]
            return (
                all(map(is_as_once_written, reached))
                and all(map(defines_every_name, found, map(_content, pages)))
                and all(defines_every_name(_entry(item, "/Resources"), item.get_data()) for item in drawings)
            )

    def overrides(self) -> list[str]:
        """Gives the name of each entry that makes a viewer show something other than the pages as they were drawn."""
        with self._catching_damage():
            root, pages = self._reader.root_object, self._reader.pages
            holders = [(root, _CATALOG_OVERRIDES), *((page, _PAGE_OVERRIDES) for page in pages)]
            holders += [(_entry(root, "/AcroForm"), ("/XFA",)), (_entry(root, "/Names"), ("/JavaScript",))]
            holders += [(annotation, ("/AA",)) for page in pages for annotation in _listed(page, "/Annots")]
            found = {key[1:] for holder, keys in holders for key in keys if not is_null_or_none(holder.get(key))}
            action = _entry(root, "/OpenAction")
            if action and isinstance(action, dict) and (action.get("/S") != "/GoTo" or "/Next" in action):
                found.add("OpenAction")
            if not _counts_its_pages(root["/Pages"]):
                found.add("Count")
            streams = _reachable([[page.get("/Contents"), page.get("/Resources")] for page in pages])
            if any(map(_has_picture_filter, streams)):
                found.add("Filter")
            return sorted(found)

    def drawn_extent(self, index: int) -> tuple[float, list[float]]:
        """Gives the height that the page's content was drawn for, and the right end of each run of its text."""
        with self._catching_damage(), closing(pypdfium2.PdfDocument(self.content)) as document:
            # WeasyPrint starts each page by moving the origin to the top.
            flip = re.match(rb"1 0 0 -1 0 ([\d.]+) cm", _content(self._reader.pages[index]))
            text = document[index].get_textpage()
            return float(flip[1]) if flip else 0, [text.get_rect(run)[2] for run in range(text.count_rects())]

    def signature_fields(self) -> list[SignatureField]:
        with self._catching_damage():
            return [
                _signature_field(annotation, index)
                for index, page in enumerate(self._reader.pages)
                for annotation in _listed(page, "/Annots")
                if _is_signature(annotation)
            ]

    @classmethod
    def at(cls, path: Path) -> "ReportPdf":
        """Opens the PDF at a path, unless it is over the limit of size."""
        with path.open("rb") as file:
            content = file.read(limits.PDF_BYTES + 1)
        if len(content) > limits.PDF_BYTES:
            raise Error(f"{path}: over the limit of {limits.PDF_BYTES:,} bytes for a report.")
        return cls(content, str(path))

    def attachments(self, name: str) -> list[bytes]:
        """Gives the distinct contents of the files that are attached under this name."""
        with self._catching_damage():
            named = (file for file in self._reader.attachment_list if name in (file.name, file.alternative_name))
            return list(dict.fromkeys(file.content for file in named))

    def attachment(self, name: str) -> bytes | None:
        """Gives the one file that is attached under this name, and refuses several that differ."""
        found = self.attachments(name)
        if len(found) > 1:
            raise Error(f"{self.name}: {len(found)} different files named {name} are attached.")
        return found[0] if found else None

    def pages(self) -> list[Page]:
        digests: dict[int, str] = {}
        with self._catching_damage():
            intents = self._reader.root_object.get("/OutputIntents")
            return [_page(page, intents, digests) for page in self._reader.pages]

    def words(self, index: int) -> list[str]:
        """Gives the words of the page at `index`."""
        with self._catching_damage():
            return self._reader.pages[index].extract_text().split()

    def is_covered(self, index: int, boxes: list[Box], signers: int, blank_counts: bool = False) -> bool:
        """Tells whether any of the boxes hides something on the page, outside its signature block."""
        with self._catching_damage():
            return covers_content(self.content, index, boxes, signers, blank_counts)

    @contextmanager
    def _catching_damage(self) -> Iterator[None]:
        try:
            yield
        except Error:
            raise
        # A damaged file can make pypdf raise nearly anything.
        except Exception as error:
            raise Error(f"{self.name}: cannot be read as a PDF ({str(error)[:200]}).") from None


def _page(page: pypdf.PageObject, output_intents: Any, digests: dict[int, str]) -> Page:
    reached = list(_reachable([page.get("/Resources"), output_intents]))
    for resource in reached:
        if isinstance(resource, StreamObject) and id(resource) not in digests:
            digests[id(resource)] = stream_digest(resource)
    annotations = [annotation for annotation in _listed(page, "/Annots") if not _is_invisible_link(annotation)]
    return Page(
        digest=digest(_content(page)),
        resources={digests[id(resource)] for resource in reached if isinstance(resource, StreamObject)},
        fonts={
            re.sub(r"^/(\w{6}\+)?", "", str(resource["/BaseFont"])) for resource in reached if "/BaseFont" in resource
        },
        annotations=[_kind(annotation) for annotation in annotations if not _is_signature(annotation)],
        geometry=_geometry(page),
    )


def _content(page: pypdf.PageObject) -> bytes:
    return b"\n".join(stream.get_data() for stream in _listed(page, "/Contents"))


def _geometry(page: pypdf.PageObject) -> Geometry:
    # pypdf copies entries down the page tree, and some viewers look them up through each page's parent instead.
    entries = {key: page.get_inherited("/" + key) for key in GEOMETRY_KEYS}
    return Geometry.of({key: value for key, value in entries.items() if not is_null_or_none(value)})


def _counts_its_pages(node: Any) -> bool:
    """Tells whether each /Count in the page tree is right. A viewer believes them, where pypdf ignores them."""
    kids = _listed(node, "/Kids")
    branches = [kid for kid in kids if "/Kids" in kid]
    count = len(kids) - len(branches) + sum(_entry(branch, "/Count") or 0 for branch in branches)
    return _entry(node, "/Count") == count and all(map(_counts_its_pages, branches))


def _has_picture_filter(item: Any) -> bool:
    """Tells whether a stream that is no image has an image filter. pypdf skips it, and Poppler draws nothing."""
    filters = set(map(str, _listed(item, "/Filter")))
    return item.get("/Subtype") != "/Image" and bool(filters & {"/DCTDecode", "/DCT", "/JPXDecode"})


def _entry(dictionary: Any, key: str) -> Any:
    """Gives an entry's value, or an empty dictionary if it has none."""
    return DictionaryObject() if is_null_or_none(dictionary.get(key)) else dictionary[key]


def _listed(dictionary: DictionaryObject, key: str) -> list[Any]:
    found = dictionary.get(key, ArrayObject()).get_object()
    return [item.get_object() for item in (found if isinstance(found, list) else [found])]


def _is_invisible_link(annotation: Any) -> bool:
    if annotation.get("/Subtype") != "/Link" or "/AP" in annotation:
        return False
    # A border can be as thick as the link is tall. Left out, its width is 1.
    if "/BS" in annotation:
        return "/W" in annotation["/BS"] and annotation["/BS"]["/W"] == 0
    return "/Border" in annotation and annotation["/Border"][2].get_object() == 0


def _is_signature(annotation: Any) -> bool:
    """Tells whether an annotation is a signature that stays in its box.

    A signature that keeps its size or its direction as the page is zoomed or turned can leave its box.
    """
    field = annotation.get("/FT") or ("/Parent" in annotation and annotation["/Parent"].get("/FT"))
    flags = annotation["/F"] if "/F" in annotation else 0  # noqa: SIM401 (`get` does not follow a reference)
    stays_put = not flags & (AnnotationFlag.NO_ZOOM | AnnotationFlag.NO_ROTATE)
    return annotation.get("/Subtype") == "/Widget" and field == "/Sig" and stays_put


def _signature_field(widget: Any, page: int) -> SignatureField:
    field = widget if "/T" in widget or "/Parent" not in widget else widget["/Parent"]
    stamps = (item for item in _reachable(widget.get("/AP")) if isinstance(item, StreamObject))
    has_stamp = any(stamp.get_data().strip() for stamp in stamps)
    return SignatureField(str(field.get("/T", "")), page, Box.of(widget["/Rect"]), "/V" in field, has_stamp)


def _kind(annotation: Any) -> str:
    return str(annotation.get("/Subtype", "/unnamed"))[1:]


def _reachable(start: Any) -> Iterator[DictionaryObject]:
    waiting, seen = [start], set()
    while waiting:
        item = waiting.pop()
        item = item.get_object() if isinstance(item, IndirectObject) else item
        if isinstance(item, dict | list) and id(item) not in seen:
            seen.add(id(item))
            waiting += item.values() if isinstance(item, dict) else item
            if isinstance(item, DictionaryObject):
                yield item
