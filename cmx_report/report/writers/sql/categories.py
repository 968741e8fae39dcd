"""Matches a column of groups or predictions in SQL as the review matched it, whatever the column's type."""

from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal

from sqlglot import exp

from cmx_report.config.labels import loose, value_key
from cmx_report.config.spellings import NUMBER, typed_spellings
from cmx_report.report.writers.sql.dialects import Database, Sql, case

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
        typed = typed_spellings(meanings)
        forms = {form: next(iter(meant)) for form, meant in typed.items() if len(meant) == 1} | dict(meanings)
        self._ambiguous = [form for form in typed if form not in forms]
        if self._holds_numbers:
            forms = {
                other: meaning for form, meaning in forms.items() for other in _with_exponent(form, database.dialect)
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

    def ambiguous(self) -> list[Sql]:
        """Gives a condition on the typed forms that stand for two known spellings, as 1 does for 01 and 001."""
        forms = [self._literal(self._without_zeros(form)) for form in self._ambiguous]
        return [exp.In(this=self._value(), expressions=forms)] if forms else []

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


def _with_exponent(number: str, dialect: str | None) -> Iterator[str]:
    """Yields the ways in which databases print a very small or very large double."""
    if not NUMBER.fullmatch(number) or value_key(number) != loose(number):
        return
    digits, _, written = f"{Decimal(number).normalize():e}".partition("e")
    exponent, (smallest, largest) = int(written), (-3, 6) if dialect == "spark" else (-4, 14)
    if not smallest <= exponent <= largest:
        for mantissa in (digits, digits if "." in digits else f"{digits}.0"):
            yield from (f"{mantissa}e{exponent}", f"{mantissa}e{exponent:+03}")
