r"""Rewrites CSV that escapes a quote as \", which is Spark's default, as RFC 4180, which doubles it.

The `csv` module's `escapechar` will not do, since Spark leaves a backslash as it is in a field that has no quotes.
"""

import re
from typing import TextIO

from cmx_report.support.errors import Error

LONGEST_FIELD = 1 << 24
_ESCAPE = re.compile(r'\\(["\\])')


class _Quoting:
    """This holds the patterns of one quoting dialect, given the pattern of what may stand between a field's quotes."""

    def __init__(self, inside: str, separators: str) -> None:
        within_field = rf"[^{re.escape(separators)}\n]"
        opened = f'(?<!{within_field})"{inside}'
        self.field = re.compile(f'{opened}"(?!{within_field})', re.DOTALL)
        self.text = re.compile(f'(?:[^"]++|{self.field.pattern})*+', re.DOTALL)
        self.unclosed = re.compile(opened, re.DOTALL)


class QuoteRewriter:
    r"""This rewrites one file, a block of whole records at a time.

    The file counts as Spark's from the first block that holds \", breaks RFC 4180, and is well formed by Spark's rules.
    So a valid "C:\" is never changed.
    """

    def __init__(self, rest: TextIO, separators: str, source: str) -> None:
        """`rest` gives the lines after a block, in case it ends inside a quoted field."""
        self._rest, self._source = rest, source
        self._doubled = _Quoting('(?:[^"]++|"")*+', separators)
        self._escaped = _Quoting(r'(?:[^"\\]++|\\.)*+', separators)
        self._is_escaped = False

    def rewrite(self, block: str, lines_before: int) -> str:
        """Returns the block as RFC 4180, with any lines that had to be read after it."""
        if not self._is_escaped:
            if '\\"' not in block:
                return block
            block, fault = self._check(block, self._doubled)
            if fault is None:
                return block
        block, fault = self._check(block, self._escaped)
        if fault is None:
            self._is_escaped = True
            return self._escaped.field.sub(_with_doubled_quotes, block)
        if self._is_escaped:
            line = lines_before + 1 + block.count("\n", 0, fault)
            raise Error(f'{self._source}, line {line}: a quote here is not closed, or not escaped as \\" like others.')
        return block

    def _check(self, block: str, quoting: _Quoting) -> tuple[str, int | None]:
        """Extends the block while it ends inside quotes. Returns it, and the index of its first faulty quote if any."""
        end = 0
        while (valid := quoting.text.match(block, end)) and (end := valid.end()) < len(block):
            is_open = len(block) - end < LONGEST_FIELD and quoting.unclosed.fullmatch(block, end)
            if not (is_open and (more := self._lines_to_next_quote())):
                return block, end
            block += more
        return block, None

    def _lines_to_next_quote(self) -> str:
        lines, size = [], 0
        for line in self._rest:
            lines.append(line)
            size += len(line)
            if '"' in line or size > LONGEST_FIELD:
                break
        return "".join(lines)


def _with_doubled_quotes(field: re.Match[str]) -> str:
    if "\\" not in field[0]:
        return field[0]
    return '"' + _ESCAPE.sub(r"\1", field[0][1:-1]).replace('"', '""') + '"'
