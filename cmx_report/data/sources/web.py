"""Reads a file from a web server through urllib3. obstore cannot read a reply that does not state its length."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from cmx_report.data.sources.deadline import no_answer, retries_within
from cmx_report.data.sources.reasons import server_reason
from cmx_report.support.addresses import ESCAPE_HINT, has_stray_at, parsed, public_address
from cmx_report.support.errors import Error, missing_extra

if TYPE_CHECKING:
    from urllib3 import BaseHTTPResponse, PoolManager

_PASSING_FAULTS = (408, 429, 500, 502, 503, 504)


def open_web(url: str, timeout: float) -> IO[bytes]:
    """Returns the file's bytes. An error keeps the server's reason, and shows no credentials."""
    shown = public_address(url, is_proven=False)
    try:
        from urllib3.exceptions import HTTPError, ReadTimeoutError
    except ImportError:
        raise missing_extra(f"Reading {shown}", "cloud") from None
    if (parts := parsed(url)) is None:
        raise Error(f"{shown} is not a valid address. {ESCAPE_HINT}")
    try:
        reply = _get(parts, timeout)
    except (HTTPError, OSError, ValueError) as error:
        inner = getattr(error, "reason", None) or error
        said = no_answer(timeout) if isinstance(inner, ReadTimeoutError) else str(inner)
    else:
        if parts.scheme == "https" and _left_tls(reply):
            said = "it redirects to an address that is not https"
        elif reply.status == 200:
            return io.BytesIO(reply.data)
        else:
            said = f"{reply.status} {reply.reason}: {reply.data[:100_000].decode(errors='replace')}"
    # The library would quote part of such a password as the host.
    detail = f". {ESCAPE_HINT}" if has_stray_at(url) else f" ({server_reason(said, [url])})."
    raise Error(f"{shown} cannot be read{detail} Check the address and the credentials.")


def _get(parts: SplitResult, timeout: float) -> "BaseHTTPResponse":
    import urllib3

    class BoundedRetry(urllib3.Retry):
        def parse_retry_after(self, retry_after: str) -> float:
            return min(super().parse_retry_after(retry_after), timeout)

    attempts = retries_within(timeout)
    retries = BoundedRetry(
        total=None,
        connect=attempts,
        read=1,
        status=attempts,
        other=0,
        redirect=10,
        status_forcelist=_PASSING_FAULTS,
        backoff_factor=1,
        raise_on_status=False,
    )
    with _pool(parts) as pool, _unlogged():
        return pool.request(
            "GET",
            parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="").geturl(),
            headers=urllib3.make_headers(basic_auth=_user_and_password(parts)),
            retries=retries,
            timeout=timeout,
            # A server may label a .gz file as encoded, and the reader expects it still to be compressed.
            decode_content=not parts.path.lower().endswith(".gz"),
        )


def _pool(parts: SplitResult) -> "PoolManager":
    """Opens connections, through the proxy that the environment names for this address."""
    import urllib3

    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return urllib3.PoolManager()
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    login = urllib3.make_headers(proxy_basic_auth=_user_and_password(urlsplit(proxy)))
    return urllib3.ProxyManager(proxy, proxy_headers=login)


def _user_and_password(parts: SplitResult) -> str | None:
    """Gives a URL's user:password as UTF-8 bytes decoded as Latin-1, since urllib3 encodes it in Latin-1."""
    login = unquote(f"{parts.username or ''}:{parts.password or ''}")
    return login.encode().decode("latin-1") if "@" in parts.netloc else None


def _left_tls(reply: "BaseHTTPResponse") -> bool:
    steps = reply.retries.history if reply.retries else ()
    return any((step.redirect_location or "").lower().startswith("http:") for step in steps)


@contextmanager
def _unlogged() -> Iterator[None]:
    """Keeps urllib3's notes of retries and redirects out of the caller's log, since they quote a signed query."""

    def drop(record: logging.LogRecord) -> bool:
        return False

    loggers = [logging.getLogger(f"urllib3.{name}") for name in ("connectionpool", "poolmanager", "util.retry")]
    for logger in loggers:
        logger.addFilter(drop)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(drop)
