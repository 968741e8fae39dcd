"""This module words the output of the `history` and `diff` commands."""

from cmx_report import metrics
from cmx_report.report.wording.numbers import change
from cmx_report.result import Result, TrendPoint
from cmx_report.support import text

NO_RUNS = "No run is recorded yet."
# What a cell shows when one run has a value and another has none.
ABSENT = "–"
BEYOND_CHANCE = "beyond chance"

RUN, TIME, VERDICT, CANDIDATE, RULE, MEASURED_ON = "Run", "Time", "Verdict", "Candidate", "Rule", "Measured on"
GATES, FINDINGS, INPUTS, CONFIG, SOFTWARE = "Gates", "Findings", "Inputs", "Config", "Software"
STATED_GATES = "Gates and exceptions in the config"
PERIOD, TITLE = "Period", "Title"


def review_heading(name: str | None) -> str:
    return f"Review {name}" if name else "Runs with no name"


def history_header(has_periods: bool) -> list[str]:
    """Gives the first headings of the list of runs. A run with no period is named by its title."""
    return [RUN, "Time (UTC)", VERDICT, PERIOD if has_periods else TITLE, CANDIDATE, RULE]


def brief_verdict(point: TrendPoint) -> str:
    """Gives the verdict as the list of runs shows it."""
    return ", ".join([point.verdict or "not judged", *verdict_remarks(point)])


def verdict_remarks(point: TrendPoint) -> list[str]:
    """Names what a run's verdict let pass."""
    counts = {
        ("exception", "exceptions"): point.exceptions,
        ("advisory not met", "advisories not met"): point.advisories,
        ("accepted doubt", "accepted doubts"): len(point.accepted or ()),
    }
    return [text.counted(count, *nouns) for nouns, count in counts.items() if count]


def rule_or_none(rule: str | None) -> str:
    return rule or "none"


def brief_rule(rule: str | None) -> str:
    """Shortens a recorded rule for the list of runs."""
    return rule_or_none(rule).removeprefix("flag when ")


def run_note(point: TrendPoint, is_replaced: bool) -> str:
    """Names what differs from the run before in a run's basis and its gates, and says if it was run again."""
    of_basis = [f"{text.listed(point.changed)} changed"] * bool(point.changed)
    accepted = [f"{code} accepted ({reason})" for code, reason in (point.accepted or {}).items()]
    return "; ".join([*of_basis, *(point.gate_changes or ()), *accepted, *["replaced by a rerun"] * is_replaced])


def not_comparable(changed: list[str]) -> str:
    """Says why the differences between two runs are not tested."""
    return f"The {text.listed(changed)} changed, so the runs are not comparable and no change is tested."


def measured_sample(result: Result) -> str:
    """Names the dataset that a run was measured on, and its size."""
    return f"{result.measured_on}, {text.counted(result.measured(result.candidate).cases, 'case')}"


def metric_change(key: str, before: float | None, after: float | None) -> str:
    """Gives the signed change in a metric, or nothing if either value is undefined."""
    if before is None or after is None:
        return ""
    return change(key, after - before) + " points" * metrics.lookup(key).is_percent


def group_heading(title: str, has_changes: bool) -> str:
    return title if has_changes else f"{title}: no change"


def rows_left_out(count: int) -> str:
    return f"and {count:,} more"
