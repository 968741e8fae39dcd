"""What using the candidate would mean, in every 10,000 cases."""

from cmx_report.config.schema import CaseCost
from cmx_report.report.standings import Gap, better_third_model, gap_to, gap_to_rival, rival_of_candidate
from cmx_report.report.wording.costs import ERROR, REVIEW, Yardstick, as_many, yardstick
from cmx_report.report.wording.numbers import size_of_change
from cmx_report.report.wording.sections import SectionWording
from cmx_report.report.wording.terms import all_named, named, sentences
from cmx_report.result import Noun
from cmx_report.support import text

_PER = 10_000


def _per_10000(share: float) -> float:
    return round(share * _PER) if abs(share) >= 0.001 else float(f"{share * _PER:.2g}")


class EffectWording(SectionWording):
    """The candidate's errors and cost or, where it has a rival, the change in them and whether that could be chance."""

    @property
    def effect(self) -> str:
        view, rival = self.view, rival_of_candidate(self.view)
        if not (own := self._rates(self.result.candidate)):
            return ""
        mix = view.primary.prevalence
        assumed = "" if mix is None else f", of which {text.count(_per_10000(mix))} are {self.words.positive.many}"
        column = self.result.trend and self.result.trend.column
        start = f"Over all the {text.plural(view.periods.get(column, 'period'))} together, in" if column else "In"
        opening = f"{start} every {_PER:,} {self.words.case.many}{assumed}:"
        if rival is None or not (other := self._rates(rival)):
            sizes = ((noun, _per_10000(rate)) for noun, rate in own)
            errors = text.listed(f"{text.typed(size)} {noun.one if size == 1 else noun.many}" for noun, size in sizes)
            return sentences(f"{opening} {errors}.", self._alone)
        changes = [self._changed(noun, rate - was) for (noun, rate), (_, was) in zip(own, other, strict=True)]
        said = f"{opening} {text.listed(changes)}, compared with {named(rival)}."
        gap = gap_to_rival(view)
        return sentences(self._despite(gap), said, self._worth(gap), self._chance(gap)) if gap else said

    def _despite(self, gap: Gap) -> str | None:
        """Keeps a failed candidate's gain from reading as advice to use it."""
        if not (self.failure and gap.is_better):
            return None
        is_cost = self.view.primary.objective == "cost"
        return f"It {'is cheaper' if is_cost else 'does better'} overall, but it {self.failure}."

    @property
    def reservation(self) -> str:
        """Said in the banner of a pass that does not show a gain over the baseline."""
        result, gap = self.result, gap_to_rival(self.view)
        if result.verdict != "pass" or result.candidate == result.baseline or gap is None:
            return ""
        if gap.could_be_chance:
            return f"It is not shown to be better than {named(result.baseline)}."
        phrase = self.metric(self.view.primary.objective).phrase
        return "" if gap.is_better else f"But its {phrase} is worse than that of {named(result.baseline)}."

    @property
    def third_model(self) -> str:
        """Said when a model that page one does not show beats the candidate on the measured rows."""
        view, result, cases = self.view, self.result, self.words.case.many
        if (found := better_third_model(view)) is None:
            return ""
        (name, lead), key, own = found, view.primary.objective, named(result.candidate)
        is_apart = result.tuned_on != result.measured_on
        if name == view.recommended_model and not is_apart:
            # The dissent says the same.
            return ""
        if key != "cost":
            size = f"its {self.metric(key).phrase} is {self._amount(lead)} better"
        else:
            size = f"it saves {'the cost of ' * bool(self._yardstick)}{self._amount(lead)} in every {_PER:,} {cases}"
        if (gap := gap_to(view, name)) is None:
            chance = "The two were not tested against each other, so that may be chance."
        else:
            chance = "That could be chance." if gap.could_be_chance else "That is more than chance explains."
        if result.config.get("candidate"):
            origin = f"{own} was named for review beforehand."
        else:
            origin = f"{own} was chosen beforehand, on other {cases}." * is_apart
        return sentences(
            f"On these {cases}, {named(name)} does better than {own}: {size}.",
            chance,
            view.recommendation(name).status != "ok" and f"{named(name)} does not meet the requirements.",
            origin,
        )

    def _rates(self, model: str) -> list[tuple[Noun, float]]:
        """Each kind of error, and the reviews, as a share of all cases."""
        errors = self._error_rates(model)
        return (
            [*errors, (REVIEW, self.view.value(model, "review_rate") or 0.0)]
            if errors and self._shows_reviews
            else errors
        )

    @property
    def _shows_reviews(self) -> bool:
        rules = (
            self.view.decision_rule(name) for name in (self.result.candidate, rival_of_candidate(self.view)) if name
        )
        return any(rule.can_review for rule in rules if rule)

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
        misses, alarms = (
            prevalence * (view.value(model, "fnr") or 0),
            (1 - prevalence) * (view.value(model, "fpr") or 0),
        )
        return [(self.words.miss, misses), (self.words.false_alarm, alarms)]

    def _changed(self, noun: Noun, change: float) -> str:
        if abs(change) < 1e-12:
            return f"no change in {noun.many}"
        size = _per_10000(abs(change))
        return f"{text.typed(size)} {'fewer' if change < 0 else 'more'} {noun.one if size == 1 else noun.many}"

    @property
    def _yardstick(self) -> Yardstick | None:
        return yardstick(self.view.primary_config.costs, self.words)

    @property
    def _counting(self) -> str:
        """How the errors were put on one scale, as the opening of a sentence."""
        costs, ratio, words = self.view.primary_config.costs, self.view.primary.cost_ratio, self.words
        if costs is None or ratio is None or "tp" in costs.by_outcome or costs.review is not None or self._own_amounts:
            return "At the stated costs"
        if ratio == 1:
            return "Counting both errors the same"
        dearer, cheaper = (words.miss, words.false_alarm)[:: 1 if ratio > 1 else -1]
        return f"Counting each {dearer.one} as {as_many(max(ratio, 1 / ratio), cheaper)}"

    @property
    def _own_amounts(self) -> str:
        """A closing clause for a total of costs that vary by case."""
        costs = self.view.primary_config.costs
        stated = costs.by_outcome.values() if costs and costs.matrix is None else ()
        columns = dict.fromkeys(cost.column for cost in stated if isinstance(cost, CaseCost))
        return f", using each {self.words.case.one}’s own {all_named(columns)}" * bool(columns)

    def _amount(self, value: float) -> str:
        """The size of the objective, or of a change in it, with its unit."""
        priority = self.view.primary
        if priority.objective != "cost":
            return size_of_change(priority.objective, value)
        noun, price = self._yardstick or (None, 1.0)
        size = text.typed(float(f"{abs(value) * _PER / price:.3g}"))
        return f"{size} {noun.one if size == '1' else noun.many}" if noun else sentences(size, priority.unit)

    @property
    def _alone(self) -> str:
        view, key = self.view, self.view.primary.objective
        found = view.estimate(view.measured(self.result.candidate), key)
        if found is None or found.value is None:
            return ""
        show = self._amount if key == "cost" else self.metric(key).show
        if key != "cost":
            opening = f"Its {self.metric(key).phrase} is {show(found.value)}."
        elif view.primary.assumed:
            opening = f"That is {show(found.value)} in all."
        else:
            verb = f"{self._counting}, they are as bad as" if self._yardstick else "Together they cost"
            opening = f"{verb} {show(found.value)}{self._own_amounts}."
        if found.low is None or found.high is None or view.has_rough_intervals:
            return opening
        return (
            f"{opening} With {self.confidence} confidence, the true figure is between "
            f"{show(found.low).split(' ')[0]} and {show(found.high)}."
        )

    def _worth(self, gap: Gap) -> str:
        priority, amount = self.view.primary, self._amount(gap.value)
        if abs(gap.value) < 1e-15:
            return f"The {self.metric(priority.objective).phrase} is the same."
        if priority.objective != "cost":
            return f"Its {self.metric(priority.objective).phrase} is {amount} {'higher' if gap.value > 0 else 'lower'}."
        if priority.assumed:
            return f"In all, it {'avoids' if gap.is_better else 'adds'} {amount}."
        if self._yardstick:
            worth = "as good as avoiding" if gap.is_better else "as bad as adding"
            return f"{self._counting}, that is {worth} {amount}{self._own_amounts}."
        return f"That {'saves' if gap.is_better else 'costs an extra'} {amount}{self._own_amounts}."

    def _chance(self, gap: Gap) -> str:
        if gap.interval is None:
            return (
                f"These {self.words.case.many} also chose a threshold, "
                f"so they cannot show whether the difference is chance."
            )
        if gap.is_luck_of_picking:
            return (
                f"This could be chance, since these same {self.words.case.many} picked it "
                f"from {len(self.result.models):,} models."
            )
        sign = -self.metric(self.view.primary.objective).sign
        worst, best = sorted(sign * end for end in gap.interval)
        sure = "roughly" if self.view.has_rough_intervals else f"with {self.confidence} confidence"
        if self.view.primary.objective != "cost":
            lose, gain = "losing", "gaining"
        else:
            lose, gain = ("adding", "avoiding") if self._yardstick else ("losing", "saving")
        if gap.could_be_chance:
            ends = f"{lose} {self._amount(worst).split(' ')[0]} and {gain} {self._amount(best)}"
            return f"This could be chance: {sure}, the truth lies between {ends}."
        least, most = (self._amount(end) for end in sorted((abs(worst), abs(best))))
        kind, verb = ("gain", gain) if gap.is_better else ("loss", lose)
        ends = f"between {least.split(' ')[0]} and {most}"
        return f"The {kind} is more than chance explains: {sure}, it amounts to {verb} {ends}."
