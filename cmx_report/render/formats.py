"""The outputs, and the file that each is written to."""

from collections.abc import Iterable

from cmx_report.errors import Error, quoted, suggestion

FILES = {
    "json": "results.json",
    "html": "report.html",
    "pdf": "report.pdf",
    "csv": "metrics.csv",
    "md": "summary.md",
    "junit": "junit.xml",
}
DEFAULT_FORMATS = "html,pdf,csv"


def parse_formats(given: str | Iterable[str]) -> list[str]:
    names = [name.strip().lower() for name in (given.split(",") if isinstance(given, str) else given) if name.strip()]
    for name in names:
        if name not in FILES:
            raise Error(f"{quoted(name)} is not a format. {suggestion(name, FILES)}")
    return [name for name in FILES if name in ("json", *names)]
