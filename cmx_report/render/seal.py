"""Records in the PDF a digest of each thing that it draws, so that `verify` can tell which page was edited."""

import hashlib
from typing import Any

SEAL_KEY = "CmxReportSeal"
# The layout of a report that custom templates drew.
THEMED = "theme"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def add_seal(pdf: Any, results_sha256: str, layout: str) -> None:
    """`pdf` is WeasyPrint's pydyf document. `layout` names the templates and code that drew it."""
    import pydyf

    def content(stream: Any) -> bytes:
        parts = (each.data if isinstance(each, pydyf.Object) else each for each in stream.stream)
        return b"\n".join(each if isinstance(each, bytes) else str(each).encode() for each in parts)

    def by_reference(reference: bytes) -> Any:
        return pdf.objects[int(reference.split()[0])]

    pages = [digest(content(by_reference(by_reference(page)["Contents"]))) for page in pdf.page_references]
    streams = sorted({digest(content(each)) for each in pdf.objects if isinstance(each, pydyf.Stream)})
    fields = {"Results": results_sha256, "Layout": layout, "Pages": " ".join(pages), "Streams": " ".join(streams)}
    seal = pydyf.Dictionary({key: pydyf.String(value) for key, value in fields.items()})
    pdf.add_object(seal)
    pdf.catalog[SEAL_KEY] = seal.reference
