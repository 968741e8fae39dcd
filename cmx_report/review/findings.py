"""Checks that nobody has to ask for. Their codes are stable, and docs/findings.md lists them."""

from collections.abc import Iterator
from itertools import product
from typing import Literal

import numpy as np

from cmx_report import metrics, text
from cmx_report.config import schema
from cmx_report.result import Evaluation, Finding, Gate, Point, Recommendation
from cmx_report.review.assess import Setting
from cmx_report.review.gates import Judge, Scene
from cmx_report.review.study import Study
from cmx_report.stats.rules import ScoreKey

Severity = Literal["serious", "warning", "note"]
_FEW_CASES = 30
_FEW_CLUSTERS = 30
_ORDER: tuple[Severity, ...] = ("serious", "warning", "note")


def worst_first(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: _ORDER.index(finding.severity))


def of_data(study: Study) -> Iterator[Finding]:
    for name in study.data.parts:
        # The two sides of a split dataset were read together, so the other side reports on the reading.
        is_split_off = name == study.data.tuning and study.config.tuning_fraction is not None
        for code, severity, message in _of_part(study, name):
            if not is_split_off or code.startswith("few-"):
                yield Finding(code=code, severity=severity, message=message, dataset=name)
    for model in study.data.read_as_flags:
        message = (
            f"The predictions of {model} are flags, not class names. 1, true and yes were read as {study.classes[1]}."
        )
        yield Finding(code="read-as-flags", severity="note", message=message, model=model)


def _of_part(study: Study, name: str) -> Iterator[tuple[str, Severity, str]]:
    part, cases, tuning = study.data.parts[name], study.assessors[name].class_cases, study.data.tuning
    if part.shared_rows:
        yield (
            "tune-test-overlap",
            "serious",
            (
                f"{text.counted(part.shared_rows, 'row')} of {name} also helped choose, in {tuning}, so its "
                "figures are flattered."
            ),
        )
    elif part.shared_clusters:
        yield (
            "tune-test-overlap",
            "warning",
            (
                f"{name} shares {text.counted(part.shared_clusters, 'cluster')} with {tuning}, so its "
                "figures may be flattered."
            ),
        )
    if dropped := part.left_out.get("missing"):
        share = dropped / (part.rows_read - part.left_out.get("where", 0))
        yield (
            "rows-dropped",
            "warning" if share >= 0.01 else "note",
            (
                f"{text.counted(dropped, 'row')} of {name} ({text.percent(share)}) lacked a value "
                "and went uncounted. If those cases differ from the rest, so would the figures."
            ),
        )
    if part.unmatched:
        yield (
            "where-unmatched",
            "warning",
            f"In {name}, `where` asks for a value that is not there. {part.unmatched[0]}",
        )
    if few := [f"{count:,} of {each}" for each, count in zip(study.classes, cases, strict=True) if count < _FEW_CASES]:
        code = "few-negatives" if study.is_binary and cases[1] >= _FEW_CASES else "few-positives"
        yield code, "warning", f"{name} has few cases of a class ({text.listed(few, 4)}), so its figures are rough."
    if part.clusters and part.clusters < _FEW_CLUSTERS:
        yield (
            "few-clusters",
            "warning",
            (f"{name} has only {text.counted(part.clusters, 'cluster')}, too few for its intervals to be relied on."),
        )


