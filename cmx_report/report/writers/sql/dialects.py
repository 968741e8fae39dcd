"""The pieces of SQL that databases read differently, where SQLGlot's own translation would change an answer."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from sqlglot import Dialect, exp, parse_one

from cmx_report.config.labels import folded
from cmx_report.support import text

Sql = exp.Expr

_SQLGLOT_NAMES = {"postgresql": "postgres", "sqlserver": "tsql"}
# Unicode's White_Space, which the review strips from a cell.
_WHITE_SPACE = " \t\n\v\f\r\x85\xa0\u1680" + "".join(map(chr, range(0x2000, 0x200B))) + "\u2028\u2029\u202f\u205f\u3000"
# SQLGlot lists the reserved words of three databases. The last few are those that PostgreSQL and SQLite add.
_RESERVED = {
    *(
        word
        for name in ("duckdb", "mysql", "bigquery")
        for word in Dialect.get_or_raise(name).generator_class.RESERVED_KEYWORDS
    ),
    *("autoincrement", "commit", "current_schema", "escape", "nothing", "raise", "system_user", "transaction"),
}
# SQLite's functions take at most 127 arguments.
_MOST_ARGUMENTS = 100
_BEST_OF_ROWS = (
    "(WITH ranked(score, tie, name) AS (VALUES (0)) SELECT name FROM ranked ORDER BY score DESC, tie DESC LIMIT 1)"
)


def number(value: float) -> Sql:
    """A long number gets an exponent, so that it is read as a double and not as a decimal of limited width."""
    written = text.exact(value)
    return exp.Literal(this=written if len(written) <= 15 else _scientific(value), is_string=False)


def double(value: float) -> Sql:
    """A literal of type double, so that a product with it is a double too."""
    written = text.exact(value)
    return exp.Literal(
        this=f"{written}e0" if len(written) <= 15 and "e" not in written else _scientific(value), is_string=False
    )


def _scientific(value: float) -> str:
    return np.format_float_scientific(value, trim="-")


def joined(operator: Callable[..., Sql], parts: Sequence[Sql]) -> Sql:
    """Joins parts by an operator such as `exp.Or`. Brackets halve a long list, since databases limit the depth."""
    if len(parts) > 20:
        halves = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        parts = [exp.Paren(this=joined(operator, half)) for half in halves]
    return reduce(lambda left, right: operator(this=left, expression=right), parts)


def case(branches: Sequence[tuple[Sql, Sql]], otherwise: Sql, operand: Sql | None = None) -> Sql:
    """With an `operand`, each branch has a value to compare it with, in place of a condition."""
    ifs = [exp.If(this=when, true=then) for when, then in branches]
    return exp.Case(this=operand, ifs=ifs, default=otherwise) if ifs else otherwise


@dataclass(frozen=True)
class Database:
    """The database that `sql_dialect` names. Without one, the SQL means the same wherever it runs at all."""

    dialect: str | None
    # The data's own name for each column that the config writes in another letter case, by its `folded` form.
    column_names: Mapping[str, str]
    # Set if the names come from PostgreSQL, which finds one with capitals only in quotes.
    keeps_capitals: bool

    def written(self, expression: Sql) -> str:
        dialect = _SQLGLOT_NAMES.get(self.dialect or "", self.dialect)
        return expression.sql(dialect, copy=False, pretty=True, max_text_width=80)

    def _is_plain(self, name: str, keeps_capitals: bool) -> bool:
        is_word = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name.lower() not in _RESERVED
        return bool(is_word) and not (keeps_capitals and name != name.lower())

    def alias(self, name: str) -> Sql:
        return exp.Identifier(this=name, quoted=bool(self.dialect) or not self._is_plain(name, keeps_capitals=True))

    def column(self, name: str) -> Sql:
        name = self.column_names.get(folded(name), name)
        if self.dialect == "sqlite":
            # SQLite takes a name in double quotes for text if no column has it. It never does so with backticks.
            return exp.Var(this=exp.Identifier(this=name, quoted=True).sql("mysql"))
        if self.dialect == "snowflake" and re.fullmatch(r"\w+", name, re.ASCII):
            name = name.upper()
        is_quoted = bool(self.dialect) or not self._is_plain(name, self.keeps_capitals)
        return exp.Column(this=exp.Identifier(this=name, quoted=is_quoted))

    def name_checks(self, columns: Sequence[str]) -> list[Sql]:
        """Gives a condition that is false, but raises an error wherever a name in double quotes is taken for text.

        MySQL, Spark and BigQuery refuse a cast to TEXT. SQLite refuses the ABS of the lowest integer.
        """
        quoted = [] if self.dialect else [column for column in map(self.column, columns) if column.this.quoted]
        if not quoted:
            return []
        is_text = [exp.EQ(this=exp.cast(column, "text"), expression=self.string(column.name)) for column in quoted]
        lowest = exp.Literal(this=str(-(2**63)), is_string=False)
        check = exp.GT(this=exp.Abs(this=case([(joined(exp.Or, is_text), lowest)], number(0))), expression=number(0))
        lowest.add_comments(["An overflow here means that a column is not in the table."])
        return [check]

    def string(self, value: str) -> Sql:
        if self.dialect == "sqlserver":
            return exp.National(this=value)
        if self.dialect == "spark" and "${" in value:
            # Spark replaces ${name} with a setting, even inside a string.
            return joined(exp.DPipe, list(map(exp.Literal.string, re.split(r"(?<=\$)(?=\{)", value))))
        if not self.dialect and "\\" in value:
            # Some databases read a backslash as an escape. Doubled and then halved, it is the same in all.
            doubled, pair = exp.Literal.string(value.replace("\\", "\\\\")), exp.Literal.string("\\\\")
            return exp.func(
                "REPLACE", doubled, pair, exp.Anonymous(this="SUBSTR", expressions=[pair.copy(), number(1), number(1)])
            )
        return exp.Literal.string(value)

    def times(self, factor: float, column: str) -> Sql:
        """A column's multiple as a double, whether it holds 32 bits, decimals or, in SQLite, text."""
        return exp.Mul(this=double(factor), expression=self.column(column))

    def is_no_number(self, column: str) -> Sql:
        """True of NULL, NaN and, in SQLite, text that is no number. With no dialect it casts to the portable FLOAT."""
        largest, kind = (float(np.finfo(float).max), "double") if self.dialect else (3e38, "float")
        is_number = exp.LT(this=self.column(column), expression=exp.cast(number(largest), kind))
        return exp.Or(this=self.column(column).is_(exp.Null()), expression=exp.Not(this=is_number))

    def trimmed_text(self, column: str) -> Sql:
        """A column of any type as text, without the white space around it."""
        value = (
            exp.cast(self.column(column), "nvarchar(max)", dialect="tsql")
            if self.dialect == "sqlserver"
            else exp.cast(self.column(column), "text")
        )
        if self.dialect == "mysql":
            # Its TRIM removes a whole string, and not each of its characters.
            around = self.string(f"^[{_WHITE_SPACE}]+|[{_WHITE_SPACE}]+$")
            return exp.RegexpReplace(this=value, expression=around, replacement=self.string(""))
        if self.dialect == "postgresql":
            # As escapes, since a database in LATIN1 would refuse the characters themselves.
            one = "".join(f"\\u{ord(character):04x}" for character in _WHITE_SPACE)
            arguments = map(self.string, (f"^[{one}]+|[{one}]+$", "", "g"))
            return exp.Anonymous(this="REGEXP_REPLACE", expressions=[value, *arguments])
        space = self.string(_WHITE_SPACE)
        if self.dialect in ("sqlite", "duckdb", "sqlserver"):
            # These have no escape for a carriage return, and a program that reads the file as text would change it.
            space = exp.DPipe(
                this=self.string(_WHITE_SPACE.replace("\r", "")), expression=exp.Chr(expressions=[number(13)])
            )
        return exp.Trim(this=value, expression=space)

    def exactly(self, value: Sql) -> Sql:
        """The text under a binary collation, where the database's own would ignore accents or letter case."""
        if self.dialect == "sqlserver":
            return exp.Collate(this=value, expression=exp.Var(this="Latin1_General_100_BIN2"))
        return exp.cast(value, "binary", copy=False) if self.dialect == "mysql" else value

    def rounded(self, value: Sql) -> Sql:
        return exp.Round(this=value, decimals=number(0) if self.dialect == "sqlserver" else None)

    def name_of_greatest(self, names: Sequence[str], values: Sequence[Sql]) -> Sql:
        """The name that goes with the greatest value, or with the first of those that tie."""
        literals = list(map(self.string, names))
        tie_breaks = [number(-place) for place in range(len(names))]
        rows = zip(values, tie_breaks, literals, strict=True)
        # DuckDB and Spark would compute GREATEST again for each name, and PostgreSQL and SQLite share no such function.
        if self.dialect in (None, "duckdb"):
            query = parse_one(_BEST_OF_ROWS)
            next(query.find_all(exp.Values)).set("expressions", [exp.Tuple(expressions=list(row)) for row in rows])
            return query
        if self.dialect == "spark":
            structs = exp.Array(expressions=[exp.Struct(expressions=list(row)) for row in rows])
            return exp.Dot(this=exp.Anonymous(this="ARRAY_MAX", expressions=[structs]), expression=exp.Var(this="col3"))
        return case(
            [*zip((value.copy() for value in values), literals, strict=True)], exp.Null(), self._greatest(values)
        )

    def _greatest(self, values: Sequence[Sql]) -> Sql:
        if len(values) > _MOST_ARGUMENTS:
            starts = range(0, len(values), _MOST_ARGUMENTS)
            values = [self._greatest(values[start : start + _MOST_ARGUMENTS]) for start in starts]
        function = "MAX" if self.dialect == "sqlite" else "GREATEST"
        return exp.Anonymous(this=function, expressions=values) if values[1:] else values[0]
