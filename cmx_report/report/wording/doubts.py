"""What is said of each doubt: as a finding, in the line of a gate that it holds back, and in the headline."""

from functools import singledispatch
from typing import NamedTuple

from cmx_report import metrics
from cmx_report.facts import doubts
from cmx_report.facts.review import ReviewFacts
from cmx_report.report.wording.terms import all_named, named, sentences, vocabulary
from cmx_report.report.wording.trend import period_named
from cmx_report.result import Precedent
from cmx_report.support import text


class DoubtWords(NamedTuple):
    """`cause` is a clause and `remedy` an instruction, both in lower case. `message` has the evidence."""

    cause: str
    remedy: str
    message: str


@singledispatch
def doubt_words(doubt: doubts.Doubt, review: ReviewFacts) -> DoubtWords:
    raise NotImplementedError(f"{type(doubt).__name__} has no wording.")


def _place(doubt: doubts.Doubt, review: ReviewFacts) -> str:
    where = f", {vocabulary(review).in_slice(doubt.slice)}," if doubt.slice else ""
    return f"the dataset {named(doubt.dataset)}{where}"


def _cases_of(of_class: int | None, review: ReviewFacts) -> str:
    words = vocabulary(review)
    if of_class is None:
        return words.case.many
    if review.task.positive is None:
        return f"{words.case.many} of {named(words.class_names[of_class])}"
    return (words.positive if of_class == review.task.positive else words.negative).many


def _run(run: Precedent) -> str:
    return f"{period_named(run.period)} (run {run.run_id})" if run.period else f"run {run.run_id}"


def _fresh_cases(review: ReviewFacts) -> str:
    return f"test on fresh {vocabulary(review).case.many}"


@doubt_words.register
def _(doubt: doubts.RowsDropped, review: ReviewFacts) -> DoubtWords:
    return DoubtWords(
        "the dropped rows could change the answer",
        "fill in their missing values",
        sentences(
            f"The figures for the dataset {named(doubt.dataset)} leave out {text.counted(doubt.rows, 'row')} with a "
            f"missing value ({text.percent(doubt.share)}).",
            doubt.requirement is not None and f"With them, the requirement {doubt.requirement.text} may not hold.",
        ),
    )


@doubt_words.register
def _(doubt: doubts.UnexplainedLabelling, review: ReviewFacts) -> DoubtWords:
    return DoubtWords(
        f"being labelled depends on {named(doubt.column)}",
        "label a random sample of the rest",
        f"Which rows of {_place(doubt, review)} have a label depends on {named(doubt.column)}, and the figures cannot "
        "be corrected for that. Either a part of it has no label, or it is filled in along with the label.",
    )


@doubt_words.register
def _(doubt: doubts.Exploratory, review: ReviewFacts) -> DoubtWords:
    chosen, case = "threshold" if doubt.chosen.threshold else "model", vocabulary(review).case
    cost = metrics.COST.show(doubt.out_of_bag, unit=review.primary.unit)
    where = "" if doubt.judged in (None, review.result.measured_on) else f" for the dataset {named(doubt.judged)}"
    message = sentences(
        f"These {case.many} also chose the {chosen}, so the figures{where} are optimistic.",
        doubt.out_of_bag is not None and f"On new {case.many}, expect a cost per {case.one} near {cost}.",
        "Set `tune_on`.",
    )
    # A gate on scores is flattered by the choice of model alone.
    choices = "model and the threshold" if all(doubt.chosen) else chosen
    return DoubtWords(f"these {case.many} also chose the {choices}", _fresh_cases(review), message)


@doubt_words.register
def _(doubt: doubts.Overlap, review: ReviewFacts) -> DoubtWords:
    figures, tuning = f"The figures for the dataset {named(doubt.dataset)}", named(review.result.tuned_on)
    cases = _cases_of(None, review)
    if not doubt.rows:
        return DoubtWords(
            f"{cases} of the same clusters chose the rule",
            "test on other clusters",
            f"{figures} may be optimistic, because it shares "
            f"{text.counted(doubt.clusters, 'cluster')} with {tuning}, which chose the rule.",
        )
    rows = vocabulary(review).case.counted(doubt.rows) if review.config.decide_per else text.counted(doubt.rows, "row")
    message = sentences(
        f"{figures} are optimistic, because {f'about {rows}' if doubt.is_estimated else rows} of "
        f"it also helped to choose the rule, in {tuning}.",
        doubt.is_estimated and "Their scores and labels match by far more than chance explains.",
    )
    return DoubtWords(f"some of these {cases} also chose the rule", _fresh_cases(review), message)