def of_choice(study: Study, candidate: Recommendation, was_picked: bool, gates: list[Gate]) -> Iterator[Finding]:
    goal = study.governing
    if (
        study.helped_choose(study.measured_on)
        and (candidate.origin != "fixed" or was_picked)
        and candidate.status == "ok"
    ):
        message = (
            f"The same rows chose the {'model' if candidate.origin == 'fixed' else 'threshold'} and measured "
            "it, which flatters it."
        )
        if candidate.out_of_bag is not None:
            message += (
                f" On rows that had no say, expect a cost per case near {goal.show('cost', candidate.out_of_bag)}."
            )
        yield Finding(
            code="exploratory",
            severity="warning",
            message=f"{message} Set `tune_on` before signing.",
            model=candidate.model,
        )
    if goal.is_assumed:
        message = "No costs were stated, so all errors count the same. State what they cost under `priorities`."
        yield Finding(code="assumed-costs", severity="note", message=message)
    required = {(each.metric, each.limit) for each in candidate.requirements}
    if tight := next(
        (each for each in gates if each.status == "inconclusive" and (each.metric, each.limit) in required), None
    ):
        message = (
            f"The gate {tight.check} sits at the very level that the threshold was chosen to reach, so fresh data will "
            "often leave it open. Require a little more than the gate asks."
        )
        yield Finding(code="tight-gate", severity="note", message=message)


def of_requirements(judge: Judge, candidate: Recommendation) -> Iterator[Finding]:
    """A requirement is settled on the tuning rows, and other rows can still contradict it."""
    study = judge.study
    if candidate.status != "ok":
        return
    checks, others = study.governing.spec.require, [name for name in study.judged if name != study.data.tuning]
    for name, check in product(others, checks):
        scene = Scene(study.assessors[name], name, siblings=len(others) * len(checks))
        outcome = judge.judge(schema.Gate.model_construct(check=check), scene)
        if outcome.status == "fail":
            message = (
                f"{candidate.model} met {check.text} on {study.data.tuning}, and breaks it on {name}. {outcome.reason}"
            )
            yield Finding(
                code="requirement-broken", severity="serious", message=message, dataset=name, model=candidate.model
            )


def of_grids(study: Study, evaluations: list[Evaluation]) -> Iterator[Finding]:
    for name, part in study.data.parts.items():
        keys = [
            ScoreKey(model, int(study.is_binary)) for model, each in study.models.items() if each.kind != "prediction"
        ]
        if any(part.sample.tally(key).grid for key in keys):
            figures = (each for one in evaluations if one.dataset == name for each in one.metrics.values())
            error = max(each.grid_error or 0 for each in figures)
            message = (
                f"{name} has too many scores to hold, so they were tallied on a fine grid. Counts at every reported "
                f"threshold are exact. AUROC and average precision are off by at most {text.number(1.05 * error, 2)}, "
                "a search of all thresholds tries the grid's, and losses and calibration use each bin's mean score."
            )
            yield Finding(code="score-grid", severity="note", message=message, dataset=name)


def of_history(study: Study, gates: list[Gate]) -> Iterator[Finding]:
    """A retry of a failed run is compared with that run, and so finds no change."""
    for gate in gates:
        inputs = [origin.sha256 for origin in study.data.parts[gate.dataset].origins]
        if (
            gate.previous
            and gate.previous.inputs == inputs
            and gate.previous.estimate.value == gate.value
            and not gate.slice
        ):
            message = (
                f"The previous run, {gate.previous.run_id}, read the same data and gave the same figure, so "
                f"{gate.check} shows nothing about a change over time."
            )
            yield Finding(code="same-data-as-previous", severity="warning", message=message, dataset=gate.dataset)
            return


def of_model(study: Study, evaluation: Evaluation, setting: Setting | None, is_candidate: bool) -> Iterator[Finding]:
    point = evaluation.chosen(study.governing.name)
    found = [
        *_of_scores(study, evaluation),
        *(_of_rule(study, evaluation, point, setting) if point and setting else ()),
    ]
    for code, severity, message in found:
        # What ails another model matters less than what ails the one that would ship.
        lesser = _ORDER[min(2, _ORDER.index(severity) + (not is_candidate))]
        yield Finding(code=code, severity=lesser, message=message, dataset=evaluation.dataset, model=evaluation.model)


