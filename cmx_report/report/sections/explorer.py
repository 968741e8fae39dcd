"""The section in which a reader tries other thresholds and costs, for any kind of rule."""

import json
from functools import cached_property

from markupsafe import Markup

from cmx_report import metrics
from cmx_report.config.schema import CaseCost, CostsConfig, LabelCostsConfig
from cmx_report.report.sections.base import Section
from cmx_report.report.sections.explorer_command import COST_KEYS, WhatIfCommand
from cmx_report.report.sections.explorer_data import ExplorerData
from cmx_report.report.wording.costs import ERROR, REVIEW
from cmx_report.report.wording.terms import sentences, slice_name
from cmx_report.result import Noun
from cmx_report.support import text


class ExplorerSection(Section):
    """The interactive explorer. It needs a script, so only the HTML has it."""

    title = "What if"

    def applies(self, medium: str) -> bool:
        return medium == "html" and bool(self.data.displays)

    @cached_property
    def data(self) -> ExplorerData:
        return ExplorerData(self.view)

    @cached_property
    def _command(self) -> WhatIfCommand:
        return WhatIfCommand(self.view)

    @cached_property
    def _costs(self) -> CostsConfig:
        return CostsConfig.model_validate(self._command.stated_costs)

    @property
    def json(self) -> Markup:
        """All that the script needs, for a <script> element. Jinja's `tojson` would put a space after each count."""
        result, data, names, command = self.result, self.data, list(self.view.models), self._command
        costs = {cell: getattr(self._costs, key) or 0 for cell, key in COST_KEYS.items()}
        of_labels = map(CostsConfig(labels=self._costs.labels).of_label, self.view.task.labels)
        found = {
            "task": result.task,
            "models": [data.model(name) | command.for_model(name, data.displays.get(name)) for name in names],
            "candidate": names.index(result.candidate),
            "baseline": names.index(result.baseline),
            "rival": names.index(self.view.rival or result.baseline),
            "subsets": data.subsets,
            "measuredOn": result.measured_on,
            # Null stands for a cost that varies by case, as that of a multiclass error does.
            "costs": {cell: None if isinstance(cost, CaseCost) else cost for cell, cost in costs.items()}
            | ({"fn": None, "fp": None} if result.task == "multiclass" else {}),
            "labelCosts": [own.by_outcome for own in of_labels],
            "prevalence": self.view.primary.prevalence,
            "formulas": data.formulas,
            "checks": list(data.checks),
            "command": command.common,
            "say": self._script_sentences,
        }
        return Markup(json.dumps(found, separators=(",", ":")).replace("<", "\\u003c"))

    @property
    def rows(self) -> list[str]:
        """The name of each dataset and slice on offer."""
        return [", ".join(filter(None, (one["dataset"], slice_name(one["slice"])))) for one in self.data.subsets]

    @property
    def recommendation(self) -> str:
        """What the candidate's own rule is called. It is not recommended if it failed."""
        return "the report’s rule" if self.result.verdict == "fail" else "the recommendation"

    @property
    def counted(self) -> dict[str, Noun]:
        """The outcomes that are counted, by the script's names for them."""
        is_multiclass = self.result.task == "multiclass"
        errors = {"fp": ERROR} if is_multiclass else {"fn": self.words.miss, "fp": self.words.false_alarm}
        return errors | ({"review": REVIEW} if self.data.can_review else {})

    @property
    def cost_labels(self) -> dict[str, str]:
        unit, is_multiclass = self.view.primary.unit, self.result.task == "multiclass"
        return {
            cell: f"Cost of one {noun.one}" + (f", in {unit}" if unit else "")
            for cell, noun in self.counted.items()
            if cell == "review" or not is_multiclass
        }

    @property
    def matrix(self) -> list[list[str | None]]:
        """The grid of a binary task's headings and cells."""
        negative, positive = (f"Actually {name}" for name in self.words.class_names)
        columns = [(None, positive, negative), ("Flagged", "tp", "fp"), ("Not flagged", "fn", "tn")]
        if self.data.can_review:
            columns.insert(2, ("Reviewed", "rp", "rn"))
        return list(map(list, zip(*columns, strict=True) if self.view.actual_rows else columns))

    @property
    def note(self) -> str:
        """What the figures are, where that is not plain."""
        result, words, primary = self.result, self.words, self.view.primary
        is_pending, caught = self.data.has_pending_labels, self._costs.true_positive
        slices = {(one.dataset, slice_name(one.slice)) for one in result.evaluations if one.slice}
        offered = sum(bool(one["slice"]) for one in self.data.subsets)
        own_costs = [f"“{label}”" for label, own in (self._costs.labels or {}).items() if own != LabelCostsConfig()]
        return sentences(
            "Labels are pending, so these are estimates, and the command’s report can differ a little."
            if is_pending
            else f"The counts are exact for these {words.case.many}, with no margin for chance.",
            any(dataset.weighted for dataset in result.datasets) and "They are sums of weights.",
            any(model.repeats for model in self.view.models.values())
            and "They are means over repeats, so a ratio such as precision can differ a little from the report’s.",
            result.fold_candidates is not None and "One rule decides every fold, unlike on page one.",
            self.data.can_review and f"A reviewed {words.case.one} counts as decided rightly.",
            primary.prevalence is not None
            and f"Rates and costs are restated for a prevalence of {text.level(primary.prevalence)}.",
            not primary.has_costs and "The report states no costs, so each error starts at 1.",
            bool(caught) and "The cost of a correct flag stays as stated.",
            bool(own_costs) and f"The costs that are stated for {text.listed(own_costs, 6)} stay.",
            0 < offered < len(slices) and f"{offered} of the {len(slices)} slices are on offer.",
        )

    @property
    def command_note(self) -> str:
        has_frames = any(file.kind == "frame" for dataset in self.result.datasets for file in dataset.files)
        return sentences(
            "Run it in the config’s folder, with any --set options and variables that this review had.",
            self.result.provenance.config_file is None and "Put the name of the config in place of CONFIG.yaml.",
            has_frames and "This review was given its data from Python, so first name the data’s files in the config.",
            f"Its report passes no gate, since the setting was picked by looking at these {self.words.case.many}.",
        )

    @property
    def _script_sentences(self) -> dict[str, object]:
        """The sentences that depend on the controls. The script fills in each `{name}`."""
        return {
            "varies": f"varies by {self.words.case.one}",
            "unknown": "not known",
            "undefined": text.UNDEFINED,
            "from": "from {value}",
            "points": "{value} pts",
            "same": "same",
            "snapped": "No counts are stored for {typed}, so this shows {threshold}.",
            "badThreshold": "Type a threshold such as 0.25. The last one is kept.",
            "badShare": "Type a share from 0 to 100. The last setting is kept.",
            "badCost": "Type a cost of zero or more, such as 1200 or 12.5. The last one is kept.",
            "zeroCosts": "One of the errors must cost something. The last cost is kept.",
            "requirement": "Breaks the requirement {check}",
            "gate": "Breaks the gate {check}",
            "advisory": "Breaks the advisory gate {check}",
            "excepted": "Breaks the gate {check}, which has an exception,",
            "breach": " on {rows}: {value}, with a limit of {limit}.",
            "elsewhere": " Broken in {count} more.",
            "alsoReviewed": " So does the report’s rule.",
            "unbroken": "These figures break no gate. Passing one also takes a margin for chance.",
            "unbrokenHere": "These figures break no gate that is checked here.",
            "unchecked": "Not checked here, or not everywhere: {checks}.",
            "copied": "Copied.",
            "notCopied": "The browser did not allow copying. The command is selected, so copy it with the keyboard.",
        }

    def direction(self, key: str) -> str:
        """Which way a figure is better, if either is."""
        return (metrics.lookup(key).better or "") if key not in self.counted else "lower"
