"""Encodes labels, predictions, slices and folds as integers that are the same in every dataset and engine."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from cmx_report.config import Config
from cmx_report.config.labels import Names, loose
from cmx_report.data.classes import Classes, Spellings, find_classes, refuse_unordered_vectors, refuse_withheld_labels
from cmx_report.data.keys import LABEL, Key, is_fold
from cmx_report.data.slicing import fold_order, read_by_rules, slice_order
from cmx_report.stats.summaries.sample import FOLD, HAS_LABEL, LABELLED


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
        """Maps each spelling to its class or slice, for every column of predictions and every slice column.

        `once_pooled` has each column's slices after pooling. The spellings of any other slice are left out.
        """
        found = {key: self._named(key, self.classes) for key in self.codes if key[0] == "decision"}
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
