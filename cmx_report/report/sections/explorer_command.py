"""The shell command that the explorer offers, which writes a report of the reader's threshold and costs."""

import json
import re
import shlex
from functools import cached_property
from pathlib import PurePath
from typing import Any

from cmx_report.report.sections.base import ReportPart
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


class WhatIfCommand(ReportPart):
    """The command's lines, with slots that explorer.js fills."""

    @cached_property
    def stated_costs(self) -> dict[str, Any]:
        """The first priority's costs as the config states them, or equal ones if it does not."""
        priority = self.result.config.get("priorities", {}).get(self.view.primary.name, {})
        return priority.get("costs") or dict.fromkeys(_COST_KEYS.values(), 1.0)

    @property
    def common(self) -> dict[str, object]:
        """The lines of the command that are the same for every model, and what fills their slots."""
        result, report = self.result, self.result.config.get("report", {})
        path = result.provenance.config_file
        folder = f"reports/{PurePath(path).stem}-what-if" if path else "reports/what-if"
        path = f"./{path}" if path and path.startswith("-") else path or "CONFIG.yaml"
        # A server stays, since the data may be read from it.
        has_server = "tracking_uri" in (result.config.get("mlflow") or {})
        dropped = ["gates", "history", *(("mlflow.experiment", "mlflow.run_id") if has_server else ("mlflow",))]
        of_report = [f"report.{key}" for key in ("sign_off", "sections") if report.get(key)]
        title = result.title if result.title.startswith("What if: ") else f"What if: {result.title}"
        lines = [
            _set("priorities", self._priorities),
            *self._same_rows,
            " ".join(_set(key, None) for key in dropped),
            " ".join([_set("title", title), *(_set(key, None) for key in of_report)]),
        ]
        return {
            "first": f"cmx-report run {shlex.quote(path)} --out {shlex.quote(folder)} --format html,csv",
            "last": lines,
            "folder": folder,
            "slots": _SLOTS,
            # These go inside single quotes.
            "stated": {cell: _yaml(self.stated_costs[key]).replace("'", "'\"'\"'") for cell, key in _COST_KEYS.items()},
        }

    def for_model(self, name: str) -> list[str]:
        """The lines that make a model the candidate, and keep it and the baseline from being tuned again."""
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
        """A priority with the costs on screen, and with no requirement that could refuse the threshold."""
        config, prevalence = self.result.config, self.view.primary.prevalence
        costs = self.stated_costs | {key: _SLOTS[cell] for cell, key in _COST_KEYS.items()}
        found: dict[str, object] = {"what-if": {"costs": costs} | ({"prevalence": prevalence} if prevalence else {})}
        # A row that lacks an amount is dropped only while some priority reads that amount.
        for name, priority in config.get("priorities", {}).items() if config.get("missing") == "drop" else ():
            if any(isinstance(cost, dict) for cost in (priority.get("costs") or {}).values()):
                found[f"{name} (as stated)"] = {"costs": priority["costs"]}
        return found

    @property
    def _same_rows(self) -> list[str]:
        """The lines that keep the datasets and the slices as they were in this run."""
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
