"""This module adds the seal to a PDF.

The seal records each page's boxes and resources, and the digest of each page, font and chart, so `verify` can tell
what was edited.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import pydyf

from cmx_report.report.writers.signature_fields import PlacedField

SEAL_KEY = "CmxReportSeal"
# In the seal's copy of a stream, this entry stands for the content.
DIGEST_KEY = "CmxDigest"
# The layout of a report that custom templates drew.
THEMED = "theme"
# Sets a `SealedLayout` apart from the digest of their source code that earlier releases sealed.
_LAYOUT_TAG = "html"
# What `verify` looks for on page one. From 3 on it is the record line, whose form is fixed whatever the wording.
WORDING = "3"
# The entries of a page that decide what part of it is shown or printed, how large and which way up.
GEOMETRY_KEYS = ("MediaBox", "CropBox", "BleedBox", "TrimBox", "ArtBox", "Rotate", "UserUnit")


class SealedLayout(NamedTuple):
    """A layout is all that decides the words on a report's pages, apart from the system's fonts."""

    # The digests of the results.json, and of the HTML that is drawn from it.
    results: str
    html: str
    # The libraries' versions.
    weasyprint: str
    pango: str

    def __str__(self) -> str:
        return " ".join([_LAYOUT_TAG, *self])

    @classmethod
    def parse(cls, sealed: str) -> "SealedLayout | None":
        """Reads a seal's entry. It gives None for a theme's report, and for one of an earlier release."""
        tag, *parts = sealed.split(" ")
        return cls(*parts) if tag == _LAYOUT_TAG and len(parts) == len(cls._fields) else None


def digest(content: bytes) -> str:
    """Gives the first 128 bits of a SHA-256, in hexadecimal."""
    return hashlib.sha256(content).hexdigest()[:32]


def _stream_content(stream: Any) -> bytes:
    """Gives a stream's bytes before compression, as pydyf writes them."""
    written: bytes = pydyf.Stream(stream.stream).data
    return written.partition(b"\nstream\n")[2].removesuffix(b"\nendstream")


def add_seal(
    pdf: Any, results_sha256: str, layout: str, decision_pages: int, signature_fields: Sequence[PlacedField]
) -> None:
    """Adds the seal to WeasyPrint's pydyf document.

    `layout` is a `SealedLayout` as text or else `THEMED`, and `decision_pages` is how many pages page one ran to.
    """

    def by_reference(reference: bytes) -> Any:
        return pdf.objects[int(reference.split()[0])]

    pages = [by_reference(page) for page in pdf.page_references]
    streams = sorted({digest(_stream_content(item)) for item in pdf.objects if isinstance(item, pydyf.Stream)})
    fields = {
        "Results": results_sha256,
        "Layout": layout,
        "Pages": " ".join(digest(_stream_content(by_reference(page["Contents"]))) for page in pages),
        "Geometry": json.dumps([{key: page[key] for key in GEOMETRY_KEYS if key in page} for page in pages]),
        "Streams": " ".join(streams),
        "Wording": WORDING,
        "DecisionPages": str(decision_pages),
        "Fields": json.dumps([[field.name, field.page, field.box] for field in signature_fields]),
        "Lines": json.dumps({field.name: field.lines for field in signature_fields if field.lines}),
    }
    seal = pydyf.Dictionary({key: pydyf.String(value) for key, value in fields.items()})
    resources = [by_reference(page["Resources"]).number for page in pages]
    # It is a stream, since PDF/A limits a string to 32,767 bytes.
    copy = json.dumps({"pages": resources, "objects": _sources(pdf, resources)})
    pdf.add_object(stored := pydyf.Stream([copy], compress=True))
    seal["Resources"] = stored.reference
    pdf.add_object(seal)
    pdf.catalog[SEAL_KEY] = seal.reference


def _sources(pdf: Any, numbers: Sequence[int]) -> dict[int, str]:
    """Gives the PDF source of these objects and of all that they refer to.

    A digest would be shorter, but would not survive a program that rounds numbers on saving.
    """
    sources, waiting = dict[int, str](), list(numbers)
    while waiting:
        if (number := waiting.pop()) not in sources:
            item = pdf.objects[number]
            if isinstance(item, pydyf.Stream):
                item = pydyf.Dictionary({**item.extra, DIGEST_KEY: pydyf.String(digest(_stream_content(item)))})
            sources[number] = item.data.decode("latin-1")
            waiting += map(int, re.findall(r"(\d+) 0 R\b", sources[number]))
    return sources
