"""What the figures of page one rest on: the rows, their labels, and how the rule was chosen."""

from cmx_report.report.sections.base import ReportPart
from cmx_report.report.sections.judge import about
from cmx_report.report.wording.priorities import requirements
from cmx_report.report.wording.terms import all_named, named, sentences
from cmx_report.result import Judge
from cmx_report.support import text

# A judge's worth is an estimate, so a smaller gain than this may be none.
_LEAST_GAIN = 1.15


class Evidence(ReportPart):
    """Each property is one row of page one, and is empty where it does not apply."""

    @property
    def data(self) -> str:
        """Which rows measured the rule, which chose it, and how they were filtered."""
        result, dataset, words = self.result, self.view.dataset, self.words
        size = words.case.counted(dataset.cases)
        among = (
            ""
            if (positive := self.view.task.positive) is None or dataset.labelled is not None
            else f", including {words.positive.counted(dataset.class_cases[positive])}"
        )
        where = self.filter(dataset.name)
        rows = f", from {text.counted(dataset.rows_used, 'row')}" if words.decide_per else ""
        return sentences(
            f"{size} in {self.measured_on}{rows}{where and f', where {where}'}{among}.",
            self._clusters,
            dataset.weighted and "They are weighted.",
            self.view.point(result.candidate) is not None and self._origin,
        )

    @property
    def _clusters(self) -> str:
        """What the figures count, since a reader may take them to be about whole clusters."""
        dataset = self.view.dataset
        column = self.view.dataset_config(dataset.name).get("cluster") or self.result.config.get("cluster")
        if not (dataset.clusters and column):
            return ""
        units = self.words.case.many if self.words.decide_per or dataset.cases != dataset.rows_used else "rows"
        return f"The figures count {units}, from {text.counted(dataset.clusters, 'cluster')} of {named(column)}."

    @property
    def _origin(self) -> str:
        """Which rows chose the rule, if any did."""
        result, origin = self.result, self.view.recommendation(self.result.candidate).origin
        if self.view.recommendation(result.candidate).explored:
            return "The rule was picked by looking at them, so no gate can pass."
        tuning = next(dataset for dataset in result.datasets if dataset.name == result.tuned_on)
        if origin == "fixed":
            is_picked = self.view.models[result.candidate].sweep and "candidate" not in result.config
            if is_picked and "tune_on" in result.config and result.tuned_on != result.measured_on:
                return f"The model was chosen on {tuning.cases:,} others."
            return "The rule was set beforehand."
        chosen = "rule" if self.view.is_compound(result.candidate) else "threshold"
        if result.tuned_on == result.measured_on:
            return "" if result.fold_candidates else f"They also chose the {chosen}."
        if origin == "exploratory":
            return f"The {chosen} was chosen on the dataset {named(tuning.name)}, which shares rows with it."
        return f"The {chosen} was chosen on {tuning.cases:,} others."

    @property
    def plan(self) -> str:
        """How far through `planned_cases` the review is. Of several datasets, it names one that is past or behind."""
        if not (plan := self.result.plan):
            return ""
        name, progress = min(plan.items(), key=lambda entry: (not entry[1].is_exceeded, entry[1].share))
        cases = sentences(self.words.case.many, len(self.result.config["datasets"]) > 1 and f"for {named(name)}")
        if progress.is_exceeded:
            return f"{progress.cases:,} {cases} are in, and only {progress.planned_cases:,} were planned."
        if progress.share < 1:
            said = f"{progress.cases:,} of the {progress.planned_cases:,} planned {cases} are in"
            said += (
                f" ({text.percent(progress.share, 0)}){', and no dataset is further behind' if len(plan) > 1 else ''}."
            )
        elif len(plan) > 1:
            said = f"Every dataset has its planned {self.words.case.many}."
        else:
            said = f"All {progress.planned_cases:,} planned {cases} are in."
        return f"{said} The gates’ bounds are wider, to allow for every look."

    @property
    def labels(self) -> str:
        """If labels may be pending, how many are in and what the estimates assume."""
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
        share = f"Labels are in for {dataset.labelled:,} of the {words.case.counted(dataset.cases)} "
        share += f"({text.percent(dataset.labelled / dataset.cases)})"
        lacks_labels = point and not self.view.has_matrix(point)
        if (judge := self.result.judge) and judge.is_used:
            return sentences(
                f"{share}.",
                self._worth(judge),
                "For some of the judge’s verdicts there are none, so errors cannot be estimated. Label a random sample."
                if lacks_labels
                else "The counts below are estimates, which assume that no label came in because of its outcome.",
            )
        return sentences(
            f"{share}{among}.",
            "For some scores there are none, so errors cannot be estimated. Label a random sample of the rest."
            if lacks_labels
            else f"The counts below are estimates for all {dataset.cases:,}. They assume that, among {words.case.many} "
            f"that a model scores and decides alike, {fairly} to have its label by now.",
        )

    def _worth(self, judge: Judge) -> str:
        """How often the judge is right, and what that makes the true labels worth."""
        first = next((figure for figure in judge.figures if figure.worth is not None), None)
        if judge.agreement.value is None or first is None or first.worth is None:
            return ""
        right = f"A judge that is right {text.percent(judge.agreement.value)} of the time"
        if first.worth < _LEAST_GAIN * (self.view.dataset.labelled or 0):
            return f"{right} adds little to them for {self.metric(first.metric).phrase}."
        return f"{right} makes them worth about {about(first.worth)} for {self.metric(first.metric).phrase}."

    @property
    def folds(self) -> str:
        """How the folds were held out, and whether another model than the candidate was chosen for some."""
        result, folds = self.result, self.result.fold_candidates
        if not folds or result.tuned_on != result.measured_on:
            return ""
        others = [name for name in folds.values() if name != result.candidate]
        is_tuned = self.view.recommendation(result.candidate).origin != "fixed"
        chosen = text.listed(what for what, was_chosen in (("model", others), ("threshold", is_tuned)) if was_chosen)
        return sentences(
            f"Each of {len(folds)} folds was tested with the {chosen} that did best on the rest."
            if chosen
            else f"The {self.words.case.many} were divided into {len(folds)} folds.",
            bool(others)
            and f"For {text.counted(len(others), 'fold')} that was another model, "
            f"{all_named(dict.fromkeys(others), 3)}, and the counts and the gates include those decisions.",
            is_tuned and "The rule above was then chosen on all the folds.",
        )

    @property
    def repeats(self) -> str:
        if not (repeats := self.view.models[self.result.candidate].repeats):
            return ""
        return sentences(
            f"The model was run {len(repeats)} times. The counts are the mean of these runs.",
            bool(self.result.gates) and "A gate has to hold for the worst.",
        )

    @property
    def requirement(self) -> str:
        """What `require` asked of the candidate, on which rows, and whether it was met there."""
        result, config, record = self.result, self.view.primary_config, self.view.recommendation(self.result.candidate)
        # An earlier release's statement of the priority is printed whole, and has the requirements.
        if not config.require or self.view.primary.mean_costs is None:
            return ""
        asked = requirements(config, result.confidence, self.words, "had to be")
        outcome = (
            "held" if record.status == "ok" else "could not be shown" if record.lacks_only_data else "did not hold"
        )
        return f"On the dataset {named(result.tuned_on)}, {asked}. That {outcome}."
