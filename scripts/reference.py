"""Rewrites the tables in the docs that follow from the code. A test fails while one is out of date."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from cmx_report import metrics
from cmx_report.config import schema
from cmx_report.config.combinations import CONFLICTS
from cmx_report.support import limits

DOCS = Path(__file__).parents[1] / "docs"
_MARKED = re.compile(r"(<!-- scripts/reference\.py: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)

# Each section of the config, by the heading of its table and the prefix of its keys there.
PLACES: dict[tuple[str, str], type[BaseModel]] = {
    ("Top level", ""): schema.Config,
    ("Top level", "positive."): schema.LabelCut,
    ("Top level", "multilabel."): schema.MultilabelConfig,
    ("Top level", "decide_per."): schema.DecidePerConfig,
    ("Top level", "explored.MODEL."): schema.ExploredConfig,
    ("Top level", "thresholds."): schema.ThresholdRange,
    ("Top level", "case_list."): schema.CaseListConfig,
    ("Top level", "mlflow."): schema.MLflowConfig,
    ("`datasets.NAME`", ""): schema.DatasetConfig,
    ("`datasets.NAME`", "where.COLUMN."): schema.Between,
    ("`models.NAME`", ""): schema.ModelConfig,
    ("`models.NAME`", "unreadable."): schema.TreatAs,
    ("`models.NAME`", "measures.NAME."): schema.MeasureConfig,
    ("`models.NAME`", "runs."): schema.RunsConfig,
    ("`models.NAME`", "threshold_by."): schema.ThresholdByConfig,
    ("Reader options", ""): schema.ReaderOptions,
    ("`priorities.NAME`", ""): schema.PriorityConfig,
    ("`priorities.NAME.costs`", ""): schema.CostsConfig,
    ("`priorities.NAME.costs`", "labels.LABEL."): schema.LabelCostsConfig,
    ("A cost that varies by case", ""): schema.CaseCost,
    ("`gates[]`", ""): schema.GateConfig,
    ("`gates[]`", "exception."): schema.ExceptionConfig,
    ("`slices[]`", ""): schema.SliceConfig,
    ("`slices[]`, crossed", ""): schema.CrossedSliceConfig,
    ("`report`", ""): schema.ReportConfig,
    ("`report`", "words."): schema.WordsConfig,
}
LIMITS = {
    "CONFIG_BYTES": "Bytes in a config",
    "CONFIG_DEPTH": "Levels of nesting in a config",
    "CONFIG_VALUES": "Values in a config, with aliases expanded",
    "THRESHOLDS": "Listed thresholds",
    "MODELS": "Models",
    "MODEL_REPEATS": "Repeats, of all models together",
    "MODELS_IN_DETAIL": "Models that `report.top` shows in detail",
    "FOLDS": "Folds",
    "DATASETS": "Datasets",
    "CLASSES": "Classes",
    "LABELS": "Labels of a multilabel task",
    "SLICE_VALUES": "Values of one slice column",
    "VALUES_TO_POOL": "The same, before `pool_below` pools them",
    "CROSSED_COLUMNS": "Columns of one crossed slice",
    "CROSSED_SLICES": "Combinations that occur in one crossed slice",
    "MEASURES": "Measures of one model",
    "PATTERN_CHARACTERS": "Characters in the pattern of `extract`",
    "LISTED_CASES": "Cases of each kind in `case_list`",
    "LARGEST_NUMBER": "A cost, weight, count or limit",
    "LOGO_BYTES": "Bytes in a logo",
    "STATEMENT_CHARACTERS": "Characters in a purpose, a limitation or the reason for an exception",
    "LIMITATIONS": "Limitations",
    "NOTES_CHARACTERS": "Characters in `report.notes`",
    "PDF_BYTES": "Bytes in a PDF that is read back",
    "PDF_PAGES": "Pages in a PDF that is read back",
    "SPARK_NAMES": "On Spark, distinct values in a label, prediction, slice or `where` column",
    "SPARK_CELLS": "On Spark with `cluster`, cells in one table of counts",
}


def _table(header: str, rows: Iterable[Iterable[str]]) -> str:
    rule = "|---" * (header.count("|") + 1)
    return f"| {header} |\n{rule}|\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _values(field: FieldInfo, described: dict[str, Any]) -> str:
    """Gives a sentence with a key's choices and its default, if it has either."""
    value = field.default[0] if isinstance(field.default, list) and field.default else field.default
    value = str(value).lower() if isinstance(value, bool) else value
    choices = [item for form in described.get("anyOf", [described]) for item in form.get("enum", [])]
    if choices:
        *others, last = (f"`{item}` (default)" if item == value else f"`{item}`" for item in choices)
        return f" {', '.join(others)} or {last}."
    return f" Default `{value}`." if isinstance(value, str | int | float) else ""


