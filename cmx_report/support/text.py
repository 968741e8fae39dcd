"""This module formats the numbers, plurals and lists of every sentence, table and chart."""

import math
import re
from collections.abc import Callable, Iterable
from datetime import date
from decimal import Decimal

UNDEFINED = "undefined"
MINUS = "−"
COMPARISONS = {">=": "at least", ">": "above", "<=": "at most", "<": "below"}
# What the two words mean, wherever a reader first meets them.
GATE = "A gate is a limit on one figure, which a model has to meet to pass."
PRIORITY = "A priority says how you weigh the errors: what each costs, and what a threshold must achieve."
_MONTHS = "January February March April May June July August September October November December"
_PREPOSITION = re.compile(r" (?:of|in|on|for|to|from|by|at|with|without|sent|let|held) ")


def percent(share: float, decimals: int = 1, unit: str = "%") -> str:
    """Shows a share as a percentage, with more digits wherever rounding would claim none or all."""
    value = abs(share) * 100
    if value in (0, 100):
        return f"{MINUS if share < 0 else ''}{value:.0f}{unit}"
    while float(f"{value:.{decimals}f}") in (0, 100):
        if decimals >= 4:
            edge = (">99.9999" if 50 < value < 100 else "<0.0001" if value < 50 else "100.0000") + unit
            return f"{MINUS}({edge})" if share < 0 else edge
        decimals += 1
    return f"{MINUS if share < 0 else ''}{value:,.{decimals}f}{unit}"


def number(value: float, digits: int = 3) -> str:
    """Rounds to significant digits, but keeps every whole digit and does not round a smaller value up to 1."""
    size = abs(value)
    if size == 0:
        return "0"
    if not 1e-6 <= size < 1e15:
        return f"{value:.{digits - 1}e}".replace("-", MINUS)
    decimals = max(digits - 1 - math.floor(math.log10(size)), 0)
    while size < 1 and float(f"{size:.{decimals}f}") == 1 and decimals < 9:
        decimals += 1
    return f"{value:,.{decimals}f}".replace("-", MINUS)


def count(value: float) -> str:
    """Shows a count of cases, which weights can make fractional."""
    return f"{value:,.0f}" if value == round(value) else number(value)


def exact(value: float) -> str:
    """Shows every digit that is needed to type this number back in."""
    if value != 0 and not 1e-9 <= abs(value) < 1e16:
        return repr(float(value))
    return format(Decimal(repr(float(value) + 0.0)).normalize(), "f")


def typed(value: float) -> str:
    """Shows a number that the user chose, in full and with its thousands marked."""
    return format(Decimal(f"{value:.12g}").normalize(), ",f").replace("-", MINUS)


def level(share: float) -> str:
    """Shows a share that the user chose, such as a confidence level, as a percentage in full."""
    return typed(share * 100) + "%"


def limit(value: float, is_percent: bool) -> str:
    """Shows the limit of a check in full."""
    return level(value) if is_percent else typed(value)


def comparison(operator: str) -> str:
    """As in "≥" for ">="."""
    return {">=": "≥", "<=": "≤"}.get(operator, operator)


def signed(formatted: str) -> str:
    """Puts a plus sign before a formatted number that is above zero."""
    return formatted if formatted.startswith(MINUS) or formatted in ("0", "0%") else "+" + formatted


def p_value(value: float) -> str:
    """Shows a p-value to three decimals, or to as many as tell it apart from 0.05."""
    return "<0.001" if value < 0.001 else apart(value, 0.05, lambda shown, extra: f"{shown:.{3 + extra}f}")


def apart(value: float, other: float, show: Callable[[float, int], str]) -> str:
    """Formats `value` with as many extra digits as it takes to look different from `other`."""
    extra = 0
    while extra < 8 and not math.isclose(value, other, rel_tol=1e-11) and show(value, extra) == show(other, extra):
        extra += 1
    return show(value, extra)


def plural(noun: str) -> str:
    """Gives the English plural of a phrase, formed on its head noun, as in 'cases of fraud'."""
    found = _PREPOSITION.search(noun)
    head, rest = (noun[: found.start()], noun[found.start() :]) if found else (noun, "")
    if not head[-1:].isascii():
        return noun
    if head.endswith("sis"):
        return head[:-2] + "es" + rest
    if re.search(r"(ss|us|x|z|ch|sh)$", head):
        return head + "es" + rest
    if re.search(r"[^aeiou]y$", head):
        return head[:-1] + "ies" + rest
    return noun if head.endswith("s") else head + "s" + rest


def counted(amount: float, noun: str, nouns: str | None = None) -> str:
    """Joins a count to its noun, as in '1 case' and '2 cases'."""
    return f"{count(amount)} {noun if amount == 1 else nouns or plural(noun)}"


def listed(items: Iterable[str], most: int = 5, last: str = "and") -> str:
    """Joins items as in 'a, b and c', and counts those beyond `most`."""
    words = list(items)
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def long_date(day: date) -> str:
    """Shows a date as in '5 March 2025'."""
    # Not strftime, whose month names follow the machine's locale.
    return f"{day.day} {_MONTHS.split()[day.month - 1]} {day.year}"


def capital(words: str) -> str:
    """Makes the first letter a capital, and leaves the others as they are."""
    return words[:1].upper() + words[1:]


def printable(line: str) -> str:
    """Puts a space for each control character, which could rewrite a terminal's screen."""
    return "".join(character if character.isprintable() else " " for character in line)