@doubt_words.register
def _(doubt: doubts.TunedEarlier, review: ReviewFacts) -> DoubtWords:
    cases = _cases_of(None, review)
    return DoubtWords(
        f"these {cases} chose the threshold in an earlier run",
        _fresh_cases(review),
        f"The figures for the dataset {named(doubt.dataset)} are optimistic, because these same {cases} "
        f"tuned the frozen threshold in {_run(doubt.run)}.",
    )


@doubt_words.register
def _(doubt: doubts.Explored, review: ReviewFacts) -> DoubtWords:
    cases = _cases_of(None, review)
    return DoubtWords(
        f"the rule was picked by looking at these {cases}",
        _fresh_cases(review),
        f"The figures for the dataset {named(doubt.dataset)} may look better than they should, because the rule was "
        f"picked by looking at these same {cases}.",
    )


@doubt_words.register
def _(doubt: doubts.FewClusters, review: ReviewFacts) -> DoubtWords:
    cases, effective = _cases_of(doubt.of_class, review), round(doubt.effective)
    clusters = next(dataset.clusters for dataset in review.result.datasets if dataset.name == doubt.dataset)
    fact = f"The {cases} in {_place(doubt, review)} amount to only {text.counted(effective, 'cluster')} of equal size"
    if effective == clusters:
        part = "judged part of the " if review.config.tuning_fraction and doubt.dataset in review.judged else ""
        fact = f"The {part}dataset {named(doubt.dataset)} has only {text.counted(effective, 'cluster')}"
    return DoubtWords(
        f"the {cases} come from too few clusters",
        "add more clusters",
        f"{fact}, too few for reliable intervals.",
    )


@doubt_words.register
def _(doubt: doubts.DominantWeights, review: ReviewFacts) -> DoubtWords:
    cases = _cases_of(doubt.of_class, review)
    return DoubtWords(
        f"a few {cases} carry most of the weight",
        "sample more of the heavily weighted ones",
        f"The weights in {_place(doubt, review)} are so unequal that its {doubt.cases:,} {cases} say no more than "
        f"{text.number(doubt.effective_cases, 2)} equal ones, too few for reliable intervals.",
    )


@doubt_words.register
def _(doubt: doubts.HeavyTailedCost, review: ReviewFacts) -> DoubtWords:
    return DoubtWords(
        "a few very large amounts dominate the cost",
        "give the cost a `max`",
        f"A few very large values dominate the column {named(doubt.column)}, so the true cost may lie above its "
        f"bound. Its {doubt.cases:,} values for the class {named(vocabulary(review).class_names[doubt.of_class])} "
        f"say no more than {text.number(doubt.effective_cases, 2)} equal ones. Give the cost a `max`.",
    )


@doubt_words.register
def _(doubt: doubts.ClassLeftOut, review: ReviewFacts) -> DoubtWords:
    words = vocabulary(review)
    metric, classes = words.metric(doubt.metric), all_named(map(words.class_name, doubt.classes), 4)
    assert metric.average
    kind, of = "label" if review.task.labels else "class", metric.average.of
    is_unpredicted = of.name == "precision"
    return DoubtWords(
        f"the {metric.phrase} leaves out {classes}",
        f"judge each {kind}’s recall instead" if is_unpredicted else f"add {words.case.many} of every {kind}",
        f"The {metric.phrase} on {_place(doubt, review)} leaves out {classes}, so it may be optimistic. "
        f"A {kind}’s {of.phrase} is undefined if {of.undefined_for_class_when}.",
    )


@doubt_words.register
def _(doubt: doubts.ScoreIsLabel, review: ReviewFacts) -> DoubtWords:
    return DoubtWords(
        f"{named(doubt.model)} reads the column of true classes",
        "correct its entry",
        f"The figures for {named(doubt.model)} mean nothing, because it reads {named(doubt.column)}, "
        "which is the column of true classes. Give it the column of its own output.",
    )


@doubt_words.register
def _(doubt: doubts.ConfidenceNotScore, review: ReviewFacts) -> DoubtWords:
    model, positive = review.config.models[doubt.model or ""], named(review.task.positive_class)
    span = f"{text.number(doubt.lowest, 2)} to {text.number(doubt.highest, 2)}"
    if doubt.is_derived:
        message = (
            f"The figures for {named(doubt.model)} are probably wrong, because its `prediction_score` looks like the "
            f"probability of {positive} and not of the predicted class. The scores that it gives run only from {span}. "
            f"If so, give {named(model.prediction_score)} as the model's `score`."
        )
    else:
        message = (
            f"The figures for {named(doubt.model)} are probably wrong, because its scores look like its confidence in "
            f"whichever class it predicted, and not the probability of {positive}. They run only from {span}, and both "
            "classes are found near the top. If so, give this column as `prediction_score`, and the predicted classes "
            "as `prediction`."
        )
    cause = f"the scores of {named(doubt.model)} look misread"
    return DoubtWords(cause, "check what their column holds", message)


