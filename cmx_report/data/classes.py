"""Finds the classes, and encodes labels, predictions, slices and folds alike in every dataset and engine."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from cmx_report.config import Config
from cmx_report.config.labels import FLAG_PAIRS, TRUTH, Names, loose
from cmx_report.data.cells import ABSENT
from cmx_report.data.keys import LABEL, Key, is_fold
from cmx_report.data.slicing import fold_order, read_by_rules, slice_order
from cmx_report.stats.summaries.sample import FOLD, HAS_LABEL, LABELLED
from cmx_report.support.errors import Error, examples, quoted, suggestion
from cmx_report.tasks import ONE_LABEL

MISSING = -1
_FIX_A_LABEL = "Correct it, list every class in `classes`, or leave its rows out with `where`."
_FIX_A_PREDICTION = "Rename it with the model's `map`, or list every class in `classes`."
# Such names are what a model gives its classes when it was never told theirs.
_NUMBERED = re.compile(r"(?:label|class)[_ -]?([0-9]{1,4})", re.IGNORECASE)

# For each spelling, commonest first, a way to say where it first occurs.
Spellings = Mapping[str, Callable[[], str]]


def _looks_absent(spelling: str) -> bool:
    return spelling.casefold() in ABSENT


@dataclass(frozen=True)
class Classes:
    """This holds the class names that a label may have and, in a binary task, the index of the positive one."""

    # Every class that a label may name.
    known: list[str]
    positive: int | None

    @property
    def names(self) -> list[str]:
        """These are the task's classes. In a binary task, the negative one comes first."""
        if self.positive is None:
            return self.known
        positive = self.known[self.positive]
        return [self.known[1 - self.positive] if len(self.known) == 2 else f"not {positive}", positive]

    def _find(self, spellings: Spellings) -> dict[str, int | None]:
        """Returns each spelling's index into `names`, `MISSING` for one such as NA, or None if it names no class."""
        names, truths = Names(self.known), [TRUTH.get(loose(name)) for name in self.known]
        # 1 in one file and true in another are the same class, but 0 beside -1 is a third one.
        may_cross = set(truths) == {False, True} and len(truths) == 2
        may_cross &= not {"0", "-1"} <= set(map(loose, [*spellings, *self.known]))
        found = {}
        for spelling in spellings:
            index = names.find(spelling)
            if index is None and may_cross and loose(spelling) in TRUTH:
                index = truths.index(TRUTH[loose(spelling)])
            if index is None:
                found[spelling] = MISSING if _looks_absent(spelling) else None
            else:
                found[spelling] = index if self.positive is None else int(index == self.positive)
        return found

    def of_labels(self, spellings: Spellings, remedy: str = _FIX_A_LABEL) -> dict[str, int]:
        """Returns the class index of each spelling, or `MISSING`. A spelling that names no class is refused."""
        found = self._find(spellings)
        for spelling, index in found.items():
            if index is None:
                hint = suggestion(spelling, self.known)
                raise Error(f"{spellings[spelling]()}: {quoted(spelling)} is not one of the classes. {hint} {remedy}")
        return {spelling: index for spelling, index in found.items() if index is not None}

    def of_predictions(self, spellings: Spellings) -> tuple[dict[str, int], bool]:
        """Returns each spelling's class index, and whether they were read as flags such as 1 and 0."""
        present = {loose(spelling) for spelling in spellings if not _looks_absent(spelling)}
        is_named = any(loose(name) in TRUTH or loose(name).lstrip("-").isdigit() for name in self.known)
        if self.positive is not None and not is_named and present and any(present <= set(pair) for pair in FLAG_PAIRS):
            return {
                spelling: MISSING if _looks_absent(spelling) else int(TRUTH[loose(spelling)]) for spelling in spellings
            }, True
        return self.of_labels(spellings, self._remedy_for_predictions(spellings)), False

    def _remedy_for_predictions(self, spellings: Spellings) -> str:
        """Suggests a `map` for names such as LABEL_0. Its classes are filled in only if they are those numbers."""
        numbered = sorted((int(found[1]), found[0]) for found in map(_NUMBERED.fullmatch, spellings) if found)
        if not numbered:
            return _FIX_A_PREDICTION
        names = Names(self.known)
        are_numbers = all(names.find(str(number)) is not None for number, _ in numbered)
        pairs = [f"{spelling}: {number if are_numbers else 'CLASS'}" for number, spelling in numbered]
        shown = ", ".join(pairs if len(pairs) <= 4 else [*pairs[:3], "..."])
        return f"Say which class each name stands for with the model's `map`, as in map: {{{shown}}}."


