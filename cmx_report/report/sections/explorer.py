"""This module has the section in which a reader tries other thresholds and costs."""

import json
import re
import shlex
from functools import cached_property
from itertools import pairwise
from pathlib import PurePath
from typing import Any

from markupsafe import Markup

from cmx_report.config.schema import CaseCost, CostsConfig
from cmx_report.report.sections.base import Section
from cmx_report.report.sections.matrices import MatricesSection
from cmx_report.report.sections.rule_explorer import RuleExplorer
from cmx_report.report.wording.sections.explorer import ExplorerWording
from cmx_report.report.wording.terms import slice_name
from cmx_report.result import Curve, Evaluation, Steps
from cmx_report.support import text
from cmx_report.support.addresses import is_address
from cmx_report.support.secret_variables import names_a_secret

# Where the script puts each value in the command. No name in a config can hold these characters.
_SLOTS = {"threshold": "\x01", "fn": "\x02", "fp": "\x03"}
_COST_KEYS = {"fn": "false_negative", "fp": "false_positive"}
_VARIABLE = re.compile(r"\$\{[A-Za-z_]\w*(:-[^}]*)?\}")
_PLAIN = re.compile(r"(?!null$)\w[\w./-]*|\.\.?/[\w./-]+|[\x01-\x03]", re.ASCII | re.IGNORECASE)
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def _scalar(value: str) -> str:
    if _PLAIN.fullmatch(value):
        return value
    return _NOT_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


