"""The section on the priorities, with its charts of cost against threshold and review rate."""

from functools import cached_property

from markupsafe import Markup

from cmx_report import metrics
from cmx_report.config.labels import Names
from cmx_report.report.charts.axes import Axis
from cmx_report.report.charts.plots import Chart, Line, line_chart
from cmx_report.report.sections.base import Section
from cmx_report.report.wording.numbers import size_of_change
from cmx_report.report.wording.terms import named, sentences
from cmx_report.result import Point, PriorityRecord, Recommendation, Winner
from cmx_report.support import text

_MOST_CHARTS = 5
_MOST_COST_CLASSES = 16
_SIZE = (240, 128)


class PrioritiesSection(Section):
    """Shows each recommendation, its cost curve and the cost ratios for which it holds."""

    title = "Priorities"
    finding_codes = ("exploratory", "assumed-costs", "requirement-broken", "tight-gate", "heavy-tailed-cost")

    @cached_property
    def charts(self) -> dict[str, list[tuple[str, Markup]]]:
        """Each priority's charts of its objective against the threshold, with their titles."""
        return {priority.name: self._threshold_charts(priority) for priority in self.result.priorities}

    def _threshold_charts(self, priority: PriorityRecord) -> list[tuple[str, Markup]]:
        view, dataset = self.view, self.result.tuned_on
        metric = self.metric(view.rule_objective(priority))
        # Scores on different scales cannot share an axis.
        by_scale: dict[str, list[Line]] = {}
        for name in view.models:
            evaluation = self.result.evaluation(dataset, name)
            if not evaluation or not (curve := evaluation.curve) or not evaluation.distribution:
                continue
            point, values = evaluation.chosen(priority.name), curve.objective[priority.name]
            # The cost of one threshold says little about a rule that has several.
            if view.priority_config(priority).review_cost is not None or (
                point and point.decision_rule(name).is_compound
            ):
                continue
            marked = (
                [(point.threshold, values[curve.threshold.index(point.threshold)])]
                if point and point.threshold is not None
                else []
            )
            edges = evaluation.distribution.edges
            scale = "" if edges[0] >= 0 and edges[-1] <= 1 else name
            if any(value is not None for value in values):
                by_scale.setdefault(scale, []).append(Line(view.look(name), curve.threshold, values, marked))
        charts = []
        for scale, lines in list(by_scale.items())[:_MOST_CHARTS]:
            title = f"{metric.title} at each threshold{scale and f', for {scale}'}"
            own = self.result.evaluation(dataset, scale)
            limits = (own.distribution.edges[0], own.distribution.edges[-1]) if own and own.distribution else (0, 1)
            heights = [value for line in lines for value in line.y if value is not None]
            top = max(heights)
            if metric.name == "cost":
                # The ends can cost many times the optimum, and would flatten the part that matters.
                lows = [min(value for value in line.y if value is not None) for line in lines]
                top = min(top, 3.5 * max([*lows, *(y or 0 for line in lines for _, y in line.marked)]) or top)
            y = Axis(
                metric.title + (f" ({priority.unit})" if priority.unit and metric.name == "cost" else ""),
                (min(0, *heights), top),
                metric.is_percent,
            )
            charts.append(
                (
                    title,
                    line_chart(Chart(f"{title}, under {priority.name}", Axis("Threshold", limits), y, lines, _SIZE)),
                )
            )
        return charts

    @property
    def charted_models(self) -> list[str]:
        return [name for name in self.view.models if not self.view.is_compound(name)]

    def cost_table(self, priority: PriorityRecord) -> tuple[list[str], list[list[float]]] | None:
        """A multiclass priority's class names, and its costs by actual and then predicted class.

        If there are too many classes, those with the highest stated costs are kept.
        """
        costs, classes = self.view.priority_config(priority).costs, self.result.classes
        if costs is None or costs.matrix is None:
            return None
        matrix, find = self.view.cost_matrix(priority), Names(classes).find
        stated = [(find(actual) or 0, find(said) or 0) for actual, row in costs.matrix.items() for said in row]
        dearest = dict.fromkeys(
            index for cell in sorted(stated, key=lambda at: -matrix[at[0]][at[1]]) for index in cell
        )
        shown = (
            range(len(classes)) if len(classes) <= _MOST_COST_CLASSES else sorted(list(dearest)[:_MOST_COST_CLASSES])
        )
        names = [self.words.class_names[index] for index in shown]
        return names, [[matrix[actual][said] for said in shown] for actual in shown]

    def review_chart(self, priority: PriorityRecord) -> tuple[Markup, list[str]] | None:
        """The chart of cost against review rate, and the models in it."""
        view, lines = self.view, {}
        for name in view.models:
            if curve := view.recommendation(name, priority).review_curve:
                evaluation = self.result.evaluation(self.result.tuned_on, name)
                rate, cost = (view.estimate(evaluation, key, priority) for key in ("review_rate", "cost"))
                marked = [(rate.value, cost.value)] if rate and cost else []
                lines[name] = Line(view.look(name), curve.review_rate, curve.cost, marked)
        if not lines:
            return None
        points = [point for line in lines.values() for point in (*zip(line.x, line.y, strict=True), *line.marked)]
        right, top = (max(value or 0 for value in values) for values in zip(*points, strict=True))
        title = self.metric("cost").title
        axes = (
            Axis("Review rate", (0, right or 0.1), True),
            Axis(f"{title} ({priority.unit})" if priority.unit else title, (0, top)),
        )
        chart = Chart(f"{title} against review rate, under {priority.name}", *axes, list(lines.values()), _SIZE)
        return line_chart(chart), list(lines)

    def group_tables(self, priority: PriorityRecord) -> dict[str, Point]:
        """The point of each model that has a threshold for each group."""
        points = {name: self.view.point(name, priority) for name in self.view.models}
        return {name: point for name, point in points.items() if point and point.group_thresholds}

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

    def role(self, priority: PriorityRecord) -> str:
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
        limits = []
        if any(self.view.recommendation(name, priority).best_of_all for name in self.view.models):
            limits.append("that the config lists")
        if self.view.priority_config(priority).require:
            limits.append("that meet the requirements")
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
        """Says what lifting the cap on reviews would save."""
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
