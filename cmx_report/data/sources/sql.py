"""Reads SQL queries through SQLAlchemy. Nothing is ever committed."""

import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import polars as pl

from cmx_report.data.chunks import ColumnSelection, Origin, RawChunk, numbered_places, text_frame
from cmx_report.data.sources.deadline import within_deadline
from cmx_report.support.errors import Error, missing_extra

if TYPE_CHECKING:
    from sqlalchemy import URL

_READ_ONLY = {"sqlite": "PRAGMA query_only = ON", "postgresql": "SET TRANSACTION READ ONLY"}
# Drivers give every float with 64 bits, so only a column's type code tells that it has 32.
_FLOAT32: dict[tuple[str, str], pl.DataType] = {
    ("postgresql", "700"): pl.Float32(),
    ("postgresql", "1021"): pl.List(pl.Float32),
    ("mysql", "4"): pl.Float32(),
    ("mariadb", "4"): pl.Float32(),
    ("duckdb", "FLOAT"): pl.Float32(),
}


def read_query(
    sql: str, connection: str, folder: Path, origin: Origin, selection: ColumnSelection, timeout: float
) -> Iterator[RawChunk]:
    """Streams a query's rows, in a read-only transaction on SQLite and PostgreSQL. All but float32 becomes text.

    `timeout` bounds the wait for a connection, or for SQLite's lock. The query may take as long as it needs.
    """
    try:
        import sqlalchemy
    except ImportError:
        raise missing_extra("`sql`", "sql") from None
    source = origin.name
    url = _parsed(connection, folder, source)
    backend = origin.database = url.get_backend_name()
    try:
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, connect_args=_options(url, timeout))
        with within_deadline(engine.connect, timeout) as database:
            if backend in _READ_ONLY:
                database.exec_driver_sql(_READ_ONLY[backend])
            # Sent as typed, so that % and : keep their meaning in SQL.
            rows = database.execution_options(no_parameters=True, stream_results=True).exec_driver_sql(sql)
            positions, done = selection.positions(list(rows.keys()), source), 0
            type_codes = [str(column[1]) for column in rows.cursor.description]
            for batch in rows.partitions(selection.chunk_rows() // 4):
                yield RawChunk(
                    _frame(batch, positions, [_FLOAT32.get((backend, code)) for code in type_codes]),
                    numbered_places(source, "row", range(done + 1, done + 1 + len(batch))),
                )
                done += len(batch)
    except ImportError as error:
        raise Error(f"{source}: the driver for {backend} is not installed ({error}).") from None
    except (sqlalchemy.exc.SQLAlchemyError, OSError, ValueError) as error:
        cause = (str(getattr(error, "orig", None) or error).strip() or type(error).__name__).splitlines()[0]
        raise Error(f"{source}: the database did not give the rows ({_scrubbed(cause, url)}).") from None


def _frame(
    rows: Sequence[Sequence[Any]], positions: dict[str, int], types: Sequence[pl.DataType | None]
) -> pl.DataFrame:
    typed = {name: index for name, index in positions.items() if types[index]}
    as_text = text_frame(rows, {name: index for name, index in positions.items() if name not in typed})
    return as_text.hstack([pl.Series(name, [row[at] for row in rows], types[at]) for name, at in typed.items()])


def _options(url: "URL", timeout: float) -> dict[str, Any]:
    if url.get_backend_name() == "sqlite":
        # Its `timeout` is the wait for a writer to release the file.
        return {"check_same_thread": False} | ({} if "timeout" in url.query else {"timeout": timeout})
    is_set = "connect_timeout" in url.query or "PGCONNECT_TIMEOUT" in os.environ
    # psycopg would give up by itself after 130 seconds.
    return {"connect_timeout": math.ceil(timeout) + 1} if url.drivername.endswith("+psycopg") and not is_set else {}


def _parsed(connection: str, folder: Path, source: str) -> "URL":
    import sqlalchemy

    try:
        url = sqlalchemy.make_url(connection.strip())
    except (sqlalchemy.exc.ArgumentError, ValueError):
        url = None
    # A second @ would spill the rest of the password into the host, and from there into the driver's errors.
    if url is None or "@" in f"{url.host}{url.database if url.host else ''}":
        raise Error(
            f"{source}: `connection` is not a database URL such as sqlite:///scores.db. "
            "In a password, write @ as %40 and / as %2F."
        )
    # Before version 2.1, SQLAlchemy would choose psycopg2, which the extra does not install.
    if url.drivername in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite":
        return url
    path = folder / (url.database or "")
    if not path.is_file():
        raise Error(f"{source}: there is no SQLite database at {path}.")
    return url.set(database=str(path))


def _scrubbed(message: str, url: "URL") -> str:
    parameters = [value for values in url.normalized_query.values() for value in values]
    for secret in filter(None, [url.password, *(value for value in parameters if len(value) > 3)]):
        message = message.replace(secret, "***").replace(quote(secret, safe=""), "***")
    return message.replace(f'"{url.username}"', '"***"').replace(f"'{url.username}'", "'***'")
