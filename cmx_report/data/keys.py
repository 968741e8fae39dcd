"""Defines the keys under which both engines hold a dataset's columns, whatever the user has named them."""

from collections.abc import Iterable

from cmx_report.stats.summaries.sample import FOLD, LABELLED

# A role, and then the model, class, column or cost that it belongs to, as in ("score", "logistic", 1).
Key = tuple[str | int, ...]
ID: Key = ("id",)
LABEL: Key = ("label",)
# Where cases are listed, the number of each row in its dataset, from 1.
ROW: Key = ("row",)
COUNT: Key = ("count",)
WEIGHT: Key = ("weight",)
CLUSTER: Key = ("cluster",)
FOLD_KEY: Key = ("slice", FOLD)
# The hash by which a case or a cluster is set aside for tuning.
RANK: Key = ("rank",)
LABELLED_KEY: Key = ("slice", LABELLED)
# In a long table, each model and repeat after the first has folds of its own, which are checked and then discarded.
OTHER_FOLD = "other fold"
# The confidence in a model's predicted class. Once the rows are validated, a score takes its place or it is discarded.
CONFIDENCE = "confidence"
# In a multilabel task, whether a case has the label of each index. `LABEL` then says whether it has any.
MARKED = "marked"
# Where rows may lack a label, a column of amounts as it was read, whatever the class. A blank is negative.
RAW_AMOUNT = "raw amount"


def is_fold(key: Key) -> bool:
    return key == FOLD_KEY or key[0] == OTHER_FOLD


def is_output(key: Key) -> bool:
    return key[0] in ("score", "decision")


def amount_names(keys: Iterable[Key]) -> list[str]:
    """Returns the name of each `Amount` that has a column among these keys."""
    return [str(key[1]) for key in keys if key[0] == "amount"]
