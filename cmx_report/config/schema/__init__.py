"""The schema of a config. The docstrings under the fields become the JSON Schema and docs/config.md."""

import re
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from cmx_report.config.labels import folded
from cmx_report.config.periods import period_text
from cmx_report.config.schema.datasets import Between, DatasetConfig, FileFormat, PlannedCases, ReaderOptions
from cmx_report.config.schema.entities import DecidePer, DecidePerConfig
from cmx_report.config.schema.gates import AcceptedDoubts, ExceptionConfig, GateConfig
from cmx_report.config.schema.labels import LabelCut, Multilabel, MultilabelConfig, Positive
from cmx_report.config.schema.models import (
    ExploredConfig,
    ModelConfig,
    RunsConfig,
    ThresholdByConfig,
    ThresholdRange,
    Thresholds,
)
from cmx_report.config.schema.outputs import MeasureConfig, TreatAs
from cmx_report.config.schema.priorities import CaseCost, CostsConfig, Evidence, LabelCostsConfig, PriorityConfig
from cmx_report.config.schema.report import SECTIONS, ReportConfig, WordsConfig
from cmx_report.config.schema.slices import AnySlice, CaseListConfig, CrossedSliceConfig, SliceConfig
from cmx_report.config.values import ConfigSection, LabelColumns, Name, Number, Text, one_or_many, shorthand_for
from cmx_report.support import limits
from cmx_report.tasks import BinaryTask, MulticlassTask, MultilabelTask, Task

__all__ = [
    "SECTIONS",
    "Between",
    "CaseCost",
    "CaseListConfig",
    "Config",
    "ConfigSection",
    "CostsConfig",
    "CrossedSliceConfig",
    "DatasetConfig",
    "DecidePerConfig",
    "Evidence",
    "ExceptionConfig",
    "ExploredConfig",
    "FileFormat",
    "GateConfig",
    "LabelCostsConfig",
    "LabelCut",
    "MLflowConfig",
    "MeasureConfig",
    "ModelConfig",
    "MultilabelConfig",
    "PriorityConfig",
    "ReaderOptions",
    "ReportConfig",
    "RunsConfig",
    "SliceConfig",
    "ThresholdByConfig",
    "ThresholdRange",
    "TreatAs",
    "WordsConfig",
]  # fmt: skip


SqlDialect = Literal["postgresql", "sqlite", "duckdb", "mysql", "bigquery", "snowflake", "spark", "sqlserver"]
_DIALECT_ALIASES = {
    "postgres": "postgresql",
    "mariadb": "mysql",
    "databricks": "spark",
    "mssql": "sqlserver",
    "tsql": "sqlserver",
}


def _dialect_name(typed: object) -> object:
    """Normalises a database's name, such as SQL Server, to its `SqlDialect`."""
    name = re.sub(r"[\s_-]", "", str(typed)).lower()
    return _DIALECT_ALIASES.get(name, name if name in get_args(SqlDialect) else typed)


class MLflowConfig(ConfigSection):
    """An MLflow server to log the review to, and to read `runs:/` paths from."""

    experiment: Name | None = None
    """Log each review as a new run of this experiment."""
    run_id: Name | None = None
    """Log to this existing run instead."""
    tracking_uri: Text | None = None
    """The server. Left out, MLflow reads `MLFLOW_TRACKING_URI`."""


