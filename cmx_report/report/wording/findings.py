"""The message of each kind of finding."""

from dataclasses import replace
from functools import singledispatch

from cmx_report import metrics
from cmx_report.facts import findings
from cmx_report.facts.doubts import Doubt
from cmx_report.facts.review import ReviewFacts
from cmx_report.report.wording.doubts import doubt_words
from cmx_report.report.wording.drift import shift
from cmx_report.report.wording.gate_changes import gate_in_words
from cmx_report.report.wording.gates import GateWording
from cmx_report.report.wording.terms import (
    REFRESH_DATA,
    SAME_DATA,
    all_named,
    dataset_named,
    named,
    sentences,
    vocabulary,
)
from cmx_report.report.wording.trend import TrendWording, period_named
from cmx_report.report.wording.weak_slices import WeakSliceWording, mending_shift
from cmx_report.support import text
from cmx_report.tasks import ONE_LABEL

# What a value below 1, and one above it, says of the probabilities.
_MISCALIBRATIONS = {"observed_expected": ("too high", "too low"), "calibration_slope": ("too extreme", "too timid")}


def finding_message(finding: findings.Finding, review: ReviewFacts) -> str:
    """The message, after the label that it is about, if any."""
    if finding.label is None:
        return message(finding, review)
    own = message(finding, replace(review, task=ONE_LABEL, label=finding.label))
    return f"For the label {named(vocabulary(review).class_name(finding.label))}, {own[0].lower()}{own[1:]}"


@singledispatch
def message(finding: findings.Finding, review: ReviewFacts) -> str:
    """What was found, and what to do about it."""
    raise NotImplementedError(f"{type(finding).__name__} has no wording.")


@message.register
def _(finding: Doubt, review: ReviewFacts) -> str:
    return doubt_words(finding, review).message


def _cost(value: float, review: ReviewFacts) -> str:
    return metrics.COST.show(value, unit=review.primary.unit)


def _of_class(name: str, cases: int, review: ReviewFacts) -> str:
    words = vocabulary(review)
    if review.task.positive is None:
        return f"{words.case.counted(cases)} of {named(words.class_name(name))}"
    return (words.positive if name == review.task.positive_class else words.negative).counted(cases)


@message.register
def _(finding: findings.SelectiveLabels, review: ReviewFacts) -> str:
    gap, words = finding.gap, vocabulary(review)
    if gap.action is None:
        what = "the candidate and the baseline disagree on"
    elif gap.beyond is not None:
        what = f"a threshold of {text.exact(gap.beyond)} would flag"
    elif gap.action == len(review.task.classes):
        what = f"{named(gap.model)} sends to review"
    elif gap.action == review.task.positive:
        what = f"{named(gap.model)} flags"
    else:
        what = f"{named(gap.model)} says {named(words.class_names[gap.action])} for"
    place = sentences(
        f"In {dataset_named(review.result, finding.dataset)}",
        bool(finding.slice) and words.in_slice(finding.slice),
    )
    rows = words.case.many if review.config.decide_per else "rows"
    shares = (
        f"{place}, {what} {text.percent(gap.labelled_rate)} of labelled {rows} and "
        f"{text.percent(gap.unlabelled_rate)} of the rest."
    )
    if review.config.has_pending_labels:
        return f"Labels came in unevenly, which the figures correct for. {shares}"
    is_gated = bool(review.config.gates) and finding.dataset in review.judged
    return sentences(
        f"The labelled {words.case.many} are not a fair sample, so the figures may be far off.",
        shares,
        is_gated and "Gates must also hold when reweighted to all rows.",
    )


@message.register
def _(finding: findings.JudgeNotUsed, review: ReviewFacts) -> str:
    return (
        f"The judge {named(review.config.proxy_label or '')} is not used, since it contradicts none of a dataset’s "
        "true labels. Its column needs its own verdicts on the labelled rows too."
    )


@message.register
def _(finding: findings.ScoreDrift, review: ReviewFacts) -> str:
    evaluation = review.evaluation(finding.dataset, finding.model, finding.slice)
    assert evaluation
    return shift(evaluation, review.primary_name, vocabulary(review))


@message.register
def _(finding: findings.RunsLeftOut, review: ReviewFacts) -> str:
    causes = {
        "failed": "failed",
        "unfinished": "had not finished",
        "no_artifact": "lacked the predictions",
        "parent": "had child runs, and a parent's predictions may be those of its best child",
    }
    skipped = review.result.skipped_runs or []
    names = {cause: [run.name for run in skipped if run.cause == cause] for cause in causes}
    return sentences(
        f"{text.counted(len(skipped), 'run')} of the sweep could not be reviewed.",
        *(f"{all_named(runs, 8)} {causes[cause]}." for cause, runs in names.items() if runs),
    )


