"""What a config may say. The docstrings under the fields become the JSON Schema and docs/config.md."""

import re
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from cmx_report import limits
from cmx_report.config.checks import metric_name
from cmx_report.config.values import (
    Amount,
    CheckText,
    Encoding,
    Fraction,
    Name,
    Number,
    Scalar,
    Section,
    Separator,
    Text,
    one_or_many,
    shorthand_for,
)
from cmx_report.errors import quoted, suggestion

Evidence = Literal["bound", "estimate"]
FileFormat = Literal["csv", "parquet", "arrow", "jsonl", "json", "xlsx"]


class ThresholdRange(Section):
    """Evenly spaced thresholds."""

    start: Number = Field(alias="from")
    """The first threshold."""
    to: Number
    """The last threshold, if a step lands on it."""
    step: Annotated[Number, Field(gt=0)]
    """The distance between thresholds."""

    def values(self) -> list[float]:
        # Decimal steps, because 0.1 + 0.2 as floats is not the 0.3 that the writer meant.
        start, end, step = (Decimal(repr(value)) for value in (self.start, self.to, self.step))
        if end < start:
            raise ValueError("`from` is above `to`. Swap them.")
        if (end - start) / step >= limits.THRESHOLDS:
            raise ValueError(f"this is over the limit of {limits.THRESHOLDS:,} thresholds. Use `search: all` instead.")
        return [float(start + index * step) for index in range(int((end - start) / step) + 1)]


def _expand_range(given: Any) -> Any:
    return ThresholdRange.model_validate(given).values() if isinstance(given, dict) else one_or_many(given)


Thresholds = Annotated[
    list[Number],
    Field(max_length=limits.THRESHOLDS),
    AfterValidator(lambda values: sorted(set(values))),
    BeforeValidator(_expand_range, json_schema_input_type=list[Number] | Number | ThresholdRange),
]


class Between(Section):
    """A range of numbers or dates in `where`."""

    start: Name | None = Field(None, alias="from")
    """Keep rows at or after this number or ISO date."""
    before: Name | None = None
    """Keep rows strictly before this number or ISO date."""


def _to_condition(given: Any) -> Any:
    return Between.model_validate(given) if isinstance(given, dict) else one_or_many(given)


Condition = Annotated[
    list[str] | Between, BeforeValidator(_to_condition, json_schema_input_type=Scalar | list[Scalar] | Between)
]


class ReaderOptions(Section):
    """How a file is read, where that cannot be seen from the file."""

    format: FileFormat | None = None
    """The kind of file, if its name does not say."""
    separator: Separator | None = None
    """The character between fields. Left out, the header shows it."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Needed only where the numbers could be read either way."""
    encoding: Encoding | None = None
    """The text encoding, if it is not UTF-8."""
    skip_rows: Annotated[int, Field(ge=0, le=limits.LARGEST_NUMBER)] | None = None
    """Lines above the header. Left out, the header is found by the column names."""
    sheet: Name | None = None
    """The worksheet. Needed only where several hold the columns."""


class Dataset(ReaderOptions):
    """Where the rows of one dataset come from. A plain string stands for `path`."""

    path: Text | None = None
    """A file, a partitioned folder or a URL. It is literal, and relative to the config file."""
    glob: Text | None = None
    """A pattern whose matches are read as one table."""
    sql: Text | None = None
    """A query, run on `connection`."""
    connection: SecretStr | None = None
    """An SQLAlchemy database URL. It reaches no output."""
    table: Text | None = None
    """A table or view in the catalog, for `engine: spark`."""
    where: dict[Text, Condition] = {}
    """Keep the rows whose columns equal a value, are in a list, or lie in a range."""
    date_format: Text | None = None
    """How dates are written, such as `%d/%m/%Y`."""
    label: Name | None = None
    """Overrides the top-level `label`."""
    id: Name | None = None
    """Overrides the top-level `id`."""
    count: Name | None = None
    """Overrides the top-level `count`."""
    weight: Name | None = None
    """Overrides the top-level `weight`."""
    cluster: Name | None = None
    """Overrides the top-level `cluster`."""


