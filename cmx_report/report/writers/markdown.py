"""This module writes summary.md, which states the decision for a pull request comment or a job summary."""

import re

from cmx_report import metrics
from cmx_report.report.view import ResultView
from cmx_report.report.wording.numbers import span
from cmx_report.report.wording.sections.decision import DecisionWording
from cmx_report.report.wording.sections.trend import TrendWording
from cmx_report.report.wording.terms import sentences
from cmx_report.result import Estimate, Result
from cmx_report.support.text import printable

_MOST_LINES = 30


def _plain(words: str) -> str:
    """Escapes text so that Markdown, HTML, mentions and autolinks all leave it alone."""
    escaped = re.sub(r"([\\`*_\[\]<>|~#&$!])", r"\\\1", " ".join(printable(words).split()))
    return re.sub(r"(@|:(?=/|\w+:)|(?<=www)\.)", "\\1\u200b", escaped)


def _table(header: list[str], rows: list[list[str]], most: int = _MOST_LINES) -> str:
    lines = [header, None, *rows[:most]]
    table = ["|" + "---|" * len(header) if row is None else f"| {' | '.join(map(_plain, row))} |" for row in lines]
    return "\n".join(table) + (f"\n\nThe report has {len(rows) - most} more rows." if len(rows) > most else "")


def _figure(key: str, estimate: Estimate | None) -> str:
    if estimate is None:
        return "–"
    return f"{metrics.lookup(key).show(estimate.value)} ({span(estimate, key)})".removesuffix(" ()")


def summary_markdown(result: Result) -> bytes:
    view = ResultView(result)
    say, keys = DecisionWording(view), view.headline_keys()
    trend = TrendWording(view)
    facts = {
        "Rule": sentences(say.instruction, say.instruction_detail),
        "Effect": sentences(say.effect, say.dissent, say.third_model),
        "Reviews": say.reviews,
        "Accepted": " ".join(doubt.in_full for doubt in say.accepted),
        "Purpose": view.options.purpose,
        "Limitations": "; ".join(view.options.limitations),
        "Aim": view.primary.statement,
        "Evidence": sentences(say.evidence, say.labels, say.folds, say.repeats),
        trend.title: trend.beyond_findings,
    }
    models = [
        [
            name,
            say.short_rule(name, view.point(name)),
            *(_figure(key, view.estimate(view.measured(name), key)) for key in keys),
        ]
        for name in view.models
    ]
    gates = [[line.status, f"{line.check} {line.scope}", line.in_full] for line in say.gates]
    pressing = [place * (line.status == "fail" or bool(line.exception)) for place, line in enumerate(say.gates, 1)]
    findings = [
        f"- `{finding.code}` {_plain(finding.message)}"
        for finding in result.findings
        if finding.severity != "note" and finding.doubt != "accepted"
    ]
    parts = [
        f"## {say.verdict}: {_plain(result.title)}",
        f"**{_plain(result.verdict_reason)}**",
        "\n".join(f"- **{name}:** {_plain(fact)}" for name, fact in facts.items() if fact),
        gates and _table(["Status", "Condition", "Reason"], gates, max(_MOST_LINES, *pressing)),
        _table(["Model", "Rule", *(metrics.lookup(key).title for key in keys)], models),
        "\n".join(findings[:_MOST_LINES]),
        f"Measured on {_plain(result.measured_on)}, with {say.confidence} intervals. Run "
        f"{_plain(result.provenance.run_id)}.",
    ]
    return ("\n\n".join(part for part in parts if part) + "\n").encode()
