"""Why a statistic has no value, as the clauses that `Estimate.reason` stores. Each can follow the word "since"."""

from cmx_report.support import text

NO_CASES = "there are no cases"
NO_POSITIVES = "there are no actual positives"
NO_NEGATIVES = "there are no actual negatives"
NONE_FLAGGED = "nothing is flagged"
ALL_FLAGGED = "everything is flagged"
ONE_CLASS = "only one class occurs"
CANNOT_WIN = "it does not meet the requirements, or has no value to be ranked by"
NO_REFERENCE = "there are no earlier scores to compare with"
ALIKE_REFERENCE = "the earlier scores are all the same"
NO_LABELS_YET = "no label is in yet"
UNLABELLED_BAND = "no label is in yet for some kinds of case"
ZERO_IN_BOTH = "it is 0 in both slices"
ZERO_IN_REFERENCE = "it is 0 in the reference slice"
NO_REFERENCE_GROUP = "the reference slice has no cases here"
ONLY_REFERENCE_GROUP = "the reference slice is the only one here"
NO_COSTS = "no costs are stated"
NO_REVIEW_COST = "no cost is stated for a review"
NOT_PROBABILITIES = "the scores are not probabilities"
NO_CONVERGENCE = "the fit does not converge"
UNKNOWN_AMOUNTS = "a class whose cost varies by case is absent, so its errors could cost any amount"
UNLABELLED_DECISIONS = "some combination of the models’ decisions has many rows and no label"


def no_rule(model: str) -> str:
    return f"{model} has no recommended threshold"


def no_scores(model: str) -> str:
    return f"{model} gives decisions, and no scores"


def no_measure(measure: str | None) -> str:
    return "the model gives scores, and no answers" if measure is None else f"the model has no measure named {measure}"


def classes_left_out(classes: list[str]) -> str | None:
    """Returns the note that an average leaves out these classes, or None if there are none."""
    return f"leaves out {text.listed(classes)}, for which it is undefined" if classes else None


def classes_that_occur(present: int, classes: int) -> str:
    """Returns the note that a slice's average is of its own classes."""
    verb = "occurs" if present == 1 else "occur"
    return f"averages over the {present:,} of {classes:,} classes that {verb} here"
