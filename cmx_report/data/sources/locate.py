"""Finds the files that a `path` or a `glob` names."""

import fnmatch
import glob
import io
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import unquote

from cmx_report.data.sources.databricks_commits import COMMIT_MARKERS, require_committed
from cmx_report.data.sources.deadline import DEFAULT_TIMEOUT
from cmx_report.data.sources.managed_tables import Probe, output_folders, refuse_managed_tables
from cmx_report.data.sources.mlflow_artifacts import download
from cmx_report.data.sources.object_stores import Bucket
from cmx_report.support.addresses import MLFLOW_PREFIXES, WEB_SCHEMES, is_address, public_address
from cmx_report.support.errors import Error, suggestion

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class NoMatchError(Error):
    """This error says that a location holds no file."""


@dataclass(frozen=True)
class File:
    """This is a file on disk, in an object store or in an MLflow run, with a way to open it."""

    # As the config gives it, so that results do not depend on where the config lies.
    name: str
    open: Callable[[], IO[bytes]]
    # Columns that the path spells out, as in day=2025-03-01/part-0.parquet.
    partition: dict[str, str | None] = field(default_factory=dict)


def is_remote(location: str) -> bool:
    return is_address(location) and not location.startswith("file://")


def local_path(location: str, is_pattern: bool = False) -> str:
    """Gives the path that a file:// address stands for, and any other location as it is.

    Percent forms are decoded, unless the path exists as it is written, as Hive's folder `hour=10%3A00` does.
    In a pattern, a character that is written in its percent form is literal.
    """
    if not location.startswith("file://"):
        return location
    path = re.sub(r"^file://(localhost(?=/))?", "", location)
    if os.name == "nt":
        path = re.sub(r"^/(?=[A-Za-z]:)", "", path)
    if "%" not in path or (glob.glob(path, recursive=True) if is_pattern else os.path.exists(path)):
        return path
    literal = glob.escape if is_pattern else str
    return re.sub(r"(%[0-9A-Fa-f]{2})+", lambda escapes: literal(unquote(escapes[0])), path)


def find_files(
    location: str, is_pattern: bool, folder: Path, tracking_uri: str | None = None, timeout: float = DEFAULT_TIMEOUT
) -> list[File]:
    """Returns the data files at a location. A relative one starts from `folder`, and an empty one is refused."""
    shown = public_address(location, is_proven=False) if is_remote(location) else location
    if location.startswith(MLFLOW_PREFIXES):
        files = _of_run(location, is_pattern, tracking_uri, timeout)
    elif is_remote(location):
        files = _remote(location.strip(), shown, is_pattern, timeout)
    else:
        files = _local(local_path(location, is_pattern), is_pattern, folder)
    if not files:
        raise NoMatchError(f"{shown} matches no file." if is_pattern else f"{shown} is not there, or holds no file.")
    return files


def _is_data(parts: Iterable[str]) -> bool:
    """Tells data from the markers that writers leave, such as _SUCCESS, and from editors' lock files."""
    return not any(part.startswith(("_", ".", "~$")) and "=" not in part for part in parts)


def partition_of(name: str) -> dict[str, str | None]:
    """Returns the columns that a path's folders spell out, as in day=2025-03-01."""
    pairs = (part.split("=", 1) for part in PurePosixPath(name).parts[:-1] if "=" in part)
    return {unquote(key): None if value == _HIVE_NULL else unquote(value) for key, value in pairs}


def _data_files(relatives: list[str]) -> list[str]:
    """Returns a folder's files that hold rows. In its `metadata` subfolder, only files like the others do."""
    visible = [relative for relative in relatives if _is_data(relative.split("/"))]
    endings = {PurePosixPath(relative).suffix for relative in visible if not relative.startswith("metadata/")}
    return [relative for relative in visible if not endings or PurePosixPath(relative).suffix in endings]


def _probe_disk(folders: Sequence[PurePosixPath], patterns: Sequence[str]) -> bool:
    return any(glob.glob(pattern, root_dir=folder) for folder in folders for pattern in patterns)


def _listing_probe(keys: Iterable[str]) -> Probe:
    """Returns a `Probe` of a listing, in which a folder is only the start of a key."""
    paths = {path for key in map(PurePosixPath, keys) for path in (key, *key.parents)}

    def probe(folders: Sequence[PurePosixPath], patterns: Sequence[str]) -> bool:
        searched = set(folders)
        return any(
            path.match(pattern) and path.parents[pattern.count("/")] in searched
            for path in paths
            for pattern in patterns
        )

    return probe


def _refuse_managed_on_disk(location: str, files: Iterable[Path]) -> None:
    by_folder = {file.parent: file.name for file in files}
    real = [PurePosixPath(folder.resolve().as_posix(), name) for folder, name in by_folder.items()]
    refuse_managed_tables(location, real, _probe_disk)


