"""The section in which a reader tries other thresholds and costs."""

from cmx_report import metrics
from cmx_report.config.schema import CaseCost
from cmx_report.report.wording.sections import SectionWording, sentences
from cmx_report.support import text


class ExplorerWording(SectionWording):
    """What the explorer does and what it leaves alone. The script fills in each `{name}`."""

    lead = (
        "Try another threshold or other costs, and see what would change. "
        "Nothing that you do here changes the verdict or the recommendation."
    )
    needs_script = "This section needs JavaScript. The rest of the report can be read without it."

    def title(self, original: str) -> str:
        """The title of the report that the command writes."""
        return "What if: " + original.removeprefix("What if: ")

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
        cost = ("cost", self.cost_title + (f", in {unit}" if unit else ""), f"The total cost, divided by all {cases}.")
        return [cost, *((key, metrics.lookup(key).title, meaning) for key, meaning in meanings.items())]

    @property
    def cost_title(self) -> str:
        return f"Cost per {self.words.case.one}"

    @property
    def charts(self) -> list[tuple[str, str, str, str]]:
        """For each chart, the key and the title of the figure that runs up, and then of the one that runs across."""
        titles = {key: title for key, title, _ in self.figures}
        pairs = (("cost", "alert_rate"), ("recall", "fpr"), ("precision", "recall"))
        return [(up, titles[up], across, titles[across]) for up, across in pairs]

    def chart_key(self, has_baseline: bool) -> str:
        return sentences(
            "Each line runs through the thresholds of the chosen model, and the dot marks the one shown above.",
            has_baseline and "The ring marks the baseline.",
        )

    def costs_note(self, costs: dict[str, float | CaseCost], has_amounts: bool) -> str:
        """`has_amounts` is false for results that do not store the costs that vary by case."""
        words, primary = self.words, self.view.primary
        nouns = {"fn": words.miss.one, "fp": words.false_alarm.one, "tp": f"{words.positive.one} that is caught"}
        said = []
        for cell, cost in costs.items():
            if isinstance(cost, CaseCost):
                start = "Each" if cell == "tp" else "While its box is empty, each"
                said.append(f"{start} {nouns[cell]} costs {_formula(cost)}, as in the rest of the report.")
            elif cell == "tp":
                amount = sentences(text.typed(cost), primary.unit)
                said.append(f"Each {nouns[cell]} also costs {amount}, as in the rest of the report.")
        return sentences(
            not primary.has_costs and "This report states no costs, so both start at 1.",
            *said,
            not has_amounts and "These results come from an earlier version, which stored such costs only in total.",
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

    def command_lead(self, is_named: bool, has_frames: bool) -> str:
        return sentences(
            "Run this command in the folder that holds the config.",
            not is_named and "Put the name of the config in place of CONFIG.yaml.",
            has_frames and "This review was given its data from Python, so first name the data's files in the config.",
        )

    command_note = (
        "The command is for a shell such as bash or zsh. If this review was run with other --set options or with "
        "environment variables, give those again, with the options ahead of the ones above. "
        "The new report checks no conditions for release, since a threshold that was picked by looking at this data "
        "cannot be judged fairly on it. It leaves this report as it is, "
        "and is not added to a history or to MLflow."
    )

    def script(self, matrices_title: str) -> dict[str, object]:
        """The sentences that depend on the controls."""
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
            f"The counts are in its section “{matrices_title}”, under {{model}} on {{dataset}}.",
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
