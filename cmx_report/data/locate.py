"""From a `path` or a `glob` to the files that it names."""

import fnmatch
import glob
import io
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import unquote

from cmx_report.data.cloud import Bucket
from cmx_report.data.runs import download
from cmx_report.errors import Error, suggestion, without_credentials

_URL = re.compile(r"[a-z][a-z0-9+]+://")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
# Their logs say which files still count, so reading the folder would add deleted rows.
_TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata": "Iceberg"}


@dataclass(frozen=True)
class File:
    # As the config gives it, so that results do not depend on where the config lies.
    name: str
    open: Callable[[], IO[bytes]]
    # Columns that the path spells out, as in day=2025-03-01/part-0.parquet.
    partition: dict[str, str | None] = field(default_factory=dict)


def is_remote(location: str) -> bool:
    return bool(_URL.match(location)) and not location.startswith("file://")


def find_files(location: str, is_pattern: bool, folder: Path, tracking_uri: str | None = None) -> list[File]:
    if location.startswith("runs:"):
        files = _of_run(location, is_pattern, tracking_uri)
    elif is_remote(location):
        files = _remote(location, is_pattern)
    else:
        files = _local(location.removeprefix("file://"), is_pattern, folder)
    if not files:
        raise Error(f"{location} matches no file." if is_pattern else f"{location} is not there, or holds no file.")
    return files


def _is_data(parts: Iterable[str]) -> bool:
    """Writers leave markers such as _SUCCESS, and editors leave lock files."""
    return not any(part.startswith(("_", ".", "~$")) and "=" not in part for part in parts)


def partition_of(name: str) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in PurePosixPath(name).parts[:-1] if "=" in part)
    return {unquote(key): None if value == _HIVE_NULL else unquote(value) for key, value in pairs}


def _inside(location: str, relatives: list[str]) -> list[str]:
    for relative in relatives:
        first = relative.partition("/")[0]
        if first in _TABLE_LOGS and "/" in relative:
            raise Error(f"{location} is a {_TABLE_LOGS[first]} table, whose folder also holds deleted rows. Export it.")
    return [relative for relative in relatives if _is_data(relative.split("/"))]


def open_path(path: Path) -> IO[bytes]:
    return path.open("rb")


def _local(location: str, is_pattern: bool, folder: Path) -> list[File]:
    expanded = os.path.expanduser(location)
    if is_pattern:
        matches = sorted(Path(match).as_posix() for match in glob.glob(expanded, root_dir=folder, recursive=True))
        names = [name for name in dict.fromkeys(matches) if (folder / name).is_file() and _is_data([Path(name).name])]
    elif os.path.isdir(path := folder / expanded):
        inside = sorted(each.relative_to(path).as_posix() for each in path.rglob("*") if each.is_file())
        names = [f"{location.rstrip('/')}/{relative}" for relative in _inside(location, inside)]
    elif os.path.exists(path):
        names = [location]
    else:
        nearby = [each.name for each in path.parent.iterdir()] if os.path.isdir(path.parent) else []
        hint = suggestion(path.name, nearby)
        hint = hint if hint.endswith("?") else "Paths are relative to the config file."
        raise Error(f"{path}: there is no such file. " + ("For a pattern, use `glob`." if "*" in location else hint))
    return [File(name, partial(open_path, folder / os.path.expanduser(name)), partition_of(name)) for name in names]


def _of_run(location: str, is_pattern: bool, tracking_uri: str | None) -> list[File]:
    if is_pattern:
        raise Error(f"{location}: a run's artifacts take no pattern. Give a file or a folder as `path`.")
    contents = download(location, tracking_uri)
    names = {
        relative: f"{location.rstrip('/')}/{relative}".rstrip("/") for relative in _inside(location, list(contents))
    }
    return [File(name, partial(io.BytesIO, contents[relative]), partition_of(name)) for relative, name in names.items()]


def _remote(location: str, is_pattern: bool) -> list[File]:
    bucket = Bucket(location)
    if is_pattern and bucket.is_web:
        raise Error(f"{location} cannot be listed, being on a web server. Use `path`.")
    if bucket.is_web:
        return [File(without_credentials(location), partial(bucket.open, ""))]
    if is_pattern:
        prefix = re.split(r"[*?\[]", bucket.key)[0].rpartition("/")[0]
        keys = [key for key in bucket.keys_under(prefix) if _matches(key.split("/"), bucket.key.split("/"))]
        keys = [key for key in keys if _is_data(key.split("/")[-1:])]
    elif bucket.holds(bucket.key):
        keys = [bucket.key]
    else:
        prefix = bucket.key.rstrip("/") + "/" if bucket.key else ""
        keys = [prefix + each for each in _inside(location, [key[len(prefix) :] for key in bucket.keys_under(prefix)])]
    return [
        File(without_credentials(f"{bucket.root}/{key}"), partial(bucket.open, key), partition_of(key)) for key in keys
    ]


def _matches(parts: list[str], pattern: list[str]) -> bool:
    """As on disk, `*` stays inside one folder and `**` spans any number."""
    if not parts or not pattern:
        return not parts and not pattern
    if pattern[0] == "**":
        return len(pattern) == 1 or _matches(parts, pattern[1:]) or _matches(parts[1:], pattern)
    return fnmatch.fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])
