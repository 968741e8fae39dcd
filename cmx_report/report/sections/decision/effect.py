"""What using the candidate would mean: its errors in so many cases, and how it compares with other models."""

from dataclasses import dataclass

from cmx_report import metrics
from cmx_report.config.schema import CaseCost
from cmx_report.report.confusions import confusions
from cmx_report.report.sections.base import ReportPart
from cmx_report.report.sections.labels import LabelsSection
from cmx_report.report.wording.costs import ERROR, REVIEW
from cmx_report.report.wording.metrics import in_counts, share_of
from cmx_report.report.wording.numbers import size_of_change, without_unit
from cmx_report.report.wording.terms import all_named, named, sentences
from cmx_report.result import Noun
from cmx_report.support import text

_ROUND_SIZES = (100, 1_000, 10_000)
_MOST_MEASURES = 2


@dataclass(frozen=True)
class Gap:
    """The candidate's objective minus its rival's, with the interval."""

    value: float
    # None where these rows tuned one of the two rules, so that no interval is valid.
    interval: tuple[float, float] | None
    is_better: bool
    # Set if these rows picked the candidate from many models, and the gap does not survive the correction for that.
    is_luck_of_picking: bool = False

    @property
    def could_be_chance(self) -> bool:
        return self.interval is None or self.is_luck_of_picking or self.interval[0] <= 0 <= self.interval[1]


