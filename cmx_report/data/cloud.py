"""Object stores and web servers, through obstore: the library that Polars itself reads them with."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import IO, Any
from urllib.parse import urlsplit

from cmx_report import limits
from cmx_report.errors import Error, missing_extra

_SECRET_VARIABLE = re.compile(r"(AWS|AZURE|GOOGLE)_.*(KEY|SECRET|TOKEN|SAS)")


class Bucket:
    def __init__(self, url: str) -> None:
        try:
            import obstore.store
        except ImportError:
            raise missing_extra(f"Reading {url}", "cloud") from None
        scheme, _, rest = url.partition("://")
        host, _, self.key = rest.partition("/")
        self.root, self._url = f"{scheme}://{host}", url
        self.is_web = scheme in ("http", "https")
        if not self.is_web and scheme.startswith(("s3", "gs")) and "@" in rest.partition("?")[0] and ":" in host:
            raise Error(
                f"{scheme}: a bucket's URL cannot hold credentials. Put them in the store's environment variables."
            )
        wait = timedelta(seconds=limits.SOURCE_SECONDS)
        is_plain = "http://" in (
            url[:7],
            *(os.environ.get(name, "")[:7] for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT")),
        )
        client: Any = {
            "connect_timeout": wait / 3,
            "read_timeout": wait,
            "timeout": timedelta(hours=6),
            "allow_http": is_plain,
        }
        retries: Any = {"max_retries": 2, "retry_timeout": wait / 3}
        with self._worded():
            if self.is_web:
                self._store: Any = obstore.store.HTTPStore.from_url(url, client_options=client, retry_config=retries)
            else:
                self._store = obstore.store.from_url(self.root, client_options=client, retry_config=retries)

    def keys_under(self, prefix: str) -> list[str]:
        with self._worded():
            return sorted(each["path"] for each in self._store.list(prefix or None).collect())

    def holds(self, key: str) -> bool:
        with self._worded():
            try:
                return bool(key) and not key.endswith("/") and self._store.head(key)["size"] > 0
            except FileNotFoundError:
                return False

    def open(self, key: str) -> IO[bytes]:
        with self._worded():
            return io.BytesIO(self._store.get("" if self.is_web else key).bytes())

    @contextmanager
    def _worded(self) -> Iterator[None]:
        from obstore.exceptions import BaseError

        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            cause = str(error).strip().splitlines()[0].partition("<?xml")[0][:300]
            secrets = [value for name, value in os.environ.items() if _SECRET_VARIABLE.match(name)]
            for secret in filter(None, [*secrets, urlsplit(self._url).password]):
                cause = cause.replace(secret, "***")
            raise Error(f"{self._url} cannot be read ({cause} ). Check the address and the credentials.") from None
