"""This module names the output formats, and the file that each is written to."""

from collections.abc import Collection, Iterable

from cmx_report.support.errors import Error, quoted, suggestion

FILES = {
    "json": "results.json",
    "html": "report.html",
    "pdf": "report.pdf",
    "csv": "metrics.csv",
    "md": "summary.md",
    "junit": "junit.xml",
    "rule": "rule.json",
}
# The format of this name writes a folder of this name.
FIGURES = "figures"
FORMATS = (*FILES, FIGURES)
# The format `rule` writes this too.
RULE_SQL = "rule.sql"
# `case_list` writes these, whatever the formats.
CASE_FILES = ("cases.csv", "cases.html")
DEFAULT_FORMATS = "html,pdf,csv"
INDEX_FILES = {"html": "index.html", "pdf": "index.pdf", "md": "index.md"}


def parse_formats(given: str | Iterable[str]) -> list[str]:
    """Validates a list of formats, which may be text with commas, and adds `json`."""
    names = _known(given, FORMATS)
    return [name for name in FORMATS if name in ("json", *names)]


def parse_index_formats(given: str) -> list[str]:
    if not (names := _known(given, INDEX_FILES)):
        raise Error(f"--format is empty. Give any of {','.join(INDEX_FILES)}.")
    return names


def _known(given: str | Iterable[str], formats: Collection[str]) -> list[str]:
    names = [name.strip().lower() for name in (given.split(",") if isinstance(given, str) else given) if name.strip()]
    for name in names:
        if name not in formats:
            raise Error(f"{quoted(name)} is not a format. {suggestion(name, formats)}")
    return names