class Model(ReaderOptions):
    """One model's output: exactly one of `score`, `prediction` and `scores`."""

    score: Name | None = None
    """The column of scores."""
    prediction: Name | None = None
    """The column of decisions, for a model without scores."""
    scores: dict[Name, Name] | None = None
    """For each class, the column of its score."""
    threshold: Number | None = None
    """A frozen threshold, which is never tuned."""
    thresholds: Thresholds | None = None
    """This model's own candidate thresholds."""
    positive_when: Literal[">=", ">", "<=", "<"] = ">="
    """How a score is compared with the threshold to flag a case."""
    path: Text | None = None
    """A file of the model's own. `{dataset}` stands for each dataset's name."""
    match: Literal["id", "position"] = "id"
    """How the rows of `path` are paired with the dataset's."""
    about: dict[Name, Name] = {}
    """Facts to print with the model, such as its version."""

    @property
    def columns(self) -> list[str]:
        return list(self.scores.values()) if self.scores else [self.score or self.prediction or ""]


class CaseCost(Section):
    """A cost that varies by case: `column * times + plus`."""

    column: Name
    """The column of amounts."""
    times: Amount = 1
    """Multiplies the amount."""
    plus: Amount = 0
    """Is added to each case."""


class _FixedCost(Section):
    cost: Amount


def _to_cost(given: Any) -> Any:
    if isinstance(given, dict):
        return CaseCost.model_validate(given)
    return _FixedCost.model_validate({"cost": given}).cost


Cost = Annotated[float | CaseCost, BeforeValidator(_to_cost, json_schema_input_type=Amount | CaseCost)]


class Costs(Section):
    """What outcomes cost: both kinds of error, or for a multiclass task a `matrix`."""

    false_negative: Cost | None = None
    """The cost of a miss."""
    false_positive: Cost | None = None
    """The cost of a false alarm."""
    true_positive: Cost | None = None
    """The cost of handling a caught case. Left out, nothing."""
    matrix: dict[Name, dict[Name, Amount]] | None = None
    """Cost by actual class, then predicted class. Errors that are left out cost 1, right answers 0."""
    unit: Text | None = None
    """Printed after each cost."""

    @property
    def by_outcome(self) -> dict[str, float | CaseCost]:
        stated = {"fn": self.false_negative, "fp": self.false_positive, "tp": self.true_positive}
        return {outcome: cost for outcome, cost in stated.items() if cost is not None}


class Priority(Section):
    """What makes one model and threshold better than another."""

    costs: Costs | None = None
    """Choose the lowest cost per case. With neither this nor `maximize`, all errors cost 1."""
    maximize: Annotated[str, AfterValidator(metric_name)] | None = None
    """Choose the highest value of this metric instead."""
    require: Annotated[list[CheckText], BeforeValidator(one_or_many, json_schema_input_type=list[str] | str)] = []
    """Checks that a threshold has to meet."""
    evidence: Evidence = "bound"
    """Whether `require` is met by the confidence bound, or by the value alone."""
    search: Literal["all", "thresholds"] | None = None
    """Where to look. Left out, among `thresholds` if there are any, else everywhere."""
    prevalence: Fraction | None = None
    """The share of positives expected in production, if the data's differs."""


class Gate(Section):
    """A condition for release. A plain string stands for `check`."""

    check: CheckText
    """What has to hold."""
    in_each: Name | None = None
    """Judge it in every slice of this column."""
    min_cases: Annotated[int, Field(ge=0)] = 0
    """Slices with fewer cases, of all classes together, are listed as skipped."""
    evidence: Evidence = "bound"
    """Whether the confidence bound decides, or the value alone."""


