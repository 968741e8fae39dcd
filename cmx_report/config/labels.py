"""When two spellings name the same class."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

_NUMERIC = re.compile(r"[-+]?\d{1,40}([.,]0*|\.\d{1,40})?(e[-+]?\d{1,2})?", re.ASCII)


def tidy(spelling: str) -> str:
    return unicodedata.normalize("NFC", spelling).strip()


def loose(spelling: str) -> str:
    """The form in which `1`, `1.0` and ` 1`, or `Yes` and `yes`, are equal."""
    folded = tidy(tidy(spelling).casefold())
    if _NUMERIC.fullmatch(folded):
        whole, _, fraction = format(Decimal(folded.replace(",", ".")), "f").partition(".")
        return f"{whole}.{fraction}".rstrip("0").rstrip(".") if float(whole + "." + fraction) else "0"
    return folded


class Names:
    """Finds a spelling among names. An exact match wins, so `a` and `A` can be two classes."""

    def __init__(self, names: Sequence[str]) -> None:
        self._exact = {tidy(name): index for index, name in enumerate(names)}
        self._loose: dict[str, int | None] = {}
        for index, name in enumerate(names):
            self._loose[loose(name)] = None if loose(name) in self._loose else index

    def find(self, spelling: str) -> int | None:
        return self._exact.get(tidy(spelling), self._loose.get(loose(spelling)))


def value_key(spelling: str) -> str:
    """Like `loose`, for values that may be codes: `007` stays apart from `7`."""
    return tidy(spelling).casefold() if re.match(r"\s*0\d", spelling) else loose(spelling)
