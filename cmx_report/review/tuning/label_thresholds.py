"""Chooses, freezes and tunes a `LabelThresholds` rule. Its objective adds up over labels, so each is tuned alone."""

from collections.abc import Iterator
from dataclasses import replace

from cmx_report import metrics
from cmx_report.result import RuleOrigin, RulePart
from cmx_report.review.context import Priority
from cmx_report.review.curves import rising_thresholds
from cmx_report.review.labels import label_context, label_priority
from cmx_report.review.tuning.assess import assess_rule
from cmx_report.review.tuning.result import Choice, TuningResult
from cmx_report.review.tuning.sliders import binary_part, slider_stops
from cmx_report.review.tuning.tuner import Tuner
from cmx_report.rules.label_thresholds import LabelThresholds
from cmx_report.stats.summaries.sorted_scores import ScoreKey


class LabelThresholdsTuner(Tuner[LabelThresholds]):
    """Applies to every model of a multilabel task."""

    def applies(self) -> bool:
        return bool(self.context.task.labels)

    def frozen(self) -> LabelThresholds | None:
        thresholds = []
        for label in self.context.task.labels:
            own = self.spec.threshold_of(label)
            if (threshold := self.lone_threshold if own is None else own) is None:
                return None
            thresholds.append((label, threshold))
        return LabelThresholds(self.model, tuple(thresholds))

    def tune(self, priority: Priority, origin: RuleOrigin, alpha: float) -> TuningResult:
        """The model has a rule only if every label has a threshold."""
        labels = {label: self._of_label(priority, origin, alpha, label) for label in self.context.task.labels}
        requirements = tuple(
            outcome.with_fields(metric=metrics.class_key(outcome.metric, label))
            for label, choice in labels.items()
            for outcome in choice.requirements
        )
        known = tuple((label, own.rule.thresholds[0]) for label, own in labels.items() if own.rule)
        rule = LabelThresholds(self.model, known)
        if unmet := [choice for choice in labels.values() if choice.status != "ok"]:
            worst, lacks_only_data = min(unmet, key=lambda own: own.status), all(own.lacks_only_data for own in unmet)
            runs_with = rule if origin == "fixed" else None
            choice = Choice(self.model, origin, worst.cause, runs_with, None, requirements, lacks_only_data)
            return TuningResult(replace(choice, labels=labels, undefined_reason=worst.undefined_reason))
        aim = replace(priority, config=priority.config.model_copy(update={"require": []}))
        result = assess_rule(self.context, aim, rule, origin, {})
        listed = next(filter(None, (choice.n_candidates for choice in labels.values())), None)
        choice = replace(result.choice, requirements=requirements, labels=labels, n_candidates=listed)
        return replace(result, choice=choice)

    def sliders(self, rule: LabelThresholds | None, dataset: str) -> Iterator[RulePart]:
        for label in self.context.task.labels:
            context = label_context(self.context, label)
            rows, chosen = context.evaluators[dataset], {rule.part_thresholds[label]} if rule else set()
            stops = slider_stops(context, [ScoreKey(self.model)]) | chosen
            every = sorted(stops, key=rows.sample.scale(self.model).oriented)
            rising = rows.sweep(self.model, rising_thresholds(rows.sample, self.model, every[::-1]))
            yield binary_part(context, label, rising, {stop: at for at, stop in enumerate(every)}, stops)

    def _of_label(self, of_all: Priority, origin: RuleOrigin, alpha: float, label: str) -> Choice:
        """Tunes one label as a binary task."""
        context, priority = label_context(self.context, label), label_priority(self.context, of_all, label)
        return context.tuner(self.model, priority).tune(priority, origin, alpha).choice


TUNERS = {LabelThresholds: LabelThresholdsTuner}
