"""The section on the priorities, with its charts of cost against threshold and review rate."""

from cmx_report import metrics
from cmx_report.config.labels import Names
from cmx_report.report.charts.base import HALF, Chart
from cmx_report.report.charts.plots import Axis, Line, LineChart
from cmx_report.report.sections.base import Scope, Section, row_id, with_variants
from cmx_report.report.wording.numbers import size_of_change
from cmx_report.report.wording.terms import named, priorities_title, sentences
from cmx_report.result import FindingRecord, Point, PriorityRecord, Recommendation, Winner
from cmx_report.support import text

_MOST_CHARTS = 5
_MOST_COST_CLASSES = 16
_WHOLE = Scope()


class PrioritiesSection(Section):
    """Shows each recommendation, its cost curve and the cost ratios for which it holds."""

    title = "Priorities"
    finding_codes = ("exploratory", "assumed-costs", "requirement-broken", "tight-gate", "heavy-tailed-cost")
    introduction = f"{text.PRIORITY} Page one uses the first priority."

    @property
    def heading(self) -> str:
        return priorities_title(len(self.result.priorities) > 1)

    def applies(self, medium: str) -> bool:
        """Where every rule is frozen there is no choice to explain, unless the config asks for the section."""
        result, primary = self.result, self.view.primary
        is_asked = "priorities" in (self.view.options.sections or ()) or len(result.priorities) > 1
        return is_asked or self.has_choice or bool(self.cost_table(primary) or self.group_tables(primary))

    @property
    def has_choice(self) -> bool:
        """Whether a rule was tuned, or a requirement ruled one out."""
        return any(one.origin != "fixed" or one.status != "ok" for one in self.result.recommendations)

    def named_charts(self, scope: Scope) -> dict[str, Chart]:
        view, charts = self.view, dict[str, Chart]()
        for name in ("cost", "objective"):
            priorities = (
                one for one in self.result.priorities if (view.rule_objective(one) == "cost") == (name == "cost")
            )
            each = ((one.name, self.threshold_charts(one, scope)) for one in priorities)
            charts |= with_variants(
                name, {sentences(one, key): chart for one, own in each for key, chart in own.items()}
            )
        reviews = {one.name: self.review_chart(one, scope) for one in self.result.priorities}
        return charts | with_variants("review_cost", reviews)

    def row_of(self, finding: FindingRecord) -> str | None:
        primary, model = self.view.primary, finding.model or ""
        is_listed = model in (self.view.models if self.shows_table(primary) else self.remarks_by_model(primary))
        return self.model_row(primary, model) if is_listed else None

    def model_row(self, priority: PriorityRecord, model: str) -> str:
        return row_id("priority", priority.name, model)

    def remarks_by_model(self, priority: PriorityRecord) -> dict[str, str]:
        """The remarks on each model that has any. They are about the tuning rows."""
        said = {name: self.remarks(priority, self.view.recommendation(name, priority)) for name in self.view.models}
        return {name: words for name, words in said.items() if words}

    def shows_table(self, priority: PriorityRecord) -> bool:
        """Whether a priority's table has more than the section on the models does."""
        is_apart = self.result.measured_on != self.result.tuned_on and self.has_choice
        return priority.name != self.view.primary.name or is_apart

    def threshold_charts(self, priority: PriorityRecord, scope: Scope = _WHOLE) -> dict[str, Chart]:
        """The objective against the threshold. A model whose scores are not from 0 to 1 has a chart of its own."""
        view, dataset = self.view, scope.dataset or self.result.tuned_on
        metric = self.metric(view.rule_objective(priority))
        # Scores on different scales cannot share an axis.
        by_scale: dict[str, list[Line]] = {}
        for evaluation in self.in_scope(scope, dataset):
            name = evaluation.model
            if not (curve := evaluation.curve) or not evaluation.distribution:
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
                by_scale.setdefault(scale, []).append(Line(view.look(name), curve.threshold, values, name, marked))
        charts = dict[str, Chart]()
        for scale, lines in list(by_scale.items())[:_MOST_CHARTS]:
            title = f"{metric.title} at each threshold{scale and f', for {scale}'}, on {dataset}"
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
            charts[scale] = LineChart(title=title, x=Axis("Threshold", limits), y=y, lines=lines, size=(HALF, 140))
        return charts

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

    def review_chart(self, priority: PriorityRecord, scope: Scope = _WHOLE) -> Chart | None:
        """The lowest cost that each review rate allows. It is known only for the tuning rows."""
        view, dataset, lines = self.view, self.result.tuned_on, {}
        for evaluation in self.in_scope(scope, dataset) if scope.dataset in (None, dataset) else ():
            if curve := view.recommendation(name := evaluation.model, priority).review_curve:
                rate, cost = (view.estimate(evaluation, key, priority) for key in ("review_rate", "cost"))
                marked = [(rate.value, cost.value)] if rate and cost else []
                lines[name] = Line(view.look(name), curve.review_rate, curve.cost, name, marked)
        if not lines:
            return None
        points = [point for line in lines.values() for point in (*zip(line.x, line.y, strict=True), *line.marked)]
        right, top = (max(value or 0 for value in values) for values in zip(*points, strict=True))
        title = self.metric("cost").title
        return LineChart(
            title=f"The lowest {self.metric('cost').phrase} at each review rate, on {dataset}",
            size=(HALF, 140),
            x=Axis("Review rate", (0, right or 0.1), True),
            y=Axis(f"{title} ({priority.unit})" if priority.unit else title, (0, top)),
            lines=list(lines.values()),
        )

    def group_tables(self, priority: PriorityRecord) -> dict[str, Point]:
        """The point of each model that has a threshold for each group."""
        points = {name: self.view.point(name, priority) for name in self.view.models}
        return {name: point for name, point in points.items() if point and point.group_thresholds}

    def lead(self, priority: PriorityRecord) -> str:
        """What a priority led to. Page one already says what the first one asks for."""
        result, is_main = self.result, priority.name == self.view.primary.name
        is_in_models = (
            is_main
            and result.tuned_on == result.measured_on
            and self.view.has_chosen_here
            and self.view.rival
            and not self.view.primary_config.require
        )
        return sentences(
            not is_main and priority.statement,
            not is_in_models and priority.summary,
            is_main
            and not is_in_models
            and self.failure
            and len(result.models) > 1
            and self.view.recommended_model == result.candidate
            and f"But it {self.failure}.",
            result.fold_candidates is not None
            and self.shows_table(priority)
            and "In the table, each fold is decided by the rule that the other folds chose.",
        )

    def role(self, priority: PriorityRecord) -> str:
        return "First priority" if priority.name == self.view.primary.name else "Other priority"

    def remarks(self, priority: PriorityRecord, record: Recommendation) -> str:
        key, unit = self.view.rule_objective(priority), priority.unit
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
            said.append(f"the unlisted threshold {text.exact(other.threshold)} would {outcome}.")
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
        # The finding that the figures are optimistic gives the candidate's out-of-bag cost.
        is_on_page_one = record is self.view.recommendation(self.result.candidate) and self.view.has_chosen_here
        return sentences(
            record.status != "ok" and record.reason,
            *map(text.capital, said),
            record.out_of_bag is not None
            and not is_on_page_one
            and f"Its out-of-bag cost is {metrics.COST.show(record.out_of_bag, unit=unit)}.",
        )

    def winners_note(self, priority: PriorityRecord) -> str:
        dearer, cheaper = (self.words.miss, self.words.false_alarm)[:: 1 if (priority.cost_ratio or 1) >= 1 else -1]
        limits = []
        if any(self.view.recommendation(name, priority).best_of_all for name in self.view.models):
            limits.append("are listed")
        if self.view.priority_config(priority).require:
            limits.append("meet the requirements")
        among = f", among thresholds that {text.listed(limits)}" if limits else ""
        return f"The ratio is of one {dearer.one} to one {cheaper.one}{among}."

    def ratio(self, priority: PriorityRecord, winner: Winner) -> str:
        return text.typed(float(f"{winner.ratio if (priority.cost_ratio or 1) >= 1 else 1 / winner.ratio:.3g}"))

    def excess(self, winner: Winner) -> str:
        if winner.excess is None:
            return "–"
        return "no extra" if winner.excess < 0.0005 else f"{text.percent(winner.excess, 0)} more"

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

    def costs_left_out(self, shown: int) -> str:
        return (
            f"Only the {shown} classes with the highest costs are shown. "
            f"The config has every stated cost, and any other error costs 1."
        )
