"""Why a gate passed, failed or stayed open."""

from dataclasses import dataclass
from functools import cached_property

from cmx_report import metrics
from cmx_report.config.checks import Check
from cmx_report.facts.doubts import RowsDropped, SliceVanished
from cmx_report.facts.gates import GateOutcome, Judgement
from cmx_report.facts.review import ReviewFacts
from cmx_report.report.wording.costs import cost_scale
from cmx_report.report.wording.doubts import doubt_words
from cmx_report.report.wording.metrics import as_share, counts_reviews_as_right, in_counts, share_of
from cmx_report.report.wording.terms import SAME_DATA, named, sentences, vocabulary
from cmx_report.report.wording.vocabulary import Vocabulary
from cmx_report.result import CaseRange, Gate, flat_slice
from cmx_report.support import text

_NO_PREVIOUS = {
    "no_run": "There is no earlier run to compare with.",
    "no_figure": "No earlier run has this figure.",
    "same_rows": SAME_DATA,
}
_WHY_STILL_OPEN = {
    "one_cluster": "The cases that it counts all come from one cluster, so only more clusters can settle it.",
    "previous_too_small": "The previous run had too few cases to settle it.",
    "too_close": "It is so close to the limit that more data is unlikely to settle it.",
    "plan_may_fall_short": "The rest of the plan may not settle it.",
    "plan_to_fill": "The rest of the plan should bring enough.",
    "plan_for_exception": "It misses its limit, and the rest of the plan may show that it meets its exception’s.",
    "plan_complete": "The plan is complete.",
}
_ERRORS_SKIPPED = "The bound also counts the answers that name a class with no case here, which macro F1 would show."


def withheld_reason(outcome: GateOutcome, cases: str) -> str:
    """Why a pool was not judged, and the way forward. `cases` is the report's word for them."""
    return (
        f"The pooled slices have fewer than {outcome.withheld_below:,} {cases} here, so `pool_below` withholds their "
        f"figures. To leave them unjudged, set the gate's `min_cases` to {outcome.withheld_below}."
    )


def would_settle(check: Check, judged: Judgement | Gate) -> str:
    """The words after "more cases", which say which way if the value shows that."""
    value, limit = judged.value, judged.limit
    assert value is not None and limit is not None
    if check.metric == "ece" and (check.reference or check.is_floor or value > limit):
        # Its bias shrinks with more cases, which can take it across the limit.
        return "would likely settle it"
    return f"would likely settle it as a {'pass' if check.met_by(value, limit) else 'fail'}"


def case_range(ends: CaseRange) -> str:
    return f"{ends[0]:,} to {ends[1]:,}" if ends[1] else f"{ends[0]:,} or far more"


def outlook(check: Check, judged: Judgement | Gate, cases: str, now: str = "") -> str:
    """What would settle an open gate. `cases` is the noun with its place, and `now` says how many there are."""
    settles = would_settle(check, judged)
    if judged.cases_needed is None:
        is_enough = judged.cause == "plan_unfinished"
        return f"The rest of the plan {settles}." if is_enough else _WHY_STILL_OPEN.get(judged.cause or "", "")
    spread = f" ({case_range(judged.cases_needed_range)})" if judged.cases_needed_range else ""
    return f"A plan for about {judged.cases_needed:,} {cases}{spread}{now} {settles}."


