"""Fills in the prose of a review's records, as results.json stores it."""

from cmx_report.facts.gates import GateOutcome
from cmx_report.facts.review import ReviewFacts
from cmx_report.report.wording.choices import choice_reason
from cmx_report.report.wording.findings import finding_message
from cmx_report.report.wording.gates import GateWording
from cmx_report.report.wording.priorities import priority_statement, priority_summary, stability_summary
from cmx_report.report.wording.terms import sentences, vocabulary
from cmx_report.report.wording.verdict import grounds, headline
from cmx_report.result import Gate, PriorityRecord, ReviewContent


def with_prose(review: ReviewFacts) -> ReviewContent:
    """The review's result, with every sentence."""
    result, words = review.result, vocabulary(review)
    action, why = headline(review), grounds(review)
    cited = review.deciding_finding and finding_message(review.deciding_finding, review)
    messages = [finding_message(finding, review) for finding in review.findings]
    # The exceptions list their checks in the order of the gates.
    milder = (outcome.milder for outcome in review.gates if outcome.is_unmet and outcome.milder)

    def explained(gate: Gate, outcome: GateOutcome) -> Gate:
        return gate.with_fields(reason=GateWording(review, outcome).reason)

    return result.with_fields(
        verdict_reason=sentences(action, why),
        headline=action,
        grounds=why,
        priorities=[_priority(review, priority) for priority in result.priorities],
        recommendations=[
            one.with_fields(reason=choice_reason(result, one, review.priority_config(one.priority), words))
            for one in result.recommendations
        ],
        gates=list(map(explained, result.gates, review.gates)),
        exceptions=[one.with_fields(checks=list(map(explained, one.checks, milder))) for one in result.exceptions],
        findings=[
            finding.with_fields(message=message, in_verdict=message == cited or None)
            for finding, message in zip(result.findings, messages, strict=True)
        ],
    )


def _priority(review: ReviewFacts, priority: PriorityRecord) -> PriorityRecord:
    result, config, words = review.result, review.priority_config(priority.name), vocabulary(review)
    if stability := priority.stability:
        best = next(name for name, one in result.recommendations_of(priority.name).items() if one.best)
        stability = stability.with_fields(summary=stability_summary(stability, priority.cost_ratio, best, words))
    return priority.with_fields(
        statement=priority_statement(priority, config, words, result.confidence),
        summary=priority_summary(result, priority, config, words),
        stability=stability,
    )
