"""Decides what the classes are, and which class each spelling of a label or a prediction means."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from cmx_report.config import Config
from cmx_report.config.labels import Names, loose
from cmx_report.data.cells import ABSENT
from cmx_report.errors import Error, examples, quoted, suggestion

MISSING = -1
_PAIRS = (("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"))
_TRUTH = {spelling: bool(index) for pair in _PAIRS for index, spelling in enumerate(pair)}

# For each spelling, commonest first, a way to say where it first occurs.
Spellings = Mapping[str, Callable[[], str]]


def _looks_absent(spelling: str) -> bool:
    return spelling.casefold() in ABSENT


@dataclass(frozen=True)
class Classes:
    # Every class that a label may name.
    known: list[str]
    positive: int | None

    @property
    def names(self) -> list[str]:
        """The task's classes. In a binary task, the negative one and then the positive one."""
        if self.positive is None:
            return self.known
        positive = self.known[self.positive]
        return [self.known[1 - self.positive] if len(self.known) == 2 else f"not {positive}", positive]

    def _find(self, spellings: Spellings) -> dict[str, int | None]:
        names, truths = Names(self.known), [_TRUTH.get(loose(name)) for name in self.known]
        # 1 in one file and true in another are the same class, but 0 beside -1 is a third one.
        may_cross = set(truths) == {False, True} and len(truths) == 2
        may_cross &= not {"0", "-1"} <= set(map(loose, [*spellings, *self.known]))
        found = {}
        for spelling in spellings:
            index = names.find(spelling)
            if index is None and may_cross and loose(spelling) in _TRUTH:
                index = truths.index(_TRUTH[loose(spelling)])
            if index is None:
                found[spelling] = MISSING if _looks_absent(spelling) else None
            else:
                found[spelling] = index if self.positive is None else int(index == self.positive)
        return found

    def of_labels(self, spellings: Spellings) -> dict[str, int]:
        found = self._find(spellings)
        for spelling, index in found.items():
            if index is None:
                hint = suggestion(spelling, self.known)
                raise Error(
                    f"{spellings[spelling]()}: {quoted(spelling)} is not one of the classes. {hint} "
                    "Correct it, list every class in `classes`, or leave its rows out with `where`."
                )
        return {spelling: index for spelling, index in found.items() if index is not None}

    def of_predictions(self, spellings: Spellings) -> tuple[dict[str, int], bool]:
        """Also whether the column was read as flags, such as 1 and 0, and not as class names."""
        present = {loose(spelling) for spelling in spellings if not _looks_absent(spelling)}
        is_named = any(loose(name) in _TRUTH or loose(name).lstrip("-").isdigit() for name in self.known)
        if self.positive is not None and not is_named and present and any(present <= set(pair) for pair in _PAIRS):
            return {each: MISSING if _looks_absent(each) else int(_TRUTH[loose(each)]) for each in spellings}, True
        return self.of_labels(spellings), False


def find_classes(config: Config, labels: Spellings, predictions: Spellings) -> Classes:
    if config.is_multiclass:
        return Classes(config.class_names or [], None)
    known = config.class_names or _observed(config, labels, predictions)
    truths = [_TRUTH.get(loose(name)) for name in known]
    if config.positive is None:
        if sorted(truths, key=str) != [False, True]:
            raise Error(
                f"which of {examples(known)} is the class to detect? Set `positive`, as in positive: {known[-1]}."
            )
        return Classes(known, truths.index(True))
    positive = Names(known).find(config.positive)
    if positive is None and set(truths) == {False, True} and loose(config.positive) in _TRUTH:
        positive = truths.index(_TRUTH[loose(config.positive)])
    if positive is None:
        raise Error(
            f"`positive` is {quoted(config.positive)}, and no label is. {suggestion(config.positive, known)} "
            "If the data truly has none, list both classes in `classes`."
        )
    return Classes(known, positive)


def _observed(config: Config, labels: Spellings, predictions: Spellings) -> list[str]:
    """The two classes that the labels show. A pair such as 0 and 1 is whole even if only one occurs."""
    by_key: dict[str, str] = {}
    for spelling in labels:
        by_key.setdefault(loose(spelling), spelling)
    stated = None if config.positive is None else loose(config.positive)
    real = {key: spelling for key, spelling in by_key.items() if not _looks_absent(spelling) or key == stated}
    if not real:
        raise Error(f"the label column {quoted(config.label)} holds no label.")
    if real.keys() <= _TRUTH.keys() and not {"0", "-1"} <= real.keys() and stated in (None, *_TRUTH):
        pair = next((pair for pair in _PAIRS if real.keys() <= set(pair)), None)
        if pair is None:
            pair = next(pair for pair in _PAIRS if pair[0] in real or ("-1" not in real and pair[1] in real))
        if "-1" in map(loose, predictions) and real.keys() == {"1"}:
            pair = _PAIRS[1]
        # Numbers are shown plainly, since 1.0 is only how a program happened to write 1.
        return [real.get(key, key) if key.isalpha() else key for key in pair]
    if len(real) > 2:
        ordinary = [spelling for key, spelling in real.items() if key != stated][: 1 if stated in real else 2]
        stray = next(each for key, each in real.items() if key != stated and each not in ordinary)
        raise Error(
            f"{labels[stray]()}: {quoted(stray)} is a third label, among {examples(real.values())}. "
            "Correct it, list every class in `classes`, or leave its rows out with `where`."
        )
    known = list(real.values())
    if len(known) == 1 and stated in real:
        # Beside one class, a word such as None can only be the other. NaN and its like never are.
        others = [spelling for key, spelling in by_key.items() if key in ("na", "none", "-") and key != stated]
        others = others or [each for each in predictions if loose(each) not in (stated, *_TRUTH, *ABSENT)]
        known.append(others[0] if others else f"not {known[0]}")
    return known
