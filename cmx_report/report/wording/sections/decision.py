"""Page one, and the same decision in the terminal and the summary."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

from cmx_report import metrics
from cmx_report.config.checks import parse_check
from cmx_report.facts.gates import UNMET, WORST_FIRST
from cmx_report.report.confusions import confusions, weakest_class
from cmx_report.report.facts.finding_groups import finding_for_page_one
from cmx_report.report.facts.gate_groups import GateGroup, gate_groups
from cmx_report.report.rules import Instruction, instruction
from cmx_report.report.standings import rival_of_candidate
from cmx_report.report.wording.exceptions import exception_in_full, exception_in_words
from cmx_report.report.wording.metrics import in_counts, in_counts_or_share, share_of
from cmx_report.report.wording.priorities import requirements, requirements_statement
from cmx_report.report.wording.sections.effect import EffectWording
from cmx_report.report.wording.sections.labels import LabelsWording
from cmx_report.report.wording.terms import REFRESH_DATA, SAME_DATA, VERDICTS, all_named, named, sentences
from cmx_report.result import (
    Gate,
    GateException,
    GateStatus,
    Point,
)
from cmx_report.support import text


@dataclass(frozen=True)
class GateLine:
    """One gate on one dataset, in words."""

    check: str
    metric: str
    status: GateStatus
    scope: str
    reason: str
    is_by_slice: bool
    is_advisory: bool
    blocks: bool
    exception: GateException | None

    @property
    def exception_note(self) -> str:
        return exception_in_words(self.exception) if self.exception else ""

    @property
    def in_full(self) -> str:
        """The reason with any exception, for outputs that have one place for both."""
        return sentences(self.reason, exception_in_full(self.exception))


@dataclass(frozen=True)
class AcceptedDoubt:
    """A doubt that the config lets through, with the user's reason."""

    code: str
    message: str
    reason: str

    @property
    def in_full(self) -> str:
        return f"{self.message} This doubt ({self.code}) is accepted. The reason: {self.reason}"


