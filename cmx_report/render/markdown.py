"""summary.md: the decision, fit for a pull request comment or a job summary."""

import re

from cmx_report import metrics
from cmx_report.render.decision import Decision
from cmx_report.render.view import short_rule, span
from cmx_report.result import Estimate, Result

_MOST_LINES = 30


def _plain(words: str) -> str:
    """Text that Markdown, HTML, mentions and autolinks all leave alone."""
    escaped = re.sub(r"([\\`*_\[\]<>|~#&$!])", r"\\\1", " ".join(words.split()))
    return re.sub(r"(@|:(?=/|\w+:)|(?<=www)\.)", "\\1\u200b", escaped)


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, None, *rows[:_MOST_LINES]]
    table = ["|" + "---|" * len(header) if row is None else f"| {' | '.join(map(_plain, row))} |" for row in lines]
    return "\n".join(table) + (
        f"\n\nThe report has {len(rows) - _MOST_LINES} more rows." if len(rows) > _MOST_LINES else ""
    )


def _figure(key: str, estimate: Estimate | None) -> str:
    if estimate is None:
        return "–"
    return f"{metrics.lookup(key).show(estimate.value)} ({span(estimate, key)})".removesuffix(" ()")


def summary_markdown(result: Result) -> bytes:
    view = Decision(result)
    keys = view.headline_keys()
    facts = {
        "Rule": view.rule and f"{view.rule}. {view.basis}",
        "Priority": view.governing.statement,
        "Outcome": f"{view.outcome} {view.dissent}".strip(),
    }
    facts["Since the last review"] = result.trend.summary if result.trend else None
    models = [
        [
            name,
            short_rule(model, view.point(name)),
            *(_figure(key, view.estimate(view.measured(name), key)) for key in keys),
        ]
        for name, model in view.models.items()
    ]
    gates = [[line.status, f"{line.check} {line.scope}", line.reason] for line in view.gates]
    findings = [f"- `{each.code}` {_plain(each.message)}" for each in result.findings if each.severity != "note"]
    parts = [
        f"## {view.verdict}: {_plain(result.title)}",
        f"**{_plain(result.verdict_reason)}**",
        "\n".join(f"- **{name}:** {_plain(fact)}" for name, fact in facts.items() if fact),
        gates and _table(["Status", "Gate", "Reason"], gates),
        _table(["Model", "Rule", *(metrics.lookup(key).title for key in keys)], models),
        "\n".join(findings[:_MOST_LINES]),
        f"Measured on {_plain(result.measured_on)}, with {view.confidence} intervals. Run "
        f"{_plain(result.provenance.run_id)}.",
    ]
    return ("\n\n".join(part for part in parts if part) + "\n").encode()