def _keys(heading: str, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yields the rows of a section's keys, each followed by those of the keys under it."""
    section = PLACES[heading, prefix]
    described = section.model_json_schema()["properties"]
    for name, field in section.model_fields.items():
        if name in section.__annotations__:
            key = field.alias or name
            shown = f"**`{prefix}{key}`**" if field.is_required() else f"`{prefix}{key}`"
            yield shown, f"{field.description}{_values(field, described[key])}"
            for table, inner in PLACES:
                if table == heading and inner.startswith(f"{prefix}{key}."):
                    yield from _keys(heading, inner)


def _rows(heading: str) -> Iterator[tuple[str, str]]:
    """Gives one row to neighbouring keys that share a description."""
    for meaning, rows in groupby(_keys(heading), key=lambda row: row[1]):
        yield ", ".join(key for key, _ in rows), meaning


def keys() -> str:
    def described(heading: str, section: type[BaseModel]) -> str:
        inherited = " It also takes the reader options." if schema.ReaderOptions in section.__bases__ else ""
        return f"### {heading}\n\n{section.__doc__}{inherited}\n\n{_table('Key | Meaning', _rows(heading))}"

    return "\n".join(described(heading, section) for (heading, prefix), section in PLACES.items() if not prefix)


def _metrics(listed: Iterable[metrics.Metric]) -> str:
    def row(metric: metrics.Metric) -> tuple[str, str]:
        names = [metric.name, *(alias for alias, name in metrics.ALIASES.items() if name == metric.name)]
        return ", ".join(f"`{item}`" for item in names), metric.meaning

    return _table("Name | Meaning", map(row, listed))


def combinations() -> str:
    """Gives one line to the conflicts that share their first feature."""
    others: dict[str, list[str]] = {}
    for first, second, _ in CONFLICTS:
        others.setdefault(first.name, []).append(second.name)
    rows = [(first, "; ".join(seconds)) for first, seconds in others.items()]
    return _table("Feature | Cannot go with", sorted(rows, key=lambda row: row[0].replace("`", "")))


TABLES = {
    "combinations": combinations,
    "keys": keys,
    "at_threshold": lambda: _metrics([*metrics.AT_THRESHOLD.values(), metrics.COST]),
    "without_threshold": lambda: _metrics(metrics.WITHOUT_THRESHOLD.values()),
    "on_request": lambda: _metrics(metrics.ON_REQUEST.values()),
    "of_measures": lambda: _metrics(metrics.OF_MEASURES.values()),
    "of_data": lambda: _metrics(metrics.OF_DATA.values()),
    "of_review": lambda: _metrics(metrics.OF_REVIEW.values()),
    "of_all_labels": lambda: _metrics(metrics.OF_ALL_LABELS.values()),
    "averages": lambda: _metrics(metrics.AVERAGES.values()),
    "limits": lambda: _table(
        "What | At most", ((what, f"{getattr(limits, name):,.0f}") for name, what in LIMITS.items())
    ),
}


def refreshed(page: str) -> str:
    return _MARKED.sub(lambda found: f"{found[1]}{TABLES[found[2]]()}{found[3]}", page)


if __name__ == "__main__":
    for path in DOCS.glob("*.md"):
        page = path.read_text("utf-8")
        if (current := refreshed(page)) != page:
            path.write_text(current, "utf-8")
