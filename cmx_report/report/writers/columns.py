"""Aligns rows of text in columns for a terminal."""

import io
import sys
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from cmx_report.support.text import printable


def aligned(rows: Sequence[Sequence[str]], indent: str = "") -> list[str]:
    """Lays out each row as one line of plain text, in which a wide character takes two columns.

    The lines are the same in a terminal and in a pipe: they have no colour, and are never wrapped or cut.
    """
    table = Table.grid(padding=(0, 2, 0, 0))
    for row in rows:
        # Rich looks for markup and emoji codes in a string, and leaves a `Text` alone.
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(file=io.StringIO(), force_terminal=False, force_jupyter=False, width=sys.maxsize)
    lines = console.render_lines(table, pad=False) if rows else []
    return [(indent + "".join(segment.text for segment in line)).rstrip() for line in lines]
