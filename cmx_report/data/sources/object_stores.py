"""Reads object stores through obstore, the library that Polars itself reads them with."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import PurePosixPath
from typing import IO, Any

from cmx_report.data.sources.aws_profiles import Profile, aws_profile, is_switched_on
from cmx_report.data.sources.deadline import no_answer, retries_within, retry_seconds
from cmx_report.data.sources.reasons import server_reason
from cmx_report.support.addresses import ESCAPE_HINT, has_stray_at, parsed, public_address
from cmx_report.support.errors import Error, missing_extra, quoted

# The library's first line says only that a request was not sent. The system's reason lies in the details below it.
_SYSTEM_REASON = re.compile(r'Os \{\s*code: \d+,\s*kind: \w+,\s*message: "([^"]+)"|"(dns error)"|(InvalidCertificate)')
_BOOKKEEPING = re.compile(r" in [\d.]+[nµm]?s(?=,| - )|, max_retries: \d+, retry_timeout: \S+")


class Bucket:
    """A bucket is the object store behind a URL. Its errors keep the store's reason, and show no credentials."""

    def __init__(self, url: str, timeout: float) -> None:
        self._url, self._shown, self._timeout = url, public_address(url, is_proven=False), timeout
        try:
            import obstore.store
        except ImportError:
            raise missing_extra(f"Reading {self._shown}", "cloud") from None
        if (parts := parsed(url)) is None:
            raise Error(f"{self._shown} is not a valid address. {ESCAPE_HINT}")
        # Not `parts.path`, since a key or a pattern may hold ? and #.
        self.root, self.key = f"{parts.scheme}://{parts.netloc}", url.partition("://")[2].partition("/")[2]
        if parts.scheme.startswith(("s3", "gs")) and (parts.username or parts.port):
            raise Error(f"{parts.scheme}: a bucket's URL cannot hold credentials. Put them in environment variables.")
        is_s3 = parts.scheme.startswith("s3")
        self._s3_name = parts.netloc if is_s3 else None
        self._profile = aws_profile() if is_s3 else Profile()
        options = _s3_options(self._profile) if is_s3 else {}
        switch = "GOOGLE_ALLOW_HTTP" if parts.scheme == "gs" else "AZURE_ALLOW_HTTP"
        is_plain = _s3_allows_http(self._shown, self._profile) if is_s3 else is_switched_on(switch)
        with self._translated_errors():
            self._store: Any = obstore.store.from_url(self.root, **_waiting(timeout, is_plain), **options)

    def sizes_under(self, prefix: str) -> dict[str, int]:
        """Gives the size of each object whose key starts with the prefix, in the order of the keys."""
        from obstore.exceptions import InvalidPathError

        with self._translated_errors():
            try:
                sizes = {entry["path"]: entry["size"] for entry in self._store.list(prefix or None).collect()}
            except InvalidPathError:
                if not self._s3_name:
                    raise
                sizes = _list_s3(self._s3_name, prefix, "", self._profile, self._timeout)
        return dict(sorted(sizes.items()))

    def without_markers(self, keys: list[str], sizes: dict[str, int]) -> list[str]:
        """Leaves out the empty objects that stand for folders, which consoles and Hadoop write.

        The library lists the marker `day=1/` as `day=1`, and no object has that key.
        """
        folders = {str(parent) for key in sizes for parent in PurePosixPath(key).parents}
        return [
            key
            for key in keys
            if sizes[key] or not (key in folders or key.endswith("_$folder$") or self._size(key) is None)
        ]

    def entries_of(self, folder: str) -> list[str]:
        """Lists the objects and folders directly in a folder, or nothing if the credentials may not list it."""
        from obstore.exceptions import BaseError, InvalidPathError

        with self._translated_errors():
            try:
                found = self._store.list_with_delimiter(folder or None)
            except InvalidPathError:
                if not self._s3_name:
                    raise
                return list(_list_s3(self._s3_name, folder and f"{folder}/", "/", self._profile, self._timeout))
            except (BaseError, PermissionError) as error:
                # A store that is busy or silent has not said that there is no table's log here.
                if re.search(r"status code: (429|5\d\d)|HTTP error", str(error)):
                    raise
                return []
        return [*found["common_prefixes"], *(entry["path"] for entry in found["objects"])]

    def holds(self, key: str) -> bool:
        """Says whether the key names an object that is not empty, as a folder's marker is."""
        return bool(key) and not key.endswith("/") and bool(self._size(key))

    def open(self, key: str) -> IO[bytes]:
        if not {"", ".", ".."}.isdisjoint(key.split("/")):
            raise Error(
                f"{self._shown} includes the key {quoted(key)}, which cannot be read, since a part of it is empty or "
                "only dots. Rename it, or leave it out with a `glob`."
            )
        with self._translated_errors():
            return io.BytesIO(self._store.get(key).bytes())

    def _size(self, key: str) -> int | None:
        with self._translated_errors():
            try:
                # The body is left unread. A reply to HEAD would have none in which to give the reason for a refusal.
                return int(self._store.get(key).meta["size"])
            except FileNotFoundError:
                return None

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        from obstore.exceptions import BaseError

        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            cause = server_reason(_cause(str(error), self._timeout), [self._url], self._profile.secrets)
            # The library would quote part of such a password as the host.
            detail = f". {ESCAPE_HINT}" if has_stray_at(self._url) else f" ({cause})."
            raise Error(f"{self._shown} cannot be read{detail} Check the address and the credentials.") from None


