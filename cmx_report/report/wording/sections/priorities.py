"""The section on each priority."""

from cmx_report import metrics
from cmx_report.report.wording.numbers import size_of_change
from cmx_report.report.wording.sections import SectionWording
from cmx_report.report.wording.terms import named, sentences
from cmx_report.result import (
    PriorityRecord,
    Recommendation,
    Winner,
)
from cmx_report.support import text


class PrioritiesWording(SectionWording):
    """What each model offers under a priority, and how far the choice holds."""

    @property
    def lead(self) -> str:
        result, is_one = self.result, len(self.result.priorities) == 1
        choice = "the model and its threshold" if self.view.task.has_threshold else "the model and its rule"
        is_set = len(result.models) == 1 and self.view.recommendation(result.candidate).origin == "fixed"
        role = f"{'It' if is_one else 'The main one'} chooses {choice}"
        return sentences(
            "A priority says what makes one model and rule better than another.",
            ("Here both were set beforehand" if is_set else role)
            + (", and the conditions decide the verdict." if result.gates else "."),
            not is_one and "The others only show what a different aim would choose.",
            result.fold_candidates is not None
            and "In the tables, each fold is decided by the rule that the other folds chose.",
            self.failure
            and len(result.models) > 1
            and self.view.recommended_model == result.candidate
            and f"{named(result.candidate)} comes first here, but it {self.failure}.",
        )

    def heading(self, priority: PriorityRecord) -> str:
        return "Main priority" if priority.name == self.view.primary.name else "What if"

    def remarks(self, priority: PriorityRecord, record: Recommendation) -> str:
        key, unit, case = self.view.rule_objective(priority), priority.unit, self.words.case
        said = []
        for requirement in record.requirements if record.status == "ok" else ():
            metric, ends = self.metric(requirement.metric), (requirement.value, requirement.bound)
            value, bound = (end if end is None else text.apart(end, requirement.limit, metric.show) for end in ends)
            said.append(
                f"its {metric.phrase} is {value}"
                + (f", and {bound} at worst." if bound and ends[0] != ends[1] else ".")
            )

        def gains(amount: float) -> str:
            size = size_of_change(key, amount, unit)
            return f"{'lower' if self.metric(key).sign > 0 else 'raise'} its {self.metric(key).phrase} by {size}"

        if (other := record.best_of_all) and (other.gain is None or other.gain > 1e-12):
            outcome = "meet the requirements" if other.gain is None else gains(other.gain)
            said.append(
                f"a threshold of {text.exact(other.threshold)} would {outcome}, but the config does not offer it."
            )
        if (other := record.by_estimate) and (other.gain is None or other.gain > 1e-12):
            outcome = (
                f"give a {self.metric(key).phrase} of {metrics.ALL[key].show(other.value, unit=unit)}"
                if other.gain is None
                else gains(other.gain)
            )
            said.append(
                f"a threshold of {text.exact(other.threshold)} would {outcome}, "
                "but it may meet the requirements only by chance."
            )
        if said and record.status == "ok" and self.result.tuned_on != self.result.measured_on:
            said[0] = f"on the dataset {named(self.result.tuned_on)}, {said[0]}"
        return sentences(
            record.reason if record.status != "ok" else record.origin == "fixed" and "Its rule was set beforehand.",
            *map(text.capital, said),
            record.out_of_bag is not None
            and f"Its out-of-bag cost, an estimate for new {case.many}, "
            f"is {metrics.COST.show(record.out_of_bag, unit=unit)}.",
        )

    def winners_note(self, priority: PriorityRecord) -> str:
        dearer, cheaper = (self.words.miss, self.words.false_alarm)[:: 1 if (priority.cost_ratio or 1) >= 1 else -1]
        is_listed = any(self.view.recommendation(name, priority).best_of_all for name in self.view.models)
        limits = ["that the config lists"] * is_listed
        limits += ["that meet the requirements"] * bool(self.view.priority_config(priority).require)
        return sentences(
            f"The ratio is how many {cheaper.many} are as bad as one {dearer.one}.",
            "The stated ratio and our choice are in bold.",
            bool(limits) and f"Only thresholds {text.listed(limits)} were on offer.",
        )

    def ratio(self, priority: PriorityRecord, winner: Winner) -> str:
        return text.typed(float(f"{winner.ratio if (priority.cost_ratio or 1) >= 1 else 1 / winner.ratio:.3g}"))

    def excess(self, winner: Winner) -> str:
        if winner.excess is None:
            return "–"
        return "no extra" if winner.excess < 0.0005 else f"{text.percent(winner.excess, 0)} more"

    @property
    def charts_note(self) -> str:
        return sentences(
            f"This shows the dataset {named(self.result.tuned_on)}. A mark is a model’s chosen threshold.",
            any(map(self.view.is_compound, self.view.models)) and "A rule with several thresholds is not drawn.",
        )

    def review_note(self, priority: PriorityRecord) -> str:
        others = any(check.metric != "review_rate" for check in self.view.priority_config(priority).require)
        return sentences(
            f"Each line is the lowest cost that so many reviews allow, on the dataset {named(self.result.tuned_on)}.",
            "It ends where more reviews would save nothing. A mark is a model’s chosen rule.",
            others and self.view.task.has_threshold and "Along the line, the other requirements are met as measured.",
        )

    def more_reviews(self, priority: PriorityRecord) -> str:
        """What lifting the cap on reviews would save."""
        record = self.view.recommendation(self.result.candidate, priority)
        evaluation, curve = self.result.evaluation(self.result.tuned_on, record.model), record.review_curve
        rate, cost = (self.view.estimate(evaluation, key, priority) for key in ("review_rate", "cost"))
        if not (curve and rate and cost and rate.value is not None and cost.value):
            return ""
        if curve.review_rate[-1] <= rate.value or curve.cost[-1] > 0.995 * cost.value:
            return f"More reviews would not make {named(record.model)} noticeably cheaper."
        least, now = (metrics.COST.show(value, unit=priority.unit) for value in (curve.cost[-1], cost.value))
        return (
            f"Reviewing {text.percent(curve.review_rate[-1])} of {self.words.case.many}, "
            f"up from {text.percent(rate.value)}, "
            f"would lower the {self.metric('cost').phrase} of {named(record.model)} from {now} to {least}. "
            "That includes what the reviews cost."
        )

    groups_note = "Any other group, and a row that has none, gets the fall-back."

    costs_note = "Each row is a true class, and gives the cost of each thing that the model could say."

    def costs_left_out(self, shown: int) -> str:
        return (
            f"Only the {shown} classes with the highest costs are shown. "
            f"The config has every stated cost, and any other error costs 1."
        )
