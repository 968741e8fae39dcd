"""The kinds of classification task: what each one predicts, and by which metrics it is evaluated.

Prefer asking a task for what you need, such as its positive class or its ranking metric, to testing its kind.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from cmx_report import metrics
from cmx_report.metrics import Metric
from cmx_report.support.errors import suggestion

TaskName = Literal["binary", "multiclass", "multilabel"]


@dataclass(frozen=True)
class Task(ABC):
    """A classification task with its classes. Before the data is read, a binary task's classes may be unknown."""

    classes: tuple[str, ...] = ()
    # Set in a slice, where a multiclass average is of the classes that occur there.
    averages_own_classes: bool = False

    name: ClassVar[TaskName]
    # The index of the class to detect, if one class has that role.
    positive: ClassVar[int | None]
    # Whether a model has one score, which a threshold turns into decisions.
    has_threshold: ClassVar[bool]
    metrics: ClassVar[Mapping[str, Metric]]
    # The task has these too, where the config names them.
    metrics_on_request: ClassVar[tuple[str, ...]] = ()

    # The metric of discrimination, which needs no threshold.
    ranking_metric: ClassVar[str]
    # The metric of agreement between the decisions and the truth, where 0 means no skill.
    agreement_metric: ClassVar[str]
    # Each model is compared with the baseline on these.
    compared_metrics: ClassVar[tuple[str, ...]]
    # The search for weak slices tests these.
    weak_slice_metrics: ClassVar[tuple[str, ...]]
    # Each group is compared with the reference group on these.
    disparity_metrics: ClassVar[tuple[str, ...]]
    # These are pooled over sites.
    site_metrics: ClassVar[tuple[str, ...]]
    # These describe the cases and the workload, and not the model's quality.
    drift_metrics: ClassVar[tuple[str, ...]]
    # The columns of the reports' tables.
    headline_metrics: ClassVar[tuple[str, ...]]
    slice_metrics: ClassVar[tuple[str, ...]]
    trend_metrics: ClassVar[tuple[str, ...]]

    @property
    def positive_class(self) -> str | None:
        return None if self.positive is None else self.classes[self.positive]

    @property
    def labels(self) -> tuple[str, ...]:
        """A multilabel task's labels, each of which is evaluated as the binary task `ONE_LABEL`. Others have none."""
        return ()

    @property
    def target_classes(self) -> Sequence[int]:
        """The indexes of the classes that a model scores: the positive class if there is one, and otherwise all."""
        return range(len(self.classes)) if self.positive is None else [self.positive]

    def class_index(self, of_class: str | None) -> int | None:
        """Returns the class that a metric treats as positive: the one that its key names, or else the task's own."""
        return self.positive if of_class is None else self.classes.index(of_class)

    @abstractmethod
    def decision_keys(self) -> list[str]:
        """Returns the keys of the metrics that are reported at each decision rule, apart from cost."""

    @abstractmethod
    def score_keys(self) -> list[str]:
        """Returns the keys of the threshold-free metrics that are reported for a model's scores."""

    @abstractmethod
    def metric_problem(self, name: str, of_class: str | None) -> str | None:
        """Returns why a config cannot use this metric in this task, or None if it can."""

    def cases_that_count(self, class_cases: Sequence[int]) -> int:
        """Returns the size that the intervals' width rests on: the smaller class's if binary, or else the total."""
        return sum(class_cases) if self.positive is None else min(class_cases)


class BinaryTask(Task):
    """One class is to be detected. The classes are the negative one and then the positive one."""

    name = "binary"
    positive = 1
    has_threshold = True
    metrics = metrics.BINARY
    metrics_on_request = ("ece",)
    ranking_metric = "auroc"
    agreement_metric = "youden"
    compared_metrics = ("cost", "recall", "precision", "fpr")
    weak_slice_metrics = ("recall", "specificity")
    disparity_metrics = ("alert_rate", "unflagged_rate", "recall", "fnr", "fpr", "precision")
    site_metrics = (
        *("recall", "specificity", "precision", "auroc", "cost"),
        *("observed_expected", "calibration_intercept", "calibration_slope"),
    )
    drift_metrics = ("prevalence", "alert_rate")
    headline_metrics = ("recall", "precision", "fpr")
    slice_metrics = ("recall", "fpr")
    trend_metrics = ("cost", "recall", "precision", *drift_metrics)

    def decision_keys(self) -> list[str]:
        return list(metrics.AT_THRESHOLD)

    def score_keys(self) -> list[str]:
        return list(metrics.WITHOUT_THRESHOLD)

    def metric_problem(self, name: str, of_class: str | None) -> str | None:
        if name in metrics.ON_REQUEST and name not in self.metrics_on_request:
            plain = "accuracy" if metrics.ALL[name].top_k else "kappa"
            return f"{name} needs three or more classes, and the task is binary. Use {plain}."
        if of_class is not None or name not in (*self.metrics, *self.metrics_on_request):
            if name in metrics.OF_ALL_LABELS:
                return "this is a multilabel metric, and the task is binary. Use a plain metric, such as recall."
            return "this is a multiclass metric, and the task is binary. Use the plain metric, such as recall."
        return None