@message.register
def _(finding: findings.FewPositives | findings.FewNegatives, review: ReviewFacts) -> str:
    sizes = text.listed((_of_class(name, cases, review) for name, cases in finding.small_classes.items()), 4)
    return f"The dataset {named(finding.dataset)} has only {sizes}, so its figures are rough."


@message.register
def _(finding: findings.ReadAsFlags, review: ReviewFacts) -> str:
    return (
        f"{named(finding.model)} predicts flags and not the names of classes. Its 1, true or yes was read as "
        f"{named(review.task.positive_class)}."
    )


@message.register
def _(finding: findings.MinusOnePredicted, review: ReviewFacts) -> str:
    return (
        f"{named(finding.model)} predicts -1, which is not a class and was read as {named(finding.read_as)}. Outlier "
        "detectors use -1 for the class to detect. Say what each value means with the model's `map`."
    )


@message.register
def _(finding: findings.ScoreGrid, review: ReviewFacts) -> str:
    # The margin keeps the rounded figure above the true one.
    error = text.number(1.05 * finding.largest_error, 2)
    return (
        f"The scores in {dataset_named(review.result, finding.dataset)} were tallied in narrow bins. Counts are exact, "
        f"and AUROC and average precision are off by at most {error}. Tuning, losses and calibration use the bins."
    )


@message.register
def _(finding: findings.AssumedCosts, review: ReviewFacts) -> str:
    return "All errors count the same. To weigh them, state their costs under `priorities`."


@message.register
def _(finding: findings.TightGate, review: ReviewFacts) -> str:
    return (
        f"The gate {finding.check.text} asks for exactly what the threshold was chosen to reach, so it will "
        "often stay open. Require a little more."
    )


@message.register
def _(finding: findings.RequirementBroken, review: ReviewFacts) -> str:
    return (
        f"{named(finding.model)} met the requirement {finding.outcome.gate.check.text} on the dataset "
        f"{named(review.result.tuned_on)}, but breaks it on {named(finding.dataset)}. "
        f"{GateWording(review, finding.outcome).reason}"
    )


@message.register
def _(finding: findings.ExceptionExpired, review: ReviewFacts) -> str:
    exception = finding.exception
    step = f"Meet the gate, or ask {named(exception.approved_by)} to renew it" if finding.is_needed else "Remove it"
    return f"The exception for {gate_in_words(finding.gate)} expired on {text.long_date(exception.expires)}. {step}."


@message.register
def _(finding: findings.ExceptionExpiring, review: ReviewFacts) -> str:
    days = (finding.exception.expires - finding.exception.judged_on).days
    when = f"in {text.counted(days, 'day')}" if days else "today"
    return (
        f"The exception for {gate_in_words(finding.gate)} ends {when}. "
        "After that, the model will not pass unless it meets the gate."
    )


@message.register
def _(finding: findings.ExceptionUnneeded, review: ReviewFacts) -> str:
    return f"The exception for {gate_in_words(finding.gate)} is no longer needed, since the gate passes. Remove it."


@message.register
def _(finding: findings.GateLoosened, review: ReviewFacts) -> str:
    if finding.confidence_before:
        change = f"The confidence has since been lowered from {text.level(finding.confidence_before)}"
    else:
        change = f"It has since been {f'changed to {gate_in_words(finding.now)}' if finding.now else 'removed'}"
    return (
        f"On this same data, the gate {gate_in_words(finding.before)} "
        f"{'failed' if finding.has_failed else 'was not settled'} in run {finding.run_id}. {change}. "
        "To accept a known breach, keep the gate and give it an exception."
    )


@message.register
def _(finding: findings.DoubtAccepted, review: ReviewFacts) -> str:
    return f"Run {finding.run_id} did not pass, and the doubt {named(finding.doubt)} has been accepted since."


@message.register
def _(finding: findings.PlanChanged, review: ReviewFacts) -> str:
    change = f"changed from {finding.before:,} to {finding.now:,}" if finding.now else "removed"
    return (
        f"Run {finding.run_id} looked at some of these {vocabulary(review).case.many} and did not pass, and "
        f"`planned_cases` has since been {change}. The bounds hold only for a plan that is kept."
    )


