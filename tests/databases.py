"""Five real databases behind one interface, each with a table named `cases`."""

import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from pathlib import Path

import duckdb
import sqlalchemy
from cluster import loopback_session
from servers import mariadb_server, postgres_server
from sqlglot import exp

# Each database's name for a kind of column, where it is not the kind itself.
TYPES = {
    "sqlite": {"enum": "TEXT", "double": "REAL"},
    "duckdb": {"enum": "ENUM('north', 'south')"},
    "postgresql": {"enum": "region", "double": "DOUBLE PRECISION"},
    "mysql": {"enum": "ENUM('north', 'south')", "real": "FLOAT", "timestamp": "DATETIME(6)"},
    "spark": {"enum": "STRING", "text": "STRING", "real": "FLOAT", "timestamp": "TIMESTAMP_NTZ"},
}


@dataclass
class Database:
    dialect: str
    execute: Callable
    # Takes the columns as SQL declares them, and the rows.
    replace_table: Callable
    url: str | None = field(default=None)

    def load(self, **columns):
        """Takes each column as its kind and its values."""
        quoting = "mysql" if self.dialect in ("mysql", "spark") else None
        declared = ", ".join(
            f"{exp.to_identifier(name, quoted=True).sql(quoting)} {TYPES[self.dialect].get(kind, kind)}"
            for name, (kind, _) in columns.items()
        )
        self.replace_table(
            declared, [(i, *row) for i, row in enumerate(zip(*(own for _, own in columns.values()), strict=True))]
        )

    def decided(self, result):
        """Each row's decision by rule.sql, which is read as most programs read a text file."""
        result.write("out", "rule")
        rows = self.execute(f"SELECT {Path('out/rule.sql').read_text('utf-8')} FROM cases ORDER BY place_in_table")
        return [tuple(row) if row[1:] else row[0] for row in rows]


def _of_cursor(dialect, cursor, mark, url=None, stored=lambda value: value):
    def execute(sql):
        cursor.execute(sql)
        return cursor.fetchall()

    def replace_table(declared, rows):
        cursor.execute("DROP TABLE IF EXISTS cases")
        cursor.execute(f"CREATE TABLE cases (place_in_table INTEGER, {declared})")
        values = f"({', '.join([mark] * len(rows[0]))})"
        cursor.executemany(f"INSERT INTO cases VALUES {values}", [tuple(map(stored, row)) for row in rows])

    return Database(dialect, execute, replace_table, url)


@contextmanager
def _connected(url):
    engine = sqlalchemy.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sqlalchemy.NullPool)
    with engine.connect() as connection:
        yield connection.connection.cursor()


@contextmanager
def opened(dialect):
    with tempfile.TemporaryDirectory() as folder:
        if dialect == "sqlite":
            with closing(sqlite3.connect(f"{folder}/cases.db", isolation_level=None)) as connection:
                connection.execute("PRAGMA synchronous = OFF")
                yield _of_cursor(
                    dialect,
                    connection.cursor(),
                    "?",
                    f"sqlite:///{folder}/cases.db",
                    lambda value: str(value) if isinstance(value, date | Decimal) else value,
                )
        elif dialect == "duckdb":
            with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
                yield _of_cursor(dialect, connection, "?")
        elif dialect == "postgresql":
            with postgres_server("word") as url, _connected(url.replace("://", "+psycopg://")) as cursor:
                cursor.execute("CREATE TYPE region AS ENUM ('north', 'south')")
                yield _of_cursor(dialect, cursor, "%s", url)
        elif dialect == "mysql":
            with mariadb_server() as url, _connected(url) as cursor:
                # It has no NaN.
                yield _of_cursor(dialect, cursor, "%s", url, lambda value: value if value == value else None)
        else:
            with loopback_session(Path(folder), {"spark.master": "local[1]"}) as spark:

                def replace_table(declared, rows):
                    spark.createDataFrame(rows, f"place_in_table INT, {declared}").createOrReplaceTempView("cases")

                yield Database(dialect, lambda sql: spark.sql(sql).collect(), replace_table)