class Config(ConfigSection):
    """A review of one or more classifiers."""

    title: Name = "Model review"
    """The report's heading."""
    name: Annotated[Name, Field(max_length=200)] | None = None
    """What the history calls this review. Left out, the config file's stem."""
    label: LabelColumns
    """The column of true classes. One-hot labels are `{cat: y_cat, dog: y_dog}`, and multilabel is `[spam, rude]`."""
    positive: Positive | None = None
    """The class to detect. Not needed for 0/1, -1/1, true/false and yes/no."""
    multilabel: Multilabel = False
    """With `true`, each cell of `label` and of a `prediction` is a list of labels."""
    classes: Annotated[list[Name], Field(min_length=2, max_length=limits.CLASSES)] | None = None
    """Every class, in order. Three or more with no `positive` make the task multiclass."""
    id: Name | None = None
    """The column that names each case, to join files and find repeated cases."""
    count: Name | None = None
    """The column of how many identical cases each row stands for."""
    weight: Name | None = None
    """The column of sampling weights, which are not a sample size."""
    cluster: Name | None = None
    """The column that groups rows which are not independent."""
    decide_per: DecidePer | None = None
    """Makes one case of the rows that share a value. A string stands for `column`."""
    fold: Name | None = None
    """The column of cross-validation folds, for out-of-fold scores."""
    missing: Literal["error", "drop"] = "error"
    """What to do, for all models, with a row that lacks a value."""
    unlabelled: Literal["missing", "pending"] = "missing"
    """With `pending`, labelled rows are reweighted to stand for unlabelled ones."""
    proxy_label: Name | None = None
    """A column of cheap labels, such as a judge's, for every row. It needs `pending`."""
    confidence: Annotated[Number, Field(ge=0.6, le=0.999)] = 0.95
    """The level of every interval and bound."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """Seeds resampling and the `tune_on` split."""
    slices: Annotated[list[AnySlice], BeforeValidator(one_or_many)] = []
    """Columns to break the results down by."""
    sites: Name | list[Name] | None = None
    """A column, or three or more datasets: a sample of the places where the model will run."""
    datasets: Annotated[
        dict[
            Name,
            Annotated[
                DatasetConfig, BeforeValidator(shorthand_for("path"), json_schema_input_type=str | DatasetConfig)
            ],
        ],
        Field(min_length=1, max_length=limits.DATASETS),
    ]
    """The labelled data, by name."""
    tune_on: Name | None = None
    """The dataset that chooses thresholds, or the fraction of the first dataset to set aside for that."""
    models: Annotated[dict[Name, ModelConfig], Field(min_length=1, max_length=limits.MODELS)]
    """The models, by name."""
    baseline: Name | None = None
    """The model to compare with. Left out, the first that is not a sweep."""
    candidate: Name | None = None
    """The model that the gates judge. Left out, the best one, but never a baseline that the config refers to."""
    explored: dict[Name, ExploredConfig] = {}
    """Rules that were picked by looking at these datasets. No gate can then pass."""
    thresholds: Thresholds = []
    """The thresholds to try: a list, or a range."""
    priorities: dict[Name, PriorityConfig] = {}
    """The priorities, by name. The first governs the verdict. Left out, all errors cost the same."""
    gates: Annotated[
        list[Annotated[GateConfig, BeforeValidator(shorthand_for("check"), json_schema_input_type=str | GateConfig)]],
        BeforeValidator(one_or_many),
    ] = []
    """The gates, judged on every dataset but the one that tunes."""
    planned_cases: PlannedCases | None = None
    """Each judged dataset's final number of labelled cases, which keeps early looks valid."""
    accept: AcceptedDoubts = {}
    """The doubts to let through, as `CODE: reason`."""
    report: ReportConfig = Field(default_factory=ReportConfig)
    """How the report looks."""
    case_list: (
        Annotated[CaseListConfig, BeforeValidator(shorthand_for("top"), json_schema_input_type=int | CaseListConfig)]
        | None
    ) = None
    """Lists the costliest errors. A number stands for `top`."""
    drift_from: Name | None = None
    """What `psi` compares with: a dataset, `first` or `previous`. Left out, that of `tune_on`, or the first run."""
    period: Annotated[Name, AfterValidator(period_text)] | None = None
    """What the data covers, which orders the history: a number, an ISO date or a week such as 2027-W01."""
    history: Text | None = None
    """An SQLite file that records every run, for trends and `previous` gates."""
    mlflow: MLflowConfig | None = None
    """Where to log reviews and read runs."""
    timeout: Annotated[Number, Field(gt=0, le=86_400)] = 300
    """The seconds that a server may take to answer."""
    sql_dialect: Annotated[SqlDialect, BeforeValidator(_dialect_name)] | None = None
    """The database that rule.sql is for. Left out, portable SQL."""
    engine: Literal["local", "spark"] = "local"
    """Where the rows are summarised."""

    @property
    def stated_classes(self) -> list[str] | None:
        """`classes`, or else the keys of one-hot labels."""
        labels = map(self.label_of, self.datasets)
        return self.classes or next((list(label) for label in labels if isinstance(label, dict)), None)

    @property
    def class_names(self) -> list[str] | None:
        bound_to_scores = (list(model.scores_by_class) for model in self.models.values())
        return self.stated_classes or next((names for names in bound_to_scores if len(names) > 2), None)

    @property
    def label_name(self) -> str:
        """What the labels are called. One-hot labels have no name of their own."""
        return self.label if isinstance(self.label, str) else "label"

    @property
    def task(self) -> Task:
        """The kind of task. Classes or labels that only the data names are not yet in it."""
        if isinstance(self.label, list):
            return MultilabelTask(tuple(self.label))
        if self.multilabel:
            by_label = (list(model.by_label) for model in self.models.values())
            return MultilabelTask(tuple(self.classes or max(by_label, key=len)))
        names = self.class_names or []
        return MulticlassTask(tuple(names)) if self.positive is None and len(names) > 2 else BinaryTask()

    @property
    def is_multilabel(self) -> bool:
        return isinstance(self.label, list) or bool(self.multilabel)

    @property
    def label_separator(self) -> str | None:
        return self.multilabel.separator if isinstance(self.multilabel, MultilabelConfig) else None

    @property
    def positive_class(self) -> str | None:
        """`positive`, if it names a class."""
        return self.positive if isinstance(self.positive, str) else None

    @property
    def label_cut(self) -> float | None:
        """The number from which a label is positive, if `positive` gives one."""
        return self.positive.start if isinstance(self.positive, LabelCut) else None

    @property
    def measure_names(self) -> list[str]:
        return list(dict.fromkeys(name for model in self.models.values() for name in model.measures))

    def measure_keys(self, model: str) -> list[str]:
        """The metrics that a model has of its unreadable answers and its measures."""
        of_measures = (f"{metric}[{name}]" for name in self.models[model].measures for metric in ("mean", "p95"))
        return ["unreadable_rate", *of_measures] if self.counts_unreadable(model) else list(of_measures)

    def counts_unreadable(self, model: str) -> bool:
        """Whether a model's share of unreadable answers is measured. Without `unreadable`, only if that is asked."""
        asked = [*(gate.check.metric for gate in self.gates), *(self.report.metrics or ())]
        spec, is_asked = self.models[model], "unreadable_rate" in [*asked, *(self.report.slice_metrics or ())]
        return bool(spec.prediction and (spec.unreadable or is_asked))

    @property
    def tuning_fraction(self) -> float | None:
        if self.tune_on is None or self.tune_on in self.datasets:
            return None
        return float(self.tune_on.rstrip("% ")) / (100 if self.tune_on.endswith("%") else 1)

    @property
    def has_review(self) -> bool:
        """Whether any rule can send cases to review."""
        return self.has_review_cost or any(map(self.freezes_review, self.models))

    @property
    def has_review_cost(self) -> bool:
        return any(priority.review_cost is not None for priority in self.priorities.values())

    def freezes_review(self, model: str) -> bool:
        """Whether a model states which cases are reviewed. In a multiclass task, its `threshold` does."""
        spec, task = self.models[model], self.task
        return spec.freezes_band or (spec.threshold is not None and not (task.has_threshold or self.is_multilabel))

    @property
    def has_ids(self) -> bool:
        """Whether every dataset has an `id` column."""
        return all(self.column(name, "id") for name in self.datasets)

    @property
    def entity_column(self) -> str | None:
        return self.decide_per.column if self.decide_per else None

    def row_id(self, dataset: str) -> str | None:
        """A dataset's `id`, unless that names the entity of `decide_per`, and so is repeated."""
        column = self.column(dataset, "id")
        return None if folded(column) == folded(self.entity_column) else column

    def with_entity_as_word(self) -> "Config":
        """The config with a case named after the column of `decide_per`, unless it has a word of its own."""
        words, noun = self.report.words, self.decide_per and self.decide_per.noun
        if not noun or "case" in words.model_fields_set:
            return self
        report = self.report.model_copy(update={"words": words.model_copy(update={"case": [noun]})})
        return self.model_copy(update={"report": report})

    @property
    def has_pending_labels(self) -> bool:
        return self.unlabelled == "pending"

    @property
    def may_lack_labels(self) -> bool:
        return self.has_pending_labels or self.missing == "drop"

    @property
    def drift_dataset(self) -> str | None:
        """The dataset that scores are compared with. None stands for a run of the history."""
        name = self.drift_from or self.tune_on
        return name if name in self.datasets else None

    @property
    def has_sweep(self) -> bool:
        return any(model.is_sweep for model in self.models.values())

    @property
    def baseline_name(self) -> str | None:
        """`baseline`, or else the first model that is not a sweep. None if there is neither."""
        return self.baseline or next((name for name, model in self.models.items() if not model.is_sweep), None)

    @property
    def incumbent(self) -> str | None:
        """The model that cannot be the candidate by default: one that was named, or that a gate refers to."""
        is_referred_to = any(gate.check.reference == "baseline" for gate in self.gates)
        return self.baseline_name if self.baseline or is_referred_to else None

    @property
    def locations(self) -> list[str]:
        """Every `path` and `glob`."""
        of_datasets = (dataset.path or dataset.glob for dataset in self.datasets.values())
        return list(filter(None, [*of_datasets, *(model.path for model in self.models.values())]))

    @property
    def all_gates(self) -> list[GateConfig]:
        """`gates`, and then the check of each exception."""
        return [*self.gates, *filter(None, (gate.milder for gate in self.gates))]

    @property
    def site_column(self) -> str | None:
        return self.sites if isinstance(self.sites, str) else None

    @property
    def slicings(self) -> list[SliceConfig | CrossedSliceConfig]:
        """The entries of `slices`, and the slicings that only a gate, `sites` or a `threshold_by` mentions."""
        by_columns = {frozenset(spec.column for spec in entry.columns): entry for entry in self.slices}
        grouping = ([model.threshold_by.column] for model in self.models.values() if model.threshold_by)
        sites = [self.site_column] if self.site_column else []
        for columns in filter(None, [*(gate.slice_columns for gate in self.gates), *grouping, sites]):
            specs = [SliceConfig(column=column) for column in columns]
            by_columns.setdefault(frozenset(columns), CrossedSliceConfig(columns=specs) if specs[1:] else specs[0])
        return list(by_columns.values())

    @property
    def all_slices(self) -> list[SliceConfig]:
        """Every column of `slicings` once, with its settings."""
        by_column: dict[str, SliceConfig] = {}
        for spec in (spec for entry in self.slicings for spec in entry.columns):
            if spec.column not in by_column or not spec.is_plain:
                by_column[spec.column] = spec
        return list(by_column.values())

    @property
    def listed_columns(self) -> list[str]:
        return self.case_list.columns if self.case_list else []

    def label_of(self, dataset: str) -> str | dict[str, str]:
        """A dataset's column of labels, or each class's or label's column if there are several."""
        if isinstance(self.label, list):
            return {label: label for label in self.label}
        return self.datasets[dataset].label or self.label

    def label_columns(self, dataset: str) -> tuple[str, ...]:
        label = self.label_of(dataset)
        return (label,) if isinstance(label, str) else tuple(label.values())

    def has_scores(self, model: str) -> bool:
        """Whether a model gives scores. The confidence in one of three or more classes does not amount to that."""
        spec = self.models[model]
        return not spec.prediction or bool(spec.prediction_score and self.task.has_threshold)

    def column(self, dataset: str, role: Literal["id", "count", "weight", "cluster"]) -> str | None:
        name: str | None = getattr(self.datasets[dataset], role) or getattr(self, role)
        return name

    def plan_of(self, dataset: str) -> int | None:
        """A dataset's `planned_cases`. The top-level one is not for a dataset that only tunes."""
        return self.datasets[dataset].planned_cases or (None if dataset == self.tune_on else self.planned_cases)

    @property
    def has_plan(self) -> bool:
        return any(map(self.plan_of, self.datasets))

    def thresholds_of(self, model: str) -> list[float]:
        own = self.models[model].thresholds
        return self.thresholds if own is None else own