class DecisionWording(EffectWording):
    """The verdict, the candidate's rule, and what they rest on."""

    @property
    def verdict(self) -> str:
        return VERDICTS[self.result.verdict]

    @property
    def grounds(self) -> str:
        """The reason for the verdict, after its headline."""
        return sentences(self.result.verdict_reason.removeprefix(self.result.headline or "").strip(), self.reservation)

    @property
    def candidate_rule(self) -> str | None:
        return self.rule(self.result.candidate)

    @property
    def instruction(self) -> str:
        return self._instruction.sentence

    @property
    def instruction_detail(self) -> str:
        """What else it takes to apply a rule that rests on more than one column."""
        return self._instruction.detail

    @cached_property
    def _instruction(self) -> Instruction:
        name = self.result.candidate
        return instruction(self.view.decision_rule(name), self.view.models[name], self.words, self.view.primary.name)

    @property
    def reviews(self) -> str:
        """How many cases go to a person, and what the figures assume of them."""
        view, candidate, cases = self.view, self.result.candidate, self.words.case.many
        rules = {name: view.decision_rule(name) for name in (candidate, rival_of_candidate(view)) if name}
        rates = {name: view.value(name, "review_rate") for name, rule in rules.items() if rule and rule.can_review}
        if not any(rate is not None for rate in rates.values()):
            return ""
        rate, accuracy = rates.get(candidate) or 0.0, view.value(candidate, "automatic_accuracy")
        return sentences(
            f"It sends {text.percent(rate)} of {cases} to review." if rate else f"It sends no {cases} to review.",
            accuracy is not None
            and bool(rate)
            and f"It is right about {text.percent(accuracy)} of the {text.percent(1 - rate)} that it decides itself.",
            *(f"{named(name)} sends {text.percent(own)}." for name, own in rates.items() if own and name != candidate),
            any(rates.values()) and "The figures assume that a reviewer always decides rightly.",
        )

    @property
    def weakest(self) -> str:
        """The class that a multiclass candidate recognises least often."""
        point = self.view.point(self.result.candidate)
        if point and point.label_counts:
            return LabelsWording(self.view).costliest
        if point is None or (index := weakest_class(point)) is None:
            return ""
        key, usual = (
            metrics.class_key("recall", self.result.classes[index]),
            next(one for one in confusions(point) if one.actual == index),
        )
        part, whole = share_of(key, point) or (0, 1)
        rival = rival_of_candidate(self.view)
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

    @property
    def aim(self) -> str:
        """The primary priority's statement without its requirements, which have a row of their own."""
        view = self.view
        if not view.primary_config.require:
            return view.primary.statement
        own_row = requirements_statement(view.primary_config, self.result.confidence, self.words)
        return sentences(*(part.strip() for part in view.primary.statement.split(own_row)))

    @property
    def requirement(self) -> str:
        """What `require` asked of the candidate, on which rows, and whether it was met there."""
        result, config, record = self.result, self.view.primary_config, self.view.recommendation(self.result.candidate)
        if not config.require:
            return ""
        is_apart, dataset = result.tuned_on != result.measured_on, f"the dataset {named(result.tuned_on)}"
        step = (
            f"For the rule to be allowed, on {dataset}"
            if record.origin == "fixed"
            else f"In choosing the threshold, on {dataset}"
        )
        outcome = (
            "was met" if record.status == "ok" else "could not be shown" if record.lacks_only_data else "was not met"
        )
        return sentences(
            f"{step}, {requirements(config, result.confidence, self.words, 'had to be')}.",
            f"That {outcome}{' there' * is_apart}.",
            is_apart
            and bool(result.gates)
            and f"The conditions above are a separate test, on other {self.words.case.many}.",
        )

    @property
    def trend(self) -> str:
        """The trend's summary, without what a gate's line or page one's finding says too."""
        summary = self.result.trend.summary if self.result.trend else ""
        if finding := finding_for_page_one(self.result):
            # Over a run's own slices, all that would be left is the last step of that same decline.
            if finding.code == "declining" and self.result.trend and self.result.trend.column:
                return ""
            summary = summary.removeprefix(finding.message).strip()
        if any(SAME_DATA in line.reason for line in self.gates):
            return sentences(*(part.strip() for part in summary.split(SAME_DATA)))
        return summary

    @property
    def signing(self) -> str:
        """What a signature means."""
        model, options = named(self.result.candidate), self.view.options
        applied = sum(exception.status == "applied" for exception in self.result.exceptions)
        counts = {"exception": applied, "accepted doubt": len(self.result.accepted or ())}
        let_through = [f"its {noun if count == 1 else f'{noun}s'}" for noun, count in counts.items() if count]
        accepted = f" and {' and '.join(let_through)}," if let_through else ""
        scope = ["for that purpose"] * bool(options.purpose) + ["within those limitations"] * bool(options.limitations)
        use = ", ".join(filter(None, ["with the rule above", text.listed(scope)]))
        return {
            "pass": f"By signing, you accept this verdict{accepted} and approve the use of {model} {use}.",
            "fail": f"By signing, you accept that {model} failed this review. You do not approve its use.",
            "inconclusive": f"By signing, you accept that this review cannot decide. You do not approve {model}.",
            None: f"By signing, you confirm that you have read these figures. They give no verdict on {model}.",
        }[self.result.verdict]

    @cached_property
    def accepted(self) -> list[AcceptedDoubt]:
        """Each doubt that was let through, as the first finding of its kind gives it."""
        raised = [finding for finding in self.result.findings if finding.doubt == "accepted"]
        return [
            AcceptedDoubt(code, next(finding.message for finding in raised if finding.code == code), reason)
            for code, reason in (self.result.accepted or {}).items()
        ]

    @property
    def evidence(self) -> str:
        """Which rows measured the rule, which chose it, and what narrowed them."""
        result, dataset, words = self.result, self.view.dataset, self.words
        size = words.case.counted(dataset.cases)
        among = (
            ""
            if (positive := self.view.task.positive) is None or dataset.labelled is not None
            else f", including {words.positive.counted(dataset.class_cases[positive])}"
        )
        where = self.filter(dataset.name)
        return sentences(
            f"The figures come from {size} in {self.measured_on}{among}.",
            where and f"Only the rows where {where} were used.",
            dataset.weighted and "They are weighted.",
            self.view.point(result.candidate) is not None and self._origin,
        )

    @property
    def folds(self) -> str:
        """How the folds were held out, and whether some fell to another model than the candidate."""
        result, folds = self.result, self.result.fold_candidates
        if not folds or result.tuned_on != result.measured_on:
            return ""
        others = [name for name in folds.values() if name != result.candidate]
        is_tuned = self.view.recommendation(result.candidate).origin != "fixed"
        chosen = text.listed(["model"] * bool(others) + ["threshold"] * is_tuned)
        return sentences(
            f"The {self.words.case.many} were divided into {len(folds)} parts, called folds.",
            bool(chosen) and f"Each fold was tested with the {chosen} that did best on the rest.",
            bool(others)
            and f"For {text.counted(len(others), 'fold')} that was another model, "
            f"{all_named(dict.fromkeys(others), 3)}, and the counts and the conditions include those decisions.",
            is_tuned and "The rule above was then chosen on all the folds.",
        )

    @property
    def measured_objective(self) -> str:
        """The candidate's figure on the rows that judge it, where the priority's summary gives that on others."""
        result, key = self.result, self.view.primary.objective
        value = self.view.value(result.candidate, key)
        if result.tuned_on == result.measured_on or value is None:
            return ""
        return f"On {self.measured_on}, its {self.metric(key).phrase} is {self.shown(key, value)}."

    @property
    def repeats(self) -> str:
        if not (repeats := self.view.models[self.result.candidate].repeats):
            return ""
        return sentences(
            f"The model was trained {len(repeats)} times, and the counts are the mean of these repeats.",
            bool(self.result.gates) and "A condition has to hold for each.",
        )

    @property
    def labels(self) -> str:
        """How many labels are in, where they may be pending, and what the estimates assume."""
        dataset, words, positive = self.view.dataset, self.words, self.view.task.positive
        if dataset.labelled is None:
            return ""
        if dataset.labelled in (0, dataset.cases):
            return "Every label is in." if dataset.labelled else "No label is in yet, so errors cannot be counted."
        among = "" if positive is None else f", and they show {words.positive.counted(dataset.class_cases[positive])}"
        point = self.view.point(self.result.candidate)
        fairly = (
            "each is as likely as any other"
            if positive is None
            else f"any {words.positive.one} is as likely as any {words.negative.one}"
        )
        return sentences(
            f"Labels are in for {dataset.labelled:,} of the {words.case.counted(dataset.cases)} "
            f"({text.percent(dataset.labelled / dataset.cases)}){among}.",
            "For some scores there are none, so errors cannot be estimated. Label a random sample of the rest."
            if point and not self.view.has_matrix(point)
            else f"The counts below are estimates for all {dataset.cases:,}. They assume that, among {words.case.many} "
            f"that a model scores and decides alike, {fairly} to have its label by now.",
        )

    def without_matrix(self, point: Point) -> str:
        rate = point.metrics.get("alert_rate")
        flags = rate and rate.value is not None and f"It flags {text.percent(rate.value)} of {self.words.case.many}."
        return sentences(flags or None, "Its errors cannot be shown until more labels are in.")

    @property
    def _origin(self) -> str:
        result, case, origin = self.result, self.words.case, self.view.recommendation(self.result.candidate).origin
        if origin == "fixed":
            return "The rule was set beforehand."
        chosen = "rule" if self.view.is_compound(result.candidate) else "threshold"
        if result.tuned_on == result.measured_on:
            return "" if result.fold_candidates else f"The same {case.many} also chose the {chosen}."
        tuning = next(dataset for dataset in result.datasets if dataset.name == result.tuned_on)
        if origin == "exploratory":
            return f"The {chosen} was chosen on the dataset {named(tuning.name)}, which shares rows with it."
        where = self.filter(tuning.name)
        own_filter = f", where {where}" * (bool(where) and where != self.filter(result.measured_on))
        return f"The {chosen} was chosen on {tuning.cases:,} other {case.many}{own_filter}."

    @property
    def dissent(self) -> str:
        """Said when the priority prefers another model to the candidate."""
        if self.view.recommended_model in (None, self.result.candidate):
            return ""
        return f"It is not the best model. {self.view.primary.summary}"

    @cached_property
    def gates(self) -> list[GateLine]:
        """Those that decide the verdict first, and then the worst."""
        groups = gate_groups(self.result)
        lines = [self._gate_line(group, [other.gates[0] for other in groups if other is not group]) for group in groups]
        labels = Counter((line.metric, line.scope) for line in lines)
        lines = [
            replace(line, scope=", ".join(filter(None, (line.scope, line.check))))
            if labels[line.metric, line.scope] > 1
            else line
            for line in lines
        ]
        return sorted(lines, key=lambda line: (not line.blocks, not line.exception, WORST_FIRST.index(line.status)))

    def _gate_line(self, group: GateGroup, others: list[Gate]) -> GateLine:
        """`others` has one gate of every other line, from which the scope has to tell this one apart."""
        worst = group.worst
        alike = [gate for gate in others if (gate.metric, gate.dataset) == (worst.metric, worst.dataset)]
        scope = [f"on {worst.dataset}"] * any(gate.dataset != worst.dataset for gate in others)
        reason = sentences(worst.reason, worst.no_previous == "same_rows" and REFRESH_DATA)
        if not worst.slice and any(gate.slice for gate in alike):
            scope.append("overall")
        if worst.slice:
            scope.append(f"in each {text.listed(map(self.words.slice_unit, worst.slice))}")
            reason = sentences(self._slices_said(group), reason, self._baseline_there(worst))
        if alike and (reference := parse_check(worst.check).reference):
            others_are = {"previous": "the previous run", "reference": "the reference group"}
            scope.append(f"against {others_are.get(reference, self.result.baseline)}")
        scope += ["by the value alone"] * (worst.evidence == "estimate")
        scope += ["advisory"] * bool(worst.advisory)
        exception = next((one for one in self.result.exceptions if one.belongs_to(worst)), None)
        # An exception that is in use belongs to the line of the dataset that needs it.
        is_elsewhere = exception and exception.checks and worst.status not in UNMET
        facts = bool(worst.slice), bool(worst.advisory), worst.blocks, None if is_elsewhere else exception
        return GateLine(worst.check, worst.metric, worst.status, ", ".join(scope), reason, *facts)

    def _slices_said(self, group: GateGroup) -> str:
        worst, count, total = group.worst, group.status_counts[group.worst.status], len(group.gates)
        verbs = {"fail": "fails", "inconclusive": "is not settled", "pass": "holds", "skipped": "was skipped"}
        verb, place = verbs[worst.status], f"where {self.words.slice_clause(worst.slice)}"
        if count == 1:
            return f"This {verb} {place}{f', which is 1 of the {total} groups' * (total > 1)}."
        share = (
            ("both groups" if total == 2 else f"all {total} groups")
            if count == total
            else f"{count} of the {total} groups"
        )
        return f"This {verb} in {share}. The {'closest' if worst.status == 'pass' else 'worst'} is {place}."

    def _baseline_there(self, gate: Gate) -> str | None:
        result = self.result
        evaluation = result.evaluation(gate.dataset, result.baseline, gate.slice)
        point = evaluation and evaluation.chosen(self.view.primary.name)
        if (
            gate.status != "fail"
            or result.baseline == gate.model
            or not point
            or gate.metric in point.priorities[self.view.primary.name]
        ):
            return None
        dataset = next(dataset for dataset in result.datasets if dataset.name == gate.dataset)
        clause = in_counts_or_share(gate.metric, point, dataset, self.words)
        return f"In the same group, {named(result.baseline)} {clause}." if clause else None

    def terms_note(self, keys: list[str]) -> str:
        return " ".join(map(self.meaning, dict.fromkeys(keys)))

    def cell_names(self) -> dict[str, tuple[str, str]]:
        """For each cell of a binary matrix, what its cases are called and what they are a share of."""
        words = self.words
        return {
            "tp": ("caught", words.positive.many),
            "fn": (words.miss.many, words.positive.many),
            "fp": (words.false_alarm.many, words.negative.many),
            "tn": ("rightly left alone", words.negative.many),
            "rp": ("reviewed", words.positive.many),
            "rn": ("reviewed", words.negative.many),
        }

    def role(self, model: str) -> str:
        roles = {"candidate": "the model under review", "baseline": "the model it is compared with"}
        return "" if len(self.view.models) == 1 else roles.get(self.view.role(model), "the next best model")

    @property
    def intervals_note(self) -> str:
        return self.range_note("the range beside it")

    bounds_note = (
        "A condition allows for chance in one direction only and a range in both, so their figures differ a little."
    )
    heatmap_note = "Right answers are blue, and errors are orange with a folded corner."

    def classes_note(self, shown: int) -> str:
        return f"These are the {shown} most confused of the {len(self.result.classes)} classes."

    def gates_note(self, shown: int) -> str:
        return f"These are {shown} of the {len(self.gates)} conditions. No other condition fails or has an exception."
