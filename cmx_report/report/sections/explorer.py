"""The section in which a reader tries other thresholds and costs."""

import json
from functools import cached_property
from itertools import pairwise

from markupsafe import Markup

from cmx_report import metrics
from cmx_report.config.schema import CaseCost, CostsConfig
from cmx_report.report.sections.base import Section
from cmx_report.report.sections.explorer_command import WhatIfCommand
from cmx_report.report.sections.matrices import MatricesSection
from cmx_report.report.sections.rule_explorer import RuleExplorer
from cmx_report.report.wording.terms import sentences, slice_name
from cmx_report.result import Curve, Evaluation, Steps
from cmx_report.support import text


def _steps(flagged: list[float], never_flagged: float) -> Steps:
    """Turns cumulative counts by threshold into their increments, followed by the count that is never flagged."""
    steps = [*(after - before for before, after in pairwise([0.0, *flagged])), never_flagged]
    return [int(step) if step.is_integer() else float(f"{step:.12g}") for step in steps]


class ExplorerSection(Section):
    """The interactive explorer. It needs a script, so only the HTML has it."""

    title = "What if"

    def applies(self, medium: str) -> bool:
        if medium != "html" or self.of_rule:
            return medium == "html"
        is_compound = any(map(self.view.is_compound, (self.result.candidate, self.result.baseline)))
        return not is_compound and self.result.measured_on in self.datasets

    @cached_property
    def of_rule(self) -> RuleExplorer | None:
        """The explorer that is shown instead, where the candidate's or the baseline's rule has several parts."""
        stored = self.view.measured(self.result.candidate).rule_settings
        return RuleExplorer(self.view, stored) if stored else None

    @cached_property
    def _curves(self) -> dict[tuple[str, str], Curve]:
        """The curves by dataset and model."""
        whole = (evaluation for evaluation in self.result.evaluations if evaluation.slice is None)
        return {
            (found.dataset, found.model): found.curve
            for found in whole
            if found.curve and not self.view.is_compound(found.model)
        }

    @cached_property
    def datasets(self) -> list[str]:
        """The datasets that have curves. One with too many pending labels has none."""
        return list(dict.fromkeys(dataset for dataset, _ in self._curves))

    @cached_property
    def models(self) -> list[str]:
        """The models that have a threshold to move."""
        return list(dict.fromkeys(model for _, model in self._curves))

    @property
    def has_baseline(self) -> bool:
        return self.view.point(self.result.baseline) is not None

    @property
    def has_slices(self) -> bool:
        return any(curve.slices for curve in self._curves.values())

    @cached_property
    def _command(self) -> WhatIfCommand:
        return WhatIfCommand(self.view)

    @cached_property
    def _costs(self) -> dict[str, float | CaseCost]:
        return CostsConfig.model_validate(self._command.stated_costs).by_outcome

    @property
    def json(self) -> Markup:
        """`data` as JSON for a <script> element. Jinja's `tojson` would put a space after each count."""
        return Markup(json.dumps(self.data, separators=(",", ":")).replace("<", "\\u003c"))

    @property
    def data(self) -> dict[str, object]:
        """The counts, the first settings and the sentences that explorer.js draws from."""
        result, costs = self.result, {"tp": 0.0} | self._costs
        return {
            "models": [self._model(name) | {"command": self._command.for_model(name)} for name in self.models],
            "model": self.models.index(result.candidate) if result.candidate in self.models else 0,
            "baseline": self._model(result.baseline),
            "datasets": list(map(self._dataset, self.datasets)),
            "dataset": self.datasets.index(result.measured_on),
            "costs": {cell: None if isinstance(cost, CaseCost) else cost for cell, cost in costs.items()},
            "prevalence": self.view.primary.prevalence,
            "command": self._command.common,
            "say": self._script_sentences,
        }

    def _model(self, name: str) -> dict[str, object]:
        model, point = self.view.models[name], self.view.point(name)
        curve = self._curves.get((self.result.measured_on, name))
        return {
            "name": name,
            "column": None if model.prediction_score else model.columns[0],
            "when": model.positive_when,
            "colour": self.view.look(name).colour,
            "chosen": point and point.threshold,
            "thresholds": curve and curve.threshold,
        }

    def _dataset(self, name: str) -> dict[str, object]:
        """A dataset's subsets: the whole of it, and then each slice that has counts."""
        here = (evaluation for evaluation in self.result.evaluations if evaluation.dataset == name)
        found = {(evaluation.model, slice_name(evaluation.slice)): evaluation for evaluation in here}
        curves: dict[str, dict[str, dict[str, object]]] = {"": {}}
        for model in self.models:
            curve = self._curves[name, model]
            is_shared = curve.threshold == self._curves[self.result.measured_on, model].threshold
            curves[""][model] = {
                "positive": _steps(curve.tp, curve.fn[-1]),
                "negative": _steps(curve.fp, curve.tn[-1]),
                "varying_costs": curve.varying_costs,
                # Earlier versions chose other thresholds for each dataset.
                "thresholds": None if is_shared else curve.threshold,
            }
            for steps in curve.slices or ():
                curves.setdefault(slice_name(steps.slice), {})[model] = steps.model_dump(exclude={"slice"})
        subsets = [
            {
                "slice": label,
                "curves": [
                    by_model[model] | {"reported": self._reported(found[model, label])} if model in by_model else None
                    for model in self.models
                ],
                "baseline": self._reported(found[self.result.baseline, label]),
            }
            for label, by_model in curves.items()
        ]
        return {"name": name, "subsets": subsets, "slices": len({label for _, label in found if label})}

    def _reported(self, evaluation: Evaluation) -> dict[str, object] | None:
        """The counts and the cost that the rest of the report shows, at the model's own rule."""
        primary = self.view.primary
        point = evaluation.chosen(primary.name)
        if point and point.folds:
            # The explorer applies one threshold to every fold.
            same = (other for other in evaluation.points if other.threshold == point.threshold and not other.folds)
            point = next(same, None)
        if not point or not point.counts:
            return None
        cost = point.priorities[primary.name]["cost"] if primary.has_costs else None
        return point.counts.model_dump() | {"cost": cost and cost.value}

    lead = (
        "Try another threshold or other costs, and see what would change. "
        "Nothing that you do here changes the verdict or the recommendation."
    )
    needs_script = "This section needs JavaScript. The rest of the report can be read without it."

    def cost_label(self, cell: str) -> str:
        noun, unit = self.words.miss if cell == "fn" else self.words.false_alarm, self.view.primary.unit
        return f"Cost of one {noun.one}" + (f", in {unit}" if unit else "")

    @property
    def actual(self) -> dict[int, str]:
        return {index: f"Actually {name}" for index, name in enumerate(self.words.class_names)}

    @property
    def cells(self) -> dict[str, tuple[str, str]]:
        """What each cell of a matrix counts, in the singular and the plural."""
        words = self.words
        return {
            "tp": (f"{words.positive.one} caught", f"{words.positive.many} caught"),
            "fn": (words.miss.one, words.miss.many),
            "fp": (words.false_alarm.one, words.false_alarm.many),
            "tn": (f"{words.negative.one} left alone", f"{words.negative.many} left alone"),
        }

    @property
    def figures(self) -> list[tuple[str, str, str]]:
        """The key, the title and the meaning of each figure."""
        words, unit = self.words, self.view.primary.unit
        cases, positives = words.case.many, words.positive.many
        meanings = {
            "recall": f"The share of {positives} that are flagged.",
            "precision": f"The share of flagged {cases} that are {positives}.",
            "fpr": f"The share of {words.negative.many} that are flagged.",
            "alert_rate": f"The share of all {cases} that are flagged.",
            "accuracy": f"The share of all {cases} that are decided correctly.",
            "f1": "Recall and precision in one number. The best is 1.",
        }
        cost = (
            "cost",
            f"Cost per {words.case.one}" + (f", in {unit}" if unit else ""),
            f"The total cost, divided by all {cases}.",
        )
        return [cost, *((key, metrics.lookup(key).title, meaning) for key, meaning in meanings.items())]

    @property
    def charts(self) -> list[tuple[str, str, str, str]]:
        """For each chart, the key and the title of the figure that runs up, and then of the one that runs across."""
        titles = {key: title for key, title, _ in self.figures}
        pairs = (("cost", "alert_rate"), ("recall", "fpr"), ("precision", "recall"))
        return [(up, titles[up], across, titles[across]) for up, across in pairs]

    @property
    def chart_key(self) -> str:
        return sentences(
            "Each line runs through the thresholds of the chosen model, and the dot marks the one shown above.",
            self.has_baseline and "The ring marks the baseline.",
        )

    @property
    def costs_note(self) -> str:
        words, primary = self.words, self.view.primary
        nouns = {"fn": words.miss.one, "fp": words.false_alarm.one, "tp": f"{words.positive.one} that is caught"}
        said = []
        for cell, cost in self._costs.items():
            if isinstance(cost, CaseCost):
                start = "Each" if cell == "tp" else "While its box is empty, each"
                said.append(f"{start} {nouns[cell]} costs {_formula(cost)}, as in the rest of the report.")
            elif cell == "tp":
                amount = sentences(text.typed(cost), primary.unit)
                said.append(f"Each {nouns[cell]} also costs {amount}, as in the rest of the report.")
        varies = any(isinstance(cost, CaseCost) for cost in self._costs.values())
        lacks_amounts = varies and not all(curve.varying_costs for curve in self._curves.values())
        return sentences(
            not primary.has_costs and "This report states no costs, so both start at 1.",
            *said,
            lacks_amounts and "These results come from an earlier version, which stored such costs only in total.",
        )

    @property
    def figures_note(self) -> str:
        prevalence, words = self.view.primary.prevalence, self.words
        return sentences(
            "Where labels are pending, the counts are estimates, and this section shows no margins of error. "
            "The command’s report can differ a little, since it reweights the labels for its own threshold."
            if any(dataset.labelled not in (None, dataset.cases) for dataset in self.result.datasets)
            else "The counts are exact, but other data would give others. This section shows no margins of error.",
            self.result.fold_candidates is not None
            and "One threshold decides every fold here, so the counts differ from the held-out ones on page one.",
            any(dataset.weighted for dataset in self.result.datasets)
            and f"Where {words.case.many} have weights, a count is the sum of their weights.",
            prevalence is not None
            and "The counts are as observed. The figures are restated, as on page one, for data in which "
            f"{text.level(prevalence)} of {words.case.many} are {words.positive.many}.",
        )

    @property
    def command_lead(self) -> str:
        has_frames = any(file.kind == "frame" for dataset in self.result.datasets for file in dataset.files)
        return sentences(
            "Run this command in the folder that holds the config.",
            self.result.provenance.config_file is None and "Put the name of the config in place of CONFIG.yaml.",
            has_frames and "This review was given its data from Python, so first name the data's files in the config.",
        )

    command_note = (
        "The command is for a shell such as bash or zsh. If this review was run with other --set options or with "
        "environment variables, give those again, with the options ahead of the ones above. "
        "The new report checks no conditions for release, since a threshold that was picked by looking at this data "
        "cannot be judged fairly on it. It leaves this report as it is, "
        "and is not added to a history or to MLflow."
    )

    @property
    def _script_sentences(self) -> dict[str, object]:
        """The sentences that depend on the controls. The script fills in each `{name}`."""
        words = self.words
        return {
            "all": f"All {words.case.many}",
            "varies": f"varies by {words.case.one}",
            "cells": self.cells,
            "sides": text.COMPARISONS,
            # Stands for the column where a predicted class and its confidence give the score.
            "score": "score",
            "rule": f"{{model}} flags each {words.case.one} whose {{column}} is {{side}} {{threshold}}.",
            "baselineRule": f"The baseline {{model}} keeps its rule: it flags each {words.case.one} whose {{column}} "
            "is {side} {threshold}.",
            "baselineGiven": "The baseline {model} keeps its rule: it decides as {column} says.",
            "baselineAbsent": "The baseline {model} is not shown, because the review found no rule for it.",
            "change": "Compared with the baseline, this gives {fn} and {fp}.",
            "changes": {
                cell: {
                    "same": f"the same number of {noun.many}",
                    "one": f"1 {{direction}} {noun.one}",
                    "many": f"{{count}} {{direction}} {noun.many}",
                }
                for cell, noun in (("fn", words.miss), ("fp", words.false_alarm))
            },
            "fewer": "fewer",
            "more": "more",
            "snapped": "This page has no counts for {typed}, "
            "so it shows the nearest threshold that it has, {threshold}.",
            "badThreshold": "Type the threshold as a plain number, such as 0.25. The page still shows {threshold}.",
            "badCost": "Type a cost of zero or more as a plain number, such as 12.5. The page still uses {cost}.",
            "zeroCosts": "At least one of the two errors must cost something. The page still uses {cost}.",
            "ownCost": f"each {words.case.one}’s own cost",
            "unknown": "not known",
            "unknownCost": f"A cost is not known where it needs amounts by {words.case.one} that the results do not "
            "store. Type a number for both costs, or run the command below.",
            "undefined": text.UNDEFINED,
            "someSlices": "This page offers {kept} of this dataset’s {all} slices. "
            "The file metrics.csv has them all, at the review’s own thresholds.",
            "noSlices": "The results do not store this model’s counts by slice at other thresholds, "
            "so it can be shown only for a whole dataset.",
            "foundOnPageOne": "It writes a new report, {report}, with the matrix of {model} on page one.",
            "foundInMatrices": "It writes a new report, {report}. "
            f"The counts are in its section “{MatricesSection.title}”, under {{model}} on {{dataset}}.",
            "foundInTable": "It writes a new report, and the counts are in {table}, in the rows for {model} on "
            "{dataset} in the slice {slice}. There, "
            + text.listed(f"“{cell}” stands for {many}" for cell, (_, many) in self.cells.items())
            + ".",
            "copied": "The command was copied.",
            "notCopied": "The browser did not allow copying. The command is selected, so copy it with the keyboard.",
        }


def _formula(cost: CaseCost) -> str:
    times = f"{text.typed(cost.times)} times " if cost.times != 1 else ""
    return f"{times}its own “{cost.column}”" + (f" plus {text.typed(cost.plus)}" if cost.plus else "")
