"""Reads the `--expect` options of the `plan` command."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from cmx_report import metrics
from cmx_report.config.checks import metric_name, parse_number
from cmx_report.config.labels import folded, loose
from cmx_report.config.schema import Config
from cmx_report.support import limits
from cmx_report.support.errors import Error, examples, quoted, suggestion

_OPTION = re.compile(r"\s*(?P<name>\w+)\s*(?:\[(?P<of>.+)\])?\s*=(?P<value>[^=]+)")
# The metrics that are a share of all cases, and no part of a confusion matrix.
OF_ALL_CASES = ("unreadable_rate", "review_rate", "top_2_accuracy", "top_3_accuracy", "top_5_accuracy")


@dataclass
class Expectations:
    """What the user expects the data to show."""

    # By metric, within the class that it names in brackets. Those that name none are under "".
    figures: dict[str, dict[str, float]] = field(default_factory=dict)
    # Each slice's share of the cases, by column.
    slices: dict[str, list[float]] = field(default_factory=dict)
    design_effect: float | None = None

    def of_class(self, name: str | None) -> dict[str, float]:
        return self.figures.setdefault(loose(name or ""), {})


def read_expectations(config: Config, options: Iterable[str]) -> Expectations:
    found, seen = Expectations(), set[tuple[str, str]]()
    for option in options:
        try:
            if not (parts := _OPTION.fullmatch(option)):
                raise ValueError("write a name, = and a number, as in recall=0.85.")
            name, of = parts["name"].lower(), (parts["of"] or "").strip()
            name = name if name in ("slices", "design_effect") else metric_name(name)
            if (name, loose(of)) in seen:
                raise ValueError("that figure is given twice.")
            seen.add((name, loose(of)))
            if name == "slices":
                found.slices[_column(config, of)] = _shares(parts["value"])
            elif name == "design_effect":
                found.design_effect = _between(parts["value"], 1, limits.LARGEST_NUMBER, "it is 1 or more.")
            else:
                found.of_class(of)[name] = _figure(name, parts["value"])
        except ValueError as error:
            raise Error(f"--expect {quoted(option)}: {error}") from None
    return found


def _between(typed: str, low: float, high: float, rule: str) -> float:
    if not low <= (value := parse_number(typed.strip())) <= high:
        raise ValueError(rule)
    return value


def _figure(name: str, typed: str) -> float:
    if not (metrics.ALL[name].cells or name in ("auroc", *OF_ALL_CASES)) or name == "automatic_accuracy":
        raise ValueError(
            "only AUROC and shares of cases can be given. A cost, F1 and the like follow from recall, prevalence, "
            "and precision or fpr. Any other metric needs a pilot."
        )
    return _between(typed, 0, 1, f"{name} lies between 0 and 1. For a percentage, add the % sign.")


def _column(config: Config, typed: str) -> str:
    columns = {folded(column): column for gate in config.gates for column in gate.slice_columns}
    if not columns:
        raise ValueError("no gate has `in_each`.")
    if folded(typed) not in columns:
        raise ValueError(f"name a column of `in_each` in brackets. {suggestion(typed, columns.values())}")
    return columns[folded(typed)]


def _shares(typed: str) -> list[float]:
    rule = f"give the number of equal slices, up to {limits.SLICE_VALUES:,}, or their shares, as in 0.5,0.3,0.2."
    shares = [_between(part, 1e-9, limits.SLICE_VALUES, rule) for part in typed.split(",")]
    if len(shares) == 1 and shares[0].is_integer():
        return [1 / shares[0]] * int(shares[0])
    if not math.isclose(sum(shares), 1, abs_tol=0.02) or len(shares) > limits.SLICE_VALUES:
        raise ValueError(f"the shares {examples(map('{:g}'.format, shares))} do not sum to 1. Otherwise, {rule}")
    return [share / sum(shares) for share in shares]