@doubt_words.register
def _(doubt: doubts.InvertedScores, review: ReviewFacts) -> DoubtWords:
    fix = "`positive` and `positive_when`" if review.task.has_threshold else "which column belongs to which class"
    fix = "which column belongs to which label" if doubt.label else fix
    return DoubtWords(
        f"the scores of {named(doubt.model)} may be the wrong way round",
        f"check {fix}",
        f"The scores of {named(doubt.model)} are worse than guessing (AUROC {text.number(doubt.auroc)}), so they may "
        f"be the wrong way round. Check {fix}. Nothing was flipped.",
    )


@doubt_words.register
def _(doubt: doubts.InvertedDecisions, review: ReviewFacts) -> DoubtWords:
    evaluation = review.evaluation(doubt.dataset, doubt.model, None)
    unreadable = evaluation and evaluation.metrics.get("unreadable_rate")
    # Each answer that counts as wrong takes 1 from the agreement, so this share explains all that is below chance.
    if unreadable and unreadable.value and doubt.value + unreadable.value >= 0:
        return DoubtWords(
            f"the answers of {named(doubt.model)} may be misread",
            "check how they are read",
            f"{named(doubt.model)} is worse than guessing, because {text.percent(unreadable.value)} of its answers "
            "cannot be read. Check its `map` and its `extract`.",
        )
    return DoubtWords(
        f"the decisions of {named(doubt.model)} may be the wrong way round",
        "check what its values mean",
        f"The decisions of {named(doubt.model)} are worse than guessing ({metrics.ALL[doubt.metric].phrase} "
        f"{text.number(doubt.value)}), so they may be the wrong way round. Check its `map`. Nothing was flipped.",
    )


@doubt_words.register
def _(doubt: doubts.ThresholdsOutsideScores, review: ReviewFacts) -> DoubtWords:
    return DoubtWords(
        f"no threshold of {named(doubt.model)} lies among its scores",
        "check their scale",
        f"The scores of {named(doubt.model)} run from {text.number(doubt.lowest)} to {text.number(doubt.highest)}, "
        "and no stated threshold lies among them. Check their scale.",
    )


@doubt_words.register
def _(doubt: doubts.WhereUnmatched, review: ReviewFacts) -> DoubtWords:
    return DoubtWords(
        "the filter asks for a value that no row holds",
        "correct `where`",
        f"In the dataset {named(doubt.dataset)}, `where` asks for a value that is not there. {doubt.detail}",
    )


@doubt_words.register
def _(doubt: doubts.ReversedGate, review: ReviewFacts) -> DoubtWords:
    metric = vocabulary(review).metric(doubt.check.metric)
    return DoubtWords(
        f"the gate on {metric.phrase} favours a worse model",
        "check its sign",
        f"The gate {doubt.check.text} is easier for a worse model to meet, "
        f"since a {metric.better} {metric.phrase} is better. Check its sign.",
    )


@doubt_words.register
def _(doubt: doubts.MostlyReviewed, review: ReviewFacts) -> DoubtWords:
    cases, share = _cases_of(None, review), text.percent(doubt.review_rate)
    return DoubtWords(
        f"most {cases} go to a reviewer",
        "set a limit on `review_rate`",
        f"{named(doubt.model)} sends {share} of the {cases} in {_place(doubt, review)} to review. "
        "They count as decided rightly, which flatters the model. "
        "Limit `review_rate` under `require`.",
    )


@doubt_words.register
def _(doubt: doubts.PlanExceeded, review: ReviewFacts) -> DoubtWords:
    case, planned = vocabulary(review).case, doubt.progress.planned_cases
    return DoubtWords(
        f"the {case.many} go over a tenth past the plan",
        f"review only the first {planned:,}",
        f"The dataset {named(doubt.dataset)} has {case.counted(doubt.progress.cases)} with a label, and "
        f"`planned_cases` is {planned:,}. Past its end, a plan no longer allows for earlier looks.",
    )


@doubt_words.register
def _(doubt: doubts.RepeatedData, review: ReviewFacts) -> DoubtWords:
    return DoubtWords(
        f"the data repeats that of {period_named(doubt.run.period or '')}",
        "refresh it",
        f"The dataset {named(doubt.dataset)} repeats the rows of {_run(doubt.run)}, so it says nothing new of "
        f"{period_named(review.config.period or '')}. Check the job that writes it.",
    )


@doubt_words.register
def _(doubt: doubts.SliceVanished, review: ReviewFacts) -> DoubtWords:
    words = vocabulary(review)
    where = words.in_slice(doubt.slice)
    return DoubtWords(
        f"the {words.case.many} {where} have vanished",
        "restore them",
        f"The dataset {named(doubt.dataset)} has no {words.case.one} {where}, and {_run(doubt.run)} judged that slice.",
    )
