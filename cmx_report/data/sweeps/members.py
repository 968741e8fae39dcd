"""Defines the single models and repeats that an entry of `models` expands to, and their order."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cmx_report.config.labels import EMPTY, TRUTH
from cmx_report.config.schema import ModelConfig
from cmx_report.config.sweeps import repeat_column
from cmx_report.data.sources.locate import File
from cmx_report.support import limits
from cmx_report.support.errors import Error, quoted

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)


class Variant(NamedTuple):
    """A model's name and a repeat, as the data spells them. Each is empty where the entry has only one."""

    model: str = ""
    repeat: str = ""
    # Where `one_for_each` is a list, each of its columns that has a value for this model, with that value.
    parameters: tuple[tuple[str, str], ...] = ()

    @classmethod
    def in_table(cls, spec: ModelConfig, values: Sequence[str | None]) -> "Variant | None":
        """From a row's values in the `layout_columns`. It is None if they name no model."""
        pairs = zip(spec.naming_columns, values, strict=False)
        parameters = tuple((column, value) for column, value in pairs if value is not None)
        repeat = (values[-1] or EMPTY) if repeat_column(spec) else ""
        if spec.one_for_each and not parameters:
            return None
        if not isinstance(spec.one_for_each, list):
            return cls(parameters[0][1] if parameters else "", repeat)
        # A word speaks for itself, and a number or a flag does not.
        words = (f"{column}={value}" if _is_bare(value) else value for column, value in parameters)
        return cls(" ".join(words), repeat, parameters)

    def described(self, entry: str, repeats: str | None) -> str:
        """Names it in a message, as in "the model 'steady' with seed '1'"."""
        model = f"the model {quoted(self.model or entry)}"
        return f"{model} with {repeats} {quoted(self.repeat)}" if self.repeat else model

    def order(self) -> tuple[object, ...]:
        return natural_order(self.model), natural_order(self.repeat)


@dataclass(frozen=True)
class Member:
    """One set of predictions: a model, or one repeat of a model."""

    entry: str
    variant: Variant = Variant()  # noqa: RUF009 (it is immutable)
    # Where it is, in a form that may still hold {dataset}. None stands for the dataset's own table.
    path: str | None = None
    # Its files for each dataset, if finding the member has already found them.
    files: Mapping[str, list[File]] = field(default_factory=dict)
    # Which rows are its own, if it shares a long table.
    rows: Variant | None = None
    parameters: Mapping[str, str] = field(default_factory=dict)
    run_id: str | None = None

    @property
    def model(self) -> str:
        return self.variant.model or self.entry


def _is_bare(value: str) -> bool:
    return bool(_NUMBER.fullmatch(value)) or value.casefold() in (*TRUTH, "none", "null")


def natural_order(name: str) -> tuple[float, list[str], str]:
    """Returns a sort key under which 1e-3 comes before 0.1, and depth9 before depth10. No two names tie."""
    parts = [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name.casefold())]
    return float(name) if _NUMBER.fullmatch(name) else float("inf"), parts, name


def refuse_too_many(at: str, models: int, members: int, remedy: str) -> None:
    """Refuses more models, or more models and repeats, than a review can hold."""
    if models > limits.MODELS:
        raise Error(f"{at}: this is over the limit of {limits.MODELS:,} models. {remedy}")
    if members > limits.MODEL_REPEATS:
        raise Error(
            f"{at}: this is over the limit of {limits.MODEL_REPEATS:,} repeats, of all models together. {remedy}"
        )
