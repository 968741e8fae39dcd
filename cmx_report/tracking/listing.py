"""The text of `history` and `diff`."""

import json
from collections.abc import Iterator
from typing import Any

from cmx_report import metrics, text
from cmx_report.render.decision import Decision, slice_name
from cmx_report.render.view import change
from cmx_report.result import Result
from cmx_report.tracking.history import Run
from cmx_report.tracking.trend import beyond_chance, marked

_MOST_LINES = 40


def _aligned(rows: list[list[str]], indent: str = "") -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [(indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]


def history_lines(runs: list[Run]) -> list[str]:
    if not runs:
        return ["No run is recorded yet."]
    keys = list(runs[-1].headline.metrics)[:3]
    rows = [["Run", "Time (UTC)", "Verdict", "Candidate", "Rule", *(metrics.ALL[key].title for key in keys), ""]]
    for run, point in zip(runs, marked(runs), strict=True):
        figures = [metrics.ALL[key].show(point.metrics[key].value) if key in point.metrics else "–" for key in keys]
        facts = [point.run_id, point.created[:16].replace("T", " "), point.verdict or "not judged", run.candidate]
        note = f"{text.listed(point.changed)} changed" if point.changed else ""
        rows.append([*facts, (run.rule or "none").removeprefix("flag when "), *figures, note])
    return _aligned(rows)


def diff_lines(before: Result, after: Result) -> Iterator[str]:
    old, new = Decision(before), Decision(after)
    yield from _aligned(
        [
            ["Run", before.provenance.run_id, after.provenance.run_id],
            ["Time", before.provenance.created, after.provenance.created],
            ["Verdict", old.verdict, new.verdict],
            ["Candidate", before.candidate, after.candidate],
            ["Rule", old.rule or "none", new.rule or "none"],
            ["Measured on", *(_sample(each) for each in (before, after))],
        ]
    )
    if changed := after.basis.differences(before.basis):
        yield f"\nThe {text.listed(changed)} changed, so the runs are not comparable and no change is tested."
    for name in (name for name in new.models if name in old.models and before.task == after.task):
        yield f"\n{name}"
        yield from _aligned(_figures(old, new, name, is_tested=not changed), "  ")
    facts = [_facts(each) for each in (before, after)]
    for title in facts[0]:
        was, now = facts[0][title], facts[1][title]
        rows = [[key, was.get(key, "–"), now.get(key, "–")] for key in was | now if was.get(key) != now.get(key)]
        yield f"\n{title}" + ("" if rows else ": no change")
        yield from _aligned(rows[:_MOST_LINES], "  ")
        if len(rows) > _MOST_LINES:
            yield f"  and {len(rows) - _MOST_LINES:,} more"


def _sample(result: Result) -> str:
    return f"{result.measured_on}, {text.counted(result.measured(result.candidate).cases, 'case')}"


def _figures(old: Decision, new: Decision, model: str, is_tested: bool) -> list[list[str]]:
    keys = dict.fromkeys([*new.headline_keys(), *(("prevalence", "alert_rate") if new.is_binary else ())])
    was, now = (
        {key: found for key in keys if (found := view.estimate(view.measured(model), key))} for view in (old, new)
    )
    points = [view.point(model) for view in (old, new)]
    rules = [point and view.models[model].rule(point) for view, point in zip((old, new), points, strict=True)]
    confidences = old.result.confidence, new.result.confidence
    clear = beyond_chance(was, now, confidences) if is_tested and rules[0] == rules[1] else []
    rows = [["Rule", rules[0] or "none", rules[1] or "none", "", ""]] * (rules[0] != rules[1])
    for key in (key for key in now if key in was):
        metric, first, second = metrics.lookup(key), was[key].value, now[key].value
        gap = "" if first is None or second is None else change(key, second - first) + " points" * metric.is_percent
        rows.append([metric.title, metric.show(first), metric.show(second), gap, "beyond chance" * (key in clear)])
    return rows


def _facts(result: Result) -> dict[str, dict[str, str]]:
    return {
        "Gates": {
            ", ".join(filter(None, [gate.check, gate.dataset, slice_name(gate)])): gate.status for gate in result.gates
        },
        "Findings": {
            ", ".join(filter(None, [each.code, each.model, *(each.slice or {}).values()])): each.severity
            for each in result.findings
        },
        "Inputs": {file.path: file.sha256[:12] for each in result.datasets for file in each.files},
        "Config": dict(_flattened(result.config, "")),
        "Software": result.provenance.versions,
    }


def _flattened(tree: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in tree.items():
        if isinstance(value, dict) and value:
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
