"""The phrases that several sentences share."""

from collections.abc import Iterable

from cmx_report.facts.review import ReviewFacts
from cmx_report.report.wording.vocabulary import Vocabulary, measure_units, repeat_word
from cmx_report.result import FindingRecord, Result, ReviewContent, SliceKey, Status
from cmx_report.support import text
from cmx_report.tasks import task_named

VERDICTS: dict[Status | None, str] = {
    "pass": "Pass",
    "fail": "Fail",
    "inconclusive": "Inconclusive",
    None: "Not judged",
}

SAME_DATA = "This is the same data as the last run with these settings, so it cannot show whether the model got worse."
REFRESH_DATA = "Check that the data is refreshed between runs."


def priorities_title(has_several: bool) -> str:
    """The title of the section `priorities`. A report with one priority does without the word."""
    return "Priorities" if has_several else "Choice of rule"


def vocabulary(review: ReviewFacts) -> Vocabulary:
    config = review.config
    periods = {spec.column: spec.by for spec in config.all_slices if spec.by}
    task = task_named(review.result.task, review.result.classes)
    units = measure_units((name, own.unit) for one in config.models.values() for name, own in one.measures.items())
    words = Vocabulary(config.report.words, config.label_name, task, periods, repeat_word(review.result.models), units)
    return words.of_label(review.label) if review.label else words


def named(name: str | None) -> str:
    """One of the user's names, in the quotes that set it apart from our words. A page gives it a face of its own."""
    return f"“{name}”"


def dataset_named(result: ReviewContent, name: str | None) -> str:
    """A review's only dataset needs no name."""
    return "this data" if len(result.datasets) == 1 else f"the dataset {named(name)}"


def some_datasets(names: list[str], total: int) -> str:
    """Some of the judged datasets, as in "all 8 datasets", "5 of the 8 datasets" or "“a” and “b”"."""
    if len(names) == total:
        return "both datasets" if total == 2 else f"all {total} datasets"
    return all_named(names) if len(names) <= 3 else f"{len(names)} of the {total} datasets"


def all_named(names: Iterable[str], most: int = 5) -> str:
    return text.listed(map(named, names), most)


def in_each(columns: Iterable[str]) -> str:
    """The slices that a gate judges, as in "in each region × channel". It is empty for no column."""
    crossed = " × ".join(columns)
    return crossed and f"in each {crossed}"


def sentences(*parts: str | bool | None) -> str:
    """Joins the parts that apply."""
    return " ".join(part for part in parts if isinstance(part, str) and part)


def with_dataset(result: Result, finding: FindingRecord) -> str:
    """A finding's message. That of a model's finding names no dataset, so where several are judged one is added."""
    has_several = len(result.datasets) > 1 + ("tune_on" in result.config)
    is_due = has_several and finding.model and finding.dataset
    return f"{finding.message} This is on {named(finding.dataset)}." if is_due else finding.message


def slice_name(conditions: SliceKey) -> str:
    """As in "region = west"."""
    return ", ".join(f"{column} = {value}" for column, value in (conditions or {}).items())
