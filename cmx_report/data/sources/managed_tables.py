"""Refuses files that lie in a table with a log, or in a folder that a job has not finished writing.

Such a folder also holds deleted or uncommitted files, and only its log says which ones count.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from cmx_report.support.errors import Error

# Whether, in any of these folders, something matches any of these glob patterns.
Probe = Callable[[Sequence[PurePosixPath], Sequence[str]], bool]

_EXPORT = "which also holds deleted or uncommitted rows. Export its current rows, or read it as a `table` in Spark."


@dataclass(frozen=True)
class _Marker:
    """A marker is a file or folder that shows that a writer manages the folder around it."""

    patterns: tuple[str, ...]
    meaning: str
    # A table's files may lie at any depth. Other writers mark the folder that holds the files or their partitions.
    is_table: bool


_MARKERS = (
    _Marker(("_delta_log",), f"a Delta table, {_EXPORT}", True),
    _Marker((".hoodie",), f"a Hudi table, {_EXPORT}", True),
    _Marker(
        ("metadata/[v0-9]*.metadata.json*", "metadata/version-hint.text", "metadata/snap-*.avro"),
        f"an Iceberg table, {_EXPORT}",
        True,
    ),
    _Marker(("_spark_metadata",), f"a table that a Spark stream writes (it has _spark_metadata), {_EXPORT}", False),
    _Marker(
        ("_temporary",),
        "a table that a job is still writing, or failed to finish (it has _temporary). "
        "Run again once the job has succeeded.",
        False,
    ),
)


def refuse_managed_tables(location: str, files: Iterable[PurePosixPath], probe: Probe) -> None:
    """Refuses managed files that a folder or a pattern led to. A file that was named outright needs no check."""
    folders = {file.parent for file in files}
    above = sorted({ancestor for folder in folders for ancestor in (folder, *folder.parents)})
    nearby = sorted(output_folders(folders))
    for marker in _MARKERS:
        if folders and probe(above if marker.is_table else nearby, marker.patterns):
            raise Error(f"{location} is in {marker.meaning}")


def output_folders(folders: Iterable[PurePosixPath]) -> set[PurePosixPath]:
    """Returns the folders that a job may have been told to write to, if it wrote files in these."""
    return {output for folder in folders for output in _outputs_of(folder)}


def _outputs_of(folder: PurePosixPath) -> list[PurePosixPath]:
    found = [folder]
    while "=" in found[-1].name:
        found.append(found[-1].parent)
    # An attempt's files lie in _temporary/<job>/<task> or in _temporary/<job>/_temporary/<attempt>.
    return found + [
        ancestor.parent for ancestor in (found[-1], *found[-1].parents[:2]) if ancestor.name == "_temporary"
    ]
