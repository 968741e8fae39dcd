"""This module compares two runs, for the `diff` command."""

import json
from collections.abc import Iterator
from typing import Any

from cmx_report import metrics
from cmx_report.facts.trend import is_comparable, obstacles
from cmx_report.record.history.changes import beyond_chance
from cmx_report.report.view import ResultView
from cmx_report.report.wording.exceptions import status_in_words
from cmx_report.report.wording.gate_changes import gates_in_words
from cmx_report.report.wording.numbers import change
from cmx_report.report.wording.terms import VERDICTS, slice_name
from cmx_report.report.writers.columns import aligned
from cmx_report.result import Result
from cmx_report.support import text

_MOST_LINES = 40
_INDENT = "  "


def diff_lines(before: Result, after: Result) -> Iterator[str]:
    """Yields the two decisions side by side, then each model's metrics, and then whatever else differs."""
    old, new = ResultView(before), ResultView(after)
    yield from aligned(
        [
            [
                "Period" if before.period or after.period else "Title",
                *(result.period or result.title for result in (before, after)),
            ],
            ["Run", before.provenance.run_id, after.provenance.run_id],
            ["Time", before.provenance.created, after.provenance.created],
            ["Verdict", VERDICTS[before.verdict], VERDICTS[after.verdict]],
            ["Candidate", before.candidate, after.candidate],
            ["Rule", *(view.rule_in_words(view.result.candidate) or "none" for view in (old, new))],
            ["Measured on", _measured_sample(before), _measured_sample(after)],
        ]
    )
    if changed := obstacles(before.basis, after.basis):
        yield ""
        yield f"The {text.listed(changed)} changed, so the runs are not comparable and no change is tested."
    for name in (name for name in new.models if name in old.models and before.task == after.task):
        yield from ("", name)
        yield from aligned(_metric_rows(old, new, name), _INDENT)
    old_groups, new_groups = _other_groups(before), _other_groups(after)
    for title, was in old_groups.items():
        now = new_groups[title]
        keys = [key for key in was | now if was.get(key) != now.get(key)]
        rows = [[key, was.get(key, "–"), now.get(key, "–")] for key in keys]
        yield from ("", title if rows else f"{title}: no change")
        yield from aligned(rows[:_MOST_LINES], _INDENT)
        if len(rows) > _MOST_LINES:
            yield f"{_INDENT}and {len(rows) - _MOST_LINES:,} more"


def _measured_sample(result: Result) -> str:
    return f"{result.measured_on}, {text.counted(result.measured(result.candidate).cases, 'case')}"


def _metric_rows(old: ResultView, new: ResultView, model: str) -> list[list[str]]:
    keys = dict.fromkeys([*new.headline_keys(), *new.task.drift_metrics])
    was, now = (
        {key: found for key in keys if (found := view.estimate(view.measured(model), key))} for view in (old, new)
    )
    rules = [view.rule_in_words(model) or "none" for view in (old, new)]
    confidences = old.result.confidence, new.result.confidence
    tested = {key: found for key, found in now.items() if is_comparable(old.result.basis, new.result.basis, key)}
    significant = beyond_chance(was, tested, confidences)
    rows = [["Rule", *rules, "", ""]] if rules[0] != rules[1] else []
    for key in (key for key in now if key in was):
        metric, first, second = metrics.lookup(key), was[key].value, now[key].value
        note = "beyond chance" if key in significant else ""
        unit = " points" if metric.is_percent else ""
        moved = "" if first is None or second is None else change(key, second - first) + unit
        rows.append([metric.title, metric.show(first), metric.show(second), moved, note])
    return rows


def _other_groups(result: Result) -> dict[str, dict[str, str]]:
    """Gives the named values that are compared as text, under the title of each group."""
    return {
        "Gates and exceptions in the config": gates_in_words(result),
        "Gates": {
            ", ".join(filter(None, [gate.check, gate.dataset, slice_name(gate.slice)])): status_in_words(gate)
            for gate in result.gates
        },
        "Findings": {
            ", ".join(filter(None, [finding.code, finding.model, *(finding.slice or {}).values()])): finding.severity
            for finding in result.findings
        },
        "Inputs": {file.path: file.sha256[:12] for dataset in result.datasets for file in dataset.files},
        "Config": dict(_flattened({key: value for key, value in result.config.items() if key != "gates"}, "")),
        "Software": result.provenance.versions,
    }


def _flattened(tree: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in tree.items():
        if isinstance(value, dict) and value:
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