def _cause(message: str, timeout: float) -> str:
    summary, _, details = message.partition("\n\nDebug source:")
    if re.search(r"kind: Timeout|TimedOut", details):
        return no_answer(timeout)
    found = _SYSTEM_REASON.search(details)
    return _BOOKKEEPING.sub("", summary) + (f": {found[found.lastindex or 0]}" if found else "")


def _waiting(timeout: float, allow_http: bool) -> dict[str, Any]:
    """Gives the client's options. `timeout` bounds each silence, and not the download of a large object."""
    wait, window = timedelta(seconds=timeout), timedelta(seconds=retry_seconds(timeout))
    return {
        "client_options": {
            # A host that is there accepts at once, and a connection that fails is tried again.
            "connect_timeout": window / 2,
            "read_timeout": wait,
            "timeout": max(wait, timedelta(hours=6)),
            "allow_http": allow_http,
        },
        "retry_config": {
            "max_retries": 30,
            "retry_timeout": window,
            "backoff": {"init_backoff": window / 40, "max_backoff": window / 4, "base": 3},
        },
    }


def _s3_options(profile: Profile) -> dict[str, Any]:
    options = {"credential_provider": profile.provider, "endpoint": profile.endpoint, "region": profile.region}
    return {key: value for key, value in options.items() if value}


def _s3_allows_http(shown: str, profile: Profile) -> bool:
    """Follows AWS_ALLOW_HTTP, which the client's options would override. Unset, it follows the endpoint."""
    is_plain = (profile.endpoint or "").lower().startswith("http://")
    is_allowed = is_switched_on("AWS_ALLOW_HTTP") if os.environ.get("AWS_ALLOW_HTTP") else is_plain
    if is_plain and not is_allowed:
        raise Error(f"{shown} cannot be read: the endpoint is plain HTTP, which AWS_ALLOW_HTTP forbids.")
    return is_allowed


def _list_s3(bucket: str, prefix: str, delimiter: str, profile: Profile, timeout: float) -> dict[str, int]:
    """Lists S3 through boto3, since obstore fails on a whole listing for one key such as `logs//a`.

    It gives the size of each key under the prefix. With a delimiter, the folders there come too, with size 0.
    A failure is raised as an `OSError`.
    """
    import boto3
    import botocore.config
    from botocore.exceptions import BotoCoreError, ClientError

    config = botocore.config.Config(
        signature_version=botocore.UNSIGNED if is_switched_on("AWS_SKIP_SIGNATURE") else None,
        connect_timeout=timeout,
        read_timeout=timeout,
        retries={"mode": "standard", "max_attempts": retries_within(timeout)},
    )
    sizes: dict[str, int] = {}
    try:
        session = boto3.Session(region_name=os.environ.get("AWS_REGION"))
        pages = session.client("s3", endpoint_url=profile.endpoint, config=config).get_paginator("list_objects_v2")
        for page in pages.paginate(Bucket=bucket, Prefix=prefix, **({"Delimiter": delimiter} if delimiter else {})):
            sizes |= {folder["Prefix"].rstrip("/"): 0 for folder in page.get("CommonPrefixes", ())}
            # An empty object whose key ends in a slash only stands for a folder.
            objects = (entry for entry in page.get("Contents", ()) if entry["Size"] or entry["Key"][-1] != "/")
            sizes |= {entry["Key"]: entry["Size"] for entry in objects}
    except (BotoCoreError, ClientError) as error:
        raise OSError(str(error)) from None
    return sizes