@dataclass(frozen=True)
class GateWording:
    """Words one gate as what was measured, what is asked, and how sure that is."""

    review: ReviewFacts
    outcome: GateOutcome

    @cached_property
    def _words(self) -> Vocabulary:
        return vocabulary(self.review)

    @property
    def reason(self) -> str:
        outcome, observed, reweighted = self.outcome, self.outcome.observed, self.outcome.reweighted
        if reweighted is None or observed.limit is None:
            return self._explained(observed, self._measured(observed))
        labelled = f"On the rows that have a label, {self._metric_is(observed)}"
        subject = "it" if outcome.repeat is None else self._figure
        for_all = f"Reweighted to stand for all rows, {subject} is {self._value(reweighted)}"
        if outcome.deciding is reweighted:
            return f"{labelled}. {self._explained(reweighted, for_all)}"
        if outcome.is_contradicted:
            for_all += (
                f", which meets its limit of {self._shown(reweighted.limit)}. A random sample of labels would settle it"
            )
        return f"{self._explained(observed, labelled)} {for_all}."

    @property
    def shortfall(self) -> str:
        """What a failed gate found and what it asks for, without the counts and the bound. It starts in lower case."""
        outcome, judgement, check = self.outcome, self.outcome.deciding, self.outcome.gate.check
        places = [
            len(self.review.judged) > 1 and f"on the dataset {named(outcome.dataset)}",
            bool(outcome.slice) and self._words.in_slice(outcome.slice),
            judgement is outcome.reweighted and "with the labelled rows reweighted to stand for all rows",
        ]
        does = as_share(outcome.metric, sentences(check.is_floor and "only", self._value(judgement)), self._words)
        opening = "".join(f"{place}, " for place in places if place)
        fact = opening + (sentences("it", does, self._in_worst_repeat) if does else self._metric_is(judgement))
        if check.reference:
            return f"{fact}. {self._asked(judgement)}"
        return f"{fact}, and {self._limit} is {'allowed' if check.comparison == '<=' else 'required'}."

    def _shown(self, value: float | None, extra_digits: int = 0) -> str:
        return self._words.metric(self.outcome.metric).show(value, extra_digits, self.review.primary.unit)

    def _shown_gap(self, gap: float, extra_digits: int = 0) -> str:
        is_percent = metrics.lookup(self.outcome.metric).is_percent
        return text.percent(gap, 1 + extra_digits, " points") if is_percent else self._shown(gap, extra_digits)

    def _value(self, judgement: Judgement) -> str:
        value, limit = judgement.value, judgement.limit
        return self._shown(value) if value is None or limit is None else text.apart(value, limit, self._shown)

    def _metric_is(self, judgement: Judgement) -> str:
        is_cost = self.outcome.metric == "cost" and judgement.value is not None
        scale = cost_scale(self.review.primary.costs, self._words) if is_cost else None
        whose = "the" if self.outcome.metric in metrics.OF_DATA else "its"
        measured = f"{whose} {self._words.metric(self.outcome.metric).phrase} is {self._value(judgement)}"
        return sentences(measured, scale and f"(where {scale})", self._in_worst_repeat)

    @property
    def _in_worst_repeat(self) -> str:
        repeat = self.outcome.repeat
        key = next(
            model.repeats_differ_in for model in self.review.result.models if model.name == self.review.result.candidate
        )
        return "" if repeat is None else self._words.in_worst_repeat(key, repeat)

    @property
    def _figure(self) -> str:
        """Names a figure that was judged again on other rows, where another repeat may be the worst."""
        is_of_model = self.outcome.metric not in metrics.OF_DATA
        return (
            f"the worst {self._words.repeat}’s figure"
            if is_of_model and self._has_repeats(self.review.result.candidate)
            else "the figure"
        )

    def _has_repeats(self, name: str) -> bool:
        return any(model.repeats for model in self.review.result.models if model.name == name)

    def _measured(self, judgement: Judgement) -> str:
        """A sentence with no full stop. It counts cases where the value is a plain share of them."""
        review, outcome = self.review, self.outcome
        point = review.point(outcome.dataset, review.result.candidate, outcome.slice)
        if point and counts_reviews_as_right(outcome.metric, point):
            return f"With each reviewed {self._words.case.one} counted as decided rightly, {self._metric_is(judgement)}"
        is_plain = not next(dataset.weighted for dataset in review.result.datasets if dataset.name == outcome.dataset)
        if (
            point
            and is_plain
            and outcome.repeat is None
            and not review.config.has_pending_labels
            and (
                outcome.metric not in point.priorities[review.primary_name]
                or outcome.gate.check.reference == "reference"
            )
        ):
            share = share_of(outcome.metric, point)
            if share and (clause := in_counts(outcome.metric, *share, self._words)):
                return f"It {clause} ({self._value(judgement)})"
        return text.capital(self._metric_is(judgement))

    def _explained(self, judgement: Judgement, measured: str) -> str:
        outcome, case = self.outcome, self._words.case
        match judgement.cause:
            case "withheld":
                return withheld_reason(outcome, case.many)
            case "below_min_cases" | "plan_to_fill" if outcome.withheld_below:
                return sentences(
                    f"It has fewer than the {case.counted(outcome.gate.min_cases)} that the gate asks for.",
                    _WHY_STILL_OPEN.get(judgement.cause),
                    self._in_doubt(judgement),
                )
            case "below_min_cases" | "plan_to_fill" if judgement.limit is None:
                return sentences(
                    f"It has only {case.counted(outcome.cases)},",
                    f"and the gate asks for {outcome.gate.min_cases:,}.",
                    _WHY_STILL_OPEN.get(judgement.cause),
                    self._in_doubt(judgement),
                )
            case "no_labels":
                return f"None of its {case.many} has a label."
            case "no_rows":
                return self._without_rows
            case "undefined":
                return f"{measured}, since {judgement.undefined_reason}."
            case "undefined_baseline":
                return f"There is nothing to compare with, since {judgement.undefined_reason}."
            case "no_run" | "no_figure" | "same_rows":
                return sentences(_NO_PREVIOUS[judgement.cause], outcome.gate.needs_previous and "This gate needs one.")
        return sentences(f"{measured}.", self._asked(judgement), self._what_changed, self._certainty(judgement))

    @property
    def _without_rows(self) -> str:
        if any(isinstance(doubt, SliceVanished) for doubt in self.outcome.doubts):
            return f"The previous run judged this slice, and now it has no {self._words.case.many}."
        return sentences(f"All its {self._words.case.many} were dropped for a missing value.", self._as_read)

    @property
    def _as_read(self) -> str | None:
        """The figure with the dropped rows, if they keep the gate from passing."""
        outcome = self.outcome
        found = next((one.as_read.get(outcome.key) for one in outcome.doubts if isinstance(one, RowsDropped)), None)
        if found is None or found.value is None:
            return None
        against = f", against a limit of {self._shown(found.limit)}" if outcome.gate.check.reference else ""
        how = "stood in for by rows like them" if found.is_reweighted else "and each missing value counted against it"
        return f"With those rows, {how}, {self._figure} is {self._value(found)}{against}."

    @property
    def _what_changed(self) -> str | None:
        previous = self.outcome.previous
        if previous is None or previous.model is None:
            return None
        rule = f", with the rule {named(previous.rule)}" if previous.rule else ""
        return f"That run judged {named(previous.model)}{rule}."

    def _in_doubt(self, judgement: Judgement) -> str | None:
        """Stands in for the bound of a gate that a doubt touches, since that bound cannot be vouched for."""
        doubts = self.outcome.open_doubts or self.outcome.doubts
        if not doubts or self.outcome.has_failed or (judgement.status != "pass" and not self.outcome.open_doubts):
            return None
        causes = text.listed(dict.fromkeys(doubt_words(doubt, self.review).cause for doubt in doubts), 3)
        if self.outcome.open_doubts:
            return sentences(f"But {causes}.", self._as_read)
        return f"That is met, although {causes}, which the config accepts."

    @property
    def _unit(self) -> str | None:
        return self.review.primary.unit if self.outcome.metric == "cost" else None

    @property
    def _limit(self) -> str:
        """The limit of a check that has no reference, as in "at least 75%"."""
        check, metric = self.outcome.gate.check, self._words.metric(self.outcome.metric)
        return sentences(text.COMPARISONS[check.comparison], text.limit(check.offset, metric.is_percent), self._unit)

    def _asked(self, judgement: Judgement) -> str:
        check, limit = self.outcome.gate.check, judgement.limit
        assert limit is not None
        if not check.reference:
            return f"This must be {self._limit}."
        beside = [number for number in (judgement.value, judgement.bound) if number is not None]
        shown = max((text.apart(limit, number, self._shown) for number in beside), key=len)
        is_past, is_moved = check.reference == "previous", check.factor != 1 or bool(check.offset)
        source = self._source
        if check.reference == "reference":
            source += f" {named(flat_slice(self.review.reference_group(self.outcome.slice))[1])}"
        verb = ("cost" if is_past else "costs") if check.metric == "cost" else "scored" if is_past else "scores"
        reference = self._shown((limit - check.offset) / check.factor) if is_moved else shown
        # In a close case the reader could not work the limit out from the rounded figures.
        is_rounded = shown != self._shown(limit)
        exactly = f", so the limit is {shown}" if is_moved and (is_rounded or check.reference == "reference") else ""
        if check.reference == "reference":
            return f"This {self._relation} {source}, where it is {reference}{exactly}."
        mean = " on average" if not is_past and self._has_repeats(self.review.result.baseline) else ""
        return f"It {self._relation} {source}, which {verb} {reference}{mean}{exactly}."

    @property
    def _source(self) -> str:
        others = {"previous": "the previous run", "reference": "the reference slice"}
        return others.get(self.outcome.gate.check.reference or "", named(self.review.result.baseline))

    def _gap(self, judgement: Judgement, is_lower_bound: bool, extremes: tuple[str, str]) -> str:
        """A bound on the gap to the reference, as in "at most 2.1 points below “old”".

        `extremes` has the words for the least and for the most that the gap's size could be.
        """
        check = self.outcome.gate.check
        assert judgement.bound is not None and judgement.limit is not None
        gap, source = (
            judgement.bound - judgement.limit + check.offset,
            self._source if check.factor == 1 else "the limit",
        )
        if abs(gap) <= 1e-12 * abs(judgement.limit):
            return f"level with {source}"
        size = text.apart(abs(gap), abs(check.offset), self._shown_gap)
        return f"{extremes[(gap > 0) != is_lower_bound]} {size} {'above' if gap > 0 else 'below'} {source}"

    @property
    def _relation(self) -> str:
        """How the figure has to stand to its reference, as in "may be at most 0.02 below"."""
        check, metric = self.outcome.gate.check, self._words.metric(self.outcome.metric)
        is_strict = not check.comparison.endswith("=")
        if check.factor != 1:
            return f"must be {text.COMPARISONS[check.comparison]} {text.typed(check.factor)} times the figure of"
        good, bad = ("above", "below") if check.is_floor else ("below", "above")
        if not check.offset:
            return f"must be {good}" if is_strict else f"must not be {bad}"
        size = text.typed(abs(check.offset) * (100 if metric.is_percent else 1))
        size = sentences(size, ("point" if size == "1" else "points") if metric.is_percent else self._unit)
        if (check.offset > 0) == check.is_floor:
            return f"must be {'more than' if is_strict else 'at least'} {size} {good}"
        return f"{'must be less than' if is_strict else 'may be at most'} {size} {bad}"

    def _certainty(self, judgement: Judgement) -> str:
        check, value, limit = self.outcome.gate.check, judgement.value, judgement.limit
        assert value is not None and limit is not None
        if said := self._in_doubt(judgement):
            return said
        if judgement.cause == "value":
            return ""
        if judgement.cause in ("plan_to_fill", "plan_for_exception"):
            return _WHY_STILL_OPEN[judgement.cause]
        if judgement.cause == "identical":
            return f"They are equal, with one rule and the same output for every {self._words.case.one}."
        if judgement.bound is None:
            return sentences(
                f"Its true figure cannot be bounded, since {judgement.undefined_reason or 'there is too little data'}.",
                outlook(check, judgement, self._words.case.many),
            )
        # Against a reference, it is the gap that was bounded, and that says nothing of the figure alone.
        bound = text.apart(judgement.bound, limit, self._shown)
        if judgement.cause == "bound":
            is_lower_bound = check.is_floor != (judgement.status == "fail")
            if check.reference:
                fact = f"it is {self._gap(judgement, is_lower_bound, ('at least', 'at most'))}"
            else:
                fact = f"the true figure is {'at least' if is_lower_bound else 'at most'} {bound}"
            return f"{self._allowance(judgement)}, {fact}."
        is_met = check.met_by(value, limit)
        if check.reference:
            extreme = self._gap(judgement, check.is_floor, ("as little as", "as much as"))
        else:
            extreme = f"as {'low' if check.is_floor else 'high'} as {bound}"
        doubt = (
            f"But the true figure could be {extreme}."
            if is_met
            else f"The shortfall could be chance, or the true figure could be {extreme}."
        )
        if judgement.cases_needed is None and judgement.cause != "plan_unfinished" and self._skips_errors:
            return f"{doubt} {_ERRORS_SKIPPED}"
        labelled, where = self.outcome.counts_labelled and "labelled", bool(self.outcome.slice) and "in this slice"
        cases = sentences(labelled, self._words.case.many, where)
        return f"{doubt} {outlook(check, judgement, cases, f', up from {self.outcome.cases:,},')}"

    @property
    def _skips_errors(self) -> bool:
        """Whether this is an average of precision in a slice where the model names a class that has no case."""
        outcome, average = self.outcome, metrics.lookup(self.outcome.metric).average
        point = self.review.point(outcome.dataset, self.review.result.candidate, outcome.slice)
        if not (outcome.slice and average and average.of.predicted_class is not None and point and point.matrix):
            return False
        return any(
            not any(row) and any(other[index] for other in point.matrix) for index, row in enumerate(point.matrix)
        )

    def _allowance(self, judgement: Judgement) -> str:
        """A level in doubt is not claimed, and one that is corrected for several tests is left to the table."""
        if self.outcome.doubts:
            return "Even allowing for chance"
        if judgement.n_comparisons == 1 or judgement.confidence is None:
            return f"With {text.level(self.review.config.confidence)} confidence"
        return f"Even allowing for chance, and for testing {judgement.n_comparisons:,} slices"
