"""Parses a list or a record that was printed into a text cell, by JSON, Python, NumPy, PyTorch, R, Spark or SQL.

The outcome is made of lists, dicts, text and None. A number stays text until its column's role is known.
"""

import ast
import json
import re
from typing import Any

import polars as pl

_NUMBER = r"(?:[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|nan|NaN)"
_SCALAR_TYPE = r"np\.(?:float|u?int)[0-9]+\(([^()]*)\)"
_ITEM = rf'(?:{_NUMBER}|"{_NUMBER}")'
_FLAT_LIST = rf"^\s*\[\s*{_ITEM}(?:(?:\s*,\s*{_ITEM})*|(?:\s+{_ITEM})*)\s*\]\s*$"
_OPENING = re.compile(r"\s*(?:[\[{(]|[A-Za-z_][\w.]*\()")
_TOKEN = re.compile(
    r"""\s*(?:(?P<quoted>[bu]?(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'))
    | (?P<open>[\[{(]|[A-Za-z_][\w.]*\()
    | (?P<mark>[\]}),:=])
    | (?P<word><[^<>]*>|[^\s\[\]{}(),:="]+))""",
    re.VERBOSE | re.DOTALL,
)
_CLOSING = {"[": "]", "{": "}", "(": ")"}
_NULLS = ("None", "null", "NULL")
_JSON = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


class NotParsedError(ValueError):
    """A cell opens like a list or a record, but is not one. The message continues "This cell ..."."""


def flat_lists(column: pl.Series) -> pl.Series | None:
    """Splits a column in which every cell is a plain list of numbers, with no loop. Any other column gives None."""
    bare = column.str.replace_all(_SCALAR_TYPE, "${1}")
    return bare.str.extract_all(_NUMBER) if bare.str.contains(_FLAT_LIST).all() else None


def parse(cell: str) -> Any:
    """Returns the list or record that a cell holds. Text that does not open like one is returned as it is."""
    if not _OPENING.match(cell):
        return cell
    try:
        try:
            return _JSON.decode(cell)
        except json.JSONDecodeError:
            return _Parser(cell.strip()).whole()
    except RecursionError:
        raise NotParsedError("is nested too deeply") from None


class _Parser:
    """This reads brackets whose items are set apart by commas or, as NumPy prints them, by spaces."""

    def __init__(self, cell: str) -> None:
        self._cell, self._end = cell, 0

    def whole(self) -> Any:
        value = self._value(self._token())
        if self._end != len(self._cell):
            raise NotParsedError("has text after its closing bracket")
        return value

    def _token(self) -> re.Match[str]:
        if not (token := _TOKEN.match(self._cell, self._end)):
            raise NotParsedError("has a bracket or a quote that is not closed")
        self._end = token.end()
        return token

    def _value(self, token: re.Match[str]) -> Any:
        if token["open"]:
            return self._bracket(token["open"][:-1], token["open"][-1])
        if token["quoted"]:
            return _unquoted(token["quoted"])
        if token["mark"]:
            raise NotParsedError(f"has a {token['mark']!r} out of place")
        if token["word"] == "...":
            raise NotParsedError("was shortened with '...' when it was printed, so some of its values are lost")
        return None if token["word"] in _NULLS else token["word"]

    def _bracket(self, function: str, opening: str) -> Any:
        # Each item is a key, if it has one, and the values that only spaces set apart.
        items: list[tuple[str | None, list[Any]]] = [(None, [])]
        while (token := self._token())["mark"] != _CLOSING[opening]:
            key, values = items[-1]
            if token["mark"] == ",":
                items.append((None, []))
            elif token["mark"] in (":", "=") and key is None and opening != "[":
                items[-1] = (_joined(values), [])
            else:
                values.append(self._value(token))
        if len(items) == 1 and items[0][0] is None:
            positional, named = items[0][1], {}
        else:
            items = items[:-1] if items[-1] == (None, []) else items
            positional = [_joined(values) for key, values in items if key is None]
            named = {str(key): _joined(values) for key, values in items if key is not None}
        return _built(function.rpartition(".")[2], opening, positional, named)


def _unquoted(token: str) -> str:
    token = token.lstrip("bu")
    try:
        return str(ast.literal_eval(token)) if "\\" in token else token[1:-1]
    except (SyntaxError, ValueError):
        return token[1:-1]


def _joined(values: list[Any]) -> Any:
    """Returns the one value between two commas. SQL engines print text that has spaces with no quotes."""
    if len(values) <= 1:
        return values[0] if values else None
    if not all(isinstance(value, str) for value in values) or all(re.fullmatch(_NUMBER, value) for value in values):
        raise NotParsedError("sets some values apart by commas and others by spaces")
    return " ".join(values)


def _built(function: str, opening: str, positional: list[Any], named: dict[str, Any]) -> Any:
    """Returns the list, dict or value for a parsed bracket, given the function name before it and its arguments."""
    kinds = [type(value) for value in positional]
    if function == "SparseVector" and kinds == [str, dict]:
        size, cells = positional
        return {"type": "0", "size": size, "indices": list(cells), "values": list(cells.values())}
    if opening == "(" and kinds == [str, list, list] and positional[0].isdecimal():
        return dict(zip(("type", "size", "indices", "values"), ["0", *positional], strict=True))
    if function not in ("", "c", "list") and positional:
        # A wrapper such as array([0.1], dtype=float32) or np.float32(0.1) stands for its first argument.
        if len(positional) == 1 or function == "Tensor":
            return positional[0]
        return positional
    if positional and named:
        raise NotParsedError("has names for only some of its values")
    return named if named or (opening == "{" and not positional) else positional