class Slice(Section):
    """A column to break the results down by. A plain string stands for `column`."""

    column: Name
    """The column. On its own, each value is a slice."""
    bins: Annotated[list[Number], Field(min_length=1, max_length=limits.SLICE_VALUES - 2)] | None = None
    """Rising edges between numeric slices. An edge belongs to the slice above it."""
    by: Literal["day", "week", "month", "quarter", "year"] | None = None
    """The calendar period of a date column."""

    @model_validator(mode="after")
    def _one_way_to_cut(self) -> Self:
        if self.bins and self.by:
            raise ValueError("give `bins` or `by`, not both.")
        if self.bins and self.bins != sorted(set(self.bins)):
            raise ValueError("`bins` must rise, with no edge repeated.")
        return self


Noun = Annotated[
    list[Text],
    Field(min_length=1, max_length=2),
    BeforeValidator(one_or_many, json_schema_input_type=str | list[str]),
]


class Words(Section):
    """Your own names for things: a singular, or `[singular, plural]`."""

    false_negative: Noun = ["miss"]
    """A positive that was not flagged."""
    false_positive: Noun = ["false alarm"]
    """A negative that was flagged."""


SECTIONS = (
    "gates",
    "notes",
    "models",
    "priorities",
    "explorer",
    "matrices",
    "curves",
    "slices",
    "trend",
    "data",
    "glossary",
)


def _colour(typed: str) -> str:
    if not re.fullmatch(r"#?([0-9a-fA-F]{3}){1,2}", typed):
        raise ValueError(f'{quoted(typed)} is not a colour. Write one such as "#1f4e79", in quotes.')
    return "#" + typed.lstrip("#")


def _section(typed: str) -> str:
    if not re.fullmatch(r"[\w-]{1,60}", typed, re.ASCII):
        raise ValueError(f"{quoted(typed)} is not a section. {suggestion(typed, SECTIONS)}")
    return typed


class Report(Section):
    """How the report looks."""

    orientation: Literal["actual_rows", "predicted_rows"] = "actual_rows"
    """What the rows of a confusion matrix are."""
    words: Words = Field(default_factory=Words)
    """Your own names for the two errors."""
    paper: Literal["A4", "Letter"] = "A4"
    """The PDF's page size."""
    sign_off: Annotated[list[Text], Field(max_length=6)] = []
    """The roles that sign on page one."""
    logo: Text | None = None
    """An SVG, PNG or JPEG file for the top of page one."""
    accent: Annotated[str, AfterValidator(_colour)] = "#1f4e79"
    """The colour of headings and rules, as in `"#1f4e79"`."""
    notes: Annotated[Text, Field(max_length=limits.NOTES_CHARACTERS)] | None = None
    """The reviewer's own remarks, as plain text. A blank line starts a paragraph."""
    sections: Annotated[list[Annotated[str, AfterValidator(_section)]], Field(min_length=1)] | None = None
    """The sections after page one, in order. Left out, all of them."""
    templates: Text | None = None
    """A folder whose files are used in place of the built-in templates of the same name."""


class MLflow(Section):
    """An MLflow server to log the review to, and to read `runs:/` paths from."""

    experiment: Name | None = None
    """Log each review as a new run of this experiment."""
    run_id: Name | None = None
    """Log to this existing run instead."""
    tracking_uri: Text | None = None
    """The server. Left out, MLflow reads `MLFLOW_TRACKING_URI`."""