class MulticlassTask(Task):
    """Each case belongs to exactly one of three or more classes."""

    name = "multiclass"
    positive = None
    has_threshold = False
    metrics_on_request = tuple(name for name in metrics.ON_REQUEST if name != "ece")
    metrics = metrics.MULTICLASS
    ranking_metric = "macro_auroc"
    agreement_metric = "kappa"
    compared_metrics = ("cost", "accuracy", "macro_f1", "macro_recall")
    weak_slice_metrics = disparity_metrics = ("accuracy",)
    site_metrics = ("accuracy", "macro_auroc", "cost")
    drift_metrics = ()
    headline_metrics = ("accuracy", "macro_recall", "macro_f1")
    slice_metrics = ("accuracy", "macro_f1")
    trend_metrics = ("cost", "accuracy", "macro_recall", "macro_precision", "macro_f1")

    def decision_keys(self) -> list[str]:
        return [key for key in [*self.metrics, *self._class_keys()] if key != "cost" and metrics.needs_rule(key)]

    def score_keys(self) -> list[str]:
        averages_first = sorted(self.metrics, key=lambda name: name not in metrics.AVERAGES)
        return [key for key in [*averages_first, *self._class_keys()] if not metrics.needs_rule(key)]

    def _class_keys(self) -> list[str]:
        return [metrics.class_key(name, of_class) for of_class in self.classes for name in metrics.PER_CLASS]

    def metric_problem(self, name: str, of_class: str | None) -> str | None:
        if of_class is not None:
            if name in metrics.PER_CLASS:
                return None
            return f"a class has its own {', '.join(metrics.PER_CLASS)}, and no {name}."
        if name in metrics.PER_CLASS:
            return f"in a multiclass task, say which: macro_{name}, weighted_{name}, or in a gate {name}[class]."
        if name == "ece":
            return "ece needs a binary task. Use log_loss, or set `positive` to review one class's probabilities."
        if (k := metrics.ALL[name].top_k) and k >= len(self.classes):
            return f"{name} needs more than {k} classes. With {len(self.classes)}, every case would be a hit."
        if name in self.metrics_on_request:
            return None
        needed = "multilabel" if name in metrics.OF_ALL_LABELS else "binary"
        return None if name in self.metrics else f"{name} needs a {needed} task. {suggestion(name, self.metrics)}"


class MultilabelTask(Task):
    """Each case has any number of labels, which take the place of the classes."""

    name = "multilabel"
    positive = None
    has_threshold = False
    metrics = metrics.MULTILABEL
    ranking_metric = "macro_auroc"
    agreement_metric = "micro_f1"
    compared_metrics = ("cost", "exact_match", "macro_f1", "micro_f1")
    weak_slice_metrics = disparity_metrics = ("exact_match",)
    site_metrics = ("exact_match", "macro_auroc", "cost")
    drift_metrics = ()
    headline_metrics = ("exact_match", "macro_f1", "micro_f1")
    slice_metrics = ("exact_match", "micro_f1")
    trend_metrics = ("cost", *headline_metrics)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.classes

    def decision_keys(self) -> list[str]:
        return [key for key in self.metrics if key != "cost" and metrics.needs_rule(key)]

    def score_keys(self) -> list[str]:
        return [self.ranking_metric]

    def metric_problem(self, name: str, of_class: str | None) -> str | None:
        if of_class is not None:
            return None if name in metrics.PER_LABEL else f"a label has no {name} of its own."
        if name in metrics.PER_LABEL:
            whole = f", or for all of them macro_{name}" if f"macro_{name}" in self.metrics else ""
            label = self.classes[0] if self.classes else "LABEL"
            return f"in a multilabel task, say which label, as in the gate {name}[{label}]{whole}."
        return None if name in self.metrics else f"a multilabel task has no {name}. {suggestion(name, self.metrics)}"


ONE_LABEL = BinaryTask(("0", "1"))


def task_named(name: TaskName, classes: Sequence[str]) -> Task:
    kinds: tuple[type[Task], ...] = (BinaryTask, MulticlassTask, MultilabelTask)
    return next(kind for kind in kinds if kind.name == name)(tuple(classes))