def _require_committed_on_disk(location: str, files: Sequence[Path]) -> None:
    real = {folder: PurePosixPath(folder.resolve().as_posix()) for folder in {file.parent for file in files}}
    marked = [folder for folder in output_folders(real.values()) if _probe_disk([folder], COMMIT_MARKERS)]
    try:
        listing = [folder / name for folder in {*marked, *real.values()} if marked for name in os.listdir(folder)]
        chosen = (real[file.parent] / file.name for file in files)
        require_committed(location, chosen, listing, lambda marker: Path(marker).read_bytes())
    except OSError as error:
        raise Error(f"{location}: its commit markers cannot be read ({error.strerror}).") from None


def open_path(path: Path) -> IO[bytes]:
    return path.open("rb")


def _local(location: str, is_pattern: bool, folder: Path) -> list[File]:
    expanded = os.path.expanduser(location)
    if is_pattern:
        matches = sorted(Path(match).as_posix() for match in glob.glob(expanded, root_dir=folder, recursive=True))
        names = [name for name in dict.fromkeys(matches) if (folder / name).is_file() and _is_data([Path(name).name])]
        _refuse_managed_on_disk(location, (folder / name for name in names))
        _require_committed_on_disk(location, [folder / name for name in names])
    elif os.path.isdir(path := folder / expanded):
        inside = sorted(file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file())
        _refuse_managed_on_disk(location, (path / relative for relative in inside))
        relatives = _data_files(inside)
        _require_committed_on_disk(location, [path / relative for relative in relatives])
        names = [f"{location.rstrip('/')}/{relative}" for relative in relatives]
    elif os.path.exists(path):
        names = [location]
    else:
        nearby = [entry.name for entry in path.parent.iterdir()] if os.path.isdir(path.parent) else []
        hint = suggestion(path.name, nearby)
        hint = hint if hint.endswith("?") else "Paths are relative to the config file."
        raise Error(f"{path}: there is no such file. " + ("For a pattern, use `glob`." if "*" in location else hint))
    return [File(name, partial(open_path, folder / os.path.expanduser(name)), partition_of(name)) for name in names]


def _of_run(location: str, is_pattern: bool, tracking_uri: str | None, timeout: float) -> list[File]:
    if is_pattern:
        raise Error(f"{location}: a run's artifacts take no pattern. Give a file or a folder as `path`.")
    contents = download(location, tracking_uri, timeout)
    refuse_managed_tables(location, map(PurePosixPath, contents), _listing_probe(contents))
    names = {relative: f"{location.rstrip('/')}/{relative}".rstrip("/") for relative in _data_files(list(contents))}
    require_committed(location, map(PurePosixPath, names), map(PurePosixPath, contents), lambda at: contents[str(at)])
    return [File(name, partial(io.BytesIO, contents[relative]), partition_of(name)) for relative, name in names.items()]


def _remote(location: str, shown: str, is_pattern: bool, timeout: float) -> list[File]:
    if location.partition("://")[0].lower() in WEB_SCHEMES:
        if is_pattern:
            raise Error(f"{shown} cannot be listed, being on a web server. Use `path`.")
        # Python's HTTP and TLS modules are slow to load.
        from cmx_report.data.sources.web import open_web

        return [File(public_address(location), partial(open_web, location, timeout))]
    bucket = Bucket(location, timeout)
    keys = [bucket.key] if not is_pattern and bucket.holds(bucket.key) else _listed(bucket, shown, is_pattern)
    return [File(public_address(f"{bucket.root}/{key}"), partial(bucket.open, key), partition_of(key)) for key in keys]


def _listed(bucket: Bucket, shown: str, is_pattern: bool) -> list[str]:
    """Returns the keys that a pattern matches, or that lie under a folder."""
    folder = re.split(r"[*?\[]", bucket.key)[0].rpartition("/")[0] if is_pattern else bucket.key.rstrip("/")
    prefix = f"{folder}/" if folder else ""
    sizes = bucket.sizes_under(prefix)
    listing = list(sizes)
    if is_pattern:
        keys = [key for key in listing if _matches(key.split("/"), bucket.key.split("/"))]
        keys = bucket.without_markers([key for key in keys if _is_data(key.split("/")[-1:])], sizes)
    else:
        keys = [key for key in listing if key.startswith(prefix) and _is_data(key[len(prefix) :].split("/"))]
        relatives = [key[len(prefix) :] for key in bucket.without_markers(keys, sizes)]
        keys = [prefix + relative for relative in _data_files(relatives)]
    # A table's log may lie above the folder that was listed.
    for parent in PurePosixPath(folder).parents:
        entries = bucket.entries_of("/".join(parent.parts))
        metadata = str(parent / "metadata")
        listing += entries + (bucket.entries_of(metadata) if metadata in entries else [])
    refuse_managed_tables(shown, map(PurePosixPath, keys), _listing_probe(listing))
    require_committed(
        shown, map(PurePosixPath, keys), map(PurePosixPath, listing), lambda at: bucket.open(str(at)).read()
    )
    return keys


def _matches(parts: list[str], pattern: list[str]) -> bool:
    """Matches a key as on disk, where `*` stays inside one folder and `**` spans any number."""
    if not parts or not pattern:
        return not parts and not pattern
    if pattern[0] == "**":
        return len(pattern) == 1 or _matches(parts, pattern[1:]) or _matches(parts[1:], pattern)
    return fnmatch.fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])
