"""Defines the syntax of a path: the name of a column, and then steps into its cells."""

import re
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Element:
    """This step takes an element of a list, counted from 0, as in `[1]`."""

    index: int

    def __str__(self) -> str:
        return f"[{self.index}]"


@dataclass(frozen=True)
class MemberStep:
    """This step takes a field of a record, as in `.score` or `["a.b"]`."""

    name: str

    def __str__(self) -> str:
        return f".{self.name}" if re.fullmatch(r"[^.\[\]]+", self.name) else f'["{self.name}"]'


@dataclass(frozen=True)
class Entry:
    """This step takes the one record of a list in which a field has a value, as in `[label=1]`."""

    field: str
    value: str

    def __str__(self) -> str:
        return f"[{self.field}={self.value}]"


Step = Element | MemberStep | Entry

_STEP = re.compile(
    r"""\.(?P<name>[^.\[\]]+)
    | \[\s*(?P<index>[0-9]{1,9})\s*\]
    | \[\s*(?P<quote>["'])(?P<key>.*?)(?P=quote)\s*\]
    | \[(?P<field>[^=\[\]]+)==?\s*(?P<mark>["']?)(?P<value>.*?)(?P=mark)\s*\]""",
    re.VERBOSE,
)


def splits(name: str) -> Iterator[tuple[str, tuple[Step, ...]]]:
    """Yields each way to read a name as a column and its steps. The longest column is first, so a real name wins."""
    yield name, ()
    for start in range(len(name) - 1, 0, -1):
        if name[start] in ".[" and (steps := _steps(name, start)):
            yield name[:start], steps


def _steps(name: str, start: int) -> tuple[Step, ...]:
    """Parses the rest of a name as steps, or gives none if it is something else."""
    steps: list[Step] = []
    while match := _STEP.match(name, start):
        if match["index"]:
            steps.append(Element(int(match["index"])))
        elif match["field"]:
            steps.append(Entry(match["field"].strip(), match["value"]))
        else:
            steps.append(MemberStep((match["name"] or match["key"]).strip()))
        start = match.end()
    return tuple(steps) if start == len(name) else ()
