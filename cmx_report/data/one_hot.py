"""Interprets the 0 and 1 cells of one-hot and multilabel label columns, once for both engines."""

from collections.abc import Callable, Iterable, Mapping

from cmx_report.config.labels import loose
from cmx_report.data.cells import ABSENT
from cmx_report.data.validation import Problem
from cmx_report.support.errors import quoted

_IS_SET = {"1": True, "true": True, "0": False, "false": False} | dict.fromkeys(ABSENT, False)

_NOT_A_FLAG = Problem(
    "the label is not 0, 1, true or false",
    "Correct it, or check that `label` names the true classes and not a model's scores.",
)
SEVERAL_CLASSES = Problem(
    "more than one class is marked",
    "One-hot labels give each case one class. For multilabel data, write `label` as a list of these columns.",
)
UNKNOWN_LABEL = Problem(
    "the cell is empty, which could mean that the case lacks this label or that nobody has looked",
    "Write 0 or 1, or leave such rows out with `where`.",
)


def flags_of(spellings: Iterable[str | None], cell: Callable[[int], str]) -> list[bool]:
    """Returns whether each distinct value of a column is true. `cell` names where the value at an index occurs."""
    flags = []
    for index, spelling in enumerate(spellings):
        if (flag := _IS_SET.get(loose(spelling or ""))) is None:
            raise _NOT_A_FLAG.error(cell(index), f" ({quoted(spelling)})")
        flags.append(flag)
    return flags


def joint_name(columns: Mapping[str, str]) -> str:
    """Returns the name by which messages refer to all the columns together."""
    names = list(columns.values())
    return " / ".join(names if len(names) <= 3 else [names[0], "...", names[-1]])
