"""Rewrites the tables in the docs that follow from the code. A test fails while one is out of date."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from cmx_report import limits, metrics
from cmx_report.config import schema

DOCS = Path(__file__).parents[1] / "docs"
_MARKED = re.compile(r"(<!-- scripts/reference\.py: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)

PLACES: dict[str, type[BaseModel]] = {
    "Top level": schema.Config,
    "`datasets.NAME`": schema.Dataset,
    "Reader options": schema.ReaderOptions,
    "`datasets.NAME.where.COLUMN`, as a range": schema.Between,
    "`models.NAME`": schema.Model,
    "`thresholds`, as a range": schema.ThresholdRange,
    "`priorities.NAME`": schema.Priority,
    "`priorities.NAME.costs`": schema.Costs,
    "A cost that varies by case": schema.CaseCost,
    "`gates[]`": schema.Gate,
    "`slices[]`": schema.Slice,
    "`report`": schema.Report,
    "`report.words`": schema.Words,
    "`mlflow`": schema.MLflow,
}
LIMITS = {
    "CONFIG_BYTES": "Bytes in a config",
    "CONFIG_DEPTH": "Levels of nesting in a config",
    "CONFIG_VALUES": "Values in a config, with aliases expanded",
    "THRESHOLDS": "Candidate thresholds",
    "MODELS": "Models",
    "DATASETS": "Datasets",
    "CLASSES": "Classes",
    "SLICE_VALUES": "Values of one slice column",
    "LARGEST_NUMBER": "A cost, weight, count or limit",
    "LOGO_BYTES": "Bytes in a logo",
    "NOTES_CHARACTERS": "Characters in `report.notes`",
    "PDF_BYTES": "Bytes in a PDF that is read back",
    "PDF_PAGES": "Pages in a PDF that is read back",
    "SPARK_NAMES": "On Spark, distinct values in a label, slice or `where` column",
    "SPARK_CELLS": "On Spark with `cluster`, cells in one table of counts",
    "SOURCE_SECONDS": "Seconds for a store, a database or MLflow to answer",
}


def _table(header: str, rows: Iterable[Iterable[str]]) -> str:
    rule = "|---" * (header.count("|") + 1)
    return f"| {header} |\n{rule}|\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.default[0] if isinstance(field.default, list) and field.default else field.default
    return f"`{value}`" if isinstance(value, str | int | float) else ""


def _keys(section: type[BaseModel]) -> Iterator[tuple[str, str, str]]:
    described = section.model_json_schema()["properties"]
    for name, field in section.model_fields.items():
        if name in section.__annotations__:
            own = described[field.alias or name]
            choices = [f"`{each}`" for form in own.get("anyOf", [own]) for each in form.get("enum", [])]
            among = f" One of {', '.join(choices)}." if choices else ""
            yield f"`{field.alias or name}`", _default(field), f"{field.description}{among}"


def keys() -> str:
    def described(place: str, section: type[BaseModel]) -> str:
        inherited = " It also takes the reader options." if schema.ReaderOptions in section.__bases__ else ""
        return f"### {place}\n\n{section.__doc__}{inherited}\n\n{_table('Key | Default | Meaning', _keys(section))}"

    return "\n".join(described(*each) for each in PLACES.items())


def _metrics(listed: Iterable[metrics.Metric]) -> str:
    def row(metric: metrics.Metric) -> tuple[str, ...]:
        names = [metric.name, *(alias for alias, name in metrics.ALIASES.items() if name == metric.name)]
        return ", ".join(f"`{each}`" for each in names), metric.meaning, metric.better or "", metric.undefined_when

    return _table("Name | Meaning | Better | Undefined when", map(row, listed))


TABLES = {
    "keys": keys,
    "at_threshold": lambda: _metrics([*metrics.AT_THRESHOLD.values(), metrics.COST]),
    "without_threshold": lambda: _metrics(metrics.WITHOUT_THRESHOLD.values()),
    "averages": lambda: _metrics(metrics.AVERAGES.values()),
    "limits": lambda: _table(
        "What | At most", ((what, f"{getattr(limits, name):,.0f}") for name, what in LIMITS.items())
    ),
}


def refreshed(page: str) -> str:
    return _MARKED.sub(lambda found: f"{found[1]}{TABLES[found[2]]()}{found[3]}", page)


if __name__ == "__main__":
    for path in DOCS.glob("*.md"):
        path.write_text(refreshed(path.read_text("utf-8")), "utf-8")
