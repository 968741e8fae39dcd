"""This module finds the built-in templates, and identifies the code and files that draw a report."""

from functools import cache
from importlib import resources
from pathlib import Path

from cmx_report.report.writers.seal import digest

# The modules and packages that lie between a result and its pages.
_DRAWING_CODE = ("report", "facts", "rules", "metrics", "tasks", "support/text", "result")


def built_in_templates() -> Path:
    """Gives the folder of the templates, styles and fonts that come with the package."""
    return Path(str(resources.files("cmx_report.templates")))


@cache
def built_in_layout() -> str:
    """Gives a digest of all that turns a result into pages.

    Where two are equal, the same result gives the same words.
    """
    package = Path(__file__).parents[2]
    sources = [
        path for name in _DRAWING_CODE for path in (*package.glob(f"{name}.py"), *(package / name).rglob("*.py"))
    ]
    templates = [path for kind in ("*.j2", "*.css") for path in built_in_templates().rglob(kind)]
    ordered = [path for paths in (sources, templates) for path in sorted(paths, key=lambda path: path.parts)]
    # The fonts decide where a line breaks, and where a chart cuts a name short.
    fonts = b"".join(path.read_bytes() for path in sorted(built_in_templates().glob("fonts/*.woff2")))
    return digest("".join(path.read_text("utf-8") for path in ordered).encode() + fonts)