def _yaml(value: Any) -> str:
    """Writes a value of a config on one line, so that `--set` reads it back unchanged."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_scalar(key)}: {_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_yaml, value)) + "]"
    if isinstance(value, str):
        # A secret is recorded as its variable, which has to be expanded again.
        return _scalar(_VARIABLE.sub(lambda found: found[0] if names_a_secret(found[0]) else f"${found[0]}", value))
    return text.exact(value) if isinstance(value, float) else json.dumps(value)


def _set(key: str, value: Any) -> str:
    return "--set " + shlex.quote(f"{key}={_yaml(value)}")


def _steps(flagged: list[float], never_flagged: float) -> Steps:
    steps = [*(after - before for before, after in pairwise([0.0, *flagged])), never_flagged]
    return [int(step) if step.is_integer() else float(f"{step:.12g}") for step in steps]


class ExplorerSection(Section[ExplorerWording]):
    """This section is the interactive explorer. It needs a script, so only the HTML has it."""

    name = "explorer"
    title = "What if"
    wording = ExplorerWording

    def applies(self, medium: str) -> bool:
        if medium != "html" or self.of_rule:
            return medium == "html"
        is_compound = any(map(self.view.is_compound, (self.result.candidate, self.result.baseline)))
        return not is_compound and self.result.measured_on in self.datasets

    @cached_property
    def of_rule(self) -> RuleExplorer | None:
        """Gives the explorer that is shown instead, where the candidate's or the baseline's rule has several parts."""
        stored = self.view.measured(self.result.candidate).rule_settings
        return RuleExplorer(self.view, stored) if stored else None

    @cached_property
    def _curves(self) -> dict[tuple[str, str], Curve]:
        """Gives the curves by dataset and model."""
        whole = (evaluation for evaluation in self.result.evaluations if evaluation.slice is None)
        return {
            (found.dataset, found.model): found.curve
            for found in whole
            if found.curve and not self.view.is_compound(found.model)
        }

    @cached_property
    def datasets(self) -> list[str]:
        """Gives the datasets that have curves, which one with too few of its labels in does not."""
        return list(dict.fromkeys(dataset for dataset, _ in self._curves))

    @cached_property
    def models(self) -> list[str]:
        """Gives the models that have a threshold to move."""
        return list(dict.fromkeys(model for _, model in self._curves))

    @property
    def has_baseline(self) -> bool:
        return self.view.point(self.result.baseline) is not None

    @property
    def has_slices(self) -> bool:
        return any(curve.slices for curve in self._curves.values())

    @cached_property
    def _stated_costs(self) -> dict[str, Any]:
        """Gives the first priority's costs as the config states them, or equal ones if it does not."""
        priority = self.result.config.get("priorities", {}).get(self.view.primary.name, {})
        return priority.get("costs") or dict.fromkeys(_COST_KEYS.values(), 1.0)

    @cached_property
    def _costs(self) -> dict[str, float | CaseCost]:
        return CostsConfig.model_validate(self._stated_costs).by_outcome

    @property
    def costs_note(self) -> str:
        varies = any(isinstance(cost, CaseCost) for cost in self._costs.values())
        is_stored = all(curve.varying_costs for curve in self._curves.values())
        return self.say.costs_note(self._costs, is_stored or not varies)

    @property
    def command_lead(self) -> str:
        has_frames = any(file.kind == "frame" for dataset in self.result.datasets for file in dataset.files)
        return self.say.command_lead(self.result.provenance.config_file is not None, has_frames)

    @property
    def json(self) -> Markup:
        """Gives `data` for a <script> element. Jinja's `tojson` would put a space after each count."""
        return Markup(json.dumps(self.data, separators=(",", ":")).replace("<", "\\u003c"))

    @property
    def data(self) -> dict[str, object]:
        """Gives the counts, the first settings and the sentences that explorer.js draws from."""
        result, costs = self.result, {"tp": 0.0} | self._costs
        return {
            "models": [self._model(name) | {"command": self._frozen(name)} for name in self.models],
            "model": self.models.index(result.candidate) if result.candidate in self.models else 0,
            "baseline": self._model(result.baseline),
            "datasets": list(map(self._dataset, self.datasets)),
            "dataset": self.datasets.index(result.measured_on),
            "costs": {cell: None if isinstance(cost, CaseCost) else cost for cell, cost in costs.items()},
            "prevalence": self.view.primary.prevalence,
            "command": self._command,
            "say": self.say.script(MatricesSection.title),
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
        """Gives a dataset's subsets: the whole of it, and then each slice that has counts."""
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
        """Gives the counts and the cost that the rest of the report shows, at the model's own rule."""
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

    @property
    def _command(self) -> dict[str, object]:
        """Gives the lines of the command that are the same for every model, and what fills their slots."""
        result, report = self.result, self.result.config.get("report", {})
        path = result.provenance.config_file
        folder = f"reports/{PurePath(path).stem}-what-if" if path else "reports/what-if"
        path = f"./{path}" if path and path.startswith("-") else path or "CONFIG.yaml"
        # A server stays, since the data may be read from it.
        has_server = "tracking_uri" in (result.config.get("mlflow") or {})
        dropped = ["gates", "history", *(("mlflow.experiment", "mlflow.run_id") if has_server else ("mlflow",))]
        of_report = [f"report.{key}" for key in ("sign_off", "sections") if report.get(key)]
        lines = [
            _set("priorities", self._priorities),
            *self._same_rows,
            " ".join(_set(key, None) for key in dropped),
            " ".join([_set("title", self.say.title(result.title)), *(_set(key, None) for key in of_report)]),
        ]
        return {
            "first": f"cmx-report run {shlex.quote(path)} --out {shlex.quote(folder)} --format html,csv",
            "last": lines,
            "folder": folder,
            "slots": _SLOTS,
            # These go inside single quotes.
            "stated": {
                cell: _yaml(self._stated_costs[key]).replace("'", "'\"'\"'") for cell, key in _COST_KEYS.items()
            },
        }

    def _frozen(self, name: str) -> list[str]:
        """Gives the lines that make a model the candidate, and keep it and the baseline from being tuned again."""
        baseline, models = self.result.baseline, self.result.config["models"]
        # A model of a sweep has no entry of its own, so the whole sweep gets its threshold.
        own_entry, base_entry = (self.view.models[model].sweep or model for model in (name, baseline))
        point, thresholds = self.view.point(baseline), dict[str, object]({own_entry: _SLOTS["threshold"]})
        if point and point.threshold is not None and self.view.models[baseline].frozen_threshold is None:
            thresholds.setdefault(base_entry, point.threshold)
        # The key of a --set ends at the first "=", reads "[1]" as an index, and prefers the longest name.
        if any(re.search(r"=|\[\d+\]", model) or f"{model}.threshold" in models for model in thresholds):
            changed = {model: models[model] | {"threshold": value} for model, value in thresholds.items()}
            return [_set("candidate", name), _set("models", models | changed)]
        frozen = [_set(f"models.{model}.threshold", value) for model, value in thresholds.items()]
        return [" ".join([_set("candidate", name), *frozen])]

    @property
    def _priorities(self) -> dict[str, object]:
        """Gives a priority with the costs on screen, and with no requirement that could refuse the threshold."""
        config, prevalence = self.result.config, self.view.primary.prevalence
        costs = self._stated_costs | {key: _SLOTS[cell] for cell, key in _COST_KEYS.items()}
        found: dict[str, object] = {"what-if": {"costs": costs} | ({"prevalence": prevalence} if prevalence else {})}
        # A row that lacks an amount is dropped only while some priority reads that amount.
        for name, priority in config.get("priorities", {}).items() if config.get("missing") == "drop" else ():
            if any(isinstance(cost, dict) for cost in (priority.get("costs") or {}).values()):
                found[f"{name} (as stated)"] = {"costs": priority["costs"]}
        return found

    @property
    def _same_rows(self) -> list[str]:
        """Gives the lines that keep the datasets and the slices as they were in this run."""
        config, lines = self.result.config, []
        # A scheduled run often picks its rows by --set or by a variable. An address may have lost its secrets.
        locations = [dataset.get("path") or dataset.get("glob") for dataset in config["datasets"].values()]
        if all(location and not is_address(location) for location in locations):
            lines.append(_set("datasets", config["datasets"]))
        listed = config.get("slices", [])
        gated = dict.fromkeys(
            gate["in_each"] for gate in config.get("gates", []) if isinstance(gate.get("in_each"), str)
        )
        if added := [column for column in gated if all(spec.get("column") != column for spec in listed)]:
            lines.append(_set("slices", [*listed, *added]))
        return lines