class Config(Section):
    """A review of one or more classifiers."""

    title: Name = "Model review"
    """The report's heading."""
    label: Name
    """The column of true classes."""
    positive: Name | None = None
    """The class to detect. It may be left out for 0/1, -1/1, true/false and yes/no."""
    classes: Annotated[list[Name], Field(min_length=2, max_length=limits.CLASSES)] | None = None
    """Every class, in order. Three or more with no `positive` make the task multiclass."""
    id: Name | None = None
    """The column that names each case. It joins models' own files and reveals repeats and overlap."""
    count: Name | None = None
    """A column that says how many identical cases a row stands for."""
    weight: Name | None = None
    """A column of sampling weights. They change estimates, and are not a sample size."""
    cluster: Name | None = None
    """A column whose equal values mark rows that are not independent."""
    missing: Literal["error", "drop"] = "error"
    """What to do with a row that lacks a value. A dropped row goes for every model, and is counted."""
    confidence: Annotated[Number, Field(ge=0.6, le=0.999)] = 0.95
    """The level of every interval and bound."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """Seeds resampling and the `tune_on` split."""
    slices: Annotated[
        list[Annotated[Slice, BeforeValidator(shorthand_for("column"), json_schema_input_type=str | Slice)]],
        BeforeValidator(one_or_many),
    ] = []
    """Columns to break the results down by."""
    datasets: Annotated[
        dict[Name, Annotated[Dataset, BeforeValidator(shorthand_for("path"), json_schema_input_type=str | Dataset)]],
        Field(min_length=1, max_length=limits.DATASETS),
    ]
    """The labelled data, by name."""
    tune_on: Name | None = None
    """The dataset that chooses thresholds, or the fraction of the first dataset to set aside for that."""
    models: Annotated[dict[Name, Model], Field(min_length=1, max_length=limits.MODELS)]
    """The models, by name."""
    baseline: Name | None = None
    """The model that the others are compared with. Left out, the first."""
    candidate: Name | None = None
    """The model that the gates judge. Left out, the best one that `baseline` does not name."""
    thresholds: Thresholds = []
    """Candidate thresholds: a list, or a range."""
    priorities: dict[Name, Priority] = {}
    """Ways to choose, by name. The first governs the verdict. Left out, all errors cost the same."""
    gates: Annotated[
        list[Annotated[Gate, BeforeValidator(shorthand_for("check"), json_schema_input_type=str | Gate)]],
        BeforeValidator(one_or_many),
    ] = []
    """Conditions for release, judged on every dataset but the one that tunes."""
    report: Report = Field(default_factory=Report)
    """How the report looks."""
    history: Text | None = None
    """An SQLite file that records every run, for trends and `previous` gates."""
    mlflow: MLflow | None = None
    """An MLflow server."""
    engine: Literal["local", "spark"] = "local"
    """Where the rows are summarised."""

    @property
    def class_names(self) -> list[str] | None:
        bound_to_scores = (list(model.scores or ()) for model in self.models.values() if len(model.scores or ()) > 2)
        return self.classes or next(bound_to_scores, None)

    @property
    def is_multiclass(self) -> bool:
        return self.positive is None and len(self.class_names or ()) > 2

    @property
    def tuning_fraction(self) -> float | None:
        if self.tune_on is None or self.tune_on in self.datasets:
            return None
        return float(self.tune_on.rstrip("% ")) / (100 if self.tune_on.endswith("%") else 1)

    @property
    def baseline_name(self) -> str:
        return self.baseline or next(iter(self.models))

    @property
    def incumbent(self) -> str | None:
        """The model that cannot be the candidate by default: one that was named, or that a gate refers to."""
        is_referred_to = any(gate.check.reference == "baseline" for gate in self.gates)
        return self.baseline_name if self.baseline or is_referred_to else None

    @property
    def all_slices(self) -> list[Slice]:
        """`slices`, and the columns that only a gate mentions."""
        by_column = {each.column: each for each in self.slices}
        for gate in self.gates:
            if gate.in_each:
                by_column.setdefault(gate.in_each, Slice(column=gate.in_each))
        return list(by_column.values())

    def column(self, dataset: str, role: Literal["label", "id", "count", "weight", "cluster"]) -> str | None:
        name: str | None = getattr(self.datasets[dataset], role) or getattr(self, role)
        return name

    def thresholds_of(self, model: str) -> list[float]:
        own = self.models[model].thresholds
        return self.thresholds if own is None else own
