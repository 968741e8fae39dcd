"""Reads a report PDF, which anyone may have edited."""

import io
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pypdf
from pypdf.generic import ArrayObject, DictionaryObject, IndirectObject, StreamObject

from cmx_report import limits
from cmx_report.errors import Error
from cmx_report.render.seal import SEAL_KEY, digest

# pypdf logs each oddity of a damaged file, and the error below says what matters.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Page:
    digest: str
    # The fonts, pictures and groups that it draws with.
    resources: set[str]
    fonts: set[str]
    annotations: list[str]
    is_cropped: bool


class SignedPdf:
    def __init__(self, content: bytes, name: str) -> None:
        self.name = name
        with self._worded():
            self._reader = pypdf.PdfReader(io.BytesIO(content))
            if len(self._reader.pages) > limits.PDF_PAGES:
                raise Error(f"{name}: over the limit of {limits.PDF_PAGES:,} pages for a report.")
            seal: Any = self._reader.root_object.get("/" + SEAL_KEY)
            self.seal = {key[1:]: str(value) for key, value in (seal.get_object() if seal else {}).items()}

    @classmethod
    def at(cls, path: Path) -> "SignedPdf":
        with path.open("rb") as file:
            content = file.read(limits.PDF_BYTES + 1)
        if len(content) > limits.PDF_BYTES:
            raise Error(f"{path}: over the limit of {limits.PDF_BYTES:,} bytes for a report.")
        return cls(content, str(path))

    def attachments(self, name: str) -> list[bytes]:
        with self._worded():
            named = (each for each in self._reader.attachment_list if name in (each.name, each.alternative_name))
            return list(dict.fromkeys(each.content for each in named))

    def attachment(self, name: str) -> bytes | None:
        found = self.attachments(name)
        if len(found) > 1:
            raise Error(f"{self.name}: {len(found)} different files named {name} are attached.")
        return found[0] if found else None

    def pages(self) -> list[Page]:
        digests: dict[int, str] = {}
        with self._worded():
            return [_page(page, digests) for page in self._reader.pages]

    def words(self, index: int) -> list[str]:
        with self._worded():
            return self._reader.pages[index].extract_text().split()

    @contextmanager
    def _worded(self) -> Iterator[None]:
        try:
            yield
        except Error:
            raise
        # A damaged file can make pypdf raise nearly anything.
        except Exception as error:
            raise Error(f"{self.name}: cannot be read as a PDF ({str(error)[:200]}).") from None


def _page(page: pypdf.PageObject, digests: dict[int, str]) -> Page:
    reached = list(_reachable(page.get("/Resources")))
    for each in reached:
        if isinstance(each, StreamObject) and id(each) not in digests:
            digests[id(each)] = digest(each.get_data())
    annotations = _listed(page, "/Annots")
    return Page(
        digest=digest(b"\n".join(each.get_data() for each in _listed(page, "/Contents"))),
        resources={digests[id(each)] for each in reached if isinstance(each, StreamObject)},
        fonts={re.sub(r"^/(\w{6}\+)?", "", str(each["/BaseFont"])) for each in reached if "/BaseFont" in each},
        annotations=[_kind(each) for each in annotations if each.get("/Subtype") != "/Link" or "/AP" in each],
        is_cropped=list(page.cropbox) != list(page.mediabox),
    )


def _listed(page: pypdf.PageObject, key: str) -> list[Any]:
    found = page.get(key, ArrayObject()).get_object()
    return [each.get_object() for each in (found if isinstance(found, list) else [found])]


def _kind(annotation: Any) -> str:
    field = annotation.get("/FT") or ("/Parent" in annotation and annotation["/Parent"].get("/FT"))
    return "signature" if field == "/Sig" else str(annotation.get("/Subtype", "/unnamed"))[1:]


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
