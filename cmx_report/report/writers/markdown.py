"""Writes summary.md, which states the decision for a pull request comment or a job summary."""

import re

from cmx_report import metrics
from cmx_report.report.sections.decision import DecisionSection
from cmx_report.report.sections.models import ModelsSection
from cmx_report.report.sections.trend import TrendSection
from cmx_report.report.view import ResultView
from cmx_report.report.wording.numbers import change_with_interval, span
from cmx_report.report.wording.terms import sentences, with_dataset
from cmx_report.result import Estimate, Result
from cmx_report.support.text import listed, printable

_MOST_LINES = 30


def plain(words: str) -> str:
    """Escapes text so that Markdown, HTML, mentions and autolinks all leave it alone."""
    escaped = re.sub(r"([\\`*_\[\]<>|~#&$!])", r"\\\1", " ".join(printable(words).split()))
    return re.sub(r"(@|:(?=/|\w+:)|(?<=www)\.)", "\\1\u200b", escaped)


def _table(header: list[str], rows: list[list[str]], most: int = _MOST_LINES) -> str:
    lines = [header, None, *rows[:most]]
    table = ["|" + "---|" * len(header) if row is None else f"| {' | '.join(map(plain, row))} |" for row in lines]
    return "\n".join(table) + (f"\n\nThe report has {len(rows) - most} more rows." if len(rows) > most else "")


def _figure(key: str, estimate: Estimate | None) -> str:
    if estimate is None:
        return "–"
    value, interval = metrics.lookup(key).show(estimate.value), span(estimate, key)
    return f"{value} ({interval})" if interval else value


def _changes(view: ResultView, is_dataset_named: bool) -> str:
    """A table of how each model differs from the baseline."""
    section, found, result = ModelsSection(view), list(view.comparisons.values()), view.result
    if not (keys := section.changed_keys(found)):
        return ""
    rows = []
    for one in found:
        known = {key: gap for key, gap in one.differences.items() if gap.value is not None}
        rows.append([one.model, *(change_with_interval(key, known[key]) if key in known else "–" for key in keys)])
    heading = sentences(f"Change from {result.baseline}", is_dataset_named and f"on {result.measured_on}")
    unit = view.primary.unit and f"({view.primary.unit})"
    table = _table([heading, *(sentences(section.metric(key).title, key == "cost" and unit) for key in keys)], rows)
    return "\n\n".join(filter(None, [table, plain(section.untested_note)]))


def summary_markdown(result: Result) -> bytes:
    view = ResultView(result)
    decision, trend, keys = DecisionSection(view), TrendSection(view), view.headline_keys()
    effect, evidence, trend_summary = decision.effect, decision.evidence, trend.beyond_findings
    facts = {
        "Rule": sentences(decision.instruction.sentence, decision.instruction.detail),
        "Sites": decision.sites,
        "Datasets": decision.datasets.summary,
        "Effect": sentences(effect.summary, effect.measures, effect.dissent, effect.third_model),
        "Reviews": effect.reviews,
        "Answers": effect.unreadable,
        "Plan": evidence.plan,
        "Accepted": " ".join(doubt.in_full for doubt in decision.accepted),
        "Purpose": view.options.purpose,
        "Limitations": "; ".join(view.options.limitations),
        "Aim": view.primary.statement,
        "Evidence": sentences(evidence.data, evidence.labels, evidence.folds, evidence.repeats),
        trend.heading: trend_summary,
    }
    models = [
        [
            name,
            decision.short_rule(name, view.point(name)),
            *(_figure(key, view.estimate(view.measured(name), key)) for key in keys),
        ]
        for name in view.models
    ]
    datasets = [
        [name, *(_figure(key, decision.estimate_on(name, result.candidate, key)) for key in keys)]
        for name in decision.judged
    ]
    titles = [metrics.lookup(key).title for key in keys]
    gates = [[line.status, f"{line.check} {line.scope}", line.in_full] for line in decision.gates]
    pressing = [place for place, line in enumerate(decision.gates, 1) if line.status == "fail" or line.exception]
    findings = [
        f"- `{finding.code}` {plain(with_dataset(result, finding))}"
        for finding in result.findings
        if finding.severity != "note" and finding.doubt != "accepted"
        # An earlier release's trend is printed whole, and that holds its finding.
        if finding.message not in trend_summary
    ]
    parts = [
        f"## {decision.verdict}: {plain(result.title)}",
        f"**{plain(result.verdict_reason)}**",
        "\n".join(f"- **{name}:** {plain(fact)}" for name, fact in facts.items() if fact),
        gates and _table(["Status", "Gate", "Reason"], gates, max([_MOST_LINES, *pressing])),
        datasets[1:] and _table([f"{result.candidate} on", *titles], datasets, len(datasets)),
        _table([f"Model on {result.measured_on}" if datasets[1:] else "Model", "Rule", *titles], models),
        _changes(view, is_dataset_named=len(datasets) > 1),
        "\n".join(findings[:_MOST_LINES]),
        f"Measured on {plain(listed(decision.judged))}, with {decision.confidence} intervals. Run "
        f"{plain(result.provenance.run_id)}.",
    ]
    return ("\n\n".join(part for part in parts if part) + "\n").encode()
