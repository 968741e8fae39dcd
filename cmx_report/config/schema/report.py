"""How the report looks, and the words that it uses."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from cmx_report.config.checks import metric_name
from cmx_report.config.values import (
    ConfigSection,
    Name,
    Text,
    one_or_many,
)
from cmx_report.support import limits
from cmx_report.support.errors import quoted, suggestion

Statement = Annotated[Text, Field(max_length=limits.STATEMENT_CHARACTERS)]
MetricName = Annotated[str, AfterValidator(metric_name)]
NounForms = Annotated[
    list[Text],
    Field(min_length=1, max_length=2),
    BeforeValidator(one_or_many, json_schema_input_type=str | list[str]),
]


class WordsConfig(ConfigSection):
    """Your own names for things: a singular, or `[singular, plural]`."""

    false_negative: NounForms = ["miss"]
    """A positive that was not flagged."""
    false_positive: NounForms = ["false alarm"]
    """A negative that was flagged."""
    case: NounForms = ["case"]
    """What one row is, such as a payment."""
    positive: NounForms | None = None
    """A case of the class to detect, such as a fraud."""
    negative: NounForms | None = None
    """Any other case, such as a genuine payment."""
    classes: dict[Name, Text] = {}
    """A name for each class or label, if the task is not binary."""


SECTIONS = (
    "gates",
    "notes",
    "leaderboard",
    "datasets",
    "sites",
    "models",
    "matrices",
    "priorities",
    "explorer",
    "labels",
    "curves",
    "gains",
    "slices",
    "groups",
    "judge",
    "drift",
    "trend",
    "data",
    "metrics",
    "glossary",
)
DEFAULT_SECTIONS = tuple(name for name in SECTIONS if name != "gains")


def _colour(typed: str) -> str:
    if not re.fullmatch(r"#?([0-9a-fA-F]{3}){1,2}", typed):
        raise ValueError(f'{quoted(typed)} is not a colour. Write one such as "#1f4e79", in quotes.')
    return "#" + typed.lstrip("#")


def _section(typed: str) -> str:
    if not re.fullmatch(r"[\w-]{1,60}", typed, re.ASCII):
        raise ValueError(f"{quoted(typed)} is not a section. {suggestion(typed, SECTIONS)}")
    return typed


class ReportConfig(ConfigSection):
    """How the report looks."""

    orientation: Literal["actual_rows", "predicted_rows"] = "actual_rows"
    """What the rows of a confusion matrix are."""
    words: WordsConfig = Field(default_factory=WordsConfig)
    """Your own names for things, each a singular or `[singular, plural]`."""
    metrics: Annotated[list[MetricName], Field(min_length=1, max_length=40), BeforeValidator(one_or_many)] | None = None
    """The metrics of the appendix. The first five also head the other tables."""
    slice_metrics: (
        Annotated[list[MetricName], Field(min_length=1, max_length=4), BeforeValidator(one_or_many)] | None
    ) = None
    """The metrics shown for each slice. Left out, recall and `fpr`, or accuracy and macro F1."""
    top: Annotated[int, Field(ge=1, le=limits.MODELS_IN_DETAIL)] | None = None
    """How many models are shown in detail, beside the baseline. Left out, 5 where there are over 10."""
    paper: Literal["A4", "Letter"] = "A4"
    """The PDF's page size."""
    purpose: Statement | None = None
    """What the model is approved for, printed on page one."""
    limitations: Annotated[list[Statement], Field(max_length=limits.LIMITATIONS), BeforeValidator(one_or_many)] = []
    """What it is not approved for, or has not been tested on."""
    sign_off: Annotated[list[Text], Field(max_length=6)] = []
    """The roles that get a signature field on page one."""
    logo: Text | None = None
    """An SVG, PNG or JPEG file for the top of page one."""
    accent: Annotated[str, AfterValidator(_colour)] = "#1f4e79"
    """The colour of headings and rules, in quotes."""
    notes: Annotated[Text, Field(max_length=limits.NOTES_CHARACTERS)] | None = None
    """Your remarks, as plain paragraphs and `-` or `1.` lists."""
    sections: Annotated[list[Annotated[str, AfterValidator(_section)]], Field(min_length=1)] | None = None
    """The sections after page one, in order. Left out, all but `gains`."""
    templates: Text | None = None
    """A folder of templates that replace the built-in ones."""