def _of_scores(study: Study, evaluation: Evaluation) -> Iterator[tuple[str, Severity, str]]:
    name, dataset = evaluation.model, evaluation.dataset
    auroc = evaluation.metrics.get("auroc" if study.is_binary else "macro_auroc")
    if auroc and auroc.value is not None and auroc.high is not None:
        shown = f"AUROC {text.number(auroc.value)} on {dataset}"
        if auroc.high < 0.5 or (auroc.value < 0.2 and min(evaluation.class_cases) >= 3):
            fix = "`positive` and `positive_when`" if study.is_binary else "which column belongs to which class"
            yield (
                "inverted-scores",
                "serious",
                f"{name} ranks cases worse than chance ({shown}). Check {fix}. Nothing was flipped.",
            )
        elif auroc.value >= 0.9995 and sorted(evaluation.class_cases)[-2] >= 10:
            yield (
                "suspiciously-perfect",
                "warning",
                f"{name} is all but perfect ({shown}). Check that it never saw these labels.",
            )
    if study.models[name].kind == "score":
        yield from _of_binary_scores(study, evaluation)


def _of_binary_scores(study: Study, evaluation: Evaluation) -> Iterator[tuple[str, Severity, str]]:
    name, faults = evaluation.model, []
    for key, words in (
        ("observed_expected", ("too high", "too low")),
        ("calibration_slope", ("too extreme", "too timid")),
    ):
        figure = evaluation.metrics[key]
        if figure.value is None or figure.low is None or figure.high is None:
            continue
        if not 0.8 <= figure.value <= 1.25 and not figure.low <= 1 <= figure.high:
            faults.append(f"{words[figure.value > 1]} ({metrics.ALL[key].phrase} {text.number(figure.value)})")
    if faults:
        yield (
            "miscalibrated",
            "note",
            f"Read as probabilities, the scores of {name} are {text.listed(faults)}. "
            "The counts at its thresholds do not rely on that reading.",
        )
    sample, frozen = study.assessors[evaluation.dataset].sample, study.models[name].frozen_threshold
    low, high = sample.tally(ScoreKey(name)).extremes
    thresholds = study.config.thresholds_of(name) if frozen is None else [frozen]
    if thresholds and not any(low < sample.scale(name).cut(each) <= high for each in thresholds):
        ends = " to ".join(text.number(end) for end in sorted(sample.scale(name).sign * end for end in (low, high)))
        yield (
            "thresholds-outside-scores",
            "serious",
            f"The scores of {name} run from {ends}, and no stated threshold lies among them.",
        )


def _of_rule(
    study: Study, evaluation: Evaluation, point: Point, setting: Setting
) -> Iterator[tuple[str, Severity, str]]:
    name, goal, assessor = evaluation.model, study.governing, study.assessors[evaluation.dataset]
    table = assessor.table(setting)
    totals, accuracy = table.by_class(table.weight.total), point.metrics["accuracy"].value or 0.0
    if np.count_nonzero(totals) < 2:
        return
    cost, is_trivial = point.priorities[goal.name]["cost"].value, False
    if cost is not None and not goal.spec.maximize:
        constant = goal.pricing.constant_costs(table)
        is_trivial, cheapest = bool(constant.min() <= cost * (1 + 1e-9)), int(constant.argmin())
        if is_trivial:
            rule = (
                ("Flagging nothing", "Flagging everything")[cheapest]
                if study.is_binary
                else f"Always naming {study.classes[cheapest]}"
            )
            yield (
                "no-better-than-trivial",
                "serious",
                (
                    f"{rule} would cost {goal.show('cost', constant.min())} per case, no more than {name} "
                    f"at {goal.show('cost', cost)}."
                ),
            )
    if accuracy <= (largest := totals.max() / totals.sum()) + 1e-12:
        yield (
            "accuracy-paradox",
            "warning" if is_trivial else "note",
            (
                f"{name} is right in {text.percent(accuracy)} of cases, and always naming "
                f"{study.classes[totals.argmax()]} "
                f"would be right in {text.percent(largest)}. Accuracy is no guide here."
            ),
        )
    if accuracy == 1 and study.models[name].kind == "prediction" and sorted(evaluation.class_cases)[-2] >= 10:
        yield (
            "suspiciously-perfect",
            "warning",
            f"{name} makes no error on {evaluation.dataset}. Check that it never saw these labels.",
        )
