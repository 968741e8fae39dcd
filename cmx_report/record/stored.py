"""This module finds stored results: in a results.json, inside a report PDF, or in a history by run id."""

import re
from pathlib import Path

from cmx_report.config.load import history_named_in
from cmx_report.record.history.database import APPLICATION_ID, History
from cmx_report.support.errors import Error, quoted

_DATABASES = ("*.sqlite", "*.sqlite3", "*.db")


def history_at(path: Path, overrides: list[str] | None = None) -> History:
    """Opens the history at `path`, or the one that the config at `path` names."""
    return History(path if _head(path).startswith(b"SQLite format") else history_named_in(path, overrides or ()))


def stored_results(name: str, history: Path | None) -> bytes:
    """Gives the bytes of the results.json that `name` stands for, which is a file, a folder or a run id."""
    path = Path(name) / "results.json" if Path(name).is_dir() else Path(name)
    if path.exists() or not re.fullmatch(r"[0-9a-f-]{4,}", name):
        if not _head(path).startswith(b"%PDF"):
            return path.read_bytes()
        from cmx_report.record.verify.report_pdf import ReportPdf

        if (attached := ReportPdf.at(path).attachment("results.json")) is None:
            raise Error(f"{path}: no results.json is attached. Printing a PDF to another PDF drops it.")
        return attached
    for database in [history_at(history)] if history else _nearby():
        if found := database.stored(name):
            return found
    where = str(history) if history else "the histories in this folder. Name one, or its config, with --history"
    raise Error(f"{quoted(name)} is not a file, nor the id of a run in {where}.")


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(72)


def _nearby() -> list[History]:
    paths = sorted(path for pattern in _DATABASES for depth in ("", "*/") for path in Path().glob(depth + pattern))
    return [History(path) for path in paths if path.is_file() and _head(path)[68:] == APPLICATION_ID.to_bytes(4)]