@message.register
def _(finding: findings.SeldomSettled, review: ReviewFacts) -> str:
    words = vocabulary(review)

    def shown(gap: float) -> str:
        metric = words.metric(finding.metric)
        return text.percent(gap, 1, " points") if metric.is_percent else metric.show(gap, unit=review.primary.unit)

    where = f" {words.in_slice(finding.slice)}" if finding.slice else ""
    margin = "Its margin is" if finding.check.reference == "previous" else "From the usual figure, it leaves"
    return (
        f"At this review’s usual size, the gate {finding.check.text}{where} is settled in only about "
        f"{text.percent(finding.chance, 0)} of runs of a steady model. {margin} {shown(finding.room)}, and "
        f"{shown(finding.room_needed)} would settle it four times in five."
    )


@message.register
def _(finding: findings.PoolRaised, review: ReviewFacts) -> str:
    change = f"raised from {finding.before:,}" if finding.before else "set"
    return (
        f"A gate in the slices by {all_named(finding.columns)} was not met in run {finding.run_id}. `pool_below` "
        f"has since been {change} to {finding.now:,}, which can hide a slice among the others."
    )


@message.register
def _(finding: findings.SameDataAsPrevious, review: ReviewFacts) -> str:
    return (
        f"{SAME_DATA} The gate {finding.check.text} was not judged on the dataset {named(finding.dataset)}. "
        f"{REFRESH_DATA}"
    )


@message.register
def _(finding: findings.Declining, review: ReviewFacts) -> str:
    return TrendWording(review.result, vocabulary(review)).decline(finding.decline)


@message.register
def _(finding: findings.OnlyLaterPeriods, review: ReviewFacts) -> str:
    return (
        f"This run covers {period_named(review.result.period or '')}, and the comparable runs of other periods all "
        f"come after it, starting with {period_named(finding.periods[0])}. So there is no earlier one to compare it "
        "with. If this is not a review of older data, check `period`."
    )


@message.register
def _(finding: findings.SuspiciouslyPerfect, review: ReviewFacts) -> str:
    evidence = "makes no error" if finding.auroc is None else "separates the classes all but perfectly"
    return f"{named(finding.model)} {evidence}, which is suspicious. Check that it never saw these labels."


@message.register
def _(finding: findings.Miscalibrated, review: ReviewFacts) -> str:
    faults = (
        f"{_MISCALIBRATIONS[key][value > 1]} ({metrics.ALL[key].phrase} {text.number(value)}, ideally 1)"
        for key, value in finding.values.items()
    )
    return sentences(
        f"As probabilities, the scores of {named(finding.model)} are {text.listed(faults)}. Counts are unaffected.",
        mending_shift(finding),
    )


@message.register
def _(finding: findings.StrayScores, review: ReviewFacts) -> str:
    return (
        f"The scores of {named(finding.model)} lie between 0 and 1, except for a few as far out as "
        f"{text.typed(finding.farthest)}. Those were used as they are, so the metrics of probabilities are undefined. "
        "Check whether they are mistakes, or stand for a missing score."
    )


@message.register
def _(finding: findings.NoBetterThanTrivial, review: ReviewFacts) -> str:
    words = vocabulary(review)
    if finding.named_class == len(review.task.classes):
        rule = "Reviewing everything"
    elif review.task.positive is None:
        rule = f"Always saying {named(words.class_names[finding.named_class])}"
    else:
        rule = "Flagging everything" if finding.named_class == review.task.positive else "Flagging nothing"
    trivial, own = _cost(finding.trivial_cost, review), _cost(finding.cost, review)
    return (
        f"{named(finding.model)} is no better than having no model. "
        f"{rule} would cost {trivial} per {words.case.one}, and it costs {own}."
    )


@message.register
def _(finding: findings.AccuracyParadox, review: ReviewFacts) -> str:
    words = vocabulary(review)
    if review.task.positive is None:
        rule = f"always saying {named(words.class_names[finding.largest_class])}"
    else:
        rule = "flagging everything" if finding.largest_class == review.task.positive else "flagging nothing"
    return (
        f"Accuracy is a poor guide here: {rule} scores {text.percent(finding.largest_share)}, "
        f"and {named(finding.model)} {text.percent(finding.accuracy)}."
    )


@message.register
def _(finding: findings.WeakSlice, review: ReviewFacts) -> str:
    return WeakSliceWording(review, finding).message


@message.register
def _(finding: findings.CertainAndWrong, review: ReviewFacts) -> str:
    cases = text.listed(_of_class(name, count, review) for name, count in finding.cases.items())
    loss, rest = text.number(finding.log_loss), finding.log_loss_of_the_rest
    effect = "distorts its log loss" if rest is None else f"raises its log loss from {text.number(rest)} to {loss}"
    return (
        f"{named(finding.model)} is certain and wrong about {cases}, which {effect}. "
        "Check for rounded or filled-in scores."
    )
