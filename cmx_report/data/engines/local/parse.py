"""Parses a chunk's columns into arrays, each as its role asks."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from cmx_report.config import Config
from cmx_report.config.labels import ABSENT
from cmx_report.data.answers import NO_ANSWER
from cmx_report.data.cells import as_numbers, cell_error, factorize, factorize_in_any_order, first_true
from cmx_report.data.chunks import Place, RawChunk
from cmx_report.data.keys import CLUSTER, CONFIDENCE, FOLD_KEY, MARKED, OTHER_SCORE, Key, is_answer, is_label
from cmx_report.data.roles import ColumnRoles
from cmx_report.data.validation import SEVERAL_CLASSES, UNKNOWN_LABEL, flags_of, joint_name, number_checks
from cmx_report.stats.arrays import Array
from cmx_report.support import limits
from cmx_report.support.errors import examples, quoted
from cmx_report.tasks import ONE_LABEL


@dataclass
class ParsedColumns:
    """These are some parsed columns of one chunk of a dataset or a model's file. Each array has the shape (rows,)."""

    arrays: dict[Key, Array] = field(default_factory=dict)
    # What the codes of each categorical column stand for.
    spellings: dict[Key, pl.Series] = field(default_factory=dict)
    # Where each column's rows came from, and the user's name for it.
    columns: dict[Key, tuple[Place, str]] = field(default_factory=dict)

    def update(self, other: "ParsedColumns") -> None:
        self.arrays |= other.arrays
        self.spellings |= other.spellings
        self.columns |= other.columns

    def blank(self, is_blank: Array) -> None:
        """Sets every value of the masked rows to missing."""
        if not is_blank.any():
            return
        for key, values in self.arrays.items():
            if key in self.spellings:
                self.arrays[key] = np.where(is_blank, np.int32(len(self.spellings[key])), values)
                self.spellings[key] = self.spellings[key].extend_constant(None, 1)
            else:
                self.arrays[key] = np.where(is_blank, np.nan, values)


def parse_columns(config: Config, raw: RawChunk, roles: ColumnRoles, decimal: str | None) -> ParsedColumns:
    """Reads the numeric columns as checked numbers, and the categorical ones as codes of their spellings."""
    parsed, numbers = ParsedColumns(), as_numbers(raw, list(roles.numeric.values()), decimal)
    for key, column in roles.numeric.items():
        parsed.arrays[key] = _checked_numbers(config, raw, key, column, numbers[column])
    for key, column in roles.categorical.items():
        if is_label(key) and config.label_cut is not None:
            parsed.arrays[key] = _cut(as_numbers(raw, [column], decimal)[column], config.label_cut)
            parsed.spellings[key] = pl.Series([*ONE_LABEL.classes, None])
            continue
        parsed.arrays[key], spellings = (factorize_in_any_order if key == CLUSTER else factorize)(raw.frame[column])
        most, kind = (limits.FOLDS, "folds") if key == FOLD_KEY else (limits.CLASSES, "classes")
        is_text = column in roles.lists or (is_answer(key) and not raw.frame[column].dtype.is_numeric())
        if key != CLUSTER and not is_text and len(spellings) > 10 * most:
            problem = f"is among more values than the limit of {most:,} {kind}. Is this the right column?"
            raise cell_error(raw, column, 0, problem)
        # Null then stands only for a case that the model has no row for.
        keeps_empty = key[0] == "decision" and config.models[str(key[1])].unreadable
        parsed.spellings[key] = spellings.fill_null(NO_ANSWER) if keeps_empty else spellings
    parsed.columns = {key: (raw.place, column) for key, column in (roles.numeric | roles.categorical).items()}
    for key, columns in roles.one_hot.items():
        if config.is_multilabel:
            marks = [_has_label(raw, column) for column in columns.values()]
            parsed.arrays |= {(MARKED, index): mark for index, mark in enumerate(marks)}
            parsed.arrays[key], parsed.spellings[key] = np.max(marks, axis=0), pl.Series(ONE_LABEL.classes)
        else:
            parsed.arrays[key], parsed.spellings[key] = _marked_classes(raw, columns), pl.Series([*columns, None])
        parsed.columns[key] = raw.place, joint_name(columns)
    return parsed


def _cut(labels: Array, start: float) -> Array:
    """Returns 1 where a numeric label is positive, 0 where it is not, and 2 where it is missing."""
    return np.where(np.isnan(labels), 2, labels >= labels.dtype.type(start)).astype(np.uint8)


def _marked_classes(raw: RawChunk, columns: dict[str, str]) -> Array:
    """Returns the index of each row's hot column, or the number of columns if it has none, with the shape (rows,)."""
    names = list(columns.values())
    codes = np.full(raw.frame.height, len(names), np.int16)
    for index, name in enumerate(names):
        is_marked = _is_marked(raw, name, *factorize(raw.frame[name]))
        if (row := first_true(is_marked & (codes < index))) is not None:
            raise SEVERAL_CLASSES.error(raw.place(row), f", in the columns {examples([names[codes[row]], name])}")
        codes[is_marked] = index
    return codes


def _has_label(raw: RawChunk, column: str) -> Array:
    """Returns a multilabel column as 0 or 1, and refuses an empty cell."""
    codes, spellings = factorize(raw.frame[column])
    is_empty = spellings.fill_null("").str.to_lowercase().is_in(ABSENT).to_numpy()
    if is_empty.any() and (row := first_true(is_empty[codes])) is not None:
        raise UNKNOWN_LABEL.error(raw.cell(column, row))
    return _is_marked(raw, column, codes, spellings).astype(np.int8)


def _is_marked(raw: RawChunk, column: str, codes: Array, spellings: pl.Series) -> Array:
    """Returns a factorized column of flags as a mask of shape (rows,)."""
    flags = flags_of(spellings, lambda code: raw.cell(column, first_true(codes == code) or 0))
    return np.asarray(np.array(flags, bool).take(codes))


def _checked_numbers(config: Config, raw: RawChunk, key: Key, column: str, values: Array) -> Array:
    """Checks a numeric column while its text can still be quoted. Only scores and confidences may stay float32."""
    values = values if key[0] in ("score", OTHER_SCORE, CONFIDENCE) else values.astype(np.float64, copy=False)
    # An amount is checked later, once the classes show which cases can incur it.
    if key[0] != "amount":
        for check in number_checks(config, key, values.dtype == np.float32):
            if (row := first_true(check.fails(values))) is not None:
                raise check.error(raw.cell(column, row), f" ({quoted(raw.frame[column][row])})")
    return values


def widened(scores: Array) -> Array:
    """Converts each float32 to the float64 nearest to its printed decimal, so that 0.1 stays 0.1."""
    return pl.Series(scores).cast(pl.String).cast(pl.Float64).to_numpy()
