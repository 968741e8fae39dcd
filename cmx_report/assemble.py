"""Joins a review's facts with their wording, as the records of results.json."""

import math
from dataclasses import replace

from cmx_report import result, rules
from cmx_report.facts.choices import Choice, PriorityOutcome
from cmx_report.facts.doubts import Doubt
from cmx_report.facts.findings import Finding
from cmx_report.facts.gates import ExceptionOutcome, GateOutcome
from cmx_report.facts.review import ReviewFacts
from cmx_report.report.wording.choices import choice_reason
from cmx_report.report.wording.findings import finding_message
from cmx_report.report.wording.gates import GateWording
from cmx_report.report.wording.priorities import priority_statement, priority_summary, stability_summary
from cmx_report.report.wording.terms import vocabulary
from cmx_report.report.wording.verdict import headline, verdict_reason
from cmx_report.rules.record import rule_fields


def assemble(review: ReviewFacts, title: str) -> result.ReviewContent:
    return result.ReviewContent(
        title=title,
        period=review.config.period,
        verdict=review.verdict.status,
        verdict_reason=verdict_reason(review),
        headline=headline(review),
        task=review.task.name,
        classes=list(review.task.classes),
        words=vocabulary(review).stored,
        confidence=review.config.confidence,
        baseline=review.baseline,
        candidate=review.candidate,
        tuned_on=review.tuned_on,
        measured_on=review.measured_on,
        basis=review.basis,
        models=review.models,
        datasets=review.datasets,
        priorities=[_priority(review, priority) for priority in review.priorities],
        recommendations=[
            _recommendation(replace(review, label=label), priority, choice)
            for priority in review.priorities
            for whole in priority.choices.values()
            for label, choice in [(None, whole), *whole.labels.items()]
        ],
        gates=[_gate(review, outcome) for outcome in review.gates],
        findings=[finding_record(review, finding) for finding in review.findings],
        comparisons=review.comparisons,
        evaluations=review.evaluations,
        leaderboard=review.leaderboard,
        featured=review.featured,
        fold_candidates=review.fold_candidates,
        skipped_runs=review.skipped_runs or None,
        disparities=review.disparities,
        exceptions=[_exception(review, exception) for exception in review.exceptions],
        accepted=review.accepted or None,
        precedents=review.precedents or None,
    )


def finding_record(review: ReviewFacts, finding: Finding) -> result.FindingRecord:
    return result.FindingRecord(
        code=finding.code,
        severity=finding.severity,
        message=finding_message(finding, review),
        dataset=finding.dataset,
        model=finding.model,
        slice=finding.slice,
        label=finding.label,
        excess_cost=finding.excess_cost,
        doubt=finding.status if isinstance(finding, Doubt) else None,
    )


def _priority(review: ReviewFacts, priority: PriorityOutcome) -> result.PriorityRecord:
    return result.PriorityRecord(
        name=priority.name,
        objective=priority.config.objective,
        assumed=priority.config.assumes_equal_costs,
        has_costs=priority.config.has_costs,
        cost_ratio=priority.cost_ratio,
        unit=priority.config.unit,
        prevalence=priority.config.prevalence,
        statement=priority_statement(review, priority),
        summary=priority_summary(review, priority),
        stability=_stability(review, priority),
    )


def _stability(review: ReviewFacts, priority: PriorityOutcome) -> result.Stability | None:
    def closed(end: float) -> float | None:
        return end if end and math.isfinite(end) else None

    if (stability := priority.stability) is None:
        return None
    return result.Stability(
        rule_from=closed(stability.rule_range[0]),
        rule_to=closed(stability.rule_range[1]),
        model_from=closed(stability.model_range[0]),
        model_to=closed(stability.model_range[1]),
        ratios=stability.ratios,
        retuned=stability.retuned,
        kept=stability.kept,
        winners=stability.winners,
        summary=stability_summary(review, priority, stability),
    )


def _recommendation(review: ReviewFacts, priority: PriorityOutcome, choice: Choice) -> result.Recommendation:
    return result.Recommendation(
        priority=priority.name,
        model=choice.model,
        status=choice.status,
        label=review.label,
        **rule_fields(choice.recommended_rule),
        best=choice.model == priority.best,
        origin=choice.origin,
        dataset=review.tuned_on,
        value=choice.value,
        reason=choice_reason(review, priority, choice),
        requirements=list(choice.requirements),
        lacks_only_data=choice.lacks_only_data,
        best_of_all=choice.best_of_all,
        by_estimate=choice.by_estimate,
        out_of_bag=choice.out_of_bag,
        review_curve=choice.review_curve,
    )


def _gate(review: ReviewFacts, outcome: GateOutcome) -> result.Gate:
    observed, reweighted = outcome.observed, None
    if outcome.reweighted and outcome.reweighted_estimate:
        reweighted = result.Reweighted(
            status=outcome.reweighted.status,
            estimate=outcome.reweighted_estimate,
            bound=outcome.reweighted.bound,
            confidence=outcome.reweighted.confidence,
            limit=outcome.reweighted.limit,
        )
    return result.Gate(
        check=outcome.gate.check.text,
        metric=outcome.metric,
        dataset=outcome.dataset,
        slice=outcome.slice,
        model=review.candidate,
        threshold=rules.stored(review.choice.rule).threshold,
        value=observed.value,
        bound=observed.bound,
        confidence=observed.confidence,
        limit=observed.limit,
        evidence=outcome.gate.evidence,
        reason=GateWording(review, outcome).reason,
        status=outcome.status,
        method=observed.method,
        cases_needed=None if outcome.open_doubts else outcome.deciding.cases_needed,
        previous=outcome.previous,
        no_previous=outcome.no_previous,
        reweighted=reweighted,
        repeat=outcome.repeat,
        advisory=outcome.gate.advisory or None,
        excepted=outcome.is_excepted or None,
        doubts=list(dict.fromkeys(doubt.code for doubt in outcome.open_doubts)) or None,
    )


def _exception(review: ReviewFacts, exception: ExceptionOutcome) -> result.GateException:
    return result.GateException(
        gate=exception.gate.check.text,
        in_each=list(exception.gate.slice_columns),
        check=exception.config.check.text,
        approved_by=exception.config.approved_by,
        reason=exception.config.reason,
        expires=exception.config.expires,
        judged_on=exception.judged_on,
        status=exception.status,
        checks=[_gate(review, outcome.milder) for outcome in exception.unmet if outcome.milder],
    )
