"""This module names the type of an argument that `api.publish_review` still passes on."""

from collections.abc import Callable
from pathlib import Path

PdfStarter = Callable[[bytes, Path | None], Callable[[], bytes]]
