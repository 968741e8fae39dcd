"""Defines the single models and repeats that an entry of `models` expands to, and their order."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from cmx_report.data.sources.locate import File
from cmx_report.support import limits
from cmx_report.support.errors import Error, quoted

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)


class Variant(NamedTuple):
    """A model's name and a repeat, as the data spells them. Each is empty where the entry has only one."""

    model: str = ""
    repeat: str = ""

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