def refuse_withheld_labels(config: Config, dataset: str, labels: Spellings) -> None:
    """Refuses labels that are all -1. Public test sets use that mark, and it would be read as the negative class."""
    present = [spelling for spelling in labels if not _looks_absent(spelling)]
    if set(map(loose, present)) == {"-1"} and "-1" not in map(loose, config.class_names or ()):
        raise Error(
            f"{labels[present[0]]()}: every label of {quoted(dataset)} is -1, the usual mark for a withheld label. "
            "Review data that has labels. If -1 really is a class, list it in `classes`."
        )


def refuse_unordered_vectors(config: Config, classes: Classes) -> None:
    """Refuses a vector of scores without `classes`, unless the classes are a pair such as 0 and 1."""
    if config.stated_classes or {TRUTH.get(loose(name)) for name in classes.known} == {False, True}:
        return
    if vector := next((model.vector for model in config.models.values() if model.vector), None):
        raise Error(
            f"nothing says which of {examples(classes.known)} each element of {quoted(vector)} scores. "
            "List `classes` in the vector's order."
        )


def find_classes(config: Config, labels: Spellings, predictions: Spellings) -> Classes:
    """Settles the classes and the positive one, from the config or else from the values in the data."""
    if config.task.labels:
        return Classes(list(ONE_LABEL.classes), ONE_LABEL.positive)
    if config.task.positive is None:
        return Classes(config.class_names or [], None)
    known = config.class_names or _observed(config, labels, predictions)
    truths = [TRUTH.get(loose(name)) for name in known]
    if config.positive is None:
        if sorted(truths, key=str) != [False, True]:
            raise Error(
                f"which of {examples(known)} is the class to detect? Set `positive`, as in positive: {known[-1]}."
            )
        return Classes(known, truths.index(True))
    positive = Names(known).find(config.positive)
    if positive is None and set(truths) == {False, True} and loose(config.positive) in TRUTH:
        positive = truths.index(TRUTH[loose(config.positive)])
    if positive is None:
        raise Error(
            f"`positive` is {quoted(config.positive)}, and no label is. {suggestion(config.positive, known)} "
            "If the data truly has none, list both classes in `classes`."
        )
    return Classes(known, positive)


def _observed(config: Config, labels: Spellings, predictions: Spellings) -> list[str]:
    """Returns the two classes that the labels show. A pair such as 0 and 1 is completed if only one occurs."""
    by_key: dict[str, str] = {}
    for spelling in labels:
        by_key.setdefault(loose(spelling), spelling)
    stated = None if config.positive is None else loose(config.positive)
    real = {key: spelling for key, spelling in by_key.items() if not _looks_absent(spelling) or key == stated}
    if not real and config.has_pending_labels:
        # Until a label is in, only the predictions and `positive` can name the classes.
        named = {spelling: place for spelling, place in predictions.items() if not _looks_absent(spelling)}
        is_stated = stated is not None and stated not in map(loose, named)
        return _observed(config, {config.positive or "1": str} if is_stated or not named else named, predictions)
    if not real:
        raise Error(f"the label column {quoted(config.label_name)} holds no label.")
    if real.keys() <= TRUTH.keys() and not {"0", "-1"} <= real.keys() and stated in (None, *TRUTH):
        pair = next((pair for pair in FLAG_PAIRS if real.keys() <= set(pair)), None)
        if pair is None:
            pair = next(pair for pair in FLAG_PAIRS if pair[0] in real or ("-1" not in real and pair[1] in real))
        if "-1" in map(loose, predictions) and real.keys() == {"1"}:
            pair = FLAG_PAIRS[1]
        # Numbers are shown plainly, since 1.0 is only how a program happened to write 1.
        return [real.get(key, key) if key.isalpha() else key for key in pair]
    if len(real) > 2:
        ordinary = [spelling for key, spelling in real.items() if key != stated][: 1 if stated in real else 2]
        stray = next(spelling for key, spelling in real.items() if key != stated and spelling not in ordinary)
        raise Error(
            f"{labels[stray]()}: {quoted(stray)} is a third label, among {examples(real.values())}. {_FIX_A_LABEL}"
        )
    known = list(real.values())
    if len(known) == 1 and stated in real:
        # Beside one class, a word such as None can only be the other. NaN and its like never are.
        others = [spelling for key, spelling in by_key.items() if key in ("na", "none", "-") and key != stated]
        others = others or [spelling for spelling in predictions if loose(spelling) not in (stated, *TRUTH, *ABSENT)]
        known.append(others[0] if others else f"not {known[0]}")
    return known


class Spelling(NamedTuple):
    """A spelling is one distinct value of a categorical column, with its number of rows and where it first occurs."""

    text: str
    rows: int
    place: Callable[[], str]


class HasSpellings(Protocol):
    """This is a dataset whose categorical columns have been read, but not yet encoded."""

    name: str

    def spellings(self) -> Mapping[Key, Sequence[Spelling]]:
        """Returns the distinct values of each label, prediction and slice column."""


