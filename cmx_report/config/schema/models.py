"""The models, their outputs and their thresholds."""

from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from cmx_report.config.labels import entry_for
from cmx_report.config.schema.datasets import ReaderOptions
from cmx_report.config.schema.outputs import Measures, Pattern, TreatAs, Unreadable
from cmx_report.config.values import (
    ColumnNames,
    Columns,
    ConfigSection,
    Name,
    Number,
    Numbers,
    Scalar,
    Text,
    one_or_many,
    shorthand_for,
)
from cmx_report.support import limits


class ThresholdRange(ConfigSection):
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


class RunsConfig(ConfigSection):
    """The finished MLflow runs that an entry of `models` stands for."""

    experiment: Name
    """The experiment's name."""
    filter: Text | None = None
    """A filter in MLflow's search syntax."""


class ThresholdByConfig(ConfigSection):
    """A threshold for each value of a column. A string stands for `column`."""

    column: Name
    """The column of groups. It is also reported as a slice."""
    min_cases: Annotated[int, Field(ge=1)] = 30
    """A group with fewer cases of either class gets the fall-back threshold."""
    thresholds: Annotated[dict[Name, Number], Field(min_length=1, max_length=limits.SLICE_VALUES)] | None = None
    """Frozen thresholds, by group. The model's `threshold` is then the fall-back."""


class ExploredConfig(ConfigSection):
    """A rule that was picked by looking at the data, in the keys that would freeze it."""

    threshold: Numbers
    """The rule, written as a model's frozen one is."""
    review_from: Number | None = None
    """The rule, written as a model's frozen one is."""
    threshold_by: ThresholdByConfig | None = None
    """The rule, written as a model's frozen one is."""

    def applied_to(self, model: "ModelConfig") -> "ModelConfig":
        """The model with this rule in place of its own."""
        keys = {key: value for key, value in self if value is not None or getattr(model, key) is not None}
        return model.model_copy(update=keys)


class ModelConfig(ReaderOptions):
    """One model, or a sweep. It needs exactly one of `score`, `prediction` and `scores`."""

    score: Name | None = None
    """The column of scores."""
    prediction: Columns | None = None
    """The column of predicted classes or answers, or each label's column of 0 and 1."""
    prediction_score: Name | None = None
    """The column of confidence in `prediction`, from 0 to 1."""
    scores: Columns | None = None
    """Each class's or label's column of scores, or one column of vectors in the order of `classes`."""
    map: dict[Name, Name] = {}
    """Renames the values of `prediction`, as in `{LABEL_0: ham, LABEL_1: spam}`."""
    extract: Pattern | None = None
    """A regular expression whose first group is the answer, as in `'Verdict: (\\w+)'`."""
    unreadable: Unreadable | None = None
    """How an answer that names no class counts: as `wrong`, or by `treat_as`. Left out, it is refused."""
    scale: Literal["logit", "log_probability"] | None = None
    """What the scores are, if they have to be turned into probabilities."""
    measures: Measures = {}
    """Columns of numbers, as in `{price: usd, latency: ms}`."""
    threshold: Numbers | None = None
    """A frozen threshold, or one for each label. It is never tuned."""
    review_from: Number | None = None
    """Freezes a review band, from this score up to `threshold`."""
    threshold_by: (
        Annotated[
            ThresholdByConfig, BeforeValidator(shorthand_for("column"), json_schema_input_type=str | ThresholdByConfig)
        ]
        | None
    ) = None
    """Gives each group its own threshold. A string stands for `column`."""
    thresholds: Thresholds | None = None
    """Overrides the top-level key."""
    positive_when: Literal[">=", ">", "<=", "<"] = ">="
    """The comparison of score and threshold that flags a case."""
    path: Text | None = None
    """A file of the model's own. `{dataset}` stands for each dataset's name, and `{model}` for any model's."""
    match: Literal["id", "position"] = "id"
    """How the rows of `path` are paired with the dataset's."""
    ignore: Annotated[list[Name], BeforeValidator(one_or_many, json_schema_input_type=list[Scalar] | Scalar)] = []
    """Columns of `path` to pass over, such as a decision that was saved under the label's name."""
    about: dict[Name, Name] = {}
    """Facts to print with the model, such as its version."""
    runs: RunsConfig | None = None
    """Makes a model of each finished MLflow run. `path` is then the artifact in each run."""
    one_for_each: ColumnNames | None = None
    """Makes a model of each value of this column, or these columns, of a long table."""
    repeats: Name | None = None
    """The column, parameter or `{name}` in `path` that tells a model's repeats apart, such as a seed."""

    @property
    def frozen_threshold(self) -> float | None:
        """`threshold`, if it is one number."""
        return None if isinstance(self.threshold, dict) else self.threshold

    def threshold_of(self, label: str) -> float | None:
        """The frozen threshold of one label."""
        return entry_for(self.threshold, label) if isinstance(self.threshold, dict) else self.threshold

    @property
    def freezes_band(self) -> bool:
        """Whether it states a review band, which is then not tuned."""
        return self.review_from is not None

    @property
    def band_problems(self) -> dict[str, str]:
        """What is wrong with its frozen review band, by key. With `threshold_by`, the band is refused outright."""
        if self.review_from is None or self.threshold_by:
            return {}
        if self.frozen_threshold is None:
            problem = "this freezes a review band together with `threshold`. Give both, or neither to have them tuned."
        elif (self.review_from - self.frozen_threshold) * (1 if self.positive_when.startswith(">") else -1) > 0:
            problem = f"under `positive_when: {self.positive_when}`, this lies among the flagged scores. Swap the two."
        else:
            return {}
        return {"review_from": problem}

    @property
    def tunes_groups(self) -> bool:
        """Whether the thresholds of `threshold_by` are tuned, and not frozen."""
        return self.threshold_by is not None and self.threshold_by.thresholds is None

    @property
    def is_sweep(self) -> bool:
        """Whether it stands for several models, whose names are known only once the data is found."""
        return bool(self.runs or self.one_for_each or "{model}" in (self.path or ""))

    @property
    def naming_columns(self) -> list[str]:
        """The columns of `one_for_each`."""
        return list(one_or_many(self.one_for_each or []))

    @property
    def columns(self) -> list[str]:
        """The columns that hold its output, as they were written."""
        predictions = self.prediction.values() if isinstance(self.prediction, dict) else [self.prediction]
        outputs = (self.score, *predictions, self.prediction_score, self.vector, *self.scores_by_class.values())
        return list(filter(None, outputs))

    @property
    def by_label(self) -> dict[str, str]:
        """The column of each class or label, if `prediction` or `scores` gives each its own."""
        return self.prediction if isinstance(self.prediction, dict) else self.scores_by_class

    @property
    def treat_as(self) -> str | None:
        """The class that an unreadable answer gets, if one is stated."""
        return self.unreadable.treat_as if isinstance(self.unreadable, TreatAs) else None

    @property
    def vector(self) -> str | None:
        """The column of `scores`, if it is one column that holds a vector."""
        return self.scores if isinstance(self.scores, str) else None

    @property
    def scores_by_class(self) -> dict[str, str]:
        """The columns of `scores`, if each class has its own."""
        return self.scores if isinstance(self.scores, dict) else {}
