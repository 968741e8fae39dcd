"""`cmx-report init`: a config that runs as it is, with every guess marked."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import ValidationError

from cmx_report import limits
from cmx_report.config.labels import Names, loose
from cmx_report.config.schema import ReaderOptions
from cmx_report.data.cells import ABSENT, as_numbers, as_text
from cmx_report.data.inputs import Inputs
from cmx_report.data.joins import joined
from cmx_report.data.piece import Piece, Wanted
from cmx_report.errors import Error, examples
from cmx_report.stats.arrays import Array

_LABEL = re.compile(r"label|target|truth|actual|outcome|\btrue\b|gold|\bclass\b|\by\b|\bobs|^is\b|diagnos")
_DECISION = re.compile(r"pred|guess|flag|decision|\bhat\b|yhat")
_SCORE = re.compile(r"score|prob|pred|risk|logit|conf|\bp\b|\bs\b|hat\b")
_NOT_A_SCORE = re.compile(r"\b(id|index|row|weight|wt|count|n|fold|unnamed)\b")
_SPLIT_VALUES = {"tuning": ("val", "valid", "validation", "dev", "tune", "tuning"), "test": ("test", "holdout", "eval")}
_PAIRS = ({"0", "1"}, {"-1", "1"}, {"false", "true"}, {"no", "yes"})
_MOST_MODELS = 8


@dataclass(eq=False)
class _Column:
    name: str
    piece: Piece

    @property
    def words(self) -> str:
        return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name)).casefold()

    @cached_property
    def written(self) -> pl.Series:
        column = as_text(self.piece.frame[self.name])
        return column.set(
            column.str.to_lowercase().is_in([each for each in ABSENT if each != "none"]).fill_null(False), None
        )

    @cached_property
    def values(self) -> list[str]:
        """The distinct values, commonest first, or none if they are too many to be classes."""
        counts = self.written.drop_nulls().rename("value").value_counts(name="rows")
        by_key: dict[str, str] = {}
        for value in (
            counts.sort(["rows", "value"], descending=[True, False])["value"] if len(counts) <= limits.CLASSES else ()
        ):
            by_key.setdefault(loose(value), value)
        return list(by_key.values())

    @cached_property
    def numbers(self) -> Array | None:
        try:
            numbers = as_numbers(self.piece, [self.name], None)[self.name]
        except Error:
            return None
        known = numbers[~np.isnan(numbers)]
        return known if len(known) and np.isfinite(known).all() else None

    @property
    def is_fractional(self) -> bool:
        return self.numbers is not None and bool((self.numbers % 1).any())

    @property
    def is_probability(self) -> bool:
        return self.is_fractional and self.numbers is not None and self.numbers.min() >= 0 and self.numbers.max() <= 1


def _yaml(value: str) -> str:
    is_plain = re.fullmatch(r"[\w./][\w./-]*", value) and value.lower() != "null"
    return value if is_plain else json.dumps(value.replace("${", "$${"), ensure_ascii=False)


def _comment(words: str) -> str:
    return "# " + "".join(each if each.isprintable() else " " for each in words)


def starter_config(path: str, encoding: str | None = None, sheet: str | None = None) -> str:
    try:
        options = ReaderOptions(encoding=encoding, sheet=sheet)
    except ValidationError as error:
        raise Error(str(error.errors()[0]["ctx"]["error"])) from None
    piece = joined(list(Inputs(Path()).of_files(path, False, options, Wanted(), [])), path)
    # A run refuses to choose among sheets, so the config has to name the one that was read.
    if named := re.fullmatch(r".*, sheet ['\"](.*)['\"], row \d+", piece.place(0)):
        options = options.model_copy(update={"sheet": sheet or named[1]})
    columns = [
        _Column(each.name, piece)
        for each in piece.frame
        if not each.dtype.is_nested() and each.dtype not in (pl.Binary, pl.Duration)
    ]
    label = _label(columns, path)
    others = [each for each in columns if each is not label]
    models, used = _models(label, others, path)
    spare = [each for each in others if each not in used]
    lines = [
        _comment(f"A starter config for {Path(path).name}. Check each line that is marked GUESSED."),
        "# Paths are relative to this file.",
        f"title: {_yaml('Review of ' + Path(path).name)}",
        f"label: {_yaml(label.name)}  # GUESSED: the column of true classes",
        *_classes(label),
        *(
            ["missing: drop  # GUESSED: some rows lack a value, and the report will count them"]
            if any(each.written.has_nulls() for each in (label, *used))
            else []
        ),
        *_optional_columns(spare),
        "",
        *_datasets(path, options, spare, label),
        "",
        "models:  # GUESSED: remove any that is not a model's output",
        *(f"  {_yaml(name)}: {model}" for name, model in models.items()),
        "",
        *_goals(label, used),
    ]
    return "\n".join(lines) + "\n"


def _label(columns: list[_Column], path: str) -> _Column:
    def likelihood(column: _Column) -> tuple[bool, ...]:
        is_named = bool(_LABEL.search(column.words))
        return (
            not _DECISION.search(column.words),
            is_named,
            set(map(loose, column.values)) in _PAIRS,
            len(column.values) == 2,
        )

    possible = [each for each in columns if len(each.values) >= 2 and not each.is_fractional]
    possible = [
        each for each in possible if len(each.values) <= max(2, len(each.written) / 2) or _LABEL.search(each.words)
    ]
    if not possible:
        raise Error(
            f"{path}: no column looks like true classes. The columns are "
            f"{examples((each.name for each in columns), 20)}."
        )
    return max(possible, key=likelihood)


def _classes(label: _Column) -> list[str]:
    if len(label.values) > 2:
        ordered = sorted(label.values, key=lambda value: (len(value) * value.isdigit(), value))
        return [f"classes: [{', '.join(map(_yaml, ordered))}]"]
    if set(map(loose, label.values)) in _PAIRS:
        return []
    return [
        f"positive: {_yaml(label.values[1])}  "
        + _comment(f"GUESSED: the class to detect, as it is rarer than {label.values[0]}")
    ]


def _named_for(column: _Column, classes: list[str]) -> str | None:
    """The class that a column such as p_cat or p3 is named for."""
    endings = [
        each
        for each in classes
        if re.search(rf"(^|[\W_]|^p|^prob){re.escape(each)}[\])]?$", column.name, re.IGNORECASE)
    ]
    return max(endings, key=len, default=None)


def _models(label: _Column, others: list[_Column], path: str) -> tuple[dict[str, str], list[_Column]]:
    known, is_binary = Names(label.values), len(label.values) == 2
    numeric = [each for each in others if each.numbers is not None and not _NOT_A_SCORE.search(each.words)]
    by_class = {name: each for each in numeric if each.is_fractional and (name := _named_for(each, label.values))}
    decisions = [
        each
        for each in others
        if each.values
        and all(known.find(value) is not None for value in each.values)
        and (_DECISION.search(each.words) or not is_binary or each.numbers is None)
    ]
    models, used = {}, []
    if not is_binary and len(by_class) == len(label.values):
        pairs = ", ".join(f"{_yaml(name)}: {_yaml(each.name)}" for name, each in by_class.items())
        models["scores"], used = f"{{scores: {{{pairs}}}}}", list(by_class.values())
    elif is_binary:
        positive = next((each for each in label.values if loose(each) in ("1", "true", "yes")), label.values[1])
        numeric = [
            each
            for each in numeric
            if each not in decisions and (len(by_class) < 2 or _named_for(each, label.values) in (None, positive))
        ]
        likely = [each for each in numeric if each.is_probability or _SCORE.search(each.words)]
        used = (likely or ([] if decisions else [each for each in numeric if each.is_fractional] or numeric))[
            :_MOST_MODELS
        ]
        models = {each.name: f"{{score: {_yaml(each.name)}}}" for each in used}
    models |= {each.name: f"{{prediction: {_yaml(each.name)}}}" for each in decisions[:_MOST_MODELS]}
    if not models:
        raise Error(f"{path}: taking {label.name!r} as the label, no column looks like scores or predictions of it.")
    return models, [*used, *decisions[:_MOST_MODELS]]


def _optional_columns(spare: list[_Column]) -> list[str]:
    lines = []
    for key, pattern in (("id", r"\bid\b"), ("count", r"\b(count|n|freq\w*)\b"), ("weight", r"\b(weights?|wt)\b")):
        if column := next((each for each in spare if re.search(pattern, each.words)), None):
            lines.append(_comment(f"{key}: {_yaml(column.name)}"))
    if slices := [_yaml(each.name) for each in spare if 2 <= len(each.values) <= 12 and not each.is_fractional]:
        lines.append(_comment(f"slices: [{', '.join(slices[:4])}]"))
    return lines


def _datasets(path: str, options: ReaderOptions, spare: list[_Column], label: _Column) -> list[str]:
    source = ", ".join(
        f"{key}: {_yaml(str(value))}" for key, value in {"path": path, **options.model_dump(exclude_none=True)}.items()
    )
    for column in spare:
        found = {
            role: [each for each in column.values if each.casefold() in names] for role, names in _SPLIT_VALUES.items()
        }
        if found["test"] and len(column.values) > 1:
            lines = [
                f"  {role}: {{{source}, where: {{{_yaml(column.name)}: {_yaml(values[0])}}}}}"
                for role, values in found.items()
                if values
            ]
            return [
                "datasets:  " + _comment(f"GUESSED: split by {column.name}"),
                *lines,
                *["tune_on: tuning"] * bool(found["tuning"]),
            ]
    advice = ["# tune_on: 0.5  # before signing: choose the threshold on half the rows, and measure it on the rest"]
    return ["datasets:", f"  test: {{{source}}}", *advice * (len(label.values) == 2)]


def _goals(label: _Column, used: list[_Column]) -> list[str]:
    if len(label.values) > 2:
        return ["# gates: [accuracy >= 0.9]"]
    scores = [each for each in used if each.is_fractional]
    return [
        *(["thresholds: [0.1, 0.3, 0.5, 0.7, 0.9]"] if scores and all(each.is_probability for each in scores) else []),
        "# Until you say what errors cost, they are assumed to cost the same.",
        "# priorities:",
        "#   catch-positives: {costs: {false_negative: 10, false_positive: 1}, search: all}",
        "# gates: [recall >= 0.8]",
    ]
