"""The user's own words for cases, classes and errors."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from cmx_report import metrics
from cmx_report.config.labels import Names, loose
from cmx_report.config.schema import DecidePerConfig, WordsConfig
from cmx_report.metrics import Metric
from cmx_report.result import Model, Noun, SliceKey
from cmx_report.tasks import ONE_LABEL, Task

_YES = ("1", "true", "yes")
_FLAGS = (*_YES, "0", "-1", "false", "no")
# Names of a label column that say nothing about the class.
_GENERIC_LABEL = re.compile(
    r"(y|labels?|target|class|truth|actual|outcome|gold|obs|true)( ?(true|label|test|class))?|.{1,2}"
)


@dataclass(frozen=True)
class Vocabulary:
    """What `report.words` says, completed from the label column's name and the classes."""

    words: WordsConfig
    label: str
    task: Task
    # For each column of dates that is sliced, its calendar period, such as "week".
    periods: Mapping[str, str] = field(default_factory=dict)
    repeat: str = "repeat"
    # Each of the models' measures, with its unit if it has one.
    units: Mapping[str, str | None] = field(default_factory=dict)
    # Set if a case is all the rows of an entity.
    decide_per: DecidePerConfig | None = None

    @property
    def case(self) -> Noun:
        return Noun.of(self.words.case)

    @property
    def miss(self) -> Noun:
        return Noun.of(self.words.false_negative)

    @property
    def false_alarm(self) -> Noun:
        return Noun.of(self.words.false_positive)

    @property
    def positive(self) -> Noun:
        """A case of the class to detect, as in "3 frauds" or "3 malignant cases"."""
        if self.words.positive:
            return Noun.of(self.words.positive)
        name = self.class_names[1]
        return Noun(one=f"{name} {self.case.one}", many=f"{name} {self.case.many}")

    @property
    def negative(self) -> Noun:
        if self.words.negative:
            return Noun.of(self.words.negative)
        name = "other" if self.class_names[0].startswith("not ") else self.class_names[0]
        return Noun(one=f"{name} {self.case.one}", many=f"{name} {self.case.many}")

    @cached_property
    def class_names(self) -> list[str]:
        """A name for each class that can stand in a sentence or head a matrix. It is never a bare number."""
        classes = self.task.classes
        topic = re.sub(r"^(is|has) ", "", re.sub(r"[_\s]+", " ", self.label).strip(), flags=re.IGNORECASE)
        is_generic = bool(_GENERIC_LABEL.fullmatch(topic.casefold()))
        named = [f"{'class' if is_generic else topic} {name}" if _is_code(name) else name for name in classes]
        if self.task.positive is None:
            given, spellings = list(self.words.classes.values()), Names(list(self.words.classes))
            return [
                own if (at := spellings.find(name)) is None else given[at]
                for name, own in zip(classes, named, strict=True)
            ]
        if loose(classes[1]) in _FLAGS and loose(classes[0]) in _FLAGS:
            named = ["negative", "positive"] if is_generic or loose(classes[1]) not in _YES else [f"not {topic}", topic]
        elif classes[0] == f"not {classes[1]}":
            named[0] = f"not {named[1]}"
        if self.words.positive:
            named = [named[0] if named[0] == classes[0] else f"not {self.words.positive[0]}", self.words.positive[0]]
        return [self.words.negative[0] if self.words.negative else named[0], named[1]]

    def of_label(self, label: str) -> "Vocabulary":
        """The words for one label of a multilabel task, as a binary task."""
        name, case = f"“{self.class_name(label)}”", self.case
        nouns = {
            "positive": [f"{name} {case.one}", f"{name} {case.many}"],
            "negative": [f"other {case.one}", f"other {case.many}"],
        }
        return replace(self, words=self.words.model_copy(update=nouns), task=ONE_LABEL)

    def slice_unit(self, column: str) -> str:
        """What each slice of a column is, as in "in each region". A column of days that is sliced by week has weeks."""
        period = self.periods.get(column, "day")
        return column if period == "day" or period in column.casefold() else period

    def in_slice(self, conditions: SliceKey) -> str:
        """A slice as a place, such as "where region is “west”" or "in week “2027-W06”"."""
        periods, values = [], []
        for column, value in (conditions or {}).items():
            if self.slice_unit(column) != column and value[:1].isdigit():
                # The column is named only if there is another of dates.
                by = f" by {column}" if len(self.periods) > 1 else ""
                periods.append(f"in {self.slice_unit(column)} “{value}”{by}")
            else:
                values.append(f"{column} is “{value}”")
        where = f"where {' and '.join(values)}" if values else ""
        return f"{' and '.join(periods)} {where}".strip()

    def in_worst_repeat(self, column: str | None, repeat: str) -> str:
        """As in "in its worst repeat (seed “3”)"."""
        return f"in its worst {self.repeat} ({'' if column in (None, self.repeat) else f'{column} '}“{repeat}”)"

    def class_name(self, of_class: str) -> str:
        return self.class_names[self.task.classes.index(of_class)]

    def metric(self, key: str) -> Metric:
        """The metric, with the user's words in its title."""
        name, of_class = metrics.split_key(key)
        metric = metrics.ALL[name]
        if metric.is_of_measure:
            own, unit = metrics.lookup(key), self.units.get(of_class or "")
            return replace(own, title=f"{own.title} ({unit})") if unit else own
        if of_class is not None:
            return replace(metric, title=f"{metric.title} for {self.class_name(of_class)}")
        if name == "cases":
            return replace(metric, title=f"Number of {self.case.many}")
        if self.task.labels and metric.average:
            return replace(metric, meaning=f"Mean {metric.average.of.phrase} of the labels, each counting equally.")
        # Beside a model's price, a plain "cost" would be taken for that.
        cost = "Error cost" if self.units else "Cost"
        return replace(metric, title=f"{cost} per {self.case.one}") if metric is metrics.COST else metric


def repeat_word(models: Iterable[Model]) -> str:
    """What to call a repeat. A model that gives answers may have been asked again, and not trained again."""
    gives_answers = [model.kind == "prediction" or model.prediction_score for model in models if model.repeats]
    return "run" if gives_answers and all(gives_answers) else "repeat"


def measure_units(measures: Iterable[tuple[str, str | None]]) -> dict[str, str | None]:
    """Each measure's unit, from every model's names and units. One model that states a unit speaks for all."""
    return dict(sorted(measures, key=lambda measure: measure[1] is not None))


def _is_code(name: str) -> bool:
    return bool(re.fullmatch(r"-?[0-9.]+", name))