@dataclass
class Coding:
    """A coding holds the classes, the slices' names and the integer code of every spelling."""

    classes: list[str]
    # None stands for an empty cell. A spelling that is not here is a missing value.
    codes: dict[Key, dict[str | None, int]] = field(default_factory=dict)
    slice_names: dict[str, list[str]] = field(default_factory=dict)
    # Models whose predictions are flags such as 1 and 0, where the labels are names.
    read_as_flags: list[str] = field(default_factory=list)
    # Models whose prediction -1 was read as the class for "no", though no class is named -1.
    minus_one_read_as: dict[str, str] = field(default_factory=dict)

    def meanings(self, once_pooled: Mapping[str, list[str]]) -> dict[Key, dict[str, str]]:
        """Maps each spelling to its class or slice, for the labels, the predictions and every slice column.

        `once_pooled` has each column's slices after pooling. The spellings of any other slice are left out.
        """
        found = {key: self._named(key, self.classes) for key in self.codes if key[0] in ("label", "decision")}
        for column, names in self.slice_names.items():
            if (key := ("slice", column)) in self.codes:
                kept = set(once_pooled[read_by_rules(column, once_pooled)])
                found[key] = {old: name for old, name in self._named(key, names).items() if name in kept}
        return found

    def _named(self, key: Key, names: list[str]) -> dict[str, str]:
        return {old: names[code] for old, code in self.codes[key].items() if old and code >= 0}


def encode_categories(config: Config, datasets: Sequence[HasSpellings], allows_withheld: bool) -> Coding:
    """Settles the classes and the slices from all the datasets together, and gives each spelling its code.

    With `allows_withheld`, a dataset whose labels are all -1 is accepted.
    """
    by_dataset = {dataset.name: dataset.spellings() for dataset in datasets}
    keys = list(dict.fromkeys(key for found in by_dataset.values() for key in found))

    def pooled(*of_keys: Key) -> Spellings:
        return _commonest_first(one for found in by_dataset.values() for key in of_keys for one in found.get(key, ()))

    if not allows_withheld:
        for name, found in by_dataset.items():
            refuse_withheld_labels(config, name, _commonest_first(found[LABEL]))
    predictions = {name: pooled(("decision", name)) for name, model in config.models.items() if model.prediction}
    renamed = {name: _renamed(found, config.models[name].map) for name, found in predictions.items()}
    every_prediction = {new: predictions[name][old] for name in renamed for old, new in renamed[name].items()}
    classes = find_classes(config, pooled(LABEL), every_prediction)
    refuse_unordered_vectors(config, classes)
    coding = Coding(classes.names)
    for key in keys:
        if key[0] in ("label", "model label"):
            coding.codes[key] = dict[str | None, int](classes.of_labels(pooled(key)).items())
    for name in predictions:
        _code_predictions(coding, classes, name, predictions[name], renamed[name])
    for spec in config.all_slices:
        key = ("slice", spec.column)
        coding.slice_names[spec.column], coding.codes[key] = slice_order(spec, [*pooled(key), None])
    if fold_keys := list(filter(is_fold, keys)):
        coding.slice_names[FOLD], codes = fold_order(config.fold or "", pooled(*fold_keys))
        coding.codes |= dict.fromkeys(fold_keys, codes)
    if config.has_pending_labels:
        coding.slice_names[LABELLED] = list(HAS_LABEL)
    return coding


def _commonest_first(spellings: Iterable[Spelling]) -> Spellings:
    rows: Counter[str] = Counter()
    places: dict[str, Callable[[], str]] = {}
    for spelling in spellings:
        rows[spelling.text] += spelling.rows
        places.setdefault(spelling.text, spelling.place)
    return {text: places[text] for text in sorted(rows, key=lambda text: (-rows[text], text))}


def _renamed(spellings: Iterable[str], renames: Mapping[str, str]) -> dict[str, str]:
    """Returns what each spelling becomes under a model's `map`."""
    keys, targets = Names(list(renames)), list(renames.values())
    return {old: old if (index := keys.find(old)) is None else targets[index] for old in spellings}


def _code_predictions(coding: Coding, classes: Classes, model: str, found: Spellings, renamed: dict[str, str]) -> None:
    codes, is_flags = classes.of_predictions({new: found[old] for old, new in renamed.items()})
    coding.codes["decision", model] = {old: codes[new] for old, new in renamed.items()}
    minus_one = next((spelling for spelling in codes if loose(spelling) == "-1"), None)
    if minus_one is not None and "-1" not in map(loose, classes.known):
        coding.minus_one_read_as[model] = coding.classes[codes[minus_one]]
    elif is_flags:
        coding.read_as_flags.append(model)
