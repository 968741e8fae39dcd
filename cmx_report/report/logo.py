"""This module reads `report.logo` into the result."""

import base64
import io
from pathlib import Path

from cmx_report.support import limits
from cmx_report.support.errors import Error

_KINDS = {".svg": "svg+xml", ".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg"}


def _is_cmyk(content: bytes) -> bool:
    from PIL import Image

    try:
        return Image.open(io.BytesIO(content)).mode == "CMYK"
    except (OSError, Image.DecompressionBombError):
        raise Error("report.logo: the file cannot be read as a picture. Is it whole?") from None


def logo_url(path: Path) -> str:
    """Reads a logo as a data: URL, and refuses one that an archival PDF cannot hold."""
    if path.suffix.lower() not in _KINDS:
        raise Error(f"report.logo: {path} should be an SVG, PNG or JPEG file.")
    try:
        with path.open("rb") as file:
            content = file.read(limits.LOGO_BYTES + 1)
    except OSError as error:
        raise Error(f"report.logo: cannot read {path} ({error.strerror}).") from None
    if not 0 < len(content) <= limits.LOGO_BYTES:
        raise Error(f"report.logo: {path} is empty, or over the limit of {limits.LOGO_BYTES:,} bytes.")
    if _KINDS[path.suffix.lower()] == "jpeg" and _is_cmyk(content):
        raise Error(f"report.logo: {path} is in CMYK colours, which an archival PDF cannot hold. Save it as RGB.")
    return f"data:image/{_KINDS[path.suffix.lower()]};base64,{base64.b64encode(content).decode()}"
