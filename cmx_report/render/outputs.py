"""Renders the formats that were asked for, and publishes them together."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from cmx_report.render.formats import FILES, parse_formats
from cmx_report.render.junit import junit_xml
from cmx_report.render.markdown import summary_markdown
from cmx_report.render.publish import publish
from cmx_report.render.spreadsheet import metrics_csv
from cmx_report.result import Result

_PLAIN = {"csv": metrics_csv, "md": summary_markdown, "junit": junit_xml}


def write_outputs(
    result: Result,
    folder: Path,
    formats: str | Iterable[str],
    theme: Path | None = None,
    stored: bytes | None = None,
    around: AbstractContextManager[None] | None = None,
) -> list[Path]:
    """`stored` is the results.json that `result` was read from, which is then kept byte for byte.

    `around` is entered while the finished files are put in place.
    """
    wanted, stored = parse_formats(formats), stored or result.to_json()
    files = {FILES["json"]: stored} | {FILES[name]: write(result) for name, write in _PLAIN.items() if name in wanted}
    if "html" in wanted or "pdf" in wanted:
        # matplotlib and WeasyPrint are slow to load, and the other formats need neither.
        from cmx_report.render.pages import Pages
        from cmx_report.render.pdf import PangoMissing, write_pdf
        from cmx_report.render.report import Report

        pages = Pages(Report(result, stored), theme)
        if "html" in wanted:
            files[FILES["html"]] = pages.html("html").encode()
        if "pdf" in wanted:
            try:
                files[FILES["pdf"]] = write_pdf(pages)
            except PangoMissing:
                with around or nullcontext():
                    publish(folder, files, withdrawn=[FILES["pdf"]])
                raise
    with around or nullcontext():
        return publish(folder, files)
