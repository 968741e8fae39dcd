"""Checks the files of a Databricks export against its commit markers.

A job writes `_started_ID` into a folder, then parts with `-tid-ID-` in their names, and then `_committed_ID`. That is
JSON, and lists the files that the job `added` and `removed`. Removed files and those of failed tasks stay until VACUUM.
"""

import json
import re
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath

from cmx_report.data.sources.managed_tables import output_folders
from cmx_report.support.errors import Error, quoted

_STARTED, _COMMITTED = "_started_", "_committed_"
COMMIT_MARKERS = (f"{_STARTED}*", f"{_COMMITTED}*")


def require_committed(
    location: str,
    files: Iterable[PurePosixPath],
    listing: Iterable[PurePosixPath],
    read: Callable[[PurePosixPath], bytes],
) -> None:
    """Refuses files that are uncommitted or removed, and a folder that lacks a committed one.

    `listing` has what lies in the `output_folders` of `files`, and `read` gives the content of any of that.
    """
    chosen, present = set(files), set(listing)
    folders = {file.parent for file in chosen}
    outputs = output_folders(folders)
    markers = sorted(
        path for path in present if path.name.startswith((_STARTED, _COMMITTED)) and path.parent in outputs
    )
    added, removed = set[PurePosixPath](), set[PurePosixPath]()
    for marker in markers:
        # A job that is cancelled can leave an empty marker, which commits nothing.
        if marker.name.startswith(_COMMITTED) and (content := read(marker)):
            changes = _changes(location, marker, content)
            added |= changes[0]
            removed |= changes[1]

    def refuse(problem: str, remedy: str) -> Error:
        return Error(f"{location} is in a table with commit markers (_committed_*), and {problem}. {remedy}")

    marked = {marker.parent for marker in markers}
    jobs = {marker.name.removeprefix(_STARTED).removeprefix(_COMMITTED) for marker in markers}
    for file in sorted(chosen) if markers else ():
        if file in removed:
            raise refuse(f"they list {quoted(file.name)} as removed", "Run VACUUM, or export to an empty folder.")
        # VACUUM deletes an old job's markers once only its committed parts are left.
        is_vacuumed = (job := re.search(r"-tid-(\w+)-", file.name)) and job[1] not in jobs
        if file not in added and not is_vacuumed and not marked.isdisjoint(output_folders([file.parent])):
            raise refuse(
                f"none of them commits {quoted(file.name)}",
                "Run again once the job has succeeded, or export to an empty folder.",
            )
    for file in sorted(added - removed - present):
        if file.parent in folders:
            raise refuse(f"the committed {quoted(file.name)} is not there", "Copy or export the whole folder again.")


def _changes(location: str, marker: PurePosixPath, content: bytes) -> list[set[PurePosixPath]]:
    """Returns the files that a commit added, and those that it removed."""
    try:
        commit = json.loads(content)
        return [{marker.parent / name for name in commit[key]} for key in ("added", "removed")]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise Error(
            f"{location} is in a table whose commit marker {quoted(marker.name)} does not list the files that were "
            "added and removed. Export its current rows to an empty folder."
        ) from None
