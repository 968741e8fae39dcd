"""Reads `report.logo` into the result."""

import base64
from pathlib import Path

from cmx_report import limits
from cmx_report.errors import Error

_KINDS = {".svg": "svg+xml", ".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg"}


def logo_url(path: Path) -> str:
    if path.suffix.lower() not in _KINDS:
        raise Error(f"report.logo: {path} should be an SVG, PNG or JPEG file.")
    try:
        with path.open("rb") as file:
            content = file.read(limits.LOGO_BYTES + 1)
    except OSError as error:
        raise Error(f"report.logo: cannot read {path} ({error.strerror}).") from None
    if not 0 < len(content) <= limits.LOGO_BYTES:
        raise Error(f"report.logo: {path} is empty, or over the limit of {limits.LOGO_BYTES:,} bytes.")
    return f"data:image/{_KINDS[path.suffix.lower()]};base64,{base64.b64encode(content).decode()}"
