"""The registry of metrics. Config checks, statistics, tables, the glossary and the docs all read it.

Formulas use operators alone, so they take arrays without this module importing NumPy.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from cmx_report import text


class Counts(NamedTuple):
    tp: Any
    fp: Any
    fn: Any
    tn: Any


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    meaning: str
    better: Literal["higher", "lower"] | None = "higher"
    range: tuple[float, float] = (0, 1)
    is_percent: bool = True
    undefined_when: str = "there are no cases"
    # A proportion names the cells that it counts and the rest of its denominator.
    share: tuple[str, str] | None = None
    formula: Callable[[Counts], Any] | None = None
    # How `require` can bound it while a threshold is being chosen.
    tunable: Literal["monotone", "grid"] | None = None
    # Its denominator is one actual class, so the class mix does not move it.
    within_class: bool = False

    def of(self, counts: Counts) -> Any:
        if self.formula:
            return self.formula(counts)
        assert self.share
        inside, outside = (sum(getattr(counts, cell) for cell in cells.split()) for cells in self.share)
        return inside / (inside + outside)

    @property
    def phrase(self) -> str:
        """The title as it reads in the middle of a sentence."""
        is_name = self.title.split()[0].rstrip("’s") in ("Brier", "Cohen", "Youden", "Matthew")
        return self.title if is_name or not self.title[1].islower() else self.title[0].lower() + self.title[1:]

    def show(self, value: float | None, extra_digits: int = 0) -> str:
        if value is None:
            return text.UNDEFINED
        return text.percent(value, 1 + extra_digits) if self.is_percent else text.number(value, 3 + extra_digits)


def _f_beta(beta: float) -> Callable[[Counts], Any]:
    return lambda c: (1 + beta**2) * c.tp / ((1 + beta**2) * c.tp + beta**2 * c.fn + c.fp)


def _youden(c: Counts) -> Any:
    return c.tp / (c.tp + c.fn) - c.fp / (c.fp + c.tn)


def _mcc(c: Counts) -> Any:
    return (c.tp * c.tn - c.fp * c.fn) / ((c.tp + c.fp) * (c.tp + c.fn) * (c.tn + c.fp) * (c.tn + c.fn)) ** 0.5


def _kappa(c: Counts) -> Any:
    return 2 * (c.tp * c.tn - c.fp * c.fn) / ((c.tp + c.fp) * (c.fp + c.tn) + (c.tp + c.fn) * (c.fn + c.tn))


def _by_name(*metrics: Metric) -> dict[str, Metric]:
    return {metric.name: metric for metric in metrics}


NO_POSITIVES = "there are no actual positives"
NO_NEGATIVES = "there are no actual negatives"
NONE_FLAGGED = "nothing is flagged"
ALL_FLAGGED = "everything is flagged"
ONE_CLASS = "only one class occurs"
_SIGNED = (-1.0, 1.0)
_NOT_NEGATIVE = (0.0, math.inf)
_ANY = (-math.inf, math.inf)

# fmt: off
AT_THRESHOLD = _by_name(
    Metric("accuracy", "Accuracy", "Share of all cases decided correctly.", share=("tp tn", "fp fn")),
    Metric("balanced_accuracy", "Balanced accuracy", "Mean of recall and specificity.",
           formula=lambda c: (1 + _youden(c)) / 2, undefined_when=ONE_CLASS),
    Metric("recall", "Recall", "Share of actual positives that are flagged: TP / (TP + FN). Also called sensitivity.",
           share=("tp", "fn"), tunable="monotone", within_class=True, undefined_when=NO_POSITIVES),
    Metric("specificity", "Specificity", "Share of actual negatives that are left alone: TN / (TN + FP).",
           share=("tn", "fp"), tunable="monotone", within_class=True, undefined_when=NO_NEGATIVES),
    Metric("precision", "Precision", "Share of flagged cases that are actual positives: TP / (TP + FP).",
           share=("tp", "fp"), tunable="grid", undefined_when=NONE_FLAGGED),
    Metric("npv", "Negative predictive value", "Share of unflagged cases that are actual negatives: TN / (TN + FN).",
           share=("tn", "fn"), tunable="grid", undefined_when=ALL_FLAGGED),
    Metric("fpr", "False positive rate", "Share of actual negatives that are flagged: FP / (FP + TN).", "lower",
           share=("fp", "tn"), tunable="monotone", within_class=True, undefined_when=NO_NEGATIVES),
    Metric("fnr", "False negative rate", "Share of actual positives that are missed: FN / (FN + TP).", "lower",
           share=("fn", "tp"), tunable="monotone", within_class=True, undefined_when=NO_POSITIVES),
    Metric("fdr", "False discovery rate", "Share of flagged cases that are false alarms: FP / (FP + TP).", "lower",
           share=("fp", "tp"), tunable="grid", undefined_when=NONE_FLAGGED),
    Metric("false_omission_rate", "False omission rate", "Share of unflagged cases that are misses: FN / (FN + TN).",
           "lower", share=("fn", "tn"), tunable="grid", undefined_when=ALL_FLAGGED),
    Metric("f1", "F1", "Harmonic mean of precision and recall: 2 TP / (2 TP + FN + FP).", is_percent=False,
           formula=_f_beta(1), undefined_when="there are no positives, actual or flagged"),
    Metric("f2", "F2", "Like F1, with a miss counting as four false alarms.", is_percent=False,
           formula=_f_beta(2), undefined_when="there are no positives, actual or flagged"),
    Metric("mcc", "Matthews correlation", "Correlation of decisions with the truth: 1 is perfect, 0 is chance.",
           range=_SIGNED, is_percent=False, formula=_mcc,
           undefined_when="the labels or the decisions are all the same"),
    Metric("kappa", "Cohen’s kappa", "Agreement with the truth beyond what chance gives: 1 is perfect, 0 is chance.",
           range=_SIGNED, is_percent=False, formula=_kappa,
           undefined_when="the labels and the decisions are all one class"),
    Metric("youden", "Youden’s J", "Recall minus the false positive rate.", range=_SIGNED, is_percent=False,
           formula=_youden, undefined_when=ONE_CLASS),
    Metric("lr_positive", "Positive likelihood ratio", "What a flag multiplies the odds of a positive by.",
           range=_NOT_NEGATIVE, is_percent=False, formula=lambda c: c.tp / (c.tp + c.fn) / (c.fp / (c.fp + c.tn)),
           undefined_when="there are no false positives, or no actual positives"),
    Metric("lr_negative", "Negative likelihood ratio", "What no flag multiplies the odds of a positive by.", "lower",
           range=_NOT_NEGATIVE, is_percent=False, formula=lambda c: c.fn / (c.tp + c.fn) / (c.tn / (c.fp + c.tn)),
           undefined_when="there are no true negatives, or no actual positives"),
    Metric("alert_rate", "Alert rate", "Share of all cases that are flagged.", None,
           share=("tp fp", "fn tn"), tunable="monotone"),
    Metric("prevalence", "Prevalence", "Actual positives over all cases.", None, share=("tp fn", "fp tn")),
    Metric("class_ratio", "Class ratio", "Actual positives over actual negatives. It is not the prevalence.", None,
           range=_NOT_NEGATIVE, is_percent=False, formula=lambda c: (c.tp + c.fn) / (c.fp + c.tn),
           undefined_when=NO_NEGATIVES),
)

COST = Metric("cost", "Cost per case", "What the outcomes cost under a priority, divided by all cases.", "lower",
              range=_NOT_NEGATIVE, is_percent=False, undefined_when="a class that the prevalence restates is absent")

WITHOUT_THRESHOLD = _by_name(
    Metric("auroc", "AUROC", "Chance that a random positive outranks a random negative; ties count half.",
           is_percent=False, undefined_when=ONE_CLASS),
    Metric("average_precision", "Average precision", "Precision averaged over the positives, in steps.",
           is_percent=False, undefined_when=NO_POSITIVES),
    Metric("brier", "Brier score", "Mean squared gap between the probability and the outcome.", "lower",
           is_percent=False),
    Metric("log_loss", "Log loss", "Mean negative log of the probability given to what happened.", "lower",
           range=_NOT_NEGATIVE, is_percent=False),
    Metric("calibration_slope", "Calibration slope",
           "Ideally 1. Below 1 the probabilities are too extreme, above 1 too timid.", None, range=_ANY,
           is_percent=False, undefined_when="the scores are constant or separate the classes completely"),
    Metric("calibration_intercept", "Calibration intercept",
           "Ideally 0. Above 0 the probabilities are too low overall, below 0 too high.", None, range=_ANY,
           is_percent=False, undefined_when=ONE_CLASS),
    Metric("observed_expected", "Observed over expected",
           "Actual positives over the number that the probabilities predict. Ideally 1.", None,
           range=_NOT_NEGATIVE, is_percent=False, undefined_when="every probability is 0"),
)
# fmt: on

BINARY = {**AT_THRESHOLD, "cost": COST, **WITHOUT_THRESHOLD}
PER_CLASS = ("recall", "precision", "f1", "auroc")
_AVERAGES = {"macro": "with every class counting the same", "weighted": "weighted by how often each occurs"}
AVERAGES = _by_name(
    *(
        replace(
            BINARY[name],
            name=f"{kind}_{name}",
            title=f"{kind.capitalize()} {BINARY[name].phrase}",
            meaning=f"Mean {BINARY[name].phrase} of the classes, {weighting}.",
            undefined_when="it is undefined for every class",
            share=None,
            formula=None,
            tunable=None,
        )
        for name in PER_CLASS
        for kind, weighting in _AVERAGES.items()
    )
)
MULTICLASS = {**{name: BINARY[name] for name in ("accuracy", "mcc", "kappa", "cost", "log_loss")}, **AVERAGES}
ALL = BINARY | MULTICLASS
ALIASES = {
    "sensitivity": "recall",
    "tpr": "recall",
    "hit_rate": "recall",
    "ppv": "precision",
    "tnr": "specificity",
    "selectivity": "specificity",
    "auprc": "average_precision",
}


def split_key(key: str) -> tuple[str, str | None]:
    """'recall[cat]' as its metric and its class."""
    name, bracket, rest = key.partition("[")
    return name, rest[:-1] if bracket else None


def lookup(key: str) -> Metric:
    name, of_class = split_key(key)
    return ALL[name] if of_class is None else replace(ALL[name], title=f"{ALL[name].title} of {of_class}")


def needs_threshold(key: str) -> bool:
    name, _ = split_key(key)
    return name not in WITHOUT_THRESHOLD and not name.endswith("_auroc")
