"""Matches a column of groups or predictions in SQL as the review matched it, whatever the column's type."""

from collections.abc import Collection, Mapping
from decimal import Decimal

from sqlglot import exp

from cmx_report.config.labels import loose, value_key
from cmx_report.facts.spellings import NUMBER, typed_spellings
from cmx_report.render.writers.sql.dialects import Database, Sql, case

# How a column of numbers that was saved as text writes a missing one.
_NO_NUMBER = ("", "na", "nan", "null", "none")


class Categories:
    """A column and the spellings that it is known to hold. It is compared as text, which every type can become."""

    def __init__(self, database: Database, column: str, meanings: Mapping[str, str], seen: Collection[str]) -> None:
        """`meanings` gives the group or class of each spelling, and `seen` those spellings that the data held."""
        self._database, self._column = database, column
        self._holds_numbers = bool(seen) and all(
            NUMBER.fullmatch(loose(one)) or loose(one) in _NO_NUMBER for one in seen
        )
        # A spelling that two meanings could have is left out, unless the data held it.
        forms = {form: next(iter(meant)) for form, meant in typed_spellings(meanings).items() if len(meant) == 1}
        forms |= meanings
        if self._holds_numbers and database.dialect == "spark":
            forms = {
                _as_java_prints(form): meaning for form, meaning in forms.items() if NUMBER.fullmatch(form)
            } | forms
        self._meanings = {self._without_zeros(form): meaning for form, meaning in forms.items()}
        # Classes may differ in letter case alone, and some databases turn İ into a plain i.
        folded = {(form.replace("İ", "i").casefold(), meaning) for form, meaning in self._meanings.items()}
        self._ignores_case = len(folded) == len(dict(folded))

    def mapped(self, outcomes: Mapping[str, Sql], otherwise: Sql) -> Sql:
        """Gives the outcome for each row's group or class."""
        branches = [
            (self._literal(form), outcomes[meaning].copy())
            for form, meaning in self._meanings.items()
            if meaning in outcomes
        ]
        return case(branches, otherwise, self._value())

    def _without_zeros(self, form: str) -> str:
        return form.rstrip("0").rstrip(".") if self._holds_numbers and "." in form else form

    def _literal(self, form: str) -> Sql:
        # The database lowers both sides, since each has its own idea of which letters have a lower case.
        literal = self._database.string(form)
        return exp.Lower(this=literal) if self._ignores_case and form != form.lower() else literal

    def _value(self) -> Sql:
        database = self._database
        value = database.trimmed_text(self._column)
        if self._holds_numbers:
            # A double or a decimal prints 2 as 2.0 or 2.00.
            bare = exp.Trim(this=value.copy(), expression=database.string("0"), position="TRAILING")
            bare = exp.Trim(this=bare, expression=database.string("."), position="TRAILING")
            value = case([(value.like(database.string("%.%")), bare)], value)
        if "" in self._meanings:
            value = exp.Coalesce(this=value, expressions=[database.string("")])
        return database.exactly(exp.Lower(this=value) if self._ignores_case else value)


def _as_java_prints(number: str) -> str:
    """Spark prints a double with an exponent, unless it lies between 0.001 and 10 million."""
    value = Decimal(number)
    if not value or Decimal("0.001") <= abs(value) < 10_000_000 or value_key(number) != loose(number):
        return number
    digits, _, exponent = f"{value.normalize():E}".partition("E")
    return f"{digits if '.' in digits else f'{digits}.0'}E{int(exponent)}"
