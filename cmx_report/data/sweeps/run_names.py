"""Names the models of a sweep after their MLflow runs."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cmx_report.data.sources.mlflow_search import FoundRun

# A name made of parameters is no use beyond this many characters.
_LONGEST = 60
_SEPARATORS = " -_.,:/=#"


class RunGroup(NamedTuple):
    """The runs of one model, by repeat, and the parameters that they share."""

    parameters: dict[str, str]
    runs: dict[str, FoundRun]

    @property
    def first(self) -> FoundRun:
        return next(iter(self.runs.values()))

    @property
    def parent_names(self) -> set[str]:
        return {run.parent_name for run in self.runs.values()}


def model_names(groups: Sequence[RunGroup], entry: str, repeats: str | None) -> list[str]:
    """Returns a distinct name for each group.

    It is what the runs' names share, or the name of a parent that is theirs alone, or else the parameters that set the
    group apart. Names that clash gain the parameters in which they differ, or else the start of a run's id.
    """
    varying, names = _varying(groups), []
    groups_under = Counter(parent for group in groups for parent in group.parent_names)
    for group in groups:
        name, (parent, *more) = _shared_name(group, repeats), group.parent_names
        is_own = parent and not more and groups_under[parent] == 1
        # Children are often named for the repeat alone, as in seed-1.
        if repeats and is_own and re.fullmatch(rf"{_repeat_word(repeats)}?\d*", name, re.IGNORECASE):
            name = parent
        name = name or _settings(group, varying)
        names.append(name or (entry if len(groups) == 1 else group.first.name))
    for name in [name for name, count in Counter(names).items() if count > 1]:
        indices = [index for index, other in enumerate(names) if other == name]
        apart = _varying([groups[index] for index in indices])
        for index in indices:
            if settings := _settings(groups[index], apart):
                names[index] = f"{name} ({settings})"
    for length in (8, None):
        counts = Counter(names)
        names = [
            f"{name} [{group.first.run_id[:length]}]" if counts[name] > 1 else name
            for name, group in zip(names, groups, strict=True)
        ]
    return names


def _varying(groups: Sequence[RunGroup]) -> list[str]:
    names = sorted({name for group in groups for name in group.parameters})
    return [name for name in names if len({group.parameters.get(name) for group in groups}) > 1]


def _settings(group: RunGroup, names: Sequence[str]) -> str:
    settings = ", ".join(f"{name}={group.parameters[name]}" for name in names if name in group.parameters)
    return settings if len(settings) <= _LONGEST else ""


def _shared_name(group: RunGroup, repeats: str | None) -> str:
    """Returns the runs' one name, or the stem that is left of each when its repeat or its last number is removed."""
    if not repeats or "" in group.runs:
        return group.first.name
    word = _repeat_word(repeats)
    named = [_without(run.name, word + re.escape(repeat) + r"(?!\d)") for repeat, run in group.runs.items()]
    bare = [_without(run.name, rf"(?<![\d.]){re.escape(repeat)}(?!\d)") for repeat, run in group.runs.items()]
    last = [_without(run.name, rf"{word}?(?<!\d)\d+$") for run in group.runs.values()]
    whole = [{run.name} for run in group.runs.values()]
    # One run alone cannot show which part of its name is the repeat, unless the name says so.
    for stems in (whole, named, bare, last) if len(whole) > 1 else (named, whole):
        if shared := set.intersection(*stems) - {""}:
            return min(shared)
    return ""


def _repeat_word(repeats: str) -> str:
    return rf"(?:(?<![^\W_])(?:{re.escape(repeats)}|seed|rep|repeat|run|s|r)[\W_]*)"


def _without(name: str, part: str) -> set[str]:
    """Returns what is left of a name without each one occurrence of a part, and the separators before it."""
    matches = re.finditer(rf"[{re.escape(_SEPARATORS)}]*(?:[(\[]{part}[)\]]|{part})", name, re.IGNORECASE)
    return {(name[: match.start()] + name[match.end() :]).strip(_SEPARATORS) for match in matches}