class Effect(ReportPart):
    """Each public property is a passage of page one, and is empty where it does not apply."""

    @property
    def _is_own_counts(self) -> bool:
        """Whether the effect is given in the data's own counts. Weighted or restated rates are not counts of it."""
        dataset = self.view.dataset
        is_counted = not dataset.weighted and dataset.labelled in (None, dataset.cases)
        return is_counted and self.view.primary.prevalence is None and dataset.cases < _ROUND_SIZES[-1]

    @property
    def _per(self) -> int:
        """How many cases the effect is given for. It is never more than were labelled, which would overstate them."""
        dataset = self.view.dataset
        known = dataset.labelled or dataset.cases
        return known if self._is_own_counts else max((size for size in _ROUND_SIZES if size <= known), default=known)

    @property
    def _in_cases(self) -> str:
        """As in "in these 142 cases" or "in every 10,000 cases"."""
        if self._per == 1:
            return f"in one {self.words.case.one}"
        return f"in {'these' if self._is_own_counts else 'every'} {self._per:,} {self.words.case.many}"

    def _scaled(self, share: float) -> float:
        size = share * self._per
        return round(size) if size >= 10 else float(f"{size:.2g}")

    @property
    def summary(self) -> str:
        """The candidate's errors and cost or, if it has a rival, the change in them and whether that is chance."""
        view, rival = self.view, self.view.rival
        if not (own := self._rates(self.result.candidate)):
            return ""
        mix = view.primary.prevalence
        column = self.result.trend and self.result.trend.column
        clauses = (
            self.has_several_datasets and f"on {named(self.result.measured_on)}",
            column and f"over all the {text.plural(view.periods.get(column, 'period'))} together",
            self._in_cases,
            mix is not None and f"including {self._counted(self.words.positive, mix)}",
        )
        opening = text.capital(", ".join(clause for clause in clauses if isinstance(clause, str))) + ":"
        if rival is None or not (other := self._rates(rival)):
            errors = text.listed(self._counted(noun, rate) for noun, rate in own)
            return sentences(f"{opening} {errors}.", self._alone)
        changes = [self._changed(noun, rate - was) for (noun, rate), (_, was) in zip(own, other, strict=True)]
        said = f"{opening} {text.listed(changes)}, compared with {named(rival)}."
        gap = self._gap_to(rival)
        if gap is None:
            return said
        is_total_said = self._is_total and view.primary.assumed and len(own) == 1
        return sentences(self._despite(gap), said, not is_total_said and self._worth(gap), self._chance(gap))

    def _despite(self, gap: Gap) -> str | None:
        """Keeps a failed candidate's gain from reading as advice to use it."""
        if not (self.failure and gap.is_better) or self.has_several_datasets:
            return None
        is_cost = self.view.primary.objective == "cost"
        # Beside a model's price, "cheaper" would be taken for that.
        has_measures = any(model.measures for model in self.result.models)
        return f"It {'is cheaper' if is_cost and not has_measures else 'does better'} overall, but it {self.failure}."

    @property
    def reservation(self) -> str:
        """Qualifies a pass that does not show a gain over the baseline."""
        result, gap = self.result, self._gap_to(self.view.rival)
        if result.verdict != "pass" or result.candidate == result.baseline or gap is None:
            return ""
        metric, baseline = self.metric(self.view.primary.objective), named(result.baseline)
        better, worse = ("lower", "higher")[:: metric.sign]
        baseline += f" on {named(result.measured_on)}" if self.has_several_datasets else ""
        if gap.could_be_chance:
            return f"Its {metric.phrase} is not shown to be {better} than that of {baseline}."
        return "" if gap.is_better else f"But its {metric.phrase} is {worse} than that of {baseline}."

    @property
    def third_model(self) -> str:
        """Names a model that page one does not show, if it beats the candidate on the measured rows."""
        view, result = self.view, self.result
        if (found := self._better_third_model()) is None:
            return ""
        (name, lead), key, own = found, view.primary.objective, named(result.candidate)
        is_apart = result.tuned_on != result.measured_on
        if name == view.recommended_model and not is_apart:
            # The dissent says the same.
            return ""
        metric, gap = self.metric(key), self._gap_to(name)
        if self._is_total:
            verb = "avoids" if view.primary.assumed else "saves"
            size = f"{named(name)} {verb} {self._amount(lead)} more {self._in_cases}"
        else:
            better = "lower" if metric.sign > 0 else "higher"
            size = f"the {metric.phrase} of {named(name)} is {self._amount(lead)} {better}"
        is_prior = (is_apart or bool(result.config.get("candidate"))) and "explored" not in result.config
        chance = "may be chance" if gap is None or gap.could_be_chance else "is more than chance explains"
        return sentences(
            f"Here {size}, which {chance}.",
            view.recommendation(name).status != "ok" and "It does not meet the requirements.",
            is_prior and f"{own} was {'named' if result.config.get('candidate') else 'chosen'} beforehand.",
        )

    @property
    def dissent(self) -> str:
        """Says so if the priority prefers another model to the candidate."""
        if self.view.recommended_model in (None, self.result.candidate):
            return ""
        return f"It is not the best model. {self.view.primary.summary}"

    @property
    def reviews(self) -> str:
        """How many cases go to a person, and what the figures assume of them."""
        view, candidate, cases = self.view, self.result.candidate, self.words.case.many
        rules = {name: view.decision_rule(name) for name in view.candidate_and_rival}
        rates = {name: view.value(name, "review_rate") for name, rule in rules.items() if rule and rule.can_review}
        if not any(rate is not None for rate in rates.values()):
            return ""
        rate, accuracy = rates.get(candidate) or 0.0, view.value(candidate, "automatic_accuracy")
        return sentences(
            f"It sends {text.percent(rate)} of {cases} to review." if rate else f"It sends no {cases} to review.",
            accuracy is not None and bool(rate) and f"Of the rest, it decides {text.percent(accuracy)} rightly.",
            *(f"{named(name)} sends {text.percent(own)}." for name, own in rates.items() if own and name != candidate),
            any(rates.values()) and "The figures assume that a reviewer is always right.",
        )

    @property
    def measures(self) -> str:
        """The means of the candidate's first measures, beside its rival's."""
        view, candidate, clauses = self.view, self.result.candidate, []
        for name in list(view.models[candidate].measures or ())[:_MOST_MEASURES]:
            metric = self.metric(key := metrics.class_key("mean", name))
            theirs = view.value(view.rival, key) if view.rival else None
            against = "" if theirs is None else f", against {metric.show(theirs)}"
            clauses.append(f"Its {metric.phrase} is {metric.show(view.value(candidate, key))}{against}.")
        return sentences(*clauses, bool(clauses) and self._unrestated)

    @property
    def _unrestated(self) -> str:
        return "" if self.view.primary.prevalence is None else "That is at the data’s own mix of classes."

    @property
    def unreadable(self) -> str:
        """How many answers of page one's models named no class, and how the figures count them."""
        view = self.view
        rates = {name: view.value(name, "unreadable_rate") for name in view.candidate_and_rival}
        if not any(rates.values()):
            return ""

        def counted_as(name: str) -> str:
            stand_in = view.models[name].unreadable_as
            return named(self.words.class_name(stand_in)) if stand_in else "wrong"

        own, *others = rates
        whose, fault = "its answers", "cannot be read, and count as"
        if self.words.decide_per:
            whose, fault = f"the {self.words.case.many}", "have an answer that cannot be read, which counts as"
        said = f"{text.percent(rates[own] or 0)} of {whose} {fault} {counted_as(own)}."
        return sentences(
            said if rates[own] else rates[own] == 0 and "All its answers can be read.",
            *(
                f"For {named(name)}, it is {text.percent(rate)}."
                if rates[own] and counted_as(name) == counted_as(own)
                else f"For {named(name)}, {text.percent(rate)} {fault} {counted_as(name)}."
                for name in others
                if (rate := rates[name])
            ),
            self._unrestated,
        )

    @property
    def weakest(self) -> str:
        """Describes the class with the lowest recall or, in a multilabel task, the costliest label."""
        point = self.view.point(self.result.candidate)
        if point and point.label_counts:
            return LabelsSection(self.view).costliest
        matrix = point.matrix if point and point.matrix else []
        recalls = {index: row[index] / sum(row) for index, row in enumerate(matrix) if sum(row) > row[index]}
        if point is None or not recalls:
            return ""
        index = min(recalls, key=recalls.__getitem__)
        key = metrics.class_key("recall", self.result.classes[index])
        usual = next(one for one in confusions(point) if one.actual == index)
        part, whole = share_of(key, point) or (0, 1)
        rival = self.view.rival
        theirs = rival and (other := self.view.point(rival)) and share_of(key, other)
        beside = (
            f", and {named(rival)} recognises {text.count(theirs[0])} ({text.percent(theirs[0] / whole)})"
            if theirs
            else ""
        )
        said, mistakes = named(self.words.class_names[usual.predicted]), whole - part
        own = named(self.result.candidate) if theirs else "it"
        if mistakes == 1:
            habit = f"In its one mistake there, {own} says {said}."
        else:
            habit = f"In {text.count(usual.cases)} of its {text.count(mistakes)} mistakes there, {own} says {said}."
        return f"It {in_counts(key, part, whole, self.words)} ({text.percent(part / whole)}){beside}. " + habit

    def _better_third_model(self) -> tuple[str, float] | None:
        """The best model besides the rival that beats the candidate on the measured rows, and by how much."""
        view, metric = self.view, self.metric(self.view.primary.objective)
        if (own := view.value(self.result.candidate, metric.name)) is None:
            return None
        values = {name: view.value(name, metric.name) for name in view.models if name not in view.candidate_and_rival}
        leads = [(name, metric.sign * (own - value)) for name, value in values.items() if value is not None]
        return max((lead for lead in leads if lead[1] > 1e-12), key=lambda lead: lead[1], default=None)

    def _gap_to(self, other: str | None) -> Gap | None:
        """The candidate's gap to another model. One of them must be the baseline, since no other pair is compared."""
        view, result = self.view, self.result
        is_reversed = result.candidate == result.baseline
        if not is_reversed and other != result.baseline:
            return None
        comparison = view.comparisons.get(other or "" if is_reversed else result.candidate)
        gap = comparison.differences.get(view.primary.objective) if comparison else None
        if gap is None or gap.value is None or (gap.valid_for_inference and None in (gap.low, gap.high)):
            return None
        value, interval = -gap.value if is_reversed else gap.value, None
        if gap.low is not None and gap.high is not None:
            interval = (-gap.high, -gap.low) if is_reversed else (gap.low, gap.high)
        is_better = self.metric(view.primary.objective).sign * value < 0
        is_held_out = bool(result.fold_candidates) and metrics.needs_rule(view.primary.objective)
        was_picked_here = result.tuned_on == result.measured_on and "candidate" not in result.config and not is_held_out
        is_doubtful = (gap.p_value or 0) < 1 - result.confidence <= (gap.p_adjusted or 0)
        return Gap(value, interval, is_better, is_better and was_picked_here and is_doubtful)

    def _rates(self, model: str) -> list[tuple[Noun, float]]:
        """Each kind of error, and the reviews, as a share of all cases."""
        errors = self._error_rates(model)
        rules = map(self.view.decision_rule, self.view.candidate_and_rival)
        if errors and any(rule and rule.can_review for rule in rules):
            errors.append((REVIEW, self.view.value(model, "review_rate") or 0.0))
        return errors

    def _error_rates(self, model: str) -> list[tuple[Noun, float]]:
        view, point = self.view, self.view.point(model)
        if point and point.label_counts:
            labels = point.label_counts.values()
            total = sum(count for _, count in next(iter(labels)))
            misses, alarms = sum(counts.fn for counts in labels), sum(counts.fp for counts in labels)
            return [(self.words.miss, misses / total), (self.words.false_alarm, alarms / total)]
        if view.task.positive is None:
            accuracy = view.value(model, "accuracy")
            return [] if accuracy is None else [(ERROR, 1 - accuracy)]
        if (prevalence := view.value(model, "prevalence")) is None:
            return []
        misses = prevalence * (view.value(model, "fnr") or 0)
        alarms = (1 - prevalence) * (view.value(model, "fpr") or 0)
        return [(self.words.miss, misses), (self.words.false_alarm, alarms)]

    def _changed(self, noun: Noun, change: float) -> str:
        if abs(change) < 1e-12:
            return f"no change in {noun.many}"
        return self._counted(noun, abs(change), "fewer" if change < 0 else "more")

    def _counted(self, noun: Noun, share: float, adjective: str = "") -> str:
        size = self._scaled(share)
        return sentences(text.typed(size), adjective, noun.one if size == 1 else noun.many)

    @property
    def _is_total(self) -> bool:
        """Whether the objective adds up over cases, as money or errors do. A cost with no unit does not."""
        priority = self.view.primary
        return priority.objective == "cost" and bool(priority.unit or priority.assumed)

    @property
    def _own_amounts(self) -> str:
        """A closing clause for a total of costs that vary by case."""
        costs = self.view.primary_config.costs if self.view.primary.objective == "cost" else None
        stated = costs.by_outcome.values() if costs and costs.matrix is None else ()
        columns = dict.fromkeys(cost.column for cost in stated if isinstance(cost, CaseCost))
        return f", using each {self.words.case.one}’s own {all_named(columns)}" if columns else ""

    def _size(self, value: float) -> str:
        """The size of the objective, or of a change in it, without a sign or a unit."""
        if self._is_total and self.view.primary.assumed:
            # It has to be the sum of the errors that stand before it.
            return text.typed(self._scaled(abs(value)))
        if self._is_total:
            return text.typed(float(f"{abs(value) * self._per:.3g}"))
        return without_unit(self.view.primary.objective, abs(value))

    def _amount(self, value: float) -> str:
        """`_size` with its unit."""
        priority, size = self.view.primary, self._size(value)
        if not self._is_total:
            return size_of_change(priority.objective, value)
        return f"{size} {priority.unit or (ERROR.one if size == '1' else ERROR.many)}"

    @property
    def _alone(self) -> str:
        """States the objective and its interval, for a candidate without a rival."""
        view, metric = self.view, self.metric(self.view.primary.objective)
        found = view.estimate(view.measured(self.result.candidate), metric.name)
        if found is None or found.value is None:
            return ""
        show = self._amount if self._is_total else metric.show
        if not self._is_total:
            opening = f"Its {metric.phrase} is {show(found.value)}{self._own_amounts}"
        elif view.primary.assumed:
            opening = f"That is {show(found.value)} in all"
        else:
            opening = f"Together they cost {show(found.value)}{self._own_amounts}"
        if found.low is None or found.high is None or view.has_rough_intervals:
            return f"{opening}."
        low = self._size(found.low) if self._is_total else show(found.low)
        # The data's own total is known exactly, so the interval is not about that.
        low = sentences(self._is_total and self._is_own_counts and "in the long run", low)
        return f"{opening} ({low} to {show(found.high)}, with {self.confidence} confidence)."

    def _worth(self, gap: Gap) -> str:
        priority, amount = self.view.primary, self._amount(gap.value)
        phrase = self.metric(priority.objective).phrase
        if abs(gap.value) < 1e-15:
            return f"The {phrase} is the same."
        if not self._is_total:
            # A cost with no unit says little by itself.
            if priority.objective == "cost" and (theirs := self.view.value(self.view.rival or "", "cost") or 0) > 0:
                amount += f" ({text.percent(abs(gap.value) / theirs, 0)})"
            return f"Its {phrase} is {amount} {'higher' if gap.value > 0 else 'lower'}{self._own_amounts}."
        if priority.assumed:
            return f"In all, it {'avoids' if gap.is_better else 'adds'} {amount}."
        return f"That {'saves' if gap.is_better else 'costs an extra'} {amount}{self._own_amounts}."

    def _chance(self, gap: Gap) -> str:
        if gap.interval is None:
            # The row on the data says why.
            return f"These {self.words.case.many} cannot test that."
        if gap.is_luck_of_picking:
            return (
                f"That could be chance, since these same {self.words.case.many} picked it "
                f"from {len(self.result.models):,} models."
            )
        sign = -self.metric(self.view.primary.objective).sign
        worst, best = sorted(sign * end for end in gap.interval)
        sure = "roughly" if self.view.has_rough_intervals else f"with {self.confidence} confidence"
        if gap.could_be_chance:
            ends = f"a loss of {self._size(worst)} to a gain of {self._amount(best)}"
            return f"That could be chance: {sure}, from {ends}."
        least, most = sorted((abs(worst), abs(best)))
        ends = f"between {self._size(least)} and {self._amount(most)}"
        return f"{text.capital(sure)}, the true {'gain' if gap.is_better else 'loss'} is {ends}."
